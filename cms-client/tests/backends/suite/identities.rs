//! Users and groups.

use crate::harness::*;

with_stock_types![
    [Users, UserManagement]:
    a_user_is_an_item_with_no_password_in_it,
    a_login_name_is_taken_once,
    identities_are_found_by_any_of_their_names,
    members_are_added_and_removed,
    a_disabled_user_is_shut_out,
];

async fn a_user_is_an_item_with_no_password_in_it(site: &Site) {
    let (cms, new) = (&site.cms, site.new_user("reader"));
    let user = cms.create(&new).await.unwrap();
    for (name, value) in &new.fields {
        assert_eq!(user.field(name), value, "{name}");
    }
    assert!(cms.locate(&user.id.into()).await.unwrap().is_identity);

    let user = cms.set(&user, "FullName", text("Night shift")).await;
    assert_eq!(user.display_name, "Night shift");

    cms.set_password(user.id, &"another secret".into()).await.unwrap();
    let asked = cms.get(&user.id.into(), &named(&["Password"]), None).await.unwrap();
    assert_eq!(asked.fields, Fields::new());
    assert_eq!(cms.read(&user).await.unwrap().fields, user.fields);
}

async fn a_login_name_is_taken_once(site: &Site) {
    site.user("reader").await;
    let twin = NewItem { path: site.unit.path.join("twin"), ..site.new_user("reader") };
    assert_eq!(refusal(site.cms.create(&twin).await), Conflict);
    assert_eq!(refusal(site.cms.at(&twin.path).await), NotFound);
}

async fn identities_are_found_by_any_of_their_names(site: &Site) {
    let (cms, tag) = (&site.cms, &site.tag);
    let (first, second) = (site.user("first").await, site.user("second").await);
    cms.set(&first, "FullName", text(&format!("Équipe {tag} lead"))).await;
    cms.set(&second, "Email", text(&format!("desk.{tag}@example.org"))).await;
    let inner = site.group("inner", &[&second]).await;
    let outer = site.group(&format!("all-{tag}"), &[&first, &inner]).await;
    let find = async |text: Option<String>, group| -> Vec<Id> {
        let page = cms.find_identities(text, group, &all()).await.unwrap();
        assert_eq!(page.total, page.items.len() as u64);
        page.items.iter().map(|item| item.id).collect()
    };

    assert_eq!(find(Some(tag.to_uppercase()), None).await, [first.id, second.id, outer.id]);
    assert_eq!(find(Some(format!("équipe {tag}")), None).await, [first.id]);
    assert_eq!(find(Some(format!("{tag}@example.org")), None).await, [second.id]);
    assert_eq!(find(None, Some(outer.id)).await, [first.id, inner.id]);
    assert_eq!(find(Some("inn".into()), Some(outer.id)).await, [inner.id]);
}

async fn members_are_added_and_removed(site: &Site) {
    let cms = &site.cms;
    let (stays, goes) = (site.user("stays").await, site.user("goes").await);
    let inner = site.group("inner", &[&goes]).await;
    let outer = site.group("outer", &[&inner]).await;
    let groups = async |identity: &Item| {
        let mut groups = cms.groups_of(identity.id).await.unwrap();
        // sensenet also counts the unit that an identity lies in.
        groups.retain(|group| group.id != site.unit.id);
        let mut paths: Vec<_> = groups.into_iter().map(|link| link.path.unwrap()).collect();
        paths.sort_by_key(RepoPath::key);
        paths
    };
    let both = [inner.path.clone(), outer.path.clone()];
    assert_eq!(groups(&goes).await, both);
    assert_eq!(groups(&inner).await, both[1..]);

    cms.change_members(inner.id, &[stays.id], &[goes.id]).await.unwrap();

    assert_eq!(cms.read(&inner).await.unwrap().field("Members"), &links(&[&stays]));
    assert_eq!(groups(&stays).await, both);
    assert_eq!(groups(&goes).await, []);
}

async fn a_disabled_user_is_shut_out(site: &Site) {
    let (user, reader) = site.member("reader", &["Open"]).await;
    reader.read(&site.workspace).await.unwrap();

    site.cms.set(&user, "Enabled", Value::Boolean(false)).await;
    site.cms.revoke_keys(user.id).await.unwrap();

    assert!(reader.about().await.is_err());
    assert!(reader.read(&site.workspace).await.is_err());
}
