//! A pack's folder, replaced as a whole: the next one is built beside it, and the two are swapped.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use super::records::is_absent;
use crate::{Problem, Result, packs::disk::At};

pub struct Slot {
    pub folder: PathBuf,
    /// The next folder while it is built, and the last one while it is deleted. Never needed again.
    pub(super) scratch: PathBuf,
    /// The last folder, between two renames, where the system cannot swap folders in one step.
    pub(super) aside: PathBuf,
}

impl Slot {
    pub fn at(folder: PathBuf) -> Self {
        let name = folder.file_name().unwrap_or_default().display();
        let beside = |role| folder.with_file_name(format!(".{name}.cms-bridge-{role}"));
        Self { scratch: beside("scratch"), aside: beside("aside"), folder }
    }

    /// Neither the pack's folder nor its publisher's may be a link, which could lead anywhere.
    pub fn check_no_link(&self) -> Result<()> {
        match self.folder.ancestors().take(2).find(|folder| folder.is_symlink()) {
            Some(link) => Err(Problem::conflict(format!(
                "{} is a link, and packs are never written or removed through one. Remove the link.",
                link.display()
            ))),
            None => Ok(()),
        }
    }

    /// Puts what `build` writes into an empty folder in the folder's place. Call `settle` afterwards.
    pub fn replace(&self, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        fs::create_dir_all(&self.scratch).at(&self.folder)?;
        let _claim = self.claim_scratch()?;
        build(&self.scratch)?;
        if self.folder.exists() {
            if exchange(&self.scratch, &self.folder) {
                return Ok(());
            }
            fs::rename(&self.folder, &self.aside).at(&self.folder)?;
        }
        fs::rename(&self.scratch, &self.folder).at(&self.folder)
    }

    /// Call `settle` afterwards.
    pub fn remove(&self) -> Result<()> {
        fs::rename(&self.folder, &self.scratch).at(&self.folder)
    }

    /// Leaves one whole folder or none, wherever the last change stopped.
    pub fn settle(&self) -> Result<()> {
        let _claim = self.claim_scratch()?;
        delete(&self.scratch).at(&self.scratch)?;
        if self.aside.exists() {
            // It is renamed before it is deleted, so that half of it is never taken for all.
            let next = if self.folder.exists() { &self.scratch } else { &self.folder };
            fs::rename(&self.aside, next).at(&self.aside)?;
            delete(&self.scratch).at(&self.scratch)?;
        }
        Ok(())
    }

    /// Bridges with different `packs.dir` share no lock, yet may share a target. Neither may take
    /// the folder that the other is building for the remains of a killed install.
    fn claim_scratch(&self) -> Result<Option<File>> {
        let Ok(scratch) = File::open(&self.scratch) else { return Ok(None) };
        match scratch.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Problem::conflict(format!(
                "Another process is changing {}. Try again.",
                self.folder.display()
            ))),
            _ => Ok(Some(scratch)),
        }
    }
}

fn delete(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
}

/// Swaps two folders in one step, if the file system can.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(one: &Path, other: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> bool {
    false
}
