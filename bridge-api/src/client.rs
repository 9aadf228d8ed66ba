//! A caller with its limits. Every door that serves others goes through them.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use mcp_adapter::{CallOptions, Caller, Problem, Reply, Tool};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tool_filter::ToolFilter;

/// More calls than this, all waiting for a turn, would only cost memory and time out.
const MOST_WAITING: usize = 1024;

#[derive(Clone)]
pub struct Client {
    caller: Caller,
    limits: Arc<Limits>,
}

struct Limits {
    rate: Option<(NonZeroU32, DefaultDirectRateLimiter)>,
    turns: Arc<Semaphore>,
    waiting: AtomicUsize,
}

/// The right to have one call under way, until this is dropped.
pub type Permit = OwnedSemaphorePermit;

#[derive(Debug)]
pub struct OverLimit {
    pub detail: String,
    pub retry_after: Duration,
}

impl From<OverLimit> for Problem {
    fn from(refusal: OverLimit) -> Self {
        Self::rate_limited(refusal.detail)
    }
}

impl Client {
    /// With no `calls_per_second`, any rate is allowed.
    pub fn new(caller: Caller, calls_per_second: Option<NonZeroU32>, at_once: usize) -> Self {
        let limiter = |rate| (rate, RateLimiter::direct(Quota::per_second(rate)));
        let limits = Arc::new(Limits {
            rate: calls_per_second.map(limiter),
            turns: Arc::new(Semaphore::new(at_once)),
            waiting: AtomicUsize::new(0),
        });
        Self { caller, limits }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The same caller under the same limits, with only the tools that `filter` keeps.
    pub fn narrowed(self, filter: &ToolFilter) -> Self {
        Self { caller: self.caller.narrowed(|tool| filter.keeps(tool)), ..self }
    }

    /// The same caller in the same queue, for calls that have been counted already.
    pub fn without_rate(&self) -> Self {
        let turns = Arc::clone(&self.limits.turns);
        let limits = Arc::new(Limits { rate: None, turns, waiting: AtomicUsize::new(0) });
        Self { caller: self.caller.clone(), limits }
    }

    /// Counts `calls` against the caller's rate: all of them, or none.
    pub fn charge(&self, calls: usize) -> Result<(), OverLimit> {
        let calls = NonZeroU32::new(calls.try_into().unwrap_or(u32::MAX));
        let (Some((rate, limiter)), Some(calls)) = (&self.limits.rate, calls) else {
            return Ok(());
        };
        let (retry_after, advice) = match limiter.check_n(calls) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(until)) => (until.wait_time_from(limiter.clock().now()), "Wait, and try again"),
            Err(_) => (Duration::from_secs(1), "Send fewer in one request"),
        };
        let detail = format!(
            "You may make {rate} calls a second (limits.calls_per_second). Nothing was run. \
             {advice}."
        );
        Err(OverLimit { detail, retry_after })
    }

    /// Waits behind this caller's own calls, so that they cannot take every connection to the CMS.
    pub async fn turn(&self) -> Result<Permit, OverLimit> {
        let turns = Arc::clone(&self.limits.turns);
        let place = Place::take(&self.limits.waiting).ok_or_else(|| OverLimit {
            detail: format!(
                "{MOST_WAITING} of your calls are waiting already. Nothing was run. Let them \
                 finish, and try again."
            ),
            retry_after: Duration::from_secs(1),
        })?;
        let turn = turns.acquire_owned().await.expect("the semaphore is never closed");
        drop(place);
        Ok(turn)
    }

    /// A write goes on after its client has gone, so it takes its turn along.
    pub fn call(
        &self,
        turn: Permit,
        tool: &'static Tool,
        arguments: Value,
        options: CallOptions,
    ) -> impl Future<Output = Result<Reply, Problem>> {
        let options = CallOptions { hold: Some(Arc::new(turn)), ..options };
        self.caller().call_with(tool.name(), arguments, options)
    }
}

/// A place in the queue, given up also when the waiting call is dropped.
struct Place<'a>(&'a AtomicUsize);

impl<'a> Place<'a> {
    fn take(waiting: &'a AtomicUsize) -> Option<Self> {
        let ahead = waiting.fetch_add(1, Ordering::Relaxed);
        Some(Self(waiting)).filter(|_| ahead < MOST_WAITING)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
