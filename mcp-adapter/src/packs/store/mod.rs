//! One caller's installed packs. All use of them is under one lock, which holds between processes
//! and ends with its process, and starts by settling whatever a killed one left.

mod changes;
mod own_files;
mod records;
mod slot;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use cms_client::{Digest, suggestion};
use jiff::Timestamp;
use semver::Version;

pub use self::changes::{Offer, Outcome};
use self::{
    records::{INDEX, Index, Location, RECEIPT, Receipt},
    slot::Slot,
};
use super::{
    disk::{At, blocking},
    reference::PackId,
};
use crate::{Caller, Problem, Result};

pub struct Store {
    /// The caller's own folder.
    home: PathBuf,
    index: Index,
    _lock: Option<File>,
}

pub struct Installed {
    pub id: PackId,
    pub version: Version,
    pub folder: PathBuf,
    receipt: Receipt,
}

impl Installed {
    pub fn installed_at(&self) -> Timestamp {
        self.receipt.installed_at
    }
}

impl Store {
    /// Makes no folder.
    pub async fn read<T: Send + 'static>(
        caller: &Caller,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (dir, name) = (caller.bridge.options.packs.dir.clone(), caller.name().to_owned());
        blocking(caller, move || work(&Self::open(&dir, &name)?)).await
    }

    pub async fn change<T: Send + 'static>(
        caller: &Caller,
        work: impl FnOnce(&mut Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (dir, name) = (caller.bridge.options.packs.dir.clone(), caller.name().to_owned());
        blocking(caller, move || Self::change_in(&dir, &name, work)).await
    }

    fn change_in<T>(
        dir: &Path,
        caller: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        make_private_folder(dir)?;
        let mut store = Self::open(dir, caller)?;
        let result = work(&mut store);
        // The outcome is decided. What cannot be cleared away now is cleared by the next call.
        if let Err(problem) = store.settle() {
            tracing::warn!(%problem, "the folder of packs could not be tidied");
        }
        result
    }

    fn open(dir: &Path, caller: &str) -> Result<Self> {
        let home = std::path::absolute(dir).at(dir)?.join(folder_name(caller));
        if !dir.exists() {
            return Ok(Self { home, index: Index::default(), _lock: None });
        }
        let lock = lock(dir).at(dir)?;
        let index = records::read(&home.join(INDEX))?.unwrap_or_default();
        let mut store = Self { home, index, _lock: Some(lock) };
        store.settle()?;
        Ok(store)
    }

    /// By name. A pack whose receipt cannot be read is an error of its own.
    pub fn list(&self) -> impl Iterator<Item = Result<Installed>> {
        self.index.packs.iter().filter_map(|location| self.pack_in(location).transpose())
    }

    pub fn get(&self, id: &PackId) -> Result<Option<Installed>> {
        self.location(id).map_or(Ok(None), |location| self.pack_in(location))
    }

    pub fn require(&self, id: &PackId) -> Result<Installed> {
        self.get(id)?.ok_or_else(|| {
            let names: Vec<_> = self.index.packs.iter().map(|it| it.pack.to_string()).collect();
            let hint = suggestion(&id.to_string(), names.iter().map(String::as_str));
            Problem::not_found(format!("{id} is not installed. install_pack installs it. {hint}"))
        })
    }

    fn location(&self, id: &PackId) -> Option<&Location> {
        self.index.packs.iter().find(|location| location.pack == *id)
    }

    fn slot(&self, Location { pack, target, .. }: &Location) -> Slot {
        Slot::at(target.as_ref().unwrap_or(&self.home).join(&pack.publisher).join(&pack.name))
    }

    fn pack_in(&self, location: &Location) -> Result<Option<Installed>> {
        let folder = self.slot(location).folder;
        let file = folder.join(RECEIPT);
        let Some(receipt) = records::read::<Receipt>(&file)? else { return Ok(None) };
        let version = receipt.version.parse().map_err(|error| records::damaged(&file, error))?;
        Ok(Some(Installed { id: location.pack.clone(), version, folder, receipt }))
    }

    /// Finishes or takes back each change that stopped halfway, and forgets packs that are gone.
    fn settle(&mut self) -> Result<()> {
        let index_file = self.home.join(INDEX);
        remove_if_there(&records::draft_of(&index_file))?;
        let mut remaining = self.index.packs.clone();
        remaining.retain(|location| {
            let slot = self.slot(location);
            // Trouble in one pack's folder must not keep the others from being used.
            let is_gone = slot.check_no_link().and_then(|()| slot.settle()).is_ok()
                && fs::metadata(slot.folder.join(RECEIPT)).is_err_and(|it| records::is_absent(&it));
            if is_gone {
                // Only an empty folder can be removed this way.
                for folder in slot.folder.ancestors().skip(1).take(location.made_folders) {
                    fs::remove_dir(folder).ok();
                }
            }
            !is_gone
        });
        let has_shrunk = remaining.len() < self.index.packs.len();
        self.index.packs = remaining;
        if self.index.packs.is_empty() {
            remove_if_there(&index_file)?;
            fs::remove_dir(&self.home).ok();
        } else if has_shrunk {
            self.save_index()?;
        }
        Ok(())
    }

    fn save_index(&self) -> Result<()> {
        make_private_folder(&self.home)?;
        records::write(&self.home.join(INDEX), &self.index)
    }
}

/// The hash keeps callers apart whatever their names hold. The letters are for people.
fn folder_name(caller: &str) -> String {
    let letters: String = caller.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    format!("{letters}-{:.16}", Digest::of(caller.as_bytes()).sha256)
}

/// Where a folder can be locked, no lock file is left behind.
fn lock(dir: &Path) -> io::Result<File> {
    let file = if cfg!(unix) { File::open(dir) } else { File::create(dir.join(".lock")) }?;
    file.lock()?;
    Ok(file)
}

fn make_private_folder(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).at(folder)
}

fn remove_if_there(file: &Path) -> Result<()> {
    if file.exists() { fs::remove_file(file).at(file) } else { Ok(()) }
}
