//! Telling from the CMS what became of a request.

use cms_client::{
    Authorship, FieldKind, Id, Item, Listing, RepoPath, Select, Sort, Version, field::MODIFIED_AT,
};
use jiff::Timestamp;

use crate::{
    problem::{Found, Result},
    view::View,
};

const SIBLINGS_SEARCHED: u32 = 50;

/// What is known of a request that got no answer.
pub(crate) struct Trace<'a> {
    /// The item as this change last saw it.
    pub before: &'a Item,
    /// The CMS user that sent it.
    pub user: Id,
    /// By the CMS's clock.
    pub sent_at: Timestamp,
    pub view: &'a View,
}

impl Trace<'_> {
    pub async fn read(&self, item: impl Into<cms_client::Locator>) -> Result<Option<Item>> {
        self.view.cms().get(&item.into(), &Select::Content, None).await.in_reach()
    }

    /// Whether the request, or another of the same user since, made `item`.
    pub fn made(&self, item: &Item) -> bool {
        self.may_be_own(item, |it| it.created_by == self.user && it.created_at >= self.sent_at)
    }

    /// Whether the request, or another of the same user since, was the last to save `item`.
    pub fn saved(&self, item: &Item) -> bool {
        !is_unsaved(item, self.before) && self.may_be_own(item, |it| it.saved_by == self.user)
    }

    /// Where the CMS records no authors, the caller's comparison of the values must do.
    fn may_be_own(&self, item: &Item, is_own: impl Fn(Authorship) -> bool) -> bool {
        item.authorship.map_or(!self.view.scope().capabilities().records_authors, is_own)
    }

    /// For a request that was to make an item at `path`, where there is none. Someone may have
    /// renamed it.
    pub async fn new_item_missing(&self, path: &RepoPath) -> Result<Evidence> {
        let sort = Sort::new(MODIFIED_AT, FieldKind::DateTime, true)?;
        let newest =
            Listing { sort: Some(sort), ..Listing::first(SIBLINGS_SEARCHED, Select::Content) };
        let siblings =
            self.view.cms().children(&path.folder().into(), &[RepoPath::root()], &newest).await;
        let may_be_it = |item: &Item| {
            item.type_name == self.before.type_name
                && self.made(item)
                && item.authorship.is_some_and(|it| it.saved_by != self.user)
        };
        let is_renamed = siblings.in_reach()?.is_some_and(|page| page.items.iter().any(may_be_it));
        Ok(if is_renamed { Evidence::Unclear } else { Evidence::Absent })
    }

    /// Whether someone else's save may have covered the request's, so that old values prove nothing.
    pub fn may_be_overwritten(&self, item: &Item) -> bool {
        let is_only_save = item.version != self.before.version
            && version_between(self.before.version, item.version).is_none();
        let is_theirs = item.authorship.is_none_or(|it| it.saved_by != self.user);
        is_theirs && !is_only_save && !is_unsaved(item, self.before)
    }
}

/// What reading the CMS shows of a request.
pub(crate) enum Evidence {
    Applied(Box<Item>),
    /// It has begun to make this item, and has not finished.
    Begun(Box<Item>),
    /// Nothing of it is there.
    Absent,
    /// Someone else's work hides it, or it leaves nothing to read.
    Unclear,
}

impl Evidence {
    pub fn of(item: Item, is_applied: bool, is_absent: bool) -> Self {
        match (is_applied, is_absent) {
            (true, _) => Self::Applied(Box::new(item)),
            (_, true) => Self::Absent,
            _ => Self::Unclear,
        }
    }
}

/// Whether nobody has saved the item between two readings of it.
pub(crate) fn is_unsaved(now: &Item, then: &Item) -> bool {
    match now.path.as_str() == then.path.as_str() && !then.revision.is_empty() {
        true => now.revision == then.revision,
        // A revision changes with the path too.
        false => {
            (now.modified_at, now.version, now.state)
                == (then.modified_at, then.version, then.state)
        }
    }
}

/// The last version that someone else must have saved, if one save cannot lead from `before` to `now`.
pub(crate) fn version_between(before: Version, now: Version) -> Option<Version> {
    let Version { major, minor } = before;
    let next = [
        Version { major, minor: minor.saturating_add(1) },
        Version { major: major.saturating_add(1), minor: 0 },
    ];
    match now {
        _ if now <= before || next.contains(&now) => None,
        Version { major, minor: 0 } => Some(Version { major: major - 1, minor: 0 }),
        Version { major, minor } => Some(Version { major, minor: minor - 1 }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_was_skipped_is_named() {
        let between = |before: &str, now: &str| {
            version_between(before.parse().unwrap(), now.parse().unwrap()).map(|it| it.to_string())
        };
        for (before, now) in [("1.0", "1.0"), ("0.1", "0.2"), ("0.4", "1.0"), ("2.0", "1.0")] {
            assert_eq!(between(before, now), None, "{before} {now}");
        }
        for (before, now, skipped) in
            [("0.1", "0.3", "0.2"), ("1.0", "3.0", "2.0"), ("0.1", "1.1", "1.0")]
        {
            assert_eq!(between(before, now).as_deref(), Some(skipped));
        }
    }
}
