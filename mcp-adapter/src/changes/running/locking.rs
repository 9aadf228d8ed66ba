//! Finds out what a batch needs, and locks all of it at once.

use futures::{StreamExt, stream};

use crate::{
    Caller, Problem, Result,
    changes::{Batch, Plan, View, Want, reversing::recovery},
    journal::{Claim, Lock},
};

const MOST_ROUNDS: usize = 5;
const PARALLEL_READS: usize = 8;

pub struct Locked {
    pub lock: Lock,
    pub claims: Vec<Claim>,
    /// The plan of a batch that has one step, made under the lock.
    pub only_plan: Option<Plan>,
}

impl Caller {
    pub(in crate::changes) async fn lock(&self, claims: &[Claim]) -> Result<Lock> {
        let settle = |orphan| recovery::settle(&self.bridge, orphan);
        self.bridge.journal().await?.lock(&self.scope().repository(), claims, settle).await
    }
}

/// Locks what the planners want, and plans every step. If the plans need more, as when an item has
/// moved meanwhile, it starts again with that too. An atomic batch that cannot work fails here.
pub async fn lock_and_check(caller: &Caller, batch: &Batch) -> Result<Locked> {
    let planners = batch.steps.iter().filter_map(|step| step.planner.as_ref().ok());
    let wants: Vec<Want> = planners.flat_map(|planner| planner.wants()).collect();
    let view = &View::new(caller);
    let found = stream::iter(wants)
        .map(|want| async move { want.claims(view).await })
        .buffered(PARALLEL_READS);
    let mut claims: Vec<Claim> =
        found.collect::<Vec<_>>().await.into_iter().flatten().flatten().collect();

    for _ in 0..MOST_ROUNDS {
        claims.sort();
        claims.dedup();
        let lock = caller.lock(&claims).await?;
        let (view, mut needed, mut only_plan) = (View::new(caller), Vec::new(), None);
        for position in 0..batch.steps.len() {
            let plan = match batch.plan(position, &view).await {
                Ok(plan) => plan,
                Err(problem) if batch.atomic => return Err(problem),
                Err(_) => continue,
            };
            needed.extend(plan.claims());
            if batch.steps.len() == 1 {
                only_plan = Some(plan);
            } else {
                let state = match plan.ops.last() {
                    Some(crate::changes::Op::ChangeState { to: Some(state), .. }) => *state,
                    _ => plan.subject.item.state,
                };
                view.assume(&plan, state);
            }
        }
        if covers(&claims, &needed) {
            return Ok(Locked { lock, claims, only_plan });
        }
        claims.extend(needed);
    }
    Err(keeps_moving())
}

/// Refuses a plan that was made later, and reaches beyond what is `held`.
pub fn within(held: &[Claim], plan: Plan) -> Result<Plan> {
    if covers(held, &plan.claims()) { Ok(plan) } else { Err(keeps_moving()) }
}

fn covers(held: &[Claim], needed: &[Claim]) -> bool {
    needed.iter().all(|claim| held.iter().any(|held| held.covers(claim)))
}

fn keeps_moving() -> Problem {
    Problem::conflict("The item was moved while the write was being prepared. Try again.")
}
