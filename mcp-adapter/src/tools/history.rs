//! Looking at changes, and undoing them.

use change_engine::{ChangePage, ChangeQuery};

use super::prelude::*;
use crate::shapes::BatchResult;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoChange {
    change_id: String,
}

#[tool_router(router = history_tools, vis = "pub(super)")]
impl Call {
    /// List changes made through the bridge, newest first, with their diffs.
    #[tool(annotations(read_only_hint = true))]
    async fn list_changes(
        &self,
        Parameters(query): Parameters<ChangeQuery>,
    ) -> Result<Json<ChangePage>, Failure> {
        let may_use = |tool: &str| self.caller.tool(tool).map(drop);
        Ok(Json(self.caller.actor.list_changes(query, &may_use).await?))
    }

    /// Put back the values that a change touched. Refused if any was changed since.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn undo_change(
        &self,
        Parameters(write): Parameters<Writing<UndoChange>>,
    ) -> Result<Json<BatchResult>, Failure> {
        let may_use = |tool: &str| self.caller.tool(tool).map(drop);
        let batch = self.caller.actor.undo_batch(&write.what.change_id, &may_use);
        Ok(Json(self.change(write.options, batch).await?))
    }
}
