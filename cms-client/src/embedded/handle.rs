//! The traits. Each method hands its arguments to the rules, inside one transaction.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;

use super::{Embedded, store::now};
use crate::{
    About, Access, AccessEntry, Action, Blob, Capabilities, Content, ContentType, Details,
    Download, Edit, Files, Grant, Id, Identities, Item, Link, Listing, Located, Locator, Modes,
    NewItem, Page, Paging, Permissions, Query, RepoPath, Result, Scan, Schema, Select, Trash,
    Trashed, Version, Versions, Visitor, check_new_path, stock_file_type,
};

fn ids(items: &[Item]) -> Vec<Id> {
    items.iter().map(|item| item.id).collect()
}

#[async_trait]
impl Content for Embedded {
    fn repository(&self) -> String {
        self.repository.id.to_string()
    }

    fn capabilities(&self) -> Capabilities {
        super::CAPABILITIES
    }

    fn clock(&self) -> Timestamp {
        Timestamp::from_millisecond(now()).unwrap_or_default()
    }

    async fn user(&self) -> Result<Id> {
        self.read(|tx| Ok(tx.user())).await
    }

    async fn about(&self) -> Result<About> {
        Ok(About { backend: "embedded", user: self.read(|tx| tx.current_user()).await? })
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
        self.read(move |tx| tx.get(item, &select, version)).await
    }

    async fn locate(&self, item: &Locator) -> Result<Located> {
        let item = item.clone();
        self.read(move |tx| tx.locate(item)).await
    }

    async fn details(&self, item: &Locator) -> Result<Details> {
        let item = item.clone();
        self.read(move |tx| tx.details(item)).await
    }

    async fn get_many(&self, items: &[Id]) -> Result<Vec<Item>> {
        let items = items.to_vec();
        self.read(move |tx| tx.get_many(&items)).await
    }

    async fn locate_many(&self, items: &[Locator]) -> Result<Vec<Located>> {
        let items = items.to_vec();
        self.read(move |tx| tx.locate_many(&items)).await
    }

    async fn details_many(&self, items: &[Locator]) -> Result<Vec<Details>> {
        let items = items.to_vec();
        self.read(move |tx| tx.details_many(&items)).await
    }

    async fn descendants(&self, items: &[Item], most: usize) -> Result<Vec<Option<Vec<Item>>>> {
        let items = ids(items);
        self.read(move |tx| tx.descendants(&items, most)).await
    }

    async fn children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let (parent, within, listing) = (parent.clone(), within.to_vec(), listing.clone());
        let orders = Arc::clone(&self.repository.orders);
        self.read(move |tx| tx.children(&parent, &within, &listing, &orders)).await
    }

    async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        let (query, listing) = (query.clone(), listing.clone());
        let orders = Arc::clone(&self.repository.orders);
        self.read(move |tx| tx.search(&query, &listing, &orders)).await
    }

    async fn scan(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        self.scan_hits(scan.clone(), visit).await
    }

    async fn child_counts(&self, parents: &[Id]) -> Result<Vec<u64>> {
        let parents = parents.to_vec();
        self.read(move |tx| parents.iter().map(|parent| tx.count_children(*parent)).collect()).await
    }

    async fn child_types(&self, parent: Id) -> Result<Vec<String>> {
        self.read(move |tx| tx.child_types(parent)).await
    }

    async fn move_obstacles(&self, items: &[Item], target: &Item) -> Result<Vec<Option<String>>> {
        let (items, target) = (ids(items), target.id);
        self.read(move |tx| tx.move_obstacles(&items, target)).await
    }

    async fn hidden_targets(
        &self,
        items: &[Item],
        field: &str,
        version: Option<Version>,
    ) -> Result<Vec<bool>> {
        let (items, field) = (ids(items), field.to_owned());
        self.read(move |tx| items.iter().map(|id| tx.hides_targets(*id, &field, version)).collect())
            .await
    }

    fn check_path(&self, content_type: &ContentType, path: &RepoPath) -> Result<()> {
        check_new_path(content_type, path)
    }

    async fn create(&self, new: &NewItem) -> Result<Item> {
        let new = new.clone();
        self.write(move |tx| tx.create(&new, None)).await
    }

    async fn update(&self, item: &Item, edit: &Edit) -> Result<Item> {
        let (item, edit) = (item.id, edit.clone());
        self.write(move |tx| tx.update(item, edit)).await
    }

    async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()> {
        let target = target.clone();
        self.write(move |tx| tx.move_to(item, &target)).await
    }

    async fn prepare_copy(
        &self,
        source: &Item,
        target: &Details,
        name: &str,
        _token: &str,
    ) -> Result<Vec<RepoPath>> {
        let (source, to) = (source.id, target.item.path.join(name));
        self.read(move |tx| tx.check_copy(source, &to).map(|_| Vec::new())).await
    }

    async fn copy(&self, source: &Item, to: &RepoPath, _via: &[RepoPath]) -> Result<Item> {
        let (source, to) = (source.id, to.clone());
        self.write(move |tx| tx.copy(source, &to)).await
    }

    async fn destroy(&self, item: Id) -> Result<()> {
        self.write(move |tx| tx.destroy(item)).await
    }
}

#[async_trait]
impl Trash for Embedded {
    async fn trash_obstacles(&self, items: &[Item]) -> Result<Vec<Option<String>>> {
        let items = ids(items);
        self.read(move |tx| items.iter().map(|id| tx.trash_obstacle(*id)).collect()).await
    }

    async fn trash(&self, item: Id) -> Result<Option<Trashed>> {
        self.write(move |tx| tx.trash(item).map(Some)).await
    }

    async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>> {
        let within = within.to_vec();
        self.read(move |tx| tx.list_trash(&within, paging)).await
    }

    async fn trashed(&self, items: &[Id]) -> Result<Vec<Trashed>> {
        let items = items.to_vec();
        self.read(move |tx| tx.trashed(&items)).await
    }

    async fn restore(
        &self,
        item: &Item,
        target: &RepoPath,
        _: Option<crate::TrashRecord>,
    ) -> Result<()> {
        let (item, target) = (item.id, target.clone());
        self.write(move |tx| tx.restore(item, &target)).await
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
        self.stream_bytes(item, field, version, 0).await
    }

    async fn download_from(
        &self,
        file: Id,
        version: Option<Version>,
        start: u64,
    ) -> Result<Option<Download>> {
        self.stream_bytes(file, None, version, start).await.map(Some)
    }

    async fn gap_in_index(&self, within: &[RepoPath]) -> Result<Option<String>> {
        let within = within.to_vec();
        let file = self.read(move |tx| tx.partly_indexed_file(&within)).await?;
        Ok(file.map(|path| format!("The index lacks text of some files here, such as {path}.")))
    }

    fn file_type(&self, name: &str, allowed: &[String]) -> String {
        stock_file_type(name, allowed)
    }

    async fn create_file(&self, new: &NewItem, bytes: &Blob) -> Result<Item> {
        let (new, checked) = (new.clone(), new.clone());
        self.upload(
            new.path.clone(),
            bytes,
            Box::new(move |tx| tx.check_new_file(&checked.path, &checked.type_name)),
            Box::new(move |tx, bytes| tx.create(&new, Some(bytes))),
        )
        .await
    }

    async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item> {
        let id = file.id;
        self.upload(
            file.path.clone(),
            bytes,
            Box::new(move |tx| tx.replaceable_file(id).map(drop)),
            Box::new(move |tx, bytes| tx.replace_file(id, bytes)),
        )
        .await
    }

    async fn abandon_upload(&self, path: &RepoPath) -> Result<()> {
        let path = path.clone();
        self.write(move |tx| tx.db.drop_uploads_to(tx.user(), &path)).await
    }
}

#[async_trait]
impl Versions for Embedded {
    async fn inherited_modes(&self, item: Id) -> Result<Modes> {
        self.read(move |tx| tx.inherited_policy(item).map(Modes::from)).await
    }

    async fn may_approve(&self, item: Id) -> Result<bool> {
        self.read(move |tx| tx.may_approve(item)).await
    }

    async fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>> {
        self.read(move |tx| tx.versions(item, paging)).await
    }

    async fn restore_version(&self, item: &Item, version: Version) -> Result<Item> {
        let item = item.id;
        self.write(move |tx| tx.restore_version(item, version)).await
    }

    async fn change_state(
        &self,
        item: &Item,
        action: Action,
        comment: Option<String>,
    ) -> Result<Item> {
        let item = item.id;
        self.write(move |tx| tx.change_state(item, action, comment)).await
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
        self.read(move |tx| tx.find_identities(text.as_deref(), group, &listing)).await
    }

    async fn groups_of(&self, identity: Id) -> Result<Vec<Link>> {
        self.read(move |tx| tx.groups_of(identity)).await
    }

    async fn change_members(&self, group: Id, add: &[Id], remove: &[Id]) -> Result<()> {
        let (add, remove) = (add.to_vec(), remove.to_vec());
        self.write(move |tx| tx.change_members(group, &add, &remove)).await
    }

    async fn set_password(&self, user: Id, _password: &SecretString) -> Result<()> {
        self.read(move |tx| tx.check_credentials_change(user)).await
    }

    async fn revoke_keys(&self, user: Id) -> Result<()> {
        self.read(move |tx| tx.check_credentials_change(user)).await
    }
}

#[async_trait]
impl Access for Embedded {
    async fn permissions(&self, item: Id) -> Result<Permissions> {
        self.read(move |tx| tx.permissions(item)).await
    }

    async fn set_entries(&self, item: Id, entries: &[AccessEntry]) -> Result<()> {
        let entries = entries.to_vec();
        self.write(move |tx| tx.set_entries(item, &entries)).await
    }

    async fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()> {
        self.write(move |tx| tx.set_inheritance(item, inherits)).await
    }

    async fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>> {
        let (identities, within) = (identities.to_vec(), within.to_vec());
        self.read(move |tx| tx.grants(&identities, &within)).await
    }
}
