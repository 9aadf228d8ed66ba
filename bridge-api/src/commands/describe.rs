//! `tools` and `openapi`. Only `--types` touches the CMS.

use std::process::ExitCode;

use anyhow::Result;
use mcp_adapter::{Tool, offered_tools};

use super::print;
use crate::{
    http::openapi,
    settings::Settings,
    startup::{App, Door},
    tool_filter::{self, FilterInput},
};

#[derive(clap::Args)]
pub struct Tools {
    /// Print what GET /mcp/tools gives, with the schemas
    #[arg(long)]
    json: bool,
}

impl Tools {
    pub fn run(self, settings: &Settings) -> Result<ExitCode> {
        let options = settings.bridge_options();
        let tools = offered_tools(settings.local.role, &options);
        if self.json {
            print(serde_json::to_string_pretty(&tool_filter::definitions(tools))?)?;
        } else {
            print(table(&tools.collect::<Vec<_>>()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn table(tools: &[&Tool]) -> String {
    let width = tools.iter().map(|tool| tool.name().len()).max().unwrap_or(0);
    let row = |tool: &&Tool| {
        let effect = if tool.is_read_only() { "reads" } else { "writes" };
        let summary = tool.description().split_inclusive(". ").next().unwrap_or_default().trim();
        format!("{:width$}  {:8}  {effect:6}  {summary}", tool.name(), tool.toolset.to_string())
    };
    tools.iter().map(row).collect::<Vec<_>>().join("\n")
}

#[derive(clap::Args)]
pub struct Openapi {
    /// Only these tools
    #[arg(long, value_name = "A,B")]
    tools: Option<String>,
    /// Also describe the fields of these content types
    #[arg(long, value_name = "A,B")]
    types: Option<String>,
    #[arg(from_global)]
    role: Option<String>,
}

impl Openapi {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let filter = FilterInput { tools: self.tools, toolsets: None, role: self.role }.parse()?;
        let url = settings.server.url(settings.server.port);
        let document = match self.types {
            Some(names) => {
                let app = App::build(settings, Door::Terminal)?;
                let types = openapi::types_named(&app.local_caller(), &names).await?;
                openapi::document(&app.settings, &url, &filter, &types)
            }
            None => openapi::document(&settings, &url, &filter, &[]),
        };
        print(format_args!("{document:#}"))?;
        Ok(ExitCode::SUCCESS)
    }
}
