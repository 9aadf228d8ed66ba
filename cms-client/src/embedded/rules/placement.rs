//! Where an item may be put, and whether it may be taken from where it is.

use super::Transaction;
use crate::{
    Error, Id, RepoPath, Result, check_path_length,
    embedded::{store::Node, types::Children},
};

impl Transaction<'_> {
    pub fn child_types(&self, parent: Id) -> Result<Vec<String>> {
        self.types_taken_by(&self.visible(parent)?)
    }

    fn types_taken_by(&self, node: &Node) -> Result<Vec<String>> {
        let mut names = match (self.types.children(&node.type_name), self.db.parent(node)?) {
            (Children::Listed(names), _) => names.clone(),
            (Children::AsParent, Some(parent)) => self.types_taken_by(&parent)?,
            (Children::AsParent, None) => Vec::new(),
        };
        names.extend(self.db.extra_child_types(node.id)?);
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub(super) fn outside_trash(&self, item: Id) -> Result<Node> {
        let node = self.visible(item)?;
        if node.is_in_trash() {
            return Err(Error::conflict(format!(
                "Item {item} is in the trash. Bring it back with restore_content first."
            )));
        }
        Ok(node)
    }

    /// The container at `path`, if the caller may put an item of that type into it.
    pub(super) fn destination(&self, path: &RepoPath, type_name: &str) -> Result<Node> {
        let target = self.visible(path)?;
        if target.is_in_trash() {
            return Err(Error::no_item(path));
        }
        self.require_for(&target, "AddNew", type_name)?;
        refuse_foreign_type(&target, &self.types_taken_by(&target)?, type_name)?;
        Ok(target)
    }

    /// Like `destination`, for an existing `subtree`, top first.
    pub(super) fn destination_for(&self, path: &RepoPath, subtree: &[Node]) -> Result<Node> {
        let top = &subtree[0];
        let target = self.destination(path, &top.type_name)?;
        if target.path.is_within(&top.path) {
            return Err(Error::invalid(format!("{} cannot be put into itself.", top.path)));
        }
        self.refuse_disallowed_children(&target, &self.types_taken_by(&target)?, subtree)?;
        Ok(target)
    }

    pub fn move_obstacles(&self, items: &[Id], target: Id) -> Result<Vec<Option<String>>> {
        let target = self.visible(target)?;
        let taken = self.types_taken_by(&target)?;
        let obstacle = |item: &Id| {
            let subtree = self.db.subtree(&self.visible(*item)?)?;
            Ok(self
                .refuse_disallowed_children(&target, &taken, &subtree)
                .err()
                .map(|refusal| refusal.detail))
        };
        items.iter().map(obstacle).collect()
    }

    /// A folder takes what its new parent takes, so what is in it must fit too.
    fn refuse_disallowed_children(
        &self,
        target: &Node,
        taken: &[String],
        subtree: &[Node],
    ) -> Result<()> {
        let top = &subtree[0];
        let mut followers = std::collections::HashSet::new();
        for node in subtree {
            if node.id == top.id || node.parent.is_some_and(|parent| followers.contains(&parent)) {
                refuse_foreign_type(target, taken, &node.type_name)?;
                if *self.types.children(&node.type_name) == Children::AsParent {
                    followers.insert(node.id);
                }
            }
        }
        Ok(())
    }

    pub(super) fn require_free(&self, path: &RepoPath) -> Result<()> {
        check_path_length(path)?;
        match self.db.find(&path.into())? {
            Some(_) => Err(Error::taken(path)),
            None => Ok(()),
        }
    }

    /// The subtree of `top`, if the caller may move or delete all of it.
    pub(super) fn removable(&self, top: &Node) -> Result<Vec<Node>> {
        refuse_built_in(top)?;
        self.require_for(top, "Delete", &top.type_name)?;
        let subtree = self.db.subtree(top)?;
        for node in &subtree {
            if !self.verdict(node)?.allows("Delete") {
                return Err(Error::forbidden(format!(
                    "{} holds an item on which your CMS user lacks the permission Delete.",
                    top.path
                )));
            }
        }
        if let Some((item, holder)) = self.db.foreign_checkout(top, self.user())? {
            self.refuse_foreign_checkout(&self.db.node(item)?, Some(holder))?;
        }
        Ok(subtree)
    }
}

pub fn refuse_built_in(node: &Node) -> Result<()> {
    if node.is_built_in() {
        return Err(Error::forbidden(format!(
            "{} is built in, so it cannot be renamed, moved or deleted.",
            node.path
        )));
    }
    Ok(())
}

fn refuse_foreign_type(target: &Node, taken: &[String], type_name: &str) -> Result<()> {
    if taken.iter().any(|name| name == type_name) {
        return Ok(());
    }
    let taken = if taken.is_empty() { "nothing".to_owned() } else { taken.join(", ") };
    Err(Error::invalid(format!("{} does not take a {type_name}. It takes {taken}.", target.path)))
}
