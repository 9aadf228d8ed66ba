//! Undoing some steps, large changes, and many changes at once.

use serde_json::{Value, json};

use super::*;
use crate::support::{Backend, Setup, column};

on_both_backends!(
    some_steps_are_undone_and_a_refusal_names_all_that_is_in_the_way,
    a_whole_run_is_taken_back,
    a_destroyed_or_closed_item_stops_only_its_own_step,
);

async fn some_steps_are_undone_and_a_refusal_names_all_that_is_in_the_way(backend: Backend) {
    // The same calls as a batch, and as a set write.
    for batch_steps in [500, 1] {
        let bridge = Setup::on(backend).set("limits.batch_steps", batch_steps).start().await;
        let list = bridge.workspace().await.tasks;
        for n in 0..6 {
            bridge.create(&list, "Task", &format!("t{n}"), json!({"Description": "a"})).await;
        }
        let change = bridge.ok("change_many", appending(&list)).await;
        let undo = |more| with(json!({"changeId": change["changeId"]}), more);
        let mut later = Vec::new();
        for name in ["t1", "t4"] {
            let edit =
                json!({"contentId": format!("{list}/{name}"), "fields": {"Description": "theirs"}});
            later.push(bridge.ok("update_content", edit).await["changeId"].take());
        }

        let refusal = bridge.call("undo_change", undo(json!({}))).await.unwrap_err();
        let named =
            |error: &Value| (error["step"].clone(), error["laterChange"]["changeId"].clone());
        let errors: Vec<_> = refusal["errors"].as_array().unwrap().iter().map(named).collect();
        assert_eq!(
            errors,
            [(json!(4), later[1].clone()), (json!(1), later[0].clone())],
            "{refusal}"
        );
        bridge.refused("invalid_arguments", "undo_change", undo(json!({"steps": [6]}))).await;

        let some = bridge.ok("undo_change", undo(json!({"steps": [5, 0]}))).await;
        assert_eq!(
            (some["results"].is_array(), some["counts"].is_object()),
            (batch_steps > 1, batch_steps == 1)
        );
        assert_eq!(
            values(&bridge, &list, "Description").await,
            ["a", "theirs", "a!", "a!", "theirs", "a"]
        );
        assert!(
            bridge
                .refused("conflict", "undo_change", undo(json!({"steps": [0]})))
                .await
                .contains("already")
        );
        let report = ended(&bridge, &change["changeId"]).await;
        assert_eq!((text(&report["status"]), &report["counts"]["undone"]), ("partial", &json!(2)));

        let rest = bridge.ok("undo_change", undo(json!({"skipErrors": true}))).await;
        assert_eq!(
            values(&bridge, &list, "Description").await,
            ["a", "theirs", "a", "a", "theirs", "a"]
        );
        bridge.ok("undo_change", json!({"changeId": rest["changeId"]})).await;
        assert_eq!(
            values(&bridge, &list, "Description").await,
            ["a", "theirs", "a!", "a!", "theirs", "a"]
        );
        assert_eq!(ended(&bridge, &change["changeId"]).await["counts"]["undone"], 2);
    }
}

async fn a_whole_run_is_taken_back(backend: Backend) {
    let setup = Setup::on(backend).caller("agent", "editor", &["/Root/Content"]).caller(
        "lead",
        "admin",
        &["/Root/Content"],
    );
    let bridge = setup.start().await;
    let (agent, lead) = (bridge.as_caller("agent"), bridge.as_caller("lead"));
    let workspace = lead.workspace().await;
    let (list, archive) = (&workspace.tasks, format!("{}/Archive", workspace.path));
    // More than a page, so that steps depend on those of earlier pages.
    let count = if backend == Backend::Embedded { 260 } else { 6 };
    make_tasks(&lead, list, count).await;
    let before = values(&lead, &workspace.path, "Description").await;

    agent.create(&workspace.path, "TaskList", "Archive", json!({})).await;
    confirmed(&agent, "change_many", appending(list)).await;
    let regretted = agent.ok("delete_content", json!({"contentId": format!("{list}/t3")})).await;
    agent.ok("undo_change", json!({"changeId": regretted["changeId"]})).await;
    let moving = json!({"select": {"under": list}, "tool": "move_content", "arguments": {"target": archive}});
    confirmed(&agent, "change_many", moving).await;
    confirmed(&agent, "change_many", appending(&archive)).await;
    agent.ok("delete_content", json!({"contentId": list})).await;

    lead.refused("invalid_arguments", "undo_changes", json!({})).await;
    agent.refused("forbidden", "undo_changes", json!({"caller": "lead"})).await;
    let run = json!({"caller": "agent", "since": "1 hour"});
    let undone = confirmed(&lead, "undo_changes", run.clone()).await;
    let steps = 3 * count as u64 + 2;
    assert_eq!(
        (text(&undone["status"]), counts(&undone)),
        ("applied", [steps, steps, 0, 0, 0]),
        "{undone}"
    );
    assert_eq!(values(&lead, &workspace.path, "Description").await, before);
    assert_eq!(values(&lead, list, "name").await.len(), count);
    assert_eq!(
        lead.ok("list_changes", json!({"caller": "agent", "status": "undone"})).await["total"],
        6
    );
    assert_eq!(counts(&lead.ok("undo_changes", run).await), [0; 5]);
}

#[tokio::test]
async fn a_step_that_others_depend_on_is_not_undone_alone() {
    let bridge = Setup::new().set("local.role", "admin").start().await;
    let documents = bridge.workspace().await.documents;
    let (closed, step) = (
        format!("{documents}/Closed"),
        |tool, arguments: Value| json!({"tool": tool, "arguments": arguments}),
    );
    let steps = [
        step("create_content", json!({"parent": documents, "type": "Folder", "name": "Closed"})),
        step("set_permissions", json!({"contentId": closed, "inherit": false})),
        step("write_file", json!({"path": format!("{closed}/secret.txt"), "text": "secret"})),
    ];
    let change = bridge.ok("apply_changes", json!({"steps": steps})).await["changeId"].take();
    for chosen in [json!([1]), json!([0, 1])] {
        let detail = bridge
            .refused("conflict", "undo_change", json!({"changeId": change, "steps": chosen}))
            .await;
        assert!(detail.contains("step 2") && detail.contains("secret.txt"), "{detail}");
    }
    bridge.ok("undo_change", json!({"changeId": change, "steps": [1, 2]})).await;
    assert_eq!(bridge.ok("get_permissions", json!({"contentId": closed})).await["inherits"], true);
}

#[tokio::test]
async fn changes_are_found_by_place_time_and_kind() {
    let bridge = Setup::new().start().await;
    let (first, second) = (bridge.workspace().await, bridge.workspace().await);
    let old = format!("{}/a.txt", first.documents);
    bridge.ok("write_file", json!({"path": old, "text": "a"})).await;
    bridge.ok("move_content", json!({"contentId": old, "target": second.documents})).await;
    bridge.ok("delete_content", json!({"contentId": format!("{}/a.txt", second.documents)})).await;
    let all = bridge.ok("list_changes", json!({"limit": 3})).await["items"].take();
    let (moved_at, today) = (text(&all[1]["at"]), &text(&all[0]["at"])[..10]);
    for (filter, tools) in [
        (json!({"contentId": old}), &["delete_content", "move_content", "write_file"][..]),
        (json!({"under": first.documents}), &["move_content", "write_file", "create_content"]),
        (json!({"under": format!("{}/a", first.documents)}), &[]),
        (json!({"since": moved_at}), &["delete_content", "move_content"]),
        (json!({"since": moved_at, "until": moved_at}), &["move_content"]),
        (json!({"until": today, "action": "delete"}), &["delete_content"]),
        (json!({"until": "2 days"}), &[]),
    ] {
        let page = bridge.ok("list_changes", filter.clone()).await;
        assert_eq!(
            (&column(&page["items"], "tool")[..], &page["total"]),
            (tools, &json!(tools.len())),
            "{filter}"
        );
    }
}

async fn a_destroyed_or_closed_item_stops_only_its_own_step(backend: Backend) {
    let setup = Setup::on(backend).caller("admin", "admin", &["/Root/Content"]);
    let first = setup.start().await;
    let admin = first.as_caller("admin");
    let list = admin.workspace().await.tasks;
    make_tasks(&admin, &list, 4).await;
    let (setup, user) = setup.with_own_user(&admin, "lead", &list).await;
    let bridge = setup.set("callers.lead.approver", true).start().await;
    let lead = bridge.as_caller("lead");

    let id = admin.ok("change_many", appending(&list)).await["changeId"].take();
    let gone = admin.item(format!("{list}/t0")).await;
    let destroy =
        json!({"contentId": gone["id"], "permanent": true, "expectedRevision": gone["revision"]});
    admin.ok("delete_content", destroy).await;
    let close = json!({"contentId": format!("{list}/t1"), "identity": user["id"], "deny": ["See"]});
    admin.ok("set_permissions", close).await;

    let detail = lead.refused("not_found", "undo_change", json!({"changeId": id})).await;
    assert!(detail.contains("skipErrors"), "{detail}");
    let run = json!({"caller": "admin", "tool": "change_many", "under": list, "dryRun": true});
    assert_eq!(counts(&lead.ok("undo_changes", run).await)[1..], [2, 0, 1, 1]);
    let undone = lead.ok("undo_change", json!({"changeId": id, "skipErrors": true})).await;
    assert_eq!(undone["skipped"].as_array().unwrap().len(), 2, "{undone}");
    assert_eq!(values(&admin, &list, "Description").await, ["Nimbus 1!", "Nimbus 2", "Nimbus 3"]);
    admin.ok("undo_change", json!({"changeId": id})).await;
    assert_eq!(values(&admin, &list, "Description").await[0], "Nimbus 1");
}
