//! `upload`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use mcp_adapter::transfer::{self, Action, Fate, Uploaded};

use super::change::{ChangeFlags, name_remarks};
use crate::{
    commands::{complain, print},
    settings::{Flags, Settings},
};

#[derive(clap::Args)]
pub struct Upload {
    /// A file or folder on this machine
    local: PathBuf,
    /// Where it goes, such as /Root/Content/Team/Documents. Missing folders are made
    path: String,
    /// Replace files whose bytes differ, unless they were edited in the CMS since the last upload
    #[arg(long)]
    overwrite: bool,
    /// Also replace files that were edited in the CMS, and with --delete, trash them
    #[arg(long)]
    force: bool,
    /// Follow renames and deletions: move or trash what an earlier upload sent and is gone here
    #[arg(long)]
    delete: bool,
    /// Leave out what matches, such as '*.tmp' or 'drafts/'. Can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Also send hidden files and folders, such as .env and .git
    #[arg(long)]
    hidden: bool,
    /// With --overwrite and the admin role, also replace files too large for undo
    #[arg(long)]
    permanent: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Upload {
    pub async fn run(self, settings: Settings, flags: &Flags) -> Result<ExitCode> {
        let Self {
            local,
            path: target,
            overwrite,
            force,
            delete,
            exclude,
            hidden,
            permanent,
            change,
        } = self;
        let own = [settings.data_dir.clone()].into_iter().chain(flags.config.clone()).collect();
        let upload = transfer::Upload {
            local,
            target,
            overwrite,
            force,
            permanent,
            delete,
            hidden,
            exclude,
            own,
        };
        let ended = change
            .run(settings, async |caller, run| upload.run(caller, &run).await, |it| &mut it.report)
            .await?;
        let Uploaded { report, steps, resumed } = &ended.outcome;
        if let Some(earlier) = resumed {
            let id = earlier.change_id.as_deref().unwrap_or_default();
            complain(format_args!(
                "An interrupted run was finished first, as the change {id} of {} steps.",
                earlier.counts.changed
            ));
        }
        name_remarks("skipped", &report.skipped, usize::MAX);
        name_remarks("failed", &report.errors, usize::MAX);

        let (mut tally, mut moved, mut trashed, mut not_done) = (ended.tally("uploaded"), 0, 0, 0);
        tally.skipped = report.skipped.len() as u64;
        for ((action, label), fate) in steps.iter().zip(&report.fates) {
            let (count, verb) = match (fate, action) {
                (Fate::Failed, _) => (&mut tally.failed, None),
                (Fate::Skipped, _) | (_, Action::Prepare) => continue,
                (Fate::Unchanged, _) => (&mut tally.unchanged, None),
                (Fate::NotDone, _) => (&mut not_done, None),
                (Fate::Changed, Action::Send) => (&mut tally.done, Some(tally.verb.as_str())),
                (Fate::Changed, Action::Move) => (&mut moved, Some("would be moved")),
                (Fate::Changed, Action::Trash) => (&mut trashed, Some("would be trashed")),
            };
            *count += 1;
            if let Some(verb) = verb.filter(|_| change.dry_run && !change.json) {
                print(format_args!("{verb}: {label}"))?;
            }
        }
        tally.more = vec![(moved, "moved"), (trashed, "trashed"), (not_done, "not done")];
        let is_idle =
            report.summary.as_ref().is_ok_and(|it| it.change_id.is_none() && it.counts.failed == 0);
        match resumed.clone().filter(|it| is_idle && it.counts.failed == 0) {
            Some(earlier) => ended.conclude(&Ok(earlier), &tally, flags),
            None => ended.conclude(&report.summary, &tally, flags),
        }
    }
}
