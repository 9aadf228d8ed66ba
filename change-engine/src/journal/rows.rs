//! Changes, their steps and their receipts, as they are stored.

use cms_client::Id;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use super::{Claims, Job, Journal, Lock, Row, Statement, database::Parameter, sql, unavailable};
use crate::problem::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Applied,
    Undone,
    RolledBack,
    Partial,
    Unknown,
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeRow {
    pub id: String,
    pub repository: String,
    pub caller: String,
    /// The caller's roots as JSON. Every path in the change lies within them.
    pub roots: String,
    pub status: Status,
    pub touched_at: Timestamp,
    pub header: Header,
}

/// What a change is, apart from its steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub tool: String,
    pub at: Timestamp,
    /// All or nothing. Otherwise each step stands alone.
    pub atomic: bool,
    /// How many steps the caller gave. The steps of a rollback come after those.
    pub steps: u32,
    pub undoes: Option<String>,
}

pub(super) const CHANGE_COLUMNS: &str = "id, repository, caller, roots, status, touched_at, body";

impl ChangeRow {
    pub(super) fn read(row: &Row) -> Result<Self> {
        let status = row.text(4)?.into_deserializer();
        Ok(Self {
            id: row.string(0)?,
            repository: row.string(1)?,
            caller: row.string(2)?,
            roots: row.string(3)?,
            status: Status::deserialize(status).map_err(unavailable::<serde::de::value::Error>)?,
            touched_at: Timestamp::from_millisecond(row.integer(5)?).map_err(unavailable)?,
            header: row.json(6)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepRow {
    pub position: u32,
    pub item_id: Id,
    /// False until the step is sent, and for a write that changed nothing.
    pub touches: bool,
    /// Where the item was and is, in lower case. The first is empty where the roots do not apply.
    pub paths: [String; 2],
    pub head: String,
    /// Empty once the item is destroyed, and in a row that was read for a list.
    pub ops: String,
    /// Empty once the item is destroyed.
    pub diff: String,
}

/// Rewrites the rows of one change of format 1. It is also given the rows of the change that this
/// one undid, which are converted already. A write that changed nothing has steps but no change.
pub type Converter = fn(Option<&ChangeRow>, &mut [StepRow], &[StepRow]) -> Result<()>;

/// What a request with no answer touches, and until when it may still arrive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hold {
    pub claims: Claims,
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReceiptRow {
    pub key: String,
    pub change_id: String,
    pub fingerprint: String,
    pub result: String,
}

/// Writes that reach the disk together or not at all.
#[derive(Default)]
pub struct Transaction {
    statements: Vec<Statement>,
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

    pub fn insert_change(&mut self, change: &ChangeRow, lock: &Lock) {
        self.statements.push(sql!(
            "INSERT INTO changes (id, repository, caller, roots, status, holder, touched_at, body)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            &change.id,
            &change.repository,
            &change.caller,
            &change.roots,
            &change.status.to_string(),
            lock.holder(),
            change.touched_at.as_millisecond(),
            &crate::to_json(&change.header)
        ));
        self.tally(change, 1);
    }

    pub fn set_status(&mut self, change_id: &str, status: Status) {
        let text = "UPDATE changes SET status = $2 WHERE id = $1";
        self.statements.push(sql!(text, change_id, &status.to_string()));
    }

    /// For a change that runs under `lock`.
    pub fn update_change(&mut self, change_id: &str, status: Status, holds: &[Hold], lock: &Lock) {
        self.statements.push(sql!(
            "UPDATE changes SET status = $2, touched_at = $3, holds = NULLIF($4, '[]'), holder = $5
             WHERE id = $1",
            change_id,
            &status.to_string(),
            Timestamp::now().as_millisecond(),
            &crate::to_json(&holds),
            lock.holder()
        ));
    }

    /// Leaves no trace of a change that the CMS refused.
    pub fn delete_change(&mut self, change: &ChangeRow) {
        self.statements.extend([
            sql!("DELETE FROM changes WHERE id = $1", &change.id),
            sql!("DELETE FROM steps WHERE change_id = $1", &change.id),
            sql!("DELETE FROM blobs WHERE change_id = $1", &change.id),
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
        let [from, to] = step.paths;
        self.statements.push(sql!(
            "INSERT INTO steps (change_id, position, repository, item_id, path_from, path_to, head,
                 ops, diff, touches)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
             ON CONFLICT (change_id, position) DO UPDATE SET item_id = $4, path_from = $5,
                 path_to = $6, head = $7, ops = $8, diff = $9, touches = $10",
            &change.id,
            step.position,
            &change.repository,
            step.item_id,
            &from,
            &to,
            &step.head,
            Parameter::Text(step.ops),
            &step.diff,
            u32::from(step.touches)
        ));
    }

    /// Leaves the step's values as they are.
    pub fn set_head(&mut self, change_id: &str, position: u32, head: &str) {
        let text = "UPDATE steps SET head = $3 WHERE change_id = $1 AND position = $2";
        self.statements.push(sql!(text, change_id, position, head));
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

    pub fn delete_receipt(&mut self, change_id: &str) {
        self.statements.push(sql!("DELETE FROM receipts WHERE change_id = $1", change_id));
    }

    /// Erases every value and byte of these items. That they were changed stays on record.
    pub fn forget(&mut self, repository: &str, items: &[Id]) {
        for items in items.chunks(500) {
            let ids = items.iter().map(Id::to_string).collect::<Vec<_>>().join(", ");
            let of_items = format!("repository = $1 AND item_id IN ({ids})");
            let statements = [
                format!("UPDATE steps SET ops = '', diff = '' WHERE {of_items}"),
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
        let Transaction { statements, erases } = transaction;
        let job = Job { guard: Some(lock.fence()), statements, durable: true, erases };
        match self.0.writer.run(job).await? {
            true => Ok(()),
            false => Err(unavailable("another process took this one for dead, and has its lock")),
        }
    }

    pub async fn change(&self, repository: &str, id: &str) -> Result<Option<ChangeRow>> {
        let text =
            format!("SELECT {CHANGE_COLUMNS} FROM changes WHERE repository = $1 AND id = $2");
        self.read(sql!(text, repository, id)).await?.first().map(ChangeRow::read).transpose()
    }

    pub async fn pending_under(&self, lock: &Lock) -> Result<Option<ChangeRow>> {
        let text = format!(
            "SELECT {CHANGE_COLUMNS} FROM changes WHERE holder = $1 AND status = 'pending'"
        );
        self.read(sql!(text, lock.holder())).await?.first().map(ChangeRow::read).transpose()
    }

    /// The changes that have a request with no answer, by id, each with its holds.
    pub async fn holds(&self, repository: &str) -> Result<Vec<(String, Vec<Hold>)>> {
        let text = "SELECT id, holds FROM changes WHERE repository = $1 AND holds IS NOT NULL";
        let read = |row: &Row| Ok((row.string(0)?, row.json(1)?));
        self.read(sql!(text, repository)).await?.iter().map(read).collect()
    }

    /// A change's steps, in order.
    pub async fn steps(&self, change_id: &str) -> Result<Vec<StepRow>> {
        self.read_steps(change_id, "ops").await
    }

    /// A change's steps without their ops, which can be large.
    pub async fn step_heads(&self, change_id: &str) -> Result<Vec<StepRow>> {
        self.read_steps(change_id, "''").await
    }

    async fn read_steps(&self, change_id: &str, ops: &str) -> Result<Vec<StepRow>> {
        let text = format!(
            "SELECT position, item_id, touches, path_from, path_to, head, {ops}, COALESCE(diff, '')
             FROM steps WHERE change_id = $1 ORDER BY position"
        );
        let read = |row: &Row| {
            Ok(StepRow {
                position: row.integer(0)?,
                item_id: row.integer(1)?,
                touches: row.integer::<i64>(2)? != 0,
                paths: [row.string(3)?, row.string(4)?],
                head: row.string(5)?,
                ops: row.string(6)?,
                diff: row.string(7)?,
            })
        };
        self.read(sql!(text, change_id)).await?.iter().map(read).collect()
    }

    /// The ops of the last few steps that wrote to an item, newest first.
    pub async fn latest_ops(&self, repository: &str, item: Id) -> Result<Vec<String>> {
        let text = "SELECT ops FROM steps WHERE repository = $1 AND item_id = $2 AND touches = 1
                    ORDER BY change_id DESC, position DESC LIMIT 3";
        self.read(sql!(text, repository, item)).await?.iter().map(|row| row.string(0)).collect()
    }

    /// Converts what format 1 stored, oldest first and a change at a time, so that it can be
    /// interrupted. Other processes may be doing the same.
    pub(super) async fn convert_steps(&self, convert: Converter) -> Result<()> {
        const NEXT: &str = "SELECT change_id FROM steps WHERE diff IS NULL ORDER BY 1 LIMIT 1";
        while let Some(next) = self.read(sql!(NEXT)).await?.pop() {
            let id = next.string(0)?;
            let mut steps = self.steps(&id).await?;
            let select = format!("SELECT {CHANGE_COLUMNS} FROM changes WHERE id = $1");
            let change = self.read(sql!(select, &id)).await?.first().map(ChangeRow::read);
            let change = change.transpose()?;
            if steps.iter().any(|step| !step.diff.is_empty()) {
                continue;
            }
            let undone = change.as_ref().and_then(|change| change.header.undoes.as_deref());
            convert(change.as_ref(), &mut steps, &self.step_heads(undone.unwrap_or("")).await?)?;
            let update = |StepRow { position, head, ops, diff, .. }| {
                let text = "UPDATE steps SET head = $3, ops = $4, diff = $5 WHERE change_id = $1 AND position = $2";
                sql!(text, &id, position, &head, &ops, &diff)
            };
            let guard = "UPDATE steps SET diff = '' WHERE change_id = $1 AND diff IS NULL";
            let job = Job {
                guard: Some(sql!(guard, &id)),
                ..Job::lazy(steps.into_iter().map(update).collect())
            };
            self.0.writer.run(job).await?;
        }
        Ok(())
    }

    pub async fn receipt(&self, key: &str) -> Result<Option<ReceiptRow>> {
        let select =
            sql!("SELECT change_id, fingerprint, result FROM receipts WHERE key = $1", key);
        let read = |row: &Row| {
            Ok(ReceiptRow {
                key: key.to_owned(),
                change_id: row.string(0)?,
                fingerprint: row.string(1)?,
                result: row.string(2)?,
            })
        };
        self.read(select).await?.first().map(read).transpose()
    }
}
