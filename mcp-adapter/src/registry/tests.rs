//! Rules that clients hold every tool to.

use serde_json::{Value, json};

use crate::{Options, Role, all_tools, offered_tools};

fn check_input(schema: &Value, place: &str, depth: usize) {
    assert!(depth <= 3, "{place} lies within more than three objects");
    let banned = ["$schema", "$ref", "$defs", "oneOf", "anyOf", "allOf", "const", "format"];
    for keyword in banned.into_iter().chain(["exclusiveMinimum"]) {
        assert!(schema.get(keyword).is_none(), "{place} has {keyword}");
    }
    match schema["type"].as_str() {
        Some("array") => check_input(&schema["items"], &format!("{place}[]"), depth),
        Some("object") => match schema["properties"].as_object() {
            Some(properties) => {
                for (name, property) in properties {
                    assert!(property["description"].is_string(), "{place}.{name} is not described");
                    check_input(property, &format!("{place}.{name}"), depth + 1);
                }
            }
            None => assert_eq!(schema["additionalProperties"], true, "{place} would be emptied"),
        },
        Some("string" | "integer" | "boolean") => {}
        _ => panic!("{place} does not have one plain type: {schema}"),
    }
}

#[test]
fn input_schemas_are_plain_enough_for_every_client() {
    for tool in all_tools() {
        let schema = json!(tool.definition.input_schema);
        assert!(schema["properties"].is_object(), "{}", tool.name());
        check_input(&schema, tool.name(), 0);
    }
}

#[test]
fn every_tool_has_a_usable_name_a_description_a_result_and_annotations() {
    for tool in all_tools() {
        let name = tool.name();
        assert!(name.len() <= 40 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        assert_eq!(all_tools().iter().filter(|other| other.name() == name).count(), 1, "{name}");
        assert!((10..=300).contains(&tool.description().len()), "{name}'s description");
        let definition = json!(tool.definition);
        assert_eq!(definition["outputSchema"]["type"], "object", "{name}");
        assert!(!definition["outputSchema"].to_string().contains("\"$"), "{name}");
        let hints = &definition["annotations"];
        assert!(hints["readOnlyHint"].is_boolean(), "{name}");
        assert!(tool.is_read_only() || hints["destructiveHint"].is_boolean(), "{name}");
        assert_eq!(tool.takes("dryRun"), tool.takes("idempotencyKey"), "{name}");
        assert!(!(tool.is_read_only() && tool.takes("dryRun")), "{name}");
    }
}

#[test]
fn an_editors_default_list_is_small_enough_for_a_model() {
    use cms_client::{embedded, sensenet, wordpress};
    for backend in [embedded::CAPABILITIES, sensenet::CAPABILITIES, wordpress::CAPABILITIES] {
        assert_list_is_small(Options {
            features: backend.features,
            ..Options::new("unused".into())
        });
    }
}

fn assert_list_is_small(options: Options) {
    let offered = offered_tools(Role::Editor, &options);
    let read = |tool: &crate::Tool| {
        json!({"name": tool.name(), "description": tool.description(),
               "inputSchema": tool.definition.input_schema})
    };
    let list: Vec<Value> = offered.map(read).collect();
    assert!(list.len() < 38, "{} tools", list.len());
    // With a space after each comma and colon, as Python writes JSON.
    let text = json!(list).to_string();
    let size = text.len() + text.matches("\":").count() + text.matches(",\"").count();
    assert!(size < 30_000, "{size} bytes");
}

#[test]
fn what_the_cms_lacks_is_not_offered() {
    let features = &[cms_client::Feature::Workflow, cms_client::Feature::Approval];
    let options = Options { features, ..Options::new("unused".into()) };
    let arguments = |name: &str| {
        let tool = offered_tools(Role::Admin, &options).find(|tool| tool.name() == name);
        tool.map(|tool| tool.definition.input_schema["properties"].clone())
    };
    for lacking in ["move_content", "restore_content", "restore_version", "set_permissions"] {
        assert_eq!(arguments(lacking), None);
        let refusal =
            crate::catalog::offered(all_tools(), lacking, |_| Role::Admin, &options).err().unwrap();
        assert_eq!(refusal.code, crate::Code::Unsupported);
    }
    assert_eq!(arguments("search_content").unwrap().get("query"), None);
    assert_eq!(arguments("change_many").unwrap()["select"]["properties"].get("query"), None);
    assert_eq!(arguments("get_content").unwrap().get("version"), None);
    let actions = arguments("change_state").unwrap()["action"]["enum"].take();
    assert_eq!(actions, json!(["publish", "approve", "reject"]));
    assert!(all_tools().iter().all(|tool| !json!(tool.definition).to_string().contains("x-needs")));
}
