//! Content types and their fields.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{State, Value};
use crate::{Error, Result, find_ignoring_case, suggestion};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    /// One line, compared as a whole.
    #[default]
    ShortText,
    LongText,
    /// HTML.
    RichText,
    Integer,
    Number,
    Boolean,
    DateTime,
    Choice,
    Reference,
    /// The path of a picture in the CMS, or the address of one that is stored in the item itself.
    Image,
    /// A file's bytes.
    Binary,
    /// Never read, and set only through the user tools.
    Password,
    /// A kind that can be read but not written.
    Other,
}

impl FieldKind {
    pub fn is_text(self) -> bool {
        matches!(self, Self::ShortText | Self::LongText | Self::RichText)
    }

    /// What a field of this kind holds when it is cleared or was never set.
    pub fn blank(self) -> Value {
        match self {
            Self::Integer => Value::Integer(0),
            Self::Number => Value::Number(0.0),
            Self::Boolean => Value::Boolean(false),
            _ => Value::Unset,
        }
    }
}

/// When a field is part of an item that was read without naming fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shown {
    /// It is on the editor's form.
    #[default]
    WhenSet,
    /// A setting, such as `Index` or `VersioningMode`: once it is not 0, false or "inherit".
    WhenChanged,
    /// Content that is not on the form, or that the item shows by itself, such as `DisplayName`.
    OnRequest,
    /// The CMS's own bookkeeping, which changes by itself and is never written through the
    /// bridge: `Name`, `ModificationDate`, `CreatedBy`, `Size`, computed values.
    Plumbing,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChoiceOption {
    pub value: String,
    pub text: String,
}

/// What a field holds in a new item that does not name it.
#[derive(Clone, Debug, PartialEq)]
pub enum Initial {
    Fixed(Value),
    Now,
    /// The CMS works it out in some other way.
    Computed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldDef {
    pub name: String,
    pub display_name: Option<String>,
    pub description: Option<String>,
    pub kind: FieldKind,
    pub shown: Shown,
    /// As the type declares it. See [`Self::refuses_blank`] for what the CMS enforces.
    pub required: bool,
    /// Also true of plumbing, and of every kind that cannot be written as a value.
    pub read_only: bool,
    /// Why it is read-only, where the CMS's API is the cause. It completes "cannot be written:".
    pub why_read_only: Option<&'static str>,
    pub default: Option<Initial>,
    /// Whether all versions share one value, so that visitors see a change to it at once.
    pub is_unversioned: bool,
    /// Whether a choice or a reference holds several values.
    pub multiple: bool,
    pub options: Vec<ChoiceOption>,
    /// Whether a choice also takes one value that is not among its options.
    pub allows_other: bool,
    /// The types, with their subtypes, that a reference may point to. Empty: any.
    pub target_types: Vec<String>,
    /// Bounds on a number, or on the length of a text.
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// A regular expression for a short text: see [`matches_whole`].
    pub pattern: Option<String>,
}

impl FieldDef {
    /// Whether the field holds a value that people set, as opposed to plumbing, bytes or a secret.
    pub fn is_content(&self) -> bool {
        self.shown != Shown::Plumbing
            && !matches!(self.kind, FieldKind::Binary | FieldKind::Password)
    }

    pub fn has_default(&self) -> bool {
        self.default.is_some()
    }

    /// What most new items hold in it: its fixed default, or else its blank.
    pub fn usual(&self) -> Value {
        match &self.default {
            Some(Initial::Fixed(value)) => value.clone(),
            _ => self.kind.blank(),
        }
    }

    pub fn is_shown(&self, value: &Value) -> bool {
        self.is_content()
            && *value != Value::Unset
            && match self.shown {
                Shown::WhenSet => true,
                Shown::WhenChanged => *value != self.kind.blank() && value.as_choices() != ["0"],
                Shown::OnRequest | Shown::Plumbing => false,
            }
    }

    /// Whether the CMS refuses an item in which this field is blank. A blank date, number or
    /// boolean is a value to it, so it passes although the field is required.
    pub fn refuses_blank(&self) -> bool {
        self.required
            && (self.kind.is_text()
                || matches!(self.kind, FieldKind::Choice | FieldKind::Reference))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContentType {
    pub name: String,
    pub display_name: Option<String>,
    pub description: Option<String>,
    /// The types that it derives from, nearest first.
    pub ancestors: Vec<String>,
    /// Inherited ones included.
    pub fields: Vec<FieldDef>,
    /// The types that a new item of this type takes as children. `None` where it takes what its
    /// own parent takes, as a folder does.
    pub child_types: Option<Vec<String>>,
    /// Where a save keeps an item's state: that of a new item. Otherwise [`super::Policy`] decides.
    pub first_state: Option<State>,
    /// Whether it comes with the CMS.
    pub is_built_in: bool,
}

impl ContentType {
    pub fn is_a(&self, type_name: &str) -> bool {
        self.name == type_name || self.ancestors.iter().any(|ancestor| ancestor == type_name)
    }

    pub fn is_identity(&self) -> bool {
        self.is_a("User") || self.is_a("Group")
    }

    /// The field of exactly this name.
    pub fn field(&self, name: &str) -> Option<&FieldDef> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The field that someone means by `input`.
    pub fn find_field(&self, input: &str) -> Result<&FieldDef> {
        find_ignoring_case(&self.fields, |field| &field.name, input).ok_or_else(|| {
            let hint = field_suggestion(input, self.fields.iter());
            Error::invalid(format!("{} has no field {input:.100}. {hint}", self.name))
        })
    }
}

/// A text fits a field's pattern if the first match is all of it.
pub fn matches_whole(pattern: &regex::Regex, text: &str) -> bool {
    pattern.find(text).is_some_and(|found| found.len() == text.len())
}

fn field_suggestion<'a>(input: &str, fields: impl Iterator<Item = &'a FieldDef>) -> String {
    let mut fields: Vec<_> = fields.collect();
    fields.sort_by_key(|field| (field.shown as u8, &field.name));
    fields.dedup_by_key(|field| &field.name);
    suggestion(input, fields.iter().map(|field| field.name.as_str()))
}

/// The types that one CMS user can see.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    types: BTreeMap<String, ContentType>,
    base: ContentType,
    /// Types that a copy can put in any container. They may be hidden from the user.
    pub unrestricted: &'static [&'static str],
}

impl Schema {
    /// `base` has the fields that every item has.
    pub fn new(types: impl IntoIterator<Item = ContentType>, base: ContentType) -> Self {
        let types = types.into_iter().map(|each| (each.name.clone(), each)).collect();
        Self { types, base, unrestricted: &[] }
    }

    pub fn with_unrestricted(self, unrestricted: &'static [&'static str]) -> Self {
        Self { unrestricted, ..self }
    }

    pub fn types(&self) -> impl Iterator<Item = &ContentType> + Clone {
        self.types.values()
    }

    /// The type of exactly this name.
    pub fn get(&self, name: &str) -> Option<&ContentType> {
        self.types.get(name)
    }

    /// The fields that every item has.
    pub fn base(&self) -> &ContentType {
        &self.base
    }

    /// The type to read a stored item by: a user can open items whose type is hidden from it.
    pub fn get_or_base(&self, name: &str) -> &ContentType {
        self.get(name).unwrap_or(&self.base)
    }

    /// The field that someone means by `input`, of a stored item of this type.
    pub fn field_of(&self, type_name: &str, input: &str) -> Result<&FieldDef> {
        self.get_or_base(type_name).find_field(input).map_err(|error| match self.get(type_name) {
            Some(_) => error,
            None => Error::hidden_type(type_name),
        })
    }

    /// The type that someone means by `input`.
    pub fn find(&self, input: &str) -> Result<&ContentType> {
        find_ignoring_case(self.types(), |each| &each.name, input).ok_or_else(|| {
            let hint = suggestion(input, self.types.keys().map(String::as_str));
            Error::invalid(format!(
                "There is no content type {input:.100} that your CMS user can see. {hint}"
            ))
        })
    }

    /// Every type's definition of the field that someone means by `input`. There is at least one.
    pub fn find_field(&self, input: &str) -> Result<Vec<&FieldDef>> {
        let all = || self.types().chain([&self.base]).flat_map(|each| &each.fields);
        let mut found: Vec<_> = all().filter(|field| field.name == input).collect();
        if found.is_empty() {
            found.extend(all().filter(|field| field.name.eq_ignore_ascii_case(input)));
        }
        if found.is_empty() {
            let hint = field_suggestion(input, all());
            return Err(Error::invalid(format!(
                "No content type has a field {input:.100}. {hint}"
            )));
        }
        Ok(found)
    }
}
