//! A reply's items, split into fields but not yet decoded: most fields are never wanted.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{Result, sensenet::http::unreadable};

/// About as many as a stock type has.
const USUAL_FIELD_COUNT: usize = 80;

#[derive(Deserialize)]
pub struct One<'a> {
    #[serde(borrow)]
    pub d: Row<'a>,
}

#[derive(Deserialize)]
pub struct List<'a> {
    #[serde(borrow)]
    pub d: Rows<'a>,
}

#[derive(Deserialize)]
pub struct Rows<'a> {
    /// The number of all hits if `$inlinecount` asked for it, else of these.
    #[serde(rename = "__count")]
    pub count: u64,
    #[serde(borrow)]
    pub results: Vec<Row<'a>>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

pub struct Row<'a>(Vec<(Name<'a>, &'a RawValue)>);

impl<'a> Row<'a> {
    /// A field's JSON, unless it is missing or null.
    pub fn raw(&self, field: &str) -> Option<&'a str> {
        let (_, raw) = self.0.iter().find(|(name, _)| name.0 == field)?;
        Some(raw.get()).filter(|json| *json != "null")
    }

    pub fn get<T: Deserialize<'a>>(&self, field: &str) -> Result<Option<T>> {
        self.raw(field).map(serde_json::from_str).transpose().map_err(|_| unreadable())
    }

    pub fn require<T: Deserialize<'a>>(&self, field: &str) -> Result<T> {
        self.get(field)?.ok_or_else(unreadable)
    }

    /// The value of a single choice.
    pub fn choice(&self, field: &str) -> Result<Option<String>> {
        Ok(self.get::<Vec<String>>(field)?.and_then(|values| values.into_iter().next()))
    }

    /// Whether the field is a link to its value, as a reference is until it is expanded.
    pub fn is_deferred(&self, field: &str) -> bool {
        let inside = self.raw(field).and_then(|json| json.strip_prefix('{'));
        inside.is_some_and(|inside| inside.trim_start().starts_with("\"__deferred\""))
    }

    /// An item that may only be seen comes with the status 200 and nearly every field null.
    pub fn is_opened(&self) -> bool {
        self.raw("Version").is_some()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Row<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RowVisitor)
    }
}

struct RowVisitor;

impl<'de> Visitor<'de> for RowVisitor {
    type Value = Row<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an item")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Row<'de>, A::Error> {
        let mut fields = Vec::new();
        while let Some(field) = map.next_entry()? {
            // Rows of a few keys come by the thousand, so room is made only for a large one.
            if fields.len() == 4 {
                fields.reserve(USUAL_FIELD_COUNT);
            }
            fields.push(field);
        }
        Ok(Row(fields))
    }
}
