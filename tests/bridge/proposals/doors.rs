//! Every write, through every door. A tool or a route that has no row fails the test.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;
use crate::{
    clients::stream::{Stream, Transport, call, request},
    journal::{
        scene::{Scene, assert_same},
        writes::{self, Row},
    },
    support::column,
};

const TOOLSETS: [&str; 7] = ["content", "versions", "changes", "sets", "users", "docs", "packs"];
const SET_ROWS: [Row; 4] =
    [("change_many", ""), ("replace_text", ""), ("import_rows", ""), ("undo_changes", "")];
/// They send nothing to the CMS: one stops a change, and the others keep packs on this machine.
const NOT_TO_THE_CMS: [&str; 4] =
    ["cancel_change", "install_pack", "uninstall_pack", "update_pack"];
/// Who may use these is tested in `deciding`.
const DECISIONS: [&str; 2] =
    ["POST /changes/{changeId}/approve", "POST /changes/{changeId}/reject"];
const UPLOAD: &str = "PUT /files/{path:.*}";
/// It takes only the tools that write one item's fields.
const TYPED: &str = "POST /types/{type}/{name}";
const DOORS: [&str; 9] = [
    "call",
    "stdio",
    "POST /mcp/tools/{name}",
    "POST /mcp/tools/{name}/call",
    "POST /mcp",
    "POST /mcp, as a batch",
    "POST /mcp/tool-calls",
    "POST /mcp/messages",
    "GET /mcp/ws",
];

async fn arguments(scene: &Scene, row: Row) -> Value {
    let tasks = &scene.workspace.tasks;
    match row.0 {
        "change_many" => crate::sets::appending(tasks),
        "replace_text" => {
            json!({"select": {"under": scene.workspace.documents}, "find": "old", "replace": "new"})
        }
        "import_rows" => {
            json!({"csv": "Name,Description\nr1,a\nr2,b", "parent": tasks, "type": "Task"})
        }
        "undo_changes" => {
            json!({"changeIds": [writes::arguments(scene, ("undo_change", "")).await["changeId"]]})
        }
        _ => writes::arguments(scene, row).await,
    }
}

async fn through(door: &str, bridge: &Bridge, tool: &str, arguments: Value) -> Value {
    let message = call(1, tool, arguments.clone());
    let parsed = |json: &Value| serde_json::from_str::<Value>(text(json)).unwrap();
    let answer = match door {
        "call" => return bridge.setup.call(tool, arguments).await.unwrap(),
        "POST /mcp/tools/{name}" => return bridge.propose(tool, arguments).await,
        "POST /mcp/tools/{name}/call" => {
            let response = bridge.post(&format!("/mcp/tools/{tool}/call"), arguments).await;
            assert_eq!(response.status, 202);
            return parsed(&response.json()[0]["text"]);
        }
        "POST /mcp/tool-calls" => {
            let turn = json!({"content": [{"type": "tool_use", "id": "1", "name": tool, "input": arguments}]});
            let results = bridge.post("/mcp/tool-calls?format=anthropic", turn).await.json();
            return parsed(&results[0]["content"][0]["content"]);
        }
        "stdio" => {
            let hello = request(0, "initialize", super::confirming::hello("2025-11-25", json!({})));
            let output =
                bridge.setup.run_with_input(&["stdio"], format!("{hello}\n{message}\n")).await;
            serde_json::from_str(output.success().lines().last().unwrap()).unwrap()
        }
        "POST /mcp" => bridge.post("/mcp", message).await.json(),
        "POST /mcp, as a batch" => bridge.post("/mcp", json!([message])).await.json()[0].take(),
        "POST /mcp/messages" => Stream::open(bridge, Transport::Sse).await.ask(message).await,
        "GET /mcp/ws" => Stream::open(bridge, Transport::WebSocket).await.ask(message).await,
        other => panic!("{other} is no door"),
    };
    parsed(&answer["result"]["content"][0]["text"])
}

on_both_backends!(no_door_writes_and_each_approval_leaves_what_the_write_would);

async fn no_door_writes_and_each_approval_leaves_what_the_write_would(backend: Backend) {
    let mut scene = Scene::build(Setup::on(backend)).await;
    scene.setup = scene.setup.clone().set("toolsets", TOOLSETS);
    let bridge = scene.setup.clone().set("local.writes", "propose").start().await;
    for row in writes::ROWS.into_iter().chain(SET_ROWS) {
        let sent = arguments(&scene, row).await;
        let before = scene.picture().await;
        let write = scene.setup.call(row.0, sent).await.unwrap();
        let after = scene.picture().await;
        assert!(after != before, "{row:?} changed nothing");
        scene.undo(&write).await;

        let sent = arguments(&scene, row).await;
        // A pack is a folder of this machine, and megabytes are slow to send nine times.
        let doors = match row {
            ("publish_pack", _) => &DOORS[..2],
            (_, special) if special.contains("chunks") => &DOORS[2..3],
            _ => &DOORS[..],
        };
        let mut proposal = Value::Null;
        for door in doors {
            proposal = through(door, &bridge, row.0, sent.clone()).await;
            assert_proposed(&proposal);
        }
        if row.0 == "publish_pack" {
            assert_eq!(proposal["files"], write["files"]);
        }
        if let ("write_file", "new" | "replacing") = row {
            let url = format!("/files{}?overwrite=true", text(&sent["path"]));
            let response = bridge.put(&url, text(&sent["text"]).to_owned()).await;
            assert_eq!(response.status, 202);
            proposal = response.json();
        }
        assert_same(&scene.picture().await, &before, &format!("after proposing {row:?}"));

        let summary = decided(bridge.approve_with_key(&proposal, bridge.review_key()).await);
        assert_eq!(summary["status"], "applied", "{row:?}: {summary}");
        assert_same(&scene.picture().await, &after, &format!("after approving {row:?}"));
        scene.undo(&proposal).await;
        assert_same(&scene.picture().await, &before, &format!("after undoing {row:?}"));
    }
}

#[tokio::test]
async fn a_write_by_type_waits_for_approval_too() {
    let bridge = Setup::new().set("local.writes", "propose").start().await;
    let task = "/Root/Content/Team/Tasks/launch-checklist";
    let update = json!({"contentId": task, "fields": {"TaskCompletion": 77}});
    let new = json!({"parent": "/Root/Content/Team/Tasks", "name": "typed"});
    for (tool, arguments) in [("update_content", update), ("create_content", new)] {
        let response = bridge.post(&format!("/types/Task/{tool}"), arguments).await;
        assert_eq!(response.status, 202, "{}", response.text());
        assert_proposed(&response.json());
    }
    assert_ne!(
        bridge.ok("get_content", json!({"contentId": task})).await["fields"]["TaskCompletion"],
        77
    );
    bridge
        .refused("not_found", "get_content", json!({"contentId": "/Root/Content/Team/Tasks/typed"}))
        .await;
}

#[tokio::test]
async fn every_tool_and_every_route_that_can_write_has_a_row() {
    let setup = Setup::new().set("local.role", "admin").set("toolsets", TOOLSETS);
    let mut tools = setup.run(&["tools", "--json"]).await.json();
    tools.as_array_mut().unwrap().retain(|tool| tool["annotations"]["readOnlyHint"] != true);
    let rows = writes::ROWS.into_iter().chain(SET_ROWS).map(|row| row.0).chain(NOT_TO_THE_CMS);
    assert_eq!(BTreeSet::from_iter(column(&tools, "name")), rows.collect());

    for route in cms_bridge::routes().into_iter().filter(|route| route.method != "GET") {
        let route = format!("{} {}", route.method, route.path);
        assert!(
            DOORS.iter().chain(&DECISIONS).chain([&UPLOAD, &TYPED]).any(|it| *it == route),
            "{route}"
        );
    }
}

#[tokio::test]
async fn no_model_is_offered_a_decision() {
    let bridge = Setup::new().start().await;
    let whole = bridge.get("/openapi.json").await.json();
    for path in ["/changes/{changeId}/approve", "/changes/{changeId}/reject"] {
        let result = &whole["paths"][path]["post"]["responses"]["200"]["content"];
        assert_eq!(result["application/json"]["schema"]["$ref"], "#/components/schemas/Summary");
    }
    assert!(whole["paths"]["/mcp/tools/update_content"]["post"]["responses"]["202"].is_object());
    for path in ["/openapi.json?role=admin", "/mcp/tools", "/mcp/tool-definitions?format=openai"] {
        let offered = bridge.get(path).await.text();
        assert!(offered.contains("update_content"), "{path}");
        assert!(!offered.contains("/changes/") && !offered.contains("approve_change"), "{path}");
    }
}
