//! A pack in a folder of this machine, read so that nothing outside the folder gets in.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::{
    Files, MOST_PACK_BYTES, MOST_PACK_FILES, MOST_TEXT_BYTES,
    disk::At,
    manifest::{Findings, Manifest, Place},
    path::PackPath,
    text,
};
use crate::{
    Problem, Result,
    litter::{is_hidden, is_litter},
};

/// Errors of its methods are sentences for a finding or a problem.
pub struct PackFolder(PathBuf);

impl PackFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        fs::canonicalize(folder).map(Self).at(folder)
    }

    pub fn text(&self, path: &PackPath) -> Result<String, String> {
        let bytes = self.read(&path.under(&self.0), MOST_TEXT_BYTES)?;
        text::decode(&bytes).map_err(|why| format!("{path} {why}"))
    }

    /// Up to one byte more than `most`, by which a file that is too large can be told.
    fn read(&self, file: &Path, most: u64) -> Result<Vec<u8>, String> {
        let (real, name) = (self.resolve(file)?, self.name_of(file));
        // Opening a pipe would wait for ever.
        if !real.is_file() {
            return Err(format!("{name} is not a file. Name a file."));
        }
        let mut bytes = Vec::new();
        File::open(real)
            .and_then(|file| file.take(most + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("{name} cannot be read: {error}."))?;
        Ok(bytes)
    }

    /// Where a path leads, once all links are followed.
    fn resolve(&self, path: &Path) -> Result<PathBuf, String> {
        let name = self.name_of(path);
        let real = fs::canonicalize(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                format!("The file {name} is missing. Add it, or correct the path.")
            }
            _ => format!("{name} cannot be read: {error}."),
        })?;
        let is_inside = real
            .strip_prefix(&self.0)
            .is_ok_and(|rest| !rest.iter().any(|name| is_hidden(&name.to_string_lossy())));
        if !is_inside {
            return Err(format!(
                "{name} leads outside the pack's folder, or to a hidden file. Put a copy there in \
                 place of the link."
            ));
        }
        Ok(real)
    }

    fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.0).unwrap_or(path).to_string_lossy().into_owned()
    }
}

/// What would be published of an author's folder, and what is wrong with it.
pub struct Source {
    pub manifest: Manifest,
    pub findings: Findings,
    pub files: Files,
    folder: PackFolder,
    keys: BTreeSet<String>,
    size: u64,
}

impl Source {
    /// `path` is the pack's folder or its manifest.
    pub fn read(path: &Path) -> Result<Self> {
        let (folder, manifest_file) = locate(path)?;
        let bytes =
            folder.read(&manifest_file, MOST_TEXT_BYTES).map_err(Problem::invalid_arguments)?;
        let (manifest, findings) = Manifest::check(&bytes);
        let (files, keys) = Default::default();
        let mut source = Self { manifest, findings, files, folder, keys, size: 0 };
        source.add(PackPath::manifest(), &Place::file(PackPath::manifest()), |_| Ok(bytes));

        for part in source.manifest.parts.clone() {
            let Some((file, place)) = &part.file else { continue };
            source.add(file.clone(), place, |folder| {
                let bytes = folder.read(&file.under(&folder.0), MOST_TEXT_BYTES)?;
                text::decode(&bytes).map(|_| bytes).map_err(|why| format!("{file} {why}"))
            });
            if let Some(own) = part.own_folder().filter(|_| source.files.contains_key(file)) {
                source.add_folder(&own, place);
            }
        }
        source.add_readme();
        Ok(source)
    }

    fn is_over_limit(&self) -> bool {
        self.size > MOST_PACK_BYTES || self.files.len() > MOST_PACK_FILES
    }

    fn add(
        &mut self,
        path: PackPath,
        place: &Place,
        read: impl FnOnce(&PackFolder) -> Result<Vec<u8>, String>,
    ) {
        if self.files.contains_key(&path) || self.is_over_limit() {
            return;
        }
        let why = match read(&self.folder) {
            Err(why) => why,
            Ok(_) if !self.keys.insert(path.key()) => format!(
                "{path} differs from another file only in letter case, which the CMS cannot tell \
                 apart. Rename one."
            ),
            Ok(bytes) => {
                self.size += bytes.len() as u64;
                self.files.insert(path.clone(), bytes);
                if !self.is_over_limit() {
                    return;
                }
                format!(
                    "With {path} the pack is too large: it has {MOST_PACK_FILES} files and \
                     {MOST_PACK_BYTES} bytes at most. Leave files out, or split the pack."
                )
            }
        };
        self.findings.error(place.clone(), why);
    }

    fn add_folder(&mut self, own: &PackPath, place: &Place) {
        let is_shown = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !is_hidden(&name) && !is_litter(&name)
        };
        let walk = WalkDir::new(own.under(&self.folder.0)).follow_links(true).sort_by_file_name();
        let mut walk = walk.into_iter().filter_entry(is_shown);
        while let Some(entry) = walk.next().filter(|_| !self.is_over_limit()) {
            let added = entry.map_err(|error| format!("{own} cannot be read: {error}.")).and_then(
                |entry| {
                    if entry.file_type().is_dir() {
                        let real = self.folder.resolve(entry.path());
                        return real.map(drop).inspect_err(|_| walk.skip_current_dir());
                    }
                    let path = PackPath::parse(&self.folder.name_of(entry.path()))?;
                    self.add(path, place, |folder| folder.read(entry.path(), MOST_PACK_BYTES));
                    Ok(())
                },
            );
            if let Err(why) = added {
                self.findings.error(place.clone(), why);
            }
        }
    }

    fn add_readme(&mut self) {
        let readme = PackPath::readme();
        let entries = fs::read_dir(&self.folder.0).into_iter().flatten().flatten();
        let found = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(readme.as_str()));
        let file = found.map(|entry| entry.path()).min();
        if let Some(file) = file.filter(|_| !self.keys.contains(&readme.key())) {
            let place = Place::file(&readme);
            self.add(readme, &place, |folder| folder.read(&file, MOST_PACK_BYTES));
        }
    }
}

/// The pack's folder, and the manifest in it.
fn locate(path: &Path) -> Result<(PackFolder, PathBuf)> {
    if !fs::metadata(path).at(path)?.is_dir() {
        let folder = PackFolder::open(path.parent().unwrap_or(path))?;
        let manifest = folder.0.join(path.file_name().unwrap_or_default());
        return Ok((folder, manifest));
    }
    let folder = PackFolder::open(path)?;
    let usual = PackPath::manifest().under(&folder.0);
    let found = [usual.clone(), usual.with_extension("yml")].into_iter().find(|file| file.exists());
    let manifest = found.ok_or_else(|| {
        Problem::not_found(format!(
            "{} has no ayaiay.yaml. Give a pack's folder, or its manifest.",
            path.display()
        ))
    })?;
    Ok((folder, manifest))
}
