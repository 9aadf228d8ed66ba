//! Looking at changes, and undoing them.

use super::prelude::*;
use crate::{
    changes::{self, ChangePage, ChangeQuery},
    shapes::BatchResult,
};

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
    ) -> Result<Json<ChangePage>> {
        changes::list_changes(&self.caller, query).await.map(Json)
    }

    /// Put back the values that a change touched. Refused if any was changed since.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn undo_change(
        &self,
        Parameters(write): Parameters<Writing<UndoChange>>,
    ) -> Result<Json<BatchResult>> {
        let batch = changes::undo_batch(self.caller.clone(), write.what.change_id);
        self.change(write.options, batch).await.map(Json)
    }
}
