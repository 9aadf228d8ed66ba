//! An item's history.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, de::IntoDeserializer};

use super::{
    Db, Node, RowId, StoredBytes, count_at, damaged, json_at, nodes::key_range, now, time_at,
    to_json,
};
use crate::{Fields, Id, Result, State, Version};

/// All but `fields`, which follows them.
pub(super) const COLUMNS: &str =
    "v.id, v.major, v.minor, v.state, v.modified_at, v.modified_by, v.blob, v.size";
pub(super) const COLUMN_COUNT: usize = 9;

/// A version's place in the history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// Grows with every save, of any item.
    pub row: RowId,
    pub version: Version,
    pub state: State,
}

/// One stored version.
#[derive(Clone)]
pub struct Snapshot {
    pub stamp: Stamp,
    pub modified_at: Timestamp,
    pub modified_by: Id,
    pub bytes: Option<StoredBytes>,
    pub fields: Fields,
}

/// A version to be stored.
pub struct Save<'a> {
    pub version: Version,
    pub state: State,
    /// The versions from this row on are replaced.
    pub replaces_from: Option<RowId>,
    pub user: Id,
    pub bytes: Option<StoredBytes>,
    pub fields: &'a Fields,
}

impl Stamp {
    fn read(row: &Row, at: usize) -> rusqlite::Result<Self> {
        let state = State::deserialize(row.get_ref(at + 3)?.as_str()?.into_deserializer());
        Ok(Self {
            row: row.get(at)?,
            version: Version { major: row.get(at + 1)?, minor: row.get(at + 2)? },
            state: state.map_err(|error: serde::de::value::Error| damaged(at + 3, error))?,
        })
    }
}

impl Snapshot {
    pub(super) fn read(row: &Row, at: usize) -> rusqlite::Result<Self> {
        let blob: Option<RowId> = row.get(at + 6)?;
        let bytes = blob.map(|blob| count_at(row, at + 7).map(|size| StoredBytes { blob, size }));
        Ok(Self {
            stamp: Stamp::read(row, at)?,
            modified_at: time_at(row, at + 4)?,
            modified_by: row.get(at + 5)?,
            bytes: bytes.transpose()?,
            fields: json_at(row, at + 8)?,
        })
    }

    /// Who has it checked out.
    pub fn holder(&self) -> Option<Id> {
        (self.stamp.state == State::Locked).then_some(self.modified_by)
    }
}

fn select(rest: &str) -> String {
    format!("SELECT {COLUMNS}, v.fields FROM versions v WHERE {rest}")
}

impl Db<'_> {
    pub fn snapshot(self, row: RowId) -> Result<Snapshot> {
        self.one(&select("id = ?"), [row], |row| Snapshot::read(row, 0))
    }

    pub fn numbered_snapshot(self, item: Id, version: Version) -> Result<Option<Snapshot>> {
        let sql = select("item = ? AND major = ? AND minor = ? ORDER BY id DESC");
        self.first(&sql, params![item, version.major, version.minor], |row| Snapshot::read(row, 0))
    }

    /// Newest first.
    pub fn history(self, item: Id) -> Result<Vec<Stamp>> {
        let sql = "SELECT id, major, minor, state FROM versions WHERE item = ? ORDER BY id DESC";
        self.all(sql, [item], |row| Stamp::read(row, 0))
    }

    /// Newest first, back to the published version if there is one.
    pub fn recent_history(self, node: &Node) -> Result<Vec<Stamp>> {
        self.all(
            "SELECT id, major, minor, state FROM versions WHERE item = ? AND id >= ?
             ORDER BY id DESC",
            params![node.id, node.published.unwrap_or(0)],
            |row| Stamp::read(row, 0),
        )
    }

    /// An item at or below `top` that someone other than `user` has checked out, and who.
    pub fn foreign_checkout(self, top: &Node, user: Id) -> Result<Option<(Id, Id)>> {
        let [from, to] = key_range(&top.path);
        self.first(
            "SELECT i.id, v.modified_by FROM items i CROSS JOIN versions v ON v.id = i.latest
             WHERE path_key >= ? AND path_key < ? AND state = 'locked' AND modified_by != ?",
            params![from, to, user],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// Gives the node as it is afterwards.
    pub fn add_version(self, node: &Node, save: &Save) -> Result<Node> {
        // Only the first save bears the time of creation, which tells an item that was never edited.
        let created_at = node.created_at.as_millisecond();
        let saved_at = if node.latest == 0 { created_at } else { now().max(created_at + 1) };
        // The new row comes first, so that bytes which it shares with the old ones stay.
        let row = self.insert(
            "INSERT INTO versions
             (item, major, minor, state, modified_at, modified_by, blob, size, fields)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                node.id,
                save.version.major,
                save.version.minor,
                save.state.as_str(),
                saved_at,
                save.user,
                save.bytes.map(|bytes| bytes.blob),
                save.bytes.map(|bytes| bytes.size.cast_signed()),
                to_json(save.fields),
            ],
        )?;
        self.delete_versions(node, save.replaces_from.unwrap_or(row), row)
    }

    /// Makes the latest save count as part of making the item.
    pub fn backdate_latest_version(self, node: &Node) -> Result<()> {
        let sql = "UPDATE versions SET modified_at = ? WHERE id = ?";
        self.run(sql, params![node.created_at.as_millisecond(), node.latest])?;
        self.update_indexes(node, &[])
    }

    /// Gives the node as it is afterwards.
    pub fn drop_latest_version(self, node: &Node) -> Result<Node> {
        self.delete_versions(node, node.latest, RowId::MAX)
    }

    fn delete_versions(self, node: &Node, from: RowId, up_to: RowId) -> Result<Node> {
        let sql = "DELETE FROM versions WHERE item = ? AND id >= ? AND id < ?";
        self.run(sql, params![node.id, from, up_to])?;
        self.run(
            "UPDATE items SET
               latest = (SELECT max(id) FROM versions WHERE item = ?1),
               published = (SELECT max(id) FROM versions WHERE item = ?1 AND state = 'published')
             WHERE id = ?1",
            [node.id],
        )?;
        let after = self.node(node.id)?;
        self.update_indexes(&after, &node.current_rows())?;
        Ok(after)
    }
}
