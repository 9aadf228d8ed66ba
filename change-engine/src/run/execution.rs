//! Walks the steps of a plan: wave by wave, a page at a time, and several requests at once.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use cms_client::tasks::join_all;
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{change::Change, delivery::Request, recheck::Effects};
use crate::{
    ops::StepAction,
    problem::{Code, Problem, Result},
    step::{OpState, Sent},
    view::View,
};

/// No value is written on a read that is older, unless the CMS itself is slower than that.
const FRESH_FOR: Duration = Duration::from_secs(1);
pub const STEPS_IN_A_PAGE: usize = 100;

/// Told how much of a long call is done, and of how much if that is known.
pub type Progress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

pub struct Execution<'a> {
    change: &'a mut Change,
    stops_at_failure: bool,
    progress: Option<&'a Progress>,
    /// In a set write: no step is begun once this is cancelled, or the CMS has stopped answering.
    halt: Option<CancellationToken>,
    effects: Effects,
    failures: BTreeMap<u32, Problem>,
    /// The steps whose remaining op waits for all others.
    waiting: VecDeque<u32>,
    done: u64,
}

impl<'a> Execution<'a> {
    pub fn new(
        change: &'a mut Change,
        stops_at_failure: bool,
        progress: Option<&'a Progress>,
    ) -> Self {
        let (effects, failures, waiting) = Default::default();
        Self { change, stops_at_failure, progress, halt: None, effects, failures, waiting, done: 0 }
    }

    pub fn halted_by(self, halt: &CancellationToken) -> Self {
        Self { halt: Some(halt.child_token()), ..self }
    }

    /// Runs the steps at `positions`, which were planned on what the CMS held at `read_at`. Gives
    /// why each that failed did.
    pub async fn run(mut self, positions: &[u32], read_at: Instant) -> BTreeMap<u32, Problem> {
        let mut waves: BTreeMap<u32, VecDeque<u32>> = BTreeMap::new();
        let mut written_later = HashSet::new();
        for position in positions.iter().rev() {
            let step = self.change.step(*position);
            // A CMS may end a user's keys as soon as the user is disabled, so the whole step waits.
            let waits = written_later.insert(step.head.item.id) && step.any_op(|op| op.comes_last);
            let wave = if waits && positions.len() > 1 { u32::MAX } else { step.head.wave };
            waves.entry(wave).or_default().push_front(*position);
        }
        for (wave, mut queue) in waves {
            if wave == 0 && read_at.elapsed() < FRESH_FOR {
                self.send(&mut queue, Some(read_at)).await;
            }
            let mut page_size = STEPS_IN_A_PAGE;
            while !queue.is_empty() && !self.has_stopped() && !self.is_halted() {
                let mut page =
                    self.recheck(queue.drain(..page_size.min(queue.len())).collect()).await;
                let count = page.len();
                self.send(&mut page, Some(Instant::now())).await;
                // From a slow CMS, no more is read than can be written while it is fresh.
                page_size = if page.is_empty() {
                    STEPS_IN_A_PAGE.min(2 * page_size)
                } else {
                    (count - page.len()).max(1)
                };
                page.into_iter().rev().for_each(|position| queue.push_front(position));
            }
        }
        let mut last = std::mem::take(&mut self.waiting);
        self.send(&mut last, None).await;
        self.failures
    }

    fn has_stopped(&self) -> bool {
        self.stops_at_failure && !self.failures.is_empty()
    }

    fn is_halted(&self) -> bool {
        self.halt.as_ref().is_some_and(CancellationToken::is_cancelled)
    }

    /// Gives those of `page` that can still be sent.
    async fn recheck(&mut self, page: Vec<u32>) -> VecDeque<u32> {
        let view = View::unrestricted(&self.change.actor, page.len());
        let steps = page.iter().map(|position| self.change.step(*position).clone());
        let rechecked = join_all(steps.map(|step| self.effects.recheck(step, &view))).await;
        let mut ready = VecDeque::new();
        for (position, step) in page.into_iter().zip(rechecked) {
            match step {
                Ok(step) => {
                    self.change.put(step);
                    ready.push_back(position);
                }
                Err(problem) => self.fail(position, problem),
            }
        }
        ready
    }

    /// Sends steps from `queue` while what was read at `read_at` is fresh. With no such time, it
    /// sends the ops that come last.
    async fn send(&mut self, queue: &mut VecDeque<u32>, read_at: Option<Instant>) {
        let actor = self.change.actor.clone();
        let (window, is_parallel) =
            (actor.limits().parallel_writes, actor.scope().capabilities().parallel_writes);
        // Requests that go one by one are still journalled together, and keep their order.
        let turns = Semaphore::new(if is_parallel { window } else { 1 });
        let (stops, stopped) = (self.stops_at_failure, AtomicBool::new(false));
        let (mut flying, mut begun, mut is_first) =
            (FuturesUnordered::new(), VecDeque::new(), true);
        loop {
            let mut starting = Vec::new();
            while (is_parallel || flying.is_empty())
                && flying.len() + starting.len() < window
                && !self.has_stopped()
            {
                let is_fresh = is_first || read_at.is_none_or(|at| at.elapsed() < FRESH_FOR);
                let may_begin = is_fresh && (read_at.is_none() || !self.is_halted());
                let Some(position) =
                    begun.pop_front().or_else(|| may_begin.then(|| queue.pop_front())?)
                else {
                    break;
                };
                let step = self.change.step(position);
                match step.next_op().map(|index| step.ops[index].facts().comes_last) {
                    Some(true) if read_at.is_some() => self.waiting.push_back(position),
                    Some(_) => starting.push(position),
                    None => self.report_step(),
                }
            }
            is_first = false;
            for request in self.journal_as_sent(&starting).await {
                let (actor, turns, stopped) = (&actor, &turns, &stopped);
                flying.push(async move {
                    let _turn = turns.acquire().await;
                    if stopped.load(Ordering::Relaxed) {
                        return request.withdrawn();
                    }
                    let request = request.send(actor).await;
                    stopped.fetch_or(stops && request.problem.is_some(), Ordering::Relaxed);
                    request
                });
            }
            let mut answered = flying.next().await;
            if answered.is_none() && starting.is_empty() {
                return;
            }
            while let Some(request) = answered {
                begun.extend(self.take_in(request));
                answered = flying.next().now_or_never().flatten();
            }
        }
    }

    /// Puts the next op of each of these steps on disk, as sent. If that fails, none is sent.
    async fn journal_as_sent(&mut self, positions: &[u32]) -> Vec<Request> {
        if positions.is_empty() {
            return Vec::new();
        }
        if let Err(problem) = self.mark_sent(positions).await {
            for position in positions {
                self.change
                    .step_mut(*position)
                    .advance(|state| state == OpState::Sent, OpState::Planned);
                self.fail(*position, problem.clone());
            }
        }
        positions.iter().filter_map(|position| Request::of(self.change.step(*position))).collect()
    }

    async fn mark_sent(&mut self, positions: &[u32]) -> Result<()> {
        let change = &mut *self.change;
        for position in positions.iter().filter(|position| !change.is_rollback(**position)) {
            let step = change.step(*position);
            if let Some(old) = step.next_op().and_then(|index| step.ops[index].facts().old_bytes) {
                change.journal.keep_bytes(&change.row, *position, step.head.item.id, old).await?;
            }
        }
        let (at, on) = (change.actor.cms().clock(), jiff::Timestamp::now());
        let sent = Sent { at, on, until: on + change.actor.limits().late_write };
        for position in positions {
            let step = change.step_mut(*position);
            let index = step.next_op().ok_or_else(Problem::fault)?;
            (step.head.states[index], step.head.sent) = (OpState::Sent, Some(sent));
        }
        change.save().await
    }

    /// Gives the step's position if it can go on.
    fn take_in(&mut self, request: Request) -> Option<u32> {
        let position = request.position;
        let planned_id = self.change.step(position).head.item.id;
        if let Some(problem) = self.change.absorb(request) {
            self.effects.failed.insert(planned_id);
            self.fail(position, problem);
            return None;
        }
        let item = &self.change.step(position).head.item;
        if planned_id != item.id {
            self.effects.ids.insert(planned_id, item.id);
            self.effects.stand_ins.insert(item.id, planned_id);
        }
        self.effects.left.insert(item.id, item.clone());
        Some(position)
    }

    fn fail(&mut self, position: u32, problem: Problem) {
        let head = &self.change.step(position).head;
        let id = head.item.id;
        if head.action == StepAction::SetPermissions {
            self.effects.unprotected.push(head.item.path.clone());
        }
        self.effects.failed.extend(self.effects.stand_ins.get(&id).into_iter().chain([&id]));
        if problem.is_outage() && problem.code != Code::CmsError {
            self.halt.iter().for_each(CancellationToken::cancel);
        }
        self.failures.insert(position, problem);
        self.report_step();
    }

    fn report_step(&mut self) {
        self.done += 1;
        let total = u64::from(self.change.row.header.steps);
        if let Some(progress) = self.progress.filter(|_| total > 1) {
            progress(self.done, Some(total));
        }
    }
}
