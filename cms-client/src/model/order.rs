//! Keeps the order of a sorted list between its pages, so that it is worked out once.
//!
//! Only ids are kept. Whoever serves a page reads its items anew, and leaves out those that no
//! longer belong to the list or that the user may no longer open.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};

use super::{Id, Position};
use crate::{Error, Result};

const LONGEST_IDLE: Duration = Duration::from_secs(600);
const MOST_LISTS: usize = 64;
const MOST_IDS: usize = 2_000_000;

/// The lists that were paged through last. A `key` names the user, the list and its order.
#[derive(Default)]
pub struct OrderCache(Mutex<VecDeque<Entry>>);

struct Entry {
    key: String,
    checksum: u32,
    ids: Arc<[Id]>,
    used_at: Instant,
}

/// A place in a list whose order is known.
pub struct Ordered {
    ids: Arc<[Id]>,
    checksum: u32,
    offset: usize,
    passed: u32,
}

impl OrderCache {
    /// `None` where the order has to be worked out.
    pub fn resume(&self, key: &str, position: Position) -> Option<Ordered> {
        let Position::Cached(checksum, offset, passed) = position else { return None };
        let mut entries = self.unexpired();
        let at = entries.iter().position(|it| it.checksum == checksum && it.key == key)?;
        let entry = Entry { used_at: Instant::now(), ..entries.remove(at)? };
        let ids = Arc::clone(&entry.ids);
        entries.push_back(entry);
        Some(Ordered { offset: ids.len().min(offset as usize), ids, checksum, passed })
    }

    /// Where the page after `ordered`'s place starts, if there is one. The order is kept for it.
    pub fn next(&self, key: &str, ordered: Ordered) -> Option<Position> {
        let Ordered { ids, checksum, offset, passed } = ordered;
        if offset == ids.len() {
            return None;
        }
        let mut entries = self.unexpired();
        entries.retain(|it| it.checksum != checksum || it.key != key);
        let mut held = ids.len() + entries.iter().map(|it| it.ids.len()).sum::<usize>();
        while (held > MOST_IDS || entries.len() >= MOST_LISTS)
            && let Some(oldest) = entries.pop_front()
        {
            held -= oldest.ids.len();
        }
        entries.push_back(Entry { key: key.to_owned(), checksum, ids, used_at: Instant::now() });
        Some(Position::Cached(checksum, offset as u32, passed))
    }

    fn unexpired(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        let mut entries = self.0.lock();
        entries.retain(|entry| entry.used_at.elapsed() < LONGEST_IDLE);
        entries
    }
}

impl Ordered {
    /// `position` in a list that was just read. If it stems from an order that is no longer cached,
    /// the same items must lie before it, or pages would repeat or miss some.
    pub fn new(ids: Vec<Id>, position: Position) -> Result<Self> {
        let checksum = ids.iter().fold(0, |checksum, id| scrambled(checksum ^ id));
        let mut ordered = Self { ids: ids.into(), checksum, offset: 0, passed: 0 };
        match position {
            Position::Start => {}
            Position::Offset(offset) => ordered.pass(offset as usize),
            Position::Cached(_, offset, passed) => {
                ordered.pass(offset as usize);
                if ordered.passed != passed {
                    return Err(list_changed());
                }
            }
            Position::After(_) => return Err(other_order()),
        }
        Ok(ordered)
    }

    pub fn total(&self) -> u64 {
        self.ids.len() as u64
    }

    /// The next ids, `most` at most.
    pub fn ahead(&self, most: usize) -> &[Id] {
        let rest = &self.ids[self.offset..];
        &rest[..rest.len().min(most)]
    }

    /// Moves past so many ids.
    pub fn pass(&mut self, count: usize) {
        let ids = self.ahead(count);
        let passed = ids.iter().fold(self.passed, |sum, id| sum.wrapping_add(scrambled(*id)));
        (self.offset, self.passed) = (self.offset + ids.len(), passed);
    }
}

/// It must be the same in every process, since a cursor may reach another.
fn scrambled(number: u32) -> u32 {
    let mixed = (u64::from(number) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 32)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

pub fn list_changed() -> Error {
    Error::conflict(
        "The list has changed while it was being read, so this page would repeat or miss some of \
         it. Start again without cursor.",
    )
}

pub(crate) fn other_order() -> Error {
    Error::invalid("That cursor is for another order. Start without it.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_two(cache: &OrderCache, key: &str, ids: &[Id]) -> Position {
        let mut ordered = Ordered::new(ids.to_vec(), Position::Start).unwrap();
        ordered.pass(2);
        cache.next(key, ordered).unwrap()
    }

    #[test]
    fn each_walk_keeps_its_own_order_until_newer_ones_push_it_out() {
        let cache = OrderCache::default();
        let (old, new) = (after_two(&cache, "a", &[5, 3, 9]), after_two(&cache, "a", &[9, 5, 3]));
        assert_eq!(cache.resume("a", old).unwrap().ahead(9), [9]);
        assert_eq!(cache.resume("a", new).unwrap().ahead(9), [3]);
        assert!(cache.resume("another user's", old).is_none());
        for list in 1..MOST_LISTS {
            after_two(&cache, &list.to_string(), &[1, 2, 3]);
        }
        assert!(cache.resume("a", old).is_none() && cache.resume("a", new).is_some());
    }

    #[test]
    fn without_the_cache_a_page_follows_only_the_same_items() {
        let position = after_two(&OrderCache::default(), "a", &[5, 3, 9]);
        assert_eq!(Ordered::new(vec![3, 5, 7, 9], position).unwrap().ahead(9), [7, 9]);
        for changed in [vec![3, 9], vec![1, 5, 3, 9], vec![4, 4, 9], vec![]] {
            assert_eq!(Ordered::new(changed, position).err(), Some(list_changed()));
        }
    }
}
