//! Reads many items in one transaction.

use super::Transaction;
use crate::{Budget, Details, ErrorKind, Id, Item, Located, Locator, Result, Select};

impl Transaction<'_> {
    pub fn get_many(&self, items: &[Id]) -> Result<Vec<Item>> {
        let mut budget = Budget::default();
        within_reach(items, |id| {
            let item = self.get((*id).into(), &Select::Content, None)?;
            budget.spend(&item).map(|()| item)
        })
    }

    pub fn locate_many(&self, items: &[Locator]) -> Result<Vec<Located>> {
        within_reach(items, |item| self.locate(item.clone()))
    }

    pub fn details_many(&self, items: &[Locator]) -> Result<Vec<Details>> {
        let mut budget = Budget::default();
        within_reach(items, |item| {
            let details = self.details(item.clone())?;
            budget.spend(&details.item).map(|()| details)
        })
    }

    pub fn descendants(&self, items: &[Id], most: usize) -> Result<Vec<Option<Vec<Item>>>> {
        let mut budget = Budget::default();
        items.iter().map(|item| self.descendants_of(*item, most, &mut budget)).collect()
    }

    fn descendants_of(
        &self,
        item: Id,
        most: usize,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Item>>> {
        let mut openable = Vec::new();
        for node in self.db.subtree(&self.visible(item)?)?.into_iter().skip(1) {
            openable.extend(self.openable_row(&node)?.map(|row| (node, row)));
            if openable.len() > most {
                return Ok(None);
            }
        }
        let read = |(node, row)| {
            let item = self.item(&self.db.record(node, row)?, &Select::Content)?;
            budget.spend(&item).map(|()| item)
        };
        openable.into_iter().map(read).collect::<Result<_>>().map(Some)
    }
}

/// What `read` gives for each of `items` that is neither missing nor closed to the caller.
pub fn within_reach<T, U>(items: &[T], read: impl FnMut(&T) -> Result<U>) -> Result<Vec<U>> {
    let is_miss = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::Forbidden);
    let reads = items.iter().map(read);
    reads.filter(|read| !read.as_ref().is_err_and(|error| is_miss(error.kind))).collect()
}
