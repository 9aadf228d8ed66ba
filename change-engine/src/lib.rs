//! Plans, applies, undoes and recovers changes to a CMS, and confines each caller to its roots.
//!
//! An [`Intent`] reads the CMS through a [`View`] and gives the [`ops`] of one step. The steps of
//! a change are stored in the journal as its plan, before the first is sent. This crate knows
//! neither MCP nor HTTP, and reaches a CMS only through the traits of `cms_client`.

mod actor;
mod counts;
mod file_cache;
mod files;
mod format_1;
mod history;
mod journal;
mod member;
mod memory;
pub mod ops;
mod plan;
mod problem;
mod proposal;
mod role;
mod run;
mod scope;
mod set;
pub mod shapes;
mod step;
mod types;
mod undo;
pub mod values;
mod view;
mod work;
mod write;

use std::sync::Arc;

/// Returns an async function's future in a box. Without it, every crate that awaits the function
/// compiles all that it awaits once more, which makes the build far longer. The macro cannot handle
/// an argument with a lifetime of its own, so such functions return a `BoxFuture` themselves.
pub use async_recursion::async_recursion as boxed;

pub use actor::{Actor, ActorSettings, Engine, Limits, Settings};
pub use counts::Counts;
pub use file_cache::Reading;
pub use files::File;
pub use history::{
    ChangeCriteria, ChangePage, ChangeQuery, ChangeReport, ReportQuery, StepEffect, StepReport,
};
pub use journal::{Delivery, Event, Status, private_folder};
pub use member::Member;
pub use memory::blocking;
pub use plan::{Arguments, Batch, Intent, LockHint, NamedIntent, Toolbox};
pub use problem::{Code, Consent, Found, ItemError, Problem, Result, Standing};
pub use proposal::{Answer, Approval, Decider, Question};
pub use role::{Role, Writes};
pub use run::{IdempotencyKey, Progress, WriteRequest, command_of};
pub use scope::{IdentityKind, Scope, media_type_of};
pub use set::{Set, Verdict, steps_that_fit};
pub use view::{Lookahead, View};
pub use work::{Work, Written};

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
