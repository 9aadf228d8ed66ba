//! Plans each step on the effects of the earlier ones, and yet reads the CMS by the page.
//!
//! The steps of a page are first planned side by side, so that their questions share requests. They
//! are then accepted in order. One that depends on a step accepted since is planned again.

use cms_client::{Id, Item, PAGE_ITEMS, State, Version, tasks::join_all};

use super::{
    fingerprint::Fingerprint,
    guards,
    intent::NamedIntent,
    order::{Order, Touches},
};
use crate::{
    ops::StepPlan,
    problem::{Problem, Result},
    shapes::is_planned,
    step::{self, Head, Obstacle, Step},
    view::View,
};

/// How often the rest of a page is planned side by side. It keeps planning linear in the steps.
const ROUNDS_IN_A_PAGE: usize = 3;

#[derive(Clone, Copy)]
pub struct Strictness {
    /// Whether planning ends at this refusal of a step.
    pub stops_at: fn(&Problem) -> bool,
    pub takes_fingerprints: bool,
    /// Otherwise a step that the guards refuse is planned all the same, with their `objection`.
    pub enforces_guards: bool,
}

impl Strictness {
    /// For taking back steps, as many as can be.
    pub const LENIENT: Self =
        Self { stops_at: |_| false, takes_fingerprints: false, enforces_guards: false };
}

pub struct PlannedStep {
    pub step: Step,
    /// The item as the step will leave it.
    pub after: Item,
    pub objection: Option<Problem>,
    /// A step that changes nothing has none.
    pub fingerprint: Option<Fingerprint>,
    pub skipped: Vec<String>,
}

impl PlannedStep {
    pub fn at(mut self, position: u32) -> Self {
        self.step.position = position;
        self
    }
}

/// A step that is not yet accepted.
struct Candidate {
    plan: StepPlan,
    verdict: guards::Verdict,
    touches: Touches,
    fingerprint: Option<Fingerprint>,
    /// How many steps had been dealt with when it was planned.
    planned_after: usize,
}

/// Leaves `view` showing the effects of the steps.
pub async fn plan_steps(
    view: &View,
    intents: &[NamedIntent],
    strictness: Strictness,
) -> Vec<Result<PlannedStep>> {
    let (mut planned, mut order, tentative) = (Vec::new(), Order::default(), view.tentative());
    for page in intents.chunks(PAGE_ITEMS) {
        let mut candidates: Vec<Option<Candidate>> = page.iter().map(|_| None).collect();
        let mut rounds = ROUNDS_IN_A_PAGE;
        for (offset, named) in page.iter().enumerate() {
            let index = planned.len();
            let holds = |it: &Candidate| order.after(&it.touches).steps <= it.planned_after;
            if rounds > 0
                && offset + 1 < page.len()
                && !candidates[offset].as_ref().is_some_and(holds)
            {
                rounds -= 1;
                let mut planning = Vec::new();
                for (slot, named) in candidates.iter_mut().zip(page).skip(offset) {
                    if !slot.as_ref().is_some_and(holds) {
                        let view = &tentative;
                        planning.push(async move {
                            *slot = candidate(view, named, index, strictness).await.ok()
                        });
                    }
                }
                join_all(planning).await;
            }
            let found = match candidates[offset].take().filter(holds) {
                Some(found) => Ok(found),
                None => candidate(view, named, index, strictness).await,
            };
            let step = match found {
                Ok(Candidate {
                    verdict: guards::Verdict { objection: Some(refusal), .. }, ..
                }) if strictness.enforces_guards => Err(refusal),
                Ok(found) => {
                    let wave = order.add(index, &found.touches);
                    accept(view, named, found, wave).await
                }
                Err(refusal) => Err(refusal),
            };
            let stops = step.as_ref().is_err_and(strictness.stops_at);
            planned.push(step);
            if stops {
                return planned;
            }
        }
    }
    planned
}

async fn candidate(
    view: &View,
    named: &NamedIntent,
    planned_after: usize,
    strictness: Strictness,
) -> Result<Candidate> {
    let mut plan = named.intent.as_ref().map_err(Clone::clone)?.plan(view).await?;
    let expected = named.expected.as_ref();
    let fingerprint = async {
        match strictness.takes_fingerprints && plan.changes_something() {
            true => Fingerprint::of(view, &plan, expected).await.map(Some),
            false => Ok(None),
        }
    };
    let (verdict, fingerprint) = futures::join!(guards::judge(view, &plan), fingerprint);
    let verdict = verdict?;
    let fingerprint = fingerprint?.map(|it| it.leaving(verdict.state));
    if expected.is_some_and(|then| !fingerprint.as_ref().is_some_and(|now| now.matches(then))) {
        return Err(Problem::conflict(format!(
            "{} was changed after the plan was made, so it was left alone.",
            named.label
        )));
    }
    Ok(Candidate { touches: Touches::of(&mut plan), plan, verdict, fingerprint, planned_after })
}

async fn accept(
    view: &View,
    named: &NamedIntent,
    candidate: Candidate,
    wave: u32,
) -> Result<PlannedStep> {
    let Candidate { plan, verdict, fingerprint, .. } = candidate;
    let (subject, mut after) = (&plan.subject, plan.subject.item.clone());
    let (rests_on, stored_version) = stored_basis(view, &plan);
    let keeps_published = !view.keeps_state(&subject.item).await?;
    for op in &plan.ops {
        op.assume(subject, view).await?;
        let mut overlay = view.overlay();
        let known = overlay.touch(subject);
        if is_planned(subject.item.id) {
            known.rests_on.clone_from(&rests_on);
        }
        let item = &mut known.details.item;
        // Visitors keep the published version, which a newer number shows.
        if keeps_published && item.state == State::Published && verdict.state != State::Published {
            item.version.minor = 1;
        }
        item.state = verdict.state;
        if !item.path.is_in_trash() {
            after = item.clone();
        }
    }
    let first = plan.ops.first().map(|op| op.facts()).unwrap_or_default();
    let obstacle = plan.ops.iter().find_map(|op| op.obstacle());
    let head = Head {
        tool: named.tool.clone(),
        // An item in the trash is within the roots of the place that it was deleted from.
        first_path: first.source.unwrap_or(&subject.item.path).clone(),
        is_identity: plan.is_identity,
        states: vec![step::OpState::Planned; plan.ops.len()],
        wave,
        is_pinned: view.is_pinned(&subject.item),
        was_published: subject.item.state == State::Published,
        makes_item: first.makes_item,
        destroys_item: false,
        obstacle: obstacle
            .or(verdict.publishes.then_some("it publishes the item"))
            .map(Obstacle::for_good),
        reverts: named.reverts,
        undoes_live: plan.undoes_live,
        sent: None,
        version_between: None,
        action: Default::default(),
        queue: None,
        attempts: 0,
        reverts_change: named.reverts_change.as_deref().map(String::from),
        undone_by: None,
        rests_on,
        stored_version,
        planned_state: None,
        item: plan.subject.item,
    };
    let step = Step { position: named.position, ..Step::new(head, plan.ops) };
    Ok(PlannedStep {
        step,
        after,
        objection: verdict.objection,
        fingerprint,
        skipped: plan.skipped,
    })
}

/// What [`Head::rests_on`] and [`Head::stored_version`] hold for a step that is not yet accepted.
fn stored_basis(view: &View, plan: &StepPlan) -> (Vec<Id>, Option<(State, Version)>) {
    let (overlay, item) = (view.overlay(), &plan.subject.item);
    let links = plan.ops.iter().flat_map(|op| op.facts().rests_on).flatten();
    let own = is_planned(item.id).then_some((item.id, Some(&item.path)));
    let all = links.map(|link| (link.id, link.path.as_ref())).chain(own);
    let mut ids: Vec<_> = all.flat_map(|(id, path)| overlay.stored_for(id, path)).collect();
    ids.sort_unstable();
    ids.dedup();
    let stored = overlay.get(item.id).and_then(|known| known.stored.as_ref());
    (ids, stored.map(|stored| (stored.state, stored.version)))
}
