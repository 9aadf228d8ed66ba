//! The durable record of changes, and the locks of all processes that share it.
//!
//! It stores and finds rows. It does not know what the JSON in them means.

mod blobs;
mod claims;
mod connect;
mod conversion;
mod database;
mod events;
mod listing;
mod liveness;
mod locks;
mod pruning;
mod rows;
mod steps;
#[cfg(test)]
mod tests;
mod transaction;
mod writer;

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::{
    blobs::NEW_BYTES,
    claims::{Claim, Claims, keys_above},
    connect::{Location, private_folder},
    conversion::Converter,
    events::{Delivery, Event},
    listing::ChangeFilter,
    locks::{LONGEST_WAIT, Lock, Orphan},
    rows::{
        ChangeRow, Decision, EditGroup, Header, Hold, PlanRecord, ReceiptRow, SetRecord, Status,
        first_id_at,
    },
    steps::{Outcome, Outcomes, RemarkKind, StepFilter, StepRow},
    transaction::Transaction,
};
use self::{
    database::{Connection, Row, Statement, sql, unavailable},
    liveness::Process,
    writer::{Job, Writer},
};
use crate::problem::{Problem, Result};

const READERS: usize = 4;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Journal(Arc<Shared>);

struct Shared {
    location: Location,
    idle_readers: Mutex<Vec<Connection>>,
    reads: Semaphore,
    writer: Writer,
    process: Process,
    /// This process's locks by holder, each with what is cancelled on its release.
    held: Mutex<HashMap<String, CancellationToken>>,
    releases: TaskTracker,
    runtime: Handle,
}

impl Journal {
    /// Its connections and tasks live on `runtime`.
    pub async fn open(location: Location, runtime: &Handle, convert: Converter) -> Result<Self> {
        let opening = runtime.spawn(async move {
            let process = match &location {
                Location::Folder(folder) => {
                    Process::with_file_in(private_folder(folder, "processes")?)?
                }
                Location::Postgres(_) => Process::in_postgres(),
            };
            location.run(location.clone().migrate()).await?;
            let journal = Self(Arc::new(Shared {
                writer: Writer::start(location.clone(), process.id).await?,
                location,
                idle_readers: Mutex::default(),
                reads: Semaphore::new(READERS),
                process,
                held: Mutex::default(),
                releases: TaskTracker::new(),
                runtime: Handle::current(),
            }));
            journal.convert_steps(convert).await?;
            Ok(journal)
        });
        opening.await.map_err(|_| Problem::fault())?
    }

    pub async fn check(&self) -> Result<()> {
        self.0.writer.check().await
    }

    /// Whether a process that seems dead is sure to be. With PostgreSQL, it may only have lost its
    /// connection.
    pub fn is_sure_of_deaths(&self) -> bool {
        self.0.process.has_file()
    }

    /// Waits, briefly, for locks to be released. Those that are not die with the process.
    pub async fn drain(&self) {
        self.0.releases.close();
        let _ = tokio::time::timeout(Duration::from_secs(2), self.0.releases.wait()).await;
    }

    async fn read(&self, statement: Statement) -> Result<Vec<Row>> {
        let shared = Arc::clone(&self.0);
        let reading = async move {
            let _turn = shared.reads.acquire().await;
            let reading = shared.location.run(Arc::clone(&shared).query(statement));
            tokio::time::timeout(READ_TIMEOUT, reading).await.map_err(unavailable)?
        };
        // On the journal's runtime, since a connection belongs to the runtime that opens it.
        self.0.runtime.spawn(reading).await.map_err(|_| Problem::fault())?
    }
}

impl Shared {
    /// An idle connection may have been lost, so a failure on one is tried again on a new one.
    async fn query(self: Arc<Self>, statement: Statement) -> Result<Vec<Row>> {
        let mut idle = self.idle_readers.lock().pop();
        loop {
            let is_new = idle.is_none();
            let mut connection = match idle.take() {
                Some(connection) => connection,
                None => self.location.connect().await?,
            };
            let rows = connection.query(&statement).await;
            if rows.is_ok() {
                self.idle_readers.lock().push(connection);
            }
            if rows.is_ok() || is_new {
                return rows;
            }
        }
    }
}
