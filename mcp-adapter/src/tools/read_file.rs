//! Reading a file, a document's text or a long text field, one window at a time.

use std::ops::Range;

use base64::{Engine, engine::general_purpose::STANDARD};
use change_engine::{File, Reading, media_type_of};
use cms_client::{Download, FieldKind, Select, Version, field};
use formats::{
    ErrorKind,
    file::{HEAD_BYTES, Kind, MAX_TEXT_BYTES},
    picture, text,
};
use futures::TryStreamExt;

use super::{
    prelude::*,
    windows::{MOST_CHAR_BYTES, Window, check_offset, text_range, text_window, whole_chars},
};
use crate::{Image, shapes::DEFAULT_MAX_CHARS};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const WAY_TO_BYTES: &str = "as: \"bytes\" gives its bytes.";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadFile {
    /// Id or path.
    content_id: String,
    /// A text field to read in place of the file.
    field: Option<String>,
    /// Such as "1.0".
    #[schemars(pattern(VERSION_PATTERN), extend("x-needs" = Feature::Versions))]
    version: Option<String>,
    /// The last nextOffset.
    offset: Option<u64>,
    /// In the unit of size.
    #[schemars(range(min = 1, max = 16_777_216))]
    length: Option<usize>,
    /// bytes gives base64.
    #[serde(rename = "as")]
    form: Option<Form>,
    /// Of a file that is not UTF-8.
    encoding: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Form {
    Text,
    Bytes,
}

#[tool_router(router = read_file_tools, vis = "pub(super)")]
impl Call {
    /// Read a file or a long text field, 20000 characters at a time. Office and PDF files come as
    /// Markdown.
    #[tool(annotations(read_only_hint = true))]
    async fn read_file(
        &self,
        Parameters(arguments): Parameters<ReadFile>,
    ) -> Result<Json<Window>, Failure> {
        let ReadFile { content_id, field, version, offset, length, form, encoding } = arguments;
        let (scope, offset) = (self.scope(), offset.unwrap_or(0));
        encoding.as_deref().map_or(Ok(()), text::check_encoding).map_err(Problem::from)?;
        let version = version.as_deref().map(str::parse::<Version>).transpose()?;
        let item = scope.get(&content_id.parse()?, &Select::Nothing, version).await?;
        let is_the_file =
            |input: &String| item.size.is_some() && input.eq_ignore_ascii_case(field::BYTES);
        let field = match field.filter(|input| !is_the_file(input)) {
            Some(input) => {
                let find =
                    |schema: &cms_client::Schema| schema.field_of(&item.type_name, &input).cloned();
                Some(scope.look_up(find).await?)
            }
            None => None,
        };
        let window = match field {
            Some(field) if field.kind.is_text() && form != Some(Form::Bytes) => {
                let item = scope
                    .get(&item.id.into(), &Select::Named(vec![field.name.clone()]), version)
                    .await?;
                let mime_type =
                    if field.kind == FieldKind::RichText { "text/html" } else { "text/plain" };
                let window = text_window(item.field(&field.name).as_text(), offset, length)?;
                Window { mime_type: mime_type.to_owned(), revision: item.revision, ..window }
            }
            Some(field) if field.kind != FieldKind::Binary => {
                let wanted = if field.kind.is_text() { "bytes" } else { "a text" };
                return Err(Problem::invalid_arguments(format!(
                    "{} is not {wanted}. Read it with get_content.",
                    field.name
                ))
                .into());
            }
            field => {
                let file = File { item: &item, field: field.as_ref().map(|it| &*it.name), version };
                let encoding = encoding.as_deref();
                let read = Read { call: self, file, offset, length, form, encoding };
                Box::pin(read.window()).await?
            }
        };
        Ok(Json(window))
    }
}

struct Read<'a> {
    call: &'a Call,
    file: File<'a>,
    offset: u64,
    length: Option<usize>,
    form: Option<Form>,
    encoding: Option<&'a str>,
}

impl Read<'_> {
    async fn window(&self) -> Result<Window> {
        let actor = &self.call.caller.actor;
        if self.form == Some(Form::Bytes) {
            return self.bytes().await;
        }
        // The name and the cache only save a request for the file's start, which would say the same.
        let is_document =
            self.file.field.is_none() && text::is_document_name(self.file.item.name());
        let may_fit = self.file.item.size <= Some(MAX_TEXT_BYTES);
        let reading = match is_document || (self.encoding.is_some() && may_fit) {
            true => Some(actor.read_text(self.file, self.encoding).await?),
            false => actor.cached_text(self.file, self.encoding).await.filter(Result::is_ok),
        };
        let is_utf_8 = |it: &Reading| {
            it.as_ref().is_ok_and(|text| text.encoding.is_some_and(|it| it.is_utf_8()))
        };
        if let Some(reading) = reading.filter(|it| !is_utf_8(it)) {
            return self.of_whole_text(reading).await;
        }

        // With room for a character that lies across either end.
        let start = self.offset.saturating_sub(MOST_CHAR_BYTES as u64 - 1);
        let length = self.length.unwrap_or(DEFAULT_MAX_CHARS * MOST_CHAR_BYTES) + MOST_CHAR_BYTES;
        let end = self.offset.saturating_add(length as u64).max(HEAD_BYTES);
        let (whole, bytes) = self.fetch(start..end).await?;
        let head = match start {
            0 => bytes[..bytes.len().min(HEAD_BYTES as usize)].to_vec(),
            _ => self.fetch(0..HEAD_BYTES).await?.1,
        };
        let head_is_utf_8 = || {
            let head = if whole.size > HEAD_BYTES { whole_chars(&head) } else { &head };
            text::decode(head, None).is_ok_and(|it| it.encoding.is_utf_8())
        };
        match Kind::of(&head) {
            Kind::Text if head_is_utf_8() => {
                check_offset(self.offset, whole.size)?;
                let from = ((self.offset - start) as usize).min(bytes.len());
                let Some((text, from)) = text_range(&bytes, from, self.length) else {
                    return Err(self.refusal(text::not_utf_8()));
                };
                let window = Window { text: Some(text.to_owned()), ..whole };
                Ok(spanning(window, start + from as u64, text.len()))
            }
            Kind::Text | Kind::Document => {
                self.of_whole_text(actor.read_text(self.file, self.encoding).await?).await
            }
            Kind::Other => self.without_text(whole, &head, (start == 0).then_some(bytes)).await,
        }
    }

    /// A window with only the file's size, type and revision, and the bytes in `range`.
    async fn fetch(&self, range: Range<u64>) -> Result<(Window, Vec<u8>)> {
        let Download { mime_type, size, revision, mut bytes } =
            self.call.caller.actor.read_bytes(self.file, range).await?;
        let mut all = Vec::new();
        while let Some(chunk) = bytes.try_next().await? {
            all.extend_from_slice(&chunk);
        }
        let revision = revision.unwrap_or_else(|| self.file.item.revision.clone());
        Ok((Window { mime_type, size, revision, ..Window::default() }, all))
    }

    async fn bytes(&self) -> Result<Window> {
        let (whole, bytes) =
            self.fetch(self.offset..self.offset.saturating_add(self.byte_length() as u64)).await?;
        check_offset(self.offset, whole.size)?;
        Ok(self.as_base64(whole, &bytes))
    }

    fn byte_length(&self) -> usize {
        self.length.unwrap_or(DEFAULT_MAX_CHARS / 4 * 3)
    }

    /// `bytes` begin at the offset.
    fn as_base64(&self, whole: Window, bytes: &[u8]) -> Window {
        let bytes = &bytes[..bytes.len().min(self.byte_length())];
        spanning(Window { base64: Some(STANDARD.encode(bytes)), ..whole }, self.offset, bytes.len())
    }

    /// For a document, and for a text that is not UTF-8.
    async fn of_whole_text(&self, reading: Reading) -> Result<Window> {
        let file = match reading {
            Ok(file) => file,
            Err(error) if error.kind == ErrorKind::Binary => {
                let (whole, head) = self.fetch(0..HEAD_BYTES).await?;
                return self.without_text(whole, &head, None).await;
            }
            Err(error) => return Err(self.refusal(error)),
        };
        let by_name = media_type_of(self.file.item).filter(|_| self.file.field.is_none());
        let unnamed = if file.is_extracted() { "application/octet-stream" } else { "text/plain" };
        Ok(Window {
            mime_type: by_name.unwrap_or(unnamed).to_owned(),
            extracted: file.is_extracted(),
            encoding: file.encoding.filter(|it| !it.is_utf_8()).map(|it| it.name()),
            note: file.unread.clone(),
            revision: self.file.item.revision.clone(),
            ..text_window(&file.text, self.offset, self.length)?
        })
    }

    /// `start` is what has been read from the file's start, if anything.
    async fn without_text(
        &self,
        whole: Window,
        head: &[u8],
        start: Option<Vec<u8>>,
    ) -> Result<Window> {
        let options = &self.call.options;
        if self.form == Some(Form::Text) {
            let detail = format!("{} has no text. {WAY_TO_BYTES}", self.file.item.path);
            return Err(Problem::unsupported(detail));
        }
        if options.takes_images && image_type(head).is_some() {
            return self.image(whole, start.unwrap_or_default()).await;
        }
        if options.is_for_model {
            return Ok(Window { note: Some(format!("It has no text. {WAY_TO_BYTES}")), ..whole });
        }
        match start.filter(|_| self.offset == 0) {
            Some(bytes) => Ok(self.as_base64(whole, &bytes)),
            None => self.bytes().await,
        }
    }

    async fn image(&self, whole: Window, mut bytes: Vec<u8>) -> Result<Window> {
        let (actor, size) = (&self.call.caller.actor, whole.size);
        let is_small = size <= picture::MAX_BYTES as u64;
        if is_small && (bytes.len() as u64) < size {
            bytes = self.fetch(0..size).await?.1;
        }
        let mut note = None;
        if !(is_small && picture::fits(&bytes)) {
            Kind::Document.check(size).map_err(|error| self.refusal(error))?;
            let original = match is_small {
                true => bytes.into(),
                false => {
                    actor.spool(actor.read_bytes(self.file, 0..size).await?.bytes, size).await?
                }
            };
            let scaled = original.scaled_picture().await.map_err(|error| self.refusal(error))?;
            let ((width, height), (new_width, new_height)) = (scaled.original, scaled.fitted);
            note = Some(format!(
                "This copy has {new_width}×{new_height} pixels, and the file {width}×{height}."
            ));
            bytes = scaled.bytes;
        }
        let mime_type = image_type(&bytes).ok_or_else(Problem::fault)?;
        let _ = self.call.image.set(Image { mime_type, base64: STANDARD.encode(&bytes) });
        Ok(Window { mime_type: mime_type.to_owned(), note, ..whole })
    }

    fn refusal(&self, error: formats::Error) -> Problem {
        let mut problem = Problem::from(error).at(&self.file.item.path);
        problem.detail += &format!(" {WAY_TO_BYTES}");
        problem
    }
}

fn image_type(head: &[u8]) -> Option<&'static str> {
    infer::get(head).map(|kind| kind.mime_type()).filter(|kind| IMAGE_TYPES.contains(kind))
}

fn spanning(window: Window, offset: u64, length: usize) -> Window {
    let next_offset = Some(offset + length as u64).filter(|next| *next < window.size);
    Window { offset, next_offset, ..window }
}
