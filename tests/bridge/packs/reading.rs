//! Searching the catalog, and packs as resources, prompts and completions.

use std::fs;

use serde_json::{Value, json};

use super::{Client, Team, minutes, with_packs};
use crate::support::{Backend, column, text};

#[tokio::test]
async fn a_search_needs_every_word_ranks_names_first_and_passes_over_a_broken_pack() {
    let team = Team::new(Backend::Embedded).await;
    for (name, more) in [
        ("a", "description: Reviews a budget"),
        ("b", "tags: [budget]"),
        ("budget", ""),
        ("c", "prompts: [{name: p, description: Reviews code, template: t}]"),
        ("minutes", ""),
    ] {
        team.setup.write("p/ayaiay.yaml", format!("name: {name}\n{more}"));
        team.client
            .ok("publish_pack", json!({"path": "p", "publisher": "acme", "version": "1"}))
            .await;
    }
    let broken =
        json!({"path": team.in_catalog("1.0.0/ayaiay.yaml"), "text": "[", "overwrite": true});
    team.client.ok("write_file", broken).await;

    for (search, names, total) in [
        (json!({"query": "Budget"}), &["budget", "b", "a"][..], 3),
        (json!({"query": "review the budget"}), &["a"], 1),
        (json!({"query": "code"}), &["c"], 1),
        (json!({"query": "absent"}), &[], 0),
        (json!({"limit": 2}), &["a", "b"], 4),
    ] {
        let found = team.client.ok("search_packs", search).await;
        assert_eq!((&column(&found["packs"], "name")[..], &found["total"]), (names, &json!(total)));
        assert!(text(&found["unreadable"][0]).contains("acme/minutes@1.0.0"), "{found}");
    }
}

#[tokio::test]
async fn texts_come_from_the_installed_copy_unless_another_version_is_named() {
    let team = Team::new(Backend::Embedded).await;
    team.publish("1.0.0").await;
    team.publish("2.0.0").await;
    let agent = async |pack: &str| {
        team.client.ok("get_agent_content", json!({"pack": pack, "agent": "note taker"})).await
    };
    let expected = json!({"pack": "acme/minutes", "version": "2.0.0", "installed": false,
        "name": "note taker", "content": "Take notes, 2.0.0.", "frontMatter": "title: Taker\n",
        "settings": {"tools": ["read_file"]}});
    assert_eq!(agent("acme/minutes").await, expected);
    team.install("1.0.0").await;
    assert_eq!(agent("acme/minutes").await["content"], "Take notes, 1.0.0.");
    assert_eq!(
        [agent("acme/minutes@2").await, agent("Acme/minutes@latest").await],
        [expected.clone(), expected]
    );

    let misspelt = json!({"pack": "acme/minutes", "prompt": "sumup"});
    let detail = team.client.refused("not_found", "get_prompt_template", misspelt).await;
    assert!(detail.ends_with("Did you mean sum.up?"), "{detail}");
    let detail =
        team.client.refused("not_found", "get_pack_info", json!({"pack": "acme/minute"})).await;
    assert!(detail.ends_with("Did you mean acme/minutes?"), "{detail}");
}

#[tokio::test]
async fn each_form_of_resource_is_read() {
    let setup = with_packs(Backend::Embedded);
    let client = Client::start(&setup).await;
    let read = async |uri| client.read(uri).await.unwrap();
    assert_eq!(read("packs://installed").await, r#"{"packs":[]}"#);
    let info: Value = read("pack://team/style-guide").await.parse().unwrap();
    assert_eq!(column(&info["contents"]["agents"], "name"), ["copy-editor"]);
    assert_eq!(info["manifest"]["metadata"]["license"], "MIT");
    assert!(text(&info["readme"]).starts_with("# Style guide"));
    assert!(text(&info["installCommand"]).contains("team/style-guide@1.0.0"));
    assert!(read("agent://team/style-guide/copy-editor").await.starts_with("You are"));
    assert!(read("instruction://team/style-guide/house-style").await.starts_with("# House style"));
    assert!(read("prompt://team/style-guide/rewrite").await.contains("{audience}"));
    assert!(
        client.read("agent://team/style-guide").await.unwrap_err().contains("publisher/pack/name")
    );
}

#[tokio::test]
async fn prompts_are_filled_from_the_catalog_and_name_what_they_lack() {
    let setup = with_packs(Backend::Embedded);
    let client = Client::start(&setup).await;
    for (name, argument, value, expected) in [
        ("find-pack", "description", "better prose", "team/style-guide"),
        ("install-pack-wizard", "pack_name", "team/style-guide", "copy-editor"),
        ("install-pack-wizard", "pack_name", "style-guide", "team/style-guide"),
        ("create-pack-template", "pack_type", "Agent", "agents/my-agent.md"),
    ] {
        let filled = client.prompt(name, json!({argument: value})).await.unwrap();
        assert!(filled.contains(value) && filled.contains(expected), "{filled}");
        assert!(client.prompt(name, json!({})).await.unwrap_err().contains(argument));
    }
    let rewrite = async || client.prompt("team.style-guide.rewrite", json!({"text": ""})).await;
    assert!(rewrite().await.unwrap_err().contains("not installed"));
    client.ok("install_pack", json!({"pack": "team/style-guide"})).await;
    assert!(rewrite().await.unwrap_err().contains("missing: audience."));
}

#[tokio::test]
async fn a_damaged_pack_does_not_take_the_other_prompts_away() {
    let team = Team::new(Backend::Embedded).await;
    team.publish("1.0.0").await;
    let before = team.client.prompts().await;
    fs::remove_file(team.install("1.0.0").await.join("ayaiay.yaml")).unwrap();
    assert_eq!(team.client.prompts().await, before);
    assert_eq!(team.client.ok("install_pack", minutes()).await["changed"], true);
    assert!(column(&team.client.prompts().await, "name").contains(&"acme.minutes.sum.up"));
}

#[tokio::test]
async fn publishers_packs_and_their_parts_complete() {
    let bridge = with_packs(Backend::Embedded).start().await;
    let prompt = |name| json!({"type": "ref/prompt", "name": name});
    let agent = json!({"type": "ref/resource", "uri": "agent://{publisher}/{pack}/{name}"});
    let pack = json!({"type": "ref/resource", "uri": "pack://{publisher}/{name}"});
    for (subject, name, typed, values) in [
        (prompt("install-pack-wizard"), "pack_name", "te", &["team/style-guide"][..]),
        (prompt("create-pack-template"), "pack_type", "s", &["skill"]),
        (prompt("team.style-guide.rewrite"), "type", "", &[]),
        (pack, "name", "", &["style-guide"]),
        (agent.clone(), "publisher", "", &["team"]),
        (agent.clone(), "pack", "x", &[]),
        (agent, "name", "c", &["copy-editor"]),
    ] {
        let params = json!({"ref": subject, "argument": {"name": name, "value": typed},
            "context": {"arguments": {"publisher": "team", "pack": "style-guide"}}});
        let answer = bridge.rpc("completion/complete", params).await;
        assert_eq!(answer["result"]["completion"]["values"], json!(values), "{subject} {name}");
    }
}
