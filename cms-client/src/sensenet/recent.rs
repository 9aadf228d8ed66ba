//! The items that this process has just written. With a search service, sensenet's index lags
//! behind a write, so a query may not find them yet.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};

use crate::{Id, RepoPath};

const LONGEST_LAG: Duration = Duration::from_secs(60);
const MOST_REMEMBERED: usize = 4096;

struct Written {
    id: Id,
    path: RepoPath,
    at: Instant,
}

#[derive(Default)]
pub struct RecentWrites(Mutex<VecDeque<Written>>);

impl RecentWrites {
    /// Takes note that the item `id` is at `path` now.
    pub fn note(&self, id: Id, path: &RepoPath) {
        let mut writes = self.unexpired();
        if let Some(old) = take(&mut writes, id).filter(|old| old != path) {
            for inside in writes.iter_mut() {
                if let Some(moved) = inside.path.rebased(&old, path) {
                    inside.path = moved;
                }
            }
        }
        writes.push_back(Written { id, path: path.clone(), at: Instant::now() });
    }

    /// Takes note that the item `id` is gone, with all below it.
    pub fn forget(&self, id: Id) {
        let mut writes = self.unexpired();
        if let Some(old) = take(&mut writes, id) {
            writes.retain(|other| !other.path.is_within(&old));
        }
    }

    pub fn matching(&self, is_wanted: impl Fn(Id, &RepoPath) -> bool) -> Vec<(Id, RepoPath)> {
        let writes = self.unexpired();
        let wanted = writes.iter().filter(|write| is_wanted(write.id, &write.path));
        wanted.map(|write| (write.id, write.path.clone())).collect()
    }

    fn unexpired(&self) -> MutexGuard<'_, VecDeque<Written>> {
        let mut writes = self.0.lock();
        let expired = writes.partition_point(|write| write.at.elapsed() > LONGEST_LAG);
        let surplus = writes.len().saturating_sub(MOST_REMEMBERED);
        writes.drain(..expired.max(surplus));
        writes
    }
}

fn take(writes: &mut VecDeque<Written>, id: Id) -> Option<RepoPath> {
    let position = writes.iter().position(|write| write.id == id)?;
    writes.remove(position).map(|write| write.path)
}
