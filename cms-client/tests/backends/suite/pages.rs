//! The methods that serve a page of items, and pages that would hold too much.

use crate::harness::*;

with_stock_types![
    [Permissions, UserManagement]:
    a_page_holds_what_each_single_read_would_give,
    descendants_are_all_or_none,
    long_texts_end_a_page_early_or_are_refused,
    names_and_file_types_are_judged_without_a_request,
];

fn by_id<T>(mut all: Vec<T>, id: fn(&T) -> Id) -> Vec<T> {
    all.sort_by_key(id);
    all
}

async fn a_page_holds_what_each_single_read_would_give(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Ő (1).TOP").await);
    let (user, editor) = site.member("editor", &["Save"]).await;
    let mut made = Vec::new();
    for name in ["a b", "a.TOP", "日本語!", "closed", "hidden"] {
        made.push(cms.add_blank(&tasks, "Task", name).await);
    }
    cms.set_entries(made[3].id, &[denying(&user, "Preview")]).await.unwrap();
    cms.set_entries(made[4].id, &[denying(&user, "See")]).await.unwrap();
    made.insert(0, tasks.clone());

    let mut ids = Vec::from_iter(made.iter().map(|item| item.id));
    ids.push(2_000_000_000);
    let mut paths =
        Vec::from_iter(made.iter().map(|item| path(&item.path.as_str().to_uppercase()).into()));
    paths.push(tasks.path.join("a").into());
    for locators in [paths, ids.iter().map(|id| Locator::Id(*id)).collect()] {
        let (mut located, mut details) = (Vec::new(), Vec::new());
        for locator in &locators {
            let alone = std::slice::from_ref(locator);
            let one = (editor.locate(locator).await.ok(), editor.details(locator).await.ok());
            assert_eq!(editor.locate_many(alone).await.unwrap().pop(), one.0);
            assert_eq!(editor.details_many(alone).await.unwrap().pop(), one.1);
            located.extend(one.0);
            details.extend(one.1);
        }
        assert_eq!((located.len(), details.len()), (5, 4));
        assert_eq!(by_id(editor.locate_many(&locators).await.unwrap(), |it| it.id), located);
        assert_eq!(by_id(editor.details_many(&locators).await.unwrap(), |it| it.item.id), details);
        let items = Vec::from_iter(details.into_iter().map(|details| details.item));
        assert_eq!(by_id(editor.get_many(&ids).await.unwrap(), |it| it.id), items);
    }
    assert_eq!(editor.get_many(&[]).await, Ok(Vec::new()));
}

async fn descendants_are_all_or_none(site: &Site) {
    let (cms, docs) = (&site.cms, site.container("DocumentLibrary", "Docs").await);
    let folder = cms.add_blank(&docs, "Folder", "folder").await;
    let inner = cms.add_blank(&folder, "Folder", "inner").await;
    let file = cms.add_file(&inner, "a.txt", "a").await;

    let found = cms.descendants(&[docs, folder, file.clone()], 2).await.unwrap();

    let found = Vec::from_iter(found.into_iter().map(|all| Some(by_id(all?, |item| item.id))));
    assert_eq!(found, [None, Some(vec![inner, file]), Some(Vec::new())]);
}

async fn long_texts_end_a_page_early_or_are_refused(site: &Site) {
    let (cms, tasks) = (&site.cms, site.container("TaskList", "Tasks").await);
    let (long, mut ids) =
        (fields([("Description", text(&" ".repeat(9 << 20).replacen(' ', "x", 1)))]), Vec::new());
    for name in ["a", "b", "c"] {
        ids.push(cms.add(&tasks, "Task", name, long.clone()).await.id);
    }
    for sort in [None, Sort::new("Name", FieldKind::ShortText, false).ok()] {
        let mut listing = Listing { sort, ..Listing::first(200, Select::Form) };
        for (name, is_last) in [("a", false), ("b", false), ("c", true)] {
            let page = cms.list(&tasks, &listing).await;
            assert_eq!((names(&page), page.next.is_none()), (vec![name], is_last));
            listing.paging.position = page.next.unwrap_or_default();
        }
    }
    let locators = Vec::from_iter(ids.iter().map(|id| Locator::Id(*id)));
    assert_eq!(cms.get_many(&ids[..1]).await.unwrap().len(), 1);
    assert_eq!(cms.get_many(&ids).await.err().map(|error| error.kind), Some(TooLarge));
    assert_eq!(cms.details_many(&locators).await.err().map(|error| error.kind), Some(TooLarge));
    assert_eq!(cms.descendants(&[tasks], 9).await.err().map(|error| error.kind), Some(TooLarge));
}

async fn names_and_file_types_are_judged_without_a_request(site: &Site) {
    let (cms, schema) = (&site.cms, site.cms.schema().await.unwrap());
    let check =
        |name: &str| cms.check_path(schema.get_or_base("File"), &site.workspace.path.join(name));
    assert_eq!(check("a.txt"), Ok(()));
    for name in ["a--b", "a.aspx", &"a".repeat(440)] {
        assert_eq!(refusal(check(name)), Invalid, "{name}");
    }
    let both = ["File", "Image"].map(String::from);
    let types = [("a.png", &both[..]), ("a.svg", &both), ("a.png", &both[..1])];
    assert_eq!(
        types.map(|(name, allowed)| cms.file_type(name, allowed)),
        ["Image", "File", "File"]
    );
}
