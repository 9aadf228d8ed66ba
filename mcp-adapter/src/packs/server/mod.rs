//! What packs add to the MCP server. While the toolset is off, they add nothing.

pub mod completions;
pub mod prompts;
pub mod resources;

use crate::{Caller, Toolset};

fn is_on(caller: &Caller) -> bool {
    caller.bridge.options.toolsets.contains(&Toolset::Packs)
}
