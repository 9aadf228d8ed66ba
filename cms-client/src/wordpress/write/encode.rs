//! The body of a save.

use jiff::Timestamp;
use serde_json::{Map, Value as Json, json};

use crate::{
    ContentType, Edit, Error, FieldKind, Fields, Result, Value,
    field::DISPLAY_NAME,
    wordpress::site::{Form, Route, RouteField},
};

/// Gives values the form that they are read back in.
pub fn normalize(content_type: &ContentType, fields: &mut Fields) {
    // Only a term needs a title, and WordPress makes that one line.
    let is_term = content_type.field(DISPLAY_NAME).is_some_and(|title| title.required);
    let one_line =
        |text: &str| Value::text(text.split_ascii_whitespace().collect::<Vec<_>>().join(" "));
    for (name, value) in fields.iter_mut() {
        match (name.as_str(), &mut *value) {
            (_, Value::Links(links)) => links.sort_by_key(|link| link.id),
            (_, Value::Date(date)) => {
                *date = Timestamp::from_second(date.as_second()).unwrap_or(*date)
            }
            (DISPLAY_NAME, Value::Text(text)) if !is_term => {
                *value = Value::text(text.trim_ascii())
            }
            (DISPLAY_NAME | "AltText", Value::Text(text)) => *value = one_line(text),
            _ => {}
        }
    }
}

/// It never has an `id`, which would win over the one in the address.
pub fn body(route: &Route, edit: &Edit) -> Result<Map<String, Json>> {
    let (mut body, mut meta) = (Map::new(), Map::new());
    for (name, value) in &edit.fields {
        let field = route.field(name).filter(|field| !field.def.read_only).ok_or_else(|| {
            Error::invalid(format!("On this site, a {} has no {name} to set.", route.type_name))
        })?;
        let is_filled_in = edit.native.get(name).is_some_and(Json::is_null);
        let json = encoded(field, if is_filled_in { &Value::Unset } else { value })?;
        if field.form == Form::Meta { &mut meta } else { &mut body }
            .insert(field.key.clone(), json);
    }
    if !meta.is_empty() {
        body.insert("meta".to_owned(), meta.into());
    }
    Ok(body)
}

fn encoded(field: &RouteField, value: &Value) -> Result<Json> {
    if let Form::Ids(family) = field.form {
        let own = value
            .as_links()
            .iter()
            .map(|link| family.own_id(link.id).ok_or_else(|| Error::no_item(link.id)));
        let own = own.collect::<Result<Vec<_>>>()?;
        return Ok(if field.def.multiple { json!(own) } else { json!(own.first().unwrap_or(&0)) });
    }
    Ok(match value {
        Value::Text(text) if field.form == Form::Escaped => {
            json!(html_escape::encode_text(&**text))
        }
        Value::Text(text) => json!(**text),
        Value::Integer(number) => json!(number),
        Value::Number(number) => json!(number),
        Value::Boolean(flag) => json!(flag),
        Value::Date(date) => json!(date),
        Value::Choices(choices) => json!(choices.first()),
        // For a text, WordPress would ignore null or put a default in its place.
        _ if field.def.kind.is_text() => json!(""),
        _ if field.def.kind == FieldKind::Other => return Err(Error::invalid("It is read-only.")),
        _ => Json::Null,
    })
}
