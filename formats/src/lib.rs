//! Text and tables as people save them. Nothing here knows of a CMS, or waits for anything.

mod error;
pub mod table;
pub mod text;

pub use error::{Error, ErrorKind, Result};
