//! Brings a planned step up to date just before it is sent, or refuses it.

use std::collections::{HashMap, HashSet};

use cms_client::{Id, Item, RepoPath};

use crate::{
    ops::{Recheck, is_unsaved},
    problem::{Found, Problem, Result},
    shapes::is_planned,
    step::Step,
    view::View,
};

/// What the steps that have run did, as far as later ones must know.
#[derive(Default)]
pub struct Effects {
    /// The real ids of the items that were made, by their stand-in ids.
    pub ids: HashMap<Id, Id>,
    /// The other way round.
    pub stand_ins: HashMap<Id, Id>,
    /// The items as the change left them.
    pub left: HashMap<Id, Item>,
    /// The items of the steps that failed, by the ids that they have in the plan.
    pub failed: HashSet<Id>,
    /// The items whose permissions could not be set. Later steps there may have relied on them.
    pub unprotected: Vec<RepoPath>,
}

impl Effects {
    pub async fn recheck(&self, step: Step, view: &View) -> Result<Step> {
        if step.path().is_within_any(&self.unprotected) {
            return Err(builds_on_failure());
        }
        let follows_failure = self.failed.contains(&step.head.item.id);
        self.refreshed(step, follows_failure, view).await.map_err(|problem| match problem.code {
            crate::problem::Code::Conflict if follows_failure => builds_on_failure(),
            _ => problem,
        })
    }

    async fn refreshed(&self, mut step: Step, follows_failure: bool, view: &View) -> Result<Step> {
        for op in &mut step.ops {
            for link in op.links() {
                link.id = self.real_id(link.id, link.path.as_ref(), view).await?;
            }
        }
        let planned = step.head.item.clone();
        let mut now = Recheck { item: &planned, is_as_left: true, view };
        if !step.head.makes_item {
            let id = self.real_id(planned.id, Some(&planned.path), view).await?;
            step.head.item =
                view.reader().item(id).await?.ok_or_else(|| now.changed("was deleted"))?;
            let item = &step.head.item;
            if step.head.is_pinned && item.revision != planned.revision {
                return Err(Problem::stale(&planned.path));
            }
            // The CMS may have given it another path than an earlier step foresaw.
            let is_in_place = item.path == planned.path
                || (item.path.is_in_trash() && planned.path.is_in_trash())
                || (!follows_failure && self.left.get(&id).is_some_and(|it| it.path == item.path));
            if !is_in_place {
                return Err(now.changed("was moved, renamed or deleted"));
            }
            let is_as_left = match self.left.get(&id) {
                Some(left) => is_unsaved(item, left),
                None if is_planned(planned.id) => item.authorship.is_some_and(|it| !it.is_edited),
                None => is_unsaved(item, &planned),
            };
            now = Recheck { item, is_as_left: is_as_left && !follows_failure, view };
            // Whether a save publishes anything was judged by the state.
            if !is_as_left && item.state != planned.state && step.any_op(|op| op.saves) {
                return Err(now.changed("had its state changed"));
            }
        }
        for op in &mut step.ops {
            op.recheck(&now).await?;
        }
        step.refresh_diff();
        Ok(step)
    }

    async fn real_id(&self, id: Id, path: Option<&RepoPath>, view: &View) -> Result<Id> {
        match (self.ids.get(&id), path) {
            _ if !is_planned(id) => Ok(id),
            (Some(real), _) => Ok(*real),
            // An item within a copy is known only by its path. After a failure, what is there may
            // be someone else's.
            (None, Some(path)) if self.failed.is_empty() => {
                let found =
                    view.reader().locate(&path.into(), true).await?.transpose().found()?.flatten();
                found
                    .map(|it| it.id)
                    .ok_or_else(|| Problem::conflict(format!("{path} is missing from the copy.")))
            }
            (None, _) => Err(builds_on_failure()),
        }
    }
}

fn builds_on_failure() -> Problem {
    Problem::conflict("This step was planned on an earlier one, which failed. Send it again.")
}
