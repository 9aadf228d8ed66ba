//! What a handle has learned of single items, to save requests.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Instant};

use parking_lot::Mutex;

use crate::{Id, RepoPath};

const MOST_ITEMS: usize = 100_000;
const MOST_LISTS: usize = 16;

/// Forgets all at once when it is full.
pub struct Table<Key, Entry, const MOST: usize>(Mutex<HashMap<Key, Entry>>);

impl<Key, Entry, const MOST: usize> Default for Table<Key, Entry, MOST> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Entry: Clone, const MOST: usize> Table<Key, Entry, MOST> {
    pub fn get(&self, key: &Key) -> Option<Entry> {
        self.0.lock().get(key).cloned()
    }

    pub fn put(&self, key: Key, entry: Entry) {
        let mut entries = self.0.lock();
        if entries.len() >= MOST && !entries.contains_key(&key) {
            entries.clear();
        }
        entries.insert(key, entry);
    }
}

#[derive(Default)]
pub struct Memory {
    /// Where to ask for an item, since an id tells neither its type nor its ancestors.
    pub seen: Table<Id, Seen, MOST_ITEMS>,
    /// The slugs that many items have.
    pub common_slugs: Table<String, (), MOST_ITEMS>,
    /// Each file's address and stated size, with the time when they were read.
    pub files: Table<Id, (String, Option<u64>, Instant), MOST_ITEMS>,
    /// The targets of references, each with the time when it was read. `None` for one not found.
    pub paths: Table<Id, (Option<RepoPath>, Instant), MOST_ITEMS>,
    /// The files that had to be measured. Their bytes never change.
    pub sizes: Table<Id, u64, MOST_ITEMS>,
    /// The lists that are being paged through in id order, each with whether it is whole.
    pub lists: Table<String, (Arc<[Id]>, bool), MOST_LISTS>,
}

#[derive(Clone)]
pub struct Seen {
    pub type_name: Arc<str>,
    pub slug: Box<str>,
    pub parent: Option<Id>,
    pub may_share_slug: bool,
}

/// What all users of one site keep track of together.
#[derive(Default)]
pub struct Shared {
    /// Held during a write that makes WordPress read and rewrite a list of the whole site: that of
    /// the sticky posts, or of a taxonomy's tree. Two at once would lose one's entry.
    pub site_lists: tokio::sync::Mutex<()>,
    /// The posts that were sticky when they were last read.
    pub sticky: Table<Id, bool, MOST_ITEMS>,
    paths_changed_at: Mutex<Option<Instant>>,
}

impl Shared {
    /// For a write that renames, moves or destroys a possible target of references.
    pub fn note_path_change(&self) {
        *self.paths_changed_at.lock() = Some(Instant::now());
    }

    pub fn have_paths_changed_since(&self, moment: Instant) -> bool {
        self.paths_changed_at.lock().is_some_and(|changed_at| changed_at >= moment)
    }
}
