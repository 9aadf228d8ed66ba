//! `upload`, `download`, `import` and `export`.

mod change;
mod download;
mod export;
mod import;
mod tally;
mod upload;

pub use self::{download::Download, export::Export, import::Import, upload::Upload};
