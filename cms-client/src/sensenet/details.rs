//! An item with its user's rights. An ordinary editor may not ask sensenet for its permissions,
//! but every item lists its operations, and marks those that the user lacks a permission for.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    Sensenet,
    http::Resource,
    items::{Row, if_readable, row_of},
    search::IndexQuery,
    types::{Catalog, projection},
};
use crate::{Details, Holder, Id, Locator, Result, Rights, Select};

/// The user that sensenet shows in place of one that the caller may not see.
const SOMEBODY: Id = 10;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Operation {
    name: String,
    forbidden: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct User {
    id: Id,
    name: String,
}

impl Sensenet {
    pub(super) async fn read_details(&self, item: &Locator) -> Result<Details> {
        let catalog = self.catalog().await?;
        match self.api.get(&Resource::item(item)?.with_encoded(&options(&catalog))).await {
            Ok(body) => self.details_in(&row_of(item, &body)?, &catalog).await,
            Err(failure) => Err(self.cause_of(failure, item).await),
        }
    }

    pub(super) async fn read_many_details(&self, items: &[Locator]) -> Result<Vec<Details>> {
        let catalog = self.catalog().await?;
        let replies = self.fetch(items, IndexQuery::with_trash, &options(&catalog)).await?;
        let mut all = Vec::new();
        for row in replies.rows()? {
            all.extend(if_readable(self.details_in(&row, &catalog).await)?);
        }
        Ok(all)
    }

    async fn details_in(&self, row: &Row<'_>, catalog: &Arc<Catalog>) -> Result<Details> {
        Ok(Details {
            item: self.item_in(row, catalog, &Select::Content, None).await?,
            rights: rights(&row.get::<Vec<_>>("Actions")?.unwrap_or_default()),
            checked_out_to: holder(row, catalog)?,
        })
    }
}

fn options(catalog: &Catalog) -> String {
    projection::extended(
        &catalog.projection(&Select::Content),
        "Actions/Name,Actions/Forbidden,CheckedOutTo/Id,CheckedOutTo/Name",
        "Actions,CheckedOutTo",
    )
}

fn rights(operations: &[Operation]) -> Rights {
    let named = |name: &'static str| operations.iter().filter(move |each| each.name == name);
    // These are listed only in a state that allows them.
    let is_offered = |name| operations.is_empty() || named(name).any(|each| !each.forbidden);
    // What sensenet does not report is left for it to refuse.
    let is_not_denied = |name| named(name).next().is_none() || is_offered(name);
    Rights {
        // Each of these two takes exactly that permission, on an item of any type.
        save: is_not_denied("FinalizeContent"),
        add: is_not_denied("Upload"),
        delete: is_not_denied("Delete"),
        delete_children: is_not_denied("Delete"),
        publish: is_offered("Publish"),
        approve: is_offered("Approve"),
        force_undo_checkout: is_offered("ForceUndoCheckOut"),
        restore_version: is_not_denied("RestoreVersion"),
        set_permissions: is_not_denied("SetPermissions"),
    }
}

fn holder(row: &Row<'_>, catalog: &Catalog) -> Result<Option<Holder>> {
    if row.get("Locked")? != Some(true) {
        return Ok(None);
    }
    Ok(Some(match row.get::<User>("CheckedOutTo")?.filter(|user| user.id != SOMEBODY) {
        Some(User { id, name }) => Holder { name, is_current_user: id == catalog.user.id },
        None => Holder { name: "another user".to_owned(), is_current_user: false },
    }))
}
