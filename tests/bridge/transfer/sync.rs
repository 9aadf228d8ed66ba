//! An upload that keeps a folder in the CMS in line with a local one.

use std::fs;

use serde_json::json;

use super::{changes, summary, tree, undo};
use crate::{
    support::{Backend, Bridge, Output, Setup},
    tools::start,
};

on_both_backends!(
    edits_renames_and_deletions_are_followed_and_one_undo_takes_them_back,
    what_was_edited_in_the_cms_is_neither_replaced_nor_trashed_unless_forced,
    only_what_this_upload_sent_and_is_really_gone_is_trashed;
    live only: an_unchanged_file_costs_no_download
);

struct Synced {
    bridge: Bridge,
    target: String,
}

impl Synced {
    /// Each file holds its own name.
    async fn new(backend: Backend, files: &[&str]) -> Self {
        let (bridge, workspace) = start(backend).await;
        files.iter().for_each(|name| drop(bridge.setup.write(&format!("up/{name}"), name)));
        let synced = Self { bridge, target: workspace.documents };
        synced.upload(&[]).await.success();
        synced
    }

    async fn upload(&self, flags: &[&str]) -> Output {
        self.bridge.setup.run(&[&["upload", "up", &self.target], flags].concat()).await
    }

    fn local(&self, name: &str) -> std::path::PathBuf {
        self.bridge.setup.folder().join("up").join(name)
    }

    fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.local(to).parent().unwrap()).unwrap();
        fs::rename(self.local(from), self.local(to)).unwrap();
    }

    async fn stored(&self) -> std::collections::BTreeMap<String, Option<Vec<u8>>> {
        let folder = crate::support::unique("down");
        self.bridge.setup.run(&["download", &self.target, &folder]).await.success();
        tree(&self.bridge.setup.folder().join(folder))
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.target)
    }
}

async fn edits_renames_and_deletions_are_followed_and_one_undo_takes_them_back(backend: Backend) {
    let files = [
        "edited.md",
        "gone.md",
        "case.md",
        "Q&A.md",
        "page",
        "a/index.md",
        "a/intro.md",
        "b/index.md",
        "old/one.md",
        "old/deep/two.md",
    ];
    let synced = Synced::new(backend, &files).await;
    let (bridge, before) = (&synced.bridge, synced.stored().await);
    assert_eq!(changes(bridge).await, 4, "three for the workspace, and one for the upload");
    let id = bridge.item(synced.path("old/deep/two.md")).await["id"].take();

    fs::write(synced.local("edited.md"), "new text").unwrap();
    fs::remove_file(synced.local("gone.md")).unwrap();
    fs::remove_file(synced.local("page")).unwrap();
    bridge.setup.write("up/page/inner.md", "now a folder");
    for (from, to) in [
        ("old", "new"),
        ("case.md", "Case.md"),
        ("Q&A.md", "b/What's new.md"),
        ("a/index.md", "b/intro.md"),
    ] {
        synced.rename(from, to);
    }
    let flags = ["--delete", "--overwrite"];
    let preview = synced.upload(&[&flags[..], &["--dry-run"]].concat()).await;
    assert!(preview.success().contains(&format!("would be trashed: {}\n", synced.path("gone.md"))));
    assert_eq!(synced.stored().await, before);

    let change = synced.upload(&[&flags[..], &["--json"]].concat()).await.json();
    assert_eq!((&change["status"], changes(bridge).await), (&json!("applied"), 5));
    assert_eq!(synced.stored().await, tree(&synced.local("")));
    assert_eq!(bridge.item(synced.path("new/deep/two.md")).await["id"], id);
    assert_eq!(synced.upload(&flags).await.success(), "0 uploaded, 9 unchanged, 0 failed\n");

    undo(bridge, &change).await;
    assert_eq!(synced.stored().await, before);
    synced.upload(&["--delete", "--force"]).await.success();
    assert_eq!(synced.stored().await, tree(&synced.local("")));
}

async fn what_was_edited_in_the_cms_is_neither_replaced_nor_trashed_unless_forced(
    backend: Backend,
) {
    let synced = Synced::new(backend, &["both.md", "theirs.md", "gone.md", "titled.md"]).await;
    let bridge = &synced.bridge;
    for name in ["both.md", "theirs.md", "gone.md"] {
        bridge.write_text(&synced.path(name), &name.to_uppercase()).await;
    }
    bridge.set(synced.path("titled.md"), json!({"Description": "only a field"})).await;
    ["both.md", "titled.md"].iter().for_each(|name| fs::write(synced.local(name), "mine").unwrap());
    fs::remove_file(synced.local("gone.md")).unwrap();

    let output = synced.upload(&["--overwrite", "--delete"]).await;
    assert_eq!(output.failure().matches("was edited in the CMS").count(), 3);
    assert_eq!(summary(&output), "1 uploaded, 0 unchanged, 3 failed");
    assert_eq!(bridge.read_text(&synced.path("both.md")).await, "BOTH.MD");
    // What it knows belongs to the item, wherever the folder lies.
    fs::rename(synced.local(""), bridge.setup.folder().join("elsewhere")).unwrap();
    let moved = bridge.setup.run(&["upload", "elsewhere", &synced.target, "--overwrite"]).await;
    assert_eq!(summary(&moved), "0 uploaded, 1 unchanged, 2 failed");
    fs::rename(bridge.setup.folder().join("elsewhere"), synced.local("")).unwrap();

    let forced = synced.upload(&["--force", "--delete"]).await;
    assert_eq!(forced.success(), "2 uploaded, 1 unchanged, 0 failed, 1 trashed\n");
    assert_eq!(synced.stored().await, tree(&synced.local("")));
}

async fn only_what_this_upload_sent_and_is_really_gone_is_trashed(backend: Backend) {
    let synced = Synced::new(
        backend,
        &["kept.tmp", "drafts/a.md", "shared/mine.md", "link.md", "sub/gone.md"],
    )
    .await;
    let (bridge, setup) = (&synced.bridge, &synced.bridge.setup);
    bridge.write_text(&synced.path("shared/theirs.md"), "theirs").await;
    bridge.write_text(&synced.path("same.md"), "same").await;
    setup.write("up/same.md", "same");
    setup.write("up/.hidden", "hidden");
    synced.upload(&["--hidden"]).await.success();
    setup.write("other/b.md", "b");
    setup.run(&["upload", "other", &synced.target, "--delete"]).await.success();
    setup.write("up/sub/part.md", "sent with its subfolder");
    setup.run(&["upload", "up/sub", &synced.path("sub")]).await.success();

    ["shared", "drafts", "sub"].iter().for_each(|it| fs::remove_dir_all(synced.local(it)).unwrap());
    ["same.md", "link.md"].iter().for_each(|it| fs::remove_file(synced.local(it)).unwrap());
    std::os::unix::fs::symlink("kept.tmp", synced.local("link.md")).unwrap();
    let output = synced.upload(&["--delete", "--exclude", "*.TMP", "--exclude", "drafts/"]).await;
    assert_eq!(output.success(), "0 uploaded, 0 unchanged, 0 failed, 3 trashed, 4 skipped\n");
    let left = [
        ".hidden",
        "b.md",
        "drafts",
        "drafts/a.md",
        "kept.tmp",
        "link.md",
        "same.md",
        "shared",
        "shared/theirs.md",
    ];
    assert_eq!(synced.stored().await.into_keys().collect::<Vec<_>>(), left);
}

async fn an_unchanged_file_costs_no_download(backend: Backend) {
    let names: Vec<_> = (0..200).map(|n| format!("part{}/{n}.md", n % 4)).collect();
    let synced = Synced::new(backend, &Vec::from_iter(names.iter().map(String::as_str))).await;
    let proxy = crate::journal::fault_proxy::FaultProxy::start();
    let setup = synced.bridge.setup.clone().set("sensenet.url", proxy.url());
    let requests = async |line: &[&str]| {
        let before = proxy.requests();
        setup.run(line).await.success();
        proxy.requests() - before
    };
    let (target, upload) = (synced.path("again"), ["upload", "up"]);
    assert!(requests(&[&upload[..], &[&target]].concat()).await <= 300);
    assert!(requests(&[&upload[..], &[&target, "--delete"]].concat()).await <= 20);
    assert!(requests(&["download", &target, "down"]).await <= 220);
}

#[tokio::test]
async fn an_approved_upload_is_remembered_too() {
    let synced = Synced::new(Backend::Embedded, &["a.md"]).await;
    let setup: &Setup = &synced.bridge.setup;
    setup.write("up/b.md", "proposed");
    let proposal = synced.upload(&["--propose", "--json"]).await.json();
    assert_eq!(proposal["status"], "proposed");
    setup
        .run(&["review", "approve", proposal["changeId"].as_str().unwrap(), "--yes"])
        .await
        .success();
    synced.bridge.write_text(&synced.path("b.md"), "edited!!").await;
    assert!(synced.upload(&["--overwrite"]).await.failure().contains("was edited in the CMS"));
}
