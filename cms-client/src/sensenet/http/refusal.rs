//! What sensenet's failures mean. The status says little: a 403 may be a taken name, and many a
//! 500 is the caller's fault. Its messages are read for clues, and only field names are passed on.

use http::StatusCode;
use serde::Deserialize;

use super::resource::url_too_long;
use crate::{Error, ErrorKind, Locator};

/// The body of an error reply, or one of the `errors` in a batch's reply with the status 200.
#[derive(Deserialize)]
pub struct Failure {
    error: Refusal,
}

impl Failure {
    pub fn explain(&self, subject: &Locator) -> Error {
        self.error.explain(subject)
    }
}

#[derive(Deserialize)]
struct Refusal {
    code: String,
    #[serde(default, rename = "exceptiontype")]
    exception: Option<String>,
    #[serde(default)]
    message: Message,
}

#[derive(Default, Deserialize)]
struct Message {
    value: Option<String>,
}

struct Cause {
    /// Values of `code` or of `exceptiontype`.
    names: &'static [&'static str],
    /// Parts of the message, for what has no name of its own.
    phrases: &'static [&'static str],
    kind: ErrorKind,
    detail: &'static str,
}

/// Unless its kind is `Failed`, each of these means that nothing was changed.
const CAUSES: &[Cause] = &[
    Cause {
        names: &["ContentAlreadyExists", "NodeAlreadyExistsException"],
        phrases: &["with this name already exists"],
        kind: ErrorKind::Conflict,
        detail: "That name is taken there, perhaps by an item that you cannot see. Choose another.",
    },
    Cause {
        names: &[],
        phrases: &["There is already a user or group"],
        kind: ErrorKind::Conflict,
        detail: "That domain already has a user or group of that name. Choose another.",
    },
    Cause {
        names: &["CheckedOutToSomeoneElse", "LockedNodeException"],
        phrases: &["is locked by another user", ": is locked."],
        kind: ErrorKind::Conflict,
        detail: "The item, or one below it, is checked out by someone else. Ask them to check it \
                 in.",
    },
    Cause {
        names: &["MultistepSaveInProgress"],
        phrases: &[],
        kind: ErrorKind::Conflict,
        detail: "An upload to the item is under way. Try again when it has ended.",
    },
    Cause {
        names: &["InvalidStateAction", "UndoSingleVersion"],
        phrases: &[],
        kind: ErrorKind::Conflict,
        detail: "The item's state does not allow that. Read it again to see its state.",
    },
    Cause {
        names: &["UnknownAction"],
        phrases: &[],
        kind: ErrorKind::Unsupported,
        detail: "sensenet has no such operation for that type of item.",
    },
    Cause {
        names: &["LockedTreeException"],
        phrases: &[],
        kind: ErrorKind::Busy,
        detail: "Something was being moved or deleted there at the same moment. Try again.",
    },
    Cause {
        names: &["NodeIsOutOfDateException"],
        phrases: &[],
        kind: ErrorKind::Conflict,
        detail: "Someone else was changing the item at the same moment. Read it and try again.",
    },
    Cause {
        names: &[],
        phrases: &["Error moving item to the trash"],
        kind: ErrorKind::Conflict,
        detail: "sensenet would not move the item to the trash. It, or an item below it, may be \
                 checked out, or closed to your CMS user.",
    },
    Cause {
        names: &[],
        phrases: &["exceeds trash bag limit"],
        kind: ErrorKind::Conflict,
        detail: "The item holds more items than the trash takes at once. Delete it in parts.",
    },
    Cause {
        names: &[],
        phrases: &["See-only node", "Preview-only node"],
        kind: ErrorKind::Forbidden,
        detail: NOT_OPENABLE,
    },
    Cause {
        names: &[
            "Forbidden",
            "Unauthorized",
            "NotEnoughPermissions",
            "SenseNetSecurityException",
            "AccessDeniedException",
        ],
        phrases: &["not have enough permissions", "only authorized to query your own"],
        kind: ErrorKind::Forbidden,
        detail: "sensenet does not let your CMS user do that. Ask its administrator for the \
                 permission.",
    },
    Cause {
        names: &[],
        phrases: &["Protected content cannot"],
        kind: ErrorKind::Forbidden,
        detail: "sensenet protects that item, so it cannot be moved, renamed or deleted.",
    },
    Cause {
        names: &[],
        phrases: &[
            "does not allow the type",
            "type is not allowed",
            "Cannot restore this type",
            "this type cannot be created here",
            "Unknown ContentType",
        ],
        kind: ErrorKind::Invalid,
        detail: "That type of item is not allowed there, or your CMS user cannot see the type. \
                 list_content_types with a parent gives those that are.",
    },
    Cause {
        names: &[],
        phrases: &["under itself", "moved to its parent"],
        kind: ErrorKind::Invalid,
        detail: "An item cannot go into itself, below itself, or to where it is. Choose another \
                 target.",
    },
    Cause {
        names: &["InvalidPathException"],
        phrases: &[],
        kind: ErrorKind::Invalid,
        detail: "sensenet does not take that name, or a path would be too long. Choose a shorter, \
                 plainer name.",
    },
    Cause {
        names: &["InvalidContentException"],
        phrases: &["Error updating property"],
        kind: ErrorKind::Invalid,
        detail: "sensenet refused the item: a value, markup in a user's name, or a file that a server \
                 could run. Compare the fields with get_content_type.",
    },
    Cause {
        names: &["ParserException", "CompilerException", "InvalidContentQueryException"],
        phrases: &["Range is not supported"],
        kind: ErrorKind::Invalid,
        detail: "sensenet cannot run that query. Check its syntax, its field names, and that each \
                 value fits its field.",
    },
    Cause {
        names: &[],
        phrases: &["Destination folder does not exist"],
        kind: ErrorKind::NotFound,
        detail: "The target does not exist. Choose another.",
    },
    Cause {
        names: &[],
        phrases: &["The requested version"],
        kind: ErrorKind::NotFound,
        detail: "The item has no such version. list_versions gives those that it has.",
    },
    // SQL Server's own reason for these two does not reach the reply.
    Cause {
        names: &["CannotDeleteReferredContentException"],
        phrases: &["You cannot delete this content", "conflicted with the REFERENCE constraint"],
        kind: ErrorKind::Failed,
        detail: "sensenet's database did not delete the item. It keeps a user who has created, \
                 changed or owns any item, so disable such a user instead. For another item, \
                 sensenet's log says why.",
    },
    Cause {
        names: &[],
        phrases: &["Node cannot be moved", "contentlist under an another"],
        kind: ErrorKind::Failed,
        detail: "sensenet's database did not move the item. It puts no list that has fields of its \
                 own inside another such list. For another move, sensenet's log says why.",
    },
];

pub const NOT_OPENABLE: &str =
    "Your CMS user may see that item but not open it. Ask sensenet's administrator for Open.";

impl Refusal {
    fn explain(&self, subject: &Locator) -> Error {
        // A batch gives the exception's name with its namespace.
        let exception = self.exception.as_deref().and_then(|name| name.rsplit('.').next());
        let names = [self.code.as_str(), exception.unwrap_or_default()];
        if names.contains(&"ResourceNotFound") {
            return Error::no_item(subject);
        }
        let message = self.message.value.as_deref().unwrap_or_default();
        if let Some((_, fields)) = message.split_once("Invalid Fields:") {
            return Error::invalid(format!(
                "sensenet refused the value, or the lack of one, in: {:.200}. get_content_type \
                 gives the rules.",
                fields.trim().trim_end_matches('.')
            ));
        }
        // Names come first, since a message can quote what a user wrote.
        let named = |cause: &&Cause| cause.names.iter().any(|name| names.contains(name));
        let quoted = |cause: &&Cause| cause.phrases.iter().any(|phrase| message.contains(phrase));
        match CAUSES.iter().find(named).or_else(|| CAUSES.iter().find(quoted)) {
            Some(cause) => Error { kind: cause.kind, detail: cause.detail.to_owned() },
            None => {
                tracing::warn!(code = self.code, exception, "sensenet failed for no known cause");
                Error::failed("sensenet failed to do that. Its log says why.")
            }
        }
    }
}

/// The error, if sensenet itself gave this reply.
pub fn sensenets_own(body: &[u8], subject: &Locator) -> Option<Error> {
    serde_json::from_slice::<Failure>(body).ok().map(|failure| failure.explain(subject))
}

/// The size of chunk that the blob storage insists on, if this reply is its refusal of another.
pub fn required_chunk_size(body: &[u8]) -> Option<u64> {
    let message = serde_json::from_slice::<Failure>(body).ok()?.error.message.value?;
    let (_, rest) = message.rsplit_once("Blob chunk size: ")?;
    rest.split('.').next()?.parse().ok().filter(|size| *size > 0)
}

/// The error for a reply that has nothing to go by but its status.
pub fn by_status(status: StatusCode, subject: &Locator) -> Error {
    match status.as_u16() {
        404 => Error::no_item(subject),
        401 | 403 => Error::forbidden(
            "sensenet, or a proxy in front of it, refused the request. Check what it lets through.",
        ),
        413 => Error::too_large(
            "sensenet, or a proxy in front of it, does not take a request that large. Raise its \
             limit on request bodies.",
        ),
        414 | 431 => url_too_long(),
        429 | 502..=504 => Error::unavailable(format!(
            "sensenet is not taking requests (HTTP {}). Try again in a moment.",
            status.as_u16()
        )),
        300..=399 => Error::failed(
            "sensenet.url answers with a redirect, which is never followed with a key. Set it to \
             the final address, perhaps with https.",
        ),
        other => Error::failed(format!("sensenet failed with HTTP {other}. Its log says why.")),
    }
}

pub fn unreadable() -> Error {
    Error::failed("The reply is not one that sensenet gives. Check sensenet.url.")
}
