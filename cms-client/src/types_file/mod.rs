//! Content types in TOML. The embedded repository reads its types from such a file, and another
//! CMS can be given the types of one.

mod export;
mod field;
mod literal;

use std::{collections::BTreeMap, fmt};

use serde::Deserialize;
use toml::Spanned;

use self::field::FieldSpec;
pub use self::{
    export::types_as_toml,
    literal::{is_value, literal},
};
use crate::{Error, Result};

/// The type that all others derive from.
pub const BASE: &str = "GenericContent";
/// The one field of that type which another may define anew.
pub const ADAPTABLE_FIELD: &str = "Description";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypesFile {
    #[serde(default)]
    types: BTreeMap<Spanned<String>, TypeSpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypeSpec {
    pub parent: Option<String>,
    pub display_name: Option<String>,
    pub description: Option<String>,
    /// With none, those of the parent type.
    pub children: Option<Vec<String>>,
    #[serde(default)]
    pub children_as_parent: bool,
    #[serde(default)]
    pub allowed_in: Vec<String>,
    #[serde(default)]
    fields: BTreeMap<Spanned<String>, FieldSpec>,
}

/// A type or a field as it was written.
pub struct Declared<T> {
    pub name: String,
    pub place: SourceLine,
    pub spec: T,
}

pub struct DeclaredType {
    pub head: Declared<TypeSpec>,
    /// In the order of the file.
    pub fields: Vec<Declared<FieldSpec>>,
    pub is_built_in: bool,
}

pub struct SourceLine {
    key: String,
    line: usize,
}

impl SourceLine {
    pub fn error(&self, why: impl fmt::Display) -> Error {
        Error::invalid(format!("In the types file, {} (line {}): {why}", self.key, self.line))
    }
}

impl TypesFile {
    pub fn parse(text: &str, is_built_in: bool) -> Result<Vec<DeclaredType>> {
        let text = text.trim_start_matches('\u{feff}');
        let file: Self = toml::from_str(text)
            .map_err(|error| Error::invalid(format!("In the types file: {error}")))?;
        let with_fields = |mut head: Declared<TypeSpec>| {
            let fields = std::mem::take(&mut head.spec.fields);
            let fields = declared(text, &format!("{}.fields", head.place.key), fields)?;
            Ok(DeclaredType { head, fields, is_built_in })
        };
        declared(text, "types", file.types)?.into_iter().map(with_fields).collect()
    }
}

/// The entries of a table in the order of the file, each with its place.
fn declared<T>(
    text: &str,
    table: &str,
    entries: BTreeMap<Spanned<String>, T>,
) -> Result<Vec<Declared<T>>> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    let declare = |(name, spec): (Spanned<String>, T)| {
        let line = text.get(..name.span().start).unwrap_or_default().matches('\n').count() + 1;
        let name = name.into_inner();
        let place = SourceLine { key: format!("{table}.{name}"), line };
        let is_word = name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
        if !is_word || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Err(place.error("a name is a letter, followed by letters, digits and _."));
        }
        Ok(Declared { name, place, spec })
    };
    entries.into_iter().map(declare).collect()
}
