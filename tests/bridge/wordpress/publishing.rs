//! States and dates.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::site::*;
use crate::support::text;

const LATER: &str = "2099-01-31T09:00:00";

on_wordpress!(
    each_change_of_state_is_undone_with_its_date_and_its_slug,
    a_date_never_changes_the_status,
    an_undo_leaves_a_draft_without_a_date_and_gives_a_dated_one_its_own,
    a_later_change_of_state_stops_an_undo,
    an_undo_never_publishes_a_later_edit,
);

fn schedule(id: &Value, at: impl ToString) -> Value {
    json!({"contentId": id, "action": "schedule", "at": at.to_string()})
}

/// A date that was never set moves with each save.
async fn floats(site: &Site, id: &Value) -> bool {
    let before = site.stored("posts", id).await["date_gmt"].take();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    site.save("posts", id, json!({})).await["date_gmt"] != before
}

async fn each_change_of_state_is_undone_with_its_date_and_its_slug(site: &Site) {
    let past = "2020-05-05T05:05:05";
    for (index, (status, date, act, state)) in [
        ("draft", past, "publish", "published"),
        ("draft", LATER, "publish", "published"),
        ("future", LATER, "publish", "published"),
        ("private", past, "publish", "published"),
        ("publish", past, "unpublish", "draft"),
        ("future", LATER, "unpublish", "draft"),
        ("draft", past, "submit", "pending"),
        ("publish", past, "schedule", "scheduled"),
        ("pending", past, "schedule", "scheduled"),
    ]
    .into_iter()
    .enumerate()
    {
        let slug = if status == "draft" { String::new() } else { site.name(&index.to_string()) };
        let id = site
            .post("posts", "a", json!({"status": status, "date_gmt": date, "slug": slug}))
            .await;
        let arguments = if act == "schedule" {
            schedule(&id, "2098-01-01T10:00:00+02:00")
        } else {
            action(&id, act)
        };
        let changed = site.ok("change_state", arguments).await;
        assert_eq!(
            (text(&changed["item"]["state"]), &changed["undoable"]),
            (state, &json!(true)),
            "{index}"
        );
        assert_eq!(changed["visibleToReaders"], state == "published");
        if act == "schedule" {
            assert_eq!(site.stored("posts", &id).await["date_gmt"], "2098-01-01T08:00:00");
        }
        site.ok("undo_change", undoing(&changed)).await;
        assert_eq!(
            some(&site.stored("posts", &id).await, "status date_gmt slug"),
            [status, date, &slug],
            "{index}"
        );
    }
}

async fn a_date_never_changes_the_status(site: &Site) {
    let live = site.post("posts", "live", json!({})).await;
    let scheduled =
        site.post("posts", "soon", json!({"status": "future", "date_gmt": LATER})).await;
    let dated = |id, date: Value| edit(id, json!({"PublishDate": date}));
    site.refused("conflict", "update_content", dated(&live, json!("2099-01-01"))).await;
    site.refused("conflict", "update_content", dated(&scheduled, json!("2020-01-01"))).await;
    site.refused("conflict", "update_content", dated(&scheduled, Value::Null)).await;
    for at in
        [Timestamp::UNIX_EPOCH, Timestamp::from_second(Timestamp::now().as_second() + 30).unwrap()]
    {
        site.refused("conflict", "change_state", schedule(&scheduled, at)).await;
    }
    site.refused("invalid_arguments", "change_state", action(&live, "schedule")).await;
    site.refused("invalid_arguments", "change_state", schedule(&live, "2099-02-31")).await;
    let nearly_due = Timestamp::now() + Duration::from_secs(75);
    site.save("posts", &scheduled, json!({"date_gmt": nearly_due})).await;
    site.refused("conflict", "update_content", edit(&scheduled, json!({"Excerpt": "x"}))).await;

    site.ok("update_content", dated(&live, json!("2020-01-01T00:00:00.5Z"))).await;
    assert_eq!(
        some(&site.stored("posts", &live).await, "status date_gmt"),
        ["publish", "2020-01-01T00:00:00"]
    );
    assert_eq!(site.stored("posts", &scheduled).await["status"], "future");
    assert_eq!(
        site.create(POSTS, "Post", &site.name("new"), json!({"PublishDate": LATER})).await["state"],
        "draft"
    );
}

async fn an_undo_leaves_a_draft_without_a_date_and_gives_a_dated_one_its_own(site: &Site) {
    let made = site
        .ok("create_content", json!({"parent": POSTS, "type": "Post", "name": site.mark}))
        .await;
    let id = &made["item"]["id"];
    for (tool, arguments) in [
        ("update_content", edit(id, json!({"PublishDate": LATER}))),
        ("change_state", action(id, "publish")),
        ("change_state", schedule(id, LATER)),
        ("delete_content", json!({"contentId": id})),
    ] {
        site.ok("undo_change", undoing(&site.ok(tool, arguments).await)).await;
        assert!(floats(site, id).await, "{tool}");
    }
    site.ok("undo_change", undoing(&made)).await;

    let dated = site
        .post("posts", "dated", json!({"status": "draft", "date_gmt": "2020-05-05T05:05:05"}))
        .await;
    site.ok(
        "undo_change",
        undoing(&site.ok("update_content", edit(&dated, json!({"PublishDate": LATER}))).await),
    )
    .await;
    assert_eq!(site.stored("posts", &dated).await["date_gmt"], "2020-05-05T05:05:05");
}

async fn a_later_change_of_state_stops_an_undo(site: &Site) {
    let id = site.post("posts", "a", json!({"status": "draft"})).await;
    let published = site.ok("change_state", action(&id, "publish")).await;
    assert!(site.ok("change_state", action(&id, "publish")).await["changeId"].is_null());
    site.save("posts", &id, json!({"status": "private"})).await;
    site.refused("conflict", "undo_change", undoing(&published)).await;
    assert_eq!(site.ok("get_content", json!({"contentId": id})).await["state"], "private");
}

async fn an_undo_never_publishes_a_later_edit(site: &Site) {
    // Unpublished in the second of its date, it would read as a draft that has no date.
    let post = json!({"content": "Public", "date_gmt": "2024-05-06T07:08:09"});
    let id = site.post("posts", "a", post).await;
    let unpublished = site.ok("change_state", action(&id, "unpublish")).await;
    let edited = site.ok("update_content", edit(&id, json!({"Body": "Secret"}))).await;
    assert!(
        site.refused("conflict", "undo_change", undoing(&unpublished)).await.contains("was edited")
    );
    site.ok("undo_change", undoing(&edited)).await;
    site.ok("undo_change", undoing(&unpublished)).await;
    assert_eq!(some(&site.stored("posts", &id).await, "status content"), ["publish", "Public"]);
}
