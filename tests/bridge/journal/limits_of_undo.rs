//! Where the CMS would not let a write be taken back, the write says so beforehand.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    support::{Api, Backend, Sensenet, text, unique},
    tools::{ADMIN, start, with},
};

on_both_backends!(
    a_full_list_is_undoable_only_if_it_can_come_back,
    a_file_that_was_checked_out_is_undoable_only_if_it_can_come_back,
    a_restore_into_a_folder_without_trash_is_not_undoable,
    an_undo_destroys_no_version_that_came_later,
    what_was_deleted_under_a_checkout_comes_back_by_its_holder,
    shutting_oneself_out_is_not_undoable,
    nobody_may_shut_everyone_out,
    the_preview_of_an_undo_sees_a_later_display_name,
    an_undo_destroys_no_user_that_an_item_refers_to;
    live only: an_item_does_not_leave_the_list_whose_fields_it_has
);

/// Deletes `item`, and holds the preview and the result to what the undo then does.
async fn is_deleted_undoably(api: &Api, item: &str) -> bool {
    let delete = json!({"contentId": item});
    let preview = api.ok("delete_content", with(delete.clone(), json!({"dryRun": true}))).await;
    let deleted = api.ok("delete_content", delete).await;
    assert_eq!(preview["undoable"], deleted["undoable"]);
    assert_eq!(preview["whyNotUndoable"], deleted["whyNotUndoable"]);
    assert_eq!(deleted["undoable"], deleted["whyNotUndoable"].is_null());
    let undone = api.call("undo_change", json!({"changeId": deleted["changeId"]})).await;
    assert_eq!(deleted["undoable"], undone.is_ok(), "{undone:?}");
    undone.is_ok()
}

async fn a_full_list_is_undoable_only_if_it_can_come_back(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let is_embedded = backend == Backend::Embedded;
    assert!(is_deleted_undoably(&bridge, &workspace.tasks).await);
    let folder = bridge.create(&workspace.documents, "Folder", "f", json!({})).await;
    assert!(is_deleted_undoably(&bridge, &workspace.documents).await);
    bridge.write_text(&format!("{}/a.txt", text(&folder["path"])), "a").await;
    bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    assert!(is_deleted_undoably(&bridge, text(&folder["path"])).await);
    assert!(is_deleted_undoably(&bridge, &workspace.path).await);

    let up = json!({"contentId": folder["id"], "target": workspace.path, "dryRun": true});
    assert!(bridge.refused("invalid_arguments", "move_content", up).await.contains("File"));
    // sensenet holds the contents of a list to the rules of the workspace.
    assert_eq!(is_deleted_undoably(&bridge, &workspace.documents).await, is_embedded);
    assert_eq!(is_deleted_undoably(&bridge, &workspace.tasks).await, is_embedded);
    if !is_embedded {
        let restore = json!({"contentId": workspace.tasks});
        let detail = bridge.refused("invalid_arguments", "restore_content", restore.clone()).await;
        assert!(detail.contains("only if a Task is allowed"), "{detail}");
        let allow =
            format!("content({})/AddAllowedChildTypes", bridge.item(&workspace.path).await["id"]);
        let sensenet = Sensenet::from_environment();
        sensenet.odata(Method::POST, &allow, json!({"contentTypes": ["Task"]})).await;
        bridge.ok("restore_content", restore).await;
        assert!(is_deleted_undoably(&bridge, &workspace.tasks).await);
    }
}

async fn change_state(api: &Api, item: &Value, action: &str) {
    api.ok("change_state", json!({"contentId": item, "action": action})).await;
}

async fn a_file_that_was_checked_out_is_undoable_only_if_it_can_come_back(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, _) = bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let other = setup.start().await;
    let (editor, path) = (other.as_caller("editor"), format!("{}/a.txt", workspace.documents));
    let file = editor.write_text(&path, "a").await["item"]["id"].take();
    assert!(is_deleted_undoably(&editor, &path).await);
    change_state(&editor, &file, "checkout").await;
    change_state(&editor, &file, "checkin").await;
    assert!(is_deleted_undoably(&bridge, &path).await);
    // sensenet has put a folder for previews into it, whose type the editor may not see.
    assert_eq!(is_deleted_undoably(&editor, &path).await, backend == Backend::Embedded);
    if backend == Backend::Sensenet {
        let restore = json!({"contentId": file});
        let detail = editor.refused("invalid_arguments", "restore_content", restore).await;
        assert!(detail.contains("See on the content type SystemFolder"), "{detail}");
    }
}

async fn a_restore_into_a_folder_without_trash_is_not_undoable(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let folder =
        bridge.create(&workspace.documents, "Folder", "f", json!({"TrashDisabled": true})).await;
    let file =
        bridge.write_text(&format!("{}/a.txt", workspace.documents), "a").await["item"].take();
    bridge.ok("delete_content", json!({"contentId": file["id"]})).await;
    let restore = json!({"contentId": file["id"], "target": folder["id"]});
    assert_eq!(bridge.ok("restore_content", restore).await["undoable"], false);
}

async fn an_undo_destroys_no_version_that_came_later(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let modes = json!({"InheritableVersioningMode": "2", "TrashDisabled": true});
    bridge.set(&workspace.documents, modes).await;
    let path = format!("{}/a.txt", workspace.documents);
    let write = |text| json!({"tool": "write_file", "arguments": {"path": path, "text": text, "overwrite": true}});
    bridge
        .undo(&bridge.ok("apply_changes", json!({"steps": [write("one"), write("two")]})).await)
        .await;

    let made = bridge.write_text(&path, "one").await;
    bridge.write_text(&path, "someone's work").await;
    bridge.ok("restore_version", json!({"contentId": path, "version": "1.0"})).await;
    let undo = json!({"changeId": made["changeId"]});
    assert!(bridge.refused("conflict", "undo_change", undo).await.contains("new versions"));
    assert_eq!(bridge.ok("list_versions", json!({"contentId": path})).await["total"], 3);
}

async fn what_was_deleted_under_a_checkout_comes_back_by_its_holder(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, _) = bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let other = setup.start().await;
    let editor = other.as_caller("editor");
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"VersioningMode": "2"})).await;
    let item = json!({"contentId": task["id"]});
    change_state(&editor, &task["id"], "checkout").await;
    editor.ok("delete_content", item.clone()).await;
    let detail = bridge.refused("conflict", "restore_content", item.clone()).await;
    assert!(detail.contains("only they can restore it"), "{detail}");
    assert_eq!(editor.ok("restore_content", item).await["item"]["state"], "locked");
}

async fn shutting_oneself_out_is_not_undoable(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let set = |change| with(json!({"contentId": workspace.tasks}), change);
    let is_undoable = async |change| {
        let preview = with(set(change), json!({"dryRun": true}));
        bridge.ok("set_permissions", preview).await["undoable"] == true
    };
    let admins = "/Root/IMS/BuiltIn/Portal/Administrators";
    assert!(!is_undoable(json!({"identity": ADMIN, "deny": ["See"]})).await);
    assert!(!is_undoable(json!({"identity": admins, "deny": ["SeePermissions"]})).await);
    assert!(!is_undoable(json!({"identity": admins, "clear": ["all"], "inherit": false})).await);
    assert!(is_undoable(json!({"identity": admins, "deny": ["Delete"]})).await);
    if backend == Backend::Sensenet {
        assert!(!is_undoable(json!({"identity": "Owners", "deny": ["Open"]})).await);
    }

    bridge.ok("set_permissions", set(json!({"inherit": false}))).await;
    assert!(is_undoable(json!({"identity": admins, "clear": ["all"], "inherit": true})).await);
    let own = json!({"identity": ADMIN, "allow": ["Open", "SetPermissions"]});
    bridge.ok("set_permissions", set(own)).await;
    let cleared = set(json!({"identity": admins, "clear": ["all"]}));
    let cleared = bridge.ok("set_permissions", cleared).await;
    assert_eq!(cleared["undoable"], true);
    bridge.undo(&cleared).await;
}

async fn nobody_may_shut_everyone_out(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let deny = |name| json!({"contentId": workspace.tasks, "identity": "Everyone", "deny": [name]});
    for name in ["See", "Open", "SetPermissions"] {
        let detail = bridge.refused("conflict", "set_permissions", deny(name)).await;
        assert!(detail.contains("nobody could change it back"), "{detail}");
    }
    bridge.undo(&bridge.ok("set_permissions", deny("Save")).await).await;
}

async fn an_undo_destroys_no_user_that_an_item_refers_to(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let user = json!({"loginName": unique("u"), "email": "u@example.com", "fullName": "U"});
    let made = bridge.ok("create_user", user).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let assigned = bridge.set(&task["id"], json!({"AssignedTo": [made["item"]["id"]]})).await;
    let undo = json!({"changeId": made["changeId"]});
    let detail = bridge.refused("conflict", "undo_change", undo).await;
    assert!(detail.contains(&format!("AssignedTo of {}", text(&task["path"]))), "{detail}");
    bridge.undo(&assigned).await;
    bridge.undo(&made).await;
}

async fn an_item_does_not_leave_the_list_whose_fields_it_has(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let sensenet = Sensenet::from_environment();
    let send = async |method, item: &Value, body| {
        sensenet.odata(method, &format!("content({})", item["id"]), body).await
    };
    let definition = "<ContentListDefinition \
        xmlns='http://schemas.sensenet.com/SenseNet/ContentRepository/ContentListDefinition'>\
        <Fields><ContentListField name='#Cost' type='ShortText'/>\
        <ContentListField name='#Count' type='Integer'/>\
        <ContentListField name='#Price' type='Number'/>\
        <ContentListField name='#Paid' type='Boolean'/>\
        <ContentListField name='#Due' type='DateTime'/>\
        <ContentListField name='#Buyer' type='Reference'/></Fields></ContentListDefinition>";
    let list = bridge.item(&workspace.documents).await;
    send(Method::PATCH, &list, json!({"ContentListDefinition": definition})).await;
    let folder = bridge.create(&workspace.documents, "Folder", "f", json!({})).await;
    let file =
        bridge.write_text(&format!("{}/a.txt", workspace.documents), "a").await["item"].take();
    send(Method::PATCH, &file, json!({"#Cost": "5"})).await;
    let elsewhere = bridge.create(&workspace.path, "DocumentLibrary", "Other", json!({})).await;
    let to = |target: &Value| json!({"contentId": file["id"], "target": target["id"]});

    let detail = bridge.refused("invalid_arguments", "move_content", to(&elsewhere)).await;
    assert!(detail.contains("#Cost"), "{detail}");
    let inwards = bridge.ok("move_content", to(&folder)).await;
    let whole_folder = json!({"contentId": folder["id"], "target": elsewhere["id"]});
    bridge.refused("invalid_arguments", "move_content", whole_folder).await;
    bridge.undo(&inwards).await;
    let guest = bridge.write_text(&format!("{}/b.txt", text(&elsewhere["path"])), "b").await;
    let visit = json!({"contentId": guest["item"]["id"], "target": list["id"]});
    bridge.undo(&bridge.ok("move_content", visit).await).await;
    assert!(is_deleted_undoably(&bridge, text(&file["path"])).await);
    bridge.ok("delete_content", json!({"contentId": file["id"]})).await;
    bridge.refused("invalid_arguments", "restore_content", to(&elsewhere)).await;
    bridge.ok("restore_content", to(&folder)).await;
    assert_eq!(send(Method::GET, &file, Value::Null).await["d"]["#Cost"], "5");
}

async fn the_preview_of_an_undo_sees_a_later_display_name(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({})).await;
    let set = |fields| json!({"tool": "update_content", "arguments": {"contentId": task["id"], "fields": fields}});
    let steps = [set(json!({"DisplayName": "A"})), set(json!({"Description": "d"}))];
    let batch = bridge.ok("apply_changes", json!({"steps": steps})).await;
    bridge.set(&task["id"], json!({"DisplayName": "B"})).await;
    let undo = json!({"changeId": batch["changeId"], "dryRun": true});
    assert!(bridge.refused("conflict", "undo_change", undo).await.contains("DisplayName"));
}
