//! Many writers at once: in one process, in two on one SQLite journal, and in two on PostgreSQL.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;

use crate::{
    support::{Backend, Bridge, Setup},
    tools::{start_with, with},
};

async fn processes(setup: Setup, count: usize) -> (Vec<Bridge>, String) {
    let (first, workspace) = start_with(setup).await;
    let mut bridges = vec![first];
    while bridges.len() < count {
        bridges.push(bridges[0].setup.start().await);
    }
    (bridges, workspace.tasks)
}

async fn sixteen_writers_lose_no_update(setup: Setup, count: usize) {
    let (bridges, tasks) = processes(setup, count).await;
    let counter = bridges[0].create(&tasks, "Task", "counter", json!({})).await;
    let read = json!({"contentId": counter["path"], "fields": ["Index"]});
    let add_25 = async |bridge: &Bridge| {
        let mut added = 0;
        while added < 25 {
            let item = bridge.ok("get_content", read.clone()).await;
            let next = json!({"contentId": item["path"], "expectedRevision": item["revision"],
                              "fields": {"Index": item["fields"]["Index"].as_i64().unwrap() + 1}});
            match bridge.call("update_content", next).await {
                Ok(_) => added += 1,
                Err(problem) => {
                    assert_eq!(problem["code"], "stale_revision", "{problem}");
                    // Without a pause, each write would cost fifteen refusals.
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
    };
    join_all(bridges.iter().cycle().take(16).map(add_25)).await;
    assert_eq!(bridges[0].ok("get_content", read).await["fields"]["Index"], 400);
    let changes =
        bridges[0].ok("list_changes", json!({"contentId": counter["id"], "limit": 1})).await;
    assert_eq!(
        (&changes["total"], &changes["items"][0]["diff"][0]["after"]),
        (&json!(401), &json!(400))
    );
}

async fn fifty_creates_with_one_key_make_one_item(setup: Setup, count: usize) {
    let (mut bridges, tasks) = processes(setup, count).await;
    let create = json!({"parent": tasks, "type": "Task", "name": "once", "idempotencyKey": tasks});
    let results = join_all(
        bridges.iter().cycle().take(50).map(|bridge| bridge.ok("create_content", create.clone())),
    )
    .await;
    assert!(results.iter().all(|result| *result == results[0]));

    bridges[0].set(&results[0]["item"]["id"], json!({"Status": "waiting"})).await;
    bridges[0].kill();
    bridges[0].restart().await;
    assert_eq!(bridges[0].ok("create_content", create.clone()).await, results[0]);
    bridges[0].refused("conflict", "create_content", with(create, json!({"name": "twice"}))).await;
    assert_eq!(bridges[0].names("list_children", json!({"contentId": tasks})).await, ["once"]);
}

macro_rules! in_each_arrangement {
    ($($module:ident: $setup:expr, $count:literal $(, $needs:literal)?;)*) => {
        $(mod $module {
            use super::*;

            #[tokio::test]
            $(#[ignore = $needs])?
            async fn sixteen_writers_lose_no_update() {
                super::sixteen_writers_lose_no_update($setup, $count).await;
            }

            #[tokio::test]
            $(#[ignore = $needs])?
            async fn fifty_creates_with_one_key_make_one_item() {
                super::fifty_creates_with_one_key_make_one_item($setup, $count).await;
            }
        })*
    };
}

in_each_arrangement! {
    one_process: Setup::new(), 1;
    two_processes: Setup::new(), 2;
    postgres: Setup::new().set("journal.url", std::env::var("POSTGRES_URL").unwrap()), 2, "needs POSTGRES_URL";
    live: Setup::on(Backend::Sensenet), 2, "needs SENSENET_URL and SENSENET_API_KEY";
}
