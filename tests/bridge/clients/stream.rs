//! A client of the two transports that stay open.

use futures::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async, tungstenite};
use tungstenite::{Message, client::IntoClientRequest};

use crate::support::Api;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

#[derive(Clone, Copy, Debug)]
pub enum Transport {
    Sse,
    WebSocket,
}

pub const TRANSPORTS: [Transport; 2] = [Transport::Sse, Transport::WebSocket];

pub enum Stream {
    Sse(Box<Events>),
    WebSocket(Box<Socket>),
}

pub struct Events {
    pub endpoint: String,
    api: Api,
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events {
    pub async fn open(api: &Api) -> Self {
        let response = api.request(Method::GET, "/mcp/sse").send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let mut events =
            Self { endpoint: String::new(), api: api.clone(), response, unread: Vec::new() };
        events.endpoint = events.next("endpoint").await.unwrap();
        events
    }

    /// The data of the next event, which must be of this kind.
    pub async fn next(&mut self, kind: &str) -> Option<String> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            if !event.starts_with(':') {
                let data = event.strip_prefix(&format!("event: {kind}\ndata: "));
                return Some(data.unwrap_or_else(|| panic!("{event}")).trim_end().to_owned());
            }
        }
    }
}

pub async fn socket(api: &Api) -> Socket {
    try_socket(api).await.expect("the handshake is accepted")
}

pub async fn try_socket(api: &Api) -> Option<Socket> {
    let mut request = (api.url.replace("http", "ws") + "/mcp/ws").into_client_request().unwrap();
    let with_token = api.request(Method::GET, "/").build().unwrap();
    request.headers_mut().extend(with_token.headers().clone());
    request.headers_mut().insert("sec-websocket-protocol", "mcp".parse().unwrap());
    Some(connect_async(request).await.ok()?.0)
}

pub fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn call(id: u32, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

impl Stream {
    /// An initialised session.
    pub async fn open(api: &Api, transport: Transport) -> Self {
        let mut stream = match transport {
            Transport::Sse => Self::Sse(Box::new(Events::open(api).await)),
            Transport::WebSocket => Self::WebSocket(Box::new(socket(api).await)),
        };
        let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {},
                           "clientInfo": {"name": "test", "version": "1"}});
        let answer = stream.ask(request(0, "initialize", hello)).await;
        assert_eq!(answer["result"]["protocolVersion"], "2024-11-05");
        stream.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        stream
    }

    pub async fn send(&mut self, message: impl ToString) {
        match self {
            Self::Sse(events) => {
                let response = events.api.post(&events.endpoint, message).await;
                assert_eq!(response.status, 202, "{response:?}");
            }
            Self::WebSocket(socket) => socket.send(message.to_string().into()).await.unwrap(),
        }
    }

    /// Nothing, once the bridge has ended the stream in good order.
    pub async fn next(&mut self) -> Option<Value> {
        let text = match self {
            Self::Sse(events) => events.next("message").await?,
            Self::WebSocket(socket) => loop {
                match socket.next().await?.unwrap() {
                    Message::Text(text) => break text.to_string(),
                    Message::Close(_) => return None,
                    _ => {}
                }
            },
        };
        Some(serde_json::from_str(&text).unwrap())
    }

    pub async fn ask(&mut self, message: impl ToString) -> Value {
        self.send(message).await;
        self.next().await.unwrap()
    }
}
