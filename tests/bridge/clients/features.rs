//! Resources, prompts, completions and the manual.

use serde_json::{Value, json};

use crate::support::{Api, Bridge, Setup, Workspace, column, text};

const OUTSIDE: &str = "/Root/Content/Elsewhere";

/// A bridge whose caller has one workspace as its root, and the id of an item outside that.
async fn confined() -> (Bridge, Workspace, Value) {
    let bridge = Setup::new().start().await;
    let own = bridge.workspace().await;
    bridge.create(&own.tasks, "Task", "Plan the launch", json!({"Description": "In May"})).await;
    for (name, bytes) in [("note.txt", &b"Agenda"[..]), ("data.bin", &[0, 159, 255])] {
        assert_eq!(bridge.put(&format!("/files{}/{name}", own.documents), bytes).await.status, 200);
    }
    let outside = bridge.create("/Root/Content", "Folder", "Elsewhere", json!({})).await;
    let setup = bridge.setup.clone().set("local.roots", [&own.path]);
    (setup.start().await, own, outside["id"].clone())
}

async fn read(api: &Api, uri: impl AsRef<str>) -> Value {
    api.rpc("resources/read", json!({"uri": uri.as_ref()})).await
}

#[tokio::test]
async fn resources_give_items_bytes_types_and_pages_within_the_roots() {
    let (bridge, own, outside_id) = confined().await;
    let listed = bridge.rpc("resources/list", json!({})).await;
    let uris = column(&listed["result"]["resources"], "uri");
    assert_eq!(uris[0], format!("cms://content{}", own.path));
    assert!(uris.contains(&"cms://docs/http"));
    for uri in uris {
        assert_eq!(read(&bridge, uri).await["result"]["contents"][0]["uri"], uri);
    }

    let contents = async |uri: String| read(&bridge, uri).await["result"]["contents"][0].take();
    let task = contents(format!("cms://content{}/Plan%20the%20launch", own.tasks)).await;
    assert!(text(&task["text"]).contains("In May"));
    let note = contents(format!("cms://content{}/note.txt", own.documents)).await;
    assert_eq!((text(&note["text"]), text(&note["mimeType"])), ("Agenda", "text/plain"));
    assert_eq!(contents(format!("cms://content{}/data.bin", own.documents)).await["blob"], "AJ//");
    assert!(text(&contents("cms://types/Task".into()).await["text"]).contains("DueDate"));

    for (uri, code) in [
        (format!("cms://content{OUTSIDE}"), "forbidden"),
        (format!("cms://content{}/%2E%2E/Elsewhere", own.path), "forbidden"),
        (format!("cms://content/{outside_id}"), "not_found"),
        ("cms://types/Nothing".into(), "not_found"),
        ("cms://docs/../README".into(), "not_found"),
        ("cms://other".into(), "not_found"),
    ] {
        assert_eq!(read(&bridge, &uri).await["error"]["data"]["code"], code, "{uri}");
    }
}

#[tokio::test]
async fn prompts_are_filled_with_the_real_item_and_type() {
    let (bridge, own, _) = confined().await;
    let listed = bridge.rpc("prompts/list", json!({})).await;
    let names = column(&listed["result"]["prompts"], "name");
    assert_eq!(names, ["find-content", "draft-content", "review-content"]);

    let task = format!("{}/Plan the launch", own.tasks);
    let cases = [
        ("find-content", json!({"query": "the budget"}), "result", ["the budget", &own.path]),
        (
            "draft-content",
            json!({"type": "task", "parent": own.tasks}),
            "result",
            ["DueDate", &own.tasks],
        ),
        ("review-content", json!({"contentId": task}), "result", ["In May", "DueDate"]),
        ("review-content", json!({"contentId": OUTSIDE}), "error", ["-32602", "forbidden"]),
        ("review-content", json!({}), "error", ["-32602", "contentId is missing"]),
        ("draft-content", json!({"type": "Tusk"}), "error", ["-32602", "Task"]),
        ("find-contents", json!({}), "error", ["-32602", "Did you mean find-content"]),
    ];
    for (name, arguments, part, expected) in cases {
        let answer = bridge.rpc("prompts/get", json!({"name": name, "arguments": arguments})).await;
        assert!(expected.iter().all(|words| answer[part].to_string().contains(words)), "{answer}");
    }
}

#[tokio::test]
async fn paths_and_types_complete_within_the_roots() {
    let (bridge, own, _) = confined().await;
    let prompt = |name| json!({"type": "ref/prompt", "name": name});
    let resource = |uri| json!({"type": "ref/resource", "uri": uri});
    let partly = format!("{}/ta", own.path);
    let cases = [
        (prompt("review-content"), "contentId", "/Root/Content/", json!([own.path])),
        (prompt("review-content"), "contentId", &partly, json!([own.tasks])),
        (prompt("review-content"), "contentId", "/Root/IMS/", json!([])),
        (prompt("draft-content"), "type", "tas", json!(["Task", "TaskList"])),
        (resource("cms://content/{+path}"), "path", &partly[1..], json!([own.tasks[1..]])),
        (resource("cms://types/{name}"), "name", "MemoL", json!(["MemoList"])),
        (resource("cms://docs/{page}"), "page", "htt", json!(["http"])),
    ];
    for (of, name, typed, expected) in cases {
        let params = json!({"ref": of, "argument": {"name": name, "value": typed}});
        let answer = bridge.rpc("completion/complete", params).await;
        assert_eq!(answer["result"]["completion"]["values"], expected, "{typed}: {answer}");
    }
}

#[tokio::test]
async fn what_a_toolset_would_show_is_gone_with_it() {
    let bridge = Setup::new().set("toolsets", ["docs"]).start().await;
    assert_eq!(bridge.rpc("prompts/list", json!({})).await["result"]["prompts"], json!([]));
    let answer = read(&bridge, "cms://content/Root/Content").await;
    assert_eq!(answer["error"]["data"]["code"], "unknown_tool");
}

#[tokio::test]
async fn the_manual_is_the_docs_folder_and_is_searched_by_relevance() {
    let bridge = Setup::new().start().await;
    let contents = bridge.ok("get_doc", json!({})).await;
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap();
    let files = files.map(|file| file.unwrap().path());
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|it| it == "md")).collect();
    assert_eq!(column(&contents["pages"], "page").len(), files.len());
    for file in files {
        let page = bridge.ok("get_doc", json!({"page": file.file_stem().unwrap().to_str()})).await;
        assert_eq!(page["text"], std::fs::read_to_string(&file).unwrap(), "{file:?}");
    }
    for (query, page) in
        [("How do I connect Cursor?", "clients"), ("uploading symbolic links", "sync")]
    {
        let found = bridge.ok("search_docs", json!({"query": query})).await;
        assert_eq!(found["results"][0]["page"], page, "{found}");
    }
    assert_eq!(bridge.ok("search_docs", json!({"query": "xylophone"})).await["results"], json!([]));
    assert!(bridge.refused("not_found", "get_doc", json!({"page": "htp"})).await.contains("http"));
}
