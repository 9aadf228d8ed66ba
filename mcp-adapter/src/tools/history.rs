//! Looking at changes, stopping them, and undoing them.

use change_engine::{ChangeCriteria, ChangePage, ChangeQuery, ChangeReport, ReportQuery, Written};

use super::{
    prelude::*,
    toolbox::toolbox,
    writing::{RunOptions, SetWriting},
};
use crate::shapes::Summary;

/// How many steps of each change a model gets in a list.
const STEPS_FOR_A_MODEL: usize = 3;
/// What a page of a step's diff leaves for the rest of the result.
const SUMMARY_BYTES: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoChange {
    /// From a write, or list_changes.
    change_id: String,
    /// Only these. get_change finds an item's step.
    #[schemars(length(min = 1, max = 10_000))]
    steps: Option<Vec<u32>>,
    #[serde(flatten)]
    run: RunOptions,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoChanges {
    /// Only these.
    #[schemars(length(min = 1, max = 1000))]
    change_ids: Option<Vec<String>>,
    #[serde(flatten)]
    criteria: ChangeCriteria,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelChange {
    /// From the write.
    change_id: String,
}

#[tool_router(router = history_tools, vis = "pub(super)")]
impl Call {
    /// List changes made through the bridge, newest first, each with its first steps.
    #[tool(annotations(read_only_hint = true))]
    async fn list_changes(
        &self,
        Parameters(query): Parameters<ChangeQuery>,
    ) -> Result<Json<ChangePage>, Failure> {
        let toolbox = toolbox(&self.caller, self.handlers);
        let mut page = self.caller.actor.list_changes(query, &*toolbox).await?;
        if self.options.is_for_model {
            page.shorten(STEPS_FOR_A_MODEL);
        }
        Ok(Json(page))
    }

    /// Show one change: its status, counts and a page of its steps.
    #[tool(annotations(read_only_hint = true))]
    async fn get_change(
        &self,
        Parameters(query): Parameters<ReportQuery>,
    ) -> Result<Json<ChangeReport>, Failure> {
        let text_bytes =
            self.result_bytes().map(|most| most.saturating_sub(SUMMARY_BYTES).max(most / 4));
        Ok(Json(self.caller.actor.report_change(query, text_bytes).await?))
    }

    /// Put back the values that a change touched. Refused if any was changed since.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn undo_change(
        &self,
        Parameters(write): Parameters<Writing<UndoChange>>,
    ) -> Result<Json<Written>, Failure> {
        let UndoChange { change_id, mut steps, run } = write.what;
        if let Some(steps) = &mut steps {
            steps.sort_unstable();
            steps.dedup();
        }
        let toolbox = toolbox(&self.caller, self.handlers);
        let work = self.caller.actor.undo(&change_id, steps.as_deref(), run.skip_errors, &toolbox);
        Ok(Json(self.change(write.options.with_run(run), Box::pin(work)).await?))
    }

    /// Stop a pending change, or withdraw a proposal. What is done stays, and can be undone.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn cancel_change(
        &self,
        Parameters(arguments): Parameters<CancelChange>,
    ) -> Result<Json<Summary>, Failure> {
        Ok(Json(self.caller.actor.cancel(&arguments.change_id).await?))
    }
}

#[tool_router(router = undo_set_tools, vis = "pub(super)")]
impl Call {
    /// Take back every change that matches, such as a bad run, as one change. Call it with dryRun,
    /// then again with planHash as expectedPlan.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn undo_changes(
        &self,
        Parameters(write): Parameters<SetWriting<UndoChanges>>,
    ) -> Result<Json<Summary>, Failure> {
        let (UndoChanges { change_ids, criteria }, options) = write.parts();
        let ChangeCriteria { caller, since, until, under, tool } = &criteria;
        if change_ids.is_none() && [caller, since, until, under, tool].iter().all(|it| it.is_none())
        {
            let detail =
                "Say which changes to undo: give changeIds, caller, since, until, under or tool.";
            return Err(Problem::invalid_arguments(detail).into());
        }
        let (toolbox, ids) = (toolbox(&self.caller, self.handlers), change_ids.unwrap_or_default());
        self.write_set(options, self.caller.actor.undo_many(&ids, &criteria, &toolbox)).await
    }
}
