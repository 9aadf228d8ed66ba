//! One item as WordPress gives it.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value as Json;

use crate::{
    Error, Id, Result, State,
    wordpress::{
        folders::month_of,
        names::{decoded, is_usable_in_path, with_id},
        site::{Family, Route},
    },
};

#[derive(Clone)]
pub struct Row {
    pub route: Arc<Route>,
    pub id: Id,
    pub json: Json,
    /// Whether another post in its place has its slug, once that has been looked at.
    pub is_shared: Option<bool>,
    /// A file's, once it is known.
    pub size: Option<u64>,
}

/// Reads a time in UTC, which WordPress gives with no zone.
pub fn time_of(json: &Json) -> Option<Timestamp> {
    format!("{}Z", json.as_str()?).parse().ok()
}

impl Row {
    pub fn new(route: &Arc<Route>, json: Json) -> Result<Self> {
        let id = route.family.id(&json["id"]).ok_or_else(|| {
            Error::failed("WordPress gave an item with no id, or with one above 500 million.")
        })?;
        // That of a scaled copy is not the size of the file that was uploaded.
        let details = Some(&json["media_details"]).filter(|it| it.get("original_image").is_none());
        let size = details.and_then(|details| details["filesize"].as_u64());
        Ok(Self { route: Arc::clone(route), id, json, is_shared: None, size })
    }

    pub fn text(&self, key: &str) -> &str {
        self.json[key].as_str().unwrap_or_default()
    }

    pub fn is_post(&self) -> bool {
        self.route.family == Family::Posts
    }

    pub fn is_trashed(&self) -> bool {
        self.text("status") == "trash"
    }

    pub fn state(&self) -> State {
        match self.text("status") {
            _ if !self.is_post() => State::Published,
            "publish" => State::Published,
            "future" => State::Scheduled,
            "private" => State::Private,
            "pending" => State::Pending,
            _ => State::Draft,
        }
    }

    /// WordPress keeps the slugs of all other posts unique.
    pub fn may_share_slug(&self) -> bool {
        matches!(self.state(), State::Draft | State::Pending) && !self.is_trashed()
    }

    pub fn parent(&self) -> Option<Id> {
        self.route.family.id(&self.json["parent"]).filter(|_| self.route.is_nested)
    }

    /// The address of a file as it was uploaded.
    pub fn file_url(&self) -> String {
        let url = self.text("source_url");
        match (url.rsplit_once('/'), self.json["media_details"]["original_image"].as_str()) {
            (Some((folder, _)), Some(original)) => format!("{folder}/{original}"),
            _ => url.to_owned(),
        }
    }

    /// The year and the month of a file's folder.
    pub fn month(&self) -> Option<(Id, Id)> {
        let mut folders = self.text("source_url").rsplit('/').skip(1);
        let month = folders.next()?;
        month_of(folders.next()?, Some(month))
    }

    /// The slug as people read it, or a file's name. In the trash, it is the slug before the delete.
    pub fn own_name(&self) -> String {
        if self.route.family == Family::Media {
            return self.file_url().rsplit('/').next().unwrap_or_default().to_owned();
        }
        let slug = self.text("slug");
        let before = slug.rsplit_once("__trashed").filter(|_| self.is_trashed());
        decoded(before.map_or(slug, |(before, _)| before))
    }

    pub fn name_with_id(&self) -> String {
        with_id(&self.own_name(), self.id, self.route.family == Family::Media)
    }

    pub fn name(&self) -> String {
        let (name, gives_way) =
            (self.own_name(), self.may_share_slug() && self.is_shared == Some(true));
        if is_usable_in_path(&name) && !gives_way { name } else { self.name_with_id() }
    }
}
