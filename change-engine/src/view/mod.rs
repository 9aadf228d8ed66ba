//! The CMS as a planner sees it: within the actor's roots, with no item from a cache, and with the
//! effects of the change's earlier steps.

mod checks;
mod fields;
mod identities;
mod inheritance;
mod loader;
mod lookahead;
mod overlay;
mod placement;
mod reader;
mod rewriting;

use std::{collections::HashSet, sync::Arc};

use cms_client::{
    Blob, Cms, Details, Digest, Error, Id, Item, Locator, RepoPath, Schema, Select, Trashed,
    Version, tasks::join_all,
};
use parking_lot::{Mutex, MutexGuard};

pub use self::{lookahead::Lookahead, reader::MOST_TREE_ITEMS};
use self::{
    overlay::{Occupant, Overlay},
    reader::Reader,
};
use crate::{
    actor::Actor,
    boxed,
    problem::{Code, Found, Result},
    scope::Scope,
};

#[derive(Clone)]
pub struct View {
    actor: Actor,
    scope: Scope,
    reader: Arc<Reader>,
    overlay: Arc<Mutex<Overlay>>,
    /// The items whose revision the caller has named.
    pinned: Arc<Mutex<HashSet<Id>>>,
    /// Whether an item that is missing from a page may be taken for missing, which saves requests
    /// in a plan that is made again if it fails.
    is_tentative: bool,
    /// Whether the states that saves lead to are worked out, which costs a request.
    pub(crate) predicts_states: bool,
}

impl View {
    /// A view for so many steps.
    pub fn new(actor: &Actor, steps: usize) -> Self {
        Self {
            actor: actor.clone(),
            scope: actor.scope().clone(),
            reader: Arc::new(Reader::new(actor, steps > 1)),
            overlay: Arc::default(),
            pinned: Arc::default(),
            is_tentative: false,
            predicts_states: steps > 1,
        }
    }

    /// For finishing or taking back what was begun, which must work even if the roots have changed.
    pub(crate) fn unrestricted(actor: &Actor, steps: usize) -> Self {
        Self { scope: actor.scope().unrestricted(), ..Self::new(actor, steps) }
    }

    /// For planning steps again just before they are sent. Their rights were checked when they were
    /// first planned, and the CMS checks them again, so they are not read.
    pub(crate) fn assuming_rights(actor: &Actor, steps: usize) -> Self {
        let mut reader = Reader::new(actor, steps > 1);
        reader.assumes_rights = true;
        Self { reader: reader.into(), ..Self::new(actor, steps) }
    }

    /// For the next page of a plan. It keeps the effects of the earlier steps, and nothing that
    /// was read for them.
    pub(crate) fn next_page(&self) -> Self {
        let reader = Arc::new(Reader::new(&self.actor, true));
        Self { reader, pinned: Arc::default(), ..self.clone() }
    }

    /// A view whose further steps leave this one as it is.
    pub(crate) fn forked(&self) -> Self {
        Self { overlay: Arc::new(Mutex::new(self.overlay().clone())), ..self.clone() }
    }

    pub(crate) fn tentative(&self) -> Self {
        Self { is_tentative: true, ..self.clone() }
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// The CMS as it is now, without the effects of earlier steps.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(crate) fn cms(&self) -> &dyn Cms {
        self.actor.cms()
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.reader
    }

    pub(crate) fn overlay(&self) -> MutexGuard<'_, Overlay> {
        self.overlay.lock()
    }

    pub(crate) fn is_pinned(&self, item: &Item) -> bool {
        !item.revision.is_empty() && self.pinned.lock().contains(&item.id)
    }

    #[boxed]
    pub async fn schema(&self) -> Result<Arc<Schema>> {
        self.reader.schema().await
    }

    /// Looks something up in the types, and again in fresh ones if it is not there.
    pub async fn look_up<T>(&self, find: impl Fn(&Schema) -> Result<T, Error>) -> Result<T> {
        match find(&*self.schema().await?) {
            Ok(found) => Ok(found),
            Err(_) => self.scope.look_up(find).await,
        }
    }

    #[boxed]
    pub async fn details(&self, item: &Locator) -> Result<Details> {
        self.scope.admit_if_path(item)?;
        match self.in_any_form(item).await? {
            Some(found) => Ok(found),
            None if self.is_tentative => Err(Error::no_item(item).into()),
            None => Err(self.scope.missing(item).await.into()),
        }
    }

    /// An item within the roots, also if its accents are stored in another Unicode form.
    async fn in_any_form(&self, item: &Locator) -> Result<Option<Details>> {
        let mut found = self.foresee(item).await?;
        if let (None, Locator::Path(path)) = (&found, item)
            && let Some(stored) = self.taken_form(path.other_forms()).await?
        {
            found = self.foresee(&stored.into()).await?;
        }
        Ok(found.filter(|it| self.scope.contains(&it.item.path)))
    }

    async fn taken_form(&self, forms: Vec<RepoPath>) -> Result<Option<RepoPath>> {
        let taken = join_all(forms.iter().map(|form| self.is_taken_exactly(form))).await;
        for (form, is_taken) in forms.into_iter().zip(taken) {
            if is_taken? {
                return Ok(Some(form));
            }
        }
        Ok(None)
    }

    /// An item wherever it is, also in the trash.
    pub(crate) async fn foresee(&self, item: &Locator) -> Result<Option<Details>> {
        let (stored, copy_at) = match (item, &*self.overlay()) {
            (Locator::Id(id), overlay) => match overlay.get(*id) {
                Some(known) => return Ok(Some(known.details.clone())),
                None => (item.clone(), None),
            },
            (Locator::Path(path), overlay) => match overlay.occupant(path) {
                Occupant::Foreseen(known) => return Ok(Some(known.details.clone())),
                Occupant::Stored { path: stored, is_copied } => {
                    (stored.into(), is_copied.then_some(path))
                }
                Occupant::Nothing => return Ok(None),
            },
        };
        let mut read = self.reader.details(&stored, false).await?;
        if read.is_none() && !self.is_tentative {
            read = self.reader.details(&stored, true).await?;
        }
        let details = match read {
            // Only of an item within the roots may the caller learn that it exists.
            Some(Err(refusal)) if refusal.code == Code::Forbidden => {
                return self
                    .scope
                    .locate(&stored)
                    .await
                    .found()?
                    .map_or(Ok(None), |_| Err(refusal));
            }
            read => read.transpose().found()?.flatten(),
        };
        let masked = |it: Details| Details { item: self.scope.masked(it.item), ..it };
        Ok(details.map(|details| self.overlay().follow(masked(details), copy_at)))
    }

    /// The parent of `item`, if the user can open it.
    pub(crate) async fn parent(&self, item: &Item) -> Result<Option<Details>> {
        let Some(parent) = item.path.parent() else { return Ok(None) };
        let exact = Self { is_tentative: false, ..self.clone() };
        Ok(exact.foresee(&parent.into()).await.in_reach()?.flatten())
    }

    /// Whether the user can see something at `path` in any Unicode form, wherever that is.
    #[boxed]
    pub async fn is_taken(&self, path: &RepoPath) -> Result<bool> {
        let forms = [path.clone()].into_iter().chain(path.other_forms());
        Ok(self.taken_form(forms.collect()).await?.is_some())
    }

    async fn is_taken_exactly(&self, path: &RepoPath) -> Result<bool> {
        if self.overlay().was_filled(path) {
            return Ok(true);
        }
        let stored = match self.overlay().occupant(path) {
            Occupant::Foreseen(_) => return Ok(true),
            Occupant::Stored { path, .. } => path,
            Occupant::Nothing => return Ok(false),
        };
        self.reader.is_taken(&stored).await
    }

    /// The item at `path`, if there is one. It suits a write that otherwise makes one, since the
    /// CMS refuses that if an item is there after all.
    #[boxed]
    pub async fn existing(&self, path: &RepoPath) -> Result<Option<Details>> {
        self.scope.admit(path)?;
        match self.reader.is_paged {
            false => self.in_any_form(&path.into()).await,
            true if self.is_taken(path).await? => self.details(&path.into()).await.map(Some),
            true => Ok(None),
        }
    }

    /// Like [`Self::existing`], where an item is unlikely. The folder for a new one is read alongside.
    #[boxed]
    pub async fn existing_by_chance(&self, path: &RepoPath) -> Result<Option<Details>> {
        self.scope.admit(path)?;
        let folder = path.folder().into();
        match futures::join!(self.is_taken(path), self.foresee(&folder)).0? {
            true => self.existing(path).await,
            false => Ok(None),
        }
    }

    /// Runs `work`, and beside it reads that the guards or the trial of the undo will ask for, so
    /// that a lone step need not wait for those. Many steps share their round trips anyway.
    pub(crate) async fn reading_ahead<T>(
        &self,
        work: impl Future<Output = T>,
        ahead: impl Future,
    ) -> T {
        if self.reader.is_paged { work.await } else { futures::join!(work, ahead).0 }
    }

    /// The stored item that the CMS can be asked about in place of `item`, if there is one.
    pub(crate) fn counterpart(&self, item: &Item) -> Option<Item> {
        match self.overlay().get(item.id) {
            Some(known) => known.stored.clone(),
            None => Some(item.clone()).filter(|item| !crate::shapes::is_planned(item.id)),
        }
    }

    /// Other fields of `item`, or another version, as stored.
    #[boxed]
    pub async fn stored(
        &self,
        item: &Item,
        select: &Select,
        version: Option<Version>,
    ) -> Result<Item> {
        let stored = self.counterpart(item).ok_or_else(|| Error::no_item(&item.path))?;
        self.scope.get(&stored.id.into(), select, version).await
    }

    /// `item` with all below it, or `None` if they are more than [`MOST_TREE_ITEMS`].
    pub(crate) async fn tree(&self, item: &Item) -> Result<Option<Vec<Item>>> {
        let foreseen: Vec<_> = self.overlay().below(&item.path).cloned().collect();
        let mut tree = vec![item.clone()];
        // Stored descendants come along with the top, and with whatever has another path in it.
        let mut sources = Vec::from_iter(self.counterpart(item).map(|it| (it, item.path.clone())));
        for known in foreseen {
            let is_elsewhere = |it: &Item| known.has_moved || it.name() != known.item().name();
            let stored = known.stored.clone().filter(is_elsewhere);
            sources.extend(stored.map(|stored| (stored, known.item().path.clone())));
            tree.push(known.details.item);
        }
        let mut seen = HashSet::new();
        for (stored, path) in sources {
            let Some(below) = self.reader.descendants(&stored).await? else { return Ok(None) };
            let overlay = self.overlay();
            for found in below.iter() {
                let Some(path) = found.path.rebased(&stored.path, &path) else { continue };
                let is_there = matches!(overlay.occupant(&path), Occupant::Stored { path, .. } if path == found.path);
                if is_there && seen.insert(path.key()) {
                    tree.push(Item { path, ..found.clone() });
                }
            }
        }
        Ok((tree.len() <= MOST_TREE_ITEMS).then_some(tree))
    }

    /// A deleted item from within the roots.
    #[boxed]
    pub async fn trashed(&self, id: Id) -> Result<Trashed> {
        let known = self.overlay().get(id).map(|it| (it.item().clone(), it.deleted_from.clone()));
        let trashed = match known {
            Some((item, Some(original_path))) => {
                let (deleted_by, deleted_at) = (Some(self.cms().user().await?), self.cms().clock());
                Some(Trashed { item, original_path, deleted_by, deleted_at })
            }
            Some(_) => None,
            None => self.reader.trashed(id).await.in_reach()?.flatten(),
        };
        let trashed = trashed.filter(|it| self.scope.contains(&it.original_path));
        Ok(trashed.ok_or_else(|| Error::not_in_trash(id))?)
    }

    /// What an earlier step deletes from `path`.
    pub fn planned_deletion(&self, path: &RepoPath) -> Option<Id> {
        self.overlay().deleted_from(path)
    }

    #[boxed]
    pub async fn bytes(&self, file: &Item, version: Option<Version>) -> Result<Blob> {
        let planned = self.overlay().get(file.id).and_then(|known| known.bytes.clone()?.1);
        if let Some(blob) = planned.filter(|_| version.is_none()) {
            return Ok(blob);
        }
        match self.counterpart(file) {
            Some(stored) => self.reader.bytes(&stored, version).await,
            None => Ok(Vec::new().into()),
        }
    }

    #[boxed]
    pub async fn digest(&self, file: &Item) -> Result<Digest> {
        let planned = self.overlay().get(file.id).and_then(|known| known.bytes.clone());
        match (planned, self.counterpart(file)) {
            (Some((digest, _)), _) => Ok(digest),
            (None, Some(stored)) => self.reader.digest(&stored).await,
            (None, None) => Ok(Digest::of(&[])),
        }
    }
}
