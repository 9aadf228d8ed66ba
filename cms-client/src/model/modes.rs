//! The fields that switch versioning and approval on, for an item or for what lies below it.

use super::{Fields, Policy, Versioning};

/// What one item says of versioning and approval. `None` leaves it to the item's ancestors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    pub versioning: Option<Versioning>,
    pub approval: Option<bool>,
}

impl From<Policy> for Modes {
    fn from(policy: Policy) -> Self {
        Self { versioning: Some(policy.versioning), approval: Some(policy.approval) }
    }
}

impl Modes {
    /// The fields that rule an item itself.
    pub const OWN: [&str; 2] = ["VersioningMode", "ApprovingMode"];
    /// The fields that rule what lies below it.
    pub const PASSED_DOWN: [&str; 2] = ["InheritableVersioningMode", "InheritableApprovingMode"];

    /// From the options that two such fields hold. The option 0 means "inherit".
    pub fn from_options([versioning, approval]: [Option<&str>; 2]) -> Self {
        let versioning = match versioning {
            Some("1") => Some(Versioning::Off),
            Some("2") => Some(Versioning::Major),
            Some("3") => Some(Versioning::MajorAndMinor),
            _ => None,
        };
        Self { versioning, approval: approval.filter(|it| *it != "0").map(|it| it == "2") }
    }

    pub fn of(fields: &Fields, names: [&str; 2]) -> Self {
        let option = |name| Some(fields.get(name)?.as_choices().first()?.as_str());
        Self::from_options(names.map(option))
    }

    pub fn is_field(name: &str) -> bool {
        Self::OWN.contains(&name) || Self::PASSED_DOWN.contains(&name)
    }

    /// Whether nothing is left to the ancestors.
    pub fn is_complete(self) -> bool {
        self.versioning.is_some() && self.approval.is_some()
    }

    /// These, with what they leave open taken from an ancestor's.
    pub fn or(self, above: Self) -> Self {
        Self {
            versioning: self.versioning.or(above.versioning),
            approval: self.approval.or(above.approval),
        }
    }

    pub fn over(self, inherited: Policy) -> Policy {
        Policy {
            versioning: self.versioning.unwrap_or(inherited.versioning),
            approval: self.approval.unwrap_or(inherited.approval),
        }
    }
}
