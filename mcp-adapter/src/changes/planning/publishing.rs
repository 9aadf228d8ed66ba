//! What a write means for readers, who get only an item's published version.

use cms_client::{ContentType, Item, Modes, Policy, State, Versioning};

use crate::{
    Problem, Result,
    changes::{Op, Plan, View},
};

impl View {
    /// The state that `plan` leaves its item in.
    pub(in crate::changes) async fn state_after(&self, plan: &Plan) -> Result<State> {
        let item = &plan.subject.item;
        Ok(match plan.ops.last() {
            Some(Op::ChangeState { to, .. }) => to.unwrap_or(State::Draft),
            _ if is_save(plan) => self.policy_after(plan).await?.state_after_save(),
            _ => item.state,
        })
    }

    /// The modes that the save runs under, which it may itself set.
    async fn policy_after(&self, plan: &Plan) -> Result<Policy> {
        let item = &plan.subject.item;
        let mut fields = item.fields.clone();
        fields.extend(
            plan.ops.iter().filter_map(Op::field_changes).flat_map(|(_, after)| after.clone()),
        );
        self.policy_with(item, Modes::of(&fields, Modes::OWN)).await
    }

    /// Once versioning or approval is off for a draft, any save publishes all of that draft.
    pub(in crate::changes) async fn mind_publishing(&self, plan: Plan) -> Result<Plan> {
        let item = &plan.subject.item;
        if !is_save(&plan) || item.state == State::Published {
            return Ok(plan);
        }
        let policy = self.policy_after(&plan).await?;
        let publishes = policy.state_after_save() == State::Published;
        if publishes && policy.versioning == Versioning::Off && was_published(item) {
            return Err(Problem::conflict(format!(
                "{} is {}, and with versioning off this save would put it in place of the \
                 published version, for good. Set its VersioningMode to 3, and publish it or \
                 restore the published version first.",
                item.path,
                item.state.as_str()
            )));
        }
        Ok(plan.lossy_if(publishes, "it publishes the item"))
    }
}

fn is_save(plan: &Plan) -> bool {
    let is_free = plan.subject.item.state != State::Locked;
    is_free && !plan.makes_item() && !plan.is_identity && plan.ops.iter().any(Op::saves)
}

/// For an item whose newest version is not published.
pub(super) fn was_published(item: &Item) -> bool {
    item.version.major > u16::from(item.version.minor == 0)
}

/// Whether readers see what `ops` do to `item`, which they leave in `state`.
pub fn is_visible(ops: &[&Op], item: &Item, state: State, content_type: &ContentType) -> bool {
    let is_shared =
        |name: &String| content_type.field(name).is_some_and(|field| field.is_unversioned);
    let is_beyond_versions = |op: &&Op| match op {
        Op::Update { after, .. } => after.keys().all(is_shared),
        Op::Move(_)
        | Op::Trash { .. }
        | Op::Restore { .. }
        | Op::Destroy { .. }
        | Op::Access { .. } => true,
        _ => false,
    };
    let has_readers = item.state == State::Published || was_published(item);
    state == State::Published
        || (has_readers && !ops.is_empty() && ops.iter().all(is_beyond_versions))
}
