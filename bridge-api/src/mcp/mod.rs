//! What the MCP transports share.

pub mod message;
pub mod session;
