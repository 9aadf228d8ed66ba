//! What to append to a conversation once a turn's calls have run.

use serde_json::{Value, json};

use super::{Format, Outcome, ToolCall};

impl Format {
    pub fn results(self, calls: &[ToolCall], outcomes: Vec<Outcome>) -> Vec<Value> {
        let results = calls.iter().zip(outcomes).map(|(call, outcome)| self.result(call, outcome));
        let results: Vec<Value> = results.collect();
        match self {
            Self::Anthropic if !calls.is_empty() => {
                vec![json!({"role": "user", "content": results})]
            }
            Self::Gemini if !calls.is_empty() => vec![json!({"role": "user", "parts": results})],
            _ => results,
        }
    }

    fn result(self, call: &ToolCall, outcome: Outcome) -> Value {
        let (id, is_error) = (&call.id, outcome.is_err());
        let text = outcome.unwrap_or_else(|problem| problem.to_json());
        match self {
            Self::Openai => json!({"role": "tool", "tool_call_id": id, "content": text}),
            Self::OpenaiResponses => {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            }
            Self::Anthropic => json!({
                "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error,
            }),
            Self::Gemini => {
                let value = serde_json::from_str(&text).unwrap_or(Value::String(text));
                let key = if is_error { "error" } else { "output" };
                let mut response = json!({"name": call.name, "response": {key: value}});
                if let Some(id) = id {
                    response["id"] = id.as_str().into();
                }
                json!({"functionResponse": response})
            }
        }
    }
}
