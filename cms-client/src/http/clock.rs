//! A CMS's clock, as far as its replies show it.

use std::time::{Duration, Instant};

use http::header::{DATE, HeaderMap};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use parking_lot::Mutex;

/// sensenet stamps saves in steps of this, so two saves within one step would share a revision.
const TICK: Duration = Duration::from_millis(10);

/// After this long, a reading is replaced, since the CMS's clock may have been set back.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Clock {
    /// A time that the CMS had reached, and when that was learned.
    reading: Mutex<Option<(Timestamp, Instant)>>,
}

impl Clock {
    /// No save from now on is stamped before this.
    pub fn earliest_stamp(&self) -> Timestamp {
        self.reached().saturating_sub(TICK).unwrap_or_default()
    }

    /// Takes note of the stamp on a save that has just been made.
    pub fn observe_save(&self, saved_at: Timestamp) {
        if saved_at > self.reached() {
            *self.reading.lock() = Some((saved_at, Instant::now()));
        }
    }

    pub fn observe_reply(&self, headers: &HeaderMap) {
        let mut reading = self.reading.lock();
        if reading.is_none_or(|(_, learned)| learned.elapsed() > TRUSTED_FOR)
            && let Some(date) = headers.get(DATE)
            && let Ok(date) = DateTimeParser::new().parse_timestamp(date.as_bytes())
        {
            *reading = Some((date, Instant::now()));
        }
    }

    /// Returns once a new save is sure to get a later stamp than `stamp`, which is at most
    /// `ahead` of the CMS's clock.
    pub async fn pass(&self, stamp: Timestamp, ahead: Duration) {
        let wait = self.time_to_pass(stamp).min(ahead + TICK);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
    }

    /// For the save of an item whose stamp is not at hand.
    pub async fn pass_one_tick(&self) {
        tokio::time::sleep(TICK).await;
    }

    fn time_to_pass(&self, stamp: Timestamp) -> Duration {
        Duration::try_from(stamp.duration_since(self.earliest_stamp())).unwrap_or_default()
    }

    /// It counts a little slowly, since this machine's clock may run faster than the CMS's.
    fn reached(&self) -> Timestamp {
        let advanced = |(time, learned): (Timestamp, Instant)| {
            time.saturating_add(learned.elapsed().mul_f64(0.999)).ok()
        };
        self.reading.lock().and_then(advanced).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_waits_only_while_its_stamp_could_repeat_by_the_clock_of_the_cms() {
        let (clock, saved_at) = (Clock::default(), "2020-01-01T10:00:00Z".parse().unwrap());
        assert!(clock.time_to_pass(saved_at) >= TICK);
        clock.observe_save(saved_at);
        assert!(clock.time_to_pass(saved_at + Duration::from_secs(60)) >= TICK);
        assert_eq!(clock.time_to_pass(saved_at - TICK), Duration::ZERO);
        std::thread::sleep(2 * TICK);
        assert_eq!(clock.time_to_pass(saved_at), Duration::ZERO);
    }
}
