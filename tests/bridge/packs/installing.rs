//! What installing, updating and uninstalling do to the user's disk.

use std::{collections::BTreeMap, fs, os::unix::fs::symlink, process::Stdio};

use serde_json::json;

use super::{Team, minutes, tree};
use crate::support::{Backend, column, text};

on_both_backends!(an_update_to_a_broken_version_leaves_the_earlier_one_whole);

async fn with_two_versions(backend: Backend) -> Team {
    let team = Team::new(backend).await;
    team.publish("1.0.0").await;
    team.publish("2.0.0").await;
    team
}

async fn an_update_to_a_broken_version_leaves_the_earlier_one_whole(backend: Backend) {
    let team = with_two_versions(backend).await;
    team.install("1.0.0").await;
    let before = tree(&team.packs_dir());

    let agent = json!({"contentId": team.in_catalog("2.0.0/agents/taker.md")});
    team.client.ok("delete_content", agent).await;
    let detail = team.client.refused("conflict", "update_pack", minutes()).await;
    assert!(detail.contains("agents/taker.md"), "{detail}");

    let leading_out = json!({"path": team.in_catalog("2.0.0/ayaiay.yaml"), "overwrite": true,
        "text": "name: minutes\nprompts: [{name: a, path: ../1.0.0/README.md}]"});
    team.client.ok("write_file", leading_out).await;
    let detail = team.client.refused("conflict", "update_pack", minutes()).await;
    assert!(detail.contains("outside the pack"), "{detail}");
    assert_eq!(tree(&team.packs_dir()), before);
}

#[tokio::test]
async fn an_update_that_is_killed_while_it_writes_leaves_one_version_whole() {
    let team = Team::new(Backend::Embedded).await;
    team.publish("1.0.0").await;
    for index in 0..60 {
        team.setup.write(&format!("minutes/skills/count/{index}.txt"), "text");
    }
    let pack_files = |folder| {
        let mut files = tree(folder);
        files.remove(".installed.json");
        files
    };
    team.publish("2.0.0").await;
    let folder = team.install("2.0.0").await;
    let later = pack_files(&folder);
    let scratch = folder.with_file_name(".minutes.cms-bridge-scratch");

    for last_written in ["", "skills/count/3.txt", "skills/count/data"] {
        team.install("1.0.0").await;
        let earlier = pack_files(&folder);
        let mut update = team.setup.command(&["call", "update_pack", &minutes().to_string()]);
        let mut child = update.stdout(Stdio::null()).spawn().unwrap();
        while !scratch.join(last_written).exists() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();

        // The kill may come too late, and then the update is whole.
        let found = pack_files(&folder);
        assert!(found == earlier || found == later, "{:?}", found.keys());
        let version = if found == earlier { "1.0.0" } else { "2.0.0" };
        assert_eq!(column(&team.installed().await, "version"), [version]);
        assert!(!scratch.exists());
    }
}

#[tokio::test]
async fn processes_that_install_at_once_lose_no_pack_and_mix_no_versions() {
    let team = with_two_versions(Backend::Embedded).await;
    team.client.ok("publish_pack", json!({"path": "minutes", "publisher": "other"})).await;
    let packs = ["acme/minutes@1", "acme/minutes@2", "other/minutes"].repeat(3);
    let installs = packs.iter().map(|pack| team.setup.call("install_pack", json!({"pack": pack})));
    futures::future::try_join_all(installs).await.unwrap();

    let installed = team.installed().await;
    assert_eq!(column(&installed, "publisher"), ["acme", "other"]);
    let agent = team.client.read("agent://acme/minutes/note taker").await.unwrap();
    assert_eq!(agent, format!("Take notes, {}.", text(&installed[0]["version"])));
    for pack in ["acme/minutes", "OTHER/Minutes"] {
        team.client.ok("uninstall_pack", json!({"pack": pack})).await;
    }
    assert_eq!(tree(&team.packs_dir()), BTreeMap::new());
}

#[tokio::test]
async fn a_changed_file_stops_an_update_and_outlives_an_uninstall() {
    let team = with_two_versions(Backend::Embedded).await;
    let folder = team.install("1.0.0").await;
    fs::write(folder.join("README.md"), "# Mynotes").unwrap();
    let before = tree(&folder);
    for tool in ["update_pack", "install_pack"] {
        let detail = team.client.refused("conflict", tool, minutes()).await;
        assert!(detail.contains("README.md"), "{detail}");
    }
    assert_eq!(tree(&folder), before);

    assert_eq!(team.client.ok("uninstall_pack", minutes()).await["kept"], json!(["README.md"]));
    assert_eq!(team.installed().await, json!([]));
    team.client.refused("conflict", "install_pack", minutes()).await;
    assert_eq!(tree(&folder), [("README.md".into(), Some("# Mynotes".into()))].into());
}

#[tokio::test]
async fn an_added_file_outlives_an_update_and_an_uninstall() {
    let team = with_two_versions(Backend::Embedded).await;
    let folder = team.install("1.0.0").await;
    fs::write(folder.join("agents/mine.md"), "mine").unwrap();
    for tool in ["update_pack", "uninstall_pack"] {
        let result = team.client.ok(tool, minutes()).await;
        assert_eq!(result["version"], "2.0.0");
        assert_eq!(result["kept"], json!(["agents/mine.md"]));
    }
    let left = [("agents".into(), None), ("agents/mine.md".into(), Some("mine".into()))];
    assert_eq!(tree(&folder), left.into());
}

#[tokio::test]
async fn a_target_gets_one_folder_and_is_left_as_it_was_found() {
    let team = with_two_versions(Backend::Embedded).await;
    team.client.ok("publish_pack", json!({"path": "minutes", "publisher": "other"})).await;
    let project = team.setup.write("project/README.md", "mine").with_file_name("");
    let before = tree(&project);
    for (pack, target) in
        [("acme/minutes@1", "project/ai/packs"), ("other/minutes", "~/project/ai/packs")]
    {
        team.client.ok("install_pack", json!({"pack": pack, "target": target})).await;
    }
    team.client.ok("update_pack", minutes()).await;
    let agent = fs::read_to_string(project.join("ai/packs/acme/minutes/agents/taker.md"));
    assert!(agent.unwrap().ends_with("2.0.0."));
    let elsewhere = json!({"pack": "acme/minutes", "target": "project"});
    team.client.refused("conflict", "install_pack", elsewhere).await;

    team.client.refused("not_found", "uninstall_pack", json!({"pack": "acme/minutes@1"})).await;
    for pack in ["acme/minutes", "other/minutes"] {
        team.client.ok("uninstall_pack", json!({"pack": pack})).await;
    }
    assert_eq!((tree(&project), tree(&team.packs_dir())), (before, BTreeMap::new()));
    for tool in ["update_pack", "uninstall_pack"] {
        assert!(team.client.refused("not_found", tool, minutes()).await.contains("not installed"));
    }
}

#[tokio::test]
async fn nothing_is_written_or_read_through_a_link_that_leads_out() {
    let team = Team::new(Backend::Embedded).await;
    team.publish("1.0.0").await;
    let private = team.setup.write("outside/private.md", "private");
    let project = team.setup.write("project/README.md", "mine").with_file_name("");
    symlink(private.with_file_name(""), project.join("acme")).unwrap();
    let install = json!({"pack": "acme/minutes", "target": "project"});
    assert!(team.client.refused("conflict", "install_pack", install).await.contains("is a link"));
    assert_eq!(tree(&private.with_file_name("")).len(), 1);

    let agent = team.install("1.0.0").await.join("agents/taker.md");
    fs::remove_file(&agent).unwrap();
    symlink(&private, &agent).unwrap();
    let error = team.client.read("agent://acme/minutes/note taker").await.unwrap_err();
    assert!(error.contains("outside the pack"), "{error}");
}
