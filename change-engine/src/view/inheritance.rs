//! What an item gets from its ancestors: its versioning and approval modes, and its permissions.

use cms_client::{
    AccessEntry, Details, Item, Locator, Modes, Permissions, Policy, RepoPath, State,
};

use super::{View, overlay::Occupant};
use crate::boxed;
use crate::problem::{Found, Result};

impl View {
    /// The modes in force for `item`, by the fields that it is given with.
    #[boxed]
    pub async fn policy(&self, item: &Item) -> Result<Policy> {
        let own = Modes::of(&item.fields, Modes::OWN);
        let inherited = if own.is_complete() { own } else { self.inherited_modes(item).await? };
        Ok(own.or(inherited).over(Policy::default()))
    }

    /// Whether a save leaves `item` in its state, as there is no draft beside a published version.
    pub(crate) async fn keeps_state(&self, item: &Item) -> Result<bool> {
        Ok(self.schema().await?.get_or_base(&item.type_name).first_state.is_some())
    }

    /// What `parent` passes down to a child.
    #[boxed]
    pub async fn child_modes(&self, parent: &Item) -> Result<Modes> {
        Ok(Modes::of(&parent.fields, Modes::PASSED_DOWN).or(self.inherited_modes(parent).await?))
    }

    pub(crate) async fn inherited_modes(&self, item: &Item) -> Result<Modes> {
        if self.reader.is_paged {
            self.reader.prefetch_details(self.stored_folders_above(&item.path)).await;
        }
        let (mut modes, mut child) = (Modes::default(), item.clone());
        while !modes.is_complete() {
            let stored = self.counterpart(&child);
            // Many items share their ancestors, which can be read by the page.
            let walks = self.reader.is_paged && self.scope.contains(&child.path.folder().folder());
            let can_ask = stored.is_some() && self.overlay().inherits_alike(&child.path);
            let parent = if can_ask && !walks { None } else { self.parent(&child).await? };
            match (parent, stored) {
                (Some(parent), _) => child = parent.item,
                (None, Some(stored)) => {
                    return Ok(modes.or(self.reader.inherited_modes(&stored).await?));
                }
                (None, None) => break,
            }
            modes = modes.or(Modes::of(&child.fields, Modes::PASSED_DOWN));
        }
        Ok(modes)
    }

    /// Those below a root. A walk upwards would take a round trip for each.
    fn stored_folders_above(&self, path: &RepoPath) -> Vec<Locator> {
        let overlay = self.overlay();
        let above = path.ancestors().skip(1).take_while(|it| self.scope.contains(&it.folder()));
        let stored = |path| match overlay.occupant(&path) {
            Occupant::Stored { path, .. } => Some(path.into()),
            _ => None,
        };
        above.filter_map(stored).collect()
    }

    /// Whether the user may approve `item`, or what is put into it.
    pub(crate) async fn may_approve(&self, item: &Details) -> Result<bool> {
        // Only for a pending item does a CMS report this right.
        if item.rights.approve
            && item.item.state == State::Pending
            && self.overlay().get(item.item.id).is_none()
        {
            return Ok(true);
        }
        let mut item = item.item.clone();
        loop {
            if let Some(stored) = self.counterpart(&item).filter(|stored| stored.id == item.id) {
                return self.reader.may_approve(stored.id).await;
            }
            let Some(parent) = self.parent(&item).await? else { return Ok(false) };
            item = parent.item;
        }
    }

    #[boxed]
    pub async fn permissions(&self, item: &Item) -> Result<Permissions> {
        let foreseen = self.overlay().get(item.id).and_then(|known| known.permissions.clone());
        let stored = match self.counterpart(item) {
            Some(stored) => self.reader.permissions(stored.id).await?,
            None => Permissions { inherits: true, entries: Vec::new() },
        };
        let own = foreseen.unwrap_or_else(|| stored.clone());
        let mut entries: Vec<_> = own.explicit().cloned().collect();
        if own.inherits {
            let is_as_stored = stored.inherits && self.overlay().inherits_alike(&item.path);
            let inherited = if is_as_stored { None } else { self.passed_down(item).await? };
            let as_stored = || stored.entries.into_iter().filter(|entry| entry.inherited).collect();
            entries.extend(inherited.unwrap_or_else(as_stored));
            entries.sort_by_key(|entry| (entry.identity.id, !entry.inherited, entry.local_only));
        }
        Ok(Permissions { inherits: own.inherits, entries })
    }

    /// What the parent of `item` passes down to it, if the user may read that.
    pub(crate) async fn passed_down(&self, item: &Item) -> Result<Option<Vec<AccessEntry>>> {
        let Some(parent) = self.parent(item).await? else { return Ok(None) };
        let permissions = Box::pin(self.permissions(&parent.item)).await.in_reach()?;
        Ok(permissions.map(|permissions| {
            let reaching = permissions.broken().entries.into_iter().filter(|it| !it.local_only);
            reaching.map(|entry| AccessEntry { inherited: true, ..entry }).collect()
        }))
    }
}
