//! Check-out, publishing, approval, and going back to an earlier version.

use cms_client::{Action, Details, FieldKind, Fields, Paging, Select, State, Version};

use super::{Target, prelude::*};
use crate::{Role, catalog::needs_role, changes::Kept, values::has_value};

#[derive(Deserialize, JsonSchema)]
pub struct RestoreVersion {
    #[serde(flatten)]
    target: Target,
    #[schemars(pattern(VERSION_PATTERN))]
    version: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct ChangeState {
    #[serde(flatten)]
    target: Target,
    action: Action,
    /// For checkin or reject.
    #[schemars(length(max = 4000))]
    comment: Option<String>,
}

#[tool_router(router = workflow_tools, vis = "pub(super)")]
impl Call {
    /// Save an earlier version's content as the newest.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn restore_version(
        &self,
        Parameters(write): Parameters<Writing<RestoreVersion>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, write.what).await.map(Json)
    }

    /// Check out, check in, publish, approve or reject. Under approval, publish only submits. Only
    /// checkout can be undone.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn change_state(
        &self,
        Parameters(write): Parameters<Writing<ChangeState>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, write.what).await.map(Json)
    }
}

#[async_trait]
impl Planner for RestoreVersion {
    fn wants(&self) -> Vec<Want> {
        vec![Want::Item(self.target.content_id.clone())]
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        let version: Version = self.version.parse()?;
        let subject = self.target.content(view).await?;
        let item = &subject.item;
        let old = view.stored(item, &Select::Content, Some(version)).await?;
        let (before, after) = way_back(view, item, &old).await?;
        view.check_can_save(&subject)?;
        if item.state == State::Locked {
            return Err(Problem::conflict(format!(
                "{} is checked out, and restoring a version would check it in. Use checkin or \
                 undo_checkout first.",
                item.path
            )));
        }
        // The CMS restores every field, so all of them must be in sight.
        view.check_type_is_known(&item.type_name).await?;
        let schema = view.schema().await?;
        let fields =
            schema.get_or_base(&item.type_name).fields.iter().filter(|field| !field.read_only);
        let references = fields.filter(|field| field.kind == FieldKind::Reference);
        for name in references.map(|field| &field.name) {
            view.check_keeps_targets(item, &[name]).await?;
            if view.hides_targets(&old, name, Some(version)).await? {
                return Err(Problem::conflict(format!(
                    "In version {version}, {name} also points to something that your CMS user \
                     cannot see, and that would come back unseen. Ask someone who can see it."
                )));
            }
        }
        let bytes = match item.size {
            Some(_) => view.replacement(item, view.bytes(item, Some(version)).await?).await?,
            None => None,
        };
        if after.is_empty() && bytes.is_none() && item.state != State::Rejected {
            return Ok(Plan::nothing(subject));
        }
        view.check_right(subject.rights.restore_version, "restore a version of", item)?;
        if bytes.as_ref().is_some_and(|bytes| bytes.kept == Kept::Nowhere) {
            return Err(Problem::conflict(format!(
                "The present bytes of {} are more than limits.undo_file_bytes and would not be \
                 kept as a version. Approve or publish it first.",
                item.path
            )));
        }
        Ok(Plan::new(subject, [Op::RestoreVersion { version, before, after, bytes }]))
    }
}

/// The values that differ between `item` and an `old` version: the present ones, and that version's.
async fn way_back(
    view: &View,
    item: &cms_client::Item,
    old: &cms_client::Item,
) -> Result<(Fields, Fields)> {
    let schema = view.schema().await?;
    let fields = &schema.get_or_base(&item.type_name).fields;
    let names = fields.iter().filter(|field| !field.read_only).map(|field| &field.name);
    let differing = names.filter(|name| !has_value(item, name, old.field(name)));
    Ok(differing
        .map(|name| {
            ((name.clone(), item.field(name).clone()), (name.clone(), old.field(name).clone()))
        })
        .unzip())
}

#[async_trait]
impl Planner for ChangeState {
    fn wants(&self) -> Vec<Want> {
        vec![Want::Item(self.target.content_id.clone())]
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        let (mut action, role) = (self.action, view.caller().role());
        if action == Action::ForceUndoCheckout && role < Role::Admin {
            return Err(needs_role("force_undo_checkout", Role::Admin, role));
        }
        let subject = self.target.content(view).await?;
        let item = &subject.item;
        let is_own = subject.checked_out_to.as_ref().is_some_and(|holder| holder.is_current_user);
        if action == Action::ForceUndoCheckout && is_own {
            action = Action::UndoCheckout;
        }
        if action != Action::ForceUndoCheckout {
            view.check_not_held(&subject)?;
        }
        let to = view.policy(item).await?.state_after(item.state, action, item.size.is_some())?;
        let (is_allowed, deed, loss) = demands(action, &subject);
        view.check_right(is_allowed, deed, item)?;

        let (to, discarded) = match to {
            Some(state) => (Some(state), None),
            None => before_checkout(view, item).await?.unzip(),
        };
        let op = Op::ChangeState {
            action,
            comment: self.comment.clone(),
            from: item.state,
            to,
            discarded,
        };
        Ok(Plan::new(subject, [op]).lossy_if(action != Action::Checkout, loss))
    }
}

/// Whether the CMS user may take `action`, its name in a refusal, and why it is for good.
fn demands(action: Action, subject: &Details) -> (bool, &'static str, &'static str) {
    let rights = subject.rights;
    match action {
        Action::Checkout => (rights.save, "check out", ""),
        Action::Checkin => (rights.save, "check in", "it checks the item in"),
        Action::UndoCheckout => (rights.save, "change", "it discards a draft"),
        Action::ForceUndoCheckout => {
            (rights.force_undo_checkout, "discard the check-out of", "it discards a draft")
        }
        Action::Publish => (rights.publish, "publish", "it publishes or submits the item"),
        Action::Approve => (rights.approve, "approve", "it publishes the item"),
        Action::Reject => (rights.approve, "reject", "it rejects the item"),
    }
}

/// The state and the values that come back when a check-out is discarded, if the user may see them.
async fn before_checkout(
    view: &View,
    item: &cms_client::Item,
) -> Result<Option<(State, (Fields, Fields))>> {
    let versions = view.scope().versions(item, Paging::first(2)).await.in_reach()?;
    let versions = versions.map(|page| page.items).unwrap_or_default();
    let Some(earlier) = versions.iter().find(|version| version.state != State::Locked) else {
        return Ok(None);
    };
    let old = view.stored(item, &Select::Content, Some(earlier.version)).await?;
    Ok(Some((earlier.state, way_back(view, item, &old).await?)))
}
