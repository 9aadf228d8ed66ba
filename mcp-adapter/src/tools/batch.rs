//! Several writes as one change.

use change_engine::{Batch, NamedIntent};
use cms_client::suggestion;
use serde_json::{Map, Value};

use super::{prelude::*, writing::PlanOptions};
use crate::{CallOptions, Code, ValueLimit, shapes::BatchResult};

#[derive(Deserialize, JsonSchema)]
pub struct ApplyChanges {
    /// In order.
    #[schemars(length(min = 1))]
    steps: Vec<SentStep>,
    /// Default true. If false, each step stands alone.
    atomic: Option<bool>,
    #[serde(flatten)]
    plan: PlanOptions,
}

#[derive(Deserialize, JsonSchema)]
struct SentStep {
    /// A write tool.
    tool: String,
    /// That tool's.
    arguments: Map<String, Value>,
}

#[tool_router(router = batch_tools, vis = "pub(super)")]
impl Call {
    /// Run several different writes as one change, all or nothing. A step may use a path that an
    /// earlier one creates. For the same write on many items use change_many.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn apply_changes(
        &self,
        Parameters(write): Parameters<Writing<ApplyChanges>>,
    ) -> Result<Json<BatchResult>, Failure> {
        let ApplyChanges { steps, atomic, plan } = write.what;
        let most = self.caller.bridge.options.limits.batch_steps;
        if steps.len() > most {
            return Err(Problem::too_large(format!(
                "The batch has {} steps, and limits.batch_steps allows {most}. Split it, or use change_many, replace_text or import_rows.",
                steps.len()
            ))
            .into());
        }
        let (mut intents, mut limit) = (Vec::new(), ValueLimit::default());
        for SentStep { tool, arguments } in steps {
            match self.intent(&tool, arguments, &mut limit).await {
                Err(problem) if problem.code == Code::TooLarge => return Err(problem.into()),
                intent => intents.push(NamedIntent::new(tool, intent)),
            }
        }
        let batch = Batch::listed(intents, atomic.unwrap_or(true));
        Ok(Json(self.write_batch(write.options.with_plan(plan), async { Ok(batch) }).await?))
    }
}

impl Call {
    async fn intent(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        limit: &mut ValueLimit,
    ) -> Result<Box<dyn Intent>> {
        let offered = self.caller.tool(tool)?;
        if !offered.is_step() {
            let names = self.caller.tools().filter(|tool| tool.is_step()).map(|tool| tool.name());
            return Err(Problem::invalid_arguments(format!(
                "This tool cannot be a step. {}",
                suggestion("", names)
            )));
        }
        let arguments = offered.read_within(arguments.into(), limit)?;
        if arguments.get("dryRun").is_some_and(|flag| flag == true)
            || arguments.contains_key("idempotencyKey")
        {
            return Err(Problem::invalid_arguments(
                "dryRun and idempotencyKey belong to the whole batch, not to a step.",
            ));
        }
        Call::new(self.caller.clone(), offered, self.handlers, CallOptions::default())
            .into_step(arguments)
            .await
    }
}
