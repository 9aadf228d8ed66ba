//! What a bridge is set up with.

use std::{path::PathBuf, sync::Arc, time::Duration};

use cms_client::RepoPath;
use secrecy::SecretString;

use crate::{Code, Toolset};

/// Told of each call: the tool, the error if there was one, and how long it took.
pub type CallObserver = Arc<dyn Fn(&'static str, Option<Code>, Duration) + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    /// Holds the SQLite journal and files on their way. It is made when first needed.
    pub data_dir: PathBuf,
    pub toolsets: Vec<Toolset>,
    pub read_only: bool,
    /// A PostgreSQL URL, in place of the SQLite journal.
    pub journal_url: Option<SecretString>,
    pub retention: Duration,
    /// How long an item that was read may be served again. Zero: not at all.
    pub content_cache: Duration,
    pub limits: Limits,
    pub packs: PackOptions,
    pub on_call: Option<CallObserver>,
}

impl Options {
    pub fn new(data_dir: PathBuf) -> Self {
        let catalog = RepoPath::stored("/Root/Content/Packs");
        Self {
            toolsets: Toolset::DEFAULT.to_vec(),
            read_only: false,
            journal_url: None,
            retention: Duration::from_secs(30 * 24 * 3600),
            content_cache: Duration::ZERO,
            limits: Limits::default(),
            packs: PackOptions { catalog, dir: data_dir.join("packs") },
            on_call: None,
            data_dir,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub file_bytes: u64,
    /// The largest file whose bytes the journal keeps when they are replaced.
    pub undo_file_bytes: u64,
    pub batch_steps: usize,
    /// How long a write that got no answer may still reach the CMS.
    pub late_write: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 2 << 30,
            undo_file_bytes: 64 << 20,
            batch_steps: 500,
            late_write: Duration::from_secs(300),
        }
    }
}

#[derive(Clone, Debug)]
pub struct PackOptions {
    /// Where packs are published in the CMS.
    pub catalog: RepoPath,
    /// Where they are installed.
    pub dir: PathBuf,
}
