//! The one table of errors, and their one shape.

use std::fmt;

use cms_client::ErrorKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::counts::Counts;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

macro_rules! codes {
    ($($code:ident, $name:ident, $status:literal, $title:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Code { $($code),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$code => stringify!($name)),* }
            }

            pub fn status(self) -> u16 {
                match self { $(Self::$code => $status),* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$code => $title),* }
            }
        }

        impl Problem {
            $(pub fn $name(detail: impl Into<String>) -> Self { Self::new(Code::$code, detail) })*
        }
    };
}

codes! {
    InvalidArguments, invalid_arguments, 400, "Invalid arguments";
    Unauthenticated, unauthenticated, 401, "Not authenticated";
    Forbidden, forbidden, 403, "Forbidden";
    NotFound, not_found, 404, "Not found";
    UnknownTool, unknown_tool, 404, "Unknown tool";
    MethodNotAllowed, method_not_allowed, 405, "Method not allowed";
    RequestTimeout, request_timeout, 408, "The request came too slowly";
    Conflict, conflict, 409, "Conflict";
    StaleRevision, stale_revision, 409, "Stale revision";
    TooLarge, too_large, 413, "Too large";
    Unsupported, unsupported, 422, "Not supported";
    RateLimited, rate_limited, 429, "Too many calls";
    InternalError, internal_error, 500, "A fault in the bridge";
    CmsError, cms_error, 502, "The CMS failed";
    CmsUnavailable, cms_unavailable, 502, "The CMS is unavailable";
    PartiallyApplied, partially_applied, 502, "Partially applied";
    JournalUnavailable, journal_unavailable, 503, "The journal is unavailable";
    OutcomeUnknown, outcome_unknown, 504, "Outcome unknown";
}

// Members are boxed where they can be, since nearly every function can return one.
/// Why a call failed (RFC 9457).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    pub title: Box<str>,
    pub status: u16,
    pub code: Code,
    /// What was wrong, and what to do.
    pub detail: String,
    /// The argument without which the call is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Consent>,
    /// The step of a batch that failed, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// The change in the journal, if anything was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<Box<str>>,
    /// What could not be rolled back.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub standing: Box<[Standing]>,
    /// The steps that may or may not have been applied.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub unknown: Box<[Standing]>,
    /// When an unanswered write can no longer arrive, so that its items are free again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Box<str>>,
    #[serde(flatten)]
    pub items: Option<Box<Refusals>>,
}

/// What stands in the way of a change to many items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refusals {
    pub counts: Counts,
    /// The first few.
    pub errors: Vec<ItemError>,
    /// In an approval, the positions of the steps to leave out, up to 50,000.
    #[serde(rename = "refusedSteps", default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<u32>,
}

/// Why one item was not changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ItemError {
    pub path: String,
    pub code: Code,
    pub detail: String,
    /// Counted from 0. In an undo, the step of the change that is undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// In an undo, the newest later change to the item that you can see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub later_change: Option<ChangeLink>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeLink {
    pub change_id: String,
    pub caller: String,
}

impl ItemError {
    pub(crate) fn new(path: impl ToString, step: Option<u32>, problem: &Problem) -> Self {
        let (code, detail) = (problem.code, problem.detail.clone());
        Self { path: path.to_string(), code, detail, step, later_change: None }
    }
}

/// An argument by which a caller agrees to lose something, or to change much.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Consent {
    Overwrite,
    Permanent,
    ExpectedPlan,
}

/// A step whose effect is, or may be, in the CMS.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    pub step: u32,
    pub tool: String,
    pub path: String,
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            title: code.title().into(),
            status: code.status(),
            code,
            detail: detail.into(),
            needs: None,
            step: None,
            change_id: None,
            standing: Box::default(),
            unknown: Box::default(),
            retry_at: None,
            items: None,
        }
    }

    /// For what only a mistake in the bridge's own code can cause.
    pub fn fault() -> Self {
        Self::internal_error(
            "The bridge failed while it ran this call. Its log says more. If the call was a write, \
             look at list_changes before you send it again.",
        )
    }

    pub(crate) fn stale(path: &cms_client::RepoPath) -> Self {
        Self::stale_revision(format!(
            "{path} has changed since that revision. Read it again, see whether your change still \
             fits, and send the new revision."
        ))
    }

    pub fn replaced_meanwhile(file: &cms_client::RepoPath) -> Self {
        Self::conflict(format!("{file} was replaced while it was read. Read it again."))
    }

    /// The same problem, saying first where it arose.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.detail = format!("{place}: {}", self.detail);
        self
    }

    pub fn needing(self, argument: Consent) -> Self {
        Self { needs: Some(argument), ..self }
    }

    /// The same problem, with the counts of its change and the first items that are in its way.
    pub(crate) fn listing(self, counts: Counts, errors: Vec<ItemError>) -> Self {
        Self { items: Some(Box::new(Refusals { counts, errors, steps: Vec::new() })), ..self }
    }

    /// The same listing, with all the steps that are in the way.
    pub(crate) fn at_steps(mut self, steps: Vec<u32>) -> Self {
        if let Some(refusals) = &mut self.items {
            refusals.steps = steps;
        }
        self
    }

    /// Whether it says nothing of the item, since the CMS or the bridge could not do its work.
    pub(crate) fn is_outage(&self) -> bool {
        self.status >= 500 || self.code == Code::RateLimited
    }

    pub fn to_json(&self) -> String {
        crate::to_json(self)
    }
}

impl From<cms_client::Error> for Problem {
    fn from(error: cms_client::Error) -> Self {
        let code = match error.kind {
            ErrorKind::Invalid => Code::InvalidArguments,
            ErrorKind::Forbidden => Code::Forbidden,
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::Conflict | ErrorKind::Busy => Code::Conflict,
            ErrorKind::TooLarge => Code::TooLarge,
            ErrorKind::Unsupported => Code::Unsupported,
            ErrorKind::Failed => Code::CmsError,
            ErrorKind::Unavailable => Code::CmsUnavailable,
            ErrorKind::OutcomeUnknown => Code::OutcomeUnknown,
        };
        Self::new(code, error.detail)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl From<formats::Error> for Problem {
    fn from(error: formats::Error) -> Self {
        use formats::ErrorKind::*;
        let code = match error.kind {
            Invalid | EncodingNeeded | UnknownColumn | Binary => Code::InvalidArguments,
            TooLarge => Code::TooLarge,
            Locked | Scanned | Broken => Code::Unsupported,
            Interrupted => Code::InternalError,
        };
        Self::new(code, error.to_string())
    }
}

impl std::error::Error for Problem {}

pub trait Found<T> {
    /// Makes "not found" an answer rather than an error.
    fn found(self) -> Result<Option<T>>;

    /// Makes both "not found" and "forbidden" answers rather than errors.
    fn in_reach(self) -> Result<Option<T>>;
}

impl<T, E: Into<Problem>> Found<T> for Result<T, E> {
    fn found(self) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Ok(value) => Ok(Some(value)),
            Err(problem) if problem.code == Code::NotFound => Ok(None),
            Err(problem) => Err(problem),
        }
    }

    fn in_reach(self) -> Result<Option<T>> {
        match self.found() {
            Err(problem) if problem.code == Code::Forbidden => Ok(None),
            found => found,
        }
    }
}
