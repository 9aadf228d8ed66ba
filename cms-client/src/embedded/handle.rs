//! The traits. Each method hands its arguments to the rules, inside one transaction.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;

use super::{Embedded, types::Children};
use crate::{
    About, Access, Action, Blob, Content, Details, Download, Entry, Fields, Files, Grant, Id,
    Identities, Item, Link, Listing, Locator, NewItem, Page, Paging, Permissions, Policy, Query,
    RepoPath, Result, Schema, Select, Trash, Trashed, Version, Versions,
};

#[async_trait]
impl Content for Embedded {
    fn repository(&self) -> String {
        self.repository.id.to_string()
    }

    async fn about(&self) -> Result<About> {
        Ok(About { backend: "embedded", user: self.read(|call| call.current_user()).await? })
    }

    async fn schema(&self) -> Result<Arc<Schema>> {
        // The administrator is always there and enabled.
        if self.user.is_some() {
            self.read(|_| Ok(())).await?;
        }
        Ok(Arc::clone(&self.repository.types.schema))
    }

    async fn fresh_schema(&self) -> Result<Arc<Schema>> {
        self.schema().await
    }

    async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item> {
        let (item, select) = (item.clone(), select.clone());
        self.read(move |call| call.get(item, &select, version)).await
    }

    async fn locate(&self, item: &Locator) -> Result<(Link, String)> {
        let item = item.clone();
        self.read(move |call| call.locate(item)).await
    }

    async fn details(&self, item: &Locator) -> Result<Details> {
        let item = item.clone();
        self.read(move |call| call.details(item)).await
    }

    async fn children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let (parent, within, listing) = (parent.clone(), within.to_vec(), listing.clone());
        self.read(move |call| call.children(&parent, &within, &listing)).await
    }

    async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        let (query, listing) = (query.clone(), listing.clone());
        self.read(move |call| call.search(&query, &listing)).await
    }

    async fn child_types(&self, parent: &Item) -> Result<Vec<String>> {
        let parent = parent.id;
        self.read(move |call| call.child_types(parent)).await
    }

    async fn default_child_types(&self, type_name: &str) -> Result<Option<Vec<String>>> {
        let schema = self.schema().await?;
        Ok(match self.repository.types.children(&schema.find(type_name)?.name) {
            Children::Listed(names) => Some(names.clone()),
            Children::AsParent => None,
        })
    }

    async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>> {
        let (item, target) = (item.id, target.id);
        self.read(move |call| call.move_obstacle(item, target)).await
    }

    async fn hides_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        let (item, field) = (item.id, field.to_owned());
        self.read(move |call| call.hides_targets(item, &field, version)).await
    }

    fn check_values(&self, _: &crate::ContentType, _: &Fields) -> Result<()> {
        Ok(())
    }

    async fn create(&self, new: &NewItem) -> Result<Item> {
        let new = new.clone();
        self.write(move |call| call.create(&new, None)).await
    }

    async fn update(&self, item: &Item, fields: &Fields, name: Option<String>) -> Result<Item> {
        let (item, fields) = (item.id, fields.clone());
        self.write(move |call| call.update(item, &fields, name.as_deref())).await
    }

    async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()> {
        let target = target.clone();
        self.write(move |call| call.move_to(item, &target)).await
    }

    async fn copy_to(&self, item: Id, target: &RepoPath) -> Result<Id> {
        let target = target.clone();
        self.write(move |call| call.copy_to(item, &target)).await
    }

    async fn destroy(&self, item: Id) -> Result<()> {
        self.write(move |call| call.destroy(item)).await
    }
}

#[async_trait]
impl Trash for Embedded {
    async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        let item = item.id;
        self.read(move |call| call.trash_obstacle(item)).await
    }

    async fn trash(&self, item: Id) -> Result<()> {
        self.write(move |call| call.trash(item)).await
    }

    async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>> {
        let within = within.to_vec();
        self.read(move |call| call.list_trash(&within, paging)).await
    }

    async fn trashed(&self, item: Id) -> Result<Trashed> {
        self.read(move |call| call.trashed(item)).await
    }

    async fn restore(&self, item: Id, target: &RepoPath) -> Result<()> {
        let target = target.clone();
        self.write(move |call| call.restore(item, &target)).await
    }
}

#[async_trait]
impl Files for Embedded {
    async fn download(
        &self,
        item: Id,
        field: Option<String>,
        version: Option<Version>,
    ) -> Result<Download> {
        self.stream_bytes(item, field, version).await
    }

    async fn create_file(&self, path: &RepoPath, type_name: &str, bytes: &Blob) -> Result<Item> {
        let (type_name, fields) = (type_name.to_owned(), Fields::new());
        let new = NewItem { path: path.clone(), type_name, fields, password: None };
        let checked = new.clone();
        self.upload(
            path.clone(),
            bytes,
            move |call| call.check_new_file(&checked.path, &checked.type_name),
            move |call, bytes| call.create(&new, Some(bytes)),
        )
        .await
    }

    async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item> {
        let id = file.id;
        self.upload(
            file.path.clone(),
            bytes,
            move |call| call.replaceable_file(id).map(drop),
            move |call, bytes| call.replace_file(id, bytes),
        )
        .await
    }

    async fn abandon_upload(&self, path: &RepoPath) -> Result<()> {
        let path = path.clone();
        self.write(move |call| call.db.drop_uploads_to(call.user(), &path)).await
    }
}

#[async_trait]
impl Versions for Embedded {
    async fn policy(&self, item: &Item) -> Result<Policy> {
        let item = item.id;
        self.read(move |call| call.policy(item)).await
    }

    async fn child_policy(&self, parent: &Item) -> Result<Policy> {
        let parent = parent.id;
        self.read(move |call| call.child_policy(parent)).await
    }

    async fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>> {
        self.read(move |call| call.versions(item, paging)).await
    }

    async fn restore_version(&self, item: &Item, version: Version) -> Result<Item> {
        let item = item.id;
        self.write(move |call| call.restore_version(item, version)).await
    }

    async fn change_state(
        &self,
        item: &Item,
        action: Action,
        comment: Option<String>,
    ) -> Result<Item> {
        let item = item.id;
        self.write(move |call| call.change_state(item, action, comment)).await
    }
}

#[async_trait]
impl Identities for Embedded {
    async fn find_identities(
        &self,
        text: Option<String>,
        group: Option<Id>,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let listing = listing.clone();
        self.read(move |call| call.find_identities(text.as_deref(), group, &listing)).await
    }

    async fn groups_of(&self, identity: Id) -> Result<Vec<Link>> {
        self.read(move |call| call.groups_of(identity)).await
    }

    async fn change_members(&self, group: Id, add: &[Id], remove: &[Id]) -> Result<()> {
        let (add, remove) = (add.to_vec(), remove.to_vec());
        self.write(move |call| call.change_members(group, &add, &remove)).await
    }

    async fn set_password(&self, user: Id, _password: &SecretString) -> Result<()> {
        self.read(move |call| call.check_credentials_change(user)).await
    }

    async fn revoke_keys(&self, user: Id) -> Result<()> {
        self.read(move |call| call.check_credentials_change(user)).await
    }
}

#[async_trait]
impl Access for Embedded {
    async fn permissions(&self, item: Id) -> Result<Permissions> {
        self.read(move |call| call.permissions(item)).await
    }

    async fn set_entries(&self, item: Id, entries: &[Entry]) -> Result<()> {
        let entries = entries.to_vec();
        self.write(move |call| call.set_entries(item, &entries)).await
    }

    async fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()> {
        self.write(move |call| call.set_inheritance(item, inherits)).await
    }

    async fn inheritance_breaks(&self, item: &Item) -> Result<Vec<Link>> {
        let item = item.id;
        self.read(move |call| call.inheritance_breaks(item)).await
    }

    async fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>> {
        let (identities, within) = (identities.to_vec(), within.to_vec());
        self.read(move |call| call.grants(&identities, &within)).await
    }
}
