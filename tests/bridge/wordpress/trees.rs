//! A tree of pages, out and in.

use serde_json::json;

use super::site::*;

on_wordpress!(a_tree_arrives_as_drafts_and_says_so);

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
