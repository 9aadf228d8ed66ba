//! Plans, applies, undoes and recovers changes to a CMS, and confines each caller to its roots.
//!
//! An [`Intent`] reads the CMS through a [`View`] and gives the [`ops`] of one step. The steps of
//! a change are stored in the journal as its plan, before the first is sent. This crate knows
//! neither MCP nor HTTP, and reaches a CMS only through the traits of `cms_client`.

mod actor;
mod format_1;
mod history;
mod journal;
mod memory;
pub mod ops;
mod plan;
mod problem;
mod run;
mod scope;
pub mod shapes;
mod step;
mod undo;
pub mod values;
mod view;

use std::sync::Arc;

pub use actor::{Actor, ActorSettings, Engine, Limits, Role, Settings};
pub use history::{ChangePage, ChangeQuery, MayUse};
pub use journal::private_folder;
pub use plan::{Batch, Intent, LockHint, NamedIntent};
pub use problem::{Code, Consent, Found, Problem, Result, Standing};
pub use run::{IdempotencyKey, Progress, WriteRequest};
pub use scope::{IdentityKind, Scope};
pub use view::View;

impl Engine {
    /// Touches neither the CMS nor the disk. Call it on the runtime that lives longest.
    pub fn new(settings: Settings, actors: Vec<ActorSettings>) -> Arc<Self> {
        Self::with_converter(settings, actors, format_1::convert)
    }
}

/// For this workspace's own types, whose keys are all strings.
pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the value is plain data")
}
