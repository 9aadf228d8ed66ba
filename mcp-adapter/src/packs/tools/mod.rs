//! The tools of the `packs` toolset. Their routers are listed with all others, in `crate::tools`.

mod browse;
mod install;
mod publish;
mod texts;

pub use publish::Publication;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct NamedPack {
    /// publisher/name, or publisher/name@1.2.0.
    pack: String,
}
