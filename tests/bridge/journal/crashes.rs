//! Every write, killed at each of its steps in turn: afterwards all of it stands, or none.

use std::{process::Stdio, time::Duration};

use futures::StreamExt;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::{
    fault_proxy::{Fault, FaultProxy},
    outsider::{ACTS, Outsider},
    scene::{Picture, Scene, assert_same},
    writes::{ROWS, Row, arguments, rehearse},
};
use crate::support::{Backend, Setup, eventually, text};

/// Runs a tool in a process of its own, and kills that when `moment` comes. False if it ended first.
async fn killed_at(
    scene: &Scene,
    tool: &str,
    arguments: &Value,
    moment: impl Future<Output = ()>,
) -> bool {
    let file = format!("@{}", scene.setup.write("arguments.json", arguments.to_string()).display());
    let mut child =
        scene.setup.command(&["call", tool, &file]).stdout(Stdio::null()).spawn().unwrap();
    let was_killed = tokio::select! {
        () = moment => true,
        status = eventually("the call ends", async || child.try_wait().unwrap()) => !status.success(),
    };
    child.kill().and_then(|()| child.wait()).unwrap();
    was_killed
}

/// Checks what the next process makes of it, and brings the scene back to `before`.
async fn check_recovery(
    scene: &Scene,
    earlier: &Value,
    (before, after): &(Picture, Picture),
    when: &str,
) {
    let change = scene.settled_change().await;
    let status = if change["changeId"] == earlier["changeId"] {
        "unrecorded"
    } else {
        text(&change["status"])
    };
    let when = format!("{when}, which is {status}");
    // That keys were revoked cannot be read back, so that step alone can stay unknown.
    let may_be_unknown = change["tool"] == "update_user";
    assert!(
        matches!(status, "applied" | "rolled_back" | "unrecorded")
            || (status == "unknown" && may_be_unknown),
        "{when}"
    );
    assert_same(&scene.picture().await, if status == "applied" { after } else { before }, &when);
    if status == "applied" {
        scene.undo(&change).await;
    }
}

pub fn open(scene: &Scene, file: &str) -> Connection {
    Connection::open(scene.setup.data_dir().join(file)).unwrap()
}

/// Makes the journal hang in its `nth` durable commit from now, which is after the op before it.
fn hang_at_commit(journal: &Connection, nth: usize) {
    let trap = format!(
        "CREATE TABLE countdown AS SELECT {nth} AS commits;
         CREATE TRIGGER hang AFTER UPDATE OF touched_at ON changes WHEN OLD.status = 'pending' BEGIN
             UPDATE countdown SET commits = commits - 1;
             SELECT (WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless)
                     SELECT COUNT(*) FROM endless) FROM countdown WHERE commits = 0;
         END"
    );
    journal.execute_batch(&trap).unwrap();
}

async fn hangs(journal: Connection) {
    journal.busy_timeout(Duration::ZERO).unwrap();
    let mut busy_in_a_row = 0;
    while busy_in_a_row < 15 {
        tokio::time::sleep(Duration::from_millis(20)).await;
        let is_last: bool = journal
            .query_row("SELECT commits = 1 FROM countdown", [], |row| row.get(0))
            .unwrap_or(false);
        let is_busy = is_last && journal.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_err();
        busy_in_a_row = if is_busy { busy_in_a_row + 1 } else { 0 };
    }
}

async fn kill_on_the_embedded_repository(row: Row) {
    let scene = Scene::build(Setup::new()).await;
    let pictures = rehearse(&scene, row).await;
    // The first commit comes before anything is sent.
    for commit in 2.. {
        let (arguments, earlier) = (arguments(&scene, row).await, scene.last_change().await);
        let journal = open(&scene, "journal.db");
        hang_at_commit(&journal, commit);
        let was_killed =
            killed_at(&scene, row.0, &arguments, hangs(open(&scene, "journal.db"))).await;
        journal.execute_batch("DROP TRIGGER hang; DROP TABLE countdown").unwrap();
        check_recovery(&scene, &earlier, &pictures, &format!("{row:?} killed in commit {commit}"))
            .await;
        if !was_killed {
            return assert!(commit > 2, "{row:?} was never killed");
        }
    }
}

#[tokio::test]
async fn a_write_that_is_killed_after_any_of_its_steps_stands_whole_or_not_at_all() {
    futures::stream::iter(ROWS).for_each_concurrent(4, kill_on_the_embedded_repository).await;
}

#[tokio::test]
async fn recovery_frees_the_key_and_never_overwrites_a_later_edit() {
    let scene = Scene::build(Setup::new()).await;
    let [first, second] = ["t1", "t2"].map(|name| format!("{}/{name}", scene.workspace.tasks));
    let edit = |item: &str, note: &str| json!({"contentId": item, "fields": {"Description": note}});
    let step =
        |item: &str, note: &str| json!({"tool": "update_content", "arguments": edit(item, note)});
    let batch = json!({"steps": [step(&first, "a"), step(&second, "a"), step(&second, "b"), step(&second, "c")], "idempotencyKey": "k"});
    let kill_before_the_last_step = async || {
        let journal = open(&scene, "journal.db");
        hang_at_commit(&journal, 3);
        assert!(
            killed_at(&scene, "apply_changes", &batch, hangs(open(&scene, "journal.db"))).await
        );
        journal.execute_batch("DROP TRIGGER hang; DROP TABLE countdown").unwrap();
    };
    kill_before_the_last_step().await;
    assert_eq!(scene.last_change().await["status"], "rolled_back");

    kill_before_the_last_step().await;
    Outsider::of(&scene).await.call("update_content", edit(&first, "later")).await.unwrap();

    assert_eq!(scene.last_change().await["status"], "partial");
    assert_eq!(scene.observer.item(&first).await["fields"]["Description"], "later");
    assert_eq!(scene.observer.item(&second).await["fields"].get("Description"), None);
    let retry = scene.setup.call("apply_changes", batch).await.unwrap_err();
    assert_eq!(
        (text(&retry["code"]), text(&retry["standing"][0]["path"])),
        ("partially_applied", first.as_str())
    );
}

/// The write is the first step of a batch, which is killed before its last, so all must be rolled back.
#[tokio::test]
async fn recovery_leaves_what_someone_else_did_after_the_crash() {
    let is_step = |row: &Row| {
        !matches!(row.0, "apply_changes" | "undo_change" | "publish_pack")
            && !row.1.contains("chunks")
    };
    let try_row = async |(index, row): (usize, Row)| {
        let scene = Scene::build(Setup::new()).await;
        let (mut outsider, before) = (Outsider::of(&scene).await, scene.picture().await);
        let item = format!("{}/Versioned", scene.workspace.path);
        let edit = |index| json!({"tool": "update_content", "arguments": {"contentId": item, "fields": {"Index": index}}});
        let first = json!({"tool": row.0, "arguments": arguments(&scene, row).await});
        let batch = json!({"steps": [first, edit(1), edit(2), edit(3), edit(4), edit(5)]});
        let journal = open(&scene, "journal.db");
        hang_at_commit(&journal, 4);
        assert!(
            killed_at(&scene, "apply_changes", &batch, hangs(open(&scene, "journal.db"))).await
        );
        journal.execute_batch("DROP TRIGGER hang; DROP TABLE countdown").unwrap();
        let paths = super::scene::differing(&before, &scene.picture().await);
        for (turn, path) in paths.iter().rev().filter(|path| **path != item).enumerate() {
            outsider.act(ACTS[(index + turn) % 4], path).await;
        }
        let change = scene.last_change().await;
        assert!(matches!(text(&change["status"]), "rolled_back" | "partial"), "{change}");
        outsider.assert_work_survives(&format!("after {change}")).await;
    };
    futures::stream::iter(ROWS.into_iter().filter(is_step).enumerate())
        .for_each_concurrent(3, try_row)
        .await;
}

#[tokio::test]
async fn a_write_that_is_killed_before_it_arrives_is_rolled_back_by_whoever_waits_for_it() {
    let scene = Scene::build(Setup::new()).await;
    let (mut victim, survivor) = (scene.setup.start().await, scene.setup.start().await);
    let (task, row) = (format!("{}/t1", scene.workspace.tasks), ("update_content", ""));
    let (arguments, repository) = (arguments(&scene, row).await, open(&scene, "repository.db"));
    let is_pending = async || {
        let newest = scene.observer.ok("list_changes", json!({"limit": 1})).await;
        (newest["items"][0]["status"] == "pending").then_some(())
    };
    repository.execute_batch("BEGIN IMMEDIATE").unwrap();
    tokio::select! {
        result = victim.call(row.0, arguments) => panic!("the write was not held up: {result:?}"),
        () = eventually("it is journalled", is_pending) => {}
    }
    victim.kill();
    repository.execute_batch("ROLLBACK").unwrap();

    survivor.set(&task, json!({"TaskCompletion": 1})).await;
    let changes = survivor.ok("list_changes", json!({"limit": 2})).await;
    assert_eq!(crate::support::column(&changes["items"], "status"), ["applied", "rolled_back"]);
}

mod live {
    use super::*;

    #[tokio::test]
    #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
    async fn a_write_that_is_killed_at_any_of_its_requests_stands_whole_or_not_at_all() {
        let proxy = FaultProxy::start();
        let setup = Setup::on(Backend::Sensenet).set("sensenet.url", proxy.url());
        let scene = Scene::build(setup.set("limits.late_write_seconds", 1)).await;
        for row in ROWS {
            let pictures = rehearse(&scene, row).await;
            let moments =
                (0..).flat_map(|write| [(write, Fault::RequestHeld), (write, Fault::AnswerHeld)]);
            for (write, fault) in moments {
                let (arguments, earlier) =
                    (arguments(&scene, row).await, scene.last_change().await);
                let was_killed =
                    killed_at(&scene, row.0, &arguments, proxy.spoil(write, fault)).await;
                proxy.stop();
                check_recovery(
                    &scene,
                    &earlier,
                    &pictures,
                    &format!("{row:?} killed at write {write}, {fault:?}"),
                )
                .await;
                if !was_killed {
                    assert!(write > 0, "{row:?} was never killed");
                    break;
                }
            }
        }
    }
}
