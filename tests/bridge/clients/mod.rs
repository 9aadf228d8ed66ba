//! What MCP clients and language models meet.

mod ask;
mod connect;
mod features;
mod model_apis;
mod stream;
mod transports;
