//! The journal as a caller may see it: their own changes, or everyone's for an admin, and only
//! within their present roots and rights.

use cms_client::{ErrorKind, Id, Locator, RepoPath, Select, State};
use futures::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Op,
    entry::{self, Entry, Fate, stored},
    reversing::undo,
    running::record::Header,
};
use crate::{
    Caller, Problem, Result, Role,
    journal::{ChangeRow, Filter, Status},
    problem::Found,
    shapes::{Difference, PageArguments},
};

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
    items: Vec<Change>,
    total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// One call that wrote.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Change {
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
}

fn filter_for(caller: &Caller) -> Filter {
    Filter {
        repository: caller.scope().repository(),
        roots: caller.roots().to_vec(),
        caller: (caller.role() < Role::Admin).then(|| caller.name().to_owned()),
        ..Filter::default()
    }
}

pub async fn find_change(caller: &Caller, change_id: &str) -> Result<ChangeRow> {
    let filter = Filter { change_id: Some(change_id.trim().to_lowercase()), ..filter_for(caller) };
    let mut found = caller.bridge.journal().await?.changes(&filter, None, 1).await?;
    found.pop().ok_or_else(|| no_change(change_id))
}

pub fn no_change(change_id: &str) -> Problem {
    Problem::not_found(format!(
        "There is no change {change_id:.60} that you can see. It may be another caller's, or older \
         than journal.retention_days. See list_changes."
    ))
}

pub async fn list_changes(caller: &Caller, query: ChangeQuery) -> Result<ChangePage> {
    let list = ("changes", &query.content_id, &query.change_id, &query.caller);
    let cursor = query.page.cursor::<Option<String>>(list)?;
    let mut filter = filter_for(caller);
    if let Some(other) =
        query.caller.as_ref().filter(|name| filter.caller.as_ref().is_some_and(|own| own != *name))
    {
        return Err(crate::catalog::needs_role(
            &format!("Seeing the changes of {other:.60}"),
            Role::Admin,
            caller.role(),
        ));
    }
    filter.caller = filter.caller.or(query.caller);
    filter.change_id = query.change_id.map(|id| id.trim().to_lowercase());
    match query.content_id.as_deref().map(str::parse).transpose()? {
        Some(Locator::Id(id)) => filter.items.push(id),
        Some(Locator::Path(path)) => {
            let now_there = caller.scope().reference_target(&(&path).into()).await?;
            // With nothing there now, the path finds what was deleted from it.
            filter.items.extend(now_there.map(|(link, _)| link.id));
            filter.path = filter.items.is_empty().then_some(path);
        }
        None => {}
    }

    let journal = caller.bridge.journal().await?;
    let mut rows = journal.changes(&filter, cursor.position.as_deref(), cursor.limit + 1).await?;
    let has_more = rows.len() > cursor.limit as usize;
    rows.truncate(cursor.limit as usize);
    let (count, last) = (rows.len(), rows.last().map(|row| row.id.clone()));
    let filter = &filter;
    let shown = stream::iter(rows).map(|row| show(caller, row, filter)).buffered(PARALLEL_READS);
    let items: Vec<Change> = shown.try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
    let total = match cursor.total {
        Some(total) => total,
        None => journal.count(filter).await?.saturating_sub((count - items.len()) as u64),
    };
    Ok(ChangePage { items, total, next_cursor: has_more.then(|| cursor.encode(last, total)) })
}

async fn show(caller: &Caller, row: ChangeRow, filter: &Filter) -> Result<Option<Change>> {
    let header: Header = stored(&row.body)?;
    let mut entries = entry::load(caller.bridge.journal().await?, &row.id).await?;
    entries.retain(|entry| entry.is_forgotten || !entry.work.ops.is_empty());
    let is_beyond_caller = caller.tool("undo_change").is_err()
        || entries.iter().any(|entry| caller.tool(&entry.summary.tool).is_err());
    let why_not_undoable = undo::obstacle(row.status, &entries)
        .or(is_beyond_caller.then_some("your role, or the bridge's settings, do not allow it"))
        .map(String::from);
    let step_count = entries.len();
    if filter.change_id.is_none() {
        // The steps that were asked about come first.
        let is_asked = |entry: &Entry| {
            filter.items.contains(&entry.summary.item.id)
                || filter.path.as_ref() == Some(entry.path())
        };
        entries.sort_by_key(|entry| !is_asked(entry));
        entries.truncate(STEPS_IN_A_LIST);
    }

    let schema = caller.scope().schema().await?;
    let mut steps = Vec::new();
    for entry in entries {
        if may_see(caller, &entry, row.caller == caller.name()).await? {
            steps.push(ChangeStep {
                content_id: crate::shapes::shown_id(entry.summary.item.id),
                path: entry.path().to_string(),
                diff: entry.diff(&schema, caller.scope()),
                applied: entry.stands(),
                tool: entry.summary.tool,
            });
        }
    }
    let Some(first) = steps.first() else { return Ok(None) };
    Ok(Some(Change {
        change_id: row.id,
        caller: row.caller,
        tool: header.tool,
        at: format!("{:.3}", header.at),
        status: row.status,
        content_id: first.content_id,
        path: first.path.clone(),
        diff: steps.iter().flat_map(|step| step.diff.clone()).collect(),
        steps,
        step_count,
        undoable: why_not_undoable.is_none(),
        why_not_undoable,
        undoes: header.undoes,
    }))
}

/// Whether the caller's CMS user can open the entry's item now, and that within the roots.
pub async fn may_see(caller: &Caller, entry: &Entry, is_own: bool) -> Result<bool> {
    let (scope, summary) = (caller.scope(), &entry.summary);
    if summary.is_identity && caller.role() < Role::Admin {
        return Ok(false);
    }
    let open =
        async |item: Locator| match caller.profile.cms.get(&item, &Select::Nothing, None).await {
            Err(error) if error.kind == ErrorKind::Forbidden => Ok(None),
            read => read.found(),
        };
    let now = match summary.item.id < super::FIRST_PLANNED_ID {
        true => open(summary.item.id.into()).await?,
        false => None,
    };
    if let Some(now) = now {
        let is_in_reach = summary.is_identity
            || scope.contains(&now.path)
            || now.path.is_within(&RepoPath::trash());
        // A user who gets only the published version must not read a draft here.
        let is_hidden_draft =
            summary.item.state != State::Published && now.version < summary.item.version;
        return Ok(is_in_reach && (is_own || !is_hidden_draft));
    }
    let is_gone_by_record = entry.is_forgotten
        || entry.work.ops.iter().any(|sent| {
            matches!(sent.op, Op::Destroy { .. })
                || (sent.op.makes_item() && sent.fate != Fate::Done)
        });
    if !is_gone_by_record || is_own {
        return Ok(is_gone_by_record);
    }
    // An item that does not exist has no permissions, so those of its folder decide.
    Ok(open(entry.path().folder().into()).await?.is_some())
}
