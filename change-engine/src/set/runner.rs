//! Runs the stored plan of a set write. Each page is locked, planned again from its recipes, and
//! sent like a batch whose steps stand alone.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    actor::Actor,
    journal::{ChangeRow, Claim, Claims, Event, Lock, Outcome, Status, StepFilter, Transaction},
    ops::Purpose,
    plan::{Batch, Stage, Toolbox, intents_of},
    problem::{Code, Problem, Result},
    run::{Change, Execution, announce, page_claim, settled},
    step::{Queue, Step, status_of, stored},
};

/// How often a step that gets no answer is tried.
const MOST_ATTEMPTS: u8 = 3;
/// With so many requests unanswered, no more are sent until some are settled.
const MOST_UNANSWERED: u32 = 64;
const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(5));
/// How long the lock of a dead runner may take to be cleared.
const TAKE_OVER: Duration = Duration::from_millis(500);

/// Held by the one task that plans or runs a set write.
pub fn run_lock(change_id: &str) -> Claims {
    Claims::from_iter([Claim::named("run", change_id)])
}

/// Runs a pending set write in a task of its own, unless another task or process is running it, or
/// this process lacks its caller or its tool. `lock` is its run lock, if that is held already.
pub fn start(any: &Actor, change: &ChangeRow, toolbox: &Arc<dyn Toolbox>, lock: Option<Lock>) {
    let (engine, id) = (Arc::clone(&any.engine), change.id.clone());
    let Some(author) = engine.author_of(change) else { return };
    let offered = toolbox.may_use(&author, &change.header.tool);
    let halt = engine.runners.stopping.child_token();
    let mut halts = engine.runners.halts.lock();
    let is_beside_one = halts.contains_key(&id) && lock.is_none();
    if is_beside_one || halt.is_cancelled() || offered.is_err_and(|it| it.code == Code::UnknownTool)
    {
        return;
    }
    halts.insert(id.clone(), halt.clone());
    drop(halts);

    let (change, toolbox, halted) = (change.clone(), Arc::clone(toolbox), halt.clone());
    let (tasks, runtime) = (engine.runners.tasks.clone(), engine.runtime.clone());
    let span = tracing::info_span!("set_write", change = id);
    let run = async move {
        let running = tokio::spawn(run(author, change, toolbox, halt, lock).in_current_span());
        if let Err(problem) = running.await.unwrap_or_else(|_| Err(Problem::fault())) {
            tracing::warn!(%problem, "the set write cannot go on here");
            // It is not started again in that time.
            let _ = tokio::time::timeout(PAUSES.1, halted.cancelled()).await;
        }
        engine.runners.halts.lock().remove(&id);
        engine.runners.ended.notify_waiters();
    };
    tasks.spawn_on(run.instrument(span), &runtime);
}

async fn run(
    author: Actor,
    change: ChangeRow,
    toolbox: Arc<dyn Toolbox>,
    halt: CancellationToken,
    lock: Option<Lock>,
) -> Result<()> {
    let set = change.header.set.clone().ok_or_else(Problem::fault)?;
    let _lock = match lock {
        Some(lock) => lock,
        None => match author.lock_within(&run_lock(&change.id), TAKE_OVER).await {
            Err(problem) if problem.code == Code::Conflict => return Ok(()),
            lock => lock?,
        },
    };
    if !set.is_cancelled && author.cms().user().await? != set.user {
        return Err(Problem::forbidden("Its caller has another CMS user than it was planned for."));
    }
    let actor = author.limited_to(set.role, &stored::<Vec<_>>(&change.roots)?);
    let mut runner = Runner { actor, change, toolbox, halt, page_size: set.page, pause: PAUSES.0 };
    loop {
        let passed = runner.pass().await;
        let concluded = conclude(&author, &runner.change.id).await;
        if concluded == Ok(true) || runner.halt.is_cancelled() {
            return Ok(());
        }
        if let Err(problem) = passed.and(concluded) {
            tracing::warn!(%problem, "the set write waits, and tries again");
        }
        runner.rest().await;
    }
}

/// Gives a set write its final status, unless steps remain to be run. Tells whether it has ended.
pub async fn conclude(actor: &Actor, change_id: &str) -> Result<bool> {
    let (journal, repository) = (actor.journal().await?, actor.scope().repository());
    let lock = actor.lock(&Claims::from_iter([page_claim(change_id)])).await?;
    let change = journal.change(&repository, change_id).await?;
    let Some(mut change) = change.filter(|it| it.status == Status::Pending) else {
        return Ok(true);
    };
    let outcomes = journal.outcomes(change_id, 1).await?;
    change.status = status_of(&outcomes, &change.header);
    if change.status == Status::Pending {
        return Ok(false);
    }
    let mut transaction = Transaction::default();
    transaction.set_status(change_id, change.status);
    if outcomes.of(Outcome::STANDING) > 0 && change.status != Status::Cancelled {
        announce(&actor.engine, &mut transaction, &change, Event::Applied);
    }
    journal.commit(transaction, &lock).await?;
    actor.engine.new_events.notify_waiters();
    Ok(true)
}

struct Runner {
    /// With the narrower of the rights that the plan was made with, and today's.
    actor: Actor,
    change: ChangeRow,
    toolbox: Arc<dyn Toolbox>,
    halt: CancellationToken,
    page_size: usize,
    pause: Duration,
}

/// What a page means for the rest of a pass.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Flow {
    Clear,
    /// Some step must run later. A step that is refused may depend on it, and so waits too.
    Blocked,
    /// Nothing more can be done now.
    Ended,
}

impl Runner {
    /// Waits, and longer each time. While requests have no answer, it waits for those.
    async fn rest(&mut self) {
        loop {
            let _ = tokio::time::timeout(self.pause, self.halt.cancelled()).await;
            self.pause = PAUSES.1.min(2 * self.pause);
            let is_waiting = settled(&self.actor, &self.change.id).await.is_ok_and(|change| {
                change.is_some_and(|it| it.held_until().is_some() && is_to_run(&it.row))
            });
            if !is_waiting || self.halt.is_cancelled() {
                return;
            }
            self.pause = self.pause.min(Duration::from_secs(1));
        }
    }

    /// Tries each waiting step once.
    async fn pass(&mut self) -> Result<()> {
        let (journal, id) = (self.actor.journal().await?.clone(), self.change.id.clone());
        // It settles the page that a dead process was running.
        drop(settled(&self.actor, &id).await?);
        let (mut from, mut flow) = (0, Flow::Clear);
        while flow != Flow::Ended && !self.halt.is_cancelled() {
            match journal.outcomes(&id, MOST_UNANSWERED).await?.of(&[Outcome::Unanswered]) {
                0 => {}
                count if count < MOST_UNANSWERED.into() => flow = Flow::Blocked,
                _ => break,
            }
            let steps = Step::load(&journal, &id, self.waiting(from, true)).await?;
            let Some(next) = steps.last().map(|last| last.position + 1) else { break };
            match self.page(steps, from, flow).await? {
                Some(now) => (from, flow) = (next, if now > flow { now } else { flow }),
                None => self.page_size = self.page_size.div_ceil(2),
            }
        }
        Ok(())
    }

    fn waiting(&self, from: u32, with_values: bool) -> StepFilter<'static> {
        let (outcomes, limit) = (&[Outcome::Waiting], Some(self.page_size));
        StepFilter { outcomes, from, limit, with_values, ..StepFilter::default() }
    }

    /// `None` if its items are too large to be read together.
    async fn page(&mut self, steps: Vec<Step>, from: u32, flow: Flow) -> Result<Option<Flow>> {
        let (actor, id) = (&self.actor, &self.change.id);
        let mut intents = intents_of(&steps, &self.change, actor, &*self.toolbox).await?;
        for (named, step) in intents.iter_mut().zip(&steps) {
            named.expected = named.expected.take().map(|it| it.after_earlier_steps());
            if step.head.attempts >= MOST_ATTEMPTS {
                let detail =
                    format!("The CMS failed to answer for {} {MOST_ATTEMPTS} times.", step.path());
                named.intent = Err(Problem::cms_error(detail));
            }
        }
        let claims = steps.iter().flat_map(|step| Vec::from(step.claims())).chain([page_claim(id)]);
        let batch = Batch::again(intents, Some(claims.collect()), Stage::Page);
        let (lock, mut plan) = actor.lock_and_plan(&batch).await?;
        if steps.len() > 1 && plan.refusals.values().any(|it| it.code == Code::TooLarge) {
            return Ok(None);
        }

        // Another process may have cancelled the change, or taken this one for dead and run the page.
        let journal = actor.journal().await?;
        let row = journal.change(&self.change.repository, id).await?;
        let now = journal.steps(id, &self.waiting(from, false)).await?;
        let is_ours = now.iter().map(|it| it.position).eq(steps.iter().map(|it| it.position));
        let Some(row) = row.filter(|row| is_to_run(row) && is_ours) else {
            return Ok(Some(Flow::Ended));
        };

        let mut change = Change::page(actor, lock, row, steps).await?;
        let positions: Vec<_> = plan.steps.keys().copied().collect();
        for mut step in std::mem::take(&mut plan.steps).into_values().map(|planned| planned.step) {
            let stored = change.step(step.position);
            (step.group, step.recipe) = (stored.group, Arc::clone(&stored.recipe));
            (step.head.queue, step.head.attempts) = (Some(Queue::Waiting), stored.head.attempts);
            step.head.planned_state = stored.head.planned_state;
            step.head.obstacle = step.head.obstacle.or(stored.head.obstacle.clone());
            change.replace(step);
        }
        let execution = Execution::new(&mut change, false, None).halted_by(&self.halt);
        let mut failures = execution.run(&positions, plan.read_at).await;
        change.roll_back(Purpose::Rollback).await;
        failures.append(&mut plan.refusals);
        let flow = record_failures(&mut change, &batch, failures, flow, &positions);
        change.conclude(None).await?;
        if change.given_steps().any(Step::stands) {
            self.pause = PAUSES.0;
        }
        let most = self.change.header.set.as_ref().map_or(1, |set| set.page);
        self.page_size = most.min(self.page_size + self.page_size / 4 + 1);
        Ok(Some(flow))
    }
}

fn is_to_run(change: &ChangeRow) -> bool {
    change.status == Status::Pending
        && change.header.set.as_ref().is_some_and(|it| !it.is_cancelled)
}

/// Fails each step for good, unless it may still succeed. `planned` are those that were to be sent.
fn record_failures(
    change: &mut Change,
    batch: &Batch,
    failures: BTreeMap<u32, Problem>,
    mut flow: Flow,
    planned: &[u32],
) -> Flow {
    let is_down = |problem: &Problem| {
        matches!(problem.code, Code::CmsUnavailable | Code::JournalUnavailable | Code::RateLimited)
    };
    // A halt leaves steps that were planned unsent, and later pages must not overtake them.
    let is_cut_short =
        planned.iter().any(|it| !failures.contains_key(it) && !change.step(*it).was_sent());
    if is_cut_short || change.is_cut_off || failures.values().any(is_down) {
        flow = Flow::Ended;
    }
    for (position, problem) in failures {
        let head = &mut change.step_mut(position).head;
        let is_answered = head.sent.is_some() && problem.code != Code::OutcomeUnknown;
        let is_unanswered = problem.is_outage() && !is_down(&problem) && !is_answered;
        let stays_waiting = match problem.retry_at {
            _ if head.attempts >= MOST_ATTEMPTS => false,
            _ if is_down(&problem) || is_unanswered => true,
            Some(_) => true,
            None => flow > Flow::Clear && !is_answered,
        };
        if stays_waiting {
            head.attempts += u8::from(is_unanswered);
            flow = if flow == Flow::Clear { Flow::Blocked } else { flow };
        } else {
            head.queue = None;
            let problem =
                if is_answered { change.failure(problem, Some(position)) } else { problem };
            change.note_error(position, batch.error(position, &problem));
        }
    }
    flow
}
