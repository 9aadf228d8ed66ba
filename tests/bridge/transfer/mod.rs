//! The commands that move content in and out.

mod files;
mod interrupted;
mod sync;
mod tables;
mod trees;
mod types;

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Api, Output};

/// Every file with its bytes, and every folder with none.
fn tree(folder: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries =
        WalkDir::new(folder).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().display().to_string();
    entries.map(|path| (name(&path), fs::read(&path).ok())).collect()
}

fn summary(output: &Output) -> &str {
    output.stdout.lines().last().unwrap_or_default()
}

async fn undo(bridge: &Api, summary: &Value) {
    let undone = bridge
        .ok("undo_change", json!({"changeId": summary["changeId"], "waitSeconds": 170}))
        .await;
    assert!(undone["counts"]["failed"].as_u64().unwrap_or(0) == 0, "{undone}");
}

async fn changes(bridge: &Api) -> u64 {
    bridge.ok("list_changes", json!({})).await["total"].as_u64().unwrap()
}
