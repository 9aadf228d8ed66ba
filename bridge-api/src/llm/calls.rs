//! Finds the tool calls in a model's turn.

use mcp_adapter::{Problem, ValueLimit};
use serde_json::Value;

use super::Format;
use crate::input;

pub struct ToolCall {
    /// Its index among the turn's calls.
    pub position: usize,
    /// The call's id, which only Gemini may leave out.
    pub id: Option<String>,
    pub name: String,
    /// A model can write broken JSON. That fails its call, and not the turn.
    pub arguments: Result<Value, Problem>,
}

/// A call's id, name and arguments, each null where it is missing.
type Parts<'a> = [&'a Value; 3];

impl Format {
    pub fn calls_in(self, turn: &Value) -> Result<Vec<ToolCall>, Problem> {
        let found = self.find(turn);
        // A turn in another API's format would look like one without calls, and end the loop.
        let has_calls = |other: &Self| other.find(turn).is_some_and(|calls| !calls.is_empty());
        if !has_calls(&self)
            && let Some(other) = Self::ALL.into_iter().find(has_calls)
        {
            return Err(Problem::invalid_arguments(format!(
                "These calls are not in the format {self}. Send them with ?format={other}."
            )));
        }
        let found = found.ok_or_else(|| {
            Problem::invalid_arguments(format!("With format={self}, send {}.", self.turn()))
        })?;
        let mut limit = ValueLimit::default();
        let read = |(position, parts)| self.read(position, parts, &mut limit);
        found.into_iter().enumerate().map(read).collect()
    }

    fn turn(self) -> &'static str {
        match self {
            Self::Openai => "the assistant message, which is choices[0].message of the response",
            Self::OpenaiResponses => "the output array of the response",
            Self::Anthropic => "the assistant message, an object with role and content",
            Self::Gemini => "the content, which is candidates[0].content of the response",
        }
    }

    /// The turn's calls, or `None` if it is not in this API's format.
    fn find(self, turn: &Value) -> Option<Vec<Parts<'_>>> {
        let is_assistant = turn["role"] == "assistant";
        Some(match self {
            Self::Openai if is_assistant && turn["tool_calls"].is_null() => Vec::new(),
            Self::Openai => objects(&turn["tool_calls"])?
                .map(|call| {
                    [&call["id"], &call["function"]["name"], &call["function"]["arguments"]]
                })
                .collect(),
            Self::OpenaiResponses => objects(turn)?
                .filter(|item| item["type"] == "function_call")
                .map(|call| [&call["call_id"], &call["name"], &call["arguments"]])
                .collect(),
            Self::Anthropic if is_assistant && turn["content"].is_string() => Vec::new(),
            Self::Anthropic => objects(&turn["content"])?
                .filter(|block| block["type"] == "tool_use")
                .map(|call| [&call["id"], &call["name"], &call["input"]])
                .collect(),
            Self::Gemini if turn["role"] == "model" && turn["parts"].is_null() => Vec::new(),
            // Google's Python SDK writes the second spelling.
            Self::Gemini => objects(&turn["parts"])?
                .flat_map(|part| [&part["functionCall"], &part["function_call"]])
                .filter(|call| !call.is_null())
                .map(|call| [&call["id"], &call["name"], &call["args"]])
                .collect(),
        })
    }

    fn read(
        self,
        position: usize,
        [id, name, arguments]: Parts,
        limit: &mut ValueLimit,
    ) -> Result<ToolCall, Problem> {
        if !id.is_string() && self != Self::Gemini {
            return Err(Problem::invalid_arguments(format!(
                "Call {position} has no id, so it cannot be answered. Nothing was run. Send the \
                 turn as the API returned it."
            )));
        }
        Ok(ToolCall {
            position,
            id: id.as_str().map(String::from),
            name: name.as_str().unwrap_or_default().to_owned(),
            arguments: match arguments {
                Value::String(json) => input::screened_arguments(json, limit),
                decoded => Ok(decoded.clone()),
            },
        })
    }
}

fn objects(list: &Value) -> Option<impl Iterator<Item = &Value>> {
    list.as_array().filter(|entries| entries.iter().all(Value::is_object)).map(|all| all.iter())
}
