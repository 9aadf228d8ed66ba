//! What every request passes before its route.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

use actix_cors::Cors;
use actix_web::{
    Error, ResponseError,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{
        ConnectionType, Method, Uri,
        header::{self, HeaderName, HeaderValue},
    },
    middleware::Next,
    web::Data,
};
use cms_client::tasks::give_way;
use mcp_adapter::Problem;
use tracing::Instrument;

use super::{State, failure::Failure, identity, mcp::SESSION_ID};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn admit(
    state: Data<State>,
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> Result<ServiceResponse, Error> {
    // Registered before `stopping` is checked, so a stop waits for the request or refuses it.
    let _under_way = state.requests.token();
    let id = request_id(&request);
    let span = tracing::info_span!("request", request_id = id.to_str().unwrap_or_default());

    let mut may_stay = false;
    let mut response = if state.stopping.is_cancelled() {
        request.into_response(stopping().error_response())
    } else if let Err(problem) = state.site.check(request.headers()) {
        span.in_scope(|| tracing::info!(reason = ?problem.detail, "refused"));
        request.into_response(Failure::from(problem).error_response())
    } else {
        drop_final_slashes(&mut request);
        let identified = identity::identify(&state, request.request()).await;
        may_stay = matches!(identified, Ok(true));
        match identified {
            Ok(_) => next.call(request).instrument(span).await?.map_into_boxed_body(),
            Err(over) => request.into_response(Failure::from(over).error_response()),
        }
    };
    // actix limits the time for the headers of a connection's first request only.
    if !may_stay {
        response.response_mut().head_mut().set_connection_type(ConnectionType::Close);
    }
    state.app.metrics.record_response(response.status().as_u16());
    let headers = response.headers_mut();
    headers.insert(REQUEST_ID, id);
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    give_way().await;
    Ok(response)
}

fn stopping() -> Failure {
    let problem = Problem::cms_unavailable("Nothing was run. Send the request again.");
    Failure::unavailable(Problem { title: "The bridge is stopping".into(), ..problem })
}

/// A proxy's own id is kept, so that both logs can be searched for it.
fn request_id(request: &ServiceRequest) -> HeaderValue {
    static NEXT: LazyLock<AtomicU64> =
        LazyLock::new(|| AtomicU64::new(uuid::Uuid::new_v4().as_u64_pair().0));
    let is_plain = |id: &&HeaderValue| {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        (1..=64).contains(&id.len()) && id.as_bytes().iter().all(is_plain)
    };
    request.headers().get(REQUEST_ID).filter(is_plain).cloned().unwrap_or_else(|| {
        let id = format!("{:016x}", NEXT.fetch_add(1, Ordering::Relaxed));
        HeaderValue::try_from(id).expect("hexadecimal digits are a header value")
    })
}

/// actix's `NormalizePath` does this too, but runs a regular expression on every request.
fn drop_final_slashes(request: &mut ServiceRequest) {
    let path = request.path().trim_end_matches('/');
    // In an upload, a final slash means a folder, which must not become a file's name.
    if path.is_empty() || path.len() == request.path().len() || request.method() == Method::PUT {
        return;
    }
    if let Ok(uri) = format!("{path}?{}", request.query_string()).parse::<Uri>() {
        request.match_info_mut().get_mut().update(&uri);
        request.head_mut().uri = uri;
    }
}

/// Only adds the CORS headers. `admit` has already refused foreign origins.
pub fn cors(origins: &[String]) -> Cors {
    let exposed = [REQUEST_ID, header::WWW_AUTHENTICATE, header::RETRY_AFTER];
    let cors = Cors::default()
        .allow_any_method()
        .allow_any_header()
        .expose_headers(exposed.into_iter().chain([header::CONTENT_DISPOSITION, SESSION_ID]))
        .max_age(3600);
    origins.iter().fold(cors, |cors, origin| cors.allowed_origin(origin))
}
