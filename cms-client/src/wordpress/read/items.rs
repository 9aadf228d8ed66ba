//! Makes whole items of rows: with the fields asked for, and with paths in their references.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Found, Placed, folder_item};
use crate::{
    Id, Item, Locator, RepoPath, Result, Select, Shown, Value,
    tasks::all_at_once,
    wordpress::{
        WordPress,
        site::{Depth, Family, Site},
    },
};

/// How long a reference may show a path that was changed in WordPress itself.
pub const PATH_LIFETIME: Duration = Duration::from_secs(60);

impl WordPress {
    pub async fn item(&self, site: &Site, locator: &Locator, select: &Select) -> Result<Item> {
        let found = self.find(site, locator, Depth::Whole).await?;
        Ok(self.items(site, vec![found], select).await?.remove(0))
    }

    /// In the order of `found`, whose rows were read whole.
    pub async fn items(
        &self,
        site: &Site,
        found: Vec<Found>,
        select: &Select,
    ) -> Result<Vec<Item>> {
        let mut items = self.decoded(site, found, *select == Select::Content).await?;
        self.select(site, &mut items, select).await?;
        Ok(items)
    }

    /// With all values, and no paths in references. An item that may be saved needs
    /// `marks_shared_slugs`, since WordPress would then number its slug.
    pub async fn decoded(
        &self,
        site: &Site,
        found: Vec<Found>,
        marks_shared_slugs: bool,
    ) -> Result<Vec<Item>> {
        let (mut folders, mut rows, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for (index, found) in found.into_iter().enumerate() {
            match found {
                Found::Folder(folder) => folders.push((index, folder_item(&folder))),
                Found::Row(placed) => {
                    rows.push(placed.row);
                    paths.push(placed.path);
                }
            }
        }
        if marks_shared_slugs {
            self.mark_shared_slugs(site, &mut rows, |_| true).await?;
        }
        self.measure(site, &mut rows).await?;
        let now = self.api.now();
        let mut items: Vec<_> = rows
            .into_iter()
            .zip(paths)
            .map(|(row, path)| Placed { row, path }.item(site, now))
            .collect();
        folders.into_iter().for_each(|(index, folder)| items.insert(index, folder));
        Ok(items)
    }

    /// Keeps the selected fields, and gives their references paths.
    pub async fn select(&self, site: &Site, items: &mut [Item], select: &Select) -> Result<()> {
        let mut targets: HashMap<&str, HashSet<Id>> = HashMap::new();
        for item in items.iter_mut() {
            let content_type = site.schema.get_or_base(&item.type_name);
            item.fields.retain(|name, value| {
                let Some(field) = content_type.field(name) else { return false };
                let is_selected = match select {
                    Select::Nothing => false,
                    Select::Form => field.is_shown(value),
                    Select::Content => field.shown != Shown::Plumbing,
                    Select::Named(names) => names.contains(name),
                };
                if let Some(target) = field.target_types.first().filter(|_| is_selected) {
                    targets
                        .entry(target)
                        .or_default()
                        .extend(value.as_links().iter().map(|it| it.id));
                }
                is_selected
            });
            if *select != Select::Content {
                item.native.clear();
            }
        }
        let reads = targets
            .into_iter()
            .map(|(target, ids)| self.paths_of(site, target, Vec::from_iter(ids), PATH_LIFETIME));
        let paths: HashMap<_, _> = all_at_once(reads).await?.into_iter().flatten().collect();
        for value in items.iter_mut().flat_map(|item| item.fields.values_mut()) {
            if let Value::Links(links) = value {
                links.iter_mut().for_each(|link| link.path = paths.get(&link.id).cloned());
            }
        }
        Ok(())
    }

    /// The paths of those items of one type that the user can see, read no longer ago than `age`.
    pub async fn paths_of(
        &self,
        site: &Site,
        type_name: &str,
        ids: Vec<Id>,
        age: Duration,
    ) -> Result<HashMap<Id, RepoPath>> {
        let (mut paths, mut stale, asked_at) = (HashMap::new(), Vec::new(), Instant::now());
        let Some(route) = site.route(type_name).map(Arc::clone) else { return Ok(paths) };
        for id in ids {
            let is_fresh = |read_at: Instant| {
                read_at.elapsed() < age
                    && (route.family == Family::Users
                        || !self.shared.have_paths_changed_since(read_at))
            };
            match self.memory.paths.get(&id).filter(|(_, read_at)| is_fresh(*read_at)) {
                Some((path, _)) => paths.extend(path.map(|path| (id, path))),
                None if id == site.user.link.id => {
                    paths.extend(site.user.link.path.clone().map(|path| (id, path)))
                }
                None => stale.push(id),
            }
        }
        let rows = self.rows_of_route(site, &route, &stale, Depth::Seen).await?.found;
        let placed = self.place(site, rows, Vec::new()).await?;
        paths.extend(placed.into_iter().map(|it| (it.row.id, it.path)));
        for id in stale.into_iter().filter(|id| !paths.contains_key(id)) {
            self.memory.paths.put(id, (None, asked_at));
        }
        Ok(paths)
    }
}
