//! Files' bytes, in chunks.

use rusqlite::params;

use super::{Db, RowId, nodes::path_key, now};
use crate::{Error, Id, RepoPath, Result};

pub const CHUNK_BYTES: u64 = 1 << 20;

/// An upload that stored no chunk for this long has lost its process.
const DEAD_AFTER_MILLISECONDS: i64 = 10 * 60 * 1000;

#[derive(Clone, Copy)]
pub struct StoredBytes {
    pub blob: RowId,
    pub size: u64,
}

impl Db<'_> {
    /// Stores one chunk's worth. A version must refer to it before the transaction ends.
    pub fn store_bytes(self, bytes: &[u8]) -> Result<StoredBytes> {
        let blob = self.new_blob()?;
        self.insert_chunk(blob, 0, bytes)?;
        Ok(StoredBytes { blob, size: bytes.len() as u64 })
    }

    pub fn chunk(self, blob: RowId, start: u64) -> Result<Vec<u8>> {
        let sql = "SELECT bytes FROM chunks WHERE blob = ? AND start = ?";
        self.first(sql, [blob, start.cast_signed()], |row| row.get(0))?.ok_or_else(|| {
            Error::conflict("The file was replaced or deleted while it was read. Read it again.")
        })
    }

    /// Whole chunks, until there are at least `length` bytes or no more.
    pub(super) fn start_of(self, stored: StoredBytes, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(stored.size.min(length) as usize);
        while (bytes.len() as u64) < stored.size.min(length) {
            bytes.extend(self.chunk(stored.blob, bytes.len() as u64)?);
        }
        Ok(bytes)
    }

    /// Begins a blob that is written over several transactions.
    pub fn begin_upload(self, user: Id, path: &RepoPath) -> Result<RowId> {
        self.drop_dead_uploads()?;
        let blob = self.new_blob()?;
        let sql = "INSERT INTO uploads VALUES (?, ?, ?, ?)";
        self.run(sql, params![blob, user, path_key(path), now()])?;
        Ok(blob)
    }

    pub fn continue_upload(self, blob: RowId, start: u64, bytes: &[u8]) -> Result<()> {
        still_open(self.run("UPDATE uploads SET touched_at = ? WHERE blob = ?", [now(), blob])?)?;
        self.insert_chunk(blob, start, bytes)
    }

    /// A version must refer to the blob before the transaction ends.
    pub fn finish_upload(self, blob: RowId) -> Result<()> {
        still_open(self.run("DELETE FROM uploads WHERE blob = ?", [blob])?)
    }

    pub fn drop_upload(self, blob: RowId) -> Result<()> {
        self.drop_uploads("blob = ?", [blob])
    }

    pub fn drop_uploads_to(self, user: Id, path: &RepoPath) -> Result<()> {
        self.drop_uploads("user = ? AND path_key = ?", params![user, path_key(path)])
    }

    pub(super) fn drop_dead_uploads(self) -> Result<()> {
        self.drop_uploads("touched_at < ?", [now() - DEAD_AFTER_MILLISECONDS])
    }

    fn drop_uploads(self, which: &str, params: impl rusqlite::Params) -> Result<()> {
        let sql = format!("DELETE FROM blobs WHERE id IN (SELECT blob FROM uploads WHERE {which})");
        self.run(&sql, params).map(drop)
    }

    fn new_blob(self) -> Result<RowId> {
        self.insert("INSERT INTO blobs DEFAULT VALUES", [])
    }

    fn insert_chunk(self, blob: RowId, start: u64, bytes: &[u8]) -> Result<()> {
        let sql = "INSERT INTO chunks VALUES (?, ?, ?)";
        self.run(sql, params![blob, start.cast_signed(), bytes]).map(drop)
    }
}

fn still_open(uploads: usize) -> Result<()> {
    if uploads == 0 {
        return Err(Error::conflict(
            "The upload was abandoned. Nothing was changed. Send it again.",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Files, embedded::Repository};

    #[tokio::test]
    async fn the_chunks_of_an_upload_go_once_it_is_abandoned_or_dead() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Repository::open(&folder.path().join("repository.db"), None).unwrap();
        let path = |name| RepoPath::root().join(name);
        let repository = open();
        let begun = repository.database.write(move |db| {
            let blobs = ["abandoned", "dead", "running"].map(|name| {
                let blob = db.begin_upload(1, &path(name)).unwrap();
                db.continue_upload(blob, 0, b"half").unwrap();
                blob
            });
            db.run("UPDATE uploads SET touched_at = 0 WHERE blob = ?", [blobs[1]]).map(|_| blobs)
        });
        let blobs = begun.await.unwrap();

        repository.as_user(None).abandon_upload(&path("Abandoned")).await.unwrap();
        let reopened = open();

        let left = reopened.database.write(move |db| {
            Ok(blobs.map(|blob| (db.chunk(blob, 0).is_ok(), db.finish_upload(blob).is_ok())))
        });
        assert_eq!(left.await.unwrap(), [(false, false), (false, false), (true, true)]);
    }
}
