//! A file of this machine that is read in parts, and must stay as it was meanwhile.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{Error, Result};

/// It is opened anew for each part, so that a change can hold thousands of them.
#[derive(Debug)]
pub struct LocalFile {
    path: PathBuf,
    pub size: u64,
    modified: Option<SystemTime>,
}

impl LocalFile {
    pub async fn open(path: &Path) -> Result<Self> {
        let found = tokio::fs::metadata(path).await.map_err(unreadable)?;
        if !found.is_file() {
            return Err(Error::conflict("The local file is no longer a file."));
        }
        Ok(Self { path: path.to_owned(), size: found.len(), modified: found.modified().ok() })
    }

    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        let read = file.read_exact(buffer);
        let now = file.metadata()?;
        if (now.len(), now.modified().ok()) != (self.size, self.modified) {
            return Err(io::Error::other("it changed while it was read"));
        }
        read
    }
}

pub fn unreadable(error: io::Error) -> Error {
    Error::conflict(format!("The local file cannot be read: {error}."))
}
