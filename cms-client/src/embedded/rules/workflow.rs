//! Versioning, approval and check-out.

use super::{
    Call,
    paging::{map_page, page_of},
};
use crate::{
    Action, Error, Fields, Id, Item, Page, Paging, Policy, Result, Select, Value, Version,
    Versioning,
    embedded::store::{Node, Record},
};

const OWN_MODES: [&str; 2] = ["VersioningMode", "ApprovingMode"];
const INHERITABLE_MODES: [&str; 2] = ["InheritableVersioningMode", "InheritableApprovingMode"];

/// The modes in `fields`, each `None` where it says to inherit.
fn modes(fields: &Fields, names: [&str; 2]) -> (Option<Versioning>, Option<bool>) {
    let [versioning, approval] = names.map(|name| {
        fields.get(name).and_then(|value| value.as_choices().first()).map_or("0", String::as_str)
    });
    let versioning = match versioning {
        "1" => Some(Versioning::Off),
        "2" => Some(Versioning::Major),
        "3" => Some(Versioning::MajorAndMinor),
        _ => None,
    };
    (versioning, (approval != "0").then_some(approval == "2"))
}

impl Call<'_> {
    pub fn policy(&self, item: Id) -> Result<Policy> {
        let record = self.open(item)?;
        self.policy_for(&record.snapshot.fields, record.node.parent)
    }

    pub fn child_policy(&self, parent: Id) -> Result<Policy> {
        self.policy_for(&Fields::new(), Some(self.visible(parent)?.id))
    }

    /// The modes in force for an item with these fields under `parent`.
    pub(super) fn policy_for(&self, fields: &Fields, mut parent: Option<Id>) -> Result<Policy> {
        let (mut versioning, mut approval) = modes(fields, OWN_MODES);
        while let Some(id) = parent.filter(|_| versioning.is_none() || approval.is_none()) {
            let ancestor = self.db.latest(self.db.node(id)?)?;
            let inherited = modes(&ancestor.snapshot.fields, INHERITABLE_MODES);
            (versioning, approval) = (versioning.or(inherited.0), approval.or(inherited.1));
            parent = ancestor.node.parent;
        }
        Ok(Policy { versioning: versioning.unwrap_or_default(), approval: approval == Some(true) })
    }

    pub fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>> {
        let node = self.open(item)?.node;
        self.require(&node, "RecallOldVersion")?;
        self.require(&node, "OpenMinor")?;
        let names = ["ModifiedBy", "CheckInComments", "RejectReason"];
        let select = Select::Named(names.map(String::from).into());
        map_page(page_of(self.db.history(item)?, paging, None), |stamp| {
            self.item(&self.db.record(node.clone(), stamp.row)?, &select)
        })
    }

    pub fn restore_version(&self, item: Id, version: Version) -> Result<Item> {
        let current = self.editable(item)?;
        self.require(&current.node, "RecallOldVersion")?;
        let mut old = self.open_version(item.into(), Some(version))?.snapshot;
        // Going back to an old text does not switch versioning or approval off.
        old.fields.retain(|name, _| !OWN_MODES.contains(&name.as_str()));
        old.fields.extend(OWN_MODES.map(|name| (name.to_owned(), current.value(name))));
        self.save(&current, old.fields, old.bytes)
    }

    pub fn change_state(&self, item: Id, action: Action, comment: Option<String>) -> Result<Item> {
        let current = self.savable(item)?;
        let Record { node, snapshot } = &current;
        match action {
            Action::Publish => self.require(node, "Publish")?,
            Action::Approve | Action::Reject => self.require(node, "Approve")?,
            Action::ForceUndoCheckout => self.require(node, "ForceCheckin")?,
            Action::Checkout | Action::Checkin | Action::UndoCheckout => {}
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
