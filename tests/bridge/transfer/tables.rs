//! `export` and `import` with a table.

use std::fs;

use serde_json::{Value, json};

use super::{changes, summary, undo};
use crate::{
    support::Backend,
    tools::{ADMIN, start},
};

on_both_backends!(
    an_export_that_is_imported_unedited_changes_nothing,
    only_edited_cells_are_written_and_a_stale_row_is_refused,
);

async fn an_export_that_is_imported_unedited_changes_nothing(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let texts =
        ["=SUM(A1)", "007", " padded ", "a\r\nb\n", "  ", "#N/A", "'=x", "1,5", "true", "e\u{301}"];
    for (index, text) in texts.iter().enumerate() {
        let fields = json!({
            "DisplayName": if text.trim().is_empty() { "-" } else { text },
            "Description": text,
            "DueDate": "2027-03-01T09:30:00.1234567Z",
            "StartDate": "1800-01-01",
            "AssignedTo": [ADMIN],
            "Priority": "1",
        });
        bridge.create(&workspace.tasks, "Task", &format!("0{index}e\u{301}"), fields).await;
    }
    bridge.write_text(&format!("{}/a.txt", workspace.documents), "a").await;
    let (setup, before) = (&bridge.setup, changes(&bridge).await);
    for file in ["all.csv", "all.XLSX", "all.jsonl"] {
        for (place, more, rows) in
            [(&workspace.path, &[][..], 13), (&workspace.tasks, &["--type", "task"], 10)]
        {
            let exported = setup.run(&[&["export", place, file], more].concat()).await;
            assert_eq!(exported.success(), format!("{rows} exported\n"));
            let imported = setup.run(&[&["import", file, place], more].concat()).await;
            assert_eq!(
                imported.success(),
                format!("0 changed, {rows} unchanged, 0 failed\n"),
                "{file}"
            );
        }
    }
    assert_eq!(changes(&bridge).await, before);
    let csv = fs::read_to_string(setup.folder().join("all.csv")).unwrap();
    assert!(
        csv.starts_with("\u{feff}id,revision,Name,DisplayName,")
            && csv.contains(r#","'=SUM(A1)","#),
        "{csv}"
    );
}

async fn only_edited_cells_are_written_and_a_stale_row_is_refused(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, tasks) = (&bridge.setup, workspace.tasks.as_str());
    let rows: String =
        (0..150).map(|n| format!("t{n};Task {n};25.03.2027;{}\n", n % 3 + 1)).collect();
    setup.write("new.csv", format!("Our tasks\nname;Display name;DueDate;Priority\n{rows}"));
    let loaded = setup.run(&["import", "new.csv", tasks, "--json"]).await.json();
    assert_eq!(loaded["counts"]["changed"], 150);

    let urgent = r#"[{"field": "Priority", "op": "eq", "value": 1}]"#;
    let export =
        ["export", tasks, "some.jsonl", "--where", urgent, "--columns", "displayname,Description"];
    assert_eq!(setup.run(&export).await.success(), "50 exported\n");
    let lines = fs::read_to_string(setup.folder().join("some.jsonl")).unwrap();
    let mut rows: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows[0].as_object().unwrap().len(), 4);
    rows[..2].iter_mut().for_each(|row| row["Description"] = "edited".into());
    for row in &rows[1..3] {
        bridge.set(&row["id"], json!({"TaskCompletion": 5})).await;
    }
    setup.write("some.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());

    let import = ["import", "some.jsonl", tasks, "--errors", "refused.csv"];
    let refused = setup.run(&import).await;
    assert!(
        refused.failure().contains("failed: row 2:")
            && refused.stderr.contains("nothing was written")
    );
    assert!(bridge.item(&rows[0]["id"]).await["fields"]["Description"].is_null());
    let errors = fs::read_to_string(setup.folder().join("refused.csv")).unwrap();
    assert!(
        errors.lines().count() == 2
            && errors.contains("\"edited\"")
            && errors.contains("has changed since"),
        "{errors}"
    );

    let partial = setup.run(&[&import[..], &["--skip-errors"]].concat()).await;
    assert_eq!((partial.code, summary(&partial)), (Some(1), "1 changed, 48 unchanged, 1 failed"));
    let change = bridge.ok("list_changes", json!({})).await["items"][0].take();
    let steps =
        bridge.ok("get_change", json!({"changeId": change["changeId"]})).await["steps"].take();
    assert_eq!(
        steps[0]["diff"],
        json!([{"field": "Description", "before": null, "after": "edited"}])
    );
    undo(&bridge, &change).await;
}

#[tokio::test]
async fn bad_input_is_named_before_anything_is_written() {
    let (bridge, workspace) = start(Backend::Embedded).await;
    let (setup, before) = (&bridge.setup, changes(&bridge).await);
    for (table, more, named) in [
        ("Name,Colour\na,red\n", &[][..], "\"Colour\""),
        ("DisplayName\na\nA\n", &["--key", "DisplayName"], "row 3: Row 2 has the same"),
        ("Name,AssignedTo\na,\nb,/Root/IMS/nobody\n", &[], "row 3: AssignedTo"),
        ("Name\na\n", &["--errors", "bad.csv"], "the table itself"),
        ("Name\na\n", &["--read-only"], "read-only"),
    ] {
        setup.write("bad.csv", table);
        let output = setup.run(&[&["import", "bad.csv", &workspace.tasks], more].concat()).await;
        assert!(output.failure().contains(named), "{output:?}");
    }
    assert!(setup.run(&["import", "bad.csv", &workspace.path]).await.failure().contains("--type"));
    assert_eq!(changes(&bridge).await, before);

    bridge
        .create(&workspace.tasks, "Task", "long", json!({"Description": "x".repeat(40_000)}))
        .await;
    let kept = setup.write("kept.xlsx", "an earlier export");
    for (file, more, named) in [
        ("kept.xlsx", &[][..], "Tasks/long: Description has over 32767"),
        ("kept.xlsx", &["--columns", "Titel"], "no field Titel"),
        ("kept.xlsx", &["--where", "[{\"field\": 1}]"], "where"),
        ("old.xls", &[], ".xlsx"),
    ] {
        let output = setup.run(&[&["export", &workspace.tasks, file], more].concat()).await;
        assert!(output.failure().contains(named), "{output:?}");
    }
    assert_eq!(fs::read(kept).unwrap(), b"an earlier export");
    assert!(setup.run(&["export", "/Root/IMS", "users.csv"]).await.failure().contains("roots"));
}

#[tokio::test]
async fn a_field_that_is_called_revision_keeps_its_values() {
    let setup = crate::support::Setup::new();
    let types =
        "[types.Drawing]\nallowed_in = ['Workspace']\nfields.Revision = { kind = 'short_text' }";
    let file = setup.write("types.toml", types);
    let (setup, team) = (setup.set("embedded.types_file", file), "/Root/Content/Team");
    setup.write("in.csv", "Name,Revision\nd1,B\n");
    setup.run(&["import", "in.csv", team, "--type", "Drawing"]).await.success();
    let drawing = setup.call("get_content", json!({"contentId": format!("{team}/d1")})).await;
    assert_eq!(drawing.unwrap()["fields"]["Revision"], "B");
    setup.run(&["export", team, "out.csv", "--type", "Drawing"]).await.success();
    let again = setup.run(&["import", "out.csv", team, "--type", "Drawing", "--json"]).await.json();
    assert_eq!(again["counts"]["unchanged"], 1, "{again}");
}
