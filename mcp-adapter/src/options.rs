//! What a bridge is set up with.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use cms_client::{Feature, RepoPath};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{Code, Event, Limits};

/// How long a set write is waited for, where `waitSeconds` does not say.
pub const DEFAULT_WAIT_SECONDS: u64 = 20;

/// Told of each call: the tool, the error if there was one, and how long it took.
pub type CallObserver = Arc<dyn Fn(&'static str, Option<Code>, Duration) + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    /// Holds the SQLite journal and files on their way. It is made when first needed.
    pub data_dir: PathBuf,
    pub toolsets: Vec<Toolset>,
    /// What the CMS can do. Tools, arguments and values that need more are not offered.
    pub features: &'static [Feature],
    pub read_only: bool,
    /// A PostgreSQL URL, in place of the SQLite journal.
    pub journal_url: Option<SecretString>,
    pub retention: Duration,
    /// How long an item that was read may be served again. Zero: not at all.
    pub content_cache: Duration,
    /// How much of the text of files is kept in memory.
    pub text_cache_bytes: u64,
    pub limits: Limits,
    /// The most that the text of a result for a model may take.
    pub result_bytes: usize,
    pub proposal_life: Duration,
    /// The name of each webhook, with the events that it is sent.
    pub webhooks: Vec<(String, Vec<Event>)>,
    pub packs: PackOptions,
    pub on_call: Option<CallObserver>,
}

impl Options {
    pub const RESULT_BYTES: usize = 40_000;
    pub const TEXT_CACHE_BYTES: u64 = 64 << 20;

    pub fn new(data_dir: PathBuf) -> Self {
        let catalog = RepoPath::stored("/Root/Content/Packs");
        Self {
            toolsets: Toolset::DEFAULT.to_vec(),
            features: Feature::ALL,
            read_only: false,
            journal_url: None,
            retention: Duration::from_secs(30 * 24 * 3600),
            content_cache: Duration::ZERO,
            text_cache_bytes: Self::TEXT_CACHE_BYTES,
            limits: Limits::default(),
            result_bytes: Self::RESULT_BYTES,
            proposal_life: Duration::from_secs(14 * 24 * 3600),
            webhooks: Vec::new(),
            packs: PackOptions { catalog, dir: data_dir.join("packs") },
            on_call: None,
            data_dir,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Toolset {
    Content,
    Versions,
    Changes,
    Sets,
    Users,
    Docs,
    Packs,
}

impl Toolset {
    pub const DEFAULT: [Self; 6] =
        [Self::Content, Self::Versions, Self::Changes, Self::Sets, Self::Users, Self::Docs];
}

impl fmt::Display for Toolset {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
