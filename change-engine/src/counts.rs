//! How many items a change came to, by what became of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// The items that were selected, or the rows that were read.
    pub matched: u64,
    /// In a dry run or a proposal, those that would be changed.
    pub changed: u64,
    pub unchanged: u64,
    pub failed: u64,
    /// The entries under skipped, and the steps that an approver left out.
    pub skipped: u64,
    /// The steps that have not run.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub remaining: u64,
    /// The steps that may or may not have been applied.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unknown: u64,
    /// Those of the changed items that were put back since.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub undone: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
