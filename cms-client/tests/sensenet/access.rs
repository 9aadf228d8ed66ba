//! Users, groups and permissions.

use cms_client::{Access, AccessEntry, ErrorKind::*, Grant, Identities, Link, PERMISSION_NAMES};
use serde_json::{Value as Json, json};
use wiremock::ResponseTemplate;

use crate::{stand_in::*, support::*};

const ACL: &str = "GET /content(9)/GetPermissions";
const SET: &str = "POST /content(9)/SetPermissions";

fn acl(path: &str, inherits: bool, permissions: Json) -> ResponseTemplate {
    let identity = json!({"id": 3, "path": "/Root/IMS/Public/g"});
    let entry = json!({"identity": identity, "propagates": true, "permissions": permissions});
    ok(json!({"path": path, "inherits": inherits, "entries": [entry]}))
}

fn allowing(permission: &str) -> AccessEntry {
    let mut entry = AccessEntry::empty(link(3), false);
    entry.grant(permission);
    entry
}

#[tokio::test]
async fn a_member_is_added_once_and_removed_as_often_as_it_is_there() {
    let stand_in = StandIn::start().await;
    let members = [1, 2, 1].map(|id| row(id, "User", "u", json!({})));
    stand_in.on("GET /content(9)/Members", list(3, members)).await;
    stand_in.on("POST /content(9)/AddMembers", status(204)).await;
    stand_in.once("POST /content(9)/RemoveMembers", status(204)).await;
    stand_in.cms.change_members(9, &[2, 3, 3], &[1]).await.unwrap();
    let sent: Vec<_> = stand_in.asked().await[1..].iter().map(Asked::json).collect();
    assert_eq!(sent, [json!({"contentIds": [3]}), json!({"contentIds": [1, 1]})]);
    // Now the removal is not found, but the addition stands.
    assert_eq!(kind(stand_in.cms.change_members(9, &[3], &[1]).await), Failed);
}

#[tokio::test]
async fn keys_are_revoked_for_a_user_and_never_for_the_root() {
    let stand_in = StandIn::start().await;
    stand_in
        .on("GET /content(2)", one(json!({"Id": 2, "Path": "/Root", "Type": "PortalRoot"})))
        .await;
    stand_in.on("GET /content(9)", one(row(9, "User", "u", json!({})))).await;
    stand_in.on("POST /content(9)/DeleteApiKeys", status(204)).await;
    assert_eq!(kind(stand_in.cms.revoke_keys(2).await), Invalid);
    stand_in.cms.revoke_keys(9).await.unwrap();
    let expected = ["GET /content(2)", "GET /content(9)", "POST /content(9)/DeleteApiKeys"];
    assert_eq!(stand_in.lines().await, expected);
}

#[tokio::test]
async fn an_inherited_permission_is_listed_though_an_explicit_one_covers_it() {
    let stand_in = StandIn::start().await;
    let own = json!({"See": {"value": "allow", "from": null}, "Open": null});
    stand_in.on(ACL, acl("/Root/Content/a", true, own.clone())).await;
    stand_in.on("GET /Root('Content')/GetPermissions", acl("/Root/Content", true, own)).await;
    let entries = stand_in.cms.permissions(9).await.unwrap().entries;
    assert_eq!(entries, [AccessEntry { inherited: true, ..allowing("See") }, allowing("See")]);
}

#[tokio::test]
async fn an_entry_names_every_permission_and_no_unknown_one() {
    let (stand_in, mut entry) = (StandIn::start().await, allowing("Preview"));
    stand_in.on(SET, one(json!({"Id": 9}))).await;
    entry.forbid("Delete");
    stand_in.cms.set_entries(9, &[entry.clone()]).await.unwrap();
    entry.allow.insert("Opn".to_owned());
    assert_eq!(kind(stand_in.cms.set_entries(9, &[entry]).await), Invalid);

    let [asked] = &stand_in.asked().await[..] else { panic!("more than one request") };
    let sent = &asked.json()["r"][0];
    assert_eq!([&sent["See"], &sent["Delete"], &sent["Open"]], ["allow", "deny", "undefined"]);
    assert!(PERMISSION_NAMES.iter().all(|name| sent[name].is_string()));
}

#[tokio::test]
async fn inheriting_again_puts_back_the_entries_that_sensenet_drops() {
    let stand_in = StandIn::start().await;
    stand_in.on(ACL, acl("/Root/a", false, json!({"See": {"value": "allow", "from": null}}))).await;
    stand_in.on(SET, one(json!({"Id": 9}))).await;
    stand_in.cms.set_inheritance(9, true).await.unwrap();
    let [_, unbreak, entries] = &stand_in.asked().await[..] else { panic!("other requests") };
    assert_eq!(unbreak.json(), json!({"inheritance": "unbreak"}));
    assert_eq!(entries.json()["r"][0]["See"], "allow");
}

#[tokio::test]
async fn an_item_that_merely_stops_inheriting_is_no_grant() {
    let stand_in = StandIn::start().await;
    let related = [8, 9].map(|id| task(id, json!({})));
    stand_in.on("POST /Root('Content')/GetRelatedItems", list(2, related)).await;
    stand_in.on("GET /content(8)/GetPermissions", acl("/Root/Content/t8", false, json!({}))).await;
    stand_in.on(ACL, acl("/Root/Content/t9", true, json!({"See": {"value": "allow"}}))).await;
    let group = Link { path: Some(path("/Root/IMS/Public/g")), ..link(3) };
    let grants = stand_in.cms.grants(&[group], &[path("/Root/Content")]).await.unwrap();
    assert_eq!(grants, [Grant { item: link(9), entry: allowing("See") }]);
}
