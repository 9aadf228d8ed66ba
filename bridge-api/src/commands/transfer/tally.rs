//! The progress bar of a transfer, and the count of what became of its files.

use std::{fmt::Display, process::ExitCode};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use mcp_adapter::{Code, Problem};

use crate::commands::{complain, print};

pub enum Outcome {
    Copied,
    Unchanged,
}

pub struct Tally {
    /// On standard error, and only if that is a terminal.
    pub bar: ProgressBar,
    verb: &'static str,
    is_dry_run: bool,
    /// Whether the files that are counted as copied are so only if the transfer gets to its end.
    pub is_all_or_nothing: bool,
    bytes_done: u64,
    copied: u64,
    unchanged: u64,
    failed: u64,
    skipped: u64,
}

impl Tally {
    /// `verb` is what happens to a file, as in "uploaded".
    pub fn new(verb: &'static str, is_dry_run: bool, bytes: u64) -> Result<Self> {
        let style = "{bar:30} {bytes}/{total_bytes} {bytes_per_sec} {wide_msg}";
        let bar = ProgressBar::new(bytes).with_style(ProgressStyle::with_template(style)?);
        Ok(Self {
            bar,
            verb,
            is_dry_run,
            is_all_or_nothing: false,
            bytes_done: 0,
            copied: 0,
            unchanged: 0,
            failed: 0,
            skipped: 0,
        })
    }

    /// Records what became of a file. An error means that the whole transfer must stop.
    pub fn count(&mut self, file: impl Display, size: u64, outcome: Result<Outcome>) -> Result<()> {
        self.bytes_done += size;
        self.bar.set_position(self.bytes_done);
        match outcome {
            Ok(Outcome::Unchanged) => self.unchanged += 1,
            Ok(Outcome::Copied) => {
                self.copied += 1;
                if self.is_dry_run {
                    self.bar.suspend(|| print(format_args!("would be {}: {file}", self.verb)))?;
                }
            }
            Err(error) => self.fail(file, error)?,
        }
        Ok(())
    }

    pub fn fail(&mut self, what: impl Display, error: anyhow::Error) -> Result<()> {
        self.failed += 1;
        let code = error.downcast_ref::<Problem>().map(|problem| problem.code);
        if matches!(code, Some(Code::CmsUnavailable | Code::JournalUnavailable)) {
            if !self.is_all_or_nothing {
                self.finish()?;
            }
            return Err(error.context(format!("stopped at {what}. Run it again to go on")));
        }
        self.note(format_args!("failed: {what}: {error:#}"));
        Ok(())
    }

    pub fn skip(&mut self, what: impl Display, reason: impl Display) {
        self.skipped += 1;
        self.note(format_args!("skipped: {what}: {reason}"));
    }

    fn note(&self, line: impl Display) {
        self.bar.suspend(|| complain(line));
    }

    pub fn finish(&self) -> Result<ExitCode> {
        self.bar.finish_and_clear();
        let Self { verb, copied, unchanged, failed, skipped, .. } = self;
        let skipped = if *skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let mood = if self.is_dry_run { "would be " } else { "" };
        print(format_args!(
            "{copied} {mood}{verb}, {unchanged} unchanged, {failed} failed{skipped}"
        ))?;
        Ok(if *failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
