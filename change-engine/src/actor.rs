//! The engine that all callers in one process share, and one caller of it.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc, time::Duration};

use bytes::Bytes;
use cms_client::{Blob, Cms, RepoPath};
use futures::Stream;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OnceCell};

use crate::{
    journal::{Converter, Journal, Location, private_folder},
    memory::Memory,
    problem::{Problem, Result},
    scope::{Scope, WriteCount},
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Editor,
    Admin,
}

impl Role {
    /// Refuses `what` if this role is below `needed`.
    pub fn require(self, needed: Self, what: impl fmt::Display) -> Result<()> {
        if self >= needed {
            return Ok(());
        }
        Err(Problem::forbidden(format!("{what} needs the {needed} role, and yours is {self}.")))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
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
    /// How many requests of one change can be under way at once.
    pub parallel_writes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 2 << 30,
            undo_file_bytes: 64 << 20,
            batch_steps: 500,
            late_write: Duration::from_secs(300),
            parallel_writes: 8,
        }
    }
}

impl Limits {
    pub fn check_file_size(&self, size: u64) -> Result<()> {
        if size > self.file_bytes {
            return Err(Problem::too_large(format!(
                "The file has {size} bytes, and limits.file_bytes allows {}.",
                self.file_bytes
            )));
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Settings {
    /// Holds the SQLite journal and files on their way. It is made when first needed.
    pub data_dir: PathBuf,
    /// A PostgreSQL URL, in place of the SQLite journal.
    pub journal_url: Option<SecretString>,
    /// How long an item that was read may be served again. Zero: not at all.
    pub content_cache: Duration,
    pub limits: Limits,
}

pub struct ActorSettings {
    /// Changes and idempotency keys belong to this name.
    pub name: String,
    pub role: Role,
    /// With none, the actor reaches nothing.
    pub roots: Vec<RepoPath>,
    /// The CMS, as this actor's user.
    pub cms: Arc<dyn Cms>,
}

pub struct Engine {
    settings: Settings,
    profiles: BTreeMap<String, Arc<Profile>>,
    journal: OnceCell<Journal>,
    convert: Converter,
    /// The journal's own tasks must outlive the threads that serve any one request.
    runtime: tokio::runtime::Handle,
    pub(crate) write_count: WriteCount,
    pub(crate) memory: Memory,
    pub(crate) recovering: Mutex<()>,
}

struct Profile {
    name: String,
    role: Role,
    scope: Scope,
}

impl Engine {
    pub(crate) fn with_converter(
        settings: Settings,
        actors: Vec<ActorSettings>,
        convert: Converter,
    ) -> Arc<Self> {
        let write_count = WriteCount::default();
        let profile = |ActorSettings { name, role, roots, cms }| {
            let scope = Scope::new(cms, roots).cached(settings.content_cache, &write_count);
            (name.clone(), Arc::new(Profile { name, role, scope }))
        };
        Arc::new(Self {
            profiles: actors.into_iter().map(profile).collect(),
            settings,
            journal: OnceCell::new(),
            convert,
            runtime: tokio::runtime::Handle::current(),
            write_count,
            memory: Memory::default(),
            recovering: Mutex::new(()),
        })
    }

    pub fn is_journal_open(&self) -> bool {
        self.journal.initialized()
    }

    pub fn actor(self: &Arc<Self>, name: &str) -> Option<Actor> {
        Some(Actor { engine: Arc::clone(self), profile: Arc::clone(self.profiles.get(name)?) })
    }

    pub fn actors(self: &Arc<Self>) -> impl Iterator<Item = Actor> {
        self.profiles.keys().filter_map(|name| self.actor(name))
    }

    /// False if no write was ever journalled, which can be told without making the journal.
    pub fn may_have_journal(&self) -> bool {
        self.journal.initialized() || self.location().may_exist()
    }

    /// Whether a write could be journalled now.
    pub async fn check_journal(&self) -> Result<()> {
        self.journal().await?.check().await
    }

    /// Deletes the changes that ended more than `retention` ago.
    pub async fn prune(&self, retention: Duration) -> Result<()> {
        self.journal().await?.prune(retention).await
    }

    /// Gives the locks of finished writes a moment to be released, before the process ends.
    pub async fn drain(&self) {
        if let Some(journal) = self.journal.get() {
            journal.drain().await;
        }
    }

    pub(crate) async fn journal(&self) -> Result<&Journal> {
        let open = || Journal::open(self.location(), &self.runtime, self.convert);
        self.journal.get_or_try_init(open).await
    }

    fn location(&self) -> Location {
        match &self.settings.journal_url {
            Some(url) => Location::Postgres(url.clone()),
            None => Location::Folder(self.settings.data_dir.clone()),
        }
    }
}

/// Whom the engine works for: a name, a role, and the CMS within some roots.
#[derive(Clone)]
pub struct Actor {
    pub(crate) engine: Arc<Engine>,
    profile: Arc<Profile>,
}

impl Actor {
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    pub fn role(&self) -> Role {
        self.profile.role
    }

    pub fn scope(&self) -> &Scope {
        &self.profile.scope
    }

    pub fn limits(&self) -> &Limits {
        &self.engine.settings.limits
    }

    /// Takes in a file's bytes, on disk if they are many, and stops past `limit`.
    pub async fn spool(
        &self,
        bytes: impl Stream<Item = cms_client::Result<Bytes>>,
        limit: u64,
    ) -> Result<Blob> {
        Ok(Blob::spool(bytes, &self.spool_folder()?, limit).await?)
    }

    pub(crate) fn spool_folder(&self) -> Result<PathBuf> {
        private_folder(&self.engine.settings.data_dir, "spool")
    }

    /// The CMS with no regard to the roots, for sending what was planned within them.
    pub(crate) fn cms(&self) -> &dyn Cms {
        self.scope().cms()
    }

    pub(crate) async fn journal(&self) -> Result<&Journal> {
        self.engine.journal().await
    }
}
