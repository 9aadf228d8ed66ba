//! The `fields` and `sort` arguments that lists share.

use cms_client::{ContentType, FieldDef, FieldKind, Listing, Schema, Select, Sort};

use super::prelude::*;
use crate::{
    Scope,
    shapes::{Cursor, DEFAULT_MAX_CHARS},
};

#[derive(Deserialize, JsonSchema)]
pub struct ListArguments {
    /// Fields to include.
    #[schemars(length(max = 100))]
    fields: Option<Vec<String>>,
    /// A field; "-DueDate" descends.
    pub sort: Option<String>,
    #[serde(flatten)]
    page: PageArguments,
}

/// One page's worth of a list, resolved against the types.
pub struct ListPage {
    pub listing: Listing,
    names: Vec<String>,
    cursor: Cursor,
}

impl ListArguments {
    /// `list` tells this list from others. `of_type` is the items' type, if that is known.
    pub async fn resolve(
        &self,
        scope: &Scope,
        list: impl Serialize,
        of_type: Option<&ContentType>,
    ) -> Result<ListPage> {
        let cursor: Cursor = self.page.cursor((list, &self.sort))?;
        let names = field_names(scope, self.fields.as_deref().unwrap_or_default()).await?;
        let sort = match self.sort.as_deref().map(str::trim) {
            Some(input) => {
                let field =
                    &definitions(scope, of_type, input.trim_start_matches(['-', '+'])).await?[0];
                Some(Sort::new(&field.name, field.kind, input.starts_with('-'))?)
            }
            None => None,
        };
        let select = if names.is_empty() { Select::Nothing } else { Select::Named(names.clone()) };
        Ok(ListPage { listing: Listing { select, sort, paging: cursor.paging() }, names, cursor })
    }
}

impl ListPage {
    pub fn page(&self, page: cms_client::Page<cms_client::Item>, schema: &Schema) -> Page {
        self.cursor.page(page, |mut item| {
            item.fields.retain(|name, _| self.names.contains(name));
            let content_type = schema.get_or_base(&item.type_name);
            Item::new(item, content_type, &self.names, DEFAULT_MAX_CHARS)
        })
    }
}

/// The exact names of the fields that someone means.
pub async fn field_names(scope: &Scope, input: &[String]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for input in input {
        let found = scope.look_up(|schema| {
            Ok(schema.find_field(input.trim())?.into_iter().cloned().collect::<Vec<_>>())
        });
        for field in found.await? {
            let advice = match field.kind {
                FieldKind::Binary => "Its bytes are read with read_file",
                FieldKind::Password => "It is never read",
                _ if names.contains(&field.name) => continue,
                _ => {
                    names.push(field.name);
                    continue;
                }
            };
            return Err(Problem::invalid_arguments(format!(
                "{} has no value to show. {advice}.",
                field.name
            )));
        }
    }
    Ok(names)
}

/// The definitions of a field to search or sort by, all of one name and kind. There is at least one.
pub async fn definitions(
    scope: &Scope,
    of_type: Option<&ContentType>,
    input: &str,
) -> Result<Vec<FieldDef>> {
    // An item shows this field under another name.
    let input = if input.eq_ignore_ascii_case("modifiedAt") {
        cms_client::field::MODIFIED_AT
    } else {
        input.trim()
    };
    let found: Vec<FieldDef> = scope
        .look_up(|schema| match of_type {
            Some(base) => {
                let kin = schema.types().filter(|each| each.is_a(&base.name));
                let found: Vec<_> =
                    kin.filter_map(|each| each.find_field(input).ok().cloned()).collect();
                if found.is_empty() {
                    base.find_field(input).map(|field| vec![field.clone()])
                } else {
                    Ok(found)
                }
            }
            None => Ok(schema.find_field(input)?.into_iter().cloned().collect()),
        })
        .await?;
    let is_alike = |other: &FieldDef| {
        let is_long = |kind| matches!(kind, FieldKind::LongText | FieldKind::RichText);
        other.name == found[0].name
            && (other.kind == found[0].kind || is_long(other.kind) && is_long(found[0].kind))
    };
    if !found.iter().all(is_alike) {
        return Err(Problem::invalid_arguments(format!(
            "{input} is a different field in different types. Search with the argument type."
        )));
    }
    Ok(found)
}
