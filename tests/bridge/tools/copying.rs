//! A copy publishes nothing, and makes no user or group.

use reqwest::Method;
use serde_json::json;

use super::{start, with};
use crate::support::{Backend, Sensenet, text};

on_both_backends!(
    what_is_checked_out_is_not_copied,
    a_copy_has_the_state_that_its_preview_shows;
    live only: a_workspace_with_its_own_group_is_neither_copied_nor_trashed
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
