//! `call`: one tool, with no server.

use std::{
    io::{self, IsTerminal, Read},
    path::Path,
    pin::pin,
    process::ExitCode,
};

use anyhow::{Context, Result};
use mcp_adapter::{CallOptions, Problem, ValueLimit};
use serde_json::Value;

use super::{INTERRUPTED, complain, print, progress::Bar};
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

    /// Gives the call's outcome if it has one, and whether a signal stopped it. Ctrl-C cancels a set
    /// write. After SIGTERM, the same command carries it on.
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
        let mut call =
            pin!(async { Ok(caller.call_with(&self.tool, arguments, options).await?.json) });
        let signal = tokio::select! {
            outcome = &mut call => return (Some(outcome), false),
            signal = stop => signal,
        };
        if is_read {
            return (None, true);
        }
        app.bridge.halt_sets();
        let outcome = call.await;
        let result: Value =
            outcome.as_ref().ok().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        match result["changeId"]
            .as_str()
            .filter(|_| signal == Stop::Interrupt && result["status"] == "pending")
        {
            Some(id) => {
                (Some(caller.cancel(id).await.map(|it| serde_json::json!(it).to_string())), true)
            }
            None => (Some(outcome), true),
        }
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
