//! The trash, and what has none.

use reqwest::Method;
use serde_json::{Value, json};

use super::site::*;
use crate::support::text;

/// WordPress keeps them in one list, and the bridges of two tests would overwrite each other's.
static STICKY_POSTS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

on_wordpress!(
    an_undo_brings_back_the_status_the_slug_stickiness_and_comments,
    sticky_posts_that_are_deleted_together_all_come_back_sticky,
    what_someone_else_deleted_comes_back_as_a_draft,
    a_page_with_children_or_a_front_page_is_not_deleted,
    what_has_no_trash_is_destroyed_only_as_permanent,
    a_site_without_a_trash_loses_nothing,
);

async fn comments(site: &Site, post: &Value) -> Value {
    let fields = "id,status,content.raw,author_ip,author_user_agent";
    site.rest(
        Method::GET,
        &format!("comments&post={post}&status=any&orderby=id&_fields={fields}"),
        Value::Null,
    )
    .await
}

async fn comment(site: &Site, post: &Value, status: &str) {
    let body = json!({
        "post": post, "status": status, "content": format!("{status} {}", site.mark), "author_name": "Visitor",
        "author_email": "visitor@example.com", "author_ip": "192.0.2.7", "author_user_agent": "Browser",
    });
    site.rest(Method::POST, "comments", body).await;
}

async fn an_undo_brings_back_the_status_the_slug_stickiness_and_comments(site: &Site) {
    let _turn = STICKY_POSTS.lock().await;
    let id = site.post("posts", "a", json!({"sticky": true, "categories": []})).await;
    for status in ["approved", "hold", "spam", "trash"] {
        comment(site, &id, status).await;
    }
    let keys = "status slug sticky date_gmt categories";
    let picture =
        async || (some(&site.stored("posts", &id).await, keys), comments(site, &id).await);
    let before = picture().await;
    assert_eq!(before.1.as_array().unwrap().len(), 4);
    let deleted = site.ok("delete_content", json!({"contentId": id})).await;
    site.refused("not_found", "update_content", edit(&id, json!({"Excerpt": "x"}))).await;
    let preview =
        site.ok("undo_change", json!({"changeId": deleted["changeId"], "dryRun": true})).await;
    assert_eq!(preview["results"][0]["visibleToReaders"], true);
    site.ok("undo_change", undoing(&deleted)).await;
    assert_eq!(picture().await, before);

    let path = format!("{POSTS}/{}", site.name("a"));
    let deleted = site.ok("delete_content", json!({"contentId": path})).await;
    let successor = site.post("posts", "a", json!({})).await;
    site.refused("conflict", "undo_change", undoing(&deleted)).await;
    site.rest(Method::DELETE, &format!("posts/{successor}&force=true"), Value::Null).await;
    site.ok("restore_content", json!({"contentId": path})).await;
    assert_eq!(picture().await, before);

    let bare = site.post("posts", "b", json!({"status": "draft", "slug": ""})).await;
    site.ok("undo_change", undoing(&site.ok("delete_content", json!({"contentId": bare})).await))
        .await;
    assert_eq!(some(&site.stored("posts", &bare).await, "status slug"), ["draft", ""]);
}

async fn sticky_posts_that_are_deleted_together_all_come_back_sticky(site: &Site) {
    let mut ids = Vec::new();
    for index in 0..8 {
        ids.push(site.post("posts", &index.to_string(), json!({})).await);
    }
    let all =
        |tool, arguments| json!({"select": {"ids": ids}, "tool": tool, "arguments": arguments});
    let _turn = STICKY_POSTS.lock().await;
    site.ok("change_many", all("update_content", json!({"fields": {"Sticky": true}}))).await;
    site.ok(
        "undo_change",
        undoing(&site.ok("change_many", all("delete_content", json!({}))).await),
    )
    .await;
    for id in &ids {
        assert_eq!(
            some(&site.stored("posts", id).await, "status sticky"),
            [json!("publish"), json!(true)]
        );
    }
}

async fn what_someone_else_deleted_comes_back_as_a_draft(site: &Site) {
    let top = site.post("pages", "top", json!({"comment_status": "open"})).await;
    let child = site.post("pages", "child", json!({"parent": top})).await;
    comment(site, &top, "approved").await;
    site.rest(Method::DELETE, &format!("pages/{top}"), Value::Null).await;
    let orphan = site.ok("get_content", json!({"contentId": child})).await;
    assert_eq!(orphan["path"], format!("{PAGES}/{}({child})", site.name("child")));
    site.ok("update_content", edit(&orphan["path"], json!({"MenuOrder": 1}))).await;

    let restored = site
        .ok("restore_content", json!({"contentId": format!("{PAGES}/{}", site.name("top"))}))
        .await;
    assert_eq!(restored["item"]["state"], "draft");
    assert_eq!(comments(site, &top).await[0]["status"], "hold");
    assert!(
        text(&site.ok("get_content", json!({"contentId": child})).await["path"])
            .contains(&site.name("top"))
    );
}

async fn a_page_with_children_or_a_front_page_is_not_deleted(site: &Site) {
    let top = site.post("pages", "top", json!({})).await;
    let child = site.post("pages", "child", json!({"parent": top})).await;
    assert!(
        site.refused("conflict", "delete_content", json!({"contentId": top}))
            .await
            .contains("children")
    );
    let steps = [&child, &top].map(|id| step("delete_content", json!({"contentId": id})));
    site.ok("undo_change", undoing(&site.ok("apply_changes", json!({"steps": steps})).await)).await;
    assert_eq!(some(&site.stored("pages", &child).await, "status parent"), [json!("publish"), top]);

    site.rest(Method::POST, "settings", json!({"show_on_front": "page", "page_on_front": child}))
        .await;
    let (editor, ..) = site.as_role("editor").await;
    for bridge in [&site.bridge, &editor] {
        assert!(
            bridge
                .refused("conflict", "delete_content", json!({"contentId": child}))
                .await
                .contains("front page")
        );
    }
    site.rest(Method::POST, "settings", json!({"show_on_front": "posts", "page_on_front": 0}))
        .await;
}

async fn what_has_no_trash_is_destroyed_only_as_permanent(site: &Site) {
    let tag =
        site.ok("create_content", json!({"parent": TAGS, "type": "Tag", "name": site.mark})).await;
    let file = site.upload("a").await;
    for (made, field) in [(&tag, "Tags"), (&file, "FeaturedImage"), (&file, "Body")] {
        let item = &made["item"];
        assert!(
            site.refused("conflict", "delete_content", json!({"contentId": item["id"]}))
                .await
                .contains("permanent")
        );
        let value = if field == "Body" {
            json!(format!("<img src={}>", item["fields"]["Url"]))
        } else {
            item["id"].clone()
        };
        let user = site.ok("create_content", json!({"parent": POSTS, "type": "Post", "name": site.name(&field.to_lowercase()), "fields": {field: value}})).await;
        assert!(
            site.refused("conflict", "undo_change", undoing(made))
                .await
                .contains(&format!("in use, in {field}"))
        );
        site.ok("undo_change", undoing(&user)).await;
    }
    for made in [&tag, &file] {
        site.ok("undo_change", undoing(made)).await;
        site.refused("not_found", "get_content", json!({"contentId": made["item"]["id"]})).await;
    }
}

async fn a_site_without_a_trash_loses_nothing(site: &Site) {
    let (bridge, id) =
        (site.setup("/no-trash").start().await, site.post("posts", "a", json!({})).await);
    for dry_run in [false, true] {
        let refusal = bridge
            .refused("conflict", "delete_content", json!({"contentId": id, "dryRun": dry_run}))
            .await;
        assert!(refusal.contains("switched off"), "{refusal}");
    }
    assert_eq!(site.stored("posts", &id).await["status"], "publish");
}
