//! Users and groups.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::{
    Sensenet,
    http::{Body, Resource, after_write},
    items::{ItemHead, Rows, check_plain_text, if_readable, value},
    search::{IndexQuery, Order},
    types::{Catalog, projection},
};
use crate::{Condition, Error, Id, Identities, Item, Link, Listing, Page, Result, Value, field};

const BUILT_IN_ADMIN: Id = 1;
const BUILT_IN_ADMINISTRATORS: Id = 7;

#[async_trait]
impl Identities for Sensenet {
    async fn is_administrator(&self) -> Result<bool> {
        let user = self.api.current_user().await?.id;
        if user == BUILT_IN_ADMIN {
            return Ok(true);
        }
        // The Public domain has a group of this name too, with all rights on the content.
        let holds_administrators = |group: &Link| {
            let name = group.path.as_ref().map_or("", |path| path.name());
            group.id == BUILT_IN_ADMINISTRATORS || name.eq_ignore_ascii_case("Administrators")
        };
        // An administrator can always read its own groups.
        Ok(if_readable(self.groups_of(user).await)?.iter().flatten().any(holds_administrators))
    }

    async fn find_identities(
        &self,
        text: Option<String>,
        group: Option<Id>,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let catalog = self.catalog().await?;
        let order = self.order(Vec::from_iter(listing.sort.clone()), false, &catalog).await?;
        let any_of = Condition::naming(text.as_deref());
        if let Some(group) = group {
            return self.members(group, &any_of, &order, listing, &catalog).await;
        }
        let mut filter = IndexQuery::new("TypeIs:(User Group)");
        if !any_of.is_empty() {
            filter.require_any(&any_of, &catalog)?;
        }
        self.page(&filter, &order, listing, &catalog).await
    }

    async fn groups_of(&self, identity: Id) -> Result<Vec<Link>> {
        let resource = Resource::id(identity).member("GetParentGroups").with("directOnly", false);
        let mut groups = self.links(&resource, None).await?;
        groups.sort_by_key(|group| group.id);
        groups.dedup();
        Ok(groups)
    }

    async fn change_members(&self, group: Id, add: &[Id], remove: &[Id]) -> Result<()> {
        // sensenet stores a member as often as it is added, and takes one out for each mention.
        let members = self.links(&Resource::id(group).member("Members"), None).await?;
        let members: Vec<Id> = members.iter().map(|member| member.id).collect();
        let mut leaving: Vec<Id> =
            members.iter().copied().filter(|id| remove.contains(id)).collect();
        leaving.extend(remove.iter().filter(|id| !members.contains(id)));
        let mut joining = Vec::new();
        for id in add {
            if !members.contains(id) && !remove.contains(id) && !joining.contains(id) {
                joining.push(*id);
            }
        }
        let mut has_written = false;
        for (action, ids) in [("AddMembers", joining), ("RemoveMembers", leaving)] {
            if !ids.is_empty() {
                self.api.clock().pass_one_tick().await;
                let resource = Resource::id(group).member(action);
                let done = self.api.post(&resource, json!({"contentIds": ids})).await;
                done.map_err(|error| if has_written { after_write(error) } else { error })?;
                has_written = true;
            }
        }
        Ok(())
    }

    async fn set_password(&self, user: Id, password: &SecretString) -> Result<()> {
        check_plain_text("a password", password.expose_secret())?;
        self.check_is_user(user).await?;
        self.api.clock().pass_one_tick().await;
        let body = Body::Json(json!({"Password": password.expose_secret()}));
        self.api.write(Method::PATCH, &Resource::id(user).select("Id"), body).await.map(drop)
    }

    async fn revoke_keys(&self, user: Id) -> Result<()> {
        self.check_is_user(user).await?;
        self.api.post(&Resource::id(user).member("DeleteApiKeys"), json!({})).await.map(drop)
    }
}

impl Sensenet {
    /// Another item would ignore a password, and on the root, DeleteApiKeys ends everyone's keys.
    async fn check_is_user(&self, id: Id) -> Result<()> {
        let ItemHead { type_name, .. } = self.located(&id.into()).await?;
        if type_name == "User" || self.catalog().await?.schema.get_or_base(&type_name).is_a("User")
        {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "The item {id} is not a user. find_users gives those that are."
        )))
    }

    /// The items in a list. With `arguments`, it is the result of a function that takes them.
    pub(super) async fn links(
        &self,
        list: &Resource,
        arguments: Option<&serde_json::Value>,
    ) -> Result<Vec<Link>> {
        let (catalog, list) = (self.catalog().await?, list.clone().select("Id,Path,Type"));
        let body = match arguments {
            Some(arguments) => self.api.ask(&list, arguments).await?,
            None => self.api.get(&list).await?,
        };
        let rows = Rows::in_reply(&body)?.results;
        rows.iter().map(|row| Ok(ItemHead::in_row(row)?.link(&catalog))).collect()
    }

    /// The index does not know a user's groups, so the members are filtered and sorted here.
    async fn members(
        &self,
        group: Id,
        any_of: &[Condition],
        order: &Order,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let sort = listing.sort.as_ref();
        let fields = ["Path", "Type", "Version"].into_iter().chain(field::NAMING);
        let options = projection::keys(fields.chain(sort.map(|sort| &*sort.field)), |_| false);
        let resource = Resource::id(group).member("Members").with_encoded(&options);
        let body = self.api.get(&resource).await?;
        let mut keys = BTreeMap::new();
        for row in Rows::in_reply(&body)?.results.iter().filter(|row| row.is_opened()) {
            let member = ItemHead::in_row(row)?.link(catalog);
            let mut is_hit = any_of.is_empty();
            for condition in any_of {
                is_hit |=
                    condition.holds_for(&value(row, &condition.field, condition.kind, catalog)?);
            }
            if is_hit && member.is_identity {
                let key = sort.map(|sort| value(row, &sort.field, sort.kind, catalog));
                keys.insert(member.id, key.transpose()?.map_or(Value::Unset, Value::sort_key));
            }
        }
        let mut ids: Vec<Id> = keys.keys().copied().collect();
        if let Some(sort) = sort {
            let ascending = |a: &Id, b: &Id| keys[a].key_order(&keys[b]);
            ids.sort_by(|a, b| if sort.descending { ascending(b, a) } else { ascending(a, b) });
        }
        let start = listing.paging.start_in(&ids);
        let end = ids.len().min(start + listing.paging.limit as usize);
        let (items, passed) =
            self.leading_items(&ids[start..end], &listing.select, catalog).await?;
        let end = start + passed;
        Ok(Page {
            items,
            total: ids.len() as u64,
            next: (start < end && end < ids.len()).then(|| order.position_after(ids[end - 1], end)),
        })
    }
}
