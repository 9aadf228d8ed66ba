//! MCP over WebSocket: one JSON-RPC message or batch in each WebSocket message.

use actix_web::{
    HttpRequest,
    web::{Data, Payload},
};
use actix_ws::{
    AggregatedMessage, AggregatedMessageStream, CloseCode, CloseReason, ProtocolError, Session,
};
use mcp_adapter::Problem;

use super::streams::{self, Inbox, Opened, Outbox, Outgoing};
use crate::{
    client::Client,
    http::{State, failure::Answer, identity},
};

const SUBPROTOCOL: &str = "mcp";

pub async fn open(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let (response, socket, frames) =
        actix_ws::handle_with_protocols(&request, payload, &[SUBPROTOCOL]).map_err(|_| {
            Problem::invalid_arguments(format!(
                "This route takes a WebSocket handshake, with the subprotocol {SUBPROTOCOL}. For \
                 plain HTTP, use POST /mcp."
            ))
        })?;
    let limit = state.app.settings.limits.body_bytes;
    let messages =
        frames.max_frame_size(limit).aggregate_continuations().max_continuation_size(limit);
    let token = identity::bearer_token(&request).map(String::from);
    let Opened { inbox, outbox, .. } = streams::open(state.clone(), client)?;

    actix_web::rt::spawn(async move {
        let reason = tokio::select! {
            reason = receive(&state, token.as_deref(), messages, socket.clone(), inbox) => reason,
            () = send(outbox, socket.clone()) => closing(CloseCode::Away, "The bridge is stopping."),
        };
        socket.close(reason).await.ok();
    });
    Ok(response)
}

/// Ends with the reason to close the socket.
async fn receive(
    state: &State,
    token: Option<&str>,
    mut messages: AggregatedMessageStream,
    mut socket: Session,
    inbox: Inbox,
) -> Option<CloseReason> {
    loop {
        let message = match messages.recv().await? {
            Ok(AggregatedMessage::Text(text)) => text.into_bytes(),
            Ok(AggregatedMessage::Binary(bytes)) => bytes,
            Ok(AggregatedMessage::Ping(bytes)) => {
                socket.pong(&bytes).await.ok()?;
                continue;
            }
            Ok(AggregatedMessage::Pong(_)) => continue,
            Ok(AggregatedMessage::Close(reason)) => return reason,
            Err(ProtocolError::Overflow) => {
                return closing(CloseCode::Size, "The message is larger than limits.body_bytes.");
            }
            Err(_) => return closing(CloseCode::Protocol, "A frame cannot be read."),
        };
        // A socket must not outlive the token that opened it.
        if state.clients.identify(token).await.is_err() {
            return closing(CloseCode::Policy, "The token is no longer good. Get a new one.");
        }
        // The inbox is closed only at a stop, and then the last answers are still to be sent.
        inbox.send(message).await.ok();
    }
}

async fn send(mut outbox: Outbox, mut socket: Session) {
    while let Some(outgoing) = outbox.next().await {
        let sent = match outgoing {
            Outgoing::Message(json) => socket.text(json).await,
            Outgoing::Heartbeat => socket.ping(b"").await,
        };
        if sent.is_err() {
            return;
        }
    }
}

fn closing(code: CloseCode, why: &str) -> Option<CloseReason> {
    Some((code, why).into())
}
