//! MCP over HTTP+SSE and WebSocket.

use std::sync::Arc;

use actix_web::HttpResponse;
use futures::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::json;
use tokio::sync::watch;
use tokio_tungstenite::tungstenite::{Message, protocol::frame::coding::CloseCode};

use super::stream::{Events, Stream, TRANSPORTS, Transport, call, request, socket};
use crate::support::{Api, Setup, StandIn, eventually, send, text};

fn two_callers() -> Setup {
    let roots = ["/Root/Content"];
    Setup::new().caller("writer", "editor", &roots).caller("viewer", "reader", &roots)
}

/// A CMS that keeps every request waiting until it is released.
struct HeldCms {
    server: StandIn,
    asked: Arc<watch::Sender<usize>>,
    release: watch::Sender<bool>,
}

impl HeldCms {
    fn start() -> Self {
        let (release, released) = watch::channel(false);
        let asked = Arc::new(watch::Sender::new(0));
        let counter = Arc::clone(&asked);
        let server = StandIn::start(move |_, _| {
            counter.send_modify(|count| *count += 1);
            let mut released = released.clone();
            async move {
                released.wait_for(|released| *released).await.ok();
                let user = json!({"d": {"Id": 1, "Path": "/Root/IMS/BuiltIn/Portal/Admin"}});
                HttpResponse::Ok().json(user)
            }
        });
        Self { server, asked, release }
    }

    fn setup(&self) -> Setup {
        let setup = Setup::new().set("sensenet.url", &self.server.url).set("sensenet.api_key", "k");
        setup.set("limits.cms_timeout_seconds", 3600)
    }

    async fn with_waiting_read(&self, api: &Api, transport: Transport) -> Stream {
        let before = *self.asked.borrow();
        let mut stream = Stream::open(api, transport).await;
        stream.send(call(1, "server_info", json!({}))).await;
        eventually("the CMS is asked", async || (*self.asked.borrow() > before).then_some(()))
            .await;
        stream
    }
}

#[tokio::test]
async fn a_stream_acts_as_its_caller_with_its_role_and_roots() {
    let bridge = two_callers().start().await;
    for transport in TRANSPORTS {
        let folder =
            json!({"parent": "/Root/Content", "type": "Folder", "name": format!("{transport:?}")});
        let mut viewer = Stream::open(&bridge.as_caller("viewer"), transport).await;
        let outside = call(1, "get_content", json!({"contentId": "/Root/IMS"}));
        for refused in [outside, call(2, "create_content", folder.clone())] {
            let answer = viewer.ask(refused).await;
            assert!(
                text(&answer["result"]["content"][0]["text"]).contains("forbidden"),
                "{answer}"
            );
        }
        let mut writer = Stream::open(&bridge.as_caller("writer"), transport).await;
        let batch = json!([call(1, "create_content", folder), call(2, "list_changes", json!({}))]);
        let answers = writer.ask(batch).await;
        assert_eq!(answers[1]["result"]["structuredContent"]["items"][0]["caller"], "writer");
    }
}

#[tokio::test]
async fn an_sse_stream_takes_messages_from_its_own_caller_only() {
    let bridge = two_callers().start().await;
    let (writer, viewer) = (bridge.as_caller("writer"), bridge.as_caller("viewer"));
    let mut events = Events::open(&writer).await;
    let ping = |id| request(id, "ping", json!({}));
    viewer.post(&events.endpoint, ping(1)).await.refusal(404, "not_found");
    bridge.post(&events.endpoint, ping(2)).await.refusal(401, "unauthenticated");
    writer.post("/mcp/messages", ping(3)).await.refusal(400, "invalid_arguments");
    let broken = writer.post(&events.endpoint, "{").await;
    assert_eq!((broken.status, &broken.json()["error"]["code"]), (400, &json!(-32700)));

    assert_eq!(writer.post(&events.endpoint, ping(4)).await.status, 202);
    assert!(events.next("message").await.unwrap().contains(r#""id":4"#));
}

#[tokio::test]
async fn the_sse_endpoint_keeps_the_public_prefix() {
    let setup = Setup::new().set("server.public_url", "https://cms.example.com/bridge/");
    let bridge = setup.start().await;
    let Stream::Sse(events) = Stream::open(&bridge, Transport::Sse).await else { unreachable!() };
    assert!(events.endpoint.starts_with("/bridge/mcp/messages?sessionId="), "{}", events.endpoint);
}

#[tokio::test]
async fn a_foreign_origin_opens_no_stream() {
    let bridge = Setup::new().start().await;
    for path in ["/mcp/sse", "/mcp/ws"] {
        let request = bridge.request(Method::GET, path).header("origin", "https://other.example");
        assert!(send(request).await.refusal(403, "forbidden").contains("allowed_origins"));
    }
    assert!(bridge.get("/mcp/ws").await.refusal(400, "invalid_arguments").contains("handshake"));
}

#[tokio::test]
async fn the_limits_on_size_and_rate_hold() {
    let limits = "limits = { body_bytes = 2000, calls_per_second = 20 }";
    let bridge = two_callers().settings(limits).start().await;
    let large = call(1, "search_docs", json!({"query": "a".repeat(3000)}));
    let flood = json!((0..25).map(|id| request(id, "ping", json!({}))).collect::<Vec<_>>());

    let writer = bridge.as_caller("writer");
    let events = Events::open(&writer).await;
    writer.post(&events.endpoint, &large).await.refusal(413, "too_large");
    writer.post(&events.endpoint, &flood).await.refusal(429, "rate_limited");

    let viewer = bridge.as_caller("viewer");
    let mut socket = socket(&viewer).await;
    socket.send(large.to_string().into()).await.unwrap();
    let Message::Close(Some(close)) = socket.next().await.unwrap().unwrap() else { panic!() };
    assert_eq!(close.code, CloseCode::Size);
    let mut stream = Stream::open(&viewer, Transport::WebSocket).await;
    eventually("the rate refuses a call", async || {
        stream.ask(&flood).await.to_string().contains("rate_limited").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_websocket_answers_pings_and_outlives_a_broken_message() {
    let bridge = Setup::new().start().await;
    let mut socket = socket(&bridge).await;
    socket.send(Message::Ping("here?".into())).await.unwrap();
    assert_eq!(socket.next().await.unwrap().unwrap(), Message::Pong("here?".into()));

    let mut stream = Stream::open(&bridge, Transport::WebSocket).await;
    assert_eq!(stream.ask("{").await["error"]["code"], -32700);
    assert_eq!(stream.ask(call(1, "ping", json!({}))).await["result"]["isError"], false);
}

#[tokio::test]
async fn streams_are_limited_and_one_whose_client_has_gone_is_freed() {
    let bridge = two_callers().start().await;
    let writer = bridge.as_caller("writer");
    let mut held = Vec::new();
    for _ in 0..254 {
        held.push(Events::open(&writer).await);
    }
    let (events, socket) = (Events::open(&writer).await, socket(&writer).await);
    assert!(writer.get("/mcp/sse").await.refusal(429, "rate_limited").contains("256 streams"));
    Events::open(&bridge.as_caller("viewer")).await;

    let endpoint = events.endpoint.clone();
    drop((events, socket));
    let mut reopened = Vec::new();
    for _ in 0..2 {
        let open = async || {
            let response = writer.request(Method::GET, "/mcp/sse").send().await.unwrap();
            response.error_for_status().ok()
        };
        reopened.push(eventually("a stream is free", open).await);
    }
    writer.post(&endpoint, request(1, "ping", json!({}))).await.refusal(404, "not_found");
}

/// With one connection to the CMS, a read that lived on would keep the next from being sent.
#[tokio::test]
async fn a_read_ends_when_it_is_cancelled_or_its_client_goes_away() {
    for transport in TRANSPORTS {
        let cms = HeldCms::start();
        let bridge = cms.setup().set("limits.cms_connections", 1).start().await;
        drop(cms.with_waiting_read(&bridge, transport).await);

        let mut stream = cms.with_waiting_read(&bridge, transport).await;
        let cancel = json!({"requestId": 1});
        stream
            .send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancel}))
            .await;
        assert_eq!(stream.ask(request(2, "ping", json!({}))).await["id"], 2);
        cms.with_waiting_read(&bridge, transport).await;
    }
}

#[tokio::test]
async fn a_write_whose_client_has_gone_still_counts_against_its_caller() {
    let (cms, roots) = (HeldCms::start(), ["/Root/Content"]);
    let setup = cms.setup().caller("busy", "editor", &roots).caller("calm", "editor", &roots);
    let bridge = setup.set("limits.cms_connections", 2).start().await;
    let (busy, calm) = (bridge.as_caller("busy"), bridge.as_caller("calm"));
    let mut stream = Stream::open(&busy, Transport::Sse).await;
    stream.send(call(1, "delete_content", json!({"contentId": "5"}))).await;
    eventually("the CMS is asked", async || (*cms.asked.borrow() > 0).then_some(())).await;
    let Stream::Sse(events) = &stream else { unreachable!() };
    let endpoint = events.endpoint.clone();
    drop(stream);
    let is_freed = async || (busy.post(&endpoint, "{").await.status == 404).then_some(());
    eventually("the stream is freed", is_freed).await;

    let next = async {
        busy.ok("ping", json!({})).await;
        assert!(*cms.release.borrow(), "a call ran beside the write");
    };
    tokio::join!(next, async {
        for _ in 0..10 {
            calm.ok("ping", json!({})).await;
        }
        cms.release.send_replace(true);
    });
}

#[tokio::test]
async fn a_long_call_reports_its_progress_before_its_result() {
    let bridge = Setup::new().start().await;
    for transport in TRANSPORTS {
        let step = |number| {
            let name = format!("{transport:?}{number}");
            let folder = json!({"parent": "/Root/Content", "type": "Folder", "name": name});
            json!({"tool": "create_content", "arguments": folder})
        };
        let mut batch = call(1, "apply_changes", json!({"steps": ([1, 2, 3].map(step))}));
        batch["params"]["_meta"] = json!({"progressToken": "mine"});
        let mut stream = Stream::open(&bridge, transport).await;
        let (mut message, mut done) = (stream.ask(batch).await, Vec::new());
        while message["method"] == "notifications/progress" {
            assert_eq!(message["params"]["progressToken"], "mine");
            assert_eq!(message["params"]["total"], 3.0);
            done.push(message["params"]["progress"].as_f64().unwrap());
            message = stream.next().await.unwrap();
        }
        assert!(!done.is_empty() && done.is_sorted_by(|a, b| a < b), "{done:?}");
        assert_eq!(message["result"]["isError"], false);
    }
}

#[tokio::test]
async fn a_stop_answers_what_was_asked_ends_the_streams_and_exits_with_0() {
    for transport in TRANSPORTS {
        let cms = HeldCms::start();
        let mut bridge = cms.setup().start().await;
        let mut idle = Stream::open(&bridge, transport).await;
        let mut busy = cms.with_waiting_read(&bridge, transport).await;
        bridge.signal("TERM");
        assert_eq!(idle.next().await, None);

        cms.release.send_replace(true);
        assert_eq!(busy.next().await.unwrap()["result"]["isError"], false);
        assert_eq!(busy.next().await, None);
        assert!(bridge.exit_status().await.success());
        assert!(!bridge.log().contains("unanswered"), "{}", bridge.log());
    }
}

#[tokio::test]
async fn a_websocket_message_may_come_in_frames_whose_sum_is_limited() {
    use tokio_tungstenite::tungstenite::protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    };
    let frame = |text: &str, kind, is_last| {
        Message::Frame(Frame::message(text.to_owned(), OpCode::Data(kind), is_last))
    };
    let bridge = Setup::new().set("limits.body_bytes", 2000).start().await;
    let mut socket = socket(&bridge).await;
    socket.send(frame(r#"{"jsonrpc": "2.0", "#, Data::Text, false)).await.unwrap();
    socket.send(Message::Ping("between".into())).await.unwrap();
    socket.send(frame(r#""id": 5, "method": "ping"}"#, Data::Continue, true)).await.unwrap();
    assert_eq!(socket.next().await.unwrap().unwrap(), Message::Pong("between".into()));
    assert!(socket.next().await.unwrap().unwrap().to_string().contains(r#""id":5,"result""#));

    socket.send(frame(&" ".repeat(1500), Data::Text, false)).await.unwrap();
    socket.send(frame(&" ".repeat(1500), Data::Continue, false)).await.unwrap();
    let Message::Close(Some(close)) = socket.next().await.unwrap().unwrap() else { panic!() };
    assert_eq!(close.code, CloseCode::Size);
}
