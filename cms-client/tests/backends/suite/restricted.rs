//! What a second user, with few permissions, gets to see and do.

use crate::harness::*;

with_stock_types![
    [Permissions, UserManagement, Workflow, Checkout]:
    what_cannot_be_opened_is_neither_listed_nor_counted,
    groups_nest_and_a_denial_wins,
    a_local_entry_and_a_break_stop_access,
    a_reader_gets_the_published_version,
    a_reader_changes_nothing,
    an_editor_has_the_rights_that_were_granted,
    anothers_check_out_blocks_every_change,
    hidden_targets_are_left_out_and_told_of,
];

const EDITING: [&str; 3] = ["Save", "AddNew", "Delete"];

fn tasks_in(list: &Item) -> Query {
    Query { type_name: Some("Task".into()), ..under(list) }
}

async fn what_cannot_be_opened_is_neither_listed_nor_counted(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let (user, reader) = site.member("reader", &["Open"]).await;
    let hidden = cms.add_blank(&tasks, "Task", "hidden").await;
    let closed = cms.add_blank(&tasks, "Task", "closed").await;
    cms.add_blank(&tasks, "Task", "plain").await;
    let own = cms.add_blank(&tasks, "Task", "own").await;
    cms.set_entries(hidden.id, &[denying(&user, "See")]).await.unwrap();
    cms.set_entries(closed.id, &[denying(&user, "Preview")]).await.unwrap();
    cms.allow(&own, &user, &["Save"]).await;

    assert_eq!(refusal(reader.read(&hidden).await), NotFound);
    assert_eq!(refusal(reader.locate(&hidden.id.into()).await), NotFound);
    assert_eq!(refusal(reader.read(&closed).await), Forbidden);
    assert_eq!(refusal(reader.details(&closed.id.into()).await), Forbidden);
    assert_eq!(reader.locate(&closed.id.into()).await.unwrap().path, closed.path);

    let page = reader.list(&tasks, &Listing::first(1, Select::Nothing)).await;
    assert_eq!((names(&page), page.total), (vec!["plain"], 2));
    assert_eq!(reader.hits(&tasks_in(&tasks)).await, ["own", "plain"]);
    assert_eq!(cms.list(&tasks, &all()).await.total, 4);
}

async fn groups_nest_and_a_denial_wins(site: &Site) {
    let (cms, folder) = (&site.cms, site.container("Folder", "folder").await);
    let (user, reader) = site.member("reader", &[]).await;
    let inner = site.group("inner", &[]).await;
    let outer = site.group("outer", &[&inner]).await;
    cms.allow(&site.workspace, &outer, &["Open"]).await;
    assert_eq!(refusal(reader.read(&folder).await), NotFound);

    cms.change_members(inner.id, &[user.id], &[]).await.unwrap();
    assert_eq!(reader.read(&folder).await.unwrap().id, folder.id);

    cms.set_entries(site.workspace.id, &[denying(&inner, "See")]).await.unwrap();
    cms.allow(&folder, &user, &["Open"]).await;
    assert_eq!(refusal(reader.read(&folder).await), NotFound);
}

async fn a_local_entry_and_a_break_stop_access(site: &Site) {
    let (cms, private) = (&site.cms, site.container("TaskList", "Private").await);
    let secret = cms.add_blank(&private, "Task", "secret").await;
    let shared = cms.add_blank(&private, "Task", "shared").await;
    cms.set_inheritance(private.id, false).await.unwrap();
    let (user, reader) = site.member("reader", &["Open"]).await;
    assert_eq!(refusal(reader.read(&private).await), NotFound);
    let children = reader.children(&private.id.into(), &[RepoPath::root()], &all()).await;
    assert_eq!(refusal(children), NotFound);

    let local = AccessEntry { local_only: true, ..allowing(&user, &["Open"]) };
    cms.set_entries(private.id, &[local]).await.unwrap();
    cms.allow(&shared, &user, &["Open"]).await;

    let page = reader.list(&private, &all()).await;
    assert_eq!((names(&page), page.total), (vec!["shared"], 1));
    assert_eq!(refusal(reader.read(&secret).await), NotFound);

    cms.move_to(secret.id, &site.container("TaskList", "Public").await.path).await.unwrap();
    assert_eq!(reader.read(&secret).await.unwrap().id, secret.id);
}

async fn a_reader_gets_the_published_version(site: &Site) {
    let (cms, tasks) = (&site.cms, site.versioned("TaskList", "3", "1").await);
    let (_, reader) = site.member("reader", &["Open"]).await;
    let unpublished = cms.add_blank(&tasks, "Task", "unpublished").await;
    let task = cms.add(&tasks, "Task", "task", fields([("Description", text("walrus"))])).await;
    let task = cms.act(&task, Action::Publish).await;
    cms.set(&task, "Description", text("narwhal")).await;

    let seen = reader.read(&task).await.unwrap();
    assert_eq!(
        (stamp(&seen).as_str(), seen.field("Description")),
        ("1.0 published", &text("walrus"))
    );
    assert_eq!(refusal(reader.read(&unpublished).await), NotFound);
    let draft = reader.get(&task.id.into(), &Select::Content, Some(version("1.1"))).await;
    assert_eq!(refusal(draft), Forbidden);
    assert_eq!(refusal(reader.versions(task.id, Paging::first(5)).await), Forbidden);

    let page = reader.list(&tasks, &all()).await;
    assert_eq!((page.total, stamp(&page.items[0]).as_str()), (1, "1.0 published"));
    assert_eq!(cms.list(&tasks, &all()).await.total, 2);
    let word = |word: &str| Query { words: vec![word.into()], ..under(&tasks) };
    for (who, finds, misses) in [(&reader, "walrus", "narwhal"), (cms, "narwhal", "walrus")] {
        assert_eq!(who.hits(&word(finds)).await, ["task"]);
        assert_eq!(who.hits(&word(misses)).await, [""; 0]);
    }
    assert_eq!(reader.hits(&Query { state: Some(State::Draft), ..under(&tasks) }).await, [""; 0]);
}

async fn a_reader_changes_nothing(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let file = cms.add_file(&docs, "a.txt", "first").await;
    let (user, reader) = site.member("reader", &["Open"]).await;
    let before = cms.search(&under(&docs), &all()).await.unwrap();
    assert_eq!(reader.details(&file.id.into()).await.unwrap().rights, Rights::default());
    assert_eq!(reader.bytes(&file, None).await, b"first");

    let (change, bytes) = (fields([("Index", Value::Integer(1))]), blob("second"));
    let refusals = [
        refusal(reader.create(&new_item(&docs, "Folder", "new", Fields::new())).await),
        refusal(
            reader
                .create_file(&cms_client::NewItem::new(&docs.path.join("b.txt"), "File"), &bytes)
                .await,
        ),
        refusal(reader.update(&file, &edit(&change, None)).await),
        refusal(reader.replace_file(&file, &bytes).await),
        refusal(reader.move_to(file.id, &folder.path).await),
        refusal(reader.copy_as(&file, &folder.path.join("a.txt")).await),
        refusal(reader.trash(file.id).await),
        refusal(reader.destroy(file.id).await),
        refusal(reader.change_state(&file, Action::Checkout, None).await),
        refusal(reader.restore_version(&file, version("1.0")).await),
        refusal(reader.permissions(file.id).await),
        refusal(reader.set_entries(file.id, &[allowing(&user, &["Save"])]).await),
        refusal(reader.set_inheritance(file.id, false).await),
    ];
    assert_eq!(refusals, [Forbidden; 13]);
    assert_eq!(cms.search(&under(&docs), &all()).await.unwrap(), before);
}

async fn an_editor_has_the_rights_that_were_granted(site: &Site) {
    let tasks = site.versioned("TaskList", "3", "2").await;
    let (_, editor) = site.member("editor", &["Save", "AddNew", "Publish"]).await;
    let task = editor.add_blank(&tasks, "Task", "task").await;

    let rights = editor.details(&task.id.into()).await.unwrap().rights;
    assert_eq!(rights, Rights { save: true, publish: true, add: rights.add, ..Rights::default() });
    assert!(editor.details(&tasks.id.into()).await.unwrap().rights.add);

    let pending = editor.act(&task, Action::Publish).await;
    assert_eq!(refusal(editor.change_state(&pending, Action::Approve, None).await), Forbidden);
    assert!(site.cms.details(&task.id.into()).await.unwrap().rights.approve);
    let list = new_item(&site.workspace, "TaskList", "Mine", Fields::new());
    assert_eq!(refusal(editor.create(&list).await), Forbidden);
}

async fn anothers_check_out_blocks_every_change(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let file = cms.add_file(&folder, "a.txt", "first").await;
    let (user, editor) = site.member("editor", &EDITING).await;
    let locked = editor.act(&file, Action::Checkout).await;
    let locked = editor.replace_file(&locked, &blob("draft")).await.unwrap();

    let details = cms.details(&file.id.into()).await.unwrap();
    let holder = Holder { name: user.name().into(), is_current_user: false };
    assert_eq!((details.checked_out_to, details.rights.force_undo_checkout), (Some(holder), true));
    assert!(editor.details(&file.id.into()).await.unwrap().checked_out_to.unwrap().is_current_user);

    let refusals = [
        refusal(cms.update(&locked, &edit(&fields([("Index", Value::Integer(1))]), None)).await),
        refusal(cms.replace_file(&locked, &blob("other")).await),
        refusal(cms.change_state(&locked, Action::Checkin, None).await),
        refusal(cms.move_to(file.id, &docs.path).await),
        refusal(cms.trash(file.id).await),
        refusal(cms.destroy(file.id).await),
    ];
    assert_eq!(refusals, [Conflict; 6]);

    let freed = cms.act(&locked, Action::ForceUndoCheckout).await;
    assert_eq!(stamp(&freed), "1.0 published");
    assert_eq!(cms.bytes(&freed, None).await, b"first");
}

async fn hidden_targets_are_left_out_and_told_of(site: &Site) {
    let (cms, memos) = (&site.cms, site.container("MemoList", "Memos").await);
    let (user, editor) = site.member("editor", &EDITING).await;
    let open = cms.add_blank(&memos, "Memo", "open").await;
    let secret = cms.add_blank(&memos, "Memo", "secret").await;
    let both = links(&[&open, &secret]);
    let memo = cms.add(&memos, "Memo", "memo", fields([("SeeAlso", both.clone())])).await;
    assert!(
        !editor.hides_targets(&editor.read(&memo).await.unwrap(), "SeeAlso", None).await.unwrap()
    );

    cms.set_entries(secret.id, &[denying(&user, "See")]).await.unwrap();

    let seen = editor.read(&memo).await.unwrap();
    assert_eq!(seen.field("SeeAlso"), &links(&[&open]));
    assert!(editor.hides_targets(&seen, "SeeAlso", None).await.unwrap());
    editor.set(&seen, "Description", text("changed")).await;
    assert_eq!(cms.read(&memo).await.unwrap().field("SeeAlso"), &both);
}
