//! Items, their children and their versions.

use std::{collections::HashSet, slice};

use cms_client::{
    Content, ErrorKind::*, Holder, Paging, Policy, Position, Rights, Select, State, Value,
    Versioning, Versions,
};
use serde_json::json;

use crate::{stand_in::*, support::*};

const GET: &str = "GET /content(9)";

#[tokio::test]
async fn an_item_and_its_references_take_one_request() {
    let stand_in = StandIn::start().await;
    let group = json!({"Id": 3, "Path": "/Root/IMS/Public/g", "Type": "Group"});
    let stored = task(
        9,
        json!({
            "Version": "V2.1.P",
            "Description": "<p>hi</p>",
            "Code": "",
            "DueDate": "0001-01-01T00:00:00",
            "Cost": 7.0,
            "Urgent": false,
            "Status": [],
            "Labels": ["a", "~other.mine"],
            "AssignedTo": [group, group],
            "Site": {"Href": null, "Text": null},
            "Index": 0,
            "VersioningMode": ["0"],
            "ValidFrom": "2020-01-01T00:00:00",
            "RemainingDays": 4,
            "CreatedBy": {"__deferred": {"uri": "/x"}},
        }),
    );
    stand_in.on("GET /Root/Content('t9')", one(stored)).await;
    let item =
        stand_in.cms.get(&path("/Root/Content/t9").into(), &Select::Form, None).await.unwrap();
    let expected = fields([
        ("Description", Value::text("<p>hi</p>")),
        ("Cost", Value::Number(7.0)),
        ("Urgent", Value::Boolean(false)),
        ("Labels", choices(&["a", "mine"])),
        ("AssignedTo", links(&[3])),
    ]);
    assert_eq!(item.fields, expected);
    assert!(item.field("AssignedTo").as_links()[0].is_identity);
    assert_eq!(
        (&*item.display_name, item.version.to_string(), item.state),
        ("t9", "2.1".into(), State::Pending)
    );
    let [asked] = &stand_in.asked().await[..] else { panic!("more than one request") };
    assert_eq!(
        (asked.option("$expand"), asked.option("metadata")),
        ("AssignedTo".into(), "no".into())
    );
}

#[tokio::test]
async fn a_reference_whose_name_is_text_in_another_type_takes_a_second_request() {
    let stand_in = StandIn::start().await;
    stand_in.once(GET, one(task(9, json!({"Sponsor": {"__deferred": {"uri": "/x"}}})))).await;
    stand_in.once(GET, one(json!({"Sponsor": {"Id": 4, "Path": "/Root/a", "Type": "Task"}}))).await;
    let item = stand_in.cms.get(&9.into(), &named(&["Sponsor"]), None).await.unwrap();
    assert_eq!(item.fields, fields([("Sponsor", links(&[4]))]));
    let expanded: Vec<_> =
        stand_in.asked().await.iter().map(|asked| asked.option("$expand")).collect();
    assert_eq!(expanded, ["", "Sponsor"]);
}

#[tokio::test]
async fn an_item_that_may_only_be_seen_is_forbidden_and_not_empty() {
    let stand_in = StandIn::start().await;
    stand_in.once(GET, one(task(9, json!({"Version": null, "VersionId": null})))).await;
    stand_in
        .once(GET, refusal(500, "NotSpecified", "InvalidOperationException", "on a See-only node"))
        .await;
    for select in [Select::Nothing, Select::Form] {
        assert_eq!(kind(stand_in.cms.get(&9.into(), &select, None).await), Forbidden);
    }
}

#[tokio::test]
async fn secrets_are_neither_asked_for_nor_passed_on() {
    let stand_in = StandIn::start().await;
    let secrets = json!({"Email": "a@b.c", "Password": "hash", "MultiFactorEnabled": true});
    stand_in.on(GET, one(row(9, "User", "u", secrets))).await;
    let select = named(&["Email", "Password", "MultiFactorEnabled", "x&$format=export"]);
    let item = stand_in.cms.get(&9.into(), &select, None).await.unwrap();
    assert_eq!(item.fields, fields([("Email", Value::text("a@b.c"))]));
    assert!(stand_in.asked().await[0].option("$select").ends_with(",Size,Email"));
}

#[tokio::test]
async fn an_empty_file_has_the_size_zero_and_the_mime_type_of_its_bytes() {
    let stand_in = StandIn::start().await;
    let binary = json!({"__mediaresource": {"content_type": "text/plain"}});
    stand_in.on(GET, one(row(9, "File", "a", json!({"Size": -1.0, "Binary": binary})))).await;
    let item = stand_in.cms.get(&9.into(), &named(&["Size", "MimeType"]), None).await.unwrap();
    let expected = fields([("Size", Value::Number(0.0)), ("MimeType", Value::text("text/plain"))]);
    assert_eq!((item.size, item.fields), (Some(0), expected));
}

#[tokio::test]
async fn a_file_whose_size_is_not_told_is_measured() {
    let stand_in = StandIn::start().await;
    stand_in.on(GET, one(row(9, "File", "a.settings", json!({"Size": null})))).await;
    stand_in.once("GET /binaryhandler.ashx", status(200).set_body_string("{}")).await;
    assert_eq!(stand_in.cms.get(&9.into(), &Select::Nothing, None).await.unwrap().size, Some(2));
    assert_eq!(kind(stand_in.cms.get(&9.into(), &Select::Nothing, None).await), Forbidden);
}

#[tokio::test]
async fn the_revision_follows_saves_moves_states_and_sizes() {
    let (stand_in, mut revisions) = (StandIn::start().await, HashSet::new());
    for change in [
        json!({"Size": 1.0}),
        json!({"Size": 2.0}),
        json!({"Size": 1.0, "ModificationDate": "2020-01-01T10:00:00.02Z"}),
        json!({"Size": 1.0, "VersionModificationDate": "2020-01-01T10:00:00.02Z"}),
        json!({"Size": 1.0, "VersionId": 8}),
        json!({"Size": 1.0, "Version": "V1.0.L"}),
        json!({"Size": 1.0, "Path": "/Root/Content/A"}),
    ] {
        let revision = stand_in.item(row(9, "File", "a", change.clone())).await.revision;
        assert!(revisions.insert(revision), "{change}");
    }
}

#[tokio::test]
async fn the_current_version_is_not_taken_for_the_one_asked_for() {
    let stand_in = StandIn::start().await;
    stand_in.on(GET, one(task(9, json!({})))).await;
    assert_eq!(kind(stand_in.cms.get(&9.into(), &Select::Form, "3".parse().ok()).await), NotFound);
    assert_eq!(stand_in.asked().await[0].option("version"), "V3.0");
}

#[tokio::test]
async fn rights_and_the_holder_come_with_the_item() {
    let stand_in = StandIn::start().await;
    let actions = [
        ("FinalizeContent", false),
        ("Delete", true),
        ("Publish", false),
        ("SetPermissions", true),
    ];
    let actions = actions.map(|(name, forbidden)| json!({"Name": name, "Forbidden": forbidden}));
    let somebody = json!({"Id": 10, "Name": "Somebody"});
    stand_in
        .on(
            GET,
            one(task(9, json!({"Actions": actions, "Locked": true, "CheckedOutTo": somebody}))),
        )
        .await;
    let details = stand_in.cms.details(&9.into()).await.unwrap();
    let unreported = Rights { add: true, restore_version: true, ..Rights::default() };
    assert_eq!(details.rights, Rights { save: true, publish: true, ..unreported });
    assert_eq!(
        details.checked_out_to,
        Some(Holder { name: "another user".into(), is_current_user: false })
    );
    assert_eq!(stand_in.lines().await, [GET]);
}

#[tokio::test]
async fn children_take_one_request_in_which_the_parent_comes_first() {
    let (stand_in, within) = (StandIn::start().await, [path("/Root/Content/f")]);
    let parent = row(5, "Folder", "f", json!({}));
    let child = |id| row(id, "Task", &format!("f/t{id}"), json!({}));
    stand_in.once("GET /Root", list(8, [parent.clone(), child(2), child(6), child(7)])).await;
    stand_in.on("GET /Root", list(1, [parent])).await;
    let cms = &stand_in.cms;

    let page = cms.children(&5.into(), &within, &first(2)).await.unwrap();
    assert_eq!((ids(&page), page.total, page.next), (vec![2, 6], 7, Some(Position::After(6))));
    let page = cms.children(&(&within[0]).into(), &within, &first(2)).await.unwrap();
    assert_eq!((page.items.len(), page.total, page.next), (0, 0, None));
    let elsewhere = path("/Root/Content/g");
    assert_eq!(
        kind(cms.children(&5.into(), slice::from_ref(&elsewhere), &first(2)).await),
        NotFound
    );

    let asked = stand_in.asked().await;
    assert_eq!(asked.len(), 3);
    assert!(asked[0].query().starts_with("+(Id:5 ParentId:5) -_Text:\"\""));
    assert_eq!(asked[0].option("$orderby"), "Depth,Id");
}

#[tokio::test]
async fn versions_come_newest_first_with_their_own_dates_and_authors() {
    let stand_in = StandIn::start().await;
    let version = |major: u32| {
        task(
            9,
            json!({
                "Version": format!("V{major}.0.A"),
                "VersionModificationDate": format!("201{major}-01-01T00:00:00Z"),
                "VersionModifiedBy": {"Id": major, "Path": "/Root/IMS/u", "Type": "User"},
            }),
        )
    };
    stand_in.on("GET /content(9)/Versions", list(3, [1, 2, 3].map(version))).await;
    let page = stand_in.cms.versions(9, Paging::first(2)).await.unwrap();
    assert_eq!(
        (page.total, page.next, page.items[0].version.major),
        (3, Some(Position::Offset(2)), 3)
    );
    assert_eq!(Value::Date(page.items[1].modified_at), date("2012-01-01T00:00:00Z"));
    assert_eq!(page.items[1].fields, fields([("ModifiedBy", links(&[2]))]));
}

#[tokio::test]
async fn an_inherited_mode_is_that_of_the_nearest_ancestor_with_one() {
    let stand_in = StandIn::start().await;
    let item = stand_in.item(task(9, json!({}))).await;

    let modes = |mode| {
        row(
            8,
            "Folder",
            "a",
            json!({"InheritableVersioningMode": mode, "InheritableApprovingMode": ["2"]}),
        )
    };
    let ancestors = [json!(["0"]), json!(["3"]), json!(["1"])].map(modes);
    stand_in.on("GET /content(9)/Ancestors", list(3, ancestors)).await;
    let expected = Policy { versioning: Versioning::MajorAndMinor, approval: true };
    assert_eq!(stand_in.cms.inherited_modes(item.id).await, Ok(expected.into()));
}
