//! A batch with every kind of write, spoiled at each of its requests in turn: afterwards all of it
//! stands once, or none of it.

use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};

use super::site::*;
use crate::{
    journal::fault_proxy::{Fault, FaultProxy},
    support::{Setup, eventually, text},
};

on_wordpress!(
    a_lost_answer_is_found_out_and_a_retry_makes_no_twin,
    a_request_that_never_arrives_rolls_the_batch_back,
    a_crash_after_a_request_is_recovered,
    a_crash_before_a_request_is_recovered,
    a_lost_answer_to_a_restore_loses_no_comment,
);

const WRITES: usize = 7;

struct Scene<'a> {
    site: &'a Site,
    proxy: FaultProxy,
    setup: Setup,
    steps: Value,
    discussed: Value,
}

impl<'a> Scene<'a> {
    async fn build(site: &'a Site) -> Self {
        let proxy = FaultProxy::to(site.url.clone());
        let setup =
            site.setup("").set("wordpress.url", proxy.url()).set("limits.late_write_seconds", 1);
        let [top, moved] = [
            site.post("pages", "top", json!({})).await,
            site.post("pages", "moved", json!({})).await,
        ];
        let [edited, discussed] = [
            site.post("posts", "edited", json!({})).await,
            site.post("posts", "discussed", json!({})).await,
        ];
        site.rest(Method::POST, "comments", json!({"post": discussed, "content": site.mark})).await;
        let (post, picture) =
            (format!("{POSTS}/{}", site.name("new")), format!("{MEDIA}/{}.png", site.mark));
        let fields = json!({"Body": "<p>New</p>", "FeaturedImage": picture, "Tags": [format!("{TAGS}/{}", site.mark)]});
        let steps = json!([
            step("create_content", json!({"parent": TAGS, "type": "Tag", "name": site.mark})),
            step("write_file", json!({"path": picture, "base64": PNG})),
            step(
                "create_content",
                json!({"parent": POSTS, "type": "Post", "name": site.name("new"), "fields": fields})
            ),
            step("change_state", action(&json!(post), "publish")),
            step("update_content", edit(&edited, json!({"Body": "Edited", "rating": 2}))),
            step("move_content", json!({"contentId": moved, "target": top})),
            step("delete_content", json!({"contentId": discussed})),
        ]);
        Self { site, proxy, setup: setup.set("limits.parallel_writes", 1), steps, discussed }
    }

    /// All that the site shows of this scene, without what differs from one run to the next.
    async fn picture(&self) -> Vec<Value> {
        let (mut picture, mark) = (Vec::new(), &self.site.mark);
        for list in ["posts&status=any", "pages&status=any", "media", "tags", "comments&status=any"]
        {
            let route = format!(
                "{list}&search={mark}&orderby=id&_fields=slug,status,parent,content.raw,meta"
            );
            picture.push(self.site.rest(Method::GET, &route, Value::Null).await);
        }
        picture
    }

    async fn run(&self, tool: &str, arguments: Value) -> Value {
        self.setup.call(tool, arguments).await.unwrap_or_else(|problem| panic!("{tool}: {problem}"))
    }

    async fn pictures(&self) -> [Vec<Value>; 2] {
        let before = self.picture().await;
        let change = self.run("apply_changes", json!({"steps": self.steps})).await;
        let after = self.picture().await;
        self.run("undo_change", undoing(&change)).await;
        assert_eq!(self.picture().await, before);
        [before, after]
    }

    async fn settled(&self) -> Value {
        eventually("the change is settled", async || {
            let last = self.run("list_changes", json!({"limit": 1})).await["items"][0].take();
            let change = self.run("get_change", undoing(&last)).await;
            matches!(text(&change["status"]), "applied" | "rolled_back").then_some(change)
        })
        .await
    }

    async fn check_all_or_nothing(&self, [before, after]: &[Vec<Value>; 2], write: usize) {
        let change = self.settled().await;
        if change["status"] == "applied" {
            assert_eq!(&self.picture().await, after, "write {write}");
            self.run("undo_change", undoing(&change)).await;
        }
        assert_eq!(&self.picture().await, before, "write {write}");
    }
}

async fn a_lost_answer_is_found_out_and_a_retry_makes_no_twin(site: &Site) {
    let scene = Scene::build(site).await;
    let pictures = scene.pictures().await;
    for write in 0..WRITES {
        drop(scene.proxy.spoil(write, [Fault::AnswerDropped, Fault::AnswerReplaced][write % 2]));
        let batch = json!({"steps": scene.steps, "idempotencyKey": format!("key-{write}")});
        let first = scene.run("apply_changes", batch.clone()).await;
        assert_eq!(scene.run("apply_changes", batch).await["changeId"], first["changeId"]);
        assert_eq!(scene.proxy.stop(), 1);
        scene.check_all_or_nothing(&pictures, write).await;
    }
}

async fn a_request_that_never_arrives_rolls_the_batch_back(site: &Site) {
    let scene = Scene::build(site).await;
    let pictures = scene.pictures().await;
    for write in 0..WRITES {
        drop(scene.proxy.spoil(write, Fault::RequestRefused));
        scene.setup.call("apply_changes", json!({"steps": scene.steps})).await.unwrap_err();
        assert_eq!(scene.proxy.stop(), 1);
        scene.check_all_or_nothing(&pictures, write).await;
    }
}

async fn crash(site: &Site, fault: Fault) {
    let scene = Scene::build(site).await;
    let (pictures, batch) = (scene.pictures().await, json!({"steps": scene.steps}).to_string());
    for write in 0..WRITES {
        let struck = scene.proxy.spoil(write, fault);
        let mut child = scene
            .setup
            .command(&["call", "apply_changes", &batch])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        struck.await;
        child.kill().and_then(|()| child.wait()).unwrap();
        scene.proxy.stop();
        scene.check_all_or_nothing(&pictures, write).await;
    }
}

async fn a_crash_after_a_request_is_recovered(site: &Site) {
    crash(site, Fault::AnswerHeld).await;
}

async fn a_crash_before_a_request_is_recovered(site: &Site) {
    crash(site, Fault::RequestHeld).await;
}

/// A restore takes one write for the comment, and one for the post.
async fn a_lost_answer_to_a_restore_loses_no_comment(site: &Site) {
    let scene = Scene::build(site).await;
    let before = scene.picture().await;
    for write in 0..2 {
        let deleted = scene.run("delete_content", json!({"contentId": scene.discussed})).await;
        drop(scene.proxy.spoil(write, Fault::AnswerDropped));
        let first = scene.setup.call("undo_change", undoing(&deleted)).await;
        assert_eq!((scene.proxy.stop(), first.is_ok()), (1, write == 1), "{first:?}");
        if first.is_err() {
            scene.settled().await;
            scene.run("undo_change", undoing(&deleted)).await;
        }
        assert_eq!(scene.picture().await, before);
    }
}
