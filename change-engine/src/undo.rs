//! An undo is a batch whose steps take back those of another change, last first.

use crate::{
    actor::Actor,
    history::{self, MayUse, Sight},
    ops::Purpose,
    plan::{Batch, Undoing, inverses},
    problem::{Problem, Result},
    run::{held, settled},
    shapes::SkippedStep,
    step::Step,
};

impl Actor {
    /// Steps that could never be undone are left alone, and the result names them.
    pub async fn undo_batch(&self, change_id: &str, may_use: MayUse<'_>) -> Result<Batch> {
        let change_id = history::find_change(self, change_id).await?.id;
        let change =
            settled(self, &change_id).await?.ok_or_else(|| history::no_change(&change_id))?;
        let sent: Vec<_> = change.given_steps().filter(|step| step.was_sent()).collect();
        if change.row.caller != self.name()
            && history::sights(self, &sent, false)
                .await?
                .iter()
                .any(|it| matches!(it, Sight::Hidden))
        {
            return Err(history::no_change(&change_id));
        }
        if let Some(until) = change.held_until().filter(|until| *until > jiff::Timestamp::now()) {
            return Err(held("an item of that change", until));
        }
        if let Some(why) = history::why_not_undoable(change.row.status, &sent, self.role()) {
            let is_for_admins =
                history::why_not_undoable(change.row.status, &sent, crate::actor::Role::Admin)
                    .is_none();
            let refusal = if is_for_admins { Problem::forbidden } else { Problem::conflict };
            return Err(refusal(format!("The change cannot be undone: {why}.")));
        }
        let (mut steps, mut skipped) = (Vec::new(), Vec::new());
        for step in sent.into_iter().filter(|step| step.stands()) {
            let tool = step.head.tool.clone();
            if let Some(reason) = step.why_not_undoable(self.role()).map(String::from) {
                skipped.push(SkippedStep {
                    step: step.position,
                    tool,
                    path: step.path().to_string(),
                    reason,
                });
                continue;
            }
            // An undo does the work of the tool that it undoes, so it takes the same role.
            may_use(&tool).map_err(|problem| Problem::forbidden(problem.detail))?;
            steps.push(step.clone());
        }
        let claims = steps.iter().flat_map(|step: &Step| Vec::from(step.claims())).collect();
        let intents = inverses(&change_id, steps, change.steps(), Purpose::Undo);
        let undoing = Undoing { change_id, claims, skipped, _lock: change.lock };
        Ok(Batch { undoing: Some(undoing), ..Batch::whole(intents) })
    }
}
