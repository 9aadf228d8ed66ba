//! `serve`: the HTTP server.

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;
use futures::{Stream, StreamExt};
use mcp_adapter::Writes;
use secrecy::ExposeSecret;

use super::print;
use crate::{
    http::{self, State},
    settings::{Flags, Settings},
    signals::{reload_signals, stop_signal},
    startup::{App, Door},
    webhooks,
};

pub async fn run(settings: Settings, flags: &Flags) -> Result<ExitCode> {
    settings.check_for_serving()?;
    let app = App::start(settings, Door::Http).await?;
    tokio::spawn(Arc::clone(&app.bridge).keep_up());
    webhooks::start(&app)?;
    let stop = stop_signal()?;
    // With no file to read again, closing the terminal still ends the process.
    let reloads = flags.config.is_some().then(reload_signals).transpose()?;
    let listening = http::listen(app)?;
    let state = listening.state.clone();
    print(greeting(&state))?;
    tokio::select! {
        served = listening.serve_until(stop) => served?,
        () = reload_at(reloads, &state, flags) => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Reads the callers and groups again at each signal. It never returns.
async fn reload_at(signals: Option<impl Stream<Item = ()>>, state: &State, flags: &Flags) {
    let reload = |()| async {
        let read = Settings::load(flags);
        match read.and_then(|new| state.app.settings.check_successor(&new).map(|()| new)) {
            Ok(new) => {
                state.clients.replace(&state.app, &new);
                let (callers, groups) = (new.callers.len(), new.groups.len());
                tracing::info!(callers, groups, "read the callers and groups again");
            }
            Err(error) => tracing::error!("the callers and groups stay as they were: {error:#}"),
        }
    };
    futures::stream::iter(signals).flatten().for_each(reload).await;
    std::future::pending().await
}

fn greeting(state: &State) -> String {
    let (settings, url, local_url) =
        (&state.app.settings, state.site.url(), state.site.local_url());
    let mut callers = match (settings.callers.len(), settings.groups.len()) {
        (0, 0) => format!("anyone on this machine, as {}", settings.local.role),
        (count, 0) => format!("{count}, by bearer token"),
        (count, 1) => format!("{count} and the members of 1 group, by bearer token"),
        (count, groups) => format!("{count} and the members of {groups} groups, by bearer token"),
    };
    let token = if settings.has_callers() { " -H \"Authorization: Bearer $TOKEN\"" } else { "" };
    if settings.read_only {
        callers += ", read-only";
    } else if !settings.has_callers() && settings.local.writes != Writes::Direct {
        callers += ", whose writes wait for approval";
    }
    // A browser sends no fragment, so the key is in no log of the bridge or of a proxy.
    let key = state.clients.review_key().map(|key| format!("#key={}", key.expose_secret()));
    let lines = [
        format!("cms-bridge {} is listening on {local_url}\n", env!("CARGO_PKG_VERSION")),
        format!("  MCP       {url}/mcp"),
        format!("  REST      {url}/mcp/tools"),
        format!("  API docs  {url}/docs"),
        format!("  Review    {url}/{}", key.unwrap_or_default()),
        format!("  Content   {}", state.app.repository()),
        format!("  Callers   {callers}\n"),
        format!("Try:\n  curl{token} -d '{{}}' {local_url}/mcp/tools/list_children\n"),
    ];
    lines.join("\n")
}
