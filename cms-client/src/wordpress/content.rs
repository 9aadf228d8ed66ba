//! Reading and writing items.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use jiff::Timestamp;

use super::{
    WordPress, names,
    read::{AT_ONCE, Found, PRESENT},
    search::Filter,
    site::{Depth, Family, Route, Site, current_user},
    write,
};
use crate::{
    About, Budget, Capabilities, Content, ContentType, Details, Edit, Error, Fields, Id, Item,
    Listing, Located, Locator, NewItem, Page, Query, RepoPath, Result, Rights, Scan, Schema,
    Select, State, Use, Version, Visitor, check_path_length, kind, tasks::side_by_side,
};

#[async_trait]
impl Content for WordPress {
    fn repository(&self) -> String {
        self.api.transport.base().to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        super::CAPABILITIES
    }

    /// WordPress stamps a save with the whole second.
    fn clock(&self) -> Timestamp {
        let reached = self.api.transport.clock.earliest_stamp();
        Timestamp::from_second(reached.as_second()).unwrap_or_default()
    }

    async fn about(&self) -> Result<About> {
        Ok(About { backend: "wordpress", user: current_user(&self.api).await?.link })
    }

    async fn user(&self) -> Result<Id> {
        Ok(self.site().await?.user.link.id)
    }

    async fn schema(&self) -> Result<Arc<Schema>> {
        Ok(Arc::clone(&self.site().await?.schema))
    }

    async fn fresh_schema(&self) -> Result<Arc<Schema>> {
        Ok(Arc::clone(&self.site.refreshed(&self.api).await?.schema))
    }

    async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item> {
        let site = self.site().await?;
        match version.filter(|version| *version != PRESENT) {
            Some(version) => self.revision(&site, item, select, version).await,
            None => self.item(&site, item, select).await,
        }
    }

    async fn locate(&self, item: &Locator) -> Result<Located> {
        Ok(located(&self.find(&*self.site().await?, item, Depth::Seen).await?))
    }

    async fn details(&self, item: &Locator) -> Result<Details> {
        let site = self.site().await?;
        let found = self.find(&site, item, Depth::Details).await?;
        Ok(details(&site, self.items(&site, vec![found], &Select::Content).await?.remove(0)))
    }

    async fn get_many(&self, items: &[Id]) -> Result<Vec<Item>> {
        let locators: Vec<_> = items.iter().copied().map(Locator::Id).collect();
        self.many(&*self.site().await?, &locators, Depth::Whole).await
    }

    async fn locate_many(&self, items: &[Locator]) -> Result<Vec<Located>> {
        Ok(self
            .find_many(&*self.site().await?, items, Depth::Seen)
            .await?
            .iter()
            .map(located)
            .collect())
    }

    async fn taken(&self, paths: &[RepoPath]) -> Result<Vec<bool>> {
        self.find_taken(&*self.site().await?, paths).await
    }

    async fn details_many(&self, items: &[Locator]) -> Result<Vec<Details>> {
        let site = self.site().await?;
        let items = self.many(&site, items, Depth::Details).await?;
        Ok(items.into_iter().map(|item| details(&site, item)).collect())
    }

    async fn descendants(&self, items: &[Item], most: usize) -> Result<Vec<Option<Vec<Item>>>> {
        let (site, mut ids, mut large) = (self.site().await?, Vec::<Id>::new(), Vec::new());
        for route in site.routes.iter().filter(|route| route.is_nested) {
            // The children of a page in the trash stand at the top.
            let is_top = |it: &&Item| *it.type_name == *route.type_name && !it.path.is_in_trash();
            let tops: Vec<_> = items.iter().filter(is_top).collect();
            // Rows that the user may see but not open do not count.
            let most = if route.shows_all() { most } else { usize::MAX };
            let trees =
                self.trees(&site, route, tops.iter().map(|it| it.id).collect(), most).await?;
            for top in tops {
                match trees.get(&top.id) {
                    Some(tree) if tree.len() > most => large.push(&top.path),
                    tree => ids.extend(tree.into_iter().flatten()),
                }
            }
        }
        let below = self.get_many(&ids).await?;
        let of = |top: &Item| {
            let is_below = |item: &&Item| item.id != top.id && item.path.is_within(&top.path);
            let below: Vec<_> = below.iter().filter(is_below).cloned().collect();
            let is_large = below.len() > most || large.iter().any(|it| it.is_within(&top.path));
            // No write acts on a folder, so nothing needs all that it holds.
            (!is_large && top.type_name != kind::FOLDER).then_some(below)
        };
        Ok(items.iter().map(of).collect())
    }

    async fn children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let site = self.site().await?;
        let Located { id, path, type_name, .. } =
            located(&self.find(&site, parent, Depth::Seen).await?);
        if path.is_in_trash() || !path.is_within_any(within) {
            return Err(Error::no_item(parent));
        }
        if site.route(&type_name).is_some_and(|route| !route.is_nested) {
            return Ok(Page { items: Vec::new(), total: 0, next: None });
        }
        let query = Query { within: vec![path.clone()], ..Query::default() };
        let mut filter = Filter::new(&query)?;
        filter.parent = Some((id, path));
        self.page(&site, &filter, listing).await
    }

    async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        self.page(&*self.site().await?, &Filter::new(query)?, listing).await
    }

    async fn scan(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        self.scan_hits(scan, visit).await
    }

    async fn child_counts(&self, parents: &[Id]) -> Result<Vec<u64>> {
        let (site, mut counts) = (self.site().await?, HashMap::new());
        for route in site.routes.iter().filter(|route| route.is_nested) {
            let own = self.possibly_of(route, parents);
            for row in self.child_rows(&site, route, &own, Depth::Fields(&[])).await?.found {
                *counts.entry(row.parent()).or_insert(0) += 1;
            }
        }
        let (root, first) = (&[RepoPath::root()], &Listing::first(1, Select::Nothing));
        let count = |id: Id| async move {
            Result::<_>::Ok((Some(id), self.children(&id.into(), root, first).await?.total))
        };
        let folders = parents.iter().copied().filter(|id| site.folder_by_id(*id).is_some());
        counts.extend(side_by_side(AT_ONCE, folders.map(count)).await?);
        Ok(parents.iter().map(|id| counts.get(&Some(*id)).copied().unwrap_or(0)).collect())
    }

    async fn child_types(&self, parent: Id) -> Result<Vec<String>> {
        let site = self.site().await?;
        let route = match site.folder_by_id(parent) {
            Some(folder) => site.route_at(&folder.path).cloned(),
            None => Some(self.route_of(&site, parent).await?).filter(|route| route.is_nested),
        };
        Ok(Vec::from_iter(
            route.filter(|it| it.allows_creating()).map(|it| it.type_name.to_string()),
        ))
    }

    async fn move_obstacles(&self, items: &[Item], _: &Item) -> Result<Vec<Option<String>>> {
        Ok(items
            .iter()
            .map(|item| item.size.map(|_| "WordPress cannot move a file.".to_owned()))
            .collect())
    }

    /// The name is checked with the save, which knows whether the item has it already.
    fn check_path(&self, _: &ContentType, path: &RepoPath) -> Result<()> {
        check_path_length(path)
    }

    fn clean_name(&self, type_name: &str, text: &str) -> String {
        if type_name == "Media" { names::file_name_for(text) } else { names::slug_for(text) }
    }

    fn normalize_values(&self, content_type: &ContentType, fields: &mut Fields) {
        write::normalize(content_type, fields);
    }

    async fn check_save(&self, item: &Item, edit: &Edit) -> Result<()> {
        write::check_save(&*self.site().await?, item, edit, self.api.now())
    }

    async fn create(&self, new: &NewItem) -> Result<Item> {
        self.make(new).await
    }

    async fn update(&self, item: &Item, edit: &Edit) -> Result<Item> {
        self.save(item, edit).await
    }

    async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()> {
        self.move_item(item, target).await
    }

    async fn uses(&self, items: &[Item]) -> Result<Vec<Vec<Use>>> {
        self.uses_of(items).await
    }

    async fn destroy(&self, item: Id) -> Result<()> {
        self.destroy_tree(item).await
    }
}

impl WordPress {
    /// The ids below each of `tops`, down to the next of them, or to the level that passes `most`.
    async fn trees(
        &self,
        site: &Site,
        route: &Arc<Route>,
        tops: Vec<Id>,
        most: usize,
    ) -> Result<HashMap<Id, Vec<Id>>> {
        let mut top_of: HashMap<_, _> = tops.iter().map(|id| (Some(*id), *id)).collect();
        let (mut trees, mut level) = (HashMap::<_, Vec<_>>::new(), tops);
        while !level.is_empty() {
            let parents = std::mem::take(&mut level);
            for row in self.child_rows(site, route, &parents, Depth::Seen).await?.found {
                let top = top_of[&row.parent()];
                trees.entry(top).or_default().push(row.id);
                top_of.entry(Some(row.id)).or_insert_with(|| {
                    level.push(row.id);
                    top
                });
            }
            level.retain(|id| trees[&top_of[&Some(*id)]].len() <= most);
        }
        Ok(trees)
    }

    async fn many(&self, site: &Site, items: &[Locator], depth: Depth<'_>) -> Result<Vec<Item>> {
        let items =
            self.items(site, self.find_many(site, items, depth).await?, &Select::Content).await?;
        let mut budget = Budget::default();
        items.iter().try_for_each(|item| budget.spend(item))?;
        Ok(items)
    }
}

fn located(found: &Found) -> Located {
    let (path, type_name) = match found {
        Found::Folder(folder) => (folder.path.clone(), kind::FOLDER),
        Found::Row(placed) => (placed.present_path(), &*placed.row.route.type_name),
    };
    Located {
        id: found.id(),
        path,
        type_name: type_name.to_owned(),
        is_identity: type_name == kind::USER,
    }
}

/// By the user's capabilities. A plugin can still refuse the write itself.
fn details(site: &Site, item: Item) -> Details {
    let Some(route) = site.route_at(&item.path).or(site.route(&item.type_name)) else {
        return Details { item, rights: Rights::default(), checked_out_to: None };
    };
    let is_others = item.field("Author").as_links().first().is_some_and(|it| *it != site.user.link);
    let (save, delete) = match route.family {
        // WordPress has shown its stored content, which it does only to those who may edit it.
        Family::Posts | Family::Media => {
            let by_state = match item.state {
                State::Published | State::Scheduled if route.family == Family::Posts => {
                    "delete_published_posts"
                }
                State::Private if is_others => "delete_private_posts",
                _ => "delete_posts",
            };
            (true, route.allows(by_state) && (!is_others || route.allows("delete_others_posts")))
        }
        Family::Terms => (route.allows("edit_terms"), route.allows("delete_terms")),
        Family::Users => (false, false),
    };
    let is_folder = item.type_name == kind::FOLDER;
    let rights = Rights {
        save: save && !is_folder,
        add: route.allows_creating(),
        delete: delete && !is_folder,
        delete_children: route.allows("delete_posts") || route.allows("delete_terms"),
        publish: route.allows("publish_posts"),
        restore_version: save,
        ..Rights::default()
    };
    Details { item, rights, checked_out_to: None }
}
