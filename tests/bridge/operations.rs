//! Logs, metrics, readiness and stopping.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Backend, Link, Proxy, Sensenet, Setup, eventually, send};

on_both_backends!(
    a_batch_under_way_at_sigterm_is_finished_and_answered;
    live only: a_write_whose_client_has_gone_is_finished_before_the_exit,
);

#[tokio::test]
async fn a_call_is_logged_with_its_request_id_and_never_its_arguments() {
    let setup = Setup::new().settings("log = { format = 'json', level = 'trace' }");
    let bridge = setup.caller("site", "reader", &["/Root/Content"]).start().await;
    let site = bridge.as_caller("site");
    let search = json!({"text": "confidential"});
    let params =
        json!({"name": "search_content", "arguments": search, "_meta": {"progressToken": 1}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let from_proxy = site.request(Method::POST, "/mcp").header("x-request-id", "from-proxy-1");
    let responses = [
        site.post("/mcp/tools/search_content", &search).await,
        send(from_proxy.header("accept", "text/event-stream").json(&message)).await,
        site.post("/mcp/tools/get_content", json!({"contentId": "/Root/Content/confidential"}))
            .await,
    ];
    assert_eq!(responses[1].header("x-request-id"), "from-proxy-1");
    assert_ne!(responses[0].header("x-request-id"), responses[2].header("x-request-id"));

    let log = bridge.log();
    assert!(!log.contains("confidential") && !log.contains("secret-token"), "{log}");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls: Vec<Value> = lines.filter(|line| line["message"] == "call").collect();
    assert_eq!(calls.len(), 3);
    for ((line, response), outcome) in calls.iter().zip(&responses).zip(["ok", "ok", "not_found"]) {
        assert_eq!(line["span"]["request_id"], response.header("x-request-id"), "{line}");
        assert_eq!((&line["caller"], &line["outcome"]), (&json!("site"), &json!(outcome)));
        assert!(line["tool"].is_string() && line["duration_ms"].is_number());
    }
}

#[tokio::test]
async fn metrics_count_calls_by_tool_and_outcome_on_every_door() {
    let bridge = Setup::new().start().await;
    bridge.ok("ping", json!({})).await;
    bridge.rpc("tools/call", json!({"name": "ping"})).await;
    bridge.refused("not_found", "get_content", json!({"contentId": "999999"})).await;
    bridge.refused("unknown_tool", "made_up", json!({})).await;
    bridge.refused("forbidden", "get_user", json!({"user": "editor"})).await;
    let metrics = bridge.get("/metrics").await.text();
    for line in [
        r#"cms_bridge_calls_total{tool="ping",outcome="ok"} 2"#,
        r#"cms_bridge_calls_total{tool="get_content",outcome="not_found"} 1"#,
        r#"cms_bridge_calls_total{tool="unknown",outcome="unknown_tool"} 1"#,
        r#"cms_bridge_calls_total{tool="get_user",outcome="forbidden"} 1"#,
        r#"cms_bridge_call_duration_seconds_count{tool="ping"} 2"#,
        r#"cms_bridge_http_responses_total{status="404"} 2"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
    assert!(!metrics.contains("made_up"));
}

#[tokio::test]
async fn it_is_not_ready_without_its_journal_and_does_not_show_the_password() {
    let database = Proxy::to("http://unused");
    database.set(Link::Down).await;
    let url = database.url.replace("http://", "postgres://bridge:hush-hush@");
    let bridge = Setup::new().set("journal.url", format!("{url}/journal")).start().await;
    assert_eq!(bridge.get("/health").await.status, 200);
    bridge.get("/ready").await.refusal(503, "journal_unavailable");
    bridge.ok("list_children", json!({})).await;
    let doctor = bridge.setup.run(&["doctor"]).await;
    assert!(doctor.stdout.contains("FAIL  journal"), "{doctor:?}");
    assert!(doctor.stderr.contains("cause="), "{doctor:?}");
    assert!(!format!("{doctor:?}{}", bridge.log()).contains("hush-hush"));
}

#[tokio::test]
async fn an_idle_bridge_exits_with_0_at_sigterm_and_at_ctrl_c() {
    for signal in ["TERM", "INT"] {
        let mut bridge = Setup::new().start().await;
        assert_eq!(bridge.get("/ready").await.status, 200);
        bridge.signal(signal);
        assert_eq!(bridge.exit_status().await.code(), Some(0));
    }
}

async fn a_batch_under_way_at_sigterm_is_finished_and_answered(backend: Backend) {
    let mut bridge = Setup::on(backend).start().await;
    let tasks = bridge.workspace().await.tasks;
    let step = |index| {
        let arguments = json!({"parent": tasks, "type": "Task", "name": format!("t{index}")});
        json!({"tool": "create_content", "arguments": arguments})
    };
    let steps: Vec<Value> = (0..100).map(step).collect();
    let params = json!({"name": "apply_changes", "arguments": {"steps": steps}, "_meta": {"progressToken": 1}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = bridge.request(Method::POST, "/mcp").header("accept", "text/event-stream");
    // The headers come with the first report of progress.
    let begun = request.json(&message).send().await.unwrap();

    bridge.signal("TERM");
    assert!(begun.text().await.unwrap().contains("\"changeId\""));
    assert_eq!(bridge.exit_status().await.code(), Some(0));
    let listed = bridge.setup.call("list_children", json!({"contentId": tasks})).await.unwrap();
    assert_eq!(listed["total"], 100);
}

async fn a_write_whose_client_has_gone_is_finished_before_the_exit(backend: Backend) {
    let cms = Proxy::to(&Sensenet::from_environment().url);
    let mut bridge = Setup::on(backend).set("sensenet.url", &cms.url).start().await;
    let tasks = bridge.workspace().await.tasks;
    let step = |index| {
        let arguments = json!({"parent": tasks, "type": "Task", "name": format!("step{index}")});
        json!({"tool": "create_content", "arguments": arguments})
    };
    let batch = json!({"steps": (0..30).map(step).collect::<Vec<_>>()}).to_string();
    let head = "POST /mcp/tools/apply_changes HTTP/1.1\r\nHost: localhost\r\nContent-Length";
    let client = bridge.connect(&format!("{head}: {}\r\n\r\n{batch}", batch.len())).await;
    eventually("a step is sent", async || cms.sent().contains("\"step0\"").then_some(())).await;
    cms.set(Link::Stalled).await;
    drop(client);

    bridge.signal("TERM");
    let is_refused = async || (bridge.get("/health").await.status == 503).then_some(());
    eventually("new requests are refused", is_refused).await;
    cms.set(Link::Up).await;
    assert_eq!(bridge.exit_status().await.code(), Some(0));
    let listed = bridge.setup.call("list_children", json!({"contentId": tasks})).await.unwrap();
    assert_eq!(listed["total"], 30);
}
