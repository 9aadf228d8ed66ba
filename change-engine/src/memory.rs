//! Bounds the memory that text takes while writes are planned, for each change and for all together.

use std::{
    sync::{Arc, LazyLock},
    thread::available_parallelism,
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::{Problem, Result};

/// The text that one change may read and produce, which it keeps until it ends.
const CHANGE_BYTES: usize = 40 << 20;
const ALL_CHANGES_BYTES: usize = 2 * CHANGE_BYTES;
/// For work that ends in a moment, such as editing or comparing the text of a file.
const WORKING_BYTES: usize = 96 << 20;

#[derive(Clone)]
pub struct Memory {
    kept: Arc<Semaphore>,
    working: Arc<Semaphore>,
}

impl Default for Memory {
    fn default() -> Self {
        let (kept, working) = (Semaphore::new(ALL_CHANGES_BYTES), Semaphore::new(WORKING_BYTES));
        Self { kept: kept.into(), working: working.into() }
    }
}

impl Memory {
    pub fn account(&self) -> Account {
        Account { memory: self.clone(), kept: Mutex::default() }
    }

    /// Waits until `bytes` more may be in use, which they then are until the permit is dropped.
    pub async fn reserve(&self, bytes: u64) -> Result<OwnedSemaphorePermit> {
        let permits = bytes.min(WORKING_BYTES as u64) as u32;
        Arc::clone(&self.working).acquire_many_owned(permits).await.map_err(|_| Problem::fault())
    }
}

/// What one change keeps. Dropping it gives that back.
pub struct Account {
    memory: Memory,
    kept: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Account {
    pub fn bytes(&self) -> usize {
        bytes_in(self.kept.lock().as_ref())
    }

    /// Refuses rather than waits, since changes that wait for each other's memory could deadlock.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        let mut kept = self.kept.lock();
        if bytes_in(kept.as_ref()) + bytes > CHANGE_BYTES {
            return Err(Problem::too_large(format!(
                "The change reads and writes over {CHANGE_BYTES} bytes of field values. Split it."
            )));
        }
        let more = Arc::clone(&self.memory.kept).try_acquire_many_owned(bytes as u32);
        let more = more.map_err(|_| {
            Problem::rate_limited(
                "Other writes hold too much text just now. Try again in a moment.",
            )
        })?;
        match &mut *kept {
            Some(kept) => kept.merge(more),
            None => *kept = Some(more),
        }
        Ok(())
    }
}

/// Runs work that could hold up the other calls on this thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    // Otherwise each step of a large change would start a thread, and each thread keeps memory.
    static TURNS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(2 + available_parallelism().map_or(2, usize::from)));
    let turn = TURNS.acquire().await;
    cms_client::tasks::blocking(move || (work(), turn).0).await.map_err(|_| Problem::fault())
}

fn bytes_in(permit: Option<&OwnedSemaphorePermit>) -> usize {
    permit.map_or(0, OwnedSemaphorePermit::num_permits)
}
