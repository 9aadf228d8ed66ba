//! The trash. Each deleted item lies alone in a bag, which remembers its old parent.

use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use serde::Deserialize;
use serde_json::json;

use super::{
    Sensenet,
    http::{Resource, parse},
    items::{Row, Rows, found},
    search::{Filter, Window, cql},
};
use crate::{
    Content, ContentType, Error, ErrorKind, Id, Item, Page, Paging, Position, RepoPath, Result,
    Select, Trash, Trashed,
};

/// sensenet destroys items of these types, and answers as if it had kept them.
const NEVER_KEPT: [&str; 6] =
    ["User", "Group", "OrganizationalUnit", "ADFolder", "ContentType", "TrashBin"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Deleted {
    id: Id,
    name: String,
}

#[async_trait]
impl Trash for Sensenet {
    async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        let obstacle = |why: &str| Ok(Some(why.to_owned()));
        let catalog = self.catalog().await?;
        let content_type = catalog.schema.get_or_base(&item.type_name);
        if item.path.is_within(&RepoPath::trash()) {
            return obstacle("it is in the trash already");
        }
        if NEVER_KEPT.iter().any(|name| item.type_name == *name || content_type.is_a(name))
            || catalog.is_identity(&item.type_name, &item.path)
        {
            return obstacle("sensenet keeps no item of its type in the trash");
        }
        let Some(parent) = item.path.parent() else { return obstacle("it is the root") };
        let (trash, own, parents, holds_identity) = futures::try_join!(
            self.trash_settings(),
            self.is_trash_disabled(Resource::id(item.id)),
            self.is_trash_disabled(Resource::at(&parent)?),
            self.holds_identity(item, content_type),
        )?;
        if holds_identity {
            return obstacle("it holds a user or a group");
        }
        match (trash, own, parents) {
            (None, ..) => obstacle("your CMS user cannot read whether the trash is switched on"),
            (Some((false, _)), ..) => obstacle("the trash is switched off"),
            (_, Some(true), _) => obstacle("its TrashDisabled is set"),
            (_, _, Some(true)) => obstacle("its parent's TrashDisabled is set"),
            (_, None, _) | (_, _, None) => {
                obstacle("your CMS user cannot read whether it or its parent has TrashDisabled set")
            }
            (Some((true, capacity)), ..) => self.overflow(item, capacity).await,
        }
    }

    async fn trash(&self, item: Id) -> Result<()> {
        // Deletes within one second all begin with a bag of the same name, and sensenet turns down
        // all but one before it does anything. That refusal alone is safe to repeat.
        let back_off = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
        let attempt = || self.delete(item, false);
        attempt
            .retry(back_off.with_max_times(6).with_jitter())
            .when(|error| error.kind == ErrorKind::Busy)
            .await
    }

    async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>> {
        let catalog = self.catalog().await?;
        // The index cannot order bags by what they hold, so all of them are read.
        let mut all = Vec::new();
        let options = "$select=Id,OriginalPath,DeletedContent/Id,DeletedContent/Name\
                       &$expand=DeletedContent";
        self.scan(&bags_from(within), options, |bag| {
            let original = deleted_in(bag)?.filter(|(_, path)| path.is_within_any(within));
            all.extend(original);
            Ok(())
        })
        .await?;
        if all.is_empty() {
            self.api.current_user().await?;
        }
        all.sort_unstable_by_key(|(id, _)| *id);
        let start = match paging.position {
            Position::Start => 0,
            Position::After(last) => all.partition_point(|(id, _)| *id <= last),
            Position::Offset(offset) => all.len().min(offset as usize),
        };
        let own = &all[start..all.len().min(start + paging.limit as usize)];
        let ids: Vec<_> = own.iter().map(|(id, _)| *id).collect();
        let items = self.items_by_id(&ids, &Select::Nothing, &catalog).await?;
        let with_origin = |item: Item| {
            let (_, original_path) = own.iter().find(|(id, _)| *id == item.id)?;
            Some(Trashed { item, original_path: original_path.clone() })
        };
        Ok(Page {
            items: items.into_iter().filter_map(with_origin).collect(),
            total: all.len() as u64,
            next: ids
                .last()
                .filter(|_| start + own.len() < all.len())
                .map(|id| Position::After(*id)),
        })
    }

    async fn trashed(&self, item: Id) -> Result<Trashed> {
        let item = found(self.get(&item.into(), &Select::Nothing, None).await)?
            .ok_or_else(|| Error::not_in_trash(item))?;
        let bag = bag_of(item.id, &item.path)?.select("OriginalPath");
        let body = found(self.api.get(&bag).await)?.ok_or_else(|| Error::not_in_trash(item.id))?;
        let parent = Row::in_reply(&body)?.get::<RepoPath>("OriginalPath")?;
        let original_path = parent.ok_or_else(|| Error::not_in_trash(item.id))?.join(item.name());
        Ok(Trashed { item, original_path })
    }

    async fn restore(&self, item: Id, target: &RepoPath) -> Result<()> {
        let located =
            found(self.located(&item.into()).await)?.ok_or_else(|| Error::not_in_trash(item))?;
        let bag = bag_of(item, &located.path)?.member("Restore");
        self.api.post(&bag, json!({"destination": target, "newname": false})).await.map(drop)
    }
}

impl Sensenet {
    /// Whether the trash is on, and how many items a bag takes.
    async fn trash_settings(&self) -> Result<Option<(bool, u64)>> {
        let resource = Resource::at(&RepoPath::trash())?.select("IsActive,BagCapacity");
        let Some(body) = found(self.api.get(&resource).await)? else { return Ok(None) };
        let settings = Row::in_reply(&body)?;
        let capacity = settings.get::<i64>("BagCapacity")?.unwrap_or_default();
        Ok(settings.get("IsActive")?.map(|is_on| (is_on, capacity.max(0).unsigned_abs())))
    }

    /// `None` where the user may not open the item, which is no reason for sensenet to spare it.
    async fn is_trash_disabled(&self, item: Resource) -> Result<Option<bool>> {
        match found(self.api.get(&item.select("TrashDisabled")).await)? {
            Some(body) => Row::in_reply(&body)?.get("TrashDisabled"),
            None => Ok(None),
        }
    }

    /// A workspace can have groups of its own. In the trash, they would go on granting access.
    async fn holds_identity(&self, item: &Item, content_type: &ContentType) -> Result<bool> {
        if content_type.is_a("File") || content_type.is_a("ListItem") {
            return Ok(false);
        }
        let filter =
            Filter::new(&cql::term("InTree", item.path.as_str())).and("TypeIs:(User Group)");
        let body = self.hits(&filter, "$select=Id", None, Window { skip: 0, top: 1 }).await?;
        Ok(Rows::in_reply(&body)?.count > 0)
    }

    async fn overflow(&self, item: &Item, capacity: u64) -> Result<Option<String>> {
        if capacity == 0 {
            return Ok(None);
        }
        let resource = Resource::id(item.id).member("GetContentCountInTree");
        let count: u64 = parse(&self.api.get(&resource).await?)?;
        Ok((count > capacity).then(|| {
            format!(
                "with all below it, it is {count} items, and the trash takes {capacity} at once"
            )
        }))
    }
}

/// The bags whose item may have lain within one of `roots`, or been one.
fn bags_from(roots: &[RepoPath]) -> Filter {
    let origins = roots.iter().flat_map(|root| {
        let places = [Some(root.clone()), Some(root.join("*")), root.parent()];
        places.into_iter().flatten().map(|place| cql::term("OriginalPath", place.as_str()))
    });
    Filter::with_trash("InFolder:/Root/Trash").and("TypeIs:TrashBag").and(&cql::any(origins))
}

/// The id and original path of what a bag holds.
fn deleted_in(bag: &Row<'_>) -> Result<Option<(Id, RepoPath)>> {
    let (deleted, parent) =
        (bag.get::<Deleted>("DeletedContent")?, bag.get::<RepoPath>("OriginalPath")?);
    Ok(deleted.zip(parent).map(|(deleted, parent)| (deleted.id, parent.join(&deleted.name))))
}

fn bag_of(item: Id, path: &RepoPath) -> Result<Resource> {
    let bag = path.parent().filter(|bag| bag.parent() == Some(RepoPath::trash()));
    let mut resource = Resource::at(&bag.ok_or_else(|| Error::not_in_trash(item))?)?;
    resource.subject = item.into();
    Ok(resource)
}
