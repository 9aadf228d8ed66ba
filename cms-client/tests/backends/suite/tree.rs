//! Moving, copying and destroying.

use crate::harness::*;

with_stock_types![
    [Move, Copy]:
    a_move_takes_the_subtree_along,
    a_move_or_copy_that_cannot_be_made_changes_nothing,
    a_copy_has_the_fields_and_bytes_and_is_its_own,
    destroying_takes_the_subtree_and_nothing_else,
];

async fn a_move_takes_the_subtree_along(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let target = site.container("DocumentLibrary", "Target").await;
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let file = cms.add_file(&folder, "a.txt", "a").await;

    cms.move_to(folder.id, &target.path).await.unwrap();

    let moved = cms.read(&file).await.unwrap();
    assert_eq!(moved.path, target.path.join("folder/a.txt"));
    assert_ne!(moved.revision, file.revision);
    assert_eq!(refusal(cms.at(&file.path).await), NotFound);
    assert_eq!(
        [cms.list(&docs, &all()).await.total, cms.list(&target, &all()).await.total],
        [0, 1]
    );
    assert_eq!(cms.hits(&under(&target)).await, ["Target", "a.txt", "folder"]);
}

async fn a_move_or_copy_that_cannot_be_made_changes_nothing(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let tasks = site.container("TaskList", "Tasks").await;
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let inner = cms.add_blank(&folder, "Folder", "inner").await;
    let file = cms.add_file(&docs, "a.txt", "outer").await;
    cms.add_file(&folder, "a.txt", "inner").await;
    let before = cms.search(&under(&site.workspace), &all()).await.unwrap();

    for (item, target, kind) in [
        (&file, folder.path.clone(), Conflict),
        (&file, tasks.path, Invalid),
        (&file, docs.path.join("missing"), NotFound),
        (&folder, inner.path, Invalid),
    ] {
        assert_eq!(refusal(cms.move_to(item.id, &target).await), kind, "move to {target}");
        assert_eq!(
            refusal(cms.copy_as(item, &target.join(item.name())).await),
            kind,
            "copy to {target}"
        );
    }
    assert_eq!(cms.search(&under(&site.workspace), &all()).await.unwrap(), before);
}

async fn a_copy_has_the_fields_and_bytes_and_is_its_own(site: &Site) {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", "2", "1").await);
    let target = site.container("DocumentLibrary", "Target").await;
    let folder = cms.add(&docs, "Folder", "folder", fields([("Index", Value::Integer(4))])).await;
    let file = cms.add_file(&folder, "a.txt", "first").await;
    let file = cms.replace_file(&file, &blob("second")).await.unwrap();

    let id = cms.copy_as(&folder, &target.path.join("folder")).await.unwrap().id;

    let copy = cms.at(&target.path.join("folder")).await.unwrap();
    assert_eq!((copy.id, copy.field("Index")), (id, &Value::Integer(4)));
    let copied_file = cms.at(&copy.path.join("a.txt")).await.unwrap();
    assert_ne!(copied_file.id, file.id);
    assert_eq!(cms.history(&copied_file).await, ["2.0 published"]);
    cms.destroy(folder.id).await.unwrap();
    assert_eq!(cms.bytes(&copied_file, None).await, b"second");
}

async fn destroying_takes_the_subtree_and_nothing_else(site: &Site) {
    let cms = &site.cms;
    site.container("TaskList", "ab").await;
    let tasks = site.container("TaskList", "a").await;
    let task = cms.add_blank(&tasks, "Task", "task").await;

    cms.destroy(tasks.id).await.unwrap();

    assert_eq!(refusal(cms.read(&task).await), NotFound);
    assert_eq!(refusal(cms.destroy(tasks.id).await), NotFound);
    assert_eq!(names(&cms.list(&site.workspace, &all()).await), ["ab"]);
    assert_eq!(site.trash(&**cms).await.total, 0);
    assert!(site.container("TaskList", "a").await.id > task.id, "an id came back");
}
