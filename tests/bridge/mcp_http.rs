//! MCP over `POST /mcp`.

use reqwest::Method;
use rmcp::{ServiceExt, model::CallToolRequestParams, transport::StreamableHttpClientTransport};
use serde_json::{Value, json};

use crate::support::{Api, Response, Setup, column, send, text};

const LEGACY_REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

/// Sends a message as a client of that revision does.
async fn post_as(bridge: &Api, revision: &str, mut message: Value) -> Response {
    let mut post = bridge.request(Method::POST, "/mcp").header("mcp-protocol-version", revision);
    if revision == "2026-07-28" {
        let meta = &mut message["params"]["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = revision.into();
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
        post = post.header("mcp-method", text(&message["method"]));
        if let Some(name) = message["params"]["name"].as_str().or(message["params"]["uri"].as_str())
        {
            post = post.header("mcp-name", name);
        }
    }
    send(post.header("accept", "application/json, text/event-stream").json(&message)).await
}

#[tokio::test]
async fn the_official_client_lists_and_calls_the_tools() {
    let bridge = Setup::new().start().await;
    let transport = StreamableHttpClientTransport::from_uri(format!("{}/mcp", bridge.url));
    let client = ().serve(transport).await.unwrap();
    let tools = json!(client.list_all_tools().await.unwrap());
    assert_eq!(tools, bridge.get("/mcp/tools").await.json());
    let result = client.call_tool(CallToolRequestParams::new("list_children")).await.unwrap();
    assert_eq!(result.structured_content, Some(bridge.ok("list_children", json!({})).await));
}

#[tokio::test]
async fn each_earlier_revision_is_agreed_on_with_no_session() {
    let bridge = Setup::new().start().await;
    for revision in LEGACY_REVISIONS {
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        let response = bridge.post("/mcp", request(1, "initialize", params)).await;
        assert_eq!(response.json()["result"]["protocolVersion"], revision);
        assert_eq!(response.header("mcp-session-id"), "");
    }
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let response = bridge.post("/mcp", notice).await;
    assert_eq!((response.status, response.body.len()), (202, 0));
}

#[tokio::test]
async fn every_revision_gets_a_result_twice_and_a_problem_as_text() {
    let bridge = Setup::new().start().await;
    let (found, missing) = (json!({"contentId": "/Root/Content"}), json!({"contentId": "999999"}));
    let item = bridge.ok("get_content", found.clone()).await;
    let problem = bridge.call("get_content", missing.clone()).await.unwrap_err();
    let block = |result: &Value| {
        serde_json::from_str::<Value>(&column(&result["content"], "text").concat()).unwrap()
    };
    for revision in LEGACY_REVISIONS.into_iter().chain(["2026-07-28"]) {
        let response = post_as(&bridge, revision, call(7, "get_content", found.clone())).await;
        assert_eq!(response.header("content-type"), "application/json");
        let result = &response.json()["result"];
        assert_eq!((&result["structuredContent"], &block(result)), (&item, &item), "{revision}");

        let failed = post_as(&bridge, revision, call(7, "get_content", missing.clone())).await;
        let result = &failed.json()["result"];
        assert_eq!((&result["isError"], &block(result)), (&json!(true), &problem));
        assert!(result.get("structuredContent").is_none());

        let unknown = post_as(&bridge, revision, call(7, "no_such_tool", json!({}))).await.json();
        assert_eq!((&unknown["id"], &unknown["error"]["code"]), (&json!(7), &json!(-32602)));
    }
    let list = post_as(&bridge, "2026-07-28", request(1, "tools/list", json!({}))).await.json();
    assert_eq!(list["result"]["cacheScope"], "private");
}

#[tokio::test]
async fn each_result_of_the_newest_revision_names_the_server() {
    let bridge = Setup::new().start().await;
    let prompt = json!({"type": "ref/prompt", "name": "find-content"});
    for (method, params) in [
        ("server/discover", json!({})),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "ping"})),
        ("tools/call", json!({"name": "get_content", "_meta": {"example.com/note": 1}})),
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("resources/read", json!({"uri": "cms://types/Task"})),
        ("prompts/list", json!({})),
        ("prompts/get", json!({"name": "find-content", "arguments": {"query": "a"}})),
        ("completion/complete", json!({"ref": prompt, "argument": {"name": "type", "value": "T"}})),
    ] {
        let answer = post_as(&bridge, "2026-07-28", request(1, method, params)).await.json();
        let server = &answer["result"]["_meta"]["io.modelcontextprotocol/serverInfo"];
        let expected = json!({"name": "cms-bridge", "version": env!("CARGO_PKG_VERSION")});
        assert_eq!(server, &expected, "{method}: {answer}");
    }
}

/// A plain call is answered without rmcp, and one with anything more in `_meta` by rmcp.
#[tokio::test]
async fn a_plain_call_gets_the_answer_that_rmcp_gives() {
    let bridge = Setup::new().start().await;
    let image = format!("{}/dot.gif", bridge.workspace().await.documents);
    let dot =
        b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    bridge.put(&format!("/files{image}"), &dot[..]).await;
    let calls = [
        call(1, "get_content", json!({"contentId": image})),
        call(2, "read_file", json!({"contentId": image})),
        call(3, "get_content", json!({"contentId": "/Root/Content/\"\\ é"})),
        call(4, "create_user", json!({})),
        request("a \"name\"", "tools/call", json!({"name": "list_children"})),
    ];
    for revision in LEGACY_REVISIONS.into_iter().chain(["2026-07-28"]) {
        for plain in &calls {
            let mut unusual = plain.clone();
            unusual["params"]["_meta"] = json!({"example.com/note": 1});
            let plain = post_as(&bridge, revision, plain.clone()).await;
            let unusual = post_as(&bridge, revision, unusual).await;
            assert_eq!(
                (plain.status, plain.json()),
                (unusual.status, unusual.json()),
                "{revision}"
            );
        }
    }
    assert_eq!(
        bridge.post("/mcp", &calls[1]).await.json()["result"]["content"][1]["type"],
        "image"
    );
}

#[tokio::test]
async fn arguments_may_be_missing_null_or_a_string() {
    let bridge = Setup::new().start().await;
    let expected = bridge.rpc("tools/call", json!({"name": "list_children"})).await;
    assert_eq!(expected["result"]["structuredContent"]["total"], 1);
    for arguments in [json!({}), json!(null), json!(""), json!("{\"limit\": 5}")] {
        let params = json!({"name": "list_children", "arguments": arguments});
        assert_eq!(bridge.rpc("tools/call", params).await, expected, "{arguments}");
    }
}

#[tokio::test]
async fn a_batch_runs_in_order_and_answers_each_request() {
    let bridge = Setup::new().start().await;
    let tasks = bridge.workspace().await.tasks;
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([
        call(1, "create_content", json!({"parent": tasks, "type": "Task", "name": "t1"})),
        notice,
        call(2, "get_content", json!({"contentId": format!("{tasks}/t1")})),
        5,
    ]);
    let answers = bridge.post("/mcp", &batch).await.json();
    assert_eq!(answers.as_array().unwrap().len(), 3);
    assert_eq!(answers[1]["id"], 2);
    assert_eq!(answers[1]["result"]["structuredContent"]["name"], "t1");
    assert_eq!(answers[2]["error"]["code"], -32600);

    assert_eq!(bridge.post("/mcp", json!([notice])).await.status, 202);
    let pings = json!([request(1, "ping", json!({}))]);
    assert_eq!(post_as(&bridge, "2025-03-26", pings.clone()).await.json()[0]["result"], json!({}));
    assert_eq!(post_as(&bridge, "2025-06-18", pings).await.json()["error"]["code"], -32600);
}

#[tokio::test]
async fn what_cannot_be_read_gets_a_json_rpc_error() {
    let bridge = Setup::new().start().await;
    let cases = [
        ("", -32700, json!(null)),
        ("{\"jsonrpc\":", -32700, json!(null)),
        ("[]", -32600, json!(null)),
        ("{\"id\":3}", -32600, json!(3)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, json!(null)),
        (r#"{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{}}"#, -32602, json!("a")),
        (r#"{"jsonrpc":"2.0","id":4,"method":"no/such"}"#, -32601, json!(4)),
    ];
    for (body, code, id) in cases {
        let answer = bridge.post("/mcp", body).await.json();
        assert_eq!(&answer["error"]["code"], code, "{body}");
        assert_eq!(answer.get("id"), Some(&id).filter(|id| !id.is_null()), "{body}");
    }
    let ping = request(1, "ping", json!({}));
    let unknown_revision = post_as(&bridge, "1999-01-01", ping.clone()).await;
    assert_eq!(unknown_revision.status, 400);
    assert!(text(&unknown_revision.json()["error"]["message"]).contains("1999-01-01"));
    assert_eq!(bridge.post("/mcp", format!("\u{feff}{ping}")).await.json()["result"], json!({}));

    for method in [Method::GET, Method::DELETE] {
        let response = send(bridge.request(method, "/mcp")).await;
        response.refusal(405, "method_not_allowed");
        assert_eq!(response.header("allow"), "POST");
    }
}

#[tokio::test]
async fn progress_is_streamed_to_a_client_that_takes_events() {
    let bridge = Setup::new().start().await;
    let tasks = bridge.workspace().await.tasks;
    let batch = |prefix: &str| {
        let step = |index| {
            let arguments =
                json!({"parent": tasks, "type": "Task", "name": format!("{prefix}{index}")});
            json!({"tool": "create_content", "arguments": arguments})
        };
        let mut message = call(1, "apply_changes", json!({"steps": [step(1), step(2), step(3)]}));
        message["params"]["_meta"] = json!({"progressToken": "p"});
        message
    };
    let streamed = post_as(&bridge, "2025-11-25", batch("a")).await;
    assert_eq!(streamed.header("content-type"), "text/event-stream");
    let events = streamed.text();
    let events = events.lines().filter_map(|line| line.strip_prefix("data: "));
    let events: Vec<Value> = events.map(|event| serde_json::from_str(event).unwrap()).collect();
    assert_eq!(events[0]["params"]["progressToken"], "p");
    assert!(events.last().unwrap()["result"]["structuredContent"]["changeId"].is_string());

    let plain = bridge.post("/mcp", batch("b")).await.json();
    assert!(plain["result"]["structuredContent"]["changeId"].is_string());
}

#[tokio::test]
async fn a_dry_run_in_the_query_and_params_as_a_list_are_refused() {
    let bridge = Setup::new().start().await;
    let call =
        |params| json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let named = call(json!({"name": "ping"}));
    assert!(bridge.post("/mcp?client=x", &named).await.json()["result"].is_object());
    assert!(bridge.post("/mcp?dryRun=true", named).await.json()["error"].is_object());
    assert!(bridge.post("/mcp", call(json!(["ping", {}, null]))).await.json()["error"].is_object());
}
