//! A file's place within a pack.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use cms_client::check_name;

use crate::litter::is_hidden;

/// Names with `/` between them, each of which the CMS can store. It cannot lead out of the pack,
/// and no part of it is hidden.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackPath(String);

impl PackPath {
    pub fn manifest() -> Self {
        Self("ayaiay.yaml".to_owned())
    }

    pub fn readme() -> Self {
        Self("README.md".to_owned())
    }

    /// Reads a path as authors type it, on Windows too. The error says what to do.
    pub fn parse(input: &str) -> Result<Self, String> {
        let outside = || {
            format!(
                "{input:.200} lies outside the pack's folder. Move the file into the pack, and \
                 give its path from there."
            )
        };
        let input = input.trim();
        if input.starts_with(['/', '\\', '~']) || input.get(1..2) == Some(":") {
            return Err(outside());
        }
        let mut names = Vec::new();
        for name in input.split(['/', '\\']) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop().ok_or_else(outside)?),
                _ => names.push(name),
            }
        }
        if names.is_empty() {
            return Err("The path names no file. Give one such as prompts/review.md.".to_owned());
        }
        for name in &names {
            if is_hidden(name) {
                return Err(format!(
                    "{input:.200} is hidden by the dot of {name:.60}, and hidden files are never \
                     published. Move or rename it."
                ));
            }
            check_name(name)
                .map_err(|error| format!("{input:.200} cannot be stored in the CMS. {error}"))?;
        }
        Ok(Self(names.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form in which paths that the CMS takes for one are equal.
    pub fn key(&self) -> String {
        self.0.to_lowercase()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folders that lead to it, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(end, _)| Self(self.0[..end].to_owned()))
    }

    pub fn under(&self, folder: &Path) -> PathBuf {
        self.0.split('/').fold(folder.to_owned(), |path, name| path.join(name))
    }
}

impl fmt::Display for PackPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_paths_are_tidied() {
        for input in ["./a/é.md", ".\\a\\é.md", "a//é.md ", "b/../a/é.md"] {
            assert_eq!(PackPath::parse(input).unwrap().as_str(), "a/é.md", "{input}");
        }
    }

    #[test]
    fn a_path_cannot_lead_out() {
        for input in ["../a", "a/../../b", "/a", "..\\a", "C:\\a", "\\\\host\\a", "~/a"] {
            assert!(PackPath::parse(input).unwrap_err().contains("outside"), "{input}");
        }
    }
}
