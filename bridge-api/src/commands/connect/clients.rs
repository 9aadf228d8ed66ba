//! How each MCP client wants a server described, and where.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use yaml_rust2::{YamlEmitter, YamlLoader};

const NAME: &str = "cms-bridge";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum McpClient {
    #[value(alias = "Claude Desktop")]
    ClaudeDesktop,
    #[value(alias = "Claude Code")]
    ClaudeCode,
    Cursor,
    #[value(aliases = ["vs-code", "VS Code"])]
    Vscode,
    Cline,
    Continue,
}

pub enum Link {
    /// A variable with no value is a secret.
    Stdio { command: String, arguments: Vec<String>, environment: BTreeMap<String, Option<String>> },
    /// `token` names a secret.
    Http { url: String, token: Option<&'static str> },
}

impl Link {
    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Stdio { environment, .. } => {
                let secrets = environment.iter().filter(|(_, value)| value.is_none());
                secrets.map(|(name, _)| name.as_str()).collect()
            }
            Self::Http { token, .. } => token.iter().copied().collect(),
        }
    }
}

impl McpClient {
    pub fn place(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => {
                "claude_desktop_config.json (Settings > Developer > Edit Config), and restart it"
            }
            Self::ClaudeCode => ".mcp.json in your project",
            Self::Cursor => ".cursor/mcp.json in your project, or to ~/.cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json in your workspace",
            Self::Cline => "cline_mcp_settings.json (MCP Servers > Configure)",
            Self::Continue => ".continue/mcpServers/cms-bridge.yaml in your workspace",
        }
    }

    pub fn settings(self, link: &Link) -> Result<String> {
        let mut server = self.server(link)?;
        let mut settings = match self {
            Self::Continue => {
                server["name"] = NAME.into();
                let version = env!("CARGO_PKG_VERSION");
                return yaml(&json!({
                    "name": NAME, "version": version, "schema": "v1", "mcpServers": [server],
                }));
            }
            Self::Vscode => json!({"servers": {NAME: server}}),
            _ => json!({"mcpServers": {NAME: server}}),
        };
        if self == Self::Vscode && !link.secrets().is_empty() {
            let input =
                |id| json!({"type": "promptString", "id": id, "description": id, "password": true});
            settings["inputs"] = link.secrets().into_iter().map(input).collect();
        }
        Ok(format!("{settings:#}"))
    }

    fn server(self, link: &Link) -> Result<Value> {
        match link {
            Link::Stdio { command, arguments, environment } => {
                let mut server = json!({"command": command, "args": arguments});
                if matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode) {
                    server["type"] = "stdio".into();
                }
                for (name, value) in environment {
                    server["env"][name] = value.clone().unwrap_or_else(|| self.secret(name)).into();
                }
                Ok(server)
            }
            Link::Http { url, token } => {
                let mut server = match self {
                    Self::ClaudeDesktop => bail!(
                        "Claude Desktop's file takes no address. Leave out --http and --url, or \
                         add {url} under Settings > Connectors, which needs a public address and OAuth"
                    ),
                    Self::ClaudeCode | Self::Vscode => json!({"type": "http", "url": url}),
                    Self::Cursor => json!({"url": url}),
                    Self::Cline => json!({"type": "streamableHttp", "url": url}),
                    Self::Continue => json!({"type": "streamable-http", "url": url}),
                };
                if let Some(token) = token {
                    let holder = match self {
                        Self::Continue => &mut server["requestOptions"],
                        _ => &mut server,
                    };
                    holder["headers"]["Authorization"] =
                        format!("Bearer {}", self.secret(token)).into();
                }
                Ok(server)
            }
        }
    }

    /// The placeholder for a secret, in the client's own syntax for variables if it has one.
    fn secret(self, name: &str) -> String {
        match self {
            Self::ClaudeCode => format!("${{{name}}}"),
            Self::Cursor => format!("${{env:{name}}}"),
            Self::Vscode => format!("${{input:{name}}}"),
            Self::Continue => format!("${{{{ secrets.{name} }}}}"),
            Self::ClaudeDesktop | Self::Cline => format!("<{name}>"),
        }
    }

    pub fn how_to_give(self, secret: &str) -> String {
        match self {
            Self::ClaudeCode | Self::Cursor => {
                format!("Set {secret} in the environment that the client starts in.")
            }
            Self::Vscode => format!("VS Code will ask for {secret} once."),
            Self::Continue => format!("Set {secret} in ~/.continue/.env."),
            Self::ClaudeDesktop | Self::Cline => format!("Put the secret in place of <{secret}>."),
        }
    }
}

fn yaml(value: &Value) -> Result<String> {
    let mut text = String::new();
    // JSON is YAML already. This only lays it out as people write it.
    for document in YamlLoader::load_from_str(&value.to_string())? {
        YamlEmitter::new(&mut text).dump(&document)?;
    }
    Ok(text.trim_start_matches("---\n").to_owned())
}
