//! Reads a model's turn from a response of either OpenAI API.

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use crate::llm::{Format, ToolCall};

pub struct Turn {
    /// As they go back to the model with the next request.
    pub items: Vec<Value>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub is_cut_off: bool,
}

impl Turn {
    /// `None` if `body` is no response of this API.
    pub fn read(format: Format, body: &mut Value) -> Option<Result<Self>> {
        if format == Format::OpenaiResponses {
            let is_turn = body["output"].is_array() && body["status"] != "failed";
            return is_turn.then(|| Self::of_response(body));
        }
        let choice = body.pointer_mut("/choices/0").filter(|it| it["message"].is_object())?;
        Some(Self::of_choice(choice))
    }

    fn of_response(response: &Value) -> Result<Self> {
        let calls = calls_in(Format::OpenaiResponses, &response["output"])?;
        // All of the output goes back, since a call is refused without the reasoning before it.
        let mut items = response["output"].as_array().cloned().unwrap_or_default();
        let sent_calls = items.iter_mut().filter(|item| item["type"] == "function_call");
        for (sent, _) in sent_calls.zip(&calls).filter(|(_, call)| is_broken(call)) {
            sent["arguments"] = "{}".into();
        }
        let messages = items.iter().filter(|item| item["type"] == "message");
        let parts = messages.filter_map(|message| message["content"].as_array()).flatten();
        let text = parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()));
        let text = text.collect();
        Ok(Self { items, text, calls, is_cut_off: response["status"] == "incomplete" })
    }

    fn of_choice(choice: &mut Value) -> Result<Self> {
        let mut message = choice["message"].take();
        message["role"] = "assistant".into();
        // Some servers give no ids, and the results need them.
        for call in
            calls_of(&mut message).filter(|call| call["id"].as_str().is_none_or(str::is_empty))
        {
            call["id"] = uuid::Uuid::new_v4().simple().to_string().into();
        }
        let calls = calls_in(Format::Openai, &message)?;
        for (sent, call) in calls_of(&mut message).zip(&calls).filter(|(_, call)| is_broken(call)) {
            sent["function"] = json!({"name": call.name, "arguments": "{}"});
        }
        let text = match &message["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => content.as_str().or(message["refusal"].as_str()).unwrap_or("").to_owned(),
        };
        Ok(Self {
            items: vec![message],
            text,
            calls,
            is_cut_off: choice["finish_reason"] == "length",
        })
    }
}

fn calls_in(format: Format, turn: &Value) -> Result<Vec<ToolCall>> {
    let calls = format.calls_in(turn);
    calls.map_err(|_| anyhow!("the model's tool calls are not in OpenAI's form. Check model.url"))
}

/// Servers parse the history's arguments again, and would refuse it for such a call.
fn is_broken(call: &ToolCall) -> bool {
    !matches!(call.arguments, Ok(Value::Object(_)))
}

fn calls_of(message: &mut Value) -> impl Iterator<Item = &mut Value> {
    let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
    calls.into_iter().flatten().filter(|call| call.is_object())
}
