//! The manual's commands run as printed, and its links lead somewhere.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{Backend, Setup};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A page's `sh` blocks in order, but for those that build or install.
pub fn commands_of(page: &str) -> String {
    let text = fs::read_to_string(in_project(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let script: String = blocks.filter(|block| !block.contains("cargo ")).collect();
    assert!(!script.is_empty(), "{page} has no commands");
    script
}

async fn run_page(page: &str, backend: Backend) {
    let setup = Setup::on(backend);
    let bridge = setup.start().await;
    let script = commands_of(page).replace("http://127.0.0.1:8080", &bridge.url);
    run_script(page, &script, &setup, Vec::new());
}

pub fn run_script(page: &str, script: &str, setup: &Setup, variables: Vec<(String, String)>) {
    // A refusal that a page shows on purpose is piped on, so only a pipe's end counts.
    let strict =
        "set -eu; curl() { command curl --noproxy '*' --silent --fail-with-body \"$@\"; }\n";
    let folder_of_binary = Path::new(env!("CARGO_BIN_EXE_cms-bridge")).parent().unwrap();
    let output = Command::new("bash")
        .args(["-c", &(strict.to_owned() + script)])
        .env_clear()
        .envs(variables)
        .env("PATH", format!("{}:{}", folder_of_binary.display(), std::env::var("PATH").unwrap()))
        .env("CMS_BRIDGE_DATA_DIR", setup.data_dir())
        .env("CMS_BRIDGE_SERVER__PORT", "0")
        .current_dir(setup.folder())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !errors.contains("\"code\""),
        "{page}: {errors}{}",
        String::from_utf8_lossy(&output.stdout)
    );
}

#[tokio::test]
#[ignore = "needs bash, curl and jq"]
async fn the_commands_run_as_printed() {
    run_page("README.md", Backend::Embedded).await;
    for page in [
        "getting-started",
        "writes",
        "recipes",
        "sets",
        "tables",
        "http",
        "commands",
        "proposals",
        "sync",
        "trees",
        "types",
    ] {
        run_page(&format!("docs/{page}.md"), Backend::Embedded).await;
    }
}

mod live {
    #[tokio::test]
    #[ignore = "needs SENSENET_URL, SENSENET_API_KEY, bash and curl"]
    async fn the_tour_runs_as_printed() {
        super::run_page("README.md", super::Backend::Sensenet).await;
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = fs::read_dir(in_project("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([in_project("README.md")])
    {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?} links to {link}");
            let is_meant = |heading: &str| {
                let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
                heading.starts_with('#')
                    && words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
                        == anchor
            };
            assert!(
                anchor.is_empty() || fs::read_to_string(target).unwrap().lines().any(is_meant),
                "{page:?} links to {link}"
            );
        }
    }
}
