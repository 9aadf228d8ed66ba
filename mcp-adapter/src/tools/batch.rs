//! Several writes as one change.

use cms_client::suggestion;
use serde_json::{Map, Value};

use super::{STEPS, prelude::*};
use crate::{
    changes::{Batch, Step},
    shapes::BatchResult,
};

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
    ) -> Result<Json<BatchResult>> {
        let ApplyChanges { steps, atomic } = write.what;
        let most = self.caller.bridge.options.limits.batch_steps;
        if steps.len() > most {
            return Err(Problem::too_large(format!(
                "The batch has {} steps, and limits.batch_steps allows {most}. Split it.",
                steps.len()
            )));
        }
        let step = |sent: SentStep| Step {
            planner: self.planner(&sent.tool, sent.arguments),
            tool: sent.tool,
        };
        let steps = steps.into_iter().map(step).collect();
        let batch = Batch { steps, atomic: atomic.unwrap_or(true), is_listed: true, undoes: None };
        self.change(write.options, async { Ok(batch) }).await.map(Json)
    }
}

impl Call {
    fn planner(&self, tool: &str, arguments: Map<String, Value>) -> Result<Box<dyn Planner>> {
        let offered = self.caller.tool(tool)?;
        let Some((_, read)) = STEPS.iter().find(|(name, _)| *name == tool) else {
            let names =
                STEPS.iter().map(|(name, _)| *name).filter(|name| self.caller.tool(name).is_ok());
            return Err(Problem::invalid_arguments(format!(
                "This tool cannot be a step. {}",
                suggestion("", names)
            )));
        };
        let arguments = offered.read_arguments(arguments.into())?;
        if arguments.get("dryRun").is_some_and(|flag| flag == true)
            || arguments.contains_key("idempotencyKey")
        {
            return Err(Problem::invalid_arguments(
                "dryRun and idempotencyKey belong to the whole batch, not to a step.",
            ));
        }
        read(arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::STEPS;

    #[test]
    fn every_single_write_can_be_a_step() {
        for tool in crate::all_tools() {
            let gives_a_write = tool.definition.output_schema.as_ref().unwrap()["properties"]
                .get("undoable")
                .is_some()
                && tool.definition.output_schema.as_ref().unwrap()["properties"]
                    .get("item")
                    .is_some();
            assert_eq!(
                STEPS.iter().any(|(name, _)| *name == tool.name()),
                gives_a_write,
                "{}",
                tool.name()
            );
        }
    }
}
