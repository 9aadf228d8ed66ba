//! Versions, states, and the way from one state to the next.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u16,
}

impl FromStr for Version {
    type Err = Error;

    /// Reads `1.2`, `V1.2` and `V1.2.D`. A lone `2` is 2.0.
    fn from_str(input: &str) -> Result<Self> {
        let mut parts = input.trim().trim_start_matches(['V', 'v']).splitn(3, '.');
        let major = parts.next().and_then(|part| part.parse().ok());
        let minor = parts.next().map_or(Some(0), |part| part.parse().ok());
        let letter = parts.next().is_none_or(|part| part.len() == 1 && "ADLPRadlpr".contains(part));
        match (major, minor) {
            (Some(major), Some(minor)) if letter => Ok(Self { major, minor }),
            _ => Err(Error::invalid(format!(
                "{input:.40} is not a version. Give one as list_versions shows it, such as \"1.0\"."
            ))),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Published,
    Draft,
    Locked,
    Pending,
    Rejected,
    Scheduled,
    Private,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Draft => "draft",
            Self::Locked => "locked",
            Self::Pending => "pending",
            Self::Rejected => "rejected",
            Self::Scheduled => "scheduled",
            Self::Private => "private",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Checkout,
    Checkin,
    UndoCheckout,
    ForceUndoCheckout,
    Publish,
    Approve,
    Reject,
    Unpublish,
    Submit,
    Schedule,
}

/// From the mode that keeps the least to the one that keeps the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Versioning {
    #[default]
    Off,
    Major,
    MajorAndMinor,
}

/// The modes in force for an item, whether its own or inherited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    pub versioning: Versioning,
    pub approval: bool,
}

impl Policy {
    /// The state of a new item, and of one that is saved while not checked out.
    pub fn state_after_save(self) -> State {
        match (self.versioning, self.approval) {
            (Versioning::MajorAndMinor, _) => State::Draft,
            (_, true) => State::Pending,
            (_, false) => State::Published,
        }
    }

    pub fn first_version(self) -> Version {
        match self.versioning {
            Versioning::MajorAndMinor => Version { major: 0, minor: 1 },
            Versioning::Off | Versioning::Major => Version { major: 1, minor: 0 },
        }
    }

    /// Whether a save leaves the version that is now in `state` in the history.
    pub fn keeps_version(self, state: State) -> bool {
        match self.versioning {
            Versioning::Off => false,
            Versioning::Major => state == State::Published,
            Versioning::MajorAndMinor => state != State::Locked,
        }
    }

    /// The state that `action` leads to from `state`, or a conflict that says why it cannot be
    /// taken. Discarding a check-out gives `None`: it leads back to the version before.
    pub fn state_after(self, state: State, action: Action, is_file: bool) -> Result<Option<State>> {
        use Action::*;
        use State::*;
        let minor = self.versioning == Versioning::MajorAndMinor;
        let why = match (action, state) {
            (Checkout, Locked) => "It is checked out already",
            (Checkout, _) if self.versioning == Versioning::Off && !is_file => {
                "With versioning off, only a file can be checked out"
            }
            (Checkout, _) => return Ok(Some(Locked)),
            (Checkin, Locked) => return Ok(Some(self.state_after_save())),
            (UndoCheckout | ForceUndoCheckout, Locked) => return Ok(None),
            (Checkin | UndoCheckout | ForceUndoCheckout, _) => "It is not checked out",
            (Publish, Draft | Rejected | Locked) if minor => {
                return Ok(Some(if self.approval { Pending } else { Published }));
            }
            (Publish, Draft | Rejected)
                if self.versioning == Versioning::Major && !self.approval =>
            {
                return Ok(Some(Published));
            }
            (Publish, Published) => "There is no draft to publish",
            (Publish, Pending) => "It waits for approve or reject",
            (Publish, _) => "Without minor versions, a save or a checkin is what publishes it",
            (Approve, Pending) if self.approval => return Ok(Some(Published)),
            (Reject, Pending) if self.approval => return Ok(Some(Rejected)),
            (Approve | Reject, _) if !self.approval => "Approval is off for it",
            (Approve | Reject, _) => "Only a pending item can be approved or rejected",
            (Unpublish | Submit | Schedule, _) => "This CMS does not have that action",
        };
        Err(Error::conflict(format!("The item is {}. {why}.", state.as_str())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_in_each_spelling_and_nothing_else() {
        for input in ["1.10", "V1.10", "v1.10.D"] {
            assert_eq!(input.parse(), Ok(Version { major: 1, minor: 10 }));
        }
        for input in ["", "garbage", "1.2.3", "1.", "-1.0"] {
            assert!(input.parse::<Version>().is_err(), "{input}");
        }
    }

    #[test]
    fn under_approval_publishing_only_submits() {
        let policy = Policy { versioning: Versioning::MajorAndMinor, approval: true };
        let after = |state, action| policy.state_after(state, action, false);
        assert_eq!(after(State::Draft, Action::Publish), Ok(Some(State::Pending)));
        assert_eq!(after(State::Pending, Action::Approve), Ok(Some(State::Published)));
        assert!(after(State::Draft, Action::Approve).is_err());
    }
}
