//! sensenet stamps saves in steps of 10 ms, so two saves within one step would share a revision.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use jiff::Timestamp;

const TICK: Duration = Duration::from_millis(11);

/// Far longer than a tick, since the two clocks are never compared exactly.
const RECENT_MILLISECONDS: i64 = 2000;

/// sensenet's clock, as far as the replies to saves show it.
#[derive(Default)]
pub struct Clock {
    milliseconds_behind: AtomicI64,
}

impl Clock {
    /// Takes note of the stamp on a save that has just been made.
    pub fn observe(&self, saved_at: Timestamp) {
        self.milliseconds_behind.store(age(saved_at).max(0), Ordering::Relaxed);
    }

    /// Returns once a new save is sure to get a later stamp than `saved_at`.
    pub async fn pass(&self, saved_at: Timestamp) {
        if self.is_recent(saved_at) {
            pass_one_tick().await;
        }
    }

    fn is_recent(&self, saved_at: Timestamp) -> bool {
        age(saved_at) - self.milliseconds_behind.load(Ordering::Relaxed) < RECENT_MILLISECONDS
    }
}

/// For the save of an item whose stamp is not at hand.
pub async fn pass_one_tick() {
    tokio::time::sleep(TICK).await;
}

fn age(stamp: Timestamp) -> i64 {
    Timestamp::now().as_millisecond() - stamp.as_millisecond()
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn a_save_is_recent_by_the_clock_of_the_cms() {
        let (clock, hour) = (Clock::default(), SignedDuration::from_hours(1));
        let an_hour_ago = Timestamp::now() - hour;
        assert!(clock.is_recent(Timestamp::now() + hour));
        assert!(!clock.is_recent(an_hour_ago));
        clock.observe(an_hour_ago);
        assert!(clock.is_recent(an_hour_ago + SignedDuration::from_mins(1)));
        assert!(!clock.is_recent(an_hour_ago - hour));
    }
}
