//! What the peers on the Rust SDK share, so that they differ only in their tuning.

use std::{error::Error, sync::Arc};

use axum::serve::ListenerExt;
use rmcp::{
    ServerHandler,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};

/// Serves `/mcp`, stateless, on the command line's port. `peer` gets a client and the upstream's URL.
pub async fn serve<Peer: ServerHandler + Clone>(
    peer: impl FnOnce(reqwest::Client, Arc<str>) -> Peer,
) -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let peer = peer(client, arguments[2].as_str().into());
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(peer.clone()), sessions, config);
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{}", arguments[1])).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?)
}
