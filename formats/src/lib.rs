//! Text, tables, documents and pictures as people save them. Nothing here knows of a CMS.

pub mod document;
mod error;
mod excel;
pub mod file;
pub mod isolation;
pub mod picture;
pub mod table;
pub mod text;

pub use error::{Error, ErrorKind, Result};
