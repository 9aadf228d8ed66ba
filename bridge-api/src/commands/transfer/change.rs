//! What `upload` and `import` share: each run is one change.

use std::process::ExitCode;

use anyhow::Result;
use mcp_adapter::{
    Caller, Status,
    shapes::Summary,
    transfer::{Remark, Report, Run},
};

use super::tally::Tally;
use crate::{
    commands::{
        INTERRUPTED, complain, print,
        progress::Bar,
        quoted,
        stopping::{cancel_on_ctrl_c, halting},
    },
    settings::{Flags, Settings},
    signals::stop_signal,
    startup::{App, Door},
};

#[derive(Clone, Copy, clap::Args)]
pub struct ChangeFlags {
    /// Check all, say what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Write nothing until someone approves it
    #[arg(long)]
    propose: bool,
    /// Print the change's summary as JSON
    #[arg(long)]
    pub json: bool,
}

/// A change that has ended, or was stopped.
pub struct Ended<T> {
    pub outcome: T,
    is_stopped: bool,
    is_proposed: bool,
    flags: ChangeFlags,
}

impl ChangeFlags {
    /// `report` finds the report in what `work` gives.
    pub async fn run<T>(
        self,
        settings: Settings,
        work: impl AsyncFnOnce(&Caller, Run) -> mcp_adapter::Result<T>,
        report: fn(&mut T) -> &mut Report,
    ) -> Result<Ended<T>> {
        let app = App::start(settings, Door::Terminal).await?;
        let (caller, bar) = (app.local_caller(), Bar::new());
        let run = Run {
            dry_run: self.dry_run,
            propose: self.propose,
            progress: Some(bar.progress()),
            ..Run::default()
        };
        let is_proposed = run.is_proposed(&caller);
        let (mut outcome, signal) = halting(&app, stop_signal()?, work(&caller, run)).await;
        let cancelled = match outcome.as_mut().map(|it| &mut report(it).summary) {
            Ok(Ok(summary)) => cancel_on_ctrl_c(&caller, signal, summary).await,
            _ => Ok(()),
        };
        app.bridge.finish().await;
        cancelled?;

        Ok(Ended { outcome: outcome?, is_stopped: signal.is_some(), is_proposed, flags: self })
    }
}

impl<T> Ended<T> {
    /// An empty tally that counts with `verb`, or with "proposed" for a proposal.
    pub fn tally(&self, verb: &str) -> Tally {
        Tally::new(if self.is_proposed { "proposed" } else { verb }, self.flags.dry_run)
    }

    /// Prints how it ended: `tally` for people, or with `--json`, the summary.
    pub fn conclude(
        &self,
        summary: &mcp_adapter::Result<Summary>,
        tally: &Tally,
        flags: &Flags,
    ) -> Result<ExitCode> {
        let failure = if self.is_stopped { ExitCode::from(INTERRUPTED) } else { ExitCode::FAILURE };
        let summary = match summary {
            Ok(summary) => summary,
            Err(problem) => {
                if self.flags.json {
                    print(problem.to_json())?;
                }
                match &problem.items {
                    Some(_) => complain(format_args!(
                        "error: {} would be refused, so nothing was written. Mend that, or add --skip-errors to go on without.",
                        tally.failed
                    )),
                    None => complain(format_args!("error: {problem}")),
                }
                return Ok(failure);
            }
        };
        if self.flags.json { print(serde_json::json!(summary)) } else { print(tally) }?;
        if let Some(id) = &summary.change_id {
            let flags = quoted(&flags.repeated()?);
            match summary.status {
                Status::Proposed => {
                    let line = format!(
                        "Nothing is written until someone approves it: cms-bridge review approve {id}{flags}"
                    );
                    if self.flags.json { complain(line) } else { print(line)? }
                }
                Status::Pending => complain("It was stopped. Run the same command to go on."),
                _ if summary.counts.changed > 0 => {
                    let why = summary
                        .why_not_undoable
                        .as_ref()
                        .map(|it| format!(" (not all, since {it})"));
                    let why = why.unwrap_or_default();
                    complain(format_args!(
                        r#"To take it back{why}: cms-bridge call undo_change '{{"changeId": "{id}"}}'{flags}"#
                    ));
                }
                _ => {}
            }
        }
        let counts = summary.counts;
        let is_whole = !self.is_stopped && counts.failed + counts.unknown + counts.remaining == 0;
        Ok(if is_whole { tally.exit_code() } else { failure })
    }
}

/// Names up to `most` of them on standard error.
pub fn name_remarks(word: &str, remarks: &[Remark], most: usize) {
    for Remark { label, text, .. } in remarks.iter().take(most) {
        complain(format_args!("{word}: {label}: {text}"));
    }
    if remarks.len() > most {
        complain(format_args!("{word}: {} more", remarks.len() - most));
    }
}
