//! From intents to a plan: the steps of a change, in waves, each with what an undo of it would meet.

mod fingerprint;
mod groups;
mod guards;
mod hints;
mod intent;
mod inverse;
mod order;
mod recipe;
mod steps;

use std::{collections::BTreeMap, time::Instant};

pub(crate) use self::{
    fingerprint::PlanHash,
    groups::{Groups, describe},
    intent::{Stage, Undoing},
    inverse::{Revert, inverses, reverted_steps, stored_inverses, try_undoing},
    order::with_those_above,
    recipe::intents_of,
    steps::{PlannedStep, Strictness, plan_steps},
};
pub use self::{
    hints::LockHint,
    intent::{Arguments, Batch, Intent, NamedIntent},
    recipe::Toolbox,
};
use crate::{
    actor::Actor,
    counts::Counts,
    journal::{Claims, PlanRecord},
    problem::{ItemError, Problem, Result},
    view::View,
};

/// How many of the steps that stand in the way of an undo or an approval are named.
pub(crate) const NAMED_REFUSALS: usize = 20;

/// What a change will do.
pub(crate) struct Plan {
    /// By position. A step that is refused is among the `refusals` instead.
    pub steps: BTreeMap<u32, PlannedStep>,
    pub refusals: BTreeMap<u32, Problem>,
    /// When the CMS was first read for it.
    pub read_at: Instant,
    /// It takes more reads, so only the plans that show one have one.
    pub hash: Option<PlanHash>,
    /// It accounts for the memory that the steps' values take.
    _view: View,
}

impl Plan {
    /// An atomic batch that cannot work is refused as a whole.
    pub async fn new(actor: &Actor, batch: &Batch, is_preview: bool) -> Result<Self> {
        let (read_at, count) = (Instant::now(), batch.intents.len());
        let mut view = match batch.stage {
            Stage::Page => View::assuming_rights(actor, count),
            _ => View::new(actor, count),
        };
        let takes_fingerprints = batch.is_listed || batch.stage != Stage::New;
        view.predicts_states |= is_preview || takes_fingerprints;
        // An undo and an approval name all that is in their way, so that it can be left out.
        let lists_refusals = batch.undoing.is_some() || batch.stage == Stage::Approval;
        let strictness = Strictness {
            stops_at: if batch.atomic && !lists_refusals { |_| true } else { |_| false },
            takes_fingerprints,
            enforces_guards: true,
        };
        let (mut steps, mut refusals) = (BTreeMap::new(), BTreeMap::new());
        let mut hash = PlanHash::default();
        let planned = plan_steps(&view, &batch.intents, strictness).await;
        for (position, planned) in batch.intents.iter().map(|named| named.position).zip(planned) {
            match planned {
                Ok(planned) => {
                    planned.fingerprint.iter().for_each(|fingerprint| hash.add(fingerprint));
                    steps.insert(position, planned);
                }
                Err(problem) => drop(refusals.insert(position, batch.blame(position, problem))),
            }
        }
        if let Some(first) = refusals.values().next().filter(|_| batch.is_refused_whole()) {
            return Err(match refusals.values().find(|problem| problem.is_outage()) {
                Some(outage) => outage.clone(),
                None if lists_refusals => listing(first.clone(), batch, &refusals),
                None => first.clone(),
            });
        }
        if batch.stage != Stage::Page {
            try_undoing(&view, &mut steps).await?;
        }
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
        let hash = takes_fingerprints.then_some(hash);
        Ok(Self { steps, refusals, read_at, hash, _view: view })
    }

    pub fn claims(&self) -> Claims {
        self.steps.values().flat_map(|planned| Vec::from(planned.step.claims())).collect()
    }

    /// Sorts the steps into groups, and gives what the journal keeps of the plan as a whole.
    pub fn record(&mut self, actor: &Actor) -> PlanRecord {
        let (mut groups, mut obstacle, is_lone) = (Groups::default(), None, self.steps.len() == 1);
        for PlannedStep { step, .. } in self.steps.values_mut().filter(|it| !it.step.ops.is_empty())
        {
            obstacle = obstacle.or_else(|| step.why_not_undoable(actor.role()).map(String::from));
            if !is_lone {
                groups.add(step);
            }
        }
        let hash = self.hash.as_ref().map(|hash| hash.as_str().to_owned());
        PlanRecord { hash, groups: groups.largest(), obstacle }
    }
}

fn listing(first: Problem, batch: &Batch, refusals: &BTreeMap<u32, Problem>) -> Problem {
    let error =
        |(position, problem): (&u32, &Problem)| Some(batch.intent(*position)?.error(problem));
    let errors: Vec<ItemError> = refusals.iter().filter_map(error).take(NAMED_REFUSALS).collect();
    let (matched, failed) = (batch.intents.len() as u64, refusals.len() as u64);
    let counts = Counts { matched, changed: matched - failed, failed, ..Counts::default() };
    let steps = refusals.keys().copied().filter(|_| batch.stage == Stage::Approval);
    first.listing(counts, errors).at_steps(steps.collect())
}
