//! What may be served from a cache, and to whom.

use serde_json::{Value, json};

use crate::support::{Api, Backend, Proxy, Sensenet, Setup};

on_both_backends!(
    content_is_cached_only_if_asked_for_and_never_past_an_own_write,
    no_write_is_checked_against_the_cache,
    callers_share_no_cached_content;
    live only: a_read_costs_one_request_once_the_types_are_cached,
);

async fn completion(api: &Api, task: &Value) -> Value {
    api.ok("get_content", json!({"contentId": task["id"]})).await["fields"]["TaskCompletion"].take()
}

fn set_completion(task: &Value, to: u32) -> Value {
    json!({"contentId": task["id"], "fields": {"TaskCompletion": to}})
}

async fn content_is_cached_only_if_asked_for_and_never_past_an_own_write(backend: Backend) {
    let plain = Setup::on(backend).start().await;
    let workspace = plain.workspace().await;
    let task = plain.create(&workspace.tasks, "Task", "t", json!({"TaskCompletion": 1})).await;
    let setup = plain.setup.clone().set("cache.content_seconds", 3600);
    let setup =
        setup.caller("a", "reader", &["/Root/Content"]).caller("b", "editor", &["/Root/Content"]);
    let caching = setup.start().await;
    let (reader, editor) = (caching.as_caller("a"), caching.as_caller("b"));
    assert_eq!([completion(&plain, &task).await, completion(&reader, &task).await], [1, 1]);

    plain.setup.call("update_content", set_completion(&task, 2)).await.unwrap();
    assert_eq!([completion(&plain, &task).await, completion(&reader, &task).await], [2, 1]);

    editor.ok("update_content", set_completion(&task, 3)).await;
    assert_eq!(completion(&reader, &task).await, 3);
    editor.ok("update_content", json!({"contentId": workspace.tasks, "name": "Renamed"})).await;
    let moved = reader.ok("get_content", json!({"contentId": task["id"]})).await;
    assert_eq!(moved["path"], format!("{}/Renamed/t", workspace.path));
}

async fn no_write_is_checked_against_the_cache(backend: Backend) {
    let bridge = Setup::on(backend).set("cache.content_seconds", 3600).start().await;
    let task = bridge
        .create(&bridge.workspace().await.tasks, "Task", "t", json!({"TaskCompletion": 1}))
        .await;
    assert_eq!(completion(&bridge, &task).await, 1);
    bridge.setup.call("update_content", set_completion(&task, 2)).await.unwrap();

    let mut stale = set_completion(&task, 5);
    stale["expectedRevision"] = task["revision"].clone();
    bridge.refused("stale_revision", "update_content", stale).await;
    let write = bridge.ok("update_content", set_completion(&task, 1)).await;
    assert_eq!(write["diff"], json!([{"field": "TaskCompletion", "before": 2, "after": 1}]));
}

async fn callers_share_no_cached_content(backend: Backend) {
    let admin = Setup::on(backend).set("local.role", "admin").start().await;
    let workspace = admin.workspace().await;
    let task = admin.create(&workspace.tasks, "Task", "t", json!({"TaskCompletion": 1})).await;
    let (setup, user) = admin.setup.clone().with_own_user(&admin, "denied", &workspace.path).await;
    let denial = json!({"contentId": task["id"], "identity": user["id"], "deny": ["See"]});
    admin.ok("set_permissions", denial).await;
    let setup = setup.caller("owner", "reader", &[&workspace.path]);
    let setup = setup.caller("elsewhere", "reader", &[&workspace.documents]);
    let bridge = setup.set("cache.content_seconds", 3600).start().await;

    assert_eq!(completion(&bridge.as_caller("owner"), &task).await, 1);
    for other in ["denied", "elsewhere"] {
        let read = json!({"contentId": task["id"]});
        bridge.as_caller(other).refused("not_found", "get_content", read).await;
    }
}

async fn a_read_costs_one_request_once_the_types_are_cached(backend: Backend) {
    let cms = Proxy::to(&Sensenet::from_environment().url);
    let bridge = Setup::on(backend).set("sensenet.url", &cms.url).start().await;
    let tasks = bridge.workspace().await.tasks;
    let task = bridge.create(&tasks, "Task", "t", json!({})).await;
    for (tool, item) in [("get_content", &task["id"]), ("list_children", &json!(tasks))] {
        let before = cms.requests();
        bridge.ok(tool, json!({"contentId": item})).await;
        assert_eq!(cms.requests() - before, 1, "{tool}");
    }
    let counted = format!("cms_bridge_cms_request_duration_seconds_count {}\n", cms.requests());
    assert!(bridge.get("/metrics").await.text().contains(&counted));
}
