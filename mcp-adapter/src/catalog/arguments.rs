//! Reads arguments as clients really send them, by the tool's input schema: what is meant for
//! certain is converted, and all else is refused by name.
//!
//! An empty string counts as absent, unless it guards a write, or the schema marks it as content
//! with `minLength: 0`.

use std::fmt;

use cms_client::suggestion;
use rmcp::model::JsonObject;
use serde_json::Value;

use crate::{Problem, Result, ValueLimit};

/// What n8n sends beside `toolCallId`.
const N8N_EXTRAS: [&str; 5] = ["toolCallId", "sessionId", "chatInput", "action", "tool"];

/// The arguments that name an item or hold a field's value. Only these take an item as it was
/// read.
const ITEM_OR_VALUE: [&str; 14] = [
    "ids",
    "exclude",
    "values",
    "contentId",
    "parent",
    "target",
    "under",
    "path",
    "user",
    "group",
    "identity",
    "add",
    "remove",
    "value",
];

/// Here 1404.0 can only be an id. Elsewhere it could be a name, and 1404 another.
const ID_OR_PATH: [&str; 4] = ["contentId", "parent", "target", "under"];

/// `limit` counts the values that are decoded from strings.
pub fn read(sent: Value, schema: &JsonObject, limit: &mut ValueLimit) -> Result<JsonObject> {
    let mut sent = match decoded(sent, limit)? {
        Value::Object(sent) => sent,
        Value::Null => JsonObject::new(),
        Value::String(text) if text.trim().is_empty() => JsonObject::new(),
        other => return Err(mismatch("The arguments", "a JSON object", &other)),
    };
    if sent.contains_key("toolCallId") {
        let declared = &schema["properties"];
        sent.retain(|name, _| declared.get(name).is_some() || !N8N_EXTRAS.contains(&name.as_str()));
    }
    read_object(sent, schema, "", limit)
}

fn read_object(
    mut sent: JsonObject,
    schema: &JsonObject,
    prefix: &str,
    limit: &mut ValueLimit,
) -> Result<JsonObject> {
    let Some(Value::Object(properties)) = schema.get("properties") else { return Ok(sent) };
    let is_write = properties.contains_key("dryRun");
    for (name, value) in &mut sent {
        let Some(Value::Object(property)) = properties.get(name) else {
            let hint = suggestion(name, properties.keys().map(String::as_str));
            return Err(invalid(format!("There is no argument {prefix}{name:.100}. {hint}")));
        };
        let is_content = property.get("minLength").is_some_and(|least| least == 0);
        let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
        if is_blank && (name == "expectedRevision" || name == "expectedPlan") {
            // Only the tool can tell whether there is a revision, or a plan, to expect.
            *value = "".into();
        } else if is_blank && is_write && property.get("type").is_some_and(|it| it == "boolean") {
            // Mostly a shell variable that was never set. As absent, it would let the write go.
            return Err(invalid(format!("{prefix}{name} is empty. Send true or false.")));
        } else if value.as_str() == Some("") && !is_content {
            *value = Value::Null;
        } else if !value.is_null() {
            let place = Argument { name, shown: &format_args!("{prefix}{name}") };
            *value = read_value(value.take(), property, place, limit)?;
        }
    }
    sent.retain(|_, value| !value.is_null());
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    match required.filter_map(Value::as_str).find(|name| !sent.contains_key(*name)) {
        Some(name) => {
            let about = properties[name]["description"].as_str().unwrap_or_default();
            let missing = format!("The argument {prefix}{name} is missing or empty. {about}");
            Err(invalid(missing.trim_end().to_owned()))
        }
        None => Ok(sent),
    }
}

/// An argument, and how a message points to it or to one of its entries.
#[derive(Clone, Copy)]
struct Argument<'a> {
    name: &'a str,
    shown: &'a dyn fmt::Display,
}

impl fmt::Display for Argument<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(formatter)
    }
}

fn read_value(
    sent: Value,
    schema: &JsonObject,
    place: Argument,
    limit: &mut ValueLimit,
) -> Result<Value> {
    match schema.get("type").and_then(Value::as_str) {
        Some("string") => read_string(sent, schema, place).map(Value::from),
        Some("integer") => read_integer(&decoded(sent, limit)?, schema, place).map(Value::from),
        Some("boolean") => match &sent {
            Value::Bool(_) => Ok(sent),
            Value::String(text) if text.trim().eq_ignore_ascii_case("true") => Ok(true.into()),
            Value::String(text) if text.trim().eq_ignore_ascii_case("false") => Ok(false.into()),
            _ => Err(mismatch(place, "true or false", &sent)),
        },
        Some("array") => read_array(sent, schema, place, limit).map(Value::from),
        Some("object") => match decoded(sent, limit)? {
            Value::Object(sent) => {
                read_object(sent, schema, &format!("{place}."), limit).map(Value::from)
            }
            other => Err(mismatch(place, "an object", &other)),
        },
        _ => Ok(sent),
    }
}

fn read_string(sent: Value, schema: &JsonObject, place: Argument) -> Result<String> {
    let is_id_or_version = || ID_OR_PATH.contains(&place.name) || schema.contains_key("pattern");
    let text = match sent {
        Value::String(text) => text,
        Value::Number(number) if !number.is_f64() => number.to_string(),
        // Once parsed, 1.10 and 1.1 are one number, so the text that was meant is not known.
        Value::Number(number) => match whole(&number).filter(|_| is_id_or_version()) {
            Some(number) => number.to_string(),
            None => {
                return Err(invalid(format!(
                    "{place} must be a string. Put the number in quotes."
                )));
            }
        },
        Value::Bool(flag) => flag.to_string(),
        Value::Object(mut item)
            if ITEM_OR_VALUE.contains(&place.name) && item.contains_key("id") =>
        {
            return read_string(item["id"].take(), schema, place);
        }
        other => return Err(mismatch(place, "a string", &other)),
    };
    if let Some(most) = bound(schema, "maxLength")
        && text.chars().nth(most as usize).is_some()
    {
        return Err(invalid(format!("{place} has {most} characters at most.")));
    }
    let Some(Value::Array(choices)) = schema.get("enum") else { return Ok(text) };
    let choices = || choices.iter().filter_map(Value::as_str);
    let chosen = choices().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
    chosen.map(String::from).ok_or_else(|| {
        let choices = choices().collect::<Vec<_>>().join(", ");
        invalid(format!("{place} cannot be {text:.60}. Choose from: {choices}."))
    })
}

fn read_integer(sent: &Value, schema: &JsonObject, place: Argument) -> Result<i64> {
    let number = sent.as_number().and_then(whole);
    let number = number.ok_or_else(|| mismatch(place, "a whole number", sent))?;
    match (bound(schema, "minimum"), bound(schema, "maximum")) {
        (Some(least), _) if number < least => Err(invalid(format!("{place} is {least} at least."))),
        (_, Some(most)) if number > most => Err(invalid(format!("{place} is {most} at most."))),
        _ => Ok(number),
    }
}

fn read_array(
    sent: Value,
    schema: &JsonObject,
    place: Argument,
    limit: &mut ValueLimit,
) -> Result<Vec<Value>> {
    let Some(Value::Object(item)) = schema.get("items") else { return Ok(Vec::new()) };
    let holds_names = item.get("type").is_some_and(|name| name == "string");
    // Decoded, the name "1.10" would become a number.
    let is_number =
        |text: &str| text.trim_start().starts_with(|it: char| it.is_ascii_digit() || it == '-');
    let is_name = holds_names && sent.as_str().is_some_and(is_number);
    let items = match if is_name { sent } else { decoded(sent, limit)? } {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        Value::String(names) if holds_names && !names.trim_start().starts_with(['[', '{']) => {
            limit.count(names.matches(',').count())?;
            names.split(',').map(|name| name.trim().into()).collect()
        }
        one @ Value::Number(_) if holds_names => vec![one],
        one @ Value::Object(_) if !holds_names => vec![one],
        other => return Err(mismatch(place, "an array", &other)),
    };
    let count = items.len() as i64;
    if let Some(most) = bound(schema, "maxItems").filter(|most| count > *most) {
        return Err(invalid(format!("{place} has {most} entries at most.")));
    }
    if let Some(least) = bound(schema, "minItems").filter(|least| count < *least) {
        return Err(invalid(format!("{place} needs at least {least} entry.")));
    }
    let read = |(index, sent)| {
        read_value(
            sent,
            item,
            Argument { shown: &format_args!("{place}[{index}]"), ..place },
            limit,
        )
    };
    items.into_iter().enumerate().map(read).collect()
}

/// The JSON inside a string, where something other than a string is wanted.
fn decoded(sent: Value, limit: &mut ValueLimit) -> Result<Value> {
    let Value::String(text) = &sent else { return Ok(sent) };
    let inner = serde_json::from_slice(&limit.screen(text.as_bytes())?);
    Ok(inner.unwrap_or(sent))
}

fn whole(number: &serde_json::Number) -> Option<i64> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < 9e15;
    number.as_i64().or_else(|| number.as_f64().filter(exact).map(|float| float as i64))
}

fn bound(schema: &JsonObject, keyword: &str) -> Option<i64> {
    schema.get(keyword)?.as_i64()
}

/// Names the kind of value and never the value, which may be a password.
fn mismatch(place: impl fmt::Display, wanted: &str, sent: &Value) -> Problem {
    let kind = match sent {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "this number",
        Value::String(_) => "this string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    };
    invalid(format!("{place} must be {wanted}, and {kind} cannot be read as that."))
}

fn invalid(detail: String) -> Problem {
    Problem::invalid_arguments(detail)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::all_tools;

    fn read_for(tool: &str, sent: Value) -> Result<Value, String> {
        let tool = all_tools().iter().find(|each| each.name() == tool).unwrap();
        tool.read_arguments(sent).map(Value::from).map_err(|problem| problem.detail)
    }

    #[test]
    fn what_is_meant_for_certain_is_converted() {
        let cases = [
            (
                "update_content",
                json!({"contentId": 1404, "fields": "{\"Status\": \"[1]\"}", "dryRun": "True"}),
                json!({"contentId": "1404", "fields": {"Status": "[1]"}, "dryRun": true}),
            ),
            (
                "list_children",
                json!({"contentId": {"id": 7}, "limit": "5", "fields": "Status, DueDate"}),
                json!({"contentId": "7", "limit": 5, "fields": ["Status", "DueDate"]}),
            ),
            (
                "search_content",
                json!({"text": "[1]", "type": "", "cursor": "", "sort": null, "limit": 5.0,
                       "where": "[{\"field\": \"Done\", \"op\": \"EQ\", \"value\": true}]"}),
                json!({"text": "[1]", "limit": 5,
                       "where": [{"field": "Done", "op": "eq", "value": "true"}]}),
            ),
            (
                "get_content",
                json!({"contentId": "1", "toolCallId": "c", "sessionId": "s", "action": "send"}),
                json!({"contentId": "1"}),
            ),
            (
                "update_group",
                json!({"group": 7, "add": "1.10", "remove": "1e3, 2.0"}),
                json!({"group": "7", "add": ["1.10"], "remove": ["1e3", "2.0"]}),
            ),
            ("get_content", json!({"contentId": 1404.0}), json!({"contentId": "1404"})),
        ];
        for (tool, sent, meant) in cases {
            assert_eq!(read_for(tool, sent), Ok(meant));
        }
    }

    #[test]
    fn an_empty_string_stays_where_it_is_content() {
        let file = json!({"path": "/Root/a", "text": ""});
        assert_eq!(read_for("write_file", file.clone()), Ok(file));
        let edit = json!({"contentId": "1", "fields": {"A": "", "B": null},
                          "edits": [{"field": "C", "find": "x", "replace": ""}]});
        assert_eq!(read_for("update_content", edit.clone()), Ok(edit));
    }

    #[test]
    fn no_arguments_can_be_sent_in_any_way() {
        for sent in [json!({}), json!(null), json!(""), json!("{}")] {
            assert_eq!(read_for("ping", sent), Ok(json!({})));
        }
    }

    #[test]
    fn n8n_extras_that_the_tool_declares_are_kept() {
        let sent = json!({"contentId": "1", "action": "publish", "toolCallId": "c"});
        let meant = json!({"contentId": "1", "action": "publish"});
        assert_eq!(read_for("change_state", sent), Ok(meant));
    }

    #[test]
    fn a_refusal_names_the_place_and_the_way_out() {
        let cases = [
            ("get_content", json!({"contentID": "1"}), "Did you mean contentId?"),
            ("get_content", json!({"contentId": "1", "sessionId": "s"}), "no argument sessionId"),
            ("get_content", json!({"contentId": ""}), "contentId is missing"),
            ("get_content", json!({"contentId": "1", "version": 1.10}), "version must be a string"),
            ("list_children", json!({"limit": 5000}), "limit is 200 at most"),
            ("list_children", json!({"limit": 0}), "limit is 1 at least"),
            ("list_children", json!({"limit": "2.5"}), "limit must be a whole number"),
            ("delete_content", json!({"contentId": "1", "dryRun": "maybe"}), "true or false"),
            (
                "update_content",
                json!({"contentId": "1", "name": {"id": 5}}),
                "name must be a string",
            ),
            ("update_content", json!({"contentId": "1", "name": 2.0}), "name must be a string"),
            (
                "write_file",
                json!({"path": "1", "edits": [{"append": {"id": 7}}]}),
                "edits[0].append must be a string",
            ),
            ("update_group", json!({"group": "g", "add": [1.10]}), "add[0] must be a string"),
            (
                "update_group",
                json!({"group": "g", "remove": "[2.0]"}),
                "remove[0] must be a string",
            ),
            ("get_user", json!({"user": 1e3}), "user must be a string"),
            ("write_file", json!({"path": 1.10}), "path must be a string"),
            ("ping", json!([1]), "must be a JSON object"),
            (
                "search_content",
                json!({"where": [{"field": "A", "op": "like", "value": "x"}]}),
                "where[0].op cannot be like. Choose from: eq, ne",
            ),
        ];
        for (tool, sent, expected) in cases {
            let detail = read_for(tool, sent).unwrap_err();
            assert!(detail.contains(expected), "{detail}");
        }
    }
}
