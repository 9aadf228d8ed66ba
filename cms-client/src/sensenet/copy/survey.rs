//! Finds out what a subtree holds, and where it does not inherit permissions. Nearly all that
//! sensenet says about permissions takes SeePermissions, but it tells any user of such a break.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::{
    Error, Id, Item, RepoPath, Result, kind,
    sensenet::{
        Sensenet,
        http::{Answer, Resource, parse, unreadable},
        items::ItemHead,
        search::{IndexQuery, cql},
        types::SYSTEM_FOLDER,
    },
    tasks::side_by_side,
};

const MOST_ITEMS: usize = 50_000;

/// Each container takes a request.
const MOST_CONTAINERS: usize = 2000;
const CONTAINERS_AT_ONCE: usize = 8;
/// The built-in administrator is in eleven.
const GROUPS_AT_ONCE: usize = 16;

pub struct Survey {
    /// The top and all below it.
    pub ids: HashMap<RepoPath, Id>,
    /// The items that do not inherit.
    pub breaks: Vec<RepoPath>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OwnReply {
    identity: Identity,
    permission_info: Info,
}

#[derive(Deserialize)]
struct ChildrenReply {
    results: Vec<Info>,
}

#[derive(Deserialize)]
struct Identity {
    path: RepoPath,
    #[serde(default)]
    groups: Vec<Identity>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    path: RepoPath,
    r#break: bool,
    /// Empty unless the user has SeePermissions on the item.
    permissions: Vec<IgnoredAny>,
    /// Empty unless the user has that on all below it too.
    sub_permissions: Vec<IgnoredAny>,
}

impl Sensenet {
    /// Refuses a subtree that is known not to come out whole in a copy.
    pub(super) async fn survey(&self, top: &Item) -> Result<Survey> {
        // The user is asked for now, since it may have been renamed.
        let (ids, user) = futures::try_join!(self.copyable_items(top), self.api.current_user())?;
        let user = user.path.ok_or_else(unreadable)?;
        let parents = ids.keys().filter_map(RepoPath::parent);
        let containers: HashSet<_> = parents.filter(|path| path.is_within(&top.path)).collect();
        if containers.len() > MOST_CONTAINERS {
            return Err(too_large());
        }
        if !containers.iter().all(|path| ids.contains_key(path)) {
            return Err(not_whole(top));
        }

        let (own, breaks) = futures::join!(
            self.info_if_whole(top, &user, ids.len() > 1),
            self.breaks_in(containers, &user)
        );
        let (own, mut breaks) = (own?, breaks?);
        // The children of a smart folder may lie anywhere.
        breaks.retain(|path| path.is_within(&top.path));
        breaks.extend(own.r#break.then_some(own.path));
        if !breaks.iter().all(|path| ids.contains_key(path)) {
            return Err(not_whole(top));
        }
        Ok(Survey { ids, breaks })
    }

    /// What sensenet says of `top` itself, unless that shows that the user cannot open all of it.
    async fn info_if_whole(&self, top: &Item, user: &RepoPath, has_children: bool) -> Result<Info> {
        let question = Resource::id(top.id).member("GetPermissionInfo").with("identity", user);
        let OwnReply { identity, permission_info: own } =
            parse::<Answer<OwnReply>>(&self.api.get(&question).await?)?.d;
        let is_folder = self.catalog().await?.schema.get_or_base(&top.type_name).is_a(kind::FOLDER);
        // That takes a request for each of the user's groups, so a leaf is spared it.
        let seeks_denials = is_folder || has_children;
        let sees_permissions = !own.permissions.is_empty();
        if sees_permissions
            && top.size.is_none()
            && (own.sub_permissions.is_empty()
                || (seeks_denials && self.is_denied_inside(top, identity).await?))
        {
            return Err(not_whole(top));
        }
        Ok(own)
    }

    async fn copyable_items(&self, top: &Item) -> Result<HashMap<RepoPath, Id>> {
        let schema = &self.catalog().await?.schema;
        let mut ids = HashMap::from([(top.path.clone(), top.id)]);
        let tree = IndexQuery::visible(&cql::term("InTree", top.path.as_str()));
        self.each_row(&tree, "$select=Id,Path,Type,Version", &mut |row| {
            let ItemHead { id, path, type_name } = ItemHead::in_row(row)?;
            // sensenet gives such a copy out as published, past any approval.
            if row.text("Version")?.ok_or_else(|| not_whole(top))?.ends_with('L') {
                return Err(Error::conflict(format!(
                    "{path} is checked out, and a copy could publish that unfinished work. It must \
                     be checked in first."
                )));
            }
            if schema.get(&type_name).is_none() && type_name != SYSTEM_FOLDER {
                return Err(Error::hidden_type(&type_name));
            }
            ids.extend(path.is_within(&top.path).then_some((path, id)));
            if ids.len() > MOST_ITEMS { Err(too_large()) } else { Ok(()) }
        })
        .await?;
        Ok(ids)
    }

    /// Whether an entry at or below `top` denies Open to the user or to one of its groups.
    async fn is_denied_inside(&self, top: &Item, user: Identity) -> Result<bool> {
        let function = &Resource::id(top.id).member("GetRelatedPermissions");
        let is_denied = |member: RepoPath| async move {
            let arguments = json!({
                "permissionLevel": "Denied",
                "explicitOnly": true,
                "memberPath": member,
                "includedTypes": null,
            });
            let counts: HashMap<String, u64> = parse(&self.api.ask(function, &arguments).await?)?;
            Result::<_>::Ok(counts.get("Open").is_some_and(|count| *count > 0))
        };
        let members = user.groups.into_iter().map(|group| group.path).chain([user.path]);
        Ok(side_by_side(GROUPS_AT_ONCE, members.map(is_denied)).await?.contains(&true))
    }

    /// The children of these containers that do not inherit permissions.
    pub(in crate::sensenet) async fn breaks_in(
        &self,
        containers: HashSet<RepoPath>,
        user: &RepoPath,
    ) -> Result<Vec<RepoPath>> {
        let breaks = |container: RepoPath| async move {
            let question = Resource::at(&container)?.member("GetChildrenPermissionInfo");
            let body = self.api.get(&question.with("identity", user)).await?;
            let children = parse::<Answer<ChildrenReply>>(&body)?.d.results.into_iter();
            Ok(Vec::from_iter(children.filter(|info| info.r#break).map(|info| info.path)))
        };
        // They may be many thousands, so each request is made only when its turn comes.
        stream::iter(containers).map(breaks).buffer_unordered(CONTAINERS_AT_ONCE).try_concat().await
    }
}

fn not_whole(top: &Item) -> Error {
    Error::forbidden(format!(
        "Your CMS user may not open all of {}, or see the permissions of all of it, so it cannot \
         be copied whole. Ask an administrator, or copy its parts.",
        top.path
    ))
}

fn too_large() -> Error {
    Error::too_large("The subtree is too large to check its permissions. Work on it in parts.")
}
