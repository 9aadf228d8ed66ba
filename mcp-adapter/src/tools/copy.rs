//! Copying an item.

use cms_client::check_name;

use super::{prelude::*, writing::Target};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CopyContent {
    #[serde(flatten)]
    item: Target,
    /// Id or path of the copy's parent.
    target: String,
    /// Default: the same.
    name: Option<String>,
}

#[tool_router(router = copy_tools, vis = "pub(super)")]
impl Call {
    /// Copy an item, with all inside it.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn copy_content(
        &self,
        Parameters(write): Parameters<Writing<CopyContent>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for CopyContent {
    fn locks(&self) -> Vec<LockHint> {
        let (item, target) = (self.item.content_id.clone(), self.target.clone());
        let place = match self.name.clone() {
            Some(name) => LockHint::Child { parent: target, name },
            None => LockHint::MoveTarget { item: item.clone(), target },
        };
        vec![LockHint::Subtree(item), place]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let (source, target) =
            futures::join!(self.item.content(view), view.container(&self.target));
        let (source, target) = (source?.item, target?);
        self.name.as_deref().map_or(Ok(()), check_name)?;
        view.plan_copy(&source, &target, self.name.as_deref().unwrap_or(source.name())).await
    }
}
