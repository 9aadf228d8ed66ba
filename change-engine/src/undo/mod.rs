//! An undo is a change whose steps take back those of others, last first.

mod gathered;

use std::{collections::HashSet, sync::Arc};

use self::gathered::Gathered;
use crate::{
    actor::Actor,
    boxed,
    history::{
        ChangeCriteria, check_sees_all, filter_for, find_change, no_change, representative_steps,
        steps_in_sight, why_not_undoable,
    },
    journal::{ChangeFilter, ChangeRow, Outcome, Status, StepFilter},
    ops::Purpose,
    plan::{Batch, NamedIntent, Toolbox, Undoing, inverses},
    problem::{ChangeLink, ItemError, Problem, Result},
    role::Role,
    run::{STEPS_IN_A_PAGE, held, settled},
    set::Set,
    shapes::Skipped,
    step::{DESTROYED, Step},
    work::Work,
};
use cms_client::tasks::{READS_AT_ONCE, all_at_once, side_by_side};

const HEADS_AT_ONCE: usize = 1000;
const UNCLEAR: &str = "it is not known to have been applied, so look at the item yourself";

impl Actor {
    /// Takes back a change, or its steps at `positions`. Steps that could never be undone are left
    /// alone, and the result names them. With `skips_errors`, so are those that cannot be now.
    #[boxed]
    pub async fn undo(
        &self,
        change_id: &str,
        positions: Option<&[u32]>,
        skips_errors: bool,
        toolbox: &Arc<dyn Toolbox>,
    ) -> Result<Work> {
        let (journal, change_id) = (self.journal().await?, find_change(self, change_id).await?.id);
        let change = settled(self, &change_id).await?.ok_or_else(|| no_change(&change_id))?;
        let (row, representative) =
            (&change.row, representative_steps(journal, &change.row).await?);
        let sent = Vec::from_iter(representative.iter().filter(|it| it.was_sent()));
        if !row.is_set() && !sent.is_empty() && steps_in_sight(self, row, &sent).await?.is_empty() {
            return Err(no_change(&change_id));
        }
        if let Some(until) = change.held_until().filter(|until| *until > jiff::Timestamp::now()) {
            return Err(held("an item of that change", until));
        }
        let in_part = skips_errors || positions.is_some() || row.is_set();
        if let Some(why) = why_not_undoable(row.status, &representative, self.role(), in_part) {
            let is_for_admins =
                why_not_undoable(row.status, &representative, Role::Admin, in_part).is_none();
            let refusal = if is_for_admins { Problem::forbidden } else { Problem::conflict };
            let advice = match row.status {
                Status::Proposed => " cancel_change withdraws it.",
                Status::Pending if row.is_set() => " cancel_change stops it.",
                _ => "",
            };
            return Err(refusal(format!("The change cannot be undone: {why}.{advice}")));
        }
        let chosen =
            StepFilter { positions, below: Some(row.header.steps), ..StepFilter::default() };
        let count = match positions {
            Some(positions) => {
                let found = Step::load(journal, &change_id, chosen.clone()).await?;
                check_sees_all(self, row, &found).await?;
                self.check_chosen(positions, &found)?;
                positions.len() as u64
            }
            None => journal.outcomes(&change_id, u32::MAX).await?.of(Outcome::STANDING),
        };
        let are_large = row.header.set.as_ref().is_some_and(|set| set.page < STEPS_IN_A_PAGE);
        if count > self.limits().batch_steps as u64 || are_large {
            let mut gathered = Gathered::default();
            gathered.add(self, row, positions, &HashSet::new()).await?;
            let set = gathered.into_set(self, toolbox).await?;
            return Ok(Work::Set(Set { undoes: Some(change_id), ..set }));
        }

        let filter = StepFilter { outcomes: Outcome::MAY_STAND, with_values: true, ..chosen };
        let standing = Step::load(journal, &change_id, filter).await?;
        let visible = steps_in_sight(self, row, &Vec::from_iter(&standing)).await?;
        let (mut steps, mut skipped) = (Vec::new(), Vec::new());
        match standing.len() - visible.len() {
            0 => {}
            _ if visible.is_empty() => return Err(no_change(&change_id)),
            count if skips_errors => {
                skipped.push(Skipped::new(label_of(row), hidden(count).detail))
            }
            count => return Err(hidden(count)),
        }
        for step in visible {
            let unclear = (!step.stands()).then_some(UNCLEAR);
            let destroyed = step.diff.is_none().then_some(DESTROYED);
            if let Some(reason) = unclear.or(step.why_not_undoable(self.role())).or(destroyed) {
                let (position, tool) = (Some(step.position), Some(step.head.tool.clone()));
                skipped.push(Skipped { step: position, tool, ..Skipped::new(step.path(), reason) });
                continue;
            }
            // An undo does the work of the tool that it undoes, so it takes the same role.
            let offered = toolbox.may_use(self, &step.head.tool);
            offered.map_err(|problem| Problem::forbidden(problem.detail))?;
            steps.push(step.clone());
        }
        if let Some(last) = skipped.last().filter(|_| steps.is_empty()) {
            return Err(Problem::conflict(format!(
                "The change cannot be undone: {}.",
                last.reason
            )));
        }
        // The inverses need what the steps locked, unless the items have moved.
        let claims = Some(steps.iter().flat_map(|step| Vec::from(step.claims())).collect());
        let intents =
            inverses(&change_id, steps, standing.iter().chain(change.steps()), Purpose::Undo);
        let undoing = Some(Undoing { change_id, skipped, _lock: change.lock });
        Ok(Work::Batch(Batch { undoing, claims, atomic: !skips_errors, ..Batch::whole(intents) }))
    }

    fn check_chosen(&self, positions: &[u32], found: &[Step]) -> Result<()> {
        for position in positions {
            let Ok(index) = found.binary_search_by_key(position, |step| step.position) else {
                return Err(Problem::invalid_arguments(format!(
                    "The change has no step {position}. get_change lists its steps, from 0."
                )));
            };
            let step = &found[index];
            let why = match step.outcome(false) {
                _ if step.stands() => step.why_not_undoable(self.role()),
                Outcome::Undone => Some("it was undone already"),
                _ => Some("it changed nothing"),
            };
            if let Some(why) = why {
                let path = step.path();
                return Err(Problem::conflict(format!(
                    "Step {position} ({path}) cannot be undone: {why}."
                )));
            }
        }
        Ok(())
    }

    /// Takes back every change that is among `change_ids`, if any are given, and meets `criteria`.
    #[boxed]
    pub async fn undo_many(
        &self,
        change_ids: &[String],
        criteria: &ChangeCriteria,
        toolbox: &Arc<dyn Toolbox>,
    ) -> Result<Set> {
        let (journal, filter) = (self.journal().await?, criteria.filter(self).await?);
        let filter = &filter;
        let named = change_ids.iter().map(|id| async move {
            let change_id = Some(find_change(self, id).await?.id);
            journal.changes(&ChangeFilter { change_id, ..filter.clone() }, None, 1).await
        });
        let mut changes = side_by_side(READS_AT_ONCE, named).await?.concat();
        while change_ids.is_empty() {
            let before = changes.last().map(|last| last.id.as_str());
            let page = journal.changes(filter, before, HEADS_AT_ONCE as u32).await?;
            if page.is_empty() {
                break;
            }
            changes.extend(page);
            self.limits().check_set_size(changes.len())?;
        }
        changes.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        changes.dedup_by(|a, b| a.id == b.id);

        let ids: HashSet<&str> = changes.iter().map(|change| change.id.as_str()).collect();
        let holds = journal.holds(&filter.repository).await?;
        let (changes, ids, holds) = (&changes, &ids, &holds);
        let gather = |index: usize| async move {
            let change: &ChangeRow = &changes[index];
            let mut gathered = Gathered::default();
            if change.status == Status::Pending || holds.iter().any(|(id, _)| *id == change.id) {
                let busy = Problem::conflict(match change.status {
                    Status::Pending => {
                        "It is still under way. Wait for its end, or stop it with cancel_change."
                    }
                    _ => "One of its requests may still reach the CMS. Try again in a few minutes.",
                });
                gathered.remarks.push(NamedIntent::new("", Err(busy)).about(label_of(change)));
                return Ok(gathered);
            }
            // A change that the actor cannot see does not match.
            match gathered.add(self, change, None, ids).await {
                Err(problem)
                    if problem.code == crate::problem::Code::NotFound && change_ids.is_empty() => {}
                Ok(0) if !change_ids.is_empty() => {
                    let reason =
                        format!("It has nothing to undo. Its status is {}.", change.status);
                    gathered.remarks.push(NamedIntent::skipped(label_of(change), reason));
                }
                added => drop(added?),
            }
            Result::<_>::Ok(gathered)
        };
        let mut gathered = Gathered::default();
        // A few at a time, so that too many steps are refused before all are read.
        for start in (0..changes.len()).step_by(READS_AT_ONCE) {
            let parts = (start..changes.len()).take(READS_AT_ONCE).map(gather);
            for part in all_at_once(parts).await? {
                gathered.append(self, part)?;
            }
        }
        gathered.into_set(self, toolbox).await
    }

    /// Names the later change that is likely behind each of these refusals of an undo.
    pub(crate) async fn name_later_changes(
        &self,
        undone: &str,
        errors: &mut [ItemError],
    ) -> Result<()> {
        let errors = errors.iter_mut().filter(|error| error.path.starts_with('/'));
        let naming = errors.map(|error| async move {
            // With a character added, an id sorts just after itself.
            let (under, since) =
                (Some(cms_client::RepoPath::stored(&error.path)), Some(format!("{undone}0")));
            let filter = ChangeFilter { under, since, ..filter_for(self) };
            let later = self.journal().await?.changes(&filter, None, 10).await?;
            let stands = |it: &ChangeRow| {
                matches!(it.status, Status::Applied | Status::Partial | Status::Cancelled)
                    && it.header.undoes.as_deref().is_none_or(|other| other <= undone)
            };
            error.later_change = later
                .into_iter()
                .find(stands)
                .map(|it| ChangeLink { caller: it.shown_caller(), change_id: it.id });
            Ok(())
        });
        side_by_side(READS_AT_ONCE, naming).await.map(drop)
    }
}

fn label_of(change: &ChangeRow) -> String {
    format!("change {}", change.id)
}

fn hidden(count: usize) -> Problem {
    Problem::not_found(format!(
        "You cannot open the items of {count} of its steps: they are destroyed, or closed to you. With \
         skipErrors, the other steps are undone."
    ))
}
