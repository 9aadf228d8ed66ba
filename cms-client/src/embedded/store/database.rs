//! Runs transactions off the async threads: writes one at a time, reads beside them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use tokio::{sync::Semaphore, task::JoinError};

use super::{Db, open, transact};
use crate::{
    Error, Result,
    tasks::{Boxed, blocking, unboxed},
};

const MOST_READERS: usize = 8;

/// Boxed, so that the code around a transaction is compiled once and not for each caller.
type Work = Box<dyn FnOnce(Db) -> Result<Boxed> + Send>;

pub struct Database {
    file: PathBuf,
    /// Writers queue here rather than on blocking threads, which readers need too.
    writer: Arc<tokio::sync::Mutex<Connection>>,
    idle_readers: Mutex<Vec<Connection>>,
    reader_slots: Arc<Semaphore>,
}

impl Database {
    /// Also gives the repository's id. `seed` runs once in the life of the file.
    pub fn open(file: &Path, seed: impl FnOnce(Db) -> Result<()>) -> Result<(Self, String)> {
        let (file, writer, id) = open::prepare(file, seed)?;
        let database = Self {
            file,
            writer: Arc::new(writer.into()),
            idle_readers: Mutex::default(),
            reader_slots: Arc::new(Semaphore::new(MOST_READERS)),
        };
        Ok((database, id))
    }

    /// `work` sees one moment of the repository.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_boxed(Box::new(move |db| Ok(Box::new(work(db)?)))).await.map(unboxed)
    }

    /// All of `work` is on disk when this succeeds, and none of it when `work` fails.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write_boxed(Box::new(move |db| Ok(Box::new(work(db)?)))).await.map(unboxed)
    }

    async fn read_boxed(self: &Arc<Self>, work: Work) -> Result<Boxed> {
        let slot = Arc::clone(&self.reader_slots).acquire_owned().await;
        let this = Arc::clone(self);
        let read = move || {
            let _slot = slot;
            let idle = this.idle_readers.lock().pop();
            let mut reader = idle.map_or_else(|| open::connect(&this.file), Ok)?;
            let outcome = transact(&mut reader, TransactionBehavior::Deferred, work);
            this.idle_readers.lock().push(reader);
            outcome
        };
        blocking(read).await.map_err(interrupted)?
    }

    async fn write_boxed(&self, work: Work) -> Result<Boxed> {
        let mut writer = Arc::clone(&self.writer).lock_owned().await;
        let write = move || {
            transact(&mut writer, TransactionBehavior::Immediate, |db| {
                // A newer release may have upgraded the file while this one was running.
                open::refuse_newer_format(db)?;
                work(db)
            })
        };
        blocking(write).await.map_err(interrupted)?
    }
}

pub fn interrupted(error: JoinError) -> Error {
    tracing::error!(%error, "a task of the embedded repository ended early");
    Error::failed("The embedded repository was interrupted. See the bridge's log.")
}
