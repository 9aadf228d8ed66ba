//! The command line.

mod ask;
mod call;
mod connect;
mod describe;
mod doctor;
mod progress;
mod review;
mod serve;
mod stdio;
mod stopping;
mod transfer;
mod types;

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use mcp_adapter::Caller;

use crate::{
    logging,
    settings::{Flags, LogLevel, Settings},
    signals::stop_signal,
    startup::{App, Door},
};

/// What shells report for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
/// After this, a thread that did blocking work ends, and gives back its memory.
const IDLE_THREAD_TIME: Duration = Duration::from_millis(200);

#[derive(Parser)]
#[command(name = "cms-bridge", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Serve REST, MCP and OpenAPI over HTTP (the default)
    Serve,
    /// Serve MCP on standard input and output
    Stdio,
    /// List the tools
    Tools(describe::Tools),
    /// Run one tool, and print its result as JSON
    Call(call::CallTool),
    /// Send a file, or a folder's contents, to the CMS
    Upload(transfer::Upload),
    /// Fetch a file, or a folder's contents, from the CMS
    Download(transfer::Download),
    /// Write what is below a path to a table or a folder
    Export(transfer::Export),
    /// Make and update items from a table, or from a folder that export wrote
    Import(transfer::Import),
    /// Print content types, or give them to sensenet
    #[command(subcommand)]
    Types(types::Types),
    /// List the proposals that wait, and decide on them
    Review(review::Review),
    /// Print the OpenAPI document
    Openapi(describe::Openapi),
    /// Check the settings, the CMS, each key and each root
    Doctor,
    /// Print the settings that connect an MCP client
    Connect(connect::Connect),
    /// Let a language model answer a question with the tools
    Ask(ask::Ask),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
}

async fn dispatch(Cli { command, flags }: Cli) -> Result<ExitCode> {
    let settings = |usual_level| -> Result<Settings> {
        let settings = Settings::load(&flags)?;
        logging::start(&settings.log, usual_level);
        Ok(settings)
    };
    match command.unwrap_or(Command::Serve) {
        Command::Serve => serve::run(settings(LogLevel::Info)?, &flags).await,
        Command::Stdio => stdio::run(settings(LogLevel::Info)?).await,
        Command::Tools(tools) => tools.run(&settings(LogLevel::Warn)?),
        Command::Call(call) => call.run(settings(LogLevel::Error)?).await,
        Command::Upload(upload) => upload.run(settings(LogLevel::Warn)?, &flags).await,
        Command::Download(download) => download.run(settings(LogLevel::Warn)?).await,
        Command::Export(export) => export.run(settings(LogLevel::Warn)?).await,
        Command::Import(import) => import.run(settings(LogLevel::Warn)?, &flags).await,
        Command::Types(types) => types.run(settings(LogLevel::Warn)?).await,
        Command::Review(review) => review.run(settings(LogLevel::Error)?).await,
        Command::Openapi(openapi) => openapi.run(settings(LogLevel::Warn)?).await,
        Command::Doctor => doctor::run(&flags).await,
        Command::Connect(connect) => connect.run(&settings(LogLevel::Warn)?, &flags),
        Command::Ask(ask) => ask.run(settings(LogLevel::Error)?, &flags).await,
        Command::Completions { shell } => completions(shell),
    }
}

pub fn run() -> ExitCode {
    if let Some(code) = formats::isolation::run_as_child() {
        return code;
    }
    let cli = Cli::parse();
    // Each thread keeps megabytes that it has freed, and an MCP client's process stays for hours.
    let workers = if matches!(cli.command, Some(Command::Stdio)) { 1 } else { 2 };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_keep_alive(IDLE_THREAD_TIME)
        .enable_all()
        .build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli));
        // A read of standard input cannot be cancelled, so it must not be waited for.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        complain(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

/// Runs a command as the local caller. After Ctrl-C, a write that has begun still ends.
async fn as_local_caller(
    settings: Settings,
    work: impl AsyncFnOnce(Caller) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let app = App::start(settings, Door::Terminal).await?;
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        outcome = work(app.local_caller()) => outcome,
        _ = stop => Ok(ExitCode::from(INTERRUPTED)),
    };
    app.bridge.finish().await;
    outcome
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cms-bridge", &mut script);
    print(String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}

/// Unlike `println!`, it does not panic when the reader has gone, as `head` does.
fn print(line: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Flags for a shell, each with a space in front.
fn quoted(flags: &[String]) -> String {
    let quote = |flag: &String| match cfg!(windows) {
        true => Some(quoted_for_windows(flag)),
        false => shlex::try_quote(flag).ok().map(String::from),
    };
    flags.iter().filter_map(quote).map(|it| format!(" {it}")).collect()
}

/// Only double quotes work in both cmd and PowerShell, and neither escapes with a backslash.
fn quoted_for_windows(flag: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || r"-_.:/\".contains(it);
    match !flag.is_empty() && flag.chars().all(is_plain) {
        true => flag.to_owned(),
        false => format!("\"{}\"", flag.replace('"', "\"\"")),
    }
}

fn complain(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_quoted_as_the_shells_of_windows_read_it() {
        for (flag, typed) in [
            (r"C:\cms\bridge.toml", r"C:\cms\bridge.toml"),
            (r"C:\R&D\bridge.toml", r#""C:\R&D\bridge.toml""#),
            ("read,write", r#""read,write""#),
        ] {
            assert_eq!(quoted_for_windows(flag), typed);
        }
    }
}
