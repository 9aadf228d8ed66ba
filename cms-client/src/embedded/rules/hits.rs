//! Sifts the candidates of a source for those that the caller may open and that a list wants.

use super::Transaction;
use crate::{
    Budget, Item, Listing, Page, Position, Result,
    embedded::store::{Record, Source},
};

/// Which of the candidates that the caller may open are hits.
pub struct HitTest<'a> {
    pub reads_fields: bool,
    pub accepts: &'a dyn Fn(&Record) -> Result<bool>,
}

impl HitTest<'_> {
    pub const NONE: Self = Self { reads_fields: false, accepts: &|_| Ok(true) };
}

impl Transaction<'_> {
    /// Shows `take` each hit with its rank, for as long as it answers true.
    pub(super) fn each_hit(
        &self,
        source: &Source,
        filter: &HitTest,
        with_fields: bool,
        take: &mut dyn FnMut(Record, f64) -> Result<bool>,
    ) -> Result<()> {
        self.db.scan(source, with_fields || filter.reads_fields, |record, rank| {
            let is_hit = (filter.accepts)(&record)?
                && self.openable_row(&record.node)? == Some(record.snapshot.stamp.row);
            Ok(!is_hit || take(record, rank)?)
        })
    }

    /// The first hits of a source that is in id order. It reads no further, so it has no total.
    pub(super) fn next_page(
        &self,
        source: &Source,
        filter: &HitTest,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let (mut page, mut budget) =
            (Page { items: Vec::new(), total: 0, next: None }, Budget::default());
        self.each_hit(source, filter, true, &mut |record, _| {
            if page.items.len() < listing.paging.limit as usize {
                let item = self.item(&record, &listing.select)?;
                if budget.admits(&item) {
                    page.items.push(item);
                    return Ok(true);
                }
            }
            page.next = page.items.last().map(|last| Position::After(last.id));
            Ok(false)
        })?;
        Ok(page)
    }
}
