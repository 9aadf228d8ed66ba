//! `undo_change`, `list_changes`, keys and retention.

use serde_json::{Value, json};

use super::stored_text;
use crate::{
    support::{Backend, Setup, column, text, unique},
    tools::{start, start_with, with},
};

on_both_backends!(
    an_undo_puts_back_only_what_its_change_touched,
    an_undo_never_discards_later_work,
    an_undo_is_a_change_too,
    what_is_destroyed_is_forgotten,
    an_old_delete_is_not_undone_for_a_later_one,
    a_user_or_group_that_has_gained_rights_is_not_removed,
);

fn of(write: &Value) -> Value {
    json!({"changeId": write["changeId"]})
}

async fn an_undo_puts_back_only_what_its_change_touched(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"Status": "active"})).await;
    let write = bridge.set(&task["id"], json!({"Status": "waiting", "Description": "why"})).await;
    bridge.set(&task["id"], json!({"TaskCompletion": 70})).await;
    bridge.ok("update_content", json!({"contentId": task["id"], "name": "t2"})).await;
    bridge.undo(&write).await;
    let item = bridge.item(&task["id"]).await;
    assert_eq!(
        (text(&item["name"]), &item["fields"]),
        ("t2", &json!({"Status": "active", "TaskCompletion": 70}))
    );
}

async fn an_undo_never_discards_later_work(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let folder = json!({"parent": workspace.documents, "type": "Folder", "name": "box"});
    let file = format!("{}/box/a.txt", workspace.documents);
    let writes = [
        bridge.ok("create_content", folder).await,
        bridge.write_text(&file, "one").await,
        bridge.write_text(&file, "two").await,
        bridge.write_text(&file, "six").await,
    ];
    let revision = bridge.item(&file).await["revision"].take();
    for (write, reason) in
        writes.iter().zip(["was added since", "was changed since", "bytes changed"])
    {
        let detail = bridge.refused("conflict", "undo_change", of(write)).await;
        assert!(detail.contains(reason), "{detail}");
    }
    assert_eq!(bridge.item(&file).await["revision"], revision);

    // One step that cannot be undone keeps the whole batch as it is.
    let edit = |item: &str| json!({"tool": "update_content", "arguments": {"contentId": item, "fields": {"Description": "batch"}}});
    let batch = bridge
        .ok("apply_changes", json!({"steps": [edit(&workspace.tasks), edit(&workspace.documents)]}))
        .await;
    bridge.set(&workspace.tasks, json!({"Description": "later"})).await;
    bridge.refused("conflict", "undo_change", of(&batch)).await;
    assert_eq!(
        bridge.item(&workspace.documents).await["revision"],
        batch["results"][1]["item"]["revision"]
    );
}

async fn an_old_delete_is_not_undone_for_a_later_one(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let other = bridge.create(&workspace.path, "TaskList", "Other", json!({})).await;
    let task =
        json!({"contentId": bridge.create(&workspace.tasks, "Task", "t1", json!({})).await["id"]});
    let first = bridge.ok("delete_content", task.clone()).await;
    let restore =
        bridge.ok("restore_content", with(task.clone(), json!({"target": other["id"]}))).await;
    let second = bridge.ok("delete_content", task).await;
    bridge.refused("conflict", "undo_change", of(&first)).await;
    for write in [second, restore, first] {
        bridge.undo(&write).await;
    }
    assert_eq!(bridge.names("list_children", json!({"contentId": workspace.tasks})).await, ["t1"]);
}

async fn a_user_or_group_that_has_gained_rights_is_not_removed(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (login, name) = (unique("u"), unique("g"));
    let writes = [
        bridge.ok("create_group", json!({"name": name})).await,
        bridge
            .ok(
                "create_user",
                json!({"loginName": login, "email": "u@example.com", "fullName": "U"}),
            )
            .await,
        bridge
            .ok(
                "set_permissions",
                json!({"contentId": workspace.tasks, "identity": name, "allow": ["See"]}),
            )
            .await,
    ];
    let joined = bridge.ok("update_group", json!({"group": name, "add": [login]})).await;
    bridge.refused("conflict", "undo_change", of(&writes[1])).await;
    bridge.undo(&joined).await;
    bridge.refused("conflict", "undo_change", of(&writes[0])).await;

    bridge.ok("update_user", json!({"user": login, "enabled": false})).await;
    let enabled = bridge.ok("update_user", json!({"user": login, "enabled": true})).await;
    let disabled = bridge.undo(&enabled).await;
    assert_eq!(column(&disabled["results"][0]["diff"], "field"), ["Enabled", "apiKeys"]);
    bridge.undo(&disabled).await;
    for write in writes.iter().rev() {
        bridge.undo(write).await;
    }
}

async fn an_undo_is_a_change_too(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let write = bridge.set(&task["id"], json!({"Status": "waiting"})).await;
    let history =
        async || bridge.ok("list_changes", json!({"contentId": task["path"], "limit": 3})).await;

    let keyed = with(of(&write), json!({"idempotencyKey": task["path"]}));
    let undo = bridge.ok("undo_change", keyed.clone()).await;
    assert_eq!(bridge.ok("undo_change", keyed).await, undo);
    assert!(bridge.refused("conflict", "undo_change", of(&write)).await.contains("undone already"));
    assert_eq!(column(&history().await["items"], "status"), ["applied", "undone", "applied"]);

    bridge.undo(&undo).await;
    assert_eq!(bridge.item(&task["id"]).await["fields"]["Status"], "waiting");
    let page = history().await;
    assert_eq!(column(&page["items"], "status"), ["applied", "undone", "applied"]);
    assert_eq!(column(&page["items"], "tool"), ["undo_change", "undo_change", "update_content"]);
    assert_eq!((&page["items"][2]["diff"], &page["total"]), (&write["diff"], &json!(4)));
    let rest = bridge
        .ok("list_changes", json!({"contentId": task["path"], "cursor": page["nextCursor"]}))
        .await;
    assert_eq!(
        (column(&rest["items"], "tool"), &rest["total"]),
        (vec!["create_content"], &json!(4))
    );
}

async fn what_is_destroyed_is_forgotten(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let secret = unique("secret");
    let folder =
        bridge.create(&workspace.documents, "Folder", "box", json!({"DisplayName": secret})).await;
    let file = format!("{}/box/a.txt", workspace.documents);
    bridge.write_text(&file, &secret).await;
    let replace = json!({"path": file, "text": "other", "overwrite": true, "idempotencyKey": file});
    let replaced = bridge.ok("write_file", replace.clone()).await;
    assert!(stored_text(&bridge.setup).contains(&secret));

    let destroy = json!({"contentId": folder["id"], "permanent": true, "idempotencyKey": workspace.path,
                         "expectedRevision": bridge.item(&folder["id"]).await["revision"]});
    let destroyed = bridge.ok("delete_content", destroy.clone()).await;
    assert!(!stored_text(&bridge.setup).contains(&secret));
    assert_eq!(bridge.ok("delete_content", destroy).await["changeId"], destroyed["changeId"]);
    assert_eq!(bridge.ok("write_file", replace).await["changeId"], replaced["changeId"]);
    let changes = bridge.ok("list_changes", json!({"limit": 4})).await;
    assert_eq!(
        column(&changes["items"], "tool"),
        ["delete_content", "write_file", "write_file", "create_content"]
    );
    for write in [&replaced, &destroyed] {
        bridge.refused("conflict", "undo_change", of(write)).await;
    }
}

#[tokio::test]
async fn a_change_is_its_callers_and_an_admins_within_their_roots() {
    let (bridge, workspace) = start(Backend::Embedded).await;
    let team = bridge.setup.clone().caller("a", "editor", &[&workspace.path]).caller(
        "b",
        "editor",
        &[&workspace.path],
    );
    let team = team
        .caller("boss", "admin", &[&workspace.path])
        .caller("far", "admin", &[&workspace.documents])
        .start()
        .await;
    let create =
        json!({"parent": workspace.tasks, "type": "Task", "name": "t1", "idempotencyKey": "k"});
    let write = team.as_caller("a").ok("create_content", create.clone()).await;

    // A key is its caller's too.
    assert!(
        team.as_caller("b")
            .refused("conflict", "create_content", create)
            .await
            .contains("exists already")
    );
    for stranger in ["b", "far"].map(|name| team.as_caller(name)) {
        stranger.refused("not_found", "undo_change", of(&write)).await;
        assert_eq!(stranger.ok("list_changes", of(&write)).await["total"], 0);
    }
    team.as_caller("b").refused("forbidden", "list_changes", json!({"caller": "a"})).await;
    let boss = team.as_caller("boss");
    assert_eq!(
        column(&boss.ok("list_changes", json!({"caller": "a"})).await["items"], "changeId"),
        [text(&write["changeId"])]
    );
    boss.refused("not_found", "undo_change", json!({"changeId": "nope"})).await;
    boss.undo(&write).await;
}

#[tokio::test]
async fn refusals_and_dry_runs_use_up_no_key_and_a_write_that_changes_nothing_does() {
    let (bridge, workspace) = start(Backend::Embedded).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"Status": "active"})).await;
    let keyed = |status: &str| json!({"contentId": task["id"], "fields": {"Status": status}, "idempotencyKey": "k"});
    bridge.refused("invalid_arguments", "update_content", keyed("nope")).await;
    bridge.ok("update_content", with(keyed("waiting"), json!({"dryRun": true}))).await;
    let first = bridge.ok("update_content", keyed("active")).await;

    bridge.set(&task["id"], json!({"Status": "completed"})).await;
    assert_eq!(bridge.ok("update_content", keyed("active")).await, first);
    assert_eq!(bridge.item(&task["id"]).await["fields"]["Status"], "completed");
}

#[tokio::test]
async fn a_change_past_its_retention_or_of_another_repository_is_gone() {
    let (mut bridge, workspace) = start_with(Setup::new()).await;
    let write = bridge.set(&workspace.tasks, json!({"Description": "d"})).await;
    bridge.terminate().await;

    let other = Setup::new();
    std::fs::create_dir(other.data_dir()).unwrap();
    for file in ["journal.db", "journal.db-wal"] {
        std::fs::copy(bridge.setup.data_dir().join(file), other.data_dir().join(file)).ok();
    }
    assert!(stored_text(&other).contains(text(&write["changeId"])));
    assert_eq!(other.call("undo_change", of(&write)).await.unwrap_err()["code"], "not_found");
    assert_eq!(other.call("list_changes", json!({})).await.unwrap()["total"], 0);

    // A change's id starts with its time, which this moves to the year 2022.
    let journal = rusqlite::Connection::open(bridge.setup.data_dir().join("journal.db")).unwrap();
    let aging = "PRAGMA foreign_keys = OFF;
                 UPDATE changes SET id = '0180' || substr(id, 5), touched_at = 0;
                 UPDATE steps SET change_id = '0180' || substr(change_id, 5)";
    journal.execute_batch(aging).unwrap();
    for (days, total) in [(36_500, 4), (30, 0)] {
        let setup = bridge.setup.clone().set("journal.retention_days", days);
        assert_eq!(setup.call("list_changes", json!({})).await.unwrap()["total"], total);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn only_its_owner_can_read_the_journal() {
    use std::os::unix::fs::PermissionsExt;
    let (bridge, _) = start(Backend::Embedded).await;
    for file in ["journal.db", "journal.db-wal"] {
        assert_eq!(
            std::fs::metadata(bridge.setup.data_dir().join(file)).unwrap().permissions().mode()
                & 0o077,
            0
        );
    }
}
