//! A journal that fails in the middle of a change.

use serde_json::{Value, json};

use super::{
    crashes::open,
    scene::{Scene, assert_same},
};
use crate::support::Setup;

/// Runs a tool while the journal takes only so many more `commits`.
async fn call_until(
    scene: &Scene,
    commits: usize,
    tool: &str,
    arguments: Value,
) -> Result<Value, Value> {
    let journal = open(scene, "journal.db");
    let trap = format!(
        "CREATE TABLE countdown AS SELECT {commits} AS commits;
         CREATE TRIGGER fail BEFORE UPDATE OF touched_at ON changes BEGIN
             SELECT RAISE(ABORT, 'the disk is full') FROM countdown WHERE commits = 0;
             UPDATE countdown SET commits = commits - 1;
         END"
    );
    journal.execute_batch(&trap).unwrap();
    let result = call(scene, tool, arguments).await;
    journal.execute_batch("DROP TRIGGER fail; DROP TABLE countdown").unwrap();
    result
}

/// The cause of a journal's failure is logged on the line before the problem.
async fn call(scene: &Scene, tool: &str, arguments: Value) -> Result<Value, Value> {
    let output = scene.setup.run(&["call", tool, &arguments.to_string()]).await;
    let problem = || serde_json::from_str(output.stderr.lines().last().unwrap()).unwrap();
    if output.code == Some(0) { Ok(output.json()) } else { Err(problem()) }
}

#[tokio::test]
async fn an_item_that_a_rollback_puts_back_is_never_taken_for_a_new_one() {
    let scene = Scene::build(Setup::new()).await;
    let (before, documents) = (scene.picture().await, &scene.workspace.documents);
    let folder = |name: &str| json!({"tool": "create_content", "arguments": {"parent": documents, "type": "Folder", "name": name}});
    let rename = json!({"tool": "update_content", "arguments": {"contentId": format!("{documents}/private"), "name": "old"}});
    let batch = json!({"steps": [rename, folder("private"), folder("last")]});
    let repository = open(&scene, "repository.db");
    repository
        .execute_batch(
            "CREATE TRIGGER refuse BEFORE INSERT ON items BEGIN SELECT RAISE(ABORT, 'no'); END",
        )
        .unwrap();
    for commits in 0..5 {
        call_until(&scene, commits, "apply_changes", batch.clone()).await.unwrap_err();
        let change = scene.last_change().await;
        assert!(commits == 0 || change["status"] == "rolled_back", "{commits}: {change}");
        assert_same(&scene.picture().await, &before, &format!("after {commits} commits"));
    }
}

#[tokio::test]
async fn success_is_answered_only_where_recovery_will_leave_it() {
    let scene = Scene::build(Setup::new()).await;
    let task = format!("{}/t1", scene.workspace.tasks);
    call_until(&scene, 1, "update_content", json!({"contentId": task, "fields": {"Index": 3}}))
        .await
        .unwrap();
    assert_eq!(scene.last_change().await["status"], "applied");

    let disable = json!({"user": format!("{}u", scene.prefix), "enabled": false});
    let problem = call_until(&scene, 2, "update_user", disable).await.unwrap_err();
    assert_eq!(problem["code"], "outcome_unknown");
}
