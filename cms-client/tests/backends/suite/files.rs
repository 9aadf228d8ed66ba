//! Files' bytes.

use crate::harness::*;

with_stock_types![
    []:
    bytes_come_back_exactly,
    replacing_is_one_save_that_keeps_the_fields,
    a_new_file_never_touches_another,
    a_check_out_outlasts_a_replacement,
    abandoning_no_upload_does_nothing,
    only_a_file_has_bytes,
];

/// Enough bytes for several chunks on any backend, with no period that a chunk's size shares.
fn large(seed: u32) -> Vec<u8> {
    (seed..seed + 9_500_001).map(|index| (index % 251) as u8).collect()
}

async fn bytes_come_back_exactly(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    for (name, bytes) in [
        ("empty.txt", Vec::new()),
        ("Árvíz (1).txt", "\u{feff}one\r\ntwo\r\n".into()),
        ("date.txt", "2027-03-01T00:00:00Z".into()),
        ("all.bin", (0..=255).collect()),
        ("large.bin", large(0)),
    ] {
        let file = cms.add_file(&docs, name, &bytes).await;
        assert_eq!((file.name(), file.size), (name, Some(bytes.len() as u64)));
        assert_eq!(stamp(&file), "1.0 published", "{name}");
        assert_eq!(cms.read(&file).await.unwrap(), file);
        assert!(cms.bytes(&file, None).await == bytes, "{name}");
    }
    let file = cms.at(&docs.path.join("date.txt")).await.unwrap();
    let download = cms.download(file.id, Some("Binary".into()), None).await.unwrap();
    assert_eq!((download.mime_type.as_str(), download.size), ("text/plain", 20));
}

async fn replacing_is_one_save_that_keeps_the_fields(site: &Site) {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", "2", "1").await);
    let file = cms.add_file(&docs, "a.bin", "first").await;
    let mut file = cms.set(&file, "Description", text("kept")).await;

    for (bytes, expected) in [(b"other".to_vec(), "3.0"), (large(1), "4.0"), (Vec::new(), "5.0")] {
        let replaced = cms.replace_file(&file, &blob(&bytes)).await.unwrap();
        assert_eq!((replaced.id, &replaced.fields), (file.id, &file.fields));
        assert_eq!((replaced.version, replaced.state), (version(expected), State::Published));
        assert_ne!(replaced.revision, file.revision);
        assert!(cms.bytes(&replaced, None).await == bytes, "{expected}");
        file = replaced;
    }
    assert_eq!(cms.bytes(&file, Some(version("1.0"))).await, b"first");
    assert_eq!(cms.bytes(&file, Some(version("3.0"))).await, b"other");
    assert_eq!(
        refusal(cms.download(file.id, None, Some(version("9.0"))).await.map(drop)),
        NotFound
    );
}

async fn a_new_file_never_touches_another(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let file = cms.add_file(&docs, "a.txt", "first").await;

    match cms.create_file(&cms_client::NewItem::new(&file.path, "File"), &blob("second")).await {
        Ok(numbered) => assert_ne!(numbered.path, file.path),
        Err(error) => assert_eq!(error.kind, Conflict),
    }
    assert_eq!(cms.read(&file).await.unwrap(), file);
    assert_eq!(cms.bytes(&file, None).await, b"first");
}

async fn a_check_out_outlasts_a_replacement(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let mut file = cms.act(&cms.add_file(&docs, "a.bin", "first").await, Action::Checkout).await;

    for bytes in [b"second".to_vec(), large(2)] {
        file = cms.replace_file(&file, &blob(&bytes)).await.unwrap();
        assert_eq!(stamp(&file), "2.0 locked");
        assert!(cms.bytes(&file, None).await == bytes);
    }

    let file = cms.act(&file, Action::UndoCheckout).await;
    assert_eq!(stamp(&file), "1.0 published");
    assert_eq!(cms.bytes(&file, None).await, b"first");
}

async fn abandoning_no_upload_does_nothing(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let file = cms.act(&cms.add_file(&docs, "a.txt", "first").await, Action::Checkout).await;

    cms.abandon_upload(&file.path).await.unwrap();
    cms.abandon_upload(&docs.path.join("missing.txt")).await.unwrap();

    assert_eq!(cms.read(&file).await.unwrap(), file);
}

async fn only_a_file_has_bytes(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    assert_eq!(refusal(cms.download(tasks.id, None, None).await.map(drop)), Invalid);
    let misplaced = cms
        .create_file(&cms_client::NewItem::new(&tasks.path.join("a.txt"), "File"), &blob("a"))
        .await;
    assert_eq!(refusal(misplaced), Invalid);
    assert_eq!(cms.list(&tasks, &all()).await.total, 0);
}
