//! Named callers and their tokens.

use actix_web::HttpResponse;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::support::{Backend, Sensenet, Setup, StandIn, column, send, token_of, unique};

on_both_backends!(
    two_callers_learn_nothing_of_each_other_and_are_each_an_author;
    live only: a_shared_key_serves_a_reader_only_while_its_user_is_no_administrator,
);

#[tokio::test]
async fn only_a_callers_own_token_in_the_header_gets_in() {
    let bridge = Setup::new().caller("site", "reader", &["/Root/Content"]).start().await;
    let token = token_of("site");
    let ping = async |authorization: String| {
        let request = bridge.request(Method::POST, "/mcp/tools/ping");
        send(request.header("authorization", authorization)).await
    };
    assert_eq!(ping(format!("bearer  {token}")).await.status, 200);
    for wrong in
        [&token[1..], &token[..token.len() - 1], &format!("{token}0"), &token.to_uppercase()]
    {
        let response = ping(format!("Bearer {wrong}")).await;
        assert!(!response.refusal(401, "unauthenticated").contains(wrong));
        assert!(response.header("www-authenticate").contains("invalid_token"));
    }
    for other_scheme in [format!("Basic {token}"), token.clone(), "Bearer".to_owned()] {
        ping(other_scheme).await.refusal(401, "unauthenticated");
    }
    let in_query = bridge.get(&format!("/mcp/tools?access_token={token}")).await;
    in_query.refusal(401, "unauthenticated");
    assert_eq!(in_query.header("www-authenticate"), r#"Bearer realm="cms-bridge""#);
    assert!(!bridge.log().contains(&token[1..20]));
}

#[tokio::test]
async fn it_does_not_listen_where_it_would_be_open_to_all() {
    for host in ["0.0.0.0", "::"] {
        let output = Setup::new().set("server.host", host).run(&["serve"]).await;
        assert!(output.failure().contains("[callers.NAME]"), "{output:?}");
    }
    let output = Setup::new().set("callers.site.role", "admin").run(&["serve"]).await;
    assert!(output.failure().contains("CMS_BRIDGE_CALLERS__SITE__TOKEN"), "{output:?}");
}

#[tokio::test]
async fn the_cms_gets_the_callers_key_and_never_the_token() {
    let (seen, mut requests) = mpsc::unbounded_channel();
    let cms = StandIn::start(move |request, _| {
        let values = request.headers().iter().map(|(_, value)| value.to_str().unwrap());
        seen.send(format!("{} {:?}", request.uri(), values.collect::<Vec<_>>())).ok();
        async { HttpResponse::NotFound().finish() }
    });
    let setup = Setup::new().set("sensenet.url", &cms.url).set("sensenet.api_key", "shared-key");
    let setup =
        setup.caller("a", "reader", &["/Root"]).caller_without_identity("b", "admin", &["/Root"]);
    let bridge = setup.set("callers.a.api_key", "own-key").start().await;

    for (caller, key, other_key) in [("a", "own-key", "shared-key"), ("b", "shared-key", "own-key")]
    {
        bridge.as_caller(caller).call("get_content", json!({"contentId": "5"})).await.unwrap_err();
        let sent: Vec<String> = std::iter::from_fn(|| requests.try_recv().ok()).collect();
        assert!(!sent.is_empty() && sent.iter().all(|request| request.contains(key)), "{sent:?}");
        assert!(!sent.concat().contains(other_key) && !sent.concat().contains("secret-token"));
    }
}

async fn two_callers_learn_nothing_of_each_other_and_are_each_an_author(backend: Backend) {
    let admin = Setup::on(backend).set("local.role", "admin").start().await;
    let (north, south) = (admin.workspace().await, admin.workspace().await);
    let (setup, north_user) = admin.setup.clone().with_own_user(&admin, "north", &north.path).await;
    let (setup, south_user) = setup.with_own_user(&admin, "south", &south.path).await;
    let bridge = setup.start().await;

    let mut made = Vec::new();
    for (name, workspace, user) in [("north", &north, north_user), ("south", &south, south_user)] {
        let task = json!({"parent": workspace.tasks, "type": "Task", "name": name,
                          "fields": {"Description": "quarterly figures"}});
        let write = bridge.as_caller(name).ok("create_content", task).await;
        let authors =
            json!({"contentId": write["item"]["id"], "fields": ["CreatedBy", "ModifiedBy"]});
        let fields = admin.ok("get_content", authors).await["fields"].take();
        assert_eq!([&fields["CreatedBy"]["id"], &fields["ModifiedBy"]["id"]], [&user["id"]; 2]);
        made.push((name, write));
    }

    for (own, other) in [(&made[0], &made[1]), (&made[1], &made[0])] {
        let (caller, (_, theirs)) = (bridge.as_caller(own.0), other);
        let hits = caller.ok("search_content", json!({"text": "quarterly"})).await;
        assert_eq!((column(&hits["items"], "name"), &hits["total"]), (vec![own.0], &json!(1)));
        let changes = caller.ok("list_changes", json!({})).await;
        assert_eq!(
            (column(&changes["items"], "caller"), &changes["total"]),
            (vec![own.0], &json!(1))
        );

        let (id, change) = (&theirs["item"]["id"], &theirs["changeId"]);
        caller.refused("not_found", "get_content", json!({"contentId": id})).await;
        caller.refused("not_found", "undo_change", json!({"changeId": change})).await;
        for filter in
            [json!({"changeId": change}), json!({"contentId": id}), json!({"caller": other.0})]
        {
            let listed = caller.call("list_changes", filter).await;
            assert!(listed.as_ref().map_or(true, |page: &Value| page["total"] == 0), "{listed:?}");
        }
    }
}

#[tokio::test]
async fn a_caller_below_admin_does_not_fall_back_to_the_embedded_administrator() {
    for role in ["reader", "editor"] {
        let setup = Setup::new().caller_without_identity("site", role, &["/Root/Content"]);
        // The embedded repository does not use a key.
        let setup = setup.set("callers.site.api_key", "a-key");
        assert!(setup.run(&["serve"]).await.failure().contains("Set callers.site.user"));
        let doctor = setup.run(&["doctor"]).await;
        assert!(doctor.code == Some(1) && doctor.stdout.contains("Set callers.site.user"));
        let bridge = setup.set("callers.site.user", "admin").start().await;
        bridge.as_caller("site").ok("list_children", json!({})).await;
    }
    let bridge = Setup::new().caller_without_identity("ops", "admin", &["/Root"]).start().await;
    bridge.as_caller("ops").ok("list_children", json!({})).await;
}

#[tokio::test]
async fn a_caller_below_admin_gets_no_door_with_an_administrators_shared_key() {
    let cms = StandIn::start(|_, _| async {
        HttpResponse::Ok().json(json!({"d": {"Id": 1, "Path": "/Root/IMS/BuiltIn/Portal/Admin"}}))
    });
    let setup = Setup::new().set("sensenet.url", &cms.url).set("sensenet.api_key", "shared-key");
    let setup = setup.caller_without_identity("site", "editor", &["/Root"]);
    let setup = setup.caller_without_identity("ops", "admin", &["/Root"]);
    let bridge = setup.caller("named", "reader", &["/Root"]).start().await;

    for (method, path) in [
        (Method::POST, "/mcp/tools/server_info"),
        (Method::POST, "/mcp"),
        (Method::GET, "/mcp/sse"),
        (Method::GET, "/mcp/ws"),
        (Method::POST, "/mcp/tool-calls?format=openai"),
        (Method::GET, "/files/Root/a.txt"),
        (Method::PUT, "/files/Root/a.txt"),
    ] {
        let response = send(bridge.as_caller("site").request(method, path)).await;
        assert!(response.refusal(403, "forbidden").contains("callers.site.api_key"), "{path}");
    }
    for caller in ["ops", "named"] {
        bridge.as_caller(caller).ok("server_info", json!({})).await;
    }
    let doctor = bridge.setup.run(&["doctor"]).await.stdout;
    assert!(doctor.contains("FAIL  callers.site: callers.site has no api_key"), "{doctor}");
    assert!(doctor.contains("ok    callers.named: reader"), "{doctor}");
}

async fn a_shared_key_serves_a_reader_only_while_its_user_is_no_administrator(backend: Backend) {
    let admin = Setup::on(backend).set("local.role", "admin").start().await;
    let root = admin.workspace().await.path;
    let (_, user) = admin.setup.clone().with_own_user(&admin, "shared", &root).await;
    let key = Sensenet::from_environment().new_api_key(&user["id"]).await;
    let setup = Setup::on(backend).set("sensenet.api_key", key);
    let setup = setup.caller_without_identity("site", "reader", &[&root]);
    let read = async || {
        let bridge = setup.start().await;
        bridge.as_caller("site").call("get_content", json!({"contentId": root})).await
    };
    read().await.unwrap();

    let inner = admin.ok("create_group", json!({"name": unique("Inner")})).await["item"].take();
    admin.ok("update_group", json!({"group": inner["id"], "add": [user["id"]]})).await;
    let built_in = "/Root/IMS/BuiltIn/Portal/Administrators";
    admin.ok("update_group", json!({"group": built_in, "add": [inner["id"]]})).await;
    let outcome = read().await;
    admin.ok("update_group", json!({"group": built_in, "remove": [inner["id"]]})).await;
    assert_eq!(outcome.unwrap_err()["code"], "forbidden");
    read().await.unwrap();

    let public = "/Root/IMS/Public/Administrators";
    admin.ok("update_group", json!({"group": public, "add": [user["id"]]})).await;
    assert_eq!(read().await.unwrap_err()["code"], "forbidden");
}
