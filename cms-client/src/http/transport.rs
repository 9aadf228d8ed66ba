//! One HTTP exchange, within the connection limit and the time-out.

use std::{
    mem,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderMap, Method, StatusCode, request::Builder};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use super::{
    Clock, Fault, Product, Request, Settings,
    address::Address,
    connector::Connector,
    health::Health,
    is_gateway_failure,
    pool::{Pool, Response},
    request::Requests,
};
use crate::{ByteStream, Result};

/// Past this, a request is slow enough to ask whether the CMS answers at all.
const STALL: Duration = Duration::from_secs(3);
const LONGEST_QUEUE_TIME: Duration = Duration::from_secs(5);

/// How long the connection of a write stays open, whether or not anyone waits for the answer.
/// sensenet cancels a save when its client hangs up, perhaps between storing and indexing it.
const LONGEST_WRITE_TIME: Duration = Duration::from_secs(300);
/// The most connections that are kept open so, past their time-out.
const MOST_OVERDUE_WRITES: usize = 128;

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
            let chunk = chunk.map_err(|fault| fault.unavailable(reply.product))?;
            Ok(chunk.map(|chunk| (chunk, reply)))
        };
        stream::try_unfold(self, next).boxed()
    }
}

pub struct Transport {
    product: &'static Product,
    base: String,
    pool: Arc<Pool>,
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
        let connector = Connector::new(&address, &settings, product.section)?;
        let pool = Arc::new(Pool::new(Requests::new(product, &address, &connector), connector));
        let connections = settings.connections.clamp(1, Semaphore::MAX_PERMITS);
        let probe_timeout = settings.timeout.min(STALL);
        let health = Health::new(product, Arc::clone(&pool), probe_timeout);
        Ok(Self {
            product,
            base: address.base(),
            pool,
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

    /// See [`Requests::to`].
    pub fn request(&self, method: Method, target: &str) -> Builder {
        self.pool.requests.to(method, target)
    }

    /// Has a probe find out whether the CMS is down.
    pub fn suspect(&self) {
        self.health.suspect();
    }

    pub fn check_health(&self) -> Result<(), Fault> {
        if self.health.is_down() { Err(Fault::Down) } else { Ok(()) }
    }

    /// For a read, which may be broken off at any moment.
    pub async fn exchange(&self, request: Request, reply_bytes: usize) -> Result<Reply, Fault> {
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
    pub async fn submit(self: &Arc<Self>, request: Request, bounds: Bounds) -> Result<Reply> {
        self.outlast(request, bounds).await.map_err(|fault| {
            self.suspect();
            fault.of_write(self.product)
        })
    }

    async fn outlast(self: &Arc<Self>, request: Request, bounds: Bounds) -> Result<Reply, Fault> {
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

    async fn reply_to(&self, request: Request, limit: usize) -> Result<Reply, Fault> {
        let mut response = self.pool.send(request).await?;
        self.clock.observe_reply(&response.headers);
        // Most replies come in one part, which needs no copy.
        let (mut body, mut joined) = (response.chunk().await?.unwrap_or_default(), Vec::new());
        while joined.len() + body.len() <= limit
            && let Some(chunk) = response.chunk().await?
        {
            joined.extend_from_slice(&mem::replace(&mut body, chunk));
        }
        if joined.len() + body.len() > limit {
            return Err(Fault::ReplyTooLarge);
        }
        if !joined.is_empty() {
            joined.extend_from_slice(&body);
            body = joined.into();
        }
        Ok(Reply { status: response.status, headers: response.headers, body })
    }

    pub async fn open(&self, request: Request) -> Result<OpenReply, Fault> {
        let permits =
            [self.wait_for(&self.downloads).await?, self.wait_for(&self.connections).await?];
        let response = self.in_time(self.timeout, pin!(self.pool.send(request))).await?;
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
