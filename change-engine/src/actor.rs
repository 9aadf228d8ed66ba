//! The engine that all callers in one process share, and one caller of it.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use cms_client::{Blob, Cms, RepoPath};
use futures::Stream;
use secrecy::SecretString;
use tokio::sync::{Mutex, Notify, OnceCell};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    boxed,
    file_cache::FileCache,
    journal::{ChangeRow, Converter, Event, Journal, Location, private_folder},
    member::{self, Member},
    memory::Memory,
    problem::{Problem, Result},
    role::{Role, Writes},
    scope::{Scope, WriteCount},
};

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
    /// The most items of one set write.
    pub set_items: usize,
    /// A set write that changes more items needs the hash of its dry run.
    pub unconfirmed_items: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 2 << 30,
            undo_file_bytes: 64 << 20,
            batch_steps: 500,
            late_write: Duration::from_secs(300),
            parallel_writes: 8,
            set_items: 1_000_000,
            unconfirmed_items: 100,
        }
    }
}

impl Limits {
    pub fn check_set_size(&self, items: usize) -> Result<()> {
        if items > self.set_items {
            return Err(Problem::too_large(format!(
                "The change has over {} items, the most that limits.set_items allows. Split it.",
                self.set_items
            )));
        }
        Ok(())
    }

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
    /// How much of the text of files is kept in memory.
    pub text_cache_bytes: u64,
    pub limits: Limits,
    /// How long a proposal waits for a decision.
    pub proposal_life: Duration,
    /// The name of each webhook, with the events that it is sent.
    pub webhooks: Vec<(String, Vec<Event>)>,
}

#[derive(Clone)]
pub struct ActorSettings {
    /// Changes and idempotency keys belong to this name.
    pub name: String,
    pub role: Role,
    /// With none, the actor reaches nothing.
    pub roots: Vec<RepoPath>,
    /// The CMS, as this actor's user.
    pub cms: Arc<dyn Cms>,
    pub writes: Writes,
    /// Whether it sees, decides and undoes the changes of others, as an admin does.
    pub is_approver: bool,
    /// The name that the same person has as a member of a group.
    pub member_id: Option<String>,
}

pub struct Engine {
    pub(crate) settings: Settings,
    profiles: parking_lot::RwLock<Profiles>,
    journal: OnceCell<Journal>,
    convert: Converter,
    /// The journal's own tasks must outlive the threads that serve any one request.
    pub(crate) runtime: tokio::runtime::Handle,
    pub(crate) write_count: WriteCount,
    pub(crate) memory: Memory,
    pub(crate) files: FileCache,
    pub(crate) recovering: Mutex<()>,
    pub(crate) runners: Runners,
    /// Signalled when an event for a webhook has been stored.
    pub(crate) new_events: Notify,
    /// The address of the review page, with no final slash.
    site: parking_lot::Mutex<String>,
}

/// The set writes that this process is running.
#[derive(Default)]
pub(crate) struct Runners {
    /// By change id, what halts each.
    pub halts: parking_lot::Mutex<HashMap<String, CancellationToken>>,
    pub tasks: TaskTracker,
    /// Halts them all, when the process is to end.
    pub stopping: CancellationToken,
    /// Signalled when one of them ends.
    pub ended: Notify,
}

/// The rights of each actor and each group, by name.
#[derive(Default)]
struct Profiles {
    actors: BTreeMap<String, Arc<Profile>>,
    groups: BTreeMap<String, Arc<Profile>>,
}

struct Profile {
    settings: ActorSettings,
    member: Option<Member>,
    scope: Scope,
}

impl Engine {
    pub(crate) fn with_converter(
        settings: Settings,
        actors: Vec<ActorSettings>,
        convert: Converter,
    ) -> Arc<Self> {
        let engine = Arc::new(Self {
            profiles: Default::default(),
            files: FileCache::new(settings.text_cache_bytes),
            settings,
            journal: OnceCell::new(),
            convert,
            runtime: tokio::runtime::Handle::current(),
            write_count: WriteCount::default(),
            memory: Memory::default(),
            recovering: Mutex::new(()),
            runners: Runners::default(),
            new_events: Notify::new(),
            site: Default::default(),
        });
        engine.set_actors(actors, Vec::new());
        engine
    }

    /// Replaces all actors and groups. Work under way ends with the rights that it began with.
    pub fn set_actors(&self, actors: Vec<ActorSettings>, groups: Vec<ActorSettings>) {
        let profile = |settings: ActorSettings| {
            let scope = Scope::new(Arc::clone(&settings.cms), settings.roots.clone());
            let scope = scope.cached(self.settings.content_cache, &self.write_count);
            (settings.name.clone(), Arc::new(Profile { settings, member: None, scope }))
        };
        let [actors, groups] = [actors, groups].map(|all| all.into_iter().map(profile).collect());
        *self.profiles.write() = Profiles { actors, groups };
    }

    /// Says where the review page is served.
    pub fn set_site(&self, url: String) {
        *self.site.lock() = url;
    }

    pub(crate) fn review_url(&self, change_id: &str) -> String {
        format!("{}/?change={change_id}", self.site.lock())
    }

    pub fn is_journal_open(&self) -> bool {
        self.journal.initialized()
    }

    pub fn actor(self: &Arc<Self>, name: &str) -> Option<Actor> {
        Some(self.acting_as(Arc::clone(self.profiles.read().actors.get(name)?)))
    }

    pub fn actors(self: &Arc<Self>) -> Vec<Actor> {
        let profiles = self.profiles.read();
        profiles.actors.values().map(|profile| self.acting_as(Arc::clone(profile))).collect()
    }

    /// For upkeep, which needs only the repository and the journal that all actors share.
    pub(crate) fn any_actor(self: &Arc<Self>) -> Option<Actor> {
        Some(self.acting_as(Arc::clone(self.profiles.read().actors.values().next()?)))
    }

    pub fn groups(self: &Arc<Self>) -> Vec<Actor> {
        let profiles = self.profiles.read();
        profiles.groups.values().map(|profile| self.acting_as(Arc::clone(profile))).collect()
    }

    /// An actor with the rights of the member's group. `id` is from [`Member::id`].
    pub fn member(self: &Arc<Self>, id: &str, member: Member) -> Option<Actor> {
        let group = Arc::clone(self.profiles.read().groups.get(&member.group)?);
        let settings = ActorSettings { name: id.to_owned(), ..group.settings.clone() };
        let profile = Profile { settings, member: Some(member), scope: group.scope.clone() };
        Some(self.acting_as(Arc::new(profile)))
    }

    /// Who made a change, with the rights that they, or the group that they came by, have now.
    pub(crate) fn author_of(self: &Arc<Self>, change: &ChangeRow) -> Option<Actor> {
        match &change.header.member {
            Some(member) => self.member(&change.caller, member.clone()),
            None => self.actor(&change.caller),
        }
    }

    fn acting_as(self: &Arc<Self>, profile: Arc<Profile>) -> Actor {
        Actor { engine: Arc::clone(self), profile }
    }

    /// False if no write was ever journalled, which can be told without making the journal.
    pub fn may_have_journal(&self) -> bool {
        self.journal.initialized() || self.location().may_exist()
    }

    /// Whether a write could be journalled now.
    #[boxed]
    pub async fn check_journal(&self) -> Result<()> {
        self.journal().await?.check().await
    }

    /// Deletes the changes that ended more than `retention` ago.
    #[boxed]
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
        &self.profile.settings.name
    }

    /// The name for people to read. A member's has the user name in front.
    pub fn shown_name(&self) -> String {
        member::shown(self.name(), self.member())
    }

    pub fn member(&self) -> Option<&Member> {
        self.profile.member.as_ref()
    }

    /// Whether this person made the change, perhaps while they still got in through a group.
    pub(crate) fn has_made(&self, change: &ChangeRow) -> bool {
        change.caller == self.name()
            || self.profile.settings.member_id.as_ref() == Some(&change.caller)
    }

    pub fn role(&self) -> Role {
        self.profile.settings.role
    }

    pub fn writes(&self) -> Writes {
        self.profile.settings.writes
    }

    /// Whether it sees the changes of others.
    pub fn oversees(&self) -> bool {
        self.profile.settings.is_approver || self.role() == Role::Admin
    }

    /// The same actor with no more than this role and these roots.
    pub(crate) fn limited_to(&self, role: Role, roots: &[RepoPath]) -> Self {
        let own = &self.profile.settings;
        let shared = own.roots.iter().filter(|root| root.is_within_any(roots));
        let narrower = roots.iter().filter(|root| root.is_within_any(&own.roots));
        let roots: Vec<_> = shared.chain(narrower).cloned().collect();
        let scope = Scope::new(Arc::clone(&own.cms), roots.clone());
        let settings = ActorSettings { role: role.min(own.role), roots, ..own.clone() };
        self.engine.acting_as(Arc::new(Profile { settings, member: self.member().cloned(), scope }))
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
