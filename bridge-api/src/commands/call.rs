//! `call`: one tool, with no server.

use std::{
    io::{self, IsTerminal, Read},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result};
use mcp_adapter::{CallOptions, Problem, ValueLimit};
use serde_json::Value;

use super::{
    INTERRUPTED, complain, print,
    progress::Bar,
    stopping::{cancel_on_ctrl_c, halting},
};
use crate::{
    capacity::most_values,
    input,
    settings::Settings,
    signals::{Stop, stop_signal},
    startup::{App, Door},
};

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
        let app = App::start(settings, Door::Terminal).await?;
        let outcome = self.call(&app, arguments, stop_signal()?).await;
        app.bridge.finish().await;
        let (json, is_stopped) = match outcome {
            (Some(Ok(json)), is_stopped) => (json, is_stopped),
            (Some(Err(problem)), false) => return Ok(failed(&problem)),
            (outcome, _) => {
                outcome.and_then(Result::err).as_ref().map(failed);
                return Ok(ExitCode::from(INTERRUPTED));
            }
        };
        let result: Value = serde_json::from_str(&json)?;
        if io::stdout().is_terminal() {
            print(format_args!("{result:#}"))?;
        } else {
            print(&json)?;
        }
        let is_write = app.local_caller().tool(&self.tool).is_ok_and(|tool| tool.takes("dryRun"));
        let failures =
            [&result["failed"], &result["counts"]["failed"], &result["counts"]["unknown"]];
        let has_failed = failures.iter().any(|count| count.as_u64() > Some(0))
            || result["status"] == "cancelled";
        Ok(match is_stopped {
            true => ExitCode::from(INTERRUPTED),
            false if is_write && has_failed => ExitCode::FAILURE,
            false => ExitCode::SUCCESS,
        })
    }

    /// Gives the call's outcome if it has one, and whether a signal stopped it.
    async fn call(
        &self,
        app: &App,
        arguments: Value,
        stop: impl Future<Output = Stop>,
    ) -> (Option<Result<String, Problem>>, bool) {
        let (caller, bar) = (app.local_caller(), Bar::new());
        let is_read = arguments["dryRun"] == true
            || caller.tool(&self.tool).is_ok_and(|it| it.is_read_only());
        let options =
            CallOptions { progress: Some(bar.progress()), is_command: true, ..Default::default() };
        let call = async { Ok(caller.call_with(&self.tool, arguments, options).await?.json) };
        if is_read {
            return tokio::select! {
                outcome = call => (Some(outcome), false),
                _ = stop => (None, true),
            };
        }
        let (mut outcome, signal) = halting(app, stop, call).await;
        let json = outcome.as_ref().ok().filter(|_| signal.is_some());
        if let Some(mut summary) = json.and_then(|json| serde_json::from_str(json).ok()) {
            let cancelled = cancel_on_ctrl_c(&caller, signal, &mut summary).await;
            outcome = cancelled.map(|()| serde_json::json!(summary).to_string());
        }
        (Some(outcome), signal.is_some())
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
