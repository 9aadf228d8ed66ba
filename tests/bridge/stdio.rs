//! MCP on standard input and output.

use serde_json::{Value, json};

use crate::support::{Setup, column};

fn handshake() -> String {
    let params = json!({"protocolVersion": "2025-03-26", "capabilities": {},
                        "clientInfo": {"name": "test", "version": "1"}});
    let initialize =
        json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params});
    format!("{initialize}\n{}\n", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
}

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

/// Every line of standard output but the handshake's. Each must be JSON.
async fn answers(setup: &Setup, input: impl AsRef<[u8]>) -> Vec<Value> {
    let output = setup.run_with_input(&["stdio"], input).await;
    let lines = output.success().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|answer| answer["id"] != "hello").collect()
}

#[tokio::test]
async fn with_no_input_it_prints_nothing_and_succeeds() {
    assert_eq!(Setup::new().run(&["stdio"]).await.success(), "");
}

#[tokio::test]
async fn all_that_was_asked_is_answered_before_it_exits() {
    let setup = Setup::new().set("log.level", "trace");
    let create = |id| {
        let folder = json!({"parent": "/Root/Content", "type": "Folder", "name": format!("f{id}")});
        format!("{}\r\n", call(id, "create_content", folder))
    };
    let input = handshake() + (0..300).map(create).collect::<String>().trim_end();
    let mut answers = answers(&setup, input).await;
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.len(), 300);
    for (id, answer) in answers.iter().enumerate() {
        assert_eq!(
            answer["result"]["structuredContent"]["item"]["name"],
            format!("f{id}"),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_broken_line_gets_an_error_and_the_session_goes_on() {
    let setup = Setup::new().set("limits.body_bytes", 500);
    let mut input = format!("{{oops\n\u{feff}{}\n\n", handshake()).into_bytes();
    input.extend(b"\xff\xfe\n{\"id\": 8}\n{\"jsonrpc\":\"2.0\",\"id\":5,\"result\":{}}\n");
    input.extend(format!("\"{}\"\n{}\n", "x".repeat(2000), call(9, "ping", json!({}))).bytes());

    let answers = answers(&setup, input).await;
    let codes: Vec<_> =
        answers.iter().filter_map(|answer| answer["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [-32700, -32700, -32600, 413]);
    assert_eq!(answers[3]["error"]["data"]["code"], "too_large");
    assert!(answers[4]["result"]["structuredContent"].is_object(), "{answers:?}");
    assert_eq!(answers.len(), 5);
}

#[tokio::test]
async fn a_batch_gets_one_line_and_an_id_may_be_used_again() {
    let roots = call(1, "list_children", json!({}));
    let batch = json!([call(2, "ping", json!({})), call(3, "list_children", json!(""))]);
    let input = format!("{}{roots}\n{roots}\n{roots}\n{batch}\n", handshake());
    let (batches, singles): (Vec<_>, Vec<_>) =
        answers(&Setup::new(), input).await.into_iter().partition(Value::is_array);
    assert_eq!((batches.len(), singles.len()), (1, 3));
    for answer in singles.iter().chain([&batches[0][1]]) {
        let items = &answer["result"]["structuredContent"]["items"];
        assert_eq!(column(items, "path"), ["/Root/Content"]);
    }
}

#[tokio::test]
async fn the_newest_revision_needs_no_handshake() {
    let mut request = call(1, "server_info", json!({}));
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let setup = Setup::new().caller("other", "admin", &["/Root"]);
    let answers = answers(&setup, request.to_string()).await;
    assert_eq!(
        answers[0]["result"]["structuredContent"],
        setup.call("server_info", json!({})).await.unwrap()
    );
}
