//! Versions, approval and check-outs.

use serde_json::{Value, json};

use super::{start, with};
use crate::support::{Backend, column, text};

on_both_backends!(
    a_document_is_edited_rejected_restored_and_approved,
    a_check_out_holds_off_others_and_names_its_holder,
    a_missing_version_or_an_action_in_the_wrong_state_is_refused,
    a_save_never_publishes_a_draft_unannounced,
);

fn standing(write: &Value) -> (&str, &str, bool) {
    (
        text(&write["item"]["version"]),
        text(&write["item"]["state"]),
        write["visibleToReaders"] == true,
    )
}

async fn a_document_is_edited_rejected_restored_and_approved(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let path = format!("{}/policy.md", bridge.strict_library(&workspace).await);
    let act = async |action: &str, comment: &str| {
        let arguments = json!({"contentId": path, "action": action, "comment": comment});
        let preview =
            bridge.ok("change_state", with(arguments.clone(), json!({"dryRun": true}))).await;
        let write = bridge.ok("change_state", arguments).await;
        for same in ["diff", "undoable", "visibleToReaders"] {
            assert_eq!(preview[same], write[same], "{action}");
        }
        write
    };
    assert_eq!(
        standing(&bridge.write_text(&path, "Take the train.\n").await),
        ("0.1", "draft", false)
    );
    assert_eq!(standing(&act("publish", "").await), ("0.1", "pending", false));
    let approved = act("approve", "").await;
    assert_eq!(
        (standing(&approved), &approved["undoable"]),
        (("1.0", "published", true), &json!(false))
    );

    let edit = json!({"path": path, "edits": [{"find": "train", "replace": "plane"}]});
    assert_eq!(
        bridge.ok("write_file", with(edit.clone(), json!({"dryRun": true}))).await["visibleToReaders"],
        false
    );
    assert_eq!(standing(&bridge.ok("write_file", edit).await), ("1.1", "draft", false));
    let diff = bridge.ok("diff_versions", json!({"contentId": path, "from": "1.0"})).await;
    assert_eq!(
        diff["diff"],
        json!([{"field": "Binary", "patch": "@@ line 1 @@\n Take the \n-train.\n+plane.\n"}])
    );
    let same =
        bridge.ok("diff_versions", json!({"contentId": path, "from": "1.0", "to": "V1.0"})).await;
    assert_eq!(same["diff"], json!([]));

    act("publish", "").await;
    assert_eq!(standing(&act("reject", "Too dear").await), ("1.1", "rejected", false));
    assert_eq!(bridge.item(&path).await["fields"]["RejectReason"], "Too dear");

    let restored = bridge.ok("restore_version", json!({"contentId": path, "version": "1.0"})).await;
    assert_eq!(standing(&restored), ("1.2", "draft", false));
    act("publish", "").await;
    assert_eq!(standing(&act("approve", "").await), ("2.0", "published", true));
    assert_eq!(bridge.read_text(&path).await, "Take the train.\n");

    let versions = bridge.ok("list_versions", json!({"contentId": path, "limit": 2})).await;
    assert_eq!(
        (column(&versions["items"], "version"), &versions["total"]),
        (vec!["2.0", "1.1"], &json!(3))
    );
    let rest = bridge
        .ok("list_versions", json!({"contentId": path, "cursor": versions["nextCursor"]}))
        .await;
    assert_eq!(column(&rest["items"], "version"), ["1.0"]);
    let old = json!({"contentId": path, "version": "1.1"});
    assert_eq!(bridge.ok("read_file", old.clone()).await["text"], "Take the plane.\n");
    assert_eq!(bridge.ok("get_content", old).await["state"], "rejected");
}

async fn a_check_out_holds_off_others_and_names_its_holder(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let path = format!("{}/a.txt", workspace.documents);
    bridge.write_text(&path, "kept").await;
    let (setup, _) = bridge.setup.clone().with_own_user(&bridge, "holder", &workspace.path).await;
    let other = setup.start().await;
    let holder = other.as_caller("holder");
    let act = |action: &str| json!({"contentId": path, "action": action});

    holder.ok("change_state", act("checkout")).await;
    assert_eq!(holder.write_text(&path, "draft").await["visibleToReaders"], false);
    for (tool, arguments) in [
        ("write_file", json!({"path": path, "text": "x", "overwrite": true})),
        ("update_content", json!({"contentId": path, "name": "b.txt"})),
        ("delete_content", json!({"contentId": path})),
        ("change_state", act("checkin")),
    ] {
        let detail = bridge.refused("conflict", tool, arguments).await;
        assert!(detail.contains("checked out by") && detail.contains("holder"), "{detail}");
    }
    holder.refused("forbidden", "change_state", act("force_undo_checkout")).await;
    let forced = bridge.ok("change_state", act("force_undo_checkout")).await;
    assert_eq!(
        (standing(&forced), &forced["undoable"]),
        (("1.0", "published", true), &json!(false))
    );
    assert_eq!(bridge.read_text(&path).await, "kept");

    holder.ok("change_state", act("checkout")).await;
    holder.write_text(&path, "final").await;
    holder
        .refused("conflict", "restore_version", json!({"contentId": path, "version": "1.0"}))
        .await;
    assert_eq!(holder.ok("change_state", act("checkin")).await["visibleToReaders"], true);
    assert_eq!(bridge.read_text(&path).await, "final");
}

async fn a_missing_version_or_an_action_in_the_wrong_state_is_refused(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let on_task = |more| with(json!({"contentId": task["id"]}), more);
    for action in ["checkout", "checkin", "undo_checkout", "publish", "approve", "reject"] {
        bridge.refused("conflict", "change_state", on_task(json!({"action": action}))).await;
    }
    for tool in ["get_content", "restore_version"] {
        bridge.refused("not_found", tool, on_task(json!({"version": "9.0"}))).await;
        bridge.refused("invalid_arguments", tool, on_task(json!({"version": "garbage"}))).await;
    }
    assert_eq!(bridge.item(&task["id"]).await, task);
}

async fn a_save_never_publishes_a_draft_unannounced(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task =
        bridge.create(&workspace.tasks, "Task", "t1", json!({"Description": "public"})).await;
    let set = |fields| json!({"contentId": task["id"], "fields": fields});
    // Turning versions on can be undone, while its draft holds nothing else.
    bridge.undo(&bridge.ok("update_content", set(json!({"VersioningMode": "3"}))).await).await;
    let versioned = bridge.ok("update_content", set(json!({"VersioningMode": "3"}))).await;
    bridge.ok("update_content", set(json!({"Description": "secret"}))).await;
    let renamed = bridge.ok("update_content", json!({"contentId": task["id"], "name": "t2"})).await;
    assert_eq!(
        (text(&renamed["item"]["state"]), &renamed["visibleToReaders"]),
        ("draft", &json!(true))
    );

    bridge.refused("conflict", "undo_change", json!({"changeId": versioned["changeId"]})).await;
    for mode in [json!("1"), json!(null)] {
        bridge.refused("conflict", "update_content", set(json!({"VersioningMode": mode}))).await;
    }
    let published =
        bridge.ok("get_content", json!({"contentId": task["id"], "version": "1.0"})).await;
    assert_eq!(published["fields"]["Description"], "public");
    for dry_run in [true, false] {
        let major = with(set(json!({"VersioningMode": "2"})), json!({"dryRun": dry_run}));
        let write = bridge.ok("update_content", major).await;
        assert_eq!((&write["undoable"], &write["visibleToReaders"]), (&json!(false), &json!(true)));
    }
}
