//! Reading and writing items.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use http::Method;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Map, Value as Json, json};

use super::{
    Sensenet,
    http::{Body, Resource},
    items::{
        Rows, check_plain_text, encode_fields, encode_with_native, found, row_of,
        stamp_of_early_edit,
    },
    versions::as_of_its_own_save,
};
use crate::{
    About, Capabilities, Content, ContentType, Details, Edit, Error, Fields, Id, Item, Listing,
    Located, Locator, NewItem, Page, Query, RepoPath, Result, Scan, Schema, Select, Version,
    Visitor, check_name, check_new_path, field,
};

#[async_trait]
impl Content for Sensenet {
    fn repository(&self) -> String {
        self.api.base().to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        super::CAPABILITIES
    }

    fn clock(&self) -> Timestamp {
        self.api.clock().earliest_stamp()
    }

    async fn user(&self) -> Result<Id> {
        Ok(self.catalog().await?.user.id)
    }

    async fn about(&self) -> Result<About> {
        Ok(About { backend: "sensenet", user: self.api.current_user().await? })
    }

    async fn schema(&self) -> Result<Arc<Schema>> {
        Ok(Arc::clone(&self.catalog().await?.schema))
    }

    async fn fresh_schema(&self) -> Result<Arc<Schema>> {
        Ok(Arc::clone(&self.types.refreshed(&self.api).await?.schema))
    }

    async fn define_types(&self, file: &str, dry_run: bool) -> Result<Vec<String>> {
        self.apply_types(file, dry_run).await
    }

    async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item> {
        let catalog = self.catalog().await?;
        let resource =
            Resource::item(item)?.version(version).with_encoded(&catalog.projection(select));
        let body = match found(self.api.get(&resource).await) {
            Err(failure) if matches!(select, Select::Form | Select::Content) => {
                return Err(Box::pin(self.cause_of(failure, item)).await);
            }
            read => read?.ok_or_else(|| missing(item, version))?,
        };
        let row = row_of(item, &body)?;
        let read = self.item_in(&row, &catalog, select, version).await?;
        match version {
            None => Ok(read),
            Some(version) if version == read.version => as_of_its_own_save(read, &row, &catalog),
            // sensenet falls back on the current version rather than refuse some.
            Some(_) => Err(missing(item, version)),
        }
    }

    async fn locate(&self, item: &Locator) -> Result<Located> {
        let catalog = self.catalog().await?;
        Ok(self.located(item).await?.located(&catalog))
    }

    async fn details(&self, item: &Locator) -> Result<Details> {
        self.read_details(item).await
    }

    async fn get_many(&self, items: &[Id]) -> Result<Vec<Item>> {
        self.read_many(items).await
    }

    async fn locate_many(&self, items: &[Locator]) -> Result<Vec<Located>> {
        self.find_many(items).await
    }

    async fn taken(&self, paths: &[RepoPath]) -> Result<Vec<bool>> {
        self.find_taken(paths).await
    }

    async fn details_many(&self, items: &[Locator]) -> Result<Vec<Details>> {
        self.read_many_details(items).await
    }

    async fn descendants(&self, items: &[Item], most: usize) -> Result<Vec<Option<Vec<Item>>>> {
        self.read_descendants(items, most).await
    }

    async fn children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>> {
        self.list_children(parent, within, listing).await
    }

    async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        self.find(query, listing).await
    }

    async fn scan(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        self.scan_hits(scan, visit).await
    }

    async fn child_counts(&self, parents: &[Id]) -> Result<Vec<u64>> {
        self.count_children(parents).await
    }

    async fn child_types(&self, parent: Id) -> Result<Vec<String>> {
        let resource = Resource::id(parent).member("EffectiveAllowedChildTypes").select("Name");
        let body = self.api.get(&resource).await?;
        Rows::in_reply(&body)?.results.iter().map(|row| row.require("Name")).collect()
    }

    async fn move_obstacles(&self, items: &[Item], target: &Item) -> Result<Vec<Option<String>>> {
        let (disallowed, erased) = futures::try_join!(
            self.disallowed_children(items, target),
            self.list_fields_at_stake(items, target)
        )?;
        Ok(disallowed
            .into_iter()
            .zip(erased)
            .map(|(disallowed, erased)| disallowed.or(erased))
            .collect())
    }

    async fn hidden_targets(
        &self,
        items: &[Item],
        field: &str,
        version: Option<Version>,
    ) -> Result<Vec<bool>> {
        self.find_hidden_targets(items, field, version).await
    }

    fn check_path(&self, content_type: &ContentType, path: &RepoPath) -> Result<()> {
        check_new_path(content_type, path)
    }

    fn check_values(&self, content_type: &ContentType, fields: &Fields) -> Result<()> {
        encode_fields(content_type, fields).map(drop)
    }

    async fn create(&self, new: &NewItem) -> Result<Item> {
        check_name(new.path.name())?;
        let mut catalog = self.catalog().await?;
        if catalog.schema.get(&new.type_name).is_none() {
            catalog = self.types.refreshed(&self.api).await?;
        }
        let content_type = catalog.schema.find(&new.type_name)?;
        let mut body = encode_fields(content_type, &new.fields)?;
        if let Some(password) = &new.password {
            check_plain_text("a password", password.expose_secret())?;
            body.insert("Password".to_owned(), json!(password.expose_secret()));
        }
        self.post_new(&new.path, &content_type.name, body).await
    }

    async fn update(&self, item: &Item, edit: &Edit) -> Result<Item> {
        let catalog = self.catalog().await?;
        let content_type = catalog.schema.get_or_base(&item.type_name);
        let mut body = encode_with_native(content_type, &edit.fields, &edit.native)?;
        if let Some(name) = edit.name.as_ref().filter(|name| *name != item.name()) {
            self.check_rename(item, name).await?;
            body.insert("Name".to_owned(), json!(name));
        }
        if let Some(stamp) = stamp_of_early_edit(item, self.clock()) {
            body.insert(field::MODIFIED_AT.to_owned(), stamp.clone());
            body.insert("VersionModificationDate".to_owned(), stamp);
        }
        self.patch(item, body).await
    }

    async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()> {
        self.move_item(item, target).await
    }

    async fn prepare_copy(
        &self,
        source: &Item,
        target: &Details,
        name: &str,
        token: &str,
    ) -> Result<Vec<RepoPath>> {
        self.paths_of_copy(source, target, name, token).await
    }

    async fn copy(&self, source: &Item, to: &RepoPath, via: &[RepoPath]) -> Result<Item> {
        self.make_copy(source, to, via).await
    }

    async fn destroy(&self, item: Id) -> Result<()> {
        self.delete(item, true).await
    }
}

impl Sensenet {
    /// Makes an item of the encoded fields in `body`.
    pub(super) async fn post_new(
        &self,
        path: &RepoPath,
        type_name: &str,
        mut body: Map<String, Json>,
    ) -> Result<Item> {
        let catalog = self.catalog().await?;
        body.insert("__ContentType".to_owned(), json!(type_name));
        body.insert("Name".to_owned(), json!(path.name()));
        let resource = parent_of(path)?.with_encoded(&catalog.projection(&Select::Content));
        let reply = self.api.post(&resource, body.into()).await?;
        let item = self.saved_item(&reply, &catalog).await?;
        self.api.clock().observe_save(item.modified_at);
        Ok(item)
    }

    /// Saves the encoded fields in `body`.
    pub(super) async fn patch(&self, item: &Item, body: Map<String, Json>) -> Result<Item> {
        let catalog = self.catalog().await?;
        let resource = Resource::id(item.id).with_encoded(&catalog.projection(&Select::Content));
        self.api.clock().pass(item.modified_at, Duration::ZERO).await;
        let reply = self.api.write(Method::PATCH, &resource, Body::Json(body.into())).await?;
        let item = self.saved_item(&reply, &catalog).await?;
        self.api.clock().observe_save(item.modified_at);
        Ok(item)
    }

    /// By the action, since the method DELETE reports success for an item that is not there.
    pub(super) async fn delete(&self, item: Id, permanent: bool) -> Result<()> {
        let resource = Resource::id(item).member("Delete");
        self.api.post(&resource, json!({"permanent": permanent})).await?;
        self.shared.recent.forget(item);
        Ok(())
    }

    /// Not every store of sensenet's refuses a rename onto a name that is in use.
    pub(super) async fn check_rename(&self, item: &Item, name: &str) -> Result<()> {
        if name.is_empty() || name.contains('/') {
            check_name(name)?;
        }
        let path = item.path.with_name(name);
        if path != item.path && self.api.exists(&(&path).into()).await? {
            return Err(Error::taken(path));
        }
        Ok(())
    }
}

pub(super) fn parent_of(path: &RepoPath) -> Result<Resource> {
    Resource::at(&path.parent().ok_or_else(|| Error::invalid("/Root cannot be made or replaced."))?)
}

pub(super) fn missing(item: &Locator, version: Option<Version>) -> Error {
    match version {
        None => Error::no_item(item),
        Some(version) => Error::not_found(format!(
            "There is no version {version} of an item {item}. list_versions gives those that an \
             item has."
        )),
    }
}
