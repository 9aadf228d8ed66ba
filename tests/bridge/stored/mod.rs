//! Data folders that releases have written. Each must open, whole, in every later one, so a folder
//! here is never changed: a new format gets a new folder.

use std::path::Path;

use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::support::{Setup, column, text};

/// Each folder has the sample content after one write of each kind, with their journal and an
/// installed pack.
#[tokio::test]
async fn every_format_opens_and_its_changes_can_be_undone() {
    for format in ["format-1", "format-2"] {
        check(with_copy_of(format)).await;
    }
}

/// The folder has the sample content after one upload, of `site/a.txt`.
#[tokio::test]
async fn an_upload_knows_what_an_earlier_release_has_uploaded() {
    let (setup, site) = (with_copy_of("uploads-1"), "/Root/Content/Team/Docs/site");
    let edit = json!({"path": format!("{site}/a.txt"), "text": "theirs", "overwrite": true});
    setup.call("write_file", edit).await.unwrap();
    setup.write("site/a.txt", "ours");
    let output = setup.run(&["upload", "site", site, "--overwrite"]).await;
    assert!(output.failure().contains("was edited in the CMS since the last upload"), "{output:?}");
}

mod postgres {
    use super::*;

    /// The stored journal is moved, row by row, into the tables that format 1 had on PostgreSQL.
    #[tokio::test]
    #[ignore = "needs POSTGRES_URL"]
    async fn format_1_opens_and_its_changes_can_be_undone() {
        let (setup, name) = (with_copy_of("format-1"), crate::support::unique("journal"));
        let mut url = url::Url::parse(&std::env::var("POSTGRES_URL").unwrap()).unwrap();
        let mut server = PgConnection::connect(url.as_str()).await.unwrap();
        server.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
        url.set_path(&name);
        let mut script =
            include_str!("../../../change-engine/migrations/postgres/0001_journal.sql").to_owned();
        script +=
            "CREATE TABLE _sqlx_migrations (version BIGINT PRIMARY KEY, description TEXT NOT NULL,
            installed_on TIMESTAMPTZ NOT NULL DEFAULT now(), success BOOLEAN NOT NULL,
            checksum BYTEA NOT NULL, execution_time BIGINT NOT NULL);
            INSERT INTO _sqlx_migrations VALUES (1, 'journal', now(), TRUE, '', 0);";
        let journal = rusqlite::Connection::open(setup.data_dir().join("journal.db")).unwrap();
        for table in ["changes", "tallies", "entries", "blobs", "receipts"] {
            let mut select = journal.prepare(&format!("SELECT * FROM {table}")).unwrap();
            let (columns, mut rows) = (select.column_count(), select.raw_query());
            while let Some(row) = rows.next().unwrap() {
                let values: Vec<_> = (0..columns).map(|at| literal(row.get_unwrap(at))).collect();
                script += &format!("INSERT INTO {table} VALUES ({});", values.join(", "));
            }
        }
        PgConnection::connect(url.as_str())
            .await
            .unwrap()
            .execute(AssertSqlSafe(script))
            .await
            .unwrap();
        check(setup.set("journal.url", url.as_str())).await;
    }

    fn literal(value: rusqlite::types::Value) -> String {
        use rusqlite::types::Value::*;
        match value {
            Integer(number) => number.to_string(),
            Text(text) => format!("'{}'", text.replace('\'', "''")),
            Blob(bytes) => {
                bytes.iter().fold("'\\x".to_owned(), |hex, byte| format!("{hex}{byte:02x}")) + "'"
            }
            other => panic!("the journal stores no {other:?}"),
        }
    }
}

fn with_copy_of(format: &str) -> Setup {
    let toolsets = ["content", "versions", "changes", "users", "packs"];
    let setup = Setup::new()
        .set("local.role", "admin")
        .set("toolsets", toolsets)
        .set("journal.retention_days", 36_500);
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bridge/stored").join(format);
    for file in walkdir::WalkDir::new(&stored)
        .into_iter()
        .map(Result::unwrap)
        .filter(|file| file.path().is_file())
    {
        let name = file.path().strip_prefix(&stored).unwrap().display();
        setup.write(&format!("data/{name}"), std::fs::read(file.path()).unwrap());
    }
    setup
}

async fn check(setup: Setup) {
    let bridge = setup.start().await;
    let (task, file) = ("/Root/Content/Team/Tasks/kept", "/Root/Content/Team/Docs/kept.txt");
    assert_eq!(bridge.read_text(file).await, "new");
    assert_eq!(bridge.names("search_content", json!({"text": "heirloom"})).await, ["kept"]);
    let installed = bridge.ok("list_installed", json!({})).await;
    assert_eq!(column(&installed["packs"], "name"), ["style-guide"]);

    let changes = bridge.ok("list_changes", json!({})).await["items"].take();
    let first = json!({"parent": "/Root/Content/Team/Tasks", "type": "Task", "name": "kept",
                       "fields": {"Description": "heirloom"}, "idempotencyKey": "first"});
    assert_eq!(bridge.ok("create_content", first).await["changeId"], changes[3]["changeId"]);
    assert_eq!(
        column(&changes, "tool"),
        ["apply_changes", "write_file", "write_file", "create_content"]
    );
    assert_eq!(bridge.undo(&changes[0]).await["results"].as_array().unwrap().len(), 12);
    bridge.undo(&changes[1]).await;
    assert_eq!(bridge.read_text(file).await, "old");
    assert_eq!(
        bridge.item(task).await["fields"],
        json!({"Description": "heirloom", "TaskCompletion": 0})
    );
    for change in [&changes[2], &changes[3]] {
        let path = bridge.undo(change).await["results"][0]["item"]["path"].take();
        bridge.refused("not_found", "get_content", json!({"contentId": text(&path)})).await;
    }
}

#[tokio::test]
async fn the_documents_of_format_1_are_indexed() {
    let setup = with_copy_of("format-1");
    let repository = rusqlite::Connection::open(setup.data_dir().join("repository.db")).unwrap();
    let (file, word) = ("/Root/Content/Team/Docs/faq.txt", crate::documents::word("An antique"));
    let blob = "SELECT v.blob FROM items i JOIN versions v ON v.id = i.latest WHERE i.path = ?2";
    for sql in ["UPDATE versions SET size = length(?1)", "UPDATE chunks SET bytes = ?1"] {
        let sql = format!("{sql} WHERE blob = ({blob})");
        assert_eq!(repository.execute(&sql, (&word, file)), Ok(1));
    }
    drop(repository);
    let bridge = setup.start().await;
    assert_eq!(bridge.names("search_content", json!({"text": "antique"})).await, ["faq.txt"]);
}
