use std::slice;

use cms_client::{
    Comparison, Condition, Content, ErrorKind, FieldKind, Id, Item, Listing, Query, State, Value,
    search_words, sensenet::Sensenet,
};

use super::site::{Site, with_site};
use crate::support::*;

const TEXTS: [&str; 14] = [
    "plain",
    "Plain Two",
    "a*b",
    "axb",
    "a?",
    "/pl.*/",
    "say \"hi\" \\",
    "@@CurrentUser@@",
    "x .TOP:1 //",
    "{{Name:x}}",
    "$##$empty$##$",
    "Árvíz 🙂",
    "tab\there",
    "",
];
const MOMENTS: [&str; 7] = [
    "2027-03-01T10:00:50Z",
    "2027-03-01T10:00:00Z",
    "2027-03-01T10:00:20.5Z",
    "2027-03-01T10:01:00Z",
    "2027-03-01T10:00:20Z",
    "1960-01-01T23:59:59Z",
    "2027-03-02T00:00:00Z",
];

async fn samples(site: &Site) -> Vec<Item> {
    let mut items = vec![site.folder("other").await];
    for (index, text) in TEXTS.into_iter().enumerate() {
        let moment = MOMENTS.get(index % 9).map_or(Value::Unset, |moment| date(moment));
        let values = fields([
            ("BridgeShort", Value::text(text)),
            ("BridgeInteger", Value::Integer(index as i64 - 3)),
            ("BridgeNumber", Value::Number(index as f64 / 4.0 - 1.0)),
            ("BridgeFlag", Value::Boolean(index % 2 == 0)),
            ("BridgeWhen", moment.clone()),
            ("BridgeDay", moment),
            (
                "BridgeMany",
                choices([&["r"][..], &["g", "Red"], &["free.one"], &["free.two"], &[]][index % 5]),
            ),
            ("BridgeLinks", links(&[items[index / 2].id])),
        ]);
        items.push(site.make(&format!("s{index}"), &site.sample, values).await);
    }
    items
}

/// The ids on all pages, which must be as many as the first page says.
async fn all_hits(cms: &Sensenet, query: &Query, listing: &Listing) -> Vec<Id> {
    let mut page = cms.search(query, listing).await.unwrap();
    let (total, mut hits) = (page.total, ids(&page));
    while let Some(next) = page.next {
        page = cms.search(query, &at(next, listing)).await.unwrap();
        hits.extend(ids(&page));
    }
    assert_eq!(total, hits.len() as u64, "{query:?}");
    hits
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn each_condition_finds_exactly_the_items_that_it_holds_for() {
    with_site(async |site| {
        let mut items = samples(site).await;
        items.insert(0, site.admin.details(&(&site.root).into()).await.unwrap().item);
        let texts = TEXTS[..13].iter().chain(&["PLAIN", "*", "/", "a"]);
        let mut values: Vec<_> = texts.map(|text| ("BridgeShort", Value::text(*text))).collect();
        values.extend(
            MOMENTS.iter().flat_map(|at| [("BridgeWhen", date(at)), ("BridgeDay", date(at))]),
        );
        values.push(("BridgeWhen", date("9999-12-30T22:00:00Z")));
        values.extend([-2, 0, 1 << 40, -1 << 40].map(|n| ("BridgeInteger", Value::Integer(n))));
        values.extend([-0.25, 0.0, 1e20].map(|n| ("BridgeNumber", Value::Number(n))));
        values.extend([true, false].map(|flag| ("BridgeFlag", Value::Boolean(flag))));
        values.extend(["r", "Red", "free.one", "free"].map(|one| ("BridgeMany", choices(&[one]))));
        values.push(("BridgeLinks", links(&[items[1].id])));

        let ops = [
            Comparison::Eq,
            Comparison::Ne,
            Comparison::Lt,
            Comparison::Lte,
            Comparison::Gt,
            Comparison::Gte,
            Comparison::Contains,
            Comparison::StartsWith,
        ];
        for ((field, value), op) in values.iter().flat_map(|value| ops.map(|op| (value, op))) {
            let condition = condition(field, op, value.clone());
            if Condition::check(field, condition.kind, op).is_ok() {
                let holding = items.iter().filter(|item| condition.holds_for(item.field(field)));
                let expected: Vec<_> = holding.map(|item| item.id).collect();
                let query = Query { conditions: vec![condition], ..under(&site.root) };
                assert_eq!(all_hits(&site.admin, &query, &first(6)).await, expected, "{query:?}");
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn dates_sort_exactly_across_pages() {
    with_site(async |site| {
        let items = samples(site).await;
        let not_this = condition("BridgeWhen", Comparison::Ne, date(MOMENTS[4]));
        for (field, descending, limit) in [
            ("BridgeWhen", false, 1),
            ("BridgeWhen", true, 3),
            ("BridgeDay", false, 4),
            ("BridgeDay", true, 50),
        ] {
            let key = |item: &Item| match item.field(field) {
                Value::Date(date) => Some(*date),
                _ => None,
            };
            let mut expected: Vec<_> =
                items[1..].iter().filter(|item| not_this.holds_for(item.field(field))).collect();
            expected
                .sort_by(|a, b| if descending { key(b).cmp(&key(a)) } else { key(a).cmp(&key(b)) });
            let query = Query {
                type_name: Some(site.sample.clone()),
                conditions: vec![not_this.clone()],
                ..under(&site.root)
            };
            let listing = sorted(field, FieldKind::DateTime, descending, limit);
            let expected: Vec<_> = expected.iter().map(|item| item.id).collect();
            assert_eq!(all_hits(&site.admin, &query, &listing).await, expected, "{listing:?}");
        }
        let newest = sorted("CreationDate", FieldKind::DateTime, true, 1);
        let page =
            site.admin.children(&(&site.root).into(), slice::from_ref(&site.root), &newest).await;
        assert_eq!(page.unwrap().total, items.len() as u64);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn words_types_and_states_narrow_a_search() {
    with_site(async |site| {
        let text = fields([("Description", Value::text("The e-mail about Árvíz budgets"))]);
        let memo = site.make("m", "Memo", text).await;
        let draft = site.make("d", "Task", fields([("VersioningMode", choices(&["3"]))])).await;
        let hits = async |query| all_hits(&site.editor.cms, &query, &first(1)).await;
        let base = || under(&site.root);
        assert_eq!(
            hits(Query { words: search_words("the E-mail árvíz"), ..base() }).await,
            [memo.id]
        );
        assert!(hits(Query { words: search_words("e-mail nowhere"), ..base() }).await.is_empty());
        assert_eq!(
            hits(Query { type_name: Some("ListItem".into()), ..base() }).await,
            [memo.id, draft.id]
        );
        assert_eq!(hits(Query { state: Some(State::Draft), ..base() }).await, [draft.id]);
        assert!(hits(Query::default()).await.is_empty());
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn ordinary_raw_queries_work() {
    with_site(async |site| {
        let root = site.folder("in").await;
        let text = fields([
            ("Description", Value::text("quick brown fox")),
            ("Index", Value::Integer(-4)),
        ]);
        let (a, b) = (site.make("in/a", "Memo", text).await.id, site.task("in/b").await.id);
        for (raw, expected) in [
            ("Name:a Name:b .REVERSESORT:Name", vec![b, a]),
            ("-Name:a -TypeIs:Folder", vec![b]),
            ("NOT Name:a", vec![root.id, b]),
            ("TypeIs:ListItem AND Name:<>a", vec![b]),
            ("Type:(Memo Task) && !Index:'-4'", vec![b]),
            ("Description:\"quick fox\"~2", vec![a]),
            ("quack~0.5^2 .AUTOFILTERS:ON .LIFESPAN:ON", vec![a]),
            ("+Index:[\"-9\" TO 0} +CreationDate:>@@CurrentTime-1hours@@", vec![a]),
            ("+CreatedBy:@@CurrentUser@@ +Name:?", vec![a, b]),
            (".SORT:Name", vec![a, b, root.id]),
        ] {
            let query = Query { raw: Some(raw.to_owned()), ..under(&root.path) };
            assert_eq!(all_hits(&site.admin, &query, &first(2)).await, expected, "{raw}");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn no_raw_query_reaches_outside_its_roots() {
    with_site(async |site| {
        let inside =
            [site.folder("in").await.id, site.folder("in/a").await.id, site.task("in/b").await.id];
        let (mut dice, mut accepted) = (Dice(2), 0);
        for _ in 0..1500 {
            let query = Query { raw: Some(dice.raw_query()), ..under(&site.path("in")) };
            // With room for one hit, the total is the index's own and not one corrected by paths.
            match site.admin.search(&query, &first(1)).await {
                Ok(page) => {
                    assert!(
                        page.total <= 3 && ids(&page).iter().all(|id| inside.contains(id)),
                        "{query:?}"
                    );
                    accepted += 1;
                }
                Err(error) => assert!(
                    matches!(error.kind, ErrorKind::Invalid | ErrorKind::Unsupported),
                    "{query:?}: {error}"
                ),
            }
        }
        assert!(accepted > 300, "{accepted}");
    })
    .await;
}
