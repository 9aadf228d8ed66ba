//! The plan that takes a step back. Undo, rollback and recovery run it, and a trial of it is what
//! decides whether a step is undoable.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use cms_client::{
    Details, Id, Link, State, Version,
    tasks::{READS_AT_ONCE, side_by_side},
};

use super::{
    intent::{Intent, NamedIntent},
    order::with_those_above,
    steps::{PlannedStep, Strictness, plan_steps},
};
use crate::{
    actor::Actor,
    journal::StepFilter,
    ops::{Facts, Inversion, Purpose, StepPlan, published_version},
    problem::{Code, Found, Problem, Result},
    step::{self, DESTROYED, Obstacle, Step},
    view::View,
};

struct Inverse {
    change_id: Arc<str>,
    step: Step,
    purpose: Purpose,
    versions: Arc<HashMap<Id, Version>>,
    /// Whether the inverse of an earlier step removes the item anyway.
    is_removed_later: bool,
}

/// Its recipe needs only this flag. The head of the planned step names the step to take back.
impl serde::Serialize for Inverse {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.is_removed_later.serialize(to)
    }
}

impl Inverse {
    fn named(self) -> NamedIntent {
        let (tool, path) = (self.step.head.tool.clone(), self.step.path().clone());
        let reverts = Some(self.step.position);
        NamedIntent { reverts, ..NamedIntent::new(tool, Ok(Box::new(self))).about(path) }
    }
}

/// The intents that take back `steps`, last first. `all` are the steps of their change.
pub fn inverses<'a>(
    change_id: &str,
    steps: Vec<Step>,
    all: impl Iterator<Item = &'a Step>,
    purpose: Purpose,
) -> Vec<NamedIntent> {
    let (change_id, versions) = (Arc::<str>::from(change_id), Arc::new(step::versions_left(all)));
    let made: HashSet<_> =
        steps.iter().filter(|it| it.head.makes_item).map(|it| it.head.item.id).collect();
    let inverse = |step: Step| {
        let (change_id, versions) = (Arc::clone(&change_id), Arc::clone(&versions));
        let is_removed_later = made.contains(&step.head.item.id);
        Inverse { change_id, step, purpose, versions, is_removed_later }.named()
    };
    steps.into_iter().rev().map(inverse).collect()
}

/// A stored step that is to be undone.
#[derive(Clone)]
pub struct Revert {
    pub change_id: Arc<str>,
    pub position: u32,
    /// Whether the same undo also takes back the making of its item.
    pub is_removed_later: bool,
}

/// The step of each of `reverts`, if the journal still has it.
pub async fn reverted_steps(
    actor: &Actor,
    reverts: &[Revert],
    with_values: bool,
) -> Result<Vec<Option<Step>>> {
    let mut positions: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    reverts.iter().for_each(|it| positions.entry(&it.change_id).or_default().push(it.position));
    let mut loading = Vec::new();
    for (change_id, positions) in &positions {
        let filter = StepFilter { positions: Some(positions), with_values, ..Default::default() };
        loading.push(Step::load(actor.journal().await?, change_id, filter));
    }
    let mut steps = HashMap::new();
    for (change_id, found) in positions.keys().zip(side_by_side(READS_AT_ONCE, loading).await?) {
        steps.extend(found.into_iter().map(|step| ((*change_id, step.position), step)));
    }
    Ok(reverts.iter().map(|it| steps.remove(&(&*it.change_id, it.position))).collect())
}

/// An intent for each of `reverts`. `may_use` refuses the tools that `actor` is not offered.
pub async fn stored_inverses(
    actor: &Actor,
    reverts: &[Revert],
    may_use: impl Fn(&str) -> Result<()>,
) -> Result<Vec<NamedIntent>> {
    let steps = reverted_steps(actor, reverts, true).await?;
    let versions = Arc::new(step::versions_left(steps.iter().rev().flatten()));
    let intent = |(revert, step): (&Revert, Option<Step>)| {
        let Revert { change_id, position, is_removed_later } = revert.clone();
        let reverts_change = Some(Arc::clone(&change_id));
        let Some(step) = step else {
            let pruned = Problem::conflict("That change is no longer in the journal.");
            return NamedIntent::new("", Err(pruned)).about(change_id);
        };
        let (tool, path) = (step.head.tool.clone(), step.path().clone());
        let named = match (step.why_not_undoable(actor.role()), may_use(&tool)) {
            (Some(why), _) => NamedIntent { tool, ..NamedIntent::skipped(path, why) },
            _ if step.diff.is_none() => {
                NamedIntent { tool, ..NamedIntent::skipped(path, DESTROYED) }
            }
            _ if !step.stands() => {
                let refusal = Problem::conflict(format!("That step on {path} was undone already."));
                NamedIntent::new(tool, Err(refusal)).about(path)
            }
            // An undo does the work of the tool that it undoes, so it takes the same role.
            (_, Err(refusal)) => {
                NamedIntent::new(tool, Err(Problem::forbidden(refusal.detail))).about(path)
            }
            _ => {
                let (purpose, versions) = (Purpose::Undo, Arc::clone(&versions));
                Inverse { change_id, step, purpose, versions, is_removed_later }.named()
            }
        };
        NamedIntent { reverts: Some(position), reverts_change, ..named }
    };
    Ok(reverts.iter().zip(steps).map(intent).collect())
}

#[async_trait]
impl Intent for Inverse {
    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let planned = self.invert(view).await.map_err(|problem| match problem.code {
            // The way back needs something that is no longer there, or no longer fits.
            Code::NotFound | Code::InvalidArguments => Problem::conflict(problem.detail),
            _ => Problem { needs: None, ..problem },
        });
        let is_refused = planned.as_ref().is_err_and(|problem| problem.code == Code::Conflict);
        // What later steps put below a break in inheritance would be opened without any refusal.
        if self.purpose == Purpose::Undo
            && (is_refused || self.step.any_op(|op| op.breaks_inheritance))
            && let Some(later) = self.dependent_step(view, is_refused).await?
        {
            return Err(Problem::conflict(format!(
                "Step {} ({}) cannot be undone without step {} ({} on {}), which depends on it.",
                self.step.position,
                self.step.path(),
                later.position,
                later.head.tool,
                later.path()
            )));
        }
        planned
    }
}

impl Inverse {
    /// A later step of the same change that wrote below this one's item, or with `or_on_it` to the
    /// item itself, and that the undo leaves standing.
    async fn dependent_step(&self, view: &View, or_on_it: bool) -> Result<Option<Step>> {
        let (journal, repository) = (view.actor().journal().await?, view.scope().repository());
        let (own, path) = (self.step.position, self.step.path());
        let later = journal.applied_within(&repository, &self.change_id, own + 1, path).await?;
        let stays = |(_, item): &(u32, Id)| {
            (or_on_it || *item != self.step.head.item.id) && view.overlay().get(*item).is_none()
        };
        let Some((position, _)) = later.into_iter().find(stays) else { return Ok(None) };
        let filter = StepFilter { positions: Some(&[position]), ..Default::default() };
        Ok(Step::load(journal, &self.change_id, filter).await?.pop())
    }

    async fn invert(&self, view: &View) -> Result<StepPlan> {
        let Self { change_id, step, purpose, versions, .. } = self;
        let (head, left) = (&step.head, &step.head.item);
        let inversion = Inversion {
            purpose: *purpose,
            change_id,
            position: step.position,
            left,
            versions,
            view,
        };
        let in_effect = step.ops.iter().zip(&head.states).filter(|(_, state)| state.is_in_effect());
        let ops: Vec<_> = in_effect.map(|(op, _)| op).collect();
        if let Some(why) = ops.iter().find_map(|op| op.obstacle()) {
            return Err(Problem::conflict(format!("That cannot be taken back, since {why}.")));
        }
        let subject = match head.is_identity {
            true => view
                .identity_details(&Link { id: left.id, path: None, is_identity: true })
                .await
                .found()?,
            false => view.foresee(&left.id.into()).await?,
        };
        let is_in_reach = |it: &Details| {
            let deals_with_trash = step.any_op(|op| op.is_unversioned && op.source.is_some());
            head.is_identity
                || view.scope().contains(&it.item.path)
                || (deals_with_trash && it.item.path.is_in_trash())
        };
        let Some(subject) = subject.filter(is_in_reach) else {
            let is_gone = self.is_removed_later || head.makes_item;
            inversion.accept_if(is_gone, "was deleted or moved out of your reach")?;
            return Ok(StepPlan::nothing(Details {
                item: left.clone(),
                rights: Default::default(),
                checked_out_to: None,
            }));
        };
        let (version, published) = (subject.item.version, published_version(&subject.item));
        let is_live = subject.item.state == State::Published
            || published.is_some_and(|it| it >= left.version);
        let mut plan = StepPlan { is_identity: head.is_identity, ..StepPlan::nothing(subject) };
        for op in ops.iter().rev() {
            op.invert(&inversion, &mut plan).await?;
        }
        let schema = view.schema().await?;
        let is_versioned =
            |op: Facts| op.saves && !op.reaches_all_versions(schema.get_or_base(&left.type_name));
        Ok(StepPlan {
            is_identity: head.is_identity,
            owns_draft: head.was_published && version == left.version,
            undoes_live: is_live && !self.is_removed_later && plan.any_op(is_versioned),
            is_removed_later: self.is_removed_later,
            ..plan
        })
    }
}

/// Plans the undo of `steps` on a `view` that shows them as done, and notes what stands in its way.
pub async fn try_undoing(view: &View, steps: &mut BTreeMap<u32, PlannedStep>) -> Result<()> {
    keep_containers(steps);
    let as_applied = |planned: &PlannedStep| {
        let mut step = planned.step.clone();
        step.advance(|_| true, step::OpState::Applied);
        step.head.item = planned.after.clone();
        step
    };
    let undoable =
        steps.values().filter(|it| !it.step.ops.is_empty() && it.step.head.obstacle.is_none());
    let intents = inverses("", undoable.map(as_applied).collect(), [].iter(), Purpose::Trial);
    for (intent, trial) in intents.iter().zip(plan_steps(view, &intents, Strictness::LENIENT).await)
    {
        let (refusal, is_final) = match trial {
            Ok(PlannedStep { objection: None, .. }) => continue,
            Ok(PlannedStep { objection: Some(objection), .. }) => (objection, false),
            Err(refusal)
                if matches!(refusal.code, Code::Conflict | Code::Forbidden | Code::TooLarge) =>
            {
                (refusal, true)
            }
            Err(failure) => return Err(failure),
        };
        let why = format!("its undo would be refused: {}", refusal.detail.trim_end_matches('.'));
        if let Some(planned) = intent.reverts.and_then(|position| steps.get_mut(&position)) {
            planned.step.head.obstacle = Some(Obstacle { why, is_final });
        }
    }
    keep_containers(steps);
    Ok(())
}

/// An undo does not remove an item that holds the work of a later step which it leaves alone.
fn keep_containers(steps: &mut BTreeMap<u32, PlannedStep>) {
    // By key, whether something at or below it is left alone for good.
    let mut kept: HashMap<String, bool> = HashMap::new();
    for PlannedStep { step, after, .. } in steps.values_mut().rev() {
        let key = after.path.key();
        let is_removed = step.head.makes_item || step.head.item.path.is_in_trash();
        if let (Some(&is_final), true, None) = (kept.get(&key), is_removed, &step.head.obstacle) {
            let why = "a later step on it, or within it, cannot be undone".to_owned();
            step.head.obstacle = Some(Obstacle { why, is_final });
        }
        let Some(obstacle) = &step.head.obstacle else { continue };
        for key in with_those_above(&key) {
            *kept.entry(key.to_owned()).or_default() |= obstacle.is_final;
        }
    }
}
