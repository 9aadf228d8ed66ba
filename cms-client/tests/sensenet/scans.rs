//! Long lists: what they cost, and that none comes out short.

use cms_client::{
    Comparison, Content, ErrorKind::*, FieldKind, Id, NewItem, Position, Query, Result, Scan, Value,
};
use serde_json::json;

use crate::{stand_in::*, support::*};

const QUERY: &str = "GET /Root";

fn everything() -> Scan {
    Scan { query: under(&path("/Root/Content")), ..Scan::default() }
}

async fn scanned(stand_in: &StandIn, scan: &Scan) -> Result<Vec<Id>> {
    let mut ids = Vec::new();
    let mut keep = |hit: cms_client::Hit| {
        ids.push(hit.id);
        true
    };
    assert!(stand_in.cms.scan(scan, &mut keep).await?);
    Ok(ids)
}

#[tokio::test]
async fn a_scan_reads_heads_and_goes_on_where_the_server_cuts_a_reply_short() {
    let stand_in = StandIn::start().await;
    stand_in.once(QUERY, list(3, [1, 2].map(|id| task(id, json!({}))))).await;
    stand_in.once(QUERY, list(1, [task(5, json!({}))])).await;
    assert_eq!(scanned(&stand_in, &everything()).await, Ok(vec![1, 2, 5]));
    let [_, second] = &stand_in.asked().await[..] else { panic!("not two requests") };
    assert!(second.query().starts_with("+Id:>2 "));
    assert_eq!(second.option("$select"), "Id,Type,Path");
}

#[tokio::test]
async fn too_many_hits_are_told_by_the_first_reply() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(500_000, [task(1, json!({}))])).await;
    let scan = Scan { most: Some(100_000), ..everything() };
    assert_eq!(stand_in.cms.scan(&scan, &mut |_| true).await, Ok(false));
    assert_eq!(stand_in.asked().await.len(), 1);
}

#[tokio::test]
async fn an_index_that_lags_behind_a_write_never_shortens_a_scan() {
    let stand_in = StandIn::start().await;
    let written = task(9, json!({"Code": "new"}));
    stand_in.on("POST /Root('Content')", one(written.clone())).await;
    let (path, type_name) = (path("/Root/Content/t9"), "Task".into());
    let new = NewItem { path, type_name, fields: fields([]), password: None };
    stand_in.cms.create(&new).await.unwrap();
    let with_code = |code| {
        let conditions = vec![condition("Code", Comparison::Eq, Value::text(code))];
        Scan { query: Query { conditions, ..everything().query }, ..Scan::default() }
    };

    // The index has the item with its old value.
    stand_in.once(QUERY, list(0, [])).await;
    stand_in.once(QUERY, list(1, [written.clone()])).await;
    assert_eq!(scanned(&stand_in, &with_code("new")).await, Ok(vec![9]));
    stand_in.once(QUERY, list(1, [written.clone()])).await;
    assert_eq!(scanned(&stand_in, &with_code("old")).await, Ok(vec![]));

    // It does not have the item at all.
    stand_in.on(QUERY, list(0, [])).await;
    stand_in.on("GET /content(9)", one(written)).await;
    assert_eq!(kind(scanned(&stand_in, &everything()).await), Unavailable);
}

#[tokio::test]
async fn a_large_folder_is_counted_and_not_read_through() {
    let stand_in = StandIn::start().await;
    let children =
        |parents: &[Id]| Vec::from_iter(parents.iter().map(|id| json!({"ParentId": id})));
    stand_in.once(QUERY, list(90_003, children(&[1, 1, 2, 2]))).await;
    stand_in.once(QUERY, list(90_000, [json!({"Id": 7})])).await;
    stand_in.once(QUERY, list(1, children(&[4]))).await;
    assert_eq!(stand_in.cms.child_counts(&[4, 3, 2, 1]).await, Ok(vec![1, 0, 90_000, 2]));
    assert_eq!(stand_in.asked().await.len(), 3);
}

#[tokio::test]
async fn a_minute_full_of_items_is_not_read_again_for_each_page() {
    let stand_in = StandIn::start().await;
    stand_in
        .on(QUERY, |request: &wiremock::Request| {
            let asked = Asked(request.clone());
            let named = asked.query().strip_prefix("+Id:(").map(|rest| {
                let ids = rest.split(')').next().unwrap().split(' ');
                ids.map(|id| id.parse().unwrap()).collect()
            });
            let all: Vec<Id> = named.unwrap_or_else(|| (1..=50).collect());
            let due = |id: &Id| json!({"DueDate": format!("2027-03-01T10:00:{:02}Z", 55 - id)});
            let rows = all.iter().skip(asked.option("$skip").parse().unwrap_or(0));
            let rows = rows.take(asked.option("$top").parse().unwrap());
            list(all.len(), rows.map(|id| task(*id, due(id))))
        })
        .await;
    let (mut listing, mut seen) = (sorted("DueDate", FieldKind::DateTime, false, 5), Vec::new());
    loop {
        let page = stand_in.cms.search(&everything().query, &listing).await.unwrap();
        seen.extend(ids(&page));
        let Some(next) = page.next else { break };
        listing.paging.position = next;
    }
    assert_eq!(seen, Vec::from_iter((1..=50).rev()));
    let asked = stand_in.asked().await;
    assert_eq!(asked.iter().filter(|asked| !asked.query().starts_with("+Id:(")).count(), 4);
}

#[tokio::test]
async fn a_long_order_is_read_in_parts_and_refused_if_it_changes_between_them() {
    let stand_in = StandIn::start().await;
    let keys = |ids: std::ops::Range<Id>| ids.map(|id| json!({"Id": id}));
    let from_start =
        at(Position::Cached(0, 0, 0), &sorted("DueDate", FieldKind::DateTime, false, 1));
    for (count, second_part, expected) in [
        (10_502, 10_501..10_503, Ok(10_502)),
        (10_502, 10_500..10_502, Err(Conflict)),
        (10_501, 10_502..10_503, Err(Conflict)),
    ] {
        stand_in.reset().await;
        stand_in.once(QUERY, list(10_502, keys(1..10_501))).await;
        stand_in.once(QUERY, list(count, keys(second_part))).await;
        stand_in.on(QUERY, list(1, [task(1, json!({}))])).await;
        let page = stand_in.cms.search(&everything().query, &from_start).await;
        assert_eq!(page.map(|page| page.total).map_err(|error| error.kind), expected);
    }
}
