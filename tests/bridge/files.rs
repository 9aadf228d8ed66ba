//! `GET` and `PUT /files`.

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Backend, Setup, send};

on_both_backends!(
    bytes_come_back_exactly,
    nothing_is_replaced_unless_asked,
    an_upload_that_is_cut_off_changes_nothing,
);

async fn bytes_come_back_exactly(backend: Backend) {
    let bridge = Setup::on(backend).set("limits.body_bytes", 1000).start().await;
    let folder = bridge.workspace().await.documents;
    let large: Vec<u8> = (0..3_000_000_u32).map(|index| (index % 251) as u8).collect();
    let files = [
        ("empty.txt", Vec::new()),
        ("Árvíz tűrő (1).txt", "\u{feff}a\r\nb\r\n".into()),
        ("large.bin", large),
    ];
    for (name, bytes) in files {
        let path = format!("/files{folder}/{name}");
        let item = &bridge.put(&path, bytes.clone()).await.json()["item"];
        assert_eq!((&item["name"], &item["size"]), (&json!(name), &json!(bytes.len())));
        let download = bridge.get(&path).await;
        assert_eq!(download.header("content-length"), bytes.len().to_string());
        assert!(download.body == bytes, "{name}");
    }
}

async fn nothing_is_replaced_unless_asked(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let path = format!("/files{}/a.txt", bridge.workspace().await.documents);
    bridge.put(&path, "old").await;
    let put = async |query: &str| bridge.put(&format!("{path}?{query}"), "new").await;

    put("").await.refusal(409, "conflict");
    put("overwrite=true&expectedRevision=0123").await.refusal(409, "stale_revision");
    assert_eq!(put("overwrite=true&dryRun=true").await.json()["dryRun"], true);
    for slip in
        ["dryrun=true", "dryRun", "dryRun=maybe", "dryRun=true&dryRun=false", "path=/Root/x"]
    {
        put(&format!("overwrite=true&{slip}")).await.refusal(400, "invalid_arguments");
    }
    assert_eq!(bridge.get(&path).await.text(), "old");

    let replace = async || {
        let request = bridge.request(Method::PUT, &format!("{path}?overwrite=true"));
        send(request.header("idempotency-key", "k").body("new")).await.json()
    };
    let first = replace().await;
    assert!(first["changeId"].is_string(), "{first}");
    assert_eq!(replace().await, first);
    assert_eq!(bridge.get(&path).await.text(), "new");
}

async fn an_upload_that_is_cut_off_changes_nothing(backend: Backend) {
    let bridge = Setup::on(backend).start().await;
    let folder = bridge.workspace().await.documents;
    bridge.put(&format!("/files{folder}/old.txt"), "whole").await;
    let starts =
        ["Content-Length: 100\r\n\r\nhalf", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"];
    for name in ["old.txt", "new.txt"] {
        for start in starts {
            let head =
                format!("PUT /files{folder}/{name}?overwrite=true HTTP/1.1\r\nHost: localhost");
            let mut stream = bridge.connect(&format!("{head}\r\n{start}")).await;
            stream.shutdown().await.unwrap();
            stream.read_to_end(&mut Vec::new()).await.ok();
        }
    }
    // A stop waits for any write that has begun.
    let mut bridge = bridge;
    bridge.restart().await;
    assert_eq!(bridge.get(&format!("/files{folder}/old.txt")).await.text(), "whole");
    assert_eq!(bridge.ok("list_children", json!({"contentId": folder})).await["total"], 1);
}

#[tokio::test]
async fn no_browser_runs_a_file() {
    let bridge = Setup::new().start().await;
    let path = format!("/files{}/é.html", bridge.workspace().await.documents);
    bridge.put(&path, "<script>alert(1)</script>").await;
    let file = bridge.get(&path).await;
    let disposition = "attachment; filename=\"_.html\"; filename*=UTF-8''%C3%A9.html";
    assert_eq!(file.header("content-disposition"), disposition);
    assert_eq!(file.header("x-content-type-options"), "nosniff");
    assert!(file.header("content-security-policy").starts_with("sandbox"));
}

#[tokio::test]
async fn an_earlier_version_can_be_downloaded() {
    let bridge = Setup::new().start().await;
    let folder = bridge.workspace().await.documents;
    let versioned = json!({"contentId": folder, "fields": {"InheritableVersioningMode": "2"}});
    bridge.ok("update_content", versioned).await;
    let path = format!("/files{folder}/a.txt");
    bridge.put(&path, "first").await;
    bridge.put(&format!("{path}?overwrite=true"), "second").await;
    assert_eq!(bridge.get(&format!("{path}?version=1.0")).await.text(), "first");
    bridge.get(&format!("{path}?version=9.0")).await.refusal(404, "not_found");
}

#[tokio::test]
async fn what_is_not_one_whole_file_is_refused() {
    let bridge = Setup::new().set("limits.file_bytes", 10).start().await;
    let folder = bridge.workspace().await.documents;
    let path = format!("/files{folder}/a.txt");
    assert!(
        bridge.put(&path, "12345678901").await.refusal(413, "too_large").contains("file_bytes")
    );
    let headers = [
        ("content-range", "bytes 0-1/9"),
        ("content-encoding", "gzip"),
        ("content-type", "multipart/form-data; boundary=x"),
    ];
    for (name, value) in headers {
        let request = bridge.request(Method::PUT, &path).header(name, value).body("ab");
        send(request).await.refusal(400, "invalid_arguments");
    }
    for name in ["q+1.txt", "q%231.txt", "%FF.txt", "folder/", "a.txt%20"] {
        bridge.put(&format!("/files{folder}/{name}"), "a").await.refusal(400, "invalid_arguments");
    }
    assert_eq!(bridge.ok("list_children", json!({"contentId": folder})).await["total"], 0);
    bridge.get(&path).await.refusal(404, "not_found");
    bridge.get(&format!("/files{folder}")).await.refusal(400, "invalid_arguments");
}
