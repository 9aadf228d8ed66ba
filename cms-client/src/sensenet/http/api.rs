//! Requests as one user. A read is repeated after a failure on the way, and a write is not.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, request::Builder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{
    Resource,
    refusal::{by_status, sensenets_own, unreadable},
};
use crate::{
    Error, ErrorKind, Id, Link, Locator, RepoPath, Result,
    http::{Bounds, Clock, OpenReply, Product, Reply, Transport, with_json, without_body},
};

const VISITOR: Id = 6;
const API_KEY: HeaderName = HeaderName::from_static("apikey");

pub const SENSENET: Product = Product {
    name: "sensenet",
    section: "sensenet",
    address_endings: &["/odata.svc"],
    accept: "*/*",
    probe: "odata.svc/('Root')/GetRepositoryType",
};

pub enum Body {
    Json(Json),
    /// With the headers that describe it.
    Form(reqwest::Body, HeaderMap),
}

/// OData wraps most answers so.
#[derive(Deserialize)]
pub struct Answer<T> {
    pub d: T,
}

pub struct Api {
    transport: Arc<Transport>,
    key: Option<HeaderValue>,
}

impl Api {
    pub fn new(transport: Arc<Transport>, key: Option<SecretString>) -> Self {
        // What no header can hold is no key, and gets the same error as any wrong one.
        let mut key = key.and_then(|key| HeaderValue::from_str(key.expose_secret().trim()).ok());
        if let Some(key) = &mut key {
            key.set_sensitive(true);
        }
        Self { transport, key }
    }

    pub fn base(&self) -> &str {
        self.transport.base()
    }

    pub fn clock(&self) -> &Clock {
        &self.transport.clock
    }

    /// Fails if sensenet is known to be down.
    pub fn check_health(&self) -> Result<()> {
        self.transport.check_health().map_err(|fault| fault.unavailable(&SENSENET))
    }

    pub async fn get(&self, resource: &Resource) -> Result<Bytes> {
        let read = self.read(resource, None).await;
        self.unless_visitor(read).await
    }

    /// Like `get`, but gives `None` for what the user may not read, and does not ask why.
    pub async fn get_if_allowed(&self, resource: &Resource) -> Result<Option<Bytes>> {
        match self.read(resource, None).await {
            Err(Error { kind: ErrorKind::NotFound | ErrorKind::Forbidden, .. }) => Ok(None),
            read => read.map(Some),
        }
    }

    /// Calls a function that changes nothing, but takes its arguments in a body.
    pub async fn ask(&self, resource: &Resource, arguments: &Json) -> Result<Bytes> {
        self.unless_visitor(self.read(resource, Some(arguments)).await).await
    }

    pub async fn post(&self, resource: &Resource, arguments: Json) -> Result<Bytes> {
        self.write(Method::POST, resource, Body::Json(arguments)).await
    }

    pub async fn write(&self, method: Method, resource: &Resource, body: Body) -> Result<Bytes> {
        self.outcome(self.submit(method, resource, body).await?, resource).await
    }

    /// Sends a write, and gives the reply whatever its status.
    pub async fn submit(&self, method: Method, resource: &Resource, body: Body) -> Result<Reply> {
        let request = self.request(method, &resource.target()?);
        let request = match body {
            Body::Json(json) => with_json(request, &json),
            Body::Form(form, headers) => headers
                .iter()
                .fold(request, |request, (name, value)| request.header(name, value))
                .body(form),
        };
        let bounds =
            Bounds { reply_bytes: resource.reply_limit, time_factor: resource.time_factor };
        self.transport.submit(request, bounds).await
    }

    /// What the reply to a write comes to.
    pub async fn outcome(&self, reply: Reply, resource: &Resource) -> Result<Bytes> {
        if reply.status.is_success() {
            return Ok(reply.body);
        }
        let error = sensenets_own(&reply.body, &resource.subject).unwrap_or_else(|| {
            if reply.status.is_server_error() {
                self.transport.suspect();
                return outcome_unknown();
            }
            by_status(reply.status, &resource.subject)
        });
        self.unless_visitor(Err(error)).await
    }

    /// A reply to stream, whatever its status.
    pub async fn open(&self, resource: &Resource) -> Result<OpenReply> {
        let target = resource.target()?;
        let attempt = || self.transport.open(without_body(self.request(Method::GET, &target)));
        self.transport.repeat(attempt, |reply| reply.response.status).await
    }

    /// Whom sensenet takes this key for. To it, a wrong key is no error but the user Visitor.
    pub async fn current_user(&self) -> Result<Link> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct User {
            id: Id,
            path: RepoPath,
        }

        let resource = Resource::root().member("GetCurrentUser").select("Id,Path");
        let body = self.read(&resource, None).await.map_err(|error| match error.kind {
            ErrorKind::NotFound | ErrorKind::Forbidden => Error::failed(
                "No sensenet answers at sensenet.url, or it shows nothing to this api_key. Check \
                 both.",
            ),
            _ => error,
        })?;
        match parse::<Answer<User>>(&body)?.d {
            User { id: VISITOR, .. } => Err(Error::failed(
                "sensenet takes the caller for Visitor: the api_key is missing, wrong, expired or \
                 revoked. Set a valid api_key.",
            )),
            User { id, path } => Ok(Link { id, path: Some(path), is_identity: true }),
        }
    }

    /// Whether an id belongs to an item, seen or not. An operation on a hidden item gets a bare
    /// 404, and on a missing one a 404 with a reason. A visible one may not have the operation.
    pub async fn exists(&self, item: &Locator) -> Result<bool> {
        let resource = Resource::item(item)?.member("GetCurrentUser").select("Id");
        let reply = self.exchange(&resource, Some(&json!({}))).await?;
        match sensenets_own(&reply.body, item) {
            _ if reply.status.is_success() => Ok(true),
            Some(_) if reply.status == StatusCode::NOT_FOUND => Ok(false),
            None if reply.status == StatusCode::NOT_FOUND => Ok(true),
            Some(Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => Ok(true),
            own => Err(own.unwrap_or_else(|| by_status(reply.status, item))),
        }
    }

    /// A key that has been revoked makes everything look missing or forbidden.
    async fn unless_visitor<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(Error { kind: ErrorKind::NotFound | ErrorKind::Forbidden, .. }) = result {
            Box::pin(self.current_user()).await?;
        }
        result
    }

    async fn read(&self, resource: &Resource, arguments: Option<&Json>) -> Result<Bytes> {
        let reply = self.exchange(resource, arguments).await?;
        if reply.status.is_success() {
            return Ok(reply.body);
        }
        Err(sensenets_own(&reply.body, &resource.subject)
            .unwrap_or_else(|| by_status(reply.status, &resource.subject)))
    }

    async fn exchange(&self, resource: &Resource, arguments: Option<&Json>) -> Result<Reply> {
        let target = resource.target()?;
        let attempt = || {
            self.transport.exchange(
                match arguments {
                    Some(arguments) => with_json(self.request(Method::POST, &target), arguments),
                    None => without_body(self.request(Method::GET, &target)),
                },
                resource.reply_limit,
            )
        };
        self.transport.repeat(attempt, |reply: &Reply| reply.status).await
    }

    fn request(&self, method: Method, target: &str) -> Builder {
        let request = self.transport.request(method, target);
        match &self.key {
            Some(key) => request.header(API_KEY, key.clone()),
            None => request,
        }
    }
}

pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T> {
    let text = str::from_utf8(body).map_err(|_| unreadable())?;
    serde_json::from_str(text).map_err(|_| unreadable())
}

/// Parses the reply to a write.
pub fn parse_written<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T> {
    parse(body).map_err(|_| outcome_unknown())
}

/// What a failure becomes once something has been written, when it may no longer say "not applied".
pub fn after_write(error: Error) -> Error {
    match error.kind {
        ErrorKind::OutcomeUnknown => error,
        _ => Error::failed(format!(
            "sensenet took the change, or a part of it, but a later step failed, so read the item \
             to see what stands. {error}"
        )),
    }
}

pub fn outcome_unknown() -> Error {
    SENSENET.outcome_unknown()
}
