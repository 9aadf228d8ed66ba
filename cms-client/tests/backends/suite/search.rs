//! Searching by words, type, place, state and conditions.

use crate::harness::*;

with_stock_types![
    []:
    words_are_found_whole_in_fields_and_text_files,
    the_better_match_comes_first,
    a_users_text_is_never_syntax,
    a_search_keeps_to_its_places_types_and_state,
    each_op_means_what_the_model_says,
    dates_compare_exactly,
    conditions_reach_the_plumbing,
];

fn words(place: &Item, typed: &str) -> Query {
    Query { words: search_words(typed), ..under(place) }
}

fn condition(field: &str, kind: FieldKind, op: Comparison, value: Value) -> Condition {
    Condition { field: field.into(), kind, op, value }
}

async fn words_are_found_whole_in_fields_and_text_files(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let describe = |html| fields([("Description", text(html))]);
    cms.add(&tasks, "Task", "one", describe("<p>The Budget for the café is approved</p>")).await;
    let two =
        cms.add(&tasks, "Task", "two", describe("<p>budgets <em>and</em> 東京都庁</p>")).await;
    cms.add(&tasks, "Task", "three", fields([("DisplayName", text("Quarterly budget"))])).await;
    let docs = site.container("DocumentLibrary", "Docs").await;
    cms.add_file(&docs, "notes.txt", "A budget was approved.\n").await;
    let hits = async |typed| cms.hits(&words(&site.workspace, typed)).await.join(" ");

    assert_eq!(hits("BUDGET").await, "notes.txt one three");
    assert_eq!(hits("approved the budget").await, "notes.txt one");
    assert_eq!(hits("CAFÉ").await, "one");
    assert_eq!(hits("東京").await, "two");
    // A name stands in for a missing display name.
    assert_eq!(hits("two").await, "two");
    for nothing in ["cafe", "budg", "budget zebra"] {
        assert_eq!(hits(nothing).await, "", "{nothing}");
    }

    cms.set(&two, "Description", text("forecast")).await;
    assert_eq!([hits("budgets").await, hits("forecast").await], ["", "two"]);
}

async fn the_better_match_comes_first(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let passing = format!("comet {}", "and many other words besides ".repeat(30));
    cms.add(&tasks, "Task", "passing", fields([("Description", text(&passing))])).await;
    cms.add(&tasks, "Task", "devoted", fields([("Description", text(&"comet ".repeat(9)))])).await;

    let (query, mut listing) = (words(&tasks, "comet"), Listing::first(1, Select::Nothing));
    let first = cms.search(&query, &listing).await.unwrap();
    listing.paging.position = first.next.unwrap();
    let second = cms.search(&query, &listing).await.unwrap();
    assert_eq!((names(&first), first.total), (vec!["devoted"], 2));
    assert_eq!((names(&second), second.next), (vec!["passing"], None));
}

async fn a_users_text_is_never_syntax(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let titles =
        ["a\" OR \"b", "x) //", "@@CurrentUser@@", "50% off_", "wh*t?", "what!", "it's \\"];
    for (index, title) in titles.iter().enumerate() {
        cms.add(&tasks, "Task", &format!("n{index}"), fields([("DisplayName", text(title))])).await;
    }
    for (index, title) in titles.iter().enumerate() {
        let same = condition("DisplayName", FieldKind::ShortText, Comparison::Eq, text(title));
        let hits = cms.hits(&Query { conditions: vec![same], ..under(&tasks) }).await;
        assert_eq!(hits, [format!("n{index}")], "{title}");
    }
    for typed in ["zebra\"OR\"what", "Name:n1", "title:what", "zebra NEAR(what off)", "wha*"] {
        assert_eq!(cms.hits(&words(&tasks, typed)).await, [""; 0], "{typed}");
    }
}

async fn a_search_keeps_to_its_places_types_and_state(site: &Site) {
    let cms = &site.cms;
    let (tasks, more) =
        (site.container("TaskList", "Tasks").await, site.container("TaskList", "Tasks2").await);
    let memos = site.container("MemoList", "Memos").await;
    let task = cms.add_blank(&tasks, "Task", "task").await;
    cms.add(&more, "Task", "draft", fields([("VersioningMode", choice("3"))])).await;
    cms.add_blank(&memos, "Memo", "memo").await;
    let gone = cms.add_blank(&tasks, "Task", &site.tag).await;
    cms.trash(gone.id).await.unwrap();
    let hits = async |query| cms.hits(&query).await.join(" ");
    let of_type = |name: &str| Query { type_name: Some(name.into()), ..under(&site.workspace) };

    assert_eq!(hits(under(&tasks)).await, "Tasks task");
    let within = vec![tasks.path.clone(), task.path, memos.path];
    assert_eq!(hits(Query { within, ..Query::default() }).await, "Memos Tasks memo task");
    assert_eq!(hits(Query::default()).await, "");
    assert_eq!(hits(of_type("Task")).await, "draft task");
    assert_eq!(hits(of_type("ListItem")).await, "draft memo task");
    assert_eq!(hits(Query { state: Some(State::Draft), ..of_type("Task") }).await, "draft");
    assert_eq!(hits(Query { state: Some(State::Published), ..of_type("Task") }).await, "task");

    let conditions = vec![condition("Name", FieldKind::ShortText, Comparison::Eq, text(&site.tag))];
    assert_eq!(
        hits(Query { within: vec![RepoPath::root()], conditions, ..of_type("Task") }).await,
        ""
    );
}

async fn each_op_means_what_the_model_says(site: &Site) {
    use Comparison::*;
    use FieldKind::*;
    let (type_name, cms) = site.specimens().await;
    let (near, far) =
        (site.container("Folder", "near").await, site.container("Folder", "far").await);
    let mut items = vec![cms.add_blank(&site.workspace, &type_name, "blank").await];
    for (name, line, count, amount, colours, related) in [
        ("one", "Éclair au café", -5, -0.5, vec!["r", "g"], links(&[&near, &far])),
        ("two", "éclair", 7, 2.25, vec!["g", "teal"], links(&[&far])),
        ("zero", "Café", 0, 0.0, vec!["b"], Value::Unset),
    ] {
        let values = fields([
            ("SpecimenLine", text(line)),
            ("SpecimenCount", Value::Integer(count)),
            ("SpecimenAmount", Value::Number(amount)),
            ("SpecimenFlag", Value::Boolean(count > 0)),
            ("SpecimenMoment", date(&format!("20{}-01-01T00:00:00Z", 27 + count))),
            ("SpecimenColours", Value::Choices(colours.into_iter().map(String::from).collect())),
            ("SpecimenRelated", related),
        ]);
        items.push(cms.add(&site.workspace, &type_name, name, values).await);
    }
    let probes = [
        (
            "SpecimenLine",
            ShortText,
            vec![text("ÉCLAIR"), text("café"), text("r au c"), text("cafe")],
        ),
        ("SpecimenCount", Integer, [-5, 0, 7].map(Value::Integer).into()),
        ("SpecimenAmount", Number, [-0.5, 0.0, 2.25].map(Value::Number).into()),
        ("SpecimenFlag", Boolean, [true, false].map(Value::Boolean).into()),
        ("SpecimenMoment", DateTime, vec![date("2027-01-01T00:00:00Z")]),
        ("SpecimenColours", Choice, vec![choice("g"), choice("b"), choice("teal")]),
        ("SpecimenRelated", Reference, vec![links(&[&near]), links(&[&far])]),
    ];
    let specimens = Query { type_name: Some(type_name), ..under(&site.workspace) };
    for (field, kind, values) in probes {
        let ops = [Eq, Ne, Lt, Lte, Gt, Gte, Contains, StartsWith];
        for op in ops.into_iter().filter(|op| Condition::check(field, kind, *op).is_ok()) {
            for value in &values {
                let condition = condition(field, kind, op, value.clone());
                let holding = items.iter().filter(|item| condition.holds_for(item.field(field)));
                let expected: Vec<_> = holding.map(Item::name).collect();
                let query = Query { conditions: vec![condition.clone()], ..specimens.clone() };
                assert_eq!(cms.hits(&query).await, expected, "{condition:?}");
            }
        }
    }
    let conditions = vec![
        condition("SpecimenColours", Choice, Eq, choice("g")),
        condition("SpecimenCount", Integer, Lt, Value::Integer(1)),
    ];
    assert_eq!(cms.hits(&Query { conditions, ..specimens }).await, ["one"]);
}

async fn dates_compare_exactly(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let at = |time: &str| date(&format!("2027-03-01T10:{time}Z"));
    for (name, due) in
        [("a", at("00:10")), ("b", at("00:20")), ("c", at("00:50")), ("d", at("01:00"))]
    {
        cms.add(&tasks, "Task", name, fields([("DueDate", due)])).await;
    }
    cms.add_blank(&tasks, "Task", "u").await;
    for (op, expected) in [
        (Comparison::Eq, "b"),
        (Comparison::Ne, "acdu"),
        (Comparison::Lt, "a"),
        (Comparison::Lte, "ab"),
        (Comparison::Gt, "cd"),
        (Comparison::Gte, "bcd"),
    ] {
        let conditions = vec![condition("DueDate", FieldKind::DateTime, op, at("00:20"))];
        let query = Query { conditions, type_name: Some("Task".into()), ..under(&tasks) };
        assert_eq!(cms.hits(&query).await.concat(), expected, "{op:?}");
    }
}

async fn conditions_reach_the_plumbing(site: &Site) {
    use Comparison::*;
    use FieldKind::*;
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let small = cms.add_file(&docs, "small.txt", "a").await;
    let large = cms.add_file(&docs, "large.txt", "abcdef").await;
    let admin = Value::Links(vec![cms.about().await.unwrap().user]);
    for (condition, expected) in [
        (condition("Id", Integer, Gt, Value::Integer(small.id.into())), "large.txt"),
        (condition("Name", ShortText, StartsWith, text("SM")), "small.txt"),
        (condition("Path", ShortText, Eq, text(large.path.as_str())), "large.txt"),
        (condition("Type", ShortText, Eq, text("File")), "large.txt small.txt"),
        (condition("Size", Number, Gte, Value::Number(2.0)), "large.txt"),
        (condition("ModificationDate", DateTime, Gt, Value::Date(large.modified_at)), ""),
        (condition("CreatedBy", Reference, Eq, admin), "Docs large.txt small.txt"),
    ] {
        let query = Query { conditions: vec![condition], ..under(&docs) };
        assert_eq!(cms.hits(&query).await.join(" "), expected, "{query:?}");
    }
}
