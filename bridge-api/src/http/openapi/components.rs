//! Gives the tools' schemas names, so that generated clients share one type for each.

use std::collections::BTreeMap;

use mcp_adapter::{Problem, Tool, shapes};
use rmcp::{handler::server::common::schema_for_output, model::JsonObject};
use schemars::JsonSchema;
use serde_json::{Value, json};

pub struct Components(BTreeMap<String, Value>);

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

impl Components {
    pub fn new() -> Self {
        let mut components = Self(BTreeMap::new());
        components.share::<Problem>();
        components.share::<shapes::Item>();
        components.share::<shapes::Page>();
        components.share::<shapes::Write>();
        components.share::<shapes::BatchResult>();
        components.share::<shapes::Summary>();
        components
    }

    pub fn into_schemas(self) -> BTreeMap<String, Value> {
        self.0
    }

    pub fn arguments_of(&mut self, tool: &Tool) -> Value {
        let name = format!("{}Arguments", type_name(tool));
        self.0.insert(name.clone(), json!(tool.definition.input_schema));
        reference(&name)
    }

    /// A result has no name of its own, so a shared one is known by its properties.
    pub fn result_of(&mut self, tool: &Tool) -> Value {
        let result = self.adopt(&tool.named_output_schema, &type_name(tool));
        let is_same = |known: &Value| {
            ["properties", "required"].iter().all(|keyword| known[keyword] == result[keyword])
        };
        let mut shared = self.0.iter().filter(|(name, _)| !name.ends_with("Arguments"));
        if let Some((name, _)) = shared.find(|(_, known)| is_same(known)) {
            return reference(name);
        }
        let name = format!("{}Result", type_name(tool));
        self.0.insert(name.clone(), result);
        reference(&name)
    }

    fn share<T: JsonSchema + 'static>(&mut self) {
        let schema = self.adopt(&schema_for_output::<T>(), "");
        self.0.entry(T::schema_name().into_owned()).or_insert(schema);
    }

    /// Moves a schema's named types here, and gives the rest. A type whose name is taken by a
    /// different one gets `owner` in front.
    fn adopt(&mut self, schema: &JsonObject, owner: &str) -> Value {
        let mut schema = schema.clone();
        let Some(Value::Object(types)) = schema.remove("$defs") else {
            return plain(&schema.into(), &|name| name.to_owned());
        };
        let is_taken = |name: &str| {
            let own = plain(&types[name], &|name| name.to_owned());
            let differs =
                |known: &Value| ["properties", "enum"].iter().any(|key| known[key] != own[key]);
            self.0.get(name).is_some_and(differs)
        };
        let taken: Vec<&str> =
            types.keys().map(String::as_str).filter(|name| is_taken(name)).collect();
        let rename =
            |name: &str| format!("{}{name}", if taken.contains(&name) { owner } else { "" });
        for (name, schema) in &types {
            self.0.insert(rename(name), plain(schema, &rename));
        }
        plain(&schema.into(), &rename)
    }
}

/// Points references at the components, and leaves out what generators stumble over.
fn plain(schema: &Value, rename: &dyn Fn(&str) -> String) -> Value {
    let Value::Object(schema) = schema else { return json!({}) };
    let nested = |schema| plain(schema, rename);
    let keywords = schema.iter().filter_map(|(keyword, value)| {
        let value = match (keyword.as_str(), value) {
            ("$schema" | "title" | "format" | "default", _) => return None,
            ("$ref", Value::String(target)) => {
                reference(&rename(target.trim_start_matches("#/$defs/")))["$ref"].take()
            }
            ("description", Value::String(text)) => text.replace('\n', " ").into(),
            ("properties", Value::Object(properties)) => {
                properties.iter().map(|(name, schema)| (name.clone(), nested(schema))).collect()
            }
            ("items", _) | ("additionalProperties", Value::Object(_)) => nested(value),
            ("anyOf" | "oneOf" | "allOf", Value::Array(choices)) => {
                choices.iter().map(nested).collect()
            }
            _ => value.clone(),
        };
        Some((keyword.clone(), value))
    });
    keywords.collect()
}

fn type_name(tool: &Tool) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    tool.name().split('_').filter(|word| !word.is_empty()).map(capitalised).collect()
}
