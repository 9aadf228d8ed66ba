//! `import_rows`.

use serde_json::json;

use super::*;
use crate::support::{Backend, Setup, column};

on_both_backends!(rows_create_and_update_and_a_second_import_changes_nothing, a_bad_row_is_named);

async fn rows_create_and_update_and_a_second_import_changes_nothing(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let workspace = bridge.workspace().await;
    let list = &workspace.tasks;
    bridge.create(list, "Task", "a", json!({"DisplayName": "Old", "Description": "gone"})).await;
    bridge.create(list, "Task", "New", json!({"DisplayName": "Other"})).await;
    let sheet = "Tasks for March\r\n\r\ndisplayname;Due date;Description;Priority\r\n\
                 Old;01.03.2027;;\r\n;;;\r\nNew;25.03.2027;=SUM(A1);urgent\r\n";
    let file = format!("{}/tasks.csv", workspace.documents);
    bridge.ok("write_file", json!({"path": file, "text": sheet})).await;
    let import = json!({"file": file, "parent": list, "type": "task", "key": "DisplayName"});

    let done = bridge.ok("import_rows", import.clone()).await;
    assert_eq!(counts(&done), [2, 2, 0, 0, 0]);
    assert_eq!(values(&bridge, list, "name").await, ["a", "New", "New-2"]);
    assert_eq!(
        values(&bridge, list, "Description").await,
        [json!(null), json!(null), json!("=SUM(A1)")]
    );
    assert_eq!(values(&bridge, list, "DueDate").await[0], "2027-03-01T00:00:00Z");
    assert_eq!(counts(&bridge.ok("import_rows", import).await), [2, 0, 2, 0, 0]);

    bridge.ok("undo_change", json!({"changeId": done["changeId"]})).await;
    assert_eq!(values(&bridge, list, "Description").await, [json!("gone"), json!(null)]);
}

async fn a_bad_row_is_named(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let (list, other) = (bridge.workspace().await.tasks, bridge.workspace().await.tasks);
    let (own, foreign) = (
        bridge.create(&list, "Task", "a", json!({})).await,
        bridge.create(&other, "Task", "b", json!({})).await,
    );
    let (id, far) = (&own["id"], &foreign["id"]);
    for (csv, key, code, said) in [
        ("Name,Descripton\nx,y".to_owned(), "", "invalid_arguments", "did you mean Description?"),
        ("Name,TaskCompletion\nx,5\ny,many".to_owned(), "", "invalid_arguments", "row 3"),
        ("Name,AssignedTo\nx,nobody@example.com".to_owned(), "", "invalid_arguments", "AssignedTo"),
        ("Name\nx\nX".to_owned(), "Name", "invalid_arguments", "Row 2 has the same Name"),
        (
            "DisplayName\nCafé\nCafe\u{301}".to_owned(),
            "DisplayName",
            "invalid_arguments",
            "the same",
        ),
        ("Name\nx".to_owned(), "Status", "invalid_arguments", "no column Status"),
        ("Name\na".to_owned(), "", "conflict", "set key to Name"),
        (format!("id,Description\n{far},x"), "", "invalid_arguments", "which is not below"),
        (format!("id,revision,Description\n{id},old,x"), "", "stale_revision", "row 2"),
    ] {
        let import = json!({"csv": csv, "parent": list, "type": "Task", "key": key});
        let detail = bridge.refused(code, "import_rows", import).await;
        assert!(detail.contains(said), "{csv}: {detail}");
    }
    let sheet = json!({"csv": "Title;My notes\nBook the hall;x", "parent": other, "type": "Task"});
    let detail = bridge.refused("invalid_arguments", "import_rows", sheet.clone()).await;
    assert!(detail.contains("\"My notes\"") && detail.contains("DisplayName"), "{detail}");
    let misspelt = with(sheet.clone(), json!({"columns": {"Title": "Heading"}}));
    assert!(bridge.refused("invalid_arguments", "import_rows", misspelt).await.contains("Heading"));
    let columns = json!({"columns": {"title": "DisplayName", "My notes": null}});
    bridge.ok("import_rows", with(sheet, columns)).await;
    assert_eq!(values(&bridge, &other, "displayName").await[1], "Book the hall");

    let unedited =
        json!({"csv": format!("id,revision,Name\n{id},old,a"), "parent": list, "type": "Task"});
    assert_eq!(counts(&bridge.ok("import_rows", unedited).await), [1, 0, 1, 0, 0]);
    assert_eq!(
        column(&bridge.ok("list_children", json!({"contentId": list})).await["items"], "name"),
        ["a"]
    );
}

#[tokio::test]
async fn a_row_builds_on_an_earlier_one_however_far_apart() {
    let bridge = Setup::new().start().await;
    let list = "/Root/Content/Team/Memos";
    let between: String = (0..450).map(|n| format!("m{n},\n")).collect();
    let csv = format!("Name,SeeAlso\nfirst,\n{between}last,{list}/first\n");
    confirmed(&bridge, "import_rows", json!({"csv": csv, "parent": list, "type": "Memo"})).await;
    let last = bridge.item(format!("{list}/last")).await;
    assert_eq!(column(&last["fields"]["SeeAlso"], "path"), [format!("{list}/first")]);

    let between: String = (0..450).map(|n| format!(",n{n}\n")).collect();
    let csv = format!("id,Name\n{},former\n{between},last\n", last["id"]);
    let plan = json!({"csv": csv, "parent": list, "type": "Memo", "dryRun": true});
    assert_eq!(counts(&bridge.ok("import_rows", plan).await), [452, 452, 0, 0, 0]);
}
