//! The command that starts this program again, also after a runner's cache has been cleared.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;

const NAME: &str = "cms-bridge";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The program, and the arguments that come before the bridge's own.
pub fn command() -> Result<(PathBuf, Vec<String>)> {
    let program = env::current_exe().context("the path of this program cannot be found")?;
    let Some(environment) = program.ancestors().nth(2).filter(|it| is_in_a_cache(it)) else {
        return Ok((program, Vec::new()));
    };
    let (runner, words): (_, &[_]) = match env::var_os("UV") {
        Some(uv) if !environment.join("pipx_metadata.json").exists() => {
            (uv.into(), &["tool", "run", "--from"])
        }
        _ => (on_path("pipx"), &["run", "--spec"]),
    };
    let source = source_of(environment).unwrap_or_else(|| format!("{NAME}=={VERSION}"));
    Ok((runner, words.iter().copied().chain([&*source, NAME]).map(String::from).collect()))
}

/// Whether a folder is a Python environment that `uvx` or `pipx run` has made for the moment.
fn is_in_a_cache(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
        && folder.ancestors().skip(1).take(2).any(|above| above.join("CACHEDIR.TAG").exists())
}

/// The address that the wheel came from, unless that was an index (PEP 610).
fn source_of(environment: &Path) -> Option<String> {
    let library = environment.join("lib");
    let by_version = fs::read_dir(&library).ok()?.flatten().map(|entry| entry.path());
    let record = format!("site-packages/cms_bridge-{VERSION}.dist-info/direct_url.json");
    let record = by_version.chain([library]).find_map(|it| fs::read(it.join(&record)).ok())?;
    serde_json::from_slice::<Value>(&record).ok()?["url"].as_str().map(String::from)
}

/// A client that is started from the desktop lacks the shell's `PATH`.
fn on_path(name: &str) -> PathBuf {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).map(|folder| folder.join(&file)).find(|it| it.is_file());
    found.unwrap_or_else(|| name.into())
}
