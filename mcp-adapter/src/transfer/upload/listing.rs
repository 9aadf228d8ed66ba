//! The local files and folders of an upload, each with its place in the CMS and what is there now.
//! The CMS is asked about one level of folders at a time.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use cms_client::{Item, RepoPath, Select, check_name};
use formats::text::{folded, unicode_forms};

use super::exclusions::Exclusions;
use crate::{
    Found, Problem, Result, Scope,
    transfer::{disk::at, names},
};

pub struct Entry {
    pub local: PathBuf,
    pub is_folder: bool,
    pub size: u64,
    /// The name that a new item would get. The one that is there may be spelled otherwise.
    pub name: String,
    pub path: RepoPath,
    /// Its local name, if the CMS would refuse that.
    pub display_name: Option<String>,
    pub item: Option<Box<Item>>,
    pub obstacle: Option<Obstacle>,
}

pub enum Obstacle {
    Skipped(&'static str),
    Failed(Box<Problem>),
}

#[derive(Default)]
pub struct Listing {
    /// Each folder comes before what it holds.
    pub entries: Vec<Entry>,
    /// The folded paths that something local which is not sent may have been uploaded to.
    pub protected: HashSet<String>,
}

/// An entry whose place is not chosen yet.
struct Unplaced {
    entry: Entry,
    folder: RepoPath,
    folder_exists: bool,
    /// Whether another local name cleans to the same.
    has_rival: bool,
}

impl Entry {
    fn new(local: &Path, found: Option<&fs::Metadata>, path: RepoPath) -> Self {
        Self {
            local: local.to_owned(),
            is_folder: found.is_none_or(fs::Metadata::is_dir),
            size: found.map_or(0, fs::Metadata::len),
            name: path.name().to_owned(),
            path,
            display_name: None,
            item: None,
            obstacle: None,
        }
    }

    /// Whether the CMS has an item of its kind in its place.
    pub fn is_there(&self) -> bool {
        self.item.as_ref().is_some_and(|item| item.size.is_none() == self.is_folder)
    }

    fn fail(&mut self, detail: impl Into<String>) {
        self.obstacle = Some(Obstacle::Failed(Problem::conflict(detail).into()));
    }
}

impl Listing {
    /// `target` is as it was typed. Also gives the path that `local` itself goes to.
    pub async fn of(
        scope: &Scope,
        local: &Path,
        target: &str,
        exclusions: &Exclusions,
    ) -> Result<(Self, RepoPath)> {
        let (found, path) = (fs::metadata(local).map_err(at(local))?, target.parse::<RepoPath>()?);
        if !found.is_dir() && !found.is_file() {
            return Err(Problem::invalid_arguments(format!(
                "{} is no file or folder.",
                local.display()
            )));
        }
        let (mut listing, there) = (Self::default(), find(scope, &path).await?);
        let path = there.as_ref().map_or(path, |item| item.path.clone());
        let names_folder = there.as_ref().map_or(target.ends_with('/'), |item| item.size.is_none());
        if there.is_none() {
            listing.add_missing_folders(scope, &path).await?;
        } else if found.is_dir() && !names_folder {
            return Err(Problem::conflict(format!("{path} is a file in the CMS, not a folder.")));
        }
        if found.is_file() && !names_folder {
            let entry = Entry {
                item: there.map(Box::new),
                ..Entry::new(local, Some(&found), path.clone())
            };
            listing.entries.push(entry);
            return Ok((listing, path));
        }
        let exists = there.is_some();
        listing
            .entries
            .extend((!exists).then(|| Entry::new(Path::new(path.as_str()), None, path.clone())));
        if found.is_file() {
            listing.place(scope, vec![unplaced(scope, local, Some(&found), &path, exists)]).await?;
            let path = listing.entries.last().map_or(path, |entry| entry.path.clone());
            return Ok((listing, path));
        }
        let mut level = contents(scope, local, &path, exists, exclusions).map_err(at(local))?;
        while !level.is_empty() {
            let first = listing.entries.len();
            listing.place(scope, std::mem::take(&mut level)).await?;
            for entry in listing.entries[first..]
                .iter_mut()
                .filter(|it| it.is_folder && it.obstacle.is_none())
            {
                match contents(scope, &entry.local, &entry.path, entry.is_there(), exclusions) {
                    Ok(inner) => level.extend(inner),
                    Err(error) => {
                        entry.fail(format!("It cannot be read: {error}."));
                        listing.protected.insert(folded(entry.path.as_str()));
                    }
                }
            }
        }
        Ok((listing, path))
    }

    /// Adds the folders above `path` that must be made. A bad name among them refuses all.
    async fn add_missing_folders(&mut self, scope: &Scope, path: &RepoPath) -> Result<()> {
        check_name(path.name())?;
        let mut folder = path.folder();
        while scope.contains(&folder) && find(scope, &folder).await?.is_none() {
            check_name(folder.name())?;
            self.entries.insert(0, Entry::new(Path::new(folder.as_str()), None, folder.clone()));
            folder = folder.folder();
        }
        Ok(())
    }

    async fn place(&mut self, scope: &Scope, level: Vec<Unplaced>) -> Result<()> {
        let asked = level.iter().filter(|it| it.folder_exists && it.entry.obstacle.is_none());
        let paths = asked
            .flat_map(|it| it.names(scope).into_iter().flat_map(|name| forms(&it.folder, &name)));
        let found = scope.items_at(paths.collect()).await?;
        for each in level {
            let places =
                each.names(scope).into_iter().map(|name| folded(each.folder.join(&name).as_str()));
            let (places, entry) = (Vec::from_iter(places), each.placed(scope, &found));
            self.protected.extend(places.into_iter().filter(|_| entry.obstacle.is_some()));
            self.entries.push(entry);
        }
        Ok(())
    }
}

async fn find(scope: &Scope, path: &RepoPath) -> Result<Option<Item>> {
    scope.get(&path.into(), &Select::Nothing, None).await.found()
}

fn forms(folder: &RepoPath, name: &str) -> Vec<RepoPath> {
    unicode_forms(name).iter().map(|form| folder.join(form)).collect()
}

fn unplaced(
    scope: &Scope,
    local: &Path,
    found: Option<&fs::Metadata>,
    folder: &RepoPath,
    folder_exists: bool,
) -> Unplaced {
    let name = local.file_name().unwrap_or_default();
    let mut entry =
        Entry::new(local, found, folder.join(&names::cleaned(scope, &name.to_string_lossy())));
    entry.name = name.to_string_lossy().into_owned();
    if found.is_none() {
        entry.fail("It cannot be read.");
    } else if name.to_str().is_none() {
        entry.fail("Its name is not UTF-8. Rename it.");
    }
    Unplaced { entry, folder: folder.clone(), folder_exists, has_rival: false }
}

fn contents(
    scope: &Scope,
    local: &Path,
    path: &RepoPath,
    exists: bool,
    exclusions: &Exclusions,
) -> std::io::Result<Vec<Unplaced>> {
    let mut all = Vec::new();
    for each in fs::read_dir(local)? {
        let (local, found) = each.map(|it| (it.path(), it.metadata().ok()))?;
        let mut each = unplaced(scope, &local, found.as_ref(), path, exists);
        if let Some(reason) = found.and_then(|found| exclusions.reason(&local, &found)) {
            each.entry.obstacle = Some(Obstacle::Skipped(reason));
        }
        all.push(each);
    }
    all.sort_by(|a, b| a.entry.name.cmp(&b.entry.name));
    let keys = |entry: &Entry| [(true, folded(&entry.name)), (false, entry.path.key())];
    let mut uses = HashMap::<_, u32>::new();
    for key in all.iter().filter(|it| it.entry.obstacle.is_none()).flat_map(|it| keys(&it.entry)) {
        *uses.entry((key.0, folded(&key.1))).or_default() += 1;
    }
    for each in all.iter_mut().filter(|it| it.entry.obstacle.is_none()) {
        let [has_twin, has_rival] =
            keys(&each.entry).map(|(is_own, key)| uses[&(is_own, folded(&key))] > 1);
        each.has_rival = has_rival;
        if has_twin {
            each.entry.fail(
                "Another name here differs only in letter case or in how its accents are encoded, \
                 and the CMS would take both for one. Rename one.",
            );
        }
    }
    Ok(all)
}

impl Unplaced {
    /// The names that it may have in the CMS, the plainest first.
    fn names(&self, scope: &Scope) -> Vec<String> {
        let own = &self.entry.name;
        match names::is_kept(scope, own) {
            true => vec![own.clone()],
            false => vec![names::cleaned(scope, own), names::marked(scope, own)],
        }
    }

    fn placed(self, scope: &Scope, found: &HashMap<RepoPath, Item>) -> Entry {
        let at = |name: &str| forms(&self.folder, name).iter().find_map(|path| found.get(path));
        let (names, mut entry) = (self.names(scope), self.entry);
        if entry.obstacle.is_some() {
            return entry;
        }
        if let [plain, marked] = &names[..] {
            let is_plain = match at(plain) {
                Some(there) => names::is_stored_as(there, &entry.name),
                None => !self.has_rival && at(marked).is_none(),
            };
            let name = if is_plain { plain } else { marked };
            entry.display_name = Some(std::mem::replace(&mut entry.name, name.clone()));
        }
        let there = at(&entry.name);
        entry.path = there.map_or_else(|| self.folder.join(&entry.name), |item| item.path.clone());
        match there {
            Some(item)
                if entry.display_name.is_none() && names::original(scope, item) != item.name() =>
            {
                entry.fail(format!(
                    "{} holds {:?}, whose name was cleaned. Rename one.",
                    item.path, item.display_name
                ));
            }
            _ => entry.item = there.cloned().map(Box::new),
        }
        entry
    }
}
