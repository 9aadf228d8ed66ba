//! Versions, check-outs and approval.

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::{
    Sensenet,
    http::Resource,
    items::{Row, Rows, check_plain_text, value},
    types::Catalog,
};
use crate::{
    Action, FieldKind, Id, Item, Modes, Page, Paging, Policy, Position, Result, Select, Value,
    Version, Versions,
};

#[async_trait]
impl Versions for Sensenet {
    async fn policy(&self, item: &Item) -> Result<Policy> {
        self.modes_in_force(item.id, Modes::OWN).await
    }

    async fn child_policy(&self, parent: &Item) -> Result<Policy> {
        self.modes_in_force(parent.id, Modes::PASSED_DOWN).await
    }

    async fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>> {
        let catalog = self.catalog().await?;
        let names = ["VersionModifiedBy", "CheckInComments", "RejectReason"];
        let select = Select::Named(names.map(String::from).into());
        let resource =
            Resource::id(item).member("Versions").with_encoded(&catalog.projection(&select));
        let body = self.api.get(&resource).await?;
        let rows = Rows::in_reply(&body)?.results;
        let skip = if let Position::Offset(offset) = paging.position { offset as usize } else { 0 };
        let mut items = Vec::new();
        for row in rows.iter().rev().skip(skip).take(paging.limit as usize) {
            let mut version = self.item_in(row, &catalog, &select, None).await?;
            if let Some(author) = version.fields.remove("VersionModifiedBy") {
                version.fields.insert("ModifiedBy".to_owned(), author);
            }
            items.push(as_of_its_own_save(version, row, &catalog)?);
        }
        let passed = skip + items.len();
        let next = (passed < rows.len()).then_some(Position::Offset(passed as u32));
        Ok(Page { items, total: rows.len() as u64, next })
    }

    async fn restore_version(&self, item: &Item, version: Version) -> Result<Item> {
        self.save_by(item, "RestoreVersion", json!({"version": format!("V{version}")})).await
    }

    async fn change_state(
        &self,
        item: &Item,
        action: Action,
        comment: Option<String>,
    ) -> Result<Item> {
        let comment = comment.unwrap_or_default();
        check_plain_text("a comment", &comment)?;
        let (name, arguments) = match action {
            Action::Checkout => ("CheckOut", json!({})),
            Action::Checkin => ("CheckIn", json!({"checkInComments": comment})),
            Action::UndoCheckout => ("UndoCheckOut", json!({})),
            Action::ForceUndoCheckout => (self.undoing_action(item).await?, json!({})),
            Action::Publish => ("Publish", json!({})),
            Action::Approve => ("Approve", json!({})),
            Action::Reject => ("Reject", json!({"rejectReason": comment})),
        };
        self.save_by(item, name, arguments).await
    }
}

impl Sensenet {
    async fn save_by(&self, item: &Item, action: &'static str, arguments: Json) -> Result<Item> {
        let catalog = self.catalog().await?;
        let options = catalog.projection(&Select::Content);
        let resource = Resource::id(item.id).member(action).with_encoded(&options);
        self.clock.pass(item.modified_at).await;
        let reply = self.api.post(&resource, arguments).await?;
        self.saved_item(&reply, &catalog).await
    }

    /// sensenet forces only someone else's check-out.
    async fn undoing_action(&self, item: &Item) -> Result<&'static str> {
        let holder = self.read_details(&item.id.into()).await?.checked_out_to;
        let is_own = holder.is_some_and(|holder| holder.is_current_user);
        Ok(if is_own { "UndoCheckOut" } else { "ForceUndoCheckOut" })
    }

    /// A mode reads as 0 where it is inherited, so the nearest ancestor with another decides.
    /// One that the user may not open counts as inheriting.
    async fn modes_in_force(&self, item: Id, own_fields: [&str; 2]) -> Result<Policy> {
        let itself = Resource::id(item).select(&own_fields.join(","));
        let ancestors =
            Resource::id(item).member("Ancestors").select(&Modes::PASSED_DOWN.join(","));
        let (itself, ancestors) =
            futures::try_join!(self.api.get(&itself), self.api.get(&ancestors))?;
        let (itself, ancestors) = (Row::in_reply(&itself)?, Rows::in_reply(&ancestors)?.results);
        let modes_in = |row: &Row<'_>, [versioning, approval]: [&str; 2]| -> Result<Modes> {
            let (versioning, approval) = (row.choice(versioning)?, row.choice(approval)?);
            Ok(Modes::from_options([versioning.as_deref(), approval.as_deref()]))
        };
        let mut modes = modes_in(&itself, own_fields)?;
        for ancestor in &ancestors {
            modes = modes.or(modes_in(ancestor, Modes::PASSED_DOWN)?);
        }
        Ok(modes.over(Policy::default()))
    }
}

/// `ModificationDate` is that of the item's latest save, whichever version is read.
pub(super) fn as_of_its_own_save(mut item: Item, row: &Row<'_>, catalog: &Catalog) -> Result<Item> {
    if let Value::Date(saved_at) =
        value(row, "VersionModificationDate", FieldKind::DateTime, catalog)?
    {
        item.modified_at = saved_at;
    }
    Ok(item)
}
