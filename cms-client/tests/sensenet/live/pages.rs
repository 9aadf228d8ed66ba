use std::{slice, time::Instant};

use cms_client::{Content, Fields, Item, Locator, NewItem, Trash, Value};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::{
    relay::Relay,
    site::{patch, with_site},
};
use crate::support::*;

async fn eight_at_once<T>(
    calls: impl Iterator<Item = impl Future<Output = cms_client::Result<T>>>,
) -> Vec<T> {
    stream::iter(calls).buffered(8).try_collect().await.unwrap()
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_page_of_200_takes_a_handful_of_requests_and_eight_writes_go_at_once() {
    with_site(async |site| {
        let (list, target) = (
            site.make("l", "TaskList", Fields::new()).await,
            site.make("m", "TaskList", Fields::new()).await,
        );
        let (relay, direct) = (Relay::start(&site.editor.key).await, &site.editor.cms);
        let cms = &relay.cms;
        let paths = Vec::from_iter(
            (0..200).map(|at| list.path.join(&format!("Quarterly report {at}.txt"))),
        );
        let names = Vec::from_iter(paths.iter().map(Locator::from));
        assert_eq!(relay.within(3, cms.locate_many(&names)).await, []);

        let new = |path: &_| NewItem {
            path: Clone::clone(path),
            type_name: "Task".into(),
            fields: Fields::new(),
            password: None,
        };
        let items =
            eight_at_once(paths.iter().map(async |path| direct.create(&new(path)).await)).await;
        let ids = Vec::from_iter(items.iter().map(|item| item.id));
        let by_id = Vec::from_iter(ids.iter().map(|id| Locator::Id(*id)));
        assert_eq!(relay.within(1, cms.get_many(&ids)).await.len(), 200);
        assert_eq!(relay.within(3, cms.details_many(&names)).await.len(), 200);
        let started = Instant::now();
        assert_eq!(relay.within(1, cms.details_many(&by_id)).await.len(), 200);
        println!("details_many of 200 took {:?}", started.elapsed());
        assert_eq!(relay.within(2, cms.descendants(&items, 9)).await, vec![Some(Vec::new()); 200]);
        assert_eq!(relay.within(2, cms.move_obstacles(&items, &target)).await, vec![None; 200]);
        assert_eq!(relay.within(2, cms.trash_obstacles(&items)).await, vec![None; 200]);
        assert_eq!(
            relay.within(1, cms.hidden_targets(&items, "AssignedTo", None)).await,
            [false; 200]
        );

        let change = edit(&fields([("Index", Value::Integer(1))]), None);
        relay.within(1, cms.update(&items[0], &change)).await;
        eight_at_once(items.iter().map(|item| direct.update(item, &change))).await;
        eight_at_once(ids.iter().map(|id| direct.move_to(*id, &target.path))).await;
        let first = relay.within(2, cms.trash(ids[0])).await.unwrap();
        relay.within(1, cms.restore(&first.item, &target.path, None)).await;
        eight_at_once(ids.iter().map(|id| direct.trash(*id))).await;
        let trashed = relay.within(1, cms.trashed(&ids)).await;
        eight_at_once(trashed.iter().map(|it| direct.restore(&it.item, &list.path, None))).await;
        assert_eq!(direct.locate_many(&names).await.unwrap().len(), 200);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn the_obstacles_in_a_page_are_each_items_own() {
    with_site(async |site| {
        let list = site.list_with_a_field("l", json!({"InheritableVersioningMode": ["2"]})).await;
        let task = async |name, note| {
            site.make_raw(&list.path, json!({"__ContentType": "Task", "Name": name, "#Note": note}))
                .await
        };
        let items = [
            task("blank", None).await,
            task("filled", Some("x")).await,
            task("once", Some("x")).await,
        ];
        patch(items[2].id, json!({"#Note": null})).await;
        let target = site.make("m", "TaskList", Fields::new()).await;
        let has_obstacle = async |cms: &dyn Content, items: &[Item], target| {
            Vec::from_iter(
                cms.move_obstacles(items, target).await.unwrap().iter().map(Option::is_some),
            )
        };
        for cms in [&site.admin, &site.editor.cms] {
            assert_eq!(has_obstacle(cms, &items, &target).await, [false, true, true]);
        }
        let trashed = site.admin.trash(items[1].id).await.unwrap().unwrap().item;
        assert_eq!(has_obstacle(&site.admin, slice::from_ref(&trashed), &list).await, [false]);
        assert_eq!(has_obstacle(&site.admin, slice::from_ref(&trashed), &target).await, [true]);
        let library = site.make("d", "DocumentLibrary", Fields::new()).await;
        let folders = [site.folder("empty").await, site.folder("full").await];
        site.task("full/t").await;
        assert_eq!(has_obstacle(&site.admin, &folders, &library).await, [false, true]);

        let mut memos = Vec::new();
        for (name, target) in [("open", &folders[0]), ("secret", &library)] {
            let memo = site.make(name, "Memo", fields([("SeeAlso", links(&[target.id]))])).await;
            site.deny(library.id, site.editor.id, "See").await;
            memos.push(site.editor.cms.details(&memo.id.into()).await.unwrap().item);
        }
        assert_eq!(
            site.editor.cms.hidden_targets(&memos, "SeeAlso", None).await,
            Ok(vec![false, true])
        );
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn the_editors_copy_of_a_rich_text_survives_an_edit_and_its_undo() {
    with_site(async |site| {
        let (cms, both) = (&site.admin, json!({"text": "<p>old</p>", "editor": "{\"doc\":1}"}));
        let body = json!({"__ContentType": site.sample, "Name": "a", "BridgeRich": both});
        let before = site.make_raw(&site.root, body).await;
        assert_eq!(before.field("BridgeRich").as_text(), "<p>old</p>");
        let rewrite = edit(&fields([("BridgeRich", Value::text("<p>new</p>"))]), None);
        let edited = cms.update(&before, &rewrite).await.unwrap();
        assert!(
            edited.fields["BridgeRich"] == rewrite.fields["BridgeRich"]
                && !edited.native.contains_key("BridgeRich")
        );

        let undo = edit(&fields([("BridgeRich", before.field("BridgeRich").clone())]), None);
        let undone = cms
            .update(&edited, &cms_client::Edit { native: before.native.clone(), ..undo })
            .await
            .unwrap();

        assert_eq!((undone.fields, undone.native), (before.fields, before.native));
        let stored = patch(before.id, json!({})).await;
        assert_eq!(
            stored["BridgeRich"].as_str().unwrap().parse::<serde_json::Value>().unwrap(),
            both
        );
    })
    .await;
}
