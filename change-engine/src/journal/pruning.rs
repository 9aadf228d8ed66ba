//! Deleting changes, a little at a time, so that writes do not wait long.

use std::time::Duration;

use jiff::Timestamp;

use super::{Job, Journal, Statement, first_id_at, sql};
use crate::problem::Result;

/// Each table whose rows belong to a change: its key, and how many rows are deleted at once.
const PARTS: [(&str, &str, u32); 4] = [
    ("blobs", "change_id, position, part", 16),
    ("steps", "change_id, position", 2000),
    ("remarks", "change_id, kind, number", 2000),
    ("receipts", "key", 2000),
];

impl Journal {
    /// Deletes the changes that ended more than `retention` ago.
    pub async fn prune(&self, retention: Duration) -> Result<()> {
        const IS_OVER: &str =
            "id < $1 AND touched_at < $2 AND status NOT IN ('planned', 'proposed', 'pending')";
        let cutoff = Timestamp::now().checked_sub(retention).unwrap_or_default();
        let (first_kept, cutoff) = (first_id_at(cutoff), cutoff.as_millisecond());
        let some = format!("SELECT id FROM changes WHERE {IS_OVER} ORDER BY id LIMIT 2000");
        let uncount = format!(
            "UPDATE tallies SET count = count - (
                 SELECT COUNT(*) FROM changes WHERE id IN ({some})
                     AND repository = tallies.repository AND caller = tallies.caller
                     AND roots = tallies.roots)"
        );
        let delete = format!("DELETE FROM changes WHERE id IN ({some})");
        while !self.read(sql!(some.clone(), &first_kept, cutoff)).await?.is_empty() {
            let statements = [&uncount, &delete].map(|it| sql!(it.clone(), &first_kept, cutoff));
            self.0.writer.run(Job::lazy(statements.into())).await?;
        }
        let is_left = "change_id < $1 AND change_id NOT IN (SELECT id FROM changes WHERE id < $1)";
        self.delete_parts(is_left, &first_kept).await?;
        self.delete_while_any(sql!("DELETE FROM events WHERE id < $1", &first_kept)).await?;
        self.0.process.sweep();
        Ok(())
    }

    /// Deletes a plan that was stored in part, and will not run.
    pub async fn discard_plan(&self, change_id: &str) -> Result<()> {
        self.delete_parts("change_id = $1", change_id).await?;
        self.delete_while_any(sql!("DELETE FROM changes WHERE id = $1", change_id)).await
    }

    async fn delete_parts(&self, test: &str, parameter: &str) -> Result<()> {
        for (table, key, limit) in PARTS {
            let some = format!("SELECT {key} FROM {table} WHERE {test} LIMIT {limit}");
            let delete = format!("DELETE FROM {table} WHERE ({key}) IN ({some})");
            self.delete_while_any(sql!(delete, parameter)).await?;
        }
        Ok(())
    }

    async fn delete_while_any(&self, delete: Statement) -> Result<()> {
        while self.0.writer.run(Job::checked(delete.clone())).await? {}
        Ok(())
    }
}
