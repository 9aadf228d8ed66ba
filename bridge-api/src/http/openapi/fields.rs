//! A content type's fields as schemas, and the operations that use them.

use cms_client::{ContentType, FieldDef, FieldKind};
use mcp_adapter::Tool;
use serde_json::{Map, Value, json};

use super::components::{Components, reference, type_name};

/// `TaskFields` is what can be written, `TaskValues` what is read, and `TaskContent` an item with those.
pub fn add_schemas(content_type: &ContentType, components: &mut Components) {
    let name = &content_type.name;
    let readable = content_type
        .fields
        .iter()
        .filter(|it| !matches!(it.kind, FieldKind::Binary | FieldKind::Password));
    let properties = |is_written: bool| -> Map<_, _> {
        let fields = readable.clone().filter(|field| !(is_written && field.read_only));
        fields.map(|field| (field.name.clone(), value(field, is_written))).collect()
    };
    let fields =
        json!({"type": "object", "properties": properties(true), "additionalProperties": false});
    components.add(format!("{name}Fields"), fields);
    let values = components
        .add(format!("{name}Values"), json!({"type": "object", "properties": properties(false)}));
    let mut item = components.resolved(&reference("Item"));
    item["properties"]["fields"] = values;
    components.add(format!("{name}Content"), item);
}

fn value(field: &FieldDef, is_written: bool) -> Value {
    let mut schema = match field.kind {
        FieldKind::Integer => json!({"type": "integer"}),
        FieldKind::Number => json!({"type": "number"}),
        FieldKind::Boolean => json!({"type": "boolean"}),
        FieldKind::Choice if !field.allows_other && !field.options.is_empty() => {
            json!({"type": "string", "enum": field.options.iter().map(|it| &it.value).collect::<Vec<_>>()})
        }
        FieldKind::Reference | FieldKind::Image if is_written => {
            json!({"anyOf": [{"type": "integer"}, {"type": "string"}, reference("Reference")]})
        }
        FieldKind::Reference => reference("Reference"),
        FieldKind::Other => json!({}),
        _ => json!({"type": "string"}),
    };
    if field.multiple {
        schema = json!({"type": "array", "items": schema});
    }
    if !(is_written && field.refuses_blank()) {
        schema = json!({"anyOf": [schema, {"type": "null"}]});
    }
    if let Some(text) = field.description.as_ref().or(field.display_name.as_ref()) {
        schema["description"] = text.as_str().into();
    }
    schema
}

/// The tool's plain `operation`, with the fields of one content type.
pub fn typed_operation(
    operation: &Value,
    tool: &Tool,
    content_type: &ContentType,
    components: &mut Components,
) -> Value {
    const JSON: &str = "application/json";
    let (mut operation, name) = (operation.clone(), &content_type.name);
    let mut arguments = components.resolved(&operation["requestBody"]["content"][JSON]["schema"]);
    if let Some(properties) = arguments["properties"].as_object_mut() {
        properties.remove("type");
    }
    if let Some(required) = arguments.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|argument| argument != "type");
    }
    let mut result = components.resolved(&operation["responses"]["200"]["content"][JSON]["schema"]);
    let item = reference(&format!("{name}Content"));
    let result = if !tool.is_read_only() {
        arguments["properties"]["fields"] = reference(&format!("{name}Fields"));
        result["properties"]["item"] = item;
        components.add(format!("{name}Write"), result)
    } else if tool.takes("cursor") {
        result["properties"]["items"]["items"] = item;
        components.add(format!("{name}Page"), result)
    } else {
        item
    };
    let arguments = components.add(format!("{name}{}Arguments", type_name(tool)), arguments);
    operation["requestBody"]["content"][JSON] = json!({"schema": arguments});
    for response in operation["responses"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        response["content"][JSON]["schema"] = result.clone();
    }
    operation["operationId"] = format!("{}_{name}", tool.name()).into();
    operation["tags"] = json!([name]);
    operation
}
