//! The bytes that a step takes from a file of this machine.

use std::path::{Path, PathBuf};

use cms_client::Blob;
use serde::{Deserialize, Serialize};

use crate::{Caller, Problem, Result};

/// A command's own step names its file, and reads it again when it runs, so the journal needs no
/// room for it. A proposal may be approved anywhere, so the journal keeps its bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct LocalBytes {
    file: Option<PathBuf>,
    #[serde(skip)]
    pub blob: Option<Blob>,
}

impl LocalBytes {
    pub async fn read(caller: &Caller, file: &Path, is_proposed: bool) -> Result<Self> {
        if !caller.has_local_files() {
            return Err(Problem::forbidden("Only a command can read a file of this machine."));
        }
        // A file that is too large is refused before it is read.
        caller.actor.limits().check_file_size(file.metadata().map_or(0, |it| it.len()))?;
        let whole = std::path::absolute(file).ok().filter(|it| it.to_str().is_some());
        let whole = whole.ok_or_else(|| Problem::invalid_arguments("Its path is not UTF-8."))?;
        Ok(Self { blob: Some(Blob::of_file(file).await?), file: (!is_proposed).then_some(whole) })
    }

    /// For one that was stored. `kept` is what the journal has for it.
    pub async fn reopen(&mut self, caller: &Caller, kept: Option<Blob>) -> Result<()> {
        self.blob = match &self.file {
            Some(file) => Self::read(caller, file, false).await?.blob,
            None => kept,
        };
        Ok(())
    }

    pub fn to_keep(&self) -> Option<&Blob> {
        self.blob.as_ref().filter(|_| self.file.is_none())
    }
}
