//! A map by field name that is cheap to clone.

use std::{
    collections::{BTreeMap, btree_map},
    ops::{Deref, DerefMut},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

/// Planning a write keeps a dozen copies of an item. They share its values until one is changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ByName<V>(Arc<BTreeMap<String, V>>);

impl<V> ByName<V> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<V> Default for ByName<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V> Deref for ByName<V> {
    type Target = BTreeMap<String, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<V: Clone> DerefMut for ByName<V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(&mut self.0)
    }
}

impl<V> FromIterator<(String, V)> for ByName<V> {
    fn from_iter<Entries: IntoIterator<Item = (String, V)>>(entries: Entries) -> Self {
        Self(Arc::new(entries.into_iter().collect()))
    }
}

impl<V, const COUNT: usize> From<[(String, V); COUNT]> for ByName<V> {
    fn from(entries: [(String, V); COUNT]) -> Self {
        Self::from_iter(entries)
    }
}

impl<V: Clone> IntoIterator for ByName<V> {
    type Item = (String, V);
    type IntoIter = btree_map::IntoIter<String, V>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<'a, V> IntoIterator for &'a ByName<V> {
    type Item = (&'a String, &'a V);
    type IntoIter = btree_map::Iter<'a, String, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
