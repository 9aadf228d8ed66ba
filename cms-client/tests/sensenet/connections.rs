//! Which connections are used again, against a server that writes its own bytes.

use std::{sync::Arc, time::Duration};

use cms_client::{
    Content,
    ErrorKind::{OutcomeUnknown, Unavailable},
    sensenet::{Sensenet, Server},
};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{stand_in::*, support::*};

const USER: &str = r#"{"d": {"Id": 1, "Path": "/Root/IMS/a"}}"#;

#[derive(Clone, Copy)]
enum Then {
    Stay,
    HangUp,
}

/// Gives `reply` to every request, and notes the number of the connection that each came on.
async fn serve(reply: String, then: Then) -> (Sensenet, Arc<Mutex<Vec<usize>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&requests);
    tokio::spawn(async move {
        for number in 0.. {
            let (mut connection, _) = listener.accept().await.unwrap();
            let (reply, noted) = (reply.clone(), Arc::clone(&noted));
            tokio::spawn(async move {
                while connection.read(&mut [0; 4096]).await.is_ok_and(|length| length > 0) {
                    noted.lock().push(number);
                    connection.write_all(reply.as_bytes()).await.unwrap();
                    if matches!(then, Then::HangUp) {
                        return;
                    }
                }
            });
        }
    });
    (Server::new(settings(&url)).unwrap().as_user(Some(KEY.into())), requests)
}

fn whole(headers: &str) -> String {
    format!("HTTP/1.1 200 OK\r\n{headers}content-length: {}\r\n\r\n{USER}", USER.len())
}

fn chunked() -> String {
    let (start, end) = USER.split_at(10);
    let chunks = format!("a\r\n{start}\r\n{:x}\r\n{end}\r\n0\r\nx-took: 1\r\n\r\n", end.len());
    format!("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{chunks}")
}

#[tokio::test]
async fn a_connection_serves_the_next_request_unless_the_server_ends_it() {
    let to_its_end = format!("HTTP/1.1 200 OK\r\n\r\n{USER}");
    for (reply, then, expected) in [
        (whole(""), Then::Stay, [0, 0, 0]),
        (chunked(), Then::Stay, [0, 0, 0]),
        (whole("connection: close\r\n"), Then::Stay, [0, 1, 2]),
        (to_its_end, Then::HangUp, [0, 1, 2]),
    ] {
        let (cms, requests) = serve(reply.clone(), then).await;
        for _ in expected {
            assert_eq!(cms.about().await.unwrap().user.id, 1);
        }
        assert_eq!(*requests.lock(), expected, "{reply}");
    }
}

#[tokio::test]
async fn a_write_passes_over_a_connection_that_was_closed_while_idle() {
    let (cms, requests) = serve(whole(""), Then::HangUp).await;
    for _ in 0..3 {
        cms.destroy(9).await.unwrap();
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    assert_eq!(*requests.lock(), [0, 1, 2]);
}

#[tokio::test]
async fn a_reply_that_is_cut_off_is_no_answer() {
    for mut reply in [whole(""), chunked()] {
        reply.truncate(reply.len() - 20);
        let (cms, _) = serve(reply, Then::HangUp).await;
        assert_eq!(kind(cms.about().await), Unavailable);
        assert_eq!(kind(cms.destroy(9).await), OutcomeUnknown);
    }
}

#[tokio::test]
async fn a_write_that_a_proxy_refuses_counts_as_unsent() {
    let refusal = "HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n";
    let (cms, _) = serve(refusal.to_owned(), Then::Stay).await;
    let error = cms.destroy(9).await.unwrap_err();
    assert!(error.kind == Unavailable && error.detail.contains("HTTP_PROXY"), "{error}");
}

#[tokio::test]
async fn an_idle_connection_is_closed_though_no_request_follows() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let cms = Server::new(settings(&url)).unwrap().as_user(Some(KEY.into()));
    let serving = async {
        let (mut connection, _) = listener.accept().await.unwrap();
        assert!(connection.read(&mut [0; 4096]).await.unwrap() > 0);
        connection.write_all(whole("").as_bytes()).await.unwrap();
        tokio::time::timeout(Duration::from_secs(120), connection.read(&mut [0])).await
    };
    let (about, end) = tokio::join!(cms.about(), serving);
    assert_eq!((about.unwrap().user.id, end.unwrap().unwrap()), (1, 0));
}
