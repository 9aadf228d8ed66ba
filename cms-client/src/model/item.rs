//! An item, and what a CMS knows about it.

use jiff::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{Fields, RepoPath, State, Value, Version};

pub type Id = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: Id,
    pub path: RepoPath,
    pub type_name: String,
    /// The name, where no display name is set.
    pub display_name: String,
    pub version: Version,
    pub state: State,
    pub modified_at: Timestamp,
    /// Changes with the fields, bytes, state and path, and is the same however the item was read.
    pub revision: String,
    /// The number of bytes, for a file and for nothing else.
    pub size: Option<u64>,
    /// The selected fields that the item's type has and that are set.
    pub fields: Fields,
}

impl Item {
    pub fn name(&self) -> &str {
        self.path.name()
    }

    pub fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Unset)
    }
}

/// Which fields to read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Select {
    #[default]
    Nothing,
    /// Those for which [`super::FieldDef::is_shown`] holds.
    Form,
    /// Those for which [`super::FieldDef::is_content`] holds.
    Content,
    /// These, by their exact names.
    Named(Vec<String>),
}

/// A pointer to an item. Two links are equal when their ids are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub id: Id,
    /// Absent where the caller may not learn it.
    pub path: Option<RepoPath>,
    /// Whether the target is a user or a group.
    pub is_identity: bool,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// All that is needed to plan a write to an item.
#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    /// Read with [`Select::Content`].
    pub item: Item,
    pub rights: Rights,
    pub checked_out_to: Option<Holder>,
}

/// What the CMS reports that its user may do with an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights {
    pub save: bool,
    pub add: bool,
    pub delete: bool,
    /// Deleting what is put into it, which may be allowed although the item itself is protected.
    pub delete_children: bool,
    /// May be false for the sole reason that the item's state rules it out.
    pub publish: bool,
    /// Likewise. It covers rejecting too.
    pub approve: bool,
    /// Likewise: discarding someone else's check-out.
    pub force_undo_checkout: bool,
    pub restore_version: bool,
    pub set_permissions: bool,
}

/// Who has an item checked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub name: String,
    pub is_current_user: bool,
}

#[derive(Clone, Debug)]
pub struct NewItem {
    pub path: RepoPath,
    pub type_name: String,
    pub fields: Fields,
    /// For a user. It is kept out of `fields` so that nothing can show or store it.
    pub password: Option<SecretString>,
}

/// An item that was deleted on its own, not as part of a folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Trashed {
    /// Its `path` is where it lies now, within [`RepoPath::trash`].
    pub item: Item,
    /// The item's own path before it was deleted.
    pub original_path: RepoPath,
}

/// A backend, and whom it takes the caller for.
#[derive(Clone, Debug, PartialEq)]
pub struct About {
    pub backend: &'static str,
    pub user: Link,
}
