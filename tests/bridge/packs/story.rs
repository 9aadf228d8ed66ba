//! A pack's whole life, and the manual's example.

use std::{collections::BTreeMap, path::Path, process::Command};

use serde_json::{Value, json};

use super::{Team, minutes, tree};
use crate::support::{Backend, column, text};

on_both_backends!(a_pack_goes_from_its_author_to_an_assistant_and_away_again);

async fn a_pack_goes_from_its_author_to_an_assistant_and_away_again(backend: Backend) {
    let team = Team::new(backend).await;
    let client = &team.client;
    assert_eq!(client.ok("search_packs", json!({})).await, json!({"packs": [], "total": 0}));

    team.write_pack("1.9.0");
    let checked = client.ok("validate_manifest", json!({"path": "minutes"})).await;
    assert_eq!(checked, json!({"valid": true, "errors": [], "warnings": []}));
    assert_eq!(team.publish("1.9.0").await["version"], "1.9.0");
    assert_eq!(team.publish("1.10").await["version"], "1.10.0");

    let found = client.ok("search_packs", json!({"query": "CAFÉ"})).await;
    assert_eq!(column(&found["packs"], "pack"), ["acme/minutes"]);
    assert_eq!(found["packs"][0]["version"], "1.10.0");

    let folder = team.install("1.9.0").await;
    let agent = "agent://acme/minutes/note%20taker";
    assert_eq!(client.read(agent).await.unwrap(), "Take notes, 1.9.0.");
    assert_eq!(client.ok("update_pack", minutes()).await["previous_version"], "1.9.0");
    let installed = team.installed().await;
    assert_eq!(column(&installed, "version"), ["1.10.0"]);
    assert_eq!(Path::new(text(&installed[0]["installed_path"])), folder);
    let mut files = tree(&folder);
    files.remove(".installed.json").unwrap();
    assert_eq!(files, tree(&team.setup.folder().join("minutes")));

    let prompts = client.prompts().await;
    let listed = prompts.as_array().unwrap().last().unwrap();
    assert_eq!(listed["name"], "acme.minutes.sum.up");
    assert_eq!(column(&listed["arguments"], "name"), ["notes", "type"]);
    let filled = client.prompt("acme.minutes.sum.up", json!({"notes": "{type}", "type": "a list"}));
    assert_eq!(filled.await.unwrap(), "1.10: {type} as a list {other}");
    assert!(column(&client.resources().await, "uri").contains(&agent));
    assert_eq!(client.read(agent).await.unwrap(), "Take notes, 1.10.");

    client.ok("uninstall_pack", minutes()).await;
    assert_eq!(tree(&team.packs_dir()), BTreeMap::new());
    assert_eq!(team.installed().await, json!([]));
    assert!(!column(&client.prompts().await, "name").contains(&"acme.minutes.sum.up"));
}

#[test]
fn the_manuals_example_runs_as_printed() {
    let page = include_str!("../../../docs/packs.md");
    let script = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let home = tempfile::tempdir().unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_cms-bridge")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.env_clear().env("HOME", home.path()).env("PATH", path).current_dir(home.path());
    let output = shell.args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let printed = String::from_utf8(output.stdout).unwrap();
    let results: Vec<Value> = printed.lines().map(|line| line.parse().unwrap()).collect();
    let [found, installed, prompt, checked, published] = &results[..] else { panic!("{printed}") };
    assert_eq!(column(&found["packs"], "pack"), ["team/style-guide"]);
    assert_eq!(installed["version"], "1.0.0");
    assert_eq!(prompt["variables"], json!(["audience", "text"]));
    assert_eq!(checked["valid"], true);
    assert_eq!(published["path"], "/Root/Content/Packs/team/minutes/1.0.0");
}
