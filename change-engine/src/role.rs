//! What a caller is trusted with.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::{Problem, Result};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Editor,
    Admin,
}

impl Role {
    /// Refuses `what` if this role is below `needed`.
    pub fn require(self, needed: Self, what: impl fmt::Display) -> Result<()> {
        if self >= needed {
            return Ok(());
        }
        Err(Problem::forbidden(format!("{what} needs the {needed} role, and yours is {self}.")))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What becomes of a caller's writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Writes {
    #[default]
    Direct,
    /// Each waits for an approver.
    Propose,
    /// Each waits for the person in the chat, or else for an approver.
    Confirm,
}

impl fmt::Display for Writes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
