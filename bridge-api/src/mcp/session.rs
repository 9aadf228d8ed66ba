//! One MCP session over any pair of message streams.
//!
//! It stands between the transport and rmcp for what rmcp leaves out: an answer to a broken
//! message, batches, the caller's limits, and an answer to every request before the session ends.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use bytes::Bytes;
use futures::{Stream, StreamExt, channel::mpsc as to_rmcp, stream};
use mcp_adapter::{Hold, McpServer, Problem};
use parking_lot::Mutex;
use rmcp::{
    ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, RequestId, ServerJsonRpcMessage,
    },
};
use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::message::{self, Rejection};
use crate::{
    capacity::Reservation,
    client::{Client, Received},
};

/// With this many requests unanswered, the transport is not read until one is answered.
const MOST_UNANSWERED: usize = 256;

/// A message for the client. Drop it only once it has been sent.
pub struct Outgoing {
    pub json: Bytes,
    pub reservation: Arc<Reservation>,
}

impl From<String> for Outgoing {
    fn from(json: String) -> Self {
        Self { json: json.into(), reservation: Arc::default() }
    }
}

/// Makes a whole message an entry of a session's `incoming`.
pub async fn receive(
    client: &Client,
    message: Bytes,
    reservation: Reservation,
) -> Result<Received, Rejection> {
    let received = client.receive(message.clone(), reservation).await;
    received.map_err(|problem| Rejection::of_unparsed(&message, &problem))
}

/// Serves until `incoming` has ended and all of it is answered, or `outgoing` is closed. An entry
/// of `incoming` is one message or batch, or the reason why the transport did not take it.
pub async fn serve(
    client: Client,
    incoming: impl Stream<Item = Result<Received, Rejection>>,
    outgoing: mpsc::Sender<Outgoing>,
    batch_limit: usize,
) {
    let (requests, rmcp_input) = to_rmcp::unbounded();
    let (rmcp_output, replies) = to_rmcp::channel::<ServerJsonRpcMessage>(16);
    let (questions, asked) = mpsc::channel(16);
    let server = McpServer::new(client.caller().clone()).asking(questions);
    let (awaited, settled, answers) = Default::default();
    let session = Session { client, requests, outgoing, awaited, settled, answers, batch_limit };
    let input_ended = CancellationToken::new();
    let end = stream::once(async { input_ended.cancel() }).filter_map(async |()| None);

    let serving = async {
        if let Ok(running) = server.serve((rmcp_output, rmcp_input)).await {
            running.waiting().await.ok();
        }
    };
    let delivering = replies.for_each(|reply| session.deliver(reply));
    let reading = incoming.chain(end).for_each_concurrent(MOST_UNANSWERED, async |received| {
        if let Some(answer) = session.answer(received).await {
            session.outgoing.send(answer).await.ok();
        }
    });
    let rmcp = async {
        tokio::join!(serving, delivering);
        // What rmcp said last, such as why it ends the session, is still to be passed on.
        session.requests.close_channel();
        session.awaited.lock().clear();
        std::future::pending().await
    };
    tokio::select! {
        () = reading => {}
        () = rmcp => {}
        () = session.pass_questions(asked, &input_ended) => {}
        () = session.outgoing.closed() => {}
    }
}

struct Session {
    client: Client,
    requests: to_rmcp::UnboundedSender<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Outgoing>,
    awaited: Mutex<HashMap<RequestId, oneshot::Sender<String>>>,
    /// Notified whenever a request's id is free again.
    settled: Notify,
    /// The user's answers that are being stored.
    answers: TaskTracker,
    batch_limit: usize,
}

impl Session {
    /// Once no answer can come, it closes `asked`, which ends the calls that wait for one.
    async fn pass_questions(&self, mut asked: mpsc::Receiver<String>, ended: &CancellationToken) {
        while let Some(Some(question)) = ended.run_until_cancelled(asked.recv()).await {
            self.outgoing.send(question.into()).await.ok();
        }
        self.answers.close();
        self.answers.wait().await;
        drop(asked);
        std::future::pending().await
    }

    async fn answer(&self, received: Result<Received, Rejection>) -> Option<Outgoing> {
        let (sent, reservation) = match self.prepare(received).await {
            Ok(prepared) => prepared,
            Err(rejection) => return Some(rejection.0.into()),
        };
        let exchange = async |sent| self.exchange(sent, &reservation).await.map(Bytes::from);
        let json = match sent {
            Value::Array(messages) => message::answer_batch(messages, exchange).await,
            message => exchange(message).await,
        };
        Some(Outgoing { json: json?, reservation })
    }

    async fn prepare(
        &self,
        received: Result<Received, Rejection>,
    ) -> Result<(Value, Arc<Reservation>), Rejection> {
        let Received { json, reservation } = received?;
        let sent = message::json(&json)?;
        drop(json);
        match &sent {
            Value::Array(messages) => message::check_batch(messages, self.batch_limit)?,
            // A cancellation or an answer must not wait behind the calls that it is to end.
            _ if sent.get("id").is_none() || self.client.caller().is_answer(&sent) => {
                return Ok((sent, Arc::new(reservation)));
            }
            _ => {}
        }
        match self.client.reserve_answer(reservation, message::expected_answer(&sent)).await {
            Ok(reservation) => Ok((sent, reservation)),
            Err(refusal) => Err(Rejection::of(message::id_of(&sent).as_ref(), &refusal.into())),
        }
    }

    async fn exchange(&self, mut sent: Value, reservation: &Arc<Reservation>) -> Option<String> {
        let caller = self.client.caller();
        if caller.is_answer(&sent) {
            // JSON-RPC has no way to refuse a response.
            self.answers.track_future(Box::pin(caller.take_answer(&sent))).await.ok();
            return None;
        }
        let message = match message::read(&mut sent) {
            Ok(message) => message,
            Err(rejection) => return Some(rejection.0),
        };
        drop(sent);
        match &message {
            ClientJsonRpcMessage::Request(request) => {
                let id = request.id.clone();
                let answer = self.request(&id, message, reservation).await;
                answer.unwrap_or_else(|problem| Some(Rejection::of(Some(&id), &problem).0))
            }
            ClientJsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.awaited.lock().remove(id);
                }
                self.requests.unbounded_send(message).ok();
                None
            }
            // rmcp asks nothing of a client, so there is nothing that these could answer.
            ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_) => None,
        }
    }

    /// A request that was cancelled has no answer.
    async fn request(
        &self,
        id: &RequestId,
        mut request: ClientJsonRpcMessage,
        reservation: &Arc<Reservation>,
    ) -> Result<Option<String>, Problem> {
        self.client.charge(1)?;
        let mut answer = self.expect(id).await;
        let answered = async {
            let turn: Hold = tokio::select! {
                turn = self.client.turn(reservation) => turn?,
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
            self.awaited.lock().remove(id);
        }
        self.settled.notify_waiters();
        answered
    }

    /// Registers a request's id. Scripts often reuse one id, so this waits until it is free.
    async fn expect(&self, id: &RequestId) -> oneshot::Receiver<String> {
        loop {
            let settled = self.settled.notified();
            if let Entry::Vacant(free) = self.awaited.lock().entry(id.clone()) {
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
            Some(id) => drop(self.awaited.lock().remove(id).map(|asker| asker.send(text))),
            None => drop(self.outgoing.send(text.into()).await),
        }
    }
}
