//! Gives a handler its caller, and tells a client without a token where to get one.

use actix_web::{
    FromRequest, HttpRequest, HttpResponse,
    dev::Payload,
    http::header,
    web::{Data, Path},
};
use futures::future::LocalBoxFuture;
use mcp_adapter::{Code, Problem};
use serde_json::json;

use super::{
    State,
    failure::{Answer, Failure},
};
use crate::client::Client;

/// Taking a `Client` authenticates the request, and counts it as one call.
impl FromRequest for Client {
    type Error = Failure;
    type Future = LocalBoxFuture<'static, Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let state: &Data<State> = request.app_data().expect("the server sets its state");
            let client = match state.clients.identify(bearer_token(&request)).await {
                Ok(client) => client,
                Err(problem) => return Err(challenge(state, &request, problem)),
            };
            client.charge(1)?;
            let name = client.caller().name();
            if let Some(key) = state.app.shared_key_of(name) {
                let checked = Box::pin(key.check(name)).await;
                checked.inspect_err(|it| tracing::warn!(reason = ?it.detail, "refused"))?;
            }
            Ok(client.clone())
        })
    }
}

pub fn bearer_token(request: &HttpRequest) -> Option<&str> {
    let value = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then(|| token.trim())
}

fn challenge(state: &State, request: &HttpRequest, problem: Problem) -> Failure {
    tracing::info!(reason = ?problem.detail, "refused");
    match problem.code {
        Code::Unauthenticated => {}
        // No challenge: signing in again would give the same subject.
        Code::Forbidden => return problem.into(),
        _ => return Failure::unavailable(problem),
    }
    let mut challenge = r#"Bearer realm="cms-bridge""#.to_owned();
    if bearer_token(request).is_some() {
        challenge += r#", error="invalid_token""#;
    }
    if state.app.settings.oauth.is_some() {
        // The address is below the public path prefix, since a proxy may forward only that.
        let url = state.site.url_for(request.headers());
        challenge +=
            &format!(r#", resource_metadata="{url}/.well-known/oauth-protected-resource/mcp""#);
    }
    Failure::from(problem).with_header(header::WWW_AUTHENTICATE, challenge)
}

/// Protected resource metadata (RFC 9728). Clients append the resource's path, or nothing.
pub async fn metadata(state: Data<State>, resource_path: Path<String>) -> Answer {
    let path = resource_path.as_str();
    let is_own =
        matches!(path, "" | "/mcp") || path.strip_prefix(state.site.prefix()) == Some("/mcp");
    let Some(oauth) = state.app.settings.oauth.as_ref().filter(|_| is_own) else {
        let detail = "There is no OAuth metadata here. With oauth.issuer set, /mcp has some.";
        return Err(Problem::not_found(detail).into());
    };
    Ok(HttpResponse::Ok().json(json!({
        "resource": state.site.resource(),
        "resource_name": "cms-bridge",
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
    })))
}
