//! The value of a field.

use std::{cmp::Ordering, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ByName, Id, RepoPath};

pub type Fields = ByName<Value>;

/// Each value has one form, so that equal values compare equal: empty text and empty lists are
/// [`Value::Unset`], while numbers and booleans are never unset.
///
/// The serialised form is stored, by the embedded repository and by the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Unset,
    /// Shared, since a text can be megabytes long and is passed around while a write is planned.
    Text(Arc<str>),
    Integer(i64),
    Number(f64),
    Boolean(bool),
    Date(Timestamp),
    /// Option values: one at most, unless the field takes several. Free text stands as it is.
    Choices(Vec<String>),
    /// One at most, unless the field takes several.
    Links(Vec<Link>),
    /// A value of a kind that can be read but not written.
    Other(serde_json::Value),
}

impl Value {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Some(text.into()).filter(|text| !text.is_empty()).map_or(Self::Unset, Self::Text)
    }

    pub fn choices(choices: Vec<String>) -> Self {
        if choices.is_empty() { Self::Unset } else { Self::Choices(choices) }
    }

    pub fn links(links: Vec<Link>) -> Self {
        if links.is_empty() { Self::Unset } else { Self::Links(links) }
    }

    /// The text, which is empty for any other kind of value.
    pub fn as_text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn as_choices(&self) -> &[String] {
        if let Self::Choices(choices) = self { choices } else { &[] }
    }

    pub fn as_links(&self) -> &[Link] {
        if let Self::Links(links) = self { links } else { &[] }
    }

    /// As [`super::Sort`] has it, for the lists that are sorted in memory.
    pub fn sort_order(&self, other: &Self) -> Ordering {
        self.clone().sort_key().key_order(&other.clone().sort_key())
    }

    /// The form that [`Self::key_order`] compares. References go by their paths.
    pub fn sort_key(self) -> Self {
        match self {
            Self::Text(text) => Self::text(text.to_lowercase()),
            Self::Links(links) => {
                let key = |link: Link| link.path.map_or(link.id.to_string(), |path| path.key());
                Self::Choices(links.into_iter().map(key).collect())
            }
            other => other,
        }
    }

    /// A total order, also where types have fields of one name and different kinds.
    pub fn key_order(&self, other: &Self) -> Ordering {
        let kind = |value: &Self| match value {
            Self::Unset | Self::Links(_) | Self::Other(_) => 0,
            Self::Boolean(_) => 1,
            Self::Integer(_) => 2,
            Self::Number(_) => 3,
            Self::Date(_) => 4,
            Self::Text(_) => 5,
            Self::Choices(_) => 6,
        };
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            (Self::Choices(a), Self::Choices(b)) => a.cmp(b),
            _ => kind(self).cmp(&kind(other)),
        }
    }
}

/// A pointer to an item. Two links are equal when their ids are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub id: Id,
    /// Absent where the caller may not learn it.
    pub path: Option<RepoPath>,
    /// Whether the target is a user or a group.
    pub is_identity: bool,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
