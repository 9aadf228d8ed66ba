//! An HTTP client for one bridge, as one caller.

use std::time::Duration;

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{token_of, unique};

#[derive(Clone)]
pub struct Api {
    /// With no final slash.
    pub url: String,
    token: Option<String>,
    http: reqwest::Client,
}

/// A test's own corner of the repository, by path.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub path: String,
    /// A TaskList.
    pub tasks: String,
    /// A DocumentLibrary.
    pub documents: String,
}

pub fn http() -> reqwest::Client {
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(180));
    let client = client.redirect(reqwest::redirect::Policy::none());
    // Reading the system's certificates for each client would take longer than most tests.
    let is_plain = !std::env::var("SENSENET_URL").is_ok_and(|url| url.starts_with("https"));
    if is_plain { client.tls_certs_only([]) } else { client }.build().unwrap()
}

impl Api {
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), token: None, http: http() }
    }

    /// As a caller that [`super::Setup::caller`] added.
    pub fn as_caller(&self, name: &str) -> Self {
        self.with_token(&token_of(name))
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    /// For [`send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, path: &str) -> Response {
        send(self.request(Method::GET, path)).await
    }

    /// With no `Content-Type`, which the bridge must not need.
    pub async fn post(&self, path: &str, body: impl ToString) -> Response {
        send(self.request(Method::POST, path).body(body.to_string())).await
    }

    pub async fn put(&self, path: &str, body: impl Into<Bytes>) -> Response {
        send(self.request(Method::PUT, path).body(body.into())).await
    }

    /// The tool's result, or its problem.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let response = self.post(&format!("/mcp/tools/{tool}"), arguments).await;
        if response.status == 200 { Ok(response.json()) } else { Err(response.problem()) }
    }

    /// The result of a call that must succeed.
    pub async fn ok(&self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments.clone()).await;
        result.unwrap_or_else(|problem| panic!("{tool} {arguments} failed: {problem}"))
    }

    /// The `detail` of a call that must fail with `code`.
    pub async fn refused(&self, code: &str, tool: &str, arguments: Value) -> String {
        match self.call(tool, arguments.clone()).await {
            Err(problem) if problem["code"] == code => super::text(&problem["detail"]).to_owned(),
            other => panic!("{tool} {arguments} should give {code}, and gave {other:?}"),
        }
    }

    /// The whole JSON-RPC answer of `POST /mcp`.
    pub async fn rpc(&self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.post("/mcp", request).await.json()
    }

    /// The new item.
    pub async fn create(&self, parent: &str, kind: &str, name: &str, fields: Value) -> Value {
        let arguments = json!({"parent": parent, "type": kind, "name": name, "fields": fields});
        self.ok("create_content", arguments).await["item"].take()
    }

    pub async fn workspace(&self) -> Workspace {
        let name = unique("Test");
        let path = format!("/Root/Content/{name}");
        self.create("/Root/Content", "Workspace", &name, json!({})).await;
        self.create(&path, "TaskList", "Tasks", json!({})).await;
        self.create(&path, "DocumentLibrary", "Documents", json!({})).await;
        Workspace { tasks: format!("{path}/Tasks"), documents: format!("{path}/Documents"), path }
    }

    /// A connection on which `bytes` have been sent, for what no HTTP library would send.
    pub async fn connect(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap();
        stream.write_all(bytes.as_bytes()).await.unwrap();
        stream
    }

    /// All that comes back for `bytes`, until the bridge closes the connection.
    pub async fn raw(&self, bytes: &str) -> String {
        let mut answer = Vec::new();
        self.connect(bytes).await.read_to_end(&mut answer).await.ok();
        String::from_utf8_lossy(&answer).into_owned()
    }
}

pub async fn send(request: RequestBuilder) -> Response {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Response { status, headers, body: response.bytes().await.unwrap() }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Empty if it is not there.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    /// The body, which must be a well-formed problem.
    #[track_caller]
    pub fn problem(&self) -> Value {
        assert_eq!(self.header("content-type"), "application/problem+json", "{self:?}");
        let problem = self.json();
        assert_eq!(problem["status"], self.status, "{problem}");
        assert!(
            ["title", "code", "detail"].iter().all(|key| problem[key].is_string()),
            "{problem}"
        );
        problem
    }

    /// The `detail` of a problem that must have this status and code.
    #[track_caller]
    pub fn refusal(&self, status: u16, code: &str) -> String {
        let problem = self.problem();
        assert_eq!((self.status, super::text(&problem["code"])), (status, code), "{problem}");
        super::text(&problem["detail"]).to_owned()
    }
}
