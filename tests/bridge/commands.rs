//! `tools`, `call`, `doctor` and `completions`.

use serde_json::json;

use crate::support::{Backend, Link, Proxy, Setup, column, text};

on_both_backends!(doctor_checks_each_caller_and_each_root; live only: doctor_finds_a_wrong_key);

#[tokio::test]
async fn tools_lists_what_the_route_lists_and_touches_no_disk() {
    let setup = Setup::new();
    let listed = setup.run(&["tools", "--json"]).await.json();
    let table = setup.run(&["tools"]).await;
    let names: Vec<_> = table.success().lines().filter_map(|row| row.split(' ').next()).collect();
    assert_eq!(names, column(&listed, "name"));
    assert!(!setup.data_dir().exists());
    assert_eq!(setup.start().await.get("/mcp/tools").await.json(), listed);
}

#[tokio::test]
async fn flags_work_before_and_after_the_command() {
    let setup = Setup::new();
    for flags in [&["--role", "reader"][..], &["--read-only"], &["--toolsets", "docs,versions"]] {
        let before = setup.run(&[flags, &["tools", "--json"]].concat()).await.json();
        assert_eq!(setup.run(&[&["tools", "--json"], flags].concat()).await.json(), before);
        let names = column(&before, "name");
        assert!(names.contains(&"ping") && !names.contains(&"update_content"), "{flags:?}");
    }
}

#[tokio::test]
async fn call_takes_its_arguments_inline_from_a_file_or_from_input() {
    let setup = Setup::new();
    let arguments = r#"{"contentId": "/Root/Content"}"#;
    setup.write("bom.json", format!("\u{feff}{arguments}\r\n"));
    let wide = format!("\u{feff}{arguments}");
    setup.write("wide.json", wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for given in [arguments, "@bom.json", "@wide.json", "-"] {
        let output = setup.run_with_input(&["call", "get_content", given], arguments).await;
        assert_eq!(output.json()["path"], "/Root/Content", "{given}");
        assert_eq!(output.stderr, "");
    }
    assert_eq!(setup.run(&["call", "list_children"]).await.json()["total"], 1);
}

#[tokio::test]
async fn a_call_that_fails_prints_only_its_problem_on_standard_error() {
    let setup = Setup::new();
    let cases = [
        (["call", "get_content", r#"{"contentId": 999999}"#], "not_found", "999999"),
        (["call", "get_content", "{oops"], "invalid_arguments", "JSON"),
        (["call", "get_content", "@missing.json"], "invalid_arguments", "missing.json"),
        (["call", "get_contents", "{}"], "unknown_tool", "get_content"),
        (["call", "delete_content", "--read-only"], "forbidden", "read-only"),
    ];
    for (arguments, code, hint) in cases {
        let output = setup.run(&arguments).await;
        assert_eq!((text(&output.problem()["code"]), output.stdout.as_str()), (code, ""));
        assert!(output.stderr.contains(hint), "{output:?}");
    }
}

#[tokio::test]
async fn a_batch_with_failed_steps_prints_their_count_and_exits_with_1() {
    let setup = Setup::new();
    for (names, failed) in [(["A", "B"], 0), (["A", "C"], 1), (["B", "C"], 2)] {
        let steps = names.map(|name| {
            let arguments = json!({"parent": "/Root/Content", "type": "Folder", "name": name});
            json!({"tool": "create_content", "arguments": arguments})
        });
        let batch = json!({"steps": steps, "atomic": false}).to_string();
        let output = setup.run(&["call", "apply_changes", &batch]).await;
        let result: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!((&result["failed"], output.code), (&json!(failed), Some(failed.min(1))));
    }
}

async fn doctor_checks_each_caller_and_each_root(backend: Backend) {
    let setup = Setup::on(backend).caller("site", "reader", &["/Root/Content"]);
    let well = setup.run(&["doctor", "--toolsets", "docs"]).await;
    assert!(well.success().contains("ok    callers.site.roots: /Root/Content"), "{well:?}");

    let ill = setup.caller("lost", "reader", &["/Root/Content/Nowhere"]).run(&["doctor"]).await;
    ill.failure();
    let failed: Vec<_> = ill.stdout.lines().filter(|line| line.starts_with("FAIL")).collect();
    assert_eq!(failed.len(), 1, "{ill:?}");
    assert!(failed[0].contains("callers.lost.roots: /Root/Content/Nowhere is missing"));
    assert!(!format!("{well:?}{ill:?}").contains("secret-token"));
}

async fn doctor_finds_a_wrong_key(backend: Backend) {
    let setup = Setup::on(backend).caller("site", "reader", &["/Root/Content"]);
    let output = setup.set("callers.site.api_key", "not-a-real-key").run(&["doctor"]).await;
    output.failure();
    assert!(
        output.stdout.contains("ok    local:") && output.stdout.contains("FAIL  callers.site:")
    );
    assert!(!format!("{output:?}").contains("not-a-real-key"));
}

#[tokio::test]
async fn doctor_names_the_setting_for_a_cms_that_is_down() {
    let cms = Proxy::to("http://unused");
    cms.set(Link::Down).await;
    let setup = Setup::new().set("sensenet.url", &cms.url).set("sensenet.api_key", "hush-hush");
    let output = setup.run(&["doctor"]).await;
    output.failure();
    assert!(output.stdout.contains("FAIL  CMS") && output.stdout.contains("sensenet.url"));
    assert!(!format!("{output:?}").contains("hush-hush"));
}

#[tokio::test]
async fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Setup::new().run(&["completions", shell]).await;
        assert!(script.success().contains("doctor") && script.stdout.contains("read-only"));
    }
}

#[tokio::test]
async fn a_port_that_is_taken_is_named_with_the_way_out() {
    let bridge = Setup::new().start().await;
    let port = bridge.url.rsplit(':').next().unwrap();
    let second = bridge.setup.run(&["--port", port]).await;
    assert!(second.failure().contains(port) && second.stderr.contains("--port"), "{second:?}");
    bridge.ok("ping", json!({})).await;
}
