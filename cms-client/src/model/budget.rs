//! Bounds the memory that one call's items take.

use super::{Id, Item, Page, Paging, Position, Value};
use crate::{Error, Result};

/// About the most text that the items of one page hold. A single item may hold more.
pub const PAGE_BYTES: usize = 16 << 20;

/// What an item takes apart from its texts, roughly.
const ITEM_BYTES: usize = 1024;

/// Counts the items that a call has read so far.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    /// Counts `item`, and tells whether there was room for it. The first always fits.
    pub fn admits(&mut self, item: &Item) -> bool {
        let is_first = self.spent == 0;
        let size = |value: &Value| value.as_text().len() + value.as_links().len() * 100;
        let native = item.native.values().filter_map(serde_json::Value::as_str).map(str::len);
        self.spent += ITEM_BYTES + item.fields.values().map(size).chain(native).sum::<usize>();
        is_first || self.spent <= PAGE_BYTES
    }

    /// Counts `item`, for a call that cannot end early.
    pub fn spend(&mut self, item: &Item) -> Result<()> {
        if self.admits(item) { Ok(()) } else { Err(page_too_large()) }
    }
}

/// One page of `all`, which is in id order if `id_of` is given. `read` makes each of its entries.
pub fn page_of<T, U: AsRef<Item>>(
    all: &[T],
    paging: Paging,
    id_of: Option<fn(&T) -> Id>,
    read: impl FnMut(&T) -> Result<U>,
) -> Result<Page<U>> {
    let start = match (paging.position, id_of) {
        (Position::After(id), Some(id_of)) => all.partition_point(|each| id_of(each) <= id),
        (Position::Offset(offset), _) => offset as usize,
        _ => 0,
    };
    let (mut items, mut budget) = (Vec::new(), Budget::default());
    for entry in all.iter().skip(start).take(paging.limit as usize).map(read) {
        let entry = entry?;
        if !budget.admits(entry.as_ref()) {
            break;
        }
        items.push(entry);
    }
    let end = start + items.len();
    let next = (start < end && end < all.len()).then(|| match id_of {
        Some(id_of) => Position::After(id_of(&all[end - 1])),
        None => Position::Offset(end as u32),
    });
    Ok(Page { items, total: all.len() as u64, next })
}

pub fn page_too_large() -> Error {
    Error::too_large("Those items hold too much text to be read at once. Work on fewer of them.")
}
