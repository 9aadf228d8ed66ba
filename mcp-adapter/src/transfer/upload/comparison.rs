//! What a file in the CMS holds, compared with the local file and with the last upload.

use std::collections::HashMap;

use cms_client::{Blob, Digest, Item};

use super::{
    listing::Entry,
    memory::{Remembered, key_of},
};
use crate::{Caller, Problem, Result};

/// How a file in the CMS stands.
pub struct Comparison {
    /// Its bytes, unless their size alone shows that they are neither the local nor the last ones.
    pub digest: Option<Digest>,
    pub is_same: bool,
    /// Whether an upload has known other bytes at its path.
    pub is_edited: bool,
}

pub struct Comparer<'a> {
    pub caller: &'a Caller,
    pub known: &'a HashMap<String, Remembered>,
}

impl Comparer<'_> {
    /// With no `local`, the local file is gone.
    pub async fn compare(&self, item: &Item, local: Option<&Entry>) -> Result<Comparison> {
        let known = self.known.get(&key_of(item));
        let last = known.and_then(|it| it.digest.as_ref());
        let sizes = [last.map(|it| it.size), local.map(|it| it.size)];
        let digest = match item.size {
            _ if known.is_some_and(|it| it.id == item.id && it.revision == item.revision) => {
                last.cloned()
            }
            Some(0) => Some(Digest::of(&[])),
            size if sizes.contains(&size) => {
                Some(Digest::of_stream(self.caller.download(item, None, None).await?.bytes).await?)
            }
            _ => None,
        };
        let is_same = match local.filter(|it| Some(it.size) == item.size) {
            Some(local) => digest == Some(digest_of(local).await?),
            None => false,
        };
        Ok(Comparison { is_edited: last.is_some() && last != digest.as_ref(), digest, is_same })
    }
}

pub async fn digest_of(entry: &Entry) -> Result<Digest> {
    Ok(Blob::of_file(&entry.local).await?.digest().clone())
}

/// `deed` is what `--force` would do to it.
pub fn edited(item: &Item, deed: &str) -> Problem {
    Problem::conflict(format!(
        "{} was edited in the CMS since the last upload. To {deed} it all the same, as after a merge, add --force.",
        item.path
    ))
}
