//! What is asked of the index, and what is made of its answers.

use cms_client::{
    Comparison, Content, ErrorKind::*, FieldKind, Position, Query, Value, search_words,
};
use regex::Regex;
use serde_json::json;

use crate::{stand_in::*, support::*};

const QUERY: &str = "GET /Root";
const SCOPE: &str = "+(InTree:\"/Root/Content\") -_Text:\"\" -InTree:/Root/Trash \
    -Type:PreviewImage -(+Type:SystemFolder +Name:(Previews V*.*.?))";

fn base() -> Query {
    under(&path("/Root/Content"))
}

fn due(id: u32, time: &str) -> serde_json::Value {
    json!({"Id": id, "DueDate": format!("2027-03-01T{time}Z")})
}

#[tokio::test]
async fn a_search_without_dates_is_one_confined_and_counted_request_in_a_stable_order() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(40, [11, 12, 13].map(|id| task(id, json!({}))))).await;
    let conditions = vec![
        condition("Status", Comparison::Ne, choices(&["d"])),
        condition("Index", Comparison::Gt, Value::Integer(-2)),
    ];
    let query = Query { type_name: Some("Task".into()), conditions, ..base() };
    let page = stand_in.cms.search(&query, &at(Position::After(10), &first(2))).await.unwrap();
    assert_eq!((ids(&page), page.total, page.next), (vec![11, 12], 40, Some(Position::After(12))));

    let [asked] = &stand_in.asked().await[..] else { panic!("more than one request") };
    assert_eq!(
        asked.query(),
        format!(
            "+Id:>10 +Index:>\"-2\" -(+Status:\"$d\" -TypeIs:ContentLink) +TypeIs:\"Task\" {SCOPE}"
        )
    );
    let options =
        ["$orderby", "$top", "$inlinecount", "enableautofilters"].map(|name| asked.option(name));
    assert_eq!(options, ["Id", "3", "allpages", "false"]);
}

#[tokio::test]
async fn a_users_text_is_only_ever_a_value() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(1, [task(9, json!({}))])).await;
    let conditions = vec![condition("Code", Comparison::Eq, Value::text("\"@@.TOP//"))];
    let query = Query { words: search_words("the x:y"), conditions, ..base() };
    stand_in.cms.search(&query, &first(2)).await.unwrap();
    let asked = &stand_in.asked().await[0];
    assert!(
        asked
            .option("query")
            .starts_with(r#"+(+Code:"\"\@\@\.\TOP\/\/" -TypeIs:ContentLink) +_Text:"x\:\y" +("#)
    );
    assert_eq!(asked.option("$orderby"), "");
}

#[tokio::test]
async fn a_hit_outside_the_roots_or_in_the_trash_is_dropped() {
    let stand_in = StandIn::start().await;
    let at = |id, path: &str| task(id, json!({"Path": path}));
    stand_in
        .on(QUERY, list(3, [at(1, "/Root/IMS/a"), at(2, "/Root/Trash/b/c"), task(3, json!({}))]))
        .await;
    let query = Query { within: vec![path("/Root/Content"), path("/Root/Trash")], ..base() };
    let page = stand_in.cms.search(&query, &first(9)).await.unwrap();
    assert_eq!((ids(&page), page.total), (vec![3], 1));
}

#[tokio::test]
async fn dates_within_the_boundary_minute_are_compared_one_by_one() {
    let stand_in = StandIn::start().await;
    stand_in.once(QUERY, list(2, [due(1, "10:00:10"), due(2, "10:00:50")])).await;
    stand_in.once(QUERY, list(3, [1, 2, 3].map(|id| json!({"Id": id})))).await;
    stand_in.once(QUERY, list(1, [task(2, json!({}))])).await;
    let conditions = vec![condition("DueDate", Comparison::Gt, date("2027-03-01T11:00:20+01:00"))];
    let page = stand_in.cms.search(&Query { conditions, ..base() }, &first(1)).await.unwrap();
    assert_eq!((ids(&page), page.total, page.next), (vec![2], 2, Some(Position::After(2))));
    let minute = "DueDate:[\"2027-03-01 10:00:00\" TO \"2027-03-01 10:01:00\"}";
    let expected = format!(
        "+((+{minute} -TypeIs:ContentLink)) +(+DueDate:>=\"2027-03-01 10:00:00\" -TypeIs:ContentLink) {SCOPE}"
    );
    assert_eq!(stand_in.asked().await[0].query(), expected);
}

#[tokio::test]
async fn an_unset_date_is_before_nothing() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(1, [task(9, json!({}))])).await;
    let conditions = vec![condition("DueDate", Comparison::Lt, date("2027-03-01T00:00:00Z"))];
    stand_in.cms.search(&Query { conditions, ..base() }, &first(1)).await.unwrap();
    let [asked] = &stand_in.asked().await[..] else { panic!("more than one request") };
    assert!(
        asked
            .query()
            .starts_with("+(+DueDate:{\"0001-01-01 00:00:00\" TO \"2027-03-01 00:00:00\"}")
    );
}

#[tokio::test]
async fn a_wildcard_in_a_value_matches_only_itself() {
    let stand_in = StandIn::start().await;
    stand_in
        .once(QUERY, list(2, [json!({"Id": 1, "Code": "axb"}), json!({"Id": 2, "Code": "A*b"})]))
        .await;
    stand_in.once(QUERY, list(2, [1, 2].map(|id| json!({"Id": id})))).await;
    stand_in.once(QUERY, list(1, [task(2, json!({}))])).await;
    let conditions = vec![condition("Code", Comparison::Eq, Value::text("a*b"))];
    let page = stand_in.cms.search(&Query { conditions, ..base() }, &first(5)).await.unwrap();
    assert_eq!((ids(&page), page.total), (vec![2], 1));
    assert!(stand_in.asked().await[2].query().starts_with("+Id:(2) "));
}

#[tokio::test]
async fn a_minute_that_a_page_cuts_through_is_ordered_as_a_whole() {
    let stand_in = StandIn::start().await;
    let minute = [due(1, "10:00:30"), due(2, "10:00:20"), due(3, "10:00:20"), due(4, "10:00:10")];
    stand_in.once(QUERY, list(4, minute[..3].to_vec())).await;
    stand_in.once(QUERY, list(4, minute)).await;
    stand_in.once(QUERY, list(2, [2, 4].map(|id| task(id, json!({}))))).await;
    let page =
        stand_in.cms.search(&base(), &sorted("DueDate", FieldKind::DateTime, false, 2)).await;
    assert_eq!(
        page.map(|page| (ids(&page), page.next)),
        Ok((vec![4, 2], Some(Position::Offset(2))))
    );
}

#[tokio::test]
async fn a_search_that_cannot_be_right_is_refused() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(10_001, (0..10_001).map(|id| json!({"Id": id})))).await;
    let cms = &stand_in.cms;
    for (field, value, expected) in [
        ("DueDate", date("2027-03-01T10:00:20Z"), Unsupported),
        ("Password", Value::text("a"), Unsupported),
        ("Code) OR (Name", Value::text("a"), Unsupported),
        ("Code", Value::text("a".repeat(8000)), TooLarge),
    ] {
        let query = Query { conditions: vec![condition(field, Comparison::Eq, value)], ..base() };
        assert_eq!(kind(cms.search(&query, &first(1)).await), expected, "{field}");
    }
    for (field, expected) in [("RemainingDays", Unsupported), ("Unknown", Invalid)] {
        assert_eq!(
            kind(cms.search(&base(), &sorted(field, FieldKind::Integer, false, 1)).await),
            expected
        );
    }
    assert_eq!(stand_in.asked().await.len(), 1);
}

#[tokio::test]
async fn raw_queries_that_could_reach_outside_are_refused_unsent() {
    let stand_in = StandIn::start().await;
    for raw in [
        "Name:x) //",
        "Name:x) OR (Name:y",
        "Name:'x",
        "a /* b */",
        "CreatedBy:{{Email:a*}}",
        "Name:@@CurrentUser.Manager.Email@@",
        "Name:'/(a+)+b/'",
        "Name:$##$empty$##$",
        "a .ALLVERSIONS",
        "a .TOP:5",
        "passwordhash:a*",
        "a .SORT:MultiFactorEnabled",
        &format!("{}a{}", "(".repeat(50), ")".repeat(50)),
    ] {
        let refused =
            stand_in.cms.search(&Query { raw: Some(raw.to_owned()), ..base() }, &first(1)).await;
        assert!(matches!(kind(refused), Invalid | Unsupported), "{raw}");
    }
    assert!(stand_in.asked().await.is_empty());
}

#[tokio::test]
async fn a_raw_query_keeps_its_meaning_and_its_keywords() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(1, [task(9, json!({}))])).await;
    let raw = "-Code:'a b' .LIFESPAN:ON AND Index:[1 TO 2.5} DueDate:>=@@Today-1days@@ .REVERSESORT:index";
    stand_in.cms.search(&Query { raw: Some(raw.to_owned()), ..base() }, &first(1)).await.unwrap();
    let asked = &stand_in.asked().await[0];
    let own = "+( - Code: \"a b\" AND Index: [ 1 TO 2.5 } DueDate: >= @@Today-1days@@ )";
    assert_eq!(asked.query(), format!("{own} {SCOPE} -TypeIs:ContentLink .LIFESPAN:ON"));
    assert_eq!(asked.option("$orderby"), "Index desc,Id");
}

#[tokio::test]
async fn whatever_a_raw_query_holds_it_stays_within_its_brackets() {
    let stand_in = StandIn::start().await;
    stand_in.on(QUERY, list(1, [task(9, json!({}))])).await;
    let mut dice = Dice(1);
    for _ in 0..2000 {
        let _ =
            stand_in.cms.search(&Query { raw: Some(dice.raw_query()), ..base() }, &first(1)).await;
    }
    let values = Regex::new(r#""(\\[^\w ](\\\w)?|\\_|[\w -])*"|@@CurrentUser@@"#).unwrap();
    let harmless = Regex::new(r"^([0-9]\.[0-9]|[\w ():+\-!^~<>=\[\]{}&|])*$").unwrap();
    let all = stand_in.asked().await;
    assert!(all.len() > 500, "{}", all.len());
    for asked in all {
        let query = asked.option("query");
        assert!(!query.contains(".TOP") && !query.contains(".ALL"), "{query}");
        let syntax = values.replace_all(&query, "v");
        let scope = SCOPE.replace("\"/Root/Content\"", "v").replace("\"\"", "v");
        let own =
            syntax.trim_end_matches(" -TypeIs:ContentLink").strip_suffix(&scope).expect(&query);
        assert!(harmless.is_match(own) && !own.contains("{{") && !own.contains("}}"), "{query}");
        let depths: Vec<i32> = (own.chars().filter(|character| "()".contains(*character)))
            .scan(0, |depth, bracket| {
                *depth += if bracket == '(' { 1 } else { -1 };
                Some(*depth)
            })
            .collect();
        let closes_at = depths.iter().position(|depth| *depth == 0);
        assert!(own.is_empty() || closes_at == Some(depths.len() - 1), "{query}");
    }
}
