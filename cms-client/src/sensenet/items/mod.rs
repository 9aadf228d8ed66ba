//! Items on their way from and to sensenet.

mod authorship;
mod decode;
mod encode;
mod head;
mod row;

use std::{sync::Arc, time::Duration};

pub use authorship::{
    AUTHORSHIP_FIELDS, COPY_TIME, authorship, backdated, earliest_edit, stamp_of_early_edit,
};
use bytes::Bytes;
use decode::Decoded;
pub use decode::{searched_value, state, value};
pub use encode::{FIRST_SECOND, check_plain_text, encode_fields, encode_with_native};
use futures::TryStreamExt;
pub use head::{ItemHead, row_of};
use http::StatusCode;
pub use row::{Row, Rows};

use super::{
    Sensenet,
    http::{NOT_OPENABLE, Resource, after_write, by_status, outcome_unknown},
    types::{Catalog, projection},
};
use crate::{Error, ErrorKind, FieldKind, Id, Item, Locator, Result, Select, Value, Version};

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
        let located = ItemHead::in_row(row)?;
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
        match reply.response.status {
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
        self.shared.recent.note(item.id, &item.path);
        Ok(item)
    }

    /// Returns once a save of `item` is sure to get a new revision, and to show as an edit.
    pub(super) async fn wait_to_save(&self, item: &Item) {
        self.api.clock().pass(earliest_edit(item), COPY_TIME).await;
        self.api.clock().pass(item.modified_at, Duration::ZERO).await;
    }

    /// Finds an item that the user may see, even without the right to open it.
    pub(super) async fn located(&self, item: &Locator) -> Result<ItemHead> {
        let body = self.api.get(&Resource::item(item)?.with_encoded(ItemHead::SELECT)).await?;
        ItemHead::in_row(&row_of(item, &body)?)
    }
}

/// For an item that may have gone, or been closed to the user, since it was indexed.
pub fn if_readable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error { kind: ErrorKind::Forbidden, .. }) => Ok(None),
        other => found(other),
    }
}

/// For a look that may find nothing.
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error { kind: ErrorKind::NotFound, .. }) => Ok(None),
        other => other.map(Some),
    }
}
