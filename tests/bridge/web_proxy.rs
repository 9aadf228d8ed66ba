//! A CMS that is reached through the proxy that the environment names.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::support::Setup;

const CREDENTIALS: &str = "\r\nproxy-authorization: basic bwu6chc=\r\n";
const KEY: &str = "the-key";

/// The first two things that a call to `url` sends to a proxy that agrees to all, in lower case.
async fn sent_to_proxy(url: &str, variable: &str) -> [Vec<u8>; 2] {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let setup = Setup::new().set("sensenet.url", url).set("sensenet.api_key", KEY);
    let setup = setup.env(variable, &format!("http://me:pw@{}", proxy.local_addr().unwrap()));
    tokio::join!(two_messages(proxy), setup.run(&["call", "server_info"])).0
}

async fn two_messages(proxy: TcpListener) -> [Vec<u8>; 2] {
    let (mut connection, _) = proxy.accept().await.unwrap();
    let mut sent = [vec![0; 4096], vec![0; 4096]];
    for part in &mut sent {
        let length = connection.read(part).await.unwrap_or(0);
        part.truncate(length);
        part.make_ascii_lowercase();
        connection.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await.ok();
    }
    sent
}

#[tokio::test]
async fn a_proxy_gets_plain_http_with_the_whole_address() {
    let [request, _] = sent_to_proxy("http://cms.invalid:81/site", "HTTP_PROXY").await;
    let request = String::from_utf8(request).unwrap();
    assert!(request.starts_with("get http://cms.invalid:81/site/odata.svc/"), "{request}");
    assert!(request.contains("\r\nhost: cms.invalid:81\r\n"), "{request}");
    assert!(request.contains(CREDENTIALS), "{request}");
}

#[tokio::test]
async fn https_passes_a_proxy_in_a_tunnel_that_hides_the_key() {
    const TLS_HANDSHAKE: u8 = 22;
    let [request, inside] = sent_to_proxy("https://cms.invalid/site", "HTTPS_PROXY").await;
    let request = String::from_utf8(request).unwrap();
    assert!(request.starts_with("connect cms.invalid:443 "), "{request}");
    assert!(request.contains(CREDENTIALS) && !request.contains(KEY), "{request}");
    assert!(request.contains("\r\nuser-agent: cms-bridge/"), "{request}");
    assert_eq!(inside[0], TLS_HANDSHAKE);
}
