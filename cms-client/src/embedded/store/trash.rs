//! Where deleted items came from.

use rusqlite::params;

use super::Db;
use crate::{Id, RepoPath, Result};

impl Db<'_> {
    pub fn original_path(self, item: Id) -> Result<Option<RepoPath>> {
        let sql = "SELECT original_path FROM trash WHERE item = ?";
        self.first(sql, [item], |row| row.get::<_, String>(0).map(RepoPath::stored))
    }

    /// Every deleted item with its original path, by id.
    pub fn deleted_items(self) -> Result<Vec<(Id, RepoPath)>> {
        self.all("SELECT item, original_path FROM trash ORDER BY item", [], |row| {
            Ok((row.get(0)?, RepoPath::stored(row.get::<_, String>(1)?)))
        })
    }

    pub fn mark_deleted(self, item: Id, original_path: &RepoPath) -> Result<()> {
        self.run("INSERT INTO trash VALUES (?, ?)", params![item, original_path.as_str()]).map(drop)
    }

    pub fn unmark_deleted(self, item: Id) -> Result<()> {
        self.run("DELETE FROM trash WHERE item = ?", [item]).map(drop)
    }
}
