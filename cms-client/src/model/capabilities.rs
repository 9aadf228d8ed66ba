//! What a backend can do, and how it must be treated.

use schemars::JsonSchema;
use serde::Serialize;

/// Something that not every CMS has. A tool, an argument or a choice that needs a feature is
/// offered only with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Move,
    Copy,
    Trash,
    Versions,
    /// Publishing, and approval of what is to be published.
    Workflow,
    Checkout,
    /// Looking up users and groups.
    Users,
    /// Making and changing users and groups.
    UserManagement,
    Permissions,
    /// Searching in the CMS's own query language.
    Query,
}

impl Feature {
    pub const ALL: &[Self] = &[
        Self::Move,
        Self::Copy,
        Self::Trash,
        Self::Versions,
        Self::Workflow,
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
}

impl Capabilities {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
