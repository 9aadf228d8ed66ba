//! Who is calling, and what they can ask for.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use bytes::Bytes;
use change_engine::{Actor, File};
use cms_client::{
    About, Blob, Cms, ContentType, Download, Item, Locator, RepoPath, Schema, Select, Version,
};
use futures::Stream;
use rmcp::{Peer, RoleServer};
use tokio_util::task::TaskTracker;

use crate::{Options, Problem, Result, Role, Scope, Tool, Toolset, Writes, boxed, catalog};

/// What all calls in one process share.
pub(crate) struct Shared {
    pub options: Options,
    pub tools: &'static [Tool],
    /// The callers that may name files of this machine.
    pub local_callers: BTreeSet<String>,
    pub writes: TaskTracker,
    /// The one that lives longest. Its threads serve no HTTP requests.
    pub runtime: tokio::runtime::Handle,
    /// rmcp runs a tool only with a peer at hand. This one hears nothing, and no tool uses it.
    pub silent_peer: Peer<RoleServer>,
}

#[derive(Clone)]
pub struct CallerSettings {
    /// Changes, idempotency keys and installed packs belong to this name.
    pub name: String,
    pub role: Role,
    /// With none, the caller reaches nothing.
    pub roots: Vec<RepoPath>,
    /// The CMS, as this caller's user.
    pub cms: Arc<dyn Cms>,
    /// Whether the caller may name files of this machine: on stdio and the command line only.
    pub has_local_files: bool,
    pub writes: Writes,
    /// Whether the caller sees, decides and undoes the changes of others, as an admin does.
    pub is_approver: bool,
    /// The name that the same person has as a member of a group.
    pub member_id: Option<String>,
}

#[derive(Clone)]
pub struct Caller {
    pub(crate) bridge: Arc<Shared>,
    pub(crate) actor: Actor,
    /// Set by [`Self::narrowed`].
    pub(crate) only_tools: Option<Arc<[&'static str]>>,
}

impl Caller {
    pub fn name(&self) -> &str {
        self.actor.name()
    }

    /// The name for people to read. A member's has the user name in front.
    pub fn shown_name(&self) -> String {
        self.actor.shown_name()
    }

    pub fn role(&self) -> Role {
        self.actor.role()
    }

    pub fn writes(&self) -> Writes {
        self.actor.writes()
    }

    /// Whether the caller sees the changes of others: as an approver, or as an admin.
    pub fn oversees(&self) -> bool {
        self.actor.oversees()
    }

    /// An approver can look at changes even with the role of a reader.
    fn role_for(&self, tool: &Tool) -> Role {
        let shows_changes = tool.toolset == Toolset::Changes && tool.is_read_only();
        if shows_changes && self.oversees() { self.role().max(tool.role) } else { self.role() }
    }

    pub fn roots(&self) -> &[RepoPath] {
        self.scope().roots()
    }

    pub fn has_local_files(&self) -> bool {
        self.bridge.local_callers.contains(self.name())
    }

    pub(crate) fn scope(&self) -> &Scope {
        self.actor.scope()
    }

    /// The same caller with fewer tools. A batch's steps and an undo are held to them too.
    pub fn narrowed(&self, keep: impl Fn(&Tool) -> bool) -> Self {
        let names = self.tools().filter(|tool| keep(tool)).map(Tool::name).collect();
        Self { only_tools: Some(names), ..self.clone() }
    }

    fn is_given(&self, tool: &Tool) -> bool {
        self.only_tools.as_ref().is_none_or(|names| names.contains(&tool.name()))
    }

    /// The tools offered to this caller, in a fixed order.
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        let is_offered = |tool: &&Tool| tool.is_offered(self.role_for(tool), &self.bridge.options);
        self.bridge.tools.iter().filter(is_offered).filter(|tool| self.is_given(tool))
    }

    /// The tool of this name, or why this caller cannot have it.
    pub fn tool(&self, name: &str) -> Result<&'static Tool> {
        let tool = catalog::offered(
            self.bridge.tools,
            name,
            |tool| self.role_for(tool),
            &self.bridge.options,
        )?;
        if !self.is_given(tool) {
            let detail = format!("{name} is not among the tools that you were given.");
            return Err(Problem::forbidden(detail));
        }
        Ok(tool)
    }

    /// Asks the CMS, now, whom it takes this caller for.
    pub async fn about(&self) -> Result<About> {
        self.scope().about().await
    }

    /// The types that the CMS has now.
    pub async fn schema(&self) -> Result<Arc<Schema>> {
        self.tool("get_content_type")?;
        self.scope().schema().await
    }

    /// The type that someone means by `input`.
    pub async fn find_type(&self, input: &str) -> Result<ContentType> {
        self.scope().find_type(input.trim()).await
    }

    /// Refuses an item that is not of this type, or of one that derives from it.
    #[boxed]
    pub async fn check_type(&self, item: &str, type_name: &str) -> Result<()> {
        let item = self.scope().get(&item.parse()?, &Select::Nothing, None).await?;
        if self.scope().schema().await?.get_or_base(&item.type_name).is_a(type_name) {
            return Ok(());
        }
        Err(Problem::invalid_arguments(format!(
            "{} is a {}, not a {type_name}.",
            item.path, item.type_name
        )))
    }

    /// Gives the CMS the types of a types file, and a sentence for each change.
    pub async fn define_types(&self, file: &str, dry_run: bool) -> Result<Vec<String>> {
        self.role().require(Role::Admin, "types apply")?;
        if !dry_run && (self.bridge.options.read_only || self.writes() != Writes::Direct) {
            return Err(Problem::forbidden(
                "Types can be applied only by a caller who writes directly: they cannot be \
                 proposed, and not be changed in read-only mode.",
            ));
        }
        self.actor.define_types(file, dry_run).await
    }

    /// An item and all below it, without their values, each before what it holds.
    #[boxed]
    pub async fn tree(&self, top: &Locator) -> Result<Vec<Item>> {
        self.tool("list_children")?;
        let top = self.scope().get(top, &Select::Nothing, None).await?;
        if top.size.is_some() {
            return Ok(vec![top]);
        }
        let hits = self.scope().tree(&top.path, Some(Vec::new())).await?;
        Ok(hits.into_iter().filter_map(|hit| hit.item).collect())
    }

    /// A file, for doors that stream its bytes. It needs what `read_file` needs.
    #[boxed]
    pub async fn file(&self, file: &Locator, version: Option<Version>) -> Result<Item> {
        self.tool("read_file")?;
        self.scope().get(file, &Select::Nothing, version).await
    }

    /// The bytes of what [`Self::file`] has just given: those in `range`, or else all.
    pub async fn download(
        &self,
        file: &Item,
        version: Option<Version>,
        range: Option<Range<u64>>,
    ) -> Result<Download> {
        let Some(range) = range else { return self.scope().download(file, None, version).await };
        let download =
            self.actor.read_bytes(File { item: file, field: None, version }, range).await?;
        if !download.is_of(file) {
            return Err(Problem::replaced_meanwhile(&file.path));
        }
        Ok(download)
    }

    /// Takes in a file's bytes for [`crate::CallOptions::bytes`]. What `write_file` would refuse for its
    /// role, path or announced `size` is refused before any byte is read.
    pub async fn spool(
        &self,
        path: &RepoPath,
        size: Option<u64>,
        bytes: impl Stream<Item = cms_client::Result<Bytes>>,
    ) -> Result<Blob> {
        self.tool("write_file")?;
        self.scope().admit(path)?;
        self.actor.limits().check_file_size(size.unwrap_or(0))?;
        self.actor.spool(bytes, self.actor.limits().file_bytes).await
    }
}
