//! Converts the steps that release 0.1.0 journalled. Each is converted once, when the journal is
//! first opened, and nothing else reads that format.

use cms_client::{Fields, Item, RepoPath};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    journal::{ChangeRow, Status, StepRow},
    ops::FieldChange,
    problem::Result,
    step::{Head, Obstacle, OpState, Sent, Step, stored},
};

#[derive(Deserialize)]
struct Summary {
    tool: String,
    item: Item,
    first_path: RepoPath,
    is_identity: bool,
    was_published: bool,
    loss: Option<String>,
    changes_something: bool,
    is_complete: bool,
    last_op: usize,
}

#[derive(Default, Deserialize)]
struct Work {
    ops: Vec<SentOp>,
    footprint: Value,
}

#[derive(Deserialize)]
struct SentOp {
    op: Value,
    fate: String,
}

pub fn convert(change: Option<&ChangeRow>, rows: &mut [StepRow], undone: &[StepRow]) -> Result<()> {
    // An undo had one step for each step of the other change that stood, last first.
    let undone: Vec<_> = undone.iter().rev().map(Step::from_row).collect::<Result<_>>()?;
    let undone: Vec<_> = undone
        .iter()
        .filter(|it| it.stands() || it.has_state(|state| state == OpState::Undone))
        .collect();
    for row in rows {
        let mut step = step(row, change)?;
        step.head.reverts = undone.get(row.position as usize).map(|it| it.position);
        if change.is_some_and(|change| change.status == Status::Undone) {
            step.advance(OpState::is_in_effect, OpState::Undone);
        }
        *row = step.to_row(false);
    }
    Ok(())
}

fn step(row: &StepRow, change: Option<&ChangeRow>) -> Result<Step> {
    let old: Summary = stored(&row.head)?;
    let work: Work = if row.ops.is_empty() { Work::default() } else { stored(&row.ops)? };
    let state = |sent: &SentOp| match sent.fate.as_str() {
        "sending" => OpState::Sent,
        "lost" => OpState::Unclear,
        "overdue" => OpState::NotApplied,
        "done" if old.is_complete => OpState::Applied,
        "done" => OpState::Misapplied,
        _ => OpState::RolledBack,
    };
    let kind = work.ops.first().and_then(|first| first.op["op"].as_str()).unwrap_or_default();
    // A copy was several ops, and stands for as long as its first does.
    let sent = &work.ops[..if kind == "copy" { 1 } else { work.ops.len() }];
    let mut states: Vec<_> = sent.iter().map(state).collect();
    if states.is_empty() && old.changes_something {
        states.push(if old.is_complete { OpState::Applied } else { OpState::Planned });
    }
    let is_cut_short = kind != "copy" && !work.ops.is_empty() && work.ops.len() <= old.last_op;
    states.extend(is_cut_short.then_some(OpState::Planned));
    let ops: Vec<_> = sent.iter().map(|sent| op(&sent.op, &old, &work)).collect::<Result<_>>()?;
    let sent_at = change.map(|change| change.touched_at);
    let head = Head {
        states,
        wave: row.position,
        is_pinned: false,
        makes_item: matches!(kind, "create" | "create_file" | "copy"),
        destroys_item: kind == "destroy",
        obstacle: old.loss.map(Obstacle::for_good),
        reverts: None,
        undoes_live: false,
        sent: sent_at.map(|at| Sent {
            at,
            on: at,
            until: at + crate::actor::Limits::default().late_write,
        }),
        version_between: None,
        action: Default::default(),
        queue: None,
        attempts: 0,
        reverts_change: None,
        undone_by: None,
        rests_on: Vec::new(),
        stored_version: None,
        planned_state: None,
        tool: old.tool,
        item: old.item,
        first_path: old.first_path,
        is_identity: old.is_identity,
        was_published: old.was_published,
    };
    let mut step =
        Step { position: row.position, ..Step::new(head, stored(&crate::to_json(&ops))?) };
    if row.ops.is_empty() {
        step.diff = None;
    }
    Ok(step)
}

fn op(old: &Value, summary: &Summary, work: &Work) -> Result<Value> {
    let fields = |before: &Value, after: &Value| -> Result<FieldChange> {
        let read = |values: &Value| {
            stored::<Option<Fields>>(&values.to_string()).map(Option::unwrap_or_default)
        };
        Ok(FieldChange::from_values(read(before)?, read(after)?))
    };
    let replacement = |old: &Value| {
        json!({
            "op": "replace_file", "before": old["before"], "after": old["after"]["digest"],
            "kept": old["kept"], "patch": old["patch"],
        })
    };
    // With no footprint, a step that was never confirmed has nothing that is provably its own.
    let footprint = if work.footprint.is_null() { json!([]) } else { work.footprint.clone() };
    Ok(match old["op"].as_str().unwrap_or_default() {
        "create" | "create_file" => json!({
            "op": "create", "path": old["path"], "type_name": old["type_name"], "footprint": footprint,
            "fields": fields(&Value::Null, &old["fields"])?,
            "digest": old["bytes"]["digest"], "patch": old["patch"],
        }),
        // Where more ops were to follow, no count can prove an unanswered copy whole.
        "copy" => json!({
            "op": "copy", "source": {"id": old["source"], "path": old["from"], "is_identity": false},
            "to": if summary.is_complete { json!(summary.item.path) } else { old["to"].clone() },
            "via": [], "token": "",
            "count": old["count"].as_u64().filter(|_| summary.last_op == 0).unwrap_or(u64::MAX),
            "footprint": footprint,
        }),
        "update" => {
            let rename = old["rename"]
                .as_object()
                .map(|it| json!({"from": it["from"], "to": it["to"], "changes_title": true}));
            json!({"op": "update", "fields": fields(&old["before"], &old["after"])?, "rename": rename})
        }
        "replace_file" => replacement(old),
        "restore_version" => json!({
            "op": "restore_version", "version": old["version"],
            "fields": fields(&old["before"], &old["after"])?,
            "bytes": old.get("bytes").filter(|bytes| !bytes.is_null()).map(replacement),
        }),
        "trash" => json!({"op": "delete", "from": old["from"], "mode": {"trashed": {}}}),
        "destroy" => {
            json!({"op": "delete", "from": old["from"], "mode": {"destroy": {"tree": old["tree"]}}})
        }
        "restore" => {
            json!({"op": "restore", "from": old["to"], "to": old["to"], "footprint": footprint})
        }
        "change_state" => json!({
            "op": "change_state", "action": old["action"], "comment": old["comment"],
            "from": old["from"], "to": old["to"],
            "discarded": fields(&old["discarded"][0], &old["discarded"][1])?, "footprint": work.footprint,
        }),
        kind @ ("add_members" | "remove_members") => {
            json!({"op": "change_members", "members": old["members"], "adds": kind == "add_members"})
        }
        "revoke_keys" => json!({"op": "revoke_keys", "is_alone": summary.last_op == 0}),
        "access" => {
            json!({"op": "set_access", "before": old["before"], "after": old["after"], "locks_out": false})
        }
        // A move and a new password have kept their form.
        _ => old.clone(),
    })
}
