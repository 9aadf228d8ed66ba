//! The arguments that /docs fills in for each tool. They fit the sample content, and a write that
//! can be a dry run is one.

use std::sync::LazyLock;

use mcp_adapter::Tool;
use serde_json::Value;

static EXAMPLES: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("examples.json")).expect("the examples are JSON")
});

/// Adds the tool's example to its `requestBody`.
pub fn add_example(tool: &Tool, body: &mut Value) {
    let Some(example) = EXAMPLES.get(tool.name()) else { return };
    body["content"]["application/json"]["example"] = example.clone();
    if let Some(advice) = advice(tool) {
        body["description"] = advice.into();
    }
}

/// For the tools that need something which a new repository cannot have.
fn advice(tool: &Tool) -> Option<&'static str> {
    Some(match tool.name() {
        "get_change" | "undo_change" | "cancel_change" => {
            "First paste a changeId from a write, or from list_changes."
        }
        "restore_content" => "First paste an id from list_trash.",
        "update_pack" | "uninstall_pack" => "First run install_pack.",
        "publish_pack" => "This reads a local folder, so run it on stdio or the command line.",
        _ => return None,
    })
}
