//! Items on their way from and to sensenet.

mod decode;
mod encode;
pub mod projection;
mod row;

use std::sync::Arc;

use bytes::Bytes;
use decode::Decoded;
pub use decode::value;
pub use encode::{FIRST_SECOND, check_plain_text, encode_fields};
use futures::TryStreamExt;
use reqwest::StatusCode;
pub use row::{Row, Rows};
use serde::Deserialize;

use super::{
    Sensenet,
    http::{NOT_OPENABLE, Resource, after_write, by_status, outcome_unknown},
    types::Catalog,
};
use crate::{
    Error, ErrorKind, FieldKind, Id, Item, Link, Locator, RepoPath, Result, Select, Value, Version,
};

impl Sensenet {
    pub(super) async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.types.current(&self.api).await
    }

    /// The item in `row`, which was asked for with the projection of `select`.
    pub(super) async fn item_in(
        &self,
        row: &Row<'_>,
        catalog: &Arc<Catalog>,
        select: &Select,
        version: Option<Version>,
    ) -> Result<Item> {
        let located = Located::in_row(row)?;
        let catalog = self.types.knowing(&self.api, catalog, &located.type_name).await?;
        let Decoded { mut item, deferred, lacks_size } =
            decode::item(row, located, &catalog, select)?;
        if !deferred.is_empty() {
            Box::pin(self.expand(&mut item, &deferred, &catalog, version)).await?;
        }
        if lacks_size {
            item.size = Some(Box::pin(self.measure(item.id, version)).await?);
        }
        Ok(item)
    }

    async fn measure(&self, file: Id, version: Option<Version>) -> Result<u64> {
        let reply = self.api.open(&Resource::binary(file, "Binary").version(version)).await?;
        match reply.response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                return Err(Error::forbidden(NOT_OPENABLE));
            }
            other => return Err(by_status(other, &file.into())),
        }
        let add = async |size, chunk: Bytes| Ok(size + chunk.len() as u64);
        match reply.response.content_length() {
            Some(size) => Ok(size),
            None => reply.into_stream().try_fold(0, add).await,
        }
    }

    /// Reads references that the first request could not name.
    async fn expand(
        &self,
        item: &mut Item,
        references: &[String],
        catalog: &Catalog,
        version: Option<Version>,
    ) -> Result<()> {
        for names in references.chunks(projection::REFERENCES_AT_ONCE) {
            let options = projection::references(names);
            let resource = Resource::id(item.id).version(version).with_encoded(&options);
            let body = self.api.get(&resource).await?;
            let row = Row::in_reply(&body)?;
            for name in names {
                let links = value(&row, name, FieldKind::Reference, catalog)?;
                if links != Value::Unset {
                    item.fields.insert(name.clone(), links);
                }
            }
        }
        Ok(())
    }

    /// The item in the reply to a save that was sent with the projection of [`Select::Content`].
    pub(super) async fn saved_item(&self, body: &[u8], catalog: &Arc<Catalog>) -> Result<Item> {
        let row = Row::in_reply(body).map_err(|_| outcome_unknown())?;
        let item =
            self.item_in(&row, catalog, &Select::Content, None).await.map_err(after_write)?;
        self.clock.observe(item.modified_at);
        Ok(item)
    }

    /// Finds an item that the user may see, even without the right to open it.
    pub(super) async fn located(&self, item: &Locator) -> Result<Located> {
        let body = self.api.get(&Resource::item(item)?.select("Id,Path,Type")).await?;
        Located::in_row(&Row::in_reply(&body)?)
    }
}

/// What sensenet tells of an item to anyone who may see it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Located {
    pub id: Id,
    pub path: RepoPath,
    #[serde(rename = "Type")]
    pub type_name: String,
}

impl Located {
    pub fn in_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.require("Id")?,
            path: RepoPath::stored(row.required_text("Path")?),
            type_name: row.required_text("Type")?.into_owned(),
        })
    }

    pub fn link(self, catalog: &Catalog) -> Link {
        let is_identity = catalog.is_identity(&self.type_name, &self.path);
        Link { id: self.id, path: Some(self.path), is_identity }
    }
}

/// For a look that may find nothing.
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error { kind: ErrorKind::NotFound, .. }) => Ok(None),
        other => other.map(Some),
    }
}
