//! Telling whether the trash will keep an item, and finding it there.

use cms_client::{ErrorKind::*, Paging, Position, Trash};
use serde_json::{Value as Json, json};

use crate::{stand_in::*, support::*};

fn bag_with(id: u32) -> Json {
    json!({
        "Path": "/Root/Trash/bag",
        "OriginalPath": "/Root/Content",
        "CreatedById": ME,
        "CreationDate": "2027-03-01T10:00:00Z",
        "DeletedContent": task(id, json!({"Path": "/Root/Trash/bag/a"})),
    })
}

/// `facts` overrides those of an ordinary task.
async fn obstacle(facts: Json) -> Option<String> {
    let stand_in = StandIn::start().await;
    let fact = |name: &str, usual: Json| facts.get(name).cloned().unwrap_or(usual);
    let item = stand_in.item(task(9, fact("item", json!({})))).await;
    let trash = json!({"IsActive": fact("active", json!(true)), "BagCapacity": 100});
    stand_in.on("GET /Root('Trash')", one(trash)).await;
    stand_in.once("GET /Root", list(1, [json!({"ParentId": 9})])).await;
    stand_in.on("GET /content(9)/GetContentCountInTree", ok(fact("count", json!(100)))).await;
    stand_in.on("GET /Root", list(usize::from(facts["groups"] == true), [])).await;
    stand_in.cms.trash_obstacle(&item).await.unwrap()
}

#[tokio::test]
async fn whatever_would_destroy_an_item_or_cannot_be_told_is_an_obstacle() {
    assert_eq!(obstacle(json!({})).await, None);
    for (facts, reason) in [
        (json!({"active": false}), "switched off"),
        (json!({"active": null}), "cannot read"),
        (json!({"groups": true}), "a user or a group"),
        (json!({"count": 101}), "101 items"),
        (json!({"item": {"Type": "User"}}), "its type"),
        (json!({"item": {"Type": "OrganizationalUnit"}}), "its type"),
    ] {
        assert!(obstacle(facts.clone()).await.is_some_and(|why| why.contains(reason)), "{facts}");
    }
}

#[tokio::test]
async fn the_trash_is_listed_by_the_items_own_ids_and_original_paths() {
    let stand_in = StandIn::start().await;
    let bag = |id, from: &str, name: &str| json!({"Id": 100 - id, "OriginalPath": from, "DeletedContent": {"Id": id, "Name": name}});
    let bags = [
        bag(8, "/Root/Content/a", "x"),
        bag(7, "/Root/Content", "b"),
        bag(6, "/Root/Content", "a"),
    ];
    stand_in.once("GET /Root", list(3, bags)).await;
    stand_in.once("GET /Root", list(1, [bag_with(6)])).await;
    let within = [path("/Root/Content/a")];
    let page = stand_in.cms.list_trash(&within, Paging::first(1)).await.unwrap();
    assert_eq!((page.total, page.next), (2, Some(Position::After(6))));
    assert_eq!((page.items[0].item.id, &page.items[0].original_path), (6, &within[0]));
}

#[tokio::test]
async fn only_what_lies_directly_in_a_bag_is_restored_and_under_its_own_name() {
    let (stand_in, target) = (StandIn::start().await, path("/Root/Content"));
    stand_in.on("GET /content(8)", one(task(8, json!({"Path": "/Root/Trash/bag/a/b"})))).await;
    stand_in.on("GET /content(9)", one(task(9, json!({"Path": "/Root/Trash/bag/a"})))).await;
    let taken =
        refusal(500, "NotSpecified", "Exception", "A content with this name already exists");
    stand_in.on("POST /Root/Trash('bag')/Restore", taken).await;
    assert_eq!(kind(stand_in.cms.deleted(8).await), NotFound);
    assert_eq!(kind(stand_in.cms.restore_by_id(8, &target).await), NotFound);
    assert_eq!(kind(stand_in.cms.restore_by_id(9, &target).await), Conflict);
    let sent = stand_in.asked().await.pop().unwrap().json();
    assert_eq!(sent, json!({"destination": target, "newname": false}));
}

#[tokio::test]
async fn deletes_take_turns_and_find_their_bag_although_the_index_lags() {
    let (stand_in, pause) = (StandIn::start().await, std::time::Duration::from_millis(300));
    stand_in.on("GET /Root", list(0, [])).await;
    stand_in.on("GET /Root/Trash('bag')", one(bag_with(0))).await;
    for id in [8, 9] {
        stand_in.on(&format!("POST /content({id})/Delete"), status(204).set_delay(pause)).await;
        stand_in
            .on(&format!("GET /content({id})"), one(bag_with(id)["DeletedContent"].take()))
            .await;
    }
    let started = std::time::Instant::now();
    let (first, second) = tokio::join!(stand_in.cms.trash(8), stand_in.cms.trash(9));
    assert!(started.elapsed() >= 2 * pause);
    let both = [first, second].map(|trashed| trashed.unwrap().unwrap());
    assert_eq!((both[0].deleted_by, &both[0].original_path), (Some(ME), &path("/Root/Content/a")));
    let mut found = stand_in.cms.trashed(&[8, 9]).await.unwrap();
    found.sort_by_key(|trashed| trashed.item.id);
    assert_eq!(found, both);
}
