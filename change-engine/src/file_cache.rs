//! The texts of files, and copies of those that are paged through, each within a bound.

use std::{sync::Arc, time::Duration};

use cms_client::{Blob, Id};
use formats::file::FileText;
use moka::{future::Cache, policy::EvictionPolicy};

/// The disk space for the copies of files that are read in parts.
pub const COPIES_BYTES: u64 = 2 << 30;
/// Each copy holds a file open, or up to a megabyte of memory.
const MOST_COPIES: u64 = 16;
const COPY_LIFE: Duration = Duration::from_secs(300);
/// What an entry takes beside its text.
const ENTRY_BYTES: usize = 300;

/// A file's text, or why it has none that can be read.
pub type Reading = formats::Result<Arc<FileText>>;

/// An actor's name, a file and its revision.
pub type Key = (String, Id, String);

pub struct FileCache {
    /// By file, and by the encoding that the caller named.
    pub texts: Cache<(Key, Option<String>), Reading>,
    /// Each with its media type.
    pub copies: Cache<Key, (String, Blob)>,
}

impl FileCache {
    pub fn new(text_bytes: u64) -> Self {
        let weight = |_: &_, reading: &Reading| {
            let length = reading.as_ref().map_or(0, |file| file.text.capacity());
            u32::try_from(length + ENTRY_BYTES).unwrap_or(u32::MAX)
        };
        let kilobytes = |bytes: u64| (bytes.max(COPIES_BYTES / MOST_COPIES) >> 10) as u32;
        Self {
            texts: Cache::builder()
                .max_capacity(text_bytes)
                .weigher(weight)
                .eviction_policy(EvictionPolicy::lru())
                .build(),
            copies: Cache::builder()
                .max_capacity(COPIES_BYTES >> 10)
                .weigher(move |_, (_, copy): &(String, Blob)| kilobytes(copy.size()))
                .eviction_policy(EvictionPolicy::lru())
                .time_to_idle(COPY_LIFE)
                .build(),
        }
    }
}
