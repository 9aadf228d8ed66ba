//! The log. It goes to standard error, since standard output belongs to results and to MCP.

use std::io::{IsTerminal, stderr};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::settings::{Log, LogFormat, LogLevel};

const OWN_CRATES: [&str; 4] = ["cms_bridge", "mcp_adapter", "change_engine", "cms_client"];

pub fn start(settings: &Log, usual_level: LogLevel) {
    let level = match settings.level.unwrap_or(usual_level) {
        LogLevel::Off => LevelFilter::OFF,
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
        LogLevel::Trace => LevelFilter::TRACE,
    };
    // Libraries log whole messages, headers and statements, and with them arguments and keys.
    let targets = Targets::new()
        .with_targets(OWN_CRATES.map(|name| (name, level)))
        .with_target("actix_server", level.min(LevelFilter::ERROR));
    let lines = fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    let lines = match settings.format {
        LogFormat::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(targets).init();
}
