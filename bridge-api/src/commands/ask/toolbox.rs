//! The tools that the model is offered. Nothing else can be run, whatever it asks for.

use anyhow::{Result, bail, ensure};
use cms_client::suggestion;
use mcp_adapter::{Caller, Problem, all_tools};
use rmcp::model::Tool;

use super::{Ask, complain, ledger::Ledger, server::Server};
use crate::llm::{Outcome, ToolCall};

/// OpenAI's limit on a function's name.
const MOST_NAME_CHARS: usize = 64;

pub struct Toolbox {
    caller: Caller,
    servers: Vec<Server>,
    entries: Vec<OfferedTool>,
}

struct OfferedTool {
    /// The definition, under the name that the model is given.
    tool: Tool,
    /// For another server's tool: which server, and the tool's name there.
    origin: Option<(usize, String)>,
}

impl OfferedTool {
    /// As in MCP, a tool that does not say otherwise may write.
    fn is_read(&self) -> bool {
        self.tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    }
}

impl Toolbox {
    pub async fn fill(caller: &Caller, ask: &Ask) -> Result<Self> {
        let own =
            caller.tools().map(|tool| OfferedTool { tool: tool.definition.clone(), origin: None });
        let mut toolbox = Self { caller: caller.clone(), servers: vec![], entries: own.collect() };
        for url in &ask.servers {
            let (server, tools) = Server::connect(url).await?;
            toolbox.add(server, tools);
        }
        toolbox.keep_only(&ask.tools, ask.write)?;
        if ask.write {
            ensure!(
                !toolbox.entries.iter().all(OfferedTool::is_read) || !ask.tools.is_empty(),
                "--write finds no tool that writes. Check local.role, read_only and toolsets"
            );
        } else {
            toolbox.drop_writes();
        }
        ensure!(!toolbox.entries.is_empty(), "there is no tool to offer. Check toolsets");
        toolbox.caller = caller.narrowed(|tool| toolbox.entry(tool.name()).is_some());
        Ok(toolbox)
    }

    fn add(&mut self, server: Server, tools: Vec<Tool>) {
        for mut tool in tools {
            let origin = Some((self.servers.len(), tool.name.to_string()));
            let about = tool.description.unwrap_or_default();
            tool.description = Some(format!("On the server {}: {about}", server.url).into());
            tool.name = self.free_name(&tool.name).into();
            self.entries.push(OfferedTool { tool, origin });
        }
        self.servers.push(server);
    }

    /// The tool's own name if it is free, and else with its server's number in front. The
    /// bridge's names are never free, so that `delete_content` cannot come to mean another tool.
    fn free_name(&self, own: &str) -> String {
        let own = own.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
        let server = self.servers.len() + 1;
        let numbered = (2..).map(|count| format!("server{server}_{count}_{own}"));
        let names = [own.clone(), format!("server{server}_{own}")].into_iter().chain(numbered);
        let is_free = |name: &String| {
            let is_built_in = all_tools().iter().any(|tool| tool.name() == name);
            !name.is_empty() && !is_built_in && self.entry(name).is_none()
        };
        let mut names = names.map(|name| format!("{name:.MOST_NAME_CHARS$}"));
        names.find(is_free).expect("the numbers do not run out")
    }

    fn keep_only(&mut self, names: &[String], may_write: bool) -> Result<()> {
        let names: Vec<&str> = names.iter().map(|name| name.trim()).collect();
        for name in &names {
            match self.entry(name) {
                Some(entry) if entry.is_read() || may_write => {}
                Some(_) => bail!("--tools: {name} writes. Add --write to offer it"),
                None => bail!("--tools: {}", self.missing(name)),
            }
        }
        self.entries.retain(|entry| names.is_empty() || names.contains(&&*entry.tool.name));
        Ok(())
    }

    fn drop_writes(&mut self) {
        let dropped = self.entries.extract_if(.., |entry| !entry.is_read());
        let count = dropped.filter(|entry| entry.origin.is_some()).count();
        if count > 0 {
            complain(format_args!(
                "Left out without --write, as they are not marked read-only: {count} of the tools \
                 from --server."
            ));
        }
    }

    fn entry(&self, name: &str) -> Option<&OfferedTool> {
        self.entries.iter().find(|entry| entry.tool.name == name)
    }

    fn missing(&self, name: &str) -> Problem {
        match self.caller.tool(name) {
            Err(problem) if all_tools().iter().any(|tool| tool.name() == name) => problem,
            _ => {
                let hint = suggestion(name, self.definitions().map(|tool| &*tool.name));
                Problem::unknown_tool(format!("There is no tool {name:.100}. {hint}"))
            }
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Tool> {
        self.entries.iter().map(|entry| &entry.tool)
    }

    pub fn is_read(&self, name: &str) -> bool {
        self.entry(name).is_some_and(OfferedTool::is_read)
    }

    pub async fn run(&self, call: &ToolCall, ledger: &Ledger) -> Outcome {
        let entry = self.entry(&call.name).ok_or_else(|| self.missing(&call.name))?;
        let arguments = call.arguments.clone()?;
        if let Some((server, name)) = &entry.origin {
            let server = &self.servers[*server];
            if !entry.is_read() {
                ledger.note_foreign(name, &server.url);
            }
            return server.call(name, arguments).await;
        }
        let options = mcp_adapter::CallOptions { is_for_model: true, ..Default::default() };
        let running =
            async { Ok(self.caller.call_with(&call.name, arguments, options).await?.json) };
        if entry.is_read() { running.await } else { ledger.watch(&call.name, running).await }
    }

    pub async fn close(self) {
        futures::future::join_all(self.servers.into_iter().map(Server::close)).await;
    }
}
