//! What only the embedded repository promises.

mod file;
mod rules;
mod sample;
mod types;

use std::path::PathBuf;

use cms_client::embedded::{Embedded, Repository};

use crate::harness::*;

/// A place for a repository, which lasts as long as this value.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("data/repository.db")
    }

    fn open(&self, types: Option<&str>) -> Result<Repository> {
        Repository::open(&self.file(), types)
    }

    fn as_user(&self, user: Option<&str>) -> Embedded {
        self.open(None).unwrap().as_user(user)
    }

    /// A way past the repository, to its tables.
    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.file()).unwrap()
    }
}

/// An item of the sample workspace.
async fn team(cms: &Embedded, relative: &str) -> Item {
    cms.at(&path(&format!("/Root/Content/Team/{relative}"))).await.unwrap()
}
