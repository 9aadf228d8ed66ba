//! `/mcp/tool-definitions` and `/mcp/tool-calls`. `tests/interop` holds them to the vendors' types.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Setup, column, send, text};

fn turn(calls: &[(&str, Value)]) -> Value {
    let call = |(id, (name, arguments)): (usize, &(&str, Value))| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        json!({"id": id.to_string(), "type": "function",
               "function": {"name": name, "arguments": arguments}})
    };
    json!({"role": "assistant", "tool_calls": calls.iter().enumerate().map(call).collect::<Value>()})
}

async fn results(api: &Api, query: &str, calls: &[(&str, Value)]) -> Vec<Value> {
    let messages = api.post(&format!("/mcp/tool-calls?format=openai{query}"), turn(calls)).await;
    let messages = messages.json();
    column(&messages, "content").iter().map(|json| serde_json::from_str(json).unwrap()).collect()
}

fn folder(name: &str) -> Value {
    json!({"parent": "/Root/Content", "type": "Folder", "name": name})
}

#[tokio::test]
async fn each_call_sees_the_writes_before_it_and_fails_alone() {
    let bridge = Setup::new().start().await;
    let read = ("get_content", json!({"contentId": "/Root/Content/New"}));
    let calls = [
        read.clone(),
        ("create_content", folder("New")),
        ("get_content", json!("{\"contentId\": ")),
        ("get_contents", json!({})),
        ("create_user", json!({})),
        read,
        ("ping", json!("")),
    ];
    let results = results(&bridge, "", &calls).await;
    let codes: Vec<_> = results.iter().map(|it| it["code"].as_str().unwrap_or("ok")).collect();
    let expected =
        ["not_found", "ok", "invalid_arguments", "unknown_tool", "forbidden", "ok", "ok"];
    assert_eq!(codes, expected);
    assert_eq!(results[5]["id"], results[1]["item"]["id"]);
}

#[tokio::test]
async fn a_filter_narrows_what_is_offered_and_what_runs() {
    let bridge = Setup::new().start().await;
    for filter in ["&tools=ping,get_doc", "&toolsets=docs", "&role=reader"] {
        let offered = bridge.get(&format!("/mcp/tool-definitions?format=anthropic{filter}")).await;
        let listed = bridge.get(&format!("/mcp/tools?{filter}")).await.json();
        assert_eq!(column(&offered.json(), "name"), column(&listed, "name"));
        let calls = [("ping", json!({})), ("create_content", folder("New"))];
        let results = results(&bridge, filter, &calls).await;
        assert_eq!((&results[0]["alive"], text(&results[1]["code"])), (&json!(true), "forbidden"));
    }
    let none = bridge.get("/mcp/tool-definitions?format=gemini&toolsets=packs").await;
    assert_eq!(none.json(), json!([]));
}

#[tokio::test]
async fn a_filter_holds_for_the_steps_of_a_batch_and_for_an_undo() {
    let bridge = Setup::new().start().await;
    let made = bridge.ok("create_content", folder("Old")).await;
    let batch = |tool, arguments| json!({"steps": [{"tool": tool, "arguments": arguments}]});
    let edit = json!({"contentId": "/Root/Content/Old", "fields": {"Description": "Edited"}});
    let calls = [
        ("apply_changes", batch("create_content", folder("New"))),
        ("undo_change", json!({"changeId": made["changeId"]})),
        ("apply_changes", batch("update_content", edit)),
    ];
    for (filter, last) in [
        ("&toolsets=changes", "forbidden"),
        ("&tools=apply_changes,undo_change,update_content", "ok"),
    ] {
        let results = results(&bridge, filter, &calls).await;
        let codes: Vec<_> = results.iter().map(|it| it["code"].as_str().unwrap_or("ok")).collect();
        assert_eq!(codes, ["forbidden", "forbidden", last], "{filter}");
    }
    assert_eq!(bridge.ok("list_changes", json!({})).await["total"], 2);
}

#[tokio::test]
async fn a_turn_sent_again_with_its_key_writes_once() {
    let bridge = Setup::new().start().await;
    let turn = turn(&[("create_content", folder("A")), ("create_content", folder("B"))]);
    let post = || {
        let request = bridge.request(Method::POST, "/mcp/tool-calls?format=openai");
        send(request.header("idempotency-key", "turn-1").body(turn.to_string()))
    };
    assert_eq!(post().await.json(), post().await.json());
    assert_eq!(bridge.ok("list_changes", json!({})).await["total"], 2);
}

#[tokio::test]
async fn a_turn_without_calls_has_nothing_to_append() {
    let bridge = Setup::new().start().await;
    for (format, turn) in [
        ("openai", json!({"role": "assistant", "content": "Done.", "tool_calls": null})),
        ("openai-responses", json!([{"type": "message", "content": []}])),
        ("anthropic", json!({"role": "assistant", "content": [{"type": "text", "text": "Done."}]})),
        ("gemini", json!({"role": "model", "parts": [{"text": "Done."}]})),
    ] {
        let answer = bridge.post(&format!("/mcp/tool-calls?format={format}"), turn).await;
        assert_eq!(answer.json(), json!([]), "{format}");
    }
}

#[tokio::test]
async fn a_wrong_request_runs_nothing_and_is_told_what_to_send() {
    let limits = "limits = { batch_steps = 40, calls_per_second = 20 }";
    let bridge = Setup::new().settings(limits).start().await;
    let create = ("create_content", folder("New"));
    let good = turn(std::slice::from_ref(&create));
    let mut without_id = turn(&[create.clone(), ("ping", json!({}))]);
    without_id["tool_calls"][1]["id"].take();
    let anthropic = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "1"}]});
    for (query, body, advice) in [
        ("", good.to_string(), "openai, openai-responses, anthropic, gemini"),
        ("format=claude", good.to_string(), "anthropic"),
        ("format=openai&dryRun=true", good.to_string(), "dryRun"),
        ("format=gemini&strict=true", good.to_string(), "strict is for openai"),
        ("format=openai", "{".to_owned(), "not valid JSON"),
        (
            "format=openai",
            json!({"choices": [{"message": good}]}).to_string(),
            "choices[0].message",
        ),
        ("format=openai", anthropic.to_string(), "?format=anthropic"),
        ("format=openai", without_id.to_string(), "Call 1 has no id"),
    ] {
        let answer = bridge.post(&format!("/mcp/tool-calls?{query}"), body).await;
        assert!(answer.refusal(400, "invalid_arguments").contains(advice), "{answer:?}");
    }
    for (count, status, code) in [(41, 413, "too_large"), (30, 429, "rate_limited")] {
        let many = turn(&vec![create.clone(); count]);
        bridge.post("/mcp/tool-calls?format=openai", many).await.refusal(status, code);
    }
    assert_eq!(bridge.ok("list_changes", json!({})).await["total"], 0);
}
