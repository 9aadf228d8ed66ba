//! Reads and sets the permissions of an item.

use std::collections::BTreeMap;

use super::Transaction;
use crate::{AccessEntry, Grant, Id, Link, Permissions, RepoPath, Result, embedded::store::Node};

impl Transaction<'_> {
    pub fn permissions(&self, item: Id) -> Result<Permissions> {
        let node = self.visible(item)?;
        self.require(&node, "SeePermissions")?;
        let Permissions { inherits, entries } = self.permissions_of(&node)?;
        let entries = entries.into_iter().map(|entry| self.with_identity_path(entry));
        Ok(Permissions { inherits, entries: entries.collect::<Result<_>>()? })
    }

    pub fn set_entries(&self, item: Id, entries: &[AccessEntry]) -> Result<()> {
        let node = self.visible(item)?;
        self.require(&node, "SetPermissions")?;
        for entry in entries.iter().filter(|entry| !entry.is_empty()) {
            self.identity(entry.identity.id)?;
            entry.check_names()?;
        }
        self.db.put_entries(item, entries)
    }

    pub fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()> {
        let node = self.visible(item)?;
        self.require(&node, "SetPermissions")?;
        if !inherits {
            self.db.put_entries(item, &self.permissions_of(&node)?.broken().entries)?;
        }
        self.db.set_inherits(item, inherits)
    }

    /// Only on items whose permissions the caller may see.
    pub fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>> {
        let mut grants = Vec::new();
        for identity in identities {
            for (item, entry) in self.db.entries_for(identity.id)? {
                let Some(node) = self.find_visible(&item.into())? else { continue };
                let is_wanted = node.path.is_within_any(within) && !node.is_in_trash();
                if is_wanted && self.verdict(&node)?.allows("SeePermissions") {
                    let entry = self.with_identity_path(entry)?;
                    grants.push(Grant { item: self.link(node), entry });
                }
            }
        }
        grants.sort_by_key(|grant| grant.item.id);
        Ok(grants)
    }

    fn permissions_of(&self, node: &Node) -> Result<Permissions> {
        let entries = [self.inherited_entries(node)?, self.db.entries(node)?].concat();
        Ok(Permissions { inherits: node.inherits, entries })
    }

    /// One for each identity, of all that the ancestors pass down.
    pub(super) fn inherited_entries(&self, node: &Node) -> Result<Vec<AccessEntry>> {
        let mut merged: BTreeMap<Id, AccessEntry> = BTreeMap::new();
        let mut heir = node.clone();
        while heir.inherits
            && let Some(ancestor) = self.db.parent(&heir)?
        {
            for entry in self.db.entries(&ancestor)?.into_iter().filter(|entry| !entry.local_only) {
                let sum = merged.entry(entry.identity.id).or_insert_with(|| AccessEntry {
                    inherited: true,
                    ..AccessEntry::empty(entry.identity, false)
                });
                sum.allow.extend(entry.allow);
                sum.deny.extend(entry.deny);
            }
            heir = ancestor;
        }
        Ok(merged.into_values().collect())
    }

    fn with_identity_path(&self, entry: AccessEntry) -> Result<AccessEntry> {
        let id = entry.identity.id;
        let path = self.find_visible(&id.into())?.map(|node| node.path);
        Ok(AccessEntry { identity: Link { id, path, is_identity: true }, ..entry })
    }
}
