//! Whether a process is alive. Each holds something that ends with it, however it ends: a lock on
//! a file beside SQLite, or an advisory lock on its PostgreSQL connection.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Journal, sql, unavailable};
use crate::problem::Result;

/// The owner of a lock that its process has let go of.
pub const NOBODY: i64 = 0;

pub struct Process {
    pub id: i64,
    mark: Option<(PathBuf, File)>,
}

impl Process {
    pub fn with_file_in(folder: PathBuf) -> Result<Self> {
        let id = new_id();
        let file = File::create(folder.join(id.to_string())).map_err(unavailable)?;
        file.lock().map_err(unavailable)?;
        Ok(Self { id, mark: Some((folder, file)) })
    }

    /// The writer takes the advisory lock when it connects.
    pub fn in_postgres() -> Self {
        Self { id: new_id(), mark: None }
    }

    pub fn has_file(&self) -> bool {
        self.mark.is_some()
    }

    /// Deletes the files of dead processes. A new file may not be locked yet, so it is left.
    pub fn sweep(&self) {
        let Some((folder, _)) = &self.mark else { return };
        for file in fs::read_dir(folder).into_iter().flatten().flatten() {
            let age = file.metadata().and_then(|about| about.modified()).map(|at| at.elapsed());
            let is_old = matches!(age, Ok(Ok(age)) if age > Duration::from_secs(60));
            if is_old && matches!(is_locked(&file.path()), Ok(false)) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}

impl Journal {
    pub(super) async fn is_alive(&self, owner: i64) -> Result<bool> {
        match &self.0.process.mark {
            _ if owner == NOBODY => Ok(false),
            Some((folder, _)) => is_locked(&folder.join(owner.to_string())).map_err(unavailable),
            None => {
                let probe = sql!("SELECT pg_try_advisory_xact_lock_shared($1)::text", owner);
                Ok(self.read(probe).await?[0].text(0)? == "false")
            }
        }
    }
}

fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) | Ok(Err(TryLockError::Error(error))) => Err(error),
    }
}

fn new_id() -> i64 {
    uuid::Uuid::new_v4().as_u64_pair().1.cast_signed() & i64::MAX | 1
}
