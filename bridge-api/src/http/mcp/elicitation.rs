//! Asks the user of a client that speaks a revision before 2026-07-28.
//!
//! Such a client names its capabilities only in `initialize`. If it offers elicitation, it is given
//! a session id that says so, and sends that with each call. No replica keeps anything for the id.

use actix_web::{HttpRequest, HttpResponse, http::header::HeaderName, web::Data};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use mcp_adapter::{Caller, Questions, Writes};
use rmcp::model::ElicitationCapability;
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::mpsc, time::timeout};

use super::streams::HEARTBEAT;
use crate::http::State;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MARK: &str = "elicitation-";

/// Whether `message` is the `initialize` of a client whose user is to be asked.
pub fn is_offered_in(caller: &Caller, message: &Value) -> bool {
    let offer =
        || ElicitationCapability::deserialize(&message["params"]["capabilities"]["elicitation"]);
    caller.writes() == Writes::Confirm
        && message["method"] == "initialize"
        && offer().is_ok_and(|offer| offer.supports_form())
}

pub fn with_session_id(mut response: HttpResponse) -> HttpResponse {
    let id = format!("{MARK}{}", uuid::Uuid::new_v4().simple());
    response.headers_mut().insert(SESSION_ID, id.try_into().expect("the id is ASCII"));
    response
}

/// Whether `message` is a write by such a client.
pub fn may_follow(caller: &Caller, request: &HttpRequest, message: &Value) -> bool {
    let id = request.headers().get(SESSION_ID);
    let tool = || caller.tool(message["params"]["name"].as_str()?).ok();
    id.is_some_and(|id| id.as_bytes().starts_with(MARK.as_bytes()))
        && message["method"] == "tools/call"
        && tool().is_some_and(|tool| caller.confirms(tool))
}

pub fn event(json: &[u8]) -> Bytes {
    [b"event: message\ndata: ", json, b"\n\n"].concat().into()
}

/// The events of `call`, and between them its questions. It ends when `call` does.
pub fn with_questions<S: Stream<Item = Bytes> + 'static>(
    state: Data<State>,
    call: impl FnOnce(Questions) -> S,
) -> impl Stream<Item = Bytes> + 'static {
    let (questions, asked) = mpsc::channel(4);
    let events = call(questions).boxed_local();
    stream::unfold((state, events, asked), async |(state, mut events, mut asked)| {
        let next = async {
            loop {
                tokio::select! {
                    biased;
                    Some(question) = asked.recv() => return Some(event(question.as_bytes())),
                    next = events.next() => return next,
                    // The call then answers with its proposal.
                    () = state.stopping.cancelled(), if !asked.is_closed() => asked.close(),
                }
            }
        };
        let next = timeout(HEARTBEAT, next).await.unwrap_or(Some(": alive\n\n".into()))?;
        Some((next, (state, events, asked)))
    })
}
