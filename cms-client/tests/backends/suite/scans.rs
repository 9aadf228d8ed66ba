//! Going through all hits, and the conditions that a selection adds to a search.

use crate::harness::*;

with_stock_types![
    []:
    a_scan_gives_each_hit_that_the_user_can_open,
    emptiness_and_lists_hold_for_every_kind_of_field,
    a_day_runs_from_midnight_to_midnight,
    children_are_counted_by_the_page,
];

async fn scanned(cms: &dyn Cms, scan: &Scan) -> Vec<Hit> {
    let mut hits = Vec::new();
    let mut keep = |hit| {
        hits.push(hit);
        true
    };
    assert!(cms.scan(scan, &mut keep).await.unwrap());
    hits.sort_by_key(|hit| hit.id);
    hits
}

/// The names of the hits, which a search, its later pages and a scan must agree on.
async fn found(cms: &dyn Cms, query: Query) -> String {
    let (mut listing, mut paged) = (Listing::first(1, Select::Nothing), Vec::new());
    loop {
        let page = cms.search(&query, &listing).await.unwrap();
        paged.extend(names(&page).into_iter().map(String::from));
        let Some(next) = page.next else { break };
        listing.paging.position = next;
    }
    assert_eq!(cms.hits(&query).await, paged, "{query:?}");
    let hits = scanned(cms, &Scan { query: query.clone(), ..Scan::default() }).await;
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.path.name())), paged, "{query:?}");
    paged.concat()
}

async fn a_scan_gives_each_hit_that_the_user_can_open(site: &Site) {
    let (cms, tasks) = (&*site.cms, site.container("TaskList", "Tasks").await);
    let mut ids = Vec::new();
    for (name, words) in [("a", "red fox"), ("b", "red hen"), ("c", "grey fox")] {
        ids.push(cms.add(&tasks, "Task", name, fields([("Description", text(words))])).await.id);
    }
    let ids_of = async |cms, scan| Vec::from_iter(scanned(cms, &scan).await.iter().map(|it| it.id));
    let query = Query { type_name: Some("Task".into()), ..under(&tasks) };
    let all = Scan { query: query.clone(), ..Scan::default() };
    assert_eq!(ids_of(cms, all.clone()).await, ids);
    assert!(!cms.scan(&all, &mut |_| false).await.unwrap());

    let some = Scan {
        query: Query { words: search_words("fox"), ..query },
        among: Some(vec![tasks.id, ids[0], ids[1]]),
        fields: Some(vec!["Description".into()]),
        most: None,
    };
    let [hit] = &scanned(cms, &some).await[..] else { panic!("not one hit") };
    assert_eq!(hit.item.as_ref().unwrap().fields, fields([("Description", text("red fox"))]));

    let (user, reader) = site.member("reader", &["Open"]).await;
    cms.set_entries(ids[1], &[denying(&user, "Preview")]).await.unwrap();
    assert_eq!(ids_of(&*reader, all).await, [ids[0], ids[2]]);
}

async fn emptiness_and_lists_hold_for_every_kind_of_field(site: &Site) {
    use FieldKind::*;
    let (type_name, cms) = site.specimens().await;
    let mut folders = Vec::new();
    for name in ["near", "far", "gone"] {
        folders.push(site.container("Folder", name).await);
    }
    let probes = [
        ("SpecimenLine", ShortText, [text("a*b"), text("axb")]),
        ("SpecimenText", LongText, [text("the"), text("two words")]),
        ("SpecimenHtml", RichText, [text("<hr>"), text("<p>x</p>")]),
        ("SpecimenCount", Integer, [-5, 7].map(Value::Integer)),
        ("SpecimenAmount", Number, [-0.5, 2.25].map(Value::Number)),
        ("SpecimenMoment", DateTime, ["2027-01-01T10:00:10Z", "2027-01-01T10:00:20Z"].map(date)),
        ("SpecimenColour", Choice, ["r", "g"].map(choice)),
        ("SpecimenColours", Choice, ["teal", "g"].map(choice)),
        ("SpecimenRelated", Reference, [links(&[&folders[0]]), links(&[&folders[1]])]),
    ];
    for (name, at) in [("a", 0), ("b", 1)] {
        let values =
            probes.iter().map(|(field, _, values)| (field.to_string(), values[at].clone()));
        let flag = ("SpecimenFlag".to_owned(), Value::Boolean(true));
        cms.add(&site.workspace, &type_name, name, values.chain([flag]).collect()).await;
    }
    cms.add_blank(&site.workspace, &type_name, "c").await;
    let dangling = fields([("SpecimenRelated", links(&[&folders[2]]))]);
    cms.add(&site.workspace, &type_name, "d", dangling).await;
    cms.destroy(folders[2].id).await.unwrap();

    let specimens = Query { type_name: Some(type_name), ..under(&site.workspace) };
    let flags = ("SpecimenFlag", Boolean, [true, true].map(Value::Boolean));
    for (field, kind, [first, second]) in probes.into_iter().chain([flags]) {
        let condition = |op, value| Condition { field: field.into(), kind, op, value };
        for (op, expected) in [(Comparison::IsEmpty, "cd"), (Comparison::NotEmpty, "ab")] {
            let query =
                Query { conditions: vec![condition(op, Value::Unset)], ..specimens.clone() };
            assert_eq!(found(&*cms, query).await, expected, "{field} {op:?}");
        }
        let only_first = if first == second { "ab" } else { "a" };
        for (values, expected) in [(vec![first.clone()], only_first), (vec![first, second], "ab")] {
            let any_of = values.into_iter().map(|value| condition(Comparison::Eq, value)).collect();
            let query = Query { alternatives: vec![any_of], ..specimens.clone() };
            assert_eq!(found(&*cms, query).await, expected, "{field}");
        }
    }
    // An item shows its name where it has no display name.
    let (field, op) = ("DisplayName".into(), Comparison::NotEmpty);
    let conditions = vec![Condition { field, kind: ShortText, op, value: Value::Unset }];
    assert_eq!(found(&*cms, Query { conditions, ..specimens }).await, "abcd");
}

async fn a_day_runs_from_midnight_to_midnight(site: &Site) {
    use Comparison::*;
    let (cms, tasks) = (&*site.cms, site.container("TaskList", "Tasks").await);
    for (name, due) in [
        ("a", date("2027-02-28T23:59:59Z")),
        ("b", date("2027-03-01T00:00:00Z")),
        ("c", date("2027-03-01T23:59:59.5Z")),
        ("d", date("2027-03-02T00:00:00Z")),
        ("u", Value::Unset),
    ] {
        cms.add(&tasks, "Task", name, fields([("DueDate", due)])).await;
    }
    let due =
        |op, value| Condition { field: "DueDate".into(), kind: FieldKind::DateTime, op, value };
    let day = |day: &str| date(&format!("{day}T00:00:00Z"));
    let query = |any_of| Query {
        alternatives: vec![any_of],
        type_name: Some("Task".into()),
        ..under(&tasks)
    };
    let conditions = vec![due(SameDay, day("2027-03-01"))];
    assert_eq!(found(cms, Query { conditions, ..under(&tasks) }).await, "bc");
    let other_days =
        vec![due(Lt, day("2027-03-01")), due(Gte, day("2027-03-02")), due(IsEmpty, Value::Unset)];
    assert_eq!(found(cms, query(other_days)).await, "adu");
    // These are too many for one of sensenet's URLs.
    let years = (2000..2100).map(|year| due(SameDay, day(&format!("{year}-03-02"))));
    assert_eq!(found(cms, query(years.collect())).await, "d");
}

async fn children_are_counted_by_the_page(site: &Site) {
    let (cms, tasks) = (&*site.cms, site.container("TaskList", "Tasks").await);
    let (open, closed) =
        (cms.add_blank(&tasks, "Task", "a").await, cms.add_blank(&tasks, "Task", "b").await);
    let (user, reader) = site.member("reader", &["Open"]).await;
    cms.set_entries(closed.id, &[denying(&user, "Preview")]).await.unwrap();
    let parents = [tasks.id, open.id, site.workspace.id];
    assert_eq!(cms.child_counts(&parents).await.unwrap(), [2, 0, 1]);
    assert_eq!(reader.child_counts(&parents).await.unwrap(), [1, 0, 1]);
}
