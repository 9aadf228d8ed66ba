//! Copies keep who may read them.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::harness::*;

with_stock_types![
    [Copy, Permissions, UserManagement, Workflow]:
    a_copy_keeps_its_state,
    a_copy_gets_its_name_whatever_names_are_in_use,
    each_copy_has_its_originals_permissions_and_is_never_open,
    a_private_draft_folder_is_copied_as_it_is,
    a_copy_that_could_not_be_whole_or_closed_is_refused,
];

/// The explicit entries and the break of each item in a tree, with its other traits.
async fn outline(cms: &dyn Cms, top: &Item) -> Vec<String> {
    let below = cms.descendants(std::slice::from_ref(top), 99).await.unwrap().remove(0).unwrap();
    let mut lines = Vec::new();
    for item in below.iter().chain([top]) {
        let Item { path, type_name, size, mut fields, .. } = cms.read(item).await.unwrap();
        let permissions = cms.permissions(item.id).await.unwrap();
        let explicit = Vec::from_iter(permissions.explicit());
        if item.shows_its_name() {
            fields.remove("DisplayName");
        }
        let (place, takes) =
            (&path.as_str()[top.path.as_str().len()..], cms.child_types(item.id).await);
        let state = (stamp(item), permissions.inherits, takes.ok().filter(|_| size.is_none()));
        lines.push(format!("{place} {type_name} {size:?} {state:?} {explicit:?} {fields:?}"));
    }
    lines.sort();
    lines
}

/// Breaks inheritance, and takes away what `outsider` had inherited.
async fn make_private(cms: &dyn Cms, item: &Item, outsider: &Item) {
    cms.set_inheritance(item.id, false).await.unwrap();
    cms.allow(item, outsider, &[]).await;
}

async fn a_copy_keeps_its_state(site: &Site) {
    let (cms, tasks) = (&site.cms, site.versioned("TaskList", "3", "2").await);
    let target = site.container("TaskList", "Unversioned").await;
    let task = cms.act(&cms.add_blank(&tasks, "Task", "task").await, Action::Publish).await;
    let copy = cms.copy_as(&task, &target.path.join("task")).await.unwrap();
    assert_eq!(stamp(&copy), "0.1 pending");
}

async fn a_copy_gets_its_name_whatever_names_are_in_use(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let other = site.container("TaskList", "Other").await;
    let task = cms.add_blank(&tasks, "Task", "task").await;
    for (list, name) in
        [(&tasks, "Copy of task"), (&tasks, "b"), (&other, "c"), (&other, "task"), (&other, "d")]
    {
        let to = list.path.join(name);
        assert_eq!(cms.copy_as(&task, &to).await.unwrap(), cms.at(&to).await.unwrap());
    }
    assert_eq!(refusal(cms.copy_as(&task, &tasks.path.join("b")).await), Conflict);
    assert_eq!(names(&cms.list(&tasks, &all()).await), ["task", "Copy of task", "b"]);
    assert_eq!(names(&cms.list(&other, &all()).await), ["c", "task", "d"]);
}

async fn each_copy_has_its_originals_permissions_and_is_never_open(site: &Site) {
    let cms = &*site.cms;
    let (user, reader) = site.member("reader", &["Open"]).await;
    let team = cms
        .add(&site.workspace, "Workspace", "team", fields([("Description", text("Ours"))]))
        .await;
    let tasks = cms.add_blank(&team, "TaskList", "tasks").await;
    let docs = cms.add_blank(&team, "DocumentLibrary", "docs").await;
    let vault = cms.add_blank(&team, "DocumentLibrary", "vault").await;
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let task = cms.add(&tasks, "Task", "task", fields([("Index", Value::Integer(7))])).await;
    let file =
        cms.set(&cms.add_file(&docs, "file.txt", "a").await, "Index", Value::Integer(7)).await;
    cms.add_file(&docs, "open.txt", "a").await;
    for (parent, name) in [(&vault, "a.txt"), (&vault, "b.txt"), (&folder, "a.txt")] {
        cms.set(&cms.add_file(parent, name, "a").await, "Index", Value::Integer(7)).await;
    }
    // sensenet would pass this down to the private items in a plain copy.
    cms.allow(&docs, &user, &["Open"]).await;
    for private in [&vault, &folder, &task, &file] {
        make_private(cms, private, &user).await;
    }

    let (kind, value) = (FieldKind::Integer, Value::Integer(7));
    let is_secret = Condition { field: "Index".into(), kind, op: Comparison::Eq, value };
    let secrets = Query { conditions: vec![is_secret], ..under(&site.workspace) };
    assert_eq!(cms.hits(&secrets).await.len(), 5);
    let is_done = AtomicBool::new(false);
    let copying = async {
        for original in [&team, &tasks, &docs, &vault, &folder, &task, &file] {
            let to = original.path.with_name(&format!("new-{}", original.name()));
            let copy =
                cms.copy_as(original, &to).await.unwrap_or_else(|error| panic!("{to}: {error}"));
            assert_eq!(
                outline(cms, &copy).await,
                outline(cms, &cms.read(original).await.unwrap()).await
            );
            assert!(copy.path == to && !copy.authorship.unwrap().is_edited, "{copy:?}");
        }
        is_done.store(true, SeqCst);
    };
    let spying = async {
        while !is_done.load(SeqCst) {
            assert_eq!(names(&reader.search(&secrets, &all()).await.unwrap()), [""; 0]);
        }
    };
    tokio::join!(copying, spying);
    let everything = cms.hits(&under(&site.workspace)).await;
    assert!(!everything.iter().any(|name| name.contains("unfinished")), "{everything:?}");
    assert!(reader.at(&site.workspace.path.join("new-team/docs/open.txt")).await.is_ok());
}

async fn a_private_draft_folder_is_copied_as_it_is(site: &Site) {
    let (cms, docs) = (&*site.cms, site.versioned("DocumentLibrary", "3", "2").await);
    let target = site.container("DocumentLibrary", "Target").await;
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    cms.add_file(&folder, "a.txt", "a").await;
    cms.set_inheritance(folder.id, false).await.unwrap();
    let copy = cms.copy_as(&folder, &target.path.join("folder")).await.unwrap();
    assert_eq!(outline(cms, &copy).await, outline(cms, &folder).await);
}

async fn a_copy_that_could_not_be_whole_or_closed_is_refused(site: &Site) {
    let (cms, docs) = (&*site.cms, site.container("DocumentLibrary", "Docs").await);
    let editor = site.member("editor", &["Save", "AddNew", "Delete"]).await;
    let manager = site.member("manager", &["Save", "AddNew", "Delete", "SetPermissions"]).await;
    for (case, (user, copier), denied) in [
        ("see-only", &editor, Some("Preview")),
        ("private", &editor, None),
        ("denied", &manager, Some("See")),
        ("hidden", &manager, None),
    ] {
        let folder = cms.add_blank(&docs, "Folder", case).await;
        let file = cms.add_file(&folder, "a.txt", "a").await;
        match denied {
            Some(permission) => {
                cms.set_entries(file.id, &[denying(user, permission)]).await.unwrap()
            }
            None => make_private(cms, &file, &manager.0).await,
        }
        let target = copier.details(&docs.id.into()).await.unwrap();
        assert_eq!(
            refusal(copier.prepare_copy(&folder, &target, "copy", "1").await),
            Forbidden,
            "{case}"
        );
        assert_eq!(
            refusal(copier.copy(&folder, &docs.path.join("copy"), &[]).await),
            Forbidden,
            "{case}"
        );
    }
    assert_eq!(cms.list(&docs, &all()).await.total, 4);
}
