//! Rates, slow clients, and one caller's flood.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use actix_web::HttpResponse;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::{Backend, Setup, StandIn, eventually};

on_both_backends!(one_callers_slow_downloads_leave_files_to_the_others);

fn two_callers() -> Setup {
    let roots = ["/Root/Content"];
    Setup::new().caller("busy", "editor", &roots).caller("calm", "editor", &roots)
}

#[tokio::test]
async fn a_caller_past_its_rate_is_told_to_wait_and_others_are_served() {
    let bridge = two_callers().set("limits.calls_per_second", 2).start().await;
    let busy = bridge.as_caller("busy");
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}).to_string();
    for (path, body) in [("/mcp/tools/ping", ""), ("/mcp", &ping)] {
        let flood = join_all((0..100).map(|_| busy.post(path, body))).await;
        let refused = flood.iter().find(|response| response.status != 200).unwrap();
        assert!(refused.refusal(429, "rate_limited").contains("limits.calls_per_second"));
        assert_eq!(refused.header("retry-after"), "1");
        bridge.as_caller("calm").ok("ping", json!({})).await;
    }
    eventually("the rate allows a call", async || busy.call("ping", json!({})).await.ok()).await;
}

#[tokio::test]
async fn each_call_of_a_batch_counts_and_a_refused_batch_runs_none() {
    let bridge = two_callers().set("limits.calls_per_second", 5).start().await;
    let create = |id: u32| {
        let folder = json!({"parent": "/Root/Content", "type": "Folder", "name": format!("f{id}")});
        let params = json!({"name": "create_content", "arguments": folder});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    };
    let batch: Value = (0..20).map(create).collect();
    bridge.as_caller("busy").post("/mcp", batch).await.refusal(429, "rate_limited");
    let first = json!({"contentId": "/Root/Content/f0"});
    bridge.as_caller("calm").refused("not_found", "get_content", first).await;
}

#[tokio::test]
async fn one_callers_flood_leaves_connections_to_the_cms_for_another() {
    let (release, released) = watch::channel(false);
    let held = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&held);
    let cms = StandIn::start(move |request, _| {
        let (mut released, held) = (released.clone(), Arc::clone(&counter));
        async move {
            if request.headers().get("apikey").is_some_and(|key| key == "slow") {
                held.fetch_add(1, Ordering::SeqCst);
                released.wait_for(|released| *released).await.ok();
            }
            HttpResponse::Ok()
                .json(json!({"d": {"Id": 1, "Path": "/Root/IMS/BuiltIn/Portal/Admin"}}))
        }
    });
    let setup = two_callers().set("sensenet.url", &cms.url).set("sensenet.api_key", "quick");
    let setup = setup.settings("limits.cms_connections = 4\nlimits.cms_timeout_seconds = 600");
    let bridge = setup.set("callers.busy.api_key", "slow").start().await;

    let busy = bridge.as_caller("busy");
    let flood = join_all((0..40).map(|_| busy.ok("server_info", json!({}))));
    let other = async {
        let is_flooded = async || (held.load(Ordering::SeqCst) >= 2).then_some(());
        eventually("the flood has reached the CMS", is_flooded).await;
        for _ in 0..10 {
            bridge.as_caller("calm").ok("server_info", json!({})).await;
        }
        assert_eq!(held.load(Ordering::SeqCst), 2);
        release.send_replace(true);
    };
    tokio::join!(flood, other);
}

#[tokio::test]
async fn a_client_that_stops_sending_is_told_so_and_let_go() {
    let setup = Setup::new();
    let documents = setup.start().await.workspace().await.documents;
    let bridge = setup.set("limits.client_timeout_seconds", 1).start().await;
    let half = "HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n{";
    let requests = [
        "POST /mcp HTTP/1.1\r\nHost: loc".to_owned(),
        format!("POST /mcp {half}"),
        format!("POST /mcp/tools/ping {half}"),
        format!("PUT /files{documents}/a.txt {half}"),
    ];
    for answer in join_all(requests.iter().map(|request| bridge.raw(request))).await {
        assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
    }
    let listed = bridge.setup.call("list_children", json!({"contentId": documents})).await;
    assert_eq!(listed.unwrap()["total"], 0);
}

#[tokio::test]
async fn what_is_announced_as_too_large_or_has_no_token_is_refused_before_it_is_sent() {
    let bridge = two_callers().start().await;
    let token = format!("Authorization: Bearer {}\r\n", crate::support::token_of("busy"));
    let cases = [
        ("POST /mcp", token.as_str(), 413),
        ("PUT /files/Root/Content/a.txt", &token, 413),
        ("PUT /files/Root/IMS/a.txt", &token, 403),
        ("POST /mcp", "", 401),
    ];
    for (line, token, status) in cases {
        let head = format!(
            "{line} HTTP/1.1\r\nHost: localhost\r\n{token}Content-Length: 9999999999\r\n\r\n"
        );
        let answer = bridge.raw(&head).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{line}: {answer}");
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_a_file_gives_its_turn_back() {
    let setup = Setup::new();
    let owner = setup.start().await;
    let path = format!("/files{}/large.bin", owner.workspace().await.documents);
    // More than the sockets' buffers hold.
    assert_eq!(owner.put(&path, vec![7; 24 << 20]).await.status, 200);
    let limits = "limits = { cms_connections = 1, client_timeout_seconds = 1 }";
    let bridge = setup.settings(limits).start().await;

    let unread = bridge.request(reqwest::Method::GET, &path).send().await.unwrap();
    bridge.ok("ping", json!({})).await;
    assert!(unread.bytes().await.is_err(), "a file that was cut short must not look whole");
}

async fn one_callers_slow_downloads_leave_files_to_the_others(backend: Backend) {
    let roots = ["/Root/Content"];
    let setup =
        Setup::on(backend).caller("busy", "reader", &roots).caller("calm", "editor", &roots);
    let bridge = setup.set("limits.cms_connections", 16).start().await;
    let (busy, calm) = (bridge.as_caller("busy"), bridge.as_caller("calm"));
    let documents = calm.workspace().await.documents;
    let (large, small) = (format!("/files{documents}/large.bin"), format!("{documents}/a.txt"));
    // More than the sockets' buffers hold.
    assert_eq!(calm.put(&large, vec![7; 32 << 20]).await.status, 200);
    calm.write_text(&small, "old").await;

    let unread = join_all((0..8).map(|_| busy.request(reqwest::Method::GET, &large).send())).await;
    assert!(unread.iter().all(|it| [200, 429].contains(&it.as_ref().unwrap().status().as_u16())));
    calm.ok("write_file", json!({"path": small, "edits": [{"append": "er"}]})).await;
    assert_eq!(calm.ok("read_file", json!({"contentId": small})).await["text"], "older");
    assert_eq!(calm.get(&format!("/files{small}")).await.text(), "older");
}
