//! A change while it runs, and its way into the journal.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cms_client::Id;
use jiff::Timestamp;

use super::events::announce;
use crate::{
    actor::Actor,
    journal::{
        ChangeRow, Claim, Event, Header, Hold, Journal, Lock, Outcome, ReceiptRow, RemarkKind,
        Status, StepFilter, Transaction,
    },
    problem::{ChangeLink, ItemError, Problem, Result},
    step::{OpState, Step, status_of},
};

/// Added to a step's position, for the number of the error that it met when it ran.
pub const RUN_ERRORS: u32 = 1 << 31;

/// A change with its steps in memory. Of a set write, those are only the steps under its lock.
pub struct Change {
    pub actor: Actor,
    pub row: ChangeRow,
    /// By position. Those of a rollback come after the caller's.
    steps: BTreeMap<u32, Step>,
    pub receipt: Option<ReceiptRow>,
    /// Whether the CMS or the journal stopped answering, so that recovery must finish the change.
    pub is_cut_off: bool,
    pub journal: Journal,
    pub lock: Lock,
    /// Where it was approved, its steps as they were proposed.
    pub proposal: Option<Vec<Step>>,
    is_stored: bool,
    unsaved: BTreeSet<u32>,
    errors: Vec<(u32, ItemError)>,
    destroyed: Vec<Id>,
    /// The holds of a set write's steps that are not in `steps`.
    other_holds: Vec<Hold>,
}

/// Every lock under which steps of a set write run or are settled has this claim. So only one does
/// at a time, and the change's row can name it.
pub fn page_claim(change_id: &str) -> Claim {
    Claim::named("page", change_id)
}

impl ChangeRow {
    pub(crate) fn new(actor: &Actor, status: Status, header: Header) -> Self {
        let id = uuid::Uuid::now_v7();
        // Filters by time go by the id.
        let at = id.get_timestamp().map(|at| at.to_unix());
        let at = at.and_then(|(seconds, nanos)| Timestamp::new(seconds as i64, nanos as i32).ok());
        let at = at.unwrap_or_else(Timestamp::now);
        Self {
            id: id.to_string(),
            repository: actor.scope().repository(),
            caller: actor.name().to_owned(),
            roots: crate::to_json(&actor.scope().roots()),
            status,
            touched_at: at,
            header: Header { at, member: actor.member().cloned(), ..header },
        }
    }
}

impl Change {
    /// Nothing is stored until there is something to send.
    pub fn begin(actor: &Actor, journal: &Journal, lock: Lock, row: ChangeRow) -> Self {
        Self {
            actor: actor.clone(),
            row,
            steps: BTreeMap::new(),
            receipt: None,
            is_cut_off: false,
            journal: journal.clone(),
            lock,
            proposal: None,
            is_stored: false,
            unsaved: BTreeSet::new(),
            errors: Vec::new(),
            destroyed: Vec::new(),
            other_holds: Vec::new(),
        }
    }

    /// Goes on with a stored change, of which it holds `steps`.
    pub async fn with_steps(
        actor: &Actor,
        lock: Lock,
        row: ChangeRow,
        steps: Vec<Step>,
    ) -> Result<Self> {
        let mut change = Self::begin(actor, actor.journal().await?, lock, row);
        steps.into_iter().for_each(|step| change.replace(step));
        Ok(Self { is_stored: true, ..change })
    }

    /// Goes on with a set write, of which it holds `steps`. None of those has been sent.
    pub async fn page(actor: &Actor, lock: Lock, row: ChangeRow, steps: Vec<Step>) -> Result<Self> {
        let mut holds = actor.journal().await?.holds(&row.repository).await?.into_iter();
        let other_holds = holds.find(|(id, _)| *id == row.id).unwrap_or_default().1;
        Ok(Self { other_holds, ..Self::with_steps(actor, lock, row, steps).await? })
    }

    /// Goes on with a stored change. Of a set write, it holds the steps that are not settled.
    pub async fn resume(actor: &Actor, lock: Lock, row: ChangeRow) -> Result<Self> {
        let journal = actor.journal().await?;
        let all = StepFilter { with_values: true, ..StepFilter::default() };
        let steps = if row.is_set() {
            let positions = journal.running(&row.id).await?;
            let running = StepFilter { positions: Some(&positions), ..all.clone() };
            let mut steps = Step::load(journal, &row.id, running).await?;
            for outcomes in [&[Outcome::Unanswered], &[Outcome::Partial]] {
                let open = StepFilter { outcomes, ..all.clone() };
                steps.extend(Step::load(journal, &row.id, open).await?);
            }
            steps
        } else {
            Step::load(journal, &row.id, all).await?
        };
        Self::with_steps(actor, lock, row, steps).await
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.steps.values()
    }

    /// The steps that the caller asked for, as opposed to those of a rollback.
    pub fn given_steps(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.steps.range(..self.row.header.steps).map(|(_, step)| step)
    }

    pub fn is_rollback(&self, position: u32) -> bool {
        position >= self.row.header.steps
    }

    pub fn step(&self, position: u32) -> &Step {
        &self.steps[&position]
    }

    pub fn step_mut(&mut self, position: u32) -> &mut Step {
        self.unsaved.insert(position);
        self.steps.get_mut(&position).expect("positions come from the steps")
    }

    pub fn put(&mut self, step: Step) {
        self.unsaved.insert(step.position);
        self.steps.insert(step.position, step);
    }

    /// Holds `step` in place of the stored one, which stays as it is until `step` is sent.
    pub fn replace(&mut self, step: Step) {
        self.steps.insert(step.position, step);
    }

    /// Records why the step at `position` was not applied.
    pub fn note_error(&mut self, position: u32, error: ItemError) {
        self.errors.push((position, ItemError { step: Some(position), ..error }));
    }

    /// The first position that no step has.
    pub async fn free_position(&self) -> Result<u32> {
        let held = self.steps.keys().next_back().map_or(0, |last| last + 1);
        let stored =
            if self.row.is_set() { self.journal.end_of_steps(&self.row.id).await? } else { 0 };
        Ok(held.max(stored).max(self.row.header.steps))
    }

    /// Has the journal forget the values of these items, which no longer exist.
    pub fn forget(&mut self, items: &[Id]) {
        self.destroyed.extend(items);
        let items: HashSet<_> = items.iter().collect();
        for step in self
            .steps
            .values_mut()
            .filter(|it| !it.head.destroys_item && items.contains(&it.head.item.id))
        {
            // A step that is still to be sent fails, since its item is gone.
            if step.was_sent() {
                (step.ops, step.diff) = (Vec::new(), None);
            }
        }
    }

    pub fn status(&self) -> Status {
        let outcomes = self.steps().map(|step| step.outcome(self.is_rollback(step.position)));
        status_of(&outcomes.collect(), &self.row.header)
    }

    /// Whether anything reached the CMS, or may have.
    pub fn has_sent(&self) -> bool {
        self.steps().any(Step::was_sent)
    }

    fn holds(&self) -> Vec<Hold> {
        let unanswered =
            self.steps().filter(|step| step.has_state(|state| state == OpState::Unanswered));
        let hold = |step: &Step| Some(Hold { claims: step.reach(), until: step.head.sent?.until });
        unanswered.filter_map(hold).chain(self.other_holds.iter().cloned()).collect()
    }

    /// When the last request with no answer can no longer arrive.
    pub fn held_until(&self) -> Option<Timestamp> {
        self.holds().iter().map(|hold| hold.until).max()
    }

    /// Makes all that is known so far durable. The first time, that is the whole plan.
    pub async fn save(&mut self) -> Result<()> {
        let transaction = self.unsaved_work(Status::Pending);
        self.commit(transaction).await
    }

    fn unsaved_work(&self, status: Status) -> Transaction {
        let mut transaction = Transaction::default();
        if !self.is_stored && (status == Status::Pending || self.has_sent()) {
            transaction.insert_change(&self.row, &self.lock);
            self.receipt.iter().for_each(|receipt| transaction.put_receipt(receipt));
        }
        if !self.destroyed.is_empty() {
            transaction.forget(&self.row.repository, &self.destroyed);
        }
        let destroyers = self
            .steps()
            .filter(|step| step.head.destroys_item && self.destroyed.contains(&step.head.item.id));
        let mut positions = self.unsaved.clone();
        positions.extend(destroyers.map(|step| step.position));
        for position in positions {
            transaction
                .put_step(&self.row, self.steps[&position].to_row(self.is_rollback(position)));
        }
        let id = &self.row.id;
        for (position, error) in &self.errors {
            transaction.put_remark(
                id,
                RemarkKind::Error,
                RUN_ERRORS + position,
                crate::to_json(error),
            );
        }
        if self.row.is_set() {
            let running: Vec<_> = self.given_steps().map(|step| step.position).collect();
            transaction.set_running(id, Some(&self.lock), &running, &self.holds());
            return transaction;
        }
        if self.proposal.is_some() {
            transaction.set_header(&self.row);
        }
        let holds = if status == Status::Pending { Vec::new() } else { self.holds() };
        transaction.set_running(id, Some(&self.lock), &[], &holds);
        transaction.set_status(id, status);
        transaction
    }

    async fn commit(&mut self, transaction: Transaction) -> Result<()> {
        self.journal.commit(transaction, &self.lock).await?;
        self.is_stored = true;
        self.unsaved.clear();
        self.errors.clear();
        self.destroyed.clear();
        Ok(())
    }

    /// Stores the final status, and `result` as the answer to a retry. A set write gets its status
    /// only when all its steps have run.
    pub async fn finish(&mut self, result: Option<String>) -> Result<()> {
        if self.row.is_set() {
            let mut transaction = self.unsaved_work(Status::Pending);
            transaction.set_running(&self.row.id, None, &[], &self.holds());
            self.mark_undone(&mut transaction).await?;
            return self.commit(transaction).await;
        }
        if let Some(steps) = self.proposal.take_if(|_| !self.steps.values().any(Step::was_sent)) {
            return self.propose_again(&steps).await;
        }
        let status = self.status();
        let keeps_key = status != Status::RolledBack;
        let mut transaction = Transaction::default();
        if self.is_stored && !self.has_sent() {
            transaction.delete_change(&self.row);
            self.unsaved.extend(self.steps.keys());
            self.is_stored = false;
        }
        if self.has_sent() || (keeps_key && self.receipt.is_some()) {
            transaction.append(self.unsaved_work(status));
        }
        let result = result
            .filter(|_| !self.steps().any(|step| step.head.destroys_item))
            .unwrap_or_default();
        match &self.receipt {
            _ if transaction.is_empty() => return Ok(()),
            _ if !keeps_key => transaction.delete_receipt(&self.row.id),
            Some(receipt) => transaction.put_receipt(&ReceiptRow { result, ..receipt.clone() }),
            None => {}
        }
        if self.row.header.decision.is_some() {
            transaction.drop_new_bytes(&self.row.id);
        }
        self.mark_undone(&mut transaction).await?;
        let (row, engine) = (ChangeRow { status, ..self.row.clone() }, self.actor.engine.clone());
        if self.has_sent()
            && status != self.row.status
            && matches!(status, Status::Applied | Status::Partial)
        {
            announce(&engine, &mut transaction, &row, Event::Applied);
        }
        self.commit(transaction).await?;
        engine.new_events.notify_waiters();
        self.row = row;
        Ok(())
    }

    /// An approval of which the CMS took nothing leaves its proposal waiting.
    async fn propose_again(&mut self, steps: &[Step]) -> Result<()> {
        let mut transaction = Transaction::default();
        (self.row.status, self.row.header.decision) = (Status::Proposed, None);
        steps.iter().for_each(|step| transaction.put_step(&self.row, step.to_row(false)));
        transaction.set_header(&self.row);
        transaction.set_status(&self.row.id, Status::Proposed);
        self.commit(transaction).await
    }

    /// Marks the steps that this change undid. Undoing an undo brings back what that one undid, and
    /// so on down the chain.
    async fn mark_undone(&self, transaction: &mut Transaction) -> Result<()> {
        // By change and position, whether the step is undone now.
        let mut marks: BTreeMap<String, HashMap<u32, bool>> = BTreeMap::new();
        for step in self.given_steps().filter(|step| step.was_sent()) {
            if let Some((change_id, position)) = step.reverted(&self.row.header) {
                marks.entry(change_id.to_owned()).or_default().insert(position, step.is_whole());
            }
        }
        let by = ChangeLink { change_id: self.row.id.clone(), caller: self.row.shown_caller() };
        while let Some((id, own)) = marks.pop_last() {
            let Some(change) = self.journal.change(&self.row.repository, &id).await? else {
                continue;
            };
            let positions: Vec<_> = own.keys().copied().collect();
            // The status of a set write depends only on which outcomes there are.
            let most = if change.is_set() { positions.len() as u32 + 1 } else { u32::MAX };
            let mut outcomes = self.journal.outcomes(&id, most).await?;
            let filter = StepFilter { positions: Some(&positions), ..StepFilter::default() };
            for mut step in Step::load(&self.journal, &id, filter).await? {
                let (is_undone, before) = (own[&step.position], step.outcome(false));
                match is_undone {
                    _ if step.stands() != is_undone => continue,
                    true => step.advance(OpState::is_in_effect, OpState::Undone),
                    false => step.advance(|state| state == OpState::Undone, OpState::Applied),
                }
                step.head.undone_by = is_undone.then(|| by.clone());
                transaction.set_head(&id, step.position, &step.stored_head(), step.outcome(false));
                outcomes.move_one(before, step.outcome(false));
                if let Some((change_id, position)) = step.reverted(&change.header) {
                    marks.entry(change_id.to_owned()).or_default().insert(position, !is_undone);
                }
            }
            transaction.set_status(&id, status_of(&outcomes, &change.header));
        }
        Ok(())
    }
}

/// The refusal of a write to `what`, which an unanswered request may reach until then.
pub fn held(what: impl std::fmt::Display, until: Timestamp) -> Problem {
    let problem = Problem::conflict(format!(
        "An earlier write to {what} got no answer and may still arrive, so nothing was written. Try \
         again once it shows in the CMS, or after {}.",
        retry_at(until)
    ));
    Problem { retry_at: Some(retry_at(until)), ..problem }
}

pub fn retry_at(until: Timestamp) -> Box<str> {
    format!("{:.0}", until + jiff::SignedDuration::from_secs(1)).into()
}
