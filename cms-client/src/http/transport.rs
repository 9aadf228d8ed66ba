//! One HTTP exchange, within the connection limit and the time-out.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::{StreamExt, stream};
use reqwest::{
    Certificate, Client, Method, RequestBuilder, Response, StatusCode, Url, header::HeaderMap,
    redirect,
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use super::{
    Clock, Fault, Product, Settings, address::Address, health::Health, is_gateway_failure,
};
use crate::{ByteStream, Error, Result};

/// Past this, a request is slow enough to ask whether the CMS answers at all.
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

const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(40))
    .with_max_times(2)
    .with_jitter();

/// What one write may take.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub reply_bytes: usize,
    /// How many times the usual time-out.
    pub time_factor: u32,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A reply whose body is still to come. It counts as a connection until it is dropped.
pub struct OpenReply {
    pub response: Response,
    product: &'static Product,
    timeout: Duration,
    _permits: [OwnedSemaphorePermit; 2],
}

impl OpenReply {
    pub fn into_stream(self) -> ByteStream {
        let next = async |mut reply: Self| {
            let chunk = timeout(reply.timeout, reply.response.chunk()).await;
            let chunk = chunk.map_err(|_| Fault::TimedOut.unavailable(reply.product))?;
            let chunk = chunk.map_err(|error| Fault::from(error).unavailable(reply.product))?;
            Ok(chunk.map(|chunk| (chunk, reply)))
        };
        stream::try_unfold(self, next).boxed()
    }
}

pub struct Transport {
    product: &'static Product,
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
    pub fn new(product: &'static Product, settings: Settings) -> Result<Self> {
        let address = Address::parse(&settings.url, product)?;
        let client = client(&address, &settings, product.section)?;
        let connections = settings.connections.clamp(1, Semaphore::MAX_PERMITS);
        let health =
            Health::new(client.clone(), product, &address.base, settings.timeout.min(STALL));
        Ok(Self {
            product,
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

    /// `target` is an encoded path, with any query.
    pub fn url(&self, target: &str) -> Url {
        self.folder.join(target).expect("an encoded path can follow any base")
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// Has a probe find out whether the CMS is down.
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
        reply_bytes: usize,
    ) -> Result<Reply, Fault> {
        let _permit = self.wait_for(&self.connections).await?;
        self.in_time(self.timeout, pin!(self.reply_to(request, reply_bytes))).await
    }

    /// Tries a read again where the failure lay on the way. After a time-out, the CMS may still be
    /// working, and a second request would only add to its load.
    pub async fn repeat<T, Attempt: Future<Output = Result<T, Fault>>>(
        &self,
        attempt: impl Fn() -> Attempt,
        status: fn(&T) -> StatusCode,
    ) -> Result<T> {
        let checked = || async {
            let reply = attempt().await?;
            match status(&reply) {
                status if is_gateway_failure(status) => Err(Fault::Gateway(status.as_u16())),
                _ => Ok(reply),
            }
        };
        let may_pass =
            |it: &Fault| matches!(it, Fault::NoConnection | Fault::Dropped | Fault::Gateway(_));
        checked.retry(BACK_OFF).when(may_pass).await.map_err(|fault| {
            self.suspect();
            fault.unavailable(self.product)
        })
    }

    /// For a write. It runs in a task of its own, so that it outlasts its time-out and its caller.
    pub async fn submit(
        self: &Arc<Self>,
        request: RequestBuilder,
        bounds: Bounds,
    ) -> Result<Reply> {
        self.outlast(request, bounds).await.map_err(|fault| {
            self.suspect();
            fault.of_write(self.product)
        })
    }

    async fn outlast(
        self: &Arc<Self>,
        request: RequestBuilder,
        bounds: Bounds,
    ) -> Result<Reply, Fault> {
        let permit = self.wait_for(&self.connections).await?;
        let scaled = self.timeout.saturating_mul(bounds.time_factor);
        let time_limit = scaled.min(LONGEST_WRITE_TIME).max(self.timeout);
        let (this, reply_limit) = (Arc::clone(self), bounds.reply_bytes);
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
        Ok(Reply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    pub async fn open(&self, request: RequestBuilder) -> Result<OpenReply, Fault> {
        let permits =
            [self.wait_for(&self.downloads).await?, self.wait_for(&self.connections).await?];
        let response =
            self.in_time(self.timeout, pin!(async { Ok(request.send().await?) })).await?;
        Ok(OpenReply { response, product: self.product, timeout: self.timeout, _permits: permits })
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

fn client(address: &Address, settings: &Settings, section: &str) -> Result<Client> {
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
    let certificates =
        settings.ca_pem.as_deref().map(|pem| certificates(pem, section)).transpose()?;
    builder = if address.is_https {
        builder.tls_certs_merge(certificates.unwrap_or_default())
    } else {
        // Loading the system's certificates is most of the time that a start takes.
        builder.tls_certs_only([])
    };
    builder.build().map_err(|_| {
        Error::invalid(format!(
            "HTTPS could not be set up. Check {section}.ca_file, or install the system's CA \
             certificates."
        ))
    })
}

fn certificates(pem: &[u8], section: &str) -> Result<Vec<Certificate>> {
    Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::invalid(format!(
            "{section}.ca_file holds no certificate. Give the CA's, in PEM format."
        ))
    })
}
