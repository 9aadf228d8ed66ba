//! Users named in references, and dates that are shifted.

use serde_json::{Value, json};

use super::start;
use crate::support::{Api, Backend, Proxy, Sensenet, Setup, unique};

on_both_backends!(
    a_user_is_named_by_login_or_address,
    a_shift_moves_a_date_that_is_set;
    live only: a_batch_looks_a_name_up_once
);

async fn new_user(bridge: &Api, login: &str, email: &str) -> Value {
    let user = json!({"loginName": login, "email": email, "fullName": "Some One"});
    bridge.ok("create_user", user).await["item"].take()
}

async fn a_user_is_named_by_login_or_address(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (login, email) = (unique("ann"), unique("a.") + "@example.com");
    let user = new_user(&bridge, &login, &email).await;
    let reference = json!([{"id": user["id"], "path": user["path"]}]);
    let task = bridge.create(&workspace.tasks, "Task", "t", json!({"AssignedTo": login})).await;
    assert_eq!(task["fields"]["AssignedTo"], reference);
    let search = json!({"where": [{"field": "AssignedTo", "op": "eq", "value": email}]});
    assert_eq!(bridge.names("search_content", search.clone()).await, ["t"]);
    assert_eq!(bridge.ok("get_user", json!({"user": email})).await["item"]["id"], user["id"]);

    let edit = |edit: Value| json!({"contentId": task["id"], "edits": [edit]});
    let assigned = async |change| {
        bridge.ok("update_content", edit(change)).await["item"]["fields"]["AssignedTo"].take()
    };
    assert_eq!(assigned(json!({"field": "AssignedTo", "remove": [email]})).await, Value::Null);
    let add = |name: &str| json!({"field": "AssignedTo", "add": [name]});
    assert_eq!(assigned(add(&email.to_uppercase())).await, reference);
    let detail = bridge.refused("invalid_arguments", "update_content", edit(add("nobody"))).await;
    assert!(detail.contains("find_users"), "{detail}");

    let twin = unique("twin");
    new_user(&bridge, &twin, &email).await;
    for (tool, arguments) in [
        ("update_content", edit(add(&email))),
        ("search_content", search),
        ("update_user", json!({"user": email, "fullName": "Other"})),
    ] {
        let detail = bridge.refused("invalid_arguments", tool, arguments).await;
        assert!(detail.contains(&login) && detail.contains(&twin), "{detail}");
    }
}

async fn a_shift_moves_a_date_that_is_set(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let due = json!({"DueDate": "2027-01-31T09:30:00Z"});
    let task = bridge.create(&workspace.tasks, "Task", "t", due).await;
    let shift = |field: &str, shift: &str| json!({"contentId": task["id"], "edits": [{"field": field, "shift": shift}]});
    bridge.ok("update_content", shift("StartDate", "14 days")).await;
    assert_eq!(bridge.item(&task["id"]).await["revision"], task["revision"]);
    let moved = bridge.ok("update_content", shift("DueDate", "P1M")).await;
    assert_eq!(moved["item"]["fields"]["DueDate"], "2027-02-28T09:30:00Z");
    for (arguments, hint) in [
        (shift("Description", "14 days"), "A date takes shift"),
        (shift("StartDate", "a fortnight"), "-2 weeks"),
    ] {
        let detail = bridge.refused("invalid_arguments", "update_content", arguments).await;
        assert!(detail.contains(hint), "{detail}");
    }
}

async fn a_batch_looks_a_name_up_once(backend: Backend) {
    let proxy = Proxy::to(&Sensenet::from_environment().url);
    let bridge = Setup::on(backend).set("sensenet.url", &proxy.url).start().await;
    let workspace = bridge.workspace().await;
    let step = |index| {
        let task = json!({"parent": workspace.tasks, "type": "Task", "name": format!("t{index}"),
                          "fields": {"AssignedTo": ["admin"]}});
        json!({"tool": "create_content", "arguments": task})
    };
    let steps = Vec::from_iter((0..100).map(step));
    bridge.ok("apply_changes", json!({"steps": steps, "dryRun": true})).await;
    assert_eq!(proxy.sent().matches("LoginName:").count(), 1);
}
