//! Moving an item.

use super::{Target, prelude::*};

#[derive(Deserialize, JsonSchema)]
pub struct MoveContent {
    #[serde(flatten)]
    item: Target,
    /// Id or path of the new parent.
    target: String,
}

#[tool_router(router = move_tools, vis = "pub(super)")]
impl Call {
    /// Move an item, with all inside it. It takes on the permissions of its new parent.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn move_content(
        &self,
        Parameters(write): Parameters<Writing<MoveContent>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, write.what).await.map(Json)
    }
}

#[async_trait]
impl Planner for MoveContent {
    fn wants(&self) -> Vec<Want> {
        let item = self.item.content_id.clone();
        vec![Want::Subtree(item.clone()), Want::Landing { item, target: self.target.clone() }]
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        let subject = self.item.content(view).await?;
        view.plan_move(subject, &view.container(&self.target).await?).await
    }
}
