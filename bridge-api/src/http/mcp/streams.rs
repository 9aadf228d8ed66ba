//! The MCP sessions that stay open, over HTTP+SSE or WebSocket.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::Duration,
};

use actix_web::web::Data;
use futures::{Stream, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tracing::Instrument;
use uuid::Uuid;

use crate::{
    client::{Client, OverLimit, Received},
    http::State,
    mcp::{
        message::Rejection,
        session::{self, Outgoing},
    },
};

const MOST_PER_CALLER: usize = 256;
/// Proxies close a silent connection, and only a write shows that a peer has vanished.
pub const HEARTBEAT: Duration = Duration::from_secs(15);

/// Takes one message or batch at a time.
pub type Inbox = mpsc::Sender<Result<Received, Rejection>>;

/// The open streams by caller and then by id, so that no caller can post to another's stream.
#[derive(Default)]
pub struct Streams(Mutex<HashMap<String, ById>>);

/// Each with the client that opened it.
type ById = HashMap<String, (Client, Inbox)>;

impl Streams {
    /// A stream runs with the rights that it was opened with, so it is gone once those change.
    pub fn inbox(&self, client: &Client, id: &str) -> Option<Inbox> {
        let all = self.0.lock();
        let (opener, inbox) = all.get(client.caller().name())?.get(id)?;
        opener.is_same_as(client).then(|| inbox.clone())
    }

    fn add(&self, client: &Client, id: &str, inbox: Inbox) -> Result<(), OverLimit> {
        let mut all = self.0.lock();
        let own = all.entry(client.caller().name().to_owned()).or_default();
        if own.len() >= MOST_PER_CALLER {
            let detail = format!(
                "You have {MOST_PER_CALLER} streams open, which is the most. Close one, or use \
                 POST /mcp, which needs none."
            );
            return Err(OverLimit { detail, retry_after: Duration::from_secs(1) });
        }
        own.insert(id.to_owned(), (client.clone(), inbox));
        Ok(())
    }

    fn remove(&self, client: &Client, id: &str) {
        if let Entry::Occupied(mut own) = self.0.lock().entry(client.caller().name().to_owned()) {
            own.get_mut().remove(id);
            // A group can have any number of members, so none may leave an entry behind.
            if own.get().is_empty() {
                own.remove();
            }
        }
    }
}

pub struct Opened {
    pub id: String,
    pub inbox: Inbox,
    pub outbox: Outbox,
}

/// What is to be sent to the client. Dropping it ends the session, and cancels its reads.
pub struct Outbox(mpsc::Receiver<Outgoing>);

pub enum Event {
    Message(Outgoing),
    Heartbeat,
}

impl Outbox {
    /// `None` once the session has ended.
    pub async fn next(&mut self) -> Option<Event> {
        match tokio::time::timeout(HEARTBEAT, self.0.recv()).await {
            Ok(message) => message.map(Event::Message),
            Err(_) => Some(Event::Heartbeat),
        }
    }
}

pub fn open(state: Data<State>, client: Client) -> Result<Opened, OverLimit> {
    let id = Uuid::new_v4().simple().to_string();
    let (inbox, received) = mpsc::channel(1);
    let (outgoing, outbox) = mpsc::channel(16);
    state.streams.add(&client, &id, inbox.clone())?;
    let opened = Opened { id: id.clone(), inbox, outbox: Outbox(outbox) };

    let requests = state.requests.clone();
    let serving = async move {
        let batch_limit = state.app.settings.limits.batch_steps;
        session::serve(client.clone(), until_stop(&state, received), outgoing, batch_limit).await;
        state.streams.remove(&client, &id);
    };
    // Counted as a request, so that a stop waits for the answers that the session still owes.
    actix_web::rt::spawn(requests.track_future(serving.in_current_span()));
    Ok(opened)
}

/// Ends when the bridge stops, after the messages that were already accepted.
fn until_stop<T>(state: &State, received: mpsc::Receiver<T>) -> impl Stream<Item = T> {
    stream::unfold(received, async |mut received| {
        let message = match state.stopping.run_until_cancelled(received.recv()).await {
            Some(message) => message,
            None => {
                received.close();
                received.recv().await
            }
        };
        Some((message?, received))
    })
}
