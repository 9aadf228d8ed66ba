//! The value of each API's `tools` parameter.

use rmcp::model::Tool;
use serde_json::{Value, json};

use super::{Format, strict};

impl Format {
    pub fn definitions<'a>(
        self,
        tools: impl Iterator<Item = &'a Tool>,
        is_strict: bool,
    ) -> Vec<Value> {
        let definitions: Vec<Value> = tools.map(|tool| self.definition(tool, is_strict)).collect();
        if self == Self::Gemini && !definitions.is_empty() {
            return vec![json!({"functionDeclarations": definitions})];
        }
        definitions
    }

    fn definition(self, tool: &Tool, is_strict: bool) -> Value {
        let (name, description) = (&tool.name, tool.description.as_deref().unwrap_or_default());
        let mut schema = json!(tool.input_schema);
        if is_strict {
            strict::close(&mut schema);
        }
        match self {
            Self::Openai => json!({"type": "function", "function": {
                "name": name, "description": description, "parameters": schema, "strict": is_strict,
            }}),
            Self::OpenaiResponses => json!({
                "type": "function",
                "name": name, "description": description, "parameters": schema, "strict": is_strict,
            }),
            Self::Anthropic => {
                json!({"name": name, "description": description, "input_schema": schema})
            }
            Self::Gemini => {
                json!({"name": name, "description": description, "parametersJsonSchema": schema})
            }
        }
    }
}
