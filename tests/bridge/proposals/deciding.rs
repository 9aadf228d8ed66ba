//! Who may decide, and what a decision that cannot be made is told.

use super::*;
use crate::{journal::stored_text, support::unique};

on_both_backends!(
    a_proposal_is_decided_once_and_not_by_its_author,
    it_is_applied_with_the_rights_that_its_author_has_now,
    an_approver_decides_only_what_it_can_see,
);

async fn a_proposal_is_decided_once_and_not_by_its_author(backend: Backend) {
    let setup = with_team(Setup::on(backend)).caller("bot", "admin", &ROOTS);
    let team = Team::start(setup.set("callers.bot.writes", "confirm")).await;
    let task = team.task("t").await;
    let proposal = team.agent.propose("update_content", append(&task)).await;
    let asked = with(batch([("update_content", append(&task))]), json!({"propose": true}));
    let own = team.lead.propose("apply_changes", asked).await;

    let [editor, bot] = ["editor", "bot"].map(|name| team.bridge.as_caller(name));
    for (caller, proposal, status, code) in [
        (&team.agent, &proposal, 403, "forbidden"),
        (&team.lead, &own, 403, "forbidden"),
        (&bot, &proposal, 403, "forbidden"),
        (&editor, &proposal, 404, "not_found"),
    ] {
        caller.approve(proposal).await.refusal(status, code);
        caller.reject(proposal).await.refusal(status, code);
    }
    for hash in ["0123", ""] {
        let wrong = team.lead.approve_with(&proposal, json!({"planHash": hash})).await;
        assert!(wrong.refusal(409, "stale_revision").contains("planHash"));
    }
    for bad in [json!({"planHash": null}), json!({"withot": [0]}), json!({"without": [-1]})] {
        team.lead.approve_with(&proposal, bad).await.refusal(400, "invalid_arguments");
    }
    let long = json!({"comment": "x".repeat(2001)});
    team.lead.post(&route(&proposal, "reject"), long).await.refusal(400, "invalid_arguments");
    assert_eq!(team.description(&task).await, "old");

    let comment = json!({"comment": "Too loud."});
    assert_eq!(
        decided(team.admin.post(&route(&own, "reject"), comment).await)["status"],
        "rejected"
    );
    let seen = team.lead.ok("get_change", json!({"changeId": own["changeId"]})).await;
    assert_eq!([&seen["decidedBy"], &seen["comment"]], ["admin", "Too loud."]);
    decided(team.lead.approve(&proposal).await);
    for proposal in [&proposal, &own] {
        assert!(team.admin.approve(proposal).await.refusal(409, "conflict").contains("already"));
        assert!(team.admin.reject(proposal).await.refusal(409, "conflict").contains("already"));
    }
    assert_eq!(team.description(&task).await, "old!");

    let withdrawn = team.agent.propose("update_content", append(&task)).await;
    team.agent.ok("cancel_change", json!({"changeId": withdrawn["changeId"]})).await;
    assert!(team.lead.approve(&withdrawn).await.refusal(409, "conflict").contains("cancelled"));

    let callers = async |api: &Api| api.get("/changes/callers").await.json();
    assert_eq!(callers(&team.lead).await, json!({"callers": ["admin", "agent", "lead"]}));
    assert_eq!(callers(&team.agent).await, json!({"callers": ["agent"]}));
}

async fn it_is_applied_with_the_rights_that_its_author_has_now(backend: Backend) {
    let team = Team::on(backend).await;
    let (task, root) = (team.task("t").await, &team.workspace.path);
    let (setup, user) = team.bridge.setup.clone().with_own_user(&team.admin, "writer", root).await;
    let setup = setup.set("callers.writer.writes", "propose");
    let bridge = setup.start().await;
    let write = bridge.as_caller("writer").propose("update_content", append(&task)).await;
    let set = crate::sets::appending(&team.workspace.tasks);
    let set = bridge.as_caller("writer").propose("change_many", set).await;

    let refused_under = async |setup: Setup| {
        let bridge = setup.start().await;
        for proposal in [&write, &set] {
            bridge.as_caller("lead").approve(proposal).await.refusal(403, "forbidden");
            assert_eq!(team.status(proposal).await, "proposed");
        }
        assert_eq!(team.description(&task).await, "old");
    };
    refused_under(setup.clone().set("callers.writer.role", "reader")).await;
    refused_under(setup.clone().set("callers.writer.roots", [&team.workspace.documents])).await;
    refused_under(team.bridge.setup.clone()).await;
    refused_under(setup.clone().set("read_only", true)).await;
    let denial = json!({"contentId": root, "identity": user["id"], "deny": ["Save"]});
    let denial = team.admin.ok("set_permissions", denial).await;
    refused_under(setup).await;

    team.admin.undo(&denial).await;
    decided(bridge.as_caller("lead").approve(&write).await);
    assert_eq!(team.description(&task).await, "old!");
}

async fn an_approver_decides_only_what_it_can_see(backend: Backend) {
    let team = Team::on(backend).await;
    let (near, far) = (team.task("t").await, team.admin.workspace().await.tasks);
    let far = team.admin.create(&far, "Task", "far", json!({"Description": "old"})).await;
    let (far, root) = (text(&far["path"]), &team.workspace.path);
    let (setup, _) = team.bridge.setup.clone().with_own_user(&team.admin, "few", root).await;
    let setup = setup.set("callers.few.roots", ROOTS).caller("narrow", "reader", &[root]);
    let bridge = setup.set("callers.few.approver", true).set("callers.narrow.approver", true);
    let bridge = bridge.start().await;

    let both = batch([("update_content", append(&near)), ("update_content", append(far))]);
    let both = team.agent.propose("apply_changes", both).await;
    let outside = team.agent.propose("update_content", append(far)).await;
    let select = json!({"select": {"ids": [team.admin.item(&near).await["id"], team.admin.item(far).await["id"]]}});
    let set = team.agent.propose("change_many", with(crate::sets::appending(""), select)).await;
    for name in ["few", "narrow"] {
        let approver = bridge.as_caller(name);
        for proposal in [&both, &outside, &set] {
            approver.approve(proposal).await.refusal(404, "not_found");
            approver.reject(proposal).await.refusal(404, "not_found");
        }
        let inside = team.agent.propose("update_content", append(&near)).await;
        assert_eq!(decided(approver.approve(&inside).await)["decidedBy"], name);
    }
    assert_eq!([team.description(&near).await, team.description(far).await], ["old!!", "old"]);
}

#[tokio::test]
async fn an_expired_proposal_is_refused() {
    let team = Team::start(with_team(Setup::new()).set("journal.proposal_days", 0)).await;
    let task = team.task("t").await;
    let proposal = team.agent.propose("update_content", append(&task)).await;
    assert!(team.lead.approve(&proposal).await.refusal(409, "conflict").contains("expired"));
    assert_eq!([team.status(&proposal).await, team.description(&task).await], ["expired", "old"]);
}

#[tokio::test]
async fn a_password_is_not_proposed_and_not_stored() {
    let setup = Setup::new().set("local.role", "admin");
    let (bridge, password) = (setup.start_with(&["--writes", "propose"]).await, unique("Pass-"));
    let user = json!({"loginName": "ann", "email": "a@example.com", "fullName": "A", "password": password});
    let alone = with(batch([("create_user", user.clone())]), json!({"atomic": false}));
    for (tool, arguments) in [("create_user", user), ("apply_changes", alone)] {
        let detail = bridge.refused("invalid_arguments", tool, arguments).await;
        assert!(detail.contains("password cannot be proposed"), "{detail}");
    }
    assert_eq!(bridge.ok("list_changes", json!({})).await["total"], 0);
    assert!(!stored_text(&setup).contains(&password));
}

#[tokio::test]
async fn with_no_callers_only_the_review_key_decides_and_only_the_greeting_has_it() {
    let setup = Setup::new().set("local.role", "admin").set("log.level", "trace");
    let mut bridge = setup.start_with(&["--writes", "propose"]).await;
    let folder = json!({"parent": "/Root/Content", "type": "Folder", "name": "New"});
    let proposal = bridge.propose("create_content", folder).await;
    let old = bridge.review_key().to_owned();
    bridge.restart().await;

    for refusal in [
        bridge.approve(&proposal).await,
        bridge.reject(&proposal).await,
        bridge.approve_with_key(&proposal, "").await,
        bridge.approve_with_key(&proposal, &old).await,
    ] {
        assert!(refusal.refusal(403, "forbidden").contains("serve shows the key in its terminal"));
    }
    let key = bridge.review_key();
    let summary = decided(bridge.approve_with_key(&proposal, key).await);
    assert_eq!(summary["status"], "applied");
    let mut elsewhere = format!("{summary}{}{}", bridge.log(), stored_text(&setup));
    for path in ["/", "/openapi.json", "/metrics"] {
        elsewhere += &bridge.get(path).await.text();
    }
    elsewhere += &bridge.ok("server_info", json!({})).await.to_string();
    assert!(key.len() >= 32 && !elsewhere.contains(key));

    assert!(!with_team(setup).start().await.greeting.contains("key="));
}
