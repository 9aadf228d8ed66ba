//! Cuts one page out of a list.

use crate::{Id, Page, Paging, Position, Result};

/// The page of `all`, which is in id order if `id_of` is given.
pub fn page_of<T>(all: Vec<T>, paging: Paging, id_of: Option<fn(&T) -> Id>) -> Page<T> {
    let total = all.len();
    let start = match (paging.position, id_of) {
        (Position::After(id), Some(id_of)) => all.partition_point(|each| id_of(each) <= id),
        (Position::Offset(offset), _) => offset as usize,
        _ => 0,
    };
    let items: Vec<T> = all.into_iter().skip(start).take(paging.limit as usize).collect();
    let end = start + items.len();
    let next = items.last().filter(|_| end < total).map(|last| match id_of {
        Some(id_of) => Position::After(id_of(last)),
        None => Position::Offset(end as u32),
    });
    Page { items, total: total as u64, next }
}

pub fn map_page<T, U>(page: Page<T>, convert: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
    let items = page.items.into_iter().map(convert).collect::<Result<_>>()?;
    Ok(Page { items, total: page.total, next: page.next })
}
