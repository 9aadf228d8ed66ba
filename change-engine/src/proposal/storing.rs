//! Stores a batch as a proposal. A set write stores its own plan.

use crate::{
    actor::Actor,
    journal::{ChangeRow, Event, ReceiptRow, RemarkKind, Status, Transaction},
    plan::{Batch, Stage},
    problem::{Problem, Result},
    run::{RUN_ERRORS, WriteRequest, announce},
    set::run_lock,
    shapes::{BatchResult, Review, StepResult},
};

impl Actor {
    pub(crate) async fn propose(
        &self,
        request: &WriteRequest,
        batch: Batch,
        receipt: Option<ReceiptRow>,
    ) -> Result<BatchResult> {
        let batch = Batch { stage: Stage::Proposal, ..batch };
        let (mut plan, preview) = self.preview(request, &batch).await?;
        let row = ChangeRow::new(self, Status::Planned, batch.header(request, &mut plan, self));
        let changes_something = plan.steps.values().any(|planned| !planned.step.ops.is_empty());
        let mut result = BatchResult { dry_run: false, ..preview };
        for (index, result) in result.results.iter_mut().enumerate() {
            let StepResult::Write(write) = result else { continue };
            let step = plan.steps.get(&(index as u32)).filter(|it| !it.step.ops.is_empty());
            (write.dry_run, write.change_id) = (false, step.map(|_| row.id.clone()));
        }
        if !changes_something {
            return Ok(result);
        }
        let review_url = Some(self.engine.review_url(&row.id));
        result.review = Review { status: Some(Status::Proposed), review_url, ..result.review };
        result.change_id = Some(row.id.clone());

        // Bytes are stored part by part. If that is cut short, the upkeep discards the plan.
        let (journal, lock) = (self.journal().await?, self.lock(&run_lock(&row.id)).await?);
        let mut transaction = Transaction::default();
        transaction.insert_change(&row, &lock);
        journal.commit_lazily(transaction, &lock).await?;
        let (row, mut transaction) =
            (ChangeRow { status: Status::Proposed, ..row }, Transaction::default());
        for (position, planned) in std::mem::take(&mut plan.steps) {
            let named = batch.intent(position).ok_or_else(Problem::fault)?;
            match planned.queued(named, &row, self).await {
                Ok(step) => transaction.put_step(&row, step.to_row(false)),
                Err(problem) => {
                    return journal
                        .discard_plan(&row.id)
                        .await
                        .and(Err(batch.blame(position, problem)));
                }
            }
        }
        for (position, problem) in &plan.refusals {
            let error = crate::to_json(&batch.error(*position, problem));
            transaction.put_remark(&row.id, RemarkKind::Error, RUN_ERRORS + position, error);
        }
        if let Some(receipt) = receipt {
            let (change_id, result) = (row.id.clone(), crate::to_json(&result));
            transaction.put_receipt(&ReceiptRow { change_id, result, ..receipt });
        }
        transaction.admit_change(&row);
        announce(&self.engine, &mut transaction, &row, Event::Proposed);
        journal.commit(transaction, &lock).await?;
        self.engine.new_events.notify_waiters();
        Ok(result)
    }
}
