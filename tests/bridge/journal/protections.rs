//! An editor cannot get around approval, versioning or the trash, by whatever write.

use serde_json::{Value, json};

use crate::{
    support::{Api, Backend, Bridge, Workspace},
    tools::{start, with},
};

on_both_backends!(
    loosening_takes_the_admin_role_and_tightening_does_not,
    what_goes_live_unseen_takes_the_right_to_approve,
    no_mode_that_an_editor_sets_elsewhere_gets_content_past_approval,
);

struct Office {
    admin: Bridge,
    editor: Api,
    user: Value,
    workspace: Workspace,
    /// A library under approval, and a published file in it.
    strict: String,
    file: String,
    _process: Bridge,
}

impl Office {
    async fn new(backend: Backend) -> Self {
        let (admin, workspace) = start(backend).await;
        let strict = admin.strict_library(&workspace).await;
        let file = format!("{strict}/a.txt");
        admin.write_text(&file, "approved").await;
        for action in ["publish", "approve"] {
            admin.ok("change_state", json!({"contentId": file, "action": action})).await;
        }
        let (setup, user) = admin.setup.clone().with_own_user(&admin, "e", &workspace.path).await;
        let process = setup.start().await;
        let editor = process.as_caller("e");
        Self { admin, editor, user, workspace, strict, file, _process: process }
    }

    /// Alone, in a dry run, and as a step of a batch.
    async fn assert_forbidden(&self, tool: &str, arguments: Value) {
        let steps = json!({"steps": [{"tool": tool, "arguments": arguments}]});
        self.editor.refused("forbidden", "apply_changes", steps).await;
        self.editor
            .refused("forbidden", tool, with(arguments.clone(), json!({"dryRun": true})))
            .await;
        self.editor.refused("forbidden", tool, arguments).await;
    }
}

async fn loosening_takes_the_admin_role_and_tightening_does_not(backend: Backend) {
    let office = Office::new(backend).await;
    let Office { admin, editor, workspace, strict, file, .. } = &office;
    let folder = admin.create(strict, "Folder", "f", json!({})).await["path"].take();
    for (item, fields) in [
        (json!(file), json!({"ApprovingMode": "1"})),
        (json!(file), json!({"VersioningMode": "1"})),
        (json!(file), json!({"VersioningMode": "2"})),
        (json!(file), json!({"TrashDisabled": true})),
        (folder.clone(), json!({"InheritableApprovingMode": "1"})),
        (folder.clone(), json!({"InheritableVersioningMode": "1"})),
    ] {
        office
            .assert_forbidden("update_content", json!({"contentId": item, "fields": fields}))
            .await;
        let new = json!({"parent": strict, "type": "Folder", "name": "new", "fields": fields});
        office.assert_forbidden("create_content", new).await;
    }
    let merge = json!({"parent": strict, "type": "Folder", "name": "f", "ifExists": "update", "fields": {"ApprovingMode": "1"}});
    office.assert_forbidden("create_content", merge).await;
    office
        .assert_forbidden("move_content", json!({"contentId": file, "target": workspace.documents}))
        .await;

    let loose = admin.create(&workspace.documents, "Folder", "loose", json!({})).await;
    let tightened = editor.set(&loose["id"], json!({"InheritableApprovingMode": "2"})).await;
    assert_eq!(tightened["undoable"], false, "its undo would loosen approval");
    editor.refused("forbidden", "undo_change", json!({"changeId": tightened["changeId"]})).await;
    office
        .assert_forbidden(
            "update_content",
            json!({"contentId": loose["id"], "fields": {"InheritableApprovingMode": "0"}}),
        )
        .await;
    admin.set(file, json!({"ApprovingMode": "1"})).await;
}

async fn what_goes_live_unseen_takes_the_right_to_approve(backend: Backend) {
    let office = Office::new(backend).await;
    let Office { admin, editor, user, workspace, strict, file, .. } = &office;
    let outside = format!("{}/b.txt", workspace.documents);
    editor.write_text(&outside, "never approved").await;
    let writes = [
        ("copy_content", json!({"contentId": outside, "target": strict, "name": "c.txt"})),
        ("move_content", json!({"contentId": outside, "target": strict})),
        ("update_content", json!({"contentId": file, "fields": {"DisplayName": "Other"}})),
        ("update_content", json!({"contentId": file, "name": "other.txt"})),
    ];
    // The embedded repository versions a display name, so there it waits for approval.
    let goes_live =
        |write: &&(&str, Value)| backend == Backend::Sensenet || write.1.get("fields").is_none();
    for (tool, arguments) in writes.iter().filter(goes_live) {
        office.assert_forbidden(tool, arguments.clone()).await;
    }
    assert_eq!(editor.set(file, json!({"Description": "d"})).await["visibleToReaders"], false);
    let draft = format!("{strict}/draft.txt");
    editor.write_text(&draft, "nobody reads this yet").await;
    editor.ok("update_content", json!({"contentId": draft, "name": "renamed.txt"})).await;

    let grant = json!({"contentId": workspace.path, "identity": user["id"], "allow": ["Approve"]});
    admin.ok("set_permissions", grant).await;
    for (tool, arguments) in writes {
        editor.ok(tool, arguments).await;
    }
}

async fn no_mode_that_an_editor_sets_elsewhere_gets_content_past_approval(backend: Backend) {
    let office = Office::new(backend).await;
    let Office { admin, editor, workspace, strict, file, .. } = &office;
    for (name, modes) in [
        ("off", json!({"ApprovingMode": "1", "InheritableApprovingMode": "1"})),
        ("on", json!({"ApprovingMode": "2", "InheritableApprovingMode": "2"})),
    ] {
        let folder = format!("{}/{name}", workspace.documents);
        editor.create(&workspace.documents, "Folder", name, json!({})).await;
        editor.write_text(&format!("{folder}/new.txt"), "never approved").await;
        editor.set(&folder, modes).await;
        for item in [format!("{folder}/new.txt"), folder] {
            office
                .assert_forbidden("move_content", json!({"contentId": item, "target": strict}))
                .await;
        }
    }
    let checkout =
        json!({"tool": "change_state", "arguments": {"contentId": file, "action": "checkout"}});
    let rename =
        json!({"tool": "update_content", "arguments": {"contentId": file, "name": "b.txt"}});
    editor.refused("forbidden", "apply_changes", json!({"steps": [checkout, rename]})).await;

    // Within one approval, what was approved can move. A folder's name is part of its path.
    let draft = admin.create(strict, "Folder", "draft", json!({"VersioningMode": "3"})).await;
    editor.ok("move_content", json!({"contentId": file, "target": draft["id"]})).await;
    office
        .assert_forbidden("update_content", json!({"contentId": draft["id"], "name": "other"}))
        .await;
}
