use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::Method;
use serde_json::json;

use super::{SAMPLES, archive, sample, word};
use crate::{
    support::{Backend, Setup, send, text},
    tools::{start, with},
};

on_both_backends!(
    a_question_is_answered_from_each_format,
    windows_of_a_document_add_up_and_its_bytes_can_be_had,
    a_model_gets_no_bytes_unless_it_asks,
    a_replaced_document_shows_what_changed_in_its_text,
    a_picture_is_scaled_to_fit_a_model,
    a_range_of_a_file_is_served,
);

async fn a_question_is_answered_from_each_format(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    for (index, (name, fact)) in SAMPLES.into_iter().enumerate() {
        for name_in_cms in [name.to_owned(), format!("misnamed-{index}.dat")] {
            let path = format!("{}/{name_in_cms}", workspace.documents);
            bridge.store(&path, sample(name)).await;
            let result = bridge.over_mcp("read_file", json!({"contentId": path})).await;
            let window = &result["structuredContent"];
            assert!(
                window["extracted"] == true && text(&window["text"]).contains(fact),
                "{result}"
            );
        }
    }
}

async fn windows_of_a_document_add_up_and_its_bytes_can_be_had(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (path, file) = (format!("{}/a.docx", workspace.documents), word("Grüße 🙂 from R&amp;*D"));
    bridge.store(&path, file.clone()).await;
    let (mut read, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let window = json!({"contentId": path, "offset": offset, "length": 4});
        let mut window = bridge.ok("read_file", window).await;
        read += text(&window["text"]);
        offset = window["nextOffset"].take();
    }
    assert_eq!(read, "Grüße 🙂 from R&D\n");
    let bytes = bridge.ok("read_file", json!({"contentId": path, "as": "bytes"})).await;
    assert_eq!(bytes["base64"], STANDARD.encode(file));
    let edit = json!({"path": path, "edits": [{"append": "more"}]});
    assert!(bridge.refused("invalid_arguments", "write_file", edit).await.contains("whole file"));
}

async fn a_model_gets_no_bytes_unless_it_asks(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (path, zip) = (format!("{}/a.zip", workspace.documents), archive("a.txt", "a"));
    bridge.store(&path, zip.clone()).await;
    let (read, base64) = (json!({"contentId": path}), STANDARD.encode(zip));
    let window = bridge.over_mcp("read_file", read.clone()).await["structuredContent"].take();
    assert!(window.get("base64").is_none() && text(&window["note"]).contains("\"bytes\""));
    assert_eq!(bridge.ok("read_file", read.clone()).await["base64"], base64);
    let asked = bridge.over_mcp("read_file", with(read, json!({"as": "bytes"}))).await;
    assert_eq!(asked["structuredContent"]["base64"], base64);
}

async fn a_replaced_document_shows_what_changed_in_its_text(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let path = format!("{}/a.docx", bridge.strict_library(&workspace).await);
    let first = bridge.store(&path, word("Due in 30 days.")).await;
    let second = bridge.store(&path, word("Due in 60 days.")).await;
    let patch = "@@ line 1 @@\n Due in \n-30 \n+60 \n days.\n";
    let diff = json!([{"field": "Binary", "patch": patch, "extracted": true}]);
    assert_eq!(second["diff"], diff);
    let versions = json!({"contentId": path, "from": first["item"]["version"]});
    assert_eq!(bridge.ok("diff_versions", versions).await["diff"], diff);
    assert_eq!(bridge.read_text(&path).await, "Due in 60 days.\n");

    let bold = bridge.store(&path, word("Due in 6*0 days.")).await;
    assert!(bold["diff"][0]["after"]["sha256"].is_string(), "{bold}");
}

async fn a_picture_is_scaled_to_fit_a_model(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 90, 9000);
    encoder.set_color(png::ColorType::Grayscale);
    encoder.write_header().unwrap().write_image_data(&vec![128; 90 * 9000]).unwrap();
    let path = format!("{}/long.png", workspace.documents);
    bridge.store(&path, file).await;
    let result = bridge.over_mcp("read_file", json!({"contentId": path})).await;
    let scaled = STANDARD.decode(text(&result["content"][1]["data"])).unwrap();
    let decoder = png::Decoder::new(std::io::Cursor::new(scaled));
    assert_eq!(decoder.read_info().unwrap().info().size(), (20, 2000));
    assert!(text(&result["structuredContent"]["note"]).contains("90×9000"));
}

async fn a_range_of_a_file_is_served(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let path = format!("{}/a.bin", workspace.documents);
    let bytes: Vec<u8> = (0..2_500_000_u32).map(|at| (at % 251) as u8).collect();
    bridge.store(&path, bytes.clone()).await;
    let get = |range| bridge.request(Method::GET, &format!("/files{path}")).header("range", range);
    for (range, first, last) in [
        ("bytes=0-0", 0, 0),
        ("bytes=1048570-2097160", 1_048_570, 2_097_160),
        ("bytes=2097152-", 2_097_152, 2_499_999),
        ("bytes=-10", 2_499_990, 2_499_999),
    ] {
        let part = send(get(range)).await;
        let expected = format!("bytes {first}-{last}/2500000");
        assert_eq!((part.status, part.header("content-range")), (206, &*expected));
        assert!(part.body == bytes[first..=last], "{range}");
    }
    let past = send(get("bytes=2500000-")).await;
    assert_eq!((past.status, past.header("content-range")), (416, "bytes */2500000"));

    let tag = send(get("bytes=1-1")).await.header("etag").to_owned();
    assert_eq!(send(get("bytes=1-1").header("if-range", &tag)).await.status, 206);
    bridge.store(&path, "new").await;
    assert_eq!(send(get("bytes=1-1").header("if-range", &tag)).await.text(), "new");
    assert_eq!(send(get("bytes=1-1")).await.text(), "e");
}

#[tokio::test]
async fn the_sample_documents_are_indexed() {
    let bridge = Setup::new().start().await;
    let page = bridge.ok("search_content", json!({"text": "harbour paper", "sort": "Name"})).await;
    assert_eq!(super::names(&page["items"]), ["Price list.pdf", "Supplier contract.docx"]);
    assert_eq!(page.get("note"), None);
}
