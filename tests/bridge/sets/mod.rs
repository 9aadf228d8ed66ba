//! Set writes, their undo, and what a model gets.

mod budget;
mod changing;
mod importing;
mod interrupted;
mod replacing;
mod undoing;

use serde_json::{Value, json};

use crate::{
    support::{Api, eventually, text},
    tools::with,
};

/// Runs a dry run, and then the write with its hash, to its end.
pub async fn confirmed(bridge: &Api, tool: &str, arguments: Value) -> Value {
    let plan = bridge.ok(tool, with(arguments.clone(), json!({"dryRun": true}))).await;
    assert_eq!((text(&plan["status"]), &plan["changeId"]), ("planned", &Value::Null));
    let more = json!({"expectedPlan": plan["planHash"], "waitSeconds": 170});
    let summary = bridge.ok(tool, with(arguments, more)).await;
    assert_eq!(summary["planHash"], plan["planHash"]);
    assert!(plan.to_string().len() < 8000 && summary.to_string().len() < 8000);
    summary
}

/// Makes the tasks t0, t1, ... in `list`, whose descriptions are "Nimbus" and their number.
pub async fn make_tasks(bridge: &Api, list: &str, count: usize) -> Value {
    let rows = (0..count).map(|n| format!("t{n},Nimbus {n},2027-03-01\n"));
    let csv: String = ["Name,Description,DueDate\n".to_owned()].into_iter().chain(rows).collect();
    let made =
        confirmed(bridge, "import_rows", json!({"csv": csv, "parent": list, "type": "Task"})).await;
    assert_eq!(made["counts"]["changed"], count, "{made}");
    made
}

/// One field of each item below `folder`, in the order of their names' numbers.
pub async fn values(bridge: &Api, folder: &str, field: &str) -> Vec<Value> {
    let mut table = json!({"select": {"under": folder}, "columns": ["name", field], "limit": 1000});
    let mut rows = Vec::new();
    loop {
        let mut page = bridge.ok("get_table", table.clone()).await;
        rows.append(page["rows"].as_array_mut().unwrap());
        table["cursor"] = page["nextCursor"].take();
        if table["cursor"].is_null() {
            break;
        }
    }
    rows.sort_by_key(|row| (text(&row[0]).len(), text(&row[0]).to_owned()));
    rows.into_iter().map(|mut row| row[1].take()).collect()
}

pub fn appending(list: &str) -> Value {
    let edits = json!({"edits": [{"field": "Description", "append": "!"}]});
    json!({"select": {"under": list}, "tool": "update_content", "arguments": edits})
}

pub async fn ended(bridge: &Api, change_id: &Value) -> Value {
    eventually("the change ends", async || {
        Some(bridge.ok("get_change", json!({"changeId": change_id})).await)
            .filter(|it| it["status"] != "pending")
    })
    .await
}

/// matched, changed, unchanged, failed and skipped.
#[track_caller]
pub fn counts(summary: &Value) -> [u64; 5] {
    ["matched", "changed", "unchanged", "failed", "skipped"]
        .map(|name| summary["counts"][name].as_u64().unwrap_or_else(|| panic!("{summary}")))
}
