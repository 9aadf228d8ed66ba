//! Where an item may be put, and what stands in the way of moving or deleting it.

use std::collections::HashSet;

use cms_client::{
    Details, Error, Id, Item, RepoPath, Schema, TrashRecord, Use, Value, suggestion,
    tasks::join_all,
};

use super::View;
use crate::{
    boxed,
    problem::{Problem, Result},
};

impl View {
    /// The types that the user can create in `parent`.
    #[boxed]
    pub async fn child_types(&self, parent: &Item) -> Result<Vec<String>> {
        let (schema, mut container) = (self.schema().await?, parent.clone());
        loop {
            let by_type = schema.get(&container.type_name).and_then(|it| it.child_types.clone());
            let is_in_place = self.overlay().is_in_place(&container.path);
            match (self.counterpart(&container), by_type) {
                (Some(stored), by_type) if is_in_place || by_type.is_some() => {
                    return self.reader.child_types(stored.id).await;
                }
                (None, Some(types)) => return Ok(types),
                _ => {
                    let missing = || Error::no_item(container.path.folder());
                    container = self.parent(&container).await?.ok_or_else(missing)?.item;
                }
            }
        }
    }

    /// The type that a new file of this name gets in `parent`.
    pub async fn file_type(&self, parent: &Item, name: &str) -> Result<String> {
        Ok(self.cms().file_type(name, &self.child_types(parent).await?))
    }

    /// For putting an item of this type in `parent`.
    #[boxed]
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

    /// Refuses a path that the CMS would not give to an item of this type.
    #[boxed]
    pub async fn check_path(&self, type_name: &str, path: &RepoPath) -> Result<()> {
        Ok(self.cms().check_path(self.schema().await?.get_or_base(type_name), path)?)
    }

    pub async fn check_free(&self, path: &RepoPath) -> Result<()> {
        if self.is_taken(path).await? {
            return Err(Problem::conflict(format!("{path} exists already. Choose another name.")));
        }
        Ok(())
    }

    /// Refuses to move or restore `item` into `target` if not all that it holds could come along.
    pub(crate) async fn check_contents_fit(&self, item: &Item, target: &Item) -> Result<()> {
        let is_as_stored = {
            let overlay = self.overlay();
            !overlay.changes_inside(&item.path) && overlay.is_in_place(&target.path)
        };
        let obstacle = match self.counterpart(item).zip(self.counterpart(target)) {
            Some((item, target)) if is_as_stored => {
                self.reader.move_obstacle(&item, &target).await?
            }
            _ => {
                let tree = self.tree(item).await?.unwrap_or_default();
                let with_children = self.scope.capabilities().moves_check_children;
                self.disallowed_child(&tree, target, with_children).await?
            }
        };
        obstacle.map_or(Ok(()), |why| Err(Problem::invalid_arguments(why)))
    }

    /// Why some item of `tree`, whose top comes first, would not fit into `target`. A folder takes
    /// what its parent takes, so what lies in folders must fit. With `with_children`, so must the
    /// children of a top that is no folder.
    pub(crate) async fn disallowed_child(
        &self,
        tree: &[Item],
        target: &Item,
        with_children: bool,
    ) -> Result<Option<String>> {
        let schema = self.schema().await?;
        let [top, below @ ..] = tree else { return Ok(None) };
        if below.is_empty() || !(with_children || is_folder(top, &schema)) {
            return Ok(None);
        }
        let mut below: Vec<_> = below.iter().collect();
        below.sort_by_key(|item| item.path.as_str().len());
        let (taken, mut folders) = (self.child_types(target).await?, HashSet::from([&top.path]));
        for item in below {
            if schema.unrestricted.contains(&&*item.type_name)
                || !folders.contains(&item.path.folder())
            {
                continue;
            }
            if !taken.contains(&item.type_name) {
                return Ok(Some(format!(
                    "{} is a {}, which {} cannot hold, even in a folder. Choose another target.",
                    item.path, item.type_name, target.path
                )));
            }
            folders.extend(is_folder(item, &schema).then_some(&item.path));
        }
        Ok(None)
    }

    /// What the trash would forget of `item`.
    pub(crate) async fn trash_record(&self, item: &Item) -> Result<Option<TrashRecord>> {
        let Some(stored) = self.counterpart(item) else { return Ok(None) };
        let record = self.reader.trash_record(&stored).await?;
        Ok(record.map(|it| TrashRecord { name: item.name().to_owned(), state: item.state, ..it }))
    }

    /// Refuses to destroy `item` while something still uses it, once the earlier steps have run.
    /// Gives the items that use it until then.
    pub(crate) async fn check_unused(&self, item: &Item) -> Result<Vec<Item>> {
        let Some(stored) = self.counterpart(item) else { return Ok(Vec::new()) };
        let (all, mut uses) = (self.reader.uses(&stored).await?, Vec::new());
        let taken_back = join_all(all.iter().map(|it| self.is_taken_back(it.by, stored.id))).await;
        for (found, is_taken_back) in all.into_iter().zip(taken_back) {
            if !is_taken_back? {
                uses.push(found);
            }
        }
        let overlay = self.overlay();
        let ends = |Use { by, place }: &Use| {
            let Some(user) = by.and_then(|id| overlay.get(id)) else { return false };
            user.item().path.is_in_trash()
                || match user.item().field(place) {
                    Value::Links(links) => links.iter().all(|link| link.id != item.id),
                    value => user.stored.as_ref().is_some_and(|it| it.field(place) != value),
                }
        };
        let Some(Use { by, place }) = uses.iter().find(|it| !ends(it)) else {
            return Ok(uses.iter().filter_map(|it| overlay.get(it.by?)?.stored.clone()).collect());
        };
        let of = by.map(|id| format!(" of item {id}")).unwrap_or_default();
        Err(Problem::conflict(format!(
            "{} would be destroyed, but it is in use, in {place}{of}. Undo that first.",
            item.path
        )))
    }

    /// Whether `user` is in the trash by an undo, or by the rollback of the change that made `used`.
    /// Only then does its use not count: an item that a person has deleted may be restored.
    async fn is_taken_back(&self, user: Option<Id>, used: Id) -> Result<bool> {
        let Some(id) = user else { return Ok(false) };
        let Some(last) = self.reader.newest_change_of(id).await? else { return Ok(false) };
        if !last.takes_back()
            && self.reader.newest_change_of(used).await?.is_none_or(|it| it.id != last.id)
        {
            return Ok(false);
        }
        Ok(self.reader.trashed(id).await?.is_some())
    }

    /// Why the trash would not keep `item`, as a clause. Of an item whose contents earlier steps
    /// change, the CMS can be asked only once they have run.
    pub(crate) async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        if item.disables_trash() {
            return Ok(Some("its TrashDisabled is set".to_owned()));
        }
        let (in_cms, parent) = futures::join!(self.own_trash_obstacle(item), self.parent(item));
        let by_parent = match parent? {
            None => Some("your CMS user cannot read whether its parent has TrashDisabled set"),
            Some(parent) => {
                parent.item.disables_trash().then_some("its parent's TrashDisabled is set")
            }
        };
        Ok(in_cms?.or(by_parent.map(String::from)))
    }

    /// The part of [`Self::trash_obstacle`] that holds wherever the item lies.
    pub(crate) async fn own_trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        match self.counterpart(item).filter(|_| !self.overlay().changes_inside(&item.path)) {
            Some(stored) => self.reader.trash_obstacle(&stored).await,
            None => Ok(None),
        }
    }
}

fn is_folder(item: &Item, schema: &Schema) -> bool {
    schema.get(&item.type_name).is_some_and(|it| it.child_types.is_none())
}
