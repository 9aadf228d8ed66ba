//! Keeps the two indexes in step with each item's latest and published version.
//!
//! The field index only narrows a search: it may offer too many versions but never too few. It
//! does not depend on the content types, which can change from one start to the next.

use rusqlite::{params, types::Value as Key};

use super::{Db, Node, Record, RowId, nodes, record::COMPUTED_FIELDS};
use crate::{Result, Value};

/// No field can have this name.
pub(super) const STATE_FIELD: &str = "@state";
pub(super) const KEY_CHARS: usize = 100;

impl Node {
    /// The versions that lists and searches show, to one user or another.
    pub(super) fn current_rows(&self) -> Vec<RowId> {
        let older = self.published.filter(|published| *published != self.latest);
        older.into_iter().chain([self.latest]).collect()
    }
}

/// Equal values have equal keys, and a greater number or date never has a smaller one.
pub(super) fn keys(value: &Value) -> Vec<Key> {
    match value {
        Value::Unset | Value::Other(_) => Vec::new(),
        Value::Text(text) => vec![Key::Text(text_key(text))],
        Value::Integer(number) => vec![Key::Integer(*number)],
        Value::Number(number) => vec![Key::Real(*number)],
        Value::Boolean(flag) => vec![Key::Integer((*flag).into())],
        Value::Date(date) => vec![Key::Integer(date.as_millisecond())],
        Value::Choices(choices) => choices.iter().map(|one| Key::Text(text_key(one))).collect(),
        Value::Links(links) => links.iter().map(|link| Key::Integer(link.id.into())).collect(),
    }
}

pub(super) fn text_key(text: &str) -> String {
    let start: String = text.chars().take(2 * KEY_CHARS).collect();
    start.to_lowercase().chars().take(KEY_CHARS).collect()
}

impl Db<'_> {
    /// `indexed`: the rows of the item that are in the indexes as they should be.
    pub(super) fn update_indexes(self, node: &Node, indexed: &[RowId]) -> Result<()> {
        let current = node.current_rows();
        for row in indexed.iter().filter(|row| !current.contains(row)) {
            self.unindex(*row)?;
        }
        for row in current.iter().filter(|row| !indexed.contains(row)) {
            self.index_version(node, *row)?;
        }
        Ok(())
    }

    pub(super) fn index_version(self, node: &Node, row: RowId) -> Result<()> {
        self.unindex(row)?;
        let record = self.record(node.clone(), row)?;
        self.index_fields(&record)?;
        self.index_words(&record)
    }

    /// The items whose latest version may hold `value` in `field`.
    pub fn holders_of(self, field: &str, value: &Value) -> Result<Vec<Node>> {
        let sql = format!(
            "SELECT {} FROM field_index x CROSS JOIN versions v ON v.id = x.version
             CROSS JOIN items i ON i.id = v.item AND i.latest = v.id
             WHERE x.field = ? AND x.value = ?",
            nodes::COLUMNS
        );
        self.all(&sql, params![field, keys(value).pop()], Node::read)
    }

    fn unindex(self, row: RowId) -> Result<()> {
        self.run("DELETE FROM field_index WHERE version = ?", [row])?;
        self.run("DELETE FROM word_index WHERE rowid = ?", [row]).map(drop)
    }

    fn index_fields(self, record: &Record) -> Result<()> {
        let stamp = record.snapshot.stamp;
        let fields = record.snapshot.fields.keys().map(String::as_str).chain(COMPUTED_FIELDS);
        let values = fields.map(|field| (field, record.value(field)));
        let mut insert =
            self.0.prepare_cached("INSERT OR IGNORE INTO field_index VALUES (?,?,?)")?;
        for (field, value) in values.chain([(STATE_FIELD, Value::text(stamp.state.as_str()))]) {
            for key in keys(&value) {
                insert.execute(params![field, key, stamp.row])?;
            }
        }
        Ok(())
    }
}
