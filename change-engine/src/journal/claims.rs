//! What a lock or a hold covers.

use std::collections::BTreeMap;

use cms_client::{Id, RepoPath};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    key: String,
    subtree: bool,
}

impl Claim {
    pub fn item(path: &RepoPath) -> Self {
        Self { key: path.key(), subtree: false }
    }

    pub fn subtree(path: &RepoPath) -> Self {
        Self { key: path.key(), subtree: true }
    }

    /// On an item wherever it is, even after someone has moved it in the CMS.
    pub fn id(id: Id) -> Self {
        Self::named("id", &id.to_string())
    }

    /// On something that is not in the CMS's tree.
    pub fn named(kind: &str, name: &str) -> Self {
        Self { key: format!("{kind}:{name}"), subtree: false }
    }

    pub fn key(&self) -> &str {
        &self.key
    }
}

/// The keys of the paths that lie above the one with this key.
pub fn keys_above(key: &str) -> impl Iterator<Item = &str> {
    key.rmatch_indices('/').map(|(at, _)| &key[..at]).filter(|key| !key.is_empty())
}

/// A set of claims: by key, whether the claim takes in the subtree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Claim>", into = "Vec<Claim>")]
pub struct Claims(BTreeMap<String, bool>);

impl Claims {
    pub fn covers(&self, others: &Self) -> bool {
        others.0.iter().all(|(key, subtree)| {
            self.0.get(key).is_some_and(|own| own >= subtree) || self.has_subtree_above(key)
        })
    }

    pub fn clashes(&self, others: &Self) -> bool {
        let reaches = |ours: &Self, theirs: &Self| {
            theirs.0.keys().any(|key| ours.0.contains_key(key) || ours.has_subtree_above(key))
        };
        reaches(self, others) || reaches(others, self)
    }

    fn has_subtree_above(&self, key: &str) -> bool {
        keys_above(key).any(|above| self.0.get(above) == Some(&true))
    }
}

impl Extend<Claim> for Claims {
    fn extend<I: IntoIterator<Item = Claim>>(&mut self, claims: I) {
        for Claim { key, subtree } in claims {
            *self.0.entry(key).or_default() |= subtree;
        }
    }
}

impl FromIterator<Claim> for Claims {
    fn from_iter<I: IntoIterator<Item = Claim>>(claims: I) -> Self {
        let mut set = Self::default();
        set.extend(claims);
        set
    }
}

impl From<Vec<Claim>> for Claims {
    fn from(claims: Vec<Claim>) -> Self {
        claims.into_iter().collect()
    }
}

impl From<Claims> for Vec<Claim> {
    fn from(claims: Claims) -> Self {
        claims.0.into_iter().map(|(key, subtree)| Claim { key, subtree }).collect()
    }
}
