//! Swagger UI, from files built into the binary.

use std::sync::Arc;

use actix_web::{
    HttpResponse,
    http::header,
    web::{Data, Path},
};
use mcp_adapter::Problem;
use utoipa_swagger_ui::Config;

use super::{State, failure::Answer};

/// The browser itself keeps the page from asking other hosts, and from being framed.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; \
                      frame-ancestors 'none'";
const ASSETS: [&str; 6] = [
    "swagger-ui.css",
    "index.css",
    "favicon-32x32.png",
    "swagger-ui-bundle.js",
    "swagger-ui-standalone-preset.js",
    "swagger-initializer.js",
];

pub async fn page(state: Data<State>) -> HttpResponse {
    let page = include_str!("docs.html").replace("{prefix}", state.site.prefix());
    HttpResponse::Ok()
        .content_type("text/html; charset=utf-8")
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .body(page)
}

pub async fn asset(state: Data<State>, name: Path<String>) -> Answer {
    let config = Config::from(format!("{}/openapi.json", state.site.prefix()))
        .validator_url("none")
        .use_base_layout()
        .display_operation_id(true);
    let file = utoipa_swagger_ui::serve(&name, Arc::new(config)).ok().flatten();
    let file = file.filter(|_| ASSETS.contains(&name.as_str()));
    let file = file.ok_or_else(|| Problem::not_found("There is no such file. Open /docs."))?;
    let mut response = HttpResponse::Ok();
    if file.gzpipped {
        response.insert_header((header::CONTENT_ENCODING, "gzip"));
    }
    Ok(response.content_type(file.content_type).body(file.bytes.into_owned()))
}
