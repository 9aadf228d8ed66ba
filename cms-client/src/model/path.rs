//! Paths and ids, parsed once at the edge.

use std::{fmt, hash, str::FromStr};

use formats::text::unicode_forms;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub type Id = u32;

pub(super) const MAX_PATH_CHARS: usize = 450;
const FORBIDDEN: &str = "$&+\\,/:;=?@\"<>#%{}|^~[]'’`*";

/// An absolute path with no `.`, `..` or empty segment. Paths compare without letter case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn root() -> Self {
        Self::stored("/Root")
    }

    /// Where deleted items lie.
    pub fn trash() -> Self {
        Self::stored("/Root/Trash")
    }

    /// Where users and groups are kept, unless they belong to a workspace.
    pub fn directory() -> Self {
        Self::stored("/Root/IMS")
    }

    /// Where a new user or group goes, unless another place is named.
    pub fn default_domain() -> Self {
        Self::stored("/Root/IMS/Public")
    }

    /// Where a CMS may keep a folder for each user.
    pub fn profiles() -> Self {
        Self::stored("/Root/Profiles")
    }

    pub fn is_in_trash(&self) -> bool {
        self.is_within(&Self::trash())
    }

    /// A path as the CMS itself gave it.
    pub fn stored(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form in which equal paths are equal strings.
    pub fn key(&self) -> String {
        self.0.to_lowercase()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(_, name)| name)
    }

    pub fn parent(&self) -> Option<Self> {
        let (parent, _) = self.0.rsplit_once('/')?;
        (!parent.is_empty()).then(|| Self::stored(parent))
    }

    /// This path, its parent, and so on up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The names that lead from `ancestor` down to this path, which must lie within it.
    pub(crate) fn names_below(&self, ancestor: &Self) -> impl Iterator<Item = &str> + use<'_> {
        self.0.split('/').skip(ancestor.0.split('/').count())
    }

    /// The parent, where the root counts as its own.
    pub fn folder(&self) -> Self {
        self.parent().unwrap_or_else(Self::root)
    }

    /// The path of a child. A name that a user typed must have passed [`super::check_name`].
    pub fn join(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }

    /// This path with another last segment.
    pub fn with_name(&self, name: &str) -> Self {
        let parent = self.0.rsplit_once('/').map_or("", |(parent, _)| parent);
        Self(format!("{parent}/{name}"))
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn is_within(&self, ancestor: &Self) -> bool {
        // Nearly always, both are spelled as the CMS has them.
        if self.0.strip_prefix(&ancestor.0).is_some_and(|rest| rest.starts_with('/')) {
            return true;
        }
        let mut own = self.0.split('/');
        ancestor.0.split('/').all(|theirs| own.next().is_some_and(|ours| same_name(ours, theirs)))
    }

    pub fn is_within_any(&self, ancestors: &[Self]) -> bool {
        ancestors.iter().any(|ancestor| self.is_within(ancestor))
    }

    /// The other paths that read the same, with the accents of some names in another Unicode form.
    pub fn other_forms(&self) -> Vec<Self> {
        const MOST_MIXED: usize = 16;
        if self.0.is_ascii() {
            return Vec::new();
        }
        let mut mixed = vec![Self::stored("")];
        for name in self.0.split('/').skip(1) {
            let forms = unicode_forms(name);
            mixed = mixed.iter().flat_map(|it| forms.iter().map(|name| it.join(name))).collect();
            mixed.truncate(MOST_MIXED);
        }
        let alike = unicode_forms(&self.0).into_iter().map(Self);
        let missing: Vec<_> = alike.filter(|it| !mixed.contains(it)).collect();
        mixed.into_iter().skip(1).chain(missing).collect()
    }

    /// Where this path ends up when `from` becomes `to`, if it lies within `from`.
    pub fn rebased(&self, from: &Self, to: &Self) -> Option<Self> {
        let rest = self.names_below(from);
        self.is_within(from).then(|| rest.fold(to.clone(), |path, name| path.join(name)))
    }
}

pub(super) fn is_forbidden(character: char) -> bool {
    character.is_control() || FORBIDDEN.contains(character)
}

/// Refuses what no stored item is named.
pub(super) fn check_segment(name: &str) -> Result<()> {
    let refuse = |why: &str| Err(Error::invalid(format!("The name {name:?} {why}.")));
    if let Some(character) = name.chars().find(|character| is_forbidden(*character)) {
        return refuse(&format!("holds {character:?}. Names hold none of {FORBIDDEN}"));
    }
    if name.trim() != name || name.ends_with('.') {
        return refuse("starts or ends with a space, or ends with a dot. Leave that out");
    }
    Ok(())
}

fn same_name(a: &str, b: &str) -> bool {
    let is_ascii = || a.is_ascii() && b.is_ascii();
    a.eq_ignore_ascii_case(b) || (!is_ascii() && a.to_lowercase() == b.to_lowercase())
}

impl FromStr for RepoPath {
    type Err = Error;

    /// Reads a path as people type it: a missing first slash, or a doubled or final one, is fine.
    fn from_str(input: &str) -> Result<Self> {
        if input.chars().nth(MAX_PATH_CHARS).is_some() {
            return Err(Error::invalid(format!("A path has {MAX_PATH_CHARS} characters at most.")));
        }
        let mut segments = input.trim().split('/').filter(|segment| !segment.is_empty());
        if !segments.next().is_some_and(|first| first.eq_ignore_ascii_case("Root")) {
            return Err(Error::invalid(format!(
                "{input:?} is not a path. A path starts with /Root, as in /Root/Content."
            )));
        }
        let mut path = Self::root();
        for segment in segments {
            if segment == "." || segment == ".." {
                return Err(Error::forbidden(format!(
                    "A path may not hold {segment:?}, which could lead outside your roots. \
                     Give the full path."
                )));
            }
            check_segment(segment)?;
            path.0.push('/');
            path.0.push_str(segment);
        }
        Ok(path)
    }
}

impl PartialEq for RepoPath {
    fn eq(&self, other: &Self) -> bool {
        same_name(&self.0, &other.0)
    }
}

impl Eq for RepoPath {}

impl hash::Hash for RepoPath {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The way to one item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Locator {
    Id(Id),
    Path(RepoPath),
}

impl FromStr for Locator {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self> {
        let input = input.trim();
        if input.is_empty() || !input.bytes().all(|byte| byte.is_ascii_digit()) {
            return input.parse().map(Self::Path);
        }
        // Ids are positive 32-bit numbers, so no item has any other.
        let id = input.parse::<i32>().ok().filter(|id| *id > 0);
        id.map(|id| Self::Id(id.unsigned_abs()))
            .ok_or_else(|| Error::no_item(format_args!("{input:.20}")))
    }
}

impl From<Id> for Locator {
    fn from(id: Id) -> Self {
        Self::Id(id)
    }
}

impl From<RepoPath> for Locator {
    fn from(path: RepoPath) -> Self {
        Self::Path(path)
    }
}

impl From<&RepoPath> for Locator {
    fn from(path: &RepoPath) -> Self {
        Self::Path(path.clone())
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(formatter),
            Self::Path(path) => path.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn path(input: &str) -> RepoPath {
        input.parse().unwrap()
    }

    #[test]
    fn typed_paths_are_tidied() {
        assert_eq!(path(" root//Content/É f(1)/ ").as_str(), "/Root/Content/É f(1)");
    }

    #[test]
    fn segments_that_could_leave_a_subtree_are_refused() {
        for (input, kind) in [
            ("/Root/Content/../IMS", ErrorKind::Forbidden),
            ("/Root/Content/%2E%2E/IMS", ErrorKind::Invalid),
            ("/Root/Content/a')/Delete", ErrorKind::Invalid),
            ("/Root/Content\\..\\IMS", ErrorKind::Invalid),
            ("/Other", ErrorKind::Invalid),
        ] {
            assert_eq!(input.parse::<RepoPath>().unwrap_err().kind, kind, "{input}");
        }
    }

    #[test]
    fn a_subtree_ends_at_a_segment_and_ignores_case() {
        assert!(path("/Root/Content/ÉQUIPE/a").is_within(&path("/root/content/équipe")));
        assert!(!path("/Root/Content2").is_within(&path("/Root/Content")));
        assert!(!path("/Root").is_within(&path("/Root/Content")));
    }

    #[test]
    fn rebasing_follows_a_move() {
        let moved = path("/Root/a/b/c").rebased(&path("/Root/A"), &path("/Root/x/y"));
        assert_eq!(moved.unwrap().as_str(), "/Root/x/y/b/c");
        assert_eq!(path("/Root/ab").rebased(&path("/Root/a"), &path("/Root/x")), None);
    }

    #[test]
    fn digits_are_an_id() {
        assert_eq!(" 1404 ".parse(), Ok(Locator::Id(1404)));
        assert_eq!("99999999999".parse::<Locator>().unwrap_err().kind, ErrorKind::NotFound);
    }
}
