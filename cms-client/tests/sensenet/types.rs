//! Content types and their cache.

use std::time::Duration;

use cms_client::{Content, FieldKind, Select, Shown, Value};
use serde_json::json;

use crate::{stand_in::*, support::*};

const SCHEMA: &str = "GET /('Root')/GetSchema";

async fn schema_readings(stand_in: &StandIn) -> usize {
    stand_in.lines().await.iter().filter(|line| *line == SCHEMA).count()
}

#[tokio::test]
async fn fields_are_inherited_overridden_and_told_apart_by_class() {
    let schema = StandIn::start().await.cms.schema().await.unwrap();
    for (type_name, name, kind, shown, read_only) in [
        ("Task", "Description", FieldKind::RichText, Shown::WhenSet, false),
        ("Task", "Urgent", FieldKind::Boolean, Shown::WhenSet, false),
        ("Task", "Site", FieldKind::Other, Shown::WhenSet, true),
        ("Task", "RejectReason", FieldKind::LongText, Shown::WhenSet, true),
        ("Task", "VersioningMode", FieldKind::Choice, Shown::WhenChanged, false),
        ("Task", "DisplayName", FieldKind::ShortText, Shown::OnRequest, false),
        ("Task", "ModificationDate", FieldKind::DateTime, Shown::Plumbing, true),
        ("Task", "RemainingDays", FieldKind::Integer, Shown::Plumbing, true),
        ("File", "PageCount", FieldKind::Integer, Shown::Plumbing, true),
        ("Book", "PageCount", FieldKind::Integer, Shown::WhenSet, false),
        ("Book", "Name", FieldKind::ShortText, Shown::Plumbing, true),
        ("User", "Email", FieldKind::ShortText, Shown::WhenSet, false),
        ("User", "MultiFactorEnabled", FieldKind::Password, Shown::Plumbing, true),
    ] {
        let field = schema.get(type_name).unwrap().field(name).unwrap();
        assert_eq!((field.kind, field.shown, field.read_only), (kind, shown, read_only), "{name}");
    }
    assert_eq!(schema.get("Book").unwrap().ancestors, ["Unseen", "GenericContent"]);
    assert_eq!(schema.get("Task").unwrap().field("InTree"), None);
}

#[tokio::test]
async fn a_folder_follows_its_parent_and_a_list_takes_the_types_that_the_user_sees() {
    let schema = StandIn::start().await.cms.schema().await.unwrap();
    assert_eq!(schema.get_or_base("Folder").child_types, None);
    assert_eq!(schema.get_or_base("TaskList").child_types, Some(vec!["Task".to_owned()]));
}

#[tokio::test]
async fn a_type_that_was_installed_later_is_picked_up() {
    let (stand_in, mut types) = (StandIn::start().await, schema());
    let poem = content_type("Poem", "GenericContent", vec![field("Verse", "LongText", json!({}))]);
    types.as_array_mut().unwrap().push(poem);
    stand_in.on(SCHEMA, ok(types)).await;
    stand_in.on("GET /content(9)", one(row(9, "Poem", "p", json!({"Verse": "v"})))).await;
    let item = stand_in.cms.get(&9.into(), &Select::Form, None).await.unwrap();
    assert_eq!(item.fields, fields([("Verse", Value::text("v"))]));
}

#[tokio::test]
async fn an_item_of_a_hidden_type_is_read_by_the_base_type_and_causes_one_reading() {
    let stand_in = StandIn::start().await;
    stand_in.on("GET /content(9)", one(row(9, "Unseen", "u", json!({"Description": "d"})))).await;
    for _ in 0..3 {
        let item = stand_in.cms.get(&9.into(), &Select::Form, None).await.unwrap();
        assert_eq!(item.fields, fields([("Description", Value::text("d"))]));
    }
    assert_eq!(schema_readings(&stand_in).await, 1);
}

#[tokio::test]
async fn callers_share_one_reading_and_expired_types_are_read_again() {
    let stand_in = StandIn::start().await;
    let all = futures::future::try_join_all((0..10).map(|_| stand_in.cms.fresh_schema())).await;
    assert_eq!((all.unwrap().len(), schema_readings(&stand_in).await), (10, 1));

    let stand_in = StandIn::start_with(|settings| settings.schema_ttl = Duration::ZERO).await;
    stand_in.cms.schema().await.unwrap();
    assert_eq!(schema_readings(&stand_in).await, 1);
}
