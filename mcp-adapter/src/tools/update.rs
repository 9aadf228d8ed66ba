//! Changing an item's fields and name.

use cms_client::check_name;
use serde_json::{Map, Value};

use super::{prelude::*, writing::Target};
use crate::values::FieldEdit;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UpdateContent {
    #[serde(flatten)]
    target: Target,
    /// New values by field name; null clears.
    #[serde(default)]
    fields: Map<String, Value>,
    /// Changes to part of a value.
    #[serde(default)]
    #[schemars(length(max = 200))]
    edits: Vec<FieldEdit>,
    /// Renames it.
    name: Option<String>,
}

#[tool_router(router = update_tools, vis = "pub(super)")]
impl Call {
    /// Change an item. Only the named fields change. Prefer edits for part of a long text.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn update_content(
        &self,
        Parameters(write): Parameters<Writing<UpdateContent>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for UpdateContent {
    fn locks(&self) -> Vec<LockHint> {
        let item = self.target.content_id.clone();
        match self.name.clone() {
            Some(name) => vec![LockHint::Subtree(item.clone()), LockHint::Renamed { item, name }],
            None => vec![LockHint::Item(item)],
        }
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        if self.fields.is_empty() && self.edits.is_empty() && self.name.is_none() {
            return Err(Problem::invalid_arguments(
                "There is nothing to change. Give fields, edits or name.",
            ));
        }
        let subject = self.target.content(view).await?;
        let name = self.name.as_deref().filter(|name| *name != subject.item.name());
        name.map_or(Ok(()), check_name)?;
        let fields = view.changed_fields(&subject.item, &self.fields, &self.edits).await?;
        view.plan_update(subject, fields, name).await
    }
}
