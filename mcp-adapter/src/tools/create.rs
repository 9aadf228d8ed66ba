//! Making an item.

use change_engine::ops::NewItem;
use cms_client::{Details, check_name};
use serde_json::{Map, Value};

use super::prelude::*;
use crate::Code;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CreateContent {
    /// Id or path.
    pub parent: String,
    /// Such as Task.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The last part of the path.
    pub name: String,
    /// Values by field name.
    #[serde(default)]
    pub fields: Map<String, Value>,
    /// Default fail.
    #[serde(default)]
    pub if_exists: IfExists,
    /// For ifExists.
    pub expected_revision: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum IfExists {
    #[default]
    Fail,
    Skip,
    Update,
}

#[tool_router(router = create_tools, vis = "pub(super)")]
impl Call {
    /// Create an item under exactly this name. get_content_type lists its fields. For a file use
    /// write_file.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn create_content(
        &self,
        Parameters(write): Parameters<Writing<CreateContent>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for CreateContent {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Child { parent: self.parent.clone(), name: self.name.clone() }]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        check_name(&self.name)?;
        let parent = view.container_for(&self.parent, &self.name).await?;
        let content_type =
            view.look_up(|schema| schema.find(self.type_name.trim()).cloned()).await?;
        if content_type.is_identity() {
            return Err(Problem::forbidden(
                "Content tools never make a user or a group. Use create_user or create_group.",
            ));
        }
        let path = parent.item.path.join(&self.name);
        let (is_free, may_add) =
            futures::join!(view.check_free(&path), view.check_can_add(&parent, &content_type.name));
        match is_free {
            Err(taken) if taken.code == Code::Conflict && self.if_exists != IfExists::Fail => {
                let existing =
                    view.content(path.as_str(), self.expected_revision.as_deref()).await?;
                return self.plan_for_existing(view, existing, &content_type.name).await;
            }
            free => free?,
        }
        view.check_no_revision(&path, self.expected_revision.as_deref())?;
        may_add?;
        let fields = view.new_fields(&content_type, &self.fields).await?;
        let new = NewItem {
            name: &self.name,
            type_name: &content_type.name,
            fields,
            ..NewItem::default()
        };
        view.plan_create(&parent, new).await
    }
}

impl CreateContent {
    async fn plan_for_existing(
        &self,
        view: &View,
        existing: Details,
        type_name: &str,
    ) -> Result<StepPlan> {
        let item = &existing.item;
        if !view.schema().await?.get_or_base(&item.type_name).is_a(type_name) {
            return Err(Problem::conflict(format!(
                "{} exists already, and is a {} rather than a {type_name}. Choose another name.",
                item.path, item.type_name
            )));
        }
        if self.if_exists == IfExists::Skip {
            return Ok(StepPlan::nothing(existing));
        }
        let fields = view.changed_fields(item, &self.fields, &[]).await?;
        view.plan_update(existing, fields, None).await
    }
}
