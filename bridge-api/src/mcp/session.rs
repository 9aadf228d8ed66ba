//! One MCP session over any pair of message streams.
//!
//! It stands between the transport and rmcp for what rmcp leaves out: an answer to a broken
//! message, batches, the caller's limits, and an answer to every request before the session ends.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use futures::{Stream, StreamExt, channel::mpsc as to_rmcp};
use mcp_adapter::{Hold, McpServer, Problem};
use rmcp::{
    ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, RequestId, ServerJsonRpcMessage,
    },
};
use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot};

use super::message::{self, Rejection};
use crate::client::Client;

/// Past this, the transport is not read until something has been answered.
const MOST_UNANSWERED: usize = 256;

/// Serves until `incoming` has ended and all of it is answered, or `outgoing` is closed. An entry
/// of `incoming` is one message or batch, or the reason why the transport did not take it.
pub async fn serve(
    client: Client,
    incoming: impl Stream<Item = Result<Bytes, Problem>>,
    outgoing: mpsc::Sender<String>,
    batch_limit: usize,
) {
    let (requests, rmcp_input) = to_rmcp::unbounded();
    let (rmcp_output, replies) = to_rmcp::channel::<ServerJsonRpcMessage>(16);
    let server = McpServer::new(client.caller().clone());
    let (awaited, settled) = Default::default();
    let session = Session { client, requests, outgoing, awaited, settled, batch_limit };

    let serving = async {
        if let Ok(running) = server.serve((rmcp_output, rmcp_input)).await {
            running.waiting().await.ok();
        }
    };
    let delivering = replies.for_each(|reply| session.deliver(reply));
    let reading = incoming.for_each_concurrent(MOST_UNANSWERED, async |received| {
        if let Some(answer) = session.answer(received).await {
            session.outgoing.send(answer).await.ok();
        }
    });
    let rmcp = async {
        tokio::join!(serving, delivering);
        // What rmcp said last, such as why it ends the session, is still to be passed on.
        session.requests.close_channel();
        session.awaited().clear();
        std::future::pending().await
    };
    tokio::select! {
        () = reading => {}
        () = rmcp => {}
        () = session.outgoing.closed() => {}
    }
}

struct Session {
    client: Client,
    requests: to_rmcp::UnboundedSender<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<String>,
    awaited: Mutex<HashMap<RequestId, oneshot::Sender<String>>>,
    /// Told whenever an id is free again.
    settled: Notify,
    batch_limit: usize,
}

impl Session {
    async fn answer(&self, received: Result<Bytes, Problem>) -> Option<String> {
        let received = received.map_err(|problem| Rejection::of(None, &problem));
        let messages = match received.and_then(|bytes| message::json(&bytes)) {
            Ok(Value::Array(messages)) => messages,
            Ok(message) => return self.exchange(message).await,
            Err(rejection) => return Some(rejection.0),
        };
        if let Err(rejection) = message::check_batch(&messages, self.batch_limit) {
            return Some(rejection.0);
        }
        let mut answers = Vec::new();
        for message in messages {
            answers.extend(self.exchange(message).await);
        }
        message::batch_answer(&answers)
    }

    async fn exchange(&self, mut sent: Value) -> Option<String> {
        let message = match message::read(&mut sent) {
            Ok(message) => message,
            Err(rejection) => return Some(rejection.0),
        };
        drop(sent);
        match &message {
            ClientJsonRpcMessage::Request(request) => {
                let id = request.id.clone();
                let answer = self.request(&id, message).await;
                answer.unwrap_or_else(|problem| Some(Rejection::of(Some(&id), &problem).0))
            }
            ClientJsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.awaited().remove(id);
                }
                self.requests.unbounded_send(message).ok();
                None
            }
            // The bridge asks nothing of a client, so there is nothing that these could answer.
            ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_) => None,
        }
    }

    /// A request that was cancelled has no answer.
    async fn request(
        &self,
        id: &RequestId,
        mut request: ClientJsonRpcMessage,
    ) -> Result<Option<String>, Problem> {
        self.client.charge(1)?;
        let mut answer = self.expect(id).await;
        let answered = async {
            let turn: Hold = tokio::select! {
                turn = self.client.turn() => Arc::new(turn?),
                _ = &mut answer => return Ok(None),
            };
            // A write outlives a cancellation and its session, so it takes its turn along.
            if let ClientJsonRpcMessage::Request(request) = &mut request
                && let ClientRequest::CallToolRequest(call) = &mut request.request
            {
                call.extensions.insert(Arc::clone(&turn));
            }
            self.requests.unbounded_send(request).map_err(|_| {
                Problem::invalid_arguments("The MCP session did not start. Connect again.")
            })?;
            Ok(answer.await.ok())
        };
        let answered: Result<_, Problem> = answered.await;
        if answered.is_err() {
            self.awaited().remove(id);
        }
        self.settled.notify_waiters();
        answered
    }

    /// Scripts use one id for every request. Such requests take turns.
    async fn expect(&self, id: &RequestId) -> oneshot::Receiver<String> {
        loop {
            let settled = self.settled.notified();
            if let Entry::Vacant(free) = self.awaited().entry(id.clone()) {
                let (sender, receiver) = oneshot::channel();
                free.insert(sender);
                return receiver;
            }
            settled.await;
        }
    }

    async fn deliver(&self, reply: ServerJsonRpcMessage) {
        let Ok(text) = serde_json::to_string(&reply) else { return };
        let id = match &reply {
            ServerJsonRpcMessage::Response(response) => Some(&response.id),
            ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        match id {
            Some(id) => drop(self.awaited().remove(id).map(|asker| asker.send(text))),
            None => drop(self.outgoing.send(text).await),
        }
    }

    fn awaited(&self) -> MutexGuard<'_, HashMap<RequestId, oneshot::Sender<String>>> {
        self.awaited.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
