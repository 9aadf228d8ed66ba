//! A proposal whose items have changed, and the steps that can be left out.

use super::*;
use crate::sets::{appending, counts, make_tasks, values};

on_both_backends!(
    a_stale_batch_goes_through_without_its_stale_step,
    a_stale_set_write_goes_through_without_its_stale_step,
    a_step_that_another_depends_on_cannot_be_left_out,
    only_a_change_to_a_replaced_value_makes_it_stale,
);

async fn a_stale_batch_goes_through_without_its_stale_step(backend: Backend) {
    for atomic in [true, false] {
        let team = Team::on(backend).await;
        let tasks = [team.task("a").await, team.task("b").await, team.task("c").await];
        let steps = batch(tasks.each_ref().map(|task| ("update_content", append(task))));
        let proposal =
            team.agent.propose("apply_changes", with(steps, json!({"atomic": atomic}))).await;
        team.admin.set(&tasks[1], json!({"Description": "theirs"})).await;

        let refusal = team.lead.approve(&proposal).await;
        assert!(refusal.refusal(409, "stale_revision").contains("[1]"));
        assert_eq!(refusal.json()["errors"][0]["path"], tasks[1]);
        let now = async || values(&team.admin, &team.workspace.tasks, "Description").await;
        assert_eq!(now().await, ["old", "theirs", "old"]);
        assert_eq!(team.status(&proposal).await, "proposed");

        let summary = decided(team.lead.approve_with(&proposal, json!({"without": [1]})).await);
        assert_eq!((text(&summary["status"]), counts(&summary)), ("applied", [3, 2, 0, 0, 1]));
        assert_eq!(now().await, ["old!", "theirs", "old!"]);
        team.lead.undo(&proposal).await;
        assert_eq!(now().await, ["old", "theirs", "old"]);
    }
}

async fn a_stale_set_write_goes_through_without_its_stale_step(backend: Backend) {
    let team = Team::on(backend).await;
    let list = &team.workspace.tasks;
    make_tasks(&team.admin, list, 3).await;
    let proposal = team.agent.propose("change_many", appending(list)).await;
    team.admin.set(format!("{list}/t1"), json!({"Description": "theirs"})).await;

    let refusal = team.lead.approve(&proposal).await;
    refusal.refusal(409, "stale_revision");
    let errors = refusal.json()["errors"].take();
    assert_eq!(crate::support::column(&errors, "path"), [format!("{list}/t1")]);
    assert_eq!(values(&team.admin, list, "Description").await, ["Nimbus 0", "theirs", "Nimbus 2"]);

    let without = json!({"without": [errors[0]["step"]], "waitSeconds": 170});
    let summary = decided(team.lead.approve_with(&proposal, without).await);
    assert_eq!((text(&summary["status"]), counts(&summary)), ("applied", [3, 2, 0, 0, 1]));
    assert_eq!(
        values(&team.admin, list, "Description").await,
        ["Nimbus 0!", "theirs", "Nimbus 2!"]
    );
}

async fn a_step_that_another_depends_on_cannot_be_left_out(backend: Backend) {
    let team = Team::on(backend).await;
    let (task, documents) = (team.task("t").await, &team.workspace.documents);
    let steps = batch([
        ("create_content", json!({"parent": documents, "type": "Folder", "name": "box"})),
        ("write_file", json!({"path": format!("{documents}/box/a.txt"), "text": "a"})),
        ("update_content", append(&task)),
    ]);
    let proposal = team.agent.propose("apply_changes", steps).await;
    let without =
        async |steps: Value| team.lead.approve_with(&proposal, json!({"without": steps})).await;

    let detail = without(json!([0])).await.refusal(409, "conflict");
    assert!(
        detail.starts_with("Step 0") && detail.contains("step 1") && detail.contains("box/a.txt")
    );
    assert!(without(json!([3])).await.refusal(400, "invalid_arguments").contains("no step 3"));
    assert!(without(json!([0, 1, 2])).await.refusal(400, "invalid_arguments").contains("Reject"));
    assert_eq!(team.description(&task).await, "old");

    decided(without(json!([1, 0, 1])).await);
    assert_eq!(team.description(&task).await, "old!");
    assert_eq!(team.admin.names("list_children", json!({"contentId": documents})).await, [""; 0]);
}

async fn only_a_change_to_a_replaced_value_makes_it_stale(backend: Backend) {
    let team = Team::on(backend).await;
    let (task, doomed) = (team.task("t").await, team.task("doomed").await);
    let edit = team.agent.propose("update_content", append(&task)).await;
    let deletion = team.agent.propose("delete_content", json!({"contentId": doomed})).await;
    let create = json!({"parent": team.workspace.tasks, "type": "Task", "name": "taken"});
    let creation = team.agent.propose("create_content", create).await;

    team.admin.set(&task, json!({"DisplayName": "Another field"})).await;
    team.admin.set(&doomed, json!({"Description": "worth keeping"})).await;
    team.task("taken").await;
    decided(team.lead.approve(&edit).await);
    assert_eq!(team.description(&task).await, "old!");
    for stale in [deletion, creation] {
        let detail = team.lead.approve(&stale).await.refusal(409, "stale_revision");
        assert!(!detail.contains("Leave the steps"), "a lone step cannot be left out: {detail}");
    }
    assert_eq!(team.description(&doomed).await, "worth keeping");
}
