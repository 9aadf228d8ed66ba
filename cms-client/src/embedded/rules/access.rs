//! Works out which permissions the caller holds on an item, and refuses what they do not allow.

use std::collections::BTreeSet;

use super::Transaction;
use crate::{
    Error, Id, Locator, PERMISSION_NAMES, Result, Rights,
    embedded::store::{Node, Record, RowId},
};

const MANAGE: &str = "ManageListsAndWorkspaces";

/// What the caller is allowed and denied, one bit for each permission.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    allow: u32,
    deny: u32,
}

impl Verdict {
    pub fn allows(self, permission: &str) -> bool {
        self.allow & !self.deny & bit(permission) != 0
    }

    /// The newest version that these permissions let one know of.
    fn newest(self, node: &Node) -> Option<RowId> {
        let row = if self.allows("OpenMinor") { Some(node.latest) } else { node.published };
        row.filter(|_| self.allows("See"))
    }
}

fn bit(permission: &str) -> u32 {
    PERMISSION_NAMES.iter().position(|name| *name == permission).map_or(0, |index| 1 << index)
}

fn bits(permissions: &BTreeSet<String>) -> u32 {
    permissions.iter().fold(0, |bits, permission| bits | bit(permission))
}

impl Transaction<'_> {
    pub(super) fn verdict(&self, node: &Node) -> Result<Verdict> {
        self.evaluate(node, true)
    }

    /// The verdict on each child that is not secured.
    pub(super) fn passed_down_by(&self, parent: Id) -> Result<Verdict> {
        if let Some(known) = self.passed_down.borrow().get(&parent) {
            return Ok(*known);
        }
        let verdict = self.evaluate(&self.db.node(parent)?, false)?;
        self.passed_down.borrow_mut().insert(parent, verdict);
        Ok(verdict)
    }

    fn evaluate(&self, node: &Node, with_local: bool) -> Result<Verdict> {
        let mut verdict = match node.parent {
            Some(parent) if node.inherits => self.passed_down_by(parent)?,
            _ => Verdict::default(),
        };
        for entry in self.db.entries(node)? {
            let reaches = with_local || !entry.local_only;
            if reaches && self.actor.identities.contains(&entry.identity.id) {
                verdict.allow |= bits(&entry.allow);
                verdict.deny |= bits(&entry.deny);
            }
        }
        Ok(verdict)
    }

    pub(super) fn can_see(&self, node: &Node) -> Result<bool> {
        Ok(self.verdict(node)?.newest(node).is_some())
    }

    /// The newest version that the caller may open.
    pub(super) fn openable_row(&self, node: &Node) -> Result<Option<RowId>> {
        let verdict = self.verdict(node)?;
        Ok(verdict.newest(node).filter(|_| verdict.allows("Open")))
    }

    pub(super) fn find_visible(&self, item: &Locator) -> Result<Option<Node>> {
        let Some(node) = self.db.find(item)? else { return Ok(None) };
        Ok(self.can_see(&node)?.then_some(node))
    }

    pub(super) fn visible(&self, item: impl Into<Locator>) -> Result<Node> {
        let item = item.into();
        self.find_visible(&item)?.ok_or_else(|| Error::no_item(item))
    }

    /// The newest version that the caller may open.
    pub(super) fn open(&self, item: impl Into<Locator>) -> Result<Record> {
        let node = self.visible(item)?;
        let row = self.openable_row(&node)?.ok_or_else(|| lacking("Open", &node))?;
        self.db.record(node, row)
    }

    pub(super) fn require(&self, node: &Node, permission: &str) -> Result<()> {
        if self.verdict(node)?.allows(permission) { Ok(()) } else { Err(lacking(permission, node)) }
    }

    /// Requires `permission` on `node` in order to make or change an item of `type_name`. Lists
    /// and workspaces take one more.
    pub(super) fn require_for(&self, node: &Node, permission: &str, type_name: &str) -> Result<()> {
        self.require(node, permission)?;
        if self.is_managed(type_name) { self.require(node, MANAGE) } else { Ok(()) }
    }

    fn is_managed(&self, type_name: &str) -> bool {
        self.types.is_a(type_name, "ContentList") || self.types.is_a(type_name, "Workspace")
    }

    pub(super) fn rights(&self, node: &Node) -> Result<Rights> {
        let verdict = self.verdict(node)?;
        let manages = !self.is_managed(&node.type_name) || verdict.allows(MANAGE);
        let save = verdict.allows("Save") && manages;
        Ok(Rights {
            save,
            add: verdict.allows("AddNew"),
            delete: verdict.allows("Delete") && manages && !node.is_built_in(),
            delete_children: verdict.allows("Delete"),
            publish: save && verdict.allows("Publish"),
            approve: save && verdict.allows("Approve"),
            force_undo_checkout: save && verdict.allows("ForceCheckin"),
            restore_version: save && verdict.allows("RecallOldVersion"),
            set_permissions: verdict.allows("SetPermissions"),
        })
    }
}

fn lacking(permission: &str, node: &Node) -> Error {
    Error::forbidden(format!(
        "Your CMS user lacks the permission {permission} on {}. An administrator can grant it \
         with set_permissions.",
        node.path
    ))
}
