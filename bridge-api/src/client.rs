//! A caller with its limits. Every door that serves others goes through them.

use std::{
    borrow::Cow,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use mcp_adapter::{CallOptions, Caller, Hold, Problem, Reply, Tool, ValueLimit};
use serde_json::Value;

use crate::{
    capacity::{self, Capacity, Reservation, SMALL_BYTES, Share, Shares},
    settings::Settings,
    tool_filter::ToolFilter,
};

/// More calls than this, all waiting for a turn, would only cost memory and time out.
const MOST_WAITING: usize = 1024;
/// How long a large request over HTTP waits for its part of the process's capacity.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Client {
    caller: Caller,
    limits: Arc<Allowance>,
    is_counted_already: bool,
}

struct Allowance {
    rate: Option<(NonZeroU32, DefaultDirectRateLimiter)>,
    shares: Shares,
    waiting: AtomicUsize,
    longest_wait: Duration,
    most_values: usize,
}

/// A request's JSON, which may now be parsed, with the memory that is reserved for it.
pub struct Received {
    pub json: Bytes,
    pub reservation: Reservation,
}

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
    pub fn over_http(caller: Caller, settings: &Settings, capacity: &Capacity) -> Self {
        let limiter = |rate| (rate, RateLimiter::direct(Quota::per_second(rate)));
        let rate = NonZeroU32::new(settings.limits.calls_per_second).map(limiter);
        Self::with(
            caller,
            Allowance { rate, longest_wait: LONGEST_WAIT, ..Allowance::new(settings, capacity) },
        )
    }

    /// For a client that has the process to itself. It has no rate, and waits as long as it takes.
    pub fn alone(caller: Caller, settings: &Settings) -> Self {
        Self::with(caller, Allowance::new(settings, &Capacity::new(settings, 1)))
    }

    fn with(caller: Caller, limits: Allowance) -> Self {
        Self { caller, limits: Arc::new(limits), is_counted_already: false }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Another caller under the same limits.
    pub fn acting_as(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    /// Whether both have their limits from one entry of the settings, and so the same rights.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.limits, &other.limits)
    }

    /// Whether a request or a stream has these limits too.
    pub fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.limits) > 1
    }

    /// The same caller under the same limits, with only the tools that `filter` keeps.
    pub fn narrowed(self, filter: &ToolFilter) -> Self {
        Self { caller: self.caller.narrowed(|tool| filter.keeps(tool)), ..self }
    }

    /// The same caller in the same queues, for calls that have been counted already.
    pub fn without_rate(&self) -> Self {
        Self { is_counted_already: true, ..self.clone() }
    }

    /// Counts `calls` against the caller's rate: all of them, or none.
    pub fn charge(&self, calls: usize) -> Result<(), OverLimit> {
        let calls = NonZeroU32::new(calls.try_into().unwrap_or(u32::MAX));
        let rate = self.limits.rate.as_ref().filter(|_| !self.is_counted_already);
        let (Some((rate, limiter)), Some(calls)) = (rate, calls) else {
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

    /// Call it before reading on, with the size that was announced or has arrived so far. A body
    /// whose full size is not known gets the most, until [`Self::receive`] knows better.
    pub async fn reserve_body(
        &self,
        announced: Option<usize>,
        arrived: usize,
        reservation: &mut Reservation,
    ) -> Result<(), OverLimit> {
        if !reservation.is_empty() || (announced.is_none() && arrived <= SMALL_BYTES) {
            return Ok(());
        }
        self.reserve(&self.limits.shares.bodies, announced.unwrap_or(usize::MAX), reservation).await
    }

    /// Takes a whole body, with what [`Self::reserve_body`] has reserved for it.
    pub async fn receive(
        &self,
        body: Bytes,
        mut reservation: Reservation,
    ) -> Result<Received, Problem> {
        let Allowance { shares, most_values, .. } = &*self.limits;
        let json = match ValueLimit::new(*most_values).screen(&body)? {
            Cow::Owned(json) => json.into(),
            Cow::Borrowed(_) => body,
        };
        if reservation.is_empty() {
            self.reserve(&shares.bodies, json.len(), &mut reservation).await?;
        }
        reservation.shrink_to(json.len());
        // Within strings too, since an argument may be JSON in a string.
        let values = json.iter().filter(|byte| matches!(byte, b'[' | b'{' | b',' | b':' | b'\\'));
        self.reserve(&shares.values, values.count(), &mut reservation).await?;
        Ok(Received { json, reservation })
    }

    /// Completes a request's reservation. Keep it until the answer has been sent.
    pub async fn reserve_answer(
        &self,
        mut reservation: Reservation,
        bytes: usize,
    ) -> Result<Arc<Reservation>, OverLimit> {
        self.reserve(&self.limits.shares.answers, bytes, &mut reservation).await?;
        Ok(Arc::new(reservation))
    }

    /// A download lasts as long as its client likes, so downloads have a share of their own.
    pub async fn reserve_download(&self) -> Result<Arc<Reservation>, OverLimit> {
        let mut reservation = Reservation::default();
        if let Some(downloads) = &self.limits.shares.downloads {
            self.reserve(downloads, 1, &mut reservation).await?;
        }
        Ok(Arc::new(reservation))
    }

    async fn reserve(
        &self,
        share: &Share,
        amount: usize,
        reservation: &mut Reservation,
    ) -> Result<(), OverLimit> {
        let _waiting = Waiting::join(&self.limits.waiting)?;
        let reserving = share.reserve(amount, reservation);
        // A small amount waits only behind this caller's own calls, as a turn does.
        if share.is_small(amount) {
            reserving.await;
            return Ok(());
        }
        tokio::time::timeout(self.limits.longest_wait, reserving).await.map_err(|_| OverLimit {
            detail:
                "Too many large requests, answers or downloads are under way. Nothing was run. \
                     Send fewer at once, and try again."
                    .to_owned(),
            retry_after: Duration::from_secs(1),
        })
    }

    /// The right to have one call under way. It waits behind this caller's own calls, so that they
    /// cannot take every connection to the CMS.
    pub async fn turn(&self, reservation: &Arc<Reservation>) -> Result<Hold, OverLimit> {
        let _waiting = Waiting::join(&self.limits.waiting)?;
        let turn = Arc::clone(&self.limits.shares.turns).acquire_owned().await;
        Ok(Arc::new((turn.expect("the semaphore is never closed"), Arc::clone(reservation))))
    }

    /// A write goes on after its client has gone, so it takes its turn and its reservation along.
    pub fn call(
        &self,
        turn: Hold,
        tool: &'static Tool,
        arguments: Value,
        options: CallOptions,
    ) -> impl Future<Output = Result<Reply, Problem>> {
        let options = CallOptions { hold: Some(turn), ..options };
        self.caller().call_with(tool.name(), arguments, options)
    }
}

impl Allowance {
    fn new(settings: &Settings, capacity: &Capacity) -> Self {
        Self {
            rate: None,
            shares: capacity.shares(),
            waiting: AtomicUsize::new(0),
            longest_wait: Duration::MAX,
            most_values: capacity::most_values(settings),
        }
    }
}

/// Counts a call as waiting, until it is dropped.
struct Waiting<'a>(&'a AtomicUsize);

impl<'a> Waiting<'a> {
    fn join(count: &'a AtomicUsize) -> Result<Self, OverLimit> {
        let ahead = count.fetch_add(1, Ordering::Relaxed);
        Some(Self(count)).filter(|_| ahead < MOST_WAITING).ok_or_else(|| OverLimit {
            detail: format!(
                "{MOST_WAITING} of your calls are waiting already. Nothing was run. Let them \
                 finish, and try again."
            ),
            retry_after: Duration::from_secs(1),
        })
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
