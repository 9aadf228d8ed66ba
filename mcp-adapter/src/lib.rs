//! The tools, resources and prompts of cms-bridge, and the one way a call is run.
//!
//! A door builds one [`Bridge`], takes a [`Caller`] from it, and calls tools by name, or serves
//! the caller over MCP as an [`McpServer`]. This crate knows no web framework, and reaches a CMS
//! only through the traits of `cms_client`.

mod bridge;
mod call;
mod caller;
mod catalog;
mod changes;
mod journal;
mod json_text;
pub mod litter;
mod manual;
mod options;
mod packs;
mod problem;
mod scope;
mod server;
pub mod shapes;
#[cfg(test)]
mod tests;
mod tools;
mod values;

pub use bridge::Bridge;
pub use call::{CallOptions, Hold, Image, Progress, Reply};
pub use caller::{Caller, CallerSettings, Role};
pub use catalog::{Tool, Toolset, all_tools};
pub use json_text::{MOST_JSON_VALUES, ValueLimit};
pub use options::{CallObserver, Limits, Options, PackOptions};
pub use problem::{Code, Consent, Problem, Result, Standing};
pub use server::McpServer;

/// For this crate's own types, whose keys are all strings.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the value is plain data")
}
