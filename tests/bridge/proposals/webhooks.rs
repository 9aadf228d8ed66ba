//! `[webhooks.NAME]`, against receivers on loopback.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU16, Ordering},
    },
    time::{Duration, Instant},
};

use actix_web::HttpResponse;
use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;
use crate::support::{StandIn, eventually};

const KEY: &[u8] = b"the key of the test's own webhook";
const PATH: &str = "/hooks/token-in-the-path?sig=token-in-the-query";
const NO_ANSWER: u16 = 0;

struct Receiver {
    server: StandIn,
    status: Arc<AtomicU16>,
    /// Each body, with its `id` and whether it `isSigned`.
    heard: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    fn answering(status: u16) -> Self {
        let (status, heard) = (Arc::new(AtomicU16::new(status)), Arc::<Mutex<Vec<_>>>::default());
        let (answer, record) = (Arc::clone(&status), Arc::clone(&heard));
        let server = StandIn::start(move |request, body| {
            let header = |name| request.headers().get(name).unwrap().to_str().unwrap().to_owned();
            let [id, time] = ["webhook-id", "webhook-timestamp"].map(header);
            let signed = [format!("{id}.{time}.").as_bytes(), &body].concat();
            let tag = STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY), &signed));
            let age = jiff::Timestamp::now().as_second() - time.parse::<i64>().unwrap();
            let is_signed = header("webhook-signature") == format!("v1,{tag}") && age.abs() < 60;
            let more = json!({"id": id, "isSigned": is_signed, "to": request.uri().to_string()});
            let status = answer.load(Ordering::SeqCst);
            record.lock().unwrap().push(with(serde_json::from_slice(&body).unwrap(), more));
            async move {
                if status == NO_ANSWER {
                    std::future::pending::<()>().await;
                }
                HttpResponse::build(status.try_into().unwrap())
                    .insert_header(("location", "/moved"))
                    .finish()
            }
        });
        Self { server, status, heard }
    }

    fn settings(&self) -> Value {
        json!({"url": format!("{}{PATH}", self.server.url), "secret": secret()})
    }

    async fn at_least(&self, count: usize) -> Vec<Value> {
        let heard =
            async || Some(self.heard.lock().unwrap().clone()).filter(|it| it.len() >= count);
        let heard = eventually("the webhook is called", heard).await;
        assert!(heard.iter().all(|it| it["isSigned"] == true && it["to"] == PATH), "{heard:?}");
        heard
    }
}

fn secret() -> String {
    format!("whsec_{}", STANDARD.encode(KEY))
}

#[tokio::test]
async fn each_event_is_signed_and_a_hook_that_hangs_holds_up_nothing() {
    let (all, few, hanging) = [204, 200, NO_ANSWER].map(Receiver::answering).into();
    let only = with(few.settings(), json!({"events": ["change.rejected"]}));
    let hooks = json!({"a": hanging.settings(), "all": all.settings(), "few": only});
    let team = Team::start(with_team(Setup::new()).set("webhooks", hooks)).await;
    let task = team.task("private-name").await;
    let earlier = all.at_least(4).await.len();
    hanging.at_least(1).await;

    let began = Instant::now();
    let edit = json!({"contentId": task, "fields": {"Description": "private-value"}});
    let first = team.agent.propose("update_content", edit.clone()).await;
    decided(team.lead.post(&route(&first, "reject"), json!({"comment": "private-comment"})).await);
    let second =
        team.agent.propose("change_many", crate::sets::appending(&team.workspace.tasks)).await;
    decided(team.lead.approve(&second).await);
    let heard = &all.at_least(earlier + 4).await[earlier..];
    assert!(began.elapsed() < Duration::from_secs(14), "it waited for the hook that hangs");

    let expected =
        [("proposed", &first), ("rejected", &first), ("proposed", &second), ("applied", &second)];
    assert_eq!(heard.len(), expected.len());
    for (event, (kind, proposal)) in heard.iter().zip(expected) {
        assert_eq!(event["type"], format!("change.{kind}"));
        assert_eq!(event["data"]["changeId"], proposal["changeId"]);
        assert!(text(&event["text"]).contains(text(&proposal["reviewUrl"])));
        assert!(!event.to_string().contains("private"), "{event}");
    }
    assert_eq!(crate::support::column(&json!(few.at_least(1).await), "type"), ["change.rejected"]);
}

#[tokio::test]
async fn an_event_of_a_command_outlasts_failures_redirects_and_a_restart() {
    let hook = Receiver::answering(307);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let down = json!({"url": format!("http://{closed}{PATH}"), "secret": secret()});
    let setup = (Setup::new().set("local.writes", "propose").set("log.level", "trace"))
        .set("webhooks", json!({"Team-Chat": {"url": hook.settings()["url"]}, "down": down}))
        .env("CMS_BRIDGE_WEBHOOKS__TEAM_CHAT__SECRET", &secret());
    let folder = json!({"parent": "/Root/Content", "type": "Folder", "name": "New"});
    let proposal = setup.call("create_content", folder).await.unwrap();

    let mut bridge = setup.start().await;
    hook.at_least(1).await;
    hook.status.store(503, Ordering::SeqCst);
    let has_both = |log: &String| log.contains("answered 503") && log.contains("no connection");
    let log = eventually("both fail", async || Some(bridge.log()).filter(has_both)).await;
    for hidden in ["token-in", &secret()[6..], &hook.server.url, &closed.to_string()] {
        assert!(!log.contains(hidden), "{log}");
    }
    bridge.kill();
    hook.status.store(200, Ordering::SeqCst);
    let failed = hook.at_least(2).await.len();

    bridge.restart().await;
    let heard = hook.at_least(failed + 1).await;
    assert!(heard.iter().all(|event| *event == heard[0]), "{heard:?}");
    assert_eq!(heard[0]["data"]["changeId"], proposal["changeId"]);
    let journal = rusqlite::Connection::open(setup.data_dir().join("journal.db")).unwrap();
    let hooks = || journal.query_row("SELECT group_concat(hook) FROM events", [], |row| row.get(0));
    eventually("only the other is owed", async || hooks().ok().filter(|it: &String| it == "down"))
        .await;
}

#[tokio::test]
async fn a_faulty_webhook_is_named_without_its_values() {
    let url = "http://127.0.0.1:9/hidden";
    for (hook, said) in [
        (json!({"url": url}), "webhooks.h: give it a secret"),
        (json!({"secret": secret()}), "webhooks.h: give it a url"),
        (json!({"url": url, "secret": "hidden words!"}), "webhooks.h.secret: give whsec_"),
        (json!({"url": "hidden", "secret": secret()}), "webhooks.h.url: give a full address"),
        (json!({"url": url, "secret": secret(), "events": ["proposed"]}), "change.proposed"),
        (json!({"url": url, "secret": secret(), "events": []}), "name at least one"),
    ] {
        let output = Setup::new().set("webhooks.h", hook).run(&["doctor"]).await;
        assert!(output.stdout.contains(said) && !output.stdout.contains("hidden"), "{output:?}");
        assert_eq!(output.code, Some(1));
    }
}
