//! Every pair of writes to one small tree, as a batch: the preview tells the truth, and what is
//! said to be undoable can be undone and redone.

use serde_json::{Value, json};

use crate::{
    support::{Api, Backend, Setup},
    tools::{start, start_with},
};

on_both_backends!(
    longer_batches_with_renames_are_undone,
    a_batch_needs_no_right_above_the_root_whose_modes_it_sets,
    any_two_writes_are_previewed_undone_and_redone,
    a_preview_follows_the_modes_that_earlier_steps_set,
    a_renamed_copy_of_large_files_is_undone_unless_they_changed,
);

fn step(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

fn writes(top: &str) -> Vec<Value> {
    let at = |rest: &str| format!("{top}/{rest}");
    vec![
        step("create_content", json!({"parent": top, "type": "Folder", "name": "new"})),
        step("update_content", json!({"contentId": at("new"), "name": "renamed"})),
        step("update_content", json!({"contentId": at("new"), "fields": {"DisplayName": "N"}})),
        step("move_content", json!({"contentId": at("old"), "target": at("new")})),
        step("move_content", json!({"contentId": at("old/f.txt"), "target": top})),
        step("write_file", json!({"path": at("old/f.txt"), "text": "two", "overwrite": true})),
        step("delete_content", json!({"contentId": at("old/f.txt")})),
        step("delete_content", json!({"contentId": at("old")})),
        step("copy_content", json!({"contentId": at("old"), "target": top, "name": "copy"})),
        step("delete_content", json!({"contentId": at("copy/f.txt")})),
    ]
}

async fn picture(bridge: &Api, top: &str) -> Vec<Value> {
    let page = bridge.ok("search_content", json!({"under": top})).await;
    let mut seen = Vec::new();
    for item in page["items"].as_array().unwrap() {
        let path = item["path"].as_str().unwrap();
        let text = if item["size"].is_null() { Value::Null } else { bridge.read_text(path).await };
        seen.push(json!([path, item["displayName"], text]));
    }
    seen.sort_by_key(Value::to_string);
    seen
}

async fn any_two_writes_are_previewed_undone_and_redone(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let top = &workspace.documents;
    bridge.create(top, "Folder", "old", json!({})).await;
    bridge.write_text(&format!("{top}/old/f.txt"), "one").await;
    let (before, writes, mut applied) = (picture(&bridge, top).await, writes(top), 0);
    for steps in writes.iter().flat_map(|first| writes.iter().map(move |then| [first, then])) {
        let preview = bridge.call("apply_changes", json!({"steps": steps, "dryRun": true})).await;
        let change = bridge.call("apply_changes", json!({"steps": steps})).await;
        assert_eq!(preview.is_ok(), change.is_ok(), "{steps:?}: {preview:?} {change:?}");
        let Ok(change) = change else { continue };
        applied += 1;
        let (mut last, after) = (change, picture(&bridge, top).await);
        for expected in [&before, &after, &before] {
            let undone = bridge.call("undo_change", json!({"changeId": last["changeId"]})).await;
            last = undone.unwrap_or_else(|problem| panic!("{steps:?}: {problem}"));
            assert_eq!(&picture(&bridge, top).await, expected, "{steps:?}");
        }
    }
    assert!(applied >= 25, "only {applied} pairs could be applied");
}

async fn a_preview_follows_the_modes_that_earlier_steps_set(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (library, modes) = (&workspace.documents, json!({"InheritableVersioningMode": "3"}));
    let new =
        json!({"parent": workspace.path, "type": "DocumentLibrary", "name": "L", "fields": modes});
    for (first, file) in [
        (step("create_content", new), format!("{}/L/a.txt", workspace.path)),
        (
            step("update_content", json!({"contentId": library, "fields": modes})),
            format!("{library}/a.txt"),
        ),
    ] {
        let write = step("write_file", json!({"path": file, "text": "a"}));
        let publish = step("change_state", json!({"contentId": file, "action": "publish"}));
        for dry_run in [true, false] {
            let batch =
                json!({"steps": [first, write, publish], "atomic": false, "dryRun": dry_run});
            let results = bridge.ok("apply_changes", batch).await["results"].take();
            let states = [&results[1]["item"]["state"], &results[2]["diff"][0]["after"]];
            assert_eq!(states, ["draft", "published"], "{results}");
        }
    }
}

async fn a_renamed_copy_of_large_files_is_undone_unless_they_changed(backend: Backend) {
    let (bridge, workspace) = start_with(Setup::on(backend).set("limits.undo_file_bytes", 4)).await;
    let top = &workspace.documents;
    bridge.create(top, "Folder", "old", json!({"InheritableVersioningMode": "2"})).await;
    bridge.write_text(&format!("{top}/old/f.txt"), "too large").await;
    let copy = json!({"contentId": format!("{top}/old"), "target": top, "name": "copy"});
    bridge.undo(&bridge.ok("copy_content", copy.clone()).await).await;

    let copied = bridge.ok("copy_content", copy).await;
    bridge.write_text(&format!("{top}/copy/f.txt"), "same size").await;
    bridge.refused("conflict", "undo_change", json!({"changeId": copied["changeId"]})).await;
}

async fn longer_batches_with_renames_are_undone(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (top, library) = (&workspace.path, &workspace.documents);
    bridge.create(top, "Folder", "a", json!({})).await;
    let update = |path: String, name: &str, value: Value| {
        step("update_content", json!({"contentId": path, name: value}))
    };
    let titled =
        json!({"parent": top, "type": "Folder", "name": "tmp", "fields": {"DisplayName": "b"}});
    let before = picture(&bridge, top).await;
    for steps in [
        vec![
            step("move_content", json!({"contentId": format!("{top}/a"), "target": library})),
            update(format!("{library}/a"), "name", json!("b")),
            step("write_file", json!({"path": format!("{library}/b/f.txt"), "text": "f"})),
        ],
        vec![
            update(format!("{top}/a"), "fields", json!({"DisplayName": "b"})),
            update(format!("{top}/a"), "name", json!("b")),
        ],
        vec![step("create_content", titled), update(format!("{top}/tmp"), "name", json!("b"))],
    ] {
        bridge.undo(&bridge.ok("apply_changes", json!({"steps": steps})).await).await;
        assert_eq!(picture(&bridge, top).await, before, "{steps:?}");
    }
}

async fn a_batch_needs_no_right_above_the_root_whose_modes_it_sets(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    bridge.create(&workspace.documents, "Folder", "own", json!({})).await;
    let root = format!("{}/own", workspace.documents);
    let (setup, _) = bridge.setup.clone().with_own_user(&bridge, "editor", &root).await;
    let other = setup.start().await;
    let steps = [
        step(
            "update_content",
            json!({"contentId": root, "fields": {"InheritableVersioningMode": "3"}}),
        ),
        step("write_file", json!({"path": format!("{root}/a.txt"), "text": "a"})),
    ];
    for dry_run in [true, false] {
        let batch = json!({"steps": steps, "dryRun": dry_run});
        let done = other.as_caller("editor").ok("apply_changes", batch).await;
        assert_eq!(done["results"][1]["item"]["state"], "draft");
    }
}
