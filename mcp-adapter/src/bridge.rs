//! The start, the upkeep and the end of one process's tools.

use std::{sync::Arc, time::Duration};

use change_engine::{Actor, ActorSettings, Delivery, Engine, Member, Settings};
use rmcp::{Peer, RoleServer, ServerHandler, service::serve_directly};
use tokio_util::task::TaskTracker;

use crate::{
    Caller, CallerSettings, Code, Options, Result, caller::Shared, registry, tools::toolbox,
};

const UPKEEP_INTERVAL: Duration = Duration::from_secs(3);
const ROUNDS_BETWEEN_PRUNES: u32 = 1200;

pub struct Bridge {
    shared: Arc<Shared>,
    engine: Arc<Engine>,
    /// Those given to [`Self::new`].
    fixed_callers: Vec<ActorSettings>,
}

impl Bridge {
    /// Touches neither the CMS nor the disk. Call it on the runtime that lives longest.
    pub fn new(options: Options, callers: Vec<CallerSettings>) -> Arc<Self> {
        let local = callers.iter().filter(|caller| caller.has_local_files);
        let local_callers = local.map(|caller| caller.name.clone()).collect();
        let Options {
            data_dir, journal_url, content_cache, limits, proposal_life, webhooks, ..
        } = options.clone();
        let settings = Settings {
            data_dir,
            journal_url,
            content_cache,
            text_cache_bytes: options.text_cache_bytes,
            limits,
            proposal_life,
            webhooks,
        };
        let fixed_callers = actors(callers);
        Arc::new(Self {
            engine: Engine::new(settings, fixed_callers.clone()),
            fixed_callers,
            shared: Arc::new(Shared {
                tools: registry::tools_with(options.features),
                options,
                local_callers,
                writes: TaskTracker::new(),
                runtime: tokio::runtime::Handle::current(),
                silent_peer: silent_peer(),
            }),
        })
    }

    /// Says where the review page is served, with no final slash.
    pub fn set_site(&self, url: String) {
        self.engine.set_site(url);
    }

    pub fn caller(&self, name: &str) -> Option<Caller> {
        self.engine.actor(name).map(|actor| self.caller_for(actor))
    }

    pub fn callers(&self) -> impl Iterator<Item = Caller> {
        self.engine.actors().into_iter().map(|actor| self.caller_for(actor))
    }

    /// For trying the rights of each group. Nothing is to be written through them.
    pub fn groups(&self) -> impl Iterator<Item = Caller> {
        self.engine.groups().into_iter().map(|actor| self.caller_for(actor))
    }

    /// A caller with the rights of the member's group. `id` is from [`Member::id`].
    pub fn member(&self, id: &str, member: Member) -> Option<Caller> {
        self.engine.member(id, member).map(|actor| self.caller_for(actor))
    }

    /// Replaces all groups, and all callers but those given to [`Self::new`]. Only those can have
    /// local files.
    pub fn set_callers(&self, callers: Vec<CallerSettings>, groups: Vec<CallerSettings>) {
        let callers = [actors(callers), self.fixed_callers.clone()].concat();
        self.engine.set_actors(callers, actors(groups));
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

    /// Repeats the work of [`Self::start`] while the process serves, and carries on with the set
    /// writes that no process is running. It never returns.
    pub async fn keep_up(self: Arc<Self>) {
        for round in (1..=ROUNDS_BETWEEN_PRUNES).cycle() {
            if let Some(caller) = self.callers().next().filter(|_| self.tends_journal())
                && let Err(problem) =
                    self.engine.resume_sets(&toolbox(&caller, registry::handlers())).await
            {
                tracing::warn!(%problem, "the set writes could not be looked at");
            }
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            let _ = self.tend_journal(round == ROUNDS_BETWEEN_PRUNES).await;
        }
    }

    /// Whether a write could be journalled now.
    pub async fn check_journal(&self) -> Result<()> {
        self.engine.check_journal().await
    }

    /// The oldest event that is due for a webhook. No process is given it again within `lease`.
    pub async fn take_event(&self, hook: &str, lease: Duration) -> Result<Option<Delivery>> {
        self.engine.take_event(hook, lease).await
    }

    /// Makes an event due again after `wait`, or with none, deletes it.
    pub async fn settle_event(&self, id: &str, wait: Option<Duration>) -> Result<()> {
        self.engine.settle_event(id, wait).await
    }

    /// Resolves when this process may have stored an event.
    pub async fn event_stored(&self) {
        self.engine.event_stored().await;
    }

    /// Has the set writes stop after the requests that they have under way, so that the calls which
    /// wait for them answer `pending`. Call it when the process is to end.
    pub fn halt_sets(&self) {
        self.engine.halt_sets();
    }

    /// Waits for the writes under way. The runtimes that they began on must still be running.
    pub async fn finish(&self) {
        self.halt_sets();
        self.shared.writes.close();
        self.shared.writes.wait().await;
        self.engine.sets_halted().await;
        self.engine.drain().await;
    }

    fn tends_journal(&self) -> bool {
        !self.shared.options.read_only && self.engine.may_have_journal()
    }

    async fn tend_journal(&self, prune: bool) -> Result<()> {
        if !self.tends_journal() {
            return Ok(());
        }
        let tended = self.shared.writes.track_future(async {
            let recovered = self.engine.recover().await;
            self.engine.expire_proposals().await?;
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

fn actors(callers: Vec<CallerSettings>) -> Vec<ActorSettings> {
    let actor =
        |CallerSettings { name, role, roots, cms, writes, is_approver, member_id, .. }| {
            ActorSettings { name, role, roots, cms, writes, is_approver, member_id }
        };
    callers.into_iter().map(actor).collect()
}

/// rmcp gives a peer only with a running service. Its channels carry no JSON, so that none of the
/// protocol's parsers is compiled for it.
fn silent_peer() -> Peer<RoleServer> {
    struct Nobody;
    impl ServerHandler for Nobody {}
    let transport = (futures::sink::drain(), futures::stream::empty());
    serve_directly(Nobody, transport, None).peer().clone()
}
