//! The journal as a caller may see it: their own changes, or everyone's for an admin, and only
//! within their present roots and rights.

use cms_client::{Id, Item, Locator, Select, State};
use futures::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    actor::{Actor, Role},
    journal::{ChangeFilter, ChangeRow, Status},
    problem::{Found, Problem, Result},
    shapes::{Difference, PageArguments, is_planned, shown_id},
    step::{self, Step},
};

/// Refuses a tool that the caller is not offered.
pub type MayUse<'a> = &'a (dyn Fn(&str) -> Result<()> + Sync);

/// How many steps of a batch a list shows. One change that is asked for by its id shows all.
const STEPS_IN_A_LIST: usize = 10;
const PARALLEL_READS: usize = 4;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeQuery {
    content_id: Option<String>,
    /// Shows all steps of that change.
    change_id: Option<String>,
    caller: Option<String>,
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

/// One call that wrote.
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
    /// The diffs of the steps that are shown, one after another.
    diff: Vec<Difference>,
    /// The first ten, unless the change was asked for by its id.
    steps: Vec<ChangeStep>,
    step_count: usize,
    /// Whether undo_change can be tried. A later edit may still stand in its way.
    undoable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    why_not_undoable: Option<String>,
    /// The change that this one undid.
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChangeStep {
    /// In an undo, the tool whose write was undone.
    tool: String,
    /// 0 for an item that was never made.
    content_id: Id,
    path: String,
    /// Empty once the item has been destroyed.
    diff: Vec<Difference>,
    /// False if the step was rolled back, or is not known to be applied.
    applied: bool,
    /// Why an undo of the change leaves this step alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    why_not_undoable: Option<String>,
    /// What must still be done for an undo to reach readers.
    #[serde(skip_serializing_if = "Option::is_none")]
    left_to_do: Option<String>,
    /// A version that was saved directly in the CMS between the check and this write.
    #[serde(skip_serializing_if = "Option::is_none")]
    version_between: Option<String>,
}

fn filter_for(actor: &Actor) -> ChangeFilter {
    ChangeFilter {
        repository: actor.scope().repository(),
        roots: actor.scope().roots().to_vec(),
        caller: (actor.role() < Role::Admin).then(|| actor.name().to_owned()),
        ..ChangeFilter::default()
    }
}

pub async fn find_change(actor: &Actor, change_id: &str) -> Result<ChangeRow> {
    let filter =
        ChangeFilter { change_id: Some(change_id.trim().to_lowercase()), ..filter_for(actor) };
    let mut found = actor.journal().await?.changes(&filter, None, 1).await?;
    found.pop().ok_or_else(|| no_change(change_id))
}

pub fn no_change(change_id: &str) -> Problem {
    Problem::not_found(format!(
        "There is no change {change_id:.60} that you can see. It may be another caller's, or older \
         than journal.retention_days. See list_changes."
    ))
}

/// Why someone with this role cannot undo any of a change, whatever has become of its items.
pub fn why_not_undoable<'a>(status: Status, steps: &[&'a Step], role: Role) -> Option<&'a str> {
    let standing = || steps.iter().filter(|step| step.stands());
    let mut undoable = standing().filter(|step| step.why_not_undoable(role).is_none()).peekable();
    match status {
        Status::Pending => Some("it is still under way"),
        _ if undoable.peek().is_some() => {
            undoable.any(|step| step.diff.is_none()).then_some("its item was destroyed")
        }
        _ if steps.iter().any(|step| step.has(|state| state == step::OpState::Undone)) => {
            Some("it was undone already")
        }
        _ if standing().next().is_some() => {
            standing().rev().find_map(|step| step.why_not_undoable(role))
        }
        Status::Unknown => Some("it is not known to have been applied"),
        _ => Some("it was rolled back"),
    }
}

impl Actor {
    pub async fn list_changes(
        &self,
        query: ChangeQuery,
        may_use: MayUse<'_>,
    ) -> Result<ChangePage> {
        let list = ("changes", &query.content_id, &query.change_id, &query.caller);
        let cursor = query.page.cursor::<Option<String>>(list)?;
        let mut filter = filter_for(self);
        if let Some(other) = query.caller.as_ref().filter(|name| *name != self.name()) {
            self.role().require(Role::Admin, format_args!("Seeing the changes of {other:.60}"))?;
        }
        filter.caller = filter.caller.or(query.caller);
        filter.change_id = query.change_id.map(|id| id.trim().to_lowercase());
        match query.content_id.as_deref().map(str::parse).transpose()? {
            Some(Locator::Id(id)) => filter.items.push(id),
            Some(Locator::Path(path)) => {
                // With nothing there now, the path finds what was deleted from it.
                filter
                    .items
                    .extend(self.scope().reference_target(&(&path).into()).await?.map(|it| it.id));
                filter.path = filter.items.is_empty().then_some(path);
            }
            None => {}
        }

        let journal = self.journal().await?;
        let mut rows =
            journal.changes(&filter, cursor.position.as_deref(), cursor.limit + 1).await?;
        let has_more = rows.len() > cursor.limit as usize;
        rows.truncate(cursor.limit as usize);
        let (count, last) = (rows.len(), rows.last().map(|row| row.id.clone()));
        let filter = &filter;
        let shown =
            stream::iter(rows).map(|row| show(self, row, filter, may_use)).buffered(PARALLEL_READS);
        let items: Vec<ListedChange> =
            shown.try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
        // How often an item was changed is hidden together with the item.
        if let Some(id) = filter.items.first().filter(|_| items.is_empty() && has_more)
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
}

async fn show(
    actor: &Actor,
    row: ChangeRow,
    filter: &ChangeFilter,
    may_use: MayUse<'_>,
) -> Result<Option<ListedChange>> {
    let rows = actor.journal().await?.step_heads(&row.id).await?;
    let sent = rows.iter().filter(|step| step.touches && step.position < row.header.steps);
    let all: Vec<_> = sent.map(Step::from_row).collect::<Result<_>>()?;
    let mut listed: Vec<_> = all.iter().collect();
    let mut tools = all.iter().map(|step| step.head.tool.as_str()).chain(["undo_change"]);
    let is_beyond_caller = tools.any(|tool| may_use(tool).is_err());
    let why_not_undoable = why_not_undoable(row.status, &listed, actor.role())
        .or(is_beyond_caller.then_some("your role, or the bridge's settings, do not allow it"))
        .map(String::from);
    if filter.change_id.is_none() {
        // The steps that were asked about come first.
        listed.sort_by_key(|step| {
            !filter.items.contains(&step.head.item.id) && filter.path.as_ref() != Some(step.path())
        });
        listed.truncate(STEPS_IN_A_LIST);
    }

    let (schema, mut steps) = (actor.scope().schema().await?, Vec::new());
    for (step, sight) in
        listed.iter().zip(sights(actor, &listed, row.caller == actor.name()).await?)
    {
        let Sight::Shown(now) = sight else { continue };
        let is_unchanged = |now: &Item| {
            now.version >= step.head.item.version
                && crate::ops::published_version(now) < Some(step.head.item.version)
        };
        steps.push(ChangeStep {
            tool: step.head.tool.clone(),
            content_id: shown_id(step.head.item.id),
            path: step.path().to_string(),
            diff: step.differences(&schema, actor.scope()),
            applied: step.stands() || step.has(|state| state == step::OpState::Undone),
            why_not_undoable: step.why_not_undoable(actor.role()).map(String::from),
            left_to_do: now
                .filter(|now| step.stands() && is_unchanged(now))
                .and_then(|now| step.left_to_do(now.state)),
            version_between: step.head.version_between.map(|version| version.to_string()),
        });
    }
    let Some(first) = steps.first() else { return Ok(None) };
    Ok(Some(ListedChange {
        change_id: row.id,
        caller: row.caller,
        tool: row.header.tool,
        at: format!("{:.3}", row.header.at),
        status: row.status,
        content_id: first.content_id,
        path: first.path.clone(),
        diff: steps.iter().flat_map(|step| step.diff.clone()).collect(),
        steps,
        step_count: all.len(),
        undoable: why_not_undoable.is_none(),
        why_not_undoable,
        undoes: row.header.undoes,
    }))
}

pub enum Sight {
    Hidden,
    /// With the step's item as it is now, unless that is gone.
    Shown(Option<Box<Item>>),
}

/// For each step, whether the actor's CMS user can open its item now, and that within the roots.
pub async fn sights(actor: &Actor, steps: &[&Step], is_own: bool) -> Result<Vec<Sight>> {
    let looks: Vec<_> = steps.iter().map(|step| sight(actor, step, is_own)).collect();
    stream::iter(looks).buffered(PARALLEL_READS).try_collect().await
}

async fn sight(actor: &Actor, step: &Step, is_own: bool) -> Result<Sight> {
    let (head, then) = (&step.head, &step.head.item);
    if head.is_identity && actor.role() < Role::Admin {
        return Ok(Sight::Hidden);
    }
    let open =
        async |item: Locator| actor.cms().get(&item, &Select::Nothing, None).await.in_reach();
    let now = if is_planned(then.id) { None } else { open(then.id.into()).await? };
    let is_shown = match &now {
        Some(now) => {
            let is_in_reach =
                head.is_identity || actor.scope().contains(&now.path) || now.path.is_in_trash();
            // A user who gets only the published version must not read a draft here.
            let is_hidden_draft = then.state != State::Published && now.version < then.version;
            is_in_reach && (is_own || !is_hidden_draft)
        }
        None => {
            let is_unmade = is_planned(then.id)
                || (head.makes_item && step.has(|state| state == step::OpState::RolledBack));
            let is_gone_by_record = step.diff.is_none() || head.destroys_item || is_unmade;
            // An item that does not exist has no permissions, so those of its folder decide.
            is_gone_by_record && (is_own || open(step.path().folder().into()).await?.is_some())
        }
    };
    Ok(if is_shown { Sight::Shown(now.map(Box::new)) } else { Sight::Hidden })
}
