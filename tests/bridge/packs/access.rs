//! Who is offered what, and whose packs are whose.

use serde_json::json;

use super::{Client, Team, minutes, publishing, with_packs};
use crate::support::{Backend, Setup, column};

on_both_backends!(the_catalog_obeys_roots_and_the_cms_permissions);

async fn the_catalog_obeys_roots_and_the_cms_permissions(backend: Backend) {
    let team = Team::new(backend).await;
    team.publish("1.0.0").await;
    team.client.ok("publish_pack", json!({"path": "minutes", "publisher": "other"})).await;
    let (admin, acme) = (team.setup.start().await, format!("{}/acme", team.catalog));

    // A root can be one publisher's folder, for publishing too.
    let narrow = Client::start(&team.setup.clone().set("local.roots", [&acme])).await;
    narrow.ok("publish_pack", publishing(json!({"version": "2"}))).await;
    assert_eq!(
        column(&narrow.ok("search_packs", json!({})).await["packs"], "pack"),
        ["acme/minutes"]
    );
    narrow.refused("forbidden", "install_pack", json!({"pack": "other/minutes"})).await;
    narrow
        .refused("forbidden", "publish_pack", json!({"path": "minutes", "publisher": "new"}))
        .await;

    let (setup, user) = team.setup.clone().with_own_user(&admin, "member", &team.catalog).await;
    let deny =
        json!({"contentId": team.in_catalog("2.0.0"), "identity": user["id"], "deny": ["Open"]});
    admin.ok("set_permissions", deny).await;
    let bridge = setup.caller("outsider", "reader", &["/Root/Content/Elsewhere"]).start().await;
    let member = bridge.as_caller("member");
    assert_eq!(member.ok("install_pack", minutes()).await["version"], "1.0.0");
    member.refused("not_found", "install_pack", json!({"pack": "acme/minutes@2"})).await;
    bridge.as_caller("outsider").refused("forbidden", "search_packs", json!({})).await;
    bridge.as_caller("outsider").refused("forbidden", "install_pack", minutes()).await;
}

#[tokio::test]
async fn each_caller_has_its_own_packs_and_names_no_local_file_over_http() {
    let setup = with_packs(Backend::Embedded).caller("one", "admin", &["/Root/Content"]);
    let bridge = setup.caller("two", "reader", &["/Root/Content"]).start().await;
    let (one, two) = (bridge.as_caller("one"), bridge.as_caller("two"));
    let pack = json!({"pack": "team/style-guide"});
    two.ok("install_pack", pack.clone()).await;
    assert_eq!(one.ok("list_installed", json!({})).await, json!({"packs": []}));
    one.refused("not_found", "uninstall_pack", pack).await;
    for (caller, has_it) in [(&one, false), (&two, true)] {
        let prompts = caller.rpc("prompts/list", json!({})).await;
        let names = column(&prompts["result"]["prompts"], "name");
        assert_eq!(names.contains(&"team.style-guide.rewrite"), has_it);
    }

    for (tool, arguments) in [
        ("install_pack", json!({"pack": "team/style-guide", "target": "project"})),
        ("validate_manifest", json!({"path": "minutes"})),
        ("publish_pack", publishing(json!({}))),
    ] {
        assert!(one.refused("forbidden", tool, arguments).await.contains("stdio"));
    }
    assert!(!bridge.setup.folder().join("project").exists());
}

#[tokio::test]
async fn read_only_mode_hides_the_four_tools_that_write_and_a_reader_cannot_publish() {
    let setup = Setup::new().set("toolsets", ["packs"]);
    let hidden_by = async |flags: &[&str]| {
        let all = setup.run(&["tools", "--json"]).await.json();
        let offered = setup.run(&[&["tools", "--json"], flags].concat()).await.json();
        let mut names = column(&all, "name");
        assert_eq!(names.len(), 11);
        names.retain(|name| !column(&offered, "name").contains(name));
        names.join(" ")
    };
    assert_eq!(
        hidden_by(&["--read-only"]).await,
        "install_pack uninstall_pack update_pack publish_pack"
    );
    assert_eq!(hidden_by(&["--role", "reader"]).await, "publish_pack");
}

#[tokio::test]
async fn with_the_toolset_off_nothing_of_packs_shows_even_if_one_is_installed() {
    let setup = Setup::new();
    let install =
        ["call", "install_pack", r#"{"pack": "team/style-guide"}"#, "--toolsets", "packs"];
    setup.run(&install).await.success();
    let bridge = setup.start().await;
    bridge.refused("unknown_tool", "list_installed", json!({})).await;
    let prompts = bridge.rpc("prompts/list", json!({})).await;
    assert!(
        column(&prompts["result"]["prompts"], "name").iter().all(|it| it.ends_with("-content"))
    );
    for (method, list, key) in [
        ("resources/list", "resources", "uri"),
        ("resources/templates/list", "resourceTemplates", "uriTemplate"),
    ] {
        let answer = bridge.rpc(method, json!({})).await;
        assert!(column(&answer["result"][list], key).iter().all(|uri| uri.starts_with("cms://")));
    }
    let rewrite =
        json!({"name": "team.style-guide.rewrite", "arguments": {"audience": "a", "text": "t"}});
    let agent = json!({"uri": "agent://team/style-guide/copy-editor"});
    for (method, params) in [("prompts/get", rewrite), ("resources/read", agent)] {
        assert!(bridge.rpc(method, params).await["error"].is_object(), "{method}");
    }
    let completion = json!({"ref": {"type": "ref/prompt", "name": "install-pack-wizard"},
        "argument": {"name": "pack_name", "value": ""}});
    let answer = bridge.rpc("completion/complete", completion).await;
    assert_eq!(answer["result"]["completion"]["values"], json!([]));
}
