//! Every write, with each of its requests spoiled in turn: the answer is lost, the request comes
//! late or never, or someone else works on the same items meanwhile.

use std::sync::Arc;

use futures::StreamExt;
use serde_json::{Value, json};

use super::{
    outsider::{ACTS, Outsider},
    scene::{Picture, Scene, assert_same, differing},
    unreliable::{Fault, InProcess, Unreliable},
    writes::{ROWS, Row, arguments, rehearse},
};
use crate::{
    support::{Backend, Setup, text, unique},
    tools::with,
};

on_both_backends!(
    a_lost_answer_or_a_late_request_never_writes_twice,
    the_work_of_others_survives_every_fault_and_the_undo,
    an_item_that_someone_else_makes_in_place_of_a_lost_one_is_theirs,
    a_move_that_someone_else_makes_in_place_of_a_lost_one_stays,
    a_write_that_someone_else_has_covered_is_not_sent_again,
    an_edit_that_a_late_request_overwrites_comes_back_with_its_undo,
);

struct Rig {
    scene: Scene,
    cms: Arc<Unreliable>,
    bridge: InProcess,
    row: Row,
}

impl Rig {
    async fn new(backend: Backend, row: Row) -> Self {
        let scene = Scene::build(Setup::on(backend)).await;
        let cms = Unreliable::new(scene.cms(None).await);
        let bridge = InProcess::new(cms.clone(), scene.setup.data_dir(), &scene.workspace.path);
        Self { scene, cms, bridge, row }
    }

    async fn keyed_arguments(&self) -> Value {
        with(arguments(&self.scene, self.row).await, json!({"idempotencyKey": unique("")}))
    }

    async fn last_change(&self) -> Value {
        self.bridge.call("list_changes", json!({"limit": 1})).await.unwrap()["items"][0].take()
    }

    /// Checks that all of the last change stands or none, as its status says, and undoes it.
    async fn check_and_reset(&self, (before, after): &(Picture, Picture), when: &str) -> bool {
        let change = self.last_change().await;
        let (status, when) = (text(&change["status"]), format!("{when}, which left {change}"));
        // That keys were revoked cannot be read back, so that step alone can stay unknown.
        assert!(
            matches!(
                (status, self.row.0),
                ("applied" | "rolled_back", _) | ("unknown", "update_user")
            ),
            "{when}"
        );
        assert_same(
            &self.scene.picture().await,
            if status == "applied" { after } else { before },
            &when,
        );
        if status == "applied" {
            self.bridge.call("undo_change", json!({"changeId": change["changeId"]})).await.unwrap();
        }
        status == "applied"
    }
}

async fn a_lost_answer_or_a_late_request_never_writes_twice(backend: Backend) {
    let try_row = async |row: Row| {
        let mut rig = Rig::new(backend, row).await;
        let mut pictures = rehearse(&rig.scene, row).await;
        let mut writes = 0;
        while lose_answer(&rig, writes, &pictures).await {
            lose_request(&rig, writes, &pictures).await;
            if !delay_request(&rig, writes, &pictures).await {
                rig = Rig::new(backend, row).await;
                pictures = rehearse(&rig.scene, row).await;
            }
            writes += 1;
        }
        assert!(writes > 0, "{row:?} sent nothing");
    };
    futures::stream::iter(ROWS).for_each_concurrent(3, try_row).await;
}

/// False if the row has fewer writes.
async fn lose_answer(rig: &Rig, write: usize, pictures: &(Picture, Picture)) -> bool {
    let (Rig { cms, row, .. }, arguments) = (rig, rig.keyed_arguments().await);
    let bridge = rig.bridge.clone().impatient();
    cms.spoil(write, Fault::AnswerLost);
    let result = bridge.call(row.0, arguments.clone()).await;
    let (when, sent) =
        (format!("{row:?} with answer {write} lost, which gave {result:?}"), cms.writes());
    assert!(result.is_ok() || row.0 == "update_user", "{when}");
    assert_eq!(bridge.call(row.0, arguments).await.ok(), result.clone().ok(), "a retry of {when}");
    assert_eq!(cms.writes(), sent, "a retry of {when}");
    cms.spoil_nothing();
    assert_eq!(rig.check_and_reset(pictures, &when).await, result.is_ok(), "{when}");
    write < sent.len()
}

async fn lose_request(rig: &Rig, write: usize, pictures: &(Picture, Picture)) {
    let (Rig { cms, row, .. }, arguments) = (rig, rig.keyed_arguments().await);
    cms.spoil(write, Fault::RequestDelayed);
    let problem = rig.bridge.clone().impatient().call(row.0, arguments).await.unwrap_err();
    let when = format!("{row:?} with request {write} lost, which gave {problem}");
    assert!(!rig.check_and_reset(pictures, &when).await, "{when}");
}

/// False if the request left nothing to be seen, so that its items stay held.
async fn delay_request(rig: &Rig, write: usize, pictures: &(Picture, Picture)) -> bool {
    let (Rig { cms, bridge, row, .. }, arguments) = (rig, rig.keyed_arguments().await);
    cms.spoil(write, Fault::RequestDelayed);
    let problem = bridge.call(row.0, arguments.clone()).await.unwrap_err();
    let (when, sent) =
        (format!("{row:?} with request {write} late, which gave {problem}"), cms.writes());
    // A request for an item that the rollback has destroyed can do nothing, so it holds nothing.
    if problem["code"] != "cms_error" {
        assert!(problem["code"] == "outcome_unknown" && problem["retryAt"].is_string(), "{when}");
        let retry = bridge.call(row.0, arguments.clone()).await.unwrap_err();
        assert_eq!(retry["code"], "outcome_unknown", "a retry of {when}");
        let other = with(arguments, json!({"idempotencyKey": unique("")}));
        let refusal = bridge.call(row.0, other).await.unwrap_err();
        assert!(
            refusal["code"] == "conflict" && refusal["retryAt"].is_string(),
            "{refusal} after {when}"
        );
        assert_eq!(cms.writes(), sent, "{when}");
    }
    let is_seen = cms.deliver().await && sent[write] != "revoke_keys";
    // Nothing shows who moved an item or set its permissions, so a rollback leaves a late one alone.
    let is_anonymous =
        matches!(sent[write], "move_to" | "restore" | "set_entries" | "set_inheritance");
    if is_seen
        && is_anonymous
        && matches!(row.0, "apply_changes" | "set_permissions")
        && rig.last_change().await["status"] == "unknown"
    {
        return false;
    }
    if is_seen {
        rig.check_and_reset(pictures, &when).await;
    } else {
        assert_same(&rig.scene.picture().await, &pictures.0, &when);
    }
    is_seen
}

async fn the_work_of_others_survives_every_fault_and_the_undo(backend: Backend) {
    let try_row = async |(index, row): (usize, Row)| {
        let rig = Rig::new(backend, row).await;
        let (before, after) = rehearse(&rig.scene, row).await;
        let mut paths = differing(&before, &after);
        paths.retain(|path| path.starts_with(&rig.scene.workspace.path));
        let mut outsider = Outsider::of(&rig.scene).await;
        let arguments = rig.keyed_arguments().await;
        rig.cms.spoil_nothing();
        let change = rig.bridge.call(row.0, arguments).await.unwrap();
        let writes = rig.cms.writes().len();
        for path in paths.iter().rev() {
            outsider.act(ACTS[index % 4], path).await;
        }
        let undone = rig.bridge.call("undo_change", json!({"changeId": change["changeId"]})).await;
        outsider.assert_work_survives(&format!("after the undo of {row:?}: {undone:?}")).await;

        let faults = [Fault::AnswerLost, Fault::RequestDelayed, Fault::Refused];
        let cases = (0..writes).flat_map(|write| faults.map(|fault| (write, fault)));
        for (turn, (write, fault)) in cases.enumerate().filter(|_| !paths.is_empty()) {
            let (root, act) = (&rig.scene.workspace.path, ACTS[(index + turn + 1) % 4]);
            let rig = Rig::new(backend, row).await;
            let (mut bridge, mut outsider) =
                (rig.bridge.clone().impatient(), Outsider::of(&rig.scene).await);
            // No CMS can protect an edit from a request that is on its way at the same moment.
            bridge.options.limits.parallel_writes = 1;
            let arguments = rig.keyed_arguments().await;
            rig.cms.spoil(write, fault);
            let (struck, resume) = rig.cms.pause_at_fault();
            let meddling = async {
                struck.await.unwrap();
                for path in paths.iter().rev() {
                    outsider.act(act, &path.replace(root, &rig.scene.workspace.path)).await;
                }
                // Longer than the bridge trusts what it has read, so that it is to blame for any loss.
                if fault == Fault::AnswerLost && write + 1 < writes {
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                }
                resume.send(()).unwrap();
            };
            let (result, ()) = tokio::join!(bridge.call(row.0, arguments), meddling);
            let change = rig.last_change().await;
            let undone = bridge.call("undo_change", json!({"changeId": change["changeId"]})).await;
            let when = format!(
                "with {act:?} at {fault:?} of write {write} of {row:?}: {result:?} {undone:?}"
            );
            outsider.assert_work_survives(&when).await;
        }
    };
    futures::stream::iter(ROWS.into_iter().enumerate()).for_each_concurrent(3, try_row).await;
}

async fn an_item_that_someone_else_makes_in_place_of_a_lost_one_is_theirs(backend: Backend) {
    let rig = Rig::new(backend, ROWS[0]).await;
    let (mut bridge, outsider) = (rig.bridge.clone().impatient(), Outsider::of(&rig.scene).await);
    // So that the write which is spoiled is that of the first step.
    bridge.options.limits.parallel_writes = 1;
    let makes_item = |row: &Row| {
        matches!(
            row,
            ("create_content" | "copy_content" | "create_user" | "create_group", _)
                | ("write_file", "new")
        )
    };
    for row in ROWS.into_iter().filter(makes_item) {
        let own = arguments(&rig.scene, row).await;
        let other = json!({"contentId": format!("{}/t2", rig.scene.workspace.tasks), "fields": {"Description": unique("")}});
        let steps = json!([{"tool": row.0, "arguments": own}, {"tool": "update_content", "arguments": other}]);
        for (tool, arguments) in [(row.0, own.clone()), ("apply_changes", json!({"steps": steps}))]
        {
            let arguments = with(arguments, json!({"idempotencyKey": unique("")}));
            rig.cms.spoil(0, Fault::RequestDelayed);
            let first = bridge.call(tool, arguments.clone());
            let (struck, resume) = rig.cms.pause_at_fault();
            let (first, (theirs, expected)) = tokio::join!(first, async {
                struck.await.unwrap();
                let theirs = outsider.call(row.0, own.clone()).await.unwrap();
                let picture = rig.scene.picture().await;
                resume.send(()).unwrap();
                (theirs, picture)
            });
            let retry = bridge.call(tool, arguments).await;
            let when = format!("{tool} of {row:?}: {first:?} {retry:?}");
            assert!(first.is_err() && retry.is_err(), "{when}");
            let now = rig.scene.picture().await;
            assert!(differing(&now, &expected).iter().all(|path| path.ends_with("/t2")), "{when}");
            outsider.take_back(&rig.scene, &theirs).await;
        }
    }
}

async fn a_move_that_someone_else_makes_in_place_of_a_lost_one_stays(backend: Backend) {
    let mut rig = Rig::new(backend, ("move_content", "")).await;
    rig.bridge.options.limits.parallel_writes = 1;
    let (outsider, the_move) =
        (Outsider::of(&rig.scene).await, arguments(&rig.scene, rig.row).await);
    let edit = json!({"contentId": rig.scene.workspace.documents, "fields": {"Description": "d"}});
    let steps = json!([{"tool": "update_content", "arguments": edit}, {"tool": "move_content", "arguments": the_move}]);
    rig.cms.spoil(1, Fault::RequestDelayed);
    rig.bridge.call("apply_changes", json!({"steps": steps})).await.unwrap_err();
    let theirs = outsider.call("move_content", the_move).await.unwrap()["item"].take();
    assert_eq!(rig.last_change().await["status"], "unknown");
    assert_eq!(rig.scene.observer.item(&theirs["id"]).await["path"], theirs["path"]);
}

async fn a_write_that_someone_else_has_covered_is_not_sent_again(backend: Backend) {
    let rig = Rig::new(backend, ROWS[0]).await;
    let (bridge, outsider) = (rig.bridge.clone().impatient(), Outsider::of(&rig.scene).await);
    let tasks = &rig.scene.workspace.tasks;
    let edit =
        |note: &str| json!({"contentId": format!("{tasks}/t1"), "fields": {"Description": note}});
    let create = json!({"parent": tasks, "type": "Task", "name": "new"});
    let rename = json!({"contentId": format!("{tasks}/new"), "name": "renamed"});
    for (tool, ours, theirs) in
        [("update_content", edit("two"), edit("one")), ("create_content", create, rename)]
    {
        let ours = with(ours, json!({"idempotencyKey": unique("")}));
        rig.cms.spoil(0, Fault::AnswerLost);
        let (struck, resume) = rig.cms.pause_at_fault();
        let (first, ()) = tokio::join!(bridge.call(tool, ours.clone()), async {
            struck.await.unwrap();
            outsider.call("update_content", theirs).await.unwrap();
            resume.send(()).unwrap();
        });
        for result in [first, bridge.call(tool, ours).await] {
            assert_eq!(result.unwrap_err()["code"], "outcome_unknown", "{tool}");
        }
        assert_eq!(rig.cms.writes().len(), 1, "{tool}");
    }
}

async fn an_edit_that_a_late_request_overwrites_comes_back_with_its_undo(backend: Backend) {
    let rig = Rig::new(backend, ROWS[0]).await;
    let (outsider, task) =
        (Outsider::of(&rig.scene).await, format!("{}/t1", rig.scene.workspace.tasks));
    let edit = |note: &str| json!({"contentId": task, "fields": {"Description": note}});
    rig.cms.spoil(0, Fault::RequestDelayed);
    rig.bridge.call("update_content", edit("ours")).await.unwrap_err();
    outsider.call("update_content", edit("theirs")).await.unwrap();
    assert_eq!(rig.last_change().await["status"], "unknown");
    assert!(rig.cms.deliver().await);
    let change = rig.last_change().await;
    assert_eq!(
        (text(&change["status"]), text(&change["diff"][0]["before"])),
        ("applied", "theirs")
    );
    rig.scene.undo(&change).await;
    assert_eq!(rig.scene.observer.item(&task).await["fields"]["Description"], "theirs");
}
