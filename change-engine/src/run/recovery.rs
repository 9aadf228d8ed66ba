//! Settles the changes whose process died or lost the CMS, and the requests that got no answer.

use std::{sync::Arc, time::Duration};

use cms_client::tasks::join_all;
use futures::future::BoxFuture;
use jiff::Timestamp;

use super::{
    change::{Change, page_claim},
    delivery::Request,
};
use crate::{
    actor::{Actor, Engine},
    journal::{ChangeRow, Claim, Claims, LONGEST_WAIT, Lock, Orphan, Status, Transaction},
    ops::Purpose,
    problem::{Code, Problem, Result},
    step::{OpState, Step},
};

/// How long the last requests of a dead process are awaited, in case they complete their change.
const IN_FLIGHT: Duration = Duration::from_secs(2);
/// How long a change that cannot be settled, though the CMS is up, may keep its items locked.
const PATIENCE: Duration = Duration::from_secs(600);

impl Engine {
    /// Settles what can be settled now. What fails is met again by the next call, and by any write
    /// that it stands in the way of.
    pub fn recover<'a>(self: &'a Arc<Self>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(actor) = self.any_actor() else { return Ok(()) };
            let _one_at_a_time = self.recovering.lock().await;
            let (journal, repository) = (self.journal().await?, actor.scope().repository());
            let mut outcome = Ok(());
            for orphan in journal.orphans(&repository).await? {
                outcome = outcome.and(adopt(self, orphan).await);
            }
            for (change_id, _) in journal.holds(&repository).await? {
                outcome = outcome.and(settled(&actor, &change_id).await.map(drop));
            }
            outcome
        })
    }
}

impl Actor {
    /// Waits for its turn, and settles the change of any dead process that stands in the way.
    pub(crate) async fn lock(&self, claims: &Claims) -> Result<Lock> {
        self.lock_within(claims, LONGEST_WAIT).await
    }

    pub(crate) async fn lock_within(&self, claims: &Claims, patience: Duration) -> Result<Lock> {
        let settle = |orphan| adopt(&self.engine, orphan);
        self.journal().await?.lock(&self.scope().repository(), claims, patience, settle).await
    }

    /// Keeps a change from being settled, undone or decided by anyone else.
    pub(crate) async fn lock_change(&self, change_id: &str) -> Result<Lock> {
        self.lock(&Claims::from_iter([Claim::named("change", change_id)])).await
    }
}

/// On an error the lock becomes an orphan again, and the next to meet it tries anew.
async fn adopt(engine: &Arc<Engine>, orphan: Orphan) -> Result<()> {
    let journal = engine.journal().await?;
    let Some(lock) = journal.adopt(orphan).await? else { return Ok(()) };
    let Some(mut row) = journal.pending_under(&lock).await? else { return Ok(()) };
    let age = age(&row);
    let (lock, problem) = match engine.author_of(&row) {
        Some(actor) => {
            let mut change = Change::resume(&actor, lock, row.clone()).await?;
            let Err(problem) = change.settle(Some(age)).await else {
                tracing::warn!(change = row.id, status = %change.row.status, "settled an unfinished change");
                return Ok(());
            };
            (change.lock, problem)
        }
        None => {
            let detail = format!(
                "An unfinished change holds this item, and its {} is not in this process's settings. \
                 Add it, start the bridge that has it, or wait ten minutes.",
                row.origin()
            );
            (lock, Problem::conflict(detail))
        }
    };
    if problem.code == Code::CmsUnavailable || age < PATIENCE {
        return Err(problem);
    }
    let mut transaction = Transaction::default();
    row.header.set.iter_mut().for_each(|set| set.is_cancelled = true);
    transaction.set_header(&row);
    transaction.set_status(&row.id, Status::Unknown);
    journal.commit(transaction, &lock).await
}

fn age(change: &ChangeRow) -> Duration {
    Timestamp::now().duration_since(change.touched_at).try_into().unwrap_or_default()
}

/// Waits for a change to end, and looks what has become of its unanswered requests. The change
/// comes with a lock that keeps it as it is.
pub async fn settled(actor: &Actor, change_id: &str) -> Result<Option<Change>> {
    let (journal, repository) = (actor.journal().await?, actor.scope().repository());
    let lock = actor.lock_change(change_id).await?;
    journal.wait_for_change(change_id, |orphan| adopt(&actor.engine, orphan)).await?;
    let Some(row) = journal.change(&repository, change_id).await? else { return Ok(None) };
    let change = Change::resume(actor, lock, row.clone()).await?;
    let author = actor.engine.author_of(&row);
    let Some(author) =
        author.filter(|_| change.steps().any(|step| step.has_state(OpState::may_arrive)))
    else {
        return Ok(Some(change));
    };

    let claims =
        change.steps().filter(|step| step.was_sent()).flat_map(|step| Vec::from(step.claims()));
    let claims = claims.chain([page_claim(change_id)]).collect();
    let mut settling = Change::resume(&author, author.lock(&claims).await?, row).await?;
    settling.settle(None).await?;
    Change::resume(actor, change.lock, settling.row).await.map(Some)
}

impl Change {
    /// Reads what became of the requests that have had no answer, and rolls back what must not
    /// stand. With `abandoned_for`, the change was still running when its process let go of it.
    async fn settle(&mut self, abandoned_for: Option<Duration>) -> Result<()> {
        let actor = self.actor.clone();
        let mut requests: Vec<_> = self.steps().filter_map(Request::of).collect();
        // A request that is made within a process ends with that process.
        let is_over = abandoned_for.is_some()
            && !actor.scope().capabilities().late_writes
            && self.journal.is_sure_of_deaths();
        if let Some(age) = abandoned_for.filter(|_| !is_over) {
            // Looking for an upload clears it away, so it gets its time first.
            examine(requests.iter_mut().filter(|request| !request.is_long()), &actor, false)
                .await?;
            for request in requests.iter_mut().filter(|it| {
                it.is_long() && self.step(it.position).has_state(|it| it == OpState::Sent)
            }) {
                request.restart_hold(&actor);
            }
            if !requests.iter().all(Request::is_settled) {
                tokio::time::sleep(IN_FLIGHT.saturating_sub(age)).await;
            }
        }
        examine(requests.iter_mut(), &actor, is_over).await?;
        let has_news = |request: &Request| request.has_news_for(self.step(request.position));
        if abandoned_for.is_none() && !requests.iter().any(has_news) {
            return Ok(());
        }
        let mut arrived_late = Vec::new();
        for request in requests {
            let (position, is_settled) = (request.position, request.is_settled());
            let was_missing = self.step(position).has_state(|state| state == OpState::Unanswered);
            self.absorb(request);
            if is_settled && self.step(position).stands() && !self.is_rollback(position) {
                self.reopen_rollback(position);
                arrived_late.extend(was_missing.then_some(position));
            }
        }
        // What shows up only later, with no author, may be someone else's work, and is left alone.
        let takes_all = self.takes_all_back();
        for position in arrived_late {
            let step = self.step_mut(position);
            let last = step.head.states.iter().rposition(|state| state.is_in_effect());
            if let Some(index) = last.filter(|_| takes_all || !step.is_whole())
                && step.ops.get(index).is_some_and(|op| op.facts().is_anonymous)
            {
                step.head.states[index] = OpState::Unclear;
            }
        }
        self.roll_back(Purpose::Recovery).await;
        if self.is_cut_off {
            let _ = self.save().await;
            return Err(Problem::cms_unavailable(
                "The CMS cannot be reached to finish an earlier change. Try again once it is up.",
            ));
        }
        self.finish(None).await
    }

    /// A step that arrives late replaces values that it was planned on, and its inverse puts those
    /// back. So the earlier steps on its item must then be rolled back once more.
    fn reopen_rollback(&mut self, late: u32) {
        let item = self.step(late).head.item.id;
        let is_affected = |it: &&Step| {
            it.head.item.id == item && it.has_state(|state| state == OpState::RolledBack)
        };
        for position in
            self.given_steps().filter(is_affected).map(|it| it.position).collect::<Vec<_>>()
        {
            self.step_mut(position)
                .advance(|state| state == OpState::RolledBack, OpState::Misapplied);
        }
    }
}

async fn examine(
    requests: impl Iterator<Item = &mut Request>,
    actor: &Actor,
    is_over: bool,
) -> Result<()> {
    let mut examining = Vec::new();
    for request in requests.filter(|request| !request.is_settled()) {
        let is_over = is_over || request.is_overdue();
        examining.push(request.examine(actor, is_over));
    }
    join_all(examining).await.into_iter().collect()
}
