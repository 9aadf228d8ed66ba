//! `upload` and `download`.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{summary, tree};
use crate::support::{Backend, Bridge, Setup, column};

on_both_backends!(
    a_folder_goes_up_once_and_comes_back_the_same,
    names_that_the_cms_would_refuse_are_cleaned_and_come_back,
    a_new_folder_anywhere_takes_files,
);

async fn start(setup: Setup) -> (Bridge, String) {
    let bridge = setup.start().await;
    let documents = bridge.workspace().await.documents;
    (bridge, documents)
}

/// `TRANSFER_FILES=1000` makes it a large folder.
async fn a_folder_goes_up_once_and_comes_back_the_same(backend: Backend) {
    let count = std::env::var("TRANSFER_FILES").map_or(12, |count| count.parse().unwrap());
    let (bridge, documents) = start(Setup::on(backend)).await;
    let setup = &bridge.setup;
    for index in 3..count {
        setup.write(&format!("up/part {}/f{index}.txt", index % 3), format!("file {index}\r\n"));
    }
    setup.write("up/empty.txt", "");
    setup.write("up/deep/er/Árvíz (1).bin", [0, 255, 13, 10]);
    setup.write("up/one.txt", "abc");
    fs::create_dir(setup.folder().join("up/hollow")).unwrap();
    let changes = async || bridge.ok("list_changes", json!({})).await["total"].as_u64().unwrap();
    let upload =
        async |flags: &[&str]| setup.run(&[&["upload", "up", &documents], flags].concat()).await;
    let (rest, at_first) = (count - 1, changes().await);

    let preview = upload(&["--dry-run"]).await;
    assert_eq!(summary(&preview), format!("{count} would be uploaded, 0 unchanged, 0 failed"));
    assert_eq!(changes().await, at_first);
    assert_eq!(upload(&[]).await.success(), format!("{count} uploaded, 0 unchanged, 0 failed\n"));
    let when_sent = changes().await;
    assert_eq!(upload(&[]).await.success(), format!("0 uploaded, {count} unchanged, 0 failed\n"));

    setup.write("up/one.txt", "abd");
    assert!(upload(&[]).await.failure().contains("--overwrite"));
    assert_eq!(changes().await, when_sent);
    let replaced = upload(&["--overwrite"]).await;
    assert_eq!(replaced.success(), format!("1 uploaded, {rest} unchanged, 0 failed\n"));
    assert_eq!(changes().await, when_sent + 1);

    let download = async |flags: &[&str]| {
        setup.run(&[&["download", &documents, "down"], flags].concat()).await
    };
    let (up, down) = (setup.folder().join("up"), setup.folder().join("down"));
    download(&["--dry-run"]).await.success();
    assert!(!down.exists());
    assert_eq!(
        download(&[]).await.success(),
        format!("{count} downloaded, 0 unchanged, 0 failed\n")
    );
    assert_eq!(tree(&down), tree(&up));

    let edited = setup.write("down/one.txt", "xyz");
    let refused = download(&[]).await;
    assert!(refused.failure().contains("--overwrite"));
    assert_eq!(summary(&refused), format!("0 downloaded, {rest} unchanged, 1 failed"));
    assert_eq!(fs::read(edited).unwrap(), b"xyz");
    download(&["--overwrite"]).await.success();
    assert_eq!(tree(&down), tree(&up));
}

async fn names_that_the_cms_would_refuse_are_cleaned_and_come_back(backend: Backend) {
    let (bridge, documents) = start(Setup::on(backend)).await;
    let (setup, folder) = (&bridge.setup, bridge.setup.folder());
    let typical = ["Q&A.docx", "John's notes, v2.txt", "Barre d'état.md", "R&D/plan.txt"];
    for name in typical.iter().chain(&["q+1.txt", "q&1.txt", "q-1.txt", "dot.", "&", "a+b.txt"]) {
        setup.write(&format!("up/{name}"), name);
    }
    bridge.write_text(&format!("{documents}/a-b.txt"), "someone else's").await;

    let upload = ["upload", "up", &documents, "--overwrite"];
    assert!(summary(&setup.run(&upload).await).starts_with("10 uploaded"));
    assert!(summary(&setup.run(&upload).await).starts_with("0 uploaded, 10 unchanged"));
    assert_eq!(bridge.item(format!("{documents}/Q-A.docx")).await["displayName"], "Q&A.docx");
    assert_eq!(bridge.read_text(&format!("{documents}/q-1.txt")).await, "q-1.txt");
    setup.run(&["download", &documents, "down"]).await.success();
    setup.write("up/a-b.txt", "someone else's");
    assert_eq!(tree(&folder.join("down")), tree(&folder.join("up")));

    setup.write("up/Q#A.docx", "a rival");
    setup.write("up/Q-A.docx", "another");
    assert!(setup.run(&upload).await.failure().contains("failed: up/Q-A.docx"));
    setup.run(&["download", &documents, "again"]).await.success();
    fs::remove_file(folder.join("up/Q-A.docx")).unwrap();
    assert_eq!(tree(&folder.join("again")), tree(&folder.join("up")));

    setup.write("one/R&D.txt", "one");
    setup.run(&["upload", "one/R&D.txt", &documents]).await.success();
    bridge.undo(&bridge.ok("list_changes", json!({})).await["items"][0]).await;
    bridge
        .refused("not_found", "get_content", json!({"contentId": format!("{documents}/R-D.txt")}))
        .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn twins_and_links_are_reported_and_the_rest_is_sent() {
    let (bridge, documents) = start(Setup::new()).await;
    let twins = ["Twin.txt", "twin.txt", "\u{dc}.txt", "U\u{308}.txt"];
    for name in twins.iter().chain(&["q-1.txt"]) {
        bridge.setup.write(&format!("up/{name}"), name);
    }
    symlink(bridge.setup.write("private.txt", "secret"), bridge.setup.folder().join("up/link"))
        .unwrap();

    let output = bridge.setup.run(&["upload", "up", &documents, "--overwrite"]).await;
    for name in twins {
        assert!(output.failure().contains(&format!("failed: up/{name}:")), "{name} {output:?}");
    }
    assert!(output.stderr.contains("skipped: up/link"));
    let sent = bridge.ok("list_children", json!({"contentId": documents})).await;
    assert_eq!(column(&sent["items"], "name"), ["q-1.txt"]);
}

async fn a_new_folder_anywhere_takes_files(backend: Backend) {
    let (bridge, documents) = start(Setup::on(backend)).await;
    bridge.setup.write("up/sub/a.txt", "a");
    let in_workspace = documents.replace("/Documents", "/New/Inner");
    for folder in [in_workspace, format!("/Root/Content/{}", crate::support::unique("Up"))] {
        bridge.setup.run(&["upload", "up", &folder]).await.success();
        assert_eq!(bridge.get(&format!("/files{folder}/sub/a.txt")).await.text(), "a");
    }
}

#[tokio::test]
async fn one_file_goes_into_a_folder_or_under_the_name_given() {
    let (bridge, documents) = start(Setup::new()).await;
    let setup = &bridge.setup;
    setup.write("a.txt", "a");
    for (target, stored) in [("", "/a.txt"), ("/b.txt", "/b.txt"), ("/new/", "/new/a.txt")] {
        setup.run(&["upload", "a.txt", &format!("{documents}{target}")]).await.success();
        assert_eq!(bridge.get(&format!("/files{documents}{stored}")).await.text(), "a");
    }
    for (target, saved) in [(".", "b.txt"), ("c.txt", "c.txt"), ("out/", "out/b.txt")] {
        setup.run(&["download", &format!("{documents}/b.txt"), target]).await.success();
        assert_eq!(fs::read(setup.folder().join(saved)).unwrap(), b"a");
    }
    assert!(setup.run(&["upload", "missing", &documents]).await.failure().contains("missing"));
    assert!(
        setup
            .run(&["upload", "a.txt", &documents, "--read-only"])
            .await
            .failure()
            .contains("read-only")
    );
    assert!(setup.run(&["download", "/Root/IMS", "users"]).await.failure().contains("roots"));
}

#[tokio::test]
async fn a_download_follows_no_link_out_of_its_folder() {
    let (bridge, documents) = start(Setup::new()).await;
    let (setup, here) = (&bridge.setup, bridge.setup.folder());
    for name in ["up/linked.txt", "up/dangling.txt", "up/sub/inner.txt", "up/plain.txt"] {
        setup.write(name, "from the CMS");
    }
    setup.run(&["upload", "up", &documents]).await.success();
    let kept = setup.write("outside/kept.txt", "mine");
    fs::create_dir(here.join("down")).unwrap();
    symlink(kept, here.join("down/linked.txt")).unwrap();
    symlink(here.join("outside/new.txt"), here.join("down/dangling.txt")).unwrap();
    symlink(here.join("outside"), here.join("down/sub")).unwrap();

    let output = setup.run(&["download", &documents, "down", "--overwrite"]).await;
    assert_eq!(output.failure().matches("symbolic link").count(), 3);
    assert_eq!(summary(&output), "1 downloaded, 0 unchanged, 3 failed");
    assert_eq!(tree(&here.join("outside")), [("kept.txt".into(), Some("mine".into()))].into());
}

#[tokio::test]
async fn a_file_too_large_to_undo_is_replaced_only_for_good_and_by_an_admin() {
    let (bridge, documents) = start(Setup::new().set("limits.undo_file_bytes", 4)).await;
    let upload = async |flags: &[&str]| {
        bridge.setup.run(&[&["upload", "a.txt", &documents, "--overwrite"], flags].concat()).await
    };
    bridge.setup.write("a.txt", "the old text");
    upload(&[]).await.success();
    bridge.setup.write("a.txt", "the new text");
    assert!(upload(&[]).await.failure().contains("--permanent"));
    assert!(upload(&["--permanent"]).await.failure().contains("admin"));
    let stored = async || bridge.get(&format!("/files{documents}/a.txt")).await.text();
    assert_eq!(stored().await, "the old text");
    upload(&["--permanent", "--role", "admin"]).await.success();
    assert_eq!(stored().await, "the new text");
}

#[tokio::test]
async fn a_refusal_is_not_mistaken_for_another_by_the_name_of_the_file() {
    let (bridge, documents) = start(Setup::new().set("local.role", "admin")).await;
    let (setup, _) = bridge.setup.clone().with_own_user(&bridge, "holder", &documents).await;
    let (other, name) = (setup.start().await, "permanent-overwrite.txt");
    let (holder, path) = (other.as_caller("holder"), format!("{documents}/{name}"));
    holder.write_text(&path, "old").await;
    holder.ok("change_state", json!({"contentId": path, "action": "checkout"})).await;
    bridge.setup.write(name, "new");
    let output = bridge.setup.run(&["upload", name, &documents, "--overwrite"]).await;
    assert!(
        output.failure().contains("checked out") && !output.stderr.contains(" --"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_bad_name_in_the_target_is_found_before_any_folder_is_made() {
    let (bridge, documents) = start(Setup::new()).await;
    bridge.setup.write("up/a.txt", "a");
    for flags in [&["--dry-run"][..], &[]] {
        for local in ["up", "up/a.txt"] {
            let line = ["upload", local, &format!("{documents}/a/b--c")];
            assert!(bridge.setup.run(&[&line, flags].concat()).await.failure().contains("b--c"));
        }
    }
    assert_eq!(bridge.ok("list_children", json!({"contentId": documents})).await["total"], 0);
}

#[tokio::test]
async fn hidden_files_litter_and_the_bridges_own_files_stay_behind_and_are_counted() {
    let setup = Setup::new();
    let hidden = [".env", ".git/config", "sub/.npmrc"];
    let litter = [
        ".DS_Store",
        "sub/THUMBS.DB",
        "desktop.ini",
        "~$report.docx",
        "__MACOSX/._a.txt",
        "._a.txt",
        ".~lock.a.odt#",
        "a.txt~",
        "~WRL0001.tmp",
    ];
    for name in hidden.iter().chain(&litter).chain(&["a.txt", "sub/b.txt"]) {
        setup.write(&format!("up/{name}"), name);
    }
    setup.write("up/bridge.toml", "data_dir = 'state'");
    let run =
        async |line: &[&str]| setup.run(&[line, &["--config", "up/bridge.toml"]].concat()).await;
    let stored = async |folder: &str| {
        run(&["download", &format!("/Root/Content/{folder}"), folder]).await.success();
        tree(&setup.folder().join(folder)).into_keys().collect::<Vec<_>>()
    };

    let output = run(&["upload", "up", "/Root/Content/Plain"]).await;
    assert_eq!(output.success(), "2 uploaded, 0 unchanged, 0 failed, 14 skipped\n");
    assert!(output.stderr.contains("skipped: up/.env: hidden. To send it, add --hidden"));
    assert_eq!(stored("Plain").await, ["a.txt", "sub", "sub/b.txt"]);

    let output = run(&["upload", "up", "/Root/Content/All", "--hidden"]).await;
    assert_eq!(output.success(), "5 uploaded, 0 unchanged, 0 failed, 11 skipped\n");
    let all = [".env", ".git", ".git/config", "a.txt", "sub", "sub/.npmrc", "sub/b.txt"];
    assert_eq!(stored("All").await, all);

    run(&["upload", "up/.env", "/Root/Content/Named/"]).await.success();
    assert_eq!(stored("Named").await, [".env"]);
}

#[tokio::test]
async fn a_download_counts_what_is_no_file_and_makes_no_folder_for_it() {
    let bridge = Setup::new().start().await;
    let workspace = bridge.workspace().await;
    for name in ["one", "two"] {
        bridge.create(&workspace.tasks, "Task", name, json!({})).await;
    }
    bridge.write_text(&format!("{}/a.txt", workspace.documents), "a").await;
    let (task, down) = (format!("{}/one", workspace.tasks), bridge.setup.folder().join("down"));

    for (source, count) in [(&workspace.tasks, 2), (&task, 1)] {
        let output = bridge.setup.run(&["download", source, "down"]).await;
        let expected = format!("0 downloaded, 0 unchanged, 0 failed, {count} skipped\n");
        assert_eq!(output.success(), expected);
        assert!(output.stderr.contains(&format!("skipped: {task}")) && !down.exists());
    }
    let output = bridge.setup.run(&["download", &workspace.path, "down/"]).await;
    assert_eq!(output.success(), "1 downloaded, 0 unchanged, 0 failed, 2 skipped\n");
    assert_eq!(tree(&down).into_keys().collect::<Vec<_>>(), ["Documents", "Documents/a.txt"]);
}

#[tokio::test]
async fn a_new_folder_that_could_hold_no_files_is_refused_in_a_dry_run_too() {
    let bridge = Setup::new().set("local.role", "admin").start().await;
    let tasks = bridge.workspace().await.tasks;
    bridge.setup.write("up/a.txt", "a");
    for flags in [&["--dry-run"][..], &[]] {
        let line = ["upload", "up", &format!("{tasks}/New")];
        let output = bridge.setup.run(&[&line, flags].concat()).await;
        assert!(output.failure().contains("could not hold files"), "{output:?}");
    }
    assert_eq!(bridge.ok("list_children", json!({"contentId": tasks})).await["total"], 0);
}
