//! The single requests that plans are made of. Each acts on its plan's one item, and holds what
//! it replaces. The serialised form is stored in the journal.

use cms_client::{
    Action, Blob, Digest, Entry, Fields, Id, Link, Permissions, RepoPath, State, Version,
};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::journal::Claim;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Create {
        path: RepoPath,
        type_name: String,
        fields: Fields,
        #[serde(skip)]
        password: Option<SecretString>,
    },
    CreateFile {
        path: RepoPath,
        type_name: String,
        bytes: NewBytes,
        /// Where it is text.
        patch: Option<String>,
    },
    /// `count` is the number of items in the tree, if they were counted.
    Copy {
        source: Id,
        from: RepoPath,
        to: RepoPath,
        count: Option<usize>,
    },
    /// Gives an item within a fresh copy the break in inheritance that its original has.
    Seal {
        path: RepoPath,
        entries: Vec<Entry>,
    },
    /// Both maps have the same names.
    Update {
        before: Fields,
        after: Fields,
        rename: Option<Relocation>,
    },
    ReplaceFile(Replacement),
    Move(Relocation),
    Trash {
        from: RepoPath,
    },
    Restore {
        to: RepoPath,
    },
    Destroy {
        from: RepoPath,
        tree: Vec<Id>,
    },
    /// `to` is `None` where a discarded check-out leads back to a state that is not known yet.
    /// `discarded` holds the checked-out values that go, and those that come back.
    ChangeState {
        action: Action,
        comment: Option<String>,
        from: State,
        to: Option<State>,
        discarded: Option<(Fields, Fields)>,
    },
    RestoreVersion {
        version: Version,
        before: Fields,
        after: Fields,
        bytes: Option<Replacement>,
    },
    AddMembers {
        members: Vec<Link>,
    },
    RemoveMembers {
        members: Vec<Link>,
    },
    SetPassword {
        #[serde(skip)]
        password: SecretString,
    },
    RevokeKeys,
    /// Either inheritance differs, or else entries do.
    Access {
        before: OwnAccess,
        after: OwnAccess,
    },
}

/// An item's own path, before and after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub from: RepoPath,
    pub to: RepoPath,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewBytes {
    pub digest: Digest,
    /// Only until they are sent.
    #[serde(skip)]
    pub blob: Option<Blob>,
}

impl From<Blob> for NewBytes {
    fn from(blob: Blob) -> Self {
        Self { digest: blob.digest().clone(), blob: Some(blob) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replacement {
    pub before: Digest,
    pub after: NewBytes,
    pub kept: Kept,
    /// Where both are text.
    pub patch: Option<String>,
    /// The old bytes, until the journal has them.
    #[serde(skip)]
    pub old: Option<Blob>,
}

/// Where replaced bytes can be found again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    InJournal,
    InVersion(Version),
    Nowhere,
}

/// The part of an item's permissions that is set on the item itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnAccess {
    pub inherits: bool,
    pub entries: Vec<Entry>,
}

impl From<&Permissions> for OwnAccess {
    fn from(permissions: &Permissions) -> Self {
        Self { inherits: permissions.inherits, entries: permissions.explicit().cloned().collect() }
    }
}

impl OwnAccess {
    /// The entry in the same slot as `like`, which may be empty.
    pub fn entry(&self, like: &Entry) -> Entry {
        let found = self.entries.iter().find(|entry| entry.same_slot(like)).cloned();
        found.unwrap_or_else(|| Entry::empty(like.identity.clone(), like.local_only))
    }

    pub fn set(&mut self, entry: Entry) {
        self.entries.retain(|other| !other.same_slot(&entry));
        self.entries.extend(Some(entry).filter(|entry| !entry.is_empty()));
    }

    /// The entries to set so that these become those of `wanted`.
    pub fn entries_to_reach(&self, wanted: &Self) -> Vec<Entry> {
        let dropped = self.entries.iter().map(|entry| wanted.entry(entry)).filter(Entry::is_empty);
        let changed = wanted.entries.iter().filter(|entry| self.entry(entry) != **entry);
        dropped.chain(changed.cloned()).collect()
    }
}

impl Op {
    /// Whether the plan's item comes into being by this.
    pub fn makes_item(&self) -> bool {
        matches!(self, Self::Create { .. } | Self::CreateFile { .. } | Self::Copy { .. })
    }

    /// Whether the CMS takes it as a save, which can make a draft.
    pub fn saves(&self) -> bool {
        matches!(self, Self::Update { .. } | Self::ReplaceFile(_) | Self::RestoreVersion { .. })
    }

    /// Where it puts the item, if it does.
    pub fn destination(&self) -> Option<&RepoPath> {
        match self {
            Self::Create { path: to, .. }
            | Self::CreateFile { path: to, .. }
            | Self::Copy { to, .. }
            | Self::Restore { to }
            | Self::Move(Relocation { to, .. })
            | Self::Update { rename: Some(Relocation { to, .. }), .. } => Some(to),
            _ => None,
        }
    }

    /// What it must hold besides the item itself.
    pub fn claims(&self) -> Vec<Claim> {
        let source = match self {
            Self::Copy { from, .. }
            | Self::Trash { from }
            | Self::Destroy { from, .. }
            | Self::Move(Relocation { from, .. })
            | Self::Update { rename: Some(Relocation { from, .. }), .. } => {
                Some(Claim::subtree(from))
            }
            Self::AddMembers { .. } => Some(super::plan::memberships()),
            _ => None,
        };
        source.into_iter().chain(self.destination().map(Claim::subtree)).collect()
    }

    pub fn replacement(&self) -> Option<&Replacement> {
        match self {
            Self::ReplaceFile(bytes) | Self::RestoreVersion { bytes: Some(bytes), .. } => {
                Some(bytes)
            }
            _ => None,
        }
    }

    /// The bytes that the file has afterwards, if it sets them.
    pub fn new_bytes(&self) -> Option<&NewBytes> {
        match self {
            Self::CreateFile { bytes, .. } => Some(bytes),
            _ => self.replacement().map(|replacement| &replacement.after),
        }
    }

    /// The fields that it sets: their old values and their new ones.
    pub fn field_changes(&self) -> Option<(&Fields, &Fields)> {
        match self {
            Self::Update { before, after, .. }
            | Self::RestoreVersion { before, after, .. }
            | Self::ChangeState { discarded: Some((before, after)), .. } => Some((before, after)),
            _ => None,
        }
    }

    /// Lets go of the bytes, so that a batch holds one file at a time.
    pub fn release_bytes(&mut self) {
        match self {
            Self::CreateFile { bytes, .. } => bytes.blob = None,
            Self::ReplaceFile(bytes) | Self::RestoreVersion { bytes: Some(bytes), .. } => {
                (bytes.old, bytes.after.blob) = (None, None);
            }
            _ => {}
        }
    }
}
