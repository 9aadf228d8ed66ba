//! Where the journal is, and all that differs between SQLite and PostgreSQL on the way there.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::FutureExt;
use secrecy::{ExposeSecret, SecretString};
use sqlx::{ConnectOptions, Executor, PgConnection, Row, postgres::PgConnectOptions};

use super::database::{Connection, Parameter, sql, unavailable};
use crate::problem::{Problem, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const FILE_NAME: &str = "journal.db";

/// Each format of the journal, as what makes it from the one before: on SQLite, and on PostgreSQL.
const MIGRATIONS: [[&str; 2]; 2] = [
    [
        include_str!("../../migrations/sqlite/0001_journal.sql"),
        include_str!("../../migrations/postgres/0001_journal.sql"),
    ],
    [
        include_str!("../../migrations/sqlite/0002_steps.sql"),
        include_str!("../../migrations/postgres/0002_steps.sql"),
    ],
];
/// Format 1 chose this table's name and columns. A release refuses a journal with unknown rows.
const APPLIED_MIGRATIONS: &str = "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
    version BIGINT PRIMARY KEY, description TEXT NOT NULL, success BOOLEAN NOT NULL,
    checksum BYTEA NOT NULL, execution_time BIGINT NOT NULL)";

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

    /// Runs `work` on this database. With SQLite, that takes a thread that may block.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        match self {
            Self::Folder(_) => {
                let done = cms_client::tasks::blocking(|| work.now_or_never()).await;
                done.ok().flatten().ok_or_else(Problem::fault)?
            }
            Self::Postgres(_) => work.await,
        }
    }

    /// Makes the journal, or brings it to the present format.
    pub(super) async fn migrate(self) -> Result<()> {
        let (dialect, _one_at_a_time) = match &self {
            Self::Folder(folder) => (0, Some(take_turn_to_open(folder).map_err(unavailable)?)),
            Self::Postgres(url) => (refuse_shared_sessions(url).await.map(|()| 1)?, None),
        };
        let mut connection = self.connect().await?;
        connection.script(self.begin(true)).await?;
        connection.script(APPLIED_MIGRATIONS).await?;
        let applied = connection.query(&sql!("SELECT version FROM _sqlx_migrations")).await?.len();
        if applied > MIGRATIONS.len() {
            return Err(Problem::journal_unavailable(
                "The journal was written by a newer cms-bridge. Upgrade this one.",
            ));
        }
        for (version, migration) in (1_u32..).zip(MIGRATIONS).skip(applied) {
            connection.script(migration[dialect]).await?;
            let record = "INSERT INTO _sqlx_migrations (version, description, success, checksum,
                execution_time) VALUES ($1, '', TRUE, $2, 0)";
            connection.execute(&sql!(record, version, Parameter::Bytes(Vec::new()))).await?;
        }
        connection.script("COMMIT").await
    }

    pub(super) async fn connect(&self) -> Result<Connection> {
        let (mut connection, settings) = match self {
            // On macOS, a commit is on disk only with fullfsync. Each connection has a cache of its
            // own, which every write by another empties, so a small one is enough.
            Self::Folder(folder) => (
                Connection::Sqlite(rusqlite::Connection::open(folder.join(FILE_NAME))?),
                "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;
                 PRAGMA fullfsync = ON; PRAGMA cache_size = -768",
            ),
            // Without keep-alives, the locks of a machine that vanished would last for hours.
            Self::Postgres(url) => (
                Connection::Postgres(connect_to_postgres(url).await?),
                "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;
                 SET tcp_keepalives_count = 3; SET idle_in_transaction_session_timeout = '15s'",
            ),
        };
        connection.script(settings).await?;
        if let Connection::Sqlite(connection) = &connection {
            connection.set_prepared_statement_cache_capacity(64);
        }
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
}

async fn connect_to_postgres(url: &SecretString) -> Result<PgConnection> {
    // PgBouncer refuses extra_float_digits, and the journal stores no floats.
    let options = url.expose_secret().parse::<PgConnectOptions>()?.extra_float_digits(None);
    Ok(tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await.map_err(unavailable)??)
}

/// A process shows that it is alive by a lock of its session, so it needs a session to itself. A
/// pooler in transaction mode gives two connections the same session, or one connection two.
async fn refuse_shared_sessions(url: &SecretString) -> Result<()> {
    async fn session(connection: &mut PgConnection) -> Result<i32> {
        Ok(connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)?)
    }
    let (mut one, mut other) = (connect_to_postgres(url).await?, connect_to_postgres(url).await?);
    let first = session(&mut one).await?;
    other.execute("BEGIN").await?;
    if session(&mut other).await? == first || session(&mut one).await? != first {
        return Err(Problem::unsupported(
            "journal.url leads to a pooler in transaction mode, where one bridge cannot tell \
             whether another is alive. Connect to PostgreSQL itself, or use session mode.",
        ));
    }
    Ok(())
}

/// Two processes must not switch a new SQLite file to WAL mode at once.
fn take_turn_to_open(folder: &Path) -> io::Result<File> {
    // Windows does not lock a file that is open only for appending.
    let turn = private_file().read(true).create(true).open(folder.join("journal.lock"))?;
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
