//! What an upload leaves out of a folder, so that no secret of this machine gets out unasked.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mcp_adapter::litter;

pub struct Exclusions {
    sends_hidden: bool,
    /// The settings file and the data folder, which hold keys and the journal.
    own: Vec<PathBuf>,
}

impl Exclusions {
    pub fn new<'a>(sends_hidden: bool, own: impl Iterator<Item = &'a Path>) -> Self {
        Self { sends_hidden, own: own.filter_map(|path| fs::canonicalize(path).ok()).collect() }
    }

    /// Why `path` is left out, if it is. `found` describes a link, not its target.
    pub fn reason(&self, path: &Path, found: &fs::Metadata) -> Option<&'static str> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_hidden = litter::is_hidden(&name) || has_hidden_attribute(found);
        if !found.is_dir() && !found.is_file() {
            Some("a link or special file")
        } else if litter::is_litter(&name) {
            Some("a file of the operating system or of an editor")
        } else if fs::canonicalize(path).is_ok_and(|real| self.own.contains(&real)) {
            Some("the bridge's own settings or data")
        } else if is_hidden && !self.sends_hidden {
            Some("hidden. To send it, add --hidden")
        } else {
            None
        }
    }
}

#[cfg(windows)]
fn has_hidden_attribute(found: &fs::Metadata) -> bool {
    const FILE_ATTRIBUTE_HIDDEN: u32 = 2;
    std::os::windows::fs::MetadataExt::file_attributes(found) & FILE_ATTRIBUTE_HIDDEN != 0
}

#[cfg(not(windows))]
fn has_hidden_attribute(_: &fs::Metadata) -> bool {
    false
}
