//! Gives the tools' schemas names, so that generated clients share one type for each.

use std::collections::BTreeMap;

use mcp_adapter::{Problem, Tool, shapes};
use rmcp::{handler::server::common::schema_for_output, model::JsonObject};
use schemars::JsonSchema;
use serde_json::{Value, json};

pub struct Components {
    schemas: BTreeMap<String, Value>,
    /// Some model APIs refuse an argument that has several types.
    is_for_models: bool,
}

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

impl Components {
    pub fn new(is_for_models: bool) -> Self {
        let mut components = Self { schemas: BTreeMap::new(), is_for_models };
        components.share::<Problem>();
        components.share::<shapes::Item>();
        components.share::<shapes::Page>();
        components.share::<shapes::Write>();
        components.share::<shapes::BatchResult>();
        components.share::<shapes::Summary>();
        components
    }

    pub fn into_schemas(self) -> BTreeMap<String, Value> {
        self.schemas
    }

    pub fn arguments_of(&mut self, tool: &Tool) -> Value {
        let name = format!("{}Arguments", type_name(tool));
        let schema = json!(tool.definition.input_schema);
        self.add(name, if self.is_for_models { schema } else { with_numbers_as_ids(schema) })
    }

    /// Adds a schema, and gives a reference to it.
    pub fn add(&mut self, name: String, schema: Value) -> Value {
        let reference = reference(&name);
        self.schemas.insert(name, schema);
        reference
    }

    /// The schema that a reference names.
    pub fn resolved(&self, reference: &Value) -> Value {
        let name = reference["$ref"].as_str().and_then(|it| it.rsplit('/').next());
        name.and_then(|name| self.schemas.get(name)).cloned().unwrap_or_default()
    }

    /// Gives each step of a batch the arguments of its tool.
    pub fn type_steps(&mut self, tools: &[&Tool]) {
        let step = |tool: &&Tool| {
            let own = self.arguments_of(tool);
            let properties =
                json!({"tool": {"type": "string", "enum": [tool.name()]}, "arguments": own});
            let step = json!({"type": "object", "properties": properties, "required": ["tool", "arguments"]});
            self.add(format!("{}Step", type_name(tool)), step)
        };
        let steps: Vec<_> = tools.iter().filter(|tool| tool.is_step()).map(step).collect();
        if let Some(batch) = self.schemas.get_mut("ApplyChangesArguments") {
            batch["properties"]["steps"]["items"] = json!({"oneOf": steps});
        }
    }

    /// A result has no name of its own, so a shared one is known by its properties.
    pub fn result_of(&mut self, tool: &Tool) -> Value {
        let result = self.adopt(&tool.named_output_schema, &type_name(tool));
        let is_same = |known: &Value| {
            ["properties", "required"].iter().all(|keyword| known[keyword] == result[keyword])
        };
        let mut shared = self.schemas.iter().filter(|(name, _)| !name.ends_with("Arguments"));
        if let Some((name, _)) = shared.find(|(_, known)| is_same(known)) {
            return reference(name);
        }
        self.add(format!("{}Result", type_name(tool)), result)
    }

    fn share<T: JsonSchema + 'static>(&mut self) {
        let schema = self.adopt(&schema_for_output::<T>(), "");
        self.schemas.entry(T::schema_name().into_owned()).or_insert(schema);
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
            self.schemas.get(name).is_some_and(differs)
        };
        let taken: Vec<&str> =
            types.keys().map(String::as_str).filter(|name| is_taken(name)).collect();
        let rename =
            |name: &str| format!("{}{name}", if taken.contains(&name) { owner } else { "" });
        for (name, schema) in &types {
            self.schemas.insert(rename(name), plain(schema, &rename));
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

/// Lets the arguments that name an item be integers too, since results give ids as numbers.
fn with_numbers_as_ids(mut schema: Value) -> Value {
    const IDS: &str =
        "contentId parent target under file ids exclude user group identity add remove members";
    for (name, property) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        *property = with_numbers_as_ids(property.take());
        let text = if property["type"] == "array" { &mut property["items"] } else { property };
        if text["type"] == "string" && IDS.split(' ').any(|id| id == name) {
            text["type"] = json!(["string", "integer"]);
        }
    }
    if let Some(items) = schema.get_mut("items") {
        *items = with_numbers_as_ids(items.take());
    }
    schema
}

pub fn type_name(tool: &Tool) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    tool.name().split('_').filter(|word| !word.is_empty()).map(capitalised).collect()
}
