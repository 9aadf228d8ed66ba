//! A set write that is killed, stopped, cancelled, overtaken or left without an answer.

use std::{process::Stdio, sync::Arc, time::Duration};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};

use super::*;
use crate::{
    journal::{
        scene::Scene,
        unreliable::{Fault, InProcess, Unreliable},
    },
    support::{Backend, Setup, column},
};

const ITEMS: usize = 600;

on_both_backends!(a_lost_or_late_request_writes_once_and_the_others_go_on);

/// A list of tasks, and the arguments that start an edit of all without waiting for it.
async fn prepared(bridge: &Api, items: usize) -> (String, Value) {
    let list = bridge.workspace().await.tasks;
    make_tasks(bridge, &list, items).await;
    let plan = bridge.ok("change_many", with(appending(&list), json!({"dryRun": true}))).await;
    let write = with(appending(&list), json!({"expectedPlan": plan["planHash"], "waitSeconds": 0}));
    (list, write)
}

fn edited(items: usize) -> Vec<Value> {
    (0..items).map(|n| json!(format!("Nimbus {n}!"))).collect()
}

async fn changed_so_far(bridge: &Api, change_id: &Value) -> u64 {
    counts(&bridge.ok("get_change", json!({"changeId": change_id, "limit": 1})).await)[1]
}

/// Each process is killed once it has written something, and the next takes over. With `replicas`,
/// the next is running by then.
async fn is_killed_again_and_again(setup: Setup, items: usize, replicas: bool) {
    let setup = setup.set("limits.late_write_seconds", 2);
    let mut bridge = setup.start().await;
    let (list, write) = prepared(&bridge, items).await;
    let started = bridge.ok("change_many", write).await;
    assert_eq!(started["status"], "pending");
    let (id, mut random, mut kills) = (&started["changeId"], SmallRng::seed_from_u64(14), 0);
    let mut done = 0;
    while kills < 12 {
        let next = if replicas { Some(setup.start().await) } else { None };
        done = eventually("it goes on", async || {
            Some(changed_so_far(&bridge, id).await)
                .filter(|now| *now > done || *now == items as u64)
        })
        .await;
        if done == items as u64 {
            break;
        }
        tokio::time::sleep(Duration::from_millis(random.random_range(0..20))).await;
        bridge.kill();
        kills += 1;
        bridge = match next {
            Some(next) => next,
            None => setup.start().await,
        };
    }
    let report = ended(&bridge, id).await;
    assert!(kills > 0);
    assert_eq!(
        (text(&report["status"]), counts(&report)),
        ("applied", [items as u64, items as u64, 0, 0, 0])
    );
    assert_eq!(values(&bridge, &list, "Description").await, edited(items));
    let undone = bridge.ok("undo_change", json!({"changeId": id, "waitSeconds": 170})).await;
    assert_eq!(
        values(&bridge, &list, "Description").await[items - 1],
        format!("Nimbus {}", items - 1),
        "{undone}"
    );
    assert_eq!(ended(&bridge, id).await["status"], "undone");
}

#[tokio::test]
async fn after_any_number_of_crashes_each_item_is_written_once() {
    is_killed_again_and_again(Setup::new(), ITEMS, false).await;
}

mod postgres {
    #[tokio::test]
    #[ignore = "needs POSTGRES_URL"]
    async fn another_replica_takes_over() {
        let setup = super::Setup::new().set("journal.url", std::env::var("POSTGRES_URL").unwrap());
        super::is_killed_again_and_again(setup, 2 * super::ITEMS, true).await;
    }
}

mod crashes {
    mod live {
        use super::super::*;

        #[tokio::test]
        #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
        async fn after_any_number_of_crashes_each_item_is_written_once() {
            is_killed_again_and_again(Setup::on(Backend::Sensenet), ITEMS, false).await;
        }
    }
}

#[tokio::test]
async fn a_cancelled_change_stops_and_is_undone() {
    let setup = Setup::new();
    let (bridge, other) = (setup.start().await, setup.start().await);
    for canceller in [&bridge, &other] {
        let (list, write) = prepared(&bridge, ITEMS).await;
        let id = bridge.ok("change_many", write).await["changeId"].take();
        eventually("it begins", async || (changed_so_far(&bridge, &id).await > 0).then_some(()))
            .await;
        let cancelled = canceller.ok("cancel_change", json!({"changeId": id})).await;
        let (changed, remaining) =
            (counts(&cancelled)[1] as usize, &cancelled["counts"]["remaining"]);
        assert_eq!((text(&cancelled["status"]), remaining), ("cancelled", &json!(ITEMS - changed)));
        let written = async || {
            values(&bridge, &list, "Description")
                .await
                .iter()
                .filter(|it| text(it).ends_with('!'))
                .count()
        };
        assert_eq!(written().await, changed);
        bridge.ok("undo_change", json!({"changeId": id, "waitSeconds": 170})).await;
        assert_eq!(written().await, 0);
        bridge.refused("conflict", "cancel_change", json!({"changeId": id})).await;
    }
}

#[tokio::test]
async fn what_is_edited_meanwhile_is_left_alone_and_narrower_roots_hold() {
    let setup = Setup::new();
    let mut bridge = setup.start().await;
    let (list, write) = prepared(&bridge, ITEMS).await;
    let id = bridge.ok("change_many", write).await["changeId"].take();
    assert!(bridge.terminate().await.success());
    let task = |n: usize| format!("{list}/t{n}");
    setup
        .call(
            "update_content",
            json!({"contentId": task(590), "fields": {"Description": "theirs"}}),
        )
        .await
        .unwrap();
    setup
        .call("update_content", json!({"contentId": task(591), "fields": {"TaskCompletion": 5}}))
        .await
        .unwrap();
    setup.call("delete_content", json!({"contentId": task(599)})).await.unwrap();

    let mut bridge = setup.start().await;
    let report = ended(&bridge, &id).await;
    assert_eq!((text(&report["status"]), counts(&report)), ("partial", [600, 598, 0, 2, 0]));
    assert_eq!(column(&report["errors"], "path"), [task(590), task(599)]);
    let mut expected = edited(599);
    expected[590] = json!("theirs");
    assert_eq!(values(&bridge, &list, "Description").await, expected);

    let (list, write) = prepared(&bridge, ITEMS).await;
    let id = bridge.ok("change_many", write).await["changeId"].take();
    assert!(bridge.terminate().await.success());
    let _narrower = setup.clone().set("local.roots", ["/Root/Content/Team"]).start().await;
    let report = eventually("it ends", async || {
        Some(setup.call("get_change", json!({"changeId": id})).await.unwrap())
            .filter(|it| it["status"] != "pending")
    })
    .await;
    assert_eq!(report["status"], "partial");
    let last =
        setup.call("get_content", json!({"contentId": format!("{list}/t599")})).await.unwrap();
    assert_eq!(last["fields"]["Description"], "Nimbus 599");
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_is_carried_on_by_itself_and_cancelled_by_ctrl_c() {
    let setup = Setup::new();
    let bridge = setup.start().await;
    for signal in ["KILL", "INT"] {
        let (list, write) = prepared(&bridge, ITEMS).await;
        let arguments = ["call", "change_many", &write.to_string()];
        let mut child = setup.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
        let id = eventually("it begins", async || {
            let mut page =
                bridge.ok("list_changes", json!({"under": list, "status": "pending"})).await;
            (page["items"][0]["counts"]["changed"].as_u64() > Some(0))
                .then(|| page["items"][0]["changeId"].take())
        })
        .await;
        std::process::Command::new("kill")
            .args(["-s", signal, &child.id().to_string()])
            .status()
            .unwrap();
        let status = child.wait().unwrap();
        if signal == "INT" {
            assert_eq!(
                (status.code(), text(&ended(&bridge, &id).await["status"])),
                (Some(130), "cancelled")
            );
            continue;
        }
        // The server's upkeep comes round in this time, and leaves the work to the command.
        tokio::time::sleep(Duration::from_secs(4)).await;
        assert_eq!(bridge.ok("get_change", json!({"changeId": id})).await["status"], "pending");
        let again = setup.run(&arguments).await.json();
        assert_eq!((&again["changeId"], text(&again["status"])), (&id, "applied"));
        assert_eq!(values(&bridge, &list, "Description").await, edited(ITEMS));
    }
}

async fn a_lost_or_late_request_writes_once_and_the_others_go_on(backend: Backend) {
    let scene = Scene::build(Setup::on(backend)).await;
    let (server, cms) = (
        scene.setup.clone().set("local.roots", ["/Root/Content"]).start().await,
        Unreliable::new(scene.cms(None).await),
    );
    let mut bridge = InProcess::new(Arc::clone(&cms) as _, scene.setup.data_dir(), "/Root/Content");
    bridge.options.limits.late_write = Duration::from_secs(2);
    // The last says whether the delayed request arrives.
    for (fault, requests, arrives) in [
        (Fault::AnswerLost, 5, false),
        (Fault::RequestDelayed, 6, false),
        (Fault::RequestDelayed, 5, true),
    ] {
        let list = server.workspace().await.tasks;
        make_tasks(&server, &list, 5).await;
        cms.spoil(2, fault);
        let late = async {
            if arrives {
                eventually("the others are sent", async || (cms.writes().len() == 5).then_some(()))
                    .await;
                assert!(cms.deliver().await);
            }
        };
        let (done, ()) = tokio::join!(bridge.call("change_many", appending(&list)), late);
        let done = done.unwrap();
        assert_eq!(
            (text(&done["status"]), cms.writes().len()),
            ("applied", requests),
            "{fault:?}: {done}"
        );
        assert_eq!(values(&server, &list, "Description").await, edited(5));
    }
}
