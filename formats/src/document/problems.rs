//! Why a document cannot be read, in the words that every format shares.

use std::fmt::Display;

use crate::{Error, ErrorKind};

pub fn broken(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::new(ErrorKind::Broken, format!("The document is damaged or cut short ({cause:.100})."))
}

pub fn locked() -> Error {
    Error::new(ErrorKind::Locked, "The document is locked with a password.")
}

pub fn scanned() -> Error {
    Error::new(ErrorKind::Scanned, "The document is only pictures, as a scan is, and has no text.")
}

pub fn no_document() -> Error {
    Error::new(ErrorKind::Binary, "The file is neither text nor a document.")
}

pub fn not_read(format: &str, instead: &str) -> Error {
    Error::invalid(format!("The file is {format}, which cannot be read. Save it as {instead}."))
}

pub fn too_large(limit: usize, unit: &str) -> Error {
    Error::too_large(format!("The document has over {limit} {unit}, which is the limit."))
}
