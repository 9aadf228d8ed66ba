//! Changes, their steps and their receipts, as they are stored.

use cms_client::Id;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claims, Journal, Lock, Row, sql, steps::list_of, unavailable};
use crate::{
    counts::Counts,
    member::{self, Member},
    problem::Result,
    role::Role,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    // The status of a dry run, and of a plan that is still being stored, which no list shows.
    Planned,
    Proposed,
    Pending,
    Applied,
    Undone,
    RolledBack,
    Partial,
    Unknown,
    Cancelled,
    Rejected,
    Expired,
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

impl ChangeRow {
    /// Whether its last writes undo earlier ones.
    pub fn takes_back(&self) -> bool {
        // The header of an undo of several changes names none of them.
        let is_undo = self.header.undoes.is_some() || self.header.tool == "undo_changes";
        is_undo || self.status == Status::RolledBack
    }

    /// Whose settings it needs to be carried on, as a phrase.
    pub fn origin(&self) -> String {
        match &self.header.member {
            Some(member) => format!("group {}", member.group),
            None => format!("caller {}", self.caller),
        }
    }

    /// The name of its caller, for people to read.
    pub fn shown_caller(&self) -> String {
        member::shown(&self.caller, self.header.member.as_ref())
    }
}

/// What a change is, apart from its steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub tool: String,
    pub at: Timestamp,
    /// All or nothing. Otherwise each step stands alone.
    pub atomic: bool,
    /// How many steps the caller gave. The steps of a rollback come after those.
    pub steps: u32,
    pub undoes: Option<String>,
    pub note: Option<String>,
    pub plan: PlanRecord,
    /// Present for a set write.
    pub set: Option<SetRecord>,
    /// Who decided on a proposal, or cancelled a set write.
    pub decision: Option<Decision>,
    /// Present if the caller got in through a group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<Member>,
}

/// What planning found, apart from the steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanRecord {
    /// A lone write has none, unless it was proposed.
    pub hash: Option<String>,
    /// The largest groups of steps that make the same edit, largest first.
    pub groups: Vec<EditGroup>,
    /// Why some step could not be undone by its author.
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditGroup {
    /// Counted from 1.
    pub number: u32,
    pub count: u64,
    /// The position of its first step.
    pub first: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetRecord {
    /// As they were planned. Only the items that it changes have steps.
    pub counts: Counts,
    /// The role and the CMS user that it was planned with.
    pub role: Role,
    pub user: Id,
    /// How many of its steps fit in memory at once.
    pub page: usize,
    /// For the work of a command, what tells that command from others. Only it carries the work on.
    pub command: Option<String>,
    pub is_cancelled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancelled_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub by: String,
    pub comment: Option<String>,
}

pub(super) const CHANGE_COLUMNS: &str = "id, repository, caller, roots, status, touched_at, body";

impl ChangeRow {
    pub(super) fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.string(0)?,
            repository: row.string(1)?,
            caller: row.string(2)?,
            roots: row.string(3)?,
            status: row.word(4)?,
            touched_at: Timestamp::from_millisecond(row.integer(5)?).map_err(unavailable)?,
            header: row.json(6)?,
        })
    }

    pub fn is_set(&self) -> bool {
        self.header.set.is_some()
    }
}

/// The lowest id that a change made at `time` can have.
pub fn first_id_at(time: Timestamp) -> String {
    let milliseconds = time.as_millisecond().max(0).unsigned_abs();
    uuid::Builder::from_unix_timestamp_millis(milliseconds, &[0; 10]).into_uuid().to_string()
}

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

impl Journal {
    pub async fn change(&self, repository: &str, id: &str) -> Result<Option<ChangeRow>> {
        let text =
            format!("SELECT {CHANGE_COLUMNS} FROM changes WHERE repository = $1 AND id = $2");
        self.read(sql!(text, repository, id)).await?.first().map(ChangeRow::read).transpose()
    }

    /// For each of `items` that was written to, the last change that did so.
    pub async fn newest_changes(
        &self,
        repository: &str,
        items: &[Id],
    ) -> Result<Vec<(Id, ChangeRow)>> {
        let text = format!(
            "SELECT {CHANGE_COLUMNS}, item_id FROM changes JOIN
                 (SELECT item_id, MAX(change_id) AS change_id FROM steps
                  WHERE repository = $1 AND item_id IN ({}) AND touches = 1 GROUP BY item_id) AS newest
             ON id = change_id",
            list_of(items)
        );
        let read = |row: &Row| Ok((row.integer(7)?, ChangeRow::read(row)?));
        self.read(sql!(text, repository)).await?.iter().map(read).collect()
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

    /// The positions of the steps that a set write was last running.
    pub async fn running(&self, change_id: &str) -> Result<Vec<u32>> {
        let rows = self.read(sql!("SELECT running FROM changes WHERE id = $1", change_id)).await?;
        rows.first().map_or(Ok(Vec::new()), |row| row.json(0))
    }

    /// The changes that have this status, oldest first, of those with an id below `before`.
    pub async fn changes_that_are(
        &self,
        repository: &str,
        status: Status,
        before: &str,
    ) -> Result<Vec<ChangeRow>> {
        let text = format!(
            "SELECT {CHANGE_COLUMNS} FROM changes WHERE repository = $1 AND status = $2 AND id < $3
             ORDER BY id"
        );
        let select = sql!(text, repository, &status.to_string(), before);
        self.read(select).await?.iter().map(ChangeRow::read).collect()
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
