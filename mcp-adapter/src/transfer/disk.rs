//! Writing into a local folder: each file whole or not at all, and never through a link.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use cms_client::ByteStream;
use futures::TryStreamExt;
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;

use super::names::fits_here;
use crate::{Problem, Result};

/// For `map_err`: makes an I/O error a problem that names `path`.
pub fn at(path: &Path) -> impl Fn(io::Error) -> Problem + use<> {
    let path = PathBuf::from(path);
    move |error| Problem::invalid_arguments(format!("{}: {error}.", path.display()))
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What is at `path` now. A link is refused, since it can lead out of the folder.
pub fn present(path: &Path) -> Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_symlink() => Err(Problem::conflict(format!(
            "{} is a symbolic link, which is not followed. Remove it.",
            path.display()
        ))),
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(at(path)(error)),
    }
}

/// Makes `folder` and those above it. Only `top`, which the user named, may be reached by a link.
pub fn make_folder(top: &Path, folder: &Path, dry_run: bool) -> Result<()> {
    let Some(parent) = folder.parent().filter(|_| folder != top) else {
        return if dry_run { Ok(()) } else { fs::create_dir_all(folder).map_err(at(folder)) };
    };
    make_folder(top, parent, dry_run)?;
    match present(folder)? {
        Some(found) if found.is_dir() => Ok(()),
        Some(_) => Err(Problem::conflict(format!("{} is not a folder.", folder.display()))),
        None if dry_run => Ok(()),
        None => fs::create_dir(folder).map_err(at(folder)),
    }
}

/// Windows takes a path of over 260 characters only in its canonical form. `std` sees to that by
/// itself, and `tempfile` does not.
fn of_any_length(file: &Path) -> PathBuf {
    let name = file.file_name().filter(|it| cfg!(windows) && fits_here(&it.to_string_lossy()));
    let canonical = name.and_then(|name| Some(folder_of(file).canonicalize().ok()?.join(name)));
    canonical.unwrap_or_else(|| file.to_owned())
}

/// A file that takes the place of `target` once it is whole.
pub struct Part {
    file: NamedTempFile,
    target: PathBuf,
    replaces: bool,
}

impl Part {
    pub fn of(target: &Path) -> Result<Self> {
        let (old, mut builder) = (present(target)?, tempfile::Builder::new());
        // As for any new file, the umask decides.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let file = builder.prefix(".cms-bridge-").tempfile_in(folder_of(&of_any_length(target)));
        let file = file.map_err(|error| at(target)(error.kind().into()))?;
        if let Some(old) = &old {
            file.as_file().set_permissions(old.permissions()).map_err(at(target))?;
        }
        Ok(Self { file, target: target.to_owned(), replaces: old.is_some() })
    }

    pub fn file(&self) -> Result<fs::File> {
        self.file.as_file().try_clone().map_err(at(&self.target))
    }

    /// Tells `progress` the size of each chunk, and gives that of all.
    pub async fn fill(&self, mut bytes: ByteStream, progress: impl Fn(u64)) -> Result<u64> {
        let (mut file, mut size) = (tokio::fs::File::from_std(self.file()?), 0);
        while let Some(chunk) = bytes.try_next().await? {
            file.write_all(&chunk).await.map_err(at(&self.target))?;
            size += chunk.len() as u64;
            progress(chunk.len() as u64);
        }
        file.flush().await.map(|()| size).map_err(at(&self.target))
    }

    pub async fn finish(self) -> Result<()> {
        let synced = tokio::fs::File::from_std(self.file()?).sync_data().await;
        synced.map_err(at(&self.target))?;
        let moved = match self.replaces {
            true => self.file.persist(of_any_length(&self.target)),
            false => self.file.persist_noclobber(of_any_length(&self.target)),
        };
        moved.map(drop).map_err(|failure| at(&self.target)(failure.error))
    }
}
