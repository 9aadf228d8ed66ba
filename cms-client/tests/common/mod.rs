//! The methods that take a page of items, for one item.
#![allow(dead_code, reason = "each test program uses a part")]

use std::slice;

use cms_client::*;

pub fn edit(fields: &Fields, name: Option<String>) -> Edit {
    Edit { fields: fields.clone(), name, ..Edit::default() }
}

pub trait OneItem: Cms {
    async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        Ok(self.trash_obstacles(slice::from_ref(item)).await?.remove(0))
    }

    async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>> {
        Ok(self.move_obstacles(slice::from_ref(item), target).await?.remove(0))
    }

    async fn hides_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        Ok(self.hidden_targets(slice::from_ref(item), field, version).await?.remove(0))
    }

    async fn deleted(&self, item: Id) -> Result<Trashed> {
        self.trashed(&[item]).await?.pop().ok_or_else(|| Error::not_in_trash(item))
    }

    async fn restore_by_id(&self, item: Id, target: &RepoPath) -> Result<()> {
        self.restore(&self.get(&item.into(), &Select::Nothing, None).await?, target, None).await
    }

    /// The modes in force for `item`.
    async fn policy(&self, item: &Item) -> Result<Policy> {
        self.modes_over(item, Modes::OWN).await
    }

    /// The modes that a new child of `parent` would have.
    async fn child_policy(&self, parent: &Item) -> Result<Policy> {
        self.modes_over(parent, Modes::PASSED_DOWN).await
    }

    async fn modes_over(&self, item: &Item, fields: [&str; 2]) -> Result<Policy> {
        let own = self.get(&item.id.into(), &Select::Content, None).await?.fields;
        let inherited = self.inherited_modes(item.id).await?;
        assert!(inherited.is_complete(), "{inherited:?}");
        Ok(Modes::of(&own, fields).or(inherited).over(Policy::default()))
    }

    /// Prepares a copy and makes it.
    async fn copy_as(&self, source: &Item, to: &RepoPath) -> Result<Item> {
        let target = self.details(&to.folder().into()).await?;
        let token = uuid::Uuid::new_v4().simple().to_string();
        let via = self.prepare_copy(source, &target, to.name(), &token).await?;
        self.copy(source, to, &via).await
    }
}

impl<T: Cms + ?Sized> OneItem for T {}
