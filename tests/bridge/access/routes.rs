use std::collections::BTreeSet;

use cms_bridge::Access;
use serde_json::json;

use super::{Place, ROLES, World, has};
use crate::support::{Api, Backend};

struct Row {
    /// As in `cms_bridge::routes`.
    route: &'static str,
    /// The least role, or `None` for a route that needs no token.
    role: Option<&'static str>,
    path: String,
    body: String,
    /// The status for a caller who is let in.
    status: u16,
    /// What the answer holds when the request names something outside the roots.
    refusal: Option<&'static str>,
}

fn open(route: &'static str, path: &str, status: u16) -> Row {
    Row { route, role: None, path: path.into(), body: String::new(), status, refusal: None }
}

fn guarded(route: &'static str, role: &'static str, path: &str, status: u16) -> Row {
    Row { role: Some(role), ..open(route, path, status) }
}

fn rooted(route: &'static str, role: &'static str, path: &str, body: impl ToString) -> Row {
    Row { body: body.to_string(), refusal: Some("forbidden"), ..guarded(route, role, path, 200) }
}

#[rustfmt::skip]
fn rows(at: &Place) -> Vec<Row> {
    let read = json!({"contentId": at.task});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                      "params": {"name": "get_content", "arguments": read}});
    let turn = json!({"content": [{"type": "tool_use", "id": "1", "name": "get_content", "input": read}]});
    vec![
        rooted("POST /mcp", "reader", "/mcp", &call),
        rooted("POST /mcp", "reader", "/mcp", json!([call])),
        rooted("POST /mcp/tools/{name}", "reader", "/mcp/tools/get_content", &read),
        rooted("POST /mcp/tools/{name}/call", "reader", "/mcp/tools/get_content/call", &read),
        rooted("POST /types/{type}/{name}", "reader", "/types/Task/get_content", &read),
        guarded("GET /mcp/tools", "reader", "/mcp/tools", 200),
        rooted("POST /mcp/tool-calls", "reader", "/mcp/tool-calls?format=anthropic", turn),
        guarded("GET /mcp/tool-definitions", "reader", "/mcp/tool-definitions?format=openai", 200),
        // Roles and roots within a stream are tested in `clients::transports`.
        guarded("GET /mcp/sse", "reader", "/mcp/sse", 200),
        guarded("POST /mcp/messages", "reader", "/mcp/messages?sessionId=none", 404),
        guarded("GET /mcp/ws", "reader", "/mcp/ws", 400),
        rooted("GET /files/{path:.*}", "reader", &format!("/files{}", at.file), ""),
        rooted("PUT /files/{path:.*}", "editor", &format!("/files{}?dryRun=true", at.new_file), "new"),
        // Who may decide is tested in `proposals`.
        guarded("POST /changes/{changeId}/approve", "reader", "/changes/none/approve", 400),
        guarded("POST /changes/{changeId}/reject", "reader", "/changes/none/reject", 404),
        guarded("GET /changes/callers", "editor", "/changes/callers", 200),
        guarded("GET /metrics", "admin", "/metrics", 200),
        open("GET /health", "/health", 200),
        open("GET /ready", "/ready", 200),
        open("GET /openapi.json", "/openapi.json", 200),
        open("GET /", "/", 200),
        open("GET /review/sign-in", "/review/sign-in", 404),
        open("GET /review/{file}", "/review/main.js", 200),
        open("GET /docs", "/docs", 200),
        open("GET /docs/{file}", "/docs/index.css", 200),
        open("GET /.well-known/oauth-protected-resource{of:.*}", "/.well-known/oauth-protected-resource/mcp", 404),
    ]
}

impl Row {
    /// The body is left unread, since a stream has no end.
    async fn send(&self, api: &Api) -> reqwest::Response {
        let method = self.route.split(' ').next().unwrap().parse().unwrap();
        api.request(method, &self.path).body(self.body.clone()).send().await.unwrap()
    }
}

#[tokio::test]
async fn every_route_obeys_tokens_roles_and_roots() {
    let world = World::new(Backend::Embedded).await;
    let served = cms_bridge::routes().into_iter();
    let served =
        served.map(|it| (format!("{} {}", it.method, it.path), it.access == Access::Callers));
    let listed =
        rows(&world.inside).into_iter().map(|row| (row.route.to_owned(), row.role.is_some()));
    assert_eq!(
        served.collect::<BTreeSet<_>>(),
        listed.collect(),
        "the routes differ from the rows"
    );

    for (row, outside) in rows(&world.inside).iter().zip(rows(&world.outside_by_path)) {
        for stranger in [&world.bridge, &world.bridge.with_token("wrong")] as [&Api; 2] {
            let response = row.send(stranger).await;
            assert_eq!(response.status(), row.role.map_or(row.status, |_| 401), "{}", row.route);
            assert_eq!(response.headers().contains_key("www-authenticate"), row.role.is_some());
        }
        for role in ROLES {
            let caller = world.bridge.as_caller(role);
            let is_let_in = row.role.is_none_or(|needed| has(role, needed));
            let response = row.send(&caller).await;
            assert_eq!(
                response.status(),
                if is_let_in { row.status } else { 403 },
                "{role}, {}",
                row.route
            );
            if let Some(refusal) = row.refusal {
                assert_eq!(
                    response.text().await.unwrap().contains(refusal),
                    !is_let_in,
                    "{}",
                    row.route
                );
                let answer = outside.send(&caller).await.text().await.unwrap();
                assert!(answer.contains(refusal), "{role}, {}: {answer}", row.route);
            }
        }
    }

    let admin = world.bridge.as_caller("admin");
    admin.get(&format!("/files/{}", world.outside_by_id.file)).await.refusal(404, "not_found");
    let escape = world.outside_by_path.file.replace("/Root/Content", "%2F..%2F..");
    let escape = format!("/files{}{escape}", world.inside.tasks);
    admin.get(&escape).await.refusal(403, "forbidden");
}
