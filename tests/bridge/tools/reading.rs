//! Items, children and types.

use serde_json::json;

use super::{ADMIN, start, start_with, with};
use crate::support::{Backend, Proxy, Sensenet, Setup, column, text};

on_both_backends!(
    an_item_has_the_fields_of_its_form_and_no_plumbing,
    named_fields_come_in_any_letter_case_and_unset_ones_as_null,
    pages_give_each_child_once_while_items_are_saved,
    children_sort_and_carry_the_fields_that_are_named,
    with_no_parent_the_roots_are_listed,
    types_say_what_fits_where;
    live only: calls_cost_the_requests_that_the_manual_says,
    a_batch_costs_no_more_requests_in_a_deeper_folder
);

async fn an_item_has_the_fields_of_its_form_and_no_plumbing(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let fields = json!({"DisplayName": "Ship it", "Description": "<p>hi</p>", "DueDate": "2027-03-01",
                        "Status": "Active", "TaskCompletion": "40", "AssignedTo": ADMIN});
    let created = bridge.create(&workspace.tasks, "task", "t1", fields).await;
    let path = format!("{}/t1", workspace.tasks);
    let expected = json!({
        "id": created["id"], "path": path, "name": "t1", "type": "Task", "displayName": "Ship it",
        "version": "1.0", "state": "published",
        "modifiedAt": created["modifiedAt"], "revision": created["revision"],
        "fields": {"Description": "<p>hi</p>", "DueDate": "2027-03-01T00:00:00Z", "Status": "active",
                   "TaskCompletion": 40, "AssignedTo": [{"id": 1, "path": ADMIN}]},
    });
    assert_eq!(bridge.item(&created["id"]).await, expected);
    assert_eq!(bridge.item(path.to_uppercase() + "/").await, expected);
    assert_eq!(bridge.ok("GetSenseNetContentDetails", json!({"contentId": path})).await, expected);
    bridge.refused("not_found", "get_content", json!({"contentId": format!("{path}x")})).await;
}

async fn named_fields_come_in_any_letter_case_and_unset_ones_as_null(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"Status": "active"})).await;
    let named = |fields| json!({"contentId": task["id"], "fields": fields});
    let item = bridge.ok("get_content", named(json!(["duedate", "Name", "CreatedBy"]))).await;
    assert_eq!(
        item["fields"],
        json!({"DueDate": null, "Name": "t1", "CreatedBy": {"id": 1, "path": ADMIN}})
    );
    let detail = bridge.refused("invalid_arguments", "get_content", named(json!(["Staus"]))).await;
    assert!(detail.contains("Did you mean Status?"), "{detail}");
    bridge.refused("invalid_arguments", "get_content", named(json!(["LoginName"]))).await;
}

async fn pages_give_each_child_once_while_items_are_saved(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let names = ["e", "d", "c", "b", "a"];
    for name in names {
        bridge.create(&workspace.tasks, "Task", name, json!({})).await;
    }
    let mut arguments = json!({"contentId": workspace.tasks, "limit": 2});
    let mut seen = Vec::new();
    loop {
        let page = bridge.ok("list_children", arguments.clone()).await;
        assert_eq!(page["total"], 5);
        seen.extend(column(&page["items"], "name").into_iter().map(String::from));
        let first = &page["items"][0];
        assert_eq!(
            (&first["fields"], &first["revision"]),
            (&json!({}), &bridge.item(&first["id"]).await["revision"])
        );
        bridge.set(&first["id"], json!({"Status": "completed"})).await;
        let Some(cursor) = page.get("nextCursor") else { break };
        arguments["cursor"] = cursor.clone();
    }
    assert_eq!(seen, names);
    let elsewhere = with(arguments, json!({"contentId": workspace.documents}));
    bridge.refused("invalid_arguments", "list_children", elsewhere).await;
}

async fn children_sort_and_carry_the_fields_that_are_named(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    for (name, done) in [("a", 9), ("b", 10), ("c", 9)] {
        bridge.create(&workspace.tasks, "Task", name, json!({"TaskCompletion": done})).await;
    }
    let sorted = json!({"contentId": workspace.tasks, "sort": "-taskcompletion", "fields": ["TaskCompletion"]});
    let page = bridge.ok("list_children", sorted).await;
    assert_eq!(column(&page["items"], "name"), ["b", "a", "c"]);
    assert_eq!(page["items"][0]["fields"], json!({"TaskCompletion": 10}));
    bridge
        .refused(
            "invalid_arguments",
            "list_children",
            json!({"contentId": workspace.tasks, "sort": "Nope"}),
        )
        .await;
}

async fn with_no_parent_the_roots_are_listed(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let roots = [workspace.documents.as_str(), &workspace.tasks, "/Root/Content/Missing"];
    let narrow = bridge.setup.clone().set("local.roots", roots).start().await;
    assert_eq!(narrow.names("list_children", json!({})).await, ["Tasks", "Documents"]);
    assert_eq!(
        narrow.names("list_children", json!({"sort": "Name", "limit": 1})).await,
        ["Documents"]
    );
}

async fn types_say_what_fits_where(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let all = bridge.ok("list_content_types", json!({})).await;
    assert!(column(&all["types"], "name").contains(&"Memo"));
    let here = bridge.ok("list_content_types", json!({"parent": workspace.tasks})).await;
    assert!(
        column(&here["types"], "name").contains(&"Task")
            && !column(&here["types"], "name").contains(&"Memo")
    );

    let task = bridge.ok("get_content_type", json!({"type": "task"})).await;
    let field = |name: &str| {
        task["fields"].as_array().unwrap().iter().find(|field| field["name"] == name).unwrap()
    };
    assert_eq!(column(&field("Priority")["options"], "text"), ["Urgent", "Normal", "Not urgent"]);
    assert_eq!(
        (text(&field("DueDate")["kind"]), &field("DueDate")["required"]),
        ("date_time", &json!(true))
    );
    assert_eq!(
        (&field("DisplayName")["readOnly"], &field("Id")["readOnly"]),
        (&json!(false), &json!(true))
    );
    let detail =
        bridge.refused("invalid_arguments", "get_content_type", json!({"type": "Tsak"})).await;
    assert!(detail.contains("Task"), "{detail}");
}

async fn calls_cost_the_requests_that_the_manual_says(backend: Backend) {
    let proxy = Proxy::to(&Sensenet::from_environment().url);
    let (bridge, workspace) = start_with(Setup::on(backend).set("sensenet.url", &proxy.url)).await;
    let strict = bridge.strict_library(&workspace).await;
    let (tasks, task, file) =
        (&workspace.tasks, format!("{}/t1", workspace.tasks), format!("{strict}/a.txt"));
    let id = bridge.create(tasks, "Task", "t1", json!({"Description": "word"})).await["id"].take();
    let other = bridge.create(&workspace.path, "TaskList", "Other", json!({})).await["path"].take();
    let (user, group) = (crate::support::unique("u"), crate::support::unique("g"));
    let (user_path, group_path) =
        (format!("/Root/IMS/Public/{user}"), format!("/Root/IMS/Public/{group}"));
    let calls = [
        ("get_content", "get_content", json!({"contentId": id})),
        ("list_children", "list_children", json!({"contentId": tasks})),
        ("search_content", "search_content", json!({"text": "word", "under": tasks})),
        ("find_text", "find_text", json!({"find": "word", "under": tasks})),
        ("list_content_types", "list_content_types", json!({"parent": tasks})),
        ("get_content_type", "get_content_type", json!({"type": "Task"})),
        (
            "update_content",
            "update_content",
            json!({"contentId": task, "fields": {"TaskCompletion": 1}}),
        ),
        (
            "update_content, by id",
            "update_content",
            json!({"contentId": id, "fields": {"TaskCompletion": 2}}),
        ),
        (
            "create_content",
            "create_content",
            json!({"parent": tasks, "type": "Task", "name": "t2"}),
        ),
        ("write_file, new", "write_file", json!({"path": file, "text": "a"})),
        (
            "write_file, replacing",
            "write_file",
            json!({"path": file, "text": "b", "overwrite": true}),
        ),
        ("read_file", "read_file", json!({"contentId": file})),
        ("list_versions", "list_versions", json!({"contentId": file})),
        ("diff_versions", "diff_versions", json!({"contentId": file, "from": "0.1"})),
        ("restore_version", "restore_version", json!({"contentId": file, "version": "0.1"})),
        ("change_state", "change_state", json!({"contentId": file, "action": "publish"})),
        (
            "copy_content",
            "copy_content",
            json!({"contentId": format!("{tasks}/t2"), "target": other}),
        ),
        ("move_content", "move_content", json!({"contentId": task, "target": other})),
        ("delete_content", "delete_content", json!({"contentId": format!("{}/t1", text(&other))})),
        ("restore_content", "restore_content", json!({"contentId": id})),
        (
            "create_user",
            "create_user",
            json!({"loginName": user, "email": "u@example.com", "fullName": "U"}),
        ),
        ("create_group", "create_group", json!({"name": group})),
        ("update_user", "update_user", json!({"user": user_path, "fullName": "V"})),
        ("update_group", "update_group", json!({"group": group_path, "add": [user_path]})),
        ("find_users", "find_users", json!({"text": user})),
        ("get_permissions", "get_permissions", json!({"contentId": tasks})),
        (
            "set_permissions",
            "set_permissions",
            json!({"contentId": tasks, "identity": user_path, "allow": ["See"]}),
        ),
        ("server_info", "server_info", json!({})),
    ];
    let mut table = String::new();
    for (label, tool, arguments) in calls {
        let before = proxy.requests();
        bridge.ok(tool, arguments).await;
        table += &format!(
            "| `{}`{} | {} |\n",
            tool,
            label.trim_start_matches(tool),
            proxy.requests() - before
        );
    }
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/performance.md"))
            .unwrap_or_default();
    assert!(manual.contains(&table), "docs/performance.md should have:\n{table}");
}

async fn a_batch_costs_no_more_requests_in_a_deeper_folder(backend: Backend) {
    let proxy = Proxy::to(&Sensenet::from_environment().url);
    let (bridge, workspace) = start_with(Setup::on(backend).set("sensenet.url", &proxy.url)).await;
    let (mut folder, mut counts) = (workspace.documents, Vec::new());
    for _ in 0..4 {
        folder = text(&bridge.create(&folder, "Folder", "in", json!({})).await["path"]).to_owned();
        let steps = ["a", "b"].map(|name| {
            json!({"tool": "write_file", "arguments": {"path": format!("{folder}/{name}.txt"), "text": name}})
        });
        let before = proxy.requests();
        bridge.ok("apply_changes", json!({"steps": steps, "dryRun": true})).await;
        counts.push(proxy.requests() - before);
    }
    assert_eq!(counts, [counts[0]; 4]);
}
