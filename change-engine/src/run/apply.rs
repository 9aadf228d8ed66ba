//! The way of a batch: lock, plan, and preview or apply.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    change::{Change, held},
    execution::{Execution, Progress},
    recovery::settled,
    request::WriteRequest,
};
use crate::{
    actor::Actor,
    journal::{ChangeRow, Header, Hold, Lock, ReceiptRow, Status},
    ops::Purpose,
    plan::{Batch, Plan, PlannedStep},
    problem::{Code, ItemError, Problem, Result},
    shapes::{BatchResult, Review, StepResult, Write},
};

/// How often a write is planned again because its items have moved out of what it had locked.
const MOST_ROUNDS: usize = 6;

impl Batch {
    pub(crate) fn header(&self, request: &WriteRequest, plan: &mut Plan, actor: &Actor) -> Header {
        Header {
            tool: request.tool.clone(),
            atomic: self.atomic,
            steps: self.intents.len() as u32,
            undoes: self.undoing.as_ref().map(|undoing| undoing.change_id.clone()),
            note: request.note.clone(),
            plan: plan.record(actor),
            ..Header::default()
        }
    }

    pub(crate) fn error(&self, position: u32, problem: &Problem) -> ItemError {
        let label = self.intent(position).map(|it| it.label.clone()).filter(|it| !it.is_empty());
        ItemError::new(label.unwrap_or(format!("steps[{position}]")), Some(position), problem)
    }
}

impl Actor {
    pub(crate) async fn preview(
        &self,
        request: &WriteRequest,
        batch: &Batch,
    ) -> Result<(Plan, BatchResult)> {
        let mut plan = Plan::new(self, batch, true).await?;
        // A preview needs no journal, so it goes ahead without one.
        if self.engine.may_have_journal() {
            refuse_held(&mut plan, batch, &self.holds().await.unwrap_or_default())?;
        }
        plan.hash.iter().try_for_each(|hash| hash.check(request.expected_plan.as_deref()))?;
        let schema = self.scope().schema().await?;
        let mut previews = BTreeMap::new();
        for (position, PlannedStep { step, after, .. }) in &plan.steps {
            previews.insert(*position, Ok(step.result(after.state, None, self, &schema)));
        }
        let hash = plan.hash.as_ref().map(|hash| hash.as_str().to_owned());
        let result = result(batch, previews, plan.refusals.clone(), hash, true);
        Ok((plan, result))
    }

    pub(crate) async fn apply(
        &self,
        request: &WriteRequest,
        batch: &Batch,
        receipt: Option<ReceiptRow>,
    ) -> Result<BatchResult> {
        let (lock, mut plan) = self.lock_and_plan(batch).await?;
        plan.hash.iter().try_for_each(|hash| hash.check(request.expected_plan.as_deref()))?;
        // Made under the lock, so that the changes to one item sort as they were applied.
        let row = ChangeRow::new(self, Status::Pending, batch.header(request, &mut plan, self));
        let mut change = Change::begin(self, self.journal().await?, lock, row);
        change.receipt = receipt.map(|it| ReceiptRow { change_id: change.row.id.clone(), ..it });
        self.carry_out(change, batch, plan, request.progress.as_ref()).await
    }

    /// Runs `plan` as `change`, which has the lock that it was made under.
    pub(crate) async fn carry_out(
        &self,
        mut change: Change,
        batch: &Batch,
        mut plan: Plan,
        progress: Option<&Progress>,
    ) -> Result<BatchResult> {
        let schema = self.scope().schema().await?;
        let positions: Vec<_> = plan.steps.keys().copied().collect();
        std::mem::take(&mut plan.steps).into_values().for_each(|planned| change.put(planned.step));

        let execution = Execution::new(&mut change, batch.atomic, progress);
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

        for (position, problem) in refusals.iter().filter(|_| !batch.atomic) {
            // The details of an unknown outcome are in the steps, which are kept up to date.
            if change.has_sent() && problem.code != Code::OutcomeUnknown {
                change.note_error(*position, batch.error(*position, problem));
            }
        }
        let mut writes = BTreeMap::new();
        for step in change.given_steps().filter(|step| !refusals.contains_key(&step.position)) {
            let write = step.result(step.head.item.state, Some(&change.row.id), self, &schema);
            writes.insert(step.position, Ok(write));
        }
        let result = result(batch, writes, refusals, change.row.header.plan.hash.clone(), false);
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
    pub(crate) async fn lock_and_plan(&self, batch: &Batch) -> Result<(Lock, Plan)> {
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
    pub async fn conclude(&mut self, result: Option<String>) -> Result<()> {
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
        if batch.is_refused_whole() {
            return Err(refusal);
        }
        plan.refusals.insert(*position, refusal);
    }
    plan.steps.retain(|position, _| !plan.refusals.contains_key(position));
    Ok(())
}

fn result(
    batch: &Batch,
    mut results: BTreeMap<u32, Result<Write>>,
    refusals: BTreeMap<u32, Problem>,
    plan_hash: Option<String>,
    dry_run: bool,
) -> BatchResult {
    results.extend(refusals.into_iter().map(|(at, problem)| (at, Err(problem))));
    let skipped = batch.undoing.as_ref().map(|undoing| undoing.skipped.clone()).unwrap_or_default();
    BatchResult {
        skipped,
        review: Review { plan_hash, ..Review::default() },
        ..BatchResult::new(results.into_values().map(StepResult::from).collect(), dry_run)
    }
}
