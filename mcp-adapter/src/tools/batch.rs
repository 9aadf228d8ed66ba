//! Several writes as one change.

use change_engine::{Batch, NamedIntent};
use cms_client::suggestion;
use serde_json::{Map, Value};

use super::prelude::*;
use crate::shapes::BatchResult;

#[derive(Deserialize, JsonSchema)]
pub struct ApplyChanges {
    #[schemars(length(min = 1))]
    steps: Vec<SentStep>,
    /// Default true. If false, each step stands alone.
    atomic: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct SentStep {
    tool: String,
    arguments: Map<String, Value>,
}

#[tool_router(router = batch_tools, vis = "pub(super)")]
impl Call {
    /// Run several write tools as one change: all or nothing, and undone with one call. A step may
    /// use a path that an earlier one creates.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn apply_changes(
        &self,
        Parameters(write): Parameters<Writing<ApplyChanges>>,
    ) -> Result<Json<BatchResult>, Failure> {
        let ApplyChanges { steps, atomic } = write.what;
        let most = self.caller.bridge.options.limits.batch_steps;
        if steps.len() > most {
            return Err(Problem::too_large(format!(
                "The batch has {} steps, and limits.batch_steps allows {most}. Split it.",
                steps.len()
            ))
            .into());
        }
        let mut intents = Vec::new();
        for SentStep { tool, arguments } in steps {
            let intent = self.intent(&tool, arguments).await;
            intents.push(NamedIntent::new(tool, intent));
        }
        let batch = Batch::listed(intents, atomic.unwrap_or(true));
        Ok(Json(self.change(write.options, async { Ok(batch) }).await?))
    }
}

impl Call {
    async fn intent(&self, tool: &str, arguments: Map<String, Value>) -> Result<Box<dyn Intent>> {
        let offered = self.caller.tool(tool)?;
        if !offered.is_step() {
            let names = self.caller.tools().filter(|tool| tool.is_step()).map(|tool| tool.name());
            return Err(Problem::invalid_arguments(format!(
                "This tool cannot be a step. {}",
                suggestion("", names)
            )));
        }
        let arguments = offered.read_arguments(arguments.into())?;
        if arguments.get("dryRun").is_some_and(|flag| flag == true)
            || arguments.contains_key("idempotencyKey")
        {
            return Err(Problem::invalid_arguments(
                "dryRun and idempotencyKey belong to the whole batch, not to a step.",
            ));
        }
        self.step(offered, arguments).await
    }
}
