//! The files in an installed pack that are the user's: those they changed, and those they added.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cms_client::Digest;
use walkdir::WalkDir;

use super::records::{RECEIPT, Receipt};
use crate::{
    Result,
    packs::{MOST_PACK_BYTES, disk::At},
};

pub struct OwnFile {
    /// Its path in the pack, with `/`.
    pub name: String,
    pub is_changed: bool,
    file: PathBuf,
    relative: PathBuf,
}

/// It follows no link. An empty folder that the user added counts as a file.
pub fn find(folder: &Path, receipt: &Receipt) -> Result<Vec<OwnFile>> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.at(folder)?;
        let file = entry.path();
        let relative = file.strip_prefix(folder).unwrap_or(file).to_owned();
        let name = relative.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/");
        let written = receipt.files.get(&name);
        let is_own = if entry.file_type().is_dir() {
            let inside = format!("{name}/");
            fs::read_dir(file).at(file)?.next().is_none()
                && !receipt.files.keys().any(|path| path.starts_with(&inside))
        } else if let Some(written) = written {
            !entry.file_type().is_file()
                || entry.metadata().at(file)?.len() > MOST_PACK_BYTES
                || Digest::of(&fs::read(file).at(file)?).sha256 != *written
        } else {
            name != RECEIPT
        };
        if is_own {
            found.push(OwnFile {
                name,
                is_changed: written.is_some(),
                file: file.into(),
                relative,
            });
        }
    }
    Ok(found)
}

impl OwnFile {
    /// Whether it could not lie beside a file at `path`, on a disk that ignores letter case.
    pub fn collides_with(&self, path: &str) -> bool {
        let [own, other] = [&self.name, path].map(|name| PathBuf::from(name.to_lowercase()));
        own.starts_with(&other) || other.starts_with(&own)
    }

    /// Gives it the same place in `next`. A hard link keeps its dates, and an edit under way.
    pub fn carry_to(&self, next: &Path) -> Result<()> {
        let place = next.join(&self.relative);
        let carry = || {
            let kind = self.file.symlink_metadata()?.file_type();
            if kind.is_dir() {
                return fs::create_dir_all(&place);
            }
            fs::create_dir_all(place.parent().unwrap_or(next))?;
            match fs::hard_link(&self.file, &place) {
                Err(_) if kind.is_file() && place.symlink_metadata().is_err() => {
                    fs::copy(&self.file, &place).map(drop)
                }
                linked => linked,
            }
        };
        carry().at(&self.file)
    }
}
