//! The bridge about itself.

use change_engine::blocking;

use super::prelude::*;
use crate::{Role, Toolset, Writes, manual, shapes::Reference};

#[derive(Serialize, JsonSchema)]
pub struct Pong {
    alive: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerInfo {
    version: &'static str,
    /// sensenet, wordpress or embedded.
    backend: &'static str,
    /// Your name in the bridge's settings.
    caller: String,
    role: Role,
    /// Whether your writes are applied, or wait for an approval.
    writes: Writes,
    /// Whether you see, decide and undo the changes of others.
    approver: bool,
    roots: Vec<String>,
    /// Whom the CMS takes you for.
    cms_user: Reference,
    read_only: bool,
    toolsets: Vec<Toolset>,
    /// What the CMS can do beyond reading and writing content and files.
    capabilities: &'static [Feature],
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchDocs {
    /// Some words.
    #[schemars(length(max = 500))]
    query: String,
}

#[derive(Serialize, JsonSchema)]
pub struct DocHits {
    /// Best first.
    results: Vec<manual::Hit>,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetDoc {
    /// From the contents.
    page: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Doc {
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<&'static str>,
    title: &'static str,
    /// Markdown.
    text: String,
    /// With no page asked for: all that there are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pages: Vec<DocTitle>,
}

#[derive(Serialize, JsonSchema)]
struct DocTitle {
    page: &'static str,
    title: &'static str,
}

#[tool_router(router = docs_tools, vis = "pub(super)")]
impl Call {
    /// Check that the bridge is alive.
    #[tool(annotations(read_only_hint = true))]
    async fn ping(&self) -> Result<Json<Pong>, Failure> {
        Ok(Json(Pong { alive: true }))
    }

    /// Show the version, the backend, and your role, roots and CMS user.
    #[tool(annotations(read_only_hint = true))]
    async fn server_info(&self) -> Result<Json<ServerInfo>, Failure> {
        let (caller, about) = (&self.caller, self.scope().about().await?);
        Ok(Json(ServerInfo {
            version: env!("CARGO_PKG_VERSION"),
            backend: about.backend,
            caller: caller.shown_name(),
            role: caller.role(),
            writes: caller.writes(),
            approver: caller.oversees(),
            roots: caller.roots().iter().map(ToString::to_string).collect(),
            cms_user: (&about.user).into(),
            read_only: caller.bridge.options.read_only,
            toolsets: caller.bridge.options.toolsets.clone(),
            capabilities: caller.bridge.options.features,
        }))
    }

    /// Search the bridge's own manual.
    #[tool(annotations(read_only_hint = true))]
    async fn search_docs(
        &self,
        Parameters(arguments): Parameters<SearchDocs>,
    ) -> Result<Json<DocHits>, Failure> {
        Ok(Json(DocHits { results: blocking(move || manual::search(&arguments.query)).await? }))
    }

    /// Read a page of the manual, or with no page its table of contents.
    #[tool(annotations(read_only_hint = true))]
    async fn get_doc(
        &self,
        Parameters(arguments): Parameters<GetDoc>,
    ) -> Result<Json<Doc>, Failure> {
        if let Some(input) = arguments.page {
            let page = manual::page(&input)?;
            return Ok(Json(Doc {
                page: Some(page.name),
                title: page.title,
                text: page.text.to_owned(),
                pages: Vec::new(),
            }));
        }
        let pages: Vec<_> = manual::pages()
            .iter()
            .map(|page| DocTitle { page: page.name, title: page.title })
            .collect();
        let text = pages.iter().map(|page| format!("- {}: {}\n", page.page, page.title)).collect();
        Ok(Json(Doc { page: None, title: "Contents", text, pages }))
    }
}
