//! What a write changes, in a form short enough to read.

use cms_client::{ContentType, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    item::value_json,
    patch::{Patch, shortened},
};
use crate::scope::Scope;

/// A text longer than this is shown as a patch.
const LONG_TEXT_CHARS: usize = 500;

/// One value that changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub field: String,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub before: Option<serde_json::Value>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub after: Option<serde_json::Value>,
    /// For long text, in place of before and after: lines that start with - are removed, with +
    /// added, and with a space unchanged. Each place starts with a line of @@.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// Whether something is left out. get_change with step gives it whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shortened: bool,
    /// In a patch that is shortened or has several, how many places change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub places: Option<usize>,
    /// The patch is of a document's text. Its pictures and formatting may differ too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub extracted: bool,
}

/// Tells a null that is there from a property that is not.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<serde_json::Value>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}

impl Difference {
    pub fn new(field: impl Into<String>, before: impl Serialize, after: impl Serialize) -> Self {
        let (before, after) = (serde_json::json!(before), serde_json::json!(after));
        Self { field: field.into(), before: Some(before), after: Some(after), ..Self::default() }
    }

    pub(crate) fn abridged(field: &str, patch: &Patch) -> Self {
        let (text, shortened) = patch.abridged();
        let places = patch.changes().filter(|count| shortened || *count > 1);
        Self { field: field.to_owned(), patch: Some(text), shortened, places, ..Self::default() }
    }

    /// Cuts its texts and lists down to about `chars` characters each.
    pub fn shorten(&mut self, chars: usize) {
        if let Some(patch) = self.patch.as_mut().filter(|it| it.chars().nth(chars).is_some()) {
            (self.shortened, self.places) = (true, self.places.or(Some(1)));
            *patch = patch.chars().take(chars).chain("[…]\n".chars()).collect();
        }
        for value in self.before.iter_mut().chain(&mut self.after) {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            if text.chars().nth(chars).is_some() {
                (*value, self.shortened) = (shortened(&text, chars).into(), true);
            }
        }
    }
}

/// A [`Difference`] as the journal keeps it, before it is known who reads it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delta {
    /// Short values of a field. The paths of references in them are not for every reader.
    Field {
        name: String,
        before: Value,
        after: Value,
    },
    Plain(Difference),
    /// A long text. A step's own diff has it abridged, and only its ops have it whole.
    Text {
        name: String,
        patch: Patch,
        #[serde(default)]
        is_extracted: bool,
    },
}

impl Delta {
    pub fn new(field: impl Into<String>, before: impl Serialize, after: impl Serialize) -> Self {
        Self::Plain(Difference::new(field, before, after))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Field { name, .. } | Self::Text { name, .. } => name,
            Self::Plain(difference) => &difference.field,
        }
    }

    pub fn abridged(self) -> Self {
        match self {
            Self::Text { name, patch, is_extracted: extracted } => {
                Self::Plain(Difference { extracted, ..Difference::abridged(&name, &patch) })
            }
            Self::Field { .. } | Self::Plain(_) => self,
        }
    }

    pub fn show(&self, content_type: &ContentType, scope: &Scope) -> Difference {
        match self {
            Self::Plain(difference) => difference.clone(),
            Self::Text { name, patch, is_extracted } => {
                let difference = match patch.whole() {
                    Some(text) => {
                        Difference { field: name.clone(), patch: Some(text), ..Default::default() }
                    }
                    None => Difference::abridged(name, patch),
                };
                Difference { extracted: *is_extracted, ..difference }
            }
            Self::Field { name, before, after } => {
                let [before, after] = [before.clone(), after.clone()].map(|mut value| {
                    scope.mask(&mut value);
                    value_json(value, content_type.field(name))
                });
                Difference::new(name, before, after)
            }
        }
    }
}

pub fn is_long(value: &Value) -> bool {
    value.as_text().chars().nth(LONG_TEXT_CHARS).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_value_survives_being_stored() {
        let difference = Difference::new("Status", (), "active");
        assert_eq!(
            serde_json::from_str::<Difference>(&crate::to_json(&difference)).unwrap(),
            difference
        );
    }
}
