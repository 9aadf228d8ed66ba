//! OpenAI's strict form of an input schema: every property required, optional ones nullable, and
//! every object closed.
//!
//! Nothing has to be converted back. A call's arguments are always read with null as absent, and
//! with a string decoded where the tool's own schema wants an object.

use serde_json::{Value, json};

pub fn close(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    // OpenAI's strict form has no length keywords. The bridge still checks the lengths.
    keywords.remove("minLength");
    keywords.remove("maxLength");
    if let Some(items) = keywords.get_mut("items") {
        close(items);
    }
    if schema["type"] != "object" {
        return;
    }
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return as_json_string(schema);
    };
    for (name, property) in &mut *properties {
        close(property);
        if !required.iter().any(|required| required == name) {
            allow_null(property);
        }
    }
    schema["required"] = properties.keys().cloned().collect();
    schema["additionalProperties"] = false.into();
}

/// A map with free keys cannot be closed.
fn as_json_string(schema: &mut Value) {
    let about = schema["description"].as_str().unwrap_or_default();
    let about = format!("A JSON object, written as a string. {about}");
    *schema = json!({"type": "string", "description": about.trim_end()});
}

fn allow_null(schema: &mut Value) {
    schema["type"] = json!([schema["type"], "null"]);
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.push(Value::Null);
    }
}
