//! Check-out, publishing, approval, and going back to an earlier version.

use cms_client::Action;

use super::{prelude::*, writing::Target};
use crate::values::parse_date;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RestoreVersion {
    #[serde(flatten)]
    target: Target,
    /// Such as "1.0".
    #[schemars(pattern(VERSION_PATTERN))]
    version: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ChangeState {
    #[serde(flatten)]
    target: Target,
    /// What to do.
    #[schemars(extend("x-needs" = {
        "checkout": Feature::Checkout,
        "checkin": Feature::Checkout,
        "undo_checkout": Feature::Checkout,
        "force_undo_checkout": Feature::Checkout,
        "approve": Feature::Approval,
        "reject": Feature::Approval,
        "unpublish": Feature::Scheduling,
        "submit": Feature::Scheduling,
        "schedule": Feature::Scheduling,
    }))]
    action: Action,
    /// For checkin or reject.
    #[schemars(length(max = 4000), extend("x-needs" = Feature::Approval))]
    comment: Option<String>,
    /// For schedule, such as 2030-01-31T09:00:00Z.
    #[schemars(length(max = 100), extend("x-needs" = Feature::Scheduling))]
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
}

#[tool_router(router = restore_version_tools, vis = "pub(super)")]
impl Call {
    /// Save an earlier version's content as the newest.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn restore_version(
        &self,
        Parameters(write): Parameters<Writing<RestoreVersion>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[tool_router(router = workflow_tools, vis = "pub(super)")]
impl Call {
    /// Publish an item, or change its state otherwise. Under approval, publish only submits. A dry
    /// run tells if it can be undone.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn change_state(
        &self,
        Parameters(write): Parameters<Writing<ChangeState>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for RestoreVersion {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Item(self.target.content_id.clone())]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let version = self.version.parse()?;
        view.plan_restore_version(self.target.content(view).await?, version).await
    }
}

#[async_trait]
impl Intent for ChangeState {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Item(self.target.content_id.clone())]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let subject = self.target.content(view).await?;
        if !view.scope().capabilities().has(Feature::Scheduling) {
            return view.plan_state(subject, self.action, self.comment.clone()).await;
        }
        let moment = |input: &str| {
            parse_date(input)
                .map_err(|why| Problem::invalid_arguments(format!("at: {input:?} {why}.")))
        };
        let at = self.at.as_deref().map(moment).transpose()?.flatten();
        view.plan_status(subject, self.action, at).await
    }
}
