//! The result of a change to many items, which is short however many they are.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{diff::Difference, patch::shortened};
use crate::{counts::Counts, journal::Status, problem::ItemError};

/// How many errors, and how many skipped places, a summary or a refusal names.
pub const NAMED_REMARKS: usize = 5;
pub const EXAMPLES: usize = 3;
const MOST_BYTES: usize = 7_500;
const EXAMPLE_CHARS: usize = 300;
const EXAMPLE_DIFFERENCES: usize = 8;

/// What a change did to its items, or would do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// For undo_change and get_change. A dry run has none, nor has a write that changed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    pub status: Status,
    pub dry_run: bool,
    /// Send it as expectedPlan to write just what was shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_hash: Option<String>,
    /// Whether all of it can be undone.
    pub undoable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_not_undoable: Option<String>,
    /// Where a person can look at the change, and decide on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_url: Option<String>,
    pub counts: Counts,
    /// The commonest kinds of edit. Their counts leave out the rarer ones.
    pub edits: Vec<Edit>,
    /// Some of the steps, with one of each common kind first.
    pub examples: Vec<Example>,
    /// The first few. get_change lists all.
    pub errors: Vec<ItemError>,
    /// The first few. get_change lists all.
    pub skipped: Vec<Skipped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Who approved, rejected or withdrew the proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    /// Who stopped the set write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// What to do now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The steps that make the same edit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// For get_change.
    pub group: u32,
    /// Such as "Nimbus → Cirrus in Description".
    pub edit: String,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub path: String,
    pub diff: Vec<Difference>,
    /// How many more values the step changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<usize>,
}

/// Something that a change leaves as it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
    /// In an undo, the step that cannot be taken back, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// In an undo, that step's tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
}

impl Skipped {
    pub fn new(path: impl ToString, reason: impl Into<String>) -> Self {
        Self { path: path.to_string(), reason: reason.into(), step: None, tool: None }
    }
}

impl Example {
    pub(crate) fn new(path: impl ToString, mut diff: Vec<Difference>) -> Self {
        let more = diff.len().checked_sub(EXAMPLE_DIFFERENCES).filter(|more| *more > 0);
        diff.truncate(EXAMPLE_DIFFERENCES);
        diff.iter_mut().for_each(|difference| difference.shorten(EXAMPLE_CHARS));
        Self { path: path.to_string(), diff, more }
    }
}

impl Summary {
    pub(crate) fn new(status: Status, counts: Counts) -> Self {
        Self {
            change_id: None,
            status,
            dry_run: false,
            plan_hash: None,
            undoable: false,
            why_not_undoable: None,
            review_url: None,
            counts,
            edits: Vec::new(),
            examples: Vec::new(),
            errors: Vec::new(),
            skipped: Vec::new(),
            note: None,
            decided_by: None,
            cancelled_by: None,
            comment: None,
            next: None,
        }
    }

    /// Drops entries from the longest of its lists until it is under 8 KB. The counts stay.
    pub(crate) fn trimmed(mut self) -> Self {
        let details = self.errors.iter_mut().map(|error| &mut error.detail);
        for text in details.chain(&mut self.why_not_undoable) {
            *text = shortened(text, 2 * EXAMPLE_CHARS);
        }
        while crate::to_json(&self).len() > MOST_BYTES {
            let sizes = [
                crate::to_json(&self.examples).len(),
                crate::to_json(&self.errors).len(),
                crate::to_json(&self.skipped).len(),
                crate::to_json(&self.edits).len(),
            ];
            let has_dropped = match (0..sizes.len()).max_by_key(|list| sizes[*list]) {
                Some(0) => self.examples.pop().is_some(),
                Some(1) => self.errors.pop().is_some(),
                Some(2) => self.skipped.pop().is_some(),
                _ => self.edits.pop().is_some(),
            };
            if !has_dropped {
                break;
            }
        }
        self
    }
}
