//! An undo is a batch whose steps reverse another change's entries, last first.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use cms_client::{Id, Version};

use crate::{
    Caller, Problem, Result,
    call::fault,
    changes::{
        Batch, Op, Plan, Planner, Step, View, Want,
        entry::{Entry, Fate},
        history,
        reversing::{
            recovery,
            reversal::{Purpose, Reversal},
        },
    },
    journal::Status,
};

pub async fn undo_batch(caller: Caller, change_id: String) -> Result<Batch> {
    let change_id = history::find_change(&caller, &change_id).await?.id;
    let record = recovery::settled(&caller, &change_id).await?;
    let record = record.ok_or_else(|| history::no_change(&change_id))?;
    if record.change.caller != caller.name() {
        for entry in &record.entries {
            if !history::may_see(&caller, entry, false).await? {
                return Err(history::no_change(&change_id));
            }
        }
    }
    if let Some(why) = obstacle(record.change.status, &record.entries) {
        return Err(Problem::conflict(format!("The change cannot be undone: {why}.")));
    }
    let left =
        record.entries.iter().map(|entry| (entry.summary.item.id, entry.summary.item.version));
    let own_versions = Arc::new(left.collect::<HashMap<_, _>>());
    let mut steps = Vec::new();
    for entry in record.entries.iter().rev().filter(|entry| entry.stands()) {
        // An undo does the work of the tool that it undoes, so it takes the same role.
        caller.tool(&entry.summary.tool).map_err(|problem| Problem::forbidden(problem.detail))?;
        let planner = Box::new(Undo {
            change_id: change_id.clone(),
            entry: entry.clone(),
            own_versions: Arc::clone(&own_versions),
            is_first: steps.is_empty(),
        });
        steps.push(Step { tool: entry.summary.tool.clone(), planner: Ok(planner) });
    }
    Ok(Batch { undoes: Some((change_id, record.into_lock())), ..Batch::atomic(steps) })
}

/// Why a change cannot be undone, whatever has become of its items.
pub fn obstacle(status: Status, entries: &[Entry]) -> Option<&str> {
    let mut standing = entries.iter().filter(|entry| entry.stands()).peekable();
    match status {
        Status::Pending => Some("it is still under way"),
        Status::Undone => Some("it was undone already"),
        Status::Unknown if standing.peek().is_none() => {
            Some("it is not known to have been applied")
        }
        _ if standing.peek().is_none() => Some("it was rolled back"),
        _ => standing.find_map(|entry| match entry.is_forgotten {
            true => Some("its item was destroyed"),
            false => entry.summary.loss.as_deref(),
        }),
    }
}

struct Undo {
    change_id: String,
    entry: Entry,
    /// The version that the change left each of its items in.
    own_versions: Arc<HashMap<Id, Version>>,
    is_first: bool,
}

#[async_trait]
impl Planner for Undo {
    fn wants(&self) -> Vec<Want> {
        let path = self.entry.path().to_string();
        match self.entry.ops(Fate::Done).next() {
            Some(Op::Trash { .. }) => vec![Want::Homecoming { item: path, target: None }],
            Some(op) if op.destination().is_some() => vec![Want::Subtree(path)],
            _ => vec![Want::Item(path)],
        }
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        let Self { change_id, entry, own_versions, is_first } = self;
        let reversal = Reversal { change_id, entry, purpose: Purpose::Undo, view };
        let plan = reversal.plan().await?.ok_or_else(fault)?;
        // The undo's own steps add versions too, so this is judged before any of them is sent.
        if let (Some(Op::Destroy { .. }), Some(footprint)) =
            (plan.ops.first(), &entry.work.footprint)
            && !plan.is_identity
            && (*is_first || view.has_planned_steps())
        {
            footprint.check_history(&plan.subject.item, own_versions, view).await?;
        }
        Ok(plan)
    }
}
