//! A copy publishes nothing, makes no user or group, and is made whole or not at all.

use reqwest::Method;
use serde_json::json;

use super::{start, with};
use crate::support::{Backend, Sensenet, text};

on_both_backends!(
    what_is_checked_out_is_not_copied,
    a_copy_has_the_state_that_its_preview_shows,
    what_lies_in_folders_must_fit_the_target;
    live only:
    a_workspace_with_its_own_group_is_neither_copied_nor_trashed,
    a_copy_that_sensenet_breaks_off_leaves_nothing,
    a_full_list_is_not_copied_by_way_of_a_move,
);

async fn what_is_checked_out_is_not_copied(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let top = &workspace.documents;
    bridge.set(top, json!({"InheritableVersioningMode": "2"})).await;
    let folder = bridge.create(top, "Folder", "f", json!({})).await;
    let file = format!("{top}/f/a.txt");
    bridge.write_text(&file, "approved").await;
    bridge.ok("change_state", json!({"contentId": file, "action": "checkout"})).await;
    bridge.write_text(&file, "unfinished").await;
    for source in [&file, text(&folder["path"])] {
        let copy = json!({"contentId": source, "target": top, "name": "copy"});
        assert!(
            bridge.refused("conflict", "copy_content", copy).await.contains("a.txt is checked out")
        );
    }
}

async fn a_copy_has_the_state_that_its_preview_shows(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let strict = bridge.strict_library(&workspace).await;
    let (draft, published) = (format!("{strict}/a.txt"), format!("{}/b.txt", workspace.documents));
    bridge.write_text(&draft, "a").await;
    bridge.write_text(&published, "b").await;
    for (copy, state) in [
        (json!({"contentId": draft, "target": workspace.documents}), "draft"),
        (json!({"contentId": published, "target": strict}), "published"),
        (json!({"contentId": published, "target": strict, "name": "c.txt"}), "draft"),
    ] {
        for dry_run in [true, false] {
            let write =
                bridge.ok("copy_content", with(copy.clone(), json!({"dryRun": dry_run}))).await;
            assert_eq!(write["item"]["state"], state, "{copy} {dry_run}");
        }
    }
}

async fn a_workspace_with_its_own_group_is_neither_copied_nor_trashed(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let holder = bridge.create(&workspace.path, "SystemFolder", "Groups", json!({})).await;
    let group = json!({"__ContentType": "Group", "Name": "Members"});
    Sensenet::from_environment()
        .odata(Method::POST, &format!("content({})", holder["id"]), group)
        .await;
    let item = json!({"contentId": workspace.path});
    let copy = with(item.clone(), json!({"target": "/Root/Content", "name": "never"}));
    assert!(bridge.refused("forbidden", "copy_content", copy).await.contains("Members"));
    assert!(bridge.refused("conflict", "delete_content", item).await.contains("a group"));
}

async fn what_lies_in_folders_must_fit_the_target(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let outer = bridge.create(&workspace.documents, "Folder", "outer", json!({})).await;
    let inner = bridge.create(text(&outer["path"]), "Folder", "inner", json!({})).await;
    let copy = json!({"contentId": outer["id"], "target": workspace.path, "dryRun": true});
    bridge.ok("copy_content", copy.clone()).await;
    bridge.write_text(&format!("{}/a.txt", text(&inner["path"])), "a").await;
    let detail = bridge.refused("invalid_arguments", "copy_content", copy).await;
    assert!(detail.contains("inner/a.txt is a File"), "{detail}");
}

async fn a_copy_that_sensenet_breaks_off_leaves_nothing(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let folder = bridge.create(&workspace.path, "Folder", "f", json!({})).await;
    let target = bridge.create(&workspace.path, "Folder", "target", json!({})).await;
    bridge.create(text(&folder["path"]), "TaskList", "list", json!({})).await;
    let (setup, _) = bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let other = setup.start().await;
    // The editor may make the folder, but not the list in it.
    let copy = json!({"contentId": folder["id"], "target": target["id"]});
    let detail = other.as_caller("editor").refused("forbidden", "copy_content", copy).await;
    assert!(detail.starts_with("sensenet does not let"), "{detail}");
    let left = bridge.names("list_children", json!({"contentId": target["id"]})).await;
    assert!(left.is_empty(), "{left:?}");
}

async fn a_full_list_is_not_copied_by_way_of_a_move(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let other = bridge.workspace().await;
    bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let copy =
        json!({"contentId": workspace.tasks, "target": other.path, "name": "More", "dryRun": true});
    assert!(bridge.refused("conflict", "copy_content", copy).await.contains("has a Tasks already"));
}
