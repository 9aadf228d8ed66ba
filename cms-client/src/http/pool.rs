//! The open connections to one CMS.
//!
//! A connection has no task of its own: whoever waits for its reply does its reading and writing.
//! With reqwest's client, a read costs the bridge about 15% more CPU. No redirect is followed,
//! since that would carry the key to wherever it points.

use std::{
    collections::VecDeque,
    future::poll_fn,
    pin::{Pin, pin},
    sync::{Arc, Once, Weak},
    task::{Context, Waker},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use hyper::{
    body::{Body as _, Incoming},
    client::conn::http1,
};
use parking_lot::Mutex;
use reqwest::Body;

use super::{
    Fault, Request,
    connector::{ConnectError, Connector, Socket},
    request::Requests,
};
use crate::tasks::give_way;

/// Well below what Kestrel and common proxies allow. A write on a connection that the other side
/// is just closing would have an unknown outcome.
const IDLE_TIME: Duration = Duration::from_secs(15);
const SWEEP_INTERVAL: Duration = Duration::from_secs(3);

/// Each with the time of its last use, the oldest first.
type Idle = VecDeque<(Instant, Box<Connection>)>;

pub struct Pool {
    pub requests: Requests,
    connector: Connector,
    idle: Mutex<Idle>,
    sweeping: Once,
}

struct Connection {
    sender: http1::SendRequest<Body>,
    /// `None` once it has closed.
    driver: Option<http1::Connection<Box<dyn Socket>, Body>>,
    /// The thread that hears from its socket, and would have to wake any other.
    home: ThreadId,
}

/// A reply whose body is still to come. Dropping it before the end closes its connection.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    connection: Option<Box<Connection>>,
    pool: Arc<Pool>,
}

impl Pool {
    pub fn new(requests: Requests, connector: Connector) -> Self {
        Self { requests, connector, idle: Mutex::default(), sweeping: Once::new() }
    }

    pub async fn send(self: &Arc<Self>, request: Request) -> Result<Response, Fault> {
        let mut request = request.map_err(|error| Fault::NoConnection.caused_by(&error))?;
        give_way().await;
        loop {
            let (mut connection, is_new) = match self.take_idle() {
                Some(connection) => (connection, false),
                None => {
                    let opened = Box::pin(self.open()).await;
                    (opened.map_err(|error| Fault::NoConnection.caused_by(&*error))?, true)
                }
            };
            let sending = connection.sender.try_send_request(request);
            match connection.drive(pin!(sending)).await {
                // A proxy that wants other credentials has passed nothing on.
                Ok(response) if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
                    return Err(Fault::NoConnection);
                }
                Ok(response) => {
                    let (head, body) = response.into_parts();
                    let (connection, pool) = (Some(connection), Arc::clone(self));
                    let (status, headers) = (head.status, head.headers);
                    return Ok(Response { status, headers, body, connection, pool });
                }
                // hyper hands a request back only if it has written none of it.
                Err(mut failure) => match failure.take_message() {
                    Some(unsent) if !is_new => request = unsent,
                    Some(_) => return Err(Fault::NoConnection.caused_by(failure.error())),
                    None => return Err(Fault::Dropped.caused_by(failure.error())),
                },
            }
        }
    }

    fn take_idle(&self) -> Option<Box<Connection>> {
        let mut idle = self.idle.lock();
        close_expired(&mut idle);
        let here = thread::current().id();
        let own = idle.iter().rposition(|(_, connection)| connection.home == here);
        let place = own.or(idle.len().checked_sub(1))?;
        idle.remove(place).map(|(_, connection)| connection)
    }

    async fn open(self: &Arc<Self>) -> Result<Box<Connection>, ConnectError> {
        self.sweeping.call_once(|| drop(tokio::spawn(sweep(Arc::downgrade(self)))));
        let (sender, driver) = http1::handshake(self.connector.connect().await?).await?;
        Ok(Box::new(Connection { sender, driver: Some(driver), home: thread::current().id() }))
    }
}

/// Without it, a quiet bridge would keep its sockets, also those that the CMS has closed.
async fn sweep(pool: Weak<Pool>) {
    while pool.upgrade().map(|pool| close_expired(&mut pool.idle.lock())).is_some() {
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

fn close_expired(idle: &mut Idle) {
    while idle.pop_front_if(|(since, _)| since.elapsed() > IDLE_TIME).is_some() {}
}

impl Connection {
    /// Reads and writes until `work` is done.
    fn drive<T>(&mut self, mut work: impl Future<Output = T> + Unpin) -> impl Future<Output = T> {
        poll_fn(move |context| {
            self.poll(context);
            Pin::new(&mut work).poll(context)
        })
    }

    /// Whatever ends the connection reaches the request or the body as an error.
    fn poll(&mut self, context: &mut Context<'_>) {
        self.driver.take_if(|driver| Pin::new(driver).poll(context).is_ready());
    }
}

impl Response {
    pub fn content_length(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }

    /// The next part of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        while let Some(connection) = &mut self.connection {
            let frame = match self.body.is_end_stream() {
                true => None,
                false => connection.drive(self.body.frame()).await,
            };
            match frame.transpose().map_err(|error| Fault::Dropped.caused_by(&error))? {
                Some(frame) if frame.is_data() => return Ok(frame.into_data().ok()),
                Some(_trailers) => {}
                None => self.release(),
            }
        }
        Ok(None)
    }

    fn release(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        // The connection must not go on to wake the task that used it last.
        connection.poll(&mut Context::from_waker(Waker::noop()));
        if connection.sender.is_ready() {
            self.pool.idle.lock().push_back((Instant::now(), connection));
        }
    }
}
