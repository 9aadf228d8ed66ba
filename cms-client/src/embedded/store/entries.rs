//! Explicit permissions, and breaks in their inheritance.

use rusqlite::{Row, params};

use super::{Db, Node, bare_link, json_at, to_json};
use crate::{AccessEntry, Id, Result};

fn read_entry(row: &Row) -> rusqlite::Result<AccessEntry> {
    Ok(AccessEntry {
        identity: bare_link(row.get(0)?),
        local_only: row.get(1)?,
        allow: json_at(row, 2)?,
        deny: json_at(row, 3)?,
        inherited: false,
    })
}

impl Db<'_> {
    pub fn entries(self, node: &Node) -> Result<Vec<AccessEntry>> {
        if !node.secured {
            return Ok(Vec::new());
        }
        let sql = "SELECT identity, local_only, allow, deny FROM entries WHERE item = ?";
        self.all(sql, [node.id], read_entry)
    }

    /// Each with the item that it is set on.
    pub fn entries_for(self, identity: Id) -> Result<Vec<(Id, AccessEntry)>> {
        let sql = "SELECT identity, local_only, allow, deny, item FROM entries WHERE identity = ?";
        self.all(sql, [identity], |row| Ok((row.get(4)?, read_entry(row)?)))
    }

    /// Replaces what is in the slot of each entry. An empty one clears it.
    pub fn put_entries(self, item: Id, entries: &[AccessEntry]) -> Result<()> {
        for entry @ AccessEntry { identity, local_only, allow, deny, .. } in entries {
            if entry.is_empty() {
                let sql = "DELETE FROM entries WHERE item = ? AND identity = ? AND local_only = ?";
                self.run(sql, params![item, identity.id, local_only])?;
            } else {
                self.run(
                    "REPLACE INTO entries VALUES (?, ?, ?, ?, ?)",
                    params![item, identity.id, local_only, to_json(allow), to_json(deny)],
                )?;
            }
        }
        self.update_secured(item)
    }

    pub fn set_inherits(self, item: Id, inherits: bool) -> Result<()> {
        self.run("UPDATE items SET inherits = ? WHERE id = ?", params![inherits, item])?;
        self.update_secured(item)
    }

    fn update_secured(self, item: Id) -> Result<()> {
        let sql = "UPDATE items
                   SET secured = NOT inherits OR EXISTS (SELECT 1 FROM entries WHERE item = ?1)
                   WHERE id = ?1";
        self.run(sql, [item]).map(drop)
    }
}
