use serde_json::json;

use super::{names, word};
use crate::support::{Setup, text};

#[tokio::test]
async fn a_document_past_a_limit_is_named_and_the_server_goes_on() {
    let long = word(&"a*".repeat(20_000));
    for setting in ["document_bytes", "document_seconds", "document_memory_bytes"] {
        let bridge = Setup::new().set(&format!("limits.{setting}"), 0).start().await;
        let documents = bridge.workspace().await.documents;
        let path = format!("{documents}/long.docx");
        bridge.store(&path, long.clone()).await;
        bridge.store(&format!("{documents}/a.txt"), "a").await;
        let detail = bridge.refused("too_large", "read_file", json!({"contentId": path})).await;
        assert!(detail.contains("long.docx") && detail.contains(setting), "{detail}");
        let found = bridge.ok("find_text", json!({"find": "a", "under": documents})).await;
        assert!(names(&found["matches"]).contains(&"a.txt"));
        assert!(text(&found["skipped"][0]["reason"]).contains(setting), "{found}");
    }
}

#[tokio::test]
async fn a_document_that_overflows_the_parsers_stack_ends_only_the_parser() {
    let bridge = Setup::new().start().await;
    let path = format!("{}/deep.docx", bridge.workspace().await.documents);
    let nested = format!("</w:t>{}{}<w:t>", "<w:r>".repeat(300_000), "</w:r>".repeat(300_000));
    bridge.store(&path, word(&nested)).await;
    let detail = bridge.refused("unsupported", "read_file", json!({"contentId": path})).await;
    assert!(detail.contains("deep.docx"), "{detail}");
    bridge.store(&path, word("flat")).await;
    assert_eq!(bridge.read_text(&path).await, "flat\n");
}
