//! The checks that planners share.

use cms_client::{
    ContentType, Details, Error, Fields, Item, RepoPath, Schema, check_new_path, suggestion,
};

use crate::{
    Problem, Result, Role,
    catalog::needs_role,
    changes::View,
    scope::{IdentityKind, Scope},
};

impl View {
    /// An item that a content tool may change, at the revision that the caller expects.
    pub async fn content(&self, typed: &str, expected_revision: Option<&str>) -> Result<Details> {
        let details = self.details(&typed.parse()?).await?;
        self.check_content(&details.item).await?;
        self.check_revision(&details.item, expected_revision)?;
        Ok(details)
    }

    /// An item that a content tool may put something in.
    pub async fn container(&self, typed: &str) -> Result<Details> {
        self.content(typed, None).await
    }

    pub async fn check_content(&self, item: &Item) -> Result<()> {
        if item.path.is_within(&Scope::directory()) || self.is_identity(item).await? {
            return Err(Problem::forbidden(format!(
                "{} belongs to the users and groups, which content tools never change. Use the \
                 user and group tools.",
                item.path
            )));
        }
        Ok(())
    }

    pub fn check_values(&self, content_type: &ContentType, fields: &Fields) -> Result<()> {
        Ok(self.cms().check_values(content_type, fields)?)
    }

    pub fn check_revision(&self, item: &Item, expected: Option<&str>) -> Result<()> {
        if expected.is_some_and(|expected| expected.trim() != item.revision) {
            return Err(Problem::stale_revision(format!(
                "{} has changed since that revision. Read it again, see whether your change \
                 still fits, and send the new revision.",
                item.path
            )));
        }
        Ok(())
    }

    /// For a write that would make the item at `path`.
    pub fn check_no_revision(&self, path: &RepoPath, expected: Option<&str>) -> Result<()> {
        if expected.is_some() {
            return Err(Problem::stale_revision(format!(
                "There is nothing at {path} now, so it has no revision. To create it, leave out \
                 expectedRevision."
            )));
        }
        Ok(())
    }

    pub async fn identity_of_kind(&self, typed: &str, kind: IdentityKind) -> Result<Details> {
        let details = self.identity_details(&self.identity_among(typed, &[kind]).await?).await?;
        let (item, type_name) = (&details.item, kind.type_name);
        if item.type_name != type_name
            && !self.schema().await?.get_or_base(&item.type_name).is_a(type_name)
        {
            return Err(Problem::invalid_arguments(format!("{} is not a {type_name}.", item.path)));
        }
        Ok(details)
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

    pub fn check_not_held(&self, details: &Details) -> Result<()> {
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
    pub fn check_can_save(&self, details: &Details) -> Result<()> {
        self.check_not_held(details)?;
        self.check_right(details.rights.save, "change", &details.item)
    }

    /// For taking an item from where it is.
    pub fn check_can_remove(&self, details: &Details) -> Result<()> {
        let path = &details.item.path;
        if !path.parent().is_some_and(|parent| self.scope().contains(&parent)) {
            return Err(Problem::forbidden(format!(
                "{path} is one of your roots, so you cannot move or delete it."
            )));
        }
        self.check_not_held(details)?;
        self.check_right(details.rights.delete, "move or delete", &details.item)
    }

    pub async fn check_free(&self, path: &RepoPath) -> Result<()> {
        check_new_path(path)?;
        if self.is_taken(path).await? {
            return Err(Problem::conflict(format!("{path} exists already. Choose another name.")));
        }
        Ok(())
    }

    pub async fn check_type_is_known(&self, type_name: &str) -> Result<()> {
        let find = |schema: &Schema| {
            schema.get(type_name).map(drop).ok_or_else(|| Error::hidden_type(type_name))
        };
        self.scope().look_up(find).await
    }

    /// For putting an item of this type in `parent`.
    pub async fn check_can_add(&self, parent: &Details, type_name: &str) -> Result<()> {
        self.check_right(parent.rights.add, "add to", &parent.item)?;
        self.check_type_is_known(type_name).await?;
        let allowed = self.child_types(&parent.item).await?;
        if allowed.iter().any(|name| name == type_name) {
            return Ok(());
        }
        let hint = suggestion("", allowed.iter().map(String::as_str));
        Err(Problem::invalid_arguments(format!(
            "{} cannot hold the type {type_name}. {hint}",
            parent.item.path
        )))
    }

    /// Destroying takes the admin role, and proof that the caller has seen what is destroyed.
    pub fn check_may_destroy(&self, expected_revision: Option<&str>) -> Result<()> {
        let role = self.caller().role();
        if role < Role::Admin {
            return Err(needs_role("permanent", Role::Admin, role));
        }
        expected_revision.map(drop).ok_or_else(|| {
            Problem::invalid_arguments(
                "permanent needs expectedRevision. Read the item, and send its revision.",
            )
        })
    }
}
