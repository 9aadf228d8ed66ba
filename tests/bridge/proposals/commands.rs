//! `review`, and the other commands of a caller whose writes wait.

use super::*;
use crate::sets::{appending, make_tasks, values};

on_both_backends!(an_upload_is_one_proposal);

#[tokio::test]
async fn review_lists_shows_and_decides() {
    let (bridge, workspace) = crate::tools::start(Backend::Embedded).await;
    let (setup, list) = (bridge.setup.clone().set("local.writes", "propose"), &workspace.tasks);
    assert!(setup.run(&["review"]).await.stderr.contains("No proposal"));
    make_tasks(&bridge, list, 40).await;
    let nasty = "a\u{1b}[2J\u{9b}\u{202e}\nStep 9: fake";
    let long = format!("{}{nasty}{}", "start\n".repeat(900), "end\n".repeat(900));
    let fields =
        json!({"DisplayName": nasty.replace('\n', ""), "Description": long, "Priority": "1"});
    let edit =
        batch([("update_content", json!({"contentId": format!("{list}/t0"), "fields": fields}))]);
    let edit = setup.call("apply_changes", with(edit, json!({"note": nasty}))).await.unwrap();
    let set = setup.call("change_many", appending(list)).await.unwrap();
    let (edit, set) = (text(&edit["changeId"]), text(&set["changeId"]));

    let listed = setup.run(&["review"]).await.stdout;
    assert_eq!(Vec::from_iter(listed.lines().map(|line| &line[..36])), [set, edit]);
    let whole = setup.run(&["review", "show", edit, "--all"]).await.stdout;
    assert_eq!(whole.matches("| +start\n").count(), 900, "{whole}");
    assert!(whole.contains(r#" → "Urgent""#), "{whole}");
    for shown in [&listed, &whole] {
        assert!(
            shown.contains(r"a\u{1b}[2J\u{9b}\u{202e}") && !shown.contains("\nStep 9"),
            "{shown}"
        );
        assert!(!shown.contains(|it: char| it.is_control() && it != '\n' || it == '\u{202e}'));
    }
    let short = setup.run(&["review", "show", set]).await.stdout;
    for part in ["40 to change", "40 × ", r#""Nimbus 1" → "Nimbus 1!""#, "2 of 40", "--all"] {
        assert!(short.contains(part), "{part}: {short}");
    }
    assert_eq!(
        setup.run(&["review", "show", set, "--all"]).await.stdout.matches("\nStep ").count(),
        40
    );

    for decision in ["approve", "reject"] {
        let piped = setup.run_with_input(&["review", decision, set], "y\n").await;
        assert!(piped.failure().contains("--yes"));
    }
    setup.run(&["review", "reject", edit, "--yes", "--comment", "No."]).await.success();
    assert_eq!(bridge.ok("get_change", json!({"changeId": edit})).await["comment"], "No.");
    let done = setup.run(&["review", "approve", set, "--yes", "--without", "0,2"]).await;
    assert!(done.success().contains("applied: 38 changed, 0 failed, 2 skipped"), "{done:?}");
    assert_eq!(
        values(&bridge, list, "Description").await[..3],
        ["Nimbus 0", "Nimbus 1!", "Nimbus 2"]
    );
    assert!(setup.run(&["review", "approve", set]).await.failure().contains("already"));
    assert!(setup.run(&["review", "show", "none"]).await.failure().contains("no change none"));
}

#[tokio::test]
async fn with_callers_the_command_line_decides_on_theirs_only_as_an_approver_would() {
    let team = Team::on(Backend::Embedded).await;
    let (task, setup) = (team.task("t").await, &team.bridge.setup);
    let review = async |proposal: &Value, flags: &[&str]| {
        setup
            .run(&[&["review", "approve", text(&proposal["changeId"]), "--yes"], flags].concat())
            .await
    };
    let theirs = team.agent.propose("update_content", append(&task)).await;
    assert!(review(&theirs, &[]).await.failure().contains("no change"));
    let waiting = review(&theirs, &["--role", "admin", "--writes", "propose"]).await;
    assert!(waiting.failure().contains("Your own writes need an approval"));
    assert_eq!(team.description(&task).await, "old");
    review(&theirs, &["--role", "admin"]).await.success();

    let local = setup.clone().set("local.writes", "propose");
    decided(team.lead.approve(&local.call("update_content", append(&task)).await.unwrap()).await);
    review(&local.call("update_content", append(&task)).await.unwrap(), &[]).await.success();
    assert_eq!(team.description(&task).await, "old!!!");
}

async fn an_upload_is_one_proposal(backend: Backend) {
    let (bridge, workspace) = crate::tools::start(backend).await;
    let setup = bridge.setup.clone().set("limits.batch_steps", 5);
    let mut files: Vec<_> = (0..45).map(|n| format!("a/b{}/{n}.txt", n % 2)).collect();
    files.push("top.txt".into());
    files.iter().for_each(|name| drop(setup.write(&format!("tree/{name}"), name)));
    setup.write("tree/a/large.bin", vec![7; 3 << 20]);
    let target = format!("{}/New/Deep", workspace.path);
    let upload = async |more: &[&str]| {
        setup.run(&[&["upload", "tree", &target, "--writes", "propose"], more].concat()).await
    };
    let approve = async |printed: &str| {
        let id = printed.split_once("review approve ").unwrap().1[..36].to_owned();
        setup.run(&["review", "approve", &id, "--yes"]).await.success();
    };

    assert!(upload(&["--dry-run"]).await.success().contains("47 would be proposed"));
    let first = upload(&[]).await;
    assert!(first.success().starts_with("47 proposed, 0 unchanged, 0 failed\nNothing is written"));
    assert!(!format!("{first:?}").contains("uploaded"));
    assert_eq!(bridge.ok("list_changes", json!({"status": "proposed"})).await["total"], 1);
    bridge.refused("not_found", "get_content", json!({"contentId": target})).await;
    setup.write("tree/top.txt", "edited after it was proposed");
    approve(&first.stdout).await;
    for name in &files {
        assert_eq!(bridge.read_text(&format!("{target}/{name}")).await, *name);
    }
    assert_eq!(bridge.get(&format!("/files{target}/a/large.bin")).await.body, vec![7; 3 << 20]);

    let refused = upload(&[]).await;
    assert!(refused.failure().contains("--overwrite"));
    assert_eq!(refused.stdout, "0 proposed, 46 unchanged, 1 failed\n");
    approve(upload(&["--overwrite"]).await.success()).await;
    assert_eq!(
        bridge.read_text(&format!("{target}/top.txt")).await,
        "edited after it was proposed"
    );
}

#[tokio::test]
async fn connect_and_doctor_say_that_writes_wait() {
    let setup = Setup::new().env("CMS_BRIDGE_WEBHOOKS__CHAT__URL", "http://127.0.0.1:9/token");
    let output = setup.run(&["connect", "claude-code", "--writes", "confirm"]).await;
    assert!(output.json().to_string().contains(r#""--writes","confirm""#), "{output:?}");
    assert!(output.stderr.contains("cms-bridge review") && !output.stdout.contains("/token"));
    let hint = format!("same CMS_BRIDGE_ variables: {} review", env!("CARGO_BIN_EXE_cms-bridge"));
    assert!(output.stderr.contains(&hint), "{output:?}");
    let remote = ["connect", "cursor", "--url", "http://127.0.0.1:9", "--writes", "propose"];
    assert!(setup.run(&remote).await.failure().contains("--writes cannot be set"));

    let alone =
        Setup::new().caller("agent", "editor", &ROOTS).set("callers.agent.writes", "propose");
    let report = alone.run(&["doctor"]).await.stdout;
    assert!(
        report.contains("wait for an approval") && report.contains("no named caller can approve")
    );
    assert!(!with_team(Setup::new()).run(&["doctor"]).await.success().contains("no named caller"));
}
