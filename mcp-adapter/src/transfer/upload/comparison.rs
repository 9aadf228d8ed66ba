//! What a file in the CMS holds, compared with the local file and with the last upload.

use cms_client::{Blob, Digest, Item};

use super::{listing::Entry, memory::Remembered};
use crate::{Caller, Problem, Result};

pub struct Comparison {
    /// Of its bytes, unless their size alone shows that they are neither the local nor the last ones.
    pub digest: Option<Digest>,
    pub is_same: bool,
    /// Whether an upload has known other bytes at its path.
    pub is_edited: bool,
}

impl Comparison {
    /// With no `local`, the local file is gone. `known` is what the last upload left at the path.
    pub async fn of(
        caller: &Caller,
        item: &Item,
        local: Option<&Entry>,
        known: Option<&Remembered>,
    ) -> Result<Self> {
        let last = known.and_then(|it| it.digest.as_ref());
        let sizes = [last.map(|it| it.size), local.map(|it| it.size)];
        let digest = match item.size {
            _ if known.is_some_and(|it| it.id == item.id && it.revision == item.revision) => {
                last.cloned()
            }
            Some(0) => Some(Digest::of(&[])),
            size if sizes.contains(&size) => {
                Some(Digest::of_stream(caller.download(item, None, None).await?.bytes).await?)
            }
            _ => None,
        };
        let is_same = match local.filter(|it| Some(it.size) == item.size) {
            Some(local) => digest == Some(digest_of(local).await?),
            None => false,
        };
        Ok(Self { is_edited: last.is_some() && last != digest.as_ref(), digest, is_same })
    }
}

pub async fn digest_of(entry: &Entry) -> Result<Digest> {
    Ok(Blob::of_file(&entry.local).await?.digest().clone())
}

/// `verb` is what `--force` would do to it.
pub fn edited(item: &Item, verb: &str) -> Problem {
    Problem::conflict(format!(
        "{} was edited in the CMS since the last upload. To {verb} it all the same, as after a merge, add --force.",
        item.path
    ))
}
