//! What all calls in one process share.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rmcp::{Peer, RoleServer, ServerHandler, service::serve_directly};
use tokio::sync::{Mutex, OnceCell};
use tokio_util::task::TaskTracker;

use crate::{
    Caller, CallerSettings, Options, Result,
    caller::Profile,
    changes,
    journal::{Journal, Location},
    scope::WriteCount,
};

const UPKEEP_INTERVAL: Duration = Duration::from_secs(3);
const ROUNDS_BETWEEN_PRUNES: u32 = 1200;

pub struct Bridge {
    pub(crate) options: Options,
    profiles: BTreeMap<String, Arc<Profile>>,
    journal: OnceCell<Journal>,
    /// The journal's own tasks must outlive any one door's threads.
    runtime: tokio::runtime::Handle,
    pub(crate) writes: TaskTracker,
    pub(crate) write_count: WriteCount,
    pub(crate) recovering: Mutex<()>,
    /// rmcp runs a tool only with a peer at hand. This one hears nothing, and no tool uses it.
    pub(crate) silent_peer: Peer<RoleServer>,
}

impl Bridge {
    /// Touches neither the CMS nor the disk. Call it on the runtime that lives longest.
    pub fn new(options: Options, callers: Vec<CallerSettings>) -> Arc<Self> {
        let write_count = WriteCount::default();
        let profile = |caller: CallerSettings| {
            let profile = Profile::new(caller, options.content_cache, &write_count);
            (profile.name.clone(), Arc::new(profile))
        };
        Arc::new(Self {
            profiles: callers.into_iter().map(profile).collect(),
            options,
            journal: OnceCell::new(),
            runtime: tokio::runtime::Handle::current(),
            writes: TaskTracker::new(),
            write_count,
            recovering: Mutex::new(()),
            silent_peer: silent_peer(),
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn caller(self: &Arc<Self>, name: &str) -> Option<Caller> {
        let profile = Arc::clone(self.profiles.get(name)?);
        Some(Caller { bridge: Arc::clone(self), profile, only_tools: None })
    }

    pub fn callers(self: &Arc<Self>) -> impl Iterator<Item = Caller> {
        self.profiles.keys().filter_map(|name| self.caller(name))
    }

    /// Settles what dead processes left half done, and prunes the journal. Await it before the
    /// first call. What fails is logged, and tried again by [`Self::keep_up`] and by any write
    /// that it stands in the way of.
    pub async fn start(self: &Arc<Self>) {
        self.tend_journal(true).await;
    }

    /// Does the same again and again, for a process that serves for long. It never returns.
    pub async fn keep_up(self: Arc<Self>) {
        for round in (1..=ROUNDS_BETWEEN_PRUNES).cycle() {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            self.tend_journal(round == ROUNDS_BETWEEN_PRUNES).await;
        }
    }

    /// Whether a write could be journalled now.
    pub async fn check_journal(&self) -> Result<()> {
        self.journal().await?.check().await
    }

    /// Waits for the writes under way. The runtimes that they began on must still be running.
    pub async fn finish(&self) {
        self.writes.close();
        self.writes.wait().await;
        if let Some(journal) = self.journal.get() {
            journal.drain().await;
        }
    }

    pub(crate) async fn journal(&self) -> Result<&Journal> {
        self.journal.get_or_try_init(|| Journal::open(self.location(), &self.runtime)).await
    }

    fn location(&self) -> Location {
        match &self.options.journal_url {
            Some(url) => Location::Postgres(url.clone()),
            None => Location::Folder(self.options.data_dir.clone()),
        }
    }

    async fn tend_journal(self: &Arc<Self>, prune: bool) {
        if self.options.read_only || !self.location().may_exist() {
            return;
        }
        let tended = self.writes.track_future(async {
            let recovered = changes::recover(self).await;
            if prune {
                self.journal().await?.prune(self.options.retention).await?;
            }
            recovered
        });
        if let Err(problem) = tended.await {
            tracing::warn!(%problem, "the journal could not be tended");
        }
    }
}

fn silent_peer() -> Peer<RoleServer> {
    struct Nobody;
    impl ServerHandler for Nobody {}
    let transport = (tokio::io::empty(), tokio::io::sink());
    serve_directly(Nobody, transport, None).peer().clone()
}
