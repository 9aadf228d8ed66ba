//! What uploads have left in the CMS, kept in `data_dir`. It tells a file that is unchanged, or that
//! someone has edited, without a download, and says what `--delete` may trash.

use std::{collections::HashMap, path::Path, time::Duration};

use change_engine::StepEffect;
use cms_client::{Digest, Id, Item, RepoPath};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::{Caller, Code, Problem, Result, Status};

const FORMAT: u32 = 1;
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS places (
        repository TEXT NOT NULL,
        path_key TEXT NOT NULL,
        item_id INTEGER NOT NULL,
        revision TEXT NOT NULL,
        size INTEGER,
        sha256 TEXT,
        source TEXT,
        -- The id of the change that it comes from, or one made at that time. Ids sort by time.
        since TEXT NOT NULL,
        PRIMARY KEY (repository, path_key)
    ) WITHOUT ROWID;
    -- The changes whose steps may not all be in places yet.
    CREATE TABLE IF NOT EXISTS open_changes (
        repository TEXT NOT NULL,
        change_id TEXT NOT NULL,
        source TEXT NOT NULL,
        PRIMARY KEY (repository, change_id)
    ) WITHOUT ROWID;
    PRAGMA user_version = 1;";
const COLUMNS: &str =
    "SELECT item_id, revision, size, sha256, source, path_key FROM places WHERE repository = ?1";

/// What an upload last knew to be at a path. It stays when the item goes, since an undo may bring
/// that back.
#[derive(Clone)]
pub struct Remembered {
    pub id: Id,
    /// At which the file had these bytes.
    pub revision: String,
    /// A folder has none.
    pub digest: Option<Digest>,
    /// The upload that put it there. None for a file that was only found to be the same.
    pub source: Option<String>,
}

/// A file and a folder that have had one path are remembered apart.
pub fn key_of(item: &Item) -> String {
    key_at(&item.path, item)
}

fn key_at(path: &RepoPath, item: &Item) -> String {
    path.key() + if item.size.is_some() { "" } else { "/" }
}

pub struct Memory {
    database: Mutex<Connection>,
    repository: String,
}

impl Memory {
    pub fn open(data_dir: &Path, repository: String) -> Result<Self> {
        let database = Connection::open(data_dir.join("uploads.db")).map_err(unusable)?;
        database.busy_timeout(Duration::from_secs(60)).map_err(unusable)?;
        match database
            .pragma_query_value(None, "user_version", |row| row.get(0))
            .map_err(unusable)?
        {
            0 => database.execute_batch(TABLES).map_err(unusable)?,
            FORMAT => {}
            _ => return Err(unusable("a later release has written it")),
        }
        Ok(Self { database: database.into(), repository })
    }

    /// By [`key_of`], what is known at and below `top`.
    pub fn within(&self, top: &RepoPath) -> Result<HashMap<String, Remembered>> {
        // The character 0 is the one that follows the slash.
        let query = format!(
            "{COLUMNS} AND (path_key = ?2 OR path_key >= ?2 || '/' AND path_key < ?2 || '0')"
        );
        let database = self.database.lock();
        let mut statement = database.prepare(&query).map_err(unusable)?;
        let rows = statement
            .query_map([&self.repository, &top.key()], |it| Ok((it.get(5)?, remembered(it)?)));
        rows.and_then(Iterator::collect).map_err(unusable)
    }

    /// Stores what was read from the CMS just now.
    pub fn learn(&self, places: Vec<(String, Remembered)>) -> Result<()> {
        self.put(places, &uuid::Uuid::now_v7().to_string())
    }

    pub fn add_change(&self, change_id: &str, source: &str) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO open_changes VALUES (?1, ?2, ?3)";
        self.database
            .lock()
            .execute(insert, [&self.repository, change_id, source])
            .map(drop)
            .map_err(unusable)
    }

    /// Takes in what the journal has of earlier uploads. A proposal's steps run long after its command.
    pub async fn catch_up(&self, caller: &Caller) -> Result<()> {
        for (change_id, source) in self.open_changes().map_err(unusable)? {
            let mut places = HashMap::new();
            let mut add = |step: StepEffect| {
                let (id, revision, first) =
                    (step.item.id, step.item.revision.clone(), key_at(step.first_path, step.item));
                let now = if step.makes_item || step.bytes.is_some() {
                    Remembered {
                        id,
                        revision,
                        digest: step.bytes.cloned(),
                        source: Some(source.clone()),
                    }
                } else {
                    let before = places
                        .get(&first)
                        .cloned()
                        .map_or_else(|| self.get(&first), |it| Ok(Some(it)))?;
                    let Some(before) = before.filter(|it: &Remembered| it.id == id) else {
                        return Ok(());
                    };
                    // Otherwise someone may have replaced the bytes just before the step.
                    Remembered {
                        revision: if step.is_pinned { revision } else { String::new() },
                        ..before
                    }
                };
                places.insert(key_of(step.item), now);
                Ok(())
            };
            let is_open = match caller.actor.each_effect(&change_id, &mut add).await {
                Err(problem) if problem.code == Code::NotFound => false,
                status => matches!(status?, Status::Pending | Status::Proposed | Status::Unknown),
            };
            self.put(places.into_iter().collect(), &change_id)?;
            if !is_open {
                let delete = "DELETE FROM open_changes WHERE repository = ?1 AND change_id = ?2";
                self.database
                    .lock()
                    .execute(delete, [&self.repository, &change_id])
                    .map_err(unusable)?;
            }
        }
        Ok(())
    }

    fn open_changes(&self) -> rusqlite::Result<Vec<(String, String)>> {
        let select =
            "SELECT change_id, source FROM open_changes WHERE repository = ?1 ORDER BY change_id";
        self.database
            .lock()
            .prepare(select)?
            .query_map([&self.repository], |row| row.try_into())?
            .collect()
    }

    fn get(&self, key: &str) -> Result<Option<Remembered>> {
        let select = format!("{COLUMNS} AND path_key = ?2");
        self.database
            .lock()
            .query_row(&select, [&self.repository, key], remembered)
            .optional()
            .map_err(unusable)
    }

    fn put(&self, places: Vec<(String, Remembered)>, since: &str) -> Result<()> {
        let insert =
            "INSERT OR REPLACE INTO places SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE NOT EXISTS
            (SELECT 1 FROM places WHERE repository = ?1 AND path_key = ?2 AND since > ?8)";
        let write = || {
            let mut database = self.database.lock();
            let transaction =
                database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            for (key, Remembered { id, revision, digest, source }) in places {
                let (size, sha256) = digest.map(|it| (it.size as i64, it.sha256)).unzip();
                let values =
                    params![self.repository, key, id, revision, size, sha256, source, since];
                transaction.prepare_cached(insert)?.execute(values)?;
            }
            transaction.commit()
        };
        write().map_err(unusable)
    }
}

fn remembered(row: &Row) -> rusqlite::Result<Remembered> {
    let bytes = Option::zip(row.get::<_, Option<i64>>(2)?, row.get(3)?);
    let digest = bytes.map(|(size, sha256)| Digest { size: size.unsigned_abs(), sha256 });
    Ok(Remembered { id: row.get(0)?, revision: row.get(1)?, digest, source: row.get(4)? })
}

fn unusable(cause: impl std::fmt::Display) -> Problem {
    Problem::journal_unavailable(format!("uploads.db in data_dir cannot be used: {cause}."))
}
