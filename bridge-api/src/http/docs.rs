//! Swagger UI, from files built into the binary.

use std::io::{Cursor, Read};

use actix_web::{
    HttpResponse,
    http::header,
    web::{Data, Path},
};
use cms_client::tasks::blocking;
use mcp_adapter::Problem;
use serde_json::json;
use tokio::sync::OnceCell;
use utoipa_swagger_ui_vendored::SWAGGER_UI_VENDORED;
use zip::{
    ZipArchive,
    result::{ZipError, ZipResult},
};

use super::{State, failure::Answer};

/// The browser itself keeps the page from asking other hosts, and from being framed.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; \
                      frame-ancestors 'none'";
const ASSETS: [&str; 4] =
    ["swagger-ui.css", "index.css", "favicon-32x32.png", "swagger-ui-bundle.js"];
const INITIALIZER: &str = "swagger-initializer.js";

static UNPACKED: [OnceCell<Vec<u8>>; ASSETS.len()] = [const { OnceCell::const_new() }; _];

pub async fn page(state: Data<State>) -> HttpResponse {
    let page = include_str!("docs.html").replace("{prefix}", state.site.prefix());
    HttpResponse::Ok()
        .content_type("text/html; charset=utf-8")
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .body(page)
}

pub async fn asset(state: Data<State>, name: Path<String>) -> Answer {
    let mut response = HttpResponse::Ok();
    response.content_type(mime_guess::from_path(&*name).first_or_octet_stream());
    if *name == INITIALIZER {
        let config = json!({
            "dom_id": "#swagger-ui",
            "url": format!("{}/openapi.json", state.site.prefix()),
            "validatorUrl": "none",
            "deepLinking": true,
            "displayOperationId": true,
        });
        return Ok(response.body(format!("window.ui = SwaggerUIBundle({config:#});\n")));
    }
    let place = ASSETS.iter().position(|asset| *asset == *name);
    let place = place.ok_or_else(|| Problem::not_found("There is no such file. Open /docs."))?;
    let unpack = || async move {
        let bytes = blocking(move || unpacked(ASSETS[place])).await;
        bytes.ok().and_then(Result::ok).ok_or_else(Problem::fault)
    };
    Ok(response.body(UNPACKED[place].get_or_try_init(unpack).await?.as_slice()))
}

/// A file of Swagger UI's release. The crate that unpacks these at build time would have cargo
/// compile zip and regex twice.
fn unpacked(name: &str) -> ZipResult<Vec<u8>> {
    let mut release = ZipArchive::new(Cursor::new(SWAGGER_UI_VENDORED))?;
    let ending = format!("/dist/{name}");
    let place =
        release.file_names().position(|path| path.is_ok_and(|path| path.ends_with(&ending)));
    let mut bytes = Vec::new();
    release.by_index(place.ok_or(ZipError::FileNotFound)?)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
