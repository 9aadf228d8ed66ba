//! Moving, copying and destroying.

use crate::harness::*;

on_every_backend![
    a_move_takes_the_subtree_along,
    a_move_or_copy_that_cannot_be_made_changes_nothing,
    a_copy_has_the_fields_and_bytes_and_is_its_own,
    a_copy_keeps_its_state_but_not_a_check_out,
    a_copy_beside_the_original_gets_the_first_free_name,
    a_copy_keeps_explicit_permissions_but_inherits,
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
        assert_eq!(refusal(cms.copy_to(item.id, &target).await), kind, "copy to {target}");
    }
    assert_eq!(cms.search(&under(&site.workspace), &all()).await.unwrap(), before);
}

async fn a_copy_has_the_fields_and_bytes_and_is_its_own(site: &Site) {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", "2", "1").await);
    let target = site.container("DocumentLibrary", "Target").await;
    let folder = cms.add(&docs, "Folder", "folder", fields([("Index", Value::Integer(4))])).await;
    let file = cms.add_file(&folder, "a.txt", "first").await;
    let file = cms.replace_file(&file, &blob("second")).await.unwrap();

    let id = cms.copy_to(folder.id, &target.path).await.unwrap();

    let copy = cms.at(&target.path.join("folder")).await.unwrap();
    assert_eq!((copy.id, copy.field("Index")), (id, &Value::Integer(4)));
    let copied_file = cms.at(&copy.path.join("a.txt")).await.unwrap();
    assert_ne!(copied_file.id, file.id);
    assert_eq!(cms.history(&copied_file).await, ["2.0 published"]);
    cms.destroy(folder.id).await.unwrap();
    assert_eq!(cms.bytes(&copied_file, None).await, b"second");
}

async fn a_copy_keeps_its_state_but_not_a_check_out(site: &Site) {
    let (cms, tasks) = (&site.cms, site.versioned("TaskList", "3", "2").await);
    let target = site.container("TaskList", "Unversioned").await;
    for (action, expected) in [(Action::Publish, "0.1 pending"), (Action::Checkout, "0.2 draft")] {
        let task = cms.add_blank(&tasks, "Task", &format!("{action:?}")).await;
        cms.act(&task, action).await;

        let copy = cms.copy_to(task.id, &target.path).await.unwrap();

        let copy = cms.details(&copy.into()).await.unwrap();
        assert_eq!((stamp(&copy.item).as_str(), copy.checked_out_to), (expected, None));
    }
}

async fn a_copy_beside_the_original_gets_the_first_free_name(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let task = cms.add_blank(&tasks, "Task", "task").await;
    for taken in 0..3 {
        let id = cms.copy_to(task.id, &tasks.path).await.unwrap();
        assert_eq!(cms.at(&tasks.path.join(&copy_name("task", taken))).await.unwrap().id, id);
    }
}

async fn a_copy_keeps_explicit_permissions_but_inherits(site: &Site) {
    let (cms, user) = (&site.cms, site.user("reader").await);
    let (private, target) =
        (site.container("Folder", "private").await, site.container("Folder", "target").await);
    cms.set_inheritance(private.id, false).await.unwrap();
    cms.allow(&private, &user, &["Open"]).await;

    let copy = cms.copy_to(private.id, &target.path).await.unwrap();

    let permissions = cms.permissions(copy).await.unwrap();
    assert!(permissions.inherits);
    assert!(permissions.entries.contains(&allowing(&user, &["Open"])), "{permissions:?}");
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
