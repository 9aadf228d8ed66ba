//! Where sensenet's index holds something else than the items do.

use cms_client::{Comparison::*, Content, ErrorKind::*, FieldKind, Listing, Query, Value};
use serde_json::json;

use super::site::{Site, with_site};
use crate::support::*;

/// The names of the hits in the folder `f`, read a page at a time.
async fn names(site: &Site, query: Query, mut listing: Listing) -> String {
    let (query, mut names) = (Query { within: vec![site.path("f")], ..query }, String::new());
    loop {
        let page = site.admin.search(&query, &listing).await.unwrap();
        names.extend(page.items.iter().map(|item| item.name()).filter(|name| *name != "f"));
        let Some(next) = page.next else { return names };
        listing.paging.position = next;
    }
}

fn only(field: &str, op: cms_client::Comparison, value: Value) -> Query {
    Query { conditions: vec![condition(field, op, value)], ..Query::default() }
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_link_tells_nothing_of_its_target() {
    with_site(async |site| {
        site.folder("f").await;
        let values = |name: &str, day: &str| {
            fields([
                ("DisplayName", Value::text(name)),
                ("Description", Value::text(name)),
                ("DueDate", date(&format!("2027-03-{day}T00:00:30Z"))),
            ])
        };
        let outside = site.make("outside", "Task", values("marmot", "02")).await;
        site.make("f/a", "Task", values("g", "01")).await;
        site.make("f/z", "Task", values("z", "03")).await;
        let link = site
            .make_raw(
                &site.path("f"),
                json!({"__ContentType": "ContentLink", "Name": "L", "Link": outside.id}),
            )
            .await;
        assert!(link.modified_at != outside.modified_at && link.authorship.is_none());

        let raw = |text: &str| Query { raw: Some(text.to_owned()), ..Query::default() };
        let word = |word: &str| Query { words: vec![word.to_owned()], ..Query::default() };
        for (query, expected) in [
            (only("DisplayName", StartsWith, Value::text("ma")), ""),
            (only("DisplayName", Ne, Value::text("marmot")), "azL"),
            (only("DisplayName", Ne, Value::text("other")), "azL"),
            (only("DueDate", Ne, date("2027-03-02T00:00:30Z")), "azL"),
            (only("DueDate", Gt, date("2027-03-02T00:00:10Z")), "z"),
            (only("Name", Eq, Value::text("L")), "L"),
            (word("marmot"), ""),
            (word("l"), "L"),
            (raw("Description:ma*"), ""),
            (raw("marmot"), ""),
            (raw("Type:ContentLink"), "L"),
        ] {
            assert_eq!(names(site, query.clone(), first(9)).await, expected, "{query:?}");
        }
        for (field, kind) in
            [("DisplayName", FieldKind::ShortText), ("DueDate", FieldKind::DateTime)]
        {
            for (descending, expected) in [(false, "Laz"), (true, "zaL")] {
                assert_eq!(
                    names(site, Query::default(), sorted(field, kind, descending, 2)).await,
                    expected
                );
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_field_that_the_index_lacks_or_splits_is_still_compared_whole() {
    with_site(async |site| {
        site.folder("f").await;
        for field in ["BridgeUnindexed", "BridgeSplit", "BridgeShort"] {
            for (name, value) in [("a", "red fox"), ("b", "red")] {
                site.make(
                    &format!("f/{field}-{name}"),
                    &site.sample,
                    fields([(field, Value::text(value))]),
                )
                .await;
            }
            for (op, value, expected) in [(Eq, "red", "b"), (StartsWith, "red f", "a")] {
                let found = names(site, only(field, op, Value::text(value)), first(9)).await;
                assert_eq!(found, format!("{field}-{expected}"));
            }
            let listing = sorted(field, FieldKind::ShortText, false, 9);
            let refusal =
                site.admin.search(&under(&site.root), &listing).await.err().map(|it| it.kind);
            assert_eq!(refusal, (field != "BridgeShort").then_some(Unsupported), "{field}");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn an_item_without_a_number_field_sorts_before_every_number() {
    with_site(async |site| {
        let folder = site.folder("f").await;
        for (name, number, other) in [("0", 0, "x"), ("n", -5, "y"), ("p", 5, "z")] {
            let values = fields([
                ("BridgeInteger", Value::Integer(number)),
                ("BridgeNumber", Value::Number(number as f64)),
            ]);
            site.make(&format!("f/{name}"), &site.sample, values).await;
            site.folder(&format!("f/{other}")).await;
        }
        for (field, kind) in
            [("BridgeInteger", FieldKind::Integer), ("BridgeNumber", FieldKind::Number)]
        {
            for (descending, limit, expected) in
                [(false, 2, "xyzn0p"), (true, 1, "p0nxyz"), (false, 9, "xyzn0p")]
            {
                let listing = sorted(field, kind, descending, limit);
                assert_eq!(names(site, Query::default(), listing.clone()).await, expected);
                let page = site
                    .admin
                    .children(&folder.id.into(), std::slice::from_ref(&site.root), &listing)
                    .await
                    .unwrap();
                assert!(
                    expected.starts_with(&String::from_iter(page.items.iter().map(|it| it.name())))
                        && page.total == 6
                );
            }
        }
    })
    .await;
}
