//! The HTTP server: how it starts, and how it stops.

mod body;
mod decisions;
mod docs;
mod failure;
mod files;
mod gate;
mod identity;
mod mcp;
mod model_apis;
pub mod openapi;
mod operations;
mod respond;
mod review;
mod routes;
mod site;
mod tools;
mod typed;

use std::{net::TcpListener, time::Duration};

use actix_web::{
    HttpServer,
    dev::Server,
    middleware::{Condition, from_fn},
    web::Data,
};
use anyhow::{Context, Result};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    auth::{AnonymousRate, Clients},
    settings::seconds,
    startup::App,
};
pub use routes::{Access, Route, routes};
pub use site::Site;

/// Longer than proxies keep an idle connection, so that they never send into one that is closing.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
const BACKLOG: i32 = 2048;
/// How long a stop waits for requests to be answered. Writes are waited for without a limit.
const GRACE: Duration = Duration::from_secs(30);
const SECONDS_TO_FLUSH: u64 = 5;

/// What every request can reach.
pub struct State {
    pub app: App,
    pub site: Site,
    pub clients: Clients,
    /// Cancelled when the bridge is told to stop. A stream that stays open should end then.
    pub stopping: CancellationToken,
    anonymous: AnonymousRate,
    requests: TaskTracker,
    streams: mcp::Streams,
    readiness: operations::Readiness,
}

impl State {
    fn client_timeout(&self) -> Duration {
        seconds(self.app.settings.limits.client_timeout_seconds.get())
    }
}

pub struct Listening {
    pub state: Data<State>,
    server: Server,
}

pub fn listen(app: App) -> Result<Listening> {
    let settings = &app.settings.server;
    let (host, port) = (settings.host.trim_matches(['[', ']']), settings.port);
    let listener = TcpListener::bind((host, port)).with_context(|| {
        format!("cannot listen on {host}, port {port}. Choose another with --port or server.host")
    })?;
    // The standard library's queue of 128 is too short for a burst of new clients.
    socket2::SockRef::from(&listener).listen(BACKLOG)?;

    let site = Site::new(settings, listener.local_addr()?.port());
    app.bridge.set_site(site.url());
    let state = Data::new(State {
        clients: Clients::new(&app, &site.resource()),
        anonymous: AnonymousRate::new(app.settings.limits.anonymous_per_second),
        site,
        app,
        stopping: CancellationToken::new(),
        requests: TaskTracker::new(),
        streams: Default::default(),
        readiness: Default::default(),
    });

    let shared = state.clone();
    let mut server = HttpServer::new(move || {
        let origins = &shared.app.settings.server.allowed_origins;
        actix_web::App::new()
            .app_data(shared.clone())
            .configure(|config| routes::register(config, shared.site.prefix()))
            .wrap(Condition::new(!origins.is_empty(), gate::cors(origins)))
            .wrap(from_fn(gate::admit))
    })
    .disable_signals()
    .tcp_nodelay(true)
    // With half-closed connections allowed, a client's disconnect would not cancel its read.
    .h1_allow_half_closed(false)
    .keep_alive(KEEP_ALIVE)
    .client_request_timeout(state.client_timeout())
    .shutdown_timeout(SECONDS_TO_FLUSH);
    if let Some(workers) = state.app.settings.server.workers {
        server = server.workers(workers.get().into());
    }
    Ok(Listening { server: server.listen(listener)?.run(), state })
}

impl Listening {
    /// The workers are stopped last. An idle worker ends at once, which would drop the CMS
    /// connections that it opened, and abort the writes whose clients have disconnected.
    pub async fn serve_until(self, stop: impl Future) -> Result<()> {
        let Self { state, server } = self;
        let handle = server.handle();
        let mut running = tokio::spawn(server);
        tokio::select! {
            ended = &mut running => return Ok(ended??),
            _ = stop => tracing::info!("stopping once the calls under way are answered"),
        }
        state.stopping.cancel();
        state.app.bridge.halt_sets();
        state.requests.close();
        if tokio::time::timeout(GRACE, state.requests.wait()).await.is_err() {
            tracing::warn!(requests = state.requests.len(), "stopping with requests unanswered");
        }
        state.app.bridge.finish().await;
        handle.stop(true).await;
        Ok(running.await??)
    }
}
