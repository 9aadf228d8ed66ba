//! A field's value as a cell of a table.

use cms_client::{FieldDef, Link, Value};
use formats::{table::Typed, text::composed};
use serde_json::Value as Json;

use crate::values::parse;

pub fn exported(value: &Value, field: &FieldDef) -> Typed {
    let target = |link: &Link| link.path.as_ref().map_or(link.id.to_string(), ToString::to_string);
    let listed = |mut values: Vec<String>| match field.multiple {
        false if values.len() == 1 => Typed::Text(values.remove(0)),
        _ => Typed::List(values),
    };
    match value {
        Value::Unset => Typed::Empty,
        Value::Text(text) => Typed::Text(text.to_string()),
        Value::Integer(number) => Typed::Integer(*number),
        Value::Number(number) => Typed::Number(*number),
        Value::Boolean(flag) => Typed::Boolean(*flag),
        Value::Date(date) => Typed::Date(*date),
        Value::Choices(choices) => listed(choices.clone()),
        Value::Links(links) => listed(links.iter().map(target).collect()),
        Value::Other(json) => Typed::Text(json.to_string()),
    }
}

/// Whether a cell is what the stored value becomes on its way through a spreadsheet, which has its
/// own line ends, no blank texts, 15 digits and whole milliseconds.
pub fn is_unedited(cell: &Json, stored: &Value, field: &FieldDef) -> bool {
    let label = |text: &str| composed(text.trim()).into_owned();
    let lines = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    let rounded = |number: f64| format!("{number:.14e}");
    match (cell, exported(stored, field)) {
        (Json::Null, Typed::Text(text)) => text.trim().is_empty(),
        (Json::String(cell), Typed::Text(text)) if field.kind.is_text() => {
            lines(cell) == lines(&text)
        }
        (Json::String(cell), Typed::Text(text)) => *cell == label(&text),
        (Json::String(cell), Typed::Number(number)) => {
            cell.parse().is_ok_and(|it| rounded(it) == rounded(number))
        }
        (Json::String(_), Typed::Date(date)) => {
            matches!(parse(cell, field), Ok(Value::Date(it)) if it.duration_since(date).as_millis() == 0)
        }
        (Json::Array(cells), Typed::List(values)) => {
            cells.len() == values.len()
                && cells.iter().zip(values).all(|(cell, it)| *cell == label(&it))
        }
        _ => false,
    }
}
