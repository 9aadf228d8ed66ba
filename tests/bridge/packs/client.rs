//! The official SDK's client, on the pipes of `cms-bridge stdio`.

use std::process::{Child, Stdio};

use rmcp::{RoleClient, ServiceError, ServiceExt, service::RunningService};
use serde_json::{Value, from_value, json};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::support::{Setup, text};

pub struct Client {
    session: RunningService<RoleClient, ()>,
    child: Child,
}

impl Client {
    pub async fn start(setup: &Setup) -> Self {
        let mut command = setup.command(&["stdio"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let from = Receiver::from_owned_fd(child.stdout.take().unwrap().into()).unwrap();
        let to = Sender::from_owned_fd(child.stdin.take().unwrap().into()).unwrap();
        Self { session: ().serve((from, to)).await.unwrap(), child }
    }

    /// The tool's result, or its problem.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let request = from_value(json!({"name": tool, "arguments": arguments})).unwrap();
        let result = self.session.call_tool(request).await.unwrap();
        let problem = || text(&json!(result.content)[0]["text"]).parse().unwrap();
        result.structured_content.clone().ok_or_else(problem)
    }

    pub async fn ok(&self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments.clone()).await;
        result.unwrap_or_else(|problem| panic!("{tool} {arguments} failed: {problem}"))
    }

    /// The `detail` of a call that must fail with `code`.
    pub async fn refused(&self, code: &str, tool: &str, arguments: Value) -> String {
        match self.call(tool, arguments.clone()).await {
            Err(problem) if problem["code"] == code => text(&problem["detail"]).to_owned(),
            other => panic!("{tool} {arguments} should give {code}, and gave {other:?}"),
        }
    }

    pub async fn prompts(&self) -> Value {
        json!(self.session.list_all_prompts().await.unwrap())
    }

    pub async fn resources(&self) -> Value {
        json!(self.session.list_all_resources().await.unwrap())
    }

    /// The filled text, or the error's message.
    pub async fn prompt(&self, name: &str, arguments: Value) -> Result<String, String> {
        let request = from_value(json!({"name": name, "arguments": arguments})).unwrap();
        let result = json!(self.session.get_prompt(request).await.map_err(message)?);
        Ok(text(&result["messages"][0]["content"]["text"]).to_owned())
    }

    /// The text, or the error's message.
    pub async fn read(&self, uri: &str) -> Result<String, String> {
        let request = from_value(json!({"uri": uri})).unwrap();
        let result = json!(self.session.read_resource(request).await.map_err(message)?);
        Ok(text(&result["contents"][0]["text"]).to_owned())
    }
}

fn message(error: ServiceError) -> String {
    let ServiceError::McpError(error) = error else { panic!("the session broke: {error}") };
    error.message.into_owned()
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
