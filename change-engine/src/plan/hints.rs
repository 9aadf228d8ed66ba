//! What to lock before a step is planned.

use cms_client::{Locator, RepoPath};

use crate::{journal::Claim, ops::memberships, view::View};

/// Items are named by id or path, as the caller gave them.
pub enum LockHint {
    Item(String),
    Subtree(String),
    Child {
        parent: String,
        name: String,
    },
    /// The place that `item` would have under another name.
    Renamed {
        item: String,
        name: String,
    },
    /// The place that `item` would have in `target`.
    MoveTarget {
        item: String,
        target: String,
    },
    /// The place that a deleted `item` had, and the one that it would have in `target`.
    RestoreTarget {
        item: String,
        target: Option<String>,
    },
    /// A user or a group.
    Identity(String),
    Memberships,
}

impl LockHint {
    /// `None` for an item that cannot be found, which planning then reports.
    pub(super) async fn claims(&self, view: &View) -> Option<Vec<Claim>> {
        let paths = match self {
            Self::Item(item) => return Some(vec![Claim::item(&path_of(item, view).await?)]),
            Self::Identity(input) => {
                let path = match input.parse() {
                    Ok(Locator::Path(path)) if path.is_within(&RepoPath::directory()) => path,
                    _ => view.identity(input).await.ok()?.path?,
                };
                return Some(vec![Claim::item(&path)]);
            }
            Self::Memberships => return Some(vec![memberships()]),
            Self::Subtree(item) => vec![path_of(item, view).await?],
            Self::Child { parent, name } => vec![path_of(parent, view).await?.join(short(name)?)],
            Self::Renamed { item, name } => {
                vec![path_of(item, view).await?.with_name(short(name)?)]
            }
            Self::MoveTarget { item, target } => {
                let (item, target) = futures::join!(path_of(item, view), path_of(target, view));
                vec![target?.join(item?.name())]
            }
            Self::RestoreTarget { item, target } => {
                let home = match item.parse().ok()? {
                    Locator::Id(id) => view.trashed(id).await.ok()?.original_path,
                    Locator::Path(_) => path_of(item, view).await?,
                };
                match target {
                    Some(target) => vec![path_of(target, view).await?.join(home.name()), home],
                    None => vec![home],
                }
            }
        };
        Some(paths.iter().map(Claim::subtree).collect())
    }
}

/// A name is checked when the step is planned. One that is absurdly long is not worth locking.
fn short(name: &str) -> Option<&str> {
    Some(name).filter(|name| name.len() < 2000)
}

async fn path_of(input: &str, view: &View) -> Option<RepoPath> {
    let path = match input.parse().ok()? {
        Locator::Path(path) => path,
        id => view.reader().locate(&id, false).await.ok()??.ok()?.path,
    };
    Some(path).filter(|path| view.scope().contains(path) || path.is_within(&RepoPath::directory()))
}
