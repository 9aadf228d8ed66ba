//! `docs/tools.md` is made from the catalog. `UPDATE_DOCS=1 cargo test reference` writes it anew.

use cms_client::{Feature, embedded, sensenet, wordpress};
use mcp_adapter::{Tool, all_tools};
use serde_json::{Value, json};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/tools.md");
const HEAD: &str = "# Tools

<!-- Made from the code by `UPDATE_DOCS=1 cargo test reference`. -->

You are offered the tools that your role allows, of the toolsets that are on. `?` marks what is
optional. [Safe writes](writes.md) explains `dryRun`, `idempotencyKey` and `expectedRevision`.
`cms-bridge tools --json` gives the full schemas.

Arguments are read forgivingly: `\"5\"` for a number, JSON inside a string, and null or `\"\"` for one
that is left out. An empty string is refused for a write's flags, such as `dryRun`, and for the
`expectedRevision` of an item that exists. An unknown argument is refused.
";

/// The names of an object's members, the required ones first.
fn members(schema: &Value) -> Vec<(String, &Value)> {
    let is_required =
        |name: &String| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
    let mut members: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    members.sort_by_key(|(name, _)| !is_required(name));
    let marked = |name: &String| format!("{name}{}", if is_required(name) { "" } else { "?" });
    members.into_iter().map(|(name, member)| (marked(name), member)).collect()
}

fn shape(schema: &Value) -> String {
    let names: Vec<_> = members(schema).into_iter().map(|(name, _)| name).collect();
    format!("`{{{}}}`", names.join(", "))
}

fn kind(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices
            .iter()
            .map(|choice| format!("`{}`", choice.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", ");
    }
    match (schema["type"].as_str().unwrap(), &schema["maximum"]) {
        ("array", _) => format!("array of {}", kind(&schema["items"])),
        ("object", _) if schema["properties"].is_object() => shape(schema),
        (name, Value::Null) => name.to_owned(),
        (name, most) => format!("{name}, up to {most}"),
    }
}

/// The members of each object that has its rows already, and where those are.
type Explained = Vec<(Value, String)>;

/// A row for each member of `object`, and below one that is an object, the rows of its own members.
fn rows(tool: &str, prefix: &str, object: &Value, explained: &mut Explained) -> String {
    let mut text = String::new();
    for (name, schema) in members(object) {
        let mut meaning = schema["description"].as_str().unwrap_or_default().trim().to_owned();
        assert!(!meaning.is_empty(), "{prefix}{name} of {tool} has no meaning");
        let path = format!("{prefix}{}", name.trim_end_matches('?'));
        let (path, inner) = match schema.get("items") {
            Some(items) => (path + "[]", items),
            None => (path, schema),
        };
        let mut inner_rows = String::new();
        if let Some(own) = inner.get("properties") {
            if let Some((_, place)) = explained.iter().find(|(known, _)| known == own) {
                meaning += &format!(" Its members are those of {place}.");
            } else {
                explained.push((own.clone(), format!("`{path}` in [{tool}](#{tool})")));
                inner_rows = rows(tool, &format!("{path}."), inner, explained);
            }
        }
        text += &format!("| `{prefix}{name}` | {} | {meaning} |\n{inner_rows}", kind(schema));
    }
    text
}

fn section(tool: &Tool, explained: &mut Explained) -> String {
    let definition = json!(tool.definition);
    let mut text = format!(
        "\n## {}\n\n{}\n\nToolset `{}`, role `{}`. Gives {}.\n",
        tool.name(),
        tool.description(),
        tool.toolset,
        tool.role,
        shape(&definition["outputSchema"])
    );
    let rows = rows(tool.name(), "", &definition["inputSchema"], explained);
    if !rows.is_empty() {
        text += &format!("\n| Argument | Takes | Meaning |\n|---|---|---|\n{rows}");
    }
    text
}

fn capabilities() -> String {
    let mut text =
        "\n## What each CMS can do\n\nTools, arguments and values that need more are not offered. \
        `server_info` lists these under `capabilities`.\n\n\
        | Capability | Meaning | Embedded | sensenet | WordPress |\n|---|---|---|---|---|\n"
            .to_owned();
    let described = json!(schemars::schema_for!(Feature));
    for feature in Feature::ALL {
        let name = json!(feature);
        let variant = described["oneOf"].as_array().unwrap().iter().find(|it| it["const"] == name);
        let meaning = variant.unwrap()["description"].as_str().unwrap();
        let marks = [embedded::CAPABILITIES, sensenet::CAPABILITIES, wordpress::CAPABILITIES]
            .map(|it| if it.has(*feature) { "yes" } else { "no" });
        text += &format!("| `{}` | {meaning} | {} |\n", name.as_str().unwrap(), marks.join(" | "));
    }
    text
}

#[test]
fn the_tool_reference_is_fresh() {
    let mut explained = Explained::new();
    let sections: String = all_tools().iter().map(|tool| section(tool, &mut explained)).collect();
    let reference = format!("{HEAD}{}{sections}", capabilities());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(FILE, &reference).unwrap();
    }
    assert!(
        std::fs::read_to_string(FILE).unwrap() == reference,
        "run: UPDATE_DOCS=1 cargo test reference"
    );
}
