//! Creates the file, or brings it up to this release's format.

use std::{
    fs::{self, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use super::{Db, documents, transact};
use crate::{Error, Result};

const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/001-initial.sql")),
    M::up(include_str!("migrations/002-documents.sql")),
];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"cmsb");
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Gives the file's absolute path, a connection to it, and the repository's id.
pub fn prepare(
    file: &Path,
    seed: impl FnOnce(Db) -> Result<()>,
) -> Result<(PathBuf, Connection, String)> {
    let place = |error: Error| Error {
        detail: format!("Cannot open {}. {error}", file.display()),
        ..error
    };
    let (file, _lock) = create_and_lock(file).map_err(|error| {
        place(Error::unavailable(format!("Check data_dir and its permissions: {error}.")))
    })?;
    let mut connection = connect(&file).map_err(place)?;
    migrate(&mut connection).map_err(place)?;
    documents::index_backlog(&mut connection).map_err(place)?;
    let id = transact(&mut connection, TransactionBehavior::Immediate, |db| {
        db.drop_dead_uploads()?;
        if let Some(id) = db.first("SELECT id FROM repository", [], |row| row.get(0))? {
            return Ok(id);
        }
        let id = uuid::Uuid::new_v4().to_string();
        db.run("INSERT INTO repository VALUES (?)", [&id])?;
        seed(db).map(|()| id)
    });
    Ok((file, connection, id.map_err(place)?))
}

pub fn connect(file: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(96);
    // On macOS, a commit reaches the disk only with fullfsync.
    connection.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = 16777216",
    )?;
    Ok(connection)
}

pub fn refuse_newer_format(db: Db) -> Result<()> {
    let format: u32 = db.one("PRAGMA user_version", [], |row| row.get(0))?;
    if format as usize > MIGRATIONS.len() {
        return Err(Error::unavailable(format!(
            "The embedded repository was written by a newer release of cms-bridge (format \
             {format}; this one knows up to {}). Upgrade cms-bridge, or choose another data_dir.",
            MIGRATIONS.len()
        )));
    }
    Ok(())
}

/// Processes open the file in turn, since neither the switch to WAL nor a migration is safe
/// against another start. The lock is on a file of its own: closing any handle to the database
/// would drop the locks that SQLite holds on it in this process.
fn create_and_lock(file: &Path) -> io::Result<(PathBuf, File)> {
    let file = std::path::absolute(file)?;
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut private = OpenOptions::new();
    private.create(true).append(true).read(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    let lock = private.open(file.with_added_extension("lock"))?;
    lock.lock()?;
    if !file.try_exists()? {
        // SQLite gives its side files the same mode.
        private.open(&file)?;
    }
    Ok((file, lock))
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let db = Db(connection);
    let application: i32 = db.one("PRAGMA application_id", [], |row| row.get(0))?;
    let is_empty = db.first("SELECT 1 FROM sqlite_schema", [], |_| Ok(()))?.is_none();
    if application != APPLICATION_ID && !is_empty {
        return Err(Error::unavailable(
            "It is another program's database. Move it away, or choose another data_dir.",
        ));
    }
    refuse_newer_format(db)?;
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        other => Error::failed(format!("Its format could not be upgraded: {other}.")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_migrations_apply_to_an_empty_database() {
        assert_eq!(Migrations::from_slice(MIGRATIONS).validate(), Ok(()));
    }

    #[test]
    fn commits_are_flushed_past_the_cache_of_the_drive() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let connection = connect(file.path()).unwrap();
        assert_eq!(Db(&connection).one("PRAGMA fullfsync", [], |row| row.get(0)), Ok(true));
    }
}
