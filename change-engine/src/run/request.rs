//! How a caller wants a write to be made.

use std::{sync::Arc, time::Duration};

use super::{execution::Progress, idempotency::IdempotencyKey};
use crate::plan::Toolbox;

pub struct WriteRequest {
    /// The tool that was called, for the list of changes.
    pub tool: String,
    pub toolbox: Arc<dyn Toolbox>,
    pub dry_run: bool,
    /// Whether it is to wait for an approval, even if its caller may write directly.
    pub propose: bool,
    pub key: Option<IdempotencyKey>,
    /// The hash that its plan must have.
    pub expected_plan: Option<String>,
    /// Whether a set write needs no such hash, however large it is.
    pub is_confirmed: bool,
    pub note: Option<String>,
    pub progress: Option<Progress>,
    /// Whether a set write goes ahead without the items that are refused.
    pub skips_errors: bool,
    /// How long a set write is waited for. With none, to its end.
    pub wait: Option<Duration>,
    /// For a command such as `upload`: a hash of what it works on, and perhaps, after a space, one
    /// of its options. A later run with the same text carries the change on.
    pub command: Option<String>,
}
