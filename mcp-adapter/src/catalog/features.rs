//! Leaves out of a schema what the CMS cannot do.
//!
//! An argument names the feature that it needs in the keyword `x-needs`. For one with a list of
//! values, that is an object with the feature of each value.

use cms_client::Feature;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

/// `schema` with only the arguments and values that `features` allow.
pub fn offered(schema: &JsonObject, features: &[Feature]) -> JsonObject {
    let has = |needed: &Value| features.iter().any(|feature| json!(feature) == *needed);
    let mut schema = schema.clone();
    let Some(Value::Object(arguments)) = schema.get_mut("properties") else { return schema };
    arguments.retain(|_, argument| {
        if let Value::Object(inner) = argument {
            *inner = offered(inner, features);
        }
        match argument.as_object_mut().and_then(|argument| argument.remove("x-needs")) {
            Some(Value::Object(by_value)) => {
                let is_offered =
                    |value: &Value| value.as_str().and_then(|it| by_value.get(it)).is_none_or(has);
                argument["enum"].as_array_mut().into_iter().for_each(|all| all.retain(is_offered));
                true
            }
            needed => needed.as_ref().is_none_or(has),
        }
    });
    schema
}
