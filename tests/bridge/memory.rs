//! Requests within the limits cannot make the bridge's memory grow without bound.

#![cfg(target_os = "linux")]

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    clients::stream::{Stream, TRANSPORTS, Transport, call},
    support::{Bridge, Setup, text},
};

const MIB: usize = 1 << 20;

/// Starts a bridge, and gives a check that its peak has since grown by less than so many MiB.
async fn measured(setup: &Setup) -> (Bridge, impl Fn(u64) + use<>) {
    let bridge = setup.start().await;
    let status = format!("/proc/{}/status", bridge.pid());
    let peak_mib = move || {
        let status = std::fs::read_to_string(&status).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
    };
    let at_first = peak_mib();
    (bridge, move |most| assert!(peak_mib() - at_first < most, "{at_first} -> {}", peak_mib()))
}

/// As a tree, this JSON takes a hundred times its size.
fn dense(objects: usize) -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(objects))
}

#[tokio::test]
async fn json_with_too_many_values_is_refused_on_every_door_before_it_is_parsed() {
    let (bridge, grew_less_than) = measured(&Setup::new()).await;
    let message =
        call(7, "ping", json!({"a": "HERE"})).to_string().replace(r#""HERE""#, &dense(600_000));
    for path in ["/mcp/tools/ping", "/mcp", "/mcp/tool-calls?format=openai", "/mcp/messages"] {
        assert!(bridge.post(path, &message).await.refusal(413, "too_large").contains("100000"));
    }
    let mut socket = Stream::open(&bridge, Transport::WebSocket).await;
    let answer = socket.ask(&message).await;
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(413)));
    assert_eq!(socket.ask(call(8, "ping", json!({}))).await["id"], 8);
    grew_less_than(100);

    let on_stdio = bridge.setup.run_with_input(&["stdio"], &message).await.json();
    assert_eq!((&on_stdio["id"], &on_stdio["error"]["code"]), (&json!(7), &json!(413)));
    let by_call = bridge.setup.run_with_input(&["call", "ping", "-"], &message).await;
    assert_eq!(by_call.problem()["code"], "too_large");
}

#[tokio::test]
async fn json_within_strings_counts_too() {
    let (bridge, grew_less_than) = measured(&Setup::new()).await;
    let fields = format!(r#"{{"a": {}}}"#, dense(2000));
    let step = json!({"tool": "update_content", "arguments": {"contentId": "1", "fields": fields}});
    for (tool, arguments) in [
        ("ping", json!(dense(600_000))),
        ("search_content", json!({"where": dense(600_000)})),
        ("list_children", json!({"fields": "a,".repeat(2_000_000)})),
        ("apply_changes", json!({"steps": vec![step; 300], "atomic": false})),
    ] {
        bridge.refused("too_large", tool, arguments).await;
    }
    let answer = bridge.post("/mcp", call(1, "ping", dense(600_000).into())).await.json();
    assert_eq!(answer["error"]["code"], 413);

    let model_call = json!({"id": "1", "function": {"name": "ping", "arguments": dense(2000)}});
    let turn = json!({"role": "assistant", "tool_calls": vec![model_call; 300]});
    let results = bridge.post("/mcp/tool-calls?format=openai", turn).await.json();
    assert!(text(&results[299]["content"]).contains("too_large"));
    grew_less_than(150);

    // A file's text is not decoded, whatever it holds.
    let path = format!("{}/a.json", bridge.workspace().await.documents);
    bridge.ok("write_file", json!({"path": path, "text": dense(60_000)})).await;
}

#[tokio::test]
async fn many_large_bodies_take_turns() {
    let (bridge, grew_less_than) = measured(&Setup::new()).await;
    let body = bytes::Bytes::from(format!("{}{{}}", " ".repeat(12 * MIB)));
    let post = async |index| {
        // Every other one does not announce its size.
        let parts = futures::stream::iter([Ok::<_, std::io::Error>(body.clone())]);
        let body =
            if index % 2 == 0 { body.clone().into() } else { reqwest::Body::wrap_stream(parts) };
        crate::support::send(bridge.request(Method::POST, "/mcp/tools/ping").body(body))
            .await
            .status
    };
    let statuses = join_all((0..32).map(post)).await;
    assert!(
        statuses.contains(&200) && statuses.iter().all(|it| [200, 429].contains(it)),
        "{statuses:?}"
    );
    grew_less_than(250);
}

#[tokio::test]
async fn one_callers_large_requests_hold_back_only_its_own_large_ones() {
    let setup =
        Setup::new().caller("busy", "reader", &["/Root"]).caller("calm", "reader", &["/Root"]);
    let bridge = setup.set("limits.client_timeout_seconds", 600).start().await;
    let (busy, large) = (bridge.as_caller("busy"), format!("{}{{}}", " ".repeat(MIB)));
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n",
        crate::support::token_of("busy"),
        16 * MIB
    );
    let unfinished = [bridge.connect(&head).await, bridge.connect(&head).await];
    let refused = crate::support::eventually("the share is taken", async || {
        Some(busy.post("/mcp/tools/ping", &large).await).filter(|answer| answer.status != 200)
    })
    .await;
    assert!(refused.refusal(429, "rate_limited").contains("Nothing was run"));
    assert_eq!(refused.header("retry-after"), "1");

    let _waiting = bridge.connect(&head).await;
    busy.ok("ping", json!({})).await;
    assert_eq!(bridge.as_caller("calm").post("/mcp/tools/ping", &large).await.status, 200);
    drop((unfinished, _waiting));
    assert_eq!(busy.post("/mcp/tools/ping", &large).await.status, 200);
}

/// A setup whose repository holds this file, and the arguments that read all of it.
async fn with_file(bytes: Vec<u8>) -> (Setup, Value) {
    let owner = Setup::new().start().await;
    let path = format!("{}/large.txt", owner.workspace().await.documents);
    assert_eq!(owner.put(&format!("/files{path}"), bytes).await.status, 200);
    (owner.setup.clone(), json!({"contentId": path, "length": 16 * MIB}))
}

#[tokio::test]
async fn large_answers_that_nobody_reads_do_not_pile_up() {
    let (setup, read) = with_file(vec![b'a'; 12 * MIB]).await;
    let (bridge, grew_less_than) = measured(&setup).await;
    let post = |_| bridge.request(Method::POST, "/mcp/tools/read_file").json(&read).send();
    let unread = join_all((0..32).map(post)).await;
    let statuses: Vec<_> = unread.iter().map(|it| it.as_ref().unwrap().status().as_u16()).collect();
    assert!(statuses.contains(&200) && statuses.contains(&429), "{statuses:?}");
    bridge.ok("list_children", json!({})).await;
    grew_less_than(200);
}

#[tokio::test]
async fn the_answers_of_one_request_are_bounded_together() {
    let (setup, read) = with_file(vec![b'a'; 9 * MIB]).await;
    let bridge = setup.set("limits.result_bytes", 10 * MIB).start().await;
    let batch = json!([1, 2].map(|id| call(id, "read_file", read.clone())));
    let answers = bridge.post("/mcp", &batch).await.json();
    assert_eq!(text(&answers[0]["result"]["structuredContent"]["text"]).len(), 9 * MIB);
    assert_eq!((&answers[1]["id"], &answers[1]["error"]["code"]), (&json!(2), &json!(413)));

    let parts = vec![json!({"functionCall": {"name": "read_file", "args": read}}); 3];
    let results =
        bridge.post("/mcp/tool-calls?format=gemini", json!({"parts": parts})).await.json();
    let codes = [0, 1, 2]
        .map(|at| &results[0]["parts"][at]["functionResponse"]["response"]["error"]["code"]);
    assert_eq!(codes, [&Value::Null, &Value::Null, &json!("too_large")]);
}

#[tokio::test]
async fn a_text_that_its_escapes_would_multiply_is_read_in_smaller_windows() {
    let (setup, mut read) = with_file(vec![0x1b; 5 * MIB]).await;
    let bridge = setup.start().await;
    assert!(bridge.refused("too_large", "read_file", read.clone()).await.contains("Ask for less"));
    read["length"] = MIB.into();
    assert_eq!(bridge.ok("read_file", read).await["nextOffset"], MIB);
}

#[tokio::test]
async fn a_long_message_arrives_whole_in_both_directions_of_a_stream() {
    let bridge = Setup::new().set("limits.result_bytes", MIB).start().await;
    let (documents, long) = (bridge.workspace().await.documents, "é€".repeat(80_000));
    for transport in TRANSPORTS {
        let path = format!("{documents}/{transport:?}.txt");
        let mut stream = Stream::open(&bridge, transport).await;
        stream.ask(call(1, "write_file", json!({"path": path, "text": long}))).await;
        let read =
            stream.ask(call(2, "read_file", json!({"contentId": path, "length": MIB}))).await;
        assert!(read["result"]["structuredContent"]["text"] == long, "{transport:?}");
    }
}

#[tokio::test]
async fn edits_that_multiply_a_text_are_refused_before_they_are_made() {
    let (bridge, grew_less_than) = measured(&Setup::new()).await;
    let file = "/Root/Content/Team/Docs/a.txt";
    bridge.write_text(file, "aaaa").await;
    bridge.set(file, json!({"Description": "aaaa"})).await;
    let edit = json!({"find": "a", "replace": "a".repeat(900), "all": true});
    let of_file = json!({"path": file, "edits": vec![edit.clone(); 6], "dryRun": true});
    bridge.refused("too_large", "write_file", of_file).await;
    let edit = crate::tools::with(edit, json!({"field": "Description"}));
    let of_field = json!({"contentId": file, "edits": vec![edit; 6], "dryRun": true});
    bridge.refused("too_large", "update_content", of_field).await;
    grew_less_than(100);
}

#[tokio::test]
async fn large_texts_are_rewritten_within_the_bound() {
    let (bridge, grew_less_than) = measured(&Setup::new()).await;
    let text = |word: &str| format!("{word} and a line of some length\n").repeat(10 * MIB / 30);
    let mut steps = Vec::new();
    for index in 0..20 {
        let path = format!("/Root/Content/Team/Docs/{index}.txt");
        assert_eq!(bridge.put(&format!("/files{path}"), text("old")).await.status, 200);
        let edits = json!({"path": path, "edits": [{"append": "more"}]});
        steps.push(json!({"tool": "write_file", "arguments": edits}));
    }
    bridge.ok("apply_changes", json!({"steps": steps})).await;
    for word in ["old", "new"] {
        bridge.set("/Root/Content/Team", json!({"Description": text(word)})).await;
    }
    grew_less_than(200);
}
