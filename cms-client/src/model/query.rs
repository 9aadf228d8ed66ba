//! Searching and paging. The rules here are the meaning of a search on every backend.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{FieldKind, Id, RepoPath, Select, State, Value, field};
use crate::{Error, Result};

/// Where a page starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Position {
    #[default]
    Start,
    /// In id order, where saves between two pages must not repeat or hide an item.
    After(Id),
    /// In any other order.
    Offset(u32),
    /// In an order that a [`super::OrderCache`] may still hold: a checksum of the list, the offset,
    /// and a checksum of the items before it.
    Cached(u32, u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paging {
    pub position: Position,
    /// At least 1.
    pub limit: u32,
}

impl Paging {
    pub fn first(limit: u32) -> Self {
        Self { position: Position::Start, limit }
    }

    /// The index at which the page starts. For [`Position::After`], `ids` must be in order.
    pub(crate) fn start_in(self, ids: &[Id]) -> usize {
        match self.position {
            Position::Start => 0,
            Position::After(last) => ids.partition_point(|id| *id <= last),
            Position::Offset(offset) | Position::Cached(_, offset, _) => {
                ids.len().min(offset as usize)
            }
        }
    }

    /// The page's part of `ids`, which are in order, and where the next page starts.
    pub(crate) fn part_of(self, ids: &[Id]) -> (&[Id], Option<Position>) {
        let ahead = &ids[self.start_in(ids)..];
        let (own, rest) = ahead.split_at(ahead.len().min(self.limit as usize));
        (own, own.last().filter(|_| !rest.is_empty()).map(|id| Position::After(*id)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// How many there are in all. It is meaningful only on the first page.
    pub total: u64,
    pub next: Option<Position>,
}

/// Ties go by id. Unset values come first, or last when descending.
#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub field: String,
    pub kind: FieldKind,
    pub descending: bool,
}

impl Sort {
    pub fn new(field: &str, kind: FieldKind, descending: bool) -> Result<Self> {
        use FieldKind::{Boolean, Choice, DateTime, Integer, Number, ShortText};
        if !matches!(kind, ShortText | Integer | Number | Boolean | DateTime | Choice) {
            return Err(Error::unsupported(format!(
                "The index cannot sort by {field}. Sort by a short text, number, date or choice."
            )));
        }
        Ok(Self { field: field.to_owned(), kind, descending })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub select: Select,
    /// With none: by relevance where there are words to find, else by id.
    pub sort: Option<Sort>,
    pub paging: Paging,
}

impl Listing {
    /// The first `limit` items, by id.
    pub fn first(limit: u32, select: Select) -> Self {
        Self { select, sort: None, paging: Paging::first(limit) }
    }
}

/// Every part must hold. The trash is never searched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    /// A hit is one of these or lies below one. With none, there are no hits.
    pub within: Vec<RepoPath>,
    /// From [`search_words`].
    pub words: Vec<String>,
    /// Subtypes included.
    pub type_name: Option<String>,
    pub state: Option<State>,
    pub conditions: Vec<Condition>,
    /// Of each of these lists, one condition must hold. They may also compare long texts whole.
    pub alternatives: Vec<Vec<Condition>>,
    /// In the backend's own query language, as a user typed it.
    pub raw: Option<String>,
}

impl Query {
    pub(crate) fn all_conditions(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().chain(self.alternatives.iter().flatten())
    }

    /// Whether the conditions hold for an item. `stored` gives its value for each.
    pub(crate) fn holds(&self, stored: impl Fn(&Condition) -> Result<Value>) -> Result<bool> {
        let alternatives = self.alternatives.iter().map(Vec::as_slice);
        for any_of in self.conditions.chunks(1).chain(alternatives) {
            if !Condition::any_holds(any_of, &stored)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Lte,
    Gt,
    Gte,
    Contains,
    StartsWith,
    /// A date lies in the 24 hours from the value, which is a midnight in UTC.
    SameDay,
    /// The field reads as [`FieldKind::blank`], or the item has no such field.
    IsEmpty,
    NotEmpty,
}

impl Comparison {
    pub fn is_about_emptiness(self) -> bool {
        matches!(self, Self::IsEmpty | Self::NotEmpty)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub field: String,
    pub kind: FieldKind,
    pub op: Comparison,
    /// Of the field's kind: for a choice or a reference, exactly one. It is unset only where the op
    /// is about emptiness.
    pub value: Value,
}

impl Condition {
    /// Refuses an op that an index cannot answer truly for this kind of field.
    pub fn check(field: &str, kind: FieldKind, op: Comparison) -> Result<()> {
        let (fits, ops) = match kind {
            FieldKind::Binary | FieldKind::Password => (false, "another field"),
            _ if op.is_about_emptiness() => return Ok(()),
            _ if op == Comparison::SameDay => (kind == FieldKind::DateTime, "a date field"),
            FieldKind::ShortText => (
                matches!(
                    op,
                    Comparison::Eq | Comparison::Ne | Comparison::Contains | Comparison::StartsWith
                ),
                "eq, ne, contains or starts_with",
            ),
            FieldKind::Integer | FieldKind::Number | FieldKind::DateTime => (
                !matches!(op, Comparison::Contains | Comparison::StartsWith),
                "eq, ne, lt, lte, gt or gte",
            ),
            FieldKind::Boolean => (matches!(op, Comparison::Eq | Comparison::Ne), "eq or ne"),
            FieldKind::Choice | FieldKind::Reference => (
                matches!(op, Comparison::Eq | Comparison::Ne | Comparison::Contains),
                "eq, ne or contains",
            ),
            FieldKind::LongText | FieldKind::RichText => {
                (false, "the argument text for whole words, or find_text for any string")
            }
            FieldKind::Image | FieldKind::Other => (false, "in, is_empty or not_empty"),
        };
        if fits {
            return Ok(());
        }
        Err(Error::unsupported(format!("The index cannot answer that op for {field}. Use {ops}.")))
    }

    /// The alternatives that find a user or a group by a part of a name. With no text there are none.
    pub(crate) fn naming(text: Option<&str>) -> Vec<Self> {
        let Some(text) = text.filter(|text| !text.is_empty()) else { return Vec::new() };
        let (kind, op) = (FieldKind::ShortText, Comparison::Contains);
        field::NAMING
            .map(|name| Self { field: name.to_owned(), kind, op, value: Value::text(text) })
            .into()
    }

    pub(crate) fn any_holds(
        any_of: &[Self],
        stored: impl Fn(&Self) -> Result<Value>,
    ) -> Result<bool> {
        for condition in any_of {
            if condition.holds_for(&stored(condition)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Text compares without letter case. A choice or a reference is equal when any of its values
    /// is. An unset value satisfies `ne` and `is_empty`, and nothing else.
    pub fn holds_for(&self, stored: &Value) -> bool {
        let equal_if = |equal: bool| equal.then_some(Ordering::Equal);
        let order = match (stored, &self.value) {
            (Value::Text(stored), Value::Text(wanted)) => {
                let (stored, wanted) = (stored.to_lowercase(), wanted.to_lowercase());
                equal_if(match self.op {
                    Comparison::Contains => stored.contains(&wanted),
                    Comparison::StartsWith => stored.starts_with(&wanted),
                    _ => stored == wanted,
                })
            }
            (Value::Integer(stored), Value::Integer(wanted)) => Some(stored.cmp(wanted)),
            (Value::Number(stored), Value::Number(wanted)) => stored.partial_cmp(wanted),
            (Value::Date(stored), Value::Date(start)) if self.op == Comparison::SameDay => {
                equal_if(stored >= start && stored.duration_since(*start).as_hours() < 24)
            }
            (Value::Other(stored), Value::Text(wanted)) => equal_if(
                stored.as_str() == Some(wanted)
                    || serde_json::from_str(wanted)
                        .is_ok_and(|it: serde_json::Value| it == *stored),
            ),
            (Value::Date(stored), Value::Date(wanted)) => Some(stored.cmp(wanted)),
            (Value::Boolean(stored), Value::Boolean(wanted)) => equal_if(stored == wanted),
            (Value::Choices(stored), Value::Choices(wanted)) => {
                equal_if(wanted.iter().any(|one| stored.contains(one)))
            }
            (Value::Links(stored), Value::Links(wanted)) => {
                equal_if(wanted.iter().any(|one| stored.contains(one)))
            }
            _ => None,
        };
        let is_empty = || *stored == Value::Unset || *stored == self.kind.blank();
        match self.op {
            Comparison::IsEmpty => is_empty(),
            Comparison::NotEmpty => !is_empty(),
            Comparison::Eq
            | Comparison::Contains
            | Comparison::StartsWith
            | Comparison::SameDay => order.is_some_and(Ordering::is_eq),
            Comparison::Ne => !order.is_some_and(Ordering::is_eq),
            Comparison::Lt => order.is_some_and(Ordering::is_lt),
            Comparison::Lte => order.is_some_and(Ordering::is_le),
            Comparison::Gt => order.is_some_and(Ordering::is_gt),
            Comparison::Gte => order.is_some_and(Ordering::is_ge),
        }
    }
}

/// The English words that Lucene leaves out of its index.
const STOP_WORDS: [&str; 33] = [
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it",
    "no", "not", "of", "on", "or", "such", "that", "the", "their", "then", "there", "these",
    "they", "this", "to", "was", "will", "with",
];

/// The words of `text` that a full-text index can hold, in lower case. Punctuation inside a word,
/// as in `e-mail`, stays for the backend's own tokenizer. `*` and `?` part words.
pub fn search_words(text: &str) -> Vec<String> {
    text.split(|character: char| character.is_whitespace() || "*?".contains(character))
        .map(|word| word.trim_matches(|character: char| !character.is_alphanumeric()))
        .map(str::to_lowercase)
        .filter(|word| !word.is_empty() && !STOP_WORDS.contains(&word.as_str()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unset_value_satisfies_only_ne() {
        for op in [
            Comparison::Eq,
            Comparison::Ne,
            Comparison::Lt,
            Comparison::Lte,
            Comparison::Gt,
            Comparison::Gte,
        ] {
            let value = Value::Date(jiff::Timestamp::UNIX_EPOCH);
            let condition = Condition { field: "Due".into(), kind: FieldKind::DateTime, op, value };
            assert_eq!(condition.holds_for(&Value::Unset), op == Comparison::Ne, "{op:?}");
        }
    }

    #[test]
    fn words_lose_stop_words_and_query_syntax() {
        assert_eq!(search_words("The +Budget* (e-mail) of \"\" Ő"), ["budget", "e-mail", "ő"]);
    }
}
