//! Writing to the journal.

use cms_client::Id;
use jiff::Timestamp;

use super::{
    ChangeRow, Hold, Job, Journal, Lock, Outcome, ReceiptRow, RemarkKind, Statement, Status,
    StepRow, blobs::NEW_BYTES, database::Parameter, sql, steps::list_of, unavailable,
};
use crate::problem::Result;

/// Writes that reach the disk together or not at all.
#[derive(Default)]
pub struct Transaction {
    pub(super) statements: Vec<Statement>,
    erases: bool,
}

impl Transaction {
    pub fn is_empty(&self) -> bool {
        self.statements.is_empty()
    }

    pub fn append(&mut self, later: Self) {
        self.statements.extend(later.statements);
        self.erases |= later.erases;
    }

    /// A change that is `Planned` is counted only by [`Self::admit_change`].
    pub fn insert_change(&mut self, change: &ChangeRow, lock: &Lock) {
        self.statements.push(sql!(
            "INSERT INTO changes (id, repository, caller, roots, status, holder, touched_at, body, tool)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            &change.id,
            &change.repository,
            &change.caller,
            &change.roots,
            &change.status.to_string(),
            lock.holder(),
            change.touched_at.as_millisecond(),
            &crate::to_json(&change.header),
            &change.header.tool
        ));
        if change.status != Status::Planned {
            self.tally(change, 1);
        }
    }

    /// For a change that was `Planned`, and whose steps are now all stored.
    pub fn admit_change(&mut self, change: &ChangeRow) {
        self.set_header(change);
        self.set_status(&change.id, change.status);
        self.set_running(&change.id, None, &[], &[]);
        self.tally(change, 1);
    }

    pub fn set_status(&mut self, change_id: &str, status: Status) {
        let text = "UPDATE changes SET status = $2 WHERE id = $1";
        self.statements.push(sql!(text, change_id, &status.to_string()));
    }

    pub fn set_header(&mut self, change: &ChangeRow) {
        let text = "UPDATE changes SET body = $2 WHERE id = $1";
        self.statements.push(sql!(text, &change.id, &crate::to_json(&change.header)));
    }

    /// Says which lock a change runs under, and for a set write, which of its steps do.
    pub fn set_running(
        &mut self,
        change_id: &str,
        lock: Option<&Lock>,
        positions: &[u32],
        holds: &[Hold],
    ) {
        self.statements.push(sql!(
            "UPDATE changes SET touched_at = $2, holds = NULLIF($3, '[]'), holder = $4, running = $5
             WHERE id = $1",
            change_id,
            Timestamp::now().as_millisecond(),
            &crate::to_json(&holds),
            lock.map_or("", Lock::holder),
            &crate::to_json(&positions)
        ));
    }

    /// Leaves no trace of a change that the CMS refused.
    pub fn delete_change(&mut self, change: &ChangeRow) {
        self.statements.extend([
            sql!("DELETE FROM changes WHERE id = $1", &change.id),
            sql!("DELETE FROM steps WHERE change_id = $1", &change.id),
            sql!("DELETE FROM blobs WHERE change_id = $1", &change.id),
            sql!("DELETE FROM remarks WHERE change_id = $1", &change.id),
        ]);
        self.delete_receipt(&change.id);
        self.tally(change, -1);
    }

    fn tally(&mut self, change: &ChangeRow, count: i64) {
        self.statements.push(sql!(
            "INSERT INTO tallies (repository, caller, roots, count) VALUES ($1, $2, $3, $4)
             ON CONFLICT (repository, caller, roots) DO UPDATE SET count = tallies.count + $4",
            &change.repository,
            &change.caller,
            &change.roots,
            count
        ));
    }

    pub fn put_step(&mut self, change: &ChangeRow, step: StepRow) {
        self.put_step_of(&change.id, &change.repository, step);
    }

    pub(super) fn put_step_of(&mut self, change_id: &str, repository: &str, step: StepRow) {
        let [from, to] = step.paths;
        self.statements.push(sql!(
            "INSERT INTO steps (change_id, position, repository, item_id, path_from, path_to, head,
                 ops, diff, touches, outcome, action, edit_group, recipe)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
             ON CONFLICT (change_id, position) DO UPDATE SET item_id = $4, path_from = $5,
                 path_to = $6, head = $7, ops = $8, diff = $9, touches = $10, outcome = $11,
                 action = $12, recipe = $14",
            change_id,
            step.position,
            repository,
            step.item_id,
            &from,
            &to,
            Parameter::Text(step.head),
            Parameter::Text(step.ops),
            Parameter::Text(step.diff),
            u32::from(step.touches),
            &step.outcome.to_string(),
            &step.action,
            step.group,
            Parameter::Text(step.recipe)
        ));
    }

    /// Leaves the step's values as they are.
    pub fn set_head(&mut self, change_id: &str, position: u32, head: &str, outcome: Outcome) {
        let text =
            "UPDATE steps SET head = $3, outcome = $4 WHERE change_id = $1 AND position = $2";
        self.statements.push(sql!(text, change_id, position, head, &outcome.to_string()));
    }

    /// Deletes the bytes that a proposal was to write.
    pub fn drop_new_bytes(&mut self, change_id: &str) {
        let text = "DELETE FROM blobs WHERE change_id = $1 AND position >= $2";
        self.statements.push(sql!(text, change_id, NEW_BYTES));
    }

    pub fn put_remark(&mut self, change_id: &str, kind: RemarkKind, number: u32, body: String) {
        self.statements.push(sql!(
            "INSERT INTO remarks (change_id, kind, number, body) VALUES ($1, $2, $3, $4)
             ON CONFLICT (change_id, kind, number) DO UPDATE SET body = $4",
            change_id,
            kind.as_str(),
            number,
            Parameter::Text(body)
        ));
    }

    pub fn put_receipt(&mut self, receipt: &ReceiptRow) {
        self.statements.push(sql!(
            "INSERT INTO receipts (key, change_id, fingerprint, result) VALUES ($1, $2, $3, $4)
             ON CONFLICT (key) DO UPDATE SET change_id = $2, fingerprint = $3, result = $4",
            &receipt.key,
            &receipt.change_id,
            &receipt.fingerprint,
            &receipt.result
        ));
    }

    /// A result that was erased with a destroyed item stays erased.
    pub fn replace_result(&mut self, change_id: &str, result: &str) {
        let text = "UPDATE receipts SET result = $2 WHERE change_id = $1 AND result <> ''";
        self.statements.push(sql!(text, change_id, result));
    }

    pub fn delete_receipt(&mut self, change_id: &str) {
        self.statements.push(sql!("DELETE FROM receipts WHERE change_id = $1", change_id));
    }

    /// Erases every value and byte of these items. That they were changed stays on record.
    pub fn forget(&mut self, repository: &str, items: &[Id]) {
        for items in items.chunks(500) {
            let of_items = format!("repository = $1 AND item_id IN ({})", list_of(items));
            let statements = [
                format!("UPDATE steps SET ops = '', diff = '', recipe = '' WHERE {of_items}"),
                format!("DELETE FROM blobs WHERE {of_items}"),
                format!(
                    "UPDATE receipts SET result = ''
                     WHERE change_id IN (SELECT change_id FROM steps WHERE {of_items})"
                ),
            ];
            self.statements.extend(statements.map(|text| sql!(text, repository)));
        }
        self.erases = true;
    }
}

impl Journal {
    /// Once this returns, the transaction is on disk. It fails if `lock` is no longer ours.
    pub async fn commit(&self, transaction: Transaction, lock: &Lock) -> Result<()> {
        self.commit_as(transaction, lock, true).await
    }

    /// The transaction reaches the disk with the next that is committed.
    pub async fn commit_lazily(&self, transaction: Transaction, lock: &Lock) -> Result<()> {
        self.commit_as(transaction, lock, false).await
    }

    async fn commit_as(&self, transaction: Transaction, lock: &Lock, durable: bool) -> Result<()> {
        let Transaction { statements, erases } = transaction;
        let job = Job { guard: Some(lock.fence()), statements, durable, erases };
        match self.0.writer.run(job).await? {
            true => Ok(()),
            false => Err(unavailable("another process took this one for dead, and has its lock")),
        }
    }
}
