use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Displays as full sentences for the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    Invalid,
    TooLarge,
    /// The file can be read once the caller names its encoding, or names the right one.
    EncodingNeeded,
    /// A table's header has a column that the caller does not know.
    UnknownColumn,
    /// The bytes are not text in any encoding.
    Binary,
    /// A document needs a password.
    Locked,
    /// A document has pictures and no text.
    Scanned,
    /// A document or a picture is damaged or cut short.
    Broken,
    /// The fault is not the file's, so another try may succeed.
    Interrupted,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn interrupted(cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Interrupted,
            format!("Reading the file was interrupted ({cause}). Try again."),
        )
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
