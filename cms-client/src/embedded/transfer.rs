//! Moves a file's bytes in and out a chunk at a time, each chunk in a transaction of its own, so
//! that a large file holds up no other call and never sits in memory.

use std::sync::Arc;

use bytes::Bytes;
use formats::file::Kind;
use futures::{StreamExt, stream};

use super::{
    Embedded,
    rules::Transaction,
    store::{CHUNK_BYTES, DocumentText, RowId, StoredBytes, interrupted},
};
use crate::{Blob, Download, Id, Item, RepoPath, Result, Version};

type Check = Box<dyn FnOnce(&Transaction) -> Result<()> + Send>;
type Attach = Box<dyn FnOnce(&Transaction, StoredBytes) -> Result<Item> + Send>;

impl Embedded {
    /// Stores `bytes` where nothing shows them, and then lets `attach` make them a file's, which
    /// is the one step that others can see. `check` refuses early what `attach` would refuse.
    pub(super) async fn upload(
        &self,
        path: RepoPath,
        bytes: &Blob,
        check: Check,
        attach: Attach,
    ) -> Result<Item> {
        let size = bytes.size();
        // Before any transaction, since a document can take seconds.
        let document = match bytes.kind().await? {
            Kind::Document => bytes.text(Kind::Document, None).await.ok().map(DocumentText::from),
            Kind::Text | Kind::Other => None,
        };
        let attach = move |tx: &Transaction, stored: StoredBytes| {
            document.map_or(Ok(()), |text| tx.db.store_document_text(stored.blob, &text))?;
            attach(tx, stored)
        };
        if size <= CHUNK_BYTES {
            let bytes = bytes.read(0, size).await?;
            let store = move |tx: &Transaction| {
                check(tx)?;
                attach(tx, tx.db.store_bytes(&bytes)?)
            };
            return self.write(store).await;
        }
        let (this, bytes) = (self.clone(), bytes.clone());
        // In a task of its own, so that it is finished or cleared away if the caller goes.
        let task = tokio::spawn(async move {
            let begin = move |tx: &Transaction| {
                check(tx)?;
                tx.db.begin_upload(tx.user(), &path)
            };
            let blob = this.write(begin).await?;
            let finish = move |tx: &Transaction| {
                tx.db.finish_upload(blob)?;
                attach(tx, StoredBytes { blob, size })
            };
            let outcome = match this.write_chunks(blob, &bytes).await {
                Ok(()) => this.write(finish).await,
                Err(error) => Err(error),
            };
            if outcome.is_err() {
                // If this fails too, the chunks go with those of dead uploads.
                this.repository.database.write(move |db| db.drop_upload(blob)).await.ok();
            }
            outcome
        });
        task.await.map_err(interrupted)?
    }

    async fn write_chunks(&self, blob: RowId, bytes: &Blob) -> Result<()> {
        for start in (0..bytes.size()).step_by(CHUNK_BYTES as usize) {
            let chunk = bytes.read(start, CHUNK_BYTES).await?;
            self.repository
                .database
                .write(move |db| db.continue_upload(blob, start, &chunk))
                .await?;
        }
        Ok(())
    }

    pub(super) async fn stream_bytes(
        &self,
        item: Id,
        field: Option<String>,
        version: Option<Version>,
        from: u64,
    ) -> Result<Download> {
        let chunk_start = from - from % CHUNK_BYTES;
        // The first chunk comes with the item, so a small file is never cut short by a save.
        let open = move |tx: &Transaction| {
            let (mime_type, revision, stored) = tx.bytes_of(item, field.as_deref(), version)?;
            let reached = stored.filter(|stored| from < stored.size);
            let first = reached.map(|stored| tx.db.chunk(stored.blob, chunk_start)).transpose()?;
            Ok((mime_type, revision, stored, Bytes::from(first.unwrap_or_default())))
        };
        let (mime_type, revision, stored, first) = self.read(open).await?;
        let database = Arc::clone(&self.repository.database);
        let rest = stream::try_unfold(from.max(chunk_start + first.len() as u64), move |start| {
            let database = Arc::clone(&database);
            async move {
                let Some(stored) = stored.filter(|stored| start < stored.size) else {
                    return Ok(None);
                };
                let chunk = database.read(move |db| db.chunk(stored.blob, start)).await?;
                let next = start + chunk.len() as u64;
                Ok(Some((Bytes::from(chunk), next)))
            }
        });
        let first = (!first.is_empty()).then(|| Ok(first.slice((from - chunk_start) as usize..)));
        Ok(Download {
            mime_type: mime_type.to_owned(),
            size: stored.map_or(0, |stored| stored.size),
            revision: Some(revision),
            bytes: stream::iter(first).chain(rest).boxed(),
        })
    }
}
