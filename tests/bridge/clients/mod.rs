//! What MCP clients and language models meet.

mod ask;
mod connect;
mod features;
mod model_apis;
pub mod stream;
mod transports;
