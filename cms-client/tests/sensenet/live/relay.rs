//! Stands between the backend and sensenet, to count requests and to lose an answer.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::{
        Arc,
        atomic::{AtomicIsize, Ordering::SeqCst},
    },
};

use cms_client::{
    Content,
    sensenet::{Sensenet, Server},
};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

use super::site::variable;
use crate::support::settings;

pub struct Relay {
    pub cms: Sensenet,
    server: MockServer,
    /// How many more writes are answered before one is not.
    writes_until_loss: Arc<AtomicIsize>,
}

impl Relay {
    pub async fn start(key: &str) -> Self {
        let server = MockServer::builder().start().await;
        let writes_until_loss = Arc::new(AtomicIsize::new(-1));
        let countdown = Arc::clone(&writes_until_loss);
        let relay = move |request: &Request| {
            let reply = forward(request);
            let is_write = request.method != "GET" && !request.url.path().contains("/Get");
            let is_lost = is_write && countdown.fetch_sub(1, SeqCst) == 0;
            if is_lost { ResponseTemplate::new(504) } else { reply }
        };
        Mock::given(matchers::any()).respond_with(relay).mount(&server).await;
        let cms = Server::new(settings(&server.uri())).unwrap().as_user(Some(key.into()));
        cms.schema().await.unwrap();
        Self { cms, server, writes_until_loss }
    }

    pub fn lose_answer_after(&self, writes: isize) {
        self.writes_until_loss.store(writes, SeqCst);
    }

    /// What `call` gives. It fails if that took more than `most` requests.
    pub async fn within<T>(
        &self,
        most: usize,
        call: impl Future<Output = cms_client::Result<T>>,
    ) -> T {
        let before = self.server.received_requests().await.unwrap().len();
        let outcome = call.await.unwrap();
        let sent = &self.server.received_requests().await.unwrap()[before..];
        let urls =
            Vec::from_iter(sent.iter().map(|request| format!("{:.150}", request.url.as_str())));
        assert!(sent.len() <= most, "{urls:#?}");
        outcome
    }
}

/// By HTTP/1.0, whose reply simply ends with the connection.
fn forward(request: &Request) -> ResponseTemplate {
    let base = reqwest::Url::parse(&variable("SENSENET_URL")).unwrap();
    let mut stream = TcpStream::connect(&*base.socket_addrs(|| None).unwrap()).unwrap();
    let (path, query) = (request.url.path(), request.url.query().unwrap_or_default());
    let key = request.headers.get("apikey").map_or("", |key| key.to_str().unwrap());
    let head = format!(
        "{} {path}?{query} HTTP/1.0\r\nhost: {}\r\napikey: {key}\r\ncontent-length: {}\r\n\r\n",
        request.method,
        base.authority(),
        request.body.len()
    );
    stream.write_all(&[head.as_bytes(), &request.body].concat()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (_, body) = reply.split_once("\r\n\r\n").unwrap();
    ResponseTemplate::new(reply[9..12].parse::<u16>().unwrap()).set_body_string(body)
}
