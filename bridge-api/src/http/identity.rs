//! Gives a handler its caller, and tells a client without a token where to get one.

use actix_web::{
    FromRequest, HttpMessage, HttpRequest, HttpResponse,
    dev::Payload,
    http::header,
    web::{Data, Path},
};
use futures::future::{Either, LocalBoxFuture, Ready, ready};
use mcp_adapter::{Code, Problem};
use serde_json::json;

use super::{
    State,
    failure::{Answer, Failure},
};
use crate::{
    auth::{Admitted, Refusal},
    client::{Client, OverLimit},
};

type Identity = Result<Admitted, Refusal>;

/// Finds out, for the handler, whom a request comes from. False if it has no valid token and
/// callers are set.
pub async fn identify(state: &State, request: &HttpRequest) -> Result<bool, OverLimit> {
    if state.clients.anyone().is_some() {
        return Ok(true);
    }
    let identity: Identity = state.clients.identify(&state.app, bearer_token(request)).await;
    let is_known = identity.is_ok();
    // A flood must not get the bridge restarted, or taken out of service.
    let is_probe = || {
        let paths = [request.path(), request.path().trim_start_matches(state.site.prefix())];
        paths.iter().any(|path| matches!(*path, "/health" | "/ready"))
    };
    if !is_known && !is_probe() {
        state.anonymous.charge(request.peer_addr().map(|address| address.ip()))?;
    }
    request.extensions_mut().insert(identity);
    Ok(is_known)
}

/// Taking a `Client` authenticates the request, and counts it as one call.
impl FromRequest for Client {
    type Error = Failure;
    type Future =
        Either<Ready<Result<Self, Failure>>, LocalBoxFuture<'static, Result<Self, Failure>>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let state: &Data<State> = request.app_data().expect("the server sets its state");
        match state.clients.anyone() {
            Some(anyone) => {
                let charged = anyone.charge(1).map(|()| anyone.clone());
                Either::Left(ready(charged.map_err(Failure::from)))
            }
            None => Either::Right(Box::pin(known_client(state.clone(), request.clone()))),
        }
    }
}

async fn known_client(state: Data<State>, request: HttpRequest) -> Result<Client, Failure> {
    let identity = request.extensions().get::<Identity>().cloned();
    let Admitted { client, settings } = identity
        .expect("the gate identifies every request")
        .map_err(|refusal| challenge(&state, &request, refusal))?;
    client.charge(1)?;
    let checked = state.app.check_key(&settings).await;
    checked.inspect_err(|it| tracing::warn!(reason = ?it.detail, "refused"))?;
    Ok(client)
}

pub fn bearer_token(request: &HttpRequest) -> Option<&str> {
    let value = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then(|| token.trim())
}

fn challenge(state: &State, request: &HttpRequest, refusal: Refusal) -> Failure {
    let (problem, lacks_scope) = match refusal {
        Refusal::Scope(problem) => (problem, true),
        Refusal::Other(problem) => (problem, false),
    };
    tracing::info!(reason = ?problem.detail, "refused");
    let mut challenge = r#"Bearer realm="cms-bridge""#.to_owned();
    match problem.code {
        _ if lacks_scope => challenge += r#", error="insufficient_scope""#,
        Code::Unauthenticated if bearer_token(request).is_none() => {}
        Code::Unauthenticated => challenge += r#", error="invalid_token""#,
        // No challenge: signing in again would give the same subject.
        Code::Forbidden => return problem.into(),
        _ => return Failure::unavailable(problem),
    }
    if let Some(oauth) = &state.app.settings.oauth {
        if !oauth.scopes.is_empty() {
            challenge += &format!(r#", scope="{}""#, oauth.scopes.join(" "));
        }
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
    let mut metadata = json!({
        "resource": state.site.resource(),
        "resource_name": "cms-bridge",
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !oauth.scopes.is_empty() {
        metadata["scopes_supported"] = json!(oauth.scopes);
    }
    Ok(HttpResponse::Ok().json(metadata))
}
