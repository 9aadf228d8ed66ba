//! Copies a subtree, with its permissions.

use std::collections::HashMap;

use super::{NewNode, Transaction, tree::new_paths};
use crate::{
    Error, Id, Item, RepoPath, Result, Select, State, check_name,
    embedded::store::{Node, RowId, Stamp},
};

/// An item to be copied, in the version that the caller may open.
pub struct Original {
    node: Node,
    row: RowId,
    path_of_copy: RepoPath,
}

impl Transaction<'_> {
    /// The target and the subtree, top first, if the caller may copy all of `item` to `to`.
    pub fn check_copy(&self, item: Id, to: &RepoPath) -> Result<(Id, Vec<Original>)> {
        check_name(to.name())?;
        let top = self.outside_trash(item)?;
        let subtree = self.db.subtree(&top)?;
        let mut rows = Vec::new();
        for node in &subtree {
            rows.push(self.openable_row(node)?.ok_or_else(|| {
                Error::forbidden(format!(
                    "Your CMS user may not open all of {}, so it cannot be copied whole.",
                    top.path
                ))
            })?);
        }
        let target = self.destination_for(&to.folder(), &subtree)?;
        let has_breaks = subtree.iter().any(|node| !node.inherits);
        if has_breaks && !self.verdict(&target)?.allows("SetPermissions") {
            return Err(Error::forbidden(format!(
                "{} has, or holds an item that has, permissions of its own in place of inherited \
                 ones. To give the copy the same, your CMS user needs SetPermissions on {}. Ask an \
                 administrator.",
                top.path, target.path
            )));
        }
        let paths = new_paths(&subtree, &target.path.join(to.name()))?;
        let originals = subtree.into_iter().zip(rows).zip(paths);
        let originals =
            originals.map(|((node, row), path_of_copy)| Original { node, row, path_of_copy });
        Ok((target.id, originals.collect()))
    }

    pub fn copy(&self, item: Id, to: &RepoPath) -> Result<Item> {
        let (target, originals) = self.check_copy(item, to)?;
        self.require_free(to)?;
        let mut copies: HashMap<Id, Id> = HashMap::new();
        for Original { node, row, path_of_copy } in &originals {
            let snapshot = self.db.snapshot(*row)?;
            let parent = node.parent.and_then(|parent| copies.get(&parent).copied());
            let new = NewNode {
                id: None,
                parent: parent.or(Some(target)),
                path: path_of_copy,
                type_name: &node.type_name,
                fields: snapshot.fields,
                bytes: snapshot.bytes,
            };
            // A copy keeps its number and state wherever it goes, but it is not checked out.
            let Stamp { version, state, .. } = snapshot.stamp;
            let state = if state == State::Locked { State::Draft } else { state };
            let copy = self.insert_as(new, version, state)?.id;
            self.db.set_extra_child_types(copy, &self.db.extra_child_types(node.id)?)?;
            self.db.put_entries(copy, &self.db.entries(node)?)?;
            self.db.set_inherits(copy, node.inherits)?;
            copies.insert(node.id, copy);
        }
        let top = self.db.latest(self.db.node(copies[&item])?)?;
        // Another name is a save, as in a rename.
        if originals[0].node.path.name() != to.name() {
            self.save(&top, top.snapshot.fields.clone(), top.snapshot.bytes)?;
            self.db.backdate_latest_version(&self.db.node(top.node.id)?)?;
        }
        self.item(&self.db.latest(self.db.node(top.node.id)?)?, &Select::Content)
    }
}
