//! The tables, and the SQL that reads and writes them.

mod blobs;
mod database;
mod documents;
mod entries;
mod index;
mod nodes;
mod open;
mod record;
mod sources;
mod trash;
mod versions;
mod words;

pub use blobs::{CHUNK_BYTES, StoredBytes};
pub use database::{Database, interrupted};
pub use documents::DocumentText;
pub use nodes::Node;
pub use record::{Record, bare_link};
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Params, Row, TransactionBehavior, types::Type,
};
use serde::de::DeserializeOwned;
pub use sources::Source;
pub use versions::{Save, Snapshot, Stamp};

use crate::{Error, Result};

/// The id of a row that is not an item.
pub type RowId = i64;

/// A connection within a transaction.
#[derive(Clone, Copy)]
pub struct Db<'a>(&'a Connection);

impl Db<'_> {
    /// Gives the number of rows changed.
    fn run(self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    /// Gives the new row's id.
    fn insert(self, sql: &str, params: impl Params) -> Result<RowId> {
        Ok(self.0.prepare_cached(sql)?.insert(params)?)
    }

    fn one<T>(self, sql: &str, params: impl Params, read: ReadRow<T>) -> Result<T> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read)?)
    }

    fn first<T>(self, sql: &str, params: impl Params, read: ReadRow<T>) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(self, sql: &str, params: impl Params, read: ReadRow<T>) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

fn transact<T>(
    connection: &mut Connection,
    behavior: TransactionBehavior,
    work: impl FnOnce(Db) -> Result<T>,
) -> Result<T> {
    let transaction = connection.transaction_with_behavior(behavior)?;
    let outcome = work(Db(&transaction))?;
    transaction.commit()?;
    Ok(outcome)
}

type ReadRow<T> = fn(&Row) -> rusqlite::Result<T>;

fn damaged(
    column: usize,
    error: impl std::error::Error + Send + Sync + 'static,
) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(error))
}

fn json_at<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| damaged(column, error))
}

fn time_at(row: &Row, column: usize) -> rusqlite::Result<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(row.get(column)?).map_err(|error| damaged(column, error))
}

fn count_at(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::unsigned_abs)
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("maps with text keys always serialise")
}

/// In milliseconds, as the tables hold times.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        tracing::error!(%error, "the embedded repository failed");
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::unavailable(
                "Another process keeps the embedded repository busy. Nothing was changed. Try again.",
            ),
            Some(ErrorCode::DiskFull) => Self::unavailable(
                "The disk that holds the embedded repository is full. Nothing was changed.",
            ),
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
                Self::unavailable(
                    "The embedded repository's file cannot be opened for writing. Check data_dir \
                     and its permissions.",
                )
            }
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Self::failed(
                "The embedded repository's file is damaged. Restore it from a backup, or move it \
                 away to start afresh.",
            ),
            _ => Self::failed("The embedded repository failed. The bridge's log has the cause."),
        }
    }
}
