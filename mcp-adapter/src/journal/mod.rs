//! The durable record of changes, and the locks of all processes that share it.
//!
//! It stores and finds rows. What a change means is for `changes` to know.

mod blobs;
mod connect;
mod listing;
mod liveness;
mod locks;
mod rows;
#[cfg(test)]
mod tests;
mod writer;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use sqlx::{AnyPool, Row, any::AnyRow};
use tokio::runtime::Handle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::{
    connect::{Location, private_folder},
    listing::Filter,
    locks::{Claim, Lock, Orphan},
    rows::{ChangeRow, EntryRow, ReceiptRow, Status, Transaction},
};
use self::{
    liveness::Process,
    writer::{Job, Statement, Writer, sql},
};
use crate::{Problem, Result, call::fault};

#[derive(Clone)]
pub struct Journal(Arc<Shared>);

struct Shared {
    readers: AnyPool,
    writer: Writer,
    process: Process,
    /// This process's locks by holder, each with what is cancelled on its release.
    held: Mutex<HashMap<String, CancellationToken>>,
    releases: TaskTracker,
    runtime: Handle,
}

impl Journal {
    /// Its connections and tasks live on `runtime`.
    pub async fn open(location: Location, runtime: &Handle) -> Result<Self> {
        let opening = runtime.spawn(async move {
            let (readers, process) = location.prepare().await?;
            Ok(Self(Arc::new(Shared {
                readers,
                writer: Writer::start(location, process.id).await?,
                process,
                held: Mutex::default(),
                releases: TaskTracker::new(),
                runtime: Handle::current(),
            })))
        });
        opening.await.map_err(|_| fault())?
    }

    pub async fn check(&self) -> Result<()> {
        let touch = sql!("UPDATE locks SET owner = owner WHERE holder = ''");
        self.0.writer.run(Job::lazy(vec![touch])).await.map(drop)
    }

    /// Waits, briefly, for locks to be released. Those that are not die with the process.
    pub async fn drain(&self) {
        self.0.releases.close();
        let _ = tokio::time::timeout(Duration::from_secs(2), self.0.releases.wait()).await;
    }

    /// Deletes what is older than `retention`, but for changes that are still pending.
    pub async fn prune(&self, retention: Duration) -> Result<()> {
        let cutoff = jiff::Timestamp::now().as_millisecond().unsigned_abs();
        let cutoff =
            cutoff.saturating_sub(u64::try_from(retention.as_millis()).unwrap_or(u64::MAX));
        let first_kept = uuid::Builder::from_unix_timestamp_millis(cutoff, &[0; 10]);
        let first_kept = first_kept.into_uuid().to_string();
        while self.prune_some(&first_kept).await? {}
        self.0.process.sweep();
        Ok(())
    }

    /// A little at a time, so that writes do not wait long. Whether there may be more.
    async fn prune_some(&self, first_kept: &str) -> Result<bool> {
        const IS_OVER: &str =
            "change_id < $1 AND change_id NOT IN (SELECT id FROM changes WHERE status = 'pending')";
        let oldest =
            format!("SELECT change_id, position, part FROM blobs WHERE {IS_OVER} LIMIT 16");
        let some_bytes =
            format!("DELETE FROM blobs WHERE (change_id, position, part) IN ({oldest})");
        let job = Job { guard: Some(sql!(some_bytes, first_kept)), ..Job::lazy(Vec::new()) };
        if self.0.writer.run(job).await? {
            return Ok(true);
        }
        let next =
            format!("SELECT change_id FROM entries WHERE {IS_OVER} ORDER BY 1 LIMIT 1 OFFSET 2000");
        let rows = self.read(sql!(next, first_kept)).await?;
        let next = rows.first().map(|row| row.try_get::<String, _>(0)).transpose()?;
        // A character more makes the bound take in that change too.
        let bound = next.as_ref().map_or(first_kept.to_owned(), |id| format!("{id}~"));
        let statements = vec![
            sql!(
                "UPDATE tallies SET count = count - (
                     SELECT COUNT(*) FROM changes
                     WHERE id < $1 AND status <> 'pending' AND repository = tallies.repository
                         AND caller = tallies.caller AND roots = tallies.roots)",
                &bound
            ),
            sql!("DELETE FROM changes WHERE id < $1 AND status <> 'pending'", &bound),
            sql!(format!("DELETE FROM entries WHERE {IS_OVER}"), &bound),
            sql!(format!("DELETE FROM receipts WHERE {IS_OVER}"), &bound),
        ];
        self.0.writer.run(Job::lazy(statements)).await?;
        Ok(next.is_some())
    }

    async fn read(&self, statement: Statement) -> Result<Vec<AnyRow>> {
        let readers = self.0.readers.clone();
        // On the journal's runtime, since a connection belongs to the runtime that opens it.
        let rows = self.0.runtime.spawn(async move { statement.query().fetch_all(&readers).await });
        Ok(rows.await.map_err(|_| fault())??)
    }
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        unavailable(error)
    }
}

/// The cause goes to the log alone, since it can name hosts and files.
fn unavailable<Cause: std::fmt::Display>(cause: Cause) -> Problem {
    tracing::error!(%cause, "the journal failed");
    Problem::journal_unavailable(
        "The journal cannot be used, and no write is sent without it. Check data_dir or \
         journal.url; the bridge's log has the cause.",
    )
}
