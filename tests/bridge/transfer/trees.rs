//! `export` and `import` with a folder.

use std::{fs, os::unix::fs::symlink, path::Path};

use serde_json::{Value, json};

use super::{changes, summary, tree, undo};
use crate::{
    support::{Api, Backend, Bridge, Setup, Workspace, unique},
    tools::{ADMIN, start},
};

on_both_backends!(
    a_workspace_goes_there_and_back_with_equal_fields_bytes_and_references,
    a_draft_is_not_published_and_what_was_closed_is_not_opened,
);

async fn fill(bridge: &Api, Workspace { path, tasks, documents }: &Workspace) {
    bridge.create(tasks, "Task", "007", json!({"DisplayName": "=1", "DueDate": "2027-03-01", "AssignedTo": [ADMIN], "TaskCompletion": 40})).await;
    bridge.create(documents, "Folder", ".git", json!({})).await;
    for (name, text) in
        [(".git/config", "a\r\n"), ("Árvíz (1).txt", "é"), ("empty", ""), ("con.txt", "c")]
    {
        bridge.write_text(&format!("{documents}/{name}"), text).await;
    }
    bridge.set(format!("{documents}/con.txt"), json!({"Description": "with a field"})).await;
    bridge.create(path, "MemoList", "Memos", json!({})).await;
    let memo = |name: &str| format!("{path}/Memos/{name}");
    for name in ["a", "b"] {
        bridge.create(&format!("{path}/Memos"), "Memo", name, json!({"Date": "2027-01-01"})).await;
    }
    bridge.set(memo("a"), json!({"SeeAlso": [memo("b"), format!("{tasks}/007"), path]})).await;
    bridge.set(memo("b"), json!({"SeeAlso": [memo("a"), memo("b")]})).await;
}

fn new_place() -> String {
    format!("/Root/Content/{}", unique("Copy"))
}

/// The files of an export, but for its manifest, which lists the fields that each CMS has.
async fn exported(
    bridge: &Bridge,
    place: &str,
    folder: &Path,
) -> std::collections::BTreeMap<String, String> {
    bridge.setup.run(&["export", place, folder.to_str().unwrap()]).await.success();
    let files = tree(&folder.join("content")).into_iter();
    files
        .map(|(name, bytes)| (name, String::from_utf8(bytes.unwrap_or_default()).unwrap()))
        .collect()
}

async fn a_workspace_goes_there_and_back_with_equal_fields_bytes_and_references(backend: Backend) {
    let ((home, workspace), (away, _)) = (start(Backend::Embedded).await, start(backend).await);
    fill(&home, &workspace).await;
    let [out, back, again] = ["out", "back", "again"].map(|name| home.setup.folder().join(name));
    let original = exported(&home, &workspace.path, &out).await;
    let (there, returned, before) = (new_place(), new_place(), changes(&away).await);
    let import = ["import", out.to_str().unwrap(), &there, "--json"];
    let change = away.setup.run(&import).await.json();
    assert_eq!(changes(&away).await, before + 1);
    let memo = away.item(format!("{there}/Memos/a")).await;
    assert_eq!(memo["fields"]["SeeAlso"][1]["path"], format!("{there}/Tasks/007"));
    assert_eq!(away.setup.run(&import).await.json()["counts"]["changed"], 0);

    assert_eq!(exported(&away, &there, &back).await, original);
    home.setup.run(&["import", back.to_str().unwrap(), &returned]).await.success();
    assert_eq!(exported(&home, &returned, &again).await, original);

    home.set(format!("{}/007", workspace.tasks), json!({"AssignedTo": null})).await;
    home.write_text(&format!("{}/empty", workspace.documents), "filled").await;
    home.ok("delete_content", json!({"contentId": format!("{}/.git", workspace.documents)})).await;
    assert_eq!(exported(&home, &workspace.path, &out).await.len(), original.len() - 4);
    let second = away.setup.run(&import).await.json();
    assert_eq!(second["counts"]["changed"], 2);
    undo(&away, &second).await;
    undo(&away, &change).await;
    away.refused("not_found", "get_content", json!({"contentId": there})).await;
}

async fn a_draft_is_not_published_and_what_was_closed_is_not_opened(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, strict) = (&bridge.setup, bridge.strict_library(&workspace).await);
    let (_, user) = setup.clone().with_own_user(&bridge, "ann", &workspace.path).await;
    let (closed, denied) = (format!("{strict}/HR"), format!("{strict}/denied.txt"));
    bridge.create(&strict, "Folder", "HR", json!({"Description": "private"})).await;
    for file in [&format!("{closed}/pay.txt"), &denied] {
        bridge.write_text(file, "secret").await;
    }
    bridge.ok("set_permissions", json!({"contentId": closed, "inherit": false, "identity": user["id"], "clear": ["all"]})).await;
    bridge
        .ok(
            "set_permissions",
            json!({"contentId": denied, "identity": user["id"], "deny": ["Open"]}),
        )
        .await;

    for role in ["admin", "editor"] {
        bridge.create(&workspace.documents, "Folder", role, json!({})).await;
        let target = format!("{}/{role}", workspace.documents);
        setup.run(&["export", &strict, role, "--role", role]).await.success();
        let refused =
            setup.run(&["import", role, &target, "--role", "editor", "--skip-errors"]).await;
        assert!(
            refused.failure().contains("It was closed")
                && summary(&refused).starts_with("0 changed"),
            "{refused:?}"
        );
        setup.run(&["import", role, &target]).await.success();
        assert!(setup.run(&["import", role, &target]).await.success().starts_with("0 changed"));

        for file in ["HR/pay.txt", "denied.txt"].map(|name| format!("{target}/{name}")) {
            assert_eq!(
                (bridge.item(&file).await["state"].take(), bridge.read_text(&file).await),
                (json!("draft"), json!("secret"))
            );
            let entries =
                bridge.ok("get_permissions", json!({"contentId": file})).await["entries"].take();
            let own = || {
                entries.as_array().unwrap().iter().filter(|it| it["identity"]["id"] == user["id"])
            };
            let has =
                |side: &str| own().any(|it| it[side].as_array().unwrap().contains(&json!("Open")));
            assert!(!has("allow") || has("deny"), "{role} {file}: {entries}");
        }
    }

    setup.run(&["export", &closed, "inner"]).await.success();
    let open = setup.run(&["import", "inner", &workspace.documents]).await;
    assert!(open.failure().contains("--open"), "{open:?}");
    setup.run(&["import", "inner", &workspace.documents, "--open"]).await.success();
}

#[tokio::test]
async fn a_tree_that_is_not_whole_or_leads_outside_is_refused_by_path() {
    let (bridge, workspace) = start(Backend::Embedded).await;
    fill(&bridge, &workspace).await;
    let (setup, before) = (&bridge.setup, changes(&bridge).await);
    let secret = setup.write("secret.txt", "not for the CMS");
    let edit = |file: &Path, from: &str, to: &str| {
        fs::write(file, fs::read_to_string(file).unwrap().replacen(from, to, 1)).unwrap()
    };
    type Spoil<'a> = &'a dyn Fn(&Path);
    let faults: [(&str, Spoil, &str); 10] = [
        ("content/Memos/a@item.json", &|it| fs::remove_file(it).unwrap(), "a@item.json is missing"),
        (
            "content/Memos/a@item.json",
            &|it| fs::write(it, "{\"type\": ").unwrap(),
            "a@item.json is cut short",
        ),
        ("content/Documents/%63on.txt", &|it| fs::write(it, "").unwrap(), "on.txt has 0 bytes"),
        (
            "content/Documents/more.txt",
            &|it| fs::write(it, "x").unwrap(),
            "more.txt belongs to no item",
        ),
        (
            "content/Documents/empty",
            &|it| {
                fs::remove_file(it).unwrap();
                symlink(&secret, it).unwrap()
            },
            "symbolic link",
        ),
        ("tree.json", &|it| edit(it, "\"Memos/b\"", "\"../../secret.txt\""), "\"..\""),
        ("tree.json", &|it| edit(it, "\"format\": 1", "\"format\": 2"), "later release"),
        ("tree.json", &|it| fs::remove_file(it).unwrap(), "no exported tree"),
        ("content/Memos/a@item.json", &|it| edit(it, "./Memos/b", "./Memos/c"), "Memos/a: SeeAlso"),
        (
            "content/Tasks/007@item.json",
            &|it| edit(it, "TaskCompletion", "Colour"),
            "Tasks/007: Task has no field Colour",
        ),
    ];
    for (file, spoil, named) in faults {
        let folder = unique("tree");
        setup.run(&["export", &workspace.path, &folder]).await.success();
        spoil(&setup.folder().join(&folder).join(file));
        let output = setup.run(&["import", &folder, &new_place()]).await;
        assert!(output.failure().contains(named), "{named}: {output:?}");
    }
    assert_eq!(changes(&bridge).await, before);

    setup.write("site/content/mine.txt", "mine");
    assert!(
        setup.run(&["export", &workspace.path, "site"]).await.failure().contains("another folder")
    );
    setup.run(&["export", &workspace.path, "linked"]).await.success();
    let (memos, outside) =
        (setup.folder().join("linked/content/Memos"), setup.folder().join("site/content"));
    fs::remove_dir_all(&memos).unwrap();
    symlink(&outside, memos).unwrap();
    assert!(
        setup.run(&["export", &workspace.path, "linked"]).await.failure().contains("symbolic link")
    );
    assert_eq!(tree(&outside).len(), 1);
    assert!(
        setup.run(&["import", "linked", &new_place()]).await.failure().contains("did not finish")
    );
}

/// The folder is never changed: a new format gets a new one.
#[tokio::test]
async fn a_tree_of_format_1_is_imported_also_after_an_approval() {
    let bridge = Setup::new().set("local.role", "admin").start().await;
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/bridge/stored/tree-1");
    let proposal = bridge
        .setup
        .run(&["import", folder, "/Root/Content/Kept", "--propose", "--json"])
        .await
        .json();
    bridge
        .setup
        .run(&["review", "approve", proposal["changeId"].as_str().unwrap(), "--yes"])
        .await
        .success();
    let item =
        async |path: &str| -> Value { bridge.item(format!("/Root/Content/Kept/{path}")).await };
    assert_eq!(item("Memos/a").await["fields"]["SeeAlso"][0]["path"], "/Root/Content/Kept/Memos/b");
    assert_eq!(item("Memos/b").await["state"], "draft");
    assert_eq!(bridge.read_text("/Root/Content/Kept/Documents/.notes").await, "Árvíz\r\n");
    let closed =
        bridge.ok("get_permissions", json!({"contentId": "/Root/Content/Kept/Documents"})).await;
    assert_eq!(closed["inherits"], false);
}

#[tokio::test]
async fn an_export_that_fails_leaves_the_earlier_one_whole() {
    let (bridge, workspace) = start(Backend::Embedded).await;
    fill(&bridge, &workspace).await;
    let (setup, backup) = (&bridge.setup, bridge.setup.folder().join("backup"));
    setup.run(&["export", &workspace.path, "backup"]).await.success();
    let earlier = tree(&backup);

    bridge.ok("delete_content", json!({"contentId": workspace.tasks})).await;
    let repository = rusqlite::Connection::open(setup.data_dir().join("repository.db")).unwrap();
    repository.execute("DELETE FROM chunks", []).unwrap();
    setup.run(&["export", &workspace.path, "backup"]).await.failure();
    assert_eq!(tree(&backup), earlier);
}
