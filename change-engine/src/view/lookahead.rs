//! Which effects of a large plan's steps its later steps may depend on. The others are forgotten
//! as planning goes on, so that the memory it takes does not grow with the steps.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use cms_client::{Id, RepoPath};

use crate::journal::keys_above;

#[derive(Hash)]
pub(super) enum Subject<'a> {
    Item(Id),
    /// By its key.
    Place(&'a str),
    AllBelow(&'a str),
}

impl Subject<'_> {
    /// A million of these take little memory.
    pub fn hashed(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(self)
    }
}

/// For each subject, the index of the last intent that needs it. Add them in the order of those.
#[derive(Default)]
pub struct Lookahead(HashMap<u64, u32>);

impl Lookahead {
    /// The intent at `index` depends on what happens to the folders above `path`.
    pub fn needs_folders_of(&mut self, index: u32, path: &RepoPath) {
        self.0.extend(keys_above(&path.key()).map(|key| (Subject::Place(key).hashed(), index)));
    }

    /// The intent at `index` names the item at `path`, which an earlier one may make.
    pub fn needs_place(&mut self, index: u32, path: &RepoPath) {
        self.0.insert(Subject::Place(&path.key()).hashed(), index);
    }

    /// The intent at `index` depends on what happens to all below `path`.
    pub fn needs_all_below(&mut self, index: u32, path: &RepoPath) {
        self.0.insert(Subject::AllBelow(&path.key()).hashed(), index);
    }

    /// The intent at `index` also depends on what happens to this item and at `path`, and with
    /// `and_below`, to all below it.
    pub(crate) fn needs(&mut self, index: u32, item: Id, path: &RepoPath, and_below: bool) {
        self.needs_folders_of(index, path);
        let key = path.key();
        let below = and_below.then_some(Subject::AllBelow(&key));
        let subjects = [Subject::Item(item), Subject::Place(&key)].into_iter().chain(below);
        self.0.extend(subjects.map(|subject| (subject.hashed(), index)));
    }

    /// Whether an intent from the index `next` on needs `subject`.
    pub(super) fn is_needed(&self, subject: Subject, next: u32) -> bool {
        let is_used = |it: Subject| self.0.get(&it.hashed()).is_some_and(|last| *last >= next);
        let is_below = |key| keys_above(key).any(|above| is_used(Subject::AllBelow(above)));
        matches!(subject, Subject::Place(key) if is_below(key)) || is_used(subject)
    }
}
