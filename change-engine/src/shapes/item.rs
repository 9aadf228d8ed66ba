//! An item as users see it.

use std::collections::BTreeMap;

use cms_client::{ContentType, FieldDef, Id, Link, State, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

pub const DEFAULT_MAX_CHARS: usize = 20_000;
const PREVIEW_CHARS: usize = 200;

/// One piece of content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// 0 for an item that a dry run would create.
    pub id: Id,
    pub path: String,
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub display_name: String,
    pub version: String,
    pub state: State,
    pub modified_at: String,
    /// Changes with the fields, bytes, state and path. Send it as expectedRevision.
    pub revision: String,
    /// A file's size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Where an item in the trash was deleted from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_path: Option<String>,
    /// In a search by words, a passage that has one of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    pub fields: Map<String, serde_json::Value>,
    /// Texts too long for fields. read_file reads them in windows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub long_fields: BTreeMap<String, LongField>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LongField {
    /// In characters.
    pub length: usize,
    pub preview: String,
}

/// A pointer to an item. One outside your roots has no path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl From<&Link> for Reference {
    fn from(link: &Link) -> Self {
        Self { id: shown_id(link.id), path: link.path.as_ref().map(ToString::to_string) }
    }
}

impl Item {
    /// With every field that `item` was read with, and null for those of `named` that its type
    /// has and that are unset.
    pub fn new(
        item: cms_client::Item,
        content_type: &ContentType,
        named: &[String],
        max_chars: usize,
    ) -> Self {
        let mut fields = Map::new();
        let mut long_fields = BTreeMap::new();
        for (name, value) in item.fields {
            match value {
                // Cut text must never stand where it could be written back.
                Value::Text(text) if text.len() > max_chars && text.chars().count() > max_chars => {
                    let preview = text.chars().take(PREVIEW_CHARS.min(max_chars)).collect();
                    long_fields.insert(name, LongField { length: text.chars().count(), preview });
                }
                value => {
                    let is_list = matches!(value, Value::Choices(_) | Value::Links(_));
                    let value =
                        value_json(value, is_list.then(|| content_type.field(&name)).flatten());
                    fields.insert(name, value);
                }
            }
        }
        for name in named {
            if content_type.field(name).is_some() && !long_fields.contains_key(name) {
                fields.entry(name).or_insert(serde_json::Value::Null);
            }
        }
        Self {
            id: shown_id(item.id),
            name: item.path.name().to_owned(),
            path: item.path.as_str().to_owned(),
            type_name: item.type_name,
            display_name: item.display_name,
            version: item.version.to_string(),
            state: item.state,
            modified_at: item.modified_at.to_string(),
            revision: item.revision,
            size: item.size,
            original_path: None,
            excerpt: None,
            fields,
            long_fields,
        }
    }

    /// With the fields of an editor's form, and those of `touched` that are set.
    pub fn on_form(
        mut item: cms_client::Item,
        content_type: &ContentType,
        touched: &[&str],
    ) -> Self {
        item.fields.retain(|name, value| {
            touched.contains(&name.as_str())
                || content_type.field(name).is_some_and(|field| field.is_shown(value))
        });
        Self::new(item, content_type, &[], DEFAULT_MAX_CHARS)
    }
}

/// A single choice or reference stands alone, and a multiple one is an array.
pub fn value_json(value: Value, field: Option<&FieldDef>) -> serde_json::Value {
    let one_or_many = |mut values: Vec<serde_json::Value>| match field {
        Some(field) if !field.multiple && values.len() == 1 => values.remove(0),
        _ => values.into(),
    };
    match value {
        Value::Unset => serde_json::Value::Null,
        Value::Text(text) => (*text).into(),
        Value::Integer(number) => number.into(),
        Value::Number(number) => number.into(),
        Value::Boolean(flag) => flag.into(),
        Value::Date(date) => date.to_string().into(),
        Value::Choices(choices) => one_or_many(choices.into_iter().map(Into::into).collect()),
        Value::Links(links) => {
            one_or_many(links.iter().map(|link| json!(Reference::from(link))).collect())
        }
        Value::Other(other) => other,
    }
}

/// An item that is only planned has a stand-in id from here on, beyond what any CMS gives out.
pub const FIRST_PLANNED_ID: Id = 1 << 31;

pub fn is_planned(id: Id) -> bool {
    id >= FIRST_PLANNED_ID
}

pub fn shown_id(id: Id) -> Id {
    if is_planned(id) { 0 } else { id }
}
