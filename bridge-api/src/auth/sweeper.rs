//! Decides when a table of limits is swept of its idle entries.

use std::sync::atomic::{AtomicUsize, Ordering};

/// A smaller table is never swept.
const FEWEST_ENTRIES: usize = 10_000;

/// A table must double between two sweeps. Otherwise each request would sweep one that is full of
/// active entries.
#[derive(Default)]
pub struct Sweeper {
    left_by_last: AtomicUsize,
}

impl Sweeper {
    /// `sweep` gives how many entries it has left.
    pub fn run_if_due(&self, entries: usize, sweep: impl FnOnce() -> usize) {
        if entries >= FEWEST_ENTRIES.max(2 * self.left_by_last.load(Ordering::Relaxed)) {
            self.left_by_last.store(sweep(), Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_of_active_entries_is_swept_only_when_it_has_doubled() {
        let (sweeper, mut swept) = (Sweeper::default(), Vec::new());
        for entries in 0..50_000 {
            sweeper.run_if_due(entries, || {
                swept.push(entries);
                entries
            });
        }
        assert_eq!(swept, [10_000, 20_000, 40_000]);
    }
}
