//! A window on a text or on bytes, and where it begins and ends.

use super::prelude::*;
use crate::shapes::DEFAULT_MAX_CHARS;

pub const MOST_CHAR_BYTES: usize = 4;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// For bytes that have no text, or that were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    pub mime_type: String,
    /// Of the whole: in characters for a field, a document or another encoding, and else in bytes.
    pub size: u64,
    /// Where the window starts: before the offset asked for, if that is inside a character.
    pub offset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<u64>,
    pub revision: String,
    /// The text is Markdown that was taken from a document, and cannot be edited.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub extracted: bool,
    /// The file's encoding, where it is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<&'static str>,
    /// What is left out, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The whole characters in the window, at least one, and where they start. `None` if it is no UTF-8.
pub fn text_range(bytes: &[u8], from: usize, length: Option<usize>) -> Option<(&str, usize)> {
    let starts_char =
        |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0b1100_0000 != 0b1000_0000);
    let from = (0..=from).rev().find(starts_char)?;
    let most = bytes.len().min(from + length.unwrap_or(DEFAULT_MAX_CHARS * MOST_CHAR_BYTES));
    let to =
        (from + 1..=most).rev().chain(most + 1..=bytes.len()).find(starts_char).unwrap_or(from);
    let text = str::from_utf8(&bytes[from..to]).ok()?;
    let end = text.char_indices().nth(DEFAULT_MAX_CHARS).filter(|_| length.is_none());
    Some((end.map_or(text, |(at, _)| &text[..at]), from))
}

/// Without a last character that is cut off.
pub fn whole_chars(bytes: &[u8]) -> &[u8] {
    match std::str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => bytes,
    }
}

pub fn text_window(text: &str, offset: u64, length: Option<usize>) -> Result<Window> {
    let (size, length) = (text.chars().count() as u64, length.unwrap_or(DEFAULT_MAX_CHARS));
    check_offset(offset, size)?;
    let text = Some(text.chars().skip(offset as usize).take(length).collect());
    let next_offset = Some(offset + length as u64).filter(|next| *next < size);
    Ok(Window { text, size, offset, next_offset, ..Window::default() })
}

pub fn check_offset(offset: u64, size: u64) -> Result<()> {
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
