//! Stands before a live CMS, and spoils one chosen write.

use std::sync::{Arc, Mutex};

use actix_web::{HttpRequest, HttpResponse, http::StatusCode};
use bytes::Bytes;
use tokio::sync::Notify;

use crate::support::{Sensenet, StandIn};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The request arrives, and the connection breaks.
    AnswerDropped,
    /// The request arrives, and no answer ever comes.
    AnswerHeld,
    /// The request arrives, and a gateway answers 500.
    AnswerReplaced,
    /// The request does not arrive, and a gateway answers 500.
    RequestRefused,
    /// The request does not arrive, and no answer ever comes.
    RequestHeld,
}

#[derive(Default)]
struct State {
    /// The number of the write to spoil, from 0.
    plan: Option<(usize, Fault)>,
    writes: Vec<String>,
    requests: usize,
}

pub struct FaultProxy {
    server: StandIn,
    state: Arc<Mutex<State>>,
    struck: Arc<Notify>,
}

impl FaultProxy {
    pub fn start() -> Self {
        Self::to(Sensenet::from_environment().url)
    }

    pub fn to(upstream: String) -> Self {
        let (state, struck) = (Arc::<Mutex<State>>::default(), Arc::new(Notify::new()));
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let shared = (Arc::clone(&state), Arc::clone(&struck), upstream, http);
        let server = StandIn::start(move |request, body| {
            let (state, struck, upstream, http) = shared.clone();
            async move {
                let fault = note(&state, &request, &body);
                let mut answer = HttpResponse::InternalServerError().body("Bad gateway");
                if !matches!(fault, Some(Fault::RequestRefused | Fault::RequestHeld)) {
                    let real = forward(&http, &upstream, &request, body).await;
                    answer = if fault.is_none() { real } else { answer };
                }
                if fault.is_some() {
                    struck.notify_waiters();
                }
                match fault {
                    Some(Fault::AnswerHeld | Fault::RequestHeld) => std::future::pending().await,
                    Some(Fault::AnswerDropped) => {
                        let broken = futures::stream::iter([Err::<Bytes, _>(
                            std::io::Error::other("dropped"),
                        )]);
                        HttpResponse::Ok().streaming(broken)
                    }
                    _ => answer,
                }
            }
        });
        Self { server, state, struck }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn requests(&self) -> usize {
        self.state.lock().unwrap().requests
    }

    /// Counts writes from now on. The future ends when the fault has struck.
    pub fn spoil(&self, write: usize, fault: Fault) -> impl Future<Output = ()> {
        *self.state.lock().unwrap() = State { plan: Some((write, fault)), ..State::default() };
        self.struck.notified()
    }

    /// Spoils nothing more. Gives how often the spoiled write was sent, which is 0 if none was.
    pub fn stop(&self) -> usize {
        let State { plan, writes, .. } = std::mem::take(&mut *self.state.lock().unwrap());
        let spoiled = plan.and_then(|(index, _)| writes.get(index));
        writes.iter().filter(|write| Some(*write) == spoiled).count()
    }
}

fn note(state: &Mutex<State>, request: &HttpRequest, body: &[u8]) -> Option<Fault> {
    state.lock().unwrap().requests += 1;
    if request.method() == "GET"
        || request.path().rsplit('/').next().is_some_and(|action| action.starts_with("Get"))
    {
        return None;
    }
    // A form's boundary is random, so a piece of a file is told by its range and size.
    let content = match serde_json::from_slice::<serde_json::Value>(body) {
        Ok(json) => json.to_string(),
        Err(_) => format!("{:?} {}", request.headers().get("content-range"), body.len()),
    };
    let mut state = state.lock().unwrap();
    state.writes.push(format!("{} {} {content}", request.method(), request.uri()));
    state.plan.filter(|(index, _)| index + 1 == state.writes.len()).map(|(_, fault)| fault)
}

async fn forward(
    http: &reqwest::Client,
    upstream: &str,
    request: &HttpRequest,
    body: Bytes,
) -> HttpResponse {
    let mut onward = http.request(
        request.method().as_str().parse().unwrap(),
        format!("{upstream}{}", request.uri()),
    );
    for name in [
        "apikey",
        "authorization",
        "x-http-method-override",
        "content-type",
        "content-range",
        "content-disposition",
    ] {
        onward = request
            .headers()
            .get(name)
            .into_iter()
            .fold(onward, |onward, value| onward.header(name, value.as_bytes()));
    }
    let reply = onward.body(body).send().await.unwrap();
    let mut answer = HttpResponse::build(StatusCode::from_u16(reply.status().as_u16()).unwrap());
    for name in ["content-type", "x-wp-total"] {
        if let Some(value) = reply.headers().get(name) {
            answer.insert_header((name, value.as_bytes()));
        }
    }
    answer.body(reply.bytes().await.unwrap())
}
