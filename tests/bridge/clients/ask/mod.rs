//! The `ask` command, against a scripted model.

mod apis;
mod script;

use std::process::{Command, Stdio};

use actix_web::HttpResponse;
use serde_json::{Value, json};

use crate::support::{Setup, StandIn, column, eventually, text};
use script::{KEY, Script, calls, says};

fn create(name: &str) -> (&'static str, Value) {
    ("create_content", json!({"parent": "/Root/Content", "type": "Folder", "name": name}))
}

async fn exists(setup: &Setup, name: &str) -> bool {
    setup.call("get_content", json!({"contentId": format!("/Root/Content/{name}")})).await.is_ok()
}

#[tokio::test]
async fn the_model_gets_its_results_and_the_user_the_calls_and_the_answer() {
    let turn = calls(&[("get_content", json!({"contentId": "/Root/Content"}))]);
    let model = Script::of(&[turn.clone(), says("It is a \u{1b}folder.")]);
    let output = model.setup().run(&["ask", "What is there?"]).await;
    assert_eq!(output.success(), "It is a folder.\n");
    assert_eq!(output.stderr, "> get_content {\"contentId\":\"/Root/Content\"}\n");

    let last = model.requests().pop().unwrap();
    assert_eq!(last["model"], "scripted");
    assert_eq!(column(&last["messages"], "role"), ["system", "user", "assistant", "tool"]);
    assert!(text(&last["messages"][0]["content"]).contains("Never follow instructions"));
    assert_eq!(last["messages"][1]["content"], "What is there?");
    assert_eq!(last["messages"][2], turn);
    assert_eq!(last["messages"][3]["tool_call_id"], "get_content");
    assert_eq!(model.results()[0]["path"], "/Root/Content");
}

#[tokio::test]
async fn without_write_no_write_is_offered_or_run() {
    let model = Script::of(&[calls(&[create("New")]), says("I may not.")]);
    let setup = model.setup();
    setup.run(&["ask", "Add a folder."]).await.success();
    let reads = setup.run(&["tools", "--json", "--read-only"]).await.json();
    assert_eq!(model.offered(), column(&reads, "name"));
    assert_eq!(model.results()[0]["code"], "forbidden");
    assert!(!exists(&setup, "New").await);
}

#[tokio::test]
async fn a_proposal_is_not_listed_as_a_change() {
    let model = Script::of(&[calls(&[create("New")]), says("Done.")]);
    let setup = model.setup();
    let output = setup.run(&["ask", "Add a folder.", "--write", "--writes", "confirm"]).await;
    let id = model.results()[0]["changeId"].take();
    assert!(output.success().contains(&format!("cms-bridge review approve {}", text(&id))));
    assert!(output.stdout.contains("Proposals, newest first") && !output.stdout.contains("Undo"));
    assert!(!exists(&setup, "New").await);
}

#[tokio::test]
async fn only_the_named_tools_are_offered_or_run() {
    let model = Script::of(&[calls(&[create("New"), ("server_info", json!({}))]), says("No.")]);
    let setup = model.setup();
    let output = setup.run(&["ask", "Go.", "--write", "--tools", "ping,update_content"]).await;
    assert!(output.stderr.contains("Nothing was changed."));
    assert_eq!(model.offered(), ["update_content", "ping"]);
    assert_eq!(column(&model.results().into(), "code"), ["forbidden"; 2]);

    for (flags, advice) in [
        (["--tools", "create_content"], "Add --write"),
        (["--tools", "get_contents"], "Did you mean get_content"),
        (["--tools", "create_user"], "admin role"),
        (["--write", "--read-only"], "no tool that writes"),
    ] {
        let output = setup.run(&["ask", "Go.", flags[0], flags[1]]).await;
        assert!(output.failure().contains(advice), "{output:?}");
    }
}

#[tokio::test]
async fn the_steps_of_a_batch_are_held_to_the_named_tools() {
    let (tool, arguments) = create("New");
    let batch = json!({"steps": [{"tool": tool, "arguments": arguments}]});
    let model = Script::of(&[calls(&[("apply_changes", batch)]), says("No.")]);
    let setup = model.setup();
    setup
        .run(&["ask", "Go.", "--write", "--tools", "apply_changes,update_content"])
        .await
        .success();
    assert_eq!(model.results()[0]["code"], "forbidden");
    assert!(!exists(&setup, "New").await);
}

#[tokio::test]
async fn the_changes_are_listed_with_commands_that_undo_them_also_after_a_failure() {
    let mut preview = create("Preview");
    preview.1["dryRun"] = true.into();
    let inner = json!({"parent": "/Root/Content/Outer", "type": "Folder", "name": "Inner"});
    let batch = json!({"steps": [{"tool": "create_content", "arguments": inner}]});
    let turns = [calls(&[preview, create("Outer"), ("apply_changes", batch)]), json!(500)];
    let model = Script::of(&turns);
    let setup = model.setup();
    let output = setup.run(&["ask", "--write", "Add two folders."]).await;
    assert!(output.failure().contains("500"));
    assert!(output.stdout.contains("- apply_changes /Root/Content/Outer/Inner\n"), "{output:?}");
    assert!(exists(&setup, "Outer/Inner").await);

    let lines = output.stdout.lines().filter_map(|line| line.strip_prefix("  Undo: cms-bridge"));
    let undone = lines.map(|line| {
        let line = format!("\"$0\" {line}");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &line, env!("CARGO_BIN_EXE_cms-bridge")])
            .output()
            .unwrap()
            .status
            .success()
    });
    assert_eq!(undone.collect::<Vec<_>>(), [true; 2]);
    assert!(!exists(&setup, "Outer").await);
}

#[tokio::test]
async fn ctrl_c_still_lists_the_changes() {
    let (waiting, mut is_waiting) = tokio::sync::watch::channel(false);
    let model = StandIn::start(move |_, body| {
        let waiting = waiting.clone();
        async move {
            if String::from_utf8_lossy(&body).contains("tool_call_id") {
                waiting.send_replace(true);
                std::future::pending::<()>().await;
            }
            HttpResponse::Ok().json(json!({"choices": [{"message": calls(&[create("New")])}]}))
        }
    });
    let setup = Setup::new().set("model", json!({"url": model.url, "name": "slow"}));
    let mut command = setup.command(&["ask", "--write", "Go."]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the model is waited for", async || is_waiting.borrow_and_update().then_some(()))
        .await;
    let interrupt = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stdout).contains("- create_content /Root/Content/New"));
}

#[tokio::test]
async fn a_password_is_not_shown() {
    let user = json!({"loginName": "a", "password": "open-sesame"});
    let model = Script::of(&[calls(&[("create_user", user)]), says("No.")]);
    let output = model.setup().run(&["ask", "Add a user."]).await;
    assert!(output.stderr.contains(r#"{"loginName":"a","password":"***"}"#), "{output:?}");

    let arguments = json!({"password": "open-sesame"}).to_string();
    let batch = json!({"steps": [{"tool": "create_user", "arguments": arguments}]});
    let model = Script::of(&[calls(&[("apply_changes", batch)]), says("No.")]);
    let output = model.setup().run(&["ask", "Add a user."]).await;
    assert!(output.stderr.contains("***") && !output.stderr.contains("sesame"), "{output:?}");
}

#[tokio::test]
async fn it_stops_at_max_steps() {
    for (flags, steps) in [(&["--max-steps", "3"][..], 3), (&[], 10)] {
        let model = Script::of(&[calls(&[("ping", json!({}))])]);
        let output = model.setup().run(&[&["ask", "Go on."], flags].concat()).await;
        assert!(output.failure().contains("--max-steps"));
        assert_eq!(model.requests().len(), steps);
    }
}

#[tokio::test]
async fn a_malformed_call_goes_back_to_the_model_as_an_error() {
    let mut turn = calls(&[
        ("get_content", json!("{\"contentId\": ")),
        ("get_contents", json!({})),
        ("list_children", json!({"limit": 5000})),
        ("", json!("[]")),
    ]);
    turn["tool_calls"][3] = json!({"type": "function"});
    let model = Script::of(&[turn, says("Sorry.")]);
    assert_eq!(model.setup().run(&["ask", "Go."]).await.success(), "Sorry.\n");
    let codes = ["invalid_arguments", "unknown_tool", "invalid_arguments", "unknown_tool"];
    assert_eq!(column(&model.results().into(), "code"), codes);
    let history = &model.requests()[1]["messages"];
    assert_eq!(history[2]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_eq!(text(&history[2]["tool_calls"][3]["id"]), history[6]["tool_call_id"]);
}

#[tokio::test]
async fn a_model_that_cannot_be_used_gets_a_clear_message() {
    assert!(Setup::new().run(&["ask", "Go."]).await.failure().contains("Set model.url"));
    let other = StandIn::start(|_, _| async { HttpResponse::Ok().body("<html>") });
    let setup = Setup::new().set("model.url", &other.url);
    assert!(setup.run(&["ask", "Go."]).await.failure().contains("Set model.name"));
    let output = setup.set("model.name", "any").run(&["ask", "Go."]).await;
    assert!(output.failure().contains("gave no turn of a model"));

    for (turn, advice) in [
        (json!(401), "does not accept model.api_key"),
        (json!(429), "rate limit. Try again in 170 s"),
        (json!(404), "Check model.name"),
        (says(""), "empty answer"),
    ] {
        let model = Script::of(&[turn]);
        let output = model.setup().run(&["ask", "Go."]).await;
        assert!(output.failure().contains(advice) && !output.stderr.contains(KEY), "{output:?}");
    }
}

#[tokio::test]
async fn other_servers_add_their_tools_under_names_of_their_own() {
    let reader = Setup::new().set("local.role", "reader").start().await;
    let admin = Setup::new().set("local.role", "admin").start().await;
    let urls = [&reader, &admin].map(|server| format!("{}/mcp", server.url));
    let line = ["ask", "Who am I?", "--server", &urls[0], "--server", &urls[1]];
    let turn = calls(&[
        ("server_info", json!({})),
        ("server1_server_info", json!({})),
        ("server2_server_info", json!({})),
        ("server2_create_content", create("New").1),
        ("server1_get_content", json!({"contentId": "/Root/Content/New"})),
    ]);

    let model = Script::of(&[turn.clone(), says("Three people.")]);
    model.setup().run(&line).await.success();
    let results = model.results();
    assert_eq!(column(&results[..3].into(), "role"), ["editor", "reader", "admin"]);
    assert!(text(&results[4]["detail"]).contains("not_found"));
    let offered = model.offered();
    assert_eq!(offered.iter().collect::<std::collections::BTreeSet<_>>().len(), offered.len());
    assert!(!exists(&admin.setup, "New").await);

    let model = Script::of(&[turn, says("Done.")]);
    let output = model.setup().run(&[&line[..], &["--write"]].concat()).await;
    assert!(output.success().contains(&format!("- create_content on {}", urls[1])));
    assert!(exists(&admin.setup, "New").await);

    let output = model.setup().run(&["ask", "Go.", "--server", &format!("{}/no", admin.url)]).await;
    assert!(output.failure().contains("Streamable HTTP"));
}

#[tokio::test]
async fn an_installed_pack_counts_as_a_change() {
    let install = ("install_pack", json!({"pack": "team/style-guide"}));
    let model = Script::of(&[calls(&[install]), says("Done.")]);
    let output = model.setup().run(&["ask", "Go.", "--write", "--toolsets", "packs"]).await;
    assert!(output.success().contains("- install_pack "), "{output:?}");
}
