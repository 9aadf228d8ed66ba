//! `download`: each file arrives whole or not at all, and only inside the folder that was named.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use cms_client::{ByteStream, Digest};
use formats::text::folded;
use futures::TryStreamExt;
use mcp_adapter::{
    Caller, Problem,
    shapes::{Item, Page},
};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{
    Options, call, chunks, find, is_file, names,
    tally::{Outcome, Tally},
};
use crate::{commands::as_local_caller, settings::Settings};

#[derive(clap::Args)]
pub struct Download {
    /// A file or folder in the CMS, by path or id
    path: String,
    /// Where it goes on this machine. Missing folders are made
    local: PathBuf,
    #[command(flatten)]
    options: Options,
}

struct Downloader {
    caller: Caller,
    options: Options,
    tally: Tally,
    /// The folder that was named. Unlike those below it, it may be reached through a link.
    top: PathBuf,
}

impl Download {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let Self { path, local, options } = self;
        as_local_caller(settings, async |caller| {
            let item = find(&caller, &path).await?;
            let item = item.ok_or_else(|| cms_client::Error::no_item(&path))?;
            let tally = Tally::new("downloaded", options.dry_run, item.size.unwrap_or(0))?;
            let names_folder =
                local.is_dir() || local.to_string_lossy().ends_with(std::path::is_separator);
            let is_file_name = is_file(&item) && !names_folder;
            let top = if is_file_name { folder_of(&local) } else { &local };
            let mut downloader = Downloader { caller, options, tally, top: top.to_owned() };
            if is_file(&item) {
                downloader.make_folder(top)?;
                let target =
                    if is_file_name { local } else { inside(&local, names::original(&item))? };
                downloader.fetch_and_count(&item, &target).await?;
            } else {
                downloader.fetch_contents(&item, &local).await?;
            }
            downloader.tally.finish()
        })
        .await
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Joins a name from the CMS to a local folder, unless it could lead out of that folder.
fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    ensure!(names::is_one_segment(name), "{name:?} cannot be a name on this machine.");
    Ok(folder.join(name))
}

/// What is at `path` now. A link is refused, since it can lead out of the folder.
fn present(path: &Path) -> Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_symlink() => {
            bail!("{} is a symbolic link, which is not followed. Remove it.", path.display())
        }
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

impl Downloader {
    /// Any item can have children. One that is no folder gets a local folder only for its files.
    async fn fetch_contents(&mut self, folder: &Item, local: &Path) -> Result<()> {
        let is_folder = ["Folder", "Library"].iter().any(|end| folder.type_name.ends_with(end));
        let (mut cursor, mut given) = (None, HashSet::new());
        loop {
            let arguments = json!({"contentId": folder.id, "limit": 200, "cursor": cursor});
            let page: Page = match call(&self.caller, "list_children", arguments).await {
                Ok(page) => page,
                Err(error) => return self.tally.fail(&folder.path, error),
            };
            if is_folder || page.items.iter().any(is_file) {
                if let Err(error) = self.make_folder(local) {
                    return self.tally.fail(&folder.path, error);
                }
            } else if cursor.is_none() && page.items.is_empty() {
                let reason = format_args!("no file, but of the type {}", folder.type_name);
                self.tally.skip(&folder.path, reason);
            }
            self.tally.bar.inc_length(page.items.iter().filter_map(|item| item.size).sum());
            for item in &page.items {
                // Two items can have one display name, and neither may overwrite the other.
                let name = Some(names::original(item)).filter(|it| given.insert(folded(it)));
                match inside(local, name.unwrap_or(&item.name)) {
                    Ok(target) if is_file(item) => self.fetch_and_count(item, &target).await?,
                    Ok(target) => Box::pin(self.fetch_contents(item, &target)).await?,
                    Err(error) => self.tally.fail(&item.path, error)?,
                }
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    /// Makes the folders above it too.
    fn make_folder(&self, local: &Path) -> Result<()> {
        let Some(parent) = local.parent().filter(|_| local != self.top) else {
            let made = if self.options.dry_run { Ok(()) } else { fs::create_dir_all(local) };
            return made.with_context(|| format!("the folder {} cannot be made", local.display()));
        };
        self.make_folder(parent)?;
        match present(local)? {
            Some(found) => ensure!(found.is_dir(), "{} is not a folder.", local.display()),
            None if self.options.dry_run => {}
            None => fs::create_dir(local)?,
        }
        Ok(())
    }

    async fn fetch_and_count(&mut self, file: &Item, target: &Path) -> Result<()> {
        self.tally.bar.set_message(file.name.clone());
        let outcome = self.fetch(file, target).await;
        self.tally.count(&file.path, file.size.unwrap_or(0), outcome)
    }

    async fn fetch(&self, file: &Item, target: &Path) -> Result<Outcome> {
        let old = present(target)?;
        if let Some(old) = &old {
            ensure!(old.is_file(), "{} is not a file.", target.display());
            if file.size == Some(old.len()) && self.has_same_bytes(file, target).await? {
                return Ok(Outcome::Unchanged);
            }
            ensure!(
                self.options.overwrite,
                "{} is there with other bytes. To replace it, add --overwrite.",
                target.display()
            );
        }
        if !self.options.dry_run {
            self.save(file, target, old).await?;
        }
        Ok(Outcome::Copied)
    }

    async fn has_same_bytes(&self, file: &Item, local: &Path) -> Result<bool> {
        let local = Digest::of_stream(chunks(tokio::fs::File::open(local).await?)).await?;
        Ok(local == Digest::of_stream(self.bytes_of(file).await?).await.map_err(Problem::from)?)
    }

    async fn bytes_of(&self, file: &Item) -> Result<ByteStream> {
        let file = self.caller.file(&file.id.into(), None).await?;
        Ok(self.caller.download(&file, None, None).await?.bytes)
    }

    async fn save(&self, file: &Item, target: &Path, old: Option<fs::Metadata>) -> Result<()> {
        let mut builder = tempfile::Builder::new();
        // As for any new file, the umask decides.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let (part, part_path) =
            builder.prefix(".cms-bridge-").tempfile_in(folder_of(target))?.into_parts();
        if let Some(old) = &old {
            part.set_permissions(old.permissions())?;
        }
        let mut part = tokio::fs::File::from_std(part);
        let mut bytes = self.bytes_of(file).await?;
        while let Some(chunk) = bytes.try_next().await.map_err(Problem::from)? {
            part.write_all(&chunk).await?;
            self.tally.bar.inc(chunk.len() as u64);
        }
        part.flush().await?;
        part.sync_data().await?;
        drop(part);
        match old {
            Some(_) => part_path.persist(target)?,
            None => part_path.persist_noclobber(target)?,
        }
        Ok(())
    }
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
