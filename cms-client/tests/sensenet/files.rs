//! Uploads and downloads.

use cms_client::{Blob, Content, Digest, ErrorKind::*, Files, Select};
use serde_json::json;
use wiremock::ResponseTemplate;

use crate::{stand_in::*, support::*};

const UPLOAD: &str = "POST /Root('Content')/Upload";
const BYTES: &str = "GET /binaryhandler.ashx";
const GET: &str = "GET /content(9)";
const TOKEN: &str = "9*token*True*True";

fn file() -> serde_json::Value {
    row(9, "File", "a.txt", json!({"Size": 3.0, "Name": "a.txt"}))
}

fn large() -> Blob {
    Blob::from(vec![b'x'; (16 << 20) + 1])
}

fn uploaded() -> ResponseTemplate {
    ok(json!({"Id": 9}))
}

fn has_part(asked: &Asked, name: &str, value: &str) -> bool {
    asked.text().contains(&format!("name=\"{name}\"\r\n\r\n{value}\r\n"))
}

#[tokio::test]
async fn a_small_file_goes_as_one_file_part_and_cannot_land_on_another() {
    let (stand_in, bytes) = (StandIn::start().await, Blob::from(b"a\r\n".to_vec()));
    stand_in.on(UPLOAD, uploaded()).await;
    stand_in.on(GET, one(file())).await;
    let cms = &stand_in.cms;
    let made = cms
        .create_file(&cms_client::NewItem::new(&path("/Root/Content/a.txt"), "File"), &bytes)
        .await
        .unwrap();
    cms.replace_file(&made, &bytes).await.unwrap();
    assert_eq!(
        kind(
            cms.create_file(
                &cms_client::NewItem::new(&path("/Root/Content/a--.txt"), "File"),
                &bytes
            )
            .await
        ),
        Invalid
    );

    let [create, _, replace, _] = &stand_in.asked().await[..] else { panic!("other requests") };
    assert!(
        create.text().contains("filename=\"a.txt\"\r\nContent-Type: text/plain\r\n\r\na\r\n\r\n--")
    );
    assert!(has_part(create, "Overwrite", "false") && has_part(create, "ContentType", "File"));
    assert!(has_part(replace, "ContentId", "9") && has_part(replace, "ContentType", "-"));
}

#[tokio::test]
async fn a_large_file_goes_in_pieces_without_gaps() {
    let stand_in = StandIn::start().await;
    stand_in.once(UPLOAD, status(200).set_body_string(TOKEN)).await;
    stand_in.on(UPLOAD, uploaded()).await;
    stand_in.on(GET, one(file())).await;
    stand_in
        .cms
        .create_file(&cms_client::NewItem::new(&path("/Root/Content/a.txt"), "File"), &large())
        .await
        .unwrap();
    let asked = stand_in.asked().await;
    assert_eq!(asked[0].json()["Overwrite"], false);
    let ranges: Vec<_> =
        asked.iter().filter_map(|asked| asked.0.headers.get("content-range")).collect();
    let expected = ["0-8388607", "8388608-16777215", "16777216-16777216"];
    assert_eq!(ranges, expected.map(|range| format!("bytes {range}/16777217")).each_ref());
    assert!(has_part(&asked[3], "ChunkToken", TOKEN));
}

#[tokio::test]
async fn after_a_failed_piece_none_follows_and_the_upload_is_taken_back() {
    let stand_in = StandIn::start().await;
    for (saving_state, action, answer, expected) in [
        ("1", "Delete", 204, TooLarge),
        ("2", "UndoCheckOut", 200, TooLarge),
        ("3", "FinalizeContent", 200, TooLarge),
        ("2", "UndoCheckOut", 403, Failed),
    ] {
        let (item, action) = (stand_in.item(file()).await, format!("POST /content(9)/{action}"));
        stand_in.once(UPLOAD, status(200).set_body_string(TOKEN)).await;
        stand_in.on(UPLOAD, status(413)).await;
        let locked = json!({"Id": 9, "SavingState": [saving_state], "CheckedOutTo": {"Id": ME}});
        stand_in.on(GET, one(locked)).await;
        stand_in.on(&action, status(answer)).await;
        assert_eq!(kind(stand_in.cms.replace_file(&item, &large()).await), expected);
        assert_eq!(stand_in.lines().await[..4], [UPLOAD, UPLOAD, GET, &action]);
    }
}

#[tokio::test]
async fn neither_a_plain_check_out_nor_someone_elses_upload_is_taken_back() {
    let (stand_in, get) = (StandIn::start().await, "GET /Root/Content('a.txt')");
    for (saving_state, holder) in [("0", ME), ("1", ME + 1)] {
        let locked = json!({"Id": 9, "Path": "/Root/Content/a.txt", "SavingState": [saving_state], "CheckedOutTo": {"Id": holder}});
        stand_in.once(get, one(locked)).await;
        stand_in.cms.abandon_upload(&path("/Root/Content/a.txt")).await.unwrap();
    }
    assert_eq!(stand_in.lines().await, [get, get]);
}

#[tokio::test]
async fn a_download_names_its_version_and_takes_one_request() {
    let stand_in = StandIn::start().await;
    stand_in.on(BYTES, status(200).set_body_raw(*b"\0ab", "image/png")).await;
    let download = stand_in.cms.download(9, None, "1.2".parse().ok()).await.unwrap();
    assert_eq!((&*download.mime_type, download.size), ("image/png", 3));
    assert_eq!(Digest::of_stream(download.bytes).await, Ok(Digest::of(b"\0ab")));
    let [asked] = &stand_in.asked().await[..] else { panic!("more than one request") };
    assert_eq!(
        ["nodeid", "propertyname", "version"].map(|name| asked.option(name)),
        ["9", "Binary", "V1.2"]
    );
}

#[tokio::test]
async fn an_empty_answer_is_an_empty_file_only_if_the_item_has_bytes() {
    let (stand_in, mut empty) = (StandIn::start().await, file());
    empty["Binary"] = json!({"__mediaresource": {"content_type": ""}});
    stand_in.on(BYTES, status(200)).await;
    stand_in.once(GET, one(empty)).await;
    stand_in.once(GET, one(row(9, "Folder", "f", json!({})))).await;
    let download = stand_in.cms.download(9, None, None).await.unwrap();
    assert_eq!((&*download.mime_type, download.size), ("text/plain", 0));
    assert_eq!(kind(stand_in.cms.download(9, None, None).await), Invalid);
}

#[tokio::test]
async fn a_failed_download_is_not_taken_for_an_empty_file() {
    let stand_in = StandIn::start().await;
    stand_in.on(GET, one(row(9, "File", "a.settings", json!({"Size": null})))).await;
    stand_in.on(BYTES, ResponseTemplate::new(500)).await;
    assert_eq!(kind(stand_in.cms.get(&9.into(), &Select::Nothing, None).await), Failed);
}

#[tokio::test]
async fn a_failed_look_is_not_taken_for_a_name_in_use() {
    let stand_in = StandIn::start().await;
    stand_in.on(GET, one(file())).await;
    stand_in.on("POST /Root/Content('b.txt')/GetCurrentUser", ResponseTemplate::new(429)).await;
    let file = stand_in.cms.get(&9.into(), &Select::Nothing, None).await.unwrap();
    let renamed =
        stand_in.cms.update(&file, &edit(&Default::default(), Some("b.txt".into()))).await;
    assert_eq!(kind(renamed), Unavailable);
}

#[tokio::test]
async fn a_blob_storage_with_a_chunk_size_of_its_own_gets_that_size_from_then_on() {
    let (stand_in, to) = (StandIn::start().await, path("/Root/Content/a.txt"));
    let storage = |request: &wiremock::Request| match request.headers.get("content-range") {
        None => status(200).set_body_string(TOKEN),
        Some(_) if request.body.len() < 7 << 20 => uploaded(),
        Some(_) => refusal(
            500,
            "NotSpecified",
            "InvalidOperationException",
            "Offset: 0. Blob chunk size: 6291456.",
        ),
    };
    stand_in.on(UPLOAD, storage).await;
    stand_in.on(GET, one(file())).await;
    for _ in 0..2 {
        stand_in.cms.create_file(&cms_client::NewItem::new(&to, "File"), &large()).await.unwrap();
    }
    let asked = stand_in.asked().await;
    let ranges =
        Vec::from_iter(asked.iter().filter_map(|asked| asked.0.headers.get("content-range")));
    let taken = ["0-6291455", "6291456-12582911", "12582912-16777216"];
    let expected = [&["0-8388607"][..], &taken, &taken].concat();
    assert_eq!(
        ranges,
        Vec::from_iter(expected.iter().map(|range| format!("bytes {range}/16777217")))
            .iter()
            .collect::<Vec<_>>()
    );
}
