//! What all tools that write share.

use std::{sync::atomic::Ordering, time::Duration};

use change_engine::{Batch, NamedIntent, Set, Work, WriteRequest, Written};
use cms_client::Details;
use futures::{FutureExt, TryFutureExt, future::BoxFuture};

use super::{prelude::*, toolbox::toolbox};
use crate::{
    DEFAULT_WAIT_SECONDS,
    shapes::{BatchResult, StepResult, Summary},
};

/// A write's own arguments, with those that every write takes.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Writing<T> {
    #[serde(flatten)]
    pub what: T,
    #[serde(flatten)]
    pub options: WriteOptions,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WriteOptions {
    /// Preview only.
    #[serde(default)]
    dry_run: bool,
    /// Makes a retry safe.
    #[schemars(length(max = 255))]
    idempotency_key: Option<String>,
    /// What only some writes take.
    #[serde(skip)]
    plan: PlanOptions,
    #[serde(skip)]
    run: RunOptions,
}

impl WriteOptions {
    pub fn with_plan(self, plan: PlanOptions) -> Self {
        Self { plan, ..self }
    }

    pub fn with_run(self, run: RunOptions) -> Self {
        Self { run, ..self }
    }
}

/// For a write of several steps.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlanOptions {
    /// The dry run's planHash.
    #[schemars(length(max = 64))]
    expected_plan: Option<String>,
    /// Why, for reviewers.
    #[schemars(length(max = 500))]
    note: Option<String>,
    /// Only ask for approval.
    #[serde(default)]
    propose: bool,
}

/// For a write that can be a set write.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunOptions {
    /// Go on without items that fail.
    #[serde(default)]
    pub skip_errors: bool,
    /// Then answer pending. Default 20.
    #[schemars(range(max = 3600))]
    wait_seconds: Option<u64>,
}

/// A set write's own arguments, with those that each takes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SetWriting<T> {
    #[serde(flatten)]
    pub what: T,
    #[serde(flatten)]
    options: WriteOptions,
    #[serde(flatten)]
    plan: PlanOptions,
    #[serde(flatten)]
    run: RunOptions,
}

impl<T> SetWriting<T> {
    pub fn parts(self) -> (T, WriteOptions) {
        (self.what, WriteOptions { plan: self.plan, run: self.run, ..self.options })
    }
}

/// The item that a write changes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Target {
    /// Id or path.
    pub content_id: String,
    /// The revision you read.
    pub expected_revision: Option<String>,
}

impl Target {
    pub async fn content(&self, view: &View) -> Result<Details> {
        view.content(&self.content_id, self.expected_revision.as_deref()).await
    }
}

impl Call {
    /// Runs one write, or hands it to the batch that it is a step of.
    pub async fn write(
        &self,
        write: Writing<impl Intent + 'static>,
    ) -> Result<Json<Write>, Failure> {
        let intent = Box::new(write.what);
        if self.is_step {
            return Err(Failure::Step(intent));
        }
        self.write_alone(intent, write.options).await
    }

    /// This and [`Self::change`] are not generic, so that they are compiled once for all tools.
    async fn write_alone(
        &self,
        intent: Box<dyn Intent>,
        options: WriteOptions,
    ) -> Result<Json<Write>, Failure> {
        let batch = Batch::whole(vec![NamedIntent::new(self.tool.name(), Ok(intent))]);
        let BatchResult { mut results, review, .. } =
            self.write_batch(options, async { Ok(batch) }).await?;
        match results.pop() {
            Some(StepResult::Write(write)) => Ok(Json(Write { review, ..*write })),
            _ => Err(Problem::fault().into()),
        }
    }

    pub async fn write_batch(
        &self,
        options: WriteOptions,
        batch: impl Future<Output = Result<Batch>> + Send,
    ) -> Result<BatchResult> {
        match self.change(options, batch.map_ok(Work::Batch).boxed()).await? {
            Written::Batch(result) => Ok(result),
            Written::Set(_) => Err(Problem::fault()),
        }
    }

    pub async fn write_set(
        &self,
        options: WriteOptions,
        set: impl Future<Output = Result<Set>> + Send,
    ) -> Result<Json<Summary>, Failure> {
        match self.change(options, set.map_ok(Work::Set).boxed()).await? {
            Written::Set(summary) => Ok(Json(summary)),
            Written::Batch(_) => Err(Problem::fault().into()),
        }
    }

    /// Makes one change. `work` is not awaited for a retry whose result is known.
    pub async fn change(
        &self,
        options: WriteOptions,
        work: BoxFuture<'_, Result<Work>>,
    ) -> Result<Written> {
        let WriteOptions { dry_run, idempotency_key, plan, run } = options;
        let wait = Duration::from_secs(run.wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS));
        let request = WriteRequest {
            tool: self.tool.name().to_owned(),
            toolbox: toolbox(&self.caller, self.handlers),
            dry_run,
            propose: plan.propose,
            key: idempotency_key.and(self.key.clone()),
            // For a write, an empty one is mostly a variable that was never set, and is refused.
            expected_plan: plan.expected_plan.filter(|hash| !(dry_run && hash.is_empty())),
            is_confirmed: false,
            note: plan.note,
            progress: self.options.progress.clone(),
            skips_errors: run.skip_errors,
            wait: (!self.options.is_command).then_some(wait),
            command: self.command.clone(),
        };
        let written = self.caller.actor.write(request, work).await?;
        self.is_proposed.store(written.is_proposed(), Ordering::Relaxed);
        Ok(written)
    }
}
