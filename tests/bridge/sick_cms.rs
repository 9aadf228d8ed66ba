//! A CMS that is down, hangs or fails, and comes back.

use std::{
    cell::{Cell, RefCell},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use actix_web::HttpResponse;
use futures::future::join_all;
use serde_json::json;

use crate::support::{Bridge, Link, Proxy, Sensenet, Setup, StandIn, eventually};

/// It knows only who is asking, which is all that `/ready` and `server_info` need.
fn small_cms() -> StandIn {
    let user = json!({"d": {"Id": 1, "Path": "/Root/IMS/BuiltIn/Portal/Admin"}});
    StandIn::start(move |_, _| std::future::ready(HttpResponse::Ok().json(&user)))
}

fn in_front_of(url: &str) -> Setup {
    Setup::new().set("sensenet.url", url).set("sensenet.api_key", "hush-hush")
}

async fn becomes_ready(bridge: &Bridge) {
    eventually("it is ready", async || (bridge.get("/ready").await.status == 200).then_some(()))
        .await;
}

#[tokio::test]
async fn it_starts_without_the_cms_says_so_and_recovers() {
    let cms = small_cms();
    let link = Proxy::to(&cms.url);
    link.set(Link::Down).await;
    let bridge = in_front_of(&link.url).start().await;
    assert_eq!(bridge.get("/health").await.status, 200);
    assert!(!bridge.get("/ready").await.refusal(503, "cms_unavailable").contains("127.0.0.1"));
    let folder = json!({"parent": "/Root/Content", "type": "Folder", "name": "a"});
    for (tool, arguments) in
        [("get_content", json!({"contentId": "5"})), ("create_content", folder)]
    {
        assert!(!bridge.refused("cms_unavailable", tool, arguments).await.contains("hush-hush"));
    }

    link.set(Link::Up).await;
    becomes_ready(&bridge).await;
    bridge.ok("server_info", json!({})).await;
    assert!(!bridge.log().contains("hush-hush"));
}

#[tokio::test]
async fn calls_do_not_each_wait_for_a_cms_that_hangs() {
    let cms = small_cms();
    let link = Proxy::to(&cms.url);
    let limits = "limits = { cms_timeout_seconds = 1, cms_connections = 8 }";
    let bridge = in_front_of(&link.url).settings(limits).start().await;
    becomes_ready(&bridge).await;

    link.set(Link::Stalled).await;
    let read = || bridge.refused("cms_unavailable", "get_content", json!({"contentId": "5"}));
    join_all((0..200).map(|_| read())).await;
    assert!(link.requests() < 100, "{} requests were left to hang", link.requests());
    bridge.get("/ready").await.refusal(503, "cms_unavailable");

    link.set(Link::Up).await;
    becomes_ready(&bridge).await;
}

#[tokio::test]
async fn the_key_does_not_follow_a_redirect() {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&visits);
    let elsewhere = StandIn::start(move |_, _| {
        counter.fetch_add(1, Ordering::SeqCst);
        async { HttpResponse::Ok().finish() }
    });
    let target = elsewhere.url.clone();
    let cms = StandIn::start(move |_, _| {
        std::future::ready(HttpResponse::Found().insert_header(("location", &*target)).finish())
    });
    let problem = in_front_of(&cms.url).call("get_content", json!({"contentId": "5"})).await;
    assert_eq!(problem.unwrap_err()["status"], 502);
    assert_eq!(visits.load(Ordering::SeqCst), 0);
}

mod live {
    use super::*;
    use crate::support::{Api, Backend};

    const CLIENTS: usize = 64;
    const CALLS_IN_A_PHASE: usize = 3000;
    const WRITES_IN_A_PHASE: usize = 25;

    #[tokio::test]
    #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
    async fn under_load_an_outage_loses_no_acknowledged_write_and_memory_stays_flat() {
        let link = Proxy::to(&Sensenet::from_environment().url);
        let bridge = Setup::on(Backend::Sensenet).set("sensenet.url", &link.url).start().await;
        let tasks = bridge.workspace().await.tasks;
        let (calls, is_over, acknowledged) =
            (Cell::new(0), Cell::new(false), RefCell::new(Vec::new()));
        // sensenet's in-memory store damages items when two writes overlap.
        let one_write = tokio::sync::Mutex::new(());

        let client = async |number: usize| {
            let api = Api::new(&bridge.url);
            for round in (0..).take_while(|_| !is_over.get()) {
                let outcome = if let (0, Ok(_turn)) = (round % 4, one_write.try_lock()) {
                    let name = format!("t{number}-{round}");
                    let task = json!({"parent": tasks, "type": "Task", "name": name});
                    api.call("create_content", task)
                        .await
                        .map(|_| acknowledged.borrow_mut().push(name))
                } else {
                    api.call("get_content", json!({"contentId": tasks})).await.map(drop)
                };
                if let Err(problem) = outcome {
                    assert!(
                        problem["code"] == "cms_unavailable"
                            || problem["code"] == "outcome_unknown",
                        "{problem}"
                    );
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                calls.set(calls.get() + 1);
            }
        };
        let written = || acknowledged.borrow().len();
        let phase = async |writes: usize| {
            let (call_goal, write_goal) = (calls.get() + CALLS_IN_A_PHASE, written() + writes);
            let is_done =
                async || (calls.get() >= call_goal && written() >= write_goal).then_some(());
            eventually("the phase is over", is_done).await;
            bridge.memory_kib()
        };
        let operator = async {
            let warm_kib = phase(WRITES_IN_A_PHASE).await;
            link.set(Link::Down).await;
            let down_kib = phase(0).await;
            link.set(Link::Up).await;
            becomes_ready(&bridge).await;
            let last_kib = phase(WRITES_IN_A_PHASE).await;
            is_over.set(true);
            println!("{} calls; KiB: {warm_kib}, {down_kib}, {last_kib}", calls.get());
            assert!(down_kib.max(last_kib) < warm_kib * 5 / 4);
        };
        tokio::join!(join_all((0..CLIENTS).map(&client)), operator);

        for name in acknowledged.take() {
            bridge.ok("get_content", json!({"contentId": format!("{tasks}/{name}")})).await;
        }
    }
}
