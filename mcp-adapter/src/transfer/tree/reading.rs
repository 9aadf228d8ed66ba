//! Reads a tree from its folder, and refuses one that is not whole.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

use cms_client::{Digest, RepoPath};
use formats::text::composed;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::form::{CONTENT, DESCRIPTION, Description, FORMAT, Layout, MANIFEST, Manifest};
use crate::{
    Problem, Result,
    litter::{is_hidden, is_litter},
    transfer::disk::{at, present},
};

const NAMED_FAULTS: usize = 10;
const MOST_JSON_BYTES: u64 = 256 << 20;

pub struct Node {
    /// Where it goes in the CMS.
    pub path: RepoPath,
    /// The index of the node above it. Only the top has none.
    pub parent: Option<usize>,
    /// The file with its description. The top's is in the manifest.
    pub description: Option<PathBuf>,
    pub bytes: Option<PathBuf>,
}

pub struct Tree {
    pub manifest: Manifest,
    /// The top first, and each before what it holds.
    pub nodes: Vec<Node>,
    /// Changes with any of its files.
    pub stamp: String,
}

impl Tree {
    pub fn read(folder: &Path, top: &RepoPath) -> Result<Self> {
        let mut manifest = read_manifest(folder)?;
        let (content, mut faults) = (folder.join(CONTENT), Vec::new());
        let (mut files, mut stamp) = files_in(&content)?;
        let (mut layout, mut items) = (Layout::default(), std::mem::take(&mut manifest.items));
        items.sort_by_key(|item| item.matches('/').count());
        let mut nodes =
            vec![Node { path: top.clone(), parent: None, description: None, bytes: None }];
        let mut indexes = HashMap::from([(top.clone(), 0)]);
        for item in items {
            let path = format!("{top}/{item}")
                .parse::<RepoPath>()
                .map_err(|it| Problem::from(it).at(&item))?;
            let parent = indexes
                .get(&path.folder())
                .copied()
                .filter(|_| path.as_str() == top.join(&item).as_str());
            if parent.is_none() || indexes.insert(path.clone(), nodes.len()).is_some() {
                faults.push(format!(
                    "{MANIFEST} lists {item:?} twice, or without the item above it."
                ));
            }
            let mut take = |local: PathBuf| files.remove(&key(&content.join(local)));
            let (description, bytes) = (take(layout.description(&item)), take(layout.bytes(&item)));
            let checked = match &description {
                Some(file) => read_json(file).and_then(|it| {
                    check_bytes(&it, bytes.as_deref(), &content.join(layout.bytes(&item)))
                }),
                None => Err(missing(&content.join(layout.description(&item)))),
            };
            faults.extend(checked.err().map(|problem| problem.detail));
            layout.files.extend(bytes.as_ref().map(|_| item));
            nodes.push(Node { path, parent, description, bytes });
        }
        let mut unlisted: Vec<_> = files.into_values().collect();
        unlisted.sort();
        faults.extend(
            unlisted
                .iter()
                .map(|it| format!("{} belongs to no item that {MANIFEST} lists.", it.display())),
        );
        if !faults.is_empty() {
            let more = faults.len().saturating_sub(NAMED_FAULTS);
            faults.truncate(NAMED_FAULTS);
            faults.extend((more > 0).then(|| format!("There are {more} more such faults.")));
            return Err(Problem::invalid_arguments(format!(
                "The tree is not whole, so nothing was written.\n{}",
                faults.join("\n")
            )));
        }
        stamp += &change_engine::to_json(&manifest);
        Ok(Self { manifest, nodes, stamp: Digest::of(stamp.as_bytes()).sha256 })
    }

    pub fn description(&self, node: &Node) -> Result<Description> {
        node.description.as_deref().map_or_else(|| Ok(self.manifest.top.clone()), read_json)
    }
}

fn read_manifest(folder: &Path) -> Result<Manifest> {
    #[derive(serde::Deserialize)]
    struct Head {
        format: u32,
    }
    let file = folder.join(MANIFEST);
    if present(&file)?.is_none() {
        return Err(Problem::invalid_arguments(format!(
            "{} is missing, so this is no exported tree. For a folder of files, use upload.",
            file.display()
        )));
    }
    let Head { format } = read_json(&file)?;
    if format != FORMAT {
        return Err(Problem::invalid_arguments(format!(
            "{} has format {format}, and this release reads format {FORMAT}. Use a later release.",
            file.display()
        )));
    }
    let manifest: Manifest = read_json(&file)?;
    if manifest.unfinished {
        return Err(Problem::invalid_arguments(format!(
            "{} is from an export that did not finish. Run that again.",
            file.display()
        )));
    }
    Ok(manifest)
}

/// The plain files in a folder by [`key`], and a text of their sizes and times.
fn files_in(content: &Path) -> Result<(HashMap<String, PathBuf>, String)> {
    let (mut files, mut stamps) = (HashMap::new(), BTreeSet::new());
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !is_hidden(&name)
    };
    for entry in present(content)?
        .into_iter()
        .flat_map(|_| WalkDir::new(content).into_iter().filter_entry(is_wanted))
    {
        let path = entry.map_err(|error| at(content)(error.into()))?.into_path();
        if let Some(found) = present(&path)?.filter(fs::Metadata::is_file) {
            stamps.insert(
                Digest::of(
                    format!("{path:?} {} {:?}", found.len(), found.modified().ok()).as_bytes(),
                )
                .sha256,
            );
            files.insert(key(&path), path);
        }
    }
    // A file with a name like Thumbs.db is an item's only if it has a description.
    let is_stray = |(key, path): &(&String, &PathBuf)| {
        is_litter(&path.file_name().unwrap_or_default().to_string_lossy())
            && !key.ends_with(DESCRIPTION)
            && !files.contains_key(&format!("{key}{DESCRIPTION}"))
    };
    let litter: Vec<_> = files.iter().filter(is_stray).map(|(key, _)| key.clone()).collect();
    litter.iter().for_each(|key| drop(files.remove(key)));
    Ok((files, stamps.into_iter().collect()))
}

/// A Mac, or Git on it, may store a name's accents in another form.
fn key(path: &Path) -> String {
    composed(&path.to_string_lossy()).into_owned()
}

fn check_bytes(description: &Description, found: Option<&Path>, place: &Path) -> Result<()> {
    let Some(size) = description.size else { return Ok(()) };
    let now = found.ok_or_else(|| missing(place))?.metadata().map_err(at(place))?.len();
    if now < size {
        return Err(Problem::invalid_arguments(format!(
            "{} has {now} bytes, and had {size}. If you shortened it yourself, remove size from its description.",
            place.display()
        )));
    }
    Ok(())
}

fn missing(file: &Path) -> Problem {
    Problem::invalid_arguments(format!("{} is missing.", file.display()))
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let fault = |why: String| Problem::invalid_arguments(format!("{} {why}.", file.display()));
    if present(file)?.is_some_and(|found| found.len() > MOST_JSON_BYTES) {
        return Err(fault(format!("has over {MOST_JSON_BYTES} bytes")));
    }
    let text = formats::text::decode(&fs::read(file).map_err(at(file))?, None)
        .map(|it| it.text.into_owned());
    serde_json::from_str(&text.map_err(|_| fault("is not UTF-8 text".to_owned()))?).map_err(
        |error| match error.is_eof() {
            true => fault("is cut short".to_owned()),
            false => fault(format!("cannot be read: {error}")),
        },
    )
}
