//! A change while it runs, and its way into the journal.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cms_client::Id;
use jiff::Timestamp;

use crate::{
    actor::Actor,
    journal::{ChangeRow, Header, Hold, Journal, Lock, ReceiptRow, Status, StepRow, Transaction},
    problem::{Problem, Result},
    step::{OpState, Step, status_of},
};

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
    is_stored: bool,
    unsaved: BTreeSet<u32>,
    destroyed: Vec<Id>,
}

impl Change {
    /// Nothing is stored until there is something to send.
    pub fn begin(actor: &Actor, journal: &Journal, lock: Lock, header: Header) -> Self {
        let row = ChangeRow {
            // Made under the lock, so that the changes to one item sort as they were applied.
            id: uuid::Uuid::now_v7().to_string(),
            repository: actor.scope().repository(),
            caller: actor.name().to_owned(),
            roots: crate::to_json(&actor.scope().roots()),
            status: Status::Pending,
            touched_at: header.at,
            header,
        };
        Self {
            actor: actor.clone(),
            row,
            steps: BTreeMap::new(),
            receipt: None,
            is_cut_off: false,
            journal: journal.clone(),
            lock,
            is_stored: false,
            unsaved: BTreeSet::new(),
            destroyed: Vec::new(),
        }
    }

    pub async fn resume(actor: &Actor, lock: Lock, row: ChangeRow) -> Result<Self> {
        let journal = actor.journal().await?;
        let steps = by_position(&journal.steps(&row.id).await?)?;
        let begun = Self::begin(actor, journal, lock, row.header.clone());
        Ok(Self { row, steps, is_stored: true, ..begun })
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

    /// Has the journal forget the values of these items, which no longer exist.
    pub fn forget(&mut self, items: &[Id]) {
        self.destroyed.extend(items);
        let items: BTreeSet<_> = items.iter().collect();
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
        status_of(self.steps(), self.row.header.steps)
    }

    /// Whether anything reached the CMS, or may have.
    pub fn has_sent(&self) -> bool {
        self.steps().any(Step::was_sent)
    }

    fn holds(&self) -> Vec<Hold> {
        let unanswered = self.steps().filter(|step| step.has(|state| state == OpState::Unanswered));
        unanswered
            .filter_map(|step| Some(Hold { claims: step.reach(), until: step.head.sent?.until }))
            .collect()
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
        for position in destroyers
            .map(|step| step.position)
            .chain(self.unsaved.iter().copied())
            .collect::<BTreeSet<_>>()
        {
            transaction.put_step(&self.row, self.steps[&position].to_row());
        }
        let holds = if status == Status::Pending { Vec::new() } else { self.holds() };
        transaction.update_change(&self.row.id, status, &holds, &self.lock);
        transaction
    }

    async fn commit(&mut self, transaction: Transaction) -> Result<()> {
        self.journal.commit(transaction, &self.lock).await?;
        self.is_stored = true;
        self.unsaved.clear();
        self.destroyed.clear();
        Ok(())
    }

    /// Stores the final status, and `result` as the answer to a retry.
    pub async fn finish(&mut self, result: Option<String>) -> Result<()> {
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
        self.mark_undone(&mut transaction).await?;
        self.commit(transaction).await?;
        self.row.status = status;
        Ok(())
    }

    /// Marks the steps that this change undid. Undoing an undo brings back what that one undid, and
    /// so on down the chain.
    async fn mark_undone(&self, transaction: &mut Transaction) -> Result<()> {
        let undoing = self.given_steps().filter(|step| step.was_sent());
        let mut marks: HashMap<_, _> =
            undoing.filter_map(|it| Some((it.head.reverts?, it.is_whole()))).collect();
        let mut undone = self.row.header.undoes.clone();
        while let Some(id) = undone.filter(|_| !marks.is_empty()) {
            let Some(change) = self.journal.change(&self.row.repository, &id).await? else { break };
            let mut steps = by_position(&self.journal.step_heads(&id).await?)?;
            let mut next = HashMap::new();
            for (position, is_undone) in marks {
                let Some(step) = steps.get_mut(&position).filter(|step| step.stands() == is_undone)
                else {
                    continue;
                };
                match is_undone {
                    true => step.advance(OpState::is_in_effect, OpState::Undone),
                    false => step.advance(|state| state == OpState::Undone, OpState::Applied),
                }
                transaction.set_head(&id, position, &step.stored_head());
                next.extend(step.head.reverts.map(|position| (position, !is_undone)));
            }
            transaction.set_status(&id, status_of(steps.values(), change.header.steps));
            (marks, undone) = (next, change.header.undoes);
        }
        Ok(())
    }
}

fn by_position(rows: &[StepRow]) -> Result<BTreeMap<u32, Step>> {
    rows.iter().map(|row| Ok((row.position, Step::from_row(row)?))).collect()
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
