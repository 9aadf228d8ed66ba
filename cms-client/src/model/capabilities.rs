//! What a backend can do, and how it must be treated.

use schemars::JsonSchema;
use serde::Serialize;

/// Something that not every CMS has. A tool, an argument or a choice that needs a feature is
/// offered only with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// Making folders.
    Folders,
    /// Giving an existing file other bytes.
    ReplaceFiles,
    /// Moving an item to another parent.
    Move,
    /// Copying an item with all that it holds.
    Copy,
    /// Deleting to a trash, and restoring from it.
    Trash,
    /// Reading and restoring earlier versions.
    Versions,
    /// Publishing.
    Workflow,
    /// Approving or rejecting what is to be published.
    Approval,
    /// Unpublishing, submitting and scheduling. A change of state can then be undone.
    Scheduling,
    /// Checking an item out, which locks it.
    Checkout,
    /// Looking up users and groups.
    Users,
    /// Making and changing users and groups.
    UserManagement,
    /// Reading and setting the permissions of an item.
    Permissions,
    /// Searching in the CMS's own query language.
    Query,
}

impl Feature {
    pub const ALL: &[Self] = &[
        Self::Folders,
        Self::ReplaceFiles,
        Self::Move,
        Self::Copy,
        Self::Trash,
        Self::Versions,
        Self::Workflow,
        Self::Approval,
        Self::Scheduling,
        Self::Checkout,
        Self::Users,
        Self::UserManagement,
        Self::Permissions,
        Self::Query,
    ];
}

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    pub features: &'static [Feature],
    /// Whether writes to different items gain from being sent side by side.
    pub parallel_writes: bool,
    /// Whether a write can still be applied after the process that sent it has ended.
    pub late_writes: bool,
    /// Whether the new parent of a moved item must also take the types of that item's children.
    /// Otherwise it must do so only for an item that takes what its parent takes.
    pub moves_check_children: bool,
    /// Whether it keeps [`super::Authorship`]. Otherwise only an item's values show whether a write
    /// has arrived.
    pub records_authors: bool,
}

impl Capabilities {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
