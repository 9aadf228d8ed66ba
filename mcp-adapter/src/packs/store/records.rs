//! The two stored records, which every later release must open. `docs/packs.md` describes them.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Problem, Result,
    packs::{disk::At, reference::PackId},
};

const FORMAT: u32 = 1;

/// Says where one caller's packs are. A pack is entered before its first file is written, so that
/// the remains of a killed install are found.
pub const INDEX: &str = "installed.json";
/// Lies in the pack's folder, so that one rename changes the files and what is said of them.
pub const RECEIPT: &str = ".installed.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub packs: Vec<Location>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Location {
    pub pack: PackId,
    /// With none it is the caller's own folder, which can then be moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<PathBuf>,
    /// How many of the folders above the pack's were made for packs, and go once they are empty.
    pub made_folders: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub version: String,
    pub installed_at: Timestamp,
    /// The SHA-256 of each file as it was written, by its path in the pack.
    pub files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    #[serde(flatten)]
    record: T,
}

pub fn read<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(file) {
        Err(error) if is_absent(&error) => return Ok(None),
        read => read.at(file)?,
    };
    let unreadable = |error| damaged(file, error);
    let Stored { format, record } = serde_json::from_slice(&bytes).map_err(unreadable)?;
    if format > FORMAT {
        return Err(Problem::conflict(format!(
            "{} has format {format}, from a newer cms-bridge. Use that release.",
            file.display()
        )));
    }
    serde_json::from_value(record).map(Some).map_err(unreadable)
}

pub fn damaged(file: &Path, why: impl std::fmt::Display) -> Problem {
    Problem::conflict(format!(
        "{} is damaged ({why}). Restore it, or move its folder away and install again.",
        file.display()
    ))
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Where a record lies until it is whole.
pub fn draft_of(file: &Path) -> PathBuf {
    file.with_added_extension("new")
}

pub fn write(file: &Path, record: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec_pretty(&Stored { format: FORMAT, record }).at(file)?;
    let draft = draft_of(file);
    write_new(&draft, &bytes).and_then(|()| fs::rename(&draft, file)).at(file)
}

/// It never replaces a file or follows a link, and the bytes are on the disk when it returns.
pub fn write_new(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(file)?;
    file.write_all(bytes)?;
    file.sync_all()
}
