//! Where the embedded repository is stricter than sensenet, or finds more.

use super::*;

#[tokio::test]
async fn a_user_is_named_by_login_path_or_id_and_checked_on_every_call() {
    let folder = Folder::new();
    let repository = folder.open(None).unwrap();
    let admin = repository.as_user(None);
    let user = admin.at(&path("/Root/IMS/Public/reader")).await.unwrap();
    let handles = ["READER", user.path.as_str(), &user.id.to_string()]
        .map(|typed| repository.as_user(Some(typed)));
    for cms in &handles {
        assert_eq!(cms.about().await.unwrap().user.id, user.id);
    }

    admin.set(&user, "Enabled", Value::Boolean(false)).await;
    let disabled = handles[0].schema().await.unwrap_err();
    assert!(disabled.kind == Forbidden && disabled.detail.contains("is disabled"), "{disabled}");

    admin.destroy(user.id).await.unwrap();
    for cms in handles.iter().chain(&[repository.as_user(Some("/Root/Content"))]) {
        let missing = cms.about().await.unwrap_err();
        assert!(missing.kind == Forbidden && missing.detail.contains("no user"), "{missing}");
    }
}

#[tokio::test]
async fn built_in_items_are_protected() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let team = team(&cms, "").await;
    for typed in ["/Root", "/Root/Content", "/Root/IMS/BuiltIn/Portal/Everyone"] {
        let item = cms.at(&path(typed)).await.unwrap();
        let refusals = [
            refusal(cms.destroy(item.id).await),
            refusal(cms.trash(item.id).await),
            refusal(cms.update(&item, &edit(&Fields::new(), Some("other".into()))).await),
            refusal(cms.move_to(item.id, &team.path).await),
        ];
        assert_eq!(refusals, [Forbidden; 4], "{typed}");
        assert_eq!(cms.read(&item).await.unwrap(), item);
    }
    let admin = cms.at(&path("/Root/IMS/BuiltIn/Portal/Admin")).await.unwrap();
    let disable = fields([("Enabled", Value::Boolean(false))]);
    assert_eq!(refusal(cms.update(&admin, &edit(&disable, None)).await), Forbidden);
    assert_eq!(refusal(cms.change_members(7, &[], &[admin.id]).await), Forbidden);
}

#[tokio::test]
async fn a_name_is_never_numbered_or_shared() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let (memos, memo) = (team(&cms, "Memos").await, team(&cms, "Memos/kickoff").await);
    let twin = new_item(&memos, "Memo", "Kickoff", Fields::new());
    assert_eq!(refusal(cms.create(&twin).await), Conflict);
    let rename =
        async |name: &str| cms.update(&memo, &edit(&Fields::new(), Some(name.into()))).await;
    assert_eq!(refusal(rename("beta-feedback").await), Conflict);
    assert_eq!(refusal(rename("a/b").await), Invalid);
    assert_eq!(rename("KICKOFF").await.unwrap().name(), "KICKOFF");

    let too_long_for_children = Some("m".repeat(425));
    assert_eq!(
        refusal(cms.update(&memos, &edit(&Fields::new(), too_long_for_children)).await),
        Invalid
    );
}

#[tokio::test]
async fn a_value_that_does_not_fit_refuses_the_whole_save() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let task = team(&cms, "Tasks/launch-checklist").await;
    let nobody = Value::Links(vec![Link { id: 999_999, path: None, is_identity: true }]);
    for (field, value) in [
        ("Colour", text("red")),
        ("RejectReason", text("no")),
        ("TaskCompletion", text("40")),
        ("Status", Value::Choices(vec!["active".into(), "waiting".into()])),
        ("AssignedTo", nobody),
        ("AssignedTo", links(&[&task])),
    ] {
        let change = fields([("Description", text("changed")), (field, value)]);
        assert_eq!(
            refusal(cms.update(&task, &edit(&change, Some("new".into()))).await),
            Invalid,
            "{field}"
        );
    }
    assert_eq!(cms.read(&task).await.unwrap(), task);
}

#[tokio::test]
async fn a_group_holds_identities_only_and_never_itself() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let editors = cms.at(&path("/Root/IMS/Public/TeamEditors")).await.unwrap();
    let readers = cms.at(&path("/Root/IMS/Public/TeamReaders")).await.unwrap();
    for member in [&editors, &readers, &team(&cms, "Docs").await] {
        assert_eq!(refusal(cms.change_members(editors.id, &[member.id], &[]).await), Invalid);
    }
    assert_eq!(cms.read(&editors).await.unwrap(), editors);
}

#[tokio::test]
async fn what_the_trash_would_not_keep_is_not_destroyed() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let user = cms.at(&path("/Root/IMS/Public/reader")).await.unwrap();
    assert_eq!(refusal(cms.trash(user.id).await), Conflict);
    assert_eq!(cms.read(&user).await.unwrap(), user);

    let task = team(&cms, "Tasks/launch-checklist").await;
    cms.trash(task.id).await.unwrap();
    assert_eq!(refusal(cms.trash(task.id).await), Conflict);
    assert_eq!(refusal(cms.update(&task, &edit(&Fields::new(), None)).await), Conflict);
    assert_eq!(cms.deleted(task.id).await.unwrap().original_path, task.path);
}

#[tokio::test]
async fn a_refusal_names_who_has_the_item_checked_out() {
    let folder = Folder::new();
    let (cms, editor) = (folder.as_user(None), folder.as_user(Some("editor")));
    let (docs, guides) = (team(&cms, "Docs").await, team(&cms, "Docs/Guides").await);
    let file = editor.act(&team(&cms, "Docs/Guides/incidents.md").await, Action::Checkout).await;

    for error in [
        cms.update(&file, &edit(&Fields::new(), None)).await.unwrap_err(),
        cms.replace_file(&file, &blob("other")).await.unwrap_err(),
        cms.change_state(&file, Action::Checkin, None).await.unwrap_err(),
        cms.move_to(file.id, &docs.path).await.unwrap_err(),
        cms.destroy(file.id).await.unwrap_err(),
        cms.trash(guides.id).await.unwrap_err(),
    ] {
        let names_both = error.detail.contains("incidents.md is checked out to editor");
        assert!(error.kind == Conflict && names_both, "{error}");
    }
}

#[tokio::test]
async fn a_subtree_is_taken_whole_or_not_at_all() {
    let folder = Folder::new();
    let (cms, editor) = (folder.as_user(None), folder.as_user(Some("editor")));
    let user = cms.at(&path("/Root/IMS/Public/editor")).await.unwrap();
    let (docs, guides) = (team(&cms, "Docs").await, team(&cms, "Docs/Guides").await);
    let file = team(&cms, "Docs/Guides/incidents.md").await;
    assert_eq!(refusal(cms.move_to(guides.id, &team(&cms, "").await.path).await), Invalid);

    cms.set_inheritance(file.id, false).await.unwrap();
    cms.set_entries(file.id, &[denying(&user, "See")]).await.unwrap();
    assert_eq!(refusal(editor.trash(guides.id).await), Forbidden);
    assert_eq!(refusal(editor.copy_as(&guides, &docs.path.join("copy")).await), Forbidden);
    assert_eq!(cms.list(&docs, &all()).await.total, 5);
}

#[tokio::test]
async fn words_are_found_in_every_text_file_and_never_in_markup() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let docs = team(&cms, "Docs").await;
    cms.add_file(&docs, "page.html", "<div class=\"okapi\">tapir&nbsp;caf&eacute;</div>").await;
    cms.add_file(&docs, "data.bin", b"tapir\0\x01\x02").await;
    cms.add_file(&docs, "stray.txt", b"tapir\0").await;
    let notes = cms.add_file(&docs, "notes", "<okapi> tapir").await;
    let hits = async |word| cms.hits(&Query { words: search_words(word), ..under(&docs) }).await;

    assert_eq!(hits("tapir").await, ["notes", "page.html", "stray.txt"]);
    assert_eq!(hits("okapi").await, ["notes"]);
    assert_eq!(hits("café").await, ["page.html"]);
    let title = fields([("DisplayName", text("Field notes"))]);
    cms.update(&notes, &edit(&title, Some("quagga".into()))).await.unwrap();
    assert_eq!(hits("quagga").await, ["quagga"]);

    let raw = Query { raw: Some("Name:notes".into()), ..under(&docs) };
    assert_eq!(refusal(cms.search(&raw, &all()).await), Unsupported);
}

#[tokio::test]
async fn a_broad_search_pages_through_every_hit_once() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let (docs, top) = (team(&cms, "Docs").await, team(&cms, "").await);
    let tree = cms.add_blank(&docs, "Folder", "tree").await;
    // Each round doubles the tree, to 4096 folders.
    for round in 0..12 {
        let copy = cms.copy_as(&tree, &docs.path.join(&round.to_string())).await.unwrap();
        cms.move_to(copy.id, &tree.path).await.unwrap();
    }
    cms.add_blank(&top, "Folder", "outside").await;

    let (mut listing, mut ids) = (all(), Vec::new());
    assert_eq!(cms.search(&under(&tree), &listing).await.unwrap().total, 4096);
    loop {
        let page = cms.search(&under(&tree), &listing).await.unwrap();
        ids.extend(page.items.iter().map(|item| item.id));
        let Some(next) = page.next else { break };
        listing.paging.position = next;
    }
    assert!(ids.len() == 4096 && ids.is_sorted_by(|a, b| a < b));
}
