//! The results of writes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{diff::Difference, item::Item, summary::Skipped};
use crate::{journal::Status, problem::Problem};

/// What an approval of a write needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    /// Only for a write that was proposed. While it is proposed, nothing has reached the CMS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// Stands for what the write changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_hash: Option<String>,
    /// Where a person can look at the proposal, and decide on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_url: Option<String>,
}

/// What a write did, or in a dry run would do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    /// As the CMS now holds it. After a delete, as it was.
    pub item: Item,
    pub diff: Vec<Difference>,
    /// For undo_change. A dry run has none, nor has a write that changed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    pub undoable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_not_undoable: Option<String>,
    pub dry_run: bool,
    /// False when the change is in a draft, a check-out, or a pending or rejected version.
    pub visible_to_readers: bool,
    /// What you must still do for an undo to reach visitors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_to_do: Option<String>,
    /// A version that was saved directly in the CMS between the check and this write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_between: Option<String>,
    #[serde(flatten)]
    pub review: Review,
}

/// What several writes did as one change.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BatchResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    /// One for each step, in order.
    pub results: Vec<StepResult>,
    /// How many steps failed.
    #[serde(default)]
    pub failed: usize,
    /// Whether all of it can be undone. Each step says so for itself.
    pub undoable: bool,
    pub dry_run: bool,
    /// In an undo, the steps of the change that cannot be taken back, and stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    #[serde(flatten)]
    pub review: Review,
}

/// A step's write. Only where steps stand alone can it be an error.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum StepResult {
    Write(Box<Write>),
    Failed(FailedStep),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailedStep {
    pub error: Problem,
}

impl From<Result<Write, Problem>> for StepResult {
    fn from(result: Result<Write, Problem>) -> Self {
        match result {
            Ok(write) => Self::Write(Box::new(write)),
            Err(error) => Self::Failed(FailedStep { error }),
        }
    }
}

impl BatchResult {
    pub fn new(results: Vec<StepResult>, dry_run: bool) -> Self {
        let changing = || {
            results.iter().filter_map(|result| match result {
                StepResult::Write(write) if write.change_id.is_some() || !write.diff.is_empty() => {
                    Some(write)
                }
                _ => None,
            })
        };
        let change_id = results.iter().find_map(|result| match result {
            StepResult::Write(write) => write.change_id.clone(),
            StepResult::Failed(failed) => failed.error.change_id.clone().map(Into::into),
        });
        let undoable = changing().next().is_some() && changing().all(|write| write.undoable);
        let failed = results.iter().filter(|it| matches!(it, StepResult::Failed(_))).count();
        Self {
            change_id,
            undoable,
            dry_run,
            failed,
            results,
            skipped: Vec::new(),
            review: Review::default(),
        }
    }
}
