//! Closes what a copy is built in, gives the copy its permissions, and clears away a failed one.

use jiff::Timestamp;

use crate::{
    Access, AccessEntry, Authorship, Error, Id, Item, PERMISSION_NAMES, Permissions, Result,
    sensenet::{
        Sensenet,
        items::{AUTHORSHIP_FIELDS, authorship},
        search::{IndexQuery, cql},
    },
};

/// The entries with their denials alone.
pub fn denials(entries: &[AccessEntry]) -> Vec<AccessEntry> {
    let denying = entries.iter().filter(|entry| !entry.deny.is_empty());
    denying.map(|entry| AccessEntry { allow: Default::default(), ..entry.clone() }).collect()
}

impl Sensenet {
    /// Leaves an empty item to this user alone. It keeps the denials that it inherited, and gets
    /// those in `entries`, since they outweigh what an item below it allows.
    pub(super) async fn close(&self, item: Id, entries: &[AccessEntry]) -> Result<()> {
        let user = self.catalog().await?.user.clone();
        self.set_inheritance(item, false).await?;
        let inherited = self.own_permissions(item).await?.entries;
        let mut own = AccessEntry::empty(user.clone(), false);
        own.allow.extend(PERMISSION_NAMES.map(String::from));
        let entries = [denials(&inherited), denials(entries), vec![own]].concat();
        let merged = Permissions { inherits: false, entries }.broken().entries;
        self.replace_entries(item, &inherited, &merged).await?;

        let Permissions { inherits, entries } = self.own_permissions(item).await?;
        if inherits || entries.iter().any(|entry| entry.identity != user && !entry.allow.is_empty())
        {
            return Err(Error::conflict(
                "The place for the copy could not be closed to others, so nothing was copied. Try again.",
            ));
        }
        Ok(())
    }

    /// Gives an item exactly these permissions.
    pub(super) async fn seal(&self, item: Id, wanted: &Permissions) -> Result<()> {
        self.set_inheritance(item, wanted.inherits).await?;
        self.replace_entries(item, &self.own_permissions(item).await?.entries, &wanted.entries)
            .await
    }

    async fn replace_entries(
        &self,
        item: Id,
        present: &[AccessEntry],
        wanted: &[AccessEntry],
    ) -> Result<()> {
        let surplus =
            present.iter().filter(|entry| !wanted.iter().any(|kept| kept.same_slot(entry)));
        let emptied =
            surplus.map(|entry| AccessEntry::empty(entry.identity.clone(), entry.local_only));
        self.set_entries(item, &Vec::from_iter(emptied.chain(wanted.iter().cloned()))).await
    }

    /// Destroys `top`, if this user made all of it since `start` and nobody has saved any of it
    /// again. Tells whether it did.
    pub(super) async fn remove_if_untouched(&self, top: &Item, start: Timestamp) -> Result<bool> {
        let user = self.catalog().await?.user.id;
        let is_own = |made: Option<Authorship>| {
            made.is_some_and(|made| {
                made.created_by == user
                    && made.saved_by == user
                    && made.created_at >= start
                    && !made.is_edited
            })
        };
        let mut is_untouched = is_own(top.authorship);
        let tree = IndexQuery::visible(&cql::term("InTree", top.path.as_str()));
        self.each_row(&tree, &format!("$select=Id,{AUTHORSHIP_FIELDS}"), &mut |row| {
            is_untouched &= is_own(authorship(row)?);
            Ok(())
        })
        .await?;
        if is_untouched {
            self.delete(top.id, true).await?;
        }
        Ok(is_untouched)
    }
}
