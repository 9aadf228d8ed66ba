//! The start, the upkeep and the end of one process's tools.

use std::{sync::Arc, time::Duration};

use change_engine::{Actor, ActorSettings, Engine, Settings};
use rmcp::{Peer, RoleServer, ServerHandler, service::serve_directly};
use tokio_util::task::TaskTracker;

use crate::{Caller, CallerSettings, Code, Options, Result, caller::Shared, registry};

const UPKEEP_INTERVAL: Duration = Duration::from_secs(3);
const ROUNDS_BETWEEN_PRUNES: u32 = 1200;

pub struct Bridge {
    shared: Arc<Shared>,
    engine: Arc<Engine>,
}

impl Bridge {
    /// Touches neither the CMS nor the disk. Call it on the runtime that lives longest.
    pub fn new(options: Options, callers: Vec<CallerSettings>) -> Arc<Self> {
        let local = callers.iter().filter(|caller| caller.has_local_files);
        let local_callers = local.map(|caller| caller.name.clone()).collect();
        let actor = |CallerSettings { name, role, roots, cms, .. }| ActorSettings {
            name,
            role,
            roots,
            cms,
        };
        let Options { data_dir, journal_url, content_cache, limits, .. } = options.clone();
        let settings = Settings { data_dir, journal_url, content_cache, limits };
        Arc::new(Self {
            engine: Engine::new(settings, callers.into_iter().map(actor).collect()),
            shared: Arc::new(Shared {
                tools: registry::tools_with(options.features),
                options,
                local_callers,
                writes: TaskTracker::new(),
                silent_peer: silent_peer(),
            }),
        })
    }

    pub fn options(&self) -> &Options {
        &self.shared.options
    }

    pub fn caller(&self, name: &str) -> Option<Caller> {
        self.engine.actor(name).map(|actor| self.caller_for(actor))
    }

    pub fn callers(&self) -> impl Iterator<Item = Caller> {
        self.engine.actors().map(|actor| self.caller_for(actor))
    }

    fn caller_for(&self, actor: Actor) -> Caller {
        Caller { bridge: Arc::clone(&self.shared), actor, only_tools: None }
    }

    /// Settles what dead processes left half done, and prunes the journal. Await it before the
    /// first call. What fails is logged, and tried again by [`Self::keep_up`] and by any write
    /// that it stands in the way of. The only error is a journal that can never work.
    pub async fn start(&self) -> Result<()> {
        match self.tend_journal(true).await {
            Err(problem) if !self.engine.is_journal_open() && problem.code == Code::Unsupported => {
                Err(problem)
            }
            _ => Ok(()),
        }
    }

    /// Does the same again and again, for a process that serves for long. It never returns.
    pub async fn keep_up(self: Arc<Self>) {
        for round in (1..=ROUNDS_BETWEEN_PRUNES).cycle() {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            let _ = self.tend_journal(round == ROUNDS_BETWEEN_PRUNES).await;
        }
    }

    /// Whether a write could be journalled now.
    pub async fn check_journal(&self) -> Result<()> {
        self.engine.check_journal().await
    }

    /// Waits for the writes under way. The runtimes that they began on must still be running.
    pub async fn finish(&self) {
        self.shared.writes.close();
        self.shared.writes.wait().await;
        self.engine.drain().await;
    }

    async fn tend_journal(&self, prune: bool) -> Result<()> {
        if self.shared.options.read_only || !self.engine.may_have_journal() {
            return Ok(());
        }
        let tended = self.shared.writes.track_future(async {
            let recovered = self.engine.recover().await;
            if prune {
                self.engine.prune(self.shared.options.retention).await?;
            }
            recovered
        });
        tended
            .await
            .inspect_err(|problem| tracing::warn!(%problem, "the journal could not be tended"))
    }
}

fn silent_peer() -> Peer<RoleServer> {
    struct Nobody;
    impl ServerHandler for Nobody {}
    let transport = (tokio::io::empty(), tokio::io::sink());
    serve_directly(Nobody, transport, None).peer().clone()
}
