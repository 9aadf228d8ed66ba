//! From the differences between a folder and the CMS to the steps that even them out.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use change_engine::Lookahead;
use cms_client::{Digest, Item, RepoPath, field::DISPLAY_NAME};
use formats::text::{composed, folded};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    Upload,
    comparison::{Comparison, digest_of, edited},
    exclusions::Exclusions,
    listing::{Entry, Listing, Obstacle},
    memory::{Remembered, key_of},
};
use crate::{Caller, Code, Problem, Result, tools::UploadStep, transfer::names};

const COMPARED_AT_ONCE: usize = 8;

/// What a step is for, as a person counts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Send,
    Move,
    Trash,
    /// Making or trashing a folder, or the first half of a move.
    Prepare,
}

pub struct Step {
    pub action: Action,
    /// The local file, or the path in the CMS where there is none.
    pub label: String,
    pub path: RepoPath,
    pub work: Work,
}

pub enum Work {
    Own(UploadStep),
    /// Its bytes are still to be read, from this file.
    Send(UploadStep, PathBuf),
    Tool(&'static str, Value),
    Unchanged,
    Skipped(&'static str),
    Failed(Box<Problem>),
}

pub struct Planner<'a> {
    pub caller: &'a Caller,
    pub upload: &'a Upload,
    /// What tells this upload's files from those of other uploads.
    pub source: &'a str,
    pub known: &'a HashMap<String, Remembered>,
    pub steps: Vec<Step>,
    pub lookahead: Lookahead,
    /// What was found out on the way, by [`key_of`].
    pub learnt: Vec<(String, Remembered)>,
}

impl Planner<'_> {
    pub async fn plan(
        &mut self,
        listing: Listing,
        top: &RepoPath,
        exclusions: &Exclusions,
    ) -> Result<()> {
        let orphans = if self.upload.delete {
            self.orphans(&listing, top, exclusions).await?
        } else {
            Vec::new()
        };
        let (files, mut folders): (Vec<_>, Vec<_>) =
            orphans.into_iter().partition(|it| it.size.is_some());
        let mut moves = self.move_or_trash(files, &listing).await?;
        let is_compared = |it: &&Entry| !it.is_folder && it.is_there();
        let pairs = listing
            .entries
            .iter()
            .filter(is_compared)
            .filter_map(|it| Some((it.item.as_deref()?, Some(it))));
        let mut comparisons = self.compare(pairs.collect()).await?.into_iter();
        for (index, mut entry) in listing.entries.into_iter().enumerate() {
            let (path, display_name) = (entry.path.clone(), entry.display_name.clone());
            let (action, work) = match (entry.obstacle.take(), &entry.item) {
                (Some(Obstacle::Skipped(reason)), _) => (Action::Send, Work::Skipped(reason)),
                (Some(Obstacle::Failed(problem)), _) => (Action::Send, Work::Failed(problem)),
                _ if entry.is_folder && entry.is_there() => continue,
                _ if entry.is_folder => {
                    (Action::Prepare, Work::Own(UploadStep::Folder { path, display_name }))
                }
                (None, Some(item)) if entry.is_there() => {
                    match comparisons.next().ok_or_else(Problem::fault)? {
                        Ok(comparison) => self.for_existing(&entry, item, comparison),
                        Err(problem) => (Action::Send, Work::Failed(problem.into())),
                    }
                }
                _ => match moves.remove(&index) {
                    Some((item, renames_first)) => {
                        (Action::Move, self.relocation(&item, &entry, renames_first))
                    }
                    None => (Action::Send, send(&entry, None, false)),
                },
            };
            self.add(action, entry.local.display().to_string(), entry.path, work);
        }
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.path.as_str().len()));
        for Item { id, path, .. } in folders {
            self.lookahead.needs_all_below(self.steps.len() as u32, &path);
            self.add(
                Action::Prepare,
                path.to_string(),
                path,
                Work::Own(UploadStep::EmptyFolder { id }),
            );
        }
        Ok(())
    }

    fn add(&mut self, action: Action, label: String, path: RepoPath, work: Work) {
        let index = self.steps.len() as u32;
        self.lookahead.needs_folders_of(index, &path);
        // Such a step may take a place that an earlier one has freed.
        if action != Action::Send {
            self.lookahead.needs_place(index, &path);
        }
        self.steps.push(Step { action, label, path, work });
    }

    /// A file that cannot be read fails by itself. A CMS that is down stops all.
    async fn compare(
        &self,
        pairs: Vec<(&Item, Option<&Entry>)>,
    ) -> Result<Vec<Result<Comparison>>> {
        let mut all = Vec::new();
        let compare = |index: usize| {
            let (item, local) = pairs[index];
            Comparison::of(self.caller, item, local, self.known.get(&key_of(item)))
        };
        let mut results = stream::iter(0..pairs.len()).map(compare).buffered(COMPARED_AT_ONCE);
        while let Some(result) = results.next().await {
            match result {
                Err(problem) if problem.code == Code::CmsUnavailable => return Err(problem),
                result => all.push(result),
            }
        }
        Ok(all)
    }

    fn for_existing(
        &mut self,
        entry: &Entry,
        item: &Item,
        comparison: Comparison,
    ) -> (Action, Work) {
        let Upload { overwrite, force, permanent, delete, .. } = *self.upload;
        let work = if comparison.is_same {
            let known = self.known.get(&key_of(item)).filter(|it| it.id == item.id);
            // An upload from another folder takes the file over.
            let source = known.and_then(|it| it.source.as_ref()).map(|_| self.source.to_owned());
            let is_renamed =
                delete && source.is_some() && composed(&entry.name) != composed(item.name());
            if known.is_none_or(|it| it.revision != item.revision || it.source != source) {
                let (id, revision) = (item.id, item.revision.clone());
                self.learnt.push((
                    key_of(item),
                    Remembered { id, revision, digest: comparison.digest, source },
                ));
            }
            if is_renamed {
                return (Action::Move, self.relocation(item, entry, true));
            }
            Work::Unchanged
        } else if comparison.is_edited && !force {
            Work::Failed(edited(item, "replace").into())
        } else if overwrite || force {
            // Only a file too large to undo is replaced for good, so the others stay undoable.
            let is_large = item.size > Some(self.caller.actor.limits().undo_file_bytes);
            send(entry, Some(item.revision.clone()), permanent && is_large)
        } else {
            let detail =
                format!("{} is there with other bytes. To replace it, add --overwrite.", item.path);
            Work::Failed(Problem::conflict(detail).into())
        };
        (Action::Send, work)
    }

    /// The items that this upload has made, that are still where it put them, and that are gone here.
    async fn orphans(
        &self,
        listing: &Listing,
        top: &RepoPath,
        exclusions: &Exclusions,
    ) -> Result<Vec<Item>> {
        let claimed =
            listing.entries.iter().filter(|it| it.is_there()).filter_map(|it| it.item.as_ref());
        let claimed: HashSet<_> = claimed.map(|item| item.id).collect();
        let own = self.known.values().filter(|it| it.source.as_deref() == Some(self.source));
        let ids = own.map(|it| it.id).filter(|id| !claimed.contains(id)).collect();
        let mut items = self.caller.scope().items_among(ids).await?;
        items.retain(|item| {
            let is_protected = |path: RepoPath| {
                let below =
                    path.rebased(top, &RepoPath::stored(".")).unwrap_or_else(RepoPath::root);
                let is_folder = path != item.path || item.size.is_none();
                listing.protected.contains(&folded(path.as_str()))
                    || exclusions
                        .matches(Path::new(below.as_str().trim_start_matches("./")), is_folder)
            };
            let places = std::iter::successors(Some(item.path.clone()), RepoPath::parent);
            item.path != *top
                && self.known.get(&key_of(item)).is_some_and(|it| it.id == item.id)
                && !places.take_while(|path| path != top).any(is_protected)
        });
        items.sort_by_key(|item| item.path.key());
        Ok(items)
    }

    /// Trashes those of `gone` whose bytes no new file has. For the others, it gives the item by the
    /// index of that file, and whether it must be renamed before it is moved.
    async fn move_or_trash(
        &mut self,
        gone: Vec<Item>,
        listing: &Listing,
    ) -> Result<HashMap<usize, (Item, bool)>> {
        let comparisons = self.compare(gone.iter().map(|item| (item, None)).collect()).await?;
        let local: HashSet<_> = listing.entries.iter().map(|entry| &entry.path).collect();
        let taken: HashSet<_> =
            gone.iter().map(|item| &item.path).chain(local.iter().copied()).collect();
        let sizes: HashSet<_> = gone.iter().filter_map(|item| item.size).collect();
        // Each new file that may be a moved one, twice: by bytes and name, and by bytes alone.
        let mut new: HashMap<(Digest, String), Vec<usize>> = HashMap::new();
        for (index, entry) in listing.entries.iter().enumerate().rev() {
            let is_new = !entry.is_folder && entry.item.is_none() && entry.obstacle.is_none();
            if is_new
                && sizes.contains(&entry.size)
                && let Ok(digest) = digest_of(entry).await
            {
                for name in [String::new(), entry.name.clone()] {
                    new.entry((digest.clone(), name)).or_default().push(index);
                }
            }
        }
        let (mut moves, mut moved) = (HashMap::new(), HashSet::new());
        for by_name in [true, false] {
            for (item, comparison) in gone.iter().zip(&comparisons) {
                let Ok(Comparison { digest: Some(digest), is_edited: false, .. }) = comparison
                else {
                    continue;
                };
                let key =
                    (digest.clone(), if by_name { item.name().to_owned() } else { String::new() });
                let is_free = !moved.contains(&item.id) && !local.contains(&item.path);
                let Some(candidates) = new.get_mut(&key).filter(|_| is_free) else { continue };
                let Some(index) =
                    std::iter::from_fn(|| candidates.pop()).find(|it| !moves.contains_key(it))
                else {
                    continue;
                };
                let to = &listing.entries[index].path;
                let is_one_step = to.name() == item.name() || to.folder() == item.path.folder();
                let renames_first = is_one_step || !taken.contains(&item.path.with_name(to.name()));
                if renames_first || !taken.contains(&to.with_name(item.name())) {
                    moves.insert(index, (item.clone(), renames_first));
                    moved.insert(item.id);
                }
            }
        }
        for (item, comparison) in
            gone.iter().zip(comparisons).filter(|(it, _)| !moved.contains(&it.id))
        {
            let work = match comparison {
                Err(problem) => Work::Failed(problem.into()),
                Ok(it) if it.is_edited && !self.upload.force => {
                    Work::Failed(edited(item, "trash").into())
                }
                Ok(_) => Work::Tool(
                    "delete_content",
                    json!({"contentId": item.id.to_string(), "expectedRevision": item.revision}),
                ),
            };
            self.add(Action::Trash, item.path.to_string(), item.path.clone(), work);
        }
        Ok(moves)
    }

    /// Gives the last step that takes `item` to the place of `entry`, and adds any before it.
    fn relocation(&mut self, item: &Item, entry: &Entry, renames_first: bool) -> Work {
        let (id, folder) = (item.id.to_string(), entry.path.folder());
        let mut rename = json!({"contentId": id, "name": entry.name});
        if entry.display_name.is_some() || names::original(self.caller.scope(), item) != item.name()
        {
            rename["fields"] = json!({DISPLAY_NAME: entry.display_name});
        }
        let mut calls =
            Vec::from_iter((entry.name != item.name()).then_some(("update_content", rename)));
        if folder != item.path.folder() {
            let place = if renames_first { calls.len() } else { 0 };
            calls.insert(place, ("move_content", json!({"contentId": id, "target": folder})));
        }
        calls[0].1["expectedRevision"] = item.revision.clone().into();
        let mut work = calls.into_iter().map(|(tool, arguments)| Work::Tool(tool, arguments));
        let last = work.next_back().unwrap_or(Work::Unchanged);
        if let Some(first) = work.next() {
            self.add(Action::Prepare, entry.local.display().to_string(), item.path.clone(), first);
        }
        self.lookahead.needs_place(self.steps.len() as u32, &item.path);
        last
    }
}

fn send(entry: &Entry, replaces: Option<String>, permanent: bool) -> Work {
    let (path, display_name) = (entry.path.clone(), entry.display_name.clone());
    let step =
        UploadStep::File { path, display_name, replaces, permanent, bytes: Default::default() };
    Work::Send(step, entry.local.clone())
}
