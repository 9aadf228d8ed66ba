//! Limits the requests that have no valid token, for each address that they come from.

use std::{net::IpAddr, num::NonZeroU32};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use super::sweeper::Sweeper;
use crate::client::OverLimit;

/// The review page alone is about fifty files, which a browser asks for at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(5).unwrap();

pub struct AnonymousRate {
    limit: Option<(NonZeroU32, DefaultKeyedRateLimiter<Option<IpAddr>>)>,
    /// Forgets the addresses that have been quiet.
    sweeper: Sweeper,
}

impl AnonymousRate {
    /// 0 is no limit.
    pub fn new(per_second: u32) -> Self {
        let limit = NonZeroU32::new(per_second).map(|rate| {
            let quota = Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
            (rate, RateLimiter::keyed(quota))
        });
        Self { limit, sweeper: Sweeper::default() }
    }

    pub fn charge(&self, address: Option<IpAddr>) -> Result<(), OverLimit> {
        let Some((rate, limiter)) = &self.limit else { return Ok(()) };
        self.sweeper.run_if_due(limiter.len(), || {
            limiter.retain_recent();
            limiter.len()
        });
        limiter.check_key(&address).map_err(|until| OverLimit {
            detail: format!(
                "One address may send {rate} requests a second without a valid token \
                 (limits.anonymous_per_second). Wait, and try again."
            ),
            retry_after: until.wait_time_from(limiter.clock().now()),
        })
    }
}
