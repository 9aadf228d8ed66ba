//! sensenet's Upload action. Bytes always go as a file part, since it alters those sent as text.

use std::sync::atomic::Ordering;

use futures::{FutureExt, TryStreamExt};
use http::{
    HeaderMap, HeaderValue, Method,
    header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::{
    Sensenet,
    http::{Body, Resource, parse_written, required_chunk_size},
    items::{found, row_of},
};
use crate::{Blob, Error, ErrorKind, Id, Item, Locator, RepoPath, Result, mime_type_of};

/// The most in one request. sensenet holds a request in memory, and takes 30 MB at most.
const CHUNK_BYTES: u64 = 8 << 20;

/// The token for an upload in one request.
const NO_TOKEN: &str = "0*0*False*False";

pub struct Upload<'a> {
    action: Resource,
    path: &'a RepoPath,
    /// What tells sensenet which item to write.
    target: Vec<(&'static str, Json)>,
    bytes: &'a Blob,
}

#[derive(Deserialize)]
struct Uploaded {
    #[serde(rename = "Id")]
    id: Id,
}

impl<'a> Upload<'a> {
    /// Left to itself, sensenet would overwrite a file of that name.
    pub fn new_file(
        parent: Resource,
        path: &'a RepoPath,
        type_name: &str,
        bytes: &'a Blob,
    ) -> Self {
        let target = vec![("Overwrite", json!(false)), ("ContentType", json!(type_name))];
        Self { action: parent.member("Upload"), path, target, bytes }
    }

    /// If the id has gone, sensenet falls back on the name. A type that does not exist stops that.
    pub fn replacement(parent: Resource, file: &'a Item, bytes: &'a Blob) -> Self {
        let target = vec![
            ("Overwrite", json!(true)),
            ("ContentId", json!(file.id)),
            ("ContentType", json!("-")),
        ];
        Self { action: parent.member("Upload"), path: &file.path, target, bytes }
    }

    pub fn is_chunked(&self) -> bool {
        self.bytes.size() > CHUNK_BYTES
    }

    fn announcement(&self) -> Json {
        let mut arguments: Map<_, _> =
            self.target.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        arguments.insert("FileName".to_owned(), json!(self.path.name()));
        arguments.insert("UseChunk".to_owned(), json!(true));
        arguments.insert("FileLength".to_owned(), json!(self.bytes.size()));
        arguments.into()
    }

    /// Up to `length` bytes from `start` on.
    fn piece(&self, token: &str, start: u64, length: u64) -> Result<Body> {
        let (name, size) = (self.path.name(), self.bytes.size());
        let end = size.min(start + length);
        let form = self.form(token, reqwest::Body::wrap_stream(self.bytes.stream(start, end)))?;
        // A form does not tell its length, so the same form is measured without the bytes.
        let empty = self.form(token, reqwest::Body::default())?.into_stream();
        let frame = empty.try_fold(0, async |sum, part| Ok(sum + part.len() as u64));
        let frame = frame.now_or_never().and_then(Result::ok).ok_or_else(cannot_send)?;

        let header = |text: String| HeaderValue::try_from(text).map_err(|_| cannot_send());
        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, header(format!("multipart/form-data; boundary={}", form.boundary()))?),
            (CONTENT_LENGTH, (frame + end - start).into()),
        ]);
        if token != NO_TOKEN {
            let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
            headers.insert(CONTENT_RANGE, header(format!("bytes {start}-{}/{size}", end - 1))?);
            headers
                .insert(CONTENT_DISPOSITION, header(format!("attachment; filename=\"{name}\""))?);
        }
        Ok(Body::Form(reqwest::Body::wrap_stream(form.into_stream()), headers))
    }

    fn form(&self, token: &str, bytes: reqwest::Body) -> Result<Form> {
        let name = self.path.name();
        let part = Part::stream(bytes).file_name(name.to_owned());
        let part = part.mime_str(mime_type_of(name)).map_err(|_| cannot_send())?;
        let mut form =
            Form::new().text("FileName", name.to_owned()).text("ChunkToken", token.to_owned());
        for (option, value) in &self.target {
            form =
                form.text(*option, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        Ok(form.part("files[]", part))
    }
}

impl Sensenet {
    /// Gives the file's id.
    pub(super) async fn upload(&self, upload: &Upload<'_>) -> Result<Id> {
        if !upload.is_chunked() {
            let piece = upload.piece(NO_TOKEN, 0, CHUNK_BYTES)?;
            let reply = self.api.write(Method::POST, &upload.action, piece).await?;
            return Ok(parse_written::<Uploaded>(&reply)?.id);
        }
        let (id, token) = match self.announce(upload).await {
            Ok(begun) => begun,
            Err(error @ Error { kind: ErrorKind::OutcomeUnknown | ErrorKind::Failed, .. }) => {
                return Err(self.give_up(&upload.path.into(), error).await);
            }
            Err(refusal) => return Err(refusal),
        };
        match self.send_pieces(upload, &token).await {
            Ok(()) => Ok(id),
            Err(error) => Err(self.give_up(&id.into(), error).await),
        }
    }

    /// Locks the file, or makes a locked one. Gives its id and the token for its pieces.
    async fn announce(&self, upload: &Upload<'_>) -> Result<(Id, String)> {
        let resource = upload.action.clone().with("create", 1);
        let reply = self.api.post(&resource, upload.announcement()).await?;
        let token = String::from_utf8_lossy(&reply).into_owned();
        let id = parse_written(token.split('*').next().unwrap_or_default().as_bytes())?;
        Ok((id, token))
    }

    /// One after the other, and none after a failure: sensenet would fill a gap with zeros.
    async fn send_pieces(&self, upload: &Upload<'_>, token: &str) -> Result<()> {
        let required = &self.shared.required_chunk_bytes;
        let mut length =
            Some(required.load(Ordering::Relaxed)).filter(|it| *it > 0).unwrap_or(CHUNK_BYTES);
        let (mut start, mut has_restarted) = (0, false);
        while start < upload.bytes.size() {
            let piece = upload.piece(token, start, length)?;
            let reply = self.api.submit(Method::POST, &upload.action, piece).await?;
            // Azure's blob storage takes chunks of one size only, which its refusal names.
            if let Some(size) = required_chunk_size(&reply.body).filter(|_| !has_restarted) {
                required.store(size, Ordering::Relaxed);
                (start, length, has_restarted) = (0, size, true);
                continue;
            }
            parse_written::<Uploaded>(&self.api.outcome(reply, &upload.action).await?)?;
            start += length;
        }
        Ok(())
    }

    /// The error to report for an upload that has begun, once it has been taken back.
    async fn give_up(&self, file: &Locator, cause: Error) -> Error {
        match (self.take_back_upload(file).await, cause.kind) {
            (Ok(true), _) | (_, ErrorKind::OutcomeUnknown | ErrorKind::Failed) => cause,
            _ => Error::failed(format!(
                "The upload failed and could not be taken back, so the file may still be locked. \
                 {cause}"
            )),
        }
    }

    /// Gives whether there was an upload to take back. Until then, nobody can read or save the file.
    pub(super) async fn take_back_upload(&self, file: &Locator) -> Result<bool> {
        let resource = Resource::item(file)?
            .select("Id,Path,SavingState,CheckedOutTo/Id")
            .with("$expand", "CheckedOutTo");
        let Some(body) = found(self.api.get(&resource).await)? else { return Ok(false) };
        let Some(row) = found(row_of(file, &body))? else { return Ok(false) };
        let holder =
            row.expanded("CheckedOutTo")?.map(|holder| holder.require::<Id>("Id")).transpose()?;
        if holder != Some(self.catalog().await?.user.id) {
            return Ok(false);
        }
        let id = row.require("Id")?;
        let call = async |action| self.api.post(&Resource::id(id).member(action), json!({})).await;
        match row.choice("SavingState")?.as_deref() {
            // The upload made the file.
            Some("1") => self.delete(id, true).await?,
            // The upload checked it out.
            Some("2") => drop(call("UndoCheckOut").await?),
            // It was checked out before and must stay so. Pieces count only once the last has come.
            Some("3") => drop(call("FinalizeContent").await?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn cannot_send() -> Error {
    Error::invalid("The file's name cannot be sent. Choose a plainer one.")
}
