//! `import`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use mcp_adapter::transfer::{Run, TableOptions, TreeImport};

use super::change::{ChangeFlags, name_remarks};
use crate::{
    commands::{complain, print},
    settings::{Flags, Settings},
};

const NAMED_REMARKS: usize = 20;

#[derive(clap::Args)]
pub struct Import {
    /// A CSV, Excel or JSON Lines file, or a folder that export wrote
    source: PathBuf,
    /// The folder or list that the items go into
    path: String,
    /// For a table: the type of its items. Default: the one that PATH is for
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
    /// For a table: a row updates the item that has the same value in this column
    #[arg(long, value_name = "FIELD")]
    key: Option<String>,
    /// For a table: by header, its field or null, as in '{"Title": "DisplayName", "Notes": null}'
    #[arg(long, value_name = "JSON")]
    columns: Option<String>,
    /// For a table that is not UTF-8, such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// For a table: write the refused rows, with their reasons, to this file
    #[arg(long, value_name = "FILE")]
    errors: Option<PathBuf>,
    /// Go on without the rows or items that are refused
    #[arg(long)]
    skip_errors: bool,
    /// For a tree: let what was closed take on the permissions of its new place
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Import {
    pub async fn run(self, settings: Settings, flags: &Flags) -> Result<ExitCode> {
        let Self {
            source,
            path,
            type_name,
            key,
            columns,
            encoding,
            errors,
            skip_errors,
            open,
            change,
        } = self;
        let is_tree = source.is_dir();
        let is_for_table = [&type_name, &key, &columns, &encoding].iter().any(|it| it.is_some())
            || errors.is_some();
        ensure!(
            !is_tree || !is_for_table,
            "--type, --key, --columns, --encoding and --errors are for a table, not a folder"
        );
        ensure!(is_tree || !open, "--open is for a folder, not a table");
        let real = |path: &PathBuf| path.canonicalize().ok();
        ensure!(
            errors.as_ref().and_then(real).is_none_or(|it| Some(it) != real(&source)),
            "--errors would replace the table itself"
        );
        let columns = columns
            .map(|json| serde_json::from_str(&json))
            .transpose()
            .context("--columns is not a JSON object")?;
        let table = TableOptions {
            parent: path.clone(),
            type_name,
            key,
            columns: columns.unwrap_or_default(),
            encoding,
        };
        let tree = TreeImport { folder: source.clone(), target: path, open };
        let import = async |caller: &_, run| {
            let run = Run { skips_errors: skip_errors, ..run };
            match is_tree {
                true => tree.run(caller, &run).await,
                false => run.import_table(caller, &source, &table, errors.as_deref()).await,
            }
        };
        let ended = change.run(settings, import, |report| report).await?;
        let report = &ended.outcome;
        if report.is_resumed {
            complain("This went on with an earlier run, which had been interrupted.");
        }
        name_remarks("skipped", &report.skipped, NAMED_REMARKS);
        name_remarks("failed", &report.errors, NAMED_REMARKS);
        let mut tally = ended.tally("changed");
        tally.failed = report.errors.len() as u64;
        if let Ok(summary) = &report.summary {
            let counts = summary.counts;
            (tally.done, tally.unchanged, tally.failed, tally.skipped) =
                (counts.changed, counts.unchanged, counts.failed, counts.skipped);
            tally.more = vec![(counts.remaining + counts.unknown, "not done")];
            for edit in summary.edits.iter().filter(|_| change.dry_run && !change.json) {
                print(format_args!("{} × {}", edit.count, edit.edit))?;
            }
        }
        ended.conclude(&report.summary, &tally, flags)
    }
}
