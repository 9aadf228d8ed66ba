//! Versioning, approval and check-out.

use super::Transaction;
use crate::{
    Action, Error, Fields, Id, Item, Modes, Page, Paging, Policy, Result, Select, Value, Version,
    embedded::store::{Node, Record},
    page_of,
};

impl Transaction<'_> {
    pub fn inherited_policy(&self, item: Id) -> Result<Policy> {
        self.policy_for(&Fields::new(), self.visible(item)?.parent)
    }

    pub fn may_approve(&self, item: Id) -> Result<bool> {
        Ok(self.verdict(&self.visible(item)?)?.allows("Approve"))
    }

    /// The modes in force for an item with these fields under `parent`.
    pub(super) fn policy_for(&self, fields: &Fields, mut parent: Option<Id>) -> Result<Policy> {
        let mut modes = Modes::of(fields, Modes::OWN);
        while let Some(id) = parent.filter(|_| !modes.is_complete()) {
            let ancestor = self.db.latest(self.db.node(id)?)?;
            modes = modes.or(Modes::of(&ancestor.snapshot.fields, Modes::PASSED_DOWN));
            parent = ancestor.node.parent;
        }
        Ok(modes.over(Policy::default()))
    }

    pub fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>> {
        let node = self.open(item)?.node;
        self.require(&node, "RecallOldVersion")?;
        self.require(&node, "OpenMinor")?;
        let names = ["ModifiedBy", "CheckInComments", "RejectReason"];
        let select = Select::Named(names.map(String::from).into());
        page_of(&self.db.history(item)?, paging, None, |stamp| {
            self.item(&self.db.record(node.clone(), stamp.row)?, &select)
        })
    }

    pub fn restore_version(&self, item: Id, version: Version) -> Result<Item> {
        let current = self.editable(item)?;
        self.require(&current.node, "RecallOldVersion")?;
        let mut old = self.open_version(item.into(), Some(version))?.snapshot;
        // Going back to an old text does not switch versioning or approval off.
        let modes = Modes::OWN.into_iter().chain(Modes::PASSED_DOWN);
        old.fields.extend(modes.map(|name| (name.to_owned(), current.value(name))));
        self.save(&current, old.fields, old.bytes)
    }

    pub fn change_state(&self, item: Id, action: Action, comment: Option<String>) -> Result<Item> {
        let current = self.savable(item)?;
        let Record { node, snapshot } = &current;
        match action {
            Action::Publish => self.require(node, "Publish")?,
            Action::Approve | Action::Reject => self.require(node, "Approve")?,
            Action::ForceUndoCheckout => self.require(node, "ForceCheckin")?,
            _ => {}
        }
        if action != Action::ForceUndoCheckout {
            self.refuse_foreign_checkout(node, snapshot.holder())?;
        }
        let policy = self.policy_for(&snapshot.fields, node.parent)?;
        let is_file = snapshot.bytes.is_some();
        let Some(state) = policy.state_after(snapshot.stamp.state, action, is_file)? else {
            let before = self.db.latest(self.db.drop_latest_version(node)?)?;
            self.check_identity(&before.node, &before.snapshot.fields)?;
            return self.item(&before, &Select::Content);
        };
        let mut fields = snapshot.fields.clone();
        let comment = comment.map_or(Value::Unset, Value::text);
        match action {
            Action::Checkin => fields.insert("CheckInComments".into(), comment),
            Action::Reject => fields.insert("RejectReason".into(), comment),
            Action::Approve => fields.remove("RejectReason"),
            _ => None,
        };
        self.advance(&current, policy, Some(action), state, fields, snapshot.bytes)
    }

    pub(super) fn refuse_foreign_checkout(&self, node: &Node, holder: Option<Id>) -> Result<()> {
        let Some(holder) = holder.filter(|holder| *holder != self.user()) else { return Ok(()) };
        let item = if self.can_see(node)? { node.path.as_str() } else { "An item in it" };
        Err(Error::conflict(format!(
            "{item} is checked out to {}. Ask them to check it in, or an administrator to \
             force_undo_checkout.",
            self.holder(holder)?.name
        )))
    }
}
