//! Versions, check-outs and approval.

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::{
    Sensenet,
    http::{Resource, parse},
    items::{Row, Rows, check_plain_text, value},
    types::Catalog,
};
use crate::{
    Action, Content, Edit, FieldKind, Id, Item, Modes, Page, Paging, Policy, Position, RepoPath,
    Result, Select, Value, Version, Versions,
};

#[async_trait]
impl Versions for Sensenet {
    async fn inherited_modes(&self, item: Id) -> Result<Modes> {
        let [versioning, approval] = Modes::PASSED_DOWN;
        let select = format!("Path,Version,{versioning},{approval}");
        let body = self.api.get(&Resource::id(item).member("Ancestors").select(&select)).await?;
        // A mode reads as 0 where it is inherited, so the nearest ancestor with another decides.
        let (mut modes, mut unread) = (Modes::default(), None);
        for ancestor in Rows::in_reply(&body)?.results {
            let path: RepoPath = ancestor.require("Path")?;
            if !ancestor.is_opened() {
                unread = Some(path);
                break;
            }
            let options = [ancestor.choice(versioning)?, ancestor.choice(approval)?];
            modes = modes.or(Modes::from_options(options.each_ref().map(Option::as_deref)));
            unread = Some(path.folder());
        }
        // Only administrators can open the root, where no site switches these modes on.
        Ok(if unread == Some(RepoPath::root()) {
            modes.or(Policy::default().into())
        } else {
            modes
        })
    }

    async fn may_approve(&self, item: Id) -> Result<bool> {
        let question = Resource::id(item).member("HasPermission").with("permissions", "Approve");
        match self.api.get_if_allowed(&question).await? {
            Some(answer) => parse(&answer),
            // That takes SeePermissions. Without it, a user learns only of the entries that name it.
            None => self.own_entries_allow(item, "Approve").await,
        }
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
        // sensenet keeps an item's own modes, but would put back those that it passed down.
        if item.size.is_none() {
            let old = self.get(&item.id.into(), &Select::Content, Some(version)).await?;
            let passed_down = |item: &Item| Modes::of(&item.fields, Modes::PASSED_DOWN);
            if passed_down(&old) != passed_down(item) {
                return self.save_values_of(old, item).await;
            }
        }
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
            Action::Unpublish | Action::Submit | Action::Schedule => {
                return Err(crate::Error::unsupported("sensenet does not have that action."));
            }
        };
        self.save_by(item, name, arguments).await
    }
}

impl Sensenet {
    async fn save_by(&self, item: &Item, action: &'static str, arguments: Json) -> Result<Item> {
        let catalog = self.catalog().await?;
        let options = catalog.projection(&Select::Content);
        let resource = Resource::id(item.id).member(action).with_encoded(&options);
        self.wait_to_save(item).await;
        let reply = self.api.post(&resource, arguments).await?;
        self.saved_item(&reply, &catalog).await
    }

    /// sensenet forces only someone else's check-out.
    async fn undoing_action(&self, item: &Item) -> Result<&'static str> {
        let holder = self.read_details(&item.id.into()).await?.checked_out_to;
        let is_own = holder.is_some_and(|holder| holder.is_current_user);
        Ok(if is_own { "UndoCheckOut" } else { "ForceUndoCheckOut" })
    }

    /// Saves the values that `old` has in the versioned fields, apart from the modes.
    async fn save_values_of(&self, old: Item, item: &Item) -> Result<Item> {
        let schema = self.schema().await?;
        let definitions = schema.get_or_base(&item.type_name).fields.iter();
        let names = definitions
            .filter(|field| field.is_content() && !field.read_only && !field.is_unversioned)
            .map(|field| &field.name)
            .filter(|name| !Modes::is_field(name))
            .filter(|name| {
                (old.field(name), old.native.get(*name))
                    != (item.field(name), item.native.get(*name))
            });
        let fields = names.map(|name| (name.clone(), old.field(name).clone())).collect();
        self.update(item, &Edit { fields, native: old.native, ..Edit::default() }).await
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
