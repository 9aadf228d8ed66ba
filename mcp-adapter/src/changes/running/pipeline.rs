//! Runs one write, or several as one change.

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Problem, Result,
    call::{Call, fault},
    changes::{
        Plan, Planner, View,
        entry::preview,
        reversing::reversal::Purpose,
        running::{
            idempotency::{self, Attempt},
            locking::{Locked, lock_and_check, within},
            record::{Header, Record, outcome_unknown},
        },
    },
    journal::{Lock, ReceiptRow},
    shapes::{BatchResult, StepResult, Write},
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteOptions {
    /// Preview only.
    #[serde(default)]
    pub dry_run: bool,
    /// Makes a retry safe.
    #[schemars(length(max = 255))]
    pub idempotency_key: Option<String>,
}

pub struct Step {
    pub tool: String,
    /// An error, if its arguments could not be read.
    pub planner: Result<Box<dyn Planner>>,
}

pub struct Batch {
    pub steps: Vec<Step>,
    /// All or nothing. Otherwise each step stands alone.
    pub atomic: bool,
    /// Whether the caller listed the steps, so that an error names its step, and a step that
    /// cannot be undone is refused in an atomic batch.
    pub is_listed: bool,
    /// The change that it undoes, with a lock that keeps that change as it is.
    pub undoes: Option<(String, Lock)>,
}

impl Batch {
    pub fn atomic(steps: Vec<Step>) -> Self {
        Self { steps, atomic: true, is_listed: false, undoes: None }
    }

    pub(in crate::changes) async fn plan(&self, position: usize, view: &View) -> Result<Plan> {
        let planning = async {
            let plan =
                self.steps[position].planner.as_ref().map_err(Clone::clone)?.plan(view).await?;
            // An undo knows better which drafts are its own.
            let plan =
                if self.undoes.is_some() { plan } else { view.mind_publishing(plan).await? };
            match &plan.loss {
                Some(loss) if self.is_listed && self.atomic && !plan.ops.is_empty() => {
                    Err(Problem::invalid_arguments(format!(
                        "This step could not be taken back, since {loss}. Send it on its own, or \
                         set atomic to false."
                    )))
                }
                _ => Ok(plan),
            }
        };
        planning.await.map_err(|problem| self.blame(position, problem))
    }

    fn blame(&self, position: usize, problem: Problem) -> Problem {
        if !self.is_listed {
            return problem;
        }
        let problem =
            problem.at(format_args!("steps[{position}] ({:.60})", self.steps[position].tool));
        Problem { step: Some(position as u32), ..problem }
    }
}

impl Call {
    /// Runs one write.
    pub async fn write(
        &self,
        options: WriteOptions,
        planner: impl Planner + 'static,
    ) -> Result<Write> {
        let step = Step { tool: self.tool.name().to_owned(), planner: Ok(Box::new(planner)) };
        match self.change(options, async { Ok(Batch::atomic(vec![step])) }).await?.results.pop() {
            Some(StepResult::Write(write)) => Ok(*write),
            Some(StepResult::Failed(failed)) => Err(failed.error),
            None => Err(fault()),
        }
    }

    /// Runs a batch. `batch` is not awaited if the call is a retry whose result is known.
    pub async fn change(
        &self,
        options: WriteOptions,
        batch: impl Future<Output = Result<Batch>>,
    ) -> Result<BatchResult> {
        if options.dry_run {
            return dry_run(self, batch.await?).boxed().await;
        }
        let (_key_lock, receipt) = match options.idempotency_key.zip(self.fingerprint.clone()) {
            Some((key, sent)) => match idempotency::attempt(&self.caller, &key, sent).await? {
                Attempt::First(lock, receipt) => (Some(lock), Some(receipt)),
                Attempt::Repeat(result) => return Ok(result),
            },
            None => (None, None),
        };
        apply(self, &batch.await?, receipt).boxed().await
    }
}

async fn dry_run(call: &Call, batch: Batch) -> Result<BatchResult> {
    let view = View::for_preview(&call.caller);
    let mut results = Vec::new();
    for position in 0..batch.steps.len() {
        let previewing = async {
            let plan = batch.plan(position, &view).await?;
            let state = view.state_after(&plan).await?;
            view.assume(&plan, state);
            Ok(preview(&plan, state, &*view.schema().await?, call.scope()))
        };
        match previewing.await {
            Err(problem) if batch.atomic => return Err(problem),
            result => results.push(StepResult::from(result)),
        }
        call.report_step(position, &batch);
    }
    Ok(BatchResult::new(results, true))
}

async fn apply(call: &Call, batch: &Batch, receipt: Option<ReceiptRow>) -> Result<BatchResult> {
    let caller = &call.caller;
    let Locked { lock, claims, mut only_plan } = lock_and_check(caller, batch).await?;
    let header = Header {
        tool: call.tool.name().to_owned(),
        at: jiff::Timestamp::now(),
        atomic: batch.atomic,
        steps: batch.steps.len() as u32,
        undoes: batch.undoes.as_ref().map(|(id, _)| id.clone()),
    };
    let mut record = Record::begin(caller, caller.bridge.journal().await?, lock, header);
    record.receipt =
        receipt.map(|receipt| ReceiptRow { change_id: record.change.id.clone(), ..receipt });

    let mut results = Vec::new();
    for (position, step) in batch.steps.iter().enumerate() {
        let first = if batch.atomic { 0 } else { record.entries.len() };
        let stepping = async {
            // Each step is planned again on what the steps before it really did.
            let plan = match only_plan.take() {
                Some(plan) => plan,
                None => within(&claims, batch.plan(position, &View::new(caller)).await?)?,
            };
            let schema = call.scope().schema().await?;
            let item = record.apply(position as u32, &step.tool, plan).await;
            let item = item.map_err(|problem| batch.blame(position, problem))?;
            let entry = record.entries.last().ok_or_else(fault)?;
            Ok(entry.result(item, &record.change.id, &schema, call.scope()))
        };
        let result = match stepping.await {
            Ok(write) => Ok(write),
            Err(cause) => Err(fail(&mut record, first, cause).await),
        };
        match result {
            Err(problem) if batch.atomic => return Err(problem),
            result => results.push(StepResult::from(result)),
        }
        call.report_step(position, batch);
    }

    let result = BatchResult::new(results, false);
    let stored = record.receipt.is_some().then(|| crate::to_json(&result));
    let ops_sent: usize = record.entries.iter().map(|entry| entry.work.ops.len()).sum();
    match record.finish(stored).await {
        // One op stands, whatever recovery makes of it. Of several, it may take some back.
        Err(_) if record.has_sent() && (batch.steps.len() > 1 || ops_sent > 1) => {
            Err(Problem { change_id: result.change_id, ..outcome_unknown() })
        }
        _ => Ok(result),
    }
}

/// Takes back the entries from `first` on, and says what is left.
async fn fail(record: &mut Record, first: usize, cause: Problem) -> Problem {
    record.roll_back(first..record.entries.len(), Purpose::Rollback).await;
    let problem = record.failure(first, cause);
    // A change that stays pending is settled by recovery, so a journal that fails here loses nothing.
    let _ = match record.header.atomic && !record.is_cut_off {
        true => record.finish(None).await,
        false if record.has_sent() => record.save().await,
        false => Ok(()),
    };
    problem
}

impl Call {
    fn report_step(&self, position: usize, batch: &Batch) {
        if batch.steps.len() > 1 {
            self.report_progress(position + 1, Some(batch.steps.len()));
        }
    }
}
