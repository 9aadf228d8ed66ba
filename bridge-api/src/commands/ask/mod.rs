//! `ask`: a language model answers a question with the tools.
//!
//! The answer and the list of changes go to standard output, and the calls to standard error.

mod ledger;
mod model;
mod server;
mod toolbox;
mod turn;

use std::{num::NonZeroU32, process::ExitCode};

use anyhow::{Result, bail, ensure};
use mcp_adapter::{Caller, McpServer, Writes};
use rmcp::ServerHandler;
use serde_json::{Value, json};
use url::Url;

use super::{as_local_caller, complain, print};
use crate::{
    llm::{self, Outcome, ToolCall},
    settings::{Flags, Settings, parse_address},
};
use ledger::Ledger;
use model::Model;
use toolbox::Toolbox;

#[derive(clap::Args)]
pub struct Ask {
    /// What the model is to find out or do
    question: String,
    /// Also offer the tools that write
    #[arg(long)]
    write: bool,
    /// Offer only these tools
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tools: Vec<String>,
    /// Stop after this many turns of the model
    #[arg(long, value_name = "N", default_value = "10")]
    max_steps: NonZeroU32,
    /// Add the tools of this MCP server (Streamable HTTP); can be repeated
    #[arg(long = "server", value_name = "URL", value_parser = parse_address)]
    servers: Vec<Url>,
}

impl Ask {
    pub async fn run(self, settings: Settings, flags: &Flags) -> Result<ExitCode> {
        ensure!(!self.question.trim().is_empty(), "the question is empty");
        let mut model = Model::new(&settings.model)?;
        let ledger = Ledger::default();
        let outcome = as_local_caller(settings, async |caller| {
            let toolbox = Toolbox::fill(&caller, &self).await?;
            let answer = self.converse(&caller, &mut model, &toolbox, &ledger).await;
            toolbox.close().await;
            print(printable(answer?.trim()))?;
            Ok(ExitCode::SUCCESS)
        })
        .await;
        // The changes are listed after a failure or Ctrl-C too, since they were still made.
        if let Some(report) = ledger.report(&flags.repeated()?) {
            print(format_args!("\n{}", printable(&report)))?;
        } else if self.write {
            complain("Nothing was changed.");
        }
        outcome
    }

    async fn converse(
        &self,
        caller: &Caller,
        model: &mut Model,
        toolbox: &Toolbox,
        ledger: &Ledger,
    ) -> Result<String> {
        let tools: Vec<_> = toolbox.definitions().collect();
        let mut messages = vec![
            json!({"role": "system", "content": self.briefing(caller)}),
            json!({"role": "user", "content": self.question}),
        ];
        for _ in 0..self.max_steps.get() {
            let turn = model.next_turn(&messages, &tools).await?;
            if turn.calls.is_empty() {
                ensure!(!turn.text.trim().is_empty(), "the model gave an empty answer");
                if turn.is_cut_off {
                    complain("The answer is cut off: the model reached its limit on length.");
                }
                return Ok(turn.text);
            }
            if !turn.text.trim().is_empty() {
                complain(printable(turn.text.trim()));
            }
            let run = async |call: &ToolCall| run_and_show(toolbox, ledger, call).await;
            let outcomes =
                llm::run_turn(&turn.calls, |call| toolbox.is_read(&call.name), run).await;
            messages.extend(turn.items);
            messages.extend(model.format.results(&turn.calls, outcomes));
        }
        bail!(
            "the model had no answer after {} steps. Allow more with --max-steps, or ask for less",
            self.max_steps
        )
    }

    fn briefing(&self, caller: &Caller) -> String {
        let rules = McpServer::new(caller.clone()).get_info().instructions.unwrap_or_default();
        let roots: Vec<String> = caller.roots().iter().map(ToString::to_string).collect();
        let rights = if self.write && caller.writes() != Writes::Direct {
            "The user cannot reply, so do what was asked without asking back. Your writes are only \
             proposed, so do not say that they are done. Put those that build on one another in \
             one apply_changes."
        } else if self.write {
            "The user cannot reply, so do what was asked without asking back."
        } else {
            "You can only read. If a change is wanted, say that it takes the flag --write."
        };
        let (roots, now) = (roots.join(", "), jiff::Timestamp::now());
        format!("{rules}\nThe content is under {roots}. It is now {now:.0}. {rights}")
    }
}

async fn run_and_show(toolbox: &Toolbox, ledger: &Ledger, call: &ToolCall) -> Outcome {
    let arguments = match &call.arguments {
        Ok(arguments) => without_passwords(arguments).to_string(),
        Err(_) => "(not JSON)".to_owned(),
    };
    complain(printable(&format!("> {:.64} {arguments:.300}", call.name)));
    let outcome = toolbox.run(call, ledger).await;
    if let Err(problem) = &outcome {
        complain(printable(&format!("  {:.64} failed: {:.300}", call.name, problem.detail)));
    }
    outcome
}

/// Text from a model or a CMS must not be able to steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !"\n\t".contains(character), "")
}

fn without_passwords(arguments: &Value) -> Value {
    match arguments {
        Value::Object(members) => {
            let member = |(name, value): (&String, _)| {
                let is_secret = name.eq_ignore_ascii_case("password");
                (name.clone(), if is_secret { "***".into() } else { without_passwords(value) })
            };
            members.iter().map(member).collect()
        }
        Value::Array(entries) => entries.iter().map(without_passwords).collect(),
        // The bridge also takes an object or a list that was sent as a string.
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            match serde_json::from_str(text) {
                Ok(inner) => without_passwords(&inner),
                Err(_) if text.to_lowercase().contains("password") => "***".into(),
                Err(_) => arguments.clone(),
            }
        }
        other => other.clone(),
    }
}
