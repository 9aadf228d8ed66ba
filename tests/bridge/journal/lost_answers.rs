//! Every write, with the answer to each of its HTTP requests to sensenet spoiled in turn.

use serde_json::json;

use super::{
    fault_proxy::{Fault, FaultProxy},
    scene::{Scene, assert_same},
    writes::{ROWS, arguments, rehearse},
};
use crate::{
    support::{Backend, Setup, text},
    tools::with,
};

async fn no_write_is_sent_twice_and_the_outcome_is_true(fault: Fault) {
    let proxy = FaultProxy::start();
    let setup = Setup::on(Backend::Sensenet).set("sensenet.url", proxy.url());
    let scene = Scene::build(setup.set("limits.late_write_seconds", 3)).await;
    let impatient = scene.setup.clone().set("limits.cms_timeout_seconds", 3);
    for row in ROWS {
        let (before, after) = rehearse(&scene, row).await;
        for write in 0.. {
            let key = json!({"idempotencyKey": crate::support::unique("")});
            let arguments = with(arguments(&scene, row).await, key);
            drop(proxy.spoil(write, fault));
            let result = impatient.call(row.0, arguments.clone()).await;
            let when = format!("{row:?} with write {write} spoiled, which gave {result:?}");
            let hold = result.as_ref().err().and_then(|problem| problem["retryAt"].as_str());
            let hold = hold.map(|until| until.parse::<jiff::Timestamp>().unwrap());
            let mut retry = None;
            if result.is_ok() || hold.is_some() {
                retry = impatient.call(row.0, arguments).await.ok();
            }
            // On a slow machine the hold can be over by then, and the retry rightly writes anew.
            let second = jiff::SignedDuration::from_secs(1);
            let is_hold_over = hold.is_some_and(|until| jiff::Timestamp::now() + second >= until);
            assert!(retry.is_some() == result.is_ok() || is_hold_over, "a retry of {when}");
            let times_sent = proxy.stop();
            // The empty folder that a finished copy was built in is removed until it is gone.
            let clears_up =
                row.0 == "copy_content" && result.is_ok() && fault == Fault::RequestRefused;
            assert!(times_sent <= 1 + usize::from(clears_up) || is_hold_over, "{when}");

            let status = scene.settled_change().await["status"].take();
            let expected = if retry.is_some() { &after } else { &before };
            assert_same(&scene.picture().await, expected, &when);
            match (&retry, &result) {
                (Some(write), _) | (_, Ok(write)) => scene.undo(write).await,
                (None, Err(problem)) => {
                    let code = text(&problem["code"]);
                    assert!(matches!(code, "outcome_unknown" | "cms_error"), "{when}");
                    // That keys were revoked cannot be read back.
                    let may_be_unknown = row.0 == "update_user" && status == "unknown";
                    assert!(status == "rolled_back" || may_be_unknown, "{status} after {when}");
                }
            }
            if times_sent == 0 {
                assert!(write > 0 && result.is_ok(), "{when}");
                break;
            }
            // Reading proves any write of one request to be applied.
            let is_provable =
                fault != Fault::RequestRefused && !row.1.contains(',') && row.0 != "update_user";
            assert!(result.is_ok() || !is_provable, "{when}");
        }
    }
}

mod live {
    use super::*;

    macro_rules! with_fault {
        ($($test:ident: $fault:ident),* $(,)?) => {
            $(#[tokio::test]
            #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
            async fn $test() {
                no_write_is_sent_twice_and_the_outcome_is_true(Fault::$fault).await;
            })*
        };
    }

    with_fault! {
        the_answer_is_dropped: AnswerDropped,
        the_answer_is_delayed_past_the_time_out: AnswerHeld,
        the_answer_is_turned_into_a_500: AnswerReplaced,
        a_500_comes_in_place_of_the_write: RequestRefused,
    }
}
