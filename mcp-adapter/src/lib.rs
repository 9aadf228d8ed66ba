//! The tools, resources and prompts of cms-bridge, the one way a call is run, and the transfers
//! between this machine and the CMS.
//!
//! A door builds one [`Bridge`], takes a [`Caller`] from it, and calls tools by name, or serves
//! the caller over MCP as an [`McpServer`]. This crate knows no web framework, and leaves all
//! writing to `change_engine`.

mod bridge;
mod budget;
mod call;
mod caller;
mod catalog;
mod decisions;
mod dispatch;
mod json_text;
mod litter;
mod manual;
mod options;
mod packs;
mod plan_text;
mod registry;
mod server;
#[cfg(test)]
mod tests;
mod tools;
pub mod transfer;

pub use bridge::Bridge;
pub use call::{CallOptions, Hold, Image, Reply};
pub use caller::{Caller, CallerSettings};
pub use catalog::Tool;
pub use change_engine::{
    Code, Decider, Delivery, Event, Limits, Member, Problem, Progress, Result, Role, Status,
    Writes, Written, shapes,
};
use change_engine::{Found, IdentityKind, Scope, boxed, values};
pub use decisions::Approving;
pub use json_text::{MOST_JSON_VALUES, ValueLimit};
pub use options::{CallObserver, DEFAULT_WAIT_SECONDS, Options, PackOptions, Toolset};
pub use plan_text::{PlanText, visible};
pub use registry::{all_tools, offered_tools};
pub use server::{McpServer, Questions};
