//! What the process can hold at once, and each caller's share of it.
//!
//! A request reserves in one order: its body, its parsed values, its answer, and then a turn. So no
//! two requests can wait for each other.

use std::sync::Arc;

use mcp_adapter::{MOST_JSON_VALUES, Problem};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::settings::Settings;

/// A body or an answer of this size takes all of a caller's share.
const LARGEST_BYTES: usize = 16 << 20;
/// Up to this size, a body or an answer waits for no large one.
pub const SMALL_BYTES: usize = LARGEST_BYTES / SMALL_PER_LARGEST;
const SMALL_PER_LARGEST: usize = 64;
/// What is reserved for the answer of a call that names no size.
pub const USUAL_ANSWER_BYTES: usize = 64 << 10;
const VALUES_PER_STEP: usize = 200;

/// How many JSON values and names one request may hold.
pub fn most_values(settings: &Settings) -> usize {
    MOST_JSON_VALUES.max(settings.limits.batch_steps.saturating_mul(VALUES_PER_STEP))
}

/// How large the answer to a call with these arguments may be. They are not checked yet.
pub fn expected_answer(arguments: &Value) -> usize {
    let size = |name| match &arguments[name] {
        Value::Number(size) => size.as_f64().unwrap_or(0.0) as usize,
        Value::String(size) => size.trim().parse().unwrap_or(0.0_f64) as usize,
        _ => 0,
    };
    let is_encoded = arguments.as_str().is_some_and(|json| !json.is_empty());
    let asked = if is_encoded { LARGEST_BYTES } else { size("length").max(size("maxChars")) };
    asked.clamp(USUAL_ANSWER_BYTES, LARGEST_BYTES)
}

/// Refuses the next call of a batch or a model's turn, once the answers so far are this large.
pub fn check_gathered(bytes: usize) -> Result<(), Problem> {
    if bytes < LARGEST_BYTES {
        return Ok(());
    }
    Err(Problem::too_large(format!(
        "This call was not run, since the answers before it have reached {LARGEST_BYTES} bytes. \
         Send it in another request."
    )))
}

/// What a request has reserved. Dropping it frees all of that.
#[derive(Default)]
pub struct Reservation(Vec<OwnedSemaphorePermit>);

impl Reservation {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For a reservation of one kind, which has turned out too large.
    pub fn shrink_to(&mut self, amount: usize) {
        for permit in &mut self.0 {
            drop(permit.split(permit.num_permits().saturating_sub(amount)));
        }
    }
}

pub struct Capacity {
    bodies: Pool,
    values: Pool,
    answers: Pool,
    downloads: Option<Pool>,
    turns: usize,
}

/// One caller's part of the [`Capacity`].
pub struct Shares {
    pub bodies: Share,
    pub values: Share,
    pub answers: Share,
    /// Only where a download holds a connection to the CMS.
    pub downloads: Option<Share>,
    /// Calls under way.
    pub turns: Arc<Semaphore>,
}

impl Capacity {
    /// With several callers, none gets more than half of anything.
    pub fn new(settings: &Settings, callers: usize) -> Self {
        let share_of = |total: usize| if callers > 1 { total.div_ceil(2) } else { total };
        let pool = |total, largest, small| Pool {
            all: Arc::new(Semaphore::new(total)),
            share: share_of(total),
            largest,
            small,
        };
        let memory = |largest| pool(2 * largest, largest, largest / 2);
        let connections = usize::from(settings.limits.cms_connections.get());
        let turns = share_of(connections);
        let small_answers = (2 * turns * USUAL_ANSWER_BYTES).max(LARGEST_BYTES / 2);
        // Files get half of the CMS's connections. A quarter of those stay free for the tools.
        let downloads = (connections * 3 / 8).max(1);
        Self {
            bodies: memory(LARGEST_BYTES),
            values: memory(MOST_JSON_VALUES),
            answers: Pool { small: small_answers, ..memory(LARGEST_BYTES) },
            downloads: settings.remote().is_some().then(|| pool(downloads, 1, 0)),
            turns,
        }
    }

    pub fn shares(&self) -> Shares {
        Shares {
            bodies: self.bodies.share(),
            values: self.values.share(),
            answers: self.answers.share(),
            downloads: self.downloads.as_ref().map(Pool::share),
            turns: Arc::new(Semaphore::new(self.turns)),
        }
    }
}

struct Pool {
    all: Arc<Semaphore>,
    share: usize,
    /// A larger amount counts as this, so that whatever the limits allow can run.
    largest: usize,
    /// What each caller has besides, for small amounts.
    small: usize,
}

impl Pool {
    fn share(&self) -> Share {
        let [own, small] = [self.share, self.small].map(|size| Arc::new(Semaphore::new(size)));
        Share { all: Arc::clone(&self.all), own, small, largest: self.largest }
    }
}

pub struct Share {
    all: Arc<Semaphore>,
    own: Arc<Semaphore>,
    small: Arc<Semaphore>,
    largest: usize,
}

impl Share {
    pub fn is_small(&self, amount: usize) -> bool {
        amount <= self.largest / SMALL_PER_LARGEST
    }

    /// Waits until `amount` is free, in the order of arrival.
    pub async fn reserve(&self, amount: usize, reservation: &mut Reservation) {
        let amount = amount.min(self.largest);
        let sources: &[_] =
            if self.is_small(amount) { &[&self.small] } else { &[&self.own, &self.all] };
        for source in sources {
            let permit = Arc::clone(source).acquire_many_owned(amount as u32).await;
            reservation.0.push(permit.expect("the semaphore is never closed"));
        }
    }
}
