//! What an upload leaves out of a folder, so that no secret of this machine gets out unasked.

use std::{
    fs,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};

use crate::{Problem, Result, litter};

pub struct Exclusions {
    sends_hidden: bool,
    /// The settings file and the data folder, which hold keys and the journal.
    own: Vec<PathBuf>,
    top: PathBuf,
    /// Each with whether it is only for folders.
    globs: Vec<(GlobMatcher, bool)>,
}

impl Exclusions {
    /// As in `.gitignore`, a glob with no slash before its end matches a name at any depth.
    pub fn new(top: &Path, sends_hidden: bool, own: &[PathBuf], globs: &[String]) -> Result<Self> {
        let compile = |input: &String| {
            let glob = input.trim_end_matches('/');
            let whole = match glob.contains('/') {
                true => glob.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{glob}"),
            };
            let built =
                GlobBuilder::new(&whole).literal_separator(true).case_insensitive(true).build();
            let built = built.map_err(|it| {
                Problem::invalid_arguments(format!("--exclude {input}: {}.", it.kind()))
            })?;
            Ok((built.compile_matcher(), input.ends_with('/')))
        };
        Ok(Self {
            sends_hidden,
            own: own.iter().filter_map(|path| fs::canonicalize(path).ok()).collect(),
            top: top.to_owned(),
            globs: globs.iter().map(compile).collect::<Result<_>>()?,
        })
    }

    /// Whether `--exclude` names this path below the top.
    pub fn matches(&self, relative: &Path, is_folder: bool) -> bool {
        self.globs
            .iter()
            .any(|(glob, for_folders)| glob.is_match(relative) && (is_folder || !for_folders))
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
        } else if self.matches(path.strip_prefix(&self.top).unwrap_or(path), found.is_dir()) {
            Some("named by --exclude")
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
