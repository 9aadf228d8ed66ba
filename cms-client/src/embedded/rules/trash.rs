//! The trash. A deleted item is moved into a bag of its own, which passes down to it the
//! permissions that it inherited, so that the same people can see it there.

use super::{NewNode, Transaction, many::within_reach};
use crate::{
    Error, Fields, Id, Page, Paging, RepoPath, Result, Select, Trashed, Value,
    embedded::store::{Node, Record},
    page_of,
};

/// What is or holds an identity. In the trash, it would go on granting access.
const NEVER_TRASHED: [&str; 4] = ["User", "Group", "OrganizationalUnit", "Domain"];
const NO_IDENTITIES: &str = "the trash takes no users, groups or units of them";

impl Transaction<'_> {
    pub fn trash_obstacle(&self, item: Id) -> Result<Option<String>> {
        let subtree = self.db.subtree(&self.visible(item)?)?;
        Ok(self.holds_identity(&subtree).then(|| NO_IDENTITIES.to_owned()))
    }

    fn holds_identity(&self, subtree: &[Node]) -> bool {
        subtree
            .iter()
            .any(|node| NEVER_TRASHED.iter().any(|name| self.types.is_a(&node.type_name, name)))
    }

    fn obstacle(&self, node: &Node, subtree: &[Node]) -> Result<Option<&'static str>> {
        let disables_trash = |node: Node| -> Result<bool> {
            Ok(self.db.latest(node)?.value("TrashDisabled") == Value::Boolean(true))
        };

        Ok(if node.is_in_trash() {
            Some("it is in the trash already")
        } else if self.holds_identity(subtree) {
            Some(NO_IDENTITIES)
        } else if disables_trash(node.clone())? {
            Some("it has TrashDisabled set")
        } else if self.db.parent(node)?.map_or(Ok(false), disables_trash)? {
            Some("its parent has TrashDisabled set")
        } else {
            None
        })
    }

    pub fn trash(&self, item: Id) -> Result<Trashed> {
        let node = self.visible(item)?;
        if let Some(obstacle) = self.obstacle(&node, &self.removable(&node)?)? {
            return Err(Error::conflict(format!(
                "{} cannot go to the trash, since {obstacle}.",
                node.path
            )));
        }
        let bag = self.insert(NewNode {
            id: None,
            parent: self.db.find(&RepoPath::trash().into())?.map(|trash| trash.id),
            path: &RepoPath::trash().join(&format!("TrashBag-{item}")),
            type_name: "TrashBag",
            fields: Fields::new(),
            bytes: None,
        })?;
        self.db.put_entries(bag.id, &self.inherited_entries(&node)?)?;
        self.db.set_inherits(bag.id, false)?;
        self.db.relocate(&node, Some(bag.id), &bag.path.join(node.path.name()))?;
        self.db.mark_deleted(item, &node.path)?;
        self.as_trashed(self.db.latest(self.db.node(item)?)?)
    }

    pub fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>> {
        let mut ids = Vec::new();
        for (id, path) in self.db.deleted_items()? {
            if path.is_within_any(within) && self.openable_row(&self.db.node(id)?)?.is_some() {
                ids.push(id);
            }
        }
        page_of(&ids, paging, Some(|id| *id), |id| self.as_trashed(self.open(*id)?))
    }

    pub fn trashed(&self, items: &[Id]) -> Result<Vec<Trashed>> {
        within_reach(items, |item| self.as_trashed(self.open(*item)?))
    }

    fn as_trashed(&self, record: Record) -> Result<Trashed> {
        let id = record.node.id;
        let found = self.db.original_path(id)?.zip(self.db.parent(&record.node)?);
        let (original_path, bag) = found.ok_or_else(|| Error::not_in_trash(id))?;
        let item = self.item(&record, &Select::Nothing)?;
        Ok(Trashed {
            item,
            original_path,
            deleted_by: Some(bag.created_by),
            deleted_at: bag.created_at,
        })
    }

    pub fn restore(&self, item: Id, target: &RepoPath) -> Result<()> {
        let node = self.find_visible(&item.into())?.ok_or_else(|| Error::not_in_trash(item))?;
        let bag = self.bag_of(&node)?.ok_or_else(|| Error::not_in_trash(item))?;
        self.transfer(&node, target)?;
        self.db.unmark_deleted(item)?;
        self.db.delete_subtree(&bag)
    }

    /// The bag, for an item that was deleted on its own.
    pub(super) fn bag_of(&self, node: &Node) -> Result<Option<Node>> {
        self.db.original_path(node.id)?.map_or(Ok(None), |_| self.db.parent(node))
    }
}
