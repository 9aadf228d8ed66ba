//! A client of an OpenAI-compatible API: chat completions, or Responses.

use std::time::{Duration, SystemTime};

use actix_web::http::header::HttpDate;
use anyhow::{Context, Result, anyhow, bail};
use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};
use rmcp::model::Tool;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{complain, turn::Turn};
use crate::{llm::Format, outbound, settings};

const CHAT_COMPLETIONS: &str = "/chat/completions";
const RESPONSES: &str = "/responses";
const MOST_RETRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TO_CONNECT: Duration = Duration::from_secs(20);
/// A model on a laptop's processor can take minutes over one turn.
const TO_ANSWER: Duration = Duration::from_secs(600);

pub struct Model {
    http: reqwest::Client,
    base: String,
    pub format: Format,
    name: String,
    key: Option<SecretString>,
}

impl Model {
    pub fn new(settings: &settings::Model) -> Result<Self> {
        let url = settings.url.as_ref().context(
            "ask needs a model. Set model.url (CMS_BRIDGE_MODEL__URL) to an OpenAI-compatible API, \
             such as http://127.0.0.1:11434/v1, with model.name and, if it takes one, model.api_key",
        )?;
        let name = settings.name.clone().filter(|name| !name.trim().is_empty()).context(
            "ask needs the model's name, as its server knows it. Set model.name \
             (CMS_BRIDGE_MODEL__NAME)",
        )?;
        let address = url.as_str().trim_end_matches('/');
        let format =
            if address.ends_with(RESPONSES) { Format::OpenaiResponses } else { Format::Openai };
        let base = address.trim_end_matches(route(format)).to_owned();
        let http = outbound::client_for(url).connect_timeout(TO_CONNECT).timeout(TO_ANSWER);
        Ok(Self { http: http.build()?, base, format, name, key: settings.api_key.clone() })
    }

    fn url(&self) -> String {
        format!("{}{}", self.base, route(self.format))
    }

    /// `history` starts with plain messages, which both APIs take.
    pub async fn next_turn(&mut self, history: &[Value], tools: &[&Tool]) -> Result<Turn> {
        let mut reply = self.post_with_retries(history, tools).await?;
        let is_first_turn = history.iter().all(|message| message["role"] != "assistant");
        if self.format == Format::Openai && is_first_turn && reply.points_to_responses() {
            self.format = Format::OpenaiResponses;
            reply = self.post_with_retries(history, tools).await?;
        }
        let Reply { status, wait, mut body } = reply;
        if !status.is_success() {
            let advice = self.advice(status, wait.map(|wait| wait.as_secs()));
            bail!("the model's server answered {status}. {advice}{}", self.server_message(&body));
        }
        Turn::read(self.format, &mut body).unwrap_or_else(|| {
            bail!(
                "{} gave no turn of a model. Check that model.url is an OpenAI-compatible API.{}",
                self.url(),
                self.server_message(&body)
            )
        })
    }

    async fn post_with_retries(&self, history: &[Value], tools: &[&Tool]) -> Result<Reply> {
        let tools = self.format.definitions(tools.iter().copied(), false);
        let body = match self.format {
            // With nothing stored at OpenAI, the reasoning has to travel with the history.
            Format::OpenaiResponses => json!({
                "model": self.name, "input": history, "tools": tools,
                "store": false, "include": ["reasoning.encrypted_content"],
            }),
            _ => json!({"model": self.name, "messages": history, "tools": tools}),
        };
        for retry in 0..MOST_RETRIES {
            let reply = self.post(&body).await?;
            let wait = reply.wait.unwrap_or(Duration::from_secs(1 << retry));
            if !reply.is_rate_limited() || wait > LONGEST_WAIT {
                return Ok(reply);
            }
            complain(format_args!("The model's rate limit is reached. Waiting {wait:.0?}."));
            tokio::time::sleep(wait).await;
        }
        self.post(&body).await
    }

    async fn post(&self, body: &Value) -> Result<Reply> {
        let mut request = self.http.post(self.url()).json(body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let body = response.bytes().await.map_err(|error| self.unreachable(error))?;
        Ok(Reply { status, wait, body: serde_json::from_slice(&body).unwrap_or_default() })
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        anyhow!("no answer came from {} ({cause}). Check model.url, and that it runs", self.url())
    }

    fn advice(&self, status: StatusCode, wait: Option<u64>) -> String {
        match (status.as_u16(), wait) {
            (401 | 403, _) if self.key.is_none() => "It needs a key: set model.api_key.".into(),
            (401 | 403, _) => "It does not accept model.api_key for this model.".into(),
            (404, _) => "Check model.name, and model.url, which mostly ends with /v1.".into(),
            (429, Some(seconds)) => format!("That is its rate limit. Try again in {seconds} s."),
            (429, None) => "Its rate limit or your quota is used up. Try again later.".into(),
            (500.., _) => "Try again later.".into(),
            _ => "Check that the model can call tools. If its context is too small, offer fewer \
                  with --tools."
                .into(),
        }
    }

    /// The server's own error message, without the API key, which some servers repeat.
    fn server_message(&self, body: &Value) -> String {
        let places = [&body["error"]["message"], &body["error"], &body["message"]];
        let Some(words) = places.into_iter().find_map(Value::as_str) else { return String::new() };
        let hide = |words: String, key: &SecretString| words.replace(key.expose_secret(), "***");
        format!(" It says: {:.400}", super::printable(&self.key.iter().fold(words.into(), hide)))
    }
}

struct Reply {
    status: StatusCode,
    wait: Option<Duration>,
    body: Value,
}

impl Reply {
    /// OpenAI also answers 429 when the credit is used up, which waiting does not mend.
    fn is_rate_limited(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            && self.body["error"]["code"] != "insufficient_quota"
    }

    /// OpenAI's newest models refuse tools on chat completions, and name the route to use.
    fn points_to_responses(&self) -> bool {
        let message = self.body["error"]["message"].as_str().unwrap_or_default();
        self.status.is_client_error() && message.contains(RESPONSES)
    }
}

fn route(format: Format) -> &'static str {
    if format == Format::OpenaiResponses { RESPONSES } else { CHAT_COMPLETIONS }
}

/// The header holds seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = SystemTime::from(value.parse::<HttpDate>().ok()?);
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}
