//! One change in full, a page at a time.

use cms_client::{Item, Select, State};
use futures::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    criteria::{find_change, items_named, no_change},
    steps::{ChangeStep, shown_steps},
    summary::{errors_of, run_errors_of, skipped_of, summary_of},
};
use crate::{
    actor::Actor,
    boxed,
    journal::{ChangeRow, Outcome, Status, StepFilter},
    ops::{StepAction, published_version},
    problem::{Found, ItemError, Problem, Result},
    shapes::{Difference, PageArguments, Skipped, Summary, is_planned},
    step::Step,
    view::View,
};

const NAMED_CONTENTS: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportQuery {
    /// From a write, or list_changes.
    change_id: String,
    /// Only this step (from 0), with its whole diff.
    step: Option<u32>,
    /// Only the steps on this id or path.
    content_id: Option<String>,
    /// Only those of this group in edits; 0 for all others.
    group: Option<u32>,
    /// What to page through. Default steps.
    list: Option<List>,
    #[serde(flatten)]
    page: PageArguments,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum List {
    Steps,
    Errors,
    Skipped,
}

/// A change's summary, with a page of its steps.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeReport {
    #[serde(flatten)]
    summary: Summary,
    caller: String,
    tool: String,
    at: String,
    /// The change that this one undid.
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<String>,
    /// For a proposal that waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
    step_count: u32,
    steps: Vec<ChangeStep>,
    /// For one step that deletes a folder: what is in that, while the CMS still has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    contents: Option<Contents>,
    /// For one step that waits to publish a draft, or to submit it: how that differs from what
    /// visitors get.
    #[serde(skip_serializing_if = "Option::is_none")]
    unpublished: Option<Vec<Difference>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Contents {
    /// Absent if they are too many to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
    /// The first 50, from the folder down.
    paths: Vec<String>,
}

/// What a query asks for beside the summary.
#[derive(Default)]
struct Part {
    steps: Vec<ChangeStep>,
    errors: Option<Vec<ItemError>>,
    skipped: Option<Vec<Skipped>>,
    contents: Option<Contents>,
    unpublished: Option<Vec<Difference>>,
    next: Option<u32>,
}

/// One step in full. Its members are as in [`ChangeReport`].
#[derive(Serialize)]
pub struct StepReport {
    #[serde(flatten)]
    step: ChangeStep,
    contents: Option<Contents>,
    unpublished: Option<Vec<Difference>>,
}

impl Actor {
    /// With `text_bytes`, a step's whole diff comes in pages of about that size.
    #[boxed]
    pub async fn report_change(
        &self,
        query: ReportQuery,
        text_bytes: Option<usize>,
    ) -> Result<ChangeReport> {
        let ReportQuery { change_id, step, content_id, group, list, page } = query;
        let change = find_change(self, &change_id).await?;
        let cursor = page.cursor::<u32>(("change", &change.id, step, &content_id, group, list))?;
        let (from, limit) = (cursor.position, cursor.limit);
        let summary = summary_of(self, &change).boxed().shared();
        let reading = async {
            let mut part = Part::default();
            match (step, list.unwrap_or(List::Steps)) {
                (Some(position), _) => {
                    let mut step;
                    StepReport { step, contents: part.contents, unpublished: part.unpublished } =
                        self.whole_step(&change, position, from == 0).await?;
                    if let Some(bytes) = text_bytes {
                        (step.diff, part.next) = part_of(step.diff, from as usize, bytes);
                    }
                    part.steps = vec![step];
                }
                (_, List::Errors) => {
                    let (errors, next) = errors_of(self, &change, from, limit).await?;
                    (part.errors, part.next) = (Some(errors), next);
                }
                (_, List::Skipped) => {
                    let (skipped, next) = skipped_of(self, &change, from, limit).await?;
                    (part.skipped, part.next) = (Some(skipped), next);
                }
                (_, List::Steps) => {
                    let named = match group {
                        Some(0) => summary.clone().await?.edits.iter().map(|it| it.group).collect(),
                        _ => Vec::new(),
                    };
                    let groups = group.filter(|group| *group > 0).map(|group| [group]);
                    let items = items_named(self, content_id.as_deref()).await?;
                    let filter = StepFilter {
                        from,
                        items: items.as_deref(),
                        below: Some(change.header.steps),
                        groups: groups.as_ref().map(|group| &group[..]),
                        other_groups_than: &named,
                        limit: Some(limit as usize + 1),
                        ..StepFilter::default()
                    };
                    let found = Step::load(self.journal().await?, &change.id, filter).await?;
                    part.next = found.get(limit as usize).map(|step| step.position);
                    let found = &found[..found.len().min(limit as usize)];
                    part.steps = self.with_errors(&change, found).await?;
                }
            }
            Result::<_>::Ok(part)
        };
        let (read, part) = futures::join!(summary.clone(), reading);
        drop(summary);
        let mut summary = read?;
        // This comes first, since any other answer would tell that the change exists.
        if summary.examples.is_empty() && change.caller != self.name() {
            return Err(no_change(&change_id));
        }
        let Part { steps, errors, skipped, contents, unpublished, next } = part?;
        summary.errors = errors.unwrap_or(summary.errors);
        summary.skipped = skipped.unwrap_or(summary.skipped);
        if step.is_some() {
            summary.examples.clear();
        }
        let expires_at = change.header.at + self.engine.settings.proposal_life;
        Ok(ChangeReport {
            summary,
            caller: change.shown_caller(),
            tool: change.header.tool,
            at: format!("{:.3}", change.header.at),
            undoes: change.header.undoes,
            expires_at: (change.status == Status::Proposed).then(|| format!("{expires_at:.0}")),
            step_count: change.header.steps,
            steps,
            contents,
            unpublished,
            next_cursor: next.map(|next| cursor.encode(next, 0)),
        })
    }

    /// For a change whose report the actor has got. Its refusal would tell that a hidden one exists.
    #[boxed]
    pub async fn report_step(&self, change_id: &str, position: u32) -> Result<StepReport> {
        self.whole_step(&find_change(self, change_id).await?, position, true).await
    }

    async fn with_errors(&self, change: &ChangeRow, steps: &[Step]) -> Result<Vec<ChangeStep>> {
        let mut shown = shown_steps(self, change, steps, None).await?;
        let failed =
            shown.iter().filter(|it| matches!(it.outcome, Outcome::Failed | Outcome::Partial));
        let failed: Vec<_> = failed.map(|it| it.step).collect();
        for error in run_errors_of(self, change, &failed).await? {
            if let Some(step) = shown.iter_mut().find(|it| error.step == Some(it.step)) {
                step.error = Some(error);
            }
        }
        Ok(shown)
    }

    /// Without `reads_item`, it has only what the journal holds.
    async fn whole_step(
        &self,
        change: &ChangeRow,
        position: u32,
        reads_item: bool,
    ) -> Result<StepReport> {
        let (positions, below) = (Some(&[position][..]), Some(change.header.steps));
        let filter = StepFilter { positions, below, with_values: true, ..StepFilter::default() };
        let mut steps = Step::load(self.journal().await?, &change.id, filter).await?;
        for step in steps.iter_mut().filter(|step| step.diff.is_some()) {
            step.diff = Some(step.whole_diff());
        }
        let shown = self.with_errors(change, &steps).await?.pop().ok_or_else(|| {
            Problem::not_found(format!(
                "The change has no step {position} that you can see. Its {} steps are counted from 0.",
                change.header.steps
            ))
        })?;
        let (contents, unpublished) = match steps.pop().filter(|_| reads_item) {
            Some(step) => futures::try_join!(self.contents(&step), self.unpublished(&step))?,
            None => (None, None),
        };
        Ok(StepReport { step: shown, contents, unpublished })
    }

    /// The step's item as it is now, if the step has this action.
    async fn item_of(&self, step: &Step, action: StepAction) -> Result<Option<Item>> {
        let id = step.head.item.id;
        if step.head.action != action || is_planned(id) {
            return Ok(None);
        }
        self.cms().get(&id.into(), &Select::Content, None).await.in_reach()
    }

    async fn unpublished(&self, step: &Step) -> Result<Option<Vec<Difference>>> {
        let goes_live = matches!(step.head.planned_state, Some(State::Published | State::Pending));
        if !goes_live || step.outcome(false) != Outcome::Waiting {
            return Ok(None);
        }
        let draft = self.item_of(step, StepAction::ChangeState).await?;
        let Some(draft) = draft.filter(|it| it.state != State::Published) else { return Ok(None) };
        let live = match published_version(&draft) {
            Some(version) => self
                .scope()
                .get(&draft.id.into(), &Select::Content, Some(version))
                .await
                .in_reach()?,
            None => None,
        };
        let draft = self.scope().masked(draft);
        View::new(self, 1).compare(live.as_ref(), &draft, true).await.map(Some)
    }

    async fn contents(&self, step: &Step) -> Result<Option<Contents>> {
        let Some(top) = self.item_of(step, StepAction::Delete).await? else { return Ok(None) };
        let below = View::new(self, 1).reader().descendants(&top).await?;
        let paths = below.iter().flat_map(|items| items.iter());
        let mut paths: Vec<_> =
            paths.filter_map(|it| it.path.as_str().get(top.path.as_str().len() + 1..)).collect();
        paths.sort_unstable_by_key(|path| (path.matches('/').count(), *path));
        let paths = paths.into_iter().take(NAMED_CONTENTS).map(String::from).collect();
        Ok(Some(Contents { count: below.as_ref().map(|items| items.len()), paths }))
    }
}

/// The part of `diff` that starts `from` bytes into it, and where the next part starts. Only patches
/// are split, at a line end if there is one.
fn part_of(diff: Vec<Difference>, from: usize, bytes: usize) -> (Vec<Difference>, Option<u32>) {
    let (mut part, mut passed, mut room) = (Vec::new(), 0, bytes);
    for mut difference in diff {
        let size = difference
            .patch
            .as_ref()
            .map_or_else(|| crate::to_json(&difference).len(), String::len);
        let (start, skip) = (passed, from.saturating_sub(passed));
        passed += size;
        if skip >= size {
            continue;
        }
        let Some(patch) = &mut difference.patch else {
            if size > room && !part.is_empty() {
                return (part, Some(start as u32));
            }
            room = room.saturating_sub(size);
            part.push(difference);
            continue;
        };
        let skip = patch.floor_char_boundary(skip);
        // What JSON escapes takes more room.
        let cost =
            |it: char| if it < ' ' { 6 } else { it.len_utf8() + usize::from("\"\\".contains(it)) };
        let end = patch[skip..].char_indices().find_map(|(at, character)| {
            room = room.saturating_sub(if character == '\n' { 2 } else { cost(character) });
            (room == 0 && at > 0).then_some(at)
        });
        let rest = &patch[skip..];
        let end = end
            .map(|end| rest[..end].rfind('\n').filter(|at| *at > end / 2).map_or(end, |at| at + 1));
        *patch = rest[..end.unwrap_or(rest.len())].to_owned();
        part.push(difference);
        if let Some(end) = end {
            return (part, Some((start + skip + end) as u32));
        }
    }
    (part, None)
}
