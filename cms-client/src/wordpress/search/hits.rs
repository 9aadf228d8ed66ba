//! Goes through all the hits of a query.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::{Filter, parts::Part};
use crate::{
    Hit, Item, Result, Scan, Select, Visitor,
    tasks::all_at_once,
    wordpress::{
        WordPress,
        folders::Folder,
        read::{AT_ONCE, Found, Placed, Row, Walk, folder_item},
        site::Site,
    },
};

const PARTS_AT_ONCE: usize = 8;

/// The hits of one part, some at a time.
pub(super) struct Hits<'a> {
    cms: &'a WordPress,
    site: &'a Site,
    filter: &'a Filter<'a>,
    part: &'a Part,
    /// Those that have not come to their end, the next one last.
    walks: Vec<Walk<'a>>,
    /// The years and months that have come up.
    folders: HashSet<crate::Id>,
}

impl<'a> Hits<'a> {
    pub fn new(cms: &'a WordPress, site: &'a Site, filter: &'a Filter, part: &'a Part) -> Self {
        let calls = match &part.among {
            Some(ids) => part.route.calls_with_ids(&part.call, "include", ids),
            None => vec![part.call.clone()],
        };
        let walks = calls.into_iter().rev().map(|call| Walk::new(&cms.api, call)).collect();
        let folders = named_folders(site, filter).iter().map(|folder| folder.id).collect();
        Self { cms, site, filter, part, walks, folders }
    }

    /// The next hits, whose references have no paths yet.
    pub async fn next(&mut self) -> Result<Option<Vec<Item>>> {
        let rows = match &mut self.walks[..] {
            [] => return Ok(None),
            [only] => only.next().await?,
            walks => {
                let first = walks.len().saturating_sub(AT_ONCE);
                let pages = all_at_once(self.walks.drain(first..).map(Walk::all)).await?;
                Some(pages.into_iter().flat_map(|(rows, _)| rows).collect())
            }
        };
        let Some(rows) = rows else { return Ok(None) };
        self.among(rows).await.map(Some)
    }

    pub async fn among(&mut self, rows: Vec<Json>) -> Result<Vec<Item>> {
        let Self { cms, site, filter, part, .. } = *self;
        let rows = rows.into_iter().map(|json| cms.row(site, &part.route, json));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let months = rows.iter().filter_map(|row| row.month()).flat_map(|it| [it, (it.0, 0)]);
        let months = months.filter_map(|month| site.month_folder(month));
        let mut found: Vec<_> =
            months.filter(|it| self.folders.insert(it.id)).map(Found::Folder).collect();
        // The caller has just found the parent, and a page's items are placed anew when read.
        let unchecked = |row: Row| {
            let parent = filter.parent.as_ref().filter(|(id, _)| row.parent() == Some(*id));
            Placed { path: parent.map_or(&row.route.folder, |it| &it.1).join(&row.name()), row }
        };
        let placed = match part.needs_paths {
            true => cms.place(site, rows, Vec::new()).await?,
            false => rows.into_iter().map(unchecked).collect(),
        };
        let is_near =
            |it: &Placed| filter.parent.as_ref().is_none_or(|(_, path)| it.path.folder() == *path);
        found.extend(placed.into_iter().filter(is_near).map(|placed| Found::Row(placed.into())));
        let mut items = cms.decoded(site, found, false).await?;
        items.retain(|item| filter.passes(site, item));
        Ok(items)
    }
}

/// The folders that are there whatever the site holds, and those that the query names.
fn named_folders(site: &Site, filter: &Filter) -> Vec<Folder> {
    let mut folders = site.folders();
    folders.extend(filter.query.within.iter().filter_map(|path| site.folder_at(path)));
    folders.extend(filter.among.into_iter().flatten().filter_map(|id| site.folder_by_id(*id)));
    folders.sort_by_key(|folder| folder.id);
    folders.dedup_by_key(|folder| folder.id);
    folders
}

pub(super) fn folder_hits(site: &Site, filter: &Filter) -> Vec<Item> {
    let items = named_folders(site, filter).into_iter().map(|folder| folder_item(&folder));
    items.filter(|item| filter.passes(site, item)).collect()
}

impl WordPress {
    pub async fn scan_hits(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        let (site, mut filter) = (self.site().await?, Filter::new(&scan.query)?);
        filter.among = scan.among.as_deref();
        let select = scan.fields.clone().map_or(Select::Nothing, Select::Named);
        let hit = |item: Item| {
            let hit = Hit::from(item);
            Hit { item: hit.item.filter(|_| scan.fields.is_some()), ..hit }
        };
        let mut folders = folder_hits(&site, &filter);
        self.select(&site, &mut folders, &select).await?;
        if !folders.into_iter().all(|item| visit(hit(item))) {
            return Ok(false);
        }
        let mut parts = self.parts(&site, &filter, None, scan.fields.is_some()).await?;
        parts.iter_mut().for_each(|part| part.needs_paths = true);
        // Most types have few hits, or none, so the first of some are read at once.
        for parts in parts.chunks(PARTS_AT_ONCE) {
            let mut all =
                Vec::from_iter(parts.iter().map(|it| Hits::new(self, &site, &filter, it)));
            let firsts = all_at_once(all.iter_mut().map(Hits::next)).await?;
            for (mut hits, mut next) in all.into_iter().zip(firsts) {
                while let Some(mut items) = next {
                    self.select(&site, &mut items, &select).await?;
                    if !items.into_iter().all(|item| visit(hit(item))) {
                        return Ok(false);
                    }
                    next = hits.next().await?;
                }
            }
        }
        Ok(true)
    }
}
