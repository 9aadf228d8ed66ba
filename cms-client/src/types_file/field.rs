//! A field's definition, and what makes one unusable.

use std::collections::HashSet;

use regex::Regex;
use serde::Deserialize;

use super::literal;
use crate::{ChoiceOption, FieldDef, FieldKind, Initial, Shown, Value, matches_whole};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSpec {
    kind: FieldKind,
    display_name: Option<String>,
    description: Option<String>,
    #[serde(default, with = "ShownSpec")]
    shown: Shown,
    #[serde(default)]
    required: bool,
    #[serde(default)]
    read_only: bool,
    #[serde(default)]
    multiple: bool,
    #[serde(default)]
    options: Vec<OptionSpec>,
    #[serde(default)]
    allows_other: bool,
    #[serde(default)]
    target_types: Vec<String>,
    min: Option<f64>,
    max: Option<f64>,
    pattern: Option<String>,
    default: Option<toml::Value>,
}

#[derive(Deserialize)]
#[serde(remote = "Shown", rename_all = "snake_case")]
enum ShownSpec {
    WhenSet,
    WhenChanged,
    OnRequest,
    Plumbing,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, or { value, text }")]
enum OptionSpec {
    Plain(String),
    Labelled { value: String, text: String },
}

impl FieldSpec {
    /// The definition, or what is wrong with it.
    pub fn define(&self, name: &str) -> Result<FieldDef, String> {
        let options = self.options.iter().map(|option| {
            let (OptionSpec::Plain(value @ text) | OptionSpec::Labelled { value, text }) = option;
            ChoiceOption { value: value.clone(), text: text.clone() }
        });
        let field = FieldDef {
            name: name.to_owned(),
            display_name: self.display_name.clone(),
            description: self.description.clone(),
            kind: self.kind,
            shown: self.shown,
            required: self.required,
            read_only: self.read_only,
            multiple: self.multiple,
            options: options.collect(),
            allows_other: self.allows_other,
            target_types: self.target_types.clone(),
            min: self.min,
            max: self.max,
            pattern: self.pattern.clone(),
            ..FieldDef::default()
        };
        check(&field)?;
        let pattern = self.pattern.as_deref().map(Regex::new).transpose();
        let pattern = pattern.map_err(|error| format!("the pattern cannot be read. {error}"))?;
        let initial =
            self.default.as_ref().map(|given| initial(&field, pattern, given)).transpose();
        Ok(FieldDef { default: initial.map_err(|why| format!("the default {why}"))?, ..field })
    }
}

fn check(field: &FieldDef) -> Result<(), String> {
    use FieldKind::{Choice, Integer, Number, Reference, ShortText};
    let kind = field.kind;
    let has_size = kind.is_text() || matches!(kind, Integer | Number);
    let mut values = HashSet::new();
    let faults = [
        (kind == Choice && field.options.is_empty(), "a choice needs options."),
        (kind != Choice && !field.options.is_empty(), "only a choice has options."),
        (kind != Choice && field.allows_other, "only a choice has allows_other."),
        (kind != Reference && !field.target_types.is_empty(), "only a reference has target_types."),
        (
            !matches!(kind, Choice | Reference) && field.multiple,
            "only a choice or a reference is multiple.",
        ),
        (kind != ShortText && field.pattern.is_some(), "only a short_text has a pattern."),
        (
            !has_size && field.min.or(field.max).is_some(),
            "only numbers and texts have min and max.",
        ),
        (
            field.min.iter().chain(&field.max).any(|bound| !bound.is_finite()),
            "a bound is a number.",
        ),
        (field.min.zip(field.max).is_some_and(|(min, max)| min > max), "min is above max."),
        (field.options.iter().any(|option| option.value.is_empty()), "an option is empty."),
        (
            !field.options.iter().all(|option| values.insert(&option.value)),
            "an option is there twice.",
        ),
    ];
    faults.into_iter().find(|(is_fault, _)| *is_fault).map_or(Ok(()), |(_, why)| Err(why.into()))
}

fn initial(
    field: &FieldDef,
    pattern: Option<Regex>,
    given: &toml::Value,
) -> Result<Initial, String> {
    if field.kind == FieldKind::DateTime && given.as_str() == Some("now") {
        return Ok(Initial::Now);
    }
    let value = literal(field, given)?;
    let size = match &value {
        Value::Text(text) => text.chars().count() as f64,
        Value::Integer(number) => *number as f64,
        Value::Number(number) => *number,
        _ => 0.0,
    };
    if field.min.is_some_and(|min| size < min) || field.max.is_some_and(|max| size > max) {
        return Err("lies outside min and max.".into());
    }
    if pattern.is_some_and(|pattern| !matches_whole(&pattern, value.as_text())) {
        return Err("does not match the pattern.".into());
    }
    Ok(Initial::Fixed(value))
}
