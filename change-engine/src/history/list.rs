//! The list of changes.

use std::collections::BTreeSet;

use cms_client::{
    Id, Select,
    tasks::{READS_AT_ONCE, side_by_side},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    criteria::{ChangeCriteria, items_named, visible_callers},
    sight::{Opened, deciding_ids, open_all},
    steps::{ChangeStep, representative_steps, shown_steps, why_not_undoable},
    summary::counts_of,
};
use crate::{
    actor::Actor,
    boxed,
    counts::Counts,
    journal::{ChangeFilter, ChangeRow, Status, StepFilter},
    ops::StepAction,
    plan::Toolbox,
    problem::{ChangeLink, Found, Result},
    shapes::{Difference, PageArguments},
    step::Step,
};

/// How many steps of a change a list shows.
const STEPS_IN_A_LIST: usize = 10;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeQuery {
    /// Id or path of an item that they changed.
    content_id: Option<String>,
    /// Only this change.
    change_id: Option<String>,
    #[serde(flatten)]
    criteria: ChangeCriteria,
    /// Only with this status.
    status: Option<Status>,
    /// Only with a step that does this.
    action: Option<StepAction>,
    #[serde(flatten)]
    page: PageArguments,
}

/// Part of the list of changes, newest first.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangePage {
    items: Vec<ListedChange>,
    total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// One call that wrote, or that proposed to.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Change")]
struct ListedChange {
    change_id: String,
    caller: String,
    tool: String,
    at: String,
    status: Status,
    /// The first step's item.
    content_id: Id,
    path: String,
    /// The diffs of the steps that are shown, one after another. A model gets them only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Vec<Difference>>,
    /// The first ten, or for a change that was asked for by its id, up to limits.batch_steps.
    /// get_change gives all.
    steps: Vec<ChangeStep>,
    step_count: usize,
    /// For a set write.
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
    /// Whether undo_change can be tried. A later edit may still stand in its way.
    undoable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    why_not_undoable: Option<String>,
    /// The change that this one undid.
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<String>,
    /// The change that undid this one, or some of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    undone_by: Option<ChangeLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// Who approved, rejected or withdrew the proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    decided_by: Option<String>,
    /// Who stopped the set write.
    #[serde(skip_serializing_if = "Option::is_none")]
    cancelled_by: Option<String>,
}

impl ChangePage {
    /// Gives each diff only once, and at most `steps` steps of each change.
    pub fn shorten(&mut self, steps: usize) {
        for change in &mut self.items {
            change.diff = None;
            change.steps.truncate(steps);
        }
    }
}

impl Actor {
    #[boxed]
    pub async fn list_changes(
        &self,
        query: ChangeQuery,
        toolbox: &dyn Toolbox,
    ) -> Result<ChangePage> {
        let ChangeQuery { content_id, change_id, criteria, status, action, page } = query;
        let list = ("changes", &content_id, &change_id, &criteria, status, action);
        let cursor = page.cursor::<Option<String>>(list)?;
        let (journal, mut filter) = (self.journal().await?, criteria.filter(self).await?);
        filter.change_id = change_id.map(|id| id.trim().to_lowercase());
        (filter.status, filter.action) = (status, action.map(|action| action.to_string()));
        filter.items = items_named(self, content_id.as_deref()).await?;

        let mut rows =
            journal.changes(&filter, cursor.position.as_deref(), cursor.limit + 1).await?;
        let has_more = rows.len() > cursor.limit as usize;
        rows.truncate(cursor.limit as usize);
        let (count, last) = (rows.len(), rows.last().map(|row| row.id.clone()));
        let filter = &filter;
        let entries = rows.into_iter().map(|row| entry(self, row, filter, toolbox));
        let entries = side_by_side(READS_AT_ONCE, entries).await?;
        let mut ids = BTreeSet::new();
        for Entry { row, listed, .. } in &entries {
            ids.extend(listed.iter().flat_map(|step| deciding_ids(self, row, step)));
        }
        let opened = open_all(self, ids).await?;
        let shown = entries.into_iter().map(|entry| show(self, entry, &opened));
        let items: Vec<_> =
            side_by_side(READS_AT_ONCE, shown).await?.into_iter().flatten().collect();
        // How often an item was changed is hidden together with the item.
        if let Some(id) =
            filter.items.iter().flatten().next().filter(|_| items.is_empty() && has_more)
            && self.scope().get(&(*id).into(), &Select::Nothing, None).await.in_reach()?.is_none()
        {
            return Ok(ChangePage { items, total: 0, next_cursor: None });
        }
        let total = match cursor.total {
            Some(total) => total,
            None => journal.count(filter).await?.saturating_sub((count - items.len()) as u64),
        };
        Ok(ChangePage { items, total, next_cursor: has_more.then(|| cursor.encode(last, total)) })
    }

    /// The callers whose changes this one may see, of those that have made any.
    #[boxed]
    pub async fn known_callers(&self) -> Result<Vec<String>> {
        let mut callers = visible_callers(self).await?;
        callers.sort();
        Ok(callers)
    }
}

/// What the journal says of a change, before the CMS is asked which steps the caller may see.
struct Entry {
    row: ChangeRow,
    listed: Vec<Step>,
    step_count: usize,
    counts: Option<Counts>,
    why_not_undoable: Option<String>,
    undone_by: Option<ChangeLink>,
}

async fn entry(
    actor: &Actor,
    row: ChangeRow,
    filter: &ChangeFilter,
    toolbox: &dyn Toolbox,
) -> Result<Entry> {
    let journal = actor.journal().await?;
    let mut representative = representative_steps(journal, &row).await?;
    representative.retain(|step| step.was_sent() || step.head.queue.is_some());
    let is_refused = |tool: &str| toolbox.may_use(actor, tool).is_err();
    let is_beyond_caller =
        is_refused("undo_change") || representative.iter().any(|it| is_refused(&it.head.tool));
    let why_not_undoable =
        why_not_undoable(row.status, &representative, actor.role(), row.is_set())
            .or(is_beyond_caller.then_some("your role, or the bridge's settings, do not allow it"))
            .map(String::from);
    let undone_by = representative.iter().find_map(|step| step.head.undone_by.clone());

    let most =
        if filter.change_id.is_some() { actor.limits().batch_steps } else { STEPS_IN_A_LIST };
    let (items, within) = (filter.items.as_deref(), filter.under.as_ref());
    let (step_count, counts, listed) = if row.is_set() {
        let (limit, below) = (Some(most), Some(row.header.steps));
        let some = StepFilter { items, within, limit, below, ..StepFilter::default() };
        let steps = Step::load(journal, &row.id, some).await?;
        (row.header.steps as usize, Some(counts_of(actor, &row).await?), steps)
    } else {
        (representative.len(), None, representative)
    };
    // The steps that were asked about come first.
    let (mut listed, others): (Vec<_>, Vec<_>) = listed.into_iter().partition(|step| {
        let is_within = |path| step.path().is_within(path) || step.head.first_path.is_within(path);
        items.is_some_and(|ids| ids.contains(&step.head.item.id)) || within.is_some_and(is_within)
    });
    listed.extend(others);
    listed.truncate(most);
    listed.shrink_to_fit();
    Ok(Entry { row, listed, step_count, counts, why_not_undoable, undone_by })
}

async fn show(actor: &Actor, entry: Entry, opened: &Opened) -> Result<Option<ListedChange>> {
    let Entry { row, listed, step_count, counts, why_not_undoable, undone_by } = entry;
    let steps = shown_steps(actor, &row, &listed, Some(opened)).await?;
    let Some(first) = steps.first() else { return Ok(None) };
    Ok(Some(ListedChange {
        caller: row.shown_caller(),
        change_id: row.id,
        tool: row.header.tool,
        at: format!("{:.3}", row.header.at),
        status: row.status,
        content_id: first.content_id,
        path: first.path.clone(),
        diff: Some(steps.iter().flat_map(|step| step.diff.clone()).collect()),
        steps,
        step_count,
        counts,
        undoable: why_not_undoable.is_none(),
        why_not_undoable,
        undoes: row.header.undoes,
        undone_by,
        note: row.header.note,
        cancelled_by: row.header.set.and_then(|set| set.cancelled_by),
        decided_by: row.header.decision.map(|decision| decision.by),
    }))
}
