//! An agent's day, over MCP.

use serde_json::{Value, json};

use super::site::*;
use crate::support::{Api, text};

on_wordpress!(an_agent_drafts_has_it_approved_and_renames_a_product);

async fn over_mcp(caller: &Api, name: &str, arguments: Value) -> Value {
    let mut answer = caller.rpc("tools/call", json!({"name": name, "arguments": arguments})).await;
    assert!(answer["result"]["isError"] != true && answer["error"].is_null(), "{name}: {answer}");
    answer["result"]["structuredContent"].take()
}

async fn an_agent_drafts_has_it_approved_and_renames_a_product(site: &Site) {
    let (_, _, key) = site.as_role("editor").await;
    let with_caller = |setup: crate::support::Setup, name: &str| {
        setup
            .caller_without_identity(name, "editor", &["/Root/Content"])
            .set(&format!("callers.{name}.api_key"), &key)
    };
    let setup = with_caller(with_caller(site.setup(""), "agent"), "person");
    let bridge = setup
        .set("callers.agent.writes", "propose")
        .set("callers.person.approver", true)
        .start()
        .await;
    let (agent, person, product) =
        (bridge.as_caller("agent"), bridge.as_caller("person"), &site.mark);
    let approved = async |proposal: Value| {
        assert_eq!(proposal["status"], "proposed");
        let route = format!("/changes/{}/approve", text(&proposal["changeId"]));
        let outcome = person.post(&route, json!({"planHash": proposal["planHash"]})).await.json();
        assert_eq!(outcome["status"], "applied", "{outcome}");
        outcome
    };

    let (name, picture) = (site.name("launch"), format!("{MEDIA}/{}.png", site.name("hero")));
    let body = format!(
        "<!-- wp:paragraph -->\n<p class=\"{product}\">Meet {product}.</p>\n<!-- /wp:paragraph -->"
    );
    let fields = json!({"DisplayName": "Launch", "Body": body, "FeaturedImage": picture, "Categories": [format!("{CATEGORIES}/{name}")]});
    let steps = [
        step("write_file", json!({"path": picture, "base64": PNG, "displayName": "Hero"})),
        step(
            "create_content",
            json!({"parent": CATEGORIES, "type": "Category", "name": name, "fields": {"DisplayName": site.name("News")[..12]}}),
        ),
        step(
            "create_content",
            json!({"parent": POSTS, "type": "Post", "name": name, "fields": fields}),
        ),
        step("change_state", action(&json!(format!("{POSTS}/{name}")), "publish")),
    ];
    let proposal = over_mcp(&agent, "apply_changes", json!({"steps": steps})).await;
    agent.refused("not_found", "get_content", json!({"contentId": picture})).await;
    approved(proposal).await;
    let post =
        over_mcp(&agent, "get_content", json!({"contentId": format!("{POSTS}/{name}")})).await;
    let stored = site.stored("posts", &post["id"]).await;
    assert_eq!(some(&stored, "status content"), ["publish", &body]);
    assert!(stored["featured_media"] != 0 && stored["categories"] != json!([1]));

    let page = site
        .post("pages", "about", json!({"title": format!("About {product}"), "status": "draft"}))
        .await;
    let rename = json!({"select": {"under": "/Root/Content", "text": product}, "find": product, "replace": "Zenith"});
    let renamed = approved(over_mcp(&agent, "replace_text", rename).await).await;
    let picture = async || {
        [
            site.stored("posts", &post["id"]).await["content"]["raw"].take(),
            site.stored("pages", &page).await["title"]["raw"].take(),
        ]
    };
    assert_eq!(
        picture().await,
        [body.replace(&format!("Meet {product}"), "Meet Zenith"), "About Zenith".to_owned()]
    );
    approved(over_mcp(&agent, "undo_change", undoing(&renamed)).await).await;
    assert_eq!(picture().await, [body, format!("About {product}")]);
}
