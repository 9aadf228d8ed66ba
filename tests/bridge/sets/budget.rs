//! No result is too large for a model, and nothing is lost to that.

use serde_json::{Value, json};

use super::*;
use crate::support::Setup;

/// The result over MCP, which must be within the default limit.
async fn as_model(bridge: &Api, tool: &str, arguments: Value) -> Value {
    let answer = bridge.rpc("tools/call", json!({"name": tool, "arguments": arguments})).await;
    let text = text(&answer["result"]["content"][0]["text"]);
    assert!(text.len() <= 40_000, "{tool} gave {} bytes", text.len());
    assert_eq!(answer["result"]["isError"], false, "{text}");
    text.parse().unwrap()
}

async fn all_pages(bridge: &Api, tool: &str, mut arguments: Value) -> Vec<Value> {
    let mut pages = Vec::new();
    loop {
        pages.push(as_model(bridge, tool, arguments.clone()).await);
        arguments["cursor"] = pages.last().unwrap()["nextCursor"].clone();
        if arguments["cursor"].is_null() {
            return pages;
        }
    }
}

fn entries(pages: &[Value], list: &str) -> Vec<Value> {
    pages.iter().flat_map(|page| page[list].as_array().unwrap().clone()).collect()
}

#[tokio::test]
async fn pages_end_early_and_writes_echo_no_long_text() {
    let bridge = Setup::new().start().await;
    let list = bridge.workspace().await.tasks;
    let long = |n: usize| {
        format!(
            "{n} {}",
            "Nimbus and six more words stand between each place and the next one. ".repeat(115)
        )
    };
    let create = |n| {
        let task = json!({"parent": list, "type": "Task", "name": format!("t{n}"), "fields": {"Description": long(n)}});
        json!({"tool": "create_content", "arguments": task})
    };
    let batch =
        as_model(&bridge, "apply_changes", json!({"steps": Vec::from_iter((0..60).map(create))}))
            .await;
    let shown = batch["results"].as_array().unwrap().len();
    assert_eq!(batch["moreResults"], 60 - shown);
    assert!(text(&batch["next"]).contains("get_change"));
    let item = &batch["results"][0]["item"];
    assert_eq!(
        (&item["fields"]["Description"], &item["longFields"]["Description"]["length"]),
        (&Value::Null, &json!(long(0).len()))
    );

    let undo = json!({"changeId": batch["changeId"], "dryRun": true});
    let undo = as_model(&bridge, "undo_change", undo).await;
    assert!(undo.to_string().len() <= 8000 && undo["moreResults"].is_number(), "{undo}");

    let children = json!({"contentId": list, "fields": ["Description"]});
    let items = entries(&all_pages(&bridge, "list_children", children.clone()).await, "items");
    assert!(
        items
            .iter()
            .map(|item| text(&item["fields"]["Description"]).to_owned())
            .eq((0..60).map(long))
    );
    assert_eq!(
        bridge.ok("list_children", children).await["items"].as_array().unwrap().len(),
        20,
        "a script gets it whole"
    );
    let table = json!({"select": {"under": list}, "columns": ["Description"]});
    assert_eq!(entries(&all_pages(&bridge, "get_table", table).await, "rows").len(), 60);

    let rename = json!({"select": {"under": list}, "find": "Nimbus", "replace": "Cirrus"});
    let renamed = as_model(&bridge, "replace_text", rename).await;
    let example = &renamed["examples"][0]["diff"][0];
    assert_eq!((&example["shortened"], &example["places"]), (&json!(true), &json!(115)));
    let steps =
        all_pages(&bridge, "get_change", json!({"changeId": renamed["changeId"], "limit": 200}))
            .await;
    assert_eq!(entries(&steps, "steps").len(), 60);
    let changes = entries(&all_pages(&bridge, "list_changes", json!({})).await, "items");
    assert!(
        changes.len() == 5
            && changes.iter().all(|it| it["diff"].is_null() && it["steps"][0]["diff"].is_array())
    );
}

#[tokio::test]
async fn long_text_comes_whole_in_windows_and_pages() {
    let bridge = Setup::new().start().await;
    let list = bridge.workspace().await.tasks;
    let long = "日本語 \"\u{1}\n".repeat(2400);
    let task =
        json!({"parent": list, "type": "Task", "name": "t", "fields": {"Description": long}});
    let made = as_model(&bridge, "create_content", task).await;
    let id = &made["item"]["id"];
    let item = as_model(&bridge, "get_content", json!({"contentId": id})).await;
    assert_eq!(item["longFields"]["Description"]["length"], long.chars().count());

    let (mut read, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let mut window = as_model(
            &bridge,
            "read_file",
            json!({"contentId": id, "field": "Description", "offset": offset}),
        )
        .await;
        read += text(&window["text"]);
        offset = window["nextOffset"].take();
    }
    assert!(read == long);

    let step = json!({"changeId": made["changeId"], "step": 0});
    let patches = |pages: &[Value]| -> String {
        let diffs = entries(&entries(pages, "steps"), "diff");
        diffs.iter().filter_map(|difference| difference["patch"].as_str()).collect()
    };
    let pages = all_pages(&bridge, "get_change", step.clone()).await;
    assert!(pages.len() > 1 && patches(&pages) == patches(&[bridge.ok("get_change", step).await]));
    assert_eq!(patches(&pages).matches("日本語").count(), 2400);
}
