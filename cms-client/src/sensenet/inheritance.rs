//! Which items in a subtree do not inherit permissions. Nearly all that sensenet says about
//! permissions takes SeePermissions, but it tells any user this of an item and of its children.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::{
    Sensenet,
    http::{Answer, Resource, parse, unreadable},
    items::Located,
    search::{Filter, cql},
};
use crate::{Error, Item, Link, RepoPath, Result};

const MOST_ITEMS: usize = 50_000;

/// Each takes a request.
const MOST_CONTAINERS: usize = 2000;
const REQUESTS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    permission_info: Option<Info>,
    #[serde(default)]
    results: Vec<Info>,
}

#[derive(Deserialize)]
struct Info {
    path: RepoPath,
    r#break: bool,
}

impl Sensenet {
    pub(super) async fn find_breaks(&self, item: &Item) -> Result<Vec<Link>> {
        let catalog = self.catalog().await?;
        let mut subtree = HashMap::new();
        let filter = Filter::with_trash(&cql::term("InTree", item.path.as_str()));
        self.scan(&filter, "$select=Id,Path,Type", |row| {
            let located = Located::in_row(row)?;
            subtree.insert(located.path.clone(), located.link(&catalog));
            if subtree.len() > MOST_ITEMS { Err(too_large()) } else { Ok(()) }
        })
        .await?;
        let parents = subtree.keys().filter_map(RepoPath::parent);
        let containers: HashSet<_> = parents.filter(|path| path.is_within(&item.path)).collect();
        if containers.len() > MOST_CONTAINERS {
            return Err(too_large());
        }

        let mut questions = vec![Resource::id(item.id).member("GetPermissionInfo")];
        for container in &containers {
            questions.push(Resource::at(container)?.member("GetChildrenPermissionInfo"));
        }
        // Asked now, since the user may have been renamed.
        let user = self.api.current_user().await?.path.ok_or_else(unreadable)?;
        let answers = stream::iter(questions).map(|question| self.breaks_in(question, &user));
        let paths: Vec<_> = answers.buffer_unordered(REQUESTS_AT_ONCE).try_concat().await?;

        let mut breaks = Vec::new();
        // The children of a smart folder may lie anywhere.
        for path in paths.into_iter().filter(|path| path.is_within(&item.path)) {
            breaks.push(match subtree.get(&path) {
                Some(link) => link.clone(),
                None => self.located(&path.into()).await?.link(&catalog),
            });
        }
        breaks.sort_by_key(|link| link.id);
        breaks.dedup();
        Ok(breaks)
    }

    async fn breaks_in(&self, question: Resource, user: &RepoPath) -> Result<Vec<RepoPath>> {
        let body = self.api.get(&question.with("identity", user)).await?;
        let Reply { permission_info, results } = parse::<Answer<Reply>>(&body)?.d;
        let all = permission_info.into_iter().chain(results);
        Ok(all.filter(|info| info.r#break).map(|info| info.path).collect())
    }
}

fn too_large() -> Error {
    Error::too_large("The subtree is too large to check its permissions. Work on it in parts.")
}
