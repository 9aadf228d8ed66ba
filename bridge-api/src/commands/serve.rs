//! `serve`: the HTTP server.

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;
use mcp_adapter::Writes;
use secrecy::ExposeSecret;

use super::print;
use crate::{
    http::{self, State},
    settings::Settings,
    signals::stop_signal,
    startup::{App, Door},
    webhooks,
};

pub async fn run(settings: Settings) -> Result<ExitCode> {
    settings.check_for_serving()?;
    let app = App::start(settings, Door::Http).await?;
    tokio::spawn(Arc::clone(&app.bridge).keep_up());
    webhooks::start(&app)?;
    let stop = stop_signal()?;
    let listening = http::listen(app)?;
    print(greeting(&listening.state))?;
    listening.serve_until(stop).await?;
    Ok(ExitCode::SUCCESS)
}

fn greeting(state: &State) -> String {
    let (settings, url, local_url) =
        (&state.app.settings, state.site.url(), state.site.local_url());
    let (mut callers, token) = match settings.callers.len() {
        0 => (format!("anyone on this machine, as {}", settings.local.role), ""),
        count => (format!("{count}, by bearer token"), " -H \"Authorization: Bearer $TOKEN\""),
    };
    if settings.read_only {
        callers += ", read-only";
    } else if settings.callers.is_empty() && settings.local.writes != Writes::Direct {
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
