//! Sends answers so that a client that stops reading holds nothing for long.

use std::{io, pin::pin, sync::Arc, time::Duration};

use actix_web::{
    HttpResponse,
    body::{MessageBody, SizedStream},
    http::{
        StatusCode,
        header::{self, HeaderValue},
    },
    rt::task::JoinHandle,
};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use mcp_adapter::Hold;
use tokio::sync::mpsc;

use super::State;
use crate::capacity::Reservation;

/// A connection's buffer grows to the largest part that it is given, and stays so large.
pub const PART_BYTES: usize = 64 << 10;

/// A response for a short text that is JSON already.
pub fn json(text: impl MessageBody + 'static) -> HttpResponse {
    let mut response = HttpResponse::with_body(StatusCode::OK, text.boxed());
    let kind = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, kind);
    response
}

/// A response for JSON of any size. `reservation` lasts until it has been sent.
pub fn answer(
    state: &State,
    text: impl Into<Bytes>,
    reservation: Arc<Reservation>,
) -> HttpResponse {
    let text = text.into();
    if text.len() <= PART_BYTES {
        return json(text);
    }
    let size = text.len() as u64;
    let parts = stream::iter(parts(text)).map(Ok);
    json(SizedStream::new(size, relayed(parts, reservation, state.client_timeout())))
}

/// Makes it 202 if it answers a write that waits for an approval.
pub fn accepted_if(is_proposed: bool, mut response: HttpResponse) -> HttpResponse {
    if is_proposed {
        *response.status_mut() = StatusCode::ACCEPTED;
    }
    response
}

/// Copies, since a slice that waits in a buffer would keep the whole alive.
pub fn parts(whole: Bytes) -> impl Iterator<Item = Bytes> {
    let starts = (0..whole.len()).step_by(PART_BYTES);
    starts.map(move |at| Bytes::copy_from_slice(&whole[at..whole.len().min(at + PART_BYTES)]))
}

/// A task of its own reads `source`, so that it can drop that and `hold` when the client has taken
/// nothing for `timeout`. The body then ends with an error, so that it does not look whole.
pub fn relayed(
    source: impl Stream<Item = io::Result<Bytes>> + 'static,
    hold: Hold,
    timeout: Duration,
) -> impl Stream<Item = io::Result<Bytes>> {
    let (sender, receiver) = mpsc::channel(1);
    let relay = actix_web::rt::spawn(async move {
        let (_hold, mut source) = (hold, pin!(source));
        loop {
            let part = tokio::select! {
                part = source.next() => part,
                () = sender.closed() => return false,
            };
            let Some(part) = part else { return true };
            if sender.send_timeout(part, timeout).await.is_err() {
                return false;
            }
        }
    });
    let next = async |(mut receiver, relay): (mpsc::Receiver<_>, Option<JoinHandle<bool>>)| {
        if let Some(part) = receiver.recv().await {
            return Some((part, (receiver, relay)));
        }
        let is_whole = relay?.await.unwrap_or(false);
        (!is_whole).then(|| (Err(io::Error::other("the client read too slowly")), (receiver, None)))
    };
    stream::unfold((receiver, Some(relay)), next)
}
