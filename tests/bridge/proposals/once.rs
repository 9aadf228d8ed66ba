//! However it is approved or sent again, a proposal lands once.

use futures::future::join_all;

use super::*;
use crate::sets::{appending, ended, make_tasks, values};

on_both_backends!(eight_approvals_land_once_after_a_restart, a_retry_gets_the_same_proposal);

async fn eight_approvals_land_once_after_a_restart(backend: Backend) {
    race(with_team(Setup::on(backend)), 1).await;
}

#[tokio::test]
async fn eight_approvals_land_once_across_two_processes() {
    race(with_team(Setup::new()), 2).await;
}

mod postgres {
    use super::*;

    #[tokio::test]
    #[ignore = "needs POSTGRES_URL"]
    async fn eight_approvals_land_once_across_two_replicas() {
        let url = std::env::var("POSTGRES_URL").unwrap();
        race(with_team(Setup::new().set("journal.url", url)), 2).await;
    }
}

async fn race(setup: Setup, processes: usize) {
    let mut team = Team::start(setup.clone()).await;
    let (task, list) = (team.task("t").await, team.admin.workspace().await.tasks);
    make_tasks(&team.admin, &list, 12).await;
    let write = team.agent.propose("update_content", append(&task)).await;
    let set = team.agent.propose("change_many", appending(&list)).await;
    team.bridge.kill();

    let bridges = join_all((0..processes).map(|_| setup.start())).await;
    let leads: Vec<_> = bridges.iter().map(|bridge| bridge.as_caller("lead")).collect();
    for proposal in [&write, &set] {
        let answers = join_all(leads.iter().cycle().take(8).map(|it| it.approve(proposal))).await;
        let (approved, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|it| it.status == 200);
        assert_eq!(approved.len(), 1, "{answers:?}");
        for refusal in refused {
            assert!(refusal.refusal(409, "conflict").starts_with("lead has decided"));
        }
        let change = ended(&leads[0], &proposal["changeId"]).await;
        assert_eq!([&change["status"], &change["decidedBy"]], ["applied", "lead"]);
    }
    assert_eq!(leads[0].item(&task).await["fields"]["Description"], "old!");
    let expected: Vec<_> = (0..12).map(|n| json!(format!("Nimbus {n}!"))).collect();
    assert_eq!(values(&leads[0], &list, "Description").await, expected);
}

async fn a_retry_gets_the_same_proposal(backend: Backend) {
    let team = Team::on(backend).await;
    let (task, tasks) = (team.task("t").await, &team.workspace.tasks);
    let create = json!({"parent": tasks, "type": "Task", "name": "new"});
    let same = json!({"contentId": task, "fields": {"Description": "old"}});
    let steps =
        [("update_content", same), ("update_content", append(&task)), ("create_content", create)];
    let sent = with(batch(steps), json!({"idempotencyKey": "k"}));
    let first = team.agent.propose("apply_changes", sent.clone()).await;
    assert_eq!(team.agent.propose("apply_changes", sent.clone()).await, first);

    decided(team.lead.approve_with(&first, json!({"without": [1]})).await);
    let again = team.agent.ok("apply_changes", sent).await;
    assert_eq!((&again["changeId"], text(&again["status"])), (&first["changeId"], "applied"));
    let results = again["results"].as_array().unwrap();
    assert_eq!((results.len(), &results[0]["diff"]), (3, &json!([])));
    assert!(text(&results[1]["error"]["detail"]).contains("left this step out"));
    assert_eq!(results[2]["item"]["id"], team.admin.item(format!("{tasks}/new")).await["id"]);

    let sent = with(append(&task), json!({"idempotencyKey": "other"}));
    decided(team.lead.reject(&team.agent.propose("update_content", sent.clone()).await).await);
    assert_eq!(team.agent.ok("update_content", sent).await["status"], "rejected");
    assert_eq!(team.description(&task).await, "old");
}
