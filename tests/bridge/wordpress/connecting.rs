//! Settings, `doctor`, and what is offered.

use reqwest::Method;
use serde_json::{Value, json};

use super::site::*;
use crate::support::{Link, Proxy, Setup, column};

on_wordpress!(
    the_manuals_commands_run_as_printed,
    doctor_names_each_usual_cause,
    only_what_wordpress_can_do_is_offered,
    a_revoked_password_is_an_error_and_never_a_visitors_view,
    a_read_takes_one_request_and_an_update_three,
    a_caller_does_not_fall_back_on_an_administrators_key,
);

#[tokio::test]
async fn one_bridge_serves_one_cms() {
    let both = Setup::new()
        .set("wordpress.url", "http://127.0.0.1:9")
        .set("sensenet.url", "http://127.0.0.1:9");
    assert!(both.run(&["tools"]).await.failure().contains("both set"));
}

async fn doctor_names_each_usual_cause(site: &Site) {
    for ending in ["", "/", "/wp-json/", "/wp-admin/"] {
        assert!(
            site.setup(ending).run(&["doctor"]).await.success().contains("/Root/IMS/Users/admin")
        );
    }
    let with_key = |key: &str| site.setup("").set("wordpress.api_key", key);
    for (setup, cause) in [
        (with_key("admin:my-login-password"), "the login password does not work"),
        (with_key("admin:abcd abcd abcd abcd abcd abcd"), "wrong or revoked"),
        (with_key("abcd abcd abcd abcd abcd abcd"), "the login name, a colon"),
        (site.setup("/production"), "plain HTTP"),
        (site.setup("/no-authorization"), "drops the Authorization header"),
        (site.setup("/moved"), "redirect to"),
        (site.setup("/theme"), "wordpress.url"),
    ] {
        let output = setup.run(&["doctor"]).await;
        assert!(output.code == Some(1) && output.stdout.contains(cause), "{cause}: {output:?}");
        assert!(!output.stdout.contains("abcd"));
    }
}

async fn only_what_wordpress_can_do_is_offered(site: &Site) {
    let info = site.ok("server_info", json!({})).await;
    assert_eq!(info["backend"], "wordpress");
    assert_eq!(
        info["capabilities"],
        json!(["move", "trash", "versions", "workflow", "scheduling", "users"])
    );
    let tools = site.rpc("tools/list", json!({})).await["result"]["tools"].take();
    for lacking in ["set_permissions", "copy_content", "create_user", "create_group"] {
        assert!(!column(&tools, "name").contains(&lacking), "{lacking}");
    }
    let arguments = |name: &str| {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        tool["inputSchema"]["properties"].clone()
    };
    assert_eq!(
        arguments("change_state")["action"]["enum"],
        json!(["publish", "unpublish", "submit", "schedule"])
    );
    assert!(
        arguments("search_content")["query"].is_null()
            && arguments("write_file")["overwrite"].is_null()
    );

    let types = site.ok("list_content_types", json!({})).await;
    assert_eq!(
        column(&types["types"], "name").join(" "),
        "Book Category Folder Genre Media Page Pattern Post Tag User"
    );
    let folders =
        site.ok("list_children", json!({"contentId": "/Root/Content", "sort": "Name"})).await;
    assert_eq!(
        column(&folders["items"], "name").join(" "),
        "Books Media Pages Patterns Posts Taxonomies"
    );
    let folder = json!({"parent": POSTS, "type": "Folder", "name": "news"});
    site.refused("invalid_arguments", "create_content", folder).await;
    site.refused("unsupported", "update_content", edit(&json!(POSTS), json!({"DisplayName": "x"})))
        .await;
}

async fn a_revoked_password_is_an_error_and_never_a_visitors_view(site: &Site) {
    let ((editor, id, _), post) =
        (site.as_role("editor").await, site.post("posts", "a", json!({})).await);
    editor.ok("get_content", json!({"contentId": post})).await;
    site.rest(Method::DELETE, &format!("users/{id}/application-passwords"), Value::Null).await;
    for (tool, arguments) in [
        ("get_content", json!({"contentId": post})),
        ("search_content", json!({"under": POSTS})),
        ("update_content", edit(&post, json!({"DisplayName": "x"}))),
    ] {
        assert!(editor.refused("cms_error", tool, arguments).await.contains("revoked"), "{tool}");
    }
}

async fn a_read_takes_one_request_and_an_update_three(site: &Site) {
    let proxy = Proxy::to(&site.url);
    let bridge = site.setup("").set("wordpress.url", &proxy.url).start().await;
    for status in ["publish", "draft"] {
        let id =
            site.post("posts", status, json!({"status": status, "password": "open-sesame"})).await;
        let path = json!(format!("{POSTS}/{}", site.name(status)));
        bridge.ok("get_content", json!({"contentId": id})).await;
        for (post, most) in [(&id, 3), (&path, 2)] {
            let before = proxy.requests();
            let read = bridge.ok("get_content", json!({"contentId": post})).await;
            assert_eq!(proxy.requests() - before, 1);
            let saved = bridge
                .ok("update_content", edit(post, json!({"DisplayName": post.to_string()})))
                .await;
            assert_eq!(proxy.requests() - before, 1 + most);
            assert!(!format!("{read}{saved}").contains("sesame"));
        }
    }
    let sent = proxy.sent();
    let reads: Vec<_> =
        sent.split("GET ").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
    assert_eq!(
        reads.iter().collect::<std::collections::HashSet<_>>().len(),
        reads.len(),
        "a cache could answer"
    );
    proxy.set(Link::Down).await;
    let down =
        bridge.refused("cms_unavailable", "list_children", json!({"contentId": POSTS})).await;
    assert!(down.contains("wordpress.url"), "{down}");
}

async fn a_caller_does_not_fall_back_on_an_administrators_key(site: &Site) {
    let bridge = site.setup("").caller_without_identity("agent", "editor", &[POSTS]).start().await;
    let refusal = bridge.as_caller("agent").refused("forbidden", "list_children", json!({})).await;
    assert!(refusal.contains("wordpress.api_key is an administrator's"), "{refusal}");
}

async fn the_manuals_commands_run_as_printed(site: &Site) {
    let setup = site.setup("");
    let variables = ["url", "api_key"].map(|key| {
        let value = crate::support::text(setup.get(&format!("wordpress.{key}"))).to_owned();
        (format!("CMS_BRIDGE_WORDPRESS__{}", key.to_uppercase()), value)
    });
    // Other tests' posts are on the site too, and must not be replaced in.
    let script = crate::manual::commands_of("docs/wordpress.md")
        .replace("Acme", &site.mark)
        .replace("acme", &site.mark)
        .replace("aunches", &site.mark[1..]);
    crate::manual::run_script("docs/wordpress.md", &script, &setup, variables.to_vec());
    let post = json!({"contentId": format!("{POSTS}/meet-{}", site.mark)});
    assert_eq!(site.ok("get_content", post).await["displayName"], format!("Meet {}", site.mark));
}
