//! Reads a request's body within the limits on size, time and memory.

use actix_web::{HttpRequest, http::header, web::Payload};
use futures::StreamExt;
use mcp_adapter::Problem;

use super::State;
use crate::{
    capacity::Reservation,
    client::{Client, Received},
};

pub async fn read(
    client: &Client,
    state: &State,
    request: &HttpRequest,
    mut body: Payload,
) -> Result<Received, Problem> {
    let limit = state.app.settings.limits.body_bytes;
    let too_large = || {
        Problem::too_large(format!(
            "The body is larger than {limit} bytes, the most that limits.body_bytes allows. Send \
             a large file with PUT /files/PATH."
        ))
    };
    check_encoding(request)?;
    let announced = announced_size(request).map(|size| size.try_into().unwrap_or(usize::MAX));
    if announced.is_some_and(|size| size > limit) {
        return Err(too_large());
    }
    let mut reservation = Reservation::default();
    let mut reserved = client.reserve_body(announced, 0, &mut reservation).await;
    // Not actix's own reader, which begins each body with 32 KiB.
    let mut all = Vec::with_capacity(announced.filter(|_| reserved.is_ok()).unwrap_or(0));
    let reading = async {
        let mut arrived = 0;
        while let Some(part) = body.next().await {
            let part = part.map_err(|_| Problem::invalid_arguments(CUT_OFF))?;
            arrived += part.len();
            if arrived > limit {
                return Err(too_large());
            }
            // With no room, the rest is read and dropped, so that the client gets to see the 429.
            if reserved.is_ok() {
                all.extend_from_slice(&part);
                reserved = client.reserve_body(announced, arrived, &mut reservation).await;
            }
        }
        Ok(())
    };
    tokio::time::timeout(state.client_timeout(), reading).await.map_err(|_| too_slow(state))??;
    reserved?;
    client.receive(all.into(), reservation).await
}

pub const CUT_OFF: &str = "The body was cut off. Nothing was changed. Send it again.";

pub fn too_slow(state: &State) -> Problem {
    Problem::request_timeout(format!(
        "The body did not arrive within {} seconds (limits.client_timeout_seconds). Nothing was \
         changed. Send it again.",
        state.client_timeout().as_secs()
    ))
}

pub fn announced_size(request: &HttpRequest) -> Option<u64> {
    request.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// A compressed body would be misread, or be stored as the file.
pub fn check_encoding(request: &HttpRequest) -> Result<(), Problem> {
    match request.headers().get(header::CONTENT_ENCODING) {
        Some(encoding) if encoding != "identity" => {
            Err(Problem::invalid_arguments("Send the body as it is, with no Content-Encoding."))
        }
        _ => Ok(()),
    }
}
