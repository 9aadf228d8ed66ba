//! What goes into the full-text index, and how it is asked.

use std::sync::LazyLock;

use regex::Regex;
use rusqlite::params;

use super::{Db, Record, StoredBytes};
use crate::{Result, Value};

/// How much of a text file is indexed.
const INDEXED_BYTES: u64 = 4 << 20;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<!--.*?-->|<[/?!]?[A-Za-z][A-Za-z0-9:-]*(?:[ \t\r\n][^<>]*)?/?>")
        .expect("the pattern is valid")
});

impl Db<'_> {
    pub(super) fn index_words(self, record: &Record) -> Result<()> {
        let title = format!("{}\n{}", record.node.path.name(), record.display_name());
        let mut body = String::new();
        let mut add = |text: &str, is_markup: bool| {
            let plain = is_markup.then(|| without_markup(text));
            body.reserve(text.len() + 1);
            // Line by line, so that a long text is not copied whole.
            body.extend(plain.as_deref().unwrap_or(text).split_inclusive('\n').map(prepared));
            body.push('\n');
        };
        for (field, value) in &record.snapshot.fields {
            match value {
                // With no closing tag, what looks like a tag is plain text, as in Vec<Item>.
                Value::Text(text) if field != "DisplayName" => add(text, text.contains("</")),
                _ => {}
            }
        }
        if let Some(bytes) = record.snapshot.bytes
            && let Some(text) = self.text_of(bytes)?
        {
            let is_markup = ["html", "xml"].iter().any(|end| record.mime_type().ends_with(end));
            add(&text, is_markup);
        }
        self.run(
            "INSERT INTO word_index (rowid, title, body) VALUES (?, ?, ?)",
            params![record.snapshot.stamp.row, prepared(&title), body],
        )
        .map(drop)
    }

    /// The start of a file, if by its bytes it is text.
    fn text_of(self, stored: StoredBytes) -> Result<Option<String>> {
        let mut bytes = Vec::with_capacity(stored.size.min(INDEXED_BYTES) as usize);
        while (bytes.len() as u64) < stored.size.min(INDEXED_BYTES) {
            bytes.extend(self.chunk(stored.blob, bytes.len() as u64)?);
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Ok((!text.contains('\0')).then(|| text.into_owned()))
    }
}

/// An FTS5 query for all of `words`. Each is quoted, so none is ever syntax.
pub(super) fn match_all(words: &[String]) -> String {
    let quoted = words.iter().map(|word| format!("\"{}\"", prepared(word).replace('"', " ")));
    quoted.collect::<Vec<_>>().join(" ")
}

fn without_markup(html: &str) -> String {
    html_escape::decode_html_entities(&MARKUP.replace_all(html, " ")).into_owned()
}

/// Chinese and Japanese have no spaces, so each of their characters is made a word, and a run of
/// them is found as a phrase.
fn prepared(text: &str) -> String {
    let mut prepared = String::with_capacity(text.len());
    for character in text.to_lowercase().chars() {
        match character {
            '\0' => prepared.push(' '),
            '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' => {
                prepared.extend([' ', character, ' ']);
            }
            _ => prepared.push(character),
        }
    }
    prepared
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_what_only_looks_like_it_stays() {
        let text =
            without_markup("<p class=\"x\">caf&eacute;<br/>1 < 2, <a@example.com><!-- y -->");
        assert_eq!(text, " café 1 < 2, <a@example.com> ");
    }
}
