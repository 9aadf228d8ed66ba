//! Making and saving one item.

use std::{slice, sync::Arc, time::Duration};

use serde_json::{Map, Value as Json, json};

use super::{check_save, encode};
use crate::{
    Edit, Error, Id, Item, NewItem, RepoPath, Result, Select, Value,
    field::{DISPLAY_NAME, PUBLISH_DATE},
    tasks::all_at_once,
    wordpress::{
        WordPress,
        api::{Saved, WORDPRESS},
        names::{encoded, without_id},
        read::{Found, Notes, Placed, Row},
        site::{CATEGORIES, Depth, Family, Form, Route, Site},
    },
};

/// A target that was seen this lately is taken to be there still.
const TARGET_LIFETIME: Duration = Duration::from_secs(2);

impl WordPress {
    pub async fn make(&self, new: &NewItem) -> Result<Item> {
        let site = self.site().await?;
        let (route, name) = (site.writable(&new.type_name)?, new.path.name());
        if route.family == Family::Media {
            return Err(Error::invalid("A Media is a file. Make it with write_file."));
        }
        let mut edit = Edit { fields: new.fields.clone(), ..Edit::default() };
        if route.field(DISPLAY_NAME).is_some()
            && edit.fields.get(DISPLAY_NAME).is_none_or(|it| *it == Value::Unset)
        {
            edit.fields.insert(DISPLAY_NAME.to_owned(), Value::text(name));
        }
        // The caller has seen that the path is free, which is enough if it sees all with that slug.
        let unchecked = if route.is_nested || !route.shows_all() { name } else { "" };
        let parent = self.parent_for(&site, route, &new.path.folder(), unchecked, 0).await?;
        self.check_targets(&site, route, None, &edit).await?;
        let mut body = encode::body(route, &edit)?;
        body.extend(route.place(name, parent));
        if route.family == Family::Posts {
            // With no status, WordPress would let the draft share a live post's slug.
            body.insert("status".to_owned(), json!("draft"));
        }
        let row = match self.send(&site, route, None, body).await? {
            Ok(row) => row,
            Err(refusal) => return Err(self.take_back_at(&site, &new.path, &edit, refusal).await),
        };
        if let Some(fault) = unstored_part(&row, name, &edit) {
            return Err(self.take_back(route, row.id, fault).await);
        }
        // Until its next save, a draft with a past date could not be told from one with none.
        let is_dated = matches!(edit.fields.get(PUBLISH_DATE), Some(Value::Date(_)));
        let saved_again = match is_dated && row.has_floating_date(&site, self.api.now()) {
            true => {
                self.send(&site, route, Some(row.id), Map::new()).await.ok().and_then(Result::ok)
            }
            false => None,
        };
        let row = Row { is_shared: Some(false), ..saved_again.unwrap_or(row) };
        Ok(self.written(&site, Placed { row, path: new.path.clone() }).await)
    }

    pub async fn save(&self, item: &Item, edit: &Edit) -> Result<Item> {
        let site = self.site().await?;
        check_save(&site, item, edit, self.api.now())?;
        let (route, notes) = (site.writable(&item.type_name)?, Notes::of(item));
        self.check_targets(&site, route, Some(item), edit).await?;
        let mut body = encode::body(route, edit)?;
        body.extend(
            edit.state.map(|state| ("status".to_owned(), json!(route.statuses_in(state).first()))),
        );
        if let Some(name) = &edit.name {
            let slug = without_id(name);
            self.check_slug_is_free(&site, route, slug, notes.parent, item.id).await?;
            body.extend(route.place(slug, notes.parent));
        }
        route.keep_uncategorised(item, &mut body);
        let sent = self.send(&site, route, Some(item.id), body).await;
        if edit.name.is_some() && route.family == Family::Terms {
            self.shared.note_path_change();
        }
        let Ok(mut row) = sent? else {
            // The caller sees which value is missing, and takes the others back.
            let now = self.item(&site, &item.id.into(), &Select::Content).await;
            return now.map_err(|_| WORDPRESS.outcome_unknown());
        };
        row.is_shared = Some(notes.has_twin && edit.name.is_none());
        let is_orphan = row.parent().is_some() && item.path.folder() == route.folder;
        let path = item.path.with_name(&if is_orphan { row.name_with_id() } else { row.name() });
        Ok(self.written(&site, Placed { row, path }).await)
    }

    /// The inner error is the refusal of a meta value, which comes after all else was saved.
    pub async fn send(
        &self,
        site: &Site,
        route: &Arc<Route>,
        id: Option<Id>,
        body: Map<String, Json>,
    ) -> Result<Result<Row>> {
        let _turn = match body.contains_key("sticky") || route.family == Family::Terms {
            true => Some(self.shared.site_lists.lock().await),
            false => None,
        };
        match self.api.save(&route.item(id), &body.into()).await? {
            Saved::Whole(json) => {
                self.row(site, route, json).map(Ok).map_err(|_| WORDPRESS.outcome_unknown())
            }
            Saved::WithoutMeta(refusal) => Ok(Err(refusal)),
        }
    }

    /// The item that a write has left. The write stands, so a size or a path that cannot be read
    /// now is no error.
    pub async fn written(&self, site: &Site, mut placed: Placed) -> Item {
        self.measure(site, slice::from_mut(&mut placed.row)).await.ok();
        let mut item = placed.item(site, self.api.now());
        self.select(site, slice::from_mut(&mut item), &Select::Content).await.ok();
        item
    }

    /// WordPress drops a term or a picture that is gone, and says nothing.
    async fn check_targets(
        &self,
        site: &Site,
        route: &Route,
        item: Option<&Item>,
        edit: &Edit,
    ) -> Result<()> {
        let mut checks = Vec::new();
        for (name, value) in &edit.fields {
            let Some(field) = route
                .field(name)
                .filter(|it| matches!(it.form, Form::Ids(Family::Terms | Family::Media)))
            else {
                continue;
            };
            let stored = item.map_or(&[][..], |item| item.field(name).as_links());
            let new: Vec<_> =
                value.as_links().iter().filter(|it| !stored.contains(it)).map(|it| it.id).collect();
            checks.push(async move {
                let type_name = &field.def.target_types[0];
                let found = self.paths_of(site, type_name, new.clone(), TARGET_LIFETIME).await?;
                match new.iter().find(|id| !found.contains_key(id)) {
                    Some(gone) => Err(Error::conflict(format!(
                        "{name} would point to the item {gone}, which is gone."
                    ))),
                    None => Ok(()),
                }
            });
        }
        all_at_once(checks).await.map(drop)
    }

    /// Destroys what this call has just made, and gives the error for the caller.
    pub async fn take_back(&self, route: &Route, id: Id, fault: Error) -> Error {
        match self.destroy_one(route, id).await {
            Ok(()) => Error { detail: format!("{fault} Nothing was made."), ..fault },
            Err(_) => Error::failed(format!("{fault} The item {id} was made all the same.")),
        }
    }

    /// For a refusal that does not tell the id of what was made.
    async fn take_back_at(
        &self,
        site: &Site,
        path: &RepoPath,
        edit: &Edit,
        refusal: Error,
    ) -> Error {
        let is_as_sent = |row: &Row| {
            row.route
                .field(DISPLAY_NAME)
                .is_none_or(|title| edit.fields.get(DISPLAY_NAME) == Some(&row.value(title)))
        };
        match self.find(site, &path.into(), Depth::Whole).await {
            Ok(Found::Row(made)) if is_as_sent(&made.row) => {
                self.take_back(&made.row.route, made.row.id, refusal).await
            }
            _ => Error::failed(format!("{refusal} The item may have been made without it.")),
        }
    }
}

/// The name or a value that WordPress did not store, although it answered with success.
fn unstored_part(row: &Row, name: &str, edit: &Edit) -> Option<Error> {
    if row.own_name() != name {
        return Some(Error::conflict(format!(
            "WordPress would not give the name {name}. Choose another."
        )));
    }
    let is_dropped = |(name, sent): &(&String, &Value)| {
        row.route.field(name).is_some_and(|field| {
            let (stored, blank) = (row.value(field), field.def.kind.blank());
            let lacks_target = sent.as_links().iter().any(|link| !stored.as_links().contains(link));
            lacks_target || (stored == blank && **sent != blank)
        })
    };
    let (name, _) = edit.fields.iter().find(is_dropped)?;
    Some(Error::invalid(format!("WordPress did not store the value for {name}.")))
}

impl Route {
    /// A draft's slug is checked against the top level unless its parent is sent too.
    pub fn place(&self, name: &str, parent: Option<Id>) -> Map<String, Json> {
        let mut place = Map::from_iter([("slug".to_owned(), json!(encoded(name)))]);
        if self.is_nested {
            place.insert(
                "parent".to_owned(),
                json!(parent.and_then(|id| self.family.own_id(id)).unwrap_or(0)),
            );
        }
        place
    }

    /// Any save gives a post with no category the default one, unless it names none.
    pub fn keep_uncategorised(&self, item: &Item, body: &mut Map<String, Json>) {
        if let Some(field) =
            self.field(CATEGORIES).filter(|_| *item.field(CATEGORIES) == Value::Unset)
        {
            body.entry(&field.key).or_insert(json!([]));
        }
    }
}
