//! The summary of a stored change.

use cms_client::{Locator, RepoPath, Schema, Value};

use super::{
    sight::{Sight, sights},
    steps::{representative_steps, why_not_undoable},
};
use crate::{
    actor::Actor,
    counts::Counts,
    journal::{ChangeRow, EditGroup, Outcome, RemarkKind, Status, StepFilter},
    plan::describe,
    problem::{ItemError, Result},
    run::RUN_ERRORS,
    scope::Scope,
    shapes::{EXAMPLES, Edit, Example, NAMED_REMARKS, Skipped, Summary, shortened},
    step::{Step, stored},
};

const PENDING: &str =
    "The work goes on. get_change shows how far it is, and cancel_change stops it.";
const PROPOSED: &str = "Nothing is written until someone approves it. Give the user the reviewUrl.";

const VALUE_CHARS: usize = 80;
const EDIT_CHARS: usize = 300;

pub async fn counts_of(actor: &Actor, change: &ChangeRow) -> Result<Counts> {
    use Outcome::*;
    let outcomes = actor.journal().await?.outcomes(&change.id, u32::MAX).await?;
    let steps = u64::from(change.header.steps);
    let planned = match &change.header.set {
        Some(set) => set.counts,
        None => Counts { matched: steps, ..Counts::default() },
    };
    let (done, waiting) = (outcomes.of(&[Applied, Permanent, Undone]), outcomes.of(&[Waiting]));
    let (unchanged, left_out) = (outcomes.of(&[Unchanged]), outcomes.of(&[LeftOut]));
    // While a change runs, the requests that are on their way have had no answer either.
    let (on_the_way, unknown) = match change.status {
        Status::Pending => (outcomes.of(&[Unanswered]), outcomes.of(&[Unclear])),
        _ => (0, outcomes.of(&[Unanswered, Unclear])),
    };
    let rest = steps.saturating_sub(done + waiting + unchanged + left_out + on_the_way + unknown);
    let failed = if change.status == Status::Pending && !change.is_set() { 0 } else { rest };
    let would_change = if change.status == Status::Proposed { waiting } else { 0 };
    Ok(Counts {
        matched: planned.matched,
        changed: done + would_change,
        unchanged: planned.unchanged + unchanged,
        failed: planned.failed + failed,
        skipped: planned.skipped + left_out,
        remaining: waiting - would_change + on_the_way + rest - failed,
        unknown,
        undone: outcomes.of(&[Undone]),
    })
}

/// It has no examples if the actor can see none of the steps that they are taken from.
pub async fn summary_of(actor: &Actor, change: &ChangeRow) -> Result<Summary> {
    let (journal, header) = (actor.journal().await?, &change.header);
    let representative = representative_steps(journal, change).await?;
    let mut positions: Vec<_> = header.plan.groups.iter().map(|group| group.first).collect();
    let changing = representative.iter().filter(|step| !step.head.states.is_empty());
    let firsts: Vec<_> = match change.is_set() {
        true => (0..EXAMPLES as u32).collect(),
        false => changing.map(|step| step.position).take(EXAMPLES).collect(),
    };
    for first in firsts {
        positions.extend(Some(first).filter(|it| *it < header.steps && !positions.contains(it)));
    }
    let filter =
        StepFilter { positions: Some(&positions), with_values: true, ..Default::default() };
    let steps = Step::load(journal, &change.id, filter).await?;
    let steps: Vec<_> =
        positions.iter().filter_map(|at| steps.iter().find(|it| it.position == *at)).collect();
    let limit = NAMED_REMARKS as u32;
    let (seen, (errors, _), (skipped, _), counts) = futures::try_join!(
        sights(actor, change, &steps, None),
        errors_of(actor, change, 0, limit),
        skipped_of(actor, change, 0, limit),
        counts_of(actor, change)
    )?;
    let steps = steps.into_iter().zip(seen).filter(|(_, sight)| matches!(sight, Sight::Shown(_)));
    let steps: Vec<_> = steps.map(|(step, _)| step).collect();

    let (schema, scope) = (actor.scope().schema().await?, actor.scope());
    let edit = |group: &EditGroup| {
        let first = steps.iter().find(|it| it.position == group.first && it.diff.is_some())?;
        Some(Edit { group: group.number, edit: edit_of(first, &schema, scope), count: group.count })
    };
    let example = |step: &&Step| Example::new(step.path(), step.differences(&schema, scope));
    let mut standing = representative.iter().filter(|step| step.stands());
    let why_not_undoable = match change.status {
        Status::Proposed | Status::Pending => header.plan.obstacle.as_deref(),
        status => why_not_undoable(status, &representative, actor.role(), change.is_set())
            .or_else(|| standing.find_map(|step| step.why_not_undoable(actor.role()))),
    };
    let next = match change.status {
        Status::Pending => Some(PENDING),
        Status::Proposed => Some(PROPOSED),
        _ => None,
    };
    let summary = Summary {
        change_id: Some(change.id.clone()),
        plan_hash: header.plan.hash.clone(),
        undoable: why_not_undoable.is_none(),
        why_not_undoable: why_not_undoable.map(String::from),
        review_url: Some(actor.engine.review_url(&change.id)),
        edits: header.plan.groups.iter().filter_map(edit).collect(),
        examples: steps.iter().take(EXAMPLES).map(example).collect(),
        errors,
        skipped,
        note: header.note.clone(),
        cancelled_by: header.set.as_ref().and_then(|set| set.cancelled_by.clone()),
        decided_by: header.decision.as_ref().map(|decision| decision.by.clone()),
        comment: header.decision.as_ref().and_then(|decision| decision.comment.clone()),
        next: next.map(String::from),
        ..Summary::new(change.status, counts)
    };
    Ok(summary.trimmed())
}

/// The kind of edit that `step` makes, in words.
pub fn edit_of(step: &Step, schema: &Schema, scope: &Scope) -> String {
    let content_type = schema.get_or_base(&step.head.item.type_name);
    let show = |field: &str, value: &Value| {
        let options = content_type.field(field).map_or(&[][..], |field| &field.options);
        let text = |choice: &String| {
            options.iter().find(|it| it.value == *choice).map_or(choice, |it| &it.text).clone()
        };
        let mut value = value.clone();
        scope.mask(&mut value);
        let target = |link: &cms_client::Link| {
            link.path.as_ref().map_or_else(|| link.id.to_string(), ToString::to_string)
        };
        let words = match value {
            Value::Choices(choices) => choices.iter().map(text).collect::<Vec<_>>().join(", "),
            Value::Links(links) => links.iter().map(target).collect::<Vec<_>>().join(", "),
            Value::Text(text) => text.to_string(),
            Value::Date(date) => date.to_string(),
            other => crate::shapes::value_json(other, None).to_string(),
        };
        shortened(&words, VALUE_CHARS)
    };
    shortened(&describe(step, &show), EDIT_CHARS)
}

/// Some of a list, and the number at which it goes on.
type Part<T> = (Vec<T>, Option<u32>);

pub async fn errors_of(
    actor: &Actor,
    change: &ChangeRow,
    from: u32,
    limit: u32,
) -> Result<Part<ItemError>> {
    remarks(actor, change, RemarkKind::Error, (from, limit), |it: &ItemError| &it.path).await
}

pub async fn skipped_of(
    actor: &Actor,
    change: &ChangeRow,
    from: u32,
    limit: u32,
) -> Result<Part<Skipped>> {
    remarks(actor, change, RemarkKind::Skipped, (from, limit), |it: &Skipped| &it.path).await
}

/// The errors that the steps at `positions` met when they ran.
pub async fn run_errors_of(
    actor: &Actor,
    change: &ChangeRow,
    positions: &[u32],
) -> Result<Vec<ItemError>> {
    if positions.is_empty() {
        return Ok(Vec::new());
    }
    let numbers: Vec<_> = positions.iter().map(|position| RUN_ERRORS + position).collect();
    let found =
        actor.journal().await?.remarks_numbered(&change.id, RemarkKind::Error, &numbers).await?;
    visible_remarks(actor, change, found, |it: &ItemError| &it.path).await
}

async fn remarks<T: serde::de::DeserializeOwned>(
    actor: &Actor,
    change: &ChangeRow,
    kind: RemarkKind,
    (from, limit): (u32, u32),
    label: fn(&T) -> &String,
) -> Result<Part<T>> {
    let mut found: Vec<(u32, T)> =
        actor.journal().await?.remarks(&change.id, kind, from, limit + 1).await?;
    let next = found.get(limit as usize).map(|(number, _)| *number);
    found.truncate(limit as usize);
    let found = found.into_iter().map(|(_, remark)| remark).collect();
    Ok((visible_remarks(actor, change, found, label).await?, next))
}

/// Leaves out those about items that the actor cannot see.
async fn visible_remarks<T>(
    actor: &Actor,
    change: &ChangeRow,
    mut found: Vec<T>,
    label: fn(&T) -> &String,
) -> Result<Vec<T>> {
    let path = |it: &T| Some(label(it)).filter(|it| it.starts_with('/')).map(RepoPath::stored);
    let paths: Vec<Locator> = found.iter().filter_map(path).map(Into::into).collect();
    let visible = match change.caller == actor.name() || paths.is_empty() {
        true => None,
        false => Some(actor.cms().locate_many(&paths).await?),
    };
    let is_shown = |path: RepoPath| {
        actor.scope().contains(&path)
            && visible.as_ref().is_none_or(|items| items.iter().any(|it| it.path == path))
    };
    // One that is not about a path may name anything that its author could reach.
    let roots: Vec<RepoPath> = stored(&change.roots)?;
    let sees_all =
        change.caller == actor.name() || roots.iter().all(|it| actor.scope().contains(it));
    found.retain(|it| path(it).map_or(sees_all, is_shown));
    Ok(found)
}
