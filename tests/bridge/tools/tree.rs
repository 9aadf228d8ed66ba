//! Moving, copying, deleting and restoring.

use serde_json::{Value, json};

use super::{start, with};
use crate::support::{Backend, text};

on_both_backends!(
    a_move_that_cannot_work_is_refused,
    a_copy_gets_exactly_its_name_wherever_the_original_is,
    a_copy_of_a_private_folder_is_private,
    a_delete_that_would_destroy_needs_an_admin_who_has_seen_the_item,
    a_restore_never_numbers_and_can_go_elsewhere,
    deletes_of_different_items_at_once_all_succeed,
);

async fn a_move_that_cannot_work_is_refused(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let outer = bridge.create(&workspace.documents, "Folder", "a", json!({})).await;
    let inner = bridge.create(text(&outer["path"]), "Folder", "a", json!({})).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let to = |item: &Value, target: &str| json!({"contentId": item["id"], "target": target});
    bridge.refused("invalid_arguments", "move_content", to(&outer, text(&inner["path"]))).await;
    bridge.refused("conflict", "move_content", to(&inner, &workspace.documents)).await;
    bridge.refused("invalid_arguments", "move_content", to(&task, &workspace.documents)).await;
    bridge
        .refused(
            "forbidden",
            "delete_content",
            json!({"contentId": "/Root/Content", "dryRun": true}),
        )
        .await;
    assert_eq!(bridge.ok("move_content", to(&task, &workspace.tasks)).await.get("changeId"), None);
}

async fn a_copy_gets_exactly_its_name_wherever_the_original_is(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let other = bridge.create(&workspace.path, "TaskList", "Other", json!({})).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"Status": "waiting"})).await;
    let copy = |target: &Value, name: &str| json!({"contentId": task["id"], "target": target, "name": name});
    let (here, there) = (json!(workspace.tasks), &other["path"]);
    for (target, name) in
        [(&here, "twin"), (there, "renamed"), (there, ""), (there, "past a namesake")]
    {
        let item = bridge.ok("copy_content", copy(target, name)).await["item"].take();
        assert_eq!(
            item["path"],
            format!("{}/{}", text(target), if name.is_empty() { "t1" } else { name })
        );
        assert_eq!((&item["fields"], item["id"] == task["id"]), (&task["fields"], false));
    }
    bridge.refused("conflict", "copy_content", copy(&here, "")).await;
    assert_eq!(bridge.names("list_children", json!({"contentId": here})).await, ["t1", "twin"]);
    assert_eq!(
        bridge.names("list_children", json!({"contentId": there})).await,
        ["renamed", "t1", "past a namesake"]
    );
}

async fn a_copy_of_a_private_folder_is_private(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let outer = bridge.create(&workspace.documents, "Folder", "outer", json!({})).await;
    let private = bridge.create(text(&outer["path"]), "Folder", "private", json!({})).await;
    bridge.ok("set_permissions", json!({"contentId": private["id"], "inherit": false})).await;
    let (setup, user) =
        bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let editor = setup.start().await;
    let editor = editor.as_caller("editor");

    let copy = json!({"contentId": outer["id"], "target": workspace.documents, "name": "copy"});
    bridge.ok("copy_content", copy).await;
    let copied = format!("{}/copy/private", workspace.documents);
    let permissions =
        async |item: Value| bridge.ok("get_permissions", json!({"contentId": item})).await;
    assert_eq!(permissions(json!(copied)).await, permissions(private["id"].clone()).await);
    editor.refused("not_found", "get_content", json!({"contentId": copied})).await;

    // An editor who cannot give the copy the same break cannot make it, but can copy all else.
    bridge
        .ok(
            "set_permissions",
            json!({"contentId": private["id"], "identity": user["id"], "allow": ["Save"]}),
        )
        .await;
    let leak = json!({"contentId": private["id"], "target": workspace.documents});
    editor.refused("forbidden", "copy_content", leak).await;
    let task = editor.create(&workspace.tasks, "Task", "t1", json!({})).await;
    editor
        .ok(
            "copy_content",
            json!({"contentId": task["id"], "target": workspace.tasks, "name": "t2"}),
        )
        .await;
}

async fn a_delete_that_would_destroy_needs_an_admin_who_has_seen_the_item(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    bridge.set(&workspace.tasks, json!({"TrashDisabled": true})).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let delete = json!({"contentId": task["id"]});
    assert!(
        bridge.refused("conflict", "delete_content", delete.clone()).await.contains("permanent")
    );

    let permanent = with(delete.clone(), json!({"permanent": true}));
    bridge.refused("invalid_arguments", "delete_content", permanent.clone()).await;
    let seen = with(permanent, json!({"expectedRevision": task["revision"]}));
    let editor = bridge.setup.clone().set("local.role", "editor");
    assert_eq!(editor.call("delete_content", seen.clone()).await.unwrap_err()["code"], "forbidden");
    assert_eq!(bridge.item(&task["id"]).await, task);

    assert_eq!(bridge.ok("delete_content", seen).await["undoable"], false);
    bridge.refused("not_found", "restore_content", delete).await;
}

async fn a_restore_never_numbers_and_can_go_elsewhere(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let other = bridge.create(&workspace.path, "TaskList", "Other", json!({})).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    bridge.ok("delete_content", json!({"contentId": task["id"]})).await;
    bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    bridge.refused("conflict", "restore_content", json!({"contentId": task["id"]})).await;
    let restored = bridge
        .ok("restore_content", json!({"contentId": task["path"], "target": other["id"]}))
        .await;
    assert_eq!(restored["item"]["id"], task["id"]);
    assert_eq!(restored["item"]["path"], format!("{}/Other/t1", workspace.path));
}

async fn deletes_of_different_items_at_once_all_succeed(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let mut deletes = Vec::new();
    for index in 0..12 {
        let task = bridge.create(&workspace.tasks, "Task", &format!("t{index}"), json!({})).await;
        deletes.push(bridge.ok("delete_content", json!({"contentId": task["id"]})));
    }
    futures::future::join_all(deletes).await;
    assert_eq!(bridge.names("list_children", json!({"contentId": workspace.tasks})).await, [""; 0]);
}
