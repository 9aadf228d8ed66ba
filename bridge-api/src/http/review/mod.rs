//! The review page: a static client of the REST tools, from files built into the binary.

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder,
    http::header,
    web::{Data, Path},
};
use mcp_adapter::Problem;

use super::{
    State,
    failure::{Answer, Failure},
};
use crate::auth::SignIn;

/// The page shows what others wrote, and holds a token. So the browser itself keeps it from
/// making markup of a string, from asking other hosts, and from being framed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'self'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'; \
                      trusted-types entities";

struct Asset {
    name: &'static str,
    media_type: &'static str,
    text: &'static str,
}

macro_rules! assets {
    ($($media_type:literal: [$($name:literal),+ $(,)?]),+ $(,)?) => {
        &[$($(Asset {
            name: $name,
            media_type: $media_type,
            text: include_str!(concat!("page/", $name)),
        }),+),+]
    };
}

const ASSETS: &[Asset] = assets! {
    "image/svg+xml": ["logo.svg"],
    "text/css; charset=utf-8": [
        "changes.css", "dialog.css", "diff.css", "layout.css", "steps.css", "theme.css",
    ],
    "text/javascript; charset=utf-8": [
        "actions.js", "api.js", "approve-many.js", "approve.js", "change.js", "compare.js",
        "content-types.js", "dialog.js", "diff.js", "dom.js", "filters.js", "groups.js", "icons.js", "issuer.js",
        "lines.js", "listing.js", "main.js", "notices.js", "outcomes.js", "pager.js", "patch.js",
        "progress.js", "results.js", "review-key.js", "rich-text.js", "secrets.js", "selection.js",
        "sign-in.js", "step.js", "stop.js", "summary.js", "timeline.js", "undo.js", "values.js",
        "wording.js",
    ],
};

pub async fn page(state: Data<State>, request: HttpRequest) -> HttpResponse {
    // The page's URLs are relative to this base, so it works with or without a final slash.
    let page = include_str!("page/index.html").replace("{prefix}", state.site.prefix());
    let mut response = respond("text/html; charset=utf-8");
    // Back from the issuer with a code, the page may ask it for the token. No other load waits for it.
    if request.query_string().split('&').any(|pair| pair.starts_with("code="))
        && let Ok(Some(sign_in)) = sign_in_of(&state).await
    {
        let policy =
            POLICY.replace("connect-src", &format!("connect-src {}", sign_in.token_origin));
        response.insert_header((header::CONTENT_SECURITY_POLICY, policy));
    }
    let has_client_id = state.app.settings.oauth.as_ref().is_some_and(|it| it.client_id.is_some());
    response.body(page.replace("{issuer}", if has_client_id { "" } else { "hidden" }))
}

/// Where the page sends the browser to sign in.
pub async fn sign_in(state: Data<State>) -> Answer {
    let sign_in = sign_in_of(&state).await.map_err(Failure::unavailable)?;
    let none =
        || Problem::not_found("The page signs in at no issuer. Set oauth.client_id for that.");
    Ok(respond("application/json").json(sign_in.ok_or_else(none)?))
}

async fn sign_in_of(state: &State) -> Result<Option<SignIn>, Problem> {
    let Some(issuer) = state.clients.issuer() else { return Ok(None) };
    issuer.sign_in().await
}

pub async fn asset(name: Path<String>) -> Answer {
    let asset = ASSETS.iter().find(|asset| asset.name == name.as_str());
    let asset = asset.ok_or_else(|| Problem::not_found("There is no such file. Open /."))?;
    Ok(respond(asset.media_type).body(asset.text))
}

fn respond(media_type: &'static str) -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response
        .content_type(media_type)
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        // After an upgrade, a browser must not mix cached modules with new ones.
        .insert_header((header::CACHE_CONTROL, "no-cache"));
    response
}
