//! The way of a write: answer a retry, lock, plan, and preview or apply.

use std::collections::BTreeMap;

use futures::FutureExt;
use jiff::Timestamp;

use super::{
    change::{Change, held},
    execution::{Execution, Progress},
    idempotency::{Attempt, IdempotencyKey},
    recovery::settled,
};
use crate::{
    actor::Actor,
    journal::{Header, Hold, Lock, ReceiptRow},
    ops::Purpose,
    plan::{Batch, Plan},
    problem::{Code, Problem, Result},
    shapes::{BatchResult, StepResult, Write},
};

/// How often a write is planned again because its items have moved out of what it had locked.
const MOST_ROUNDS: usize = 6;

/// How a batch is to be written.
pub struct WriteRequest {
    /// The tool that was called, for the list of changes.
    pub tool: String,
    pub dry_run: bool,
    pub key: Option<IdempotencyKey>,
    pub progress: Option<Progress>,
}

impl Actor {
    /// Runs a batch as one change. `batch` is not awaited for a retry whose result is known.
    pub async fn write(
        &self,
        request: WriteRequest,
        batch: impl Future<Output = Result<Batch>>,
    ) -> Result<BatchResult> {
        if request.dry_run {
            return self.preview(&batch.await?).boxed().await;
        }
        let (_key_lock, receipt) = match &request.key {
            Some(key) => match key.attempt(self).boxed().await? {
                Attempt::First(lock, receipt) => (Some(lock), Some(receipt)),
                Attempt::Repeat(result) => return Ok(result),
            },
            None => (None, None),
        };
        self.apply(&request, &batch.await?, receipt).boxed().await
    }

    async fn preview(&self, batch: &Batch) -> Result<BatchResult> {
        let mut plan = Plan::new(self, batch, true).await?;
        // A preview needs no journal, so it goes ahead without one.
        if self.engine.may_have_journal() {
            refuse_held(&mut plan, batch, &self.holds().await.unwrap_or_default())?;
        }
        let schema = self.scope().schema().await?;
        let previews = plan.steps.iter().map(|(position, planned)| {
            (
                *position,
                planned.step.result(planned.after.state, None, self.role(), &schema, self.scope()),
            )
        });
        Ok(result(batch, previews.collect(), plan.refusals, true))
    }

    async fn apply(
        &self,
        request: &WriteRequest,
        batch: &Batch,
        receipt: Option<ReceiptRow>,
    ) -> Result<BatchResult> {
        let (lock, mut plan) = self.lock_and_plan(batch).await?;
        let schema = self.scope().schema().await?;
        let header = Header {
            tool: request.tool.clone(),
            at: Timestamp::now(),
            atomic: batch.atomic,
            steps: batch.intents.len() as u32,
            undoes: batch.undoing.as_ref().map(|undoing| undoing.change_id.clone()),
        };
        let mut change = Change::begin(self, self.journal().await?, lock, header);
        change.receipt = receipt.map(|it| ReceiptRow { change_id: change.row.id.clone(), ..it });
        let positions: Vec<_> = plan.steps.keys().copied().collect();
        std::mem::take(&mut plan.steps).into_values().for_each(|planned| change.put(planned.step));

        let execution = Execution::new(&mut change, batch.atomic, request.progress.as_ref());
        let failures = execution.run(&positions, plan.read_at).await;
        change.roll_back(Purpose::Rollback).await;
        let mut refusals = plan.refusals;
        for (position, cause) in failures {
            let problem = change
                .failure(batch.blame(position, cause), Some(position).filter(|_| !batch.atomic));
            if batch.atomic {
                // A change that stays pending is settled by recovery, so nothing is lost if this fails.
                let _ = change.conclude(None).await;
                return Err(problem);
            }
            refusals.insert(position, problem);
        }

        let writes = change
            .given_steps()
            .filter(|step| !refusals.contains_key(&step.position))
            .map(|step| {
                (
                    step.position,
                    step.result(
                        step.head.item.state,
                        Some(&change.row.id),
                        self.role(),
                        &schema,
                        self.scope(),
                    ),
                )
            });
        let result = result(batch, writes.collect(), refusals, false);
        let ops_sent: usize = change.steps().map(|step| step.head.states.len()).sum();
        match change.conclude(change.receipt.is_some().then(|| crate::to_json(&result))).await {
            // One op stands, whatever recovery makes of it. Of several, it may take some back.
            Err(_) if change.has_sent() && ops_sent > 1 => {
                let detail = "The write was applied, but the journal failed before it had the outcome, so \
                              recovery may take some of it back. See list_changes.";
                Err(Problem {
                    change_id: result.change_id.map(Into::into),
                    ..Problem::outcome_unknown(detail)
                })
            }
            _ => Ok(result),
        }
    }

    /// Locks what the batch will likely need, and plans it. If the plan needs more, as when an item
    /// has moved meanwhile, it starts again with that too.
    async fn lock_and_plan(&self, batch: &Batch) -> Result<(Lock, Plan)> {
        let (mut claims, mut examined) = (batch.likely_claims(self).await, Vec::new());
        for _ in 0..MOST_ROUNDS {
            let lock = self.lock(&claims).await?;
            // They are read first, since a request that arrives after the plan's reads would spoil it.
            let holds = self.holds().await?;
            let mut plan = Plan::new(self, batch, false).await?;
            let needed = plan.claims();
            let reaches: Vec<_> = plan.steps.values().map(|planned| planned.step.reach()).collect();
            let is_met = |hold: &Hold| reaches.iter().any(|reach| hold.claims.clashes(reach));
            let met = holds
                .iter()
                .filter(|(id, holds)| !examined.contains(id) && holds.iter().any(is_met));
            let met: Vec<_> = met.map(|(id, _)| id.clone()).collect();
            if met.is_empty() && claims.covers(&needed) {
                refuse_held(&mut plan, batch, &holds)?;
                return Ok((lock, plan));
            }
            drop((lock, plan));
            claims.extend(Vec::from(needed));
            for change_id in met {
                // What cannot be settled stays held, which the next round reports.
                if let Err(problem @ Problem { code: Code::CmsUnavailable, .. }) =
                    settled(self, &change_id).await
                {
                    return Err(problem);
                }
                examined.push(change_id);
            }
        }
        Err(Problem::conflict("The item was moved while the write was being prepared. Try again."))
    }

    async fn holds(&self) -> Result<Vec<(String, Vec<Hold>)>> {
        self.journal().await?.holds(&self.scope().repository()).await
    }
}

impl Change {
    /// Ends the change, or leaves it to recovery if its rollback was cut off.
    async fn conclude(&mut self, result: Option<String>) -> Result<()> {
        if self.is_cut_off { self.save().await } else { self.finish(result).await }
    }
}

/// Refuses the steps that touch what an unanswered request may still reach.
fn refuse_held(plan: &mut Plan, batch: &Batch, holds: &[(String, Vec<Hold>)]) -> Result<()> {
    let now = Timestamp::now();
    let holds: Vec<_> =
        holds.iter().flat_map(|(_, holds)| holds).filter(|hold| hold.until > now).collect();
    for (position, planned) in plan.steps.iter().filter(|_| !holds.is_empty()) {
        let reach = planned.step.reach();
        let Some(until) =
            holds.iter().filter(|it| it.claims.clashes(&reach)).map(|it| it.until).max()
        else {
            continue;
        };
        let what = format!("{}, or to something above or below it,", planned.step.path());
        let refusal = batch.blame(*position, held(what, until));
        if batch.atomic {
            return Err(refusal);
        }
        plan.refusals.insert(*position, refusal);
    }
    plan.steps.retain(|position, _| !plan.refusals.contains_key(position));
    Ok(())
}

fn result(
    batch: &Batch,
    writes: BTreeMap<u32, Write>,
    refusals: BTreeMap<u32, Problem>,
    dry_run: bool,
) -> BatchResult {
    let mut results: BTreeMap<_, _> =
        writes.into_iter().map(|(at, write)| (at, Ok(write))).collect();
    results.extend(refusals.into_iter().map(|(at, problem)| (at, Err(problem))));
    let skipped = batch.undoing.as_ref().map(|undoing| undoing.skipped.clone()).unwrap_or_default();
    BatchResult {
        skipped,
        ..BatchResult::new(results.into_values().map(StepResult::from).collect(), dry_run)
    }
}
