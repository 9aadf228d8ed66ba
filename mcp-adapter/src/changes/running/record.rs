//! A change while it runs, and its way into the journal.

use std::collections::BTreeSet;

use cms_client::{Id, Item};
use serde::{Deserialize, Serialize};

use crate::{
    Caller, Problem, Result,
    changes::{
        Op, Plan, View,
        entry::{self, Entry, Fate, SentOp, stored},
        reversing::footprint::Footprint,
        running::delivery::{Delivery, deliver},
    },
    journal::{ChangeRow, Journal, Lock, ReceiptRow, Status, Transaction},
    problem::Found,
};

/// What a change is, apart from its entries. It is stored in the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub tool: String,
    pub at: jiff::Timestamp,
    pub atomic: bool,
    pub steps: u32,
    pub undoes: Option<String>,
}

pub struct Record {
    pub caller: Caller,
    pub change: ChangeRow,
    pub header: Header,
    pub entries: Vec<Entry>,
    pub receipt: Option<ReceiptRow>,
    /// Whether the CMS or the journal stopped answering, so that what is open must be settled later.
    pub is_cut_off: bool,
    journal: Journal,
    lock: Lock,
    is_stored: bool,
    unsaved: BTreeSet<usize>,
    destroyed: Vec<Id>,
}

impl Record {
    /// Nothing is stored until there is something to send.
    pub fn begin(caller: &Caller, journal: &Journal, lock: Lock, header: Header) -> Self {
        let change = ChangeRow {
            // Made under the lock, so that the changes to one item sort as they were applied.
            id: uuid::Uuid::now_v7().to_string(),
            repository: caller.scope().repository(),
            caller: caller.name().to_owned(),
            roots: crate::to_json(&caller.roots()),
            status: Status::Pending,
            touched_at: header.at,
            body: crate::to_json(&header),
        };
        Self {
            caller: caller.clone(),
            change,
            header,
            entries: Vec::new(),
            receipt: None,
            is_cut_off: false,
            journal: journal.clone(),
            lock,
            is_stored: false,
            unsaved: BTreeSet::new(),
            destroyed: Vec::new(),
        }
    }

    pub async fn resume(
        caller: &Caller,
        journal: &Journal,
        lock: Lock,
        change: ChangeRow,
    ) -> Result<Self> {
        let entries = entry::load(journal, &change.id).await?;
        let begun = Self::begin(caller, journal, lock, stored(&change.body)?);
        Ok(Self { change, entries, is_stored: true, ..begun })
    }

    pub fn into_lock(self) -> Lock {
        self.lock
    }

    pub fn entry_mut(&mut self, index: usize) -> &mut Entry {
        self.unsaved.insert(index);
        &mut self.entries[index]
    }

    /// Journals and sends each op of `plan`, as a new entry. Gives the item as the CMS holds it.
    pub async fn apply(&mut self, position: u32, tool: &str, plan: Plan) -> Result<Item> {
        let index = self.entries.len();
        self.entries.push(Entry::new(position, tool, &plan));
        self.unsaved.insert(index);
        let mut item = plan.subject.item;
        for op in plan.ops {
            if let Some(old) = op.replacement().and_then(|replacement| replacement.old.as_ref()) {
                self.journal.keep_bytes(&self.change, position, item.id, old).await?;
            }
            self.entry_mut(index).work.ops.push(SentOp { op: op.clone(), fate: Fate::Sending });
            let delivery = match self.save().await {
                Ok(()) => deliver(&self.caller, &op, &item).await,
                Err(problem) => Delivery::Refused(problem),
            };
            self.is_cut_off = matches!(delivery, Delivery::Unreachable);
            match delivery {
                Delivery::Applied(now) => item = *now,
                Delivery::Refused(problem) => {
                    self.entry_mut(index).work.ops.pop();
                    return Err(problem);
                }
                Delivery::Lost | Delivery::Unreachable => {
                    self.set_last_fate(index, Fate::Lost);
                    return Err(outcome_unknown());
                }
            }
            self.confirm(index, &item).await?;
        }
        Ok(item)
    }

    pub fn set_last_fate(&mut self, index: usize, fate: Fate) {
        if let Some(last) = self.entry_mut(index).work.ops.last_mut() {
            last.fate = fate;
        }
    }

    /// Records that the entry's last op was applied and left the item as `now`.
    pub async fn confirm(&mut self, index: usize, now: &Item) -> Result<()> {
        let view = View::without_roots(&self.caller);
        let confirmed = self.entry_mut(index).confirm(now);
        let Entry { work, summary, .. } = &mut self.entries[index];
        let Some(SentOp { op, .. }) = work.ops.last() else { return confirmed };
        match op {
            Op::Destroy { tree, .. } => self.destroyed.extend(tree),
            // A CMS gives the same answer when it destroys the item after all.
            Op::Trash { .. } if matches!(view.scope().trashed(now.id).await.found(), Ok(None)) => {
                summary.loss = Some("the item cannot be found in the trash".to_owned());
            }
            _ => {}
        }
        match (&mut work.footprint, view.schema().await) {
            (Some(footprint), Ok(schema)) => footprint.refresh(now, &schema),
            _ if summary.loss.is_some() => {}
            _ => match Footprint::after(op, now, summary.is_identity, &view).await {
                Ok(footprint) => work.footprint = footprint,
                Err(_) => summary.loss = Some("what it made could not be read back".to_owned()),
            },
        }
        confirmed
    }

    /// Makes all that is known so far durable.
    pub async fn save(&mut self) -> Result<()> {
        let mut transaction = self.unsaved_work();
        transaction.update_change(&self.change.id, Status::Pending, false, &self.lock);
        self.commit(transaction).await
    }

    fn unsaved_work(&mut self) -> Transaction {
        let mut transaction = Transaction::default();
        if !self.is_stored && self.entries.iter().any(|entry| !entry.work.ops.is_empty()) {
            transaction.insert_change(&self.change, &self.lock);
            self.receipt.iter().for_each(|receipt| transaction.put_receipt(receipt));
        }
        if !self.destroyed.is_empty() {
            transaction.forget(&self.change.repository, &self.destroyed);
        }
        for entry in &mut self.entries {
            let destroys = entry.work.ops.iter().any(|sent| matches!(sent.op, Op::Destroy { .. }));
            entry.is_forgotten |= !destroys && self.destroyed.contains(&entry.summary.item.id);
        }
        for index in &self.unsaved {
            transaction.put_entry(&self.change, &self.entries[*index].to_row());
        }
        transaction
    }

    async fn commit(&mut self, transaction: Transaction) -> Result<()> {
        self.journal.commit(transaction, &self.lock).await?;
        self.is_stored = true;
        self.unsaved.clear();
        self.destroyed.clear();
        Ok(())
    }

    pub fn status(&self) -> Status {
        entry::status_of(&self.entries, self.header.steps)
    }

    /// Whether anything reached the CMS, or may have.
    pub fn has_sent(&self) -> bool {
        self.entries.iter().any(|entry| !entry.work.ops.is_empty() || entry.is_forgotten)
    }

    /// Stores the final status, and `result` as the answer to a retry.
    pub async fn finish(&mut self, result: Option<String>) -> Result<()> {
        let status = self.status();
        let in_doubt = self.entries.iter().any(|entry| entry.open_op().is_some());
        let keeps_key = status != Status::RolledBack || in_doubt;
        let mut transaction = Transaction::default();
        if self.has_sent() || (keeps_key && self.receipt.is_some()) {
            transaction = self.unsaved_work();
            transaction.update_change(&self.change.id, status, in_doubt, &self.lock);
        } else if self.is_stored {
            transaction.delete_change(&self.change);
        } else {
            return Ok(());
        }
        let destroys =
            |entry: &Entry| entry.ops(Fate::Done).any(|op| matches!(op, Op::Destroy { .. }));
        let result = result.filter(|_| !self.entries.iter().any(destroys)).unwrap_or_default();
        match &self.receipt {
            _ if !keeps_key => transaction.delete_receipt(&self.change.id),
            Some(receipt) => transaction.put_receipt(&ReceiptRow { result, ..receipt.clone() }),
            None => {}
        }
        if status == Status::Applied {
            self.mark_undone(&mut transaction).await?;
        }
        self.commit(transaction).await?;
        self.change.status = status;
        Ok(())
    }

    /// Undoing an undo brings back what that one undid, and so on down the chain.
    async fn mark_undone(&self, transaction: &mut Transaction) -> Result<()> {
        let mut undone = self.header.undoes.clone();
        for is_undone in [true, false].into_iter().cycle() {
            let Some(id) = undone else { break };
            let Some(change) = self.journal.change(&self.change.repository, &id).await? else {
                break;
            };
            let header: Header = stored(&change.body)?;
            let status = match is_undone {
                true if change.status != Status::Unknown => Status::Undone,
                _ => entry::status_of(&entry::load(&self.journal, &id).await?, header.steps),
            };
            transaction.set_status(&id, status);
            undone = header.undoes;
        }
        Ok(())
    }
}

pub fn outcome_unknown() -> Problem {
    Problem::outcome_unknown(
        "The write was sent, but the CMS's answer was lost and reading does not show it applied. \
         It was not sent again, and may still arrive. Read the item before you repeat it; a retry \
         with the same idempotencyKey only looks again.",
    )
}
