//! Versions, which are WordPress's revisions. They hold only the title, the content and the excerpt.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::{
    WordPress,
    api::Call,
    read::{Found, PATH_LIFETIME, time_of},
    site::{Depth, Family, Form, MODIFIED_BY, Site},
};
use crate::{
    Edit, Error, Id, Item, Link, Locator, Page, Paging, Result, Select, Value, Version, Versions,
    field::DISPLAY_NAME, kind, page_of,
};

const TEXTS: [&str; 3] = ["title", "content", "excerpt"];

/// An autosave is listed among them, but is one user's unfinished work.
fn is_revision_of(post: Id, json: &Json) -> bool {
    json["parent"] == post && !json["slug"].as_str().is_some_and(|slug| slug.contains("-autosave-"))
}

/// `item` as that revision, apart from its fields.
fn stamped(item: &Item, json: &Json) -> Item {
    let title = json["title"]["raw"].as_str().filter(|title| !title.is_empty());
    Item {
        version: Version { major: Family::Posts.id(&json["id"]).unwrap_or(0), minor: 0 },
        modified_at: time_of(&json["modified_gmt"]).unwrap_or_default(),
        display_name: title.unwrap_or(item.name()).to_owned(),
        ..item.clone()
    }
}

impl WordPress {
    /// Null for a type that keeps no revisions.
    async fn read_revisions(
        &self,
        site: &Site,
        post: Id,
        tail: &str,
        fields: &str,
    ) -> Result<Json> {
        let type_name = self.type_of(site, post).await?;
        let Some(route) = site.route(&type_name).filter(|route| route.has_revisions) else {
            return Ok(Json::Null);
        };
        let call =
            Call::to(format!("{}/{post}/revisions{tail}", route.path)).with("context", "edit");
        self.api
            .get(&call.with("_fields", format!("id,parent,slug,author,modified_gmt,{fields}")))
            .await
    }

    pub(super) async fn revision(
        &self,
        site: &Site,
        item: &Locator,
        select: &Select,
        version: Version,
    ) -> Result<Item> {
        let missing = || Error::not_found(format!("{item} has no version {version}."));
        let id = match item {
            _ if version.minor > 0 => return Err(missing()),
            Locator::Id(id) => *id,
            Locator::Path(_) => self.find(site, item, Depth::Seen).await?.id(),
        };
        let (locator, tail, fields) = (id.into(), format!("/{}", version.major), TEXTS.join(","));
        let (post, json) = futures::join!(
            self.find(site, &locator, Depth::Whole),
            self.read_revisions(site, id, &tail, &fields)
        );
        let Found::Row(mut post) = post? else { return Err(missing()) };
        let (present, json) = (post.item(site, self.api.now()), json?);
        // Some versions of WordPress give any post's revision here.
        if !is_revision_of(id, &json) {
            return Err(missing());
        }
        TEXTS.into_iter().for_each(|key| post.row.json[key] = json[key].clone());
        let mut items = self.items(site, vec![Found::Row(post)], select).await?;
        Ok(Item { revision: present.revision, ..stamped(&items.remove(0), &json) })
    }
}

#[async_trait]
impl Versions for WordPress {
    /// The item itself comes first, since a create makes no revision, and a site may keep none.
    async fn versions(&self, id: Id, paging: Paging) -> Result<Page<Item>> {
        let site = self.site().await?;
        let item = id.into();
        let (present, listed) = futures::join!(
            self.item(&site, &item, &Select::Nothing),
            self.read_revisions(&site, id, "", "title")
        );
        let (present, listed) = (present?, listed?);
        let mut revisions: Vec<_> =
            listed.as_array().into_iter().flatten().filter(|it| is_revision_of(id, it)).collect();
        revisions.sort_by_key(|json| std::cmp::Reverse(json["id"].as_u64()));
        let author = |json: &Json| Family::Users.id(&json["author"]);
        let authors =
            std::collections::BTreeSet::from_iter(revisions.iter().filter_map(|json| author(json)));
        let paths =
            self.paths_of(&site, kind::USER, Vec::from_iter(authors), PATH_LIFETIME).await?;
        let version = |json: &Json| {
            let by = author(json).map(|id| Link {
                id,
                path: paths.get(&id).cloned(),
                is_identity: true,
            });
            let fields = by.map(|by| (MODIFIED_BY.to_owned(), Value::Links(vec![by])));
            Item { fields: fields.into_iter().collect(), ..stamped(&present, json) }
        };
        let all: Vec<_> =
            [present.clone()].into_iter().chain(revisions.into_iter().map(version)).collect();
        page_of(&all, paging, None, |version| Ok(version.clone()))
    }

    async fn restore_version(&self, item: &Item, version: Version) -> Result<Item> {
        let site = self.site().await?;
        let old = self.revision(&site, &item.id.into(), &Select::Content, version).await?;
        let texts = site.writable(&item.type_name)?.fields.iter().filter(|it| it.form == Form::Raw);
        let names =
            texts.map(|field| &field.def.name).filter(|name| old.field(name) != item.field(name));
        let mut edit = Edit {
            fields: names.map(|name| (name.clone(), old.field(name).clone())).collect(),
            ..Edit::default()
        };
        edit.native.extend(old.shows_its_name().then(|| (DISPLAY_NAME.to_owned(), Json::Null)));
        self.save(item, &edit).await
    }
}
