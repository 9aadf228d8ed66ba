//! Where the journal is, and all that differs between SQLite and PostgreSQL on the way there.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{AnyConnection, AnyPool, Connection, Executor, any::AnyPoolOptions};

use super::{liveness::Process, unavailable};
use crate::{Problem, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const FILE_NAME: &str = "journal.db";

#[derive(Clone)]
pub enum Location {
    /// SQLite, in this data folder.
    Folder(PathBuf),
    Postgres(SecretString),
}

impl Location {
    pub fn may_exist(&self) -> bool {
        match self {
            Self::Folder(folder) => folder.join(FILE_NAME).exists(),
            Self::Postgres(_) => true,
        }
    }

    /// Makes or migrates the journal. Gives connections for reading, and this process's mark in it.
    pub(super) async fn prepare(&self) -> Result<(AnyPool, Process)> {
        sqlx::any::install_default_drivers();
        let (process, migrations, _one_at_a_time) = match self {
            Self::Folder(folder) => {
                let marks = private_folder(folder, "processes")?;
                let folder = folder.clone();
                let turn = tokio::task::spawn_blocking(move || take_turn_to_migrate(&folder));
                let turn = turn.await.map_err(unavailable)?.map_err(unavailable)?;
                (Process::with_file_in(marks)?, sqlx::migrate!("migrations/sqlite"), Some(turn))
            }
            Self::Postgres(_) => {
                (Process::in_postgres(), sqlx::migrate!("migrations/postgres"), None)
            }
        };
        let mut connection = self.connect().await?;
        migrations.run_direct(None, &mut connection, false).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::VersionMissing(_) => Problem::journal_unavailable(
                "The journal was written by a newer cms-bridge. Upgrade this one.",
            ),
            other => unavailable(other),
        })?;
        connection.close().await?;
        let readers = AnyPoolOptions::new()
            .max_connections(4)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(matches!(self, Self::Postgres(_)))
            .connect_lazy(&self.url())?;
        Ok((readers, process))
    }

    /// A connection for writing.
    pub(super) async fn connect(&self) -> Result<AnyConnection> {
        let url = self.url();
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, AnyConnection::connect(&url));
        let mut connection = connecting.await.map_err(unavailable)??;
        let settings = match self {
            Self::Folder(_) => {
                "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON"
            }
            // Without keep-alives, the locks of a machine that vanished would last for hours.
            Self::Postgres(_) => {
                "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;
                 SET tcp_keepalives_count = 3; SET idle_in_transaction_session_timeout = '15s'"
            }
        };
        connection.execute(settings).await?;
        Ok(connection)
    }

    /// Begins a transaction that has the journal to itself, so that tickets appear in order.
    pub(super) fn begin(&self, durable: bool) -> &'static str {
        match (self, durable) {
            (Self::Folder(_), true) => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
            (Self::Folder(_), false) => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
            (Self::Postgres(_), true) => "BEGIN; SELECT pg_advisory_xact_lock(1, 1)::text",
            (Self::Postgres(_), false) => {
                "BEGIN; SET LOCAL synchronous_commit = off; SELECT pg_advisory_xact_lock(1, 1)::text"
            }
        }
    }

    fn url(&self) -> String {
        match self {
            Self::Folder(folder) => {
                let file = folder.join(FILE_NAME);
                let file =
                    utf8_percent_encode(&file.to_string_lossy(), NON_ALPHANUMERIC).to_string();
                format!("sqlite:{file}")
            }
            Self::Postgres(url) => url.expose_secret().to_owned(),
        }
    }
}

/// sqlx does not keep two processes from migrating one SQLite file at once.
fn take_turn_to_migrate(folder: &Path) -> io::Result<File> {
    let turn = private_file().create(true).open(folder.join("journal.lock"))?;
    turn.lock()?;
    // Only a new one: closing a file that SQLite has open in this process would drop its locks.
    match private_file().create_new(true).open(folder.join(FILE_NAME)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(turn),
    }
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true);
    options
}

/// A folder within the data folder that only its owner can enter.
pub fn private_folder(data_dir: &Path, name: &str) -> Result<PathBuf> {
    let folder = data_dir.join(name);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder).map_err(unavailable)?;
    Ok(folder)
}
