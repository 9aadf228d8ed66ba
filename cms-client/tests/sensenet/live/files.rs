use cms_client::{
    Action, Blob, Comparison, Content, Digest, ErrorKind::*, Files, Id, Query, Select, State,
    Value, Versions, sensenet::Sensenet,
};
use serde_json::json;

use super::site::{post, with_site};
use crate::support::*;

fn bytes(length: usize, seed: u8) -> Blob {
    Blob::from((0..length).map(|index| (index % 251) as u8 ^ seed).collect::<Vec<_>>())
}

async fn stored(cms: &Sensenet, file: Id) -> (Digest, String) {
    let download = cms.download(file, None, None).await.unwrap();
    let digest = Digest::of_stream(download.bytes).await.unwrap();
    assert_eq!(download.size, digest.size);
    (digest, download.mime_type)
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn bytes_come_back_exactly_at_every_size() {
    with_site(async |site| {
        let cms = &site.editor.cms;
        let blobs =
            [Blob::from(b"\xef\xbb\xbfa\r\n".to_vec()), bytes(0, 0), bytes((16 << 20) + 1, 1)];
        for (index, blob) in blobs.iter().enumerate() {
            let path = site.path(&format!("Árvíz ({index}) 日本.png"));
            let mut file =
                cms.create_file(&cms_client::NewItem::new(&path, "File"), blob).await.unwrap();
            assert_eq!(
                (&file.path, file.size, file.state),
                (&path, Some(blob.size()), State::Published)
            );
            assert_eq!(stored(cms, file.id).await, (blob.digest().clone(), "image/png".to_owned()));
            for next in &blobs {
                let replaced = cms.replace_file(&file, next).await.unwrap();
                assert_eq!((replaced.id, replaced.size), (file.id, Some(next.size())));
                assert_ne!(replaced.revision, file.revision);
                assert_eq!(
                    stored(cms, file.id).await,
                    (next.digest().clone(), "image/png".to_owned())
                );
                file = replaced;
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn an_upload_never_lands_on_another_file() {
    with_site(async |site| {
        let (cms, path) = (&site.editor.cms, site.path("a.txt"));
        let gone =
            cms.create_file(&cms_client::NewItem::new(&path, "File"), &bytes(1, 0)).await.unwrap();
        cms.destroy(gone.id).await.unwrap();
        let file =
            cms.create_file(&cms_client::NewItem::new(&path, "File"), &bytes(2, 0)).await.unwrap();
        assert!(cms.replace_file(&gone, &bytes(3, 0)).await.is_err());
        assert_eq!(
            cms.create_file(&cms_client::NewItem::new(&path, "File"), &bytes(0, 0))
                .await
                .unwrap()
                .name(),
            "a(1).txt"
        );
        assert_eq!(&stored(cms, file.id).await.0, bytes(2, 0).digest());

        assert_eq!(kind(cms.download(site.folder("f").await.id, None, None).await), Invalid);
        assert_eq!(kind(cms.download(file.id, Some("Name".into()), None).await), Invalid);
        assert_eq!(kind(cms.download(file.id, None, "7.0".parse().ok()).await), NotFound);
        assert_eq!(kind(cms.download(gone.id, None, None).await), NotFound);
        site.deny(file.id, site.reader.id, "Preview").await;
        assert_eq!(kind(site.reader.cms.download(file.id, None, None).await), Forbidden);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn files_are_found_by_size_and_mime_type() {
    with_site(async |site| {
        let cms = &site.editor.cms;
        let empty = cms
            .create_file(&cms_client::NewItem::new(&site.path("e.bin"), "File"), &bytes(0, 0))
            .await
            .unwrap()
            .id;
        let text = cms
            .create_file(&cms_client::NewItem::new(&site.path("t.txt"), "File"), &bytes(5, 0))
            .await
            .unwrap()
            .id;
        for (condition, expected) in [
            (condition("Size", Comparison::Eq, Value::Number(0.0)), vec![empty]),
            (condition("Size", Comparison::Gte, Value::Number(0.0)), vec![empty, text]),
            (condition("Size", Comparison::Lt, Value::Number(0.0)), vec![]),
            (condition("Size", Comparison::Ne, Value::Number(0.0)), vec![text]),
            (condition("MimeType", Comparison::StartsWith, Value::text("text/")), vec![text]),
        ] {
            let query = Query {
                type_name: Some("File".into()),
                conditions: vec![condition],
                ..under(&site.root)
            };
            assert_eq!(ids(&cms.search(&query, &first(9)).await.unwrap()), expected, "{query:?}");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn an_abandoned_upload_is_taken_back_and_a_check_out_stays() {
    with_site(async |site| {
        let (cms, path) = (&site.admin, site.path("a.bin"));
        let parent = format!("content({})", cms.locate(&(&site.root).into()).await.unwrap().id);
        let begin = async || {
            post(
                &parent,
                "Upload?create=1",
                json!({"FileName": "a.bin", "UseChunk": true, "FileLength": 9}),
            )
            .await
        };
        let read = async || cms.get(&(&path).into(), &Select::Content, None).await;
        begin().await;
        cms.abandon_upload(&path).await.unwrap();
        assert_eq!(kind(read().await), NotFound);

        let file =
            cms.create_file(&cms_client::NewItem::new(&path, "File"), &bytes(4, 0)).await.unwrap();
        for state in [State::Published, State::Locked] {
            if state == State::Locked {
                cms.change_state(&read().await.unwrap(), Action::Checkout, None).await.unwrap();
            }
            begin().await;
            assert_eq!(kind(cms.download(file.id, None, None).await), Conflict);
            cms.abandon_upload(&path).await.unwrap();
            assert_eq!(read().await.unwrap().state, state);
            assert_eq!(&stored(cms, file.id).await.0, bytes(4, 0).digest());
        }
        for blob in [bytes(3, 1), bytes(9 << 20, 2)] {
            let before = read().await.unwrap();
            let after = cms.replace_file(&before, &blob).await.unwrap();
            assert!(after.state == State::Locked && after.revision != before.revision);
            assert_eq!(kind(site.editor.cms.replace_file(&after, &blob).await), Conflict);
        }
    })
    .await;
}
