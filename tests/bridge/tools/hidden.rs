//! What a caller cannot see is neither shown nor lost.

use reqwest::Method;
use serde_json::json;

use super::start;
use crate::support::{Backend, Sensenet};

on_both_backends!(
    replacing_a_file_takes_the_right_to_add,
    a_hidden_sibling_keeps_its_name,
    a_hidden_reference_target_is_never_dropped;
    live only: a_content_link_shows_nothing_of_its_target
);

async fn a_hidden_sibling_keeps_its_name(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, user) =
        bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let hidden = bridge.create(&workspace.tasks, "Task", "hidden", json!({})).await;
    bridge
        .ok(
            "set_permissions",
            json!({"contentId": hidden["id"], "identity": user["id"], "deny": ["See"]}),
        )
        .await;
    let other = setup.start().await;
    let editor = other.as_caller("editor");
    let own = editor.create(&workspace.tasks, "Task", "own", json!({})).await;
    editor
        .refused("conflict", "update_content", json!({"contentId": own["id"], "name": "hidden"}))
        .await;
    let copy = json!({"contentId": own["id"], "target": workspace.tasks, "name": "hidden"});
    editor.refused("conflict", "copy_content", copy).await;
    assert_eq!(
        bridge.names("list_children", json!({"contentId": workspace.tasks})).await,
        ["hidden", "own"]
    );
}

async fn a_hidden_reference_target_is_never_dropped(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, user) =
        bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let grant =
        json!({"contentId": workspace.path, "identity": user["id"], "allow": ["RecallOldVersion"]});
    bridge.ok("set_permissions", grant).await;
    let hidden = bridge.create(&workspace.tasks, "Task", "hidden", json!({})).await;
    bridge
        .ok(
            "set_permissions",
            json!({"contentId": hidden["id"], "identity": user["id"], "deny": ["See"]}),
        )
        .await;
    let memos = bridge
        .create(&workspace.path, "MemoList", "Memos", json!({"InheritableVersioningMode": "2"}))
        .await;
    let memo = bridge.create(crate::support::text(&memos["path"]), "Memo", "m", json!({})).await;
    bridge.set(&memo["id"], json!({"SeeAlso": [hidden["id"]], "Description": "two"})).await;

    let other = setup.start().await;
    let editor = other.as_caller("editor");
    for value in [json!(null), json!([workspace.tasks])] {
        editor
            .refused(
                "conflict",
                "update_content",
                json!({"contentId": memo["id"], "fields": {"SeeAlso": value}}),
            )
            .await;
    }
    editor
        .refused("conflict", "restore_version", json!({"contentId": memo["id"], "version": "1.0"}))
        .await;
    editor.set(&memo["id"], json!({"Description": "three"})).await;
    assert_eq!(bridge.item(&memo["id"]).await["fields"]["SeeAlso"][0]["id"], hidden["id"]);

    // Nor does it come back unseen with an earlier version.
    bridge.set(&memo["id"], json!({"SeeAlso": null})).await;
    let restore = |version| json!({"contentId": memo["id"], "version": version});
    assert!(editor.refused("conflict", "restore_version", restore("2.0")).await.contains("unseen"));
    editor.ok("restore_version", restore("1.0")).await;
}

async fn a_content_link_shows_nothing_of_its_target(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let fields = json!({"DisplayName": "Outside", "Description": "Outside"});
    let target = bridge.create(&workspace.tasks, "Task", "t1", fields).await;
    let (sensenet, library) =
        (Sensenet::from_environment(), bridge.item(&workspace.documents).await);
    let library = format!("content({})", library["id"]);
    let allow = json!({"contentTypes": ["ContentLink"]});
    sensenet.odata(Method::POST, &format!("{library}/AddAllowedChildTypes"), allow).await;
    let link = json!({"__ContentType": "ContentLink", "Name": "link", "Link": target["id"]});
    let link = sensenet.odata(Method::POST, &library, link).await["d"]["Id"].take();

    let narrow = bridge.setup.clone().set("local.roots", [&workspace.documents]).start().await;
    let item = narrow.item(&link).await;
    assert_eq!(
        (&item["displayName"], &item["fields"]),
        (&json!("link"), &json!({"Link": {"id": target["id"]}}))
    );
    let found =
        narrow.ok("find_text", json!({"find": "Outside", "under": workspace.documents})).await;
    assert_eq!(found["matches"], json!([]));
}

async fn replacing_a_file_takes_the_right_to_add(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, user) =
        bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let path = format!("{}/a.txt", workspace.documents);
    bridge.write_text(&path, "a").await;
    let deny =
        json!({"contentId": workspace.documents, "identity": user["id"], "deny": ["AddNew"]});
    bridge.ok("set_permissions", deny).await;
    let other = setup.start().await;
    let write = json!({"path": path, "text": "b", "overwrite": true, "dryRun": true});
    other.as_caller("editor").refused("forbidden", "write_file", write).await;
}
