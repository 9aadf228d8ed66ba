//! MCP over Streamable HTTP, with no sessions.
//!
//! rmcp speaks the protocol. This adds what it refuses: requests without `Accept` or
//! `Content-Type`, batches, and JSON-RPC errors for what cannot be read.

mod elicitation;
mod frames;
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
use futures::{FutureExt, Stream, StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderName, HeaderValue};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use mcp_adapter::{Hold, McpServer};
use rmcp::model::RequestId;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};
use serde_json::Value;

use super::{State, body, failure::Answer, respond};
use crate::{
    capacity::{Reservation, expected_answer},
    client::{Client, Received},
    mcp::message::{self, Rejection},
};
pub use elicitation::SESSION_ID;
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
    let sent = body::read(&client, &state, &request, payload).await?;
    // Clients add query strings of their own, but ignoring ?dryRun would make a real write.
    if request.query_string().to_lowercase().contains("dryrun") {
        let advice = "Send dryRun among the call's arguments, not in the query.";
        return Ok(rejected(Rejection::invalid(None, advice)));
    }
    if let Some(call) = PlainCall::recognise(client.caller(), request.headers(), &sent.json) {
        drop(sent.json);
        let expected = expected_answer(&call.arguments);
        let reservation = client.reserve_answer(sent.reservation, expected).await?;
        let answer = call.answer(&client, client.turn(&reservation).await?).await;
        return Ok(respond::answer(&state, answer, reservation));
    }
    // Boxed, so that this large future does not add to the size of a plain call's.
    Box::pin(answer_by_rmcp(&client, &state, &request, sent)).await
}

async fn answer_by_rmcp(
    client: &Client,
    state: &Data<State>,
    request: &HttpRequest,
    Received { json, reservation }: Received,
) -> Answer {
    let parsed = message::json(&json);
    drop(json);
    let mut message = match parsed {
        Ok(Value::Array(messages)) => {
            return batch(client, state, request, messages, reservation).await;
        }
        Ok(message) => message,
        Err(rejection) => return Ok(rejected(rejection)),
    };
    // It takes no turn, since the call that waits for it has one.
    if client.caller().is_answer(&message) {
        client.caller().take_answer(&message).await?;
        return Ok(HttpResponse::Accepted().finish());
    }
    if let Err(rejection) = message::read(&mut message) {
        return Ok(rejected(rejection));
    }
    if !takes_events(request) {
        ask_for_no_progress(&mut message);
    }
    let reservation =
        client.reserve_answer(reservation, message::expected_answer(&message)).await?;
    let (turn, id) = (client.turn(&reservation).await?, message::id_of(&message));
    let server = server_for(client, &turn);
    if takes_events(request) && elicitation::may_follow(client.caller(), request, &message) {
        let request = request.clone();
        let events = elicitation::with_questions(state.clone(), |questions| {
            let server = server.asking(questions).assuming_elicitation();
            async move { events_in(ask_rmcp(server, &request, message).await, id).await }
                .flatten_stream()
        });
        let parts = events.flat_map(|event| stream::iter(respond::parts(event)));
        // Counted as a request, so that a stop waits for the call's answer.
        return Ok(event_stream(state, parts, Arc::new((turn, state.requests.token()))));
    }
    let offers_elicitation = elicitation::is_offered_in(client.caller(), &message);
    let response = ask_rmcp(server, request, message).await;
    if is_event_stream(&response) {
        let events = response.into_body().into_data_stream();
        let parts = events.flat_map(|Ok(event)| stream::iter(respond::parts(event)));
        return Ok(event_stream(state, parts, turn));
    }
    let status = StatusCode::from_u16(response.status().as_u16()).unwrap_or_default();
    Ok(match answer_in(response, id).await {
        Some(answer) if offers_elicitation && status.is_success() => {
            elicitation::with_session_id(respond::answer(state, answer, reservation))
        }
        Some(answer) => with_status(status, respond::answer(state, answer, reservation)),
        None => HttpResponse::Accepted().finish(),
    })
}

async fn batch(
    client: &Client,
    state: &State,
    request: &HttpRequest,
    messages: Vec<Value>,
    reservation: Reservation,
) -> Answer {
    if request.headers().get(VERSION).is_some_and(|version| *version > *LAST_WITH_BATCHES) {
        let advice = "This revision of MCP has no batches. Send one message in each request.";
        return Ok(rejected(Rejection::invalid(None, advice)));
    }
    if let Err(rejection) = message::check_batch(&messages, state.app.settings.limits.batch_steps) {
        return Ok(rejected(rejection));
    }
    // Authenticating the request has already counted one call.
    client.charge(messages.len() - 1)?;
    let expected = messages.iter().map(message::expected_answer).sum();
    let reservation = client.reserve_answer(reservation, expected).await?;
    let turn = client.turn(&reservation).await?;
    let answer = async |mut message| {
        if let Err(rejection) = message::read(&mut message) {
            return Some(rejection.0.into());
        }
        ask_for_no_progress(&mut message);
        let id = message::id_of(&message);
        answer_in(ask_rmcp(server_for(client, &turn), request, message).await, id).await
    };
    Ok(match message::answer_batch(messages, answer).await {
        Some(answers) => respond::answer(state, answers, reservation),
        None => HttpResponse::Accepted().finish(),
    })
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

fn server_for(client: &Client, turn: &Hold) -> McpServer {
    McpServer::new(client.caller().clone()).holding(turn.clone())
}

async fn ask_rmcp(server: McpServer, request: &HttpRequest, message: Value) -> RmcpResponse {
    let mut forwarded = http::Request::new(Full::new(Bytes::from(message.to_string())));
    drop(message);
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

    let sessions = Arc::new(NeverSessionManager::default());
    StreamableHttpService::new(move || Ok(server.clone()), sessions, config).handle(forwarded).await
}

fn is_event_stream(response: &RmcpResponse) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream")
}

/// The response as events, whichever form it has.
async fn events_in(response: RmcpResponse, id: Option<RequestId>) -> impl Stream<Item = Bytes> {
    if is_event_stream(&response) {
        return response.into_body().into_data_stream().map(|Ok(event)| event).left_stream();
    }
    let answer = answer_in(response, id).await;
    stream::iter(answer.map(|answer| elicitation::event(&answer))).right_stream()
}

/// The JSON-RPC answer, if there is one. rmcp words some refusals as plain text.
async fn answer_in(response: RmcpResponse, id: Option<RequestId>) -> Option<Bytes> {
    let is_json =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    let Ok(answer) = response.into_body().collect().await;
    match answer.to_bytes() {
        nothing if nothing.is_empty() => None,
        answer if is_json => Some(answer),
        text => {
            let reason = format!("{:.200}", String::from_utf8_lossy(&text));
            Some(Rejection::invalid(id.as_ref(), &reason).0.into())
        }
    }
}

fn event_stream(
    state: &State,
    parts: impl Stream<Item = Bytes> + 'static,
    hold: Hold,
) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("cache-control", "no-cache"))
        .insert_header(("x-accel-buffering", "no"))
        .streaming(respond::relayed(parts.map(Ok), hold, state.client_timeout()))
}

fn rejected(rejection: Rejection) -> HttpResponse {
    with_status(StatusCode::BAD_REQUEST, respond::json(rejection.0))
}

fn with_status(status: StatusCode, mut response: HttpResponse) -> HttpResponse {
    *response.status_mut() = status;
    response
}
