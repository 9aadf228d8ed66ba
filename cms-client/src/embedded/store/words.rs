//! What goes into the full-text index, and how it is asked.

use formats::{
    file::Kind,
    text::{decode_start, folded, is_media_name, shown_text},
};
use rusqlite::params;

use super::{Db, Record, StoredBytes};
use crate::{Result, Value};

/// How much of a file's text is indexed.
pub(super) const INDEXED_BYTES: u64 = 4 << 20;

impl Db<'_> {
    pub(super) fn index_words(self, record: &Record) -> Result<()> {
        let title = format!("{}\n{}", record.node.path.name(), record.display_name());
        let mut body = String::new();
        let mut add = |text: &str, is_markup: bool| {
            let plain = is_markup.then(|| shown_text(text));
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
        if let Some(bytes) = record.snapshot.bytes {
            let (text, is_whole) = self.text_of(bytes)?;
            // Nothing says which elements of XML part the words around them, so all of them do.
            match record.mime_type() {
                xml if xml.ends_with("xml") => {
                    add(&text.replace("<![CDATA[", " ").replace('>', "> "), true);
                }
                other => add(&text, other.ends_with("html")),
            }
            if !is_whole && !is_media_name(record.node.path.name()) {
                let sql = "INSERT OR IGNORE INTO partly_indexed VALUES (?)";
                self.run(sql, [record.snapshot.stamp.row])?;
            }
        }
        self.run(
            "INSERT INTO word_index (rowid, title, body) VALUES (?, ?, ?)",
            params![record.snapshot.stamp.row, prepared(&title), body],
        )
        .map(drop)
    }

    /// The start of a file's text, and whether that is all of it.
    fn text_of(self, stored: StoredBytes) -> Result<(String, bool)> {
        if let Some(document) = self.document_text(stored.blob)? {
            return Ok(document);
        }
        let bytes = self.start_of(stored, INDEXED_BYTES)?;
        if Kind::of(&bytes) != Kind::Text {
            return Ok((String::new(), false));
        }
        let (text, is_exact) = decode_start(&bytes);
        Ok((text.into_owned(), is_exact && stored.size <= INDEXED_BYTES))
    }
}

/// An FTS5 query for all of `words`. Each is quoted, so none is ever syntax.
pub(super) fn match_all(words: &[String]) -> String {
    let quoted = words.iter().map(|word| format!("\"{}\"", prepared(word).replace('"', " ")));
    quoted.collect::<Vec<_>>().join(" ")
}

/// Chinese and Japanese have no spaces, so each of their characters is made a word, and a run of
/// them is found as a phrase.
fn prepared(text: &str) -> String {
    let mut prepared = String::with_capacity(text.len());
    for character in folded(text).chars() {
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
