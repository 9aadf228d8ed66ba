//! Putting an item in its place, and taking it out for good.

use std::sync::Arc;

use super::check_save;
use crate::{
    Edit, Error, Id, RepoPath, Result, Select,
    tasks::all_at_once,
    wordpress::{
        WordPress,
        names::{encoded, without_id},
        read::{Found, Row, Rows},
        site::{Depth, Family, Route, Site},
    },
};

impl WordPress {
    /// The parent that `own` is to have in `folder`, if `slug` is free there.
    pub async fn parent_for(
        &self,
        site: &Site,
        route: &Arc<Route>,
        folder: &RepoPath,
        slug: &str,
        own: Id,
    ) -> Result<Option<Id>> {
        // In the plain case, one round trip shows both the parent and that nothing has the slug.
        let is_below_page = route.is_nested
            && route.family == Family::Posts
            && folder.is_within(&route.folder)
            && *folder != route.folder;
        if is_below_page && !slug.is_empty() {
            let (slugs, files) = ([encoded(slug)], site.routes_of(Family::Media).collect());
            let (rows, files) = futures::try_join!(
                self.rows_in_line(site, route, &slugs, route.slugs_to(folder), Depth::Seen),
                self.rivals(site, files, slug, None)
            )?;
            if let Some(rows) = rows
                && let Some(parent) =
                    folder.names_below(&route.folder).try_fold(None, |parent, name| {
                        let mut all = rows.above.iter().chain(&rows.found);
                        let row = all.find(|row| row.parent() == parent && row.name() == name)?;
                        (row.is_shared == Some(false)).then_some(Some(row.id))
                    })
                && rows.found.iter().all(|row| row.id == own || row.parent() != parent)
                && files.found.is_empty()
                && files.hidden == 0
            {
                return Ok(parent);
            }
        }
        let parent = self.parent_at(site, route, folder).await?;
        self.check_slug_is_free(site, route, slug, parent, own).await?;
        Ok(parent)
    }

    /// The parent that an item of this route has in `folder`. At the top it has none.
    async fn parent_at(
        &self,
        site: &Site,
        route: &Arc<Route>,
        folder: &RepoPath,
    ) -> Result<Option<Id>> {
        match self.find(site, &folder.into(), Depth::Seen).await? {
            Found::Folder(top) if top.path == route.folder => Ok(None),
            Found::Row(it) if route.is_nested && Arc::ptr_eq(&it.row.route, route) => {
                Ok(Some(it.row.id))
            }
            _ => Err(Error::invalid(format!("{folder} cannot hold the type {}.", route.type_name))),
        }
    }

    /// Refuses a slug that WordPress would number. `own` is the item that is to have it.
    pub async fn check_slug_is_free(
        &self,
        site: &Site,
        route: &Arc<Route>,
        slug: &str,
        parent: Option<Id>,
        own: Id,
    ) -> Result<()> {
        if slug.is_empty() {
            return Ok(());
        }
        let is_nested_post = route.is_nested && route.family == Family::Posts;
        // A page shares its slugs with the files that are attached to its parent.
        let rivals =
            [route].into_iter().chain(site.routes_of(Family::Media).filter(|_| is_nested_post));
        let under = is_nested_post.then_some(parent.unwrap_or(0));
        let taken = self.rivals(site, rivals.collect(), slug, under).await?;
        let rival = taken.found.iter().find(|row| row.id != own);
        let owner = match rival {
            Some(Row { route, id, .. }) => format!("The {} {id}", route.type_name),
            None if taken.hidden > 0 => "An item that you cannot see".to_owned(),
            None => return Ok(()),
        };
        Err(Error::conflict(format!(
            "{owner} has the slug {slug}, so WordPress would number it. Choose another name."
        )))
    }

    /// What has this slug. With no `under`, it may have any parent.
    async fn rivals(
        &self,
        site: &Site,
        routes: Vec<&Arc<Route>>,
        slug: &str,
        under: Option<Id>,
    ) -> Result<Rows> {
        let reads = routes.into_iter().map(|route| {
            let call = route.list(Depth::Seen, &site.user).with("slug", encoded(slug));
            let call = if let Some(parent) = under { call.with("parent", parent) } else { call };
            self.all_rows(site, route, call)
        });
        Ok(all_at_once(reads).await?.into_iter().collect())
    }

    pub async fn move_item(&self, id: Id, target: &RepoPath) -> Result<()> {
        let site = self.site().await?;
        let item = self.item(&site, &id.into(), &Select::Content).await?;
        check_save(&site, &item, &Edit::default(), self.api.now())?;
        let route = site.writable(&item.type_name)?;
        // WordPress would put it at the top.
        if target.is_within(&item.path) {
            return Err(Error::invalid(format!("{} cannot be moved into itself.", item.path)));
        }
        let slug = without_id(item.name());
        let parent = self.parent_for(&site, route, target, slug, id).await?;
        let mut body = route.place(slug, parent);
        body.remove("slug");
        route.keep_uncategorised(&item, &mut body);
        let sent = self.send(&site, route, Some(id), body).await;
        self.shared.note_path_change();
        sent?.map(drop)
    }

    /// From the bottom up, since WordPress would lift an item's children to its parent.
    pub async fn destroy_tree(&self, id: Id) -> Result<()> {
        let site = self.site().await?;
        let route = self.route_of(&site, id).await?;
        let below = self.rows_below(&site, &route, &[id]).await?;
        if below.hidden > 0 {
            return Err(Error::forbidden("It holds items that your WordPress user cannot see."));
        }
        for (index, id) in below.found.iter().rev().map(|row| row.id).chain([id]).enumerate() {
            self.destroy_one(&route, id).await.map_err(|error| match index {
                0 => error,
                _ => Error::failed(format!("Only a part of the tree was destroyed. {error}")),
            })?;
        }
        Ok(())
    }

    pub(super) async fn destroy_one(&self, route: &Route, id: Id) -> Result<()> {
        let _turn = self.lock_for_removal(route, id).await;
        let done = self
            .api
            .delete(&route.item(Some(id)).with("force", true).with("_fields", "deleted"))
            .await;
        if route.family != Family::Posts {
            self.shared.note_path_change();
        }
        done.map(drop)
    }

    /// Takes the lock on the site's lists, if removing this item rewrites one.
    pub async fn lock_for_removal(
        &self,
        route: &Route,
        id: Id,
    ) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        match route.family == Family::Terms || self.shared.sticky.get(&id) == Some(true) {
            true => Some(self.shared.site_lists.lock().await),
            false => None,
        }
    }

    /// For a write.
    pub async fn route_of(&self, site: &Site, id: Id) -> Result<Arc<Route>> {
        site.writable(&self.type_of(site, id).await?).cloned()
    }
}
