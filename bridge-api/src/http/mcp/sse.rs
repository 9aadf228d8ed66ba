//! MCP over HTTP+SSE, the transport of revision 2024-11-05: one stream out, and a POST for each
//! message in.

use std::{iter, sync::Arc};

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Data, Payload, Query},
};
use bytes::Bytes;
use futures::{StreamExt, stream};
use mcp_adapter::Problem;
use serde::Deserialize;
use serde_json::Value;

use super::{
    event_stream, rejected,
    streams::{self, Event, Opened},
};
use crate::{
    client::Client,
    http::{State, body, failure::Answer, respond},
    mcp::{message, session::Outgoing},
};

pub async fn open(client: Client, state: Data<State>) -> Answer {
    // Each POST is counted as it comes in, where a refusal can be a 429.
    let Opened { id, outbox, .. } = streams::open(state.clone(), client.without_rate())?;
    // A path, since clients refuse an endpoint on any origin but the one that they connected to.
    let endpoint = format!("{}/mcp/messages?sessionId={id}", state.site.prefix());
    let first = Bytes::from(format!("event: endpoint\ndata: {endpoint}\n\n"));
    let events = stream::unfold(outbox, async |mut outbox| Some((outbox.next().await?, outbox)));
    let rest = events.flat_map(|event| {
        let (start, Outgoing { json, reservation }) = match event {
            Event::Message(message) => ("event: message\ndata: ", message),
            Event::Heartbeat => (": alive", String::new().into()),
        };
        let end = iter::once_with(move || {
            drop(reservation);
            Bytes::from("\n\n")
        });
        stream::iter(iter::once(start.into()).chain(respond::parts(json)).chain(end))
    });
    Ok(event_stream(&state, stream::iter([first]).chain(rest), Arc::new(())))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionQuery {
    session_id: Option<String>,
}

pub async fn post(
    client: Client,
    state: Data<State>,
    query: Query<SessionQuery>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let sent = body::read(&client, &state, &request, payload).await?;
    let id = query.session_id.as_deref().ok_or_else(|| {
        Problem::invalid_arguments(
            "sessionId is missing. Open GET /mcp/sse, and post to the address in its first event.",
        )
    })?;
    let inbox = state.streams.inbox(&client, id).ok_or_else(no_stream)?;
    match message::json(&sent.json) {
        Ok(Value::Array(batch)) => client.charge(batch.len().saturating_sub(1))?,
        Ok(_) => {}
        Err(rejection) => return Ok(rejected(rejection)),
    }
    inbox.send(Ok(sent)).await.map_err(|_| no_stream())?;
    Ok(HttpResponse::Accepted().finish())
}

fn no_stream() -> Problem {
    Problem::not_found(
        "You have no open stream with this sessionId. Open GET /mcp/sse again. Behind a load \
         balancer, both requests must reach the same replica; POST /mcp has no such need.",
    )
}
