//! Items, types and the manual as resources. Each is there when the tool that reads it is.

use base64::{Engine, engine::general_purpose::STANDARD};
use cms_client::{Blob, Locator, RepoPath, Select};
use futures::TryStreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{Resource, ResourceContents, ResourceTemplate};
use serde_json::json;

use crate::{Caller, Problem, Result, boxed, manual, packs};

pub const CONTENT: &str = "cms://content/";
pub const TYPES: &str = "cms://types/";
pub const DOCS: &str = "cms://docs/";

const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";
const MOST_FILE_BYTES: u64 = 8 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

pub fn uri_of(path: &RepoPath) -> String {
    format!("{CONTENT}{}", utf8_percent_encode(path.as_str().trim_start_matches('/'), ESCAPED))
}

/// The ways in: the caller's roots, and the manual.
#[boxed]
pub async fn list(caller: &Caller) -> Result<Vec<Resource>> {
    let root = |root: &RepoPath| {
        Resource::new(uri_of(root), root.as_str())
            .with_description("One of your roots in the CMS.")
            .with_mime_type(JSON)
    };
    let page = |page: &manual::Page| {
        Resource::new(format!("{DOCS}{}", page.name), page.name)
            .with_description(page.title)
            .with_mime_type(MARKDOWN)
    };
    let roots = caller.roots().iter().filter(|_| caller.tool("get_content").is_ok()).map(root);
    let pages = manual::pages().iter().filter(|_| caller.tool("get_doc").is_ok()).map(page);
    Ok(roots.chain(pages).chain(packs::resources::list(caller).await).collect())
}

pub fn templates(caller: &Caller) -> Vec<ResourceTemplate> {
    let templates = [
        (
            "get_content",
            format!("{CONTENT}{{+path}}"),
            "content",
            "An item, or a file's bytes, by its path: Root/Content/...",
        ),
        ("get_content_type", format!("{TYPES}{{name}}"), "type", "A content type with its fields."),
        ("get_doc", format!("{DOCS}{{page}}"), "manual", "A page of the bridge's manual."),
    ];
    let offered = templates.into_iter().filter(|(tool, ..)| caller.tool(tool).is_ok());
    offered
        .map(|(_, uri, name, about)| ResourceTemplate::new(uri, name).with_description(about))
        .chain(packs::resources::templates(caller))
        .collect()
}

#[boxed]
pub async fn read(caller: &Caller, uri: &str) -> Result<ResourceContents> {
    if let Some(contents) = packs::resources::read(caller, uri).await {
        return contents;
    }
    let after =
        |prefix| uri.strip_prefix(prefix).map(|rest| percent_decode_str(rest).decode_utf8_lossy());
    if let Some(item) = after(CONTENT) {
        return content(caller, &item.trim_start_matches('/').parse()?, uri).await;
    }
    if let Some(name) = after(TYPES) {
        let reply =
            caller.call("get_content_type", json!({"type": name})).await.map_err(|problem| {
                match problem.status {
                    400 => Problem::not_found(problem.detail),
                    _ => problem,
                }
            })?;
        return Ok(ResourceContents::text(reply.json, uri).with_mime_type(JSON));
    }
    if let Some(name) = after(DOCS) {
        caller.tool("get_doc")?;
        return Ok(ResourceContents::text(manual::page(&name)?.text, uri).with_mime_type(MARKDOWN));
    }
    Err(Problem::not_found(format!(
        "There is no resource {uri:.200}. URIs start with {CONTENT}, {TYPES} or {DOCS}."
    )))
}

async fn content(caller: &Caller, item: &Locator, uri: &str) -> Result<ResourceContents> {
    caller.tool("get_content")?;
    let item = caller.scope().get(item, &Select::Nothing, None).await?;
    match item.size {
        None => {
            let reply = caller.call("get_content", json!({"contentId": item.id})).await?;
            Ok(ResourceContents::text(reply.json, uri).with_mime_type(JSON))
        }
        Some(size) if size > MOST_FILE_BYTES => Err(Problem::too_large(format!(
            "The file has {size} bytes, and a resource {MOST_FILE_BYTES} at most. Read it in windows with read_file."
        ))),
        Some(_) => {
            let download = caller.scope().download(&item, None, None).await?;
            let bytes = Blob::from(download.bytes.try_collect::<Vec<_>>().await?.concat());
            Ok(match bytes.text(bytes.kind().await?, None).await {
                Ok(file) if file.is_extracted() => {
                    let unread =
                        file.unread.map(|part| format!("[{part}]\n\n")).unwrap_or_default();
                    ResourceContents::text(unread + &file.text, uri).with_mime_type(MARKDOWN)
                }
                Ok(file) => {
                    ResourceContents::text(file.text, uri).with_mime_type(download.mime_type)
                }
                Err(_) => {
                    ResourceContents::blob(STANDARD.encode(bytes.read(0, u64::MAX).await?), uri)
                        .with_mime_type(download.mime_type)
                }
            })
        }
    }
}
