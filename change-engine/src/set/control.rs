//! Waiting for set writes, cancelling them, and carrying on with those whose process has gone.

use futures::future::BoxFuture;
use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::runner::{conclude, run_lock, start};
use crate::{
    actor::{Actor, Engine},
    history::{no_change, summary_of},
    journal::{ChangeRow, Outcome, Status, Transaction},
    plan::Toolbox,
    problem::{Code, Problem, Result},
    run::{Progress, WriteRequest},
    shapes::Summary,
};

/// How often the journal is asked how far a set write is.
const POLL: Duration = Duration::from_millis(250);
/// Sorts after every id.
const NO_END: &str = "g";

impl Engine {
    /// Carries on with the set writes that no process is running, but for those of commands, and
    /// discards the plans that were never finished.
    pub fn resume_sets<'a>(
        self: &'a Arc<Self>,
        toolbox: &'a Arc<dyn Toolbox>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(actor) = self.any_actor() else { return Ok(()) };
            let (journal, repository) = (self.journal().await?, actor.scope().repository());
            for change in journal.changes_that_are(&repository, Status::Pending, NO_END).await? {
                if change
                    .header
                    .set
                    .as_ref()
                    .is_some_and(|it| it.command.is_none() || it.is_cancelled)
                {
                    start(&actor, &change, toolbox, None);
                }
            }
            for ChangeRow { id, .. } in
                journal.changes_that_are(&repository, Status::Planned, NO_END).await?
            {
                let _lock = match actor.lock_within(&run_lock(&id), POLL).await {
                    Err(problem) if problem.code == Code::Conflict => continue,
                    lock => lock?,
                };
                if journal
                    .change(&repository, &id)
                    .await?
                    .is_some_and(|it| it.status == Status::Planned)
                {
                    journal.discard_plan(&id).await?;
                }
            }
            Ok(())
        })
    }

    /// Has each set write stop after the requests that it has under way. They stay pending.
    pub fn halt_sets(&self) {
        self.runners.stopping.cancel();
    }

    /// Waits until the set writes have stopped.
    pub async fn sets_halted(&self) {
        self.runners.tasks.close();
        self.runners.tasks.wait().await;
    }
}

/// The unfinished set write of an earlier run of the same command. If that did the same work in
/// another way, or this run would not carry it on, this one is refused: it would repeat the work.
pub async fn resumable_command(actor: &Actor, request: &WriteRequest) -> Result<Option<ChangeRow>> {
    let may_have_one = !request.dry_run || actor.engine.may_have_journal();
    let Some(command) = request.command.as_deref().filter(|_| may_have_one) else {
        return Ok(None);
    };
    let (journal, repository) = (actor.journal().await?, actor.scope().repository());
    for change in journal.changes_that_are(&repository, Status::Pending, NO_END).await? {
        let set = change.header.set.as_ref().filter(|set| !set.is_cancelled);
        let earlier =
            set.and_then(|it| it.command.as_deref()).filter(|_| change.caller == actor.name());
        if earlier == Some(command) && !request.dry_run && !request.propose {
            return Ok(Some(change));
        }
        if earlier.is_some_and(|it| it.split(' ').next() == command.split(' ').next()) {
            return Err(Problem::conflict(format!(
                "An earlier run has begun this as the change {}, and has not finished. Run that \
                 command as it was to go on, or stop it with cancel_change.",
                change.id
            )));
        }
    }
    Ok(None)
}

/// The summary of a set write once it has ended, or after `wait`. It is run here if need be.
pub async fn await_set(
    actor: &Actor,
    change_id: &str,
    toolbox: &Arc<dyn Toolbox>,
    wait: Option<Duration>,
    progress: Option<&Progress>,
) -> Result<Summary> {
    let (journal, runners, began) = (actor.journal().await?, &actor.engine.runners, Instant::now());
    loop {
        let (ended, asked) = (runners.ended.notified(), Instant::now());
        let is_stopped =
            runners.stopping.is_cancelled() && !runners.halts.lock().contains_key(change_id);
        let change = journal.change(&actor.scope().repository(), change_id).await?;
        let change = change.ok_or_else(|| no_change(change_id))?;
        if let Some(progress) = progress {
            let outcomes = journal.outcomes(change_id, u32::MAX).await?;
            let (left, all) =
                (outcomes.of(&[Outcome::Waiting, Outcome::Unanswered]), change.header.steps.into());
            progress(u64::saturating_sub(all, left), Some(all));
        }
        let left = wait.map_or(Duration::MAX, |wait| wait.saturating_sub(began.elapsed()));
        if change.status != Status::Pending || left.is_zero() || is_stopped {
            return summary_of(actor, &change).await;
        }
        start(actor, &change, toolbox, None);
        // Counting a million steps takes a while, and must not be most of what the journal does.
        let pause = POLL.max(20 * asked.elapsed()).min(left);
        let _ = tokio::time::timeout(pause, ended).await;
    }
}

/// Stops a pending set write for good. The caller holds the lock of the change.
pub async fn cancel_set(
    actor: &Actor,
    mut change: ChangeRow,
    lock: crate::journal::Lock,
) -> Result<()> {
    let mut transaction = Transaction::default();
    if let Some(set) = &mut change.header.set {
        (set.is_cancelled, set.cancelled_by) = (true, Some(actor.shown_name()));
    }
    transaction.set_header(&change);
    actor.journal().await?.commit(transaction, &lock).await?;
    drop(lock);
    actor.engine.runners.halts.lock().get(&change.id).inspect(|halt| halt.cancel());
    let _runner_has_ended = actor.lock(&run_lock(&change.id)).await?;
    conclude(actor, &change.id).await?;
    actor.engine.runners.ended.notify_waiters();
    Ok(())
}
