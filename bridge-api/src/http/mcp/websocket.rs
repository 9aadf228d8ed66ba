//! MCP over WebSocket: one JSON-RPC message or batch in each WebSocket message.

use std::time::Duration;

use actix_web::{
    FromRequest, HttpRequest,
    web::{Data, Payload},
};
use actix_ws::{CloseCode, Item, Session};
use bytes::Bytes;
use mcp_adapter::Problem;
use tokio::time::timeout;

use super::{
    frames::{Closing, Frames, Incoming, closing},
    streams::{self, Event, Inbox, Opened, Outbox},
};
use crate::{
    client::Client,
    http::{State, failure::Answer, identity, respond},
    mcp::session,
};

const SUBPROTOCOL: &str = "mcp";

pub async fn open(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    // actix-ws only writes here, so it is given nothing to read.
    let handshake = Payload::extract(&request)
        .await
        .and_then(|nothing| actix_ws::handle_with_protocols(&request, nothing, &[SUBPROTOCOL]));
    let (response, socket, _) = handshake.map_err(|_| {
        Problem::invalid_arguments(format!(
            "This route takes a WebSocket handshake, with the subprotocol {SUBPROTOCOL}. For plain \
             HTTP, use POST /mcp."
        ))
    })?;
    let token = identity::bearer_token(&request).map(String::from);
    let Opened { inbox, outbox, .. } = streams::open(state.clone(), client.clone())?;

    actix_web::rt::spawn(async move {
        let (frames, patience) = (Frames::new(payload), state.client_timeout());
        let reason = tokio::select! {
            reason = receive(&client, &state, token.as_deref(), frames, socket.clone(), inbox) => reason,
            reason = send(outbox, socket.clone(), patience) => reason,
        };
        timeout(patience, socket.close(reason)).await.ok();
    });
    Ok(response)
}

async fn receive(
    client: &Client,
    state: &State,
    token: Option<&str>,
    mut frames: Frames,
    mut socket: Session,
    inbox: Inbox,
) -> Closing {
    loop {
        let (message, reservation) = match frames.next(client, state).await {
            Ok(Incoming::Message(message, reservation)) => (message, reservation),
            Ok(Incoming::Ping(bytes)) => {
                timeout(state.client_timeout(), socket.pong(&bytes)).await.ok()?.ok()?;
                continue;
            }
            Err(reason) => return reason,
        };
        // A socket must not outlive the token that opened it, nor the rights that it had then.
        if state.clients.anyone().is_none() {
            match state.clients.identify(&state.app, token).await {
                Ok(now) if now.client.is_same_as(client) => {}
                Ok(_) => {
                    return closing(CloseCode::Policy, "Your rights have changed. Connect again.");
                }
                Err(_) => {
                    return closing(
                        CloseCode::Policy,
                        "The token is no longer good. Get a new one.",
                    );
                }
            }
        }
        // The inbox is closed only at a stop, and then the last answers are still to be sent.
        inbox.send(session::receive(client, message, reservation).await).await.ok();
    }
}

async fn send(mut outbox: Outbox, mut socket: Session, patience: Duration) -> Closing {
    while let Some(event) = outbox.next().await {
        match event {
            Event::Message(message) => send_text(&mut socket, &message.json, patience).await?,
            Event::Heartbeat => timeout(patience, socket.ping(b"")).await.ok()?.ok()?,
        }
    }
    closing(CloseCode::Away, "The bridge is stopping.")
}

/// A long text goes in several frames, so that little of it waits in buffers. `None` if the client
/// has gone, or has stopped reading.
async fn send_text(socket: &mut Session, json: &Bytes, patience: Duration) -> Option<()> {
    if json.len() <= respond::PART_BYTES {
        return timeout(patience, socket.text(str::from_utf8(json).ok()?)).await.ok()?.ok();
    }
    let last = json.len().div_ceil(respond::PART_BYTES) - 1;
    for (index, part) in respond::parts(json.clone()).enumerate() {
        let frame = match index {
            0 => Item::FirstText(part),
            _ if index == last => Item::Last(part),
            _ => Item::Continue(part),
        };
        timeout(patience, socket.continuation(frame)).await.ok()?.ok()?;
    }
    Some(())
}
