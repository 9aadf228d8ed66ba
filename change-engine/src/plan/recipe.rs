//! A step that runs later, in a set write or after an approval, is planned again then: from its
//! tool's arguments, with the rights of that time. It runs only if its fingerprint is the same.

use async_trait::async_trait;
use cms_client::{Blob, Digest};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    fingerprint::Fingerprint,
    intent::{Intent, NamedIntent},
    inverse::{Revert, stored_inverses},
    steps::PlannedStep,
};
use crate::{
    actor::Actor,
    journal::{ChangeRow, NEW_BYTES},
    ops::StepAction,
    problem::{Problem, Result},
    step::{Queue, Step, stored},
};

/// The tools, which the engine knows only by name.
#[async_trait]
pub trait Toolbox: Send + Sync {
    /// Refuses a tool that `actor` is not offered.
    fn may_use(&self, actor: &Actor, tool: &str) -> Result<()>;

    /// The intent that a step of `tool` was made of, from its serialised form and its bytes.
    async fn intent(
        &self,
        actor: &Actor,
        tool: &str,
        arguments: Value,
        bytes: Option<Blob>,
    ) -> Result<Box<dyn Intent>>;
}

#[derive(Serialize, Deserialize)]
struct Recipe {
    arguments: Value,
    /// The journal has them under the step's position.
    bytes: Option<Digest>,
    fingerprint: Fingerprint,
}

impl PlannedStep {
    /// The step as it waits in `change`. Its intent's bytes are stored now.
    pub async fn queued(
        self,
        named: &NamedIntent,
        change: &ChangeRow,
        actor: &Actor,
    ) -> Result<Step> {
        let (mut step, intent) = (self.step, named.intent.as_ref().map_err(Clone::clone)?);
        if intent.holds_password() {
            return Err(Problem::invalid_arguments(
                "A write with a password cannot be proposed, since it would have to be stored. \
                 Leave the password out, or ask someone who may write directly.",
            ));
        }
        let Some(fingerprint) = self.fingerprint else { return Ok(step) };
        if let Some(bytes) = intent.bytes() {
            let (position, item) = (NEW_BYTES + step.position, step.head.item.id);
            actor.journal().await?.keep_bytes(change, position, item, bytes).await?;
        }
        let bytes = intent.bytes().map(|bytes| bytes.digest().clone());
        let recipe = Recipe { arguments: intent.arguments(), bytes, fingerprint };
        step.recipe = crate::to_json(&recipe).into();
        (step.head.queue, step.head.planned_state) = (Some(Queue::Waiting), Some(self.after.state));
        Ok(step)
    }
}

/// An intent for each of these waiting steps of `change`, which is refused unless it plans the same.
pub async fn intents_of(
    steps: &[Step],
    change: &ChangeRow,
    actor: &Actor,
    toolbox: &dyn Toolbox,
) -> Result<Vec<NamedIntent>> {
    let read = |step: &Step| (!step.recipe.is_empty()).then(|| stored(&step.recipe)).transpose();
    let recipes: Vec<Option<Recipe>> = steps.iter().map(read).collect::<Result<_>>()?;
    let revert = |(step, recipe): (&Step, &Option<Recipe>)| {
        let (change_id, position) = step.reverted(&change.header)?;
        let is_removed_later = recipe.as_ref()?.arguments == true;
        Some(Revert { change_id: change_id.into(), position, is_removed_later })
    };
    let reverts: Vec<_> = steps.iter().zip(&recipes).filter_map(revert).collect();
    let mut inverses =
        stored_inverses(actor, &reverts, |tool| toolbox.may_use(actor, tool)).await?.into_iter();

    let mut intents = Vec::new();
    for (step, recipe) in steps.iter().zip(recipes) {
        let tool = &step.head.tool;
        let named = match recipe {
            None => {
                let gone = Problem::conflict(format!("{} was destroyed.", step.path()));
                NamedIntent {
                    expected: Some(Fingerprint::default()),
                    ..NamedIntent::new(tool, Err(gone))
                }
            }
            Some(Recipe { fingerprint, .. }) if step.head.reverts.is_some() => {
                let inverse = inverses.next().ok_or_else(Problem::fault)?;
                NamedIntent { expected: Some(fingerprint), ..inverse }
            }
            Some(Recipe { arguments, bytes, fingerprint }) => {
                let bytes = match bytes {
                    // Bytes that are not the stored ones give another fingerprint.
                    Some(_) => {
                        let journal = actor.journal().await?;
                        let kept = journal.kept_bytes(&change.id, NEW_BYTES + step.position);
                        Some(actor.spool(kept, u64::MAX).await?)
                    }
                    None => None,
                };
                let intent = toolbox.intent(actor, tool, arguments, bytes).await;
                NamedIntent { expected: Some(fingerprint), ..NamedIntent::new(tool, intent) }
            }
        };
        let is_copy = step.head.action == StepAction::Copy;
        let label = if is_copy { &step.head.first_path } else { step.path() };
        intents.push(NamedIntent { position: step.position, ..named.about(label) });
    }
    Ok(intents)
}
