//! Who may decide on a proposal, and the ways in which one ends without being applied.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::{
    actor::{Actor, Engine},
    boxed,
    history::{check_sees_all, find_change, representative_steps, summary_of},
    journal::{ChangeRow, Decision, Event, Lock, Status, StepFilter, Transaction, first_id_at},
    problem::{Problem, Result},
    role::Writes,
    run::{STEPS_IN_A_PAGE, announce},
    set::cancel_set,
    shapes::Summary,
    step::Step,
};

/// On whose word a proposal is decided.
#[derive(Clone, Copy, PartialEq)]
pub enum Decider {
    /// The actor's own.
    Caller,
    /// That of the person whom the actor works for. The door has made sure that a person spoke, in
    /// a way that the actor cannot. It counts only for the actor's own proposals.
    Person,
}

impl Engine {
    /// Ends the proposals that have waited too long.
    pub fn expire_proposals<'a>(self: &'a Arc<Self>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(actor) = self.any_actor() else { return Ok(()) };
            let (journal, repository) = (self.journal().await?, actor.scope().repository());
            let first_kept = first_id_at(Timestamp::now() - self.settings.proposal_life);
            for change in
                journal.changes_that_are(&repository, Status::Proposed, &first_kept).await?
            {
                let lock = actor.lock_change(&change.id).await?;
                let change = journal.change(&repository, &change.id).await?;
                if let Some(change) = change.filter(|it| it.status == Status::Proposed) {
                    actor.end_proposal(change, Status::Expired, None, &lock).await?;
                }
            }
            Ok(())
        })
    }
}

impl Actor {
    /// Refuses unless the actor may decide on this change, whatever its status.
    pub(super) fn check_may_decide(&self, change: &ChangeRow, decider: Decider) -> Result<()> {
        let refusal = match decider {
            Decider::Person if change.caller == self.name() => return Ok(()),
            _ if self.has_made(change) => "Nobody decides on their own proposal. Ask an approver.",
            _ if self.writes() != Writes::Direct => {
                "Your own writes need an approval, so you cannot decide on those of others."
            }
            _ => return Ok(()),
        };
        Err(Problem::forbidden(refusal))
    }

    /// A change that the actor can see, with a lock that keeps others from deciding on it.
    async fn locked_change(&self, change_id: &str) -> Result<(ChangeRow, Lock)> {
        let lock = self.lock_change(&find_change(self, change_id).await?.id).await?;
        let change = find_change(self, change_id).await?;
        let steps = representative_steps(self.journal().await?, &change).await?;
        check_sees_all(self, &change, &steps).await?;
        Ok((change, lock))
    }

    /// Of a set write, [`Self::locked_change`] has looked at only the first steps.
    async fn check_sees_rest(&self, change: &ChangeRow) -> Result<()> {
        let mut next = (change.is_set() && change.caller != self.name()).then_some(0);
        while let Some(from) = next {
            let filter = StepFilter { from, limit: Some(STEPS_IN_A_PAGE), ..StepFilter::default() };
            let steps = Step::load(self.journal().await?, &change.id, filter).await?;
            check_sees_all(self, change, &steps).await?;
            next = steps.last().map(|last| last.position + 1);
        }
        Ok(())
    }

    /// A proposal that still waits, and on which the actor may decide.
    pub(super) async fn open_proposal(
        &self,
        change_id: &str,
        decider: Decider,
    ) -> Result<(ChangeRow, Lock)> {
        let (mut change, lock) = self.locked_change(change_id).await?;
        self.check_may_decide(&change, decider)?;
        let has_run_out = change.header.at + self.engine.settings.proposal_life <= Timestamp::now();
        if change.status == Status::Proposed && has_run_out {
            change = self.end_proposal(change, Status::Expired, None, &lock).await?;
        }
        let detail = match (change.status, &change.header.decision) {
            (Status::Proposed, _) => return Ok((change, lock)),
            (Status::Expired, _) => {
                "The proposal has expired (journal.proposal_days). It must be proposed again."
                    .to_owned()
            }
            (status, Some(Decision { by, .. })) => {
                format!("{by} has decided on that change already. Its status is {status}.")
            }
            (status, None) => format!("That change is no proposal. Its status is {status}."),
        };
        Err(Problem::conflict(detail))
    }

    #[boxed]
    pub async fn reject(
        &self,
        change_id: &str,
        comment: Option<String>,
        decider: Decider,
    ) -> Result<Summary> {
        let (change, lock) = self.open_proposal(change_id, decider).await?;
        self.check_sees_rest(&change).await?;
        let decision = Some(Decision { by: self.shown_name(), comment });
        summary_of(self, &self.end_proposal(change, Status::Rejected, decision, &lock).await?).await
    }

    /// Stops a set write, or withdraws a proposal.
    #[boxed]
    pub async fn cancel(&self, change_id: &str) -> Result<Summary> {
        let (change, lock) = self.locked_change(change_id).await?;
        if change.caller != self.name() {
            self.check_may_decide(&change, Decider::Caller)?;
        }
        match change.status {
            Status::Proposed => {
                self.check_sees_rest(&change).await?;
                let decision = Some(Decision { by: self.shown_name(), comment: None });
                self.end_proposal(change, Status::Cancelled, decision, &lock).await?;
            }
            Status::Pending if change.is_set() => cancel_set(self, change, lock).await?,
            Status::Cancelled => {}
            status => {
                return Err(Problem::conflict(format!(
                    "Only a set write that is under way, or a proposal, can be cancelled. That \
                     change's status is {status}. undo_change takes back what was applied."
                )));
            }
        }
        self.summarise(change_id).await
    }

    #[boxed]
    pub async fn summarise(&self, change_id: &str) -> Result<Summary> {
        summary_of(self, &find_change(self, change_id).await?).await
    }

    async fn end_proposal(
        &self,
        mut change: ChangeRow,
        status: Status,
        decision: Option<Decision>,
        lock: &Lock,
    ) -> Result<ChangeRow> {
        (change.status, change.header.decision) = (status, decision);
        let mut transaction = Transaction::default();
        transaction.set_header(&change);
        transaction.set_status(&change.id, status);
        transaction.drop_new_bytes(&change.id);
        if status == Status::Rejected {
            announce(&self.engine, &mut transaction, &change, Event::Rejected);
        }
        self.journal().await?.commit(transaction, lock).await?;
        self.engine.new_events.notify_waiters();
        Ok(change)
    }
}
