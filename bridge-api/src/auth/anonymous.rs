//! Limits the requests that have no valid token, for each address that they come from.

use std::{net::IpAddr, num::NonZeroU32};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use crate::client::OverLimit;

/// The review page alone is about fifty files, which a browser asks for at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(5).unwrap();
/// With more, the addresses that have been quiet are forgotten.
const MOST_ADDRESSES: usize = 10_000;

pub struct AnonymousRate(Option<(NonZeroU32, DefaultKeyedRateLimiter<Option<IpAddr>>)>);

impl AnonymousRate {
    /// 0 is no limit.
    pub fn new(per_second: u32) -> Self {
        Self(NonZeroU32::new(per_second).map(|rate| {
            let quota = Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
            (rate, RateLimiter::keyed(quota))
        }))
    }

    pub fn charge(&self, address: Option<IpAddr>) -> Result<(), OverLimit> {
        let Some((rate, limiter)) = &self.0 else { return Ok(()) };
        if limiter.len() > MOST_ADDRESSES {
            limiter.retain_recent();
        }
        limiter.check_key(&address).map_err(|until| OverLimit {
            detail: format!(
                "One address may send {rate} requests a second without a valid token \
                 (limits.anonymous_per_second). Wait, and try again."
            ),
            retry_after: until.wait_time_from(limiter.clock().now()),
        })
    }
}
