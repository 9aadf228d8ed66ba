//! Reads a request's body within the limits on size and time, and writes JSON ones.

use actix_web::{
    HttpRequest, HttpResponse,
    body::MessageBody,
    http::header::{self, HeaderValue},
    web::Payload,
};
use bytes::{Bytes, BytesMut};
use futures::TryStreamExt;
use mcp_adapter::Problem;

use super::State;

pub async fn read(state: &State, request: &HttpRequest, body: Payload) -> Result<Bytes, Problem> {
    let limit = state.app.settings.limits.body_bytes;
    let too_large = || {
        Problem::too_large(format!(
            "The body is larger than {limit} bytes, the most that limits.body_bytes allows. Send \
             a large file with PUT /files/PATH."
        ))
    };
    check_encoding(request)?;
    if announced_size(request).is_some_and(|size| size > limit as u64) {
        return Err(too_large());
    }
    // Not actix's own reader, which begins each body with 32 KiB.
    let reading = body.map_err(|_| Problem::invalid_arguments(CUT_OFF)).try_fold(
        BytesMut::new(),
        async |mut all, part| {
            all.extend_from_slice(&part);
            if all.len() > limit { Err(too_large()) } else { Ok(all) }
        },
    );
    let read = tokio::time::timeout(state.client_timeout(), reading).await;
    read.map_err(|_| too_slow(state))?.map(BytesMut::freeze)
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

/// A response for text that is JSON already.
pub fn json(text: impl MessageBody + 'static) -> HttpResponse {
    let mut response = HttpResponse::with_body(actix_web::http::StatusCode::OK, text.boxed());
    let kind = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, kind);
    response
}
