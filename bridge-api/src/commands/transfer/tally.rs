//! The last line of a transfer, which counts what became of its files or items.

use std::{fmt, process::ExitCode};

#[derive(Default)]
pub struct Tally {
    /// What happens to one, as in "would be uploaded".
    pub verb: String,
    pub done: u64,
    pub unchanged: u64,
    pub failed: u64,
    pub skipped: u64,
    /// Further counts, each with its word.
    pub more: Vec<(u64, &'static str)>,
}

impl Tally {
    pub fn new(verb: &str, is_dry_run: bool) -> Self {
        Self {
            verb: format!("{}{verb}", if is_dry_run { "would be " } else { "" }),
            ..Self::default()
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { verb, done, unchanged, failed, skipped, more } = self;
        write!(formatter, "{done} {verb}, {unchanged} unchanged, {failed} failed")?;
        let mut more =
            more.iter().copied().chain([(*skipped, "skipped")]).filter(|(count, _)| *count > 0);
        more.try_for_each(|(count, word)| write!(formatter, ", {count} {word}"))
    }
}
