//! Users with fewer rights, whose saves WordPress filters.

use reqwest::Method;
use serde_json::{Value, json};

use super::site::*;
use crate::support::column;

const FRAME: &str = "<p>Look</p><iframe src=\"https://example.com\"></iframe>";
const PIECES: &[&str] = &[
    "plain text ",
    "<p>",
    "</p>",
    "<br>",
    "<br/>",
    "<br />",
    "<strong>",
    "<B>",
    "<p  class=\"a\">",
    "<p class='a'>",
    "<a href=\"https://example.com/?a=1&amp;b=2\" rel=\"nofollow\">",
    "<a href=\"/a?b=1&c=2\">",
    "<a href=\"javascript:x\">",
    "<a href=\"a/b:c\">",
    "<img src=\"data:image/png;base64,AA\" />",
    "<img src=\"/a.png\" alt=\"a: b\" class=\"wp-image-1\"/>",
    "<img src=\"/a.png\" alt=\"\" width=\"5\" />",
    "<img srcset=\"/a.png 2x\" />",
    "<p onclick=\"x\">",
    "<p data-a-b=\"1\" id=\"x\">",
    "<p style=\"color:#fff;margin-top:var(--wp--preset--a)\">",
    "<p style=\"color: red;\">",
    "<p style=\"position:fixed\">",
    "<p style=\"color:rgb(1,2,3)\">",
    "<td colspan=\"2\">",
    "<video controls src=\"/a.mp4\">",
    "<details open>",
    "<script>x</script>",
    "<svg>",
    "<form>",
    "&amp;",
    "&nbsp;",
    "&",
    "&apos;",
    "&#8217;",
    "&#39;",
    "&#039;",
    "&made;",
    " > ",
    " < ",
    "\\\"",
    "🙂\r\n",
    "<!--more-->",
    "<!-- a -- b -->",
    "<!-- wp:spacer {\"height\":\"5px\"} /-->",
    "<!-- wp:separator /-->",
    "<!-- wp:paragraph -->\n<p>Hi</p>\n<!-- /wp:paragraph -->",
    "<!-- wp:rss {\"feedURL\":\"/?a=1\\u0026b=2\"} /-->",
    "<!-- wp:x/y {\"a\":\"\\u003cscript\\u003e\"} /-->",
    "<!-- wp:x/y {bad} /-->",
];

on_wordpress!(
    a_filtered_user_never_strips_stored_content,
    what_the_bridge_lets_a_filtered_user_save_stays_as_it_is,
    an_author_works_with_their_own_posts,
    a_contributor_submits_and_takes_that_back,
    users_are_looked_up_with_and_without_the_right_to_list_them,
);

async fn a_filtered_user_never_strips_stored_content(site: &Site) {
    let (author, user, _) = site.as_role("author").await;
    let id = site.post("posts", "a", json!({"content": FRAME, "author": user})).await;
    for bridge in [&author, &site.setup("/filtered").start().await] {
        for (tool, arguments) in [
            ("update_content", edit(&id, json!({"DisplayName": "New"}))),
            ("update_content", edit(&id, json!({"Body": "Plain"}))),
            ("change_state", action(&id, "unpublish")),
            ("delete_content", json!({"contentId": id})),
            (
                "create_content",
                json!({"parent": POSTS, "type": "Post", "name": site.mark, "fields": {"Body": FRAME}}),
            ),
        ] {
            assert!(
                bridge.refused("forbidden", tool, arguments).await.contains("iframe"),
                "{tool}"
            );
        }
    }
    site.rest(Method::DELETE, &format!("posts/{id}"), Value::Null).await;
    author.refused("forbidden", "restore_content", json!({"contentId": id})).await;
    site.save("posts", &id, json!({"status": "draft"})).await;

    // The bridge has the types and the capabilities of the editor in its cache.
    let (editor, user, _) = site.as_role("editor").await;
    editor
        .ok("update_content", edit(&id, json!({"Author": user.as_u64().unwrap() + 1_500_000_000})))
        .await;
    site.save("users", &user, json!({"roles": ["author"]})).await;
    editor.refused("forbidden", "update_content", edit(&id, json!({"DisplayName": "New"}))).await;
    assert_eq!(site.stored("posts", &id).await["content"]["raw"], FRAME);
}

async fn what_the_bridge_lets_a_filtered_user_save_stays_as_it_is(site: &Site) {
    let (author, user, _) = site.as_role("author").await;
    let id = site.post("posts", "a", json!({"author": user})).await;
    let mut passed = 0;
    for (index, piece) in PIECES.iter().enumerate() {
        let body = format!("{piece}{}", ["", "<em>x</em>", "text"][index % 3]);
        let before =
            site.save("posts", &id, json!({"content": body})).await["content"]["raw"].take();
        let saved = author
            .call("update_content", edit(&id, json!({"rating": index % 5, "subtitle": index})))
            .await;
        assert_eq!(site.stored("posts", &id).await["content"]["raw"], before, "{saved:?}");
        // From version 6.8 on, WordPress mends a faulty block before the bridge sees it.
        passed += usize::from(saved.is_ok() && before == body);
    }
    assert_eq!(passed, 23);
    site.save("posts", &id, json!({"content": ""})).await;
    let saved = author.ok("update_content", edit(&id, json!({"Body": "Q&A<br/>"}))).await;
    assert_eq!(saved["item"]["fields"]["Body"], "Q&amp;A<br />");
    author.ok("undo_change", undoing(&saved)).await;
}

async fn an_author_works_with_their_own_posts(site: &Site) {
    let (author, ..) = site.as_role("author").await;
    let (live, hidden) = (
        site.post("posts", "live", json!({})).await,
        site.post("posts", "hidden", json!({"status": "draft"})).await,
    );
    author.refused("forbidden", "get_content", json!({"contentId": live})).await;
    author.refused("not_found", "get_content", json!({"contentId": hidden})).await;
    for taken in ["live", "hidden"] {
        author
            .refused(
                "conflict",
                "create_content",
                json!({"parent": POSTS, "type": "Post", "name": site.name(taken)}),
            )
            .await;
    }
    let picture = site.upload("theirs").await["item"]["path"].take();
    let tag = author.create(TAGS, "Tag", &site.mark, json!({})).await;
    let own = author
        .create(
            POSTS,
            "Post",
            &site.name("own"),
            json!({"FeaturedImage": picture, "Tags": [tag["id"]]}),
        )
        .await;
    author.ok("change_state", action(&own["id"], "publish")).await;
    let listed = author.ok("list_children", json!({"contentId": POSTS})).await;
    assert_eq!((&listed["total"], &listed["items"][0]["id"]), (&json!(1), &own["id"]));
    author
        .ok(
            "undo_change",
            undoing(&author.ok("delete_content", json!({"contentId": own["id"]})).await),
        )
        .await;
    author
        .refused(
            "forbidden",
            "create_content",
            json!({"parent": CATEGORIES, "type": "Category", "name": site.mark}),
        )
        .await;
    author.refused("not_found", "list_children", json!({"contentId": PAGES})).await;
}

async fn a_contributor_submits_and_takes_that_back(site: &Site) {
    let (contributor, user, _) = site.as_role("contributor").await;
    site.post("posts", "published", json!({"author": user})).await;
    let id = contributor.create(POSTS, "Post", &site.mark, json!({})).await["id"].take();
    contributor.refused("forbidden", "change_state", action(&id, "publish")).await;
    let submitted = contributor.ok("change_state", action(&id, "submit")).await;
    assert_eq!(submitted["item"]["name"], format!("({id})"));
    assert_eq!(contributor.ok("list_children", json!({"contentId": POSTS})).await["total"], 1);
    contributor.ok("undo_change", undoing(&submitted)).await;
    assert_eq!(some(&site.stored("posts", &id).await, "status slug"), ["draft", &site.mark]);
    site.save("posts", &id, json!({"status": "pending"})).await;
    contributor.refused("conflict", "update_content", edit(&id, json!({"Body": "x"}))).await;
}

async fn users_are_looked_up_with_and_without_the_right_to_list_them(site: &Site) {
    let ((editor, ..), _) = (site.as_role("editor").await, site.as_role("author").await);
    let (login, id) = (site.name("author"), site.post("posts", "a", json!({})).await);
    for bridge in [&site.bridge, &editor] {
        let found = bridge.ok("find_users", json!({"text": site.mark})).await;
        assert_eq!(column(&found["items"], "name"), [site.name("editor"), login.clone()]);
    }
    for (bridge, name) in [(&editor, login.clone()), (&site.bridge, format!("{login}@example.com"))]
    {
        let saved = bridge.ok("update_content", edit(&id, json!({"Author": name}))).await;
        assert_eq!(saved["item"]["fields"]["Author"]["path"], format!("/Root/IMS/Users/{login}"));
        bridge.ok("undo_change", undoing(&saved)).await;
    }
}
