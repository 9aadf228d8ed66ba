//! Checking a pack, and what publishing it does to the CMS.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{Client, Team, minutes, publishing};
use crate::support::{Backend, column};

on_both_backends!(
    a_publish_can_be_previewed_retried_and_undone,
    a_version_is_published_once_however_it_is_spelt,
    a_pre_release_is_never_the_latest,
    a_version_that_awaits_approval_is_not_the_latest,
);

async fn a_publish_can_be_previewed_retried_and_undone(backend: Backend) {
    let team = Team::new(backend).await;
    let (client, catalog) = (&team.client, json!({"contentId": team.catalog}));
    team.write_pack("1.0");
    let preview = client.ok("publish_pack", publishing(json!({"dryRun": true}))).await;
    assert_eq!((preview.get("changeId"), &preview["undoable"]), (None, &json!(true)));
    client.refused("not_found", "get_content", catalog.clone()).await;

    let keyed = publishing(json!({"idempotencyKey": "k"}));
    let published = client.ok("publish_pack", keyed.clone()).await;
    assert_eq!(published["files"], preview["files"]);
    assert_eq!(published["path"], team.in_catalog("1.0.0"));
    assert_eq!(client.ok("get_content", catalog.clone()).await["type"], "DocumentLibrary");
    team.write_pack("2.0");
    assert_eq!(client.ok("publish_pack", keyed).await, published);
    assert_eq!(
        column(&client.ok("list_changes", json!({})).await["items"], "tool"),
        ["publish_pack"]
    );

    let second = team.publish("2.0").await;
    client.ok("undo_change", json!({"changeId": second["changeId"]})).await;
    assert_eq!(client.ok("get_pack_info", minutes()).await["versions"], json!(["1.0.0"]));
    client.ok("undo_change", json!({"changeId": published["changeId"]})).await;
    client.refused("not_found", "get_content", catalog).await;
}

async fn a_version_is_published_once_however_it_is_spelt(backend: Backend) {
    let team = Team::new(backend).await;
    team.write_pack("1.0.0");
    let other = Client::start(&team.setup).await;
    let (one, two) = tokio::join!(
        team.client.call("publish_pack", publishing(json!({}))),
        other.call("publish_pack", publishing(json!({})))
    );
    let refusals: Vec<_> = [one, two].into_iter().filter_map(Result::err).collect();
    assert_eq!(column(&json!(refusals), "code"), ["conflict"]);

    let rename = json!({"contentId": team.in_catalog("1.0.0"), "name": "1.0"});
    team.client.ok("update_content", rename).await;
    team.write_pack("3.0.0");
    team.client.refused("conflict", "publish_pack", publishing(json!({"version": "v1"}))).await;
    let agent = team.client.read("agent://acme/minutes/note taker").await;
    assert_eq!(agent.unwrap(), "Take notes, 1.0.0.");
}

async fn a_pre_release_is_never_the_latest(backend: Backend) {
    let team = Team::new(backend).await;
    team.publish("2.0.0-rc.1").await;
    let detail = team.client.refused("not_found", "install_pack", minutes()).await;
    assert!(detail.contains("acme/minutes@2.0.0-rc.1"), "{detail}");

    team.publish("1.10.0").await;
    team.publish("1.9.0").await;
    // Without a manifest, a folder is a publish under way.
    let unfinished = json!({"parent": team.in_catalog(""), "type": "Folder", "name": "3.0.0"});
    team.client.ok("create_content", unfinished).await;
    let info = team.client.ok("get_pack_info", minutes()).await;
    assert_eq!(info["versions"], json!(["2.0.0-rc.1", "1.10.0", "1.9.0"]));
    assert_eq!([&info["version"], &info["latest"]], ["1.10.0"; 2]);

    team.install("2.0.0-rc.1").await;
    assert_eq!(team.client.ok("update_pack", minutes()).await["changed"], false);
    team.install("latest").await;
    assert_eq!(column(&team.installed().await, "version"), ["1.10.0"]);
}

async fn a_version_that_awaits_approval_is_not_the_latest(backend: Backend) {
    let team = Team::new(backend).await;
    team.publish("1.0.0").await;
    let approving =
        json!({"contentId": team.in_catalog(""), "fields": {"InheritableApprovingMode": "2"}});
    team.client.ok("update_content", approving).await;
    assert_eq!(team.publish("2.0.0").await["visibleToReaders"], false);
    assert_eq!(team.client.ok("install_pack", minutes()).await["version"], "1.0.0");

    let approve = json!({"contentId": team.in_catalog("2.0.0/ayaiay.yaml"), "action": "approve"});
    team.client.ok("change_state", approve).await;
    assert_eq!(team.client.ok("update_pack", minutes()).await["version"], "2.0.0");
}

#[tokio::test]
async fn only_the_packs_own_files_are_published_and_the_manifest_last() {
    let team = Team::new(Backend::Embedded).await;
    for other in [
        ".git/config",
        "draft.md",
        "agents/old.md",
        "skills/count/.env",
        "skills/count/.git/x",
        "skills/count/Thumbs.db",
        "skills/count/~$a.docx",
    ] {
        team.setup.write(&format!("minutes/{other}"), "private");
    }
    let expected = json!([
        "README.md",
        "agents/taker.md",
        "prompts/sum-up.md",
        "skills/count/SKILL.md",
        "skills/count/data/empty.txt",
        "ayaiay.yaml"
    ]);
    assert_eq!(team.publish("1.0.0").await["files"], expected);
}

#[tokio::test]
async fn missing_files_and_ways_out_of_the_pack_are_all_reported_and_stop_a_publish() {
    let team = Team::new(Backend::Embedded).await;
    let outside = team.setup.write("outside/private.md", "private");
    let manifest = "name: Minutes\ninstructions:\n\
        - {name: a, path: missing.md}\n\
        - {name: b, path: ../outside/private.md}\n\
        - {name: c, path: link.md}\n\
        - {name: d, path: linked/private.md}\n\
        - {name: e, path: .git/config}\n\
        - {name: f, path: to-hidden.md}\n\
        - {name: g, path: inner-link.md}\n\
        skills: [{name: s}]\n";
    let folder = team.setup.write("minutes/ayaiay.yaml", manifest).with_file_name("");
    team.setup.write("minutes/.git/config", "private");
    team.setup.write("minutes/skills/s/SKILL.md", "A skill.");
    for (link, to) in [
        ("link.md", outside.clone()),
        ("linked", outside.with_file_name("")),
        ("to-hidden.md", ".git/config".into()),
        ("inner-link.md", "skills/s/SKILL.md".into()),
        ("skills/s/more", outside.with_file_name("")),
        ("README.md", outside),
    ] {
        symlink(to, folder.join(link)).unwrap();
    }

    let checked = team.client.ok("validate_manifest", json!({"path": "minutes/ayaiay.yaml"})).await;
    let mut places = vec!["README.md".to_owned(), "name".to_owned()];
    places.extend((0..6).map(|index| format!("instructions[{index}].path")));
    places.push("skills[0].path".to_owned());
    assert_eq!(column(&checked["errors"], "place"), places);
    assert_eq!((&checked["valid"], &checked["errors"][2]["line"]), (&json!(false), &json!(3)));

    let arguments = publishing(json!({"version": "1.0.0"}));
    let detail = team.client.refused("invalid_arguments", "publish_pack", arguments).await;
    assert!(detail.contains("missing.md") && detail.contains("link.md"), "{detail}");
    assert_eq!(team.client.ok("list_changes", json!({})).await["total"], 0);
}

#[tokio::test]
async fn a_flat_pack_takes_its_version_from_the_call_and_as_text() {
    let team = Team::new(Backend::Embedded).await;
    let manifest = "version: 1.0\nname: minutes\nagents: [{name: a, system_prompt: Écoute.}]";
    let utf16: Vec<u8> =
        format!("\u{feff}{manifest}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    team.setup.write("minutes/ayaiay.yml", &utf16);
    for unclear in [json!({}), json!({"version": 1.10})] {
        let detail =
            team.client.refused("invalid_arguments", "publish_pack", publishing(unclear)).await;
        assert!(detail.contains("version"), "{detail}");
    }
    team.client.ok("publish_pack", publishing(json!({"version": "1.10"}))).await;
    assert_eq!(fs::read(team.install("1.10.0").await.join("ayaiay.yaml")).unwrap(), utf16);
    assert_eq!(team.client.read("agent://acme/minutes/a").await.unwrap(), "Écoute.");
}

#[tokio::test]
async fn a_pack_of_more_steps_than_a_batch_may_have_is_refused() {
    let team = Team::new(Backend::Embedded).await;
    team.write_pack("1.0.0");
    let limited = Client::start(&team.setup.clone().set("limits.batch_steps", 5)).await;
    let detail = limited.refused("too_large", "publish_pack", publishing(json!({}))).await;
    assert!(detail.contains("limits.batch_steps"), "{detail}");
}
