//! Pages of lists whose order takes reading all their hits.

use std::fmt::Debug;

use super::{Transaction, hits::HitTest};
use crate::{
    Budget, Id, Item, Listing, OrderCache, Ordered, Page, Result, Sort, Value,
    embedded::store::{RowId, Source},
    page_of,
};

/// A list whose order is kept between its pages.
pub struct List<'a> {
    /// Tells it from other lists.
    pub name: &'a dyn Debug,
    /// With `words`, it tells of any item whether it is in the list.
    pub filter: &'a HitTest<'a>,
    pub words: &'a [String],
    pub orders: &'a OrderCache,
}

impl Transaction<'_> {
    /// A page by the listing's sort, else by id. Each page reads all the hits.
    pub(super) fn ordered_page(
        &self,
        source: &Source,
        filter: &HitTest,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let hits = self.in_order(source, filter, listing.sort.as_ref())?;
        let id_of: fn(&Key) -> Id = |hit| hit.id;
        page_of(&hits, listing.paging, listing.sort.is_none().then_some(id_of), |hit| {
            self.item(&self.db.record(self.db.node(hit.id)?, hit.row)?, &listing.select)
        })
    }

    /// A page by the listing's sort, else by rank. Only the first reads all the hits.
    pub(super) fn cached_page(
        &self,
        list: &List,
        listing: &Listing,
        source: impl FnOnce() -> Result<Source>,
    ) -> Result<Page<Item>> {
        let key = format!("{} {:?} {:?}", self.user(), list.name, listing.sort);
        let position = listing.paging.position;
        let (mut ordered, words) = match list.orders.resume(&key, position) {
            Some(ordered) => (ordered, list.words),
            None => {
                let hits = self.in_order(&source()?, list.filter, listing.sort.as_ref())?;
                (Ordered::new(hits.iter().map(|hit| hit.id).collect(), position)?, &[][..])
            }
        };
        let (limit, mut items, mut budget) =
            (listing.paging.limit as usize, Vec::new(), Budget::default());
        let mut first_unread = None;
        while first_unread.is_none() && items.len() < limit && !ordered.ahead(1).is_empty() {
            let ids = ordered.ahead(limit - items.len());
            self.each_hit(&Source::among(ids, words), list.filter, true, &mut |record, _| {
                let item = self.item(&record, &listing.select)?;
                match budget.admits(&item) {
                    true => items.push(item),
                    false => first_unread = ids.iter().position(|id| *id == item.id),
                }
                Ok(first_unread.is_none())
            })?;
            ordered.pass(first_unread.unwrap_or(ids.len()));
        }
        let total = ordered.total();
        Ok(Page { items, total, next: list.orders.next(&key, ordered) })
    }

    /// All the hits: by `sort`, else by rank, and then by id.
    fn in_order(&self, source: &Source, filter: &HitTest, sort: Option<&Sort>) -> Result<Vec<Key>> {
        let mut hits = Vec::new();
        self.each_hit(source, filter, sort.is_some(), &mut |record, rank| {
            let value = match sort {
                Some(sort) => self.value(&record, &sort.field).sort_key(),
                None => Value::Number(rank),
            };
            hits.push(Key { value, id: record.node.id, row: record.snapshot.stamp.row });
            Ok(true)
        })?;
        let descending = sort.is_some_and(|sort| sort.descending);
        hits.sort_unstable_by(|a, b| {
            let order = a.value.key_order(&b.value);
            (if descending { order.reverse() } else { order }).then(a.id.cmp(&b.id))
        });
        Ok(hits)
    }
}

struct Key {
    value: Value,
    id: Id,
    row: RowId,
}
