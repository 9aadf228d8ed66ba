//! Reading a file or a long text, one window at a time.

use base64::{Engine, engine::general_purpose::STANDARD};
use cms_client::{Download, FieldKind, Select, Version, field};
use futures::TryStreamExt;

use super::prelude::*;
use crate::{Image, shapes::DEFAULT_MAX_CHARS, values::as_text};

const MOST_IMAGE_BYTES: u64 = 1 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// How much of a file's start tells text from other bytes.
const HEAD_BYTES: u64 = 8192;
const MOST_CHAR_BYTES: usize = 4;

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
    /// Bytes for a file, characters for a field.
    offset: Option<u64>,
    /// As offset.
    #[schemars(range(min = 1, max = 16_777_216))]
    length: Option<usize>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// For bytes that are not UTF-8 text.
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    mime_type: String,
    /// Of the whole: bytes for a file, characters for a field.
    size: u64,
    /// Where the window starts: before the offset asked for, if that is inside a character.
    offset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<u64>,
    revision: String,
}

#[tool_router(router = read_file_tools, vis = "pub(super)")]
impl Call {
    /// Read a file, or a long text field, 20000 characters at a time. Follow nextOffset.
    #[tool(annotations(read_only_hint = true))]
    async fn read_file(
        &self,
        Parameters(arguments): Parameters<ReadFile>,
    ) -> Result<Json<Window>, Failure> {
        let (scope, offset) = (self.scope(), arguments.offset.unwrap_or(0));
        let version = arguments.version.as_deref().map(str::parse::<Version>).transpose()?;
        let item = scope.get(&arguments.content_id.parse()?, &Select::Nothing, version).await?;
        let is_the_file =
            |input: &String| item.size.is_some() && input.eq_ignore_ascii_case(field::BYTES);
        let field = match arguments.field.filter(|input| !is_the_file(input)) {
            Some(input) => {
                let find =
                    |schema: &cms_client::Schema| schema.field_of(&item.type_name, &input).cloned();
                Some(scope.look_up(find).await?)
            }
            None => None,
        };
        let (window, revision) = match field {
            Some(field) if field.kind.is_text() => {
                let item = scope
                    .get(&item.id.into(), &Select::Named(vec![field.name.clone()]), version)
                    .await?;
                let mime_type =
                    if field.kind == FieldKind::RichText { "text/html" } else { "text/plain" };
                let window =
                    text_window(item.field(&field.name).as_text(), offset, arguments.length)?;
                (Window { mime_type: mime_type.to_owned(), ..window }, item.revision)
            }
            Some(field) if field.kind != FieldKind::Binary => {
                return Err(Problem::invalid_arguments(format!(
                    "{} is not a text. Read it with get_content.",
                    field.name
                ))
                .into());
            }
            field => {
                let download =
                    scope.download(&item, field.map(|field| field.name), version).await?;
                (self.byte_window(download, offset, arguments.length).await?, item.revision)
            }
        };
        Ok(Json(Window { revision, ..window }))
    }
}

impl Call {
    async fn byte_window(
        &self,
        mut download: Download,
        offset: u64,
        length: Option<usize>,
    ) -> Result<Window> {
        let size = download.size;
        check_offset(offset, size)?;
        let may_be_image = self.options.takes_images && size <= MOST_IMAGE_BYTES && offset == 0;
        // With room for a character that lies across either end.
        let start = offset.saturating_sub(MOST_CHAR_BYTES as u64 - 1);
        let end = offset
            + (length.unwrap_or(DEFAULT_MAX_CHARS * MOST_CHAR_BYTES) + MOST_CHAR_BYTES) as u64;
        let head_end = if may_be_image { size } else { HEAD_BYTES };

        let (mut head, mut bytes, mut read) = (Vec::new(), Vec::new(), 0);
        while read < end.max(head_end)
            && let Some(chunk) = download.bytes.try_next().await?
        {
            let part = |from: u64, to: u64| {
                let within = |at: u64| at.saturating_sub(read).min(chunk.len() as u64) as usize;
                &chunk[within(from)..within(to)]
            };
            head.extend_from_slice(part(0, head_end));
            bytes.extend_from_slice(part(start, end));
            read += chunk.len() as u64;
        }

        let whole = Window { mime_type: download.mime_type, size, ..Window::default() };
        let image_type = infer::get(&head)
            .map(|kind| kind.mime_type())
            .filter(|kind| IMAGE_TYPES.contains(kind));
        // A text can start with the letters that a GIF does.
        if let Some(mime_type) = image_type.filter(|_| may_be_image && as_text(&head).is_none()) {
            let _ = self.image.set(Image { mime_type, base64: STANDARD.encode(&head) });
            return Ok(Window { mime_type: mime_type.to_owned(), ..whole });
        }
        head.truncate(HEAD_BYTES as usize);
        let is_text = as_text(if size > HEAD_BYTES { whole_chars(&head) } else { &head }).is_some();
        let from = ((offset - start) as usize).min(bytes.len());
        let (window, from, to) = match is_text.then(|| text_range(&bytes, from, length)).flatten() {
            Some((text, from)) => {
                (Window { text: Some(text.to_owned()), ..whole }, from, from + text.len())
            }
            None => {
                let to = bytes.len().min(from + length.unwrap_or(DEFAULT_MAX_CHARS / 4 * 3));
                (Window { base64: Some(STANDARD.encode(&bytes[from..to])), ..whole }, from, to)
            }
        };
        Ok(Window {
            offset: start + from as u64,
            next_offset: Some(start + to as u64).filter(|next| *next < size),
            ..window
        })
    }
}

/// The whole characters in the window, at least one, and where they start. `None` if it is no text.
fn text_range(bytes: &[u8], from: usize, length: Option<usize>) -> Option<(&str, usize)> {
    let starts_char =
        |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0b1100_0000 != 0b1000_0000);
    let from = (0..=from).rev().find(starts_char)?;
    let most = bytes.len().min(from + length.unwrap_or(DEFAULT_MAX_CHARS * MOST_CHAR_BYTES));
    let to =
        (from + 1..=most).rev().chain(most + 1..=bytes.len()).find(starts_char).unwrap_or(from);
    let text = as_text(&bytes[from..to])?;
    let end = text.char_indices().nth(DEFAULT_MAX_CHARS).filter(|_| length.is_none());
    Some((end.map_or(text, |(at, _)| &text[..at]), from))
}

/// Without a last character that is cut off.
fn whole_chars(bytes: &[u8]) -> &[u8] {
    match std::str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => bytes,
    }
}

fn text_window(text: &str, offset: u64, length: Option<usize>) -> Result<Window> {
    let (size, length) = (text.chars().count() as u64, length.unwrap_or(DEFAULT_MAX_CHARS));
    check_offset(offset, size)?;
    let text = Some(text.chars().skip(offset as usize).take(length).collect());
    let next_offset = Some(offset + length as u64).filter(|next| *next < size);
    Ok(Window { text, size, offset, next_offset, ..Window::default() })
}

fn check_offset(offset: u64, size: u64) -> Result<()> {
    if offset > size {
        return Err(Problem::invalid_arguments(format!(
            "offset is past the end, which is at {size}."
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_of_any_length_hold_whole_characters_and_add_up() {
        let text = "a€🙂é\r\n\u{feff}z";
        for length in 1..8 {
            let mut read = String::new();
            while read.len() < text.len() {
                let (window, from) = text_range(text.as_bytes(), read.len(), Some(length)).unwrap();
                assert!(
                    from == read.len() && (window.len() <= length || window.chars().count() == 1)
                );
                read += window;
            }
            assert_eq!(read, text);
        }
    }

    #[test]
    fn an_offset_inside_a_character_starts_at_that_character() {
        assert_eq!(text_range("a🙂b".as_bytes(), 3, None), Some(("🙂b", 1)));
    }
}
