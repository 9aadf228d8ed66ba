//! Turns the schemas that schemars derives into ones that every client can read. A single schema
//! that a client dislikes can hide all tools from it.

use rmcp::model::JsonObject;
use serde_json::Value;

/// Self-contained, and with one type for each property: optional means not required.
pub fn for_input(derived: &JsonObject) -> JsonObject {
    let mut schema = rewrite(derived, derived, &|schema| {
        drop_null(schema);
        schema.remove("default");
    });
    schema.entry("properties").or_insert_with(|| JsonObject::new().into());
    schema
}

pub fn for_output(derived: &JsonObject) -> JsonObject {
    rewrite(derived, derived, &|_| ())
}

fn rewrite(schema: &JsonObject, root: &JsonObject, finish: &dyn Fn(&mut JsonObject)) -> JsonObject {
    let nested = |schema: &Value| match schema {
        Value::Object(schema) => rewrite(schema, root, finish).into(),
        // A bare `true`.
        _ => Value::from(JsonObject::new()),
    };
    let mut plain = JsonObject::new();
    if let Some(name) = schema.get("$ref").and_then(Value::as_str) {
        let target = &root["$defs"][name.trim_start_matches("#/$defs/")];
        plain = rewrite(target.as_object().unwrap_or(&plain), root, finish);
        // What a type says of itself is for programmers. The property's own words are for users.
        plain.remove("description");
    }
    for (keyword, value) in schema {
        let value = match (keyword.as_str(), value) {
            ("$schema" | "$defs" | "$ref" | "title" | "format", _) => continue,
            ("description", Value::String(text)) => text.replace('\n', " ").into(),
            ("properties", Value::Object(properties)) => {
                properties.iter().map(|(name, schema)| (name.clone(), nested(schema))).collect()
            }
            ("items", _) | ("additionalProperties", Value::Object(_)) => nested(value),
            ("anyOf" | "oneOf", Value::Array(choices)) => choices.iter().map(nested).collect(),
            _ => value.clone(),
        };
        plain.insert(keyword.clone(), value);
    }
    finish(&mut plain);
    plain
}

fn drop_null(schema: &mut JsonObject) {
    if let Some(Value::Array(choices)) = schema.remove("anyOf") {
        let choices = choices.into_iter().filter(|choice| choice["type"] != "null");
        for choice in choices.filter_map(|choice| choice.as_object().cloned()) {
            schema.extend(choice);
        }
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        let single = types.iter().find(|name| *name != "null").cloned();
        schema.insert("type".to_owned(), single.unwrap_or_default());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}
