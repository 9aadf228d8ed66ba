//! Creates items and saves new versions of them.

use super::{Transaction, numbering::number, values::stored_form};
use crate::{
    Action, Edit, Error, Fields, Id, Item, NewItem, Policy, RepoPath, Result, Select, State, Value,
    Version, check_name,
    embedded::store::{Node, Record, Save, StoredBytes},
};

/// An item to be stored, past all checks of its place.
pub struct NewNode<'a> {
    /// Only for a built-in item.
    pub id: Option<Id>,
    pub parent: Option<Id>,
    pub path: &'a RepoPath,
    pub type_name: &'a str,
    pub fields: Fields,
    pub bytes: Option<StoredBytes>,
}

impl Transaction<'_> {
    /// A file with no `bytes` is empty.
    pub fn create(&self, new: &NewItem, bytes: Option<StoredBytes>) -> Result<Item> {
        let parent = self.parent_for_new(&new.path, &new.type_name)?;
        let content_type = self.types.schema.find(&new.type_name)?;
        let fields = self.first_fields(content_type, new.path.name(), &new.fields)?;
        let bytes = match bytes {
            None if content_type.is_a("File") => Some(self.db.store_bytes(&[])?),
            bytes => bytes,
        };
        let node = self.insert(NewNode {
            id: None,
            parent: Some(parent.id),
            path: &parent.path.join(new.path.name()),
            type_name: &content_type.name,
            fields,
            bytes,
        })?;
        self.item(&self.db.latest(node)?, &Select::Content)
    }

    /// The parent of `path`, if the caller may create such an item there.
    pub(super) fn parent_for_new(&self, path: &RepoPath, type_name: &str) -> Result<Node> {
        check_name(path.name())?;
        let type_name = &self.types.schema.find(type_name)?.name;
        let parent = path.parent().ok_or_else(|| Error::conflict("/Root exists already."))?;
        let parent = self.destination(&parent, type_name)?;
        self.require_free(&parent.path.join(path.name()))?;
        Ok(parent)
    }

    pub fn insert(&self, new: NewNode) -> Result<Node> {
        let policy = self.policy_for(&new.fields, new.parent)?;
        self.insert_as(new, policy.first_version(), policy.state_after_save())
    }

    pub(super) fn insert_as(&self, new: NewNode, version: Version, state: State) -> Result<Node> {
        let NewNode { id, parent, path, type_name, fields, bytes } = new;
        let node = self.db.insert_node(id, parent, path, type_name, self.user())?;
        let fields = &stored_form(fields);
        self.check_identity(&node, fields)?;
        let save = Save { version, state, replaces_from: None, user: self.user(), bytes, fields };
        self.db.add_version(&node, &save)
    }

    pub fn update(&self, item: Id, edit: Edit) -> Result<Item> {
        let Edit { fields: mut changes, native, name, .. } = edit;
        // The only native form here is that of a display name that is not set.
        changes.extend(
            native
                .into_iter()
                .filter(|(_, form)| form.is_null())
                .map(|(name, _)| (name, Value::Unset)),
        );
        let mut current = self.editable(item)?;
        let mut fields = current.snapshot.fields.clone();
        self.apply(self.type_of(&current.node), &mut fields, &changes)?;
        if let Some(name) = name.filter(|name| name != current.node.path.name()) {
            current.node = self.rename(&current.node, &name)?;
        }
        self.save(&current, fields, current.snapshot.bytes)
    }

    /// The latest version, if the caller has the right to save it.
    pub(super) fn savable(&self, item: Id) -> Result<Record> {
        let node = self.outside_trash(item)?;
        self.require_for(&node, "Save", &node.type_name)?;
        self.require(&node, "OpenMinor")?;
        self.db.latest(node)
    }

    /// Like `savable`, if nobody else has it checked out.
    pub(super) fn editable(&self, item: Id) -> Result<Record> {
        let record = self.savable(item)?;
        self.refuse_foreign_checkout(&record.node, record.snapshot.holder())?;
        Ok(record)
    }

    /// The modes that `fields` set hold for this save already.
    pub(super) fn save(
        &self,
        current: &Record,
        fields: Fields,
        bytes: Option<StoredBytes>,
    ) -> Result<Item> {
        let policy = self.policy_for(&fields, current.node.parent)?;
        let state = match current.snapshot.stamp.state {
            State::Locked => State::Locked,
            _ => policy.state_after_save(),
        };
        self.advance(current, policy, None, state, fields, bytes)
    }

    /// Stores the version that follows `current`.
    pub(super) fn advance(
        &self,
        current: &Record,
        policy: Policy,
        action: Option<Action>,
        state: State,
        fields: Fields,
        bytes: Option<StoredBytes>,
    ) -> Result<Item> {
        let fields = &stored_form(fields);
        self.check_identity(&current.node, fields)?;
        let recent = self.db.recent_history(&current.node)?;
        let next = number(policy, action, current.snapshot.stamp, state, &recent)?;
        let (version, replaces_from) = (next.version, next.replaces_from);
        let save = Save { version, state, replaces_from, user: self.user(), bytes, fields };
        let node = self.db.add_version(&current.node, &save)?;
        self.item(&self.db.latest(node)?, &Select::Content)
    }
}
