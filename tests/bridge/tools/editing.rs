//! Making and changing items.

use serde_json::json;

use super::{ADMIN, start, with};
use crate::support::{Backend, column, text};

on_both_backends!(
    a_preview_refuses_the_names_and_values_that_a_type_rules_out,
    a_task_is_found_edited_moved_trashed_and_restored,
    writing_back_what_was_read_changes_nothing,
    null_clears_and_other_fields_stay,
    edits_change_part_of_a_value,
    a_bad_value_changes_nothing,
    a_name_is_exact_or_refused,
    if_exists_skips_or_updates,
    every_save_has_a_revision_of_its_own,
);

async fn a_task_is_found_edited_moved_trashed_and_restored(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let archive = bridge.create(&workspace.path, "TaskList", "Archive", json!({})).await;
    bridge
        .create(
            &workspace.tasks,
            "Task",
            "t1",
            json!({"Description": "launch plan", "Status": "active"}),
        )
        .await;

    let found =
        bridge.ok("search_content", json!({"text": "launch", "under": workspace.path})).await;
    let (id, revision) = (&found["items"][0]["id"], &found["items"][0]["revision"]);
    let edit =
        json!({"contentId": id, "fields": {"Status": "Completed"}, "expectedRevision": revision});
    let diff = json!([{"field": "Status", "before": "active", "after": "completed"}]);

    let preview = bridge.ok("update_content", with(edit.clone(), json!({"dryRun": true}))).await;
    assert_eq!(
        (&preview["diff"], &preview["dryRun"], preview.get("changeId")),
        (&diff, &json!(true), None)
    );
    assert_eq!(bridge.item(id).await["revision"], *revision);

    let write = bridge.ok("update_content", edit.clone()).await;
    assert_eq!(
        (&write["diff"], &write["undoable"], &write["item"]),
        (&diff, &json!(true), &bridge.item(id).await)
    );
    bridge.refused("stale_revision", "update_content", edit).await;

    let moved = bridge.ok("move_content", json!({"contentId": id, "target": archive["id"]})).await;
    let path = format!("{}/Archive/t1", workspace.path);
    assert_eq!(
        moved["diff"],
        json!([{"field": "path", "before": format!("{}/t1", workspace.tasks), "after": path}])
    );
    assert_ne!(moved["item"]["revision"], write["item"]["revision"]);

    assert_eq!(bridge.ok("delete_content", json!({"contentId": id})).await["item"], moved["item"]);
    bridge.refused("not_found", "get_content", json!({"contentId": id})).await;
    bridge.refused("not_found", "delete_content", json!({"contentId": id})).await;
    let own = bridge.setup.clone().set("local.roots", [&workspace.path]).start().await;
    let trash = own.ok("list_trash", json!({})).await;
    assert_eq!(
        (&trash["items"][0]["id"], column(&trash["items"], "originalPath")),
        (id, vec![path.as_str()])
    );

    let restored = bridge.ok("restore_content", json!({"contentId": id})).await;
    assert_eq!(
        (text(&restored["item"]["path"]), &restored["item"]["fields"]),
        (path.as_str(), &write["item"]["fields"])
    );
}

async fn writing_back_what_was_read_changes_nothing(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let fields =
        json!({"DueDate": "2027-03-01T10:00:00.25Z", "Status": "active", "AssignedTo": [1]});
    let task = bridge.create(&workspace.tasks, "Task", "t1", fields).await;
    let user = bridge.setup.clone().set("local.roots", [&workspace.path]).start().await;
    let plumbing = json!({"contentId": task["id"], "fields": ["Name", "ModificationDate", "DisplayName", "StartDate"]});
    for read in [user.item(&task["id"]).await, user.ok("get_content", plumbing).await] {
        let write = user.set(&task["id"], read["fields"].clone()).await;
        assert_eq!((&write["diff"], write.get("changeId")), (&json!([]), None));
    }
    let blank = user.set(&task["id"], json!({"DisplayName": null, "VersioningMode": null})).await;
    assert_eq!(blank["item"]["revision"], task["revision"]);
}

async fn null_clears_and_other_fields_stay(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let fields = json!({"Description": "d", "DueDate": "2027-03-01", "Status": "active", "Priority": "1",
                        "TaskCompletion": 5, "AssignedTo": [1], "DisplayName": "Shown"});
    let task = bridge.create(&workspace.tasks, "Task", "t1", fields).await;
    let cleared = json!({"Description": null, "DueDate": null, "Status": null, "TaskCompletion": null,
                         "AssignedTo": [], "DisplayName": ""});
    let write = bridge.set(&task["id"], cleared).await;
    let item = bridge.item(&task["id"]).await;
    assert_eq!(
        (&item["fields"], text(&item["displayName"])),
        (&json!({"Priority": "1", "TaskCompletion": 0}), "t1")
    );
    bridge.undo(&write).await;
    assert_eq!(bridge.item(&task["id"]).await["displayName"], "Shown");
}

async fn edits_change_part_of_a_value(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task =
        bridge.create(&workspace.tasks, "Task", "t1", json!({"Description": "<p>a b a</p>"})).await;
    let edit = |edits| json!({"contentId": task["id"], "edits": edits});
    let edits = json!([
        {"field": "description", "find": "a", "replace": "x", "all": true},
        {"field": "Description", "append": "<p>c</p>"},
        {"field": "AssignedTo", "add": [ADMIN, 1]},
    ]);
    let fields = bridge.ok("update_content", edit(edits)).await["item"]["fields"].take();
    assert_eq!(fields["Description"], "<p>x b x</p><p>c</p>");
    assert_eq!(fields["AssignedTo"], json!([{"id": 1, "path": ADMIN}]));

    let twice = edit(json!([{"field": "Description", "find": "x", "replace": "y"}]));
    assert!(bridge.refused("invalid_arguments", "update_content", twice).await.contains("2 times"));
    let removed = bridge
        .ok(
            "update_content",
            edit(json!([{"field": "AssignedTo", "remove": fields["AssignedTo"]}])),
        )
        .await;
    assert_eq!(removed["item"]["fields"].get("AssignedTo"), None);
}

async fn a_bad_value_changes_nothing(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    for (bad, hint) in [
        (json!({"Staus": "active"}), "Did you mean Status?"),
        (json!({"DueDate": "03/04/2027"}), "2027-03-01"),
        (json!({"TaskCompletion": 2.5}), "whole number"),
        (json!({"TaskCompletion": 101}), "100 at most"),
        (json!({"AssignedTo": [999_999]}), "not an item"),
        (json!({"AssignedTo": [workspace.tasks]}), "must be a User"),
        (json!({"ModificationDate": "2020-01-01"}), "read-only"),
        (json!({"Name": "t2"}), "argument name"),
        (json!({"status": "active", "Status": "waiting"}), "twice"),
    ] {
        let update =
            json!({"contentId": task["id"], "fields": with(bad, json!({"Description": "good"}))});
        let detail = bridge.refused("invalid_arguments", "update_content", update).await;
        assert!(detail.contains(hint), "{detail}");
    }
    bridge
        .refused(
            "invalid_arguments",
            "update_content",
            json!({"contentId": task["id"], "fields": {}}),
        )
        .await;
    assert_eq!(bridge.item(&task["id"]).await, task);
}

async fn a_name_is_exact_or_refused(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let memos = bridge.create(&workspace.path, "MemoList", "Memos", json!({})).await;
    let create = |name: &str| json!({"parent": memos["id"], "type": "Memo", "name": name});
    let memo = bridge.ok("create_content", create("Árvíz (1) 日本")).await["item"].take();
    bridge.ok("create_content", create("other")).await;
    bridge.refused("conflict", "create_content", create("OTHER")).await;
    for name in ["a+b", "a--b", "a.", " a", "a/b", &"x".repeat(440)] {
        bridge.refused("invalid_arguments", "create_content", create(name)).await;
    }
    let detail = bridge
        .refused("invalid_arguments", "create_content", with(create("t"), json!({"type": "Task"})))
        .await;
    assert!(detail.contains("Memo"), "{detail}");

    let rename = |name: &str| json!({"contentId": memo["id"], "name": name});
    bridge.refused("conflict", "update_content", rename("Other")).await;
    for name in ["new", "New"] {
        assert_eq!(bridge.ok("update_content", rename(name)).await["item"]["name"], name);
    }
    assert_eq!(
        bridge.names("list_children", json!({"contentId": memos["id"]})).await,
        ["New", "other"]
    );
}

async fn if_exists_skips_or_updates(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let create = |status: &str, mode: &str| json!({"parent": workspace.tasks, "type": "Task", "name": "t1", "fields": {"Status": status}, "ifExists": mode});
    let preview =
        bridge.ok("create_content", with(create("active", "fail"), json!({"dryRun": true}))).await;
    let first = bridge.ok("create_content", create("active", "skip")).await;
    assert_eq!((&preview["item"]["id"], &preview["diff"]), (&json!(0), &first["diff"]));
    let skipped = bridge.ok("create_content", create("waiting", "skip")).await;
    assert_eq!((&skipped["item"], skipped.get("changeId")), (&first["item"], None));
    let updated = bridge.ok("create_content", create("waiting", "update")).await;
    assert_eq!(
        updated["diff"],
        json!([{"field": "Status", "before": "active", "after": "waiting"}])
    );
    let stale =
        with(create("active", "update"), json!({"expectedRevision": first["item"]["revision"]}));
    bridge.refused("stale_revision", "create_content", stale).await;
}

async fn every_save_has_a_revision_of_its_own(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let mut revisions = std::collections::HashSet::new();
    for done in 1..=30 {
        let write = bridge.set(&task["id"], json!({"TaskCompletion": done})).await;
        assert!(revisions.insert(text(&write["item"]["revision"]).to_owned()));
    }
}

async fn a_preview_refuses_the_names_and_values_that_a_type_rules_out(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let file = format!("{}/a.txt", workspace.documents);
    bridge.write_text(&file, "a").await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let user = json!({"loginName": "never", "email": "n@example.com", "fullName": "a < b"});
    for (tool, arguments, why) in [
        ("create_group", json!({"name": "Marketing-Editors-Europe"}), "20 characters at most"),
        ("create_user", user, "FullName must match"),
        ("write_file", json!({"path": format!("{file}.ASPX"), "text": "a"}), ".aspx"),
        ("write_file", json!({"path": format!("{file}2 "), "text": "a"}), "a space"),
        ("update_content", json!({"contentId": file, "name": "a.cshtml"}), ".cshtml"),
        (
            "update_content",
            json!({"contentId": task["id"], "fields": {"TaskCompletion": -1}}),
            "0 at least",
        ),
    ] {
        let preview = super::with(arguments, json!({"dryRun": true}));
        let detail = bridge.refused("invalid_arguments", tool, preview).await;
        assert!(detail.contains(why), "{detail}");
    }
    bridge.create(&workspace.documents, "Folder", "f.aspx", json!({})).await;
}
