//! Children, paging and order.

use crate::harness::*;

with_stock_types![
    []:
    children_are_direct_and_in_id_order,
    a_parent_out_of_reach_is_not_found,
    pages_in_id_order_give_each_item_once_while_items_are_saved,
    sorting_puts_unset_values_first_and_ties_by_id,
    dates_sort_to_the_second,
    later_sorted_pages_hold_only_what_still_belongs,
];

fn sorted(field: &str, kind: FieldKind, descending: bool, limit: u32) -> Listing {
    let sort = Some(Sort::new(field, kind, descending).unwrap());
    Listing { sort, ..Listing::first(limit, Select::Nothing) }
}

/// The names on all pages, one after the other.
async fn every_page(cms: &dyn Cms, parent: &Item, mut listing: Listing) -> String {
    let mut seen = String::new();
    loop {
        let page = cms.list(parent, &listing).await;
        seen += &names(&page).concat();
        let Some(next) = page.next else { return seen };
        listing.paging.position = next;
    }
}

async fn children_are_direct_and_in_id_order(site: &Site) {
    let cms = &site.cms;
    let (tasks, folder) =
        (site.container("TaskList", "b").await, site.container("Folder", "a").await);
    cms.add_blank(&tasks, "Task", "deeper").await;
    cms.set(&tasks, "Index", Value::Integer(7)).await;

    let page = cms.list(&site.workspace, &Listing::first(2, named(&["Index"]))).await;
    assert_eq!((names(&page), page.total, page.next), (vec!["b", "a"], 2, None));
    assert_eq!(page.items[0].fields, fields([("Index", Value::Integer(7))]));

    let within = [site.workspace.path.clone()];
    let empty = cms.children(&folder.path.into(), &within, &all()).await.unwrap();
    assert_eq!(empty, Page { items: Vec::new(), total: 0, next: None });
}

async fn a_parent_out_of_reach_is_not_found(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    cms.add_blank(&tasks, "Task", "task").await;
    let children = async |parent: Locator, within: RepoPath| {
        refusal(cms.children(&parent, &[within], &all()).await)
    };
    let elsewhere = site.workspace.path.join("Task");
    assert_eq!(children(tasks.id.into(), elsewhere.clone()).await, NotFound);
    assert_eq!(children(tasks.path.clone().into(), elsewhere.clone()).await, NotFound);
    assert_eq!(children(elsewhere.into(), RepoPath::root()).await, NotFound);

    cms.trash(tasks.id).await.unwrap();
    assert_eq!(children(tasks.id.into(), RepoPath::root()).await, NotFound);
}

async fn pages_in_id_order_give_each_item_once_while_items_are_saved(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    for name in ["g", "f", "e", "d", "c", "b", "a"] {
        cms.add_blank(&tasks, "Task", name).await;
    }
    let query = Query { type_name: Some("Task".into()), ..under(&tasks) };
    for searching in [false, true] {
        let (mut listing, mut seen) = (Listing::first(3, Select::Nothing), String::new());
        loop {
            let page = match searching {
                true => cms.search(&query, &listing).await.unwrap(),
                false => cms.list(&tasks, &listing).await,
            };
            assert!(!seen.is_empty() || page.total == 7, "{page:?}");
            seen += &names(&page).concat();
            cms.set(&page.items[0], "Description", text(&seen)).await;
            let Some(next) = page.next else { break };
            assert_eq!(next, Position::After(page.items[2].id));
            listing.paging.position = next;
        }
        assert_eq!(seen, "gfedcba");
    }
}

async fn sorting_puts_unset_values_first_and_ties_by_id(site: &Site) {
    use FieldKind::{Choice, DateTime, Integer, ShortText};
    let (cms, tasks) = (&*site.cms, site.container("TaskList", "Tasks").await);
    for (name, completion, due, status) in [
        ("c", 10, date("2027-02-01T00:00:00Z"), choice("waiting")),
        ("B", 9, Value::Unset, choice("active")),
        ("d", 100, date("2027-01-01T00:00:00Z"), Value::Unset),
        ("a", 9, date("2027-02-01T00:00:00Z"), choice("active")),
    ] {
        let completion = Value::Integer(completion);
        let values = fields([("TaskCompletion", completion), ("DueDate", due), ("Status", status)]);
        cms.add(&tasks, "Task", name, values).await;
    }
    for (field, kind, ascending, descending) in [
        ("Name", ShortText, "aBcd", "dcBa"),
        ("TaskCompletion", Integer, "Bacd", "dcBa"),
        ("DueDate", DateTime, "Bdca", "cadB"),
        ("Status", Choice, "dBac", "cBad"),
    ] {
        assert_eq!(
            every_page(cms, &tasks, sorted(field, kind, false, 3)).await,
            ascending,
            "{field}"
        );
        assert_eq!(
            every_page(cms, &tasks, sorted(field, kind, true, 3)).await,
            descending,
            "{field}"
        );
    }
    let query = Query { type_name: Some("Task".into()), ..under(&tasks) };
    let found = cms.search(&query, &sorted("Name", ShortText, true, 2)).await.unwrap();
    assert_eq!((names(&found), found.total), (vec!["d", "c"], 4));
    let mut second = sorted("Name", ShortText, true, 2);
    second.paging.position = found.next.unwrap();
    assert_eq!(names(&cms.search(&query, &second).await.unwrap()), ["B", "a"]);
}

async fn dates_sort_to_the_second(site: &Site) {
    let (cms, tasks) = (&*site.cms, site.container("TaskList", "Tasks").await);
    for (name, time) in [("c", "00:50"), ("a", "00:10"), ("d", "01:00"), ("b", "00:20")] {
        let due = date(&format!("2027-03-01T10:{time}Z"));
        cms.add(&tasks, "Task", name, fields([("DueDate", due)])).await;
    }
    let by_date = |descending| sorted("DueDate", FieldKind::DateTime, descending, 2);
    assert_eq!(every_page(cms, &tasks, by_date(false)).await, "abcd");
    assert_eq!(every_page(cms, &tasks, by_date(true)).await, "dcba");
}

async fn later_sorted_pages_hold_only_what_still_belongs(site: &Site) {
    let (cms, tasks) = (&*site.cms, site.container("TaskList", "Tasks").await);
    let mut items = Vec::new();
    for (name, second) in ["a", "b", "c", "d", "e", "f"].into_iter().zip(10..) {
        let due = date(&format!("2027-03-01T10:00:{second}Z"));
        items.push(cms.add(&tasks, "Task", name, fields([("DueDate", due)])).await);
    }
    let (user, reader) = site.member("reader", &["Open"]).await;
    let mut listing = sorted("DueDate", FieldKind::DateTime, false, 1);
    for _ in 0..2 {
        listing.paging.position = reader.list(&tasks, &listing).await.next.unwrap();
    }
    cms.set(&items[0], "DueDate", date("2030-01-01T00:00:00Z")).await;
    cms.set_entries(items[2].id, &[denying(&user, "Preview")]).await.unwrap();
    cms.move_to(items[4].id, &site.container("TaskList", "Other").await.path).await.unwrap();
    assert_eq!(every_page(&*reader, &tasks, listing.clone()).await, "df");
    // Another user has no order cached, and the items before this page are no longer the same.
    let within = [RepoPath::root()];
    assert_eq!(refusal(cms.children(&tasks.id.into(), &within, &listing).await), Conflict);
}
