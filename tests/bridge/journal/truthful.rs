//! What a result says of an undo is what the undo then does.

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    outsider::Outsider,
    scene::{Scene, assert_same},
    unreliable::{Fault, InProcess, Unreliable},
};
use crate::{
    support::{Backend, Sensenet, Setup, text},
    tools::{start, start_with, with},
};

on_both_backends!(
    an_undo_leaves_out_the_steps_that_it_cannot_take_back,
    an_undo_that_makes_a_draft_says_what_is_left_to_do,
    an_undone_display_name_follows_the_name_again,
    a_deleted_item_returns_to_its_folder_and_not_to_its_path,
    a_number_is_stored_as_typed_or_refused,
    a_refusal_by_the_cms_rolls_the_batch_back_and_revokes_no_key,
    a_version_that_comes_between_the_check_and_the_write_is_named;
    live only: an_undo_puts_back_the_editors_own_copy_of_a_rich_text,
);

fn step(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

async fn an_undo_leaves_out_the_steps_that_it_cannot_take_back(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let file = format!("{}/a.txt", bridge.strict_library(&workspace).await);
    bridge.write_text(&file, "first").await;
    for action in ["publish", "approve"] {
        bridge.ok("change_state", json!({"contentId": file, "action": action})).await;
    }
    let edit = |item: &str| {
        step("update_content", json!({"contentId": item, "fields": {"Description": "d"}}))
    };
    let publish = step("change_state", json!({"contentId": file, "action": "publish"}));
    let steps = [edit(&workspace.tasks), edit(&file), publish];
    let change = bridge.ok("apply_changes", json!({"steps": steps, "atomic": false})).await;
    assert_eq!([0, 1, 2].map(|at| change["results"][at]["undoable"] == true), [true, true, false]);

    let undone = bridge.undo(&change).await;
    assert_eq!(
        (&undone["skipped"][0]["step"], text(&undone["skipped"][0]["path"])),
        (&json!(2), &*file)
    );
    for item in [&workspace.tasks, &file] {
        assert_eq!(bridge.item(item).await["fields"].get("Description"), None);
    }
    let listed = bridge.ok("list_changes", json!({"changeId": change["changeId"]})).await;
    assert_eq!(
        (text(&listed["items"][0]["status"]), &listed["items"][0]["undoable"]),
        ("partial", &json!(false))
    );
}

async fn an_undo_that_makes_a_draft_says_what_is_left_to_do(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    bridge.set(&workspace.documents, json!({"InheritableVersioningMode": "3"})).await;
    let file = format!("{}/a.txt", workspace.documents);
    let publish =
        async || bridge.ok("change_state", json!({"contentId": file, "action": "publish"})).await;
    bridge.write_text(&file, "good").await;
    publish().await;
    let unpublished = bridge.write_text(&file, "bad").await;
    assert_eq!(bridge.undo(&unpublished).await["results"][0].get("leftToDo"), None);

    let bad = bridge.write_text(&file, "bad").await;
    publish().await;
    let mut undone = Value::Null;
    for dry_run in [true, false] {
        undone =
            bridge.ok("undo_change", json!({"changeId": bad["changeId"], "dryRun": dry_run})).await;
        assert!(text(&undone["results"][0]["leftToDo"]).contains("Publish"), "{undone}");
    }
    let listed = async || {
        let mut page = bridge.ok("list_changes", json!({"changeId": undone["changeId"]})).await;
        page["items"][0]["steps"][0]["leftToDo"].take()
    };
    assert_eq!(listed().await, undone["results"][0]["leftToDo"]);
    publish().await;
    assert_eq!(listed().await, Value::Null);
}

async fn an_undone_display_name_follows_the_name_again(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "old", json!({})).await;
    bridge.undo(&bridge.set(&task["id"], json!({"DisplayName": "Title"})).await).await;
    let renamed =
        bridge.ok("update_content", json!({"contentId": task["id"], "name": "new"})).await;
    assert_eq!(renamed["item"]["displayName"], "new");
}

async fn a_deleted_item_returns_to_its_folder_and_not_to_its_path(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let top = &workspace.documents;
    let folder = bridge.create(top, "Folder", "HR", json!({})).await;
    let mut changes = Vec::new();
    for (tool, name) in [("delete_content", "pay.txt"), ("move_content", "fees.txt")] {
        let file = format!("{top}/HR/{name}");
        bridge.write_text(&file, "secret").await;
        let target = if tool == "move_content" { json!({"target": top}) } else { json!({}) };
        changes.push((bridge.ok(tool, with(json!({"contentId": file}), target)).await, name));
    }
    bridge.ok("update_content", json!({"contentId": folder["id"], "name": "Closed"})).await;
    bridge.create(top, "Folder", "HR", json!({})).await;
    for (change, name) in changes {
        let undone = bridge.undo(&change).await;
        assert_eq!(undone["results"][0]["item"]["path"], format!("{top}/Closed/{name}"));
    }
}

async fn a_number_is_stored_as_typed_or_refused(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    for number in ["1.10", "1e3", "12345678901234567890123", "7"] {
        let edit = format!(
            r#"{{"contentId": "{}", "fields": {{"DisplayName": {number}}}}}"#,
            workspace.tasks
        );
        let answer = bridge.post("/mcp/tools/update_content", edit).await;
        if answer.status == 200 || number == "7" {
            assert_eq!(answer.json()["item"]["displayName"], number);
        } else {
            answer.refusal(400, "invalid_arguments");
        }
    }
}

async fn a_refusal_by_the_cms_rolls_the_batch_back_and_revokes_no_key(backend: Backend) {
    let scene = Scene::build(Setup::on(backend)).await;
    let (cms, tasks) = (Unreliable::new(scene.cms(None).await), &scene.workspace.tasks);
    let bridge = InProcess::new(cms.clone(), scene.setup.data_dir(), &scene.workspace.path);
    let file = format!("{}/a.txt", scene.workspace.documents);
    let batch = json!({"idempotencyKey": tasks, "steps": [
        step("update_user", json!({"user": format!("{}u", scene.prefix), "enabled": false})),
        step("write_file", json!({"path": file, "text": "new", "overwrite": true})),
        step("create_content", json!({"parent": tasks, "type": "Task", "name": "new"})),
        step("update_content", json!({"contentId": format!("{tasks}/new"), "fields": {"Index": 1}})),
    ]});
    let (before, user) = (scene.picture().await, json!({"user": format!("{}u", scene.prefix)}));
    let revision = scene.observer.ok("get_user", user.clone()).await["item"]["revision"].take();
    cms.spoil(2, Fault::Refused);
    let problem = bridge.call("apply_changes", batch.clone()).await.unwrap_err();
    assert_eq!((text(&problem["code"]), &problem["step"]), ("forbidden", &json!(3)));
    // sensenet ends the keys of a user who is disabled, so not even that may have been sent.
    assert_eq!(scene.observer.ok("get_user", user.clone()).await["item"]["revision"], revision);
    assert!(!cms.writes().contains(&"revoke_keys"));
    assert_same(&scene.picture().await, &before, "after the rollback");
    let listed =
        bridge.call("list_changes", json!({"changeId": problem["changeId"]})).await.unwrap();
    assert_eq!(listed["items"][0]["status"], "rolled_back");

    // The key is free again.
    bridge.call("apply_changes", batch).await.unwrap();
    assert_eq!(cms.writes().last(), Some(&"revoke_keys"));
}

async fn a_version_that_comes_between_the_check_and_the_write_is_named(backend: Backend) {
    let scene = Scene::build(Setup::on(backend)).await;
    let (cms, outsider) = (Unreliable::new(scene.cms(None).await), Outsider::of(&scene).await);
    let bridge = InProcess::new(cms.clone(), scene.setup.data_dir(), &scene.workspace.path);
    let file = format!("{}/Versioned/v.txt", scene.workspace.path);
    let edit = |note: &str| json!({"contentId": file, "fields": {"Description": note}});
    cms.spoil(0, Fault::Overtaken);
    let (struck, resume) = cms.pause_at_fault();
    let (ours, theirs) = tokio::join!(bridge.call("update_content", edit("ours")), async {
        struck.await.unwrap();
        let theirs = outsider.call("update_content", edit("theirs")).await;
        resume.send(()).unwrap();
        theirs
    });
    let (ours, between) = (ours.unwrap(), theirs.unwrap()["item"]["version"].take());
    assert_eq!(ours["versionBetween"], between);
    assert_eq!(scene.last_change().await["steps"][0]["versionBetween"], between);
    scene.undo(&ours).await;
    assert_eq!(scene.observer.item(&file).await["fields"]["Description"], "theirs");
}

async fn an_undo_puts_back_the_editors_own_copy_of_a_rich_text(backend: Backend) {
    let (sensenet, kind) = (Sensenet::from_environment(), crate::support::unique("Rich"));
    let definition = format!(
        "<ContentType name='{kind}' parentType='Task' handler='SenseNet.ContentRepository.Task' \
         xmlns='http://schemas.sensenet.com/SenseNet/ContentRepository/ContentTypeDefinition'>\
         <Fields><Field name='BridgeRich' type='RichText'/></Fields></ContentType>"
    );
    let upload = json!({"FileName": kind, "ContentType": "ContentType", "FileText": definition});
    sensenet.odata(Method::POST, "Root/System/Schema('ContentTypes')/Upload", upload).await;
    let (bridge, workspace) = start(backend).await;
    let holder = bridge.create(&workspace.path, "SystemFolder", "Any", json!({})).await;
    let both = json!({"text": "<p>one</p>", "editor": r#"{"type":"doc"}"#});
    let new = json!({"__ContentType": kind, "Name": "t", "BridgeRich": both});
    let id =
        sensenet.odata(Method::POST, &format!("content({})", holder["id"]), new).await["d"]["Id"]
            .take();
    bridge.undo(&bridge.set(&id, json!({"BridgeRich": "<p>two</p>"})).await).await;
    let read = format!("content({id})?$select=BridgeRich&richtexteditor=all");
    let stored = sensenet.odata(Method::GET, &read, Value::Null).await;
    assert_eq!(serde_json::from_str::<Value>(text(&stored["d"]["BridgeRich"])).unwrap(), both);
}

#[tokio::test]
async fn the_preview_of_a_large_batch_restore_or_copy_agrees_with_the_write() {
    let (bridge, workspace) = start_with(Setup::new().set("limits.batch_steps", 1011)).await;
    let path = format!("{}/large", workspace.documents);
    let folder = |parent: &str, name: &str| {
        step("create_content", json!({"parent": parent, "type": "Folder", "name": name}))
    };
    let children = (0..1010).map(|index| folder(&path, &format!("f{index}")));
    let steps: Vec<_> =
        [folder(&workspace.documents, "large")].into_iter().chain(children).collect();
    let item = json!({"contentId": path});
    let copy = with(item.clone(), json!({"target": workspace.documents, "name": "copy"}));
    for (tool, arguments) in [
        ("apply_changes", json!({"steps": steps})),
        ("delete_content", item.clone()),
        ("restore_content", item),
        ("copy_content", copy),
    ] {
        let preview = bridge.ok(tool, with(arguments.clone(), json!({"dryRun": true}))).await;
        let write = bridge.ok(tool, arguments).await;
        let undo = bridge
            .call("undo_change", json!({"changeId": write["changeId"], "dryRun": true}))
            .await;
        assert_eq!(
            [&preview["undoable"], &write["undoable"]],
            [undo.is_ok(); 2],
            "{tool}: {undo:?}"
        );
    }
}
