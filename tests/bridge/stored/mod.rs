//! Data folders that releases have written. Each must open, whole, in every later one, so a folder
//! here is never changed: a new format gets a new folder.

use std::path::Path;

use serde_json::json;

use crate::support::{Setup, column, text};

/// The sample content after one write of each kind, with their journal and an installed pack.
#[tokio::test]
async fn format_1_opens_and_its_changes_can_be_undone() {
    let toolsets = ["content", "versions", "changes", "users", "packs"];
    let setup = Setup::new()
        .set("local.role", "admin")
        .set("toolsets", toolsets)
        .set("journal.retention_days", 36_500);
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bridge/stored/format-1");
    for file in walkdir::WalkDir::new(&stored)
        .into_iter()
        .map(Result::unwrap)
        .filter(|file| file.path().is_file())
    {
        let name = file.path().strip_prefix(&stored).unwrap().display();
        setup.write(&format!("data/{name}"), std::fs::read(file.path()).unwrap());
    }
    let bridge = setup.start().await;
    let (task, file) = ("/Root/Content/Team/Tasks/kept", "/Root/Content/Team/Docs/kept.txt");
    assert_eq!(bridge.read_text(file).await, "new");
    assert_eq!(bridge.names("search_content", json!({"text": "heirloom"})).await, ["kept"]);
    let installed = bridge.ok("list_installed", json!({})).await;
    assert_eq!(column(&installed["packs"], "name"), ["style-guide"]);

    let changes = bridge.ok("list_changes", json!({})).await["items"].take();
    let first = json!({"parent": "/Root/Content/Team/Tasks", "type": "Task", "name": "kept",
                       "fields": {"Description": "heirloom"}, "idempotencyKey": "first"});
    assert_eq!(bridge.ok("create_content", first).await["changeId"], changes[3]["changeId"]);
    assert_eq!(
        column(&changes, "tool"),
        ["apply_changes", "write_file", "write_file", "create_content"]
    );
    assert_eq!(bridge.undo(&changes[0]).await["results"].as_array().unwrap().len(), 12);
    bridge.undo(&changes[1]).await;
    assert_eq!(bridge.read_text(file).await, "old");
    assert_eq!(
        bridge.item(task).await["fields"],
        json!({"Description": "heirloom", "TaskCompletion": 0})
    );
    for change in [&changes[2], &changes[3]] {
        let path = bridge.undo(change).await["results"][0]["item"]["path"].take();
        bridge.refused("not_found", "get_content", json!({"contentId": text(&path)})).await;
    }
}
