//! Changes, their entries and their receipts, as they are stored.

use cms_client::Id;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};
use sqlx::{Row, any::AnyRow};

use super::{Job, Journal, Lock, Statement, sql, unavailable};
use crate::Result;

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
    pub body: String,
}

pub(super) const CHANGE_COLUMNS: &str = "id, repository, caller, roots, status, touched_at, body";

impl ChangeRow {
    pub(super) fn read(row: &AnyRow) -> Result<Self> {
        let status = row.try_get::<&str, _>(4)?.into_deserializer();
        Ok(Self {
            id: row.try_get(0)?,
            repository: row.try_get(1)?,
            caller: row.try_get(2)?,
            roots: row.try_get(3)?,
            status: Status::deserialize(status).map_err(unavailable::<serde::de::value::Error>)?,
            touched_at: Timestamp::from_millisecond(row.try_get(5)?).map_err(unavailable)?,
            body: row.try_get(6)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EntryRow {
    pub position: u32,
    pub item_id: Id,
    /// False for a write that changed nothing.
    pub touches: bool,
    /// Where the item was and is, in lower case. The first is empty where the roots do not apply.
    pub paths: [String; 2],
    pub summary: String,
    /// Empty once it is forgotten.
    pub work: String,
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
            &change.body
        ));
        self.tally(change, 1);
    }

    pub fn set_status(&mut self, change_id: &str, status: Status) {
        let text = "UPDATE changes SET status = $2 WHERE id = $1";
        self.statements.push(sql!(text, change_id, &status.to_string()));
    }

    /// For a change that runs under `lock`. It is `in_doubt` if a request of it may yet arrive.
    pub fn update_change(&mut self, change_id: &str, status: Status, in_doubt: bool, lock: &Lock) {
        self.statements.push(sql!(
            "UPDATE changes SET status = $2, touched_at = $3, in_doubt = $4, holder = $5
             WHERE id = $1",
            change_id,
            &status.to_string(),
            Timestamp::now().as_millisecond(),
            u32::from(in_doubt),
            lock.holder()
        ));
    }

    /// Leaves no trace of a change that the CMS refused.
    pub fn delete_change(&mut self, change: &ChangeRow) {
        self.statements.extend([
            sql!("DELETE FROM changes WHERE id = $1", &change.id),
            sql!("DELETE FROM entries WHERE change_id = $1", &change.id),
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

    pub fn put_entry(&mut self, change: &ChangeRow, entry: &EntryRow) {
        self.statements.push(sql!(
            "INSERT INTO entries
                 (change_id, position, repository, item_id, path_from, path_to, summary, work, touches)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (change_id, position) DO UPDATE
             SET item_id = $4, path_from = $5, path_to = $6, summary = $7, work = $8, touches = $9",
            &change.id,
            entry.position,
            &change.repository,
            entry.item_id,
            &entry.paths[0],
            &entry.paths[1],
            &entry.summary,
            &entry.work,
            u32::from(entry.touches)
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

    pub fn delete_receipt(&mut self, change_id: &str) {
        self.statements.push(sql!("DELETE FROM receipts WHERE change_id = $1", change_id));
    }

    /// Erases every value and byte of these items. That they were changed stays on record.
    pub fn forget(&mut self, repository: &str, items: &[Id]) {
        for items in items.chunks(500) {
            let ids = items.iter().map(Id::to_string).collect::<Vec<_>>().join(", ");
            let of_items = format!("repository = $1 AND item_id IN ({ids})");
            let statements = [
                format!("UPDATE entries SET work = '' WHERE {of_items}"),
                format!("DELETE FROM blobs WHERE {of_items}"),
                format!(
                    "UPDATE receipts SET result = ''
                     WHERE change_id IN (SELECT change_id FROM entries WHERE {of_items})"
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

    /// The changes of which a request may yet arrive, and that ended after `since`.
    pub async fn in_doubt(&self, repository: &str, since: Timestamp) -> Result<Vec<ChangeRow>> {
        let text =
            format!("SELECT {CHANGE_COLUMNS} FROM changes WHERE in_doubt = 1 AND touched_at > $1");
        let rows = self.read(sql!(text, since.as_millisecond())).await?;
        let changes = rows.iter().map(ChangeRow::read).collect::<Result<Vec<_>>>()?;
        Ok(changes.into_iter().filter(|change| change.repository == repository).collect())
    }

    /// In order.
    pub async fn entries(&self, change_id: &str) -> Result<Vec<EntryRow>> {
        let select = sql!(
            "SELECT position, item_id, path_from, path_to, summary, work, touches FROM entries
             WHERE change_id = $1 ORDER BY position",
            change_id
        );
        let read = |row: &AnyRow| {
            let number = |index| u32::try_from(row.try_get::<i64, _>(index)?).map_err(unavailable);
            Ok(EntryRow {
                position: number(0)?,
                item_id: number(1)?,
                touches: number(6)? != 0,
                paths: [row.try_get(2)?, row.try_get(3)?],
                summary: row.try_get(4)?,
                work: row.try_get(5)?,
            })
        };
        self.read(select).await?.iter().map(read).collect()
    }

    /// Whether a change after `change` wrote to the item of `entry`, to its path, or above it.
    pub async fn was_written_since(&self, change: &ChangeRow, entry: &EntryRow) -> Result<bool> {
        let select = sql!(
            "SELECT 1 FROM entries WHERE repository = $1 AND change_id > $2 AND touches = 1
                 AND ((item_id = $3 AND item_id <> 0)
                     OR substr($4 || '/', 1, length(path_to) + 1) = path_to || '/')
             LIMIT 1",
            &change.repository,
            &change.id,
            entry.item_id,
            &entry.paths[1]
        );
        Ok(!self.read(select).await?.is_empty())
    }

    pub async fn receipt(&self, key: &str) -> Result<Option<ReceiptRow>> {
        let select =
            sql!("SELECT change_id, fingerprint, result FROM receipts WHERE key = $1", key);
        let read = |row: &AnyRow| {
            Ok(ReceiptRow {
                key: key.to_owned(),
                change_id: row.try_get(0)?,
                fingerprint: row.try_get(1)?,
                result: row.try_get(2)?,
            })
        };
        self.read(select).await?.first().map(read).transpose()
    }
}
