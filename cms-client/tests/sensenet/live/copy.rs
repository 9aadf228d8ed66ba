use std::slice;

use cms_client::{Access, Content, ErrorKind::*, Fields, Files, Item, Value};
use serde_json::json;

use super::{
    relay::Relay,
    site::{Site, patch, variable, with_site},
};
use crate::support::*;

const SECRET: Value = Value::Integer(7);

async fn make_private(site: &Site, item: &Item) {
    site.admin.set_inheritance(item.id, false).await.unwrap();
    site.allow(item.id, site.reader.id, &[]).await;
}

/// A lost answer leaves sensenet as a crash after that request would.
#[tokio::test]
#[ignore = "needs a sensenet"]
async fn whichever_answer_is_lost_nothing_is_open_and_what_remains_is_known() {
    with_site(async |site| {
        let secret = || fields([("Index", SECRET)]);
        let (top, shared) = (site.folder("top").await, site.folder("top/shared").await);
        let private = site.make("top/shared/private", "Folder", secret()).await;
        site.make("top/shared/private/t", "Task", secret()).await;
        let list = site.make("list", "TaskList", secret()).await;
        site.make("list/t", "Task", secret()).await;
        let (open, target) =
            (site.task("top/t").await, site.make("target", "Workspace", Fields::new()).await);
        site.allow(shared.id, site.reader.id, &["Open"]).await;
        make_private(site, &private).await;
        make_private(site, &list).await;

        let relay = Relay::start(&variable("SENSENET_API_KEY")).await;
        let (cms, admin) = (&relay.cms, &site.admin);
        let conditions = vec![condition("Index", cms_client::Comparison::Eq, SECRET)];
        let secrets = cms_client::Query { conditions, ..under(&site.root) };
        for (source, parent, least_writes) in [
            (&top, &site.root, 12),
            (&private, &site.root, 8),
            (&list, &target.path, 7),
            (&open, &top.path, 2),
        ] {
            let (to, place) = (parent.join("copy"), admin.details(&parent.into()).await.unwrap());
            let via = cms.prepare_copy(source, &place, "copy", "1").await.unwrap();
            let size = admin
                .descendants(slice::from_ref(source), 9)
                .await
                .unwrap()
                .remove(0)
                .unwrap()
                .len();
            for answered in 0.. {
                relay.lose_answer_after(answered);
                let outcome = cms.copy(source, &to, &via).await;
                let case = format!("{} after {answered} writes: {outcome:?}", source.path);
                assert_eq!(
                    site.reader.cms.search(&secrets, &first(1)).await.unwrap().total,
                    0,
                    "{case}"
                );
                let places = Vec::from_iter(via.iter().chain([&to]).map(Into::into));
                let left = admin.details_many(&places).await.unwrap();
                assert!(!left.is_empty(), "{case}");
                for left in left.iter().map(|details| &details.item) {
                    let below = admin
                        .descendants(slice::from_ref(left), 9)
                        .await
                        .unwrap()
                        .remove(0)
                        .unwrap();
                    assert!(left.path != to || below.len() == size, "{case}");
                    assert!(
                        below.iter().chain([left]).all(|it| !it.authorship.unwrap().is_edited),
                        "{case}"
                    );
                    admin.destroy(left.id).await.unwrap();
                }
                let Err(error) = outcome else {
                    assert!(answered >= least_writes, "{case}");
                    break;
                };
                assert_eq!(error.kind, OutcomeUnknown, "{case}");
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_private_list_keeps_its_own_fields_and_allowed_types() {
    with_site(async |site| {
        let more = json!({"AllowedChildTypes": ["Task", "Memo"], "Owner": site.editor.id, "InheritableApprovingMode": ["2"]});
        let list = site.list_with_a_field("l", more).await;
        site.make_raw(&list.path, json!({"__ContentType": "Memo", "Name": "m", "#Note": "kept"})).await;
        make_private(site, &list).await;
        let target = site.make("elsewhere", "Workspace", Fields::new()).await;

        let copy = site.admin.copy_as(&list, &target.path.join("copy")).await.unwrap();

        assert_eq!(copy.field("InheritableApprovingMode"), &choices(&["2"]));
        assert_eq!(site.admin.child_types(copy.id).await, site.admin.child_types(list.id).await);
        let memo = site.admin.locate(&copy.path.join("m").into()).await.unwrap();
        assert_eq!(patch(memo.id, json!({})).await["#Note"], "kept");
        assert_eq!(patch(copy.id, json!({})).await["OwnerId"], site.editor.id);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_copy_that_sensenet_refuses_halfway_is_cleared_away() {
    with_site(async |site| {
        let folder = site.folder("f").await;
        site.make("f/list", "TaskList", Fields::new()).await;
        // The editor lacks ManageListsAndWorkspaces.
        assert_eq!(kind(site.editor.cms.copy_as(&folder, &site.path("copy")).await), Forbidden);
        assert_eq!(site.admin.search(&under(&site.root), &first(9)).await.unwrap().total, 3);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_manager_who_sees_the_identities_in_the_entries_copies_a_private_library() {
    with_site(async |site| {
        let (cms, manager) = (&site.editor.cms, site.editor.id);
        let workspace = site.admin.locate(&(&site.root).into()).await.unwrap().id;
        site.allow(workspace, manager, &["ManageListsAndWorkspaces", "Delete", "SetPermissions"])
            .await;
        let library = site.make("d", "DocumentLibrary", Fields::new()).await;
        site.admin
            .create_file(
                &cms_client::NewItem::new(&library.path.join("a.txt"), "File"),
                &vec![1].into(),
            )
            .await
            .unwrap();
        make_private(site, &library).await;
        assert_eq!(kind(cms.copy_as(&library, &site.path("copy")).await), Forbidden);

        let entries = site.admin.permissions(workspace).await.unwrap().entries;
        for entry in entries {
            site.allow(entry.identity.id, manager, &["See"]).await;
        }
        let copy = cms.copy_as(&library, &site.path("copy")).await.unwrap();

        assert_eq!(site.admin.permissions(copy.id).await, site.admin.permissions(library.id).await);
        let file = copy.path.join("a.txt").into();
        assert!(cms.locate(&file).await.is_ok());
        assert_eq!(kind(site.reader.cms.locate(&file).await), NotFound);
    })
    .await;
}
