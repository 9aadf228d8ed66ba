//! An upload or an import that is killed, cancelled or left without an answer.

use std::process::Stdio;

use serde_json::json;

use super::{changes, tree, undo};
use crate::{
    journal::fault_proxy::{Fault, FaultProxy},
    support::{Backend, Bridge, Setup, eventually},
    tools::start_with,
};

on_both_backends!(a_killed_command_goes_on_when_it_is_run_again; live only: a_lost_answer_makes_no_twin);

const ITEMS: usize = 400;

/// Sends the signal once the command has made something below `place`.
async fn interrupt(bridge: &Bridge, line: &[&str], place: &str, signal: &str) -> Option<i32> {
    let mut child =
        bridge.setup.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("it writes", async || (count(bridge, place).await > 3).then_some(())).await;
    let kill = format!("kill -{signal} {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    child.wait().unwrap().code()
}

async fn count(bridge: &Bridge, place: &str) -> usize {
    bridge.ok("list_children", json!({"contentId": place, "limit": 1})).await["total"]
        .as_u64()
        .unwrap() as usize
}

async fn a_killed_command_goes_on_when_it_is_run_again(backend: Backend) {
    let (bridge, workspace) =
        start_with(Setup::on(backend).set("limits.late_write_seconds", 2)).await;
    let (setup, at_first) = (&bridge.setup, changes(&bridge).await);
    (0..ITEMS)
        .for_each(|n| drop(setup.write(&format!("up/{n}{}.txt", ["", "&"][n % 2]), n.to_string())));
    let rows: String = (0..ITEMS).map(|n| format!("Task {n},2027-03-01\n")).collect();
    setup.write("tasks.csv", format!("DisplayName,DueDate\n{rows}"));
    for (command, source, place) in
        [("upload", "up", &workspace.documents), ("import", "tasks.csv", &workspace.tasks)]
    {
        let line = [command, source, place, "--json"];
        interrupt(&bridge, &line, place, "KILL").await;
        assert!(count(&bridge, place).await < ITEMS);
        let preview = setup.run(&[command, source, place, "--dry-run"]).await;
        assert!(preview.failure().contains("has not finished"), "{preview:?}");
        let mut line = line.to_vec();
        if command == "import" {
            let keyed = setup.run(&[command, source, place, "--key", "DisplayName"]).await;
            assert!(keyed.failure().contains("has not finished"), "{keyed:?}");
            line.push("--skip-errors");
        }
        let change = setup.run(&line).await.json();
        assert_eq!(
            (&change["counts"]["changed"], count(&bridge, place).await),
            (&json!(ITEMS), ITEMS)
        );
        if command == "upload" {
            assert_eq!(changes(&bridge).await, at_first + 1);
            setup.run(&["download", place, "down"]).await.success();
            assert_eq!(tree(&setup.folder().join("down")), tree(&setup.folder().join("up")));
        }
        undo(&bridge, &change).await;
        assert_eq!(count(&bridge, place).await, 0);
    }
}

#[tokio::test]
async fn ctrl_c_cancels_an_upload_and_what_it_sent_is_remembered() {
    let (bridge, workspace) = start_with(Setup::new()).await;
    let (setup, place) = (&bridge.setup, &workspace.documents);
    (0..ITEMS).for_each(|n| drop(setup.write(&format!("up/{n}.txt"), n.to_string())));
    assert_eq!(interrupt(&bridge, &["upload", "up", place], place, "INT").await, Some(130));
    assert_eq!(bridge.ok("list_changes", json!({})).await["items"][0]["status"], "cancelled");
    let sent = count(&bridge, place).await;
    std::fs::remove_dir_all(setup.folder().join("up")).unwrap();
    setup.write("up/last.txt", "last");
    let output = setup.run(&["upload", "up", place, "--delete"]).await;
    assert_eq!(output.success(), format!("1 uploaded, 0 unchanged, 0 failed, {sent} trashed\n"));
}

/// A file with a cleaned name takes two writes.
async fn a_lost_answer_makes_no_twin(backend: Backend) {
    let (bridge, workspace) =
        start_with(Setup::on(backend).set("limits.late_write_seconds", 2)).await;
    let proxy = FaultProxy::start();
    let setup = bridge.setup.clone().set("sensenet.url", proxy.url());
    for (round, (write, fault)) in [0, 1]
        .into_iter()
        .flat_map(|it| [(it, Fault::AnswerDropped), (it, Fault::RequestRefused)])
        .enumerate()
    {
        let name = format!("{round}&.txt");
        setup.write(&name, "whole");
        drop(proxy.spoil(write, fault));
        setup.run(&["upload", &name, &workspace.documents]).await;
        assert!(proxy.stop() > 0);
        setup.run(&["upload", &name, &workspace.documents]).await.success();
        assert_eq!(count(&bridge, &workspace.documents).await, round + 1, "{write} {fault:?}");
        assert_eq!(
            bridge.read_text(&format!("{}/{round}-.txt", workspace.documents)).await,
            "whole"
        );
    }
}
