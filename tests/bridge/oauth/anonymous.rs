//! What can be done without a valid token.

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::Setup;

fn setup() -> Setup {
    Setup::new().caller("script", "reader", &["/Root/Content"])
}

#[tokio::test]
async fn a_flood_is_limited_and_callers_and_probes_are_not() {
    let bridge = setup().set("limits.anonymous_per_second", 1).start().await;
    let guessing = bridge.with_token("wrong");
    let guesses = futures::future::join_all((0..40).map(|_| guessing.post("/mcp", "{}"))).await;
    let pages = futures::future::join_all((0..40).map(|_| bridge.get("/docs"))).await;
    for (responses, usual) in [(guesses, 401), (pages, 200)] {
        assert!(responses.iter().all(|it| it.status == usual || it.status == 429));
        let limited = responses.iter().find(|it| it.status == 429).unwrap();
        assert!(limited.refusal(429, "rate_limited").contains("anonymous_per_second"));
    }
    for _ in 0..10 {
        bridge.as_caller("script").ok("ping", json!({})).await;
        assert_eq!(
            [bridge.get("/health").await.status, bridge.get("/ready").await.status],
            [200; 2]
        );
    }
}

#[tokio::test]
async fn a_connection_whose_headers_never_end_is_closed() {
    let bridge = setup().set("limits.client_timeout_seconds", 1).start().await;
    let unfinished = "GET /health HTTP/1.1\r\nHost: localhost\r\n";
    for (sent, answer) in
        [(unfinished.to_owned(), "408"), (format!("{unfinished}\r\n{unfinished}"), "200")]
    {
        let mut connection =
            TcpStream::connect(bridge.url.trim_start_matches("http://")).await.unwrap();
        connection.write_all(sent.as_bytes()).await.unwrap();
        let mut received = String::new();
        let closed = connection.read_to_string(&mut received);
        tokio::time::timeout(std::time::Duration::from_secs(60), closed).await.unwrap().unwrap();
        assert!(received.starts_with(&format!("HTTP/1.1 {answer}")), "{received}");
    }
}
