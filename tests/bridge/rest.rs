//! The REST routes.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Backend, Setup, column, send, text};

on_both_backends!(a_task_is_found_previewed_edited_and_guarded_by_its_revision);

async fn a_task_is_found_previewed_edited_and_guarded_by_its_revision(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let tasks = bridge.workspace().await.tasks;
    let task = bridge.create(&tasks, "Task", "t1", json!({"TaskCompletion": 10})).await;
    let found = bridge.ok("search_content", json!({"under": tasks, "type": "Task"})).await;
    assert_eq!(column(&found["items"], "revision"), [text(&task["revision"])]);

    let edit = |dry_run: bool| {
        json!({"contentId": task["id"], "fields": {"TaskCompletion": 40},
               "expectedRevision": task["revision"], "dryRun": dry_run})
    };
    let diff = json!([{"field": "TaskCompletion", "before": 10, "after": 40}]);
    assert_eq!(bridge.ok("update_content", edit(true)).await["diff"], diff);
    assert_eq!(bridge.ok("update_content", edit(false)).await["diff"], diff);
    bridge.post("/mcp/tools/update_content", edit(false)).await.refusal(409, "stale_revision");
}

#[tokio::test]
async fn the_greeting_ends_with_a_call_that_works() {
    let bridge = Setup::new().start_with(&[]).await;
    let url = bridge.greeting.split_whitespace().last().unwrap();
    let roots = bridge.post(url.strip_prefix(&bridge.url).unwrap(), "{}").await.json();
    assert_eq!(column(&roots["items"], "path"), ["/Root/Content"]);
}

#[tokio::test]
async fn both_forms_of_a_call_give_the_same_result() {
    let bridge = Setup::new().start().await;
    let arguments = json!({"contentId": "/Root/Content"});
    let typed = bridge.post("/mcp/tools/get_content", &arguments).await;
    assert_eq!(typed.header("content-type"), "application/json");
    assert_eq!(typed.json()["path"], "/Root/Content");
    let blocks = bridge.post("/mcp/tools/get_content/call", &arguments).await.json();
    assert_eq!(blocks, json!([{"type": "text", "text": typed.text()}]));
}

#[tokio::test]
async fn the_list_of_tools_is_a_bare_array_that_can_be_narrowed() {
    let bridge = Setup::new().start().await;
    let all = bridge.get("/mcp/tools").await.json();
    for member in ["name", "description", "inputSchema", "outputSchema", "annotations"] {
        assert!(all.as_array().unwrap().iter().all(|tool| !tool[member].is_null()), "{member}");
    }
    let names = async |query: &str| {
        let tools = bridge.get(&format!("/mcp/tools?{query}")).await.json();
        column(&tools, "name").join(" ")
    };
    assert_eq!(names("tools=ping,%20get_content").await, "get_content ping");
    assert_eq!(names("tools=ping,get_content&toolsets=docs").await, "ping");
    assert_eq!(names("tools=&toolsets=").await, column(&all, "name").join(" "));
    for (query, hint) in
        [("tools=get_contnt", "get_content"), ("toolsets=x", "docs"), ("tool=x", "tools")]
    {
        let refused = bridge.get(&format!("/mcp/tools?{query}")).await;
        assert!(refused.refusal(400, "invalid_arguments").contains(hint), "{query}");
    }
}

#[tokio::test]
async fn a_body_is_read_whatever_it_is_labelled_and_may_be_empty_or_have_a_bom() {
    let bridge = Setup::new().start().await;
    for body in ["", " \r\n", "null", "{}", "\u{feff}{}"] {
        let request = bridge.request(Method::POST, "/mcp/tools/list_children").body(body);
        let response =
            send(request.header("content-type", "application/x-www-form-urlencoded")).await;
        assert_eq!(response.json()["total"], 1, "{body:?}");
    }
}

#[tokio::test]
async fn a_final_slash_changes_nothing() {
    let bridge = Setup::new().start().await;
    for path in ["/health/", "/ready/", "/docs/", "/openapi.json/", "/mcp/tools/?tools=ping"] {
        let (with, without) = (bridge.get(path).await, path.replace("/?", "?"));
        assert_eq!(with.status, 200, "{path}");
        assert_eq!(with.body, bridge.get(without.trim_end_matches('/')).await.body);
    }
    for path in ["/mcp/tools/ping/", "/mcp/tools/ping/call//"] {
        assert_eq!(bridge.post(path, "").await.status, 200, "{path}");
    }
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    assert_eq!(bridge.post("/mcp/", ping).await.json()["result"], json!({}));
}

#[tokio::test]
async fn every_error_is_a_problem_that_says_what_to_do() {
    let bridge = Setup::new().set("limits.body_bytes", 1000).start().await;
    let deep = format!("{}{}", "[".repeat(400), "]".repeat(400));
    let cases = [
        ("/mcp/tools/ping", "{".to_owned(), 400, "invalid_arguments", "not valid JSON"),
        ("/mcp/tools/ping", "[1]".to_owned(), 400, "invalid_arguments", "object"),
        ("/mcp/tools/ping", deep, 400, "invalid_arguments", "nested too deeply"),
        ("/mcp/tools/ping", " ".repeat(1001), 413, "too_large", "limits.body_bytes"),
        ("/mcp/tools/ping?dryRun=true", String::new(), 400, "invalid_arguments", "in the body"),
        ("/mcp/tools/get_contents/call", String::new(), 404, "unknown_tool", "get_content"),
        ("/mcp/tools/create_user", String::new(), 403, "forbidden", "admin"),
        ("/mcp/tools", String::new(), 405, "method_not_allowed", "GET"),
        ("/nothing", String::new(), 404, "not_found", "/mcp/tools"),
    ];
    for (path, body, status, code, hint) in cases {
        let detail = bridge.post(path, body).await.refusal(status, code);
        assert!(detail.contains(hint), "{path}: {detail}");
    }
    assert_eq!(bridge.get("/mcp/tools/ping").await.header("allow"), "POST");

    let unannounced = futures::stream::iter([Ok::<_, std::io::Error>(" ".repeat(1001))]);
    let request = bridge.request(Method::POST, "/mcp/tools/ping");
    send(request.body(reqwest::Body::wrap_stream(unannounced))).await.refusal(413, "too_large");
}

#[tokio::test]
async fn the_idempotency_key_header_is_the_argument() {
    let bridge = Setup::new().start().await;
    let tasks = bridge.workspace().await.tasks;
    let post = async |tool: &str, key: &str, arguments: &Value| {
        let request = bridge.request(Method::POST, &format!("/mcp/tools/{tool}"));
        send(request.header("idempotency-key", key).json(arguments)).await
    };
    let mut create = json!({"parent": tasks, "type": "Task", "name": "once"});
    let first = post("create_content", "k1", &create).await.json();
    assert!(first["changeId"].is_string(), "{first}");
    assert_eq!(post("create_content", "\"k1\"", &create).await.json(), first);

    create["idempotencyKey"] = "k1".into();
    assert_eq!(bridge.ok("create_content", create.clone()).await, first);
    assert_eq!(post("create_content", "k1", &create).await.json(), first);
    post("create_content", "k2", &create).await.refusal(400, "invalid_arguments");
    assert_eq!(post("ping", "k1", &json!({})).await.status, 200);
}

#[tokio::test]
async fn content_outlives_a_restart_and_is_shared_with_other_processes() {
    let mut bridge = Setup::new().start().await;
    let item = json!({"contentId": bridge.workspace().await.tasks});
    let before = bridge.ok("get_content", item.clone()).await;
    assert_eq!(bridge.setup.call("get_content", item.clone()).await, Ok(before.clone()));
    bridge.restart().await;
    assert_eq!(bridge.ok("get_content", item).await, before);
}

#[tokio::test]
async fn a_number_in_a_search_is_compared_as_it_was_written() {
    let bridge = Setup::new().start().await;
    let tasks = bridge.workspace().await.tasks;
    for (name, title, done) in [("short", "1.1", 10), ("long", "1.10", 50)] {
        let fields = json!({"DisplayName": title, "TaskCompletion": done});
        bridge.create(&tasks, "Task", name, fields).await;
    }
    for condition in [
        r#"{"field": "DisplayName", "op": "eq", "value": 1.10}"#,
        r#"{"field": "TaskCompletion", "op": "gt", "value": 10.0}"#,
    ] {
        let arguments =
            format!(r#"{{"under": "{tasks}", "type": "Task", "where": [{condition}]}}"#);
        let message = format!(
            r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                "params": {{"name": "search_content", "arguments": {arguments}}}}}"#
        );
        for page in [
            bridge.post("/mcp/tools/search_content", &arguments).await.json(),
            bridge.ok("search_content", json!({"under": tasks, "where": condition})).await,
            bridge.post("/mcp", message).await.json()["result"]["structuredContent"].take(),
            bridge.setup.run(&["call", "search_content", &arguments]).await.json(),
        ] {
            assert_eq!(column(&page["items"], "name"), ["long"], "{condition}");
        }
    }
}
