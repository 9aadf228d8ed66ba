//! Why a call to a CMS failed.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A value, name or query that the CMS does not take.
    Invalid,
    Forbidden,
    /// Missing, or hidden from this user.
    NotFound,
    /// A taken name, a lock, or the wrong state.
    Conflict,
    /// Another write stood in the way. Nothing was done, so the same write may be sent again.
    Busy,
    TooLarge,
    Unsupported,
    /// The CMS itself answered with a failure of no known cause. It has finished with the
    /// request, but a write may have been applied.
    Failed,
    /// The CMS could not be reached. A write was not sent.
    Unavailable,
    /// A write was sent and the CMS's own answer never came. It may still be applied.
    OutcomeUnknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// What was wrong and what to do. Users see it, so it holds no key and no text of the CMS's.
    pub detail: String,
}

macro_rules! constructors {
    ($($name:ident => $kind:ident),* $(,)?) => {
        impl Error {
            $(pub fn $name(detail: impl Into<String>) -> Self {
                Self { kind: ErrorKind::$kind, detail: detail.into() }
            })*
        }
    };
}

constructors! {
    invalid => Invalid,
    forbidden => Forbidden,
    not_found => NotFound,
    conflict => Conflict,
    too_large => TooLarge,
    unsupported => Unsupported,
    failed => Failed,
    unavailable => Unavailable,
    outcome_unknown => OutcomeUnknown,
}

impl Error {
    /// The one answer for an item that is missing, hidden or out of reach, so that they cannot
    /// be told apart.
    pub fn no_item(locator: impl fmt::Display) -> Self {
        Self::not_found(format!(
            "There is no item {locator}. Find its id or path with list_children or search_content."
        ))
    }

    pub(crate) fn taken(path: impl fmt::Display) -> Self {
        Self::conflict(format!("{path} exists already. Choose another name."))
    }

    pub fn not_in_trash(id: impl fmt::Display) -> Self {
        Self::not_found(format!(
            "Item {id} is not in the trash. list_trash shows what can be restored."
        ))
    }

    pub fn hidden_type(type_name: &str) -> Self {
        Self::forbidden(format!(
            "That takes the definition of the type {type_name}, which is hidden from your CMS \
             user. Ask an administrator for See on it."
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}
