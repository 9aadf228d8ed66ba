//! Reading a part of a file, or its text, without fetching it anew each time.
//!
//! What is cached belongs to one actor and one revision. An actor can only name an [`Item`] that it
//! has just been allowed to open, so the cache gives nothing that the CMS would refuse.

use std::{ops::Range, sync::Arc};

use cms_client::{Blob, Download, Item, Version};
use formats::file::{HEAD_BYTES, Kind};
use futures::{StreamExt, TryStreamExt, future::BoxFuture, stream};

use crate::{
    actor::Actor,
    file_cache::{COPIES_BYTES, Key, Reading},
    problem::{Problem, Result},
};

/// The bytes of an item that came from the actor's scope within this call.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub item: &'a Item,
    /// Another binary field than a file's own. It is never cached.
    pub field: Option<&'a str>,
    pub version: Option<Version>,
}

impl<'a> From<&'a Item> for File<'a> {
    fn from(item: &'a Item) -> Self {
        Self { item, field: None, version: None }
    }
}

impl Actor {
    fn key(&self, file: File) -> Option<Key> {
        let Item { id, revision, size, .. } = file.item;
        (file.field.is_none() && size.is_some())
            .then(|| (self.name().to_owned(), *id, revision.clone()))
    }

    async fn download(&self, file: File<'_>) -> Result<Download> {
        self.scope().download(file.item, file.field.map(String::from), file.version).await
    }

    /// The bytes in `range`, as far as the file has them. `size` is the whole file's.
    pub fn read_bytes<'a>(
        &'a self,
        file: File<'a>,
        range: Range<u64>,
    ) -> BoxFuture<'a, Result<Download>> {
        Box::pin(async move {
            let (copies, length) = (&self.engine.files.copies, range.end - range.start);
            let of_copy = |(mime_type, copy): (String, Blob)| Download {
                mime_type,
                size: copy.size(),
                revision: None,
                bytes: copy.stream(range.start, range.end),
            };
            if let Some(key) = self.key(file) {
                if let Some(copy) = copies.get(&key).await {
                    return Ok(of_copy(copy));
                }
                if range.start > 0 {
                    let rest =
                        self.scope().download_from(file.item, file.version, range.start).await?;
                    if let Some(rest) = rest {
                        return Ok(rest.part(0, length));
                    }
                    // The CMS can only send all of it, so a copy serves the parts that follow.
                    if file.item.size <= Some(COPIES_BYTES) {
                        let copy = copies.try_get_with(key, self.copy_of(file)).await;
                        return Ok(of_copy(copy.map_err(Arc::unwrap_or_clone)?));
                    }
                }
            }
            Ok(self.download(file).await?.part(range.start, length))
        })
    }

    async fn copy_of(&self, file: File<'_>) -> Result<(String, Blob)> {
        let download = self.download(file).await?;
        if !download.is_of(file.item) {
            return Err(Problem::replaced_meanwhile(&file.item.path));
        }
        Ok((download.mime_type, self.spool(download.bytes, u64::MAX).await?))
    }

    /// What [`Self::read_text`] has given before, if that is still cached.
    pub fn cached_text<'a>(
        &'a self,
        file: File<'a>,
        encoding: Option<&'a str>,
    ) -> BoxFuture<'a, Option<Reading>> {
        Box::pin(async move {
            let (texts, key) = (&self.engine.files.texts, self.key(file)?);
            // A named encoding matters only to a file that cannot be read without one.
            match texts.get(&(key.clone(), None)).await {
                Some(Err(error)) if encoding.is_some_and(|named| may_help(named, &error)) => {}
                Some(reading) => return Some(reading),
                None => {}
            }
            texts.get(&(key, Some(encoding?.to_owned()))).await
        })
    }

    /// The outer error is the CMS's, and the inner one the file's.
    pub fn read_text<'a>(
        &'a self,
        file: File<'a>,
        encoding: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Reading>> {
        Box::pin(async move {
            if let Some(reading) = self.cached_text(file, encoding).await {
                return Ok(reading);
            }
            let download = self.download(file).await?;
            let (is_current, Download { size, mut bytes, .. }) =
                (download.is_of(file.item), download);
            let mut head = Vec::new();
            while (head.len() as u64) < HEAD_BYTES
                && let Some(chunk) = bytes.try_next().await?
            {
                head.extend_from_slice(&chunk);
            }
            let kind = match Kind::of(&head) {
                Kind::Other if encoding.is_some_and(formats::text::is_utf_16) => Kind::Text,
                kind => kind,
            };
            let reading = match kind.check(size) {
                Ok(()) => {
                    let blob = self
                        .spool(stream::iter([Ok(head.into())]).chain(bytes).boxed(), size)
                        .await?;
                    let decoded = if kind == Kind::Text { 2 * size } else { 0 };
                    let _memory = self.engine.memory.reserve(decoded).await?;
                    blob.text(kind, encoding).await.map(Arc::new)
                }
                Err(refusal) => Err(refusal),
            };
            let is_temporary =
                reading.as_ref().is_err_and(|it| it.kind == formats::ErrorKind::Interrupted);
            if let Some(key) = self.key(file).filter(|_| !is_temporary && is_current) {
                let named = encoding.filter(|_| kind != Kind::Document).map(String::from);
                self.engine.files.texts.insert((key, named), reading.clone()).await;
            }
            Ok(reading)
        })
    }
}

fn may_help(encoding: &str, error: &formats::Error) -> bool {
    error.kind == formats::ErrorKind::EncodingNeeded
        || error.kind == formats::ErrorKind::Binary && formats::text::is_utf_16(encoding)
}
