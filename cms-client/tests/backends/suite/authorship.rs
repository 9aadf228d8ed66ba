//! Who made an item, whether it was saved since, and the values that only the CMS's own form holds.

use crate::harness::*;

with_stock_types![
    [Copy, Versions, UserManagement, Permissions]:
    an_item_is_unedited_until_its_next_save_however_soon,
    a_copy_is_the_copiers_and_unedited_throughout,
    a_display_name_that_was_not_set_can_be_unset_again,
    restoring_a_version_keeps_the_modes_that_are_passed_down,
    modes_and_the_right_to_approve_are_known_in_any_state,
];

fn made(item: &Item) -> Authorship {
    item.authorship.unwrap()
}

async fn an_item_is_unedited_until_its_next_save_however_soon(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let (drafts, user) =
        (site.versioned("DocumentLibrary", "3", "1").await, cms.user().await.unwrap());
    for round in 0..23 {
        let start = cms.clock();
        let item = match round {
            0 => cms.add_file(&docs, "small.txt", "a").await,
            1 => cms.add_file(&docs, "large.bin", vec![1; 9 << 20]).await,
            2 => cms.add_file(&drafts, "large.bin", vec![1; 9 << 20]).await,
            _ => cms.add_blank(&docs, "Folder", &round.to_string()).await,
        };
        let created_at = made(&item).created_at;
        let new = Authorship { created_by: user, created_at, saved_by: user, is_edited: false };
        assert!(made(&item) == new && created_at >= start, "{item:?}");
        let saved = match round {
            0 => cms.replace_file(&item, &blob("b")).await.unwrap(),
            _ => cms.set(&item, "Index", Value::Integer(1)).await,
        };
        assert_eq!(made(&saved), Authorship { is_edited: true, ..new }, "{round}");
    }
    let plain = cms.get(&docs.id.into(), &Select::Form, None).await.unwrap();
    assert_eq!((plain.authorship, plain.native), (None, Native::new()));
}

async fn a_copy_is_the_copiers_and_unedited_throughout(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    cms.set(&cms.add_file(&folder, "a.txt", "a").await, "Index", Value::Integer(1)).await;
    let (user, editor) = site.member("editor", &["Save", "AddNew", "Delete"]).await;
    editor.schema().await.unwrap();
    let start = editor.clock();

    let copy = editor.copy_as(&folder, &docs.path.join("renamed")).await.unwrap();

    let inside = editor.at(&copy.path.join("a.txt")).await.unwrap();
    for item in [inside, copy] {
        let Authorship { created_by, created_at, saved_by, is_edited } = made(&item);
        assert_eq!((created_by, saved_by, is_edited), (user.id, user.id, false), "{item:?}");
        assert!(created_at >= start);
        assert!(made(&editor.set(&item, "Index", Value::Integer(2)).await).is_edited);
    }
}

async fn a_display_name_that_was_not_set_can_be_unset_again(site: &Site) {
    let (cms, before) = (&site.cms, site.container("Folder", "old").await);
    let titled = cms.set(&before, "DisplayName", text("Title")).await;
    assert!(before.shows_its_name() && !titled.shows_its_name());

    let undo = edit(&fields([("DisplayName", before.field("DisplayName").clone())]), None);
    let undone = cms.update(&titled, &Edit { native: before.native, ..undo }).await.unwrap();

    let renamed = cms.update(&undone, &edit(&Fields::new(), Some("new".into()))).await.unwrap();
    assert_eq!(renamed.display_name, "new");
}

async fn restoring_a_version_keeps_the_modes_that_are_passed_down(site: &Site) {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", "2", "1").await);
    let first = cms.add(&docs, "Folder", "folder", fields([("Description", text("one"))])).await;
    let change = fields([("Description", text("two")), ("InheritableApprovingMode", choice("2"))]);
    let second = cms.update(&first, &edit(&change, None)).await.unwrap();

    let third = cms.restore_version(&second, first.version).await.unwrap();

    assert_eq!(
        (stamp(&third).as_str(), third.field("Description")),
        ("3.0 published", &text("one"))
    );
    assert_eq!(third.field("InheritableApprovingMode"), &choice("2"));
}

async fn modes_and_the_right_to_approve_are_known_in_any_state(site: &Site) {
    let (cms, tasks) = (&site.cms, site.versioned("TaskList", "3", "2").await);
    let draft = cms.add_blank(&tasks, "Task", "task").await;
    let (_, editor) = site.member("editor", &["Save"]).await;
    let (_, approver) = site.member("approver", &["Save", "Approve"]).await;
    let strict = Policy { versioning: Versioning::MajorAndMinor, approval: true };
    assert_eq!(editor.inherited_modes(draft.id).await, Ok(strict.into()));
    assert_eq!(editor.inherited_modes(tasks.id).await, Ok(Policy::default().into()));
    for (who, may) in [(cms, true), (&approver, true), (&editor, false)] {
        assert_eq!(who.may_approve(draft.id).await, Ok(may));
    }
}
