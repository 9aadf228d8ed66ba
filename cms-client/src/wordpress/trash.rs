//! The trash. The API has no restore, only a change of status, so what the trash forgets is noted
//! before a delete and put back afterwards.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    WordPress,
    api::Call,
    names::without_id,
    read::{AT_ONCE, Found, Notes, Placed, ROWS_PER_REQUEST, Rows, Walk},
    site::{CATEGORIES, Depth, Family, STICKY, Site},
    uses::FRONT_PAGE,
    write::{SCHEDULING_LEAD, check_save},
};
use crate::{
    Edit, Error, ErrorKind, Id, Item, Locator, Page, Paging, RepoPath, Result, Select, State,
    Trash, TrashRecord, Trashed, Value,
    field::PUBLISH_DATE,
    tasks::{all_at_once, side_by_side},
};

/// What a comment's status becomes while its post is in the trash.
const HIDDEN: &str = "post-trashed";

/// The stored form of [`TrashRecord::rest`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Forgotten {
    status: String,
    is_sticky: bool,
    has_no_date: bool,
    has_no_category: bool,
    /// The ids of the comments, by their status.
    comments: BTreeMap<String, Vec<u64>>,
}

#[async_trait]
impl Trash for WordPress {
    async fn trash_obstacles(&self, items: &[Item]) -> Result<Vec<Option<String>>> {
        let site = &self.site().await?;
        let nested = site.routes_of(Family::Posts).filter(|route| route.is_nested);
        let children = all_at_once(nested.map(|route| async move {
            self.child_rows(site, route, &route.ids_among(items), Depth::Seen).await
        }));
        let (children, front) = futures::try_join!(children, self.front_pages(site, items))?;
        let children = Rows::from_iter(children);
        let obstacle = |item: &Item| {
            let route = site.route(&item.type_name).filter(|route| route.family == Family::Posts);
            let has_children = children.hidden > 0
                || children.found.iter().any(|row| row.parent() == Some(item.id));
            Some(match route {
                None => format!("WordPress has no trash for a {}", item.type_name),
                _ if !site.has_trash.get() => "the site's trash is switched off".to_owned(),
                Some(route) if route.is_nested && has_children => {
                    "WordPress would leave its children behind, so move or delete those first"
                        .to_owned()
                }
                _ if front.contains(&item.id) => {
                    format!("it is {FRONT_PAGE}, which a restore would not set again")
                }
                _ => return None,
            })
        };
        Ok(items.iter().map(obstacle).collect())
    }

    async fn trash_records(&self, items: &[Item]) -> Result<Vec<Option<TrashRecord>>> {
        let site = self.site().await?;
        let ids: Vec<_> =
            items.iter().filter(|item| takes_comments(item)).map(|item| item.id).collect();
        let comments = self.comments(&site, &ids).await?;
        let record = |item: &Item| {
            let mut forgotten = Forgotten {
                status: Notes::of(item).status,
                is_sticky: *item.field(STICKY) == Value::Boolean(true),
                has_no_date: item.is_filled_in(PUBLISH_DATE),
                has_no_category: *item.field(CATEGORIES) == Value::Unset,
                comments: BTreeMap::new(),
            };
            for comment in comments.iter().filter(|comment| comment["post"] == item.id) {
                let status = comment["status"].as_str().unwrap_or(HIDDEN).to_owned();
                forgotten.comments.entry(status).or_default().extend(comment["id"].as_u64());
            }
            Some(TrashRecord {
                name: item.name().to_owned(),
                state: item.state,
                rest: json!(forgotten),
            })
        };
        Ok(items.iter().map(record).collect())
    }

    async fn trash(&self, id: Id) -> Result<Option<Trashed>> {
        let site = self.site().await?;
        let route = self.route_of(&site, id).await?;
        let turn = self.lock_for_removal(&route, id).await;
        let deleted = self.api.delete(&route.item(Some(id))).await.map_err(|error| {
            if error.kind != ErrorKind::Unsupported {
                return error;
            }
            site.has_trash.set(route.family != Family::Posts);
            Error::conflict(error.detail)
        })?;
        drop(turn);
        let read = async {
            let placed =
                self.place(&site, vec![self.row(&site, &route, deleted)?], Vec::new()).await?;
            self.as_trashed(&site, placed).await
        };
        Ok(read.await.map_err(|_| super::api::WORDPRESS.outcome_unknown())?.pop())
    }

    async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>> {
        let site = self.site().await?;
        let is_near = |folder: &RepoPath| {
            within.iter().any(|it| folder.is_within(it) || it.is_within(folder))
        };
        let routes = site.routes_of(Family::Posts).filter(|route| is_near(&route.folder));
        let reads = routes.map(|route| {
            let call = route.list(Depth::Fields(&[]), &site.user).with("status", "trash");
            self.all_rows(&site, route, call)
        });
        let rows = Rows::from_iter(all_at_once(reads).await?).found;
        let placed = self.place(&site, rows, Vec::new()).await?;
        let mut ids: Vec<_> =
            placed.iter().filter(|it| it.path.is_within_any(within)).map(|it| it.row.id).collect();
        ids.sort_unstable();
        let (page, next) = paging.part_of(&ids);
        let mut items = self.trashed(page).await?;
        items.sort_by_key(|trashed| trashed.item.id);

        Ok(Page { items, total: ids.len() as u64, next })
    }

    async fn trashed(&self, ids: &[Id]) -> Result<Vec<Trashed>> {
        let site = self.site().await?;
        let locators: Vec<_> = ids.iter().copied().map(Locator::Id).collect();
        let found = self.find_many(&site, &locators, Depth::Whole).await?.into_iter();
        let rows = found
            .filter_map(|found| if let Found::Row(placed) = found { Some(*placed) } else { None });
        self.as_trashed(&site, rows.collect()).await
    }

    /// With no record, the post comes back as a draft, and its comments wait for a moderator.
    async fn restore(
        &self,
        item: &Item,
        target: &RepoPath,
        record: Option<TrashRecord>,
    ) -> Result<()> {
        let site = self.site().await?;
        if !item.path.is_in_trash() {
            return Err(Error::not_in_trash(item.id));
        }
        check_save(&site, item, &Edit::default(), self.api.now())?;
        let route = site.writable(&item.type_name)?;
        let forgotten = record.as_ref().and_then(|it| Forgotten::deserialize(&it.rest).ok());
        let is_overdue = !matches!(item.field(PUBLISH_DATE), Value::Date(date) if *date > self.api.now() + SCHEDULING_LEAD);
        let (name, state) = match &record {
            // Its time has passed while it was deleted, and nobody has asked to publish it now.
            Some(it) if it.state == State::Scheduled && is_overdue => {
                (it.name.as_str(), State::Draft)
            }
            Some(it) => (it.name.as_str(), it.state),
            None => (item.name(), State::Draft),
        };
        let slug = without_id(name);
        // A draft that shared its slug may do so again.
        let may_share = slug != name && matches!(state, State::Draft | State::Pending);
        let unchecked = if may_share { "" } else { slug };
        let posts = Vec::from_iter(takes_comments(item).then_some(item.id));
        let (parent, comments) = futures::try_join!(
            self.parent_for(&site, route, target, unchecked, item.id),
            self.comments(&site, &posts)
        )?;
        // The comments go first, so that a post which is back is known to be back whole.
        self.restore_comments(comments, forgotten.as_ref()).await?;
        let Forgotten { status, is_sticky, has_no_date, has_no_category, .. } =
            forgotten.unwrap_or_default();
        let statuses = route.statuses_in(state);
        let mut body = route.place(slug, parent);
        body.insert(
            "status".to_owned(),
            json!(statuses.iter().find(|it| **it == status).or(statuses.first())),
        );
        body.extend(is_sticky.then(|| ("sticky".to_owned(), json!(true))));
        body.extend(has_no_date.then(|| ("date_gmt".to_owned(), Json::Null)));
        let categories = route.field(CATEGORIES).filter(|_| has_no_category);
        body.extend(categories.map(|field| (field.key.clone(), json!([]))));
        self.send(&site, route, Some(item.id), body).await?.map(drop)
    }
}

fn takes_comments(item: &Item) -> bool {
    item.fields.contains_key("CommentStatus")
}

impl WordPress {
    async fn as_trashed(&self, site: &Site, mut placed: Vec<Placed>) -> Result<Vec<Trashed>> {
        placed.retain(|it| it.row.is_trashed());
        let paths: Vec<_> = placed.iter().map(|it| it.path.clone()).collect();
        let found = placed.into_iter().map(|it| Found::Row(it.into())).collect();
        let items = self.items(site, found, &Select::Nothing).await?;
        let trashed = |(item, original_path): (Item, _)| Trashed {
            original_path,
            deleted_by: None,
            deleted_at: item.modified_at,
            item,
        };
        Ok(items.into_iter().zip(paths).map(trashed).collect())
    }

    /// All comments on these posts, of every kind and status.
    async fn comments(&self, site: &Site, posts: &[Id]) -> Result<Vec<Json>> {
        let context = if site.user.can("moderate_comments") { "edit" } else { "view" };
        let call = Call::to("/wp/v2/comments")
            .with("context", context)
            .with("status", "any")
            .with("type", "all");
        let call = call.with("orderby", "id").with("order", "asc");
        let call = call.with("_fields", "id,post,status,author_ip,author_user_agent");
        let mut comments = Vec::new();
        for page in posts.chunks(ROWS_PER_REQUEST) {
            comments
                .extend(Walk::new(&self.api, call.clone().with_list("post", page)).all().await?.0);
        }
        Ok(comments)
    }

    async fn restore_comments(
        &self,
        comments: Vec<Json>,
        forgotten: Option<&Forgotten>,
    ) -> Result<()> {
        let by_status = forgotten.iter().flat_map(|it| &it.comments);
        let statuses: BTreeMap<_, _> = by_status
            .flat_map(|(status, ids)| ids.iter().map(move |id| (*id, status.as_str())))
            .collect();
        let mut writes = Vec::new();
        for comment in comments.into_iter().filter(|it| it["status"] == HIDDEN) {
            let id = comment["id"].as_u64().unwrap_or(0);
            let status = statuses.get(&id).copied().unwrap_or("hold");
            let mut body = json!({"status": status});
            // WordPress would put the bridge's own in their place.
            for key in ["author_ip", "author_user_agent"]
                .into_iter()
                .filter(|key| comment[key].as_str().is_some_and(|it| !it.is_empty()))
            {
                body[key] = comment[key].clone();
            }
            let call = Call::to(format!("/wp/v2/comments/{id}")).with("_fields", "id");
            writes.extend(
                (status != HIDDEN)
                    .then_some(async move { self.api.save(&call, &body).await.map(drop) }),
            );
        }
        side_by_side(AT_ONCE, writes).await.map(drop)
    }
}
