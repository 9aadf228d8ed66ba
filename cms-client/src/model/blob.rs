//! A file's bytes on their way to or from a CMS.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use tempfile::SpooledTempFile;

use super::{
    Item,
    local_file::{self, LocalFile},
};
use crate::{Error, Result, tasks::blocking};

const CHUNK_BYTES: u64 = 1 << 20;
const SMALL_FILE_BYTES: u64 = 64 << 10;

pub type ByteStream = stream::BoxStream<'static, Result<Bytes>>;

pub struct Download {
    pub mime_type: String,
    pub size: u64,
    /// That of the item as it was when these bytes were taken, if the CMS tells.
    pub revision: Option<String>,
    /// Ends with an error if it is cut short.
    pub bytes: ByteStream,
}

impl Download {
    /// False if the file is known to have been saved since it was read.
    pub fn is_of(&self, file: &Item) -> bool {
        file.size == Some(self.size) && self.revision.as_ref().is_none_or(|it| *it == file.revision)
    }

    /// Passes over `skip` bytes, and ends after `length` more.
    pub fn part(self, skip: u64, length: u64) -> Self {
        let next = async |(mut bytes, skip, left): (ByteStream, u64, u64)| {
            let Some(chunk) = (if left > 0 { bytes.try_next().await? } else { None }) else {
                return Ok(None);
            };
            let start = skip.min(chunk.len() as u64);
            let taken = left.min(chunk.len() as u64 - start);
            let part = chunk.slice(start as usize..(start + taken) as usize);
            Ok(Some((part, (bytes, skip - start, left - taken))))
        };
        let parts = stream::try_unfold((self.bytes, skip, length), next);
        let bytes = parts.try_filter(|part| std::future::ready(!part.is_empty())).boxed();
        Self { bytes, ..self }
    }
}

/// What tells one run of bytes from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest {
    pub size: u64,
    pub sha256: String,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::finish(bytes.len() as u64, Sha256::new_with_prefix(bytes))
    }

    pub async fn of_stream(bytes: impl Stream<Item = Result<Bytes>>) -> Result<Self> {
        let add = async |(size, hasher): (u64, Sha256), chunk: Bytes| {
            Ok((size + chunk.len() as u64, hasher.chain_update(&chunk)))
        };
        let (size, hasher) = bytes.try_fold((0, Sha256::new()), add).await?;
        Ok(Self::finish(size, hasher))
    }

    fn finish(size: u64, hasher: Sha256) -> Self {
        let sha256 = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Self { size, sha256 }
    }
}

type SharedFile = Arc<Mutex<SpooledTempFile>>;

/// Bytes that have arrived whole, so that a sender who goes away cannot leave half a file in the
/// CMS. Past one chunk they lie in a nameless file, which ends with the process.
#[derive(Clone, Debug)]
pub struct Blob {
    storage: Storage,
    digest: Digest,
}

#[derive(Clone, Debug)]
enum Storage {
    Memory(Bytes),
    File { file: SharedFile, start: u64 },
    Local(Arc<LocalFile>),
}

impl Storage {
    /// Fills `buffer`, and may block.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Memory(bytes) => (&bytes[offset as usize..]).read_exact(buffer),
            Self::Local(file) => file.read(offset, buffer),
            Self::File { file, start } => {
                let mut file = file.lock();
                file.seek(SeekFrom::Start(start + offset))?;
                file.read_exact(buffer)
            }
        }
    }
}

impl Blob {
    /// Takes in `bytes`, with `folder` as the place for large ones, and stops past `limit`.
    pub async fn spool(
        bytes: impl Stream<Item = Result<Bytes>>,
        folder: &Path,
        limit: u64,
    ) -> Result<Self> {
        let file = tempfile::spooled_tempfile_in(CHUNK_BYTES as usize, folder);
        let file = Arc::new(Mutex::new(file));
        let mut size = 0;
        let written = bytes.and_then(|chunk| {
            let start = size;
            size += chunk.len() as u64;
            let (file, fits) = (Arc::clone(&file), size <= limit);
            async move {
                if !fits {
                    return Err(Error::too_large(format!(
                        "The file is larger than {limit} bytes, the most that limits.file_bytes \
                         allows."
                    )));
                }
                write_at(file, start, chunk.clone()).await.map(|()| chunk)
            }
        });
        let digest = Digest::of_stream(written).await?;
        Ok(Self { storage: Storage::File { file, start: 0 }, digest })
    }

    /// The bytes of a file of this machine, with no copy made of a large one. Reading them fails
    /// once the file has changed.
    pub async fn of_file(path: &Path) -> Result<Self> {
        let file = LocalFile::open(path).await?;
        let digest = Digest { size: file.size, sha256: String::new() };
        let blob = Self { storage: Storage::Local(file.into()), digest };
        if blob.size() <= SMALL_FILE_BYTES {
            return Ok(Vec::from(blob.read(0, u64::MAX).await?).into());
        }
        Ok(Self { digest: Digest::of_stream(blob.stream(0, u64::MAX)).await?, ..blob })
    }

    pub fn size(&self) -> u64 {
        self.digest.size
    }

    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// Up to `length` bytes from `offset` on, in memory.
    pub async fn read(&self, offset: u64, length: u64) -> Result<Bytes> {
        let offset = offset.min(self.size());
        let length = length.min(self.size() - offset) as usize;
        let explain = match &self.storage {
            Storage::Memory(bytes) => return Ok(bytes.slice(offset as usize..).slice(..length)),
            Storage::Local(_) => local_file::unreadable,
            Storage::File { .. } => spool_failure,
        };
        let storage = self.storage.clone();
        let read = move || {
            let mut bytes = vec![0; length];
            storage.read_at(offset, &mut bytes).map(|()| bytes.into())
        };
        blocking(read).await.unwrap_or_else(|error| Err(error.into())).map_err(explain)
    }

    /// For a thread that may block.
    pub(super) fn reader(&self) -> impl Read + use<> {
        io::BufReader::with_capacity(1 << 16, BlobReader { blob: self.clone(), offset: 0 })
    }

    /// The bytes from `start` up to `end`, a chunk at a time.
    pub fn stream(&self, start: u64, end: u64) -> ByteStream {
        let (blob, end) = (self.clone(), end.min(self.size()));
        let read = move |offset: u64| {
            let blob = blob.clone();
            async move { blob.read(offset, CHUNK_BYTES.min(end - offset)).await }
        };
        stream::iter((start..end).step_by(CHUNK_BYTES as usize)).then(read).boxed()
    }
}

struct BlobReader {
    blob: Blob,
    offset: u64,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.blob.size() - self.offset).min(buffer.len() as u64) as usize;
        self.blob.storage.read_at(self.offset, &mut buffer[..length])?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), storage: Storage::Memory(bytes.into()) }
    }
}

/// Keeps any number of blobs in one nameless file, so that they take no memory and share one file
/// descriptor. The file ends with the last of them.
#[derive(Debug)]
pub struct Spool {
    file: SharedFile,
    /// Where the next blob starts.
    end: AtomicU64,
}

impl Spool {
    /// The file is made when the first byte is kept.
    pub fn new_in(folder: &Path) -> Self {
        let file = Arc::new(Mutex::new(tempfile::spooled_tempfile_in(0, folder)));
        Self { file, end: AtomicU64::new(0) }
    }

    /// A blob with the same bytes, which lie in this spool unless they are a local file's.
    pub async fn keep(&self, blob: &Blob) -> Result<Blob> {
        if matches!(blob.storage, Storage::Local(_)) {
            return Ok(blob.clone());
        }
        let start = self.end.fetch_add(blob.size(), Ordering::Relaxed);
        for offset in (0..blob.size()).step_by(CHUNK_BYTES as usize) {
            let chunk = blob.read(offset, CHUNK_BYTES).await?;
            write_at(Arc::clone(&self.file), start + offset, chunk).await?;
        }
        let storage = Storage::File { file: Arc::clone(&self.file), start };
        Ok(Blob { storage, digest: blob.digest.clone() })
    }
}

async fn write_at(file: SharedFile, offset: u64, chunk: Bytes) -> Result<()> {
    let write = move || {
        let mut file = file.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&chunk)
    };
    blocking(write).await.unwrap_or_else(|error| Err(error.into())).map_err(spool_failure)
}

fn spool_failure(error: io::Error) -> Error {
    Error::unavailable(format!(
        "The bridge could not hold the file in its data folder ({}). Check the disk.",
        error.kind()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    async fn spool(bytes: &[u8], limit: u64) -> Result<Blob> {
        let chunks = bytes.chunks(700_000).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
        Blob::spool(stream::iter(chunks), &std::env::temp_dir(), limit).await
    }

    #[tokio::test]
    async fn bytes_come_back_exactly_from_disk() {
        let bytes: Vec<u8> = (0..2_500_000_u32).map(|index| (index % 251) as u8).collect();
        let blob = spool(&bytes, 2_500_000).await.unwrap();
        assert_eq!(blob.digest(), &Digest::of(&bytes));
        let chunks: Vec<Bytes> = blob.stream(5, u64::MAX).try_collect().await.unwrap();
        assert_eq!(chunks.concat(), bytes[5..]);
    }

    #[tokio::test]
    async fn blobs_that_are_kept_at_once_each_keep_their_own_bytes() {
        let spool = Spool::new_in(&std::env::temp_dir());
        let originals = [vec![1; 2_500_000], Vec::new(), vec![2; 3], vec![3; 1_100_000]];
        let blobs = originals.clone().map(Blob::from);
        let kept = futures::future::try_join_all(blobs.iter().map(|blob| spool.keep(blob))).await;
        drop(spool);
        for (blob, bytes) in kept.unwrap().iter().zip(originals) {
            assert_eq!(blob.read(0, u64::MAX).await.unwrap(), bytes);
            assert_eq!(blob.digest(), &Digest::of(&bytes));
        }
    }

    #[tokio::test]
    async fn a_local_file_that_changes_is_not_read_as_what_it_was() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, vec![1; 100_000]).unwrap();
        let blob = Blob::of_file(file.path()).await.unwrap();
        assert_eq!(blob.digest(), &Digest::of(&[1; 100_000]));
        assert_eq!(blob.read(99_998, 5).await.unwrap(), [1, 1][..]);
        std::fs::write(&file, vec![2; 100_001]).unwrap();
        assert_eq!(blob.read(0, 1).await.unwrap_err().kind, ErrorKind::Conflict);
    }

    #[tokio::test]
    async fn one_byte_past_the_limit_is_refused() {
        assert_eq!(spool(b"abc", 2).await.unwrap_err().kind, ErrorKind::TooLarge);
    }
}
