//! Moving an item.

use super::{prelude::*, writing::Target};

#[derive(Serialize, Deserialize, JsonSchema)]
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
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for MoveContent {
    fn locks(&self) -> Vec<LockHint> {
        let item = self.item.content_id.clone();
        vec![
            LockHint::Subtree(item.clone()),
            LockHint::MoveTarget { item, target: self.target.clone() },
        ]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let (subject, target) =
            futures::join!(self.item.content(view), view.container(&self.target));
        view.plan_move(subject?, &target?).await
    }
}
