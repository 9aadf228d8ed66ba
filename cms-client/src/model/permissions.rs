//! Who may do what with an item, and how one permission implies others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Id, Link};
use crate::{Error, Result, suggestion};

/// The group that every user is in, without being listed.
pub const EVERYONE: Id = 8;
/// On sensenet, the group that an item's owner is in, as far as that item goes.
pub const OWNERS: Id = 9;

pub const PERMISSION_NAMES: [&str; 19] = [
    "See",
    "Preview",
    "PreviewWithoutWatermark",
    "PreviewWithoutRedaction",
    "Open",
    "OpenMinor",
    "Save",
    "Publish",
    "ForceCheckin",
    "AddNew",
    "Approve",
    "Delete",
    "RecallOldVersion",
    "DeleteOldVersion",
    "SeePermissions",
    "SetPermissions",
    "RunApplication",
    "ManageListsAndWorkspaces",
    "TakeOwnership",
];

fn direct_needs(permission: &str) -> &'static [&'static str] {
    match permission {
        "Preview" | "TakeOwnership" => &["See"],
        "PreviewWithoutWatermark" | "PreviewWithoutRedaction" => &["Preview"],
        "Open" => &["PreviewWithoutWatermark", "PreviewWithoutRedaction"],
        "OpenMinor" => &["Open"],
        "Save" | "Publish" | "ForceCheckin" | "AddNew" | "Approve" | "Delete"
        | "RecallOldVersion" | "DeleteOldVersion" => &["OpenMinor"],
        "SetPermissions" => &["SeePermissions"],
        "ManageListsAndWorkspaces" => &["Save", "AddNew", "DeleteOldVersion"],
        _ => &[],
    }
}

/// Whether `permission` is `other` or cannot be held without it.
fn needs(permission: &str, other: &str) -> bool {
    permission == other || direct_needs(permission).iter().any(|needed| needs(needed, other))
}

/// One identity's permissions, from one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccessEntry {
    pub identity: Link,
    pub allow: BTreeSet<String>,
    pub deny: BTreeSet<String>,
    /// Whether it comes from the ancestors, as opposed to being set on the item.
    pub inherited: bool,
    /// Whether it stops at the item.
    pub local_only: bool,
}

impl AccessEntry {
    pub fn empty(identity: Link, local_only: bool) -> Self {
        let (allow, deny) = Default::default();
        Self { identity, allow, deny, inherited: false, local_only }
    }

    pub fn is_empty(&self) -> bool {
        self.allow.is_empty() && self.deny.is_empty()
    }

    pub(crate) fn check_names(&self) -> Result<()> {
        let mut names = self.allow.iter().chain(&self.deny);
        let Some(name) = names.find(|name| !PERMISSION_NAMES.contains(&name.as_str())) else {
            return Ok(());
        };
        let hint = suggestion(name, PERMISSION_NAMES);
        Err(Error::invalid(format!("There is no permission {name:.100}. {hint}")))
    }

    /// Whether both are about the same identity with the same reach. An item has one such entry.
    pub fn same_slot(&self, other: &Self) -> bool {
        self.identity == other.identity && self.local_only == other.local_only
    }

    /// Allows `permission` and all that it needs.
    pub fn grant(&mut self, permission: &str) {
        self.deny.retain(|other| !needs(permission, other));
        let needed = PERMISSION_NAMES.into_iter().filter(|other| needs(permission, other));
        self.allow.extend(needed.map(String::from));
    }

    /// Denies `permission` and all that need it.
    pub fn forbid(&mut self, permission: &str) {
        self.allow.retain(|other| !needs(other, permission));
        let needing = PERMISSION_NAMES.into_iter().filter(|other| needs(other, permission));
        self.deny.extend(needing.map(String::from));
    }

    /// Leaves `permission` undecided, so it takes away each allow and deny that would decide it.
    pub fn clear(&mut self, permission: &str) {
        self.allow.retain(|other| !needs(other, permission));
        self.deny.retain(|other| !needs(permission, other));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permissions {
    pub inherits: bool,
    /// None is empty. An identity has up to three: inherited, explicit, and explicit local-only.
    pub entries: Vec<AccessEntry>,
}

impl Permissions {
    pub fn explicit(&self) -> impl Iterator<Item = &AccessEntry> {
        self.entries.iter().filter(|entry| !entry.inherited)
    }

    /// Whether the item may be open to fewer people than its parent is.
    pub fn is_closed(&self) -> bool {
        !self.inherits || self.explicit().any(|entry| !entry.deny.is_empty())
    }

    /// These permissions once inheritance is broken, which takes no access away: what was
    /// inherited becomes explicit.
    pub fn broken(&self) -> Self {
        let mut entries: Vec<AccessEntry> = Vec::new();
        for entry in &self.entries {
            match entries.iter_mut().find(|merged| merged.same_slot(entry)) {
                Some(merged) => {
                    merged.allow.extend(entry.allow.iter().cloned());
                    merged.deny.extend(entry.deny.iter().cloned());
                }
                None => entries.push(AccessEntry { inherited: false, ..entry.clone() }),
            }
        }
        Self { inherits: false, entries }
    }
}

/// An explicit entry, with the item that it is set on.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub item: Link,
    pub entry: AccessEntry,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry() -> AccessEntry {
        AccessEntry::empty(Link { id: 1, path: None, is_identity: true }, false)
    }

    #[test]
    fn allowing_save_allows_drafts_and_all_below() {
        let mut entry = entry();
        entry.grant("Save");
        let expected = PERMISSION_NAMES[..7].iter().map(|name| name.to_string()).collect();
        assert_eq!(entry.allow, expected);
    }

    #[test]
    fn clearing_a_denied_open_leaves_the_denials_that_it_brought() {
        let mut entry = entry();
        entry.grant("Save");
        entry.forbid("Open");
        assert!(entry.deny.contains("Delete") && !entry.allow.contains("Save"));
        entry.clear("Open");
        assert!(entry.deny.contains("Save") && !entry.deny.contains("Open"));
        assert!(entry.allow.contains("See"));
    }
}
