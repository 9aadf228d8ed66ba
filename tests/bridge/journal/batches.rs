//! `apply_changes`.

use serde_json::{Value, json};

use crate::{
    support::{Backend, Setup, text},
    tools::{start, start_with, with},
};

on_both_backends!(
    two_hundred_edits_are_previewed_applied_and_undone_with_one_call,
    a_step_may_use_what_earlier_ones_make_also_in_a_dry_run,
    a_batch_that_cannot_work_changes_nothing,
    a_step_that_an_earlier_one_rules_out_stops_the_batch,
    without_atomic_each_step_stands_alone,
);

fn step(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

fn new_task(parent: &str, name: &str) -> Value {
    step("create_content", json!({"parent": parent, "type": "Task", "name": name}))
}

async fn two_hundred_edits_are_previewed_applied_and_undone_with_one_call(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let creates: Vec<_> =
        (0..200).map(|index| new_task(&workspace.tasks, &format!("t{index}"))).collect();
    let created = bridge.ok("apply_changes", json!({"steps": creates})).await;
    let edit = |write: &Value| {
        let item = &write["item"];
        step(
            "update_content",
            json!({"contentId": item["id"], "expectedRevision": item["revision"], "fields": {"Status": "deferred"}}),
        )
    };
    let batch = json!({"steps": created["results"].as_array().unwrap().iter().map(edit).collect::<Vec<_>>()});
    let deferred = async || {
        let search = json!({"under": workspace.tasks, "type": "Task", "where": [{"field": "Status", "op": "eq", "value": "deferred"}]});
        bridge.ok("search_content", search).await["total"].take()
    };
    let preview = bridge.ok("apply_changes", with(batch.clone(), json!({"dryRun": true}))).await;
    assert_eq!(
        (&preview["results"][199]["diff"][0]["after"], deferred().await),
        (&json!("deferred"), json!(0))
    );
    let applied = bridge.ok("apply_changes", batch).await;
    assert_eq!(deferred().await, 200);

    let listed = bridge.ok("list_changes", json!({"changeId": applied["changeId"]})).await;
    assert_eq!(
        (&listed["total"], listed["items"][0]["steps"].as_array().unwrap().len()),
        (&json!(1), 200)
    );
    assert_eq!(bridge.undo(&applied).await["results"].as_array().unwrap().len(), 200);
    assert_eq!(deferred().await, 0);
}

async fn a_step_may_use_what_earlier_ones_make_also_in_a_dry_run(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (top, documents) = (&workspace.path, &workspace.documents);
    bridge.write_text(&format!("{documents}/old.txt"), "a").await;
    let steps = json!([
        step("create_content", json!({"parent": top, "type": "TaskList", "name": "New"})),
        new_task(&format!("{top}/New"), "t1"),
        step(
            "update_content",
            json!({"contentId": format!("{top}/New/t1"), "fields": {"Status": "waiting"}})
        ),
        step("update_content", json!({"contentId": documents, "name": "Moved"})),
        step(
            "write_file",
            json!({"path": format!("{top}/Moved/old.txt"), "edits": [{"append": "b"}]})
        ),
        step(
            "copy_content",
            json!({"contentId": format!("{top}/Moved"), "target": top, "name": "Twin"})
        ),
        step(
            "write_file",
            json!({"path": format!("{top}/Twin/old.txt"), "edits": [{"find": "ab", "replace": "c"}]})
        ),
        step("delete_content", json!({"contentId": format!("{top}/New/t1")})),
        new_task(&format!("{top}/New"), "t1"),
    ]);
    let diffs = |batch: &Value| {
        batch["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|write| write["diff"].clone())
            .collect::<Vec<_>>()
    };
    let preview = bridge.ok("apply_changes", json!({"steps": steps, "dryRun": true})).await;
    assert_eq!(
        bridge.names("list_children", json!({"contentId": top})).await,
        ["Tasks", "Documents"]
    );
    let applied = bridge.ok("apply_changes", json!({"steps": steps})).await;
    assert_eq!(diffs(&applied), diffs(&preview));
    assert_eq!(bridge.read_text(&format!("{top}/Twin/old.txt")).await, "c");
    bridge.undo(&applied).await;
    assert_eq!(
        bridge.names("list_children", json!({"contentId": top})).await,
        ["Tasks", "Documents"]
    );
    assert_eq!(bridge.read_text(&format!("{documents}/old.txt")).await, "a");
}

async fn a_batch_that_cannot_work_changes_nothing(backend: Backend) {
    let (bridge, workspace) = start_with(Setup::on(backend).set("limits.batch_steps", 2)).await;
    let first = new_task(&workspace.tasks, "t1");
    let destroy = json!({"contentId": workspace.documents, "permanent": true,
                         "expectedRevision": bridge.item(&workspace.documents).await["revision"]});
    let changes = async || bridge.ok("list_changes", json!({})).await["total"].take();
    let count = changes().await;
    for (code, second) in [
        ("conflict", first.clone()),
        ("invalid_arguments", step("delete_content", destroy)),
        ("invalid_arguments", step("get_content", json!({"contentId": 1}))),
        (
            "invalid_arguments",
            step("delete_content", json!({"contentId": workspace.documents, "dryRun": true})),
        ),
        ("unknown_tool", step("nope", json!({}))),
        ("forbidden", step("delete_content", json!({"contentId": "/Root/System"}))),
    ] {
        let problem =
            bridge.call("apply_changes", json!({"steps": [first, second]})).await.unwrap_err();
        assert_eq!((text(&problem["code"]), &problem["step"]), (code, &json!(1)), "{problem}");
    }
    bridge.refused("too_large", "apply_changes", json!({"steps": [first, first, first]})).await;
    assert_eq!(bridge.names("list_children", json!({"contentId": workspace.tasks})).await, [""; 0]);
    assert_eq!(changes().await, count);
}

async fn a_step_that_an_earlier_one_rules_out_stops_the_batch(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"Status": "active"})).await;
    let file = format!("{}/a.txt", workspace.documents);
    bridge.write_text(&file, "old").await;
    // The third step would make the fourth destroy its item.
    let steps = json!([
        step("write_file", json!({"path": file, "text": "new", "overwrite": true})),
        new_task(&workspace.tasks, "t2"),
        step(
            "update_content",
            json!({"contentId": workspace.tasks, "fields": {"TrashDisabled": true}})
        ),
        step("delete_content", json!({"contentId": task["id"]})),
    ]);
    let problem = bridge
        .call("apply_changes", json!({"steps": steps, "idempotencyKey": file}))
        .await
        .unwrap_err();
    assert_eq!((text(&problem["code"]), &problem["step"]), ("conflict", &json!(3)));
    assert_eq!(bridge.names("list_children", json!({"contentId": workspace.tasks})).await, ["t1"]);
    assert_eq!(bridge.read_text(&file).await, "old");
    let preview = bridge.call("apply_changes", json!({"steps": steps, "dryRun": true})).await;
    assert_eq!(preview, Err(problem));
    // The key is still free, and the trash is still on.
    bridge.ok("delete_content", json!({"contentId": task["id"], "idempotencyKey": file})).await;
}

async fn without_atomic_each_step_stands_alone(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let steps = ["a", "a", "b"].map(|name| new_task(&workspace.tasks, name));
    let batch = json!({"steps": steps, "atomic": false, "idempotencyKey": workspace.tasks});
    let preview = bridge.ok("apply_changes", with(batch.clone(), json!({"dryRun": true}))).await;
    let applied = bridge.ok("apply_changes", batch.clone()).await;
    for result in [&preview, &applied] {
        assert_eq!(
            (
                text(&result["results"][1]["error"]["code"]),
                text(&result["results"][2]["item"]["name"])
            ),
            ("conflict", "b")
        );
    }
    assert_eq!(bridge.ok("apply_changes", batch).await, applied);
    // Steps that are sent side by side get their ids in either order.
    let by_name = json!({"contentId": workspace.tasks, "sort": "Name"});
    assert_eq!(bridge.names("list_children", by_name).await, ["a", "b"]);
    let undone = bridge.undo(&applied).await;
    assert_eq!(bridge.names("list_children", json!({"contentId": workspace.tasks})).await, [""; 0]);
    bridge.undo(&undone).await;
    let listed = bridge.ok("list_changes", json!({"changeId": applied["changeId"]})).await;
    assert_eq!(listed["items"][0]["status"], "partial");
}
