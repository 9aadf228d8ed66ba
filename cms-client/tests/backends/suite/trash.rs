//! Deleting to the trash, and restoring.

use crate::harness::*;

with_stock_types![
    [Trash]:
    a_deleted_subtree_comes_back_as_it_was,
    the_trash_is_listed_by_original_path_and_in_pages,
    restoring_needs_a_free_name_and_a_target,
    obstacles_are_told_before_anything_is_lost,
    the_trash_keeps_permissions_and_breaks,
];

async fn a_deleted_subtree_comes_back_as_it_was(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let file = cms.add_file(&folder, "a.txt", "kept").await;
    assert_eq!(refusal(cms.deleted(folder.id).await), NotFound);

    let start = cms.clock();
    let reported = cms.trash(folder.id).await.unwrap();

    assert_eq!(refusal(cms.at(&folder.path).await), NotFound);
    assert_eq!(cms.list(&docs, &all()).await.total, 0);
    assert!(cms.read(&file).await.unwrap().path.is_within(&RepoPath::trash()));
    let trashed = cms.deleted(folder.id).await.unwrap();
    assert_eq!((trashed.item.id, &trashed.original_path), (folder.id, &folder.path));
    assert!(trashed.item.path.is_within(&RepoPath::trash()));
    assert_eq!(trashed.deleted_by, cms.user().await.ok());
    assert!(trashed.deleted_at >= start);
    assert_eq!(
        cms.trashed(&[file.id, folder.id, docs.id]).await.unwrap(),
        Vec::from_iter(reported)
    );
    assert_eq!(refusal(cms.deleted(file.id).await), NotFound);

    cms.restore_by_id(folder.id, &docs.path).await.unwrap();

    let back = cms.at(&file.path).await.unwrap();
    assert_eq!((back.id, &back.fields), (file.id, &file.fields));
    assert_eq!(cms.bytes(&back, None).await, b"kept");
    assert_eq!(site.trash(&**cms).await.total, 0);
}

async fn the_trash_is_listed_by_original_path_and_in_pages(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let mut deleted = Vec::new();
    for name in ["a", "b", "c"] {
        deleted.push(cms.add_blank(&tasks, "Task", name).await);
    }
    let sibling = site.container("TaskList", "Tasks2").await;
    for item in deleted.iter().chain([&sibling]).rev() {
        cms.trash(item.id).await.unwrap();
    }
    let originals = |page: &Page<Trashed>| -> String {
        page.items.iter().map(|each| each.original_path.name()).collect()
    };

    let within = [tasks.path];
    let first = cms.list_trash(&within, Paging::first(2)).await.unwrap();
    let paging = Paging { position: first.next.unwrap(), limit: 2 };
    let second = cms.list_trash(&within, paging).await.unwrap();
    assert_eq!((originals(&first).as_str(), first.total), ("ab", 3));
    assert_eq!((originals(&second).as_str(), second.next), ("c", None));
    let itself = cms.list_trash(&[sibling.path], Paging::first(2)).await.unwrap();
    assert_eq!(originals(&itself), "Tasks2");

    site.purge(deleted[1].id).await;
    assert_eq!(originals(&site.trash(&**cms).await), "acTasks2");
}

async fn restoring_needs_a_free_name_and_a_target(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let archive = site.container("TaskList", "Archive").await;
    let task = cms.add_blank(&tasks, "Task", "task").await;
    cms.trash(task.id).await.unwrap();
    let successor = cms.add_blank(&tasks, "Task", "task").await;

    assert_eq!(refusal(cms.restore_by_id(task.id, &tasks.path).await), Conflict);
    assert_eq!(refusal(cms.restore_by_id(task.id, &tasks.path.join("missing")).await), NotFound);
    assert_eq!(refusal(cms.restore_by_id(successor.id, &archive.path).await), NotFound);

    cms.restore_by_id(task.id, &archive.path).await.unwrap();
    assert_eq!(cms.read(&task).await.unwrap().path, archive.path.join("task"));
}

async fn obstacles_are_told_before_anything_is_lost(site: &Site) {
    let cms = &site.cms;
    let no_trash = fields([("TrashDisabled", Value::Boolean(true))]);
    let guarded = cms.add(&site.workspace, "Folder", "guarded", no_trash).await;
    let child = cms.add_blank(&guarded, "Folder", "child").await;
    let grandchild = cms.add_blank(&child, "Folder", "grandchild").await;
    let (user, group) = (site.user("reader").await, site.group("group", &[]).await);

    assert!(guarded.disables_trash() && !child.disables_trash());
    for item in [&user, &group, &site.unit] {
        assert!(cms.trash_obstacle(item).await.unwrap().is_some(), "{}", item.path);
    }
    assert_eq!(cms.trash_obstacle(&grandchild).await.unwrap(), None);
}

async fn the_trash_keeps_permissions_and_breaks(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let private = cms.add_blank(&tasks, "Task", "private").await;
    let shared = cms.add_blank(&tasks, "Task", "shared").await;
    cms.set_inheritance(private.id, false).await.unwrap();
    let (_, editor) = site.member("editor", &["Save", "AddNew", "Delete"]).await;
    let (_, stranger) = site.member("stranger", &[]).await;
    let before = cms.permissions(private.id).await.unwrap();

    cms.trash(private.id).await.unwrap();
    editor.trash(shared.id).await.unwrap();

    let seen = site.trash(&*editor).await;
    assert_eq!((seen.total, seen.items[0].item.id), (1, shared.id));
    assert_eq!(refusal(editor.deleted(private.id).await), NotFound);
    assert_eq!(site.trash(&*stranger).await.total, 0);
    assert_eq!(refusal(stranger.read(&shared).await), NotFound);

    editor.restore_by_id(shared.id, &tasks.path).await.unwrap();
    cms.restore_by_id(private.id, &tasks.path).await.unwrap();
    assert_eq!(cms.permissions(private.id).await.unwrap(), before);
    assert_eq!(cms.permissions(shared.id).await.unwrap().explicit().count(), 0);
}
