//! `replace_text`, and long texts in the journal.

use serde_json::{Value, json};

use super::*;
use crate::support::{Backend, Setup, column};

on_both_backends!(a_phrase_is_replaced_as_a_reader_sees_it_and_the_rest_is_named);

async fn a_phrase_is_replaced_as_a_reader_sees_it_and_the_rest_is_named(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let workspace = bridge.workspace().await;
    let html = r#"<p><a href="/Nimbus Pro">Nimbus&nbsp;Pro</a> and <b>Nim</b>bus Pro</p>"#;
    bridge
        .create(
            &workspace.tasks,
            "Task",
            "t",
            json!({"DisplayName": "Sell Nimbus Pro", "Description": html}),
        )
        .await;
    let utf16 = |text: &str| {
        [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let files: [(_, Vec<u8>, _); 5] = [
        ("a.txt", b"Nimbus Pro\r\n".into(), Some(b"R&D\r\n".into())),
        ("b.txt", utf16("Nimbus Pro é"), Some(utf16("R&D é"))),
        ("c.csv", b"M\xfcller,Nimbus Pro".into(), None),
        ("d.docx", crate::documents::word("Nimbus Pro"), None),
        ("Nimbus Pro.md", b"nothing".into(), None),
    ];
    let url = |name: &str| format!("/files{}/{}", workspace.documents, name.replace(' ', "%20"));
    for (name, bytes, _) in &files {
        assert_eq!(bridge.put(&url(name), bytes.clone()).await.status, 200);
    }
    let write =
        json!({"select": {"under": workspace.path}, "find": "Nimbus Pro", "replace": "R&D"});
    let done = confirmed(&bridge, "replace_text", write.clone()).await;
    assert_eq!(counts(&done), [8, 3, 5, 0, 5], "{done}");
    let skipped = done["skipped"].to_string();
    for said in ["inMarkup", "cannot be changed", "encoding", "d.docx", "name"] {
        assert!(skipped.contains(said), "{said}: {skipped}");
    }
    let task = async || {
        bridge.ok("get_content", json!({"contentId": format!("{}/t", workspace.tasks)})).await
    };
    assert_eq!(task().await["displayName"], "Sell R&D");
    assert_eq!(task().await["fields"]["Description"], html.replace("Nimbus&nbsp;Pro", "R&amp;D"));
    for (name, old, new) in &files {
        assert_eq!(bridge.get(&url(name)).await.body, new.as_ref().unwrap_or(old), "{name}");
    }

    let latin = confirmed(
        &bridge,
        "replace_text",
        with(write, json!({"encoding": "windows-1252", "fields": ["binary"]})),
    )
    .await;
    assert_eq!(bridge.get(&url("c.csv")).await.body, &b"M\xfcller,R&D"[..]);
    confirmed(&bridge, "undo_changes", json!({"changeIds": [done["changeId"], latin["changeId"]]}))
        .await;
    assert_eq!(task().await["fields"]["Description"], html);
    for (name, old, _) in &files {
        assert_eq!(bridge.get(&url(name)).await.body, old, "{name}");
    }
}

#[tokio::test]
async fn a_data_file_is_not_broken() {
    let bridge = Setup::new().start().await;
    let folder = bridge.workspace().await.documents;
    let files =
        [("a.json", r#"["Nimbus"]"#), ("b.svg", "<svg>Nimbus</svg>"), ("c.csv", "Nimbus,1")];
    for (name, text) in files {
        bridge.ok("write_file", json!({"path": format!("{folder}/{name}"), "text": text})).await;
    }
    for (replace, in_markup, skipped) in [
        ("R&D", false, &["b.svg"][..]),
        ("\"A\"", false, &["a.json", "b.svg", "c.csv"]),
        ("A, B", false, &["c.csv"]),
        ("R&amp;D", true, &[]),
    ] {
        let write = json!({"select": {"under": folder}, "find": "Nimbus", "replace": replace, "inMarkup": in_markup, "dryRun": true});
        let plan = bridge.ok("replace_text", write).await;
        let paths: Vec<_> = skipped.iter().map(|name| format!("{folder}/{name}")).collect();
        assert_eq!(crate::support::column(&plan["skipped"], "path"), paths);
        assert_eq!(plan["counts"]["changed"], 3 - skipped.len());
    }
}

#[tokio::test]
async fn the_odd_edit_stands_out_and_every_changed_character_can_be_read() {
    let bridge = Setup::new().start().await;
    let workspace = bridge.workspace().await;
    make_tasks(&bridge, &workspace.tasks, 30).await;
    let sheet = |name: &str, odd: usize| -> String {
        (0..400)
            .map(|n| format!("{name} {n},{},{}\n", if n == odd { 0 } else { 95 }, "w ".repeat(20)))
            .collect()
    };
    let path = format!("{}/prices.csv", workspace.documents);
    bridge.ok("write_file", json!({"path": path, "text": sheet("Nimbus", 400)})).await;
    let rename = |n| {
        let edits = json!([{"field": "Description", "find": "Nimbus", "replace": "Cirrus"}]);
        json!({"tool": "update_content", "arguments": {"contentId": format!("{}/t{n}", workspace.tasks), "edits": edits}})
    };
    let file = json!({"tool": "write_file", "arguments": {"path": path, "text": sheet("Cirrus", 200), "overwrite": true}});
    let steps: Vec<_> = (0..30).map(rename).chain([file]).collect();
    let change = bridge.ok("apply_changes", json!({"steps": steps})).await;
    let short = &change["results"][30]["diff"][0];
    assert_eq!((&short["shortened"], &short["places"]), (&json!(true), &json!(400)));

    let of_change = |more| with(json!({"changeId": change["changeId"]}), more);
    let report = bridge.ok("get_change", of_change(json!({"group": 2}))).await;
    assert_eq!(
        column(&report["edits"], "edit"),
        ["Nimbus → Cirrus in Description", "95 → 0, Nimbus → Cirrus in Binary"]
    );
    assert_eq!(
        (&report["edits"][0]["count"], column(&report["steps"], "path")),
        (&json!(30), vec![&*path])
    );
    let whole = bridge.ok("get_change", of_change(json!({"step": 30}))).await;
    let patch = text(&whole["steps"][0]["diff"][0]["patch"]);
    assert!(patch.contains("+Cirrus 200,0,") && patch.matches("@@ line").count() == 400);
}

#[tokio::test]
async fn a_small_edit_of_a_long_text_takes_little_room_and_is_undone_after_a_restart() {
    let mut bridge = Setup::new().start().await;
    let list = bridge.workspace().await.tasks;
    let long = format!("{0}a{0}", "x".repeat(500_000));
    let task = bridge.create(&list, "Task", "t", json!({"Description": long})).await;
    let edits = json!([{"field": "Description", "find": "a", "replace": "b"}]);
    let change =
        bridge.ok("update_content", json!({"contentId": task["id"], "edits": edits})).await;
    let journal = rusqlite::Connection::open(bridge.setup.data_dir().join("journal.db")).unwrap();
    let size =
        "SELECT SUM(length(head) + length(ops) + length(diff)) FROM steps WHERE change_id = ?";
    assert!(
        journal.query_row(size, [text(&change["changeId"])], |row| row.get::<_, i64>(0)).unwrap()
            < 5000
    );

    bridge.restart().await;
    bridge.ok("undo_change", json!({"changeId": change["changeId"]})).await;
    let read: Value =
        bridge.ok("get_content", json!({"contentId": task["id"], "maxChars": 2_000_000})).await;
    assert!(read["fields"]["Description"] == long);
}
