//! The doors of cms-bridge: its commands, HTTP routes and MCP transports.
//!
//! Each door turns a request into a caller and a call, and a result back into bytes. What a call
//! does is the business of `mcp_adapter`.

mod auth;
mod capacity;
mod client;
mod commands;
mod http;
mod input;
mod llm;
mod logging;
mod mcp;
mod metrics;
mod outbound;
mod settings;
mod shared_key;
mod signals;
mod startup;
mod tool_filter;
mod webhooks;

pub use commands::run;
pub use http::{Access, Route, routes};
