//! Starts the bridge, and talks to it.
//!
//! ```ignore
//! let bridge = Setup::on(backend).settings("[limits]\nbatch_steps = 3").start().await;
//! let workspace = bridge.workspace().await;
//! let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
//! let problem = bridge.call("get_content", json!({"contentId": "0"})).await.unwrap_err();
//! ```

#![allow(dead_code, unused_imports, reason = "each helper serves only some of the tests")]

#[macro_use]
mod backend;
mod api;
mod process;
mod proxy;
mod setup;
mod stand_in;

pub use api::{Api, Response, Workspace, http, send};
pub use backend::{Backend, Sensenet};
pub use process::{Bridge, eventually};
pub use proxy::{Link, Proxy};
pub use setup::{Output, Setup, token_of};
pub use stand_in::StandIn;

/// A name that no other test, and no earlier run, has used.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

/// A string that a result must have at this place.
#[track_caller]
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// One member of each entry of a list.
#[track_caller]
pub fn column<'a>(list: &'a serde_json::Value, member: &str) -> Vec<&'a str> {
    let entries = list.as_array().unwrap_or_else(|| panic!("{list} is not a list"));
    entries.iter().map(|entry| text(&entry[member])).collect()
}
