//! Who is calling, and what they can ask for.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use cms_client::{About, Blob, Cms, Download, Item, Locator, RepoPath, Select, Version};
use futures::Stream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Bridge, CallOptions, Problem, Reply, Result, Tool, all_tools, call, catalog,
    journal::private_folder,
    scope::{Scope, WriteCount},
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Editor,
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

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
}

pub(crate) struct Profile {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    /// Unchecked. It is for sending and checking plans that were made through `scope`.
    pub cms: Arc<dyn Cms>,
    pub has_local_files: bool,
}

impl Profile {
    pub fn new(settings: CallerSettings, cache_for: Duration, writes: &WriteCount) -> Self {
        let CallerSettings { name, role, roots, cms, has_local_files } = settings;
        let scope = Scope::new(Arc::clone(&cms), roots).cached(cache_for, writes);
        Self { name, role, scope, cms, has_local_files }
    }
}

#[derive(Clone)]
pub struct Caller {
    pub(crate) bridge: Arc<Bridge>,
    pub(crate) profile: Arc<Profile>,
    /// Set by [`Self::narrowed`].
    pub(crate) only_tools: Option<Arc<[&'static str]>>,
}

impl Caller {
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    pub fn role(&self) -> Role {
        self.profile.role
    }

    pub fn roots(&self) -> &[RepoPath] {
        self.scope().roots()
    }

    pub fn has_local_files(&self) -> bool {
        self.profile.has_local_files
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.profile.scope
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
        let is_offered = |tool: &&Tool| tool.is_offered(self.role(), &self.bridge.options);
        all_tools().iter().filter(is_offered).filter(|tool| self.is_given(tool))
    }

    /// The tool of this name, or why this caller cannot have it.
    pub fn tool(&self, name: &str) -> Result<&'static Tool> {
        let tool = catalog::offered(name, self.role(), &self.bridge.options)?;
        if !self.is_given(tool) {
            let detail = format!("{name} is not among the tools that you were given.");
            return Err(Problem::forbidden(detail));
        }
        Ok(tool)
    }

    /// The same for a door that means to call it, so that a refusal is logged and counted.
    pub fn tool_to_call(&self, name: &str) -> Result<&'static Tool> {
        self.tool(name).inspect_err(|refusal| {
            // What a client typed must not become a label of the metrics.
            let known = all_tools().iter().map(Tool::name).find(|known| *known == name);
            call::log(self, known.unwrap_or("unknown"), Some(refusal.code), Duration::ZERO);
        })
    }

    /// Runs a tool. Dropping the future cancels a read; a write runs to its end all the same.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply> {
        self.call_with(tool, arguments, CallOptions::default()).await
    }

    pub async fn call_with(
        &self,
        tool: &str,
        arguments: Value,
        options: CallOptions,
    ) -> Result<Reply> {
        call::run(self, self.tool_to_call(tool)?, arguments, options).await
    }

    /// Asks the CMS, now, whom it takes this caller for.
    pub async fn about(&self) -> Result<About> {
        self.scope().about().await
    }

    /// A file and its bytes, for doors that stream them. It needs what `read_file` needs.
    pub async fn download(
        &self,
        file: &Locator,
        version: Option<Version>,
    ) -> Result<(Item, Download)> {
        self.tool("read_file")?;
        let file = self.scope().get(file, &Select::Nothing, version).await?;
        let download = self.scope().download(&file, None, version).await?;
        Ok((file, download))
    }

    /// Takes in a file's bytes for [`CallOptions::bytes`]. What `write_file` would refuse for its
    /// role, path or announced `size` is refused before any byte is read.
    pub async fn spool(
        &self,
        path: &RepoPath,
        size: Option<u64>,
        bytes: impl Stream<Item = cms_client::Result<Bytes>>,
    ) -> Result<Blob> {
        self.tool("write_file")?;
        self.scope().admit(path)?;
        self.check_file_size(size.unwrap_or(0))?;
        self.hold(bytes, self.bridge.options.limits.file_bytes).await
    }

    pub(crate) fn check_file_size(&self, size: u64) -> Result<()> {
        let limit = self.bridge.options.limits.file_bytes;
        if size > limit {
            return Err(Problem::too_large(format!(
                "The file has {size} bytes, and limits.file_bytes allows {limit}."
            )));
        }
        Ok(())
    }

    pub(crate) async fn hold(
        &self,
        bytes: impl Stream<Item = cms_client::Result<Bytes>>,
        limit: u64,
    ) -> Result<Blob> {
        let folder = private_folder(&self.bridge.options.data_dir, "spool")?;
        Ok(Blob::spool(bytes, &folder, limit).await?)
    }
}
