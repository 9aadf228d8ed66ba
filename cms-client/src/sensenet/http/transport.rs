//! One HTTP exchange, within the connection limit and the time-out.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures::{StreamExt, stream};
use reqwest::{Certificate, Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use super::{Clock, Resource, address::Address, health::Health};
use crate::{ByteStream, Error, Result, page_too_large, sensenet::Settings};

/// Past this, a request is slow enough to ask whether sensenet answers at all.
const STALL: Duration = Duration::from_secs(3);
const LONGEST_QUEUE_TIME: Duration = Duration::from_secs(5);
const LONGEST_CONNECT_TIME: Duration = Duration::from_secs(5);

/// How long the connection of a write stays open, whether or not anyone waits for the answer.
/// sensenet cancels a save when its client hangs up, perhaps between storing and indexing it.
const LONGEST_WRITE_TIME: Duration = Duration::from_secs(300);
/// The most connections that are kept open so, past their time-out.
const MOST_OVERDUE_WRITES: usize = 128;

/// Well below what Kestrel and common proxies allow. A write on a connection that the other side
/// is just closing would have an unknown outcome.
const IDLE_TIME: Duration = Duration::from_secs(15);

/// Why no answer came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Down,
    Busy,
    NoConnection,
    TimedOut,
    Dropped,
    ReplyTooLarge,
}

impl Fault {
    pub fn was_sent(self) -> bool {
        matches!(self, Self::TimedOut | Self::Dropped | Self::ReplyTooLarge)
    }

    /// The error for a read, or for a write that was not sent.
    pub fn unavailable(self) -> Error {
        Error::unavailable(match self {
            Self::Down | Self::NoConnection => {
                "sensenet cannot be reached. Try again in a moment. If it is running, check \
                 sensenet.url and, for HTTPS with a private CA, sensenet.ca_file."
            }
            Self::Busy => {
                "Every connection to sensenet is busy. Try again in a moment, or raise \
                 limits.cms_connections."
            }
            Self::TimedOut => {
                "sensenet did not answer in time. Try again, ask for less, or raise \
                 limits.cms_timeout_seconds."
            }
            Self::ReplyTooLarge => return page_too_large(),
            Self::Dropped => "The connection to sensenet broke off. Try again in a moment.",
        })
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let fault = if error.is_connect() { Self::NoConnection } else { Self::Dropped };
        tracing::debug!(error = ?error.without_url(), "a request to sensenet failed");
        fault
    }
}

pub struct Reply {
    pub status: StatusCode,
    pub body: Bytes,
}

/// A reply whose body is still to come. It counts as a connection until it is dropped.
pub struct OpenReply {
    pub response: Response,
    timeout: Duration,
    _permits: [OwnedSemaphorePermit; 2],
}

impl OpenReply {
    pub fn into_stream(self) -> ByteStream {
        let next = async |mut reply: Self| {
            let chunk = timeout(reply.timeout, reply.response.chunk()).await;
            let chunk = chunk.map_err(|_| Fault::TimedOut.unavailable())?;
            let chunk = chunk.map_err(|error| Fault::from(error).unavailable())?;
            Ok(chunk.map(|chunk| (chunk, reply)))
        };
        stream::try_unfold(self, next).boxed()
    }
}

pub struct Transport {
    base: String,
    /// The base with a final slash, parsed once.
    folder: Url,
    client: Client,
    timeout: Duration,
    connections: Arc<Semaphore>,
    /// A download lasts as long as its receiver likes, so downloads get half of the connections.
    downloads: Arc<Semaphore>,
    overdue_writes: Semaphore,
    health: Arc<Health>,
    pub clock: Clock,
    on_request: Option<Arc<dyn Fn(Duration) + Send + Sync>>,
}

impl Transport {
    pub fn new(settings: Settings) -> Result<Self> {
        let address = Address::parse(&settings.url)?;
        let client = client(&address, &settings)?;
        let connections = settings.connections.clamp(1, Semaphore::MAX_PERMITS);
        let health = Health::new(client.clone(), &address.base, settings.timeout.min(STALL));
        Ok(Self {
            folder: Url::parse(&format!("{}/", address.base)).expect("it was a URL before"),
            base: address.base,
            client,
            timeout: settings.timeout,
            connections: Arc::new(Semaphore::new(connections)),
            downloads: Arc::new(Semaphore::new(connections.div_ceil(2))),
            overdue_writes: Semaphore::new(MOST_OVERDUE_WRITES),
            health: Arc::new(health),
            clock: Clock::default(),
            on_request: settings.on_request,
        })
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    pub fn url(&self, resource: &Resource) -> Result<Url> {
        Ok(self.folder.join(&resource.target()?).expect("a target is an encoded relative path"))
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// Has a probe find out whether sensenet is down.
    pub fn suspect(&self) {
        self.health.suspect();
    }

    pub fn check_health(&self) -> Result<(), Fault> {
        if self.health.is_down() { Err(Fault::Down) } else { Ok(()) }
    }

    /// For a read, which may be broken off at any moment.
    pub async fn exchange(
        &self,
        request: RequestBuilder,
        resource: &Resource,
    ) -> Result<Reply, Fault> {
        let _permit = self.wait_for(&self.connections).await?;
        self.in_time(self.timeout, pin!(self.reply_to(request, resource.reply_limit))).await
    }

    /// For a write. It runs in a task of its own, so that it outlasts its time-out and its caller.
    pub async fn submit(
        self: &Arc<Self>,
        request: RequestBuilder,
        resource: &Resource,
    ) -> Result<Reply, Fault> {
        let permit = self.wait_for(&self.connections).await?;
        let scaled = self.timeout.saturating_mul(resource.time_factor);
        let time_limit = scaled.min(LONGEST_WRITE_TIME).max(self.timeout);
        let (this, reply_limit) = (Arc::clone(self), resource.reply_limit);
        let (sender, outcome) = oneshot::channel();
        tokio::spawn(async move {
            let mut work = pin!(this.reply_to(request, reply_limit));
            let reply = this.in_time(time_limit, &mut work).await;
            let is_overdue = matches!(reply, Err(Fault::TimedOut));
            drop(permit);
            sender.send(reply).ok();
            if is_overdue && let Ok(_slot) = this.overdue_writes.try_acquire() {
                timeout(LONGEST_WRITE_TIME.saturating_sub(time_limit), work).await.ok();
            }
        });
        outcome.await.unwrap_or(Err(Fault::Dropped))
    }

    async fn reply_to(&self, request: RequestBuilder, limit: usize) -> Result<Reply, Fault> {
        let mut response = request.send().await?;
        self.clock.observe_reply(response.headers());
        let (mut chunks, mut size) = (Vec::new(), 0);
        while let Some(chunk) = response.chunk().await? {
            size += chunk.len();
            if size > limit {
                return Err(Fault::ReplyTooLarge);
            }
            chunks.push(chunk);
        }
        let body = if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() };
        Ok(Reply { status: response.status(), body })
    }

    pub async fn open(&self, request: RequestBuilder) -> Result<OpenReply, Fault> {
        let permits =
            [self.wait_for(&self.downloads).await?, self.wait_for(&self.connections).await?];
        let response =
            self.in_time(self.timeout, pin!(async { Ok(request.send().await?) })).await?;
        Ok(OpenReply { response, timeout: self.timeout, _permits: permits })
    }

    async fn wait_for(&self, limit: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Fault> {
        self.check_health()?;
        if let Ok(permit) = Arc::clone(limit).try_acquire_owned() {
            return Ok(permit);
        }
        let queued = Arc::clone(limit).acquire_owned();
        let permit = timeout(self.timeout.min(LONGEST_QUEUE_TIME), queued).await;
        self.check_health()?;
        permit.ok().and_then(Result::ok).ok_or(Fault::Busy)
    }

    async fn in_time<T>(
        &self,
        limit: Duration,
        mut work: impl Future<Output = Result<T, Fault>> + Unpin,
    ) -> Result<T, Fault> {
        let started = Instant::now();
        let mut done = timeout(limit.min(STALL), &mut work).await;
        if done.is_err() {
            self.suspect();
            done = timeout(limit.saturating_sub(STALL), work).await;
        }
        if let Some(on_request) = &self.on_request {
            on_request(started.elapsed());
        }
        done.map_err(|_| Fault::TimedOut)?
    }
}

fn client(address: &Address, settings: &Settings) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("cms-bridge/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry the key to wherever it points.
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        // It ends before the request's own time-out, so that "not sent" can be told.
        .connect_timeout(LONGEST_CONNECT_TIME.min(settings.timeout / 2))
        .pool_idle_timeout(IDLE_TIME);
    if address.is_loopback {
        builder = builder.no_proxy();
    }
    let certificates = settings.ca_pem.as_deref().map(certificates).transpose()?;
    builder = if address.is_https {
        builder.tls_certs_merge(certificates.unwrap_or_default())
    } else {
        // Loading the system's certificates is most of the time that a start takes.
        builder.tls_certs_only([])
    };
    builder.build().map_err(|_| {
        Error::invalid(
            "HTTPS could not be set up. Check sensenet.ca_file, or install the system's CA \
             certificates.",
        )
    })
}

fn certificates(pem: &[u8]) -> Result<Vec<Certificate>> {
    Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::invalid("sensenet.ca_file holds no certificate. Give the CA's, in PEM format.")
    })
}
