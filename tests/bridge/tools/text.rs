//! Files, long text, and finding a string in both.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{start, start_with, with};
use crate::support::{Api, Backend, Setup, text};

on_both_backends!(
    the_mime_type_follows_the_name,
    a_product_is_renamed_across_tasks_and_files,
    bytes_come_back_exactly_in_windows_of_any_length,
    long_text_is_never_cut_where_it_could_be_written_back,
    a_file_is_replaced_only_when_asked,
    replacing_what_undo_cannot_keep_is_destroying,
    on_mcp_an_image_is_known_by_its_bytes,
);

/// Every match, as "name field count", read one to a page.
async fn matches(bridge: &Api, mut arguments: Value) -> (Vec<String>, Vec<Value>) {
    let mut found = Vec::new();
    arguments["limit"] = json!(1);
    loop {
        let page = bridge.ok("find_text", arguments.clone()).await;
        found.extend(page["matches"].as_array().unwrap().clone());
        let Some(cursor) = page.get("nextCursor") else { break };
        arguments["cursor"] = cursor.clone();
    }
    let line = |one: &Value| {
        format!(
            "{} {} {}",
            text(&one["path"]).rsplit('/').next().unwrap(),
            text(&one["field"]),
            one["count"]
        )
    };
    (found.iter().map(line).collect(), found)
}

async fn a_product_is_renamed_across_tasks_and_files(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let fields =
        json!({"DisplayName": "Ship Nimbus", "Description": "<b>Nimbus</b>&nbsp;and MyNimbus2"});
    bridge.create(&workspace.tasks, "Task", "t1", fields).await;
    bridge.create(&workspace.tasks, "Task", "t2", json!({"Description": "nimbus"})).await;
    let csv = format!("{}/a.csv", workspace.documents);
    bridge.write_text(&csv, "\u{feff}name\r\nNimbus\r\n").await;
    bridge.write_text(&format!("{}/b.json", workspace.documents), r#"{"é": "Nimbus"}"#).await;

    let find = json!({"find": "Nimbus", "under": workspace.path});
    let (lines, found) = matches(&bridge, find.clone()).await;
    assert_eq!(
        lines,
        ["t1 Description 2", "t1 DisplayName 1", "a.csv Binary 1", "b.json Binary 1"]
    );
    assert_eq!(found[3]["excerpt"], r#"{"é": "Nimbus"}"#);
    let loose = with(find.clone(), json!({"ignoreCase": true, "type": "Task"}));
    assert_eq!(
        matches(&bridge, loose).await.0,
        ["t1 Description 2", "t1 DisplayName 1", "t2 Description 1"]
    );

    let step = |one: &Value| {
        let edit = json!({"find": "Nimbus", "replace": "Cirrus", "all": true});
        match text(&one["field"]) {
            "Binary" => {
                json!({"tool": "write_file", "arguments": {"path": one["path"], "edits": [edit]}})
            }
            field => json!({"tool": "update_content",
                            "arguments": {"contentId": one["id"], "edits": [with(edit, json!({"field": field}))]}}),
        }
    };
    let batch = json!({"steps": found.iter().map(step).collect::<Vec<_>>()});
    let preview = bridge.ok("apply_changes", with(batch.clone(), json!({"dryRun": true}))).await;
    assert!(text(&preview["results"][2]["diff"][0]["patch"]).contains("+Cirrus"));
    assert_eq!(matches(&bridge, find.clone()).await.0, lines);
    bridge.ok("apply_changes", batch).await;
    assert_eq!(matches(&bridge, find).await.0, [""; 0]);
    assert_eq!(bridge.read_text(&csv).await, "\u{feff}name\r\nCirrus\r\n");
}

async fn bytes_come_back_exactly_in_windows_of_any_length(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let binary: Vec<u8> = (0..=255).collect();
    let files: [(&str, &[u8], &str); 4] = [
        ("empty.txt", b"", "text"),
        ("Árvíz (1).md", "\u{feff}a🙂é\r\n2027-03-01T00:00:00Z".as_bytes(), "text"),
        ("all.bin", &binary, "base64"),
        ("latin.txt", b"caf\xe9", "base64"),
    ];
    for (name, bytes, form) in files {
        let path = format!("{}/{name}", workspace.documents);
        let write =
            bridge.ok("write_file", json!({"path": path, "base64": STANDARD.encode(bytes)})).await;
        assert_eq!(
            (text(&write["item"]["name"]), &write["item"]["size"]),
            (name, &json!(bytes.len()))
        );
        let length = if form == "text" { 3 } else { 100 };
        let (mut read, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            let wanted = (name == "latin.txt").then_some("bytes");
            let window =
                json!({"contentId": path, "offset": offset, "length": length, "as": wanted});
            let window = bridge.ok("read_file", window).await;
            let part = text(&window[form]);
            read.extend(if form == "text" {
                part.as_bytes().to_vec()
            } else {
                STANDARD.decode(part).unwrap()
            });
            offset = window["nextOffset"].clone();
        }
        assert_eq!(read, bytes);
    }
    bridge
        .refused("invalid_arguments", "read_file", json!({"contentId": workspace.documents}))
        .await;
}

async fn long_text_is_never_cut_where_it_could_be_written_back(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let long = format!("{}end", "é🙂 ".repeat(7000));
    let task = bridge.create(&workspace.tasks, "Task", "t1", json!({"Description": long})).await;
    assert_eq!(
        (task["fields"].get("Description"), &task["longFields"]["Description"]["length"]),
        (None, &json!(21_003))
    );
    let whole =
        bridge.ok("get_content", json!({"contentId": task["id"], "maxChars": 21_003})).await;
    assert_eq!(whole["fields"]["Description"], long);

    let field = json!({"contentId": task["id"], "field": "description"});
    let first = bridge.ok("read_file", field.clone()).await;
    let rest = bridge.ok("read_file", with(field, json!({"offset": first["nextOffset"]}))).await;
    assert_eq!((&first["nextOffset"], rest.get("nextOffset")), (&json!(20_000), None));
    assert_eq!(format!("{}{}", text(&first["text"]), text(&rest["text"])), long);

    let edit = json!({"contentId": task["id"], "edits": [{"field": "Description", "find": "end", "replace": "END"}]});
    let patch = bridge.ok("update_content", edit).await["diff"][0]["patch"].take();
    assert!(text(&patch).ends_with("-end\n+END\n") && text(&patch).len() < 200, "{patch}");
}

async fn a_file_is_replaced_only_when_asked(backend: Backend) {
    let (bridge, workspace) = start_with(Setup::on(backend).set("limits.file_bytes", 10)).await;
    let path = format!("{}/q-1.txt", workspace.documents);
    let first = bridge.write_text(&path, "old").await;
    assert_eq!(first["diff"][1], json!({"field": "Binary", "patch": "@@ line 1 @@\n+old\n"}));
    for (code, arguments) in [
        ("conflict", json!({"text": "new"})),
        (
            "invalid_arguments",
            json!({"path": path.replace("q-1", "q+1"), "text": "new", "overwrite": true}),
        ),
        ("invalid_arguments", json!({"base64": "not base64!", "overwrite": true})),
        ("invalid_arguments", json!({"text": "a", "base64": "YQ==", "overwrite": true})),
        ("invalid_arguments", json!({"overwrite": true})),
        ("too_large", json!({"text": "eleven bytes", "overwrite": true})),
        ("stale_revision", json!({"text": "new", "overwrite": true, "expectedRevision": "0"})),
        ("conflict", json!({"path": workspace.documents, "text": "new", "overwrite": true})),
        ("not_found", json!({"path": format!("{}/no/a.txt", workspace.documents), "text": "new"})),
    ] {
        bridge.refused(code, "write_file", with(json!({"path": path}), arguments)).await;
    }
    assert_eq!(bridge.write_text(&path, "old").await["item"], first["item"]);
    assert_eq!(bridge.write_text(&path, "").await["item"]["size"], 0);
}

async fn replacing_what_undo_cannot_keep_is_destroying(backend: Backend) {
    let (bridge, workspace) = start_with(Setup::on(backend).set("limits.undo_file_bytes", 3)).await;
    let plain = format!("{}/a.txt", workspace.documents);
    let file = bridge.write_text(&plain, "large").await["item"].take();
    let replace = json!({"path": plain, "text": "other", "overwrite": true});
    bridge.refused("conflict", "write_file", replace.clone()).await;
    let destroy = with(replace, json!({"permanent": true, "expectedRevision": file["revision"]}));
    assert_eq!(bridge.ok("write_file", destroy).await["undoable"], false);

    let versioned = format!("{}/a.txt", bridge.strict_library(&workspace).await);
    bridge.write_text(&versioned, "large").await;
    bridge.undo(&bridge.write_text(&versioned, "other").await).await;
    assert_eq!(bridge.read_text(&versioned).await, "large");
}

async fn on_mcp_an_image_is_known_by_its_bytes(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    for (name, base64, is_image) in
        [("a.png", png, true), ("b.dat", png, true), ("c.jpg", "dGV4dA==", false)]
    {
        let path = format!("{}/{name}", workspace.documents);
        bridge.ok("write_file", json!({"path": path, "base64": base64})).await;
        let call = json!({"name": "read_file", "arguments": {"contentId": path}});
        let result = bridge.rpc("tools/call", call).await["result"].take();
        let image = json!({"type": "image", "data": png, "mimeType": "image/png"});
        assert_eq!(result["content"].get(1), is_image.then_some(&image), "{name}");
        assert_eq!(result["structuredContent"].get("base64"), None);
    }
    let over_rest = bridge
        .ok("read_file", json!({"contentId": format!("{}/a.png", workspace.documents)}))
        .await;
    assert_eq!(over_rest["base64"], png);
}

async fn the_mime_type_follows_the_name(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let file =
        bridge.write_text(&format!("{}/a.md", workspace.documents), "a").await["item"].take();
    let read = json!({"contentId": file["id"]});
    assert_eq!(bridge.ok("read_file", read.clone()).await["mimeType"], "text/markdown");
    bridge.ok("update_content", json!({"contentId": file["id"], "name": "a.html"})).await;
    assert_eq!(bridge.ok("read_file", read).await["mimeType"], "text/html");
}
