//! Turns the bytes that users send or save into text and JSON.

use std::{fs, path::Path};

use anyhow::{Context, ensure};
use mcp_adapter::{Problem, ValueLimit};
use serde_json::Value;

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// UTF-8, or UTF-16 with a byte-order mark, as PowerShell writes it.
pub fn text(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "it is not UTF-8 text. Save it as UTF-8");
    Ok(text.into_owned())
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let read = || text(&fs::read(file)?);
    read().with_context(|| format!("{} cannot be read", file.display()))
}

/// A tool's arguments, from text that no door has screened: a file, or a string within JSON.
pub fn screened_arguments(text: &str, limit: &mut ValueLimit) -> Result<Value, Problem> {
    arguments(&limit.screen(text.as_bytes())?)
}

/// A tool's arguments. Nothing at all means none.
pub fn arguments(bytes: &[u8]) -> Result<Value, Problem> {
    match without_bom(bytes).trim_ascii_end() {
        [] => Ok(Value::Null),
        json => serde_json::from_slice(json).map_err(|error| {
            Problem::invalid_arguments(format!(
                "{} Send one JSON object, such as {{\"contentId\": \"/Root/Content\"}}.",
                json_fault(&error)
            ))
        }),
    }
}

pub fn json_fault(error: &serde_json::Error) -> String {
    match error.to_string() {
        reason if reason.starts_with("recursion limit") => {
            "The JSON is nested too deeply: 127 levels is the most.".to_owned()
        }
        reason => format!("This is not valid JSON: {reason}."),
    }
}
