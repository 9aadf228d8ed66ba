//! The CMS as a planner sees it: within the caller's roots, with no item from a cache, and with
//! the effects of the batch's earlier steps.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cms_client::{
    Blob, Cms, Details, Digest, Error, ErrorKind, Id, Item, Locator, Modes, Permissions, Policy,
    RepoPath, Schema, Select, State, Trashed, Version,
};

use crate::{
    Caller, Limits, Result,
    changes::{Plan, planning::overlay::Overlay},
    problem::Found,
    scope::Scope,
};

pub struct View {
    caller: Caller,
    scope: Scope,
    overlay: Mutex<Overlay>,
    pub(in crate::changes) is_preview: bool,
}

impl View {
    pub fn new(caller: &Caller) -> Self {
        Self {
            caller: caller.clone(),
            scope: caller.scope().clone(),
            overlay: Mutex::default(),
            is_preview: false,
        }
    }

    pub(in crate::changes) fn for_preview(caller: &Caller) -> Self {
        Self { is_preview: true, ..Self::new(caller) }
    }

    /// For taking back what was begun, which must work even if the roots have changed since.
    pub(in crate::changes) fn without_roots(caller: &Caller) -> Self {
        let scope = Scope::new(Arc::clone(&caller.profile.cms), vec![RepoPath::root()]);
        Self { scope, ..Self::new(caller) }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn limits(&self) -> Limits {
        self.caller.bridge.options.limits
    }

    /// It knows nothing of earlier steps.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(in crate::changes) fn cms(&self) -> &dyn Cms {
        &*self.caller.profile.cms
    }

    pub(in crate::changes) fn overlay(&self) -> MutexGuard<'_, Overlay> {
        self.overlay.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on the view shows `plan` as done, with its item in `state`.
    pub(in crate::changes) fn assume(&self, plan: &Plan, state: State) {
        self.overlay().add(plan, state);
    }

    pub(in crate::changes) fn has_planned_steps(&self) -> bool {
        !self.overlay().is_empty()
    }

    pub(in crate::changes) fn new_id(&self) -> Id {
        self.overlay().new_id()
    }

    pub async fn schema(&self) -> Result<Arc<Schema>> {
        self.scope.schema().await
    }

    pub async fn details(&self, item: &Locator) -> Result<Details> {
        if self.overlay().is_empty() {
            return self.scope.details(item).await;
        }
        if let Locator::Path(path) = item {
            self.scope.admit(path)?;
        }
        let foreseen = self.foresee(item).await?;
        let foreseen = foreseen.filter(|details| self.scope.contains(&details.item.path));
        Ok(foreseen.ok_or_else(|| Error::no_item(item))?)
    }

    pub(in crate::changes) async fn foresee(&self, item: &Locator) -> Result<Option<Details>> {
        let is_meant = |known: &&Details| match item {
            Locator::Id(id) => known.item.id == *id,
            Locator::Path(path) => known.item.path == *path,
        };
        if let Some(known) = self.overlay().items().find(is_meant) {
            return Ok(Some(known.clone()));
        }
        let (stored, copy_at) = match item {
            Locator::Id(_) => (item.clone(), None),
            Locator::Path(path) => {
                let Some(source) = self.overlay().source_of(path) else { return Ok(None) };
                (source.path.into(), source.is_copied.then_some(path))
            }
        };
        let details = match self.cms().details(&stored).await {
            // The scope knows whether the caller may be told so.
            Err(error) if error.kind == ErrorKind::Forbidden => self.scope.details(&stored).await?,
            read => match read.found()? {
                Some(details) => Details { item: self.scope.masked(details.item), ..details },
                None => return Ok(None),
            },
        };
        Ok(Some(self.overlay().learn(details, copy_at)))
    }

    /// The stored item that the CMS can be asked about in place of `item`, if there is one.
    pub(in crate::changes) fn counterpart(&self, item: &Item) -> Option<Item> {
        self.overlay().get(item.id).map_or_else(|| Some(item.clone()), |known| known.stored.clone())
    }

    /// The same, if it will have the ancestors that it has now.
    fn in_place(&self, item: &Item) -> Option<Item> {
        self.counterpart(item).filter(|_| self.overlay().is_in_place(&item.path))
    }

    /// The same, if the CMS's word on it can fill in what `modes`, from these fields, leave open.
    /// That spares opening its parent, which the user may not be allowed to.
    fn inheriting_alike(&self, item: &Item, modes: Modes, names: [&str; 2]) -> Option<Item> {
        self.in_place(item).filter(|stored| {
            !modes.leaves_open(Modes::of(&stored.fields, names))
                && self.overlay().keeps_modes_above(&item.path)
        })
    }

    async fn parent_of(&self, item: &Item) -> Result<Item> {
        let parent = item.path.folder().into();
        Ok(self.foresee(&parent).await?.ok_or_else(|| Error::no_item(parent))?.item)
    }

    /// Other fields of `item`, or another version, as stored.
    pub async fn stored(
        &self,
        item: &Item,
        select: &Select,
        version: Option<Version>,
    ) -> Result<Item> {
        let stored = self.counterpart(item).ok_or_else(|| Error::no_item(&item.path))?;
        self.scope.get(&stored.id.into(), select, version).await
    }

    pub async fn child_types(&self, parent: &Item) -> Result<Vec<String>> {
        let mut container = parent.clone();
        loop {
            if let Some(stored) = self.in_place(&container) {
                return self.scope.child_types(&stored).await;
            }
            let by_type = self.cms().default_child_types(&container.type_name).await?;
            match (by_type, self.counterpart(&container)) {
                (Some(_), Some(stored)) => return self.scope.child_types(&stored).await,
                (Some(types), None) => return Ok(types),
                (None, _) => container = self.parent_of(&container).await?,
            }
        }
    }

    /// Whether an item of this type holds what its parent holds, as a folder does.
    pub async fn takes_as_its_parent(&self, type_name: &str) -> Result<bool> {
        let is_known = self.schema().await?.get(type_name).is_some();
        Ok(is_known && self.cms().default_child_types(type_name).await?.is_none())
    }

    pub async fn policy(&self, item: &Item) -> Result<Policy> {
        self.policy_with(item, Modes::of(&item.fields, Modes::OWN)).await
    }

    /// The modes in force for `item` once it has these of its own.
    pub(in crate::changes) async fn policy_with(&self, item: &Item, own: Modes) -> Result<Policy> {
        Ok(own.over(match self.inheriting_alike(item, own, Modes::OWN) {
            Some(stored) => self.scope.policy(&stored).await?,
            None => self.child_policy(&self.parent_of(item).await?).await?,
        }))
    }

    pub async fn child_policy(&self, parent: &Item) -> Result<Policy> {
        let (mut modes, mut container) = (Modes::default(), parent.clone());
        loop {
            let passed_down = Modes::of(&container.fields, Modes::PASSED_DOWN);
            modes = modes.or(passed_down);
            if modes.is_complete() || container.path.parent().is_none() {
                return Ok(modes.over(Policy::default()));
            }
            if let Some(stored) = self.inheriting_alike(&container, passed_down, Modes::PASSED_DOWN)
            {
                return Ok(modes.over(self.cms().child_policy(&stored).await?));
            }
            container = self.parent_of(&container).await?;
        }
    }

    /// What cannot be told yet is found when the step is planned again, just before it is sent.
    pub async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        match self.counterpart(item).filter(|stored| !is_in_trash(stored) || is_in_trash(item)) {
            Some(stored) => Ok(self.cms().trash_obstacle(&stored).await?),
            None => Ok(None),
        }
    }

    /// Likewise.
    pub async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>> {
        let stored = self.counterpart(item).filter(|_| !self.overlay().changes_inside(&item.path));
        match stored.zip(self.in_place(target)) {
            Some((stored, target)) => Ok(self.cms().move_obstacle(&stored, &target).await?),
            None => Ok(None),
        }
    }

    /// `item` was read at `version`, if one is named.
    pub async fn hides_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        match version.map_or_else(|| self.counterpart(item), |_| Some(item.clone())) {
            Some(stored) => Ok(self.cms().hides_targets(&stored, field, version).await?),
            None => Ok(false),
        }
    }

    pub async fn inheritance_breaks(&self, item: &Item) -> Result<Vec<(RepoPath, Permissions)>> {
        let Some(stored) = self.counterpart(item) else { return Ok(Vec::new()) };
        let mut breaks = Vec::new();
        for link in self.cms().inheritance_breaks(&stored).await? {
            let path = link.path.and_then(|path| path.rebased(&stored.path, &item.path));
            let path =
                path.ok_or_else(|| Error::forbidden("Part of the item is hidden from you."))?;
            breaks.push((path, self.cms().permissions(link.id).await?));
        }
        breaks.sort_by_key(|(path, _)| path.key());
        Ok(breaks)
    }

    pub async fn permissions(&self, item: &Item) -> Result<Permissions> {
        let foreseen = self.overlay().get(item.id).and_then(|known| known.permissions.clone());
        match (foreseen, self.counterpart(item)) {
            (Some(permissions), _) => Ok(permissions),
            (None, Some(stored)) => self.scope.permissions(&stored).await,
            (None, None) => Ok(Permissions { inherits: true, entries: Vec::new() }),
        }
    }

    /// `item` with all below it, or `None` if they are more than `most`.
    pub async fn tree(
        &self,
        item: &Item,
        select: Select,
        most: usize,
    ) -> Result<Option<Vec<Item>>> {
        let mut tree = Vec::new();
        // An item in the trash, a user or a group is taken for all there is.
        let stored = self.counterpart(item).filter(|stored| self.scope.contains(&stored.path));
        if let Some(stored) = stored.filter(|stored| stored.id == item.id) {
            let Some(found) = self.scope.tree(&stored.path, select, most).await? else {
                return Ok(None);
            };
            tree = found;
        }
        let overlay = self.overlay();
        let untouched = tree.into_iter().filter(|stored| overlay.get(stored.id).is_none());
        let all = untouched.map(|stored| overlay.follow(stored));
        let all = all.chain(overlay.items().map(|known| known.item.clone()));
        Ok(Some(all.filter(|other| other.path.is_within(&item.path)).collect()))
    }

    pub async fn trashed(&self, id: Id) -> Result<Trashed> {
        let known = self.overlay().get(id).cloned();
        match known.map(|known| (known.details.item, known.deleted_from)) {
            Some((item, Some(original_path))) => Ok(Trashed { item, original_path }),
            Some((item, None)) if !is_in_trash(&item) => Err(Error::not_in_trash(id).into()),
            _ => self.scope.trashed(id).await,
        }
    }

    /// What earlier steps have deleted from `path`.
    pub fn planned_deletion(&self, path: &RepoPath) -> Option<Id> {
        let overlay = self.overlay();
        let is_meant = |id: &Id| {
            overlay.get(*id).is_some_and(|known| known.deleted_from.as_ref() == Some(path))
        };
        overlay.items().map(|known| known.item.id).find(is_meant)
    }

    /// An item that [`Self::trashed`] gave.
    pub(in crate::changes) async fn trashed_details(&self, item: &Item) -> Result<Details> {
        Ok(self.foresee(&item.id.into()).await?.ok_or_else(|| Error::no_item(item.id))?)
    }

    pub async fn bytes(&self, file: &Item, version: Option<Version>) -> Result<Blob> {
        let planned = self.overlay().get(file.id).and_then(|known| known.bytes.clone()?.blob);
        if let Some(blob) = planned.filter(|_| version.is_none()) {
            return Ok(blob);
        }
        let stored = self.counterpart(file).ok_or_else(|| Error::no_item(&file.path))?;
        let download = self.scope.download(&stored, None, version).await?;
        self.caller.hold(download.bytes, u64::MAX).await
    }

    pub async fn digest(&self, file: &Item) -> Result<Digest> {
        let planned = self.overlay().get(file.id).and_then(|known| known.bytes.clone());
        if let Some(bytes) = planned {
            return Ok(bytes.digest);
        }
        let stored = self.counterpart(file).ok_or_else(|| Error::no_item(&file.path))?;
        Ok(Digest::of_stream(self.scope.download(&stored, None, None).await?.bytes).await?)
    }

    /// Whether something is at `path`, wherever that is.
    pub(in crate::changes) async fn is_taken(&self, path: &RepoPath) -> Result<bool> {
        let is_known = self.overlay().items().any(|known| known.item.path == *path);
        let source = self.overlay().source_of(path);
        match source {
            Some(source) if !is_known => {
                Ok(self.cms().locate(&source.path.into()).await.found()?.is_some())
            }
            _ => Ok(is_known),
        }
    }
}

fn is_in_trash(item: &Item) -> bool {
    item.path.is_within(&RepoPath::trash())
}
