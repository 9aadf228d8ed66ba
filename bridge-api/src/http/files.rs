//! A file's bytes, streamed in both directions.

use std::{cell::Cell, io, sync::Arc};

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    body::SizedStream,
    http::{
        StatusCode,
        header::{self, ByteRangeSpec, HeaderValue},
    },
    web::{Data, Path, Payload, Query},
};
use cms_client::{Error, Locator, RepoPath};
use futures::{StreamExt, TryStreamExt, stream};
use mcp_adapter::{CallOptions, Problem};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::{
    State, body,
    failure::{Answer, Failure},
    respond,
    tools::with_idempotency_key,
};
use crate::client::Client;

const WRITE_OPTIONS: [&str; 5] =
    ["overwrite", "permanent", "dryRun", "expectedRevision", "idempotencyKey"];
const CONDITIONS: [header::HeaderName; 3] =
    [header::IF_MATCH, header::IF_NONE_MATCH, header::IF_UNMODIFIED_SINCE];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DownloadQuery {
    version: Option<String>,
}

/// Download a file
#[utoipa::path(
    get, path = "/files/{path}", operation_id = "download_file", tag = "bridge",
    params(
        ("path" = String, Path, description = "The file, as in Root/Content/Docs/a.txt."),
        ("version" = Option<String>, Query, description = "An earlier version, such as 1.0."),
    ),
    responses((
        status = 200, description = "The bytes, under the file's own media type.",
        content((inline(FileBytes) = "application/octet-stream"), (inline(FileBytes) = "*/*")),
    ), (
        status = 206, description = "The bytes that a Range header asks for.",
        content((inline(FileBytes) = "application/octet-stream"), (inline(FileBytes) = "*/*")),
    )),
)]
pub async fn download(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    path: Path<String>,
    query: Query<DownloadQuery>,
) -> Answer {
    let file: Locator = path.parse()?;
    let version = query.version.as_deref().filter(|version| !version.is_empty());
    let version = version.map(str::parse).transpose()?;
    let turn = client.turn(&client.reserve_download().await?).await?;
    let file = client.caller().file(&file, version).await?;
    let tag = |revision: &String| format!("\"{revision}\"");
    let (mut response, mut range) = (HttpResponse::Ok(), None);
    if let Some((size, wanted)) = file.size.zip(wanted_range(&request, &tag(&file.revision))) {
        let Some((first, last)) = wanted.to_satisfiable_range(size) else {
            let detail = format!("The range lies past the file's end, which is at {size}.");
            let problem = Problem { status: 416, ..Problem::invalid_arguments(detail) };
            return Err(Failure::from(problem)
                .with_header(header::CONTENT_RANGE, format!("bytes */{size}")));
        };
        response.status(StatusCode::PARTIAL_CONTENT);
        response.insert_header((header::CONTENT_RANGE, format!("bytes {first}-{last}/{size}")));
        range = Some(first..last + 1);
    }
    let download = client.caller().download(&file, version, range.clone()).await?;
    let length = range.map_or(download.size, |range| range.end - range.start);

    let kind = HeaderValue::try_from(download.mime_type).ok().filter(|kind| !kind.is_empty());
    let bytes =
        respond::relayed(download.bytes.map_err(io::Error::other), turn, state.client_timeout());
    Ok(response
        .insert_header((header::ACCEPT_RANGES, "bytes"))
        .insert_header((header::ETAG, tag(download.revision.as_ref().unwrap_or(&file.revision))))
        .content_type(kind.unwrap_or(HeaderValue::from_static("application/octet-stream")))
        .insert_header((header::CONTENT_DISPOSITION, attachment(file.path.name())))
        .insert_header((header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"))
        .insert_header((header::CROSS_ORIGIN_RESOURCE_POLICY, "same-origin"))
        .insert_header((header::CACHE_CONTROL, "private, no-store"))
        .body(SizedStream::new(length, bytes)))
}

/// HTTP lets a server answer any other `Range` with the whole file, and demands that if the file no
/// longer has the tag in `If-Range`.
fn wanted_range(request: &HttpRequest, tag: &str) -> Option<ByteRangeSpec> {
    let is_current = request.headers().get(header::IF_RANGE).is_none_or(|sent| sent == tag);
    match request.get_header().filter(|_| is_current)? {
        header::Range::Bytes(mut ranges) if ranges.len() == 1 => ranges.pop(),
        _ => None,
    }
}

/// A `Content-Disposition` with the exact name, and an ASCII one for older clients.
fn attachment(name: &str) -> String {
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || " .-_()".contains(sign);
    let plain = name.replace(|sign| !is_plain(sign), "_");
    const ESCAPED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    let exact = utf8_percent_encode(name, ESCAPED);
    format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{exact}")
}

/// Upload a file
///
/// It is write_file, with the bytes as the body. An upload that is cut off changes nothing.
#[utoipa::path(
    put, path = "/files/{path}", operation_id = "upload_file", tag = "bridge",
    params(
        ("path" = String, Path, description = "The file, as in Root/Content/Docs/a.txt."),
        ("overwrite" = Option<bool>, Query, description = "Replace a file that is there."),
        ("permanent" = Option<bool>, Query, description = "Also if that cannot be undone."),
        ("dryRun" = Option<bool>, Query, description = "Check, and change nothing."),
        ("expectedRevision" = Option<String>, Query, description = "The revision to replace."),
        ("idempotencyKey" = Option<String>, Query, description = "Makes a retry safe."),
    ),
    request_body(content = inline(FileBytes), content_type = "application/octet-stream"),
    responses(
        (status = 200, description = "The write.", body = ref("#/components/schemas/Write")),
        (status = 202, description = "It waits for an approval.", body = ref("#/components/schemas/Write")),
    ),
)]
pub async fn upload(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    path: Path<String>,
    options: Query<Vec<(String, String)>>,
    payload: Payload,
) -> Answer {
    let caller = client.caller();
    let tool = caller.tool_to_call("write_file")?;
    check_whole_file(&request)?;
    let (raw, path): (&str, RepoPath) = (&path, path.parse()?);
    if raw.ends_with(|last: char| last == '/' || last.is_whitespace()) {
        return Err(Problem::invalid_arguments(
            "End the path with the file's name, and no slash or space after it.",
        )
        .into());
    }
    // Checked now, so that a slip in the options does not cost the whole upload.
    let arguments = tool.read_arguments(arguments(&path, options.into_inner())?)?;
    let arguments = with_idempotency_key(tool, arguments.into(), &request)?;

    let turn = client.turn(&Arc::default()).await?;
    let (patience, stalled) = (state.client_timeout(), &Cell::new(false));
    let chunks = stream::unfold(payload, async |mut payload| {
        let chunk = timeout(patience, payload.next()).await.inspect_err(|_| stalled.set(true));
        let chunk = chunk.map_or(Some(None), |chunk| chunk.map(Result::ok))?;
        Some((chunk.ok_or_else(|| Error::invalid(body::CUT_OFF)), payload))
    });
    let size = body::announced_size(&request);
    let bytes = match caller.spool(&path, size, chunks).await {
        Err(_) if stalled.get() => return Err(body::too_slow(&state).into()),
        Ok(bytes) if size.is_some_and(|size| size != bytes.size()) => {
            return Err(Problem::invalid_arguments(body::CUT_OFF).into());
        }
        spooled => spooled?,
    };
    let options = CallOptions { bytes: Some(bytes), ..CallOptions::default() };
    let reply = client.call(turn, tool, arguments, options).await?;
    Ok(respond::accepted_if(reply.is_proposed, respond::json(reply.json)))
}

/// Refuses what would be stored as something other than the sender meant.
fn check_whole_file(request: &HttpRequest) -> Result<(), Problem> {
    let kind = request.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    let advice = if request.headers().contains_key(header::CONTENT_RANGE) {
        "Send the whole file in one request, with no Content-Range."
    } else if CONDITIONS.iter().any(|name| request.headers().contains_key(name)) {
        "Conditional headers are not read. Guard the write with ?expectedRevision=, or leave out \
         ?overwrite=true."
    } else if kind.is_some_and(|kind| kind.starts_with(b"multipart/form-data")) {
        "Send the file's bytes as the body, not as a form: curl -T FILE does that."
    } else if percent_decode_str(request.uri().path()).decode_utf8().is_err() {
        "Percent-encode the path as UTF-8."
    } else {
        return body::check_encoding(request);
    };
    Err(Problem::invalid_arguments(advice))
}

fn arguments(path: &RepoPath, options: Vec<(String, String)>) -> Result<Value, Problem> {
    let mut arguments = Map::from_iter([("path".to_owned(), path.as_str().into())]);
    for (name, value) in options {
        if !WRITE_OPTIONS.contains(&name.as_str()) {
            let hint = cms_client::suggestion(&name, WRITE_OPTIONS);
            let detail = format!("There is no option {name:.100}. {hint}");
            return Err(Problem::invalid_arguments(detail));
        }
        // If a bare ?dryRun counted as absent, it would make a real write.
        let is_flag = matches!(name.as_str(), "overwrite" | "permanent" | "dryRun");
        if (is_flag && value.is_empty()) || arguments.contains_key(&name) {
            let detail = format!("Give {name} once and with a value, as in ?dryRun=true.");
            return Err(Problem::invalid_arguments(detail));
        }
        arguments.insert(name, value.into());
    }
    Ok(arguments.into())
}

#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct FileBytes(Vec<u8>);
