//! Content types, and the values of each kind of field.

use crate::harness::*;

with_stock_types![
    []:
    the_stock_types_have_their_usual_fields,
    a_custom_type_reports_its_definition,
    every_kind_of_value_comes_back_and_can_be_cleared,
    a_reference_follows_its_target,
];

async fn the_stock_types_have_their_usual_fields(site: &Site) {
    use FieldKind::*;
    use Shown::*;
    let schema = site.cms.schema().await.unwrap();
    let field = |type_name: &str, name: &str| schema.get(type_name).unwrap().field(name).unwrap();
    assert_eq!(schema.get("Task").unwrap().ancestors, ["ListItem", "GenericContent"]);
    assert!(schema.get("Image").unwrap().is_a("File"));
    assert!(schema.get("DocumentLibrary").unwrap().is_a("Folder"));

    for (type_name, name, kind, shown, read_only) in [
        ("Task", "DueDate", DateTime, WhenSet, false),
        ("Task", "AssignedTo", Reference, WhenSet, false),
        ("Task", "TaskCompletion", Integer, WhenSet, false),
        ("Task", "DisplayName", ShortText, OnRequest, false),
        ("Task", "ValidTill", DateTime, OnRequest, false),
        ("Task", "Index", Integer, WhenChanged, false),
        ("Task", "RejectReason", LongText, WhenSet, true),
        ("Task", "Name", ShortText, Plumbing, true),
        ("Task", "CreationDate", DateTime, Plumbing, true),
        ("Memo", "MemoType", Choice, WhenSet, false),
        ("Folder", "TrashDisabled", Boolean, WhenChanged, false),
        ("TaskList", "InheritableApprovingMode", Choice, WhenChanged, false),
        ("File", "Size", Number, Plumbing, true),
        ("User", "Enabled", Boolean, WhenSet, false),
        ("User", "Email", ShortText, WhenSet, false),
        ("Group", "Members", Reference, WhenSet, false),
    ] {
        let field = field(type_name, name);
        assert_eq!((field.kind, field.shown, field.read_only), (kind, shown, read_only), "{name}");
    }
    let statuses: Vec<_> = field("Task", "Status").options.iter().map(|each| &each.value).collect();
    assert_eq!(statuses, ["pending", "active", "completed", "deferred", "waiting"]);
    assert_eq!(field("Task", "Priority").options[0].text, "Urgent");
    assert_eq!(field("Task", "TaskCompletion").max, Some(100.0));
    assert!(field("Task", "DueDate").required && field("Memo", "MemoType").allows_other);
    assert!(!field("User", "Password").is_content() && !field("File", "Binary").is_content());
}

async fn a_custom_type_reports_its_definition(site: &Site) {
    let (type_name, cms) = site.specimens().await;
    let schema = cms.fresh_schema().await.unwrap();
    let field = |name| schema.get(&type_name).unwrap().field(name).unwrap();

    assert_eq!(field("SpecimenHtml").kind, FieldKind::RichText);
    assert_eq!(field("SpecimenLine").max, Some(40.0));
    assert_eq!((field("SpecimenCount").min, field("SpecimenCount").max), (Some(-100.0), Some(1e3)));
    assert!(field("SpecimenColours").multiple && !field("SpecimenColour").multiple);
    assert_eq!(field("SpecimenOwner").target_types, ["User"]);
    assert!(field("SpecimenPreset").has_default() && !field("SpecimenLine").has_default());
    assert_eq!(field("Description").kind, FieldKind::LongText);
    assert!(cms.child_types(site.workspace.id).await.unwrap().contains(&type_name));
}

async fn every_kind_of_value_comes_back_and_can_be_cleared(site: &Site) {
    let (type_name, cms) = site.specimens().await;
    let (owner, folder) = (site.user("owner").await, site.container("Folder", "folder").await);
    let values = fields([
        ("SpecimenLine", text("Árvíz \"quoted\" \\ 🙂")),
        ("SpecimenText", text(" two\r\nlines\t")),
        ("SpecimenHtml", text("<p>a &amp; <b>b</b></p>")),
        ("SpecimenCount", Value::Integer(-7)),
        ("SpecimenAmount", Value::Number(1234.5625)),
        ("SpecimenFlag", Value::Boolean(true)),
        ("SpecimenMoment", date("2027-03-01T09:30:15Z")),
        ("SpecimenColour", choice("g")),
        ("SpecimenColours", Value::Choices(vec!["r".into(), "b".into(), "teal".into()])),
        ("SpecimenOwner", links(&[&owner])),
        ("SpecimenRelated", links(&[&folder, &site.workspace])),
    ]);
    let own = |item: &Item| -> Fields {
        values.keys().map(|name| (name.clone(), item.field(name).clone())).collect()
    };

    let created = cms.add(&site.workspace, &type_name, "full", values.clone()).await;
    assert_eq!(own(&created), values);
    assert_eq!(own(&cms.read(&created).await.unwrap()), values);
    assert_eq!(created.field("SpecimenPreset"), &text("preset"));

    let empty = cms.add_blank(&site.workspace, &type_name, "empty").await;
    let blanks = own(&empty);
    let set: Vec<_> = blanks.values().filter(|value| **value != Value::Unset).collect();
    assert_eq!(set, [&Value::Number(0.0), &Value::Integer(0), &Value::Boolean(false)]);

    assert_eq!(own(&cms.update(&empty, &edit(&values, None)).await.unwrap()), values);
    assert_eq!(own(&cms.update(&created, &edit(&blanks, None)).await.unwrap()), blanks);
}

async fn a_reference_follows_its_target(site: &Site) {
    let (cms, memos) = (&site.cms, site.container("MemoList", "Memos").await);
    let (user, target) = (site.user("owner").await, cms.add_blank(&memos, "Memo", "target").await);
    let memo =
        cms.add(&memos, "Memo", "memo", fields([("SeeAlso", links(&[&target, &user]))])).await;
    let targets = async || -> Vec<_> {
        let memo = cms.read(&memo).await.unwrap();
        let links = memo.field("SeeAlso").as_links().iter();
        links.map(|link| (link.path.clone().unwrap(), link.is_identity)).collect()
    };

    let renamed = cms.update(&target, &edit(&Fields::new(), Some("renamed".into()))).await.unwrap();
    assert_eq!(targets().await, [(renamed.path, false), (user.path.clone(), true)]);

    cms.destroy(target.id).await.unwrap();
    assert_eq!(targets().await, [(user.path.clone(), true)]);
}
