//! `get_table`, and the selections that it shares with the set writes.

use serde_json::{Value, json};

use super::{ADMIN, start, with};
use crate::support::{Api, Backend, Workspace, text};

on_both_backends!(
    rows_hold_members_fields_and_paths,
    groups_count_an_item_under_each_of_its_values,
    every_part_of_a_selection_narrows_it,
    a_mistake_is_refused_by_name,
    pages_outlast_edits_and_a_restart_or_are_refused,
    a_later_page_leaves_out_what_was_closed_meanwhile,
);

async fn add_tasks(bridge: &Api, workspace: &Workspace) {
    for (name, fields) in [
        ("a", json!({"Status": "active", "DueDate": "2027-03-02", "AssignedTo": [1]})),
        ("B", json!({"Status": "waiting", "DueDate": "2027-03-01T18:00:00Z"})),
        ("c", json!({"Status": "active", "Description": "long ".repeat(3000)})),
    ] {
        bridge.create(&workspace.tasks, "Task", name, fields).await;
    }
}

/// The first cell of each row.
fn firsts(table: &Value) -> String {
    table["rows"].as_array().unwrap().iter().map(|row| text(&row[0])).collect()
}

async fn rows_hold_members_fields_and_paths(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    add_tasks(&bridge, &workspace).await;
    let columns = ["name", "state", "status", "AssignedTo", "CreatedBy", "Description"];
    let arguments =
        json!({"select": {"under": workspace.tasks}, "columns": columns, "sort": "-DueDate"});
    let cut = json!({"length": 15_000, "preview": "long ".repeat(40)});
    assert_eq!(
        bridge.ok("get_table", arguments).await,
        json!({
            "columns": ["name", "state", "Status", "AssignedTo", "CreatedBy", "Description"],
            "rows": [
                ["a", "published", "active", [ADMIN], ADMIN, null],
                ["B", "published", "waiting", null, ADMIN, null],
                ["c", "published", "active", null, ADMIN, cut],
            ],
            "total": 3,
        })
    );
    let select = json!({"under": workspace.path});
    let table = bridge.ok("get_table", json!({"select": select, "limit": 1})).await;
    let id = bridge.item(&workspace.tasks).await["id"].take();
    assert_eq!(table["rows"], json!([[id, workspace.tasks, "TaskList", "Tasks"]]));
    assert_eq!(table["total"], 5);
    let fullest = json!({"select": select, "columns": ["Name", "childCount"], "sort": "-childCount", "limit": 2});
    assert_eq!(
        bridge.ok("get_table", fullest).await["rows"],
        json!([["Tasks", 3], ["Documents", 0]])
    );
}

async fn groups_count_an_item_under_each_of_its_values(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    add_tasks(&bridge, &workspace).await;
    let (_, user) = bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    bridge.set(format!("{}/c", workspace.tasks), json!({"AssignedTo": [1, user["id"]]})).await;
    let by = json!({"select": {"under": workspace.tasks}, "groupBy": ["AssignedTo", "Status"]});
    assert_eq!(
        bridge.ok("get_table", by.clone()).await,
        json!({
            "columns": ["AssignedTo", "Status", "count"],
            "rows": [[null, "waiting", 1], [ADMIN, "active", 2], [user["path"], "active", 1]],
            "total": 3,
            "matched": 3,
        })
    );
    let largest = with(by, json!({"sort": "-count", "limit": 1}));
    let first = bridge.ok("get_table", largest.clone()).await;
    assert_eq!(first["rows"], json!([[ADMIN, "active", 2]]));
    let next = with(largest, json!({"cursor": first["nextCursor"]}));
    assert_eq!(bridge.ok("get_table", next.clone()).await["rows"], json!([[null, "waiting", 1]]));
    bridge
        .set(format!("{}/a", workspace.tasks), json!({"AssignedTo": null, "Status": "waiting"}))
        .await;
    bridge.refused("conflict", "get_table", next).await;
}

async fn every_part_of_a_selection_narrows_it(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    add_tasks(&bridge, &workspace).await;
    let (tasks, task) = (&workspace.tasks, |name| format!("{}/{name}", workspace.tasks));
    let a = bridge.item(task("a")).await["id"].take();
    let only = |condition: Value| json!({"under": tasks, "where": [condition]});
    let due = |op| only(json!({"field": "DueDate", "op": op, "value": "1 March 2027"}));
    for (select, expected) in [
        (json!({"under": tasks}), "aBc"),
        (json!({"under": task("a")}), ""),
        (json!({"ids": [task("c"), a, task("A")]}), "ac"),
        (json!({"ids": [tasks, a, workspace.documents], "under": tasks}), "a"),
        (json!({"ids": [task("b"), task("c")], "text": "long"}), "c"),
        (json!({"under": tasks, "exclude": [a, task("c")]}), "B"),
        (json!({"under": workspace.path, "exclude": [tasks]}), "Documents"),
        (only(json!({"field": "Status", "op": "in", "values": ["Waiting", "deferred"]})), "B"),
        (only(json!({"field": "AssignedTo", "op": "is_empty"})), "Bc"),
        (only(json!({"field": "AssignedTo", "op": "in", "values": ["admin"]})), "a"),
        (only(json!({"field": "Description", "op": "not_empty"})), "c"),
        (due("eq"), "B"),
        (due("ne"), "ac"),
        (due("lt"), ""),
        (due("lte"), "B"),
        (due("gt"), "a"),
        (due("gte"), "aB"),
    ] {
        let table = bridge.ok("get_table", json!({"select": select, "columns": ["name"]})).await;
        assert_eq!(firsts(&table), expected, "{select}");
        if select.get("where").is_some() {
            let search = with(select.clone(), json!({"type": "Task"}));
            assert_eq!(bridge.names("search_content", search).await.concat(), expected, "{select}");
        }
    }
}

async fn a_mistake_is_refused_by_name(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (tasks, typo) = (&workspace.tasks, format!("{}/Typo", workspace.path));
    let select = |select: Value| json!({"select": select});
    let only = |condition: Value| select(json!({"under": tasks, "where": [condition]}));
    let beside = |more: Value| with(select(json!({"under": tasks, "type": "Task"})), more);
    let invalid = "invalid_arguments";
    for (code, arguments, hint) in [
        (invalid, select(json!({"type": "Task"})), "under"),
        (invalid, select(json!({"under": tasks, "ids": []})), "ids is empty"),
        ("not_found", select(json!({"under": typo})), "Typo"),
        ("not_found", select(json!({"ids": [tasks, typo]})), "Typo"),
        ("not_found", select(json!({"ids": [tasks, 999_999_999]})), "999999999"),
        ("not_found", select(json!({"under": tasks, "exclude": [tasks, typo]})), "Typo"),
        ("forbidden", select(json!({"ids": ["/Root/System"]})), "/Root/System is outside"),
        (invalid, only(json!({"field": "Status", "op": "in", "values": []})), "values"),
        (invalid, only(json!({"field": "Status", "op": "eq", "value": ""})), "is_empty"),
        (invalid, only(json!({"field": "Status", "op": "is_empty", "value": "x"})), "no value"),
        (invalid, only(json!({"field": "AssignedTo", "op": "eq", "value": "nobody"})), "nobody"),
        (invalid, beside(json!({"columns": ["Statsu"]})), "Status"),
        (invalid, beside(json!({"groupBy": ["Status"], "sort": "Name"})), "count"),
        ("unsupported", beside(json!({"groupBy": ["Description"]})), "long values"),
    ] {
        let detail = bridge.refused(code, "get_table", arguments).await;
        assert!(detail.contains(hint), "{detail}");
    }
}

async fn pages_outlast_edits_and_a_restart_or_are_refused(backend: Backend) {
    let (mut bridge, workspace) = start(backend).await;
    add_tasks(&bridge, &workspace).await;
    let list =
        json!({"select": {"under": workspace.tasks}, "columns": ["name"], "sort": "DueDate"});
    let first = bridge.ok("get_table", with(list.clone(), json!({"limit": 1}))).await;
    assert_eq!(firsts(&first), "c");
    let rest = with(list, json!({"cursor": first["nextCursor"]}));
    bridge.restart().await;
    assert_eq!(firsts(&bridge.ok("get_table", with(rest.clone(), json!({"limit": 1}))).await), "B");

    bridge.set(format!("{}/c", workspace.tasks), json!({"DueDate": "2030-01-01"})).await;
    assert_eq!(firsts(&bridge.ok("get_table", rest.clone()).await), "Ba");
    bridge.restart().await;
    bridge.refused("conflict", "get_table", rest).await;
}

async fn a_later_page_leaves_out_what_was_closed_meanwhile(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    add_tasks(&bridge, &workspace).await;
    let (setup, user) =
        bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let other = setup.start().await;
    let editor = other.as_caller("editor");
    let list = json!({"select": {"under": workspace.tasks}, "columns": ["name"], "limit": 1});
    let cursor = editor.ok("get_table", list.clone()).await["nextCursor"].take();
    let closed = format!("{}/B", workspace.tasks);
    let denial = json!({"contentId": closed, "identity": user["id"], "deny": ["Preview"]});
    bridge.ok("set_permissions", denial).await;
    assert_eq!(firsts(&editor.ok("get_table", with(list, json!({"cursor": cursor}))).await), "c");
    let detail =
        editor.refused("forbidden", "get_table", json!({"select": {"ids": [closed]}})).await;
    assert!(detail.contains(&closed), "{detail}");
}
