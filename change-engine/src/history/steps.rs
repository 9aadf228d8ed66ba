//! A change's steps as users see them.

use cms_client::{ContentType, Id, Item, State, field::DISPLAY_NAME};
use schemars::JsonSchema;
use serde::Serialize;

use super::sight::{Opened, Sight, sights};
use crate::{
    actor::Actor,
    journal::{ChangeRow, Journal, Outcome, Status, StepFilter},
    ops::{StepAction, has_published_version, published_version},
    problem::{ChangeLink, ItemError, Result},
    role::Role,
    shapes::{Delta, Difference, shown_id},
    step::{DESTROYED, OpState, Step},
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeStep {
    /// Its position, from 0.
    pub step: u32,
    /// In an undo, the tool whose write was undone.
    tool: String,
    /// What it does to its item, also in an undo.
    action: StepAction,
    /// 0 for an item that was never made.
    pub content_id: Id,
    pub path: String,
    #[serde(rename = "type")]
    type_name: String,
    /// As it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    display_name: Option<String>,
    /// Empty once the item has been destroyed.
    pub diff: Vec<Difference>,
    /// False if the step was rolled back, or is not known to be applied.
    applied: bool,
    pub outcome: Outcome,
    /// For a step that stands or waits: whether visitors get it, rather than only a draft has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    visible_to_readers: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ItemError>,
    /// Why an undo of the change leaves this step alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    why_not_undoable: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undone_by: Option<ChangeLink>,
    /// What must still be done for an undo to reach visitors.
    #[serde(skip_serializing_if = "Option::is_none")]
    left_to_do: Option<String>,
    /// A version that was saved directly in the CMS between the check and this write.
    #[serde(skip_serializing_if = "Option::is_none")]
    version_between: Option<String>,
}

/// Those of `steps` that the actor may see. `opened` is as in [`sights`].
pub async fn shown_steps(
    actor: &Actor,
    change: &ChangeRow,
    steps: &[Step],
    opened: Option<&Opened>,
) -> Result<Vec<ChangeStep>> {
    let (schema, mut shown) = (actor.scope().schema().await?, Vec::new());
    let sights = sights(actor, change, &Vec::from_iter(steps), opened).await?;
    for (step, sight) in steps.iter().zip(sights) {
        let Sight::Shown(now) = sight else { continue };
        let (head, now) = (&step.head, now.as_deref());
        let is_unpublished = |now: &&Item| {
            now.version >= head.item.version && published_version(now) < Some(head.item.version)
        };
        shown.push(ChangeStep {
            step: step.position,
            tool: head.tool.clone(),
            action: head.action,
            content_id: shown_id(head.item.id),
            path: step.path().to_string(),
            type_name: head.item.type_name.clone(),
            display_name: now.map(|now| now.display_name.clone()).or_else(|| new_title(step)),
            diff: step.differences(&schema, actor.scope()),
            applied: step.stands() || step.has_state(|state| state == OpState::Undone),
            outcome: step.outcome(false),
            visible_to_readers: reaches_visitors(
                step,
                now,
                schema.get_or_base(&head.item.type_name),
            ),
            error: None,
            why_not_undoable: step.why_not_undoable(actor.role()).map(String::from),
            undone_by: head.undone_by.clone(),
            left_to_do: now
                .filter(|now| step.stands() && is_unpublished(now))
                .and_then(|now| step.left_to_do(now.state)),
            version_between: head.version_between.map(|version| version.to_string()),
        });
    }
    Ok(shown)
}

fn new_title(step: &Step) -> Option<String> {
    step.diff.iter().flatten().find_map(|delta| match delta {
        Delta::Field { name, after, .. } if name == DISPLAY_NAME => {
            Some(after.as_text().to_owned())
        }
        _ => None,
    })
}

fn reaches_visitors(step: &Step, now: Option<&Item>, content_type: &ContentType) -> Option<bool> {
    let then = &step.head.item;
    let state = match step.outcome(false) {
        Outcome::Waiting => step.head.planned_state?,
        _ if step.stands() => then.state,
        _ => return None,
    };
    let is_shared = |delta: &Delta| match delta {
        Delta::Field { name, .. } => content_type.field(name).is_some_and(|it| it.is_unversioned),
        Delta::Plain(difference) => difference.field == "name",
        Delta::Text { .. } => false,
    };
    let is_in_all_versions = match step.head.action {
        StepAction::Move
        | StepAction::Delete
        | StepAction::Restore
        | StepAction::SetPermissions => true,
        StepAction::Update => step.diff.iter().flatten().all(is_shared),
        StepAction::Create | StepAction::Copy | StepAction::ChangeState => false,
    };
    let was_published_since =
        step.stands() && now.and_then(published_version) >= Some(then.version);
    Some(
        state == State::Published
            || was_published_since
            || (is_in_all_versions && has_published_version(then)),
    )
}

/// The steps that tell whether a change can be undone, without their values: all that the caller
/// gave, or of a set write, the first of each outcome.
pub async fn representative_steps(journal: &Journal, change: &ChangeRow) -> Result<Vec<Step>> {
    let firsts = match change.is_set() {
        true => Some(journal.first_of_each_outcome(&change.id).await?),
        false => None,
    };
    let (positions, below) = (firsts.as_deref(), Some(change.header.steps));
    Step::load(journal, &change.id, StepFilter { positions, below, ..Default::default() }).await
}

/// Why someone with this role cannot undo any of a change, whatever has become of its items. With
/// `in_part`, a destroyed item stops only its own step.
pub fn why_not_undoable(status: Status, steps: &[Step], role: Role, in_part: bool) -> Option<&str> {
    let standing = || steps.iter().filter(|step| step.stands());
    let mut undoable = standing().filter(|step| step.why_not_undoable(role).is_none()).peekable();
    match status {
        Status::Pending => Some("it is still under way"),
        Status::Proposed | Status::Rejected | Status::Expired => Some("it was only proposed"),
        _ if undoable.peek().is_some() => {
            (!in_part && undoable.any(|step| step.diff.is_none())).then_some(DESTROYED)
        }
        _ if steps.iter().any(|step| step.has_state(|state| state == OpState::Undone)) => {
            Some("it was undone already")
        }
        _ if standing().next().is_some() => {
            standing().rev().find_map(|step| step.why_not_undoable(role))
        }
        Status::Unknown => Some("it is not known to have been applied"),
        Status::RolledBack => Some("it was rolled back"),
        _ => Some("none of it was applied"),
    }
}
