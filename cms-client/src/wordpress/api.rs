//! Requests as one user. A read is repeated after a failure on the way, and a write is not.

use std::{fmt::Display, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{
    HeaderValue, Method,
    header::{AUTHORIZATION, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE},
    request::Builder,
};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value as Json;
use url::form_urlencoded;

use super::refusal::{self, Refusal};
use crate::{
    Blob, Error, ErrorKind, Result,
    http::{Bounds, Product, Reply, Transport, with_json, without_body},
};

pub const WORDPRESS: Product = Product {
    name: "WordPress",
    section: "wordpress",
    address_endings: &["/wp-json", "/wp-admin", "/wp-login.php", "/index.php"],
    // Naming JSON keeps PHP's warnings out of a reply. Files have other types.
    accept: "application/json, */*",
    probe: "index.php?rest_route=/&_fields=name",
};

const IN_ROUTE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
const MOST_REPLY_BYTES: usize = 64 << 20;
const SAVE: Bounds = Bounds { reply_bytes: MOST_REPLY_BYTES, time_factor: 1 };
/// WordPress scales a picture to several sizes before it answers.
const UPLOAD: Bounds = Bounds { time_factor: 10, ..SAVE };

/// A route with its query.
#[derive(Clone)]
pub struct Call {
    route: String,
    query: Vec<(String, String)>,
}

impl Call {
    pub fn to(route: impl Display) -> Self {
        Self { route: route.to_string(), query: Vec::new() }
    }

    /// Replaces an earlier value.
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.query.retain(|(other, _)| other != name);
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    /// WordPress ignores an empty list, and then gives everything.
    pub fn with_list(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        debug_assert!(!values.is_empty());
        self.with(name, values.join(","))
    }

    pub fn has(&self, name: &str) -> bool {
        self.query.iter().any(|(other, _)| other == name)
    }

    /// This form of address works under plain and pretty permalinks alike.
    fn target(&self) -> String {
        let target = format!("index.php?rest_route={}", utf8_percent_encode(&self.route, IN_ROUTE));
        form_urlencoded::Serializer::for_suffix(target, 0).extend_pairs(&self.query).finish()
    }
}

/// The answer to a save.
pub enum Saved {
    Whole(Json),
    /// WordPress refuses a meta value only after it has saved all else.
    WithoutMeta(Error),
}

pub struct Api {
    pub transport: Arc<Transport>,
    key: Option<SecretString>,
    authorization: Option<HeaderValue>,
}

impl Api {
    pub fn new(transport: Arc<Transport>, key: Option<SecretString>) -> Self {
        let authorization = login(&key).map(|(name, password)| {
            let credentials = BASE64_STANDARD.encode(format!("{name}:{password}"));
            let header = HeaderValue::try_from(format!("Basic {credentials}"));
            let mut header = header.expect("base64 is ASCII");
            header.set_sensitive(true);
            header
        });
        Self { transport, key, authorization }
    }

    /// By the site's clock, where its replies show that.
    pub fn now(&self) -> Timestamp {
        Some(self.transport.clock.earliest_stamp())
            .filter(|time| time.as_second() > 0)
            .unwrap_or_else(Timestamp::now)
    }

    pub async fn get(&self, call: &Call) -> Result<Json> {
        self.body_of(&self.exchange(call).await?, false).await
    }

    /// Some rows, and how many there are in all, with those that the user may not see.
    pub async fn list(&self, call: &Call) -> Result<(Vec<Json>, u64)> {
        let reply = self.exchange(call).await?;
        let total = reply.headers.get("x-wp-total").and_then(|it| it.to_str().ok()?.parse().ok());
        match (self.body_of(&reply, false).await?, total) {
            (Json::Array(rows), Some(total)) => Ok((rows, total)),
            _ => Err(refusal::unreadable()),
        }
    }

    pub async fn save(&self, call: &Call, body: &Json) -> Result<Saved> {
        let request = with_json(self.request(Method::POST, call), body);
        let reply = self.transport.submit(request, SAVE).await?;
        match Refusal::of(&reply).and_then(|it| it.of_meta()) {
            Some(error) => Ok(Saved::WithoutMeta(error)),
            None => self.body_of(&reply, true).await.map(Saved::Whole),
        }
    }

    pub async fn delete(&self, call: &Call) -> Result<Json> {
        // Many hosts let only GET and POST through.
        let request = self.request(Method::POST, call);
        let request = request.header("x-http-method-override", "DELETE").header(CONTENT_LENGTH, 0);
        self.body_of(&self.transport.submit(without_body(request), SAVE).await?, true).await
    }

    /// `name` must hold no quote, since it goes into a header as it is.
    pub async fn upload(&self, call: &Call, name: &str, bytes: &Blob) -> Result<Json> {
        let send = || {
            let request = self
                .request(Method::POST, call)
                .header(CONTENT_TYPE, "application/octet-stream")
                // As bytes, since a header's text may only be ASCII, and WordPress reads no `filename*`.
                .header(
                    CONTENT_DISPOSITION,
                    format!("attachment; filename=\"{name}\"").into_bytes(),
                )
                .header(CONTENT_LENGTH, bytes.size())
                .body(reqwest::Body::wrap_stream(bytes.stream(0, u64::MAX)));
            self.transport.submit(request, UPLOAD)
        };
        let mut reply = send().await?;
        // When a month's first uploads make its folder at once, all but one fail and store nothing.
        if Refusal::of(&reply).is_some_and(|refusal| refusal.is_of_upload_folder()) {
            reply = send().await?;
        }
        self.body_of(&reply, true).await
    }

    async fn exchange(&self, call: &Call) -> Result<Reply> {
        let attempt = || {
            // Some hosts cache the replies to a known user too.
            let call = call.clone().with("_", uuid::Uuid::new_v4().as_u64_pair().1);
            self.transport
                .exchange(without_body(self.request(Method::GET, &call)), MOST_REPLY_BYTES)
        };
        self.transport.repeat(attempt, |reply| reply.status).await
    }

    async fn body_of(&self, reply: &Reply, is_write: bool) -> Result<Json> {
        if reply.status.is_success() {
            let unread =
                || if is_write { WORDPRESS.outcome_unknown() } else { refusal::unreadable() };
            return refusal::json_of(reply).ok_or_else(unread);
        }
        let error = match Refusal::of(reply) {
            Some(refusal) if refusal.is_of_login() => Box::pin(self.why_anonymous()).await,
            Some(refusal) => return Err(refusal.explain()),
            None if is_write && reply.status.is_server_error() => {
                self.transport.suspect();
                return Err(WORDPRESS.outcome_unknown());
            }
            None => refusal::by_status(reply),
        };
        // A read that is forbidden would pass for a closed item, and a write that fails for one
        // that may have been applied.
        let is_refused = is_write && error.kind == ErrorKind::Failed;
        Err(if is_refused { Error::forbidden(error.detail) } else { error })
    }

    async fn why_anonymous(&self) -> Error {
        let index = self.exchange(&Call::to("/").with("_fields", "authentication")).await;
        let ways = index.ok().and_then(|reply| refusal::json_of(&reply));
        let ways = ways.as_ref().and_then(|index| index.get("authentication"));
        let takes_passwords = ways.is_none_or(|it| it.get("application-passwords").is_some());
        let is_https = self.transport.base().starts_with("https");
        refusal::not_logged_in(login(&self.key).map(|(_, it)| it), takes_passwords, is_https)
    }

    fn request(&self, method: Method, call: &Call) -> Builder {
        let request = self.transport.request(method, &call.target());
        self.authorization.iter().fold(request, |request, it| request.header(AUTHORIZATION, it))
    }
}

/// The user name and the password in a key.
fn login(key: &Option<SecretString>) -> Option<(&str, &str)> {
    let (name, password) = key.as_ref()?.expose_secret().split_once(':')?;
    Some((name.trim(), password.trim()))
}
