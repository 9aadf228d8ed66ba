//! Reading many items at once, from an index that may lag and a database that confuses names.

use cms_client::{
    Content, ErrorKind::*, Fields, Files, Locator, NewItem, Select, Versioning, Versions,
};
use serde_json::json;

use crate::{stand_in::*, support::*};

const QUERY: &str = "GET /Root";
const WHO: &str = "GET /('Root')/GetCurrentUser";

#[tokio::test]
async fn two_hundred_names_take_two_queries_that_name_them_all() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(0, [])).await;
    let names = Vec::from_iter((0..200).map(|at| format!("Quarterly report {at}.txt")));
    let paths = Vec::from_iter(names.iter().map(|name| path("/Root/Content").join(name).into()));
    assert_eq!(stand_in.cms.details_many(&paths).await, Ok(Vec::new()));
    assert_eq!(stand_in.lines().await, [QUERY, QUERY, WHO]);
    let asked = String::from_iter(stand_in.asked().await.iter().map(Asked::query));
    assert!(names.iter().all(|name| asked.contains(&format!("\"{name}\""))));
}

#[tokio::test]
async fn a_revoked_key_is_not_taken_for_missing_items() {
    let stand_in = StandIn::start().await;
    let (cms, item) = (&stand_in.cms, stand_in.item(task(9, json!({}))).await);
    stand_in.on(QUERY, list(0, [])).await;
    stand_in.on(WHO, one(json!({"Id": 6, "Path": "/Root/IMS/BuiltIn/Portal/Visitor"}))).await;
    for items in [&[Locator::Id(8)][..], &[8.into(), 9.into()]] {
        assert_eq!(kind(cms.locate_many(items).await), Failed);
        assert_eq!(kind(cms.details_many(items).await), Failed);
    }
    assert_eq!(kind(cms.get_many(&[8, 9]).await), Failed);
    stand_in.on("GET /Root/Content('free')", status(404)).await;
    assert_eq!(kind(cms.taken(&[item.path.with_name("free")]).await), Failed);
    assert_eq!(kind(cms.descendants(&[item], 9).await), Failed);
    assert_eq!(kind(cms_client::Trash::trashed(cms, &[8, 9]).await), Failed);
}

#[tokio::test]
async fn an_item_that_was_just_made_is_found_before_it_is_indexed() {
    let stand_in = StandIn::start().await;
    let (cms, folder) = (&stand_in.cms, stand_in.item(row(8, "Folder", "f", json!({}))).await);
    let stored = row(9, "Task", "f/t", json!({}));
    stand_in.on(QUERY, list(0, [])).await;
    stand_in.on("POST /Root/Content('f')", one(stored.clone())).await;
    stand_in.on("GET /content(9)", one(stored)).await;
    let new = NewItem {
        path: folder.path.join("t"),
        type_name: "Task".into(),
        fields: Fields::new(),
        password: None,
    };
    let made = vec![cms.create(&new).await.unwrap()];

    assert_eq!(cms.get_many(&[7, 9]).await.unwrap(), made);
    assert_eq!(cms.locate_many(&[7.into(), new.path.into()]).await.unwrap().len(), 1);
    assert_eq!(
        cms.descendants(&[folder, made[0].clone()], 9).await.unwrap(),
        [Some(made), Some(Vec::new())]
    );
}

#[tokio::test]
async fn an_item_at_a_path_that_only_sql_server_takes_for_the_same_is_not_found() {
    let stand_in = StandIn::start().await;
    let (cms, asked) = (&stand_in.cms, path("/Root/Content/Maße.txt"));
    let uploading =
        json!({"Size": 1.0, "SavingState": ["1"], "CheckedOutTo": {"Id": ME, "Name": "me"}});
    let other = row(9, "File", "Masse.txt", uploading);
    stand_in.on("GET /Root/Content('Ma%C3%9Fe.txt')", one(other)).await;
    let locator = Locator::from(&asked);
    assert_eq!(kind(cms.get(&locator, &Select::Nothing, None).await), NotFound);
    assert_eq!(kind(cms.locate(&locator).await), NotFound);
    assert_eq!(kind(cms.details(&locator).await), NotFound);
    assert_eq!(cms.details_many(&[locator]).await, Ok(Vec::new()));
    cms.abandon_upload(&asked).await.unwrap();
    assert!(stand_in.lines().await.iter().all(|line| line.starts_with("GET")));
}

#[tokio::test]
async fn a_page_whose_reply_is_too_large_is_read_in_parts_and_ends_early() {
    let (stand_in, long) = (StandIn::start().await, "x".repeat(9 << 20));
    let index = move |request: &wiremock::Request| {
        let asked = Asked(request.clone());
        let more =
            if asked.option("$select").contains('*') { json!({"Code": long}) } else { json!({}) };
        let is_hit = |id: &u32| {
            !asked.query().starts_with("+Id:(") || asked.query().contains(&id.to_string())
        };
        list(2, [71, 72].into_iter().filter(is_hit).map(|id| task(id, more.clone())))
    };
    stand_in.on(QUERY, index).await;
    let listing = cms_client::Listing::first(9, Select::Form);
    let page = stand_in.cms.search(&under(&path("/Root/Content")), &listing).await.unwrap();
    assert_eq!((ids(&page), page.next), (vec![71], Some(cms_client::Position::After(71))));
    assert_eq!(kind(stand_in.cms.get_many(&[71, 72]).await), TooLarge);
}

#[tokio::test]
async fn a_mode_from_an_ancestor_that_cannot_be_opened_is_left_open() {
    let stand_in = StandIn::start().await;
    let own = row(
        8,
        "Folder",
        "a/b",
        json!({"InheritableVersioningMode": ["2"], "InheritableApprovingMode": ["0"]}),
    );
    let closed = json!({"Path": "/Root/Content/a", "Version": null});
    for ancestors in [vec![own.clone()], vec![own, closed]] {
        stand_in.once("GET /content(9)/Ancestors", list(2, ancestors)).await;
        let modes = stand_in.cms.inherited_modes(9).await.unwrap();
        assert_eq!((modes.versioning, modes.approval), (Some(Versioning::Major), None));
    }
}

#[tokio::test]
async fn a_copy_is_told_from_an_edit_by_its_stamps() {
    let stand_in = StandIn::start().await;
    for (created, saved, expected) in [
        ("00.01", "00.03", (ME, false)),
        ("00.01", "00.021", (ME, true)),
        ("00.01", "00.12", (ME, true)),
        ("00.0171234", "00.03", (ME, false)),
        ("00.0171234", "00.25", (ME, true)),
    ] {
        let at = |time| format!("2020-01-01T10:00:{time}Z");
        let creator = if created.len() > 5 { 1 } else { ME };
        let stamps = json!({"CreatedById": creator, "ModifiedById": ME, "CreationDate": at(created), "ModificationDate": at(saved)});
        let made = stand_in.item(task(9, stamps)).await.authorship.unwrap();
        assert_eq!((made.created_by, made.is_edited), expected, "{created} {saved}");
    }
}
