use std::slice;

use cms_client::{
    Access, AccessEntry, Content, ErrorKind::*, FieldKind, Identities, PERMISSION_NAMES, Rights,
};
use serde_json::json;

use super::site::{post, with_site};
use crate::support::*;

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn an_entry_becomes_exactly_what_was_given() {
    with_site(async |site| {
        let (cms, item, mut dice) = (&site.admin, site.folder("f").await.id, Dice(1));
        let inherited = cms.permissions(item).await.unwrap().entries;
        for round in 0..40 {
            let mut entry = AccessEntry::empty(link(site.editor.id), round % 2 == 0);
            for _ in 0..dice.below(4) {
                let change =
                    dice.pick(&[AccessEntry::grant, AccessEntry::forbid, AccessEntry::clear]);
                change(&mut entry, dice.pick(&PERMISSION_NAMES));
            }
            cms.set_entries(item, slice::from_ref(&entry)).await.unwrap();
            let now = cms.permissions(item).await.unwrap();
            let stored = now.explicit().find(|stored| stored.same_slot(&entry));
            assert_eq!(stored, Some(&entry).filter(|entry| !entry.is_empty()));
            assert!(now.entries.iter().filter(|entry| entry.inherited).eq(&inherited));
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn inheriting_again_keeps_the_entries_of_a_break() {
    with_site(async |site| {
        let (cms, top) = (&site.admin, site.folder("a").await);
        site.folder("a/b").await;
        let private = site.task("a/b/c").await;
        let before = cms.permissions(private.id).await.unwrap();
        cms.set_inheritance(private.id, false).await.unwrap();
        let broken = cms.permissions(private.id).await.unwrap();
        assert_eq!(broken, before.broken());
        cms.set_inheritance(private.id, true).await.unwrap();
        let again = cms.permissions(private.id).await.unwrap();
        assert!(again.inherits && again.explicit().eq(broken.explicit()));
        assert_eq!(kind(site.editor.cms.permissions(top.id).await), Forbidden);
        assert_eq!(
            site.reader.cms.details(&top.id.into()).await.unwrap().rights,
            Rights::default()
        );
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn members_come_and_go_and_their_grants_are_found() {
    with_site(async |site| {
        let (cms, group) = (&site.admin, site.group().await.id);
        let (editor, reader) = (site.editor.id, site.reader.id);
        cms.change_members(group, &[editor, reader], &[]).await.unwrap();
        post(&format!("content({group})"), "AddMembers", json!({"contentIds": [reader]})).await;
        let find = async |text: &str, group, listing| {
            ids(&cms.find_identities(Some(text.to_owned()), group, &listing).await.unwrap())
        };
        assert_eq!(find(&site.tag, None, first(9)).await, [editor, reader, group]);
        assert_eq!(find(&format!("READER{}@", site.tag), None, first(9)).await, [reader]);
        assert!(find(&format!("r*{}", site.tag), None, first(9)).await.is_empty());
        let by_name = sorted("LoginName", FieldKind::ShortText, true, 9);
        assert_eq!(find("example", Some(group), by_name).await, [reader, editor]);
        assert!(cms.groups_of(reader).await.unwrap().contains(&link(group)));
        cms.change_members(group, &[], &[reader]).await.unwrap();
        assert_eq!(find("", Some(group), first(9)).await, [editor]);

        let folder = site.folder("f").await;
        site.allow(folder.id, group, &["Open"]).await;
        let grants =
            cms.grants(&[link(editor), link(group)], slice::from_ref(&site.root)).await.unwrap();
        let found: Vec<_> =
            grants.iter().map(|each| (each.item.path.clone(), each.entry.identity.id)).collect();
        assert_eq!(found, [(Some(site.root.clone()), editor), (Some(folder.path), group)]);

        cms.set_password(reader, &"N3w-password!".into()).await.unwrap();
        let login =
            json!({"userName": format!("Public\\reader{}", site.tag), "password": "N3w-password!"});
        assert_eq!(post("('Root')", "ValidateCredentials", login).await["id"], reader);
        assert_eq!(kind(cms.revoke_keys(group).await), Invalid);
    })
    .await;
}
