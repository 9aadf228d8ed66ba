//! Renames, moves and destroys subtrees.

use super::{Transaction, placement::refuse_built_in};
use crate::{Id, RepoPath, Result, check_name, check_path_length, embedded::store::Node};

impl Transaction<'_> {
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

    pub fn destroy(&self, item: Id) -> Result<()> {
        let node = self.visible(item)?;
        self.removable(&node)?;
        self.db.delete_subtree(&self.bag_of(&node)?.unwrap_or(node))
    }
}

/// Where each of `subtree` ends up when its top is at `path`, unless one would be too long.
pub fn new_paths(subtree: &[Node], path: &RepoPath) -> Result<Vec<RepoPath>> {
    let paths = subtree.iter().filter_map(|node| node.path.rebased(&subtree[0].path, path));
    paths.map(|path| check_path_length(&path).map(|()| path)).collect()
}
