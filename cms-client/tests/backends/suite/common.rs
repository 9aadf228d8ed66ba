//! What the traits promise on every backend, whatever its types are.

use std::collections::HashSet;

use crate::harness::*;

on_every_backend![
    [Move, Trash]:
    an_item_reads_the_same_however_it_is_found,
    what_is_missing_is_not_found,
    an_update_changes_only_what_it_names,
    the_revision_changes_with_every_value_and_with_the_path,
    a_taken_name_is_a_conflict,
    many_are_read_at_once_and_the_missing_left_out,
    pages_give_each_child_once_in_any_order,
    a_search_and_a_scan_give_the_same_hits,
    a_move_and_a_destroy_take_the_subtree_along,
    a_deleted_item_comes_back_as_it_was,
];

impl Site {
    async fn nested(&self, parent: &Item, name: &str, number: i64) -> Item {
        let shape = self.backend.shape();
        let values = [
            ("DisplayName", text(&format!("About {name}"))),
            (shape.number, Value::Integer(number)),
        ];
        self.cms.add(parent, shape.nested, name, fields(values)).await
    }

    fn number(&self) -> &'static str {
        self.backend.shape().number
    }
}

async fn an_item_reads_the_same_however_it_is_found(site: &Site) {
    let (cms, item) = (&site.cms, site.nested(&site.workspace, "привет-日本", 1).await);
    assert_eq!(cms.about().await.unwrap().backend, site.backend.name());
    assert_eq!(item.path.as_str(), format!("{}/привет-日本", site.workspace.path));
    assert_eq!(cms.read(&item).await.unwrap(), item);
    let by_path = cms.at(&path(&item.path.as_str().to_uppercase())).await.unwrap();
    assert_eq!((&by_path, by_path.path.as_str()), (&item, item.path.as_str()));
    assert_eq!(site.backend.administrator().read(&item).await.unwrap(), item);
    assert_eq!(cms.locate(&(&item.path).into()).await.unwrap().id, item.id);
    let details = cms.details(&item.id.into()).await.unwrap();
    assert!(details.item == item && details.rights.save && details.rights.delete);

    let read = async |select| cms.get(&item.id.into(), &select, None).await.unwrap();
    let (bare, by_name) =
        (read(Select::Nothing).await, read(named(&["Name", site.number()])).await);
    assert!(bare.fields.is_empty() && bare.revision == item.revision);
    assert_eq!(
        by_name.fields,
        fields([("Name", text(item.name())), (site.number(), Value::Integer(1))])
    );
}

async fn what_is_missing_is_not_found(site: &Site) {
    let (cms, missing) = (&site.cms, site.workspace.path.join("missing"));
    for locator in [Locator::from(&missing), Locator::Id(900_000_000), Locator::Id(2_000_000_000)] {
        assert_eq!(refusal(cms.get(&locator, &Select::Form, None).await), NotFound);
        assert_eq!(refusal(cms.details(&locator).await), NotFound);
        assert_eq!(refusal(cms.locate(&locator).await), NotFound);
        assert_eq!(refusal(cms.children(&locator, &[RepoPath::root()], &all()).await), NotFound);
    }
    let orphan = NewItem::new(&missing.join("child"), site.backend.shape().nested);
    assert_eq!(refusal(cms.create(&orphan).await), NotFound);
}

async fn an_update_changes_only_what_it_names(site: &Site) {
    let (cms, item) = (&site.cms, site.nested(&site.workspace, "old", 1).await);
    let change = fields([(site.number(), Value::Integer(40))]);
    let saved = cms.update(&item, &edit(&change, Some("new".into()))).await.unwrap();

    let set = |item: &Item| {
        Fields::from_iter(
            item.fields.clone().into_iter().filter(|(name, _)| !item.is_filled_in(name)),
        )
    };
    let mut expected = set(&item);
    expected.extend(change);
    assert_eq!((saved.id, saved.name(), set(&saved)), (item.id, "new", expected));
    assert_eq!(cms.at(&site.workspace.path.join("new")).await.unwrap(), saved);
    assert_eq!(refusal(cms.at(&item.path).await), NotFound);
}

async fn the_revision_changes_with_every_value_and_with_the_path(site: &Site) {
    let (cms, parent) = (&site.cms, site.nested(&site.workspace, "parent", 0).await);
    let mut item = site.nested(&parent, "child", 0).await;
    let mut seen = HashSet::from([item.revision.clone()]);
    for number in 1..=10 {
        item = cms.set(&item, site.number(), Value::Integer(number)).await;
        assert!(seen.insert(item.revision.clone()), "save {number}");
    }
    assert_eq!(cms.list(&parent, &all()).await.items[0].revision, item.revision);
    cms.update(&parent, &edit(&Fields::new(), Some("renamed".into()))).await.unwrap();
    assert!(seen.insert(cms.read(&item).await.unwrap().revision));
}

async fn a_taken_name_is_a_conflict(site: &Site) {
    let (cms, taken) = (&site.cms, site.nested(&site.workspace, "taken", 0).await);
    assert_eq!(refusal(cms.create(&NewItem::new(&taken.path, &taken.type_name)).await), Conflict);
    let other = site.nested(&site.workspace, "other", 0).await;
    assert_eq!(
        refusal(cms.update(&other, &edit(&Fields::new(), Some("taken".into()))).await),
        Conflict
    );
    assert_eq!(names(&cms.list(&site.workspace, &all()).await), ["taken", "other"]);
}

async fn many_are_read_at_once_and_the_missing_left_out(site: &Site) {
    let (a, b) =
        (site.nested(&site.workspace, "a", 1).await, site.nested(&site.workspace, "b", 2).await);
    let cms = site.backend.administrator();
    let mut read = cms.get_many(&[b.id, 900_000_000, a.id]).await.unwrap();
    read.sort_by_key(|item| item.id);
    assert_eq!(read, [a.clone(), b.clone()]);
    let asked = [Locator::from(&a.path), b.id.into(), a.path.join("b").into()];
    let located: HashSet<_> =
        cms.locate_many(&asked).await.unwrap().into_iter().map(|it| it.path).collect();
    assert_eq!(located, HashSet::from([a.path, b.path]));
    assert_eq!(cms.details_many(&asked).await.unwrap().len(), 2);
    assert_eq!(cms.child_counts(&[site.workspace.id, a.id]).await.unwrap(), [2, 0]);
}

async fn pages_give_each_child_once_in_any_order(site: &Site) {
    for (name, number) in [("a", 2), ("b", 1), ("c", 2), ("d", 3), ("e", 2)] {
        site.nested(&site.workspace, name, number).await;
    }
    let by_number = |descending| Sort::new(site.number(), FieldKind::Integer, descending).ok();
    for (sort, expected) in
        [(None, "abcde"), (by_number(false), "baced"), (by_number(true), "daceb")]
    {
        let mut listing = Listing { sort, ..Listing::first(2, Select::Nothing) };
        let mut page = site.cms.list(&site.workspace, &listing).await;
        let mut all = names(&page).concat();
        assert_eq!(page.total, 5);
        while let Some(next) = page.next {
            listing.paging.position = next;
            // Another process may serve the next page.
            page = site.backend.administrator().list(&site.workspace, &listing).await;
            all += &names(&page).concat();
        }
        assert_eq!(all, expected);
    }
}

async fn a_search_and_a_scan_give_the_same_hits(site: &Site) {
    let top = site.nested(&site.workspace, "zebra", 1).await;
    site.nested(&top, "zebrawood", 5).await;
    site.nested(&site.workspace, "lion", 5).await;
    let (field, value) = (site.number().to_owned(), Value::Integer(1));
    let conditions = vec![Condition { field, kind: FieldKind::Integer, op: Comparison::Gt, value }];
    for (query, expected) in [
        (under(&top), "zebra zebrawood"),
        (Query { conditions, ..under(&site.workspace) }, "lion zebrawood"),
        (Query { words: search_words("Zebra"), ..under(&site.workspace) }, "zebra"),
    ] {
        let mut scanned = Vec::new();
        let mut keep = |hit: Hit| {
            scanned.push(hit.path.name().to_owned());
            true
        };
        let scan = Scan { query: query.clone(), ..Scan::default() };
        assert!(site.cms.scan(&scan, &mut keep).await.unwrap());
        for mut hits in [scanned, site.cms.hits(&query).await] {
            hits.sort();
            assert_eq!(hits.join(" "), expected);
        }
    }
}

async fn a_move_and_a_destroy_take_the_subtree_along(site: &Site) {
    let (cms, from) = (&site.cms, site.nested(&site.workspace, "from", 0).await);
    let (child, to) =
        (site.nested(&from, "child", 0).await, site.nested(&site.workspace, "to", 0).await);
    cms.move_to(from.id, &to.path).await.unwrap();
    assert_eq!(cms.read(&child).await.unwrap().path, to.path.join("from/child"));
    let below =
        async |most| cms.descendants(std::slice::from_ref(&to), most).await.unwrap().remove(0);
    assert_eq!((below(2).await.map(|all| all.len()), below(1).await), (Some(2), None));

    cms.destroy(to.id).await.unwrap();
    assert_eq!(refusal(cms.read(&child).await), NotFound);
    assert_eq!(cms.list(&site.workspace, &all()).await.total, 0);
}

async fn a_deleted_item_comes_back_as_it_was(site: &Site) {
    let (cms, item) = (&site.cms, site.nested(&site.workspace, "item", 7).await);
    assert_eq!(cms.trash_obstacle(&item).await.unwrap(), None);
    let record = cms.trash_records(std::slice::from_ref(&item)).await.unwrap().remove(0);
    let start = cms.clock();
    let trashed = cms.trash(item.id).await.unwrap().unwrap();
    assert!(trashed.deleted_at >= start && trashed.original_path == item.path);
    assert_eq!(refusal(cms.at(&item.path).await), NotFound);
    assert_eq!(site.trash(&**cms).await.items, [trashed]);

    let (deleted, successor) =
        (cms.read(&item).await.unwrap(), site.nested(&site.workspace, "item", 0).await);
    assert_eq!(
        refusal(cms.restore(&deleted, &site.workspace.path, record.clone()).await),
        Conflict
    );
    cms.destroy(successor.id).await.unwrap();
    cms.restore(&deleted, &site.workspace.path, record).await.unwrap();
    let back = cms.at(&item.path).await.unwrap();
    assert_eq!(
        (back.id, back.state, back.field(site.number())),
        (item.id, item.state, &Value::Integer(7))
    );
}
