use std::slice;

use cms_client::{Content, ErrorKind::*, Fields, Paging, Select, Trash, Value};

use super::site::with_site;
use crate::support::*;

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn an_editor_trashes_lists_and_restores() {
    with_site(async |site| {
        let (cms, within) = (&site.editor.cms, slice::from_ref(&site.root));
        let (folder, task) = (site.folder("f").await, site.task("t").await);
        let inner = site.task("f/inner").await;
        for item in [&task, &folder] {
            assert_eq!(cms.trash_obstacle(item).await, Ok(None));
            cms.trash(item.id).await.unwrap();
        }
        let page = cms.list_trash(within, Paging::first(1)).await.unwrap();
        assert_eq!((page.total, &page.items[0].original_path), (2, &folder.path));
        let rest = cms
            .list_trash(within, Paging { position: page.next.unwrap(), limit: 1 })
            .await
            .unwrap();
        assert_eq!((rest.items, rest.next), (vec![cms.deleted(task.id).await.unwrap()], None));
        assert_eq!(
            cms.list_trash(slice::from_ref(&task.path), Paging::first(9)).await.unwrap().total,
            1
        );
        assert_eq!(kind(cms.deleted(inner.id).await), NotFound);
        assert_eq!(cms.search(&under(&site.root), &first(9)).await.unwrap().total, 1);
        let in_trash = cms.deleted(task.id).await.unwrap().item;
        assert_eq!(cms.trash_obstacle(&in_trash).await, Ok(None));

        let (memos, closed) =
            (site.make("m", "MemoList", Fields::new()).await, site.folder("c").await);
        site.deny(closed.id, site.editor.id, "AddNew").await;
        site.task("t").await;
        for (target, expected) in [
            (&site.root, Conflict),
            (&site.path("none"), NotFound),
            (&memos.path, Invalid),
            (&closed.path, Forbidden),
        ] {
            assert_eq!(kind(cms.restore_by_id(task.id, target).await), expected, "{target}");
        }
        cms.restore_by_id(folder.id, &site.root).await.unwrap();
        assert_eq!(
            cms.get(&inner.id.into(), &Select::Nothing, None).await.unwrap().path,
            inner.path
        );
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn whatever_would_be_destroyed_has_an_obstacle() {
    with_site(async |site| {
        let disabled =
            site.make("off", "Folder", fields([("TrashDisabled", Value::Boolean(true))])).await;
        site.folder("off/child").await;
        let user = site.admin.details(&site.reader.id.into()).await.unwrap().item;
        assert!(disabled.disables_trash());
        assert!(site.admin.trash_obstacle(&user).await.unwrap().is_some());
        assert_eq!(site.admin.trash_obstacle(&site.task("off/child/t").await).await, Ok(None));
    })
    .await;
}
