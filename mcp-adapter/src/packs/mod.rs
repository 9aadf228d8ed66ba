//! Packs: a team's agents, instructions, prompts and skills, with the CMS as their catalog.
//!
//! A pack goes from an author's folder (`source`) to the CMS (`catalog`), and from there to a
//! caller's own folder (`store`). The rest of the crate knows only what is exported here.

mod catalog;
mod disk;
mod lookup;
mod manifest;
mod path;
mod reference;
mod server;
mod source;
mod store;
mod text;
mod tools;

pub use server::{completions, prompts, resources};
pub use tools::Publication;

/// A pack is held in memory on its way.
const MOST_PACK_BYTES: u64 = 64 << 20;
const MOST_PACK_FILES: usize = 1000;
/// For a manifest, and for each text that a model is given.
const MOST_TEXT_BYTES: u64 = 1 << 20;

/// A pack's files with their bytes.
type Files = std::collections::BTreeMap<path::PackPath, Vec<u8>>;
