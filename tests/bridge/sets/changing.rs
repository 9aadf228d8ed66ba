//! `change_many`, and the rules that hold for every set write.

use serde_json::{Value, json};

use super::*;
use crate::support::{Backend, Setup, column};

on_both_backends!(
    a_set_is_one_change_with_one_undo,
    what_was_shown_is_what_is_done,
    all_is_checked_before_anything_is_written,
    an_item_goes_with_its_selected_ancestor,
    a_publish_is_stale_after_any_edit,
);

async fn a_set_is_one_change_with_one_undo(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let list = bridge.workspace().await.tasks;
    make_tasks(&bridge, &list, 130).await;
    let edits = json!({"edits": [{"field": "DueDate", "shift": "2 weeks"}]});
    let shift = json!({"select": {"under": list}, "tool": "update_content", "arguments": edits, "note": "late"});

    let unconfirmed = bridge.call("change_many", shift.clone()).await.unwrap_err();
    assert_eq!(
        (text(&unconfirmed["code"]), text(&unconfirmed["needs"])),
        ("conflict", "expectedPlan")
    );
    assert_eq!(counts(&unconfirmed), [130, 130, 0, 0, 0]);

    let done =
        confirmed(&bridge, "change_many", with(shift.clone(), json!({"idempotencyKey": "k"})))
            .await;
    assert_eq!((text(&done["status"]), counts(&done)), ("applied", [130, 130, 0, 0, 0]));
    assert_eq!(done["edits"], json!([{"group": 1, "edit": "DueDate later", "count": 130}]));
    assert!(done["undoable"] == true && text(&done["reviewUrl"]).starts_with(&bridge.url));
    let retry = with(shift, json!({"idempotencyKey": "k", "expectedPlan": done["planHash"]}));
    assert_eq!(bridge.ok("change_many", retry).await, done);
    assert_eq!(values(&bridge, &list, "DueDate").await, vec![json!("2027-03-15T00:00:00Z"); 130]);

    let listed = bridge.ok("list_changes", json!({"under": list, "tool": "change_many"})).await;
    assert_eq!((&listed["total"], &listed["items"][0]["stepCount"]), (&json!(1), &json!(130)));
    assert_eq!(listed["items"][0]["note"], "late");
    let (mut page, mut steps) = (json!({"changeId": done["changeId"], "limit": 50}), Vec::new());
    loop {
        let report = bridge.ok("get_change", page.clone()).await;
        steps.extend(
            report["steps"].as_array().unwrap().iter().map(|step| step["step"].as_u64().unwrap()),
        );
        page["cursor"] = report["nextCursor"].clone();
        if page["cursor"].is_null() {
            break;
        }
    }
    assert_eq!(steps, Vec::from_iter(0..130));
    let path = &values(&bridge, &list, "path").await[77];
    let one =
        bridge.ok("get_change", json!({"changeId": done["changeId"], "contentId": path})).await;
    assert_eq!(crate::support::column(&one["steps"], "path"), [text(path)]);

    bridge.ok("undo_change", json!({"changeId": done["changeId"]})).await;
    assert_eq!(values(&bridge, &list, "DueDate").await, vec![json!("2027-03-01T00:00:00Z"); 130]);
    assert_eq!(ended(&bridge, &done["changeId"]).await["status"], "undone");
}

async fn what_was_shown_is_what_is_done(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let list = bridge.workspace().await.tasks;
    make_tasks(&bridge, &list, 3).await;
    let edit = async |fields: Value| {
        bridge
            .ok("update_content", json!({"contentId": format!("{list}/t1"), "fields": fields}))
            .await
    };
    let hash = async |tool, arguments| {
        bridge.ok(tool, with(arguments, json!({"dryRun": true}))).await["planHash"].take()
    };
    let step = json!({"contentId": format!("{list}/t1"), "edits": [{"field": "Description", "append": "!"}]});
    let batch = json!({"steps": [{"tool": "update_content", "arguments": step}]});
    for (tool, write) in [("change_many", appending(&list)), ("apply_changes", batch)] {
        let shown = hash(tool, write.clone()).await;
        edit(json!({"TaskCompletion": tool.len()})).await;
        assert_eq!(hash(tool, write.clone()).await, shown, "another field does not count");
        edit(json!({"Description": tool})).await;
        for expected in [shown, json!("")] {
            bridge
                .refused(
                    "stale_revision",
                    tool,
                    with(write.clone(), json!({"expectedPlan": expected})),
                )
                .await;
        }
        assert_eq!(values(&bridge, &list, "Description").await, ["Nimbus 0", tool, "Nimbus 2"]);
    }
}

async fn a_publish_is_stale_after_any_edit(backend: Backend) {
    let bridge = Setup::on(backend).set("local.role", "admin").start().await;
    let workspace = bridge.workspace().await;
    let versioned =
        json!({"contentId": workspace.tasks, "fields": {"InheritableVersioningMode": "3"}});
    bridge.ok("update_content", versioned).await;
    make_tasks(&bridge, &workspace.tasks, 2).await;
    let publish = json!({"select": {"under": workspace.tasks}, "tool": "change_state", "arguments": {"action": "publish"}});
    let delete = json!({"select": {"ids": [workspace.tasks]}, "tool": "delete_content"});
    let mut stale = Vec::new();
    for write in [&publish, &delete] {
        let plan = bridge.ok("change_many", with(write.clone(), json!({"dryRun": true}))).await;
        stale.push(with(write.clone(), json!({"expectedPlan": plan["planHash"]})));
    }
    let edit =
        json!({"contentId": format!("{}/t0", workspace.tasks), "fields": {"TaskCompletion": 5}});
    bridge.ok("update_content", edit).await;
    bridge.refused("stale_revision", "change_many", stale[0].clone()).await;
    bridge.create(&workspace.tasks, "Task", "t2", json!({})).await;
    bridge.refused("stale_revision", "change_many", stale[1].clone()).await;

    let published = confirmed(&bridge, "change_many", publish).await;
    assert_eq!((counts(&published), &published["undoable"]), ([3, 3, 0, 0, 0], &json!(false)));
    assert_eq!(values(&bridge, &workspace.tasks, "state").await, ["published"; 3]);
}

async fn all_is_checked_before_anything_is_written(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let list = bridge.workspace().await.tasks;
    make_tasks(&bridge, &list, 12).await;
    let edits = json!({"edits": [{"field": "Description", "find": "1", "replace": "x"}]});
    let write = json!({"select": {"under": list}, "tool": "update_content", "arguments": edits});
    let before = values(&bridge, &list, "Description").await;

    let problem = bridge.call("change_many", write.clone()).await.unwrap_err();
    assert_eq!(
        (text(&problem["code"]), counts(&problem)),
        ("invalid_arguments", [12, 2, 0, 10, 0])
    );
    assert!(text(&problem["errors"][0]["path"]).starts_with(&list));
    assert_eq!(
        counts(&bridge.ok("change_many", with(write.clone(), json!({"dryRun": true}))).await),
        counts(&problem)
    );
    assert_eq!(values(&bridge, &list, "Description").await, before);
    assert_eq!(bridge.ok("list_changes", json!({"tool": "change_many"})).await["total"], 0);

    let done = bridge.ok("change_many", with(write, json!({"skipErrors": true}))).await;
    assert_eq!((text(&done["status"]), counts(&done)), ("applied", [12, 2, 0, 10, 0]));
    assert_eq!(values(&bridge, &list, "Description").await[10], "Nimbus x0");
    let errors =
        bridge.ok("get_change", json!({"changeId": done["changeId"], "list": "errors"})).await;
    assert_eq!(column(&errors["errors"], "code"), ["invalid_arguments"; 10]);
}

async fn an_item_goes_with_its_selected_ancestor(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let (from, to) = (bridge.workspace().await.documents, bridge.workspace().await.documents);
    bridge.create(&from, "Folder", "a", json!({})).await;
    for file in ["a/1.txt", "a/2.txt", "3.txt"] {
        bridge.ok("write_file", json!({"path": format!("{from}/{file}"), "text": file})).await;
    }
    let write =
        json!({"select": {"under": from}, "tool": "move_content", "arguments": {"target": to}});
    let mut sparing = write.clone();
    sparing["select"]["exclude"] = json!([format!("{from}/a/2.txt")]);
    assert!(bridge.refused("conflict", "change_many", sparing).await.contains("select.exclude"));

    let done = confirmed(&bridge, "change_many", write).await;
    assert_eq!(counts(&done), [4, 2, 0, 0, 2]);
    assert_eq!(values(&bridge, &to, "name").await, ["a", "1.txt", "2.txt", "3.txt"]);
    bridge.ok("undo_change", json!({"changeId": done["changeId"]})).await;
    assert_eq!(values(&bridge, &from, "name").await.len(), 4);
}

#[tokio::test]
async fn two_items_that_would_get_one_path_are_refused_however_far_apart() {
    let bridge = Setup::new().start().await;
    let (workspace, target) = (bridge.workspace().await, bridge.workspace().await.tasks);
    make_tasks(&bridge, &workspace.tasks, 450).await;
    bridge.create(&workspace.path, "TaskList", "More", json!({})).await;
    bridge.create(&format!("{}/More", workspace.path), "Task", "T0", json!({})).await;
    let select = json!({"under": workspace.path, "type": "Task"});
    let write = json!({"select": select, "tool": "move_content", "arguments": {"target": target}, "dryRun": true});
    let plan = bridge.ok("change_many", write).await;
    assert_eq!(counts(&plan), [451, 450, 0, 1, 0]);
    assert!(text(&plan["errors"][0]["path"]).ends_with("/More/T0"));
}

#[tokio::test]
async fn bad_input_is_named_and_writes_nothing() {
    let bridge = Setup::new().set("limits.set_items", 5).start().await;
    let list = bridge.workspace().await.tasks;
    make_tasks(&bridge, &list, 5).await;
    let changes = bridge.ok("list_changes", json!({})).await["total"].take();
    let shift = json!({"edits": [{"field": "Description", "shift": "1 day"}]});
    for (more, code, said) in [
        (json!({"select": {}}), "invalid_arguments", "under"),
        (json!({"select": {"under": "/Root/Content"}}), "too_large", "limits.set_items"),
        (json!({"select": {"under": format!("{list}x")}}), "not_found", "Tasksx"),
        (json!({"tool": "create_content"}), "invalid_arguments", "cannot be applied to a set"),
        (json!({"tool": "get_content"}), "invalid_arguments", "cannot be applied to a set"),
        (json!({"arguments": shift}), "invalid_arguments", "Description"),
        (json!({"arguments": {"contentId": 7}}), "invalid_arguments", "for one item"),
        (json!({"arguments": {"dryRun": true}}), "invalid_arguments", "beside arguments"),
        (json!({"arguments": {"feilds": {}}}), "invalid_arguments", "Did you mean fields?"),
    ] {
        let detail = bridge.refused(code, "change_many", with(appending(&list), more)).await;
        assert!(detail.contains(said), "{detail}");
    }
    let none = json!({"select": {"under": list, "type": "Memo"}, "idempotencyKey": "none"});
    for _ in 0..2 {
        let done = bridge.ok("change_many", with(appending(&list), none.clone())).await;
        assert_eq!((counts(&done), &done["changeId"]), ([0; 5], &Value::Null));
    }
    assert_eq!(bridge.ok("list_changes", json!({})).await["total"], changes);
}
