//! Matches what a read of many items gave with what was asked for.

use std::collections::{HashMap, HashSet};

use super::{Id, Locator, RepoPath};

/// For each of `asked`, its entry in `found`. A CMS that sorts new files into folders of its own also
/// finds each at the path that it was written to, which has the same name, further up.
pub fn answers<'a, T>(
    asked: &[Locator],
    found: &'a [T],
    place: impl Fn(&T) -> (Id, &RepoPath),
) -> Vec<Option<&'a T>> {
    let (wanted, mut by_locator) = (HashSet::<&Locator>::from_iter(asked), HashMap::new());
    for each in found {
        let (id, path) = place(each);
        let own = [Locator::from(id), path.into()];
        if !own.iter().any(|it| wanted.contains(it)) {
            for folder in path.ancestors().skip(2) {
                by_locator.entry(folder.join(path.name()).into()).or_insert(each);
            }
        }
        by_locator.extend(own.map(|locator| (locator, each)));
    }
    asked.iter().map(|locator| by_locator.get(locator).copied()).collect()
}
