use cms_client::{
    Action, Content, ErrorKind::*, Holder, Paging, Policy, Select, State, Value, Versioning,
    Versions,
};

use super::site::with_site;
use crate::support::*;

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_draft_goes_through_approval_and_back() {
    with_site(async |site| {
        let (admin, editor) = (&site.admin, &site.editor.cms);
        let modes = [
            ("InheritableVersioningMode", choices(&["3"])),
            ("InheritableApprovingMode", choices(&["2"])),
        ];
        let folder = site.make("f", "Folder", fields(modes)).await;
        site.folder("f/g").await;
        let first = site.make("f/g/t", "Task", fields([("Description", Value::text("one"))])).await;
        let policy = Policy { versioning: Versioning::MajorAndMinor, approval: true };
        assert_eq!(editor.policy(&first).await, Ok(policy));
        assert_eq!(editor.child_policy(&folder).await, Ok(policy));
        assert_eq!(editor.policy(&folder).await, Ok(Policy::default()));

        let item = editor.change_state(&first, Action::Checkout, None).await.unwrap();
        let seen = admin.details(&item.id.into()).await.unwrap();
        let name = format!("editor{}", site.tag);
        assert_eq!(seen.checked_out_to, Some(Holder { name, is_current_user: false }));
        assert!(seen.rights.force_undo_checkout);
        let two = fields([("Description", Value::text("two"))]);
        assert_eq!(kind(admin.update(&item, &edit(&two, None)).await), Conflict);
        let item = editor.update(&item, &edit(&two, None)).await.unwrap();
        let item = editor.change_state(&item, Action::Checkin, Some("done".into())).await.unwrap();

        let rights = editor.details(&item.id.into()).await.unwrap().rights;
        assert!(rights.save && rights.delete && !rights.publish && !rights.restore_version);
        assert_eq!(kind(editor.change_state(&item, Action::Publish, None).await), Forbidden);
        assert_eq!(kind(admin.change_state(&item, Action::Approve, None).await), Conflict);
        let item = admin.change_state(&item, Action::Publish, None).await.unwrap();
        assert!(
            item.state == State::Pending
                && admin.details(&item.id.into()).await.unwrap().rights.approve
        );
        let item = admin.change_state(&item, Action::Reject, Some("no".into())).await.unwrap();
        assert_eq!((item.state, item.field("RejectReason").as_text()), (State::Rejected, "no"));
        assert_eq!(admin.get(&item.id.into(), &Select::Content, None).await, Ok(item.clone()));

        let history = admin.versions(item.id, Paging::first(99)).await.unwrap().items;
        let (newest, oldest) = (&history[0], history.last().unwrap());
        assert_eq!((newest.version, oldest.version), (item.version, first.version));
        assert!(oldest.modified_at < newest.modified_at);
        assert_eq!(oldest.field("ModifiedBy").as_links(), [admin.about().await.unwrap().user]);
        let old = admin.get(&item.id.into(), &Select::Form, Some(first.version)).await.unwrap();
        assert_eq!(old.field("Description").as_text(), "one");
        assert_eq!(kind(admin.restore_version(&item, "9.0".parse().unwrap()).await), NotFound);
        let restored = admin.restore_version(&item, first.version).await.unwrap();
        assert!(
            restored.field("Description").as_text() == "one" && restored.version > item.version
        );

        let locked = admin.change_state(&restored, Action::Checkout, None).await.unwrap();
        let undone = admin.change_state(&locked, Action::ForceUndoCheckout, None).await.unwrap();
        assert_eq!((undone.version, undone.state), (restored.version, restored.state));
        assert_eq!(admin.get(&item.id.into(), &Select::Content, None).await, Ok(undone));
    })
    .await;
}
