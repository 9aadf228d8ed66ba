//! `call`: one tool, with no server.

use std::{
    io::{self, IsTerminal, Read},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result};
use mcp_adapter::{Problem, ValueLimit, shapes::BatchResult};
use serde_json::Value;

use super::{as_local_caller, complain, print};
use crate::{capacity::most_values, input, settings::Settings};

#[derive(clap::Args)]
pub struct CallTool {
    /// The tool's name, as `tools` lists it
    tool: String,
    /// The arguments: JSON, @FILE, or - for standard input
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
}

impl CallTool {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let arguments = match self.read_arguments(&settings) {
            Ok(arguments) => arguments,
            Err(problem) => return Ok(failed(&problem)),
        };
        as_local_caller(settings, async |caller| {
            let json = match caller.call(&self.tool, arguments).await {
                Ok(reply) => reply.json,
                Err(problem) => return Ok(failed(&problem)),
            };
            if io::stdout().is_terminal() {
                print(format_args!("{:#}", serde_json::from_str::<Value>(&json)?))?;
            } else {
                print(&json)?;
            }
            let has_failed_steps =
                serde_json::from_str(&json).is_ok_and(|batch: BatchResult| batch.failed > 0);
            Ok(if has_failed_steps { ExitCode::FAILURE } else { ExitCode::SUCCESS })
        })
        .await
    }

    fn read_arguments(&self, settings: &Settings) -> Result<Value, Problem> {
        let raw = self.arguments.as_deref().unwrap_or_default();
        let text = match raw.strip_prefix('@') {
            Some(file) => input::read_text(Path::new(file)),
            None if raw == "-" => read_input().context("Standard input cannot be read"),
            None => Ok(raw.to_owned()),
        };
        let text = text.map_err(|error| Problem::invalid_arguments(format!("{error:#}.")))?;
        input::screened_arguments(&text, &mut ValueLimit::new(most_values(settings)))
    }
}

fn read_input() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    input::text(&bytes)
}

fn failed(problem: &Problem) -> ExitCode {
    complain(problem.to_json());
    ExitCode::FAILURE
}
