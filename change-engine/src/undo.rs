//! An undo is a change whose steps take back those of others, last first.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use cms_client::Id;
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    actor::Actor,
    history::{
        ChangeCriteria, check_sees_all, filter_for, find_change, no_change, telling_steps,
        why_not_undoable,
    },
    journal::{ChangeFilter, ChangeRow, Outcome, Status, StepFilter},
    ops::Purpose,
    plan::{
        Batch, NamedIntent, Revert, Toolbox, Undoing, inverses, reverted_steps, stored_inverses,
    },
    problem::{ChangeLink, ItemError, Problem, Result},
    role::Role,
    run::{STEPS_IN_A_PAGE, held, settled},
    set::Set,
    shapes::Skipped,
    step::Step,
    view::Lookahead,
    work::Work,
};

const HEADS_AT_ONCE: usize = 1000;

impl Actor {
    /// Takes back a change, or its steps at `positions`. Steps that could never be undone are left
    /// alone, and the result names them. With `skips_errors`, so are those that cannot be now.
    pub async fn undo(
        &self,
        change_id: &str,
        positions: Option<&[u32]>,
        skips_errors: bool,
        toolbox: &Arc<dyn Toolbox>,
    ) -> Result<Work> {
        let (journal, change_id) = (self.journal().await?, find_change(self, change_id).await?.id);
        let change = settled(self, &change_id).await?.ok_or_else(|| no_change(&change_id))?;
        let (row, telling) = (&change.row, telling_steps(journal, &change.row).await?);
        check_sees_all(self, row, &Vec::from_iter(telling.iter().filter(|it| it.was_sent())))
            .await?;
        if let Some(until) = change.held_until().filter(|until| *until > jiff::Timestamp::now()) {
            return Err(held("an item of that change", until));
        }
        if let Some(why) = why_not_undoable(row.status, &telling, self.role()) {
            let is_for_admins = why_not_undoable(row.status, &telling, Role::Admin).is_none();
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
                self.check_chosen(
                    positions,
                    &Step::load(journal, &change_id, chosen.clone()).await?,
                )?;
                positions.len() as u64
            }
            None => journal.outcomes(&change_id, u32::MAX).await?.of(Outcome::STANDING),
        };
        let are_large = row.header.set.as_ref().is_some_and(|set| set.page < STEPS_IN_A_PAGE);
        if count > self.limits().batch_steps as u64 || are_large {
            let mut gathered = Gathered::default();
            gathered.add(self, row, positions, &HashSet::new()).await?;
            let set = gathered.into_set(self, Vec::new(), toolbox).await?;
            return Ok(Work::Set(Set { undoes: Some(change_id), ..set }));
        }

        let filter = StepFilter { outcomes: Outcome::MAY_STAND, with_values: true, ..chosen };
        let standing = Step::load(journal, &change_id, filter).await?;
        if row.is_set() {
            check_sees_all(self, row, &standing.iter().collect::<Vec<_>>()).await?;
        }
        let (mut steps, mut skipped) = (Vec::new(), Vec::new());
        for step in standing.iter().filter(|step| step.stands()) {
            let destroyed = step.diff.is_none().then_some("its item was destroyed");
            if let Some(reason) = step.why_not_undoable(self.role()).or(destroyed) {
                let (position, tool) = (Some(step.position), Some(step.head.tool.clone()));
                skipped.push(Skipped { step: position, tool, ..Skipped::new(step.path(), reason) });
                continue;
            }
            // An undo does the work of the tool that it undoes, so it takes the same role.
            let offered = toolbox.may_use(self, &step.head.tool);
            offered.map_err(|problem| Problem::forbidden(problem.detail))?;
            steps.push(step.clone());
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
    pub async fn undo_many(
        &self,
        change_ids: &[String],
        criteria: &ChangeCriteria,
        toolbox: &Arc<dyn Toolbox>,
    ) -> Result<Set> {
        let (journal, filter) = (self.journal().await?, criteria.filter(self).await?);
        let mut changes: Vec<ChangeRow> = Vec::new();
        for id in change_ids {
            let change_id = Some(find_change(self, id).await?.id);
            let filter = ChangeFilter { change_id, ..filter.clone() };
            changes.extend(journal.changes(&filter, None, 1).await?);
        }
        while change_ids.is_empty() {
            let before = changes.last().map(|last| last.id.as_str());
            let page = journal.changes(&filter, before, HEADS_AT_ONCE as u32).await?;
            if page.is_empty() {
                break;
            }
            changes.extend(page);
            self.limits().check_set_size(changes.len())?;
        }
        changes.sort_by(|a, b| a.id.cmp(&b.id));
        changes.dedup_by(|a, b| a.id == b.id);

        let ids: HashSet<&str> = changes.iter().map(|change| change.id.as_str()).collect();
        let holds = journal.holds(&filter.repository).await?;
        let (mut gathered, mut refusals) = (Gathered::default(), Vec::new());
        for change in &changes {
            let label = format!("change {}", change.id);
            if change.status == Status::Pending || holds.iter().any(|(id, _)| *id == change.id) {
                let busy = Problem::conflict(
                    "It is still under way. Wait for its end, or stop it with cancel_change.",
                );
                refusals.push(NamedIntent::new("", Err(busy)).about(label));
                continue;
            }
            // A change that the actor cannot see does not match.
            match gathered.add(self, change, None, &ids).await {
                Err(problem)
                    if problem.code == crate::problem::Code::NotFound && change_ids.is_empty() => {}
                Ok(0) if !change_ids.is_empty() => {
                    let reason =
                        format!("It has nothing to undo. Its status is {}.", change.status);
                    refusals.push(NamedIntent::skipped(label, reason));
                }
                added => drop(added?),
            }
        }
        gathered.into_set(self, refusals, toolbox).await
    }

    /// Names the later change that is likely behind each of these refusals of an undo.
    pub(crate) async fn name_later_changes(
        &self,
        undone: &str,
        errors: &mut [ItemError],
    ) -> Result<()> {
        for error in errors.iter_mut().filter(|error| error.path.starts_with('/')) {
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
                .map(|it| ChangeLink { change_id: it.id, caller: it.caller });
        }
        Ok(())
    }
}

/// The steps that a set write is to take back, in a form of which a million fit in memory.
#[derive(Default)]
struct Gathered {
    /// Each with when it was sent, and its item.
    reverts: Vec<(Revert, jiff::Timestamp, Id)>,
    made: HashSet<Id>,
    /// Whether any does more than change the values of an item that stays where it is.
    has_moves: bool,
    page: Option<usize>,
}

impl Gathered {
    /// Adds the standing steps of `change`, but for those that undid a step of the changes `others`:
    /// such a pair has left nothing to take back. Gives how many it added.
    async fn add(
        &mut self,
        actor: &Actor,
        change: &ChangeRow,
        positions: Option<&[u32]>,
        others: &HashSet<&str>,
    ) -> Result<usize> {
        let (change_id, before) = (Arc::<str>::from(change.id.as_str()), self.reverts.len());
        let (below, limit) =
            (Some(change.header.steps), Some(HEADS_AT_ONCE).filter(|_| positions.is_none()));
        let mut filter = StepFilter { positions, below, limit, ..StepFilter::default() };
        let mut made = Vec::new();
        loop {
            let page = Step::load(actor.journal().await?, &change.id, filter.clone()).await?;
            let is_paired =
                |it: &Step| it.reverted(&change.header).is_some_and(|(id, _)| others.contains(id));
            let standing: Vec<_> = page.iter().filter(|it| it.stands() && !is_paired(it)).collect();
            check_sees_all(actor, change, &standing)
                .await
                .inspect_err(|_| self.reverts.truncate(before))?;
            for step in standing {
                let (item, position) = (step.head.item.id, step.position);
                let revert =
                    Revert { change_id: Arc::clone(&change_id), position, is_removed_later: false };
                self.reverts.push((
                    revert,
                    step.head.sent.map_or(change.header.at, |sent| sent.on),
                    item,
                ));
                let removes = step.head.makes_item && step.why_not_undoable(actor.role()).is_none();
                made.extend(removes.then_some(item));
                self.has_moves |= step.reaches_below();
            }
            actor.limits().check_set_size(self.reverts.len())?;
            match page.last().filter(|_| limit == Some(page.len())) {
                Some(last) => filter.from = last.position + 1,
                None => break,
            }
        }
        self.made.extend(made);
        self.page =
            self.page.into_iter().chain(change.header.set.as_ref().map(|set| set.page)).min();
        Ok(self.reverts.len() - before)
    }

    async fn into_set(
        self,
        actor: &Actor,
        refusals: Vec<NamedIntent>,
        toolbox: &Arc<dyn Toolbox>,
    ) -> Result<Set> {
        let Self { mut reverts, made, has_moves, page } = self;
        reverts.reverse();
        if reverts.first().map(|it| &it.0.change_id) != reverts.last().map(|it| &it.0.change_id) {
            // A set write or a proposal runs long after it gets its id.
            reverts.sort_by_key(|(_, sent, _)| Reverse(*sent));
            // With each item's steps side by side, none has to be remembered for long.
            if !has_moves && reverts.len() > HEADS_AT_ONCE {
                reverts.sort_by_key(|(.., item)| Reverse(*item));
            }
        }
        let reverts: Vec<_> = reverts
            .into_iter()
            .map(|(revert, _, item)| Revert { is_removed_later: made.contains(&item), ..revert })
            .collect();
        let (mut lookahead, mut index) = (Lookahead::default(), refusals.len() as u32);
        for page in reverts.chunks(HEADS_AT_ONCE) {
            for step in reverted_steps(actor, page, false).await? {
                step.inspect(|step| step.look_ahead(&mut lookahead, index));
                index += 1;
            }
        }
        let (actor, toolbox) = (actor.clone(), Arc::clone(toolbox));
        let page = page.unwrap_or(STEPS_IN_A_PAGE);
        let intents =
            stream::iter(reverts).chunks(page).then(move |reverts| {
                let (actor, toolbox) = (actor.clone(), Arc::clone(&toolbox));
                async move {
                    stored_inverses(&actor, &reverts, |tool| toolbox.may_use(&actor, tool)).await
                }
            });
        let intents = intents.map_ok(|page| stream::iter(page).map(Ok)).try_flatten();
        Ok(Set::new(stream::iter(refusals).map(Ok).chain(intents), lookahead, page))
    }
}
