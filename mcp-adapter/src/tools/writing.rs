//! What all tools that write share.

use change_engine::{Batch, NamedIntent, WriteRequest};
use cms_client::Details;

use super::prelude::*;
use crate::shapes::{BatchResult, StepResult};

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
}

/// The item that a write changes.
#[derive(Deserialize, JsonSchema)]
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
        let batch = Batch::whole(vec![NamedIntent::new(self.tool.name(), Ok(intent))]);
        match self.change(write.options, async { Ok(batch) }).await?.results.pop() {
            Some(StepResult::Write(write)) => Ok(Json(*write)),
            _ => Err(Problem::fault().into()),
        }
    }

    /// Runs a batch. `batch` is not awaited for a retry whose result is known.
    pub async fn change(
        &self,
        options: WriteOptions,
        batch: impl Future<Output = Result<Batch>>,
    ) -> Result<BatchResult> {
        let request = WriteRequest {
            tool: self.tool.name().to_owned(),
            dry_run: options.dry_run,
            key: options.idempotency_key.and(self.key.clone()),
            progress: self.options.progress.clone(),
        };
        self.caller.actor.write(request, batch).await
    }
}
