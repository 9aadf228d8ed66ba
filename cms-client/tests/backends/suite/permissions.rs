//! Reading and setting permissions.

use crate::harness::*;

with_stock_types![
    [Permissions, UserManagement]:
    entries_are_set_exactly_and_others_stay,
    children_inherit_all_but_local_entries,
    a_break_copies_what_was_inherited,
    grants_are_the_explicit_entries_within_a_place,
];

/// The entries of one identity on `item`: inherited, explicit, local-only.
async fn entries(site: &Site, item: &Item, identity: &Item) -> Vec<AccessEntry> {
    let mut entries = site.cms.permissions(item.id).await.unwrap().entries;
    entries.retain(|entry| entry.identity.id == identity.id);
    entries.sort_by_key(|entry| (!entry.inherited, entry.local_only));
    entries
}

fn local(entry: AccessEntry) -> AccessEntry {
    AccessEntry { local_only: true, ..entry }
}

fn inherited(entry: AccessEntry) -> AccessEntry {
    AccessEntry { inherited: true, ..entry }
}

async fn entries_are_set_exactly_and_others_stay(site: &Site) {
    let (cms, folder) = (&site.cms, site.container("Folder", "folder").await);
    let (user, group) = (site.user("editor").await, site.group("group", &[]).await);
    let mut mixed = allowing(&user, &["Save"]);
    mixed.forbid("Delete");
    let set = [mixed, local(allowing(&user, &["AddNew"])), allowing(&group, &["See"])];
    cms.set_entries(folder.id, &set).await.unwrap();
    let stored = entries(site, &folder, &user).await;
    assert_eq!(stored, set[..2]);
    assert_eq!(stored[0].identity.path, Some(user.path.clone()));

    cms.allow(&folder, &user, &["Open"]).await;
    assert_eq!(entries(site, &folder, &user).await, [allowing(&user, &["Open"]), set[1].clone()]);

    cms.set_entries(folder.id, &[allowing(&user, &[]), local(allowing(&user, &[]))]).await.unwrap();
    assert_eq!(entries(site, &folder, &user).await, []);
    assert_eq!(entries(site, &folder, &group).await, set[2..]);
    assert_eq!(cms.read(&folder).await.unwrap().revision, folder.revision);
}

async fn children_inherit_all_but_local_entries(site: &Site) {
    let (cms, user) = (&site.cms, site.user("editor").await);
    let folder = site.container("Folder", "folder").await;
    let child = cms.add_blank(&folder, "Folder", "child").await;
    cms.allow(&site.workspace, &user, &["Open"]).await;
    let set = [allowing(&user, &["SeePermissions"]), local(allowing(&user, &["Delete"]))];
    cms.set_entries(folder.id, &set).await.unwrap();
    cms.allow(&child, &user, &["Save"]).await;

    let from_above = inherited(allowing(&user, &["Open", "SeePermissions"]));
    assert_eq!(entries(site, &child, &user).await, [from_above, allowing(&user, &["Save"])]);
}

async fn a_break_copies_what_was_inherited(site: &Site) {
    let (cms, user) = (&site.cms, site.user("editor").await);
    let folder = site.container("Folder", "folder").await;
    cms.allow(&site.workspace, &user, &["Open"]).await;
    cms.allow(&folder, &user, &["SeePermissions"]).await;
    let expected = cms.permissions(folder.id).await.unwrap().broken();

    cms.set_inheritance(folder.id, false).await.unwrap();
    cms.allow(&site.workspace, &user, &["Save"]).await;

    let broken = cms.permissions(folder.id).await.unwrap();
    assert_eq!((broken.inherits, broken.entries.len()), (false, expected.entries.len()));
    assert!(expected.entries.iter().all(|entry| broken.entries.contains(entry)), "{broken:?}");

    cms.set_inheritance(folder.id, true).await.unwrap();
    let kept = allowing(&user, &["Open", "SeePermissions"]);
    assert_eq!(entries(site, &folder, &user).await, [inherited(allowing(&user, &["Save"])), kept]);
}

async fn grants_are_the_explicit_entries_within_a_place(site: &Site) {
    let cms = &site.cms;
    let (user, other) = (site.user("editor").await, site.user("other").await);
    let group = site.group("group", &[&user]).await;
    let (place, elsewhere) =
        (site.container("Folder", "a").await, site.container("Folder", "ab").await);
    let child = cms.add_blank(&place, "Folder", "child").await;
    let apart = cms.add_blank(&site.workspace, "Folder", "apart").await;
    cms.set_inheritance(apart.id, false).await.unwrap();
    cms.allow(&place, &group, &["Open"]).await;
    cms.allow(&place, &other, &["Open"]).await;
    cms.set_entries(child.id, &[denying(&user, "Save")]).await.unwrap();
    cms.allow(&elsewhere, &user, &["Open"]).await;

    let within = [place.path.clone(), apart.path];
    let mut grants = cms.grants(&[link(&user), link(&group)], &within).await.unwrap();

    grants.sort_by_key(|grant| grant.item.id);
    let expected = [
        Grant { item: link(&place), entry: allowing(&group, &["Open"]) },
        Grant { item: link(&child), entry: denying(&user, "Save") },
    ];
    assert_eq!(grants, expected);
}
