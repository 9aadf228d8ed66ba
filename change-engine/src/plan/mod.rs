//! From intents to a plan: the steps of a change, in waves, each with what an undo of it would meet.

mod guards;
mod hints;
mod intent;
mod inverse;
mod order;
mod steps;

use std::{collections::BTreeMap, time::Instant};

use self::steps::PlannedStep;
pub use self::{
    hints::LockHint,
    intent::{Batch, Intent, NamedIntent},
};
pub(crate) use self::{
    intent::Undoing,
    inverse::inverses,
    steps::{Strictness, plan_steps},
};
use crate::{
    actor::Actor,
    journal::Claims,
    problem::{Problem, Result},
    view::View,
};

/// What a change will do.
pub(crate) struct Plan {
    /// By position. A step that is refused is among the `refusals` instead.
    pub steps: BTreeMap<u32, PlannedStep>,
    pub refusals: BTreeMap<u32, Problem>,
    /// When the CMS was first read for it.
    pub read_at: Instant,
    /// It accounts for the memory that the steps' values take.
    _view: View,
}

impl Plan {
    /// An atomic batch that cannot work is refused as a whole.
    pub async fn new(actor: &Actor, batch: &Batch, is_preview: bool) -> Result<Self> {
        let (read_at, mut view) = (Instant::now(), View::new(actor, batch.intents.len()));
        view.predicts_states |= is_preview;
        let strictness = Strictness { stops_at_refusal: batch.atomic, enforces_guards: true };
        let (mut steps, mut refusals) = (BTreeMap::new(), BTreeMap::new());
        for (position, planned) in (0..).zip(plan_steps(&view, &batch.intents, strictness).await) {
            match planned {
                Ok(planned) => drop(steps.insert(position, planned.at(position))),
                Err(problem) if batch.atomic => return Err(batch.blame(position, problem)),
                Err(problem) => drop(refusals.insert(position, batch.blame(position, problem))),
            }
        }
        inverse::try_undoing(&view, &mut steps).await?;
        // A step that cannot be taken back is in the way of earlier ones too, so the last is named.
        let mut obstacles =
            steps.iter().rev().filter_map(|(at, it)| Some((*at, it.step.head.obstacle.as_ref()?)));
        if let Some((position, obstacle)) =
            obstacles.find(|(_, it)| it.is_final && batch.atomic && batch.is_listed)
        {
            let detail = format!(
                "This step could not be taken back, since {}. Send it on its own, or set atomic to false.",
                obstacle.why
            );
            return Err(batch.blame(position, Problem::invalid_arguments(detail)));
        }
        Ok(Self { steps, refusals, read_at, _view: view })
    }

    pub fn claims(&self) -> Claims {
        self.steps.values().flat_map(|planned| Vec::from(planned.step.claims())).collect()
    }
}
