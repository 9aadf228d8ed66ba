//! The one way of every write: answer a retry, and then preview, propose or apply.

use std::time::Instant;

use futures::{FutureExt, future::BoxFuture};

use crate::{
    actor::Actor,
    journal::{Lock, ReceiptRow},
    problem::Result,
    role::Writes,
    run::{Attempt, Change, WriteRequest, repeat},
    set::{await_set, resumable_command, stopped},
    step::stored,
    work::{Work, Written},
};

impl Actor {
    /// Runs `work` as one change. It is not awaited for a retry whose result is known.
    pub fn write<'a>(
        &'a self,
        mut request: WriteRequest,
        work: BoxFuture<'a, Result<Work>>,
    ) -> BoxFuture<'a, Result<Written>> {
        Box::pin(async move {
            let began = Instant::now();
            request.propose |= self.writes() != Writes::Direct;
            let key = match request.key.as_ref().filter(|_| !request.dry_run) {
                Some(key) => match key.attempt(self).boxed().await? {
                    Attempt::First(lock, receipt) => Some((lock, receipt)),
                    Attempt::Repeat(receipt, first) => {
                        return self.answer_again(&request, receipt, first).boxed().await;
                    }
                },
                None => None,
            };
            if let Some(change) = resumable_command(self, &request).boxed().await? {
                return self.await_change(&request, &change.id).boxed().await;
            }

            let work = match request.command {
                // A command may read a whole folder first, and Ctrl-C must not wait for that.
                Some(_) => self
                    .engine
                    .runners
                    .stopping
                    .run_until_cancelled(work)
                    .await
                    .ok_or_else(stopped)??,
                None => work.await?,
            };
            let undone = match &work {
                Work::Batch(batch) => {
                    batch.undoing.as_ref().map(|undoing| undoing.change_id.clone())
                }
                Work::Set(set) => set.undoes.clone(),
            };
            let mut written = self.begin(&request, work, key, began).boxed().await;
            if let (Some(undone), Err(problem)) = (undone, &mut written)
                && let Some(refusals) = &mut problem.items
            {
                self.name_later_changes(&undone, &mut refusals.errors).boxed().await?;
            }
            written
        })
    }

    async fn begin(
        &self,
        request: &WriteRequest,
        work: Work,
        key: Option<(Lock, ReceiptRow)>,
        began: Instant,
    ) -> Result<Written> {
        let batch = match work {
            Work::Set(set) if request.dry_run => {
                return self.preview_set(request, set).boxed().await.map(Written::Set);
            }
            Work::Set(set) => {
                return self.write_set(request, set, key, began).boxed().await.map(Written::Set);
            }
            Work::Batch(batch) => batch,
        };
        let (_key_lock, receipt) = key.unzip();
        Ok(Written::Batch(match (request.dry_run, request.propose) {
            (true, _) => self.preview(request, &batch).boxed().await?.1,
            (_, true) => self.propose(request, batch, receipt).boxed().await?,
            _ => self.apply(request, &batch, receipt).boxed().await?,
        }))
    }

    async fn await_change(&self, request: &WriteRequest, change_id: &str) -> Result<Written> {
        let WriteRequest { toolbox, wait, progress, .. } = request;
        crate::history::find_change(self, change_id).await?;
        await_set(self, change_id, toolbox, *wait, progress.as_ref()).await.map(Written::Set)
    }

    async fn answer_again(
        &self,
        request: &WriteRequest,
        receipt: ReceiptRow,
        first: Option<Box<Change>>,
    ) -> Result<Written> {
        let row =
            self.journal().await?.change(&self.scope().repository(), &receipt.change_id).await?;
        if row.as_ref().is_some_and(|row| row.is_set()) {
            drop(first);
            return self.await_change(request, &receipt.change_id).await;
        }
        // A set write that changed nothing left only its receipt.
        if row.is_none()
            && let Ok(summary) = stored(&receipt.result)
        {
            return Ok(Written::Set(summary));
        }
        let mut result = repeat(self, &receipt, first.as_deref()).await?;
        // A proposal may have been decided since.
        if let Some(row) = row.filter(|_| result.review.status.is_some()) {
            result.review.status = Some(row.status);
        }
        Ok(Written::Batch(result))
    }
}
