//! Reads WebSocket messages. actix-ws would gather a message before memory is reserved for it, and
//! keep that buffer afterwards.

use std::mem;

use actix_http::ws::{CloseCode, CloseReason, OpCode, Parser, ProtocolError};
use actix_web::web::Payload;
use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use tokio::time::{Instant, timeout_at};

use crate::{capacity::Reservation, client::Client, http::State};

pub enum Incoming {
    Message(Bytes, Reservation),
    Ping(Bytes),
}

/// Why the socket is to be closed. `None` where the client gave no reason, or has gone.
pub type Closing = Option<CloseReason>;

pub fn closing(code: CloseCode, why: &str) -> Closing {
    Some((code, why).into())
}

pub struct Frames {
    payload: Payload,
    unparsed: BytesMut,
    /// The frames so far of a message that is not whole yet.
    message: Option<BytesMut>,
    reservation: Reservation,
    /// Set once a large message has begun to arrive.
    deadline: Option<Instant>,
}

impl Frames {
    pub fn new(payload: Payload) -> Self {
        let (unparsed, reservation) = Default::default();
        Self { payload, unparsed, message: None, reservation, deadline: None }
    }

    pub async fn next(&mut self, client: &Client, state: &State) -> Result<Incoming, Closing> {
        let limit = state.app.settings.limits.body_bytes;
        let too_large =
            || closing(CloseCode::Size, "The message is larger than limits.body_bytes.");
        let unreadable = || closing(CloseCode::Protocol, "A frame cannot be read.");
        loop {
            let (is_last, kind, data) = match Parser::parse(&mut self.unparsed, true, limit) {
                Ok(Some((is_last, kind, data))) => (is_last, kind, data.unwrap_or_default()),
                Ok(None) => {
                    self.read_more(client, state).await?;
                    continue;
                }
                Err(ProtocolError::Overflow) => return Err(too_large()),
                Err(_) => return Err(unreadable()),
            };
            match (kind, &mut self.message) {
                (OpCode::Text | OpCode::Binary, None) => self.message = Some(data),
                (OpCode::Continue, Some(message)) if message.len() + data.len() > limit => {
                    return Err(too_large());
                }
                (OpCode::Continue, Some(message)) => message.extend_from_slice(&data),
                (OpCode::Ping, _) => return Ok(Incoming::Ping(Bytes::copy_from_slice(&data))),
                (OpCode::Pong, _) => continue,
                (OpCode::Close, _) => {
                    return Err(
                        Parser::try_parse_close_payload(&data).unwrap_or_else(|_| unreadable())
                    );
                }
                _ => return Err(unreadable()),
            }
            if let Some(message) = self.message.take_if(|_| is_last) {
                // What is left over shares the message's buffer, and would keep it alive.
                self.release_buffer();
                self.deadline = None;
                return Ok(Incoming::Message(message.freeze(), mem::take(&mut self.reservation)));
            }
        }
    }

    fn release_buffer(&mut self) {
        self.unparsed = BytesMut::from(&self.unparsed[..]);
    }

    async fn read_more(&mut self, client: &Client, state: &State) -> Result<(), Closing> {
        let arrived = self.unparsed.len() + self.message.as_ref().map_or(0, BytesMut::len);
        // The parser has made room for the whole frame, which is too early without a reservation.
        if self.reservation.is_empty() {
            self.release_buffer();
        }
        let reserved = client.reserve_body(None, arrived, &mut self.reservation).await;
        reserved
            .map_err(|_| closing(CloseCode::Again, "Too many large messages are under way."))?;
        let part = if self.reservation.is_empty() {
            self.payload.next().await
        } else {
            let deadline = *self.deadline.get_or_insert(Instant::now() + state.client_timeout());
            let part = timeout_at(deadline, self.payload.next()).await;
            part.map_err(|_| closing(CloseCode::Policy, "The message came too slowly."))?
        };
        self.unparsed.extend_from_slice(&part.and_then(Result::ok).ok_or(None)?);
        Ok(())
    }
}
