//! One row for each way to write. Undo, a crash and a lost answer are each tried on every row.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::scene::{Picture, Scene, assert_same};
use crate::support::{Backend, Setup, Workspace, text};

/// The tool, and what is special about the row.
pub type Row = (&'static str, &'static str);

pub const ROWS: [Row; 21] = [
    ("create_content", ""),
    ("update_content", ""),
    ("write_file", "new"),
    ("write_file", "replacing"),
    ("write_file", "new, in chunks"),
    ("write_file", "replacing, in chunks"),
    ("move_content", ""),
    ("copy_content", ""),
    ("copy_content", "private, with a new name"),
    ("delete_content", ""),
    ("restore_content", ""),
    ("restore_version", ""),
    ("change_state", ""),
    ("create_user", ""),
    ("update_user", ""),
    ("create_group", ""),
    ("update_group", ""),
    ("set_permissions", ""),
    ("apply_changes", ""),
    ("undo_change", ""),
    ("publish_pack", ""),
];

/// The row's arguments. It leaves the scene the same each time.
pub async fn arguments(scene: &Scene, row: Row) -> Value {
    let Workspace { path, tasks, documents } = &scene.workspace;
    let (task, file, archive) =
        (format!("{tasks}/t1"), format!("{documents}/a.txt"), format!("{path}/Archive"));
    let (user, group) = (format!("{}u", scene.prefix), format!("{}g", scene.prefix));
    let large = || STANDARD.encode(vec![1; 9 << 20]);
    let edit = |note: &str| json!({"contentId": task, "fields": {"Description": note}});
    match row {
        ("create_content", _) => {
            json!({"parent": tasks, "type": "Task", "name": "new", "fields": {"Status": "waiting"}})
        }
        ("update_content", _) => {
            json!({"contentId": task, "name": "renamed", "fields": {"Status": null, "AssignedTo": 1}})
        }
        ("write_file", "new") => json!({"path": format!("{documents}/new.txt"), "text": "new"}),
        ("write_file", "replacing") => json!({"path": file, "text": "new", "overwrite": true}),
        ("write_file", "new, in chunks") => {
            json!({"path": format!("{documents}/new.bin"), "base64": large()})
        }
        ("write_file", _) => json!({"path": file, "base64": large(), "overwrite": true}),
        ("move_content", _) | ("copy_content", "") => json!({"contentId": task, "target": archive}),
        ("copy_content", _) => {
            json!({"contentId": format!("{documents}/private"), "target": documents, "name": "twin"})
        }
        ("delete_content", _) => json!({"contentId": format!("{documents}/private")}),
        ("restore_content", _) => json!({"contentId": scene.trashed}),
        ("restore_version", _) => {
            json!({"contentId": format!("{path}/Versioned/v.txt"), "version": "1.0"})
        }
        ("change_state", _) => json!({"contentId": file, "action": "checkout"}),
        ("create_user", _) => {
            json!({"loginName": user + "2", "email": "v@example.com", "fullName": "V"})
        }
        ("update_user", _) => json!({"user": user, "email": "new@example.com", "enabled": false}),
        ("create_group", _) => json!({"name": group + "2"}),
        ("update_group", _) => json!({"group": group, "add": [1], "remove": [user]}),
        ("set_permissions", _) => {
            json!({"contentId": tasks, "inherit": false, "identity": user, "allow": ["Open"]})
        }
        ("apply_changes", _) => json!({"steps": [
            {"tool": "create_content", "arguments": {"parent": documents, "type": "Folder", "name": "box"}},
            {"tool": "move_content", "arguments": {"contentId": file, "target": format!("{documents}/box")}},
            {"tool": "write_file", "arguments": {"path": format!("{documents}/box/a.txt"), "edits": [{"append": "er"}]}},
            {"tool": "update_content", "arguments": edit("two")},
            {"tool": "update_content", "arguments": edit("three")},
            {"tool": "delete_content", "arguments": {"contentId": format!("{tasks}/t2")}},
        ]}),
        ("undo_change", _) => {
            scene.setup.call("update_content", edit("right")).await.unwrap();
            json!({"changeId": scene.setup.call("update_content", edit("wrong")).await.unwrap()["changeId"]})
        }
        ("publish_pack", _) => {
            let manifest = scene.setup.write("pack/ayaiay.yaml", "name: notes\n");
            json!({"path": manifest, "publisher": "team", "version": "1.0.0"})
        }
        other => panic!("{other:?} has no arguments"),
    }
}

/// What a preview promises of each step: its diff, and whether it can be undone.
pub fn promises(result: &Value) -> Vec<[&Value; 2]> {
    let steps = result["results"].as_array().into_iter().flatten();
    steps.chain([result]).map(|write| [&write["diff"], &write["undoable"]]).collect()
}

/// Runs the row with no fault and undoes it. Gives the pictures before and after the write.
pub async fn rehearse(scene: &Scene, row: Row) -> (Picture, Picture) {
    let arguments = arguments(scene, row).await;
    let before = scene.picture().await;
    let preview = crate::tools::with(arguments.clone(), json!({"dryRun": true}));
    let preview = scene.setup.call(row.0, preview).await.unwrap();
    assert_eq!((preview.get("changeId"), &preview["undoable"]), (None, &json!(true)), "{row:?}");
    assert_same(&scene.picture().await, &before, &format!("after a dry run of {row:?}"));

    let write = scene.setup.call(row.0, arguments).await.unwrap();
    let after = scene.picture().await;
    assert!(after != before, "{row:?} changed nothing");
    assert_eq!(promises(&write), promises(&preview), "{row:?}");
    scene.undo(&write).await;
    assert_same(&scene.picture().await, &before, &format!("after undoing {row:?}"));
    (before, after)
}

on_both_backends!(every_write_is_previewed_and_undone);

async fn every_write_is_previewed_and_undone(backend: Backend) {
    let scene = Scene::build(Setup::on(backend)).await;
    for row in ROWS {
        rehearse(&scene, row).await;
    }
}

#[tokio::test]
async fn every_tool_that_writes_to_the_cms_has_a_row() {
    let toolsets = ["content", "versions", "changes", "users", "docs", "packs"];
    let setup = Setup::new().set("local.role", "admin").set("toolsets", toolsets);
    for tool in setup.run(&["tools", "--json"]).await.json().as_array().unwrap() {
        let (name, writes) = (
            text(&tool["name"]),
            tool["inputSchema"]["properties"].get("idempotencyKey").is_some(),
        );
        assert_eq!(ROWS.iter().any(|row| row.0 == name), writes, "{name}");
    }
}
