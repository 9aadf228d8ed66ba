//! `download`: each file arrives whole or not at all, and only inside the folder that was named.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use cms_client::{Blob, Digest, Item};
use formats::text::folded;
use futures::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use mcp_adapter::{
    Caller, Code, Problem,
    transfer::{
        disk::{Part, folder_of, make_folder, present},
        names,
    },
};

use super::tally::Tally;
use crate::{
    commands::{as_local_caller, complain, print},
    settings::Settings,
};

const FILES_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Download {
    /// A file or folder in the CMS, by path or id
    path: String,
    /// Where it goes on this machine. Missing folders are made
    local: PathBuf,
    /// Replace files whose bytes differ
    #[arg(long)]
    overwrite: bool,
    /// List what would be copied, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// The progress bar, and the count of what became of the files.
struct Status {
    bar: ProgressBar,
    tally: Tally,
}

impl Download {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        as_local_caller(settings, async |caller| {
            caller.tool("read_file")?;
            let tree = caller.tree(&self.path.parse()?).await?;
            let style = ProgressStyle::with_template(
                "{bar:30} {bytes}/{total_bytes} {bytes_per_sec} {eta}",
            )?;
            let bar =
                ProgressBar::new(tree.iter().filter_map(|item| item.size).sum()).with_style(style);
            let mut status =
                Status { bar: bar.clone(), tally: Tally::new("downloaded", self.dry_run) };
            let files = match &tree[..] {
                [file] if file.size.is_some() => vec![(file, self.place_of_one(&caller, file)?)],
                _ => self.make_folders(&caller, &tree, &mut status),
            };
            let fetch = async |(file, target): (_, PathBuf)| {
                (file, self.fetch(&caller, file, &target, &bar).await)
            };
            let mut outcomes = stream::iter(files).map(fetch).buffered(FILES_AT_ONCE);
            while let Some((file, outcome)) = outcomes.next().await {
                match outcome {
                    Ok(true) if self.dry_run => {
                        status.tally.done += 1;
                        bar.suspend(|| print(format_args!("would be downloaded: {}", file.path)))?;
                    }
                    Ok(true) => status.tally.done += 1,
                    Ok(false) => status.tally.unchanged += 1,
                    Err(problem) if problem.code == Code::CmsUnavailable => {
                        status.fail(&file.path, format_args!("{problem} Run it again to go on."));
                        break;
                    }
                    Err(problem) => status.fail(&file.path, problem),
                }
            }
            bar.finish_and_clear();
            print(&status.tally)?;
            Ok(status.tally.exit_code())
        })
        .await
    }

    fn place_of_one(&self, caller: &Caller, file: &Item) -> Result<PathBuf> {
        let local = &self.local;
        let names_folder =
            local.is_dir() || local.to_string_lossy().ends_with(std::path::is_separator);
        let target =
            if names_folder { inside(local, caller.local_name(file))? } else { local.clone() };
        make_folder(folder_of(&target), folder_of(&target), self.dry_run)?;
        Ok(target)
    }

    /// Gives each file with its place. Any item can have children, and one that is no folder gets a
    /// local folder only for its files.
    fn make_folders<'a>(
        &self,
        caller: &Caller,
        tree: &'a [Item],
        status: &mut Status,
    ) -> Vec<(&'a Item, PathBuf)> {
        let parents: HashSet<_> = tree.iter().map(|item| item.path.folder()).collect();
        let files = tree.iter().filter(|item| item.size.is_some());
        let hold_files: HashSet<_> = files.map(|file| file.path.folder()).collect();
        let (mut places, mut given, mut files) =
            (HashMap::<_, PathBuf>::new(), HashSet::new(), Vec::new());
        for (index, item) in tree.iter().enumerate() {
            let place = match places.get(&item.path.folder()) {
                _ if index == 0 => Ok(self.local.clone()),
                Some(folder) => {
                    // Two items can have one display name, and neither may overwrite the other.
                    let name = Some(caller.local_name(item))
                        .filter(|it| given.insert(folder.join(folded(it))));
                    inside(folder, name.unwrap_or(item.name()))
                }
                None => continue,
            };
            let is_folder = ["Folder", "Library"].iter().any(|end| item.type_name.ends_with(end));
            let placed = place.and_then(|place| {
                if item.size.is_some() {
                    files.push((item, place));
                    return Ok(());
                }
                if is_folder || hold_files.contains(&item.path) {
                    make_folder(&self.local, &place, self.dry_run)?;
                } else if !parents.contains(&item.path) {
                    status.tally.skipped += 1;
                    status.note(format_args!(
                        "skipped: {}: no file, but of the type {}",
                        item.path, item.type_name
                    ));
                }
                places.insert(item.path.clone(), place);
                Ok(())
            });
            placed.unwrap_or_else(|error| status.fail(&item.path, error));
        }
        files
    }

    /// Gives whether the file had to be copied.
    async fn fetch(
        &self,
        caller: &Caller,
        file: &Item,
        target: &Path,
        bar: &ProgressBar,
    ) -> Result<bool, Problem> {
        let bytes = async || match file.size {
            Some(0) => Ok(stream::empty().boxed()),
            _ => caller.download(file, None, None).await.map(|download| download.bytes),
        };
        if let Some(old) = present(target)? {
            let refuse = |why: &str| Err(Problem::conflict(format!("{} {why}.", target.display())));
            if !old.is_file() {
                return refuse("is not a file");
            }
            if file.size == Some(old.len())
                && *Blob::of_file(target).await?.digest()
                    == Digest::of_stream(bytes().await?).await?
            {
                bar.inc(old.len());
                return Ok(false);
            }
            if !self.overwrite {
                return refuse("is there with other bytes. To replace it, add --overwrite");
            }
        }
        if !self.dry_run {
            let part = Part::of(target)?;
            part.fill(bytes().await?, |size| bar.inc(size)).await?;
            part.finish().await?;
        }
        Ok(true)
    }
}

impl Status {
    fn fail(&mut self, what: impl Display, why: impl Display) {
        self.tally.failed += 1;
        self.note(format_args!("failed: {what}: {why}"));
    }

    fn note(&self, line: impl Display) {
        self.bar.suspend(|| complain(line));
    }
}

/// Joins a name from the CMS to a local folder, unless it could lead out of that folder.
fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    ensure!(names::is_one_segment(name), "{name:?} cannot be a name on this machine.");
    Ok(folder.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_the_cms_cannot_lead_out_of_the_folder() {
        for name in ["..", ".", "", "../a", "/etc", "a/b", "a/", "..\\a", "C:a"] {
            assert!(inside(Path::new("out"), name).is_err(), "{name}");
        }
        assert_eq!(inside(Path::new("out"), "..a (1)").unwrap(), Path::new("out/..a (1)"));
    }
}
