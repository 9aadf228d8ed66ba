//! Trees of pages: out and in, and what their paths cost.

use serde_json::{Value, json};

use super::site::*;
use crate::support::{Link, Proxy, eventually};

on_wordpress!(
    a_tree_arrives_as_drafts_and_says_so,
    a_nested_page_takes_no_request_for_each_level,
    a_path_follows_at_once_what_is_done_to_its_ancestors,
    a_page_that_leaves_the_roots_during_a_search_is_no_hit,
    drafts_that_share_a_slug_are_listed_by_their_ids_and_keep_the_name_taken,
);

/// The ids of three pages, each below the one before, and the path of the second.
async fn nested(site: &Site) -> ([Value; 3], String) {
    let top = site.post("pages", "top", json!({})).await;
    let middle = site.post("pages", "middle", json!({"parent": top})).await;
    let leaf = site.post("pages", "leaf", json!({"parent": middle, "status": "draft"})).await;
    ([top, middle, leaf], format!("{PAGES}/{}/{}", site.name("top"), site.name("middle")))
}

async fn a_nested_page_takes_no_request_for_each_level(site: &Site) {
    let ([top, _, leaf], folder) = nested(site).await;
    let proxy = Proxy::to(&site.url);
    let bridge = site.setup("").set("wordpress.url", &proxy.url).start().await;
    bridge.ok("get_content", json!({"contentId": top})).await;
    let mut excess = Vec::new();
    for (tool, arguments, most) in [
        ("get_content", json!({"contentId": format!("{folder}/{}", site.name("leaf"))}), 1),
        ("get_content", json!({"contentId": leaf}), 1),
        ("list_children", json!({"contentId": folder}), 3),
        ("search_content", json!({"under": folder, "text": "leaf"}), 7),
        ("update_content", edit(&leaf, json!({"DisplayName": "Leaf"})), 3),
        ("create_content", json!({"parent": folder, "type": "Page", "name": site.name("new")}), 5),
        // These two have room for the reads that are repeated when planning takes over a second.
        ("delete_content", json!({"contentId": leaf}), 16),
        ("restore_content", json!({"contentId": leaf}), 18),
    ] {
        let before = proxy.requests();
        bridge.ok(tool, arguments).await;
        let count = proxy.requests() - before;
        excess.extend((count > most).then_some((tool, count)));
    }
    assert_eq!(excess, []);
}

async fn a_path_follows_at_once_what_is_done_to_its_ancestors(site: &Site) {
    let ([top, middle, leaf], folder) = nested(site).await;
    let lies_in = async |above: String| {
        let path = json!(format!("{PAGES}/{above}/{}", site.name("leaf")));
        for name in [&leaf, &path] {
            let read = site.ok("get_content", json!({"contentId": name})).await;
            assert_eq!((&read["id"], &read["path"]), (&leaf, &path));
        }
    };
    let [first, second, name] = ["top", "other", "middle"].map(|stem| site.name(stem));
    lies_in(format!("{first}/{name}")).await;

    let other = site.post("pages", "other", json!({})).await;
    site.save("pages", &middle, json!({"parent": other})).await;
    lies_in(format!("{second}/{name}")).await;
    let old = json!({"contentId": format!("{folder}/{}", site.name("leaf"))});
    site.refused("not_found", "get_content", old).await;

    site.save("pages", &middle, json!({"parent": top, "slug": site.name("renamed")})).await;
    lies_in(format!("{first}/{}", site.name("renamed"))).await;

    site.rest(reqwest::Method::DELETE, &format!("pages/{top}"), Value::Null).await;
    lies_in(format!("{}({middle})", site.name("renamed"))).await;
}

async fn a_page_that_leaves_the_roots_during_a_search_is_no_hit(site: &Site) {
    let ([_, middle, leaf], folder) = nested(site).await;
    site.post("pages", "stays", json!({"parent": middle, "title": "Open"})).await;
    let (outside, proxy) = (site.post("pages", "outside", json!({})).await, Proxy::to(&site.url));
    let setup = site.setup("").set("wordpress.url", &proxy.url).set("local.roots", [&folder]);
    let (bridge, last_level) = (setup.start().await, &*format!("parent={leaf}").leak());
    proxy.set(Link::StalledAt(last_level)).await;
    let moving = async {
        eventually("the tree is walked", async || proxy.sent().contains(last_level).then_some(()))
            .await;
        site.save("pages", &leaf, json!({"parent": outside, "title": "Secret"})).await;
        proxy.set(Link::Up).await;
    };
    let count = json!({"select": {"under": folder}, "groupBy": ["DisplayName"]});
    let (table, ()) = tokio::join!(bridge.ok("get_table", count), moving);
    assert_eq!(table["rows"], json!([["Open", 1]]));
}

async fn drafts_that_share_a_slug_are_listed_by_their_ids_and_keep_the_name_taken(site: &Site) {
    let ([_, middle, leaf], folder) = nested(site).await;
    let twin = site.post("pages", "other", json!({"parent": middle, "status": "draft"})).await;
    site.save("pages", &twin, json!({"slug": site.name("leaf")})).await;
    site.post("pages", "below", json!({"parent": twin})).await;
    let [first, second] = [leaf, twin].map(|id| format!("{folder}/{}({id})", site.name("leaf")));
    let below = format!("{second}/{}", site.name("below"));
    let select = json!({"select": {"under": folder, "type": "Page"}, "columns": ["Path"]});
    let table = site.ok("get_table", select).await;
    assert_eq!(table["rows"], json!([[first], [second], [below]]));

    let create = |name| json!({"parent": folder, "type": "Page", "name": site.name(name)});
    let steps = ["free", "leaf"].map(|name| step("create_content", create(name)));
    site.refused("conflict", "apply_changes", json!({"steps": steps, "dryRun": true})).await;
}

async fn a_tree_arrives_as_drafts_and_says_so(site: &Site) {
    let top = site.post("pages", "top", json!({})).await;
    let draft = site
        .post("pages", "draft", json!({"parent": top, "status": "draft", "content": "Soon"}))
        .await;
    let (setup, from, to) = (
        &site.bridge.setup,
        format!("{PAGES}/{}", site.name("top")),
        format!("{PAGES}/{}", site.name("copy")),
    );
    setup.run(&["export", &from, "tree"]).await.success();
    let imported = setup.run(&["import", "tree", &to]).await;
    assert!(imported.success().contains("2 changed"), "{imported:?}");
    assert!(format!("{imported:?}").contains("imported unpublished"), "{imported:?}");
    let copy =
        site.ok("get_content", json!({"contentId": format!("{to}/{}", site.name("draft"))})).await;
    assert_eq!((&copy["state"], &copy["fields"]["Body"]), (&json!("draft"), &json!("Soon")));

    site.save("pages", &draft, json!({"status": "publish", "content": "Live"})).await;
    let again = setup.run(&["import", "tree", &from]).await;
    again.failure();
    assert_eq!(some(&site.stored("pages", &draft).await, "content"), ["Live"], "{again:?}");
}
