//! All that is below a path, as a folder of this machine. docs/trees.md describes the form.

mod export;
mod form;
mod import;
mod order;
mod reading;

pub use self::{export::Exported, import::TreeImport};
