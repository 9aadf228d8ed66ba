//! A file's bytes, down and up.

use async_trait::async_trait;
use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::{Map, Value as Json};

use super::{
    Sensenet,
    content::{missing, parent_of},
    http::{NOT_OPENABLE, Resource, after_write},
    items::{Row, backdated, found, if_readable},
    types::projection,
    upload::Upload,
};
use crate::{
    Blob, Content, Download, Error, ErrorKind, Files, Id, Item, NewItem, RepoPath, Result, Version,
    Versioning, Versions, check_name, field, mime_type_of, stock_file_type,
};

#[async_trait]
impl Files for Sensenet {
    async fn download(
        &self,
        item: Id,
        field: Option<String>,
        version: Option<Version>,
    ) -> Result<Download> {
        let field = field.as_deref().unwrap_or("Binary");
        if !projection::is_readable(field) {
            return Err(no_bytes(item, field));
        }
        let resource = Resource::binary(item, field).version(version);
        let reply = self.api.open(&resource).await?;
        let response = &reply.response;
        let mime_type = response.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        if let (StatusCode::OK, Some(mime_type), Some(size @ 1..)) =
            (response.status, mime_type, response.content_length())
        {
            return Ok(Download {
                mime_type: mime_type.to_owned(),
                size,
                revision: None,
                bytes: reply.into_stream(),
            });
        }

        // An empty file, a folder and an unknown field all look alike, and no failure has a reason.
        drop(reply);
        let (mime_type, stored_size) = self.describe_bytes(item, field, version).await?;
        let reply = self.api.open(&resource).await?;
        match (reply.response.status, reply.response.content_length().or(stored_size)) {
            (StatusCode::OK, Some(size)) => {
                Ok(Download { mime_type, size, revision: None, bytes: reply.into_stream() })
            }
            (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN, _) => {
                Err(Error::forbidden(NOT_OPENABLE))
            }
            _ => Err(Error::failed("sensenet failed to send the bytes. Its log says why.")),
        }
    }

    async fn gap_in_index(&self, within: &[RepoPath]) -> Result<Option<String>> {
        self.unindexed_files(within).await
    }

    fn file_type(&self, name: &str, allowed: &[String]) -> String {
        stock_file_type(name, allowed)
    }

    async fn create_file(&self, new: &NewItem, bytes: &Blob) -> Result<Item> {
        if !new.fields.is_empty() {
            return self.create_and_fill(new, bytes).await;
        }
        check_name(new.path.name())?;
        let upload = Upload::new_file(parent_of(&new.path)?, &new.path, &new.type_name, bytes);
        let file = self.upload_and_read(&upload).await?;
        if upload.is_chunked()
            && file
                .authorship
                .is_some_and(|made| made.is_edited && made.saved_by == made.created_by)
        {
            return self.mark_unedited(file).await.map_err(after_write);
        }
        Ok(file)
    }

    async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item> {
        if file.size.is_none() {
            return Err(no_bytes(file.id, "Binary"));
        }
        let upload = Upload::replacement(parent_of(&file.path)?, file, bytes);
        self.wait_to_save(file).await;
        self.upload_and_read(&upload).await
    }

    async fn abandon_upload(&self, path: &RepoPath) -> Result<()> {
        self.take_back_upload(&path.into()).await.map(drop)
    }
}

impl Sensenet {
    /// An upload takes no fields. They go first, since they may say that the file is a draft.
    async fn create_and_fill(&self, new: &NewItem, bytes: &Blob) -> Result<Item> {
        let empty = self.create(new).await?;
        let upload = Upload::replacement(parent_of(&empty.path)?, &empty, bytes);
        match self.upload_and_read(&upload).await {
            Err(error) if !matches!(error.kind, ErrorKind::Failed | ErrorKind::OutcomeUnknown) => {
                self.delete(empty.id, true).await.map_err(|_| after_write(error.clone()))?;
                Err(error)
            }
            outcome => outcome,
        }
    }

    /// The last chunk stamps a new file as an edit would. Another save takes that back, where it
    /// adds no version.
    async fn mark_unedited(&self, file: Item) -> Result<Item> {
        if self.inherited_modes(file.id).await?.versioning != Some(Versioning::Off) {
            return Ok(file);
        }
        let body = Map::from_iter([(field::MODIFIED_AT.to_owned(), backdated(&file))]);
        Ok(if_readable(self.patch(&file, body).await)?.unwrap_or(file))
    }

    async fn upload_and_read(&self, upload: &Upload<'_>) -> Result<Item> {
        let (id, took) = self.uploads.track(self.upload(upload)).await;
        let file = self.read_back(id?, took).await.map_err(after_write)?;
        self.api.clock().observe_save(file.modified_at);
        self.shared.recent.note(file.id, &file.path);
        Ok(file)
    }

    /// The MIME type of a binary field and, for a file, its size; or why it has no bytes to give.
    async fn describe_bytes(
        &self,
        item: Id,
        field: &str,
        version: Option<Version>,
    ) -> Result<(String, Option<u64>)> {
        let options =
            projection::keys(["Name", "Version", "SavingState", "Size", field], |_| false);
        let resource = Resource::id(item).version(version).with_encoded(&options);
        let body = found(self.api.get(&resource).await)?;
        let body = body.ok_or_else(|| missing(&item.into(), version))?;
        let row = Row::in_reply(&body)?;
        if !row.is_opened() {
            return Err(Error::forbidden(NOT_OPENABLE));
        }
        if row.choice("SavingState")?.is_some_and(|state| state != "0") {
            return Err(Error::conflict(
                "An upload to the file is under way. Try again when it has ended.",
            ));
        }
        let binary = row.get::<Json>(field)?.unwrap_or_default();
        let media = binary.get("__mediaresource").ok_or_else(|| no_bytes(item, field))?;
        let mime_type = match media["content_type"].as_str().filter(|stored| !stored.is_empty()) {
            Some(stored) => stored.to_owned(),
            None => mime_type_of(&row.require::<String>("Name")?).to_owned(),
        };
        let size = row.get::<f64>("Size").ok().flatten().filter(|_| field == "Binary");
        Ok((mime_type, size.map(|size| size.max(0.0) as u64)))
    }
}

fn no_bytes(item: Id, field: &str) -> Error {
    Error::invalid(format!(
        "The item {item} has no bytes in {field:.100}. Name a file, or a binary field."
    ))
}
