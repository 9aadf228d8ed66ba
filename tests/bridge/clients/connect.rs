//! The `connect` command.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Setup, text, token_of};

const CLIENTS: [&str; 6] =
    ["claude-desktop", "claude-code", "cursor", "vscode", "cline", "continue"];

/// The bridge's entry, from where that client looks for it.
fn entry(client: &str, printed: &str) -> Value {
    if client == "continue" {
        let block = &yaml_rust2::YamlLoader::load_from_str(printed).unwrap()[0];
        assert_eq!(block["schema"].as_str(), Some("v1"));
        assert!(block["name"].as_str().and(block["version"].as_str()).is_some());
        return from_yaml(&block["mcpServers"][0]);
    }
    let section = if client == "vscode" { "servers" } else { "mcpServers" };
    serde_json::from_str::<Value>(printed).unwrap()[section]["cms-bridge"].take()
}

fn from_yaml(yaml: &yaml_rust2::Yaml) -> Value {
    use yaml_rust2::Yaml;
    match yaml {
        Yaml::Array(entries) => entries.iter().map(from_yaml).collect(),
        Yaml::Hash(members) => {
            members.iter().map(|(key, value)| (key.as_str().unwrap(), from_yaml(value))).collect()
        }
        scalar => scalar.as_str().unwrap().into(),
    }
}

#[tokio::test]
async fn the_printed_command_has_these_settings_from_any_folder() {
    let setup = Setup::new().env("CMS_BRIDGE_DATA_DIR", "my data");
    let setup = setup.env("CMS_BRIDGE_CACHE__SCHEMA_SECONDS", "7");
    setup.write("my settings.toml", "local.roots = ['/Root/IMS/Public']");
    let elsewhere = tempfile::tempdir().unwrap();
    for client in CLIENTS {
        let line = ["connect", client, "--config", "my settings.toml", "--role", "reader"];
        let entry = entry(client, setup.run(&line).await.success());
        let mut arguments: Vec<_> = entry["args"].as_array().unwrap().iter().map(text).collect();
        assert_eq!(arguments.remove(0), "stdio");
        let environment = entry["env"].as_object().unwrap().iter();

        let mut command = Command::new(text(&entry["command"]));
        command.env_clear().envs(environment.map(|(name, value)| (name, text(value))));
        command.current_dir(&elsewhere).args(arguments).args(["call", "server_info"]);
        let info: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        assert_eq!((text(&info["role"]), &info["roots"]), ("reader", &json!(["/Root/IMS/Public"])));
        assert!(setup.folder().join("my data/repository.db").exists());
    }
}

#[tokio::test]
async fn over_http_each_client_gets_its_own_words() {
    let setup = Setup::new().caller("me", "editor", &["/Root/Content"]);
    let setup = setup.set("server.public_url", "https://cms.example.com/bridge");
    let url = "https://cms.example.com/bridge/mcp";
    let bearer = |token| json!({"Authorization": format!("Bearer {token}")});
    for (client, expected) in [
        ("claude-code", json!({"type": "http", "url": url, "headers": bearer("${CMS_TOKEN}")})),
        ("cursor", json!({"url": url, "headers": bearer("${env:CMS_TOKEN}")})),
        ("vscode", json!({"type": "http", "url": url, "headers": bearer("${input:CMS_TOKEN}")})),
        ("cline", json!({"type": "streamableHttp", "url": url, "headers": bearer("<CMS_TOKEN>")})),
        (
            "continue",
            json!({"name": "cms-bridge", "type": "streamable-http", "url": url,
                            "requestOptions": {"headers": bearer("${{ secrets.CMS_TOKEN }}")}}),
        ),
    ] {
        let output = setup.run(&["connect", client, "--http"]).await;
        assert_eq!(entry(client, output.success()), expected);
        assert!(output.stderr.contains("CMS_TOKEN"));
    }
    let vscode = setup.run(&["connect", "vscode", "--http"]).await.json();
    assert_eq!(vscode["inputs"][0]["id"], "CMS_TOKEN");
    assert!(
        setup.run(&["connect", "claude-desktop", "--http"]).await.failure().contains("Connectors")
    );

    for address in ["http://127.0.0.1:9000", "http://127.0.0.1:9000/mcp/"] {
        let output = Setup::new().run(&["connect", "cursor", "--url", address]).await;
        assert_eq!(entry("cursor", output.success()), json!({"url": "http://127.0.0.1:9000/mcp"}));
    }
}

#[tokio::test]
async fn no_secret_is_printed() {
    let setup = Setup::new()
        .caller("me", "editor", &["/Root/Content"])
        .set("sensenet.url", "https://cms.example.com")
        .env("CMS_BRIDGE_SENSENET__API_KEY", "secret-1")
        .env("CMS_BRIDGE_MODEL__API_KEY", "secret-2")
        .env("CMS_BRIDGE_CALLERS__OTHER__TOKEN", &token_of("other"))
        .env("CMS_BRIDGE_JOURNAL__URL", "postgres://me:secret-3@db.example.com/journal");
    for client in CLIENTS {
        let output = setup.run(&["connect", client]).await;
        let reference = &entry(client, output.success())["env"]["CMS_BRIDGE_SENSENET__API_KEY"];
        assert!(text(reference).contains("CMS_BRIDGE_SENSENET__API_KEY"));
        assert!(!format!("{output:?}").contains("secret-"), "{output:?}");
    }
}

#[tokio::test]
async fn an_unknown_client_is_told_the_known_ones() {
    let output = Setup::new().run(&["connect", "notepad"]).await;
    assert_eq!(output.code, Some(2));
    assert!(CLIENTS.iter().all(|client| output.stderr.contains(client)), "{output:?}");
}
