//! Working out new text for a field or a file, within the memory that all writes share.

use cms_client::{Blob, Item};

use super::View;
use crate::{memory::blocking, problem::Result};

/// A shorter text is not worth a thread of its own.
const LONG_TEXT_BYTES: usize = 1 << 16;

impl View {
    /// Runs `work`, which makes a text from one of `length` bytes, and gives it with whatever else.
    pub async fn rewrite_text<T: Send + 'static>(
        &self,
        length: usize,
        work: impl FnOnce() -> Result<(Option<String>, T)> + Send + 'static,
    ) -> Result<(Option<String>, T)> {
        let (text, rest) = if length < LONG_TEXT_BYTES {
            work()?
        } else {
            let _memory = self.actor.engine.memory.reserve(3 * length as u64).await?;
            blocking(work).await??
        };
        self.reader.account.charge(text.as_ref().map_or(0, String::len))?;
        Ok((text, rest))
    }

    /// Gives all bytes of `file` to `work`, which gives the new ones if they differ.
    pub async fn rewrite_file<T: Send + 'static>(
        &self,
        file: &Item,
        work: impl FnOnce(&[u8]) -> Result<(Option<Vec<u8>>, T)> + Send + 'static,
    ) -> Result<(Option<Blob>, T)> {
        let old = self.bytes(file, None).await?;
        let _memory = self.actor.engine.memory.reserve(4 * old.size()).await?;
        let bytes = old.read(0, old.size()).await?;
        let (new, rest) = blocking(move || work(&bytes)).await??;
        let Some(new) = new else { return Ok((None, rest)) };
        self.actor.limits().check_file_size(new.len() as u64)?;
        Ok((Some(self.reader.keep(new.into()).await?), rest))
    }
}
