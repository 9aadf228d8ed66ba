//! Brings a folder in the CMS in line with a local one, as one change.

mod comparison;
mod exclusions;
mod listing;
mod memory;
mod steps;

use std::path::{Path, PathBuf};

use change_engine::{Intent, NamedIntent, Set};
use cms_client::RepoPath;
use futures::{StreamExt, stream};
use serde_json::json;

pub use self::steps::Action;
use self::{
    exclusions::Exclusions,
    listing::Listing,
    memory::Memory,
    steps::{Planner, Step, Work},
};
use super::{
    disk::at,
    run::{Fate, Report, Run},
};
use crate::{
    Caller, Result, Status, boxed, registry,
    shapes::Summary,
    tools::{LocalBytes, UPLOAD, UploadStep, toolbox},
};

const FILES_READ_AT_ONCE: usize = 4;

#[derive(serde::Serialize)]
pub struct Upload {
    #[serde(skip)]
    pub local: PathBuf,
    pub target: String,
    pub overwrite: bool,
    pub force: bool,
    pub permanent: bool,
    pub delete: bool,
    pub hidden: bool,
    pub exclude: Vec<String>,
    /// The bridge's own settings and data, which are never sent.
    #[serde(skip)]
    pub own: Vec<PathBuf>,
}

pub struct Uploaded {
    /// Its remarks name local files.
    pub report: Report,
    /// For each of the report's fates, what the step was for and what it was about.
    pub steps: Vec<(Action, String)>,
    /// The change of an interrupted run, which was finished first.
    pub resumed: Option<Summary>,
}

impl Upload {
    #[boxed]
    pub async fn run(&self, caller: &Caller, run: &Run) -> Result<Uploaded> {
        caller.tool("write_file")?;
        let run = Run { skips_errors: true, ..run.clone() };
        let real = self.local.canonicalize().map_err(at(&self.local))?;
        let memory = Memory::open(&caller.bridge.options.data_dir, caller.scope().repository())?;
        let (source, mut resumed) = (source_of(&real, &self.target.parse()?), None);
        loop {
            let (mut steps, note) = (Vec::new(), format!("Upload to {}", self.target));
            let intents = Box::pin(self.intents(caller, &run, &memory, &source, &mut steps));
            // With other flags it is other work, since an upload compares before it sends.
            let command = [json!([real.to_string_lossy(), self]), json!(null)];
            let report = run.write(caller, UPLOAD, note, command, intents).await?;
            if let Ok(Summary { change_id: Some(id), .. }) = &report.summary {
                memory.add_change(id, &source)?;
                memory.catch_up(caller).await?;
            }
            match report.summary {
                // The folder may have changed since that run.
                Ok(summary) if report.is_resumed && summary.status != Status::Pending => {
                    resumed = Some(summary)
                }
                _ => return Ok(Uploaded::new(report, steps, resumed)),
            }
        }
    }

    async fn intents(
        &self,
        caller: &Caller,
        run: &Run,
        memory: &Memory,
        source: &str,
        labels: &mut Vec<(Action, String, RepoPath)>,
    ) -> Result<(Set, usize)> {
        let exclusions = Exclusions::new(&self.local, self.hidden, &self.own, &self.exclude)?;
        let (listing, top) =
            Listing::of(caller.scope(), &self.local, &self.target, &exclusions).await?;
        caller.actor.limits().check_set_size(listing.entries.len())?;
        memory.catch_up(caller).await?;
        let known = &memory.within(&top)?;
        let (steps, lookahead, learnt) = Default::default();
        let mut planner = Planner { caller, upload: self, source, known, steps, lookahead, learnt };
        planner.plan(listing, &top, &exclusions).await?;
        let Planner { mut steps, lookahead, learnt, .. } = planner;
        if !run.dry_run {
            memory.learn(learnt)?;
        }
        labels.extend(
            steps.iter_mut().map(|it| (it.action, std::mem::take(&mut it.label), it.path.clone())),
        );
        let (caller, is_proposed, count) = (caller.clone(), run.is_proposed(caller), steps.len());
        let intents =
            stream::iter(steps).map(move |step| intent(caller.clone(), step, is_proposed));
        Ok((Set::new(intents.buffered(FILES_READ_AT_ONCE).map(Ok), lookahead, usize::MAX), count))
    }
}

async fn intent(caller: Caller, Step { path, work, .. }: Step, is_proposed: bool) -> NamedIntent {
    let own = |step: UploadStep| Box::new(step) as Box<dyn Intent>;
    let named = match work {
        Work::Own(step) => NamedIntent::new(UPLOAD, Ok(own(step))),
        Work::Send(mut step, file) => {
            let read = LocalBytes::read(&caller, &file, is_proposed).await.map(|read| {
                if let UploadStep::File { bytes, .. } = &mut step {
                    *bytes = read;
                }
                own(step)
            });
            NamedIntent::new(UPLOAD, read)
        }
        Work::Tool(tool, arguments) => {
            let toolbox = toolbox(&caller, registry::handlers());
            NamedIntent::new(tool, toolbox.intent(&caller.actor, tool, arguments, None).await)
        }
        Work::Unchanged => NamedIntent::unchanged(),
        Work::Skipped(reason) => NamedIntent::skipped("", reason),
        Work::Failed(problem) => NamedIntent::new(UPLOAD, Err(*problem)),
    };
    named.about(path)
}

/// What tells this upload's files from those of others. The upload of one file or subfolder to its
/// usual place belongs to the upload of the whole folder.
fn source_of(real: &Path, target: &RepoPath) -> String {
    let (mut local, mut target) = (real, target.clone());
    let is_named = |local: &Path, name: &str| {
        local
            .file_name()
            .is_some_and(|own| own.to_string_lossy().to_lowercase() == name.to_lowercase())
    };
    if real.is_file() && !is_named(real, target.name()) {
        local = real.parent().unwrap_or(real);
    }
    while let Some(above) =
        local.parent().zip(target.parent()).filter(|_| is_named(local, target.name()))
    {
        (local, target) = above;
    }
    json!([local.to_string_lossy(), target.key()]).to_string()
}

impl Uploaded {
    fn new(
        mut report: Report,
        steps: Vec<(Action, String, RepoPath)>,
        resumed: Option<Summary>,
    ) -> Self {
        let has_failed = |(step, fate): &(&(Action, _, _), &Fate)| {
            step.0 == Action::Prepare && **fate == Fate::Failed
        };
        let failed: std::collections::HashSet<_> =
            steps.iter().zip(&report.fates).filter(has_failed).map(|(it, _)| &it.2).collect();
        // What was to go into a folder that could not be made has no reason of its own.
        report.errors.retain(|error| {
            let path = error.index.map(|index| &steps[index].2).and_then(RepoPath::parent);
            !std::iter::successors(path, RepoPath::parent).any(|folder| failed.contains(&folder))
        });
        for remark in report.errors.iter_mut().chain(&mut report.skipped) {
            remark.index.inspect(|index| remark.label.clone_from(&steps[*index].1));
        }
        Self {
            report,
            steps: steps.into_iter().map(|(action, label, _)| (action, label)).collect(),
            resumed,
        }
    }
}
