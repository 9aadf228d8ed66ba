//! Renames, moves, copies and destroys subtrees.

use std::collections::HashMap;

use super::{Birth, Call, placement::refuse_built_in};
use crate::{
    Error, Id, RepoPath, Result, State, check_name, check_new_path, copy_name,
    embedded::store::{Node, Stamp},
};

impl Call<'_> {
    /// Gives the node as it is afterwards.
    pub(super) fn rename(&self, node: &Node, name: &str) -> Result<Node> {
        refuse_built_in(node)?;
        check_name(name)?;
        let path = node.path.with_name(name);
        // A change of letter case alone finds the item itself there.
        if path != node.path {
            self.require_free(&path)?;
        }
        new_paths(&self.db.subtree(node)?, &path)?;
        self.db.relocate(node, node.parent, &path)?;
        self.db.node(node.id)
    }

    pub fn move_to(&self, item: Id, target: &RepoPath) -> Result<()> {
        self.transfer(&self.outside_trash(item)?, target)
    }

    pub(super) fn transfer(&self, node: &Node, target: &RepoPath) -> Result<()> {
        let subtree = self.removable(node)?;
        let target = self.destination_for(target, &subtree)?;
        if node.parent == Some(target.id) {
            return Ok(());
        }
        let path = target.path.join(node.path.name());
        self.require_free(&path)?;
        new_paths(&subtree, &path)?;
        self.db.relocate(node, Some(target.id), &path)
    }

    pub fn copy_to(&self, item: Id, target: &RepoPath) -> Result<Id> {
        let top = self.outside_trash(item)?;
        let subtree = self.db.subtree(&top)?;
        let target = self.destination_for(target, &subtree)?;
        let paths = new_paths(&subtree, &self.path_for_copy(&top, &target)?)?;
        let mut copies: HashMap<Id, Id> = HashMap::new();
        for (original, path) in subtree.iter().zip(&paths) {
            // Leaving it out would pass for a whole copy.
            let row = self.openable_row(original)?.ok_or_else(|| {
                Error::forbidden(format!(
                    "Your CMS user may not open all of {}, so it cannot be copied whole.",
                    top.path
                ))
            })?;
            let snapshot = self.db.snapshot(row)?;
            let parent = original.parent.and_then(|parent| copies.get(&parent).copied());
            let birth = Birth {
                id: None,
                parent: parent.or(Some(target.id)),
                path,
                type_name: &original.type_name,
                fields: snapshot.fields,
                bytes: snapshot.bytes,
            };
            // A copy keeps its number and state wherever it goes, but it is not checked out.
            let Stamp { version, state, .. } = snapshot.stamp;
            let state = if state == State::Locked { State::Draft } else { state };
            let copy = self.insert_as(birth, version, state)?;
            self.db.put_entries(copy.id, &self.db.entries(original)?)?;
            copies.insert(original.id, copy.id);
        }
        Ok(copies[&top.id])
    }

    fn path_for_copy(&self, original: &Node, target: &Node) -> Result<RepoPath> {
        let mut path = target.path.join(original.path.name());
        let mut taken = 0;
        while original.parent == Some(target.id) && self.db.find(&(&path).into())?.is_some() {
            path = target.path.join(&copy_name(original.path.name(), taken));
            taken += 1;
        }
        self.require_free(&path).map(|()| path)
    }

    pub fn destroy(&self, item: Id) -> Result<()> {
        let node = self.visible(item)?;
        self.removable(&node)?;
        self.db.delete_subtree(&self.bag_of(&node)?.unwrap_or(node))
    }
}

/// Where each of `subtree` ends up when its top is at `path`, unless one would be too long.
fn new_paths(subtree: &[Node], path: &RepoPath) -> Result<Vec<RepoPath>> {
    let paths = subtree.iter().filter_map(|node| node.path.rebased(&subtree[0].path, path));
    paths.map(|path| check_new_path(&path).map(|()| path)).collect()
}
