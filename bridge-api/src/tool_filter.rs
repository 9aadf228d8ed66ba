//! Narrows a list of tools to those that were asked for.

use cms_client::suggestion;
use mcp_adapter::{Problem, Role, Tool, Toolset, all_tools};
use serde::Deserialize;

use crate::settings::{comma_separated, word};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolFilter {
    tools: Vec<&'static str>,
    toolsets: Vec<Toolset>,
    role: Option<Role>,
}

/// A filter that is not parsed yet, from a query string or the command line.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FilterInput {
    pub tools: Option<String>,
    pub toolsets: Option<String>,
    pub role: Option<String>,
}

impl FilterInput {
    /// For a filter that decides what may run. An empty part is mostly a variable that was never
    /// set, and would let every tool through.
    pub fn parse_as_guard(&self) -> Result<ToolFilter, Problem> {
        let parts = [("tools", &self.tools), ("toolsets", &self.toolsets), ("role", &self.role)];
        for (name, part) in parts {
            if part.as_deref().is_some_and(|part| comma_separated(part).next().is_none()) {
                let detail = format!("{name} is empty. Give it a value, or leave it out.");
                return Err(Problem::invalid_arguments(detail));
            }
        }
        self.parse()
    }

    pub fn parse(&self) -> Result<ToolFilter, Problem> {
        let refuse = |name: &'static str| {
            move |reason: String| Problem::invalid_arguments(format!("{name}: {reason}."))
        };
        let names = comma_separated(self.tools.as_deref().unwrap_or_default());
        let toolsets = comma_separated(self.toolsets.as_deref().unwrap_or_default());
        let role = self.role.as_deref().filter(|role| !role.is_empty());
        Ok(ToolFilter {
            tools: names.map(known_tool).collect::<Result<_, _>>()?,
            toolsets: toolsets.map(word).collect::<Result<_, _>>().map_err(refuse("toolsets"))?,
            role: role.map(word).transpose().map_err(refuse("role"))?,
        })
    }
}

fn known_tool(name: &str) -> Result<&'static str, Problem> {
    let names = || all_tools().iter().map(Tool::name);
    names().find(|known| *known == name).ok_or_else(|| {
        let hint = suggestion(name, names());
        Problem::invalid_arguments(format!("tools: there is no tool {name:.100}. {hint}"))
    })
}

impl ToolFilter {
    pub fn keeps(&self, tool: &Tool) -> bool {
        (self.tools.is_empty() || self.tools.contains(&tool.name()))
            && (self.toolsets.is_empty() || self.toolsets.contains(&tool.toolset))
            && self.role.is_none_or(|role| role >= tool.role)
    }

    pub fn keeps_all(&self) -> bool {
        *self == Self::default()
    }
}

/// What `GET /mcp/tools` and `tools --json` give.
pub fn definitions(tools: impl Iterator<Item = &'static Tool>) -> Vec<&'static rmcp::model::Tool> {
    tools.map(|tool| &tool.definition).collect()
}
