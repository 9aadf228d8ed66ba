//! Reading many items at once.

use std::collections::HashMap;

use cms_client::{Error, Hit, Id, Item, Located, Locator, OrderCache, PAGE_ITEMS, Scan, Visitor};

use super::Scope;
use crate::problem::Result;

impl Scope {
    /// Shows `visit` every hit once, in any order, and gives whether it came to the end.
    pub async fn scan(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        scan.query.within.iter().try_for_each(|path| self.admit(path))?;
        let mut confined = |hit: Hit| {
            !self.contains(&hit.path)
                || visit(Hit { item: hit.item.map(|item| self.masked(item)), ..hit })
        };
        Ok(self.cms.scan(scan, &mut confined).await?)
    }

    /// For each item, how many children the user can open. The items must come from this scope.
    pub async fn child_counts(&self, parents: &[Id]) -> Result<Vec<u64>> {
        let mut counts = Vec::with_capacity(parents.len());
        for page in parents.chunks(PAGE_ITEMS) {
            counts.extend(self.cms.child_counts(page).await?);
        }
        Ok(counts)
    }

    /// The same items with all their content. One that cannot be read again stays as it is.
    pub async fn with_content(&self, items: &[Item]) -> Result<Vec<Item>> {
        let ids: Vec<_> = items.iter().map(|item| item.id).collect();
        let read = if ids.is_empty() { Vec::new() } else { self.cms.get_many(&ids).await? };
        let mut read: HashMap<_, _> = read.into_iter().map(|item| (item.id, item)).collect();
        read.retain(|_, item| self.contains(&item.path));
        let whole =
            |it: &Item| read.remove(&it.id).map_or_else(|| it.clone(), |it| self.masked(it));
        Ok(items.iter().map(whole).collect())
    }

    /// The orders of the lists that this caller's tools have sorted themselves.
    pub fn orders(&self) -> &OrderCache {
        &self.orders
    }

    /// Where each of `items` is, in their order. The first that is out of reach is an error.
    pub async fn locate_all(&self, items: &[Locator]) -> Result<Vec<Located>> {
        let mut all = Vec::with_capacity(items.len());
        for page in items.chunks(PAGE_ITEMS) {
            let found = self.cms.locate_many(page).await?;
            let keys = found.iter().flat_map(|it| [(it.id.into(), it), ((&it.path).into(), it)]);
            let found: HashMap<Locator, _> = keys.collect();
            for item in page {
                if let Locator::Path(path) = item {
                    self.admit(path)?;
                }
                let located = match found.get(item) {
                    Some(located) => Some((*located).clone()),
                    // A page may lack what the CMS has not indexed yet.
                    None => {
                        let read = |it: Locator| async move { self.cms.locate(&it).await };
                        Some(self.in_any_form(item, read).await?)
                    }
                };
                let located = located.filter(|it| self.contains(&it.path));
                all.push(located.ok_or_else(|| Error::no_item(item))?);
            }
        }
        Ok(all)
    }
}
