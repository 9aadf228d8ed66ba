//! The trash. Each deleted item lies alone in a bag, which remembers its old parent.

use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use serde_json::json;

use super::{
    AT_ONCE, Sensenet,
    http::{Resource, after_write, parse},
    items::{Row, Rows, found, if_readable},
    search::{IndexQuery, Window, cql},
    types::projection::HEAD,
};
use crate::{
    Content, Error, ErrorKind, Id, Item, Page, Paging, RepoPath, Result, Select, Trash, Trashed,
    tasks::side_by_side,
};

/// sensenet destroys items of these types, and answers as if it had kept them.
const NEVER_KEPT: [&str; 6] =
    ["User", "Group", "OrganizationalUnit", "ADFolder", "ContentType", "TrashBin"];

const BAG_FIELDS: &str = "Path,OriginalPath,CreatedById,CreationDate";

#[async_trait]
impl Trash for Sensenet {
    async fn trash_obstacles(&self, items: &[Item]) -> Result<Vec<Option<String>>> {
        let catalog = self.catalog().await?;
        let reading_contents = async {
            let parents = &self.likely_parents(items).await?;
            let contents = items.iter().map(|item| async move {
                let is_parent = parents.contains(&item.id);
                Ok(if is_parent { self.contents(item).await } else { Ok(Contents::default()) })
            });
            side_by_side(AT_ONCE, contents).await
        };
        let (settings, contents) = futures::try_join!(self.trash_settings(), reading_contents)?;
        let obstacles = items.iter().zip(contents).map(|(item, contents)| {
            let content_type = catalog.schema.get_or_base(&item.type_name);
            let is_never_kept = catalog.is_identity(&item.type_name, &item.path)
                || NEVER_KEPT.iter().any(|name| item.type_name == *name || content_type.is_a(name));
            let obstacle = |why: &str| Some(why.to_owned());
            Ok(match settings {
                _ if is_never_kept => obstacle("sensenet keeps no item of its type in the trash"),
                _ if item.path.parent().is_none() => obstacle("it is the root"),
                None => obstacle("your CMS user cannot read whether the trash is switched on"),
                Some((false, _)) => obstacle("the trash is switched off"),
                Some((true, capacity)) => contents?.obstacle(capacity),
            })
        });
        obstacles.collect()
    }

    async fn trash(&self, item: Id) -> Result<Option<Trashed>> {
        // Deletes within one second all begin with a bag of the same name, and sensenet turns down
        // all but one before it does anything. Another process can still cause that refusal.
        let back_off = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
        let attempt = || async {
            let _turn = self.shared.trashing.lock().await;
            self.delete(item, false).await
        };
        let retried = attempt.retry(back_off.with_max_times(6).with_jitter());
        retried.when(|error| error.kind == ErrorKind::Busy).await?;

        let trashed = self.trashed(&[item]).await.map_err(after_write)?.pop();
        trashed.iter().for_each(|trashed| self.shared.recent.note(item, &trashed.item.path));
        Ok(trashed)
    }

    async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>> {
        // The index cannot order bags by what they hold, so all of them are read.
        let mut all: Vec<Id> = Vec::new();
        let options = "$select=Id,OriginalPath,DeletedContent/Id,DeletedContent/Name\
                       &$expand=DeletedContent";
        self.each_row(&bags_from(within), options, &mut |bag| {
            if let (Some(deleted), Some(parent)) =
                (bag.expanded("DeletedContent")?, bag.get::<RepoPath>("OriginalPath")?)
                && parent.join(&deleted.required_text("Name")?).is_within_any(within)
            {
                all.push(deleted.require("Id")?);
            }
            Ok(())
        })
        .await?;
        if all.is_empty() {
            self.refuse_revoked_key().await?;
        }
        all.sort_unstable();
        let (own, next) = paging.part_of(&all);
        let mut items = self.indexed_in_trash(own).await?;
        items.sort_by_key(|trashed| trashed.item.id);
        Ok(Page { items, total: all.len() as u64, next })
    }

    async fn trashed(&self, items: &[Id]) -> Result<Vec<Trashed>> {
        let mut all = self.indexed_in_trash(items).await?;
        if let ([only], []) = (items, &all[..]) {
            return self.read_from_bag(*only).await.map(Vec::from_iter);
        }
        if all.len() < items.len() {
            self.refuse_revoked_key().await?;
            let is_missing = |id| items.contains(&id) && !all.iter().any(|it| it.item.id == id);
            for (id, _) in
                self.shared.recent.matching(|id, path| path.is_in_trash() && is_missing(id))
            {
                all.extend(self.read_from_bag(id).await?);
            }
        }
        Ok(all)
    }

    async fn restore(
        &self,
        item: &Item,
        target: &RepoPath,
        _: Option<crate::TrashRecord>,
    ) -> Result<()> {
        let bag = bag_of(item).ok_or_else(|| Error::not_in_trash(item.id))?;
        let mut action = Resource::at(&bag)?.member("Restore");
        action.subject = item.id.into();
        self.api.post(&action, json!({"destination": target, "newname": false})).await?;
        self.shared.recent.note(item.id, &target.join(item.name()));
        Ok(())
    }
}

impl Sensenet {
    async fn indexed_in_trash(&self, items: &[Id]) -> Result<Vec<Trashed>> {
        let catalog = self.catalog().await?;
        let head = HEAD.replace(',', ",DeletedContent/");
        let options = format!("$select={BAG_FIELDS},DeletedContent/{head}&$expand=DeletedContent");
        let mut all = Vec::new();
        for ids in items.chunks(crate::PAGE_ITEMS) {
            let query = IndexQuery::with_trash(&cql::ids("DeletedContent", ids));
            let body =
                self.hits(&query, &options, None, Window { skip: 0, top: 2 * ids.len() }).await?;
            for bag in Rows::in_reply(&body)?.results {
                let Some(deleted) = bag.expanded("DeletedContent")? else { continue };
                if let Some(item) =
                    if_readable(self.item_in(&deleted, &catalog, &Select::Nothing, None).await)?
                {
                    all.extend(in_bag(item, &bag)?);
                }
            }
        }
        Ok(all)
    }

    /// Reads the item and its bag directly, for when the index may lag.
    async fn read_from_bag(&self, item: Id) -> Result<Option<Trashed>> {
        let item = if_readable(self.get(&item.into(), &Select::Nothing, None).await)?;
        let Some((bag, item)) = item.as_ref().and_then(bag_of).zip(item) else { return Ok(None) };
        match found(self.api.get(&Resource::at(&bag)?.select(BAG_FIELDS)).await)? {
            Some(body) => in_bag(item, &Row::in_reply(&body)?),
            None => Ok(None),
        }
    }

    /// Whether the trash is on, and how many items a bag takes.
    async fn trash_settings(&self) -> Result<Option<(bool, u64)>> {
        let resource = Resource::at(&RepoPath::trash())?.select("IsActive,BagCapacity");
        let Some(body) = found(self.api.get(&resource).await)? else { return Ok(None) };
        let settings = Row::in_reply(&body)?;
        let capacity = settings.get::<i64>("BagCapacity")?.unwrap_or_default();
        Ok(settings.get("IsActive")?.map(|is_on| (is_on, capacity.max(0).unsigned_abs())))
    }

    async fn contents(&self, item: &Item) -> Result<Contents> {
        let identities = IndexQuery::visible(&cql::term("InTree", item.path.as_str()))
            .and("TypeIs:(User Group)");
        let count = Resource::id(item.id).member("GetContentCountInTree");
        let (identities, count) =
            futures::try_join!(self.count(&identities), self.api.get(&count))?;
        Ok(Contents { count: parse(&count)?, has_identities: identities > 0 })
    }
}

/// An item with all below it.
#[derive(Default)]
struct Contents {
    count: u64,
    has_identities: bool,
}

impl Contents {
    /// A `capacity` of 0 is no limit.
    fn obstacle(&self, capacity: u64) -> Option<String> {
        let Self { count, has_identities } = *self;
        // A workspace can have groups of its own. In the trash, they would go on granting access.
        if has_identities {
            return Some("it holds a user or a group".to_owned());
        }
        (capacity > 0 && count > capacity).then(|| {
            format!(
                "with all below it, it is {count} items, and the trash takes {capacity} at once"
            )
        })
    }
}

/// The bags whose item may have lain within one of `roots`, or been one.
fn bags_from(roots: &[RepoPath]) -> IndexQuery {
    let origins = roots.iter().flat_map(|root| {
        let places = [Some(root.clone()), Some(root.join("*")), root.parent()];
        places.into_iter().flatten().map(|place| cql::term("OriginalPath", place.as_str()))
    });
    IndexQuery::with_trash("InFolder:/Root/Trash").and("TypeIs:TrashBag").and(&cql::any(origins))
}

/// `None` unless `item` lies directly in `bag`.
fn in_bag(item: Item, bag: &Row<'_>) -> Result<Option<Trashed>> {
    let holds_it = bag_of(&item) == Some(bag.require("Path")?);
    let Some(parent) = bag.get::<RepoPath>("OriginalPath")?.filter(|_| holds_it) else {
        return Ok(None);
    };
    Ok(Some(Trashed {
        original_path: parent.join(item.name()),
        item,
        deleted_by: Some(bag.require("CreatedById")?),
        deleted_at: bag.date("CreationDate")?.unwrap_or_default(),
    }))
}

fn bag_of(item: &Item) -> Option<RepoPath> {
    item.path.parent().filter(|bag| bag.parent() == Some(RepoPath::trash()))
}
