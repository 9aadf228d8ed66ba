//! Content types from the user's file.

use super::*;

const EXAMPLE: &str = include_str!("../../../../config/types.toml");

#[tokio::test]
async fn the_example_file_loads_also_with_a_bom_and_crlf() {
    let folder = Folder::new();
    let from_windows = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    let cms = folder.open(Some(&from_windows)).unwrap().as_user(None);

    let blog = cms.add_blank(&team(&cms, "").await, "Blog", "Blog").await;
    assert_eq!(cms.child_types(blog.id).await.unwrap(), ["Article", "Folder", "Image"]);
    let article = cms.add(&blog, "Article", "hello", fields([("Slug", text("hello"))])).await;
    assert_eq!(article.field("Section"), &choice("news"));
    assert_eq!(article.field("CommentsOpen"), &Value::Boolean(true));
    assert!(matches!(article.field("WrittenAt"), Value::Date(_)));
    let no_slug = new_item(&blog, "Article", "other", Fields::new());
    assert_eq!(refusal(cms.create(&no_slug).await), Invalid);

    let target = team(&cms, "Docs/Guides").await.path.join("terms.txt");
    let contract = cms
        .create_file(&cms_client::NewItem::new(&target, "Contract"), &blob("terms"))
        .await
        .unwrap();
    assert_eq!((contract.type_name.as_str(), contract.size), ("Contract", Some(5)));
}

#[tokio::test]
async fn items_outlive_their_type_and_fields() {
    let folder = Folder::new();
    let with = |fields: &str| {
        let types =
            format!("[types.Note]\nallowed_in = ['Workspace']\n[types.Note.fields]\n{fields}");
        folder.open(Some(&types)).unwrap().as_user(None)
    };
    let original = "Mood = { kind = 'short_text' }\nStars = { kind = 'integer' }";
    let cms = with(original);
    let values = fields([("Mood", text("calm")), ("Stars", Value::Integer(4))]);
    let note = cms.add(&team(&cms, "").await, "Note", "note", values).await;

    let changed = with("Stars = { kind = 'short_text' }\nAdded = { kind = 'integer' }");
    let saved = changed.set(&note, "Description", text("one")).await;
    let values = ["Mood", "Stars", "Added"].map(|name| saved.field(name));
    assert_eq!(values, [&Value::Unset, &Value::Unset, &Value::Integer(0)]);
    let (field, kind, value) = ("Added".into(), FieldKind::Integer, Value::Integer(0));
    let conditions = vec![Condition { field, kind, op: Comparison::Eq, value }];
    assert_eq!(changed.hits(&Query { conditions, ..under(&note) }).await, ["note"]);

    let without = folder.as_user(None).set(&note, "Description", text("two")).await;
    assert_eq!(without.type_name, "Note");

    let mut expected = note.fields.clone();
    expected.insert("Description".into(), text("two"));
    assert_eq!(with(original).read(&note).await.unwrap().fields, expected);
}

#[test]
fn a_bad_definition_is_refused_with_its_place() {
    let field = |spec: &str| format!("[types.A]\nfields.F = {{ {spec} }}");
    let cases = [
        ("[types.A".into(), "line 1", "]"),
        ("[types.A]\nparnet = 'Task'".into(), "line 2", "unknown field `parnet`"),
        ("[types.A]\nparent = 'Tsak'".into(), "types.A (line 1)", "Did you mean Task?"),
        ("[types.A]\nparent = 'B'\n[types.B]\nparent = 'A'".into(), "types.B (line 3)", "itself"),
        ("\n[types.task]".into(), "types.task (line 2)", "a type Task already"),
        ("[types.'A b']".into(), "types.A b", "a name is a letter"),
        ("[types.A]\nchildren = ['Nope']".into(), "types.A", "no type Nope"),
        ("[types.A]\nallowed_in = ['Folder']".into(), "types.A", "container above"),
        ("[types.A]\nfields.Name = { kind = 'short_text' }".into(), "fields.Name", "built in"),
        ("[types.A]\nfields.name = { kind = 'short_text' }".into(), "fields.name", "Name already"),
        (field("kind = 'text'"), "line 2", "short_text"),
        (field("kind = 'choice'"), "types.A.fields.F (line 2)", "needs options"),
        (field("kind = 'choice', options = ['a', 'a']"), "fields.F", "twice"),
        (field("kind = 'choice', options = ['a'], default = 'b'"), "fields.F", "no option"),
        (field("kind = 'integer', min = 2, max = 1"), "fields.F", "min is above max"),
        (field("kind = 'integer', max = 1, default = 2"), "fields.F", "outside min and max"),
        (field("kind = 'integer', default = 'many'"), "fields.F", "not of the field's kind"),
        (field("kind = 'integer', multiple = true"), "fields.F", "only a choice or a reference"),
        (field("kind = 'date_time', default = 'soon'"), "fields.F", "not a date"),
        (field("kind = 'short_text', pattern = '('"), "fields.F", "pattern"),
        (field("kind = 'reference', target_types = ['Usr']"), "fields.F", "Did you mean User?"),
    ];
    let folder = Folder::new();
    for (types, place, why) in cases {
        let error = folder.open(Some(&types)).err().unwrap_or_else(|| panic!("{types} was taken"));
        assert_eq!(error.kind, Invalid);
        assert!(error.detail.contains(place) && error.detail.contains(why), "{types}: {error}");
    }
    assert!(!folder.file().exists());
}
