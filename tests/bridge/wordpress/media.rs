//! The media library.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::site::*;
use crate::support::{Proxy, column, text};

on_wordpress!(
    a_file_is_uploaded_described_and_read,
    a_file_is_never_renamed_or_replaced_unasked,
    the_original_of_a_scaled_picture_is_read,
    a_name_may_be_in_any_script_and_an_alt_text_is_kept_whole,
    a_folder_is_uploaded_once_and_downloaded,
    a_file_is_not_looked_up_again_for_its_bytes,
    an_upload_that_loses_the_race_for_the_months_folder_is_sent_again,
);

async fn an_upload_that_loses_the_race_for_the_months_folder_is_sent_again(site: &Site) {
    let path = format!("{MEDIA}/raced-{}.txt", site.name("a"));
    site.ok("write_file", json!({"path": path, "text": "All of it"})).await;
    assert_eq!(site.ok("read_file", json!({"contentId": path})).await["text"], "All of it");
}

async fn a_file_is_not_looked_up_again_for_its_bytes(site: &Site) {
    let id = site.upload("a").await["item"]["id"].take();
    let proxy = Proxy::to(&site.url);
    let bridge = site.setup("").set("wordpress.url", &proxy.url).start().await;
    bridge.ok("get_content", json!({"contentId": id})).await;
    let before = proxy.requests();
    let read = bridge.ok("read_file", json!({"contentId": id, "as": "bytes"})).await;
    assert_eq!((text(&read["base64"]), proxy.requests() - before), (PNG, 2));
}

async fn a_file_is_uploaded_described_and_read(site: &Site) {
    let path = format!("{MEDIA}/{}.txt", site.name("Notes"));
    let upload = |dry_run| json!({"path": path, "text": format!("About {}", site.mark), "displayName": "Q&A", "dryRun": dry_run});
    assert_eq!(site.ok("write_file", upload(true)).await["visibleToReaders"], true);
    let file = site.ok("write_file", upload(false)).await["item"].take();
    assert_eq!(
        (&file["type"], &file["displayName"], &file["size"]),
        (&json!("Media"), &json!("Q&A"), &json!(19))
    );
    assert!(site.ok("write_file", upload(false)).await["changeId"].is_null());
    for name in [&json!(path), &file["path"], &file["id"]] {
        assert_eq!(
            site.ok("read_file", json!({"contentId": name})).await["text"],
            format!("About {}", site.mark)
        );
    }
    let described = site
        .ok("update_content", edit(&file["id"], json!({"AltText": "Alt", "Caption": "Below"})))
        .await;
    assert_eq!(
        some(&site.stored("media", &file["id"]).await, "alt_text caption"),
        ["Alt", "Below"]
    );
    site.ok("undo_change", undoing(&described)).await;
    assert_eq!(some(&site.stored("media", &file["id"]).await, "alt_text caption"), ["", ""]);

    let month = text(&file["path"]).rsplit_once('/').unwrap().0;
    let year =
        site.ok("list_children", json!({"contentId": month.rsplit_once('/').unwrap().0})).await;
    assert!(column(&year["items"], "path").contains(&month));
    let found =
        site.ok("find_text", json!({"find": format!("About {}", site.mark), "under": path})).await;
    assert_eq!(found["matches"][0]["field"], "Binary");
    let replace = json!({"select": {"ids": [file["id"]]}, "find": "About", "replace": "On"});
    assert!(
        site.ok("replace_text", replace).await["skipped"].to_string().contains("cannot change")
    );
}

async fn a_file_is_never_renamed_or_replaced_unasked(site: &Site) {
    let file = site.upload("a").await["item"].take();
    let write =
        |name: String, base64: &str| json!({"path": format!("{MEDIA}/{name}"), "base64": base64});
    site.refused("conflict", "write_file", write(site.name("a") + ".png", "AAAA")).await;
    site.refused(
        "unsupported",
        "update_content",
        json!({"contentId": file["id"], "name": "b.png"}),
    )
    .await;
    for name in ["My Photo.png", "photo-scaled.png", "2001/01/old.png", "no-ending"] {
        site.refused("invalid_arguments", "write_file", write(name.to_owned(), PNG)).await;
    }
    site.refused("invalid_arguments", "write_file", write(site.name("b") + ".md", "SGk=")).await;
    assert!(
        site.refused("conflict", "write_file", write(site.name("c") + ".jpg", PNG))
            .await
            .contains("Nothing was made")
    );
    assert_eq!(
        site.ok("search_content", json!({"under": MEDIA, "text": site.mark})).await["total"],
        1
    );
}

async fn the_original_of_a_scaled_picture_is_read(site: &Site) {
    let script = "imagejpeg(imagecreatetruecolor(3000, 20));";
    let jpeg = std::process::Command::new("php").args(["-r", script]).output().unwrap().stdout;
    let path = format!("{MEDIA}/{}.jpg", site.mark);
    let made = site.ok("write_file", json!({"path": path, "base64": STANDARD.encode(&jpeg)})).await
        ["item"]
        .take();
    assert!(text(&made["fields"]["Url"]).ends_with("-scaled.jpg"));
    let other = site.setup("");
    assert_eq!(
        other.call("get_content", json!({"contentId": path})).await.unwrap()["size"],
        jpeg.len()
    );
    other.run(&["download", text(&made["path"]), "copy.jpg"]).await.success();
    assert_eq!(std::fs::read(other.folder().join("copy.jpg")).unwrap(), jpeg);
}

async fn a_folder_is_uploaded_once_and_downloaded(site: &Site) {
    let setup = &site.bridge.setup;
    for index in 0..3 {
        setup.write(
            &format!("up/{}.txt", site.name(&format!("Q&A {index}"))),
            format!("File {index}"),
        );
    }
    let upload = async || setup.run(&["upload", "up", MEDIA]).await.success().to_owned();
    assert_eq!(upload().await, "3 uploaded, 0 unchanged, 0 failed\n");
    assert_eq!(upload().await, "0 uploaded, 3 unchanged, 0 failed\n");
    setup.run(&["download", &format!("{MEDIA}/{}.txt", site.name("Q-A-1")), "."]).await.success();
    assert_eq!(std::fs::read(setup.folder().join(site.name("Q&A 1") + ".txt")).unwrap(), b"File 1");
}

async fn a_name_may_be_in_any_script_and_an_alt_text_is_kept_whole(site: &Site) {
    for stem in ["фото", "写真"] {
        let file = site.upload(stem).await["item"].take();
        assert!(text(&file["path"]).ends_with(&format!("/{}.png", site.name(stem))), "{file}");
        let read = site.ok("read_file", json!({"contentId": file["path"], "as": "bytes"})).await;
        assert_eq!(read["base64"], PNG);
        for lossy in ["a <b> c", "100%25"] {
            site.refused(
                "invalid_arguments",
                "update_content",
                edit(&file["id"], json!({"AltText": lossy})),
            )
            .await;
        }
    }
}
