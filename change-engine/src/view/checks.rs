//! The checks that planners share.

use cms_client::{Details, Edit, Error, Item, Locator, RepoPath, Schema};
use futures::future::OptionFuture;

use super::View;
use crate::{
    boxed,
    problem::{Problem, Result},
    role::Role,
};

impl View {
    /// An item that a content tool may change, at the revision that the caller expects.
    #[boxed]
    pub async fn content(&self, input: &str, expected_revision: Option<&str>) -> Result<Details> {
        let details = self.details(&input.parse()?).await?;
        self.check_content(&details.item).await?;
        self.check_revision(&details.item, expected_revision)?;
        Ok(details)
    }

    /// An item that a content tool may put something in.
    #[boxed]
    pub async fn container(&self, input: &str) -> Result<Details> {
        self.content(input, None).await
    }

    /// Like [`Self::container`], and asks alongside whether `name` is taken in it.
    #[boxed]
    pub async fn container_for(&self, input: &str, name: &str) -> Result<Details> {
        let ahead = match input.parse() {
            Ok(Locator::Path(path)) if self.scope.contains(&path) => Some(path.join(name)),
            _ => None,
        };
        let ahead = OptionFuture::from(ahead.as_ref().map(|path| self.is_taken(path)));
        self.reading_ahead(self.container(input), ahead).await
    }

    #[boxed]
    pub async fn check_content(&self, item: &Item) -> Result<()> {
        if item.path.is_within(&RepoPath::directory()) || self.is_identity(item).await? {
            return Err(Problem::forbidden(format!(
                "{} belongs to the users and groups, which content tools never change. Use the \
                 user and group tools.",
                item.path
            )));
        }
        Ok(())
    }

    pub fn check_revision(&self, item: &Item, expected: Option<&str>) -> Result<()> {
        match expected.map(str::trim) {
            None => Ok(()),
            // An unset shell variable must not switch the check off.
            Some("") => Err(Problem::invalid_arguments(format!(
                "expectedRevision is empty, and {} exists. Send its revision, or null for no check.",
                item.path
            ))),
            Some(expected) if expected == item.revision => {
                self.pinned.lock().insert(item.id);
                Ok(())
            }
            Some(_) => Err(Problem::stale(&item.path)),
        }
    }

    /// For a write that would make the item at `path`.
    pub fn check_no_revision(&self, path: &RepoPath, expected: Option<&str>) -> Result<()> {
        if expected.is_some_and(|expected| !expected.trim().is_empty()) {
            return Err(Problem::stale_revision(format!(
                "There is nothing at {path} now, so it has no revision. To create it, leave out \
                 expectedRevision."
            )));
        }
        Ok(())
    }

    pub fn check_right(&self, is_held: bool, deed: &str, item: &Item) -> Result<()> {
        if is_held {
            return Ok(());
        }
        Err(Problem::forbidden(format!(
            "Your CMS user may not {deed} {}. Ask an administrator for the permission.",
            item.path
        )))
    }

    pub(crate) fn check_not_held(&self, details: &Details) -> Result<()> {
        match &details.checked_out_to {
            Some(holder) if !holder.is_current_user => Err(Problem::conflict(format!(
                "{} is checked out by {}. Wait for their checkin, or ask an admin for \
                 force_undo_checkout.",
                details.item.path, holder.name
            ))),
            _ => Ok(()),
        }
    }

    /// A CMS may report a right as missing because of a lock, so the lock is looked at first.
    pub(crate) async fn check_can_save(&self, details: &Details, edit: &Edit) -> Result<()> {
        self.check_not_held(details)?;
        self.cms().check_save(&details.item, edit).await?;
        self.check_right(details.rights.save, "change", &details.item)
    }

    /// For taking an item from where it is.
    pub(crate) fn check_can_remove(&self, details: &Details) -> Result<()> {
        let path = &details.item.path;
        if !path.parent().is_some_and(|parent| self.scope().contains(&parent)) {
            return Err(Problem::forbidden(format!(
                "{path} is one of your roots, so you cannot move or delete it."
            )));
        }
        self.check_not_held(details)?;
        self.check_right(details.rights.delete, "move or delete", &details.item)
    }

    #[boxed]
    pub async fn check_type_is_known(&self, type_name: &str) -> Result<()> {
        let find = |schema: &Schema| {
            schema.get(type_name).map(drop).ok_or_else(|| Error::hidden_type(type_name))
        };
        self.look_up(find).await
    }

    /// Destroying takes the admin role, and proof that the caller has seen what is destroyed.
    pub fn check_may_destroy(&self, expected_revision: Option<&str>) -> Result<()> {
        self.actor.role().require(Role::Admin, "permanent")?;
        expected_revision.map(drop).ok_or_else(|| {
            Problem::invalid_arguments(
                "permanent needs expectedRevision. Read the item, and send its revision.",
            )
        })
    }
}
