//! The requests to one CMS, with the address and the headers that each of them needs.

use http::{
    HeaderValue, Method,
    header::{ACCEPT, CONTENT_TYPE, HOST, PROXY_AUTHORIZATION, USER_AGENT},
    request::Builder,
};
use reqwest::Body;
use serde_json::Value as Json;

use super::{AGENT, Product, address::Address, connector::Connector};

/// It is an error if a header or the address cannot be sent.
pub type Request = http::Result<http::Request<Body>>;

pub struct Requests {
    /// The scheme and the host, for a proxy that forwards requests. Others get the path alone.
    origin: String,
    /// The path of the base, with a final slash.
    folder: String,
    host: HeaderValue,
    accept: HeaderValue,
    proxy_credentials: Option<HeaderValue>,
}

impl Requests {
    pub fn new(product: &Product, address: &Address, connector: &Connector) -> Self {
        let (host, proxy) = (address.host(), connector.forwarding_proxy());
        Self {
            origin: proxy.map(|_| format!("http://{host}")).unwrap_or_default(),
            folder: format!("{}/", address.path),
            host: HeaderValue::from_str(host).expect("the host of a URL is ASCII"),
            accept: HeaderValue::from_static(product.accept),
            proxy_credentials: proxy.and_then(|proxy| proxy.basic_auth().cloned()),
        }
    }

    /// `target` is an encoded path, with any query. It follows the base, unless it begins with `/`.
    pub fn to(&self, method: Method, target: &str) -> Builder {
        let folder = if target.starts_with('/') { "" } else { &self.folder };
        let request = Builder::new()
            .method(method)
            .uri([&self.origin, folder, target].concat())
            .header(HOST, self.host.clone())
            .header(USER_AGENT, AGENT)
            .header(ACCEPT, self.accept.clone());
        match &self.proxy_credentials {
            Some(credentials) => request.header(PROXY_AUTHORIZATION, credentials),
            None => request,
        }
    }
}

pub fn without_body(request: Builder) -> Request {
    request.body(Body::default())
}

pub fn with_json(request: Builder, json: &Json) -> Request {
    let bytes = serde_json::to_vec(json).expect("JSON can be written to memory");
    request.header(CONTENT_TYPE, HeaderValue::from_static("application/json")).body(bytes.into())
}
