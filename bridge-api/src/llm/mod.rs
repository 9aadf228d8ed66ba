//! The tools in the words of the model APIs: their definitions, a model's calls, and the results.

mod calls;
mod definitions;
mod results;
mod strict;

use std::{fmt, str::FromStr};

use futures::future::join_all;
use mcp_adapter::Problem;
use serde::Serialize;
use utoipa::ToSchema;

pub use calls::ToolCall;

/// A call's result as text, or why it failed.
pub type Outcome = Result<String, Problem>;

/// A model API. `openai` is chat completions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ModelFormat)]
pub enum Format {
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
}

impl Format {
    const ALL: [Self; 4] = [Self::Openai, Self::OpenaiResponses, Self::Anthropic, Self::Gemini];

    pub fn has_strict_form(self) -> bool {
        matches!(self, Self::Openai | Self::OpenaiResponses)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Format {
    type Err = Problem;

    fn from_str(raw: &str) -> Result<Self, Problem> {
        let is_meant = |format: &Self| format.to_string().eq_ignore_ascii_case(raw.trim());
        Self::ALL.into_iter().find(is_meant).ok_or_else(|| {
            let names = Self::ALL.map(|format| format.to_string()).join(", ");
            Problem::invalid_arguments(format!("Name the API with ?format=, one of: {names}."))
        })
    }
}

/// Runs one turn's calls. Consecutive calls that `may_overlap`, which must be reads, run at once.
/// Any other runs alone, so each call sees the writes before it and none after it.
pub async fn run_turn(
    calls: &[ToolCall],
    may_overlap: impl Fn(&ToolCall) -> bool,
    run: impl AsyncFn(&ToolCall) -> Outcome,
) -> Vec<Outcome> {
    let mut outcomes = Vec::with_capacity(calls.len());
    for together in calls.chunk_by(|a, b| may_overlap(a) && may_overlap(b)) {
        outcomes.extend(join_all(together.iter().map(|call| run(call))).await);
    }
    outcomes
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use serde_json::Value;

    use super::*;

    #[tokio::test]
    async fn reads_overlap_and_writes_stand_alone() {
        let calls = ["r1", "r2", "w1", "w2", "r3"].map(|name| ToolCall {
            position: 0,
            id: None,
            name: name.to_owned(),
            arguments: Ok(Value::Null),
        });
        let events = RefCell::new(Vec::new());
        let run = async |call: &ToolCall| {
            events.borrow_mut().push(format!("+{}", call.name));
            tokio::task::yield_now().await;
            events.borrow_mut().push(format!("-{}", call.name));
            Ok(call.name.clone())
        };
        let outcomes = run_turn(&calls, |call| call.name.starts_with('r'), run).await;
        assert_eq!(events.borrow().join(" "), "+r1 +r2 -r1 -r2 +w1 -w1 +w2 -w2 +r3 -r3");
        assert_eq!(outcomes, calls.map(|call| Ok(call.name)));
    }
}
