//! A client of an OpenAI-compatible chat completions API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{StatusCode, header::RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    llm::{Format, ToolCall},
    settings,
};

const ROUTE: &str = "/chat/completions";
const TO_CONNECT: Duration = Duration::from_secs(20);
/// A model on a laptop's processor can take minutes over one turn.
const TO_ANSWER: Duration = Duration::from_secs(600);

pub struct Model {
    http: reqwest::Client,
    url: String,
    name: String,
    key: Option<SecretString>,
}

pub struct Turn {
    /// As it goes back to the model.
    pub message: Value,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub is_cut_off: bool,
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
        let base = url.as_str().trim_end_matches('/').trim_end_matches(ROUTE);
        let http = reqwest::Client::builder().connect_timeout(TO_CONNECT).timeout(TO_ANSWER);
        let (url, key) = (format!("{base}{ROUTE}"), settings.api_key.clone());
        Ok(Self { http: http.build()?, url, name, key })
    }

    pub async fn next_turn(&self, messages: &[Value], tools: &[Value]) -> Result<Turn> {
        let body = json!({"model": self.name, "messages": messages, "tools": tools});
        let mut request = self.http.post(&self.url).json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        let wait = response.headers().get(RETRY_AFTER);
        let wait = wait.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let body = response.bytes().await.map_err(|error| self.unreachable(error))?;
        let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
        if !status.is_success() {
            let advice = self.advice(status, wait);
            bail!("the model's server answered {status}. {advice}{}", self.own_words(&body));
        }
        match body.pointer_mut("/choices/0").filter(|choice| choice["message"].is_object()) {
            Some(choice) => Turn::read(choice),
            None => bail!(
                "{} gave no chat completion. Check that model.url is an OpenAI-compatible API.{}",
                self.url,
                self.own_words(&body)
            ),
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        anyhow!("no answer came from {} ({cause}). Check model.url, and that it runs", self.url)
    }

    fn advice(&self, status: StatusCode, wait: Option<u32>) -> String {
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

    /// What the server says went wrong. Some repeat the key there.
    fn own_words(&self, body: &Value) -> String {
        let places = [&body["error"]["message"], &body["error"], &body["message"]];
        let Some(words) = places.into_iter().find_map(Value::as_str) else { return String::new() };
        let hide = |words: String, key: &SecretString| words.replace(key.expose_secret(), "***");
        format!(" It says: {:.400}", super::printable(&self.key.iter().fold(words.into(), hide)))
    }
}

impl Turn {
    fn read(choice: &mut Value) -> Result<Self> {
        let mut message = choice["message"].take();
        message["role"] = "assistant".into();
        // Some servers give no ids, and the results need them.
        for call in
            calls_of(&mut message).filter(|call| call["id"].as_str().is_none_or(str::is_empty))
        {
            call["id"] = uuid::Uuid::new_v4().simple().to_string().into();
        }
        let calls = Format::Openai.calls_in(&message).map_err(|_| {
            anyhow!("the model's tool calls are not in OpenAI's form. Check model.url")
        })?;
        // Servers parse the history's arguments again, and would refuse it for a broken call.
        for (sent, call) in calls_of(&mut message).zip(&calls) {
            if !matches!(call.arguments, Ok(Value::Object(_))) {
                sent["function"] = json!({"name": call.name, "arguments": "{}"});
            }
        }
        let text = match &message["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => content.as_str().or(message["refusal"].as_str()).unwrap_or("").to_owned(),
        };
        Ok(Self { message, text, calls, is_cut_off: choice["finish_reason"] == "length" })
    }
}

fn calls_of(message: &mut Value) -> impl Iterator<Item = &mut Value> {
    let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
    calls.into_iter().flatten().filter(|call| call.is_object())
}
