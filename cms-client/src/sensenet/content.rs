//! Reading and writing items.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;

use super::{
    Sensenet,
    http::{Answer, Body, Failure, Resource, parse_written, unreadable},
    items::{Row, Rows, check_plain_text, encode_fields, found},
    versions::as_of_its_own_save,
};
use crate::{
    About, Content, Details, Error, Fields, Id, Item, Link, Listing, Locator, NewItem, Page, Query,
    RepoPath, Result, Schema, Select, Version, check_name,
};

#[async_trait]
impl Content for Sensenet {
    fn repository(&self) -> String {
        self.api.base().to_owned()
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

    async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item> {
        let catalog = self.catalog().await?;
        let resource =
            Resource::item(item)?.version(version).with_encoded(&catalog.projection(select));
        let body = found(self.api.get(&resource).await)?.ok_or_else(|| missing(item, version))?;
        let row = Row::in_reply(&body)?;
        let read = self.item_in(&row, &catalog, select, version).await?;
        match version {
            None => Ok(read),
            Some(version) if version == read.version => as_of_its_own_save(read, &row, &catalog),
            // sensenet falls back on the current version rather than refuse some.
            Some(_) => Err(missing(item, version)),
        }
    }

    async fn locate(&self, item: &Locator) -> Result<(Link, String)> {
        let (catalog, located) = (self.catalog().await?, self.located(item).await?);
        let type_name = located.type_name.clone();
        Ok((located.link(&catalog), type_name))
    }

    async fn details(&self, item: &Locator) -> Result<Details> {
        self.read_details(item).await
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

    async fn child_types(&self, parent: &Item) -> Result<Vec<String>> {
        let resource = Resource::id(parent.id).member("EffectiveAllowedChildTypes").select("Name");
        let body = self.api.get(&resource).await?;
        Rows::in_reply(&body)?.results.iter().map(|row| row.require("Name")).collect()
    }

    async fn default_child_types(&self, type_name: &str) -> Result<Option<Vec<String>>> {
        Ok(self.catalog().await?.default_child_types(type_name))
    }

    async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>> {
        let (misfit, erased) = futures::try_join!(
            self.misfit_inside(item, target),
            self.list_field_at_stake(item, target)
        )?;
        Ok(misfit.or(erased))
    }

    async fn hides_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        self.has_hidden_targets(item, field, version).await
    }

    fn check_values(&self, content_type: &crate::ContentType, fields: &Fields) -> Result<()> {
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
        body.insert("__ContentType".to_owned(), json!(content_type.name));
        body.insert("Name".to_owned(), json!(new.path.name()));
        if let Some(password) = &new.password {
            check_plain_text("a password", password.expose_secret())?;
            body.insert("Password".to_owned(), json!(password.expose_secret()));
        }
        let resource = parent_of(&new.path)?.with_encoded(&catalog.projection(&Select::Content));
        let reply = self.api.post(&resource, body.into()).await?;
        self.saved_item(&reply, &catalog).await
    }

    async fn update(&self, item: &Item, fields: &Fields, name: Option<String>) -> Result<Item> {
        let catalog = self.catalog().await?;
        let mut body = encode_fields(catalog.schema.get_or_base(&item.type_name), fields)?;
        if let Some(name) = name.filter(|name| name != item.name()) {
            self.check_rename(item, &name).await?;
            body.insert("Name".to_owned(), json!(name));
        }
        let resource = Resource::id(item.id).with_encoded(&catalog.projection(&Select::Content));
        self.clock.pass(item.modified_at).await;
        let reply = self.api.write(Method::PATCH, &resource, Body::Json(body.into())).await?;
        self.saved_item(&reply, &catalog).await
    }

    async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()> {
        self.batch("MoveBatch", item, target).await.map(drop)
    }

    async fn copy_to(&self, item: Id, target: &RepoPath) -> Result<Id> {
        self.batch("CopyBatch", item, target).await
    }

    async fn destroy(&self, item: Id) -> Result<()> {
        self.delete(item, true).await
    }
}

impl Sensenet {
    /// By the action, since the method DELETE reports success for an item that is not there.
    pub(super) async fn delete(&self, item: Id, permanent: bool) -> Result<()> {
        let resource = Resource::id(item).member("Delete");
        self.api.post(&resource, json!({"permanent": permanent})).await.map(drop)
    }

    /// Not every store of sensenet's refuses a rename onto a name that is in use.
    async fn check_rename(&self, item: &Item, name: &str) -> Result<()> {
        if name.is_empty() || name.contains('/') {
            check_name(name)?;
        }
        let path = item.path.with_name(name);
        if path != item.path && self.api.exists(&(&path).into()).await? {
            return Err(Error::conflict(format!("{path} exists already. Choose another name.")));
        }
        Ok(())
    }

    /// The actions for a single item answer with success and do nothing. A batch does the work,
    /// but answers with success too when it fails.
    async fn batch(&self, action: &'static str, item: Id, target: &RepoPath) -> Result<Id> {
        #[derive(Deserialize)]
        struct Outcome {
            results: Vec<Done>,
            errors: Vec<Failure>,
        }
        #[derive(Deserialize)]
        struct Done {
            #[serde(rename = "Id")]
            id: Id,
        }
        let mut resource = Resource::root().member(action);
        resource.subject = target.into();
        let reply =
            self.api.post(&resource, json!({"targetPath": target, "paths": [item]})).await?;
        let outcome = parse_written::<Answer<Outcome>>(&reply)?.d;
        if let Some(failure) = outcome.errors.first() {
            return Err(failure.explain(&item.into()));
        }
        outcome.results.first().map(|done| done.id).ok_or_else(unreadable)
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
