//! `connect`: the settings that make an MCP client use the bridge.
//!
//! Only these settings go to standard output, so it can be sent to a file. They hold no secret.

mod clients;
mod program;

use std::{collections::BTreeMap, env, path, process::ExitCode, slice};

use anyhow::{Result, bail};
use mcp_adapter::Writes;
use url::Url;

use super::{complain, print};
use crate::{
    http::Site,
    settings::{Flags, Settings, is_loopback, parse_address},
};
use clients::{Link, McpClient};

/// Not `CMS_BRIDGE_TOKEN`: the bridge would take that for a setting, and refuse it.
const TOKEN_VARIABLE: &str = "CMS_TOKEN";
const SECRET_ENDINGS: [&str; 3] = ["__API_KEY", "__TOKEN", "_JOURNAL__URL"];
const PATH_ENDINGS: [&str; 2] = ["_DIR", "_FILE"];

#[derive(clap::Args)]
pub struct Connect {
    #[arg(value_enum, ignore_case = true)]
    client: McpClient,
    /// Connect to `serve` with these settings, in place of starting `stdio`
    #[arg(long)]
    http: bool,
    /// Connect to the bridge at this address
    #[arg(long, value_parser = parse_address, conflicts_with = "http")]
    url: Option<Url>,
}

impl Connect {
    pub fn run(self, settings: &Settings, flags: &Flags) -> Result<ExitCode> {
        let link = match self.address(settings)? {
            // Printing settings that ignore the flag would leave a client writing directly.
            Some(_) if flags.writes.is_some() => bail!(
                "--writes cannot be set by a client over HTTP. Start serve with it, or set writes \
                 for the client's caller. Then run this again without --writes"
            ),
            Some((url, needs_token)) => {
                Link::Http { url, token: needs_token.then_some(TOKEN_VARIABLE) }
            }
            None => launch(flags)?,
        };
        print(self.client.settings(&link)?)?;
        complain(format_args!("\nAdd this to {}.", self.client.place()));
        for secret in link.secrets() {
            complain(self.client.how_to_give(secret));
        }
        if let Link::Stdio { command, arguments, environment } = &link
            && settings.local.writes != Writes::Direct
        {
            let mut line = [slice::from_ref(command), arguments].concat();
            if let Some(subcommand) = line.iter_mut().find(|word| *word == "stdio") {
                "review".clone_into(subcommand);
            }
            let line = super::quoted(&line);
            let variables =
                if environment.is_empty() { "" } else { ", with the same CMS_BRIDGE_ variables" };
            complain(format_args!("Its writes wait for approval. To decide{variables}:{line}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The address of `/mcp`, and whether it asks for a token.
    fn address(&self, settings: &Settings) -> Result<Option<(String, bool)>> {
        let has_callers = settings.has_callers();
        if let Some(url) = &self.url {
            // Off loopback, a bridge always has callers.
            let needs_token = has_callers || !url.host_str().is_some_and(is_loopback);
            let base = url.as_str().trim_end_matches('/');
            let rest = if url.path().trim_end_matches('/').ends_with("/mcp") { "" } else { "/mcp" };
            return Ok(Some((format!("{base}{rest}"), needs_token)));
        }
        if self.http && settings.server.port == 0 && settings.server.public_url.is_none() {
            bail!("with port 0, the address is known only once it serves. Give it with --url");
        }
        let site = Site::new(&settings.server, settings.server.port);
        Ok(self.http.then(|| (site.resource(), has_callers)))
    }
}

/// A client starts the bridge in another folder, and often without the shell's environment.
fn launch(flags: &Flags) -> Result<Link> {
    let (command, mut arguments) = program::command()?;
    let mut environment = BTreeMap::new();
    for (name, value) in env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let upper = name.to_uppercase();
        if !upper.starts_with("CMS_BRIDGE_") || flags.skips(&value) {
            continue;
        }
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| upper.ends_with(ending));
        let is_of_webhook = upper.starts_with("CMS_BRIDGE_WEBHOOKS__");
        let value =
            if ends_with(&SECRET_ENDINGS) || is_of_webhook && ends_with(&["__URL", "__SECRET"]) {
                None
            } else if ends_with(&PATH_ENDINGS) {
                Some(path::absolute(&*value)?.display().to_string())
            } else {
                Some(value.into_owned())
            };
        environment.insert(name.into_owned(), value);
    }
    arguments.extend(["stdio".to_owned()].into_iter().chain(flags.repeated()?));
    Ok(Link::Stdio { command: command.display().to_string(), arguments, environment })
}
