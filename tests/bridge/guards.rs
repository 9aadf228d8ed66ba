//! An empty string, as an unset shell variable gives, never switches off what guards a write.

use mcp_adapter::all_tools;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Setup, send, text};

#[tokio::test]
async fn every_flag_of_every_write_refuses_an_empty_string() {
    let toolsets = ["content", "versions", "changes", "users", "packs", "sets"];
    let bridge = Setup::new().set("local.role", "admin").set("toolsets", toolsets).start().await;
    let mut flags = 0;
    for tool in all_tools().iter().filter(|tool| !tool.is_read_only()) {
        let properties = tool.definition.input_schema["properties"].as_object().unwrap();
        for (flag, _) in properties.iter().filter(|(_, schema)| schema["type"] == "boolean") {
            for blank in ["", " "] {
                let detail =
                    bridge.refused("invalid_arguments", tool.name(), json!({flag: blank})).await;
                assert!(detail.contains(&format!("{flag} is empty")), "{}: {detail}", tool.name());
            }
            flags += 1;
        }
    }
    assert!(flags > 20, "{flags}");
}

#[tokio::test]
async fn no_door_writes_with_an_empty_guard() {
    let bridge = Setup::new().start().await;
    let path = format!("{}/a.txt", bridge.workspace().await.documents);
    bridge.write_text(&path, "old").await;
    let write = |guard: &str, value: Value| json!({"path": path, "text": "new", "overwrite": true, guard: value});
    let put = |query: &str| {
        bridge.request(Method::PUT, &format!("/files{path}?overwrite=true&{query}")).body("new")
    };
    let turn = |arguments: &Value| {
        let call = json!({"type": "tool_use", "id": "1", "name": "write_file", "input": arguments});
        json!({"role": "assistant", "content": [call]})
    };

    for guard in ["dryRun", "expectedRevision"] {
        let arguments = write(guard, json!(""));
        bridge.call("write_file", arguments.clone()).await.unwrap_err();
        bridge.setup.call("write_file", arguments.clone()).await.unwrap_err();
        let step = json!({"tool": "write_file", "arguments": arguments});
        bridge.call("apply_changes", json!({"steps": [step]})).await.unwrap_err();
        let answer =
            bridge.rpc("tools/call", json!({"name": "write_file", "arguments": arguments})).await;
        assert_eq!(answer["result"]["isError"], true, "{guard}");
        let results = bridge.post("/mcp/tool-calls?format=anthropic", turn(&arguments)).await;
        assert_eq!(results.json()[0]["content"][0]["is_error"], true, "{guard}");
        for query in [guard.to_owned(), format!("{guard}="), format!("{guard}=%20")] {
            send(put(&query)).await.problem();
        }
    }
    let conditional = send(put("").header("if-match", "")).await;
    assert!(conditional.refusal(400, "invalid_arguments").contains("expectedRevision"));
    let unguarded = write("expectedRevision", Value::Null);
    for filter in ["tools=", "toolsets=,", "role=%20"] {
        let route = format!("/mcp/tool-calls?format=anthropic&{filter}");
        let refused = bridge.post(&route, turn(&unguarded)).await;
        assert!(refused.refusal(400, "invalid_arguments").contains("is empty"));
    }
    assert_eq!(bridge.get(&format!("/files{path}")).await.text(), "old");

    assert!(!text(&bridge.ok("write_file", unguarded).await["changeId"]).is_empty());
}
