//! How packs and their versions are named.

use std::{fmt, str::FromStr};

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Problem, Result};

pub const MOST_NAME_CHARS: usize = 64;

/// Whether this can name a publisher or a pack. Such a name is safe as a folder's.
pub fn is_name(name: &str) -> bool {
    (1..=MOST_NAME_CHARS).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Like paths in the CMS, these compare without letter case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PackId {
    pub publisher: String,
    pub name: String,
}

impl PackId {
    pub fn new(publisher: &str, name: &str) -> Result<Self> {
        if let Some(wrong) = [publisher, name].into_iter().find(|part| !is_name(part)) {
            return Err(Problem::invalid_arguments(format!(
                "\"{wrong:.80}\" cannot name a publisher or a pack. Use 1 to {MOST_NAME_CHARS} \
                 letters, digits, _ and -."
            )));
        }
        Ok(Self { publisher: publisher.to_owned(), name: name.to_owned() })
    }
}

impl PartialEq for PackId {
    fn eq(&self, other: &Self) -> bool {
        self.publisher.eq_ignore_ascii_case(&other.publisher)
            && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl fmt::Display for PackId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.publisher, self.name)
    }
}

impl FromStr for PackId {
    type Err = Problem;

    fn from_str(input: &str) -> Result<Self> {
        let (publisher, name) = input.split_once('/').ok_or_else(|| {
            Problem::invalid_arguments(format!(
                "\"{input:.80}\" does not name a pack. Write publisher/name or \
                 publisher/name@1.2.0, as search_packs shows it."
            ))
        })?;
        Self::new(publisher, name)
    }
}

impl TryFrom<String> for PackId {
    type Error = Problem;

    fn try_from(stored: String) -> Result<Self> {
        stored.parse()
    }
}

impl From<PackId> for String {
    fn from(id: PackId) -> Self {
        id.to_string()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// No version was named.
    Any,
    Latest,
    Exactly(Version),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub id: PackId,
    pub version: Wanted,
}

impl FromStr for Reference {
    type Err = Problem;

    fn from_str(input: &str) -> Result<Self> {
        let (id, version) = match input.trim().split_once('@') {
            None => (input.trim(), Wanted::Any),
            Some((id, version)) if version.eq_ignore_ascii_case("latest") => (id, Wanted::Latest),
            Some((id, version)) => (id, Wanted::Exactly(parse_version(version)?)),
        };
        Ok(Self { id: id.parse()?, version })
    }
}

/// A semantic version, whose last numbers may be left out: `1.10` is 1.10.0.
pub fn parse_version(input: &str) -> Result<Version> {
    let bare = input.trim().trim_start_matches(['v', 'V']);
    let (numbers, rest) = bare.split_at(bare.find('-').unwrap_or(bare.len()));
    let zeros = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    // The version names a folder in the CMS, where a name cannot hold the + of build metadata.
    let version = Version::parse(&format!("{numbers}{zeros}{rest}")).ok();
    version.filter(|version| version.build.is_empty()).ok_or_else(|| {
        Problem::invalid_arguments(format!(
            "\"{input:.60}\" is not a pack's version. Write one like 1.2.0 or 2.0.0-beta.1, with \
             no leading zeros and no + part."
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_versions_are_filled_with_zeros() {
        for (input, meant) in
            [("1", "1.0.0"), ("1.10", "1.10.0"), ("v1.2.3", "1.2.3"), ("2.0-rc.1", "2.0.0-rc.1")]
        {
            assert_eq!(parse_version(input).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn what_could_not_name_a_folder_is_refused() {
        for input in ["a", "a/", "../b", "a/b/c", "a/.b", "a/b@", "a/b@1.0.0+5", "a/b@1,0", "é/b"]
        {
            assert!(input.parse::<Reference>().is_err(), "{input}");
        }
    }
}
