//! Version numbers, approval and check-out.

use crate::harness::{Action::*, *};

with_stock_types![
    [Versions, Workflow, Checkout]:
    modes_are_inherited_unless_an_item_sets_its_own,
    numbers_without_versioning,
    numbers_with_major_versions,
    numbers_with_minor_versions,
    a_mode_holds_from_the_save_that_sets_it,
    an_earlier_version_is_read_and_restored,
    comments_go_with_check_in_and_rejection,
    an_action_in_the_wrong_state_is_a_conflict,
];

const SAVE: Option<Action> = None;

/// Takes a new file through `steps`, each with the version that it should give, and gives the
/// history that is left.
async fn walk(
    site: &Site,
    modes: [&str; 2],
    first: &str,
    steps: &[(Option<Action>, &str)],
) -> String {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", modes[0], modes[1]).await);
    let mut file = cms.add_file(&docs, "a.txt", "a").await;
    assert_eq!(stamp(&file), first);
    for (index, (action, expected)) in (1..).zip(steps) {
        let before = file.revision.clone();
        file = match action {
            Some(action) => cms.act(&file, *action).await,
            None => cms.set(&file, "Index", Value::Integer(index)).await,
        };
        assert_eq!(stamp(&file), *expected, "step {index} with modes {modes:?}");
        assert_ne!(file.revision, before, "step {index} with modes {modes:?}");
    }
    cms.history(&file).await.join(", ")
}

async fn modes_are_inherited_unless_an_item_sets_its_own(site: &Site) {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", "3", "2").await);
    let full = Policy { versioning: Versioning::MajorAndMinor, approval: true };
    let modes =
        fields([("VersioningMode", choice("2")), ("InheritableApprovingMode", choice("1"))]);
    let folder = cms.add(&docs, "Folder", "folder", modes).await;

    assert_eq!(cms.policy(&docs).await.unwrap(), Policy::default());
    assert_eq!(cms.child_policy(&docs).await.unwrap(), full);
    assert_eq!(
        cms.policy(&folder).await.unwrap(),
        Policy { versioning: Versioning::Major, ..full }
    );
    assert_eq!(cms.child_policy(&folder).await.unwrap(), Policy { approval: false, ..full });
}

async fn numbers_without_versioning(site: &Site) {
    let steps = [
        (SAVE, "1.0 published"),
        (Some(Checkout), "2.0 locked"),
        (SAVE, "2.0 locked"),
        (Some(Checkin), "1.0 published"),
    ];
    assert_eq!(walk(site, ["1", "1"], "1.0 published", &steps).await, "1.0 published");

    let steps = [
        (SAVE, "1.0 pending"),
        (Some(Approve), "1.0 published"),
        (SAVE, "2.0 pending"),
        (Some(Reject), "2.0 rejected"),
        (SAVE, "3.0 pending"),
        (Some(Checkout), "4.0 locked"),
        (Some(Checkin), "3.0 pending"),
        (Some(Approve), "1.0 published"),
    ];
    assert_eq!(walk(site, ["1", "2"], "1.0 pending", &steps).await, "1.0 published");
}

async fn numbers_with_major_versions(site: &Site) {
    let steps = [
        (SAVE, "2.0 published"),
        (Some(Checkout), "3.0 locked"),
        (Some(UndoCheckout), "2.0 published"),
        (Some(Checkout), "3.0 locked"),
        (Some(Checkin), "3.0 published"),
    ];
    let history = walk(site, ["2", "1"], "1.0 published", &steps).await;
    assert_eq!(history, "3.0 published, 2.0 published, 1.0 published");

    let steps = [
        (Some(Approve), "1.0 published"),
        (SAVE, "2.0 pending"),
        (SAVE, "2.0 pending"),
        (Some(Reject), "2.0 rejected"),
        (SAVE, "3.0 pending"),
        (Some(Checkout), "4.0 locked"),
        (Some(Checkin), "4.0 pending"),
        (Some(Approve), "2.0 published"),
    ];
    assert_eq!(walk(site, ["2", "2"], "1.0 pending", &steps).await, "2.0 published, 1.0 published");
}

async fn numbers_with_minor_versions(site: &Site) {
    let steps = [
        (SAVE, "0.2 draft"),
        (Some(Publish), "1.0 published"),
        (Some(Checkout), "1.1 locked"),
        (Some(Checkin), "1.1 draft"),
        (Some(Checkout), "1.2 locked"),
        (Some(Publish), "2.0 published"),
    ];
    let history = walk(site, ["3", "1"], "0.1 draft", &steps).await;
    assert_eq!(history, "2.0 published, 1.1 draft, 1.0 published, 0.1 draft");

    let steps = [
        (Some(Publish), "0.1 pending"),
        (SAVE, "0.2 draft"),
        (Some(Publish), "0.2 pending"),
        (Some(Reject), "0.2 rejected"),
        (Some(Publish), "0.3 pending"),
        (Some(Approve), "1.0 published"),
    ];
    let history = walk(site, ["3", "2"], "0.1 draft", &steps).await;
    assert_eq!(history, "1.0 published, 0.2 rejected, 0.1 pending");
}

async fn a_mode_holds_from_the_save_that_sets_it(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let task = cms.add_blank(&tasks, "Task", "task").await;

    let task = cms.set(&task, "VersioningMode", choice("3")).await;
    assert_eq!(cms.history(&task).await, ["1.1 draft", "1.0 published"]);
    let task = cms.set(&task, "VersioningMode", choice("1")).await;
    assert_eq!(cms.history(&task).await, ["1.0 published"]);
}

async fn an_earlier_version_is_read_and_restored(site: &Site) {
    let (cms, docs) = (&site.cms, site.versioned("DocumentLibrary", "3", "1").await);
    let file = cms.add_file(&docs, "a.txt", "old").await;
    let old = cms.set(&file, "Description", text("old")).await;
    let file = cms.set(&old, "Description", text("new")).await;
    let file = cms.replace_file(&file, &blob("newer")).await.unwrap();
    let read = async |typed| cms.get(&file.id.into(), &Select::Content, Some(version(typed))).await;

    let earlier = read("0.2").await.unwrap();
    assert_eq!((&earlier.fields, earlier.size), (&old.fields, Some(3)));
    assert_eq!(refusal(read("0.9").await), NotFound);
    assert_eq!(refusal(cms.restore_version(&file, version("0.9")).await), NotFound);

    let restored = cms.restore_version(&file, version("0.2")).await.unwrap();
    assert_eq!((stamp(&restored).as_str(), &restored.fields), ("0.5 draft", &old.fields));
    assert_eq!(cms.bytes(&restored, None).await, b"old");

    let first = cms.versions(file.id, Paging::first(3)).await.unwrap();
    let rest =
        cms.versions(file.id, Paging { position: first.next.unwrap(), limit: 3 }).await.unwrap();
    assert_eq!((first.total, first.items.len(), rest.items.len(), rest.next), (5, 3, 2, None));
    assert_eq!((rest.items[0].version, rest.items[0].modified_at), (old.version, old.modified_at));
    assert_eq!(rest.items[0].field("ModifiedBy").as_links()[0].id, 1);
}

async fn comments_go_with_check_in_and_rejection(site: &Site) {
    let (cms, tasks) = (&site.cms, site.versioned("TaskList", "3", "2").await);
    let task = cms.act(&cms.add_blank(&tasks, "Task", "task").await, Checkout).await;

    let task = cms.change_state(&task, Checkin, Some("First go".into())).await.unwrap();
    assert_eq!(task.field("CheckInComments"), &text("First go"));
    let task = cms.act(&task, Publish).await;
    let task = cms.change_state(&task, Reject, Some("Too short".into())).await.unwrap();
    let form = cms.get(&task.id.into(), &Select::Form, None).await.unwrap();
    assert_eq!(form.field("RejectReason"), &text("Too short"));

    let task = cms.act(&cms.act(&task, Publish).await, Approve).await;
    assert_eq!(task.field("RejectReason"), &Value::Unset);
    let rejected = cms.versions(task.id, Paging::first(2)).await.unwrap().items.remove(1);
    assert_eq!(rejected.field("RejectReason"), &text("Too short"));
    assert_eq!(rejected.field("CheckInComments"), &text("First go"));
}

async fn an_action_in_the_wrong_state_is_a_conflict(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let task = cms.add_blank(&tasks, "Task", "task").await;
    for action in [Checkout, Checkin, UndoCheckout, ForceUndoCheckout, Publish, Approve, Reject] {
        assert_eq!(refusal(cms.change_state(&task, action, None).await), Conflict, "{action:?}");
    }
    assert_eq!(cms.read(&task).await.unwrap(), task);

    let own = cms.act(&cms.set(&task, "VersioningMode", choice("2")).await, Checkout).await;
    assert_eq!(refusal(cms.change_state(&own, Checkout, None).await), Conflict);
    assert_eq!(stamp(&cms.act(&own, ForceUndoCheckout).await), "2.0 published");
}
