//! The undo of an upload or of a new term destroys it, so nothing may be using it.

use reqwest::Method;
use serde_json::json;

use super::site::*;
use crate::support::text;

on_wordpress!(
    a_deleted_post_keeps_its_picture_and_its_tag,
    a_post_that_was_undone_keeps_nothing,
    a_gallery_the_sites_icon_and_a_hidden_post_keep_a_picture,
);

async fn picture_tag_and_post(site: &Site) -> [serde_json::Value; 3] {
    let picture = site.upload("a").await;
    let tag = site
        .ok("create_content", json!({"parent": TAGS, "type": "Tag", "name": site.name("t")}))
        .await;
    let fields = json!({"FeaturedImage": picture["item"]["id"], "Tags": [tag["item"]["id"]]});
    let post = json!({"parent": POSTS, "type": "Post", "name": site.name("p"), "fields": fields});
    [picture, tag, site.ok("create_content", post).await]
}

async fn a_deleted_post_keeps_its_picture_and_its_tag(site: &Site) {
    let [picture, tag, post] = picture_tag_and_post(site).await;
    site.ok("delete_content", json!({"contentId": post["item"]["id"]})).await;
    for made in [picture, tag] {
        assert!(site.refused("conflict", "undo_change", undoing(&made)).await.contains("in use"));
    }
}

async fn a_post_that_was_undone_keeps_nothing(site: &Site) {
    let [picture, tag, post] = picture_tag_and_post(site).await;
    for made in [post, tag, picture] {
        site.ok("undo_change", undoing(&made)).await;
        site.refused("not_found", "get_content", json!({"contentId": made["item"]["path"]})).await;
    }
}

async fn a_gallery_the_sites_icon_and_a_hidden_post_keep_a_picture(site: &Site) {
    let (author, ..) = site.as_role("author").await;
    let upload = async |stem| {
        let path = format!("{MEDIA}/{}.png", site.name(stem));
        author.ok("write_file", json!({"path": path, "base64": PNG})).await
    };
    let (shown, listed, icon, unused) =
        (upload("a").await, upload("b").await, upload("c").await, upload("d").await);
    let image = format!("<img src=\"{}\">", text(&shown["item"]["fields"]["Url"]));
    site.post("posts", "a", json!({"content": image})).await;
    site.post(
        "posts",
        "b",
        json!({"content": format!("[gallery ids=\"1,{}\"]", listed["item"]["id"])}),
    )
    .await;
    site.rest(Method::POST, "settings", json!({"site_icon": icon["item"]["id"]})).await;
    for made in [shown, listed, icon] {
        assert!(author.refused("conflict", "undo_change", undoing(&made)).await.contains("in use"));
    }
    author.ok("undo_change", undoing(&unused)).await;

    let own = site.upload("e").await;
    site.post("posts", "c", json!({"content": format!("[gallery ids={}]", own["item"]["id"])}))
        .await;
    assert!(
        site.refused("conflict", "undo_change", undoing(&own)).await.contains("in Body of item")
    );
}
