//! An item, and what a CMS knows about it.

use jiff::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{ByName, Fields, Id, Link, RepoPath, State, Value, Version, field};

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
    /// Only with [`Select::Content`], and only where the CMS tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authorship: Option<Authorship>,
    /// Only with [`Select::Content`].
    #[serde(default, skip_serializing_if = "Native::is_empty")]
    pub native: Native,
}

/// By field name, the CMS's own form of each value that writing the value back would not restore:
/// an editor's own copy of a rich text, for example. It is null for a value that is not set, and
/// that the CMS fills in by itself, such as a display name. Under a key that is no field's name, a
/// backend may keep notes of its own.
pub type Native = ByName<serde_json::Value>;

/// Who made an item, and who saved it last, by the CMS's own record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Authorship {
    /// For a copy, who copied it. Once that is edited, a CMS may know only who saved it last.
    pub created_by: Id,
    /// For a copy, when it was copied.
    pub created_at: Timestamp,
    pub saved_by: Id,
    /// Whether it was saved again after the write that made it.
    pub is_edited: bool,
}

impl Item {
    pub fn name(&self) -> &str {
        self.path.name()
    }

    pub fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Unset)
    }

    /// Whether it has no display name of its own, so that it shows whatever its name is.
    pub fn shows_its_name(&self) -> bool {
        self.is_filled_in(field::DISPLAY_NAME)
    }

    /// Whether this field is not set, and reads as what the CMS fills in for now.
    pub fn is_filled_in(&self, field: &str) -> bool {
        self.native.get(field).is_some_and(serde_json::Value::is_null)
    }

    /// Whether a delete would destroy it, and likewise its children, rather than use the trash.
    pub fn disables_trash(&self) -> bool {
        *self.field(field::TRASH_DISABLED) == Value::Boolean(true)
    }
}

impl AsRef<Item> for Item {
    fn as_ref(&self) -> &Item {
        self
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

/// What anyone who may see an item can learn of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub id: Id,
    pub path: RepoPath,
    pub type_name: String,
    pub is_identity: bool,
}

impl Located {
    pub fn link(&self) -> Link {
        Link { id: self.id, path: Some(self.path.clone()), is_identity: self.is_identity }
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
    /// Covers rejecting too. May be false for the sole reason that the item is not pending.
    pub approve: bool,
    /// Discarding someone else's check-out. May be false for the sole reason that there is none.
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

impl NewItem {
    /// With no values.
    pub fn new(path: &RepoPath, type_name: &str) -> Self {
        let (path, type_name) = (path.clone(), type_name.to_owned());
        Self { path, type_name, fields: Fields::new(), password: None }
    }
}

/// What one save changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub fields: Fields,
    /// For some of `fields`, the form to store in place of the value: what [`Item::native`] gave.
    pub native: Native,
    pub name: Option<String>,
    /// Only with [`super::Feature::Scheduling`].
    pub state: Option<State>,
}

/// An item that was deleted on its own, not as part of a folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Trashed {
    /// Read with [`Select::Nothing`]. Its `path` is where it lies now, within [`RepoPath::trash`].
    pub item: Item,
    /// The item's own path before it was deleted.
    pub original_path: RepoPath,
    /// Where the CMS tells.
    pub deleted_by: Option<Id>,
    pub deleted_at: Timestamp,
}

impl AsRef<Item> for Trashed {
    fn as_ref(&self) -> &Item {
        &self.item
    }
}

/// What a CMS's trash does not keep of an item. The serialised form is stored in the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrashRecord {
    pub name: String,
    pub state: State,
    /// In the backend's own form.
    pub rest: serde_json::Value,
}

/// A place where an item is used, and which would lose it if it were destroyed.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    /// The item that uses it, if there is one that the user can open.
    pub by: Option<Id>,
    /// The field of that item, or else a phrase for the place.
    pub place: String,
}

/// A backend, and whom it takes the caller for.
#[derive(Clone, Debug, PartialEq)]
pub struct About {
    pub backend: &'static str,
    pub user: Link,
}
