//! Runs a command's intents as one set write, and tells what became of each.

use std::sync::Arc;

use change_engine::{Set, Verdict, Work, WriteRequest, Written};
use cms_client::Digest;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;

use super::wording::{for_command, with_flags};
use crate::{
    Caller, Problem, Progress, Result, Status, Writes, registry,
    shapes::{Skipped, Summary},
    tools::toolbox,
};

/// How a command wants its change made.
#[derive(Clone, Default)]
pub struct Run {
    pub dry_run: bool,
    pub propose: bool,
    pub skips_errors: bool,
    pub progress: Option<Progress>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// In a dry run or a proposal, it would be.
    Changed,
    Unchanged,
    Skipped,
    Failed,
    /// Its step has not run, or has had no answer.
    NotDone,
}

/// Why something has failed, or was passed over.
pub struct Remark {
    /// Of its intent, unless that was planned by an earlier run.
    pub index: Option<usize>,
    pub label: String,
    pub text: String,
}

pub struct Report {
    pub summary: Result<Summary>,
    /// Whether it is the change of an earlier run of the command, which had been interrupted.
    pub is_resumed: bool,
    /// For each intent that this run planned.
    pub fates: Vec<Fate>,
    pub errors: Vec<Remark>,
    pub skipped: Vec<Remark>,
}

/// A command's intents, and how many they are.
pub(super) type Intents<'a> = BoxFuture<'a, Result<(Set, usize)>>;

impl Run {
    pub fn is_proposed(&self, caller: &Caller) -> bool {
        self.propose || caller.writes() != Writes::Direct
    }

    /// `command` identifies the command line: first what is written where, and then its options. If a
    /// change of the same command was interrupted, that is carried on, and `intents` is not awaited.
    pub(super) async fn write(
        &self,
        caller: &Caller,
        tool: &str,
        note: String,
        command: [Value; 2],
        intents: Intents<'_>,
    ) -> Result<Report> {
        let toolbox = toolbox(caller, registry::handlers());
        toolbox.may_use(&caller.actor, tool)?;
        let request = WriteRequest {
            tool: tool.to_owned(),
            toolbox,
            dry_run: self.dry_run,
            propose: self.propose,
            key: None,
            expected_plan: None,
            is_confirmed: true,
            note: Some(note),
            progress: self.progress.clone(),
            skips_errors: self.skips_errors,
            wait: None,
            command: Some(
                command
                    .map(|part| Digest::of(format!("{tool} {part}").as_bytes()).sha256)
                    .join(" "),
            ),
        };
        let shared = Arc::new(Mutex::new(Report::new()));
        let work = async {
            shared.lock().is_resumed = false;
            let (set, total) = intents.await?;
            caller.actor.limits().check_set_size(total)?;
            let (report, progress) = (Arc::clone(&shared), self.progress.clone());
            Ok(Work::Set(set.watched(Box::new(move |label, verdict, skipped| {
                let done = report.lock().add(label, verdict, skipped);
                progress.iter().for_each(|tell| tell(done as u64, Some(total as u64)));
            }))))
        };
        let written = caller.actor.write(request, Box::pin(work)).await;
        let mut report = std::mem::replace(&mut *shared.lock(), Report::new());
        report.summary = written.map_err(for_command).and_then(|written| match written {
            Written::Set(summary) => Ok(summary),
            Written::Batch(_) => Err(Problem::fault()),
        });
        report.take_in_outcomes(caller).await?;
        Ok(report)
    }
}

impl Report {
    fn new() -> Self {
        let (fates, errors, skipped) = Default::default();
        Self { summary: Err(Problem::fault()), is_resumed: true, fates, errors, skipped }
    }

    /// Gives how many intents have been planned.
    fn add(&mut self, label: &str, verdict: Verdict, skipped: &[Skipped]) -> usize {
        let index = Some(self.fates.len());
        let remark = |text: &str| Remark { index, label: label.to_owned(), text: with_flags(text) };
        self.skipped.extend(skipped.iter().map(|place| remark(&place.reason)));
        self.fates.push(match verdict {
            Verdict::Planned => Fate::Changed,
            Verdict::Unchanged => Fate::Unchanged,
            Verdict::Skipped => Fate::Skipped,
            Verdict::Refused(problem) => {
                self.errors.push(remark(&problem.detail));
                Fate::Failed
            }
        });
        self.fates.len()
    }

    /// Adds what the journal has on the steps that did not go as they were planned.
    async fn take_in_outcomes(&mut self, caller: &Caller) -> Result<()> {
        let Ok(Summary { change_id: Some(id), status, counts, .. }) = &self.summary else {
            return Ok(());
        };
        let steps: Vec<_> =
            (0..self.fates.len()).filter(|it| self.fates[*it] == Fate::Changed).collect();
        if *status == Status::Proposed || (!self.is_resumed && counts.changed == steps.len() as u64)
        {
            return Ok(());
        }
        steps.iter().for_each(|index| self.fates[*index] = Fate::NotDone);
        let index_of = |position: u32| steps.get(position as usize).copied();
        let mut applied = |step: change_engine::StepEffect| {
            index_of(step.position).inspect(|index| self.fates[*index] = Fate::Changed);
            Ok(())
        };
        caller.actor.each_effect(id, &mut applied).await?;
        for error in caller.actor.all_errors(id).await? {
            let index = error.step.and_then(index_of);
            index.inspect(|index| self.fates[*index] = Fate::Failed);
            if index.is_some() || self.is_resumed {
                self.errors.push(Remark {
                    index,
                    label: error.path,
                    text: with_flags(&error.detail),
                });
            }
        }
        self.errors.sort_by_key(|error| error.index);
        Ok(())
    }
}
