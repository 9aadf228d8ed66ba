//! An approval does what its approver saw, whatever the other steps and other writers do.

use super::*;
use crate::support::column;

on_both_backends!(
    what_has_changed_around_a_step_makes_it_stale,
    steps_that_build_on_each_other_are_seen_and_approved,
    a_step_that_shapes_a_later_one_cannot_be_left_out,
);

impl Team {
    /// The folders `a`, with the file `f.txt`, and `b`. Gives a function from names to paths.
    async fn folders(&self) -> impl Fn(&str) -> String + use<> {
        let top = self.admin.workspace().await.documents;
        for name in ["a", "b"] {
            self.admin.create(&top, "Folder", name, json!({})).await;
        }
        self.admin.ok("write_file", json!({"path": format!("{top}/a/f.txt"), "text": "old"})).await;
        move |name| format!("{top}/{name}")
    }
}

fn write(path: String, text: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "text": text, "overwrite": true}))
}

fn rename(path: String, name: &str) -> (&'static str, Value) {
    ("update_content", json!({"contentId": path, "name": name}))
}

fn versioning(path: String, mode: &str) -> (&'static str, Value) {
    ("update_content", json!({"contentId": path, "fields": {"InheritableVersioningMode": mode}}))
}

async fn what_has_changed_around_a_step_makes_it_stale(backend: Backend) {
    let team = Team::on(backend).await;
    for case in 0..6 {
        let at = team.folders().await;
        let swap = || vec![rename(at("b"), "old"), rename(at("a"), "b")];
        let (step, meanwhile) = match case {
            0 => (
                ("delete_content", json!({"contentId": at("a")})),
                vec![write(at("a/f.txt"), "new")],
            ),
            1 => (
                ("copy_content", json!({"contentId": at("a"), "target": at("b")})),
                vec![write(at("a/f.txt"), "secret")],
            ),
            2 => (write(at("b/n.txt"), "n"), swap()),
            3 => (write(at("b/n.txt"), "n"), vec![rename(at("b"), "c")]),
            4 => {
                (write(at("b/n.txt"), "n"), vec![("delete_content", json!({"contentId": at("b")}))])
            }
            _ => {
                team.admin.ok("update_content", versioning(at("b"), "3").1).await;
                (write(at("b/n.txt"), "n"), vec![versioning(at("b"), "1")])
            }
        };
        let other = team.task(&format!("t{case}")).await;
        let steps = batch([step, ("update_content", append(&other))]);
        let proposal = team.agent.propose("apply_changes", steps).await;
        for (tool, arguments) in meanwhile {
            team.admin.ok(tool, arguments).await;
        }
        let refusal = team.lead.approve(&proposal).await;
        assert_eq!(refusal.json()["code"], "stale_revision", "{case}: {}", refusal.text());
        assert_eq!(refusal.json()["refusedSteps"], json!([0]), "{case}");
        decided(team.lead.approve_with(&proposal, json!({"without": [0]})).await);
        assert_eq!(team.description(&other).await, "old!");
    }
}

async fn steps_that_build_on_each_other_are_seen_and_approved(backend: Backend) {
    let team = Team::on(backend).await;
    let at = team.folders().await;
    team.admin.ok("update_content", versioning(at("a"), "3").1).await;
    let publish = ("change_state", json!({"contentId": at("a/f.txt"), "action": "publish"}));
    let steps = batch([
        write(at("a/f.txt"), "new"),
        publish.clone(),
        rename(at("b"), "c"),
        write(at("c/n.txt"), "n"),
    ]);
    let proposal = team.agent.propose("apply_changes", with(steps, json!({"atomic": false}))).await;
    let seen = team.lead.ok("get_change", json!({"changeId": proposal["changeId"]})).await;
    assert_eq!(column(&seen["steps"], "action"), ["update", "change_state", "update", "create"]);
    assert_eq!(decided(team.lead.approve(&proposal).await)["status"], "applied");
    assert_eq!(team.admin.item(at("a/f.txt")).await["state"], "published");

    team.admin.ok("write_file", write(at("a/f.txt"), "bad").1).await;
    let proposal = team.agent.propose(publish.0, publish.1).await;
    let step =
        team.lead.ok("get_change", json!({"changeId": proposal["changeId"], "step": 0})).await;
    assert_eq!(column(&step["unpublished"], "patch"), ["@@ line 1 @@\n-new\n+bad\n"]);
}

async fn a_step_that_shapes_a_later_one_cannot_be_left_out(backend: Backend) {
    let team = Team::on(backend).await;
    let (at, task) = (team.folders().await, team.task("t").await);
    let to_b = |tool, name| (tool, json!({"contentId": at(name), "target": at("b")}));
    for steps in [
        [to_b("move_content", "a/f.txt"), ("delete_content", json!({"contentId": at("a")}))],
        [write(at("a/f.txt"), "redacted"), to_b("copy_content", "a")],
        [write(at("a/f.txt"), "redacted"), to_b("copy_content", "a/f.txt")],
        [("update_content", append(&task)), ("update_content", append(&task))],
    ] {
        let proposal = team.agent.propose("apply_changes", batch(steps)).await;
        let refusal = team.lead.approve_with(&proposal, json!({"without": [0]})).await;
        assert!(refusal.refusal(409, "conflict").contains("step 1"));
    }
    let apart = batch([write(at("a/f.txt"), "new"), to_b("move_content", "a")]);
    let proposal = team.agent.propose("apply_changes", apart).await;
    decided(team.lead.approve_with(&proposal, json!({"without": [0]})).await);
    assert_eq!(team.admin.get(&format!("/files{}", at("b/a/f.txt"))).await.text(), "old");
}

#[tokio::test]
async fn an_approver_must_reach_the_source_of_a_copy_and_the_target_of_a_move() {
    let team = Team::on(Backend::Embedded).await;
    let at = team.folders().await;
    team.admin.ok("write_file", write(at("b/own.txt"), "own").1).await;
    let setup = team.bridge.setup.clone().caller("narrow", "editor", &[&at("b")]);
    let other = setup.set("callers.narrow.approver", true).start().await;
    let narrow = other.as_caller("narrow");
    for (tool, item, target) in
        [("copy_content", "a/f.txt", "b"), ("move_content", "b/own.txt", "a")]
    {
        let proposal =
            team.agent.propose(tool, json!({"contentId": at(item), "target": at(target)})).await;
        narrow.refused("not_found", "get_change", json!({"changeId": proposal["changeId"]})).await;
        narrow.approve(&proposal).await.refusal(404, "not_found");
    }
}

#[tokio::test]
async fn a_cut_text_names_the_delete_and_what_goes_with_it() {
    let bridge = Setup::new().start().await;
    let folder = bridge.workspace().await.documents;
    let mut steps: Vec<_> = (0..25)
        .map(|n| json!({"tool": "write_file", "arguments": write(format!("{folder}/{n}.txt"), &"word ".repeat(400)).1}))
        .collect();
    steps.push(json!({"tool": "delete_content", "arguments": {"contentId": "/Root/Content/Team/Docs/Guides"}}));
    let proposal = bridge.propose("apply_changes", json!({"steps": steps, "propose": true})).await;
    let shown = bridge.setup.run(&["review", "show", text(&proposal["changeId"])]).await;
    let shown = shown.success();
    assert!(shown.contains("Docs/Guides") && shown.contains("incidents.md"), "{shown}");
}
