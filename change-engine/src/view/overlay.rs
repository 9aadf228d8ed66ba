//! The effects of steps that have not been sent, so that a later step can be planned on them.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use cms_client::{Blob, Details, Digest, Id, Item, Link, Permissions, RepoPath, TrashRecord};

use super::lookahead::{Lookahead, Subject};
use crate::{
    journal::keys_above,
    shapes::{FIRST_PLANNED_ID, is_planned},
};

/// An item as earlier steps will leave it.
#[derive(Clone)]
pub struct Foreseen {
    /// It has no revision, since only the CMS can give one.
    pub details: Details,
    /// The stored item that it is, or that it is a copy of. The CMS is asked about that one.
    pub stored: Option<Item>,
    /// The blob is absent where only the digest is needed.
    pub bytes: Option<(Digest, Option<Blob>)>,
    /// Only the explicit entries.
    pub permissions: Option<Permissions>,
    pub deleted_from: Option<RepoPath>,
    pub former_folder: Option<Link>,
    pub trash_record: Option<TrashRecord>,
    /// For one that is only planned: the stored folder above it, and what it is a copy of.
    pub rests_on: Vec<Id>,
    /// Whether it is new, or has another parent than `stored` has.
    pub has_moved: bool,
}

impl Foreseen {
    fn new(mut details: Details, stored: Option<Item>, has_moved: bool) -> Self {
        details.item.revision.clear();
        Self {
            details,
            stored,
            bytes: None,
            permissions: None,
            deleted_from: None,
            former_folder: None,
            trash_record: None,
            rests_on: Vec::new(),
            has_moved,
        }
    }

    pub fn item(&self) -> &Item {
        &self.details.item
    }
}

/// What will be at some path.
pub enum Occupant<'a> {
    Foreseen(&'a Foreseen),
    /// Whatever the CMS now has at `path`, or a copy of that.
    Stored {
        path: RepoPath,
        is_copied: bool,
    },
    Nothing,
}

#[derive(Clone, Default)]
pub struct Overlay {
    items: HashMap<Id, Foreseen>,
    /// By path key, the foreseen item there, or `None` where one has left.
    places: BTreeMap<String, Option<Id>>,
    /// The foreseen items that exist now, by the key of their present path.
    origins: HashMap<String, Id>,
    /// By the key of the path that they are deleted from.
    deleted: HashMap<String, Id>,
    planned_ids: Id,
    /// The paths that were given to items which are forgotten since.
    filled: Arc<HashSet<u64>>,
}

impl Overlay {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Forgets what no intent from the index `next` on needs, but that its path is taken.
    pub fn forget_unneeded(&mut self, lookahead: &Lookahead, next: u32) {
        let is_needed = |key: &str| lookahead.is_needed(Subject::Place(key), next);
        let filled = Arc::make_mut(&mut self.filled);
        self.items.retain(|id, known| {
            let (path, stored) = (&known.item().path, known.stored.as_ref().map(|it| &it.path));
            let mut paths = [Some(path), stored, known.deleted_from.as_ref()].into_iter().flatten();
            let stays = lookahead.is_needed(Subject::Item(*id), next)
                || paths.any(|path| is_needed(&path.key()));
            if !stays && stored != Some(path) && !path.is_in_trash() {
                filled.insert(Subject::Place(&path.key()).hashed());
            }
            stays
        });
        let items = &self.items;
        self.places
            .retain(|key, id| id.map_or_else(|| is_needed(key), |id| items.contains_key(&id)));
        self.origins.retain(|_, id| items.contains_key(id));
        self.deleted.retain(|_, id| items.contains_key(id));
    }

    pub fn was_filled(&self, path: &RepoPath) -> bool {
        !self.filled.is_empty() && self.filled.contains(&Subject::Place(&path.key()).hashed())
    }

    /// The id of a stored item, or for one that is only planned, the stored items that it rests on.
    pub fn stored_for(&self, id: Id, path: Option<&RepoPath>) -> Vec<Id> {
        let Some(key) = path.filter(|_| is_planned(id)).map(RepoPath::key) else {
            return Vec::from_iter(Some(id).filter(|id| !is_planned(*id)));
        };
        let nearest = [&*key].into_iter().chain(keys_above(&key)).filter_map(|key| self.at(key));
        nearest.map(|known| known.rests_on.clone()).find(|ids| !ids.is_empty()).unwrap_or_default()
    }

    pub fn new_id(&mut self) -> Id {
        self.planned_ids += 1;
        FIRST_PLANNED_ID + self.planned_ids
    }

    pub fn get(&self, id: Id) -> Option<&Foreseen> {
        self.items.get(&id)
    }

    pub fn deleted_from(&self, path: &RepoPath) -> Option<Id> {
        let id = *self.deleted.get(&path.key())?;
        (self.items[&id].deleted_from.as_ref() == Some(path)).then_some(id)
    }

    fn at(&self, key: &str) -> Option<&Foreseen> {
        self.items.get(&(*self.places.get(key)?)?)
    }

    fn places_below(
        &self,
        path: &RepoPath,
    ) -> impl Iterator<Item = (&String, &Option<Id>)> + use<'_> {
        // The character 0 is the one that follows the slash.
        self.places.range(path.key() + "/"..path.key() + "0")
    }

    pub fn below(&self, path: &RepoPath) -> impl Iterator<Item = &Foreseen> + use<'_> {
        self.places_below(path).filter_map(|(_, id)| self.items.get(&(*id)?))
    }

    /// Whether the item at `path` will have the ancestors that it has in the CMS now.
    pub fn is_in_place(&self, path: &RepoPath) -> bool {
        let key = path.key();
        keys_above(&key).chain([&*key]).filter_map(|key| self.at(key)).all(|it| !it.has_moved)
    }

    /// Whether the item at `path` will inherit just what it does now.
    pub fn inherits_alike(&self, path: &RepoPath) -> bool {
        self.is_in_place(path) && keys_above(&path.key()).all(|key| self.at(key).is_none())
    }

    /// Whether something is put into, or taken out of, what will be at `path`.
    pub fn changes_inside(&self, path: &RepoPath) -> bool {
        self.places_below(path).any(|(_, id)| id.is_none_or(|id| self.items[&id].has_moved))
    }

    pub fn occupant(&self, path: &RepoPath) -> Occupant<'_> {
        let key = path.key();
        let nearest =
            [&*key].into_iter().chain(keys_above(&key)).find_map(|key| self.places.get(key));
        let known = match nearest {
            None => return Occupant::Stored { path: path.clone(), is_copied: false },
            Some(None) => return Occupant::Nothing,
            Some(Some(id)) => &self.items[id],
        };
        let stored =
            known.stored.as_ref().and_then(|it| path.rebased(&known.item().path, &it.path));
        match stored {
            _ if known.item().path == *path => Occupant::Foreseen(known),
            Some(path) => Occupant::Stored { path, is_copied: is_planned(known.item().id) },
            None => Occupant::Nothing,
        }
    }

    /// A stored item as it will be; with `copy_at`, the copy of it that will be at that path.
    pub fn follow(&mut self, mut details: Details, copy_at: Option<&RepoPath>) -> Details {
        let known = match copy_at {
            Some(path) => self.at(&path.key()),
            None => self.get(details.item.id),
        };
        if let Some(known) = known {
            return known.details.clone();
        }
        let stored = details.item.clone();
        if let Some(path) = copy_at {
            (details.item.id, details.item.path) = (self.new_id(), path.clone());
        } else {
            let key = stored.path.key();
            let above = keys_above(&key).find_map(|key| self.items.get(self.origins.get(key)?));
            let path = above
                .and_then(|it| stored.path.rebased(&it.stored.as_ref()?.path, &it.item().path));
            match path.filter(|path| path.as_str() != stored.path.as_str()) {
                Some(path) => details.item.path = path,
                None => return details,
            }
        }
        self.insert(Foreseen::new(details, Some(stored), false)).details.clone()
    }

    /// An existing item, to be changed.
    pub fn touch(&mut self, details: &Details) -> &mut Foreseen {
        let known = self.items.remove(&details.item.id);
        let stored = || Foreseen::new(details.clone(), Some(details.item.clone()), false);
        self.insert(known.unwrap_or_else(stored))
    }

    pub fn create(&mut self, details: &Details) -> &mut Foreseen {
        self.insert(Foreseen::new(details.clone(), None, true))
    }

    /// `top` is the copy of `source`.
    pub fn copy(&mut self, source: &Item, top: &Details) {
        let (from, to) = (&source.path, &top.item.path);
        let below = self.places_below(from).map(|(key, id)| (key.clone(), *id));
        for (key, id) in below.collect::<Vec<_>>() {
            self.places.insert(rekey(&key, from, to), None);
            if let Some(mut copy) = id.map(|id| self.items[&id].clone()) {
                copy.details.item.id = self.new_id();
                rebase(&mut copy.details.item, from, to);
                self.insert(copy);
            }
        }
        let copy = Foreseen::new(top.clone(), Some(source.clone()), true);
        let copy = match self.get(source.id).cloned() {
            Some(Foreseen { stored, bytes, permissions, .. }) => {
                Foreseen { stored, bytes, permissions, ..copy }
            }
            None => copy,
        };
        self.insert(copy);
    }

    /// Gives an item, and so all below it, another path.
    pub fn relocate(&mut self, details: &Details, to: &RepoPath) -> &mut Foreseen {
        let known = self.touch(details);
        let from = std::mem::replace(&mut known.details.item.path, to.clone());
        known.has_moved |= from.folder() != to.folder();
        known.deleted_from = None;
        let below: Vec<_> = self.places_below(&from).map(|(key, _)| key.clone()).collect();
        for key in below {
            let id = self.places.remove(&key).flatten();
            self.places.insert(rekey(&key, &from, to), id);
            if let Some(known) = id.and_then(|id| self.items.get_mut(&id)) {
                rebase(&mut known.details.item, &from, to);
            }
        }
        self.places.insert(from.key(), None);
        self.touch(details)
    }

    /// Moves an item out of reach. If it `is_kept`, a later step can restore it.
    pub fn delete(&mut self, details: &Details, is_kept: bool) -> &mut Foreseen {
        let (from, bag) = (&details.item.path, RepoPath::trash().join(&self.new_id().to_string()));
        self.deleted.insert(from.key(), details.item.id);
        let known = self.relocate(details, &bag.join(from.name()));
        known.deleted_from = is_kept.then(|| from.clone());
        known
    }

    fn insert(&mut self, foreseen: Foreseen) -> &mut Foreseen {
        let id = foreseen.item().id;
        self.places.insert(foreseen.item().path.key(), Some(id));
        if let Some(stored) = foreseen.stored.as_ref().filter(|stored| stored.id == id) {
            self.origins.insert(stored.path.key(), id);
        }
        self.items.entry(id).insert_entry(foreseen).into_mut()
    }
}

fn rekey(key: &str, from: &RepoPath, to: &RepoPath) -> String {
    to.key() + &key[from.key().len()..]
}

fn rebase(item: &mut Item, from: &RepoPath, to: &RepoPath) {
    if let Some(path) = item.path.rebased(from, to) {
        item.path = path;
    }
}
