//! The columns of a table, and their cells.

use cms_client::{ContentType, FieldKind, Hit, Link, Schema, Value};
use serde_json::{Value as Json, json};

use crate::{
    Problem, Result, Scope,
    shapes::LongField,
    tools::listing::{definitions, field_names},
    values::shown,
};

const MOST_CELL_CHARS: usize = 10_000;

/// What an item shows beside its fields. The first four are known without reading the item.
const MEMBERS: [(&str, Source); 11] = [
    ("id", Source::Head(|hit| Value::Integer(hit.id.into()))),
    ("path", Source::Head(|hit| Value::text(hit.path.as_str()))),
    ("name", Source::Head(|hit| Value::text(hit.path.name()))),
    ("type", Source::Head(|hit| Value::text(&*hit.type_name))),
    ("displayName", Source::Item(|item| Value::text(&*item.display_name))),
    ("version", Source::Item(|item| Value::text(item.version.to_string()))),
    ("state", Source::Item(|item| Value::text(item.state.as_str()))),
    ("modifiedAt", Source::Item(|item| Value::Date(item.modified_at))),
    ("revision", Source::Item(|item| Value::text(&*item.revision))),
    ("size", Source::Item(|item| item.size.map_or(Value::Unset, |it| Value::Integer(it as i64)))),
    ("childCount", Source::ChildCount),
];

#[derive(Clone, Copy)]
enum Source {
    Head(fn(&Hit) -> Value),
    Item(fn(&cms_client::Item) -> Value),
    ChildCount,
    Field(FieldKind),
}

pub struct Column {
    pub name: String,
    source: Source,
}

impl Column {
    pub async fn find(scope: &Scope, of_type: Option<&ContentType>, input: &str) -> Result<Self> {
        let input = input.trim();
        let member = MEMBERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(input));
        if let Some((name, source)) = member {
            // A type may have a field of its own such as State, which is then meant by that spelling.
            let schema = scope.schema().await?;
            let is_field = input != *name
                && schema.base().field(input).is_none()
                && schema.types().any(|each| {
                    of_type.is_none_or(|base| each.is_a(&base.name))
                        && each.field(input).is_some_and(|field| field.is_content())
                });
            if !is_field {
                return Ok(Self { name: input.to_owned(), source: *source });
            }
        }
        let name = field_names(scope, &[input.to_owned()]).await?.swap_remove(0);
        let kind = match of_type {
            Some(_) => definitions(scope, of_type, &name).await?[0].kind,
            None => scope.look_up(|schema| Ok(schema.find_field(&name)?[0].kind)).await?,
        };
        Ok(Self { name, source: Source::Field(kind) })
    }

    /// For a column to sort or group by, whose values are all held at once.
    pub fn check_is_short(&self) -> Result<()> {
        match self.source {
            Source::Field(
                FieldKind::LongText | FieldKind::RichText | FieldKind::Image | FieldKind::Other,
            ) => Err(Problem::unsupported(format!(
                "{} holds long values, which cannot be sorted or grouped. Use another field.",
                self.name
            ))),
            _ => Ok(()),
        }
    }

    pub fn is_child_count(&self) -> bool {
        matches!(self.source, Source::ChildCount)
    }

    /// `hit` was read with [`fields_of`] this column. Children are counted apart.
    pub fn value(&self, hit: &Hit) -> Value {
        match (self.source, &hit.item) {
            (Source::Head(read), _) => read(hit),
            (Source::Item(read), Some(item)) => read(item),
            (Source::Field(_), Some(item)) => item.field(&self.name).clone(),
            _ => Value::Unset,
        }
    }

    pub fn cell(&self, hit: &Hit, schema: &Schema) -> Json {
        let field = || schema.get_or_base(&hit.type_name).field(&self.name);
        match self.value(hit) {
            Value::Links(links) if field().is_some_and(|field| field.multiple) => {
                links.iter().map(path_or_id).collect()
            }
            choices @ Value::Choices(_) => shown(choices, field()),
            value => single_cell(value),
        }
    }
}

/// What a scan must read for these columns.
pub fn fields_of(columns: &[Column]) -> Option<Vec<String>> {
    let is_field = |column: &&Column| matches!(column.source, Source::Field(_));
    let needs_item = |column: &Column| matches!(column.source, Source::Item(_) | Source::Field(_));
    let names = columns.iter().filter(is_field).map(|column| column.name.clone());
    columns.iter().any(needs_item).then(|| names.collect())
}

/// The cell for a value that is not shown as a list.
pub fn single_cell(value: Value) -> Json {
    match value {
        Value::Links(links) if links.len() == 1 => path_or_id(&links[0]),
        Value::Links(links) => links.iter().map(path_or_id).collect(),
        Value::Choices(mut choices) if choices.len() == 1 => choices.remove(0).into(),
        Value::Text(text) if text.chars().nth(MOST_CELL_CHARS).is_some() => {
            json!(LongField {
                length: text.chars().count(),
                preview: text.chars().take(200).collect()
            })
        }
        value => shown(value, None),
    }
}

/// A target outside the roots has no path.
fn path_or_id(link: &Link) -> Json {
    link.path.as_ref().map_or(link.id.into(), |path| path.as_str().into())
}
