//! Origins, hosts, CORS and proxies.

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Response, Setup, send};

async fn ping_with(bridge: &Api, headers: &[(&str, &str)]) -> Response {
    let request = bridge.request(Method::POST, "/mcp/tools/ping");
    send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))).await
}

#[tokio::test]
async fn a_foreign_origin_or_host_is_refused_on_every_route() {
    let bridge = Setup::new().start().await;
    let routes =
        cms_bridge::routes().into_iter().map(|route| (route.method.to_string(), route.path));
    for (method, path) in routes.chain([("OPTIONS".into(), "/mcp"), ("GET".into(), "/nothing")]) {
        let foreign = [
            ("origin", "https://other.example", "server.allowed_origins"),
            ("host", "other.example", "server.public_url"),
        ];
        for (header, value, setting) in foreign {
            let request = bridge.request(method.parse().unwrap(), path).header(header, value);
            let response = send(request).await;
            assert!(response.refusal(403, "forbidden").contains(setting), "{path}");
            assert_eq!(response.header("access-control-allow-origin"), "");
        }
    }
}

#[tokio::test]
async fn names_that_only_look_local_are_foreign() {
    let bridge = Setup::new().start().await;
    let own = bridge.url.replace("127.0.0.1", "localhost");
    for origin in [&bridge.url, &own] {
        assert_eq!(ping_with(&bridge, &[("origin", origin)]).await.status, 200);
    }
    for origin in ["null", "", "http://localhost:1", "http://localhost", &format!("{own}.example")]
    {
        assert_eq!(ping_with(&bridge, &[("origin", origin)]).await.status, 403, "{origin}");
    }
    for host in ["localhost", "LOCALHOST:9", "[::1]:8080"] {
        assert_eq!(ping_with(&bridge, &[("host", host)]).await.status, 200, "{host}");
    }
    for host in ["localhost.example", "127.0.0.1.example:80", "0.0.0.0"] {
        let rebound = [
            ("host", host),
            ("origin", &format!("http://{host}")),
            ("x-forwarded-host", "localhost"),
        ];
        assert_eq!(ping_with(&bridge, &rebound).await.status, 403, "{host}");
    }
}

#[tokio::test]
async fn an_allowed_origin_gets_cors_on_preflights_results_and_refusals() {
    let origin = "https://app.example.com";
    let setup =
        Setup::new().env("CMS_BRIDGE_SERVER__ALLOWED_ORIGINS", "https://App.example.com:443/");
    let bridge = setup.caller("app", "reader", &["/Root/Content"]).start().await;

    let preflight = bridge
        .request(Method::OPTIONS, "/mcp")
        .header("origin", origin)
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "authorization, mcp-protocol-version");
    let preflight = send(preflight).await;
    assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (200, origin));
    assert!(preflight.header("access-control-allow-headers").contains("mcp-protocol-version"));

    for (api, status) in [(bridge.as_caller("app"), 200), (bridge.with_token("wrong"), 401)] {
        let response = ping_with(&api, &[("origin", origin)]).await;
        assert_eq!(
            (response.status, response.header("access-control-allow-origin")),
            (status, origin)
        );
        assert!(response.header("access-control-expose-headers").contains("www-authenticate"));
    }
    let other_scheme = [("origin", "http://app.example.com")];
    assert_eq!(ping_with(&bridge.as_caller("app"), &other_scheme).await.status, 403);
}

#[tokio::test]
async fn the_public_address_is_answered_to_with_or_without_its_prefix() {
    let bridge =
        Setup::new().set("server.public_url", "https://cms.example.com/api/bridge/").start().await;
    let host = ("host", "cms.example.com");
    assert_eq!(
        ping_with(&bridge, &[host, ("origin", "https://cms.example.com")]).await.status,
        200
    );
    assert_eq!(ping_with(&bridge, &[host, ("origin", "http://cms.example.com")]).await.status, 403);

    let servers = json!([{"url": "https://cms.example.com/api/bridge"}]);
    assert_eq!(bridge.get("/openapi.json").await.json()["servers"], servers);
    assert_eq!(bridge.setup.run(&["openapi"]).await.json()["servers"], servers);
    let behind_prefix = Api::new(&format!("{}/api/bridge", bridge.url));
    let file = format!("/files{}/a.txt", behind_prefix.workspace().await.documents);
    behind_prefix.put(&file, "a").await;
    assert_eq!(bridge.get(&file).await.text(), "a");
    assert_eq!(behind_prefix.rpc("ping", json!({})).await["result"], json!({}));
}
