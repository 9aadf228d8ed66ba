//! Creating, reading and updating one item.

use crate::harness::*;

with_stock_types![
    []:
    the_backend_tells_who_is_calling,
    an_item_is_found_by_id_and_by_path_in_any_case,
    what_is_missing_is_not_found,
    an_update_changes_only_the_named_fields,
    the_revision_changes_with_every_save_and_with_the_path,
    a_selection_decides_which_fields_come,
    plumbing_is_read_by_name,
    a_taken_name_is_a_conflict,
    a_container_takes_only_its_child_types,
];

async fn the_backend_tells_who_is_calling(site: &Site) {
    let about = site.cms.about().await.unwrap();
    assert_eq!(about.backend, site.backend.name());
    assert_eq!((about.user.id, about.user.path), (1, Some(path("/Root/IMS/BuiltIn/Portal/Admin"))));

    let (user, other) = site.member("reader", &["Open"]).await;
    assert_eq!(other.about().await.unwrap().user.id, user.id);
    assert_eq!(other.repository(), site.cms.repository());
}

async fn an_item_is_found_by_id_and_by_path_in_any_case(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let task = cms.add_blank(&tasks, "Task", "Árvíz (1) 日本").await;
    assert_eq!(task.path.as_str(), format!("{}/Árvíz (1) 日本", tasks.path));
    assert_eq!((task.type_name.as_str(), task.display_name.as_str()), ("Task", task.name()));
    assert_eq!((stamp(&task).as_str(), task.size), ("1.0 published", None));

    assert_eq!(cms.read(&task).await.unwrap(), task);
    let by_path = cms.at(&path(&task.path.as_str().to_uppercase())).await.unwrap();
    assert_eq!((&by_path, by_path.path.as_str()), (&task, task.path.as_str()));
    let found = cms.locate(&(&task.path).into()).await.unwrap();
    assert_eq!((found.id, found.is_identity, found.type_name.as_str()), (task.id, false, "Task"));

    let details = cms.details(&task.id.into()).await.unwrap();
    assert_eq!((details.item, details.checked_out_to), (task, None));
    assert!(details.rights.save && details.rights.delete && details.rights.set_permissions);
}

async fn what_is_missing_is_not_found(site: &Site) {
    let (cms, missing) = (&site.cms, site.workspace.path.join("missing"));
    for locator in [Locator::from(&missing), Locator::Id(2_000_000_000)] {
        assert_eq!(refusal(cms.get(&locator, &Select::Form, None).await), NotFound);
        assert_eq!(refusal(cms.details(&locator).await), NotFound);
        assert_eq!(refusal(cms.locate(&locator).await), NotFound);
    }
    let orphan = new_item(&site.workspace, "Folder", "missing/child", Fields::new());
    assert_eq!(refusal(cms.create(&orphan).await), NotFound);
}

async fn an_update_changes_only_the_named_fields(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let first = fields([("DisplayName", text("Ship it")), ("Status", choice("active"))]);
    let task = cms.add(&tasks, "Task", "old", first).await;

    let change = fields([("TaskCompletion", Value::Integer(40))]);
    let saved = cms.update(&task, &edit(&change, Some("new".into()))).await.unwrap();

    let mut expected = task.fields.clone();
    expected.extend(change);
    assert_eq!((saved.id, saved.name(), &saved.fields), (task.id, "new", &expected));
    assert_eq!(saved.display_name, "Ship it");
    assert_eq!(cms.at(&tasks.path.join("new")).await.unwrap(), saved);
    assert_eq!(refusal(cms.at(&task.path).await), NotFound);
}

async fn the_revision_changes_with_every_save_and_with_the_path(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let mut task = cms.add_blank(&tasks, "Task", "task").await;
    let mut seen = std::collections::HashSet::from([task.revision.clone()]);
    for completion in 1..=20 {
        task = cms.set(&task, "TaskCompletion", Value::Integer(completion)).await;
        assert!(seen.insert(task.revision.clone()), "save {completion}");
    }

    let bare = cms.get(&(&task.path).into(), &Select::Nothing, None).await.unwrap();
    let listed = cms.list(&tasks, &all()).await.items.remove(0);
    let query = Query { type_name: Some("Task".into()), ..under(&tasks) };
    let found = cms.search(&query, &all()).await.unwrap().items.remove(0);
    assert_eq!([&bare.revision, &listed.revision, &found.revision], [&task.revision; 3]);

    cms.update(&tasks, &edit(&Fields::new(), Some("Renamed".into()))).await.unwrap();
    assert!(seen.insert(cms.read(&task).await.unwrap().revision));
}

async fn a_selection_decides_which_fields_come(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let given = fields([("DisplayName", text("Ship it")), ("Description", text("<p>hi</p>"))]);
    let task = cms.add(&tasks, "Task", "task", given).await;
    let read = async |select: Select| -> Vec<String> {
        cms.get(&task.id.into(), &select, None).await.unwrap().fields.keys().cloned().collect()
    };

    assert!(read(Select::Nothing).await.is_empty());
    assert_eq!(read(Select::Form).await, ["Description", "TaskCompletion"]);
    assert_eq!(read(named(&["DisplayName", "Status", "MemoType"])).await, ["DisplayName"]);
    assert_eq!(task.field("Index"), &Value::Integer(0));
    assert_eq!(task.field("VersioningMode"), &choice("0"));
    assert_eq!(task.field("ModificationDate"), &Value::Unset);

    let settings = fields([("Index", Value::Integer(3)), ("VersioningMode", choice("2"))]);
    cms.update(&task, &edit(&settings, None)).await.unwrap();
    let shown = read(Select::Form).await;
    assert_eq!(shown, ["Description", "Index", "TaskCompletion", "VersioningMode"]);
}

async fn plumbing_is_read_by_name(site: &Site) {
    let docs = site.container("DocumentLibrary", "Docs").await;
    let file = site.cms.add_file(&docs, "a.txt", "hello").await;
    let admin = site.cms.about().await.unwrap().user;
    let expected = fields([
        ("Id", Value::Integer(file.id.into())),
        ("Name", text("a.txt")),
        ("Path", text(file.path.as_str())),
        ("Type", text("File")),
        ("Version", text("V1.0.A")),
        ("ModificationDate", Value::Date(file.modified_at)),
        ("CreatedBy", Value::Links(vec![admin.clone()])),
        ("ModifiedBy", Value::Links(vec![admin])),
        ("Size", Value::Number(5.0)),
        ("MimeType", text("text/plain")),
    ]);
    let select = Select::Named(expected.keys().cloned().collect());
    assert_eq!(site.cms.get(&file.id.into(), &select, None).await.unwrap().fields, expected);
}

async fn a_taken_name_is_a_conflict(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    cms.add_blank(&tasks, "Task", "taken").await;
    let twin = new_item(&tasks, "Task", "TAKEN", Fields::new());
    assert_eq!(refusal(cms.create(&twin).await), Conflict);
    assert_eq!(names(&cms.list(&tasks, &all()).await), ["taken"]);
}

async fn a_container_takes_only_its_child_types(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let folder = cms.add_blank(&docs, "Folder", "sub").await;
    let takes =
        |types: &[String]| ["File", "Folder", "Task"].map(|name| types.contains(&name.into()));
    assert_eq!(takes(&cms.child_types(docs.id).await.unwrap()), [true, true, false]);
    assert_eq!(takes(&cms.child_types(folder.id).await.unwrap()), [true, true, false]);
    assert_eq!(takes(&cms.child_types(site.workspace.id).await.unwrap()), [false, true, false]);
    let content = cms.at(&path("/Root/Content")).await.unwrap();
    assert_eq!(takes(&cms.child_types(content.id).await.unwrap()), [true, true, false]);

    let schema = cms.schema().await.unwrap();
    let of_a_list = schema.get_or_base("TaskList").child_types.clone().unwrap();
    assert_eq!(takes(&of_a_list), [false, false, true]);
    assert_eq!(schema.get_or_base("Folder").child_types, None);

    let misplaced = new_item(&folder, "Task", "task", Fields::new());
    assert_eq!(refusal(cms.create(&misplaced).await), Invalid);
    assert_eq!(cms.list(&folder, &all()).await.total, 0);
}
