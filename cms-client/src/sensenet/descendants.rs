//! What lies below a page of items, most of which hold nothing.

use std::collections::HashSet;

use tokio::sync::Mutex;

use super::{
    AT_ONCE, Sensenet,
    items::Rows,
    search::{IndexQuery, Order, Window, cql},
};
use crate::{Budget, Id, Item, PAGE_ITEMS, RepoPath, Result, Select, kind, tasks::side_by_side};

impl Sensenet {
    pub(super) async fn read_descendants(
        &self,
        items: &[Item],
        most: usize,
    ) -> Result<Vec<Option<Vec<Item>>>> {
        let parents = match items {
            [only] => HashSet::from([only.id]),
            _ => {
                self.parents_among(items, |clause| IndexQuery::visible(clause).without_previews())
                    .await?
            }
        };
        let (parents, budget) = (&parents, &Mutex::default());
        let reads = items.iter().map(|item| async move {
            let mut below = Some(Vec::new());
            if parents.contains(&item.id) {
                below = self.indexed_below(item, most, budget).await?;
            }
            if let Some(below) = &mut below {
                self.add_unindexed(item, below, budget).await?;
            }
            Result::<_>::Ok(below.filter(|below| below.len() <= most))
        });
        let all = side_by_side(AT_ONCE, reads).await?;
        if all.iter().flatten().any(Vec::is_empty) {
            self.refuse_revoked_key().await?;
        }
        Ok(all)
    }

    /// The ids of those `items` that may have a child. Asking would cost a lone folder, which
    /// most likely has one, a round trip.
    pub(super) async fn likely_parents(&self, items: &[Item]) -> Result<HashSet<Id>> {
        let schema = &self.catalog().await?.schema;
        match items {
            [only] if schema.get_or_base(&only.type_name).is_a(kind::FOLDER) => {
                Ok([only.id].into())
            }
            _ => self.parents_among(items, IndexQuery::visible).await,
        }
    }

    /// The ids of those `items` that have a child which the `query` for a clause finds.
    pub(super) async fn parents_among(
        &self,
        items: &[Item],
        query: fn(&str) -> IndexQuery,
    ) -> Result<HashSet<Id>> {
        let (mut parents, mut rest) =
            (HashSet::new(), Vec::from_iter(items.iter().map(|item| item.id)));
        while !rest.is_empty() {
            let window = Window { skip: 0, top: PAGE_ITEMS };
            let body = self
                .hits(&query(&cql::ids("ParentId", &rest)), "$select=ParentId", None, window)
                .await?;
            let (rows, undecided) = (Rows::in_reply(&body)?, rest.len());
            for row in &rows.results {
                parents.insert(row.require("ParentId")?);
            }
            rest.retain(|id| !parents.contains(id));
            if rows.count <= rows.results.len() as u64 {
                break;
            }
            // An index that lags behind a move names other parents. Any of these may have children.
            if rest.len() == undecided {
                parents.extend(rest.drain(..));
            }
        }
        Ok(parents)
    }

    async fn indexed_below(
        &self,
        item: &Item,
        most: usize,
        budget: &Mutex<Budget>,
    ) -> Result<Option<Vec<Item>>> {
        let catalog = self.catalog().await?;
        let mut tree =
            IndexQuery::with_trash(&cql::term("InTree", item.path.as_str())).without_previews();
        tree.exclude(&format!("Id:{}", item.id));
        let (mut below, mut rest) = (Vec::new(), tree.clone());
        let window = Window { skip: 0, top: most.saturating_add(1).min(PAGE_ITEMS) };
        loop {
            let body = self
                .hits(&rest, &catalog.projection(&Select::Content), Order::Id.option(), window)
                .await?;
            let rows = Rows::in_reply(&body)?;
            if below.len() as u64 + rows.count > most as u64 {
                return Ok(None);
            }
            for found in self.items_in(&rows.results, &Select::Content, &catalog).await? {
                budget.lock().await.spend(&found)?;
                below.extend(Some(found).filter(|found| found.path.is_within(&item.path)));
            }
            match rows.results.last().filter(|_| rows.count > rows.results.len() as u64) {
                Some(last) => rest = tree.and(&format!("Id:>{}", last.require::<Id>("Id")?)),
                None => return Ok(Some(below)),
            }
        }
    }

    /// Adds what this process has just put below `item`, and the index does not have there yet.
    async fn add_unindexed(
        &self,
        item: &Item,
        below: &mut Vec<Item>,
        budget: &Mutex<Budget>,
    ) -> Result<()> {
        let known: HashSet<Id> = below.iter().chain([item]).map(|known| known.id).collect();
        let is_new = |id, path: &RepoPath| {
            path.as_str().len() > item.path.as_str().len()
                && path.is_within(&item.path)
                && !known.contains(&id)
        };
        let ids: Vec<Id> =
            self.shared.recent.matching(is_new).into_iter().map(|(id, _)| id).collect();
        for ids in ids.chunks(PAGE_ITEMS) {
            for found in self.read_many(ids).await? {
                budget.lock().await.spend(&found)?;
                below.extend(Some(found).filter(|found| found.path.is_within(&item.path)));
            }
        }
        Ok(())
    }
}
