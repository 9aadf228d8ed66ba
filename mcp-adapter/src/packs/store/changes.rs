//! Installing, updating and uninstalling. None of them discards a file of the user's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cms_client::Digest;
use jiff::Timestamp;
use semver::Version;

use super::{
    Installed, Store,
    own_files::{self, OwnFile},
    records::{self, Location, RECEIPT, Receipt},
    slot::Slot,
};
use crate::{
    Problem, Result,
    packs::{Files, disk::At, reference::PackId},
    transfer::names::fits_here,
};

const MOST_FILES_NAMED: usize = 20;

/// A version from the catalog.
pub struct Offer {
    pub id: PackId,
    pub version: Version,
    pub files: Files,
}

pub struct Outcome {
    /// After an uninstall, as it was.
    pub pack: Installed,
    pub previous: Option<Version>,
    pub is_changed: bool,
    /// The user's own files, which are still in the folder.
    pub kept: Vec<String>,
}

impl Outcome {
    pub fn unchanged(pack: Installed) -> Self {
        Self { previous: Some(pack.version.clone()), pack, is_changed: false, kept: Vec::new() }
    }
}

impl Store {
    /// A pack that is installed already is replaced where it is.
    pub fn install(&mut self, offer: &Offer, target: Option<PathBuf>) -> Result<Outcome> {
        check_names(offer)?;
        let stays = |known: &Location| {
            let present = known.target.as_ref().unwrap_or(&self.home);
            target.as_ref().is_none_or(|target| is_same_folder(target, present))
        };
        let location = match self.location(&offer.id) {
            Some(known) if stays(known) => known.clone(),
            Some(known) => {
                return Err(Problem::conflict(format!(
                    "{} is installed in {}. To move it, use uninstall_pack first.",
                    offer.id,
                    self.slot(known).folder.display()
                )));
            }
            None => self.enter(&offer.id, target)?,
        };
        let slot = self.slot(&location);
        slot.check_no_link()?;
        slot.settle()?;

        let receipt = receipt_for(offer);
        let (mut previous, mut own) = (None, Vec::new());
        if let Some(earlier) = self.pack_in(&location)? {
            let is_whole = offer.files.keys().all(|path| path.under(&slot.folder).exists());
            if earlier.version == offer.version
                && earlier.receipt.files == receipt.files
                && is_whole
            {
                return Ok(Outcome::unchanged(earlier));
            }
            own = own_files::find(&slot.folder, &earlier.receipt)?;
            check_nothing_is_lost(&own, &receipt, &slot.folder)?;
            previous = Some(earlier.version);
        }
        slot.replace(|next| {
            for (path, bytes) in &offer.files {
                let file = path.under(next);
                fs::create_dir_all(file.parent().unwrap_or(next))
                    .and_then(|()| records::write_new(&file, bytes))
                    .at(&path.under(&slot.folder))?;
            }
            own.iter().try_for_each(|file| file.carry_to(next))?;
            records::write(&next.join(RECEIPT), &receipt)
        })?;
        let version = offer.version.clone();
        let pack = Installed { id: location.pack, version, folder: slot.folder, receipt };
        Ok(Outcome { pack, previous, is_changed: true, kept: names(own) })
    }

    /// Removes what was written and is still as it was. The rest stays where it is.
    pub fn uninstall(&self, pack: Installed) -> Result<Outcome> {
        let slot = Slot::at(pack.folder.clone());
        slot.check_no_link()?;
        slot.settle()?;
        let own = own_files::find(&slot.folder, &pack.receipt)?;
        if own.is_empty() {
            slot.remove()?;
        } else {
            slot.replace(|next| own.iter().try_for_each(|file| file.carry_to(next)))?;
        }
        Ok(Outcome { pack, previous: None, is_changed: true, kept: names(own) })
    }

    /// Notes in the index where a new pack will be.
    fn enter(&mut self, id: &PackId, target: Option<PathBuf>) -> Result<Location> {
        let mut location = Location { pack: id.clone(), target, made_folders: 0 };
        let slot = self.slot(&location);
        slot.check_no_link()?;
        let folder = &slot.folder;
        let is_free = !folder.exists() || fs::read_dir(folder).at(folder)?.next().is_none();
        // A folder with a receipt is a pack that the index has lost, or one that came with a project.
        if !is_free && !folder.join(RECEIPT).exists() {
            return Err(Problem::conflict(format!(
                "{} holds files that are not an installed pack. Move them away, then install again.",
                folder.display()
            )));
        }
        // A folder that was made for another pack must go with whichever is the last in it.
        let is_made = |parent: &&Path| {
            !parent.exists()
                || self.index.packs.iter().any(|other| {
                    let folder = self.slot(other).folder;
                    folder.ancestors().skip(1).take(other.made_folders).any(|made| made == *parent)
                })
        };
        location.made_folders = folder.ancestors().skip(1).take_while(is_made).count();
        self.index.packs.push(location.clone());
        self.index.packs.sort_by_key(|location| location.pack.to_string().to_lowercase());
        self.save_index()?;
        Ok(location)
    }
}

/// The CMS stores names such as `aux.md`, which Windows takes for devices.
fn check_names(Offer { id, files, .. }: &Offer) -> Result<()> {
    let in_files = files.keys().flat_map(|path| path.as_str().split('/'));
    match [&*id.publisher, &*id.name].into_iter().chain(in_files).find(|name| !fits_here(name)) {
        Some(name) => Err(Problem::unsupported(format!(
            "{id} cannot be installed, since no file or folder on this machine can be named \
             {name}. Ask its publisher for another name."
        ))),
        None => Ok(()),
    }
}

fn receipt_for(offer: &Offer) -> Receipt {
    let files =
        offer.files.iter().map(|(path, bytes)| (path.to_string(), Digest::of(bytes).sha256));
    let now = Timestamp::now();
    Receipt {
        version: offer.version.to_string(),
        installed_at: Timestamp::from_second(now.as_second()).unwrap_or(now),
        files: files.collect(),
    }
}

fn check_nothing_is_lost(own: &[OwnFile], next: &Receipt, folder: &Path) -> Result<()> {
    let is_in_the_way =
        |file: &&OwnFile| file.is_changed || next.files.keys().any(|path| file.collides_with(path));
    let lost: Vec<&str> = own.iter().filter(is_in_the_way).map(|file| file.name.as_str()).collect();
    if lost.is_empty() {
        return Ok(());
    }
    Err(Problem::conflict(format!(
        "Version {} would replace files that you changed or added in {}: {}{}. Nothing was \
         changed. Rename, move or delete them, then try again.",
        next.version,
        folder.display(),
        lost[..lost.len().min(MOST_FILES_NAMED)].join(", "),
        if lost.len() > MOST_FILES_NAMED { ", and more" } else { "" }
    )))
}

fn is_same_folder(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

fn names(files: Vec<OwnFile>) -> Vec<String> {
    files.into_iter().map(|file| file.name).collect()
}
