//! The bytes that a change replaced, or that a proposal is to write. They are kept in parts, so
//! that none is large in memory.

use cms_client::{Blob, ByteStream, Error, Id};
use futures::{StreamExt, TryStreamExt, stream};

use super::{ChangeRow, Job, Journal, database::Parameter, sql};
use crate::problem::{Problem, Result};

/// Added to a step's position, for the bytes that it is to write.
pub const NEW_BYTES: u32 = 1 << 31;

impl Journal {
    /// They are on disk once the step at `position` is.
    pub async fn keep_bytes(
        &self,
        change: &ChangeRow,
        position: u32,
        item: Id,
        bytes: &Blob,
    ) -> Result<()> {
        // A step that is tried again has kept some before.
        let clear = "DELETE FROM blobs WHERE change_id = $1 AND position = $2";
        let mut clear = Some(sql!(clear, &change.id, position));
        let mut parts = bytes.stream(0, bytes.size());
        let mut part = 0_u32;
        while let Some(bytes) = parts.try_next().await? {
            let insert = sql!(
                "INSERT INTO blobs (change_id, position, part, repository, item_id, bytes)
                 VALUES ($1, $2, $3, $4, $5, $6)",
                &change.id,
                position,
                part,
                &change.repository,
                item,
                Parameter::Bytes(bytes.into())
            );
            self.0
                .writer
                .run(Job::lazy(clear.take().into_iter().chain([insert]).collect()))
                .await?;
            part += 1;
        }
        Ok(())
    }

    /// Empty if there are none, so check them against their digest.
    pub fn kept_bytes(&self, change_id: &str, position: u32) -> ByteStream {
        let (journal, change_id) = (self.clone(), change_id.to_owned());
        let next = move |part: u32| {
            let select = sql!(
                "SELECT bytes FROM blobs WHERE change_id = $1 AND position = $2 AND part = $3",
                &change_id,
                position,
                part
            );
            let journal = journal.clone();
            async move {
                let rows = journal.read(select).await?;
                let bytes = rows.first().map(|row| row.bytes(0)).transpose()?;
                Ok(bytes.map(|bytes| (bytes.to_vec().into(), part + 1)))
            }
        };
        stream::try_unfold(0, next)
            .map_err(|problem: Problem| Error::unavailable(problem.detail))
            .boxed()
    }
}
