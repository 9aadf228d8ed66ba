//! MCP over Streamable HTTP, with no sessions.
//!
//! rmcp speaks the protocol. This adds what it refuses: requests without `Accept` or
//! `Content-Type`, batches, and JSON-RPC errors for what cannot be read.

mod shortcut;
pub mod sse;
mod streams;
pub mod websocket;

use std::{convert::Infallible, sync::Arc};

use actix_web::{
    HttpRequest, HttpResponse,
    http::StatusCode,
    web::{Data, Payload},
};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderName, HeaderValue};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use mcp_adapter::McpServer;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};
use serde_json::Value;

use super::{State, body, failure::Answer};
use crate::{
    client::{Client, Permit},
    mcp::message::{self, Rejection},
};
use shortcut::PlainCall;
pub use streams::Streams;

type RmcpResponse = http::Response<BoxBody<Bytes, Infallible>>;

const VERSION: &str = "mcp-protocol-version";
/// Later revisions have no batches.
const LAST_WITH_BATCHES: &str = "2025-03-26";

pub async fn post(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let sent = body::read(&state, &request, payload).await?;
    // Clients add queries of their own, but passed over, this one would make a real write.
    if request.query_string().to_lowercase().contains("dryrun") {
        let advice = "Send dryRun among the call's arguments, not in the query.";
        return Ok(rejected(Rejection::invalid(None, advice)));
    }
    if let Some(call) = PlainCall::recognise(client.caller(), request.headers(), &sent) {
        return Ok(body::json(call.answer(&client, client.turn().await?).await));
    }
    // Boxed, so that a plain call need not make room for all this.
    Box::pin(answer_by_rmcp(&client, &state, &request, &sent)).await
}

async fn answer_by_rmcp(
    client: &Client,
    state: &State,
    request: &HttpRequest,
    sent: &[u8],
) -> Answer {
    let mut message = match message::json(sent) {
        Ok(Value::Array(messages)) => return batch(client, state, request, messages).await,
        Ok(message) => message,
        Err(rejection) => return Ok(rejected(rejection)),
    };
    if let Err(rejection) = message::read(&mut message) {
        return Ok(rejected(rejection));
    }
    if !takes_events(request) {
        ask_for_no_progress(&mut message);
    }
    let turn = Arc::new(client.turn().await?);
    let response = ask_rmcp(client, &turn, request, &message).await;
    if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
        return Ok(events(response, turn));
    }
    let status = StatusCode::from_u16(response.status().as_u16()).unwrap_or_default();
    Ok(match answer_in(response, &message).await {
        Some(answer) => with_status(status, answer),
        None => HttpResponse::Accepted().finish(),
    })
}

/// In order, so that a call can build on the one before.
async fn batch(
    client: &Client,
    state: &State,
    request: &HttpRequest,
    messages: Vec<Value>,
) -> Answer {
    if request.headers().get(VERSION).is_some_and(|version| *version > *LAST_WITH_BATCHES) {
        let advice = "This revision of MCP has no batches. Send one message in each request.";
        return Ok(rejected(Rejection::invalid(None, advice)));
    }
    if let Err(rejection) = message::check_batch(&messages, state.app.settings.limits.batch_steps) {
        return Ok(rejected(rejection));
    }
    // The request itself has counted as one.
    client.charge(messages.len() - 1)?;
    let turn = Arc::new(client.turn().await?);
    let mut answers = Vec::new();
    for mut message in messages {
        if let Err(rejection) = message::read(&mut message) {
            answers.push(rejection.0);
            continue;
        }
        ask_for_no_progress(&mut message);
        let response = ask_rmcp(client, &turn, request, &message).await;
        let answer = answer_in(response, &message).await;
        answers.extend(answer.map(|answer| String::from_utf8_lossy(&answer).into_owned()));
    }
    Ok(message::batch_answer(&answers)
        .map_or_else(|| HttpResponse::Accepted().finish(), body::json))
}

fn takes_events(request: &HttpRequest) -> bool {
    let mut accepted = request.headers().get_all("accept").filter_map(|kinds| kinds.to_str().ok());
    accepted.any(|kinds| kinds.contains("text/event-stream"))
}

/// Progress needs an event stream. With no token for it, the answer is plain JSON.
fn ask_for_no_progress(message: &mut Value) {
    if let Some(Value::Object(meta)) = message.pointer_mut("/params/_meta") {
        meta.remove("progressToken");
    }
}

async fn ask_rmcp(
    client: &Client,
    turn: &Arc<Permit>,
    request: &HttpRequest,
    message: &Value,
) -> RmcpResponse {
    let mut forwarded = http::Request::new(Full::new(Bytes::from(message.to_string())));
    *forwarded.method_mut() = http::Method::POST;
    let headers = forwarded.headers_mut();
    for (name, value) in
        request.headers().iter().filter(|(name, _)| name.as_str().starts_with("mcp-"))
    {
        let name = HeaderName::from_bytes(name.as_ref());
        if let (Ok(name), Ok(value)) = (name, HeaderValue::from_bytes(value.as_bytes())) {
            headers.append(name, value);
        }
    }
    // The gate has checked the real Host and Origin, and the body's size is checked too.
    headers.insert(HOST, HeaderValue::from_static("localhost"));
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_sse_retry(None)
        .with_max_request_body_bytes(usize::MAX);

    let server = McpServer::new(client.caller().clone()).holding(turn.clone());
    let sessions = Arc::new(NeverSessionManager::default());
    StreamableHttpService::new(move || Ok(server.clone()), sessions, config).handle(forwarded).await
}

/// The JSON-RPC answer to `message`, if it has one. rmcp words some refusals as plain text.
async fn answer_in(response: RmcpResponse, message: &Value) -> Option<Bytes> {
    let is_json =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    let Ok(answer) = response.into_body().collect().await;
    match answer.to_bytes() {
        nothing if nothing.is_empty() => None,
        answer if is_json => Some(answer),
        text => {
            let reason = format!("{:.200}", String::from_utf8_lossy(&text));
            Some(Rejection::invalid(message::id_of(message).as_ref(), &reason).0.into())
        }
    }
}

fn events(response: RmcpResponse, turn: Arc<Permit>) -> HttpResponse {
    let events = response.into_body().into_data_stream().inspect(move |_| {
        let _until_the_stream_ends = &turn;
    });
    event_stream(events)
}

fn event_stream(events: impl Stream<Item = Result<Bytes, Infallible>> + 'static) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("cache-control", "no-cache"))
        .insert_header(("x-accel-buffering", "no"))
        .streaming(events)
}

fn rejected(rejection: Rejection) -> HttpResponse {
    with_status(StatusCode::BAD_REQUEST, rejection.0.into())
}

fn with_status(status: StatusCode, answer: Bytes) -> HttpResponse {
    let mut response = body::json(answer);
    *response.status_mut() = status;
    response
}
