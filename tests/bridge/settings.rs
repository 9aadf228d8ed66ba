//! Where settings come from, and what is said about wrong ones.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use actix_web::HttpResponse;
use serde_json::json;
use tokio::sync::mpsc;

use crate::support::{Setup, StandIn, column};

const SECRET: &str = "hush4815162342";

async fn offered(setup: &Setup, flags: &[&str]) -> Vec<String> {
    let tools = setup.run(&[&["tools", "--json"], flags].concat()).await.json();
    column(&tools, "name").into_iter().map(String::from).collect()
}

/// The error for a settings file, which must not show the secret.
async fn complaint(name: &str, content: &str) -> String {
    let setup = Setup::new();
    setup.write(name, content);
    let output = setup.run(&["--config", name, "tools"]).await;
    let doctor = setup.run(&["--config", name, "doctor"]).await;
    doctor.failure();
    assert!(!format!("{output:?}{doctor:?}").contains(SECRET), "{output:?}");
    output.failure().to_owned()
}

#[tokio::test]
async fn the_environment_wins_over_the_file_and_flags_win_over_both() {
    let setup =
        Setup::new().settings("toolsets = ['docs', 'users', 'changes']\nlocal.role = 'admin'");
    assert!(offered(&setup, &[]).await.contains(&"create_user".into()));
    let setup = setup.env("CMS_BRIDGE_TOOLSETS", "changes").env("CMS_BRIDGE_LOCAL__ROLE", "reader");
    assert_eq!(offered(&setup, &[]).await, [""; 0]);
    let changes = ["apply_changes", "cancel_change", "get_change", "list_changes", "undo_change"];
    assert_eq!(offered(&setup, &["--role", "editor"]).await, changes);
    let setup = setup.env("CMS_BRIDGE_READ_ONLY", "true");
    assert_eq!(offered(&setup, &["--role", "admin"]).await, ["get_change", "list_changes"]);
}

#[tokio::test]
async fn a_list_in_the_environment_has_commas_or_is_json() {
    for roots in ["/Root/Content, /Root/IMS", r#"["/Root/Content", "/Root/IMS"]"#] {
        let setup = Setup::new().env("CMS_BRIDGE_LOCAL__ROOTS", roots);
        let page = setup.call("list_children", json!({})).await.unwrap();
        let mut paths = column(&page["items"], "path");
        paths.sort();
        assert_eq!(paths, ["/Root/Content", "/Root/IMS"]);
    }
}

#[tokio::test]
async fn the_blank_fields_of_a_form_can_be_skipped_but_a_key_needs_its_address() {
    let form =
        Setup::new().env("CMS_BRIDGE_WORDPRESS__URL", " ").env("CMS_BRIDGE_SENSENET__URL", "");
    assert!(form.run(&["tools"]).await.failure().contains("it is empty"));
    let printed = form.run(&["connect", "cursor", "--skip-empty-variables"]).await.json();
    assert!(!printed.to_string().contains("__URL"), "{printed}");

    let with_key = form.env("CMS_BRIDGE_WORDPRESS__API_KEY", "me:password");
    let refusal = with_key.run(&["tools", "--skip-empty-variables"]).await;
    assert!(refusal.failure().contains("wordpress.url: there is a key but no address"));
}

#[tokio::test]
async fn an_unknown_key_is_named_wherever_it_comes_from() {
    let files = [
        ("a.toml", "[server]\nprot = 1", "server.prot. Did you mean port?"),
        ("a.yaml", "callers:\n  site:\n    tokn: x", "callers.site.tokn. Did you mean token?"),
        ("a.json", r#"{"readonly": true}"#, "readonly. Did you mean read_only?"),
    ];
    for (name, content, expected) in files {
        let said = complaint(name, content).await;
        assert!(said.contains(expected), "{said}");
    }
    for name in ["CMS_BRIDGE_SERVER__PROT", "CMS_BRIDGE_SERVER_PORT", "CMS_BRIDGE_SENSNET__API_KEY"]
    {
        let output = Setup::new().env(name, SECRET).run(&["tools"]).await;
        assert!(output.failure().contains(name) && !output.stderr.contains(SECRET), "{output:?}");
    }
}

#[tokio::test]
async fn a_wrong_value_is_refused_by_its_key_and_never_shown() {
    let cases = [
        ("server.port = 'SECRET'", "server.port: expected an integer"),
        ("server.port = 70000", "server.port"),
        ("server.port = 80.5", "server.port"),
        ("journal.retention_days = 'off'", "journal.retention_days: expected an integer"),
        ("journal.retention_days = 0", "journal.retention_days: expected 1 or more"),
        ("limits.late_write_seconds = 0", "limits.late_write_seconds: expected 1 or more"),
        ("limits.calls_per_second = true", "limits.calls_per_second: expected an integer"),
        ("limits.body_bytes = '16 MiB'", "limits.body_bytes"),
        ("limits.cms_connections = 0", "limits.cms_connections: expected 1 or more"),
        ("local.role = 'boss'", "reader"),
        ("local.roots = []", "local.roots"),
        ("local.roots = ['Content']", "starts with /Root"),
        ("server.allowed_origins = ['*']", "server.allowed_origins"),
        ("callers.site = 'SECRET'", "callers.site: expected a section"),
        ("callers.site.api_key = ''", "callers.site.api_key: it is empty"),
        ("callers.site.token = ['SECRET']", "callers.site.token"),
        ("callers.Local.token = 'SECRET'", "[local]"),
        ("callers.a.token = 'SECRET'\ncallers.b.token = 'SECRET'", "same token"),
        ("callers.a.subject = 's'", "oauth.issuer"),
        ("oauth.issuer = 'http://login.example.com'", "https"),
        ("journal.url = 'mysql://u:SECRET@db/x'", "postgres://"),
        ("sensenet.url = 'https://u:SECRET@cms.example.com'", "sensenet.url"),
        ("sensenet.url = 'https://cms.example.com?apikey=SECRET'", "sensenet.url"),
        ("sensenet.url = 'https://cms.example.com'\nlocal.user = 'x'", "local.user"),
    ];
    for (content, expected) in cases {
        let said = complaint("a.toml", &content.replace("SECRET", SECRET)).await;
        assert!(said.contains(expected), "{content}: {said}");
    }
}

#[tokio::test]
async fn a_syntax_error_gives_its_line_and_not_the_secret_on_it() {
    let files = [
        ("a.toml", "[sensenet]\napi_key = SECRET"),
        ("a.toml", "[sensenet]\napi_key = \"SECRET"),
        ("a.json", "{\"SenseNet\": {\n\"ApiKey\": SECRET}}"),
        ("a.yaml", "sensenet:\n  api_key: SECRET: x"),
    ];
    for (name, content) in files {
        let said = complaint(name, &content.replace("SECRET", SECRET)).await;
        assert!(said.contains(name) && said.contains("line 2"), "{said}");
    }
    complaint("a.yaml", &format!("sensenet: {{api_key:{SECRET}}}")).await;
}

#[tokio::test]
async fn tokens_that_look_like_numbers_stay_as_typed_and_names_match_the_environment() {
    let setup = Setup::new()
        .env("CMS_BRIDGE_CALLERS__WEB_SITE__TOKEN", "00120")
        .env("CMS_BRIDGE_CALLERS__BOT__TOKEN", "1.50");
    let file = "callers:\n  Web-Site: {role: editor, user: admin}\n  bot: {user: admin}\n  \
                a: {token: 007, user: admin}\n  b: {token: 1e5, user: admin}\n";
    setup.write("a.yml", file);
    let bridge = setup.start_with(&["--config", "a.yml", "--port", "0"]).await;
    for (token, name) in [("00120", "Web-Site"), ("1.50", "bot"), ("007", "a"), ("1e5", "b")] {
        let info = bridge.with_token(token).ok("server_info", json!({})).await;
        assert!(info.to_string().contains(&format!("\"{name}\"")), "{info}");
    }
    bridge.with_token("7").refused("unauthenticated", "ping", json!({})).await;
}

#[tokio::test]
async fn the_appsettings_of_sensorybridge_work_as_they_are() {
    let (seen, mut requests) = mpsc::unbounded_channel();
    let cms = StandIn::start(move |request, _| {
        let key = request.headers().get("apikey").map(|key| key.as_bytes().to_vec());
        seen.send((request.path().to_owned(), key)).ok();
        async { HttpResponse::NotFound().finish() }
    });
    let file = r#"{
      // As ASP.NET allows: comments, and a comma at the end.
      "Logging": {"LogLevel": {"Default": "Information", "Microsoft.AspNetCore": "Warning"}},
      "Kestrel": {"Endpoints": {"Http": {"Url": "http://*:5000"}}}, /* not ours */
      "SenseNet": {"ServiceUrl": "URL/odata.svc/", "ApiKey": "0123",},
      "AllowedHosts": "*"
    }"#;
    let setup = Setup::new();
    setup.write(
        "appsettings.json",
        format!("\u{feff}{file}").replace("URL", &cms.url).replace('\n', "\r\n"),
    );
    setup.run(&["--config", "appsettings.json", "call", "server_info"]).await;
    let (path, key) = requests.try_recv().unwrap();
    assert_eq!((path.matches("/odata.svc/").count(), key), (1, Some(b"0123".to_vec())), "{path}");
}

#[tokio::test]
async fn data_is_kept_in_a_private_folder_that_is_never_the_working_directory() {
    let setup = Setup::new();
    setup.write("empty.toml", "");
    setup.write("etc/own.toml", "data_dir = 'state'");
    let usual =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    for (file, folder) in
        [("empty.toml", &*format!("{usual}/cms-bridge")), ("etc/own.toml", "etc/state")]
    {
        setup.run(&["--config", file, "call", "list_children"]).await.success();
        let folder = setup.folder().join(folder);
        assert!(folder.join("repository.db").exists());
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[tokio::test]
async fn each_example_loads() {
    let examples = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../config")).unwrap();
    let examples = examples.map(|entry| entry.unwrap().path());
    let examples: Vec<_> = examples.filter(|file| !file.ends_with("types.toml")).collect();
    assert!(examples.len() >= 4);
    for file in examples {
        let tools = offered(&Setup::new(), &["--config", file.to_str().unwrap()]).await;
        assert!(tools.contains(&"get_content".into()), "{file:?}");
    }
}

#[tokio::test]
async fn a_yaml_section_may_be_empty_but_a_setting_may_not() {
    let setup = Setup::new();
    let file = setup.write("a.yaml", "server:\n  # port: 9000\nlocal:\n  role: reader\n");
    let output = setup.run(&["call", "server_info", "--config", file.to_str().unwrap()]).await;
    assert_eq!(output.json()["role"], "reader");
    assert!(complaint("a.yaml", "read_only:\n").await.contains("read_only"));
    assert!(complaint("a.yaml", "sensnet:\n").await.contains("Did you mean sensenet?"));
    let file = setup.write("a.json", r#"{"server": {"workers": null}}"#);
    setup.run(&["tools", "--config", file.to_str().unwrap()]).await.success();
}

#[tokio::test]
async fn a_section_of_the_wrong_shape_is_refused_though_a_later_layer_fills_it() {
    let files = [
        ("a.yaml", "sensenet:\n  url:http://127.0.0.1:9\n", "sensenet"),
        ("a.yaml", "sensenet:\n  - url: http://127.0.0.1:9\n", "sensenet"),
        ("a.toml", "sensenet = 'http://127.0.0.1:9'", "sensenet"),
        ("a.toml", "[[sensenet]]\nurl = 'http://127.0.0.1:9'", "sensenet"),
        ("a.json", r#"{"sensenet": ["http://127.0.0.1:9"]}"#, "sensenet"),
        ("a.json", r#"{"sensenet": null}"#, "sensenet"),
        ("a.yaml", "local:\n  roots:/Root/Content/Public\n", "local"),
        ("a.yaml", "callers:\n  site:\n    roots:/Root/Content/Public\n", "callers.site"),
        ("a.toml", "callers.site = []", "callers.site"),
    ];
    let setup = Setup::new()
        .env("CMS_BRIDGE_SENSENET__API_KEY", SECRET)
        .env("CMS_BRIDGE_CALLERS__SITE__TOKEN", SECRET);
    for (name, content, section) in files {
        setup.write(name, content);
        let output = setup.run(&["--config", name, "--role", "editor", "tools"]).await;
        assert!(
            output.failure().contains(&format!("{section}: expected")),
            "{content}: {output:?}"
        );
    }
    let output = setup.env("CMS_BRIDGE_SENSENET", "http://127.0.0.1:9").run(&["tools"]).await;
    assert!(output.failure().contains("both as one value and as a section"), "{output:?}");
    let setup = Setup::new().env("CMS_BRIDGE_LOCAL", "reader");
    assert!(setup.run(&["--role", "admin", "tools"]).await.failure().contains("CMS_BRIDGE_LOCAL"));
    let setup = Setup::new().env("CMS_BRIDGE_READ_ONLY", "");
    assert!(setup.run(&["tools"]).await.failure().contains("CMS_BRIDGE_READ_ONLY"));
}
