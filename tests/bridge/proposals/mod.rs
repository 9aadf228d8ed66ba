//! Writes that wait for an approval, and the ways to decide on them.

mod as_shown;
mod commands;
mod confirming;
mod deciding;
mod doors;
mod once;
mod stale;
mod webhooks;

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    support::{Api, Backend, Bridge, Response, Setup, Workspace, send, text},
    tools::with,
};

const ROOTS: [&str; 1] = ["/Root/Content"];

/// `agent` proposes, `lead` approves, `editor` only writes, and `admin` is one.
fn with_team(setup: Setup) -> Setup {
    (setup.caller("admin", "admin", &ROOTS).caller("editor", "editor", &ROOTS))
        .caller("agent", "editor", &ROOTS)
        .set("callers.agent.writes", "propose")
        .caller("lead", "editor", &ROOTS)
        .set("callers.lead.approver", true)
}

struct Team {
    bridge: Bridge,
    agent: Api,
    lead: Api,
    admin: Api,
    workspace: Workspace,
}

impl Team {
    async fn on(backend: Backend) -> Self {
        Self::start(with_team(Setup::on(backend))).await
    }

    async fn start(setup: Setup) -> Self {
        let bridge = setup.start().await;
        let [agent, lead, admin] = ["agent", "lead", "admin"].map(|name| bridge.as_caller(name));
        Self { workspace: admin.workspace().await, bridge, agent, lead, admin }
    }

    /// A new task whose description is "old". Gives its path.
    async fn task(&self, name: &str) -> String {
        let fields = json!({"Description": "old"});
        text(&self.admin.create(&self.workspace.tasks, "Task", name, fields).await["path"]).into()
    }

    async fn description(&self, task: &str) -> Value {
        self.admin.item(task).await["fields"]["Description"].take()
    }

    async fn status(&self, change: &Value) -> Value {
        self.admin.ok("get_change", json!({"changeId": change["changeId"]})).await["status"].take()
    }
}

/// An edit that shows how often it was applied.
fn append(task: &str) -> Value {
    json!({"contentId": task, "edits": [{"field": "Description", "append": "!"}]})
}

fn batch<const N: usize>(steps: [(&str, Value); N]) -> Value {
    let steps = steps.map(|(tool, arguments)| json!({"tool": tool, "arguments": arguments}));
    json!({"steps": &steps[..]})
}

#[track_caller]
fn assert_proposed(result: &Value) {
    assert_eq!(result["status"], "proposed", "{result:.2000}");
    assert!(text(&result["reviewUrl"]).ends_with(text(&result["changeId"])), "{result}");
    assert!(result["planHash"].is_string() && result["dryRun"] == false, "{result}");
}

#[track_caller]
fn decided(response: Response) -> Value {
    assert_eq!(response.status, 200, "{}", response.text());
    response.json()
}

impl Api {
    async fn propose(&self, tool: &str, arguments: Value) -> Value {
        let response = self.post(&format!("/mcp/tools/{tool}"), arguments).await;
        assert_eq!(response.status, 202, "{tool}: {}", response.text());
        assert_proposed(&response.json());
        response.json()
    }

    async fn approve(&self, proposal: &Value) -> Response {
        self.approve_with(proposal, json!({})).await
    }

    async fn approve_with(&self, proposal: &Value, more: Value) -> Response {
        let body = with(json!({"planHash": proposal["planHash"]}), more);
        self.post(&route(proposal, "approve"), body).await
    }

    async fn reject(&self, proposal: &Value) -> Response {
        self.post(&route(proposal, "reject"), "").await
    }
}

fn route(proposal: &Value, decision: &str) -> String {
    format!("/changes/{}/{decision}", text(&proposal["changeId"]))
}

impl Bridge {
    fn review_key(&self) -> &str {
        self.greeting.split_once("/#key=").unwrap().1.lines().next().unwrap()
    }

    async fn approve_with_key(&self, proposal: &Value, key: &str) -> Response {
        let body = json!({"planHash": proposal["planHash"]}).to_string();
        let request = self.request(Method::POST, &route(proposal, "approve"));
        send(request.header("x-review-key", key).body(body)).await
    }
}
