//! The `packs` toolset.

mod access;
mod client;
mod installing;
mod publishing;
mod reading;
mod story;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use walkdir::WalkDir;

use self::client::Client;
use crate::support::{Backend, Setup, text, unique};

const MANIFEST: &str = "\
apiVersion: v1
kind: Pack
metadata:
  name: minutes
  version: VERSION
  description: Turns café meetings into decisions
spec:
  agents:
    - name: note taker
      instructions: ./agents/taker.md
      tools: [read_file]
  prompts:
    - name: sum.up
      description: Sums a meeting up
      path: prompts/sum-up.md
      variables: [notes, type]
  skills:
    - name: count
";

fn with_packs(backend: Backend) -> Setup {
    Setup::on(backend).set("toolsets", ["content", "versions", "changes", "users", "packs"])
}

/// A catalog that does not exist yet, and a client over stdio.
struct Team {
    setup: Setup,
    catalog: String,
    client: Client,
}

impl Team {
    async fn new(backend: Backend) -> Self {
        let catalog = unique("/Root/Content/Packs");
        let setup = with_packs(backend).set("packs.catalog", &catalog).set("local.role", "admin");
        Self { client: Client::start(&setup).await, setup, catalog }
    }

    /// Writes the folder `minutes`, whose texts name the version.
    fn write_pack(&self, version: &str) {
        let write = |path, text: &str| {
            self.setup.write(&format!("minutes/{path}"), text.replace("VERSION", version));
        };
        write("ayaiay.yaml", &format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")));
        write("README.md", "# Minutes");
        write("agents/taker.md", "---\ntitle: Taker\n---\nTake notes, VERSION.");
        write(
            "prompts/sum-up.md",
            "\u{feff}---\r\na: b\r\n---\r\nVERSION: {notes} as {type} {other}",
        );
        write("skills/count/SKILL.md", "Count.");
        write("skills/count/data/empty.txt", "");
    }

    async fn publish(&self, version: &str) -> Value {
        self.write_pack(version);
        self.client.ok("publish_pack", publishing(json!({}))).await
    }

    /// Gives the pack's folder.
    async fn install(&self, version: &str) -> PathBuf {
        let pack = json!({"pack": format!("acme/minutes@{version}")});
        text(&self.client.ok("install_pack", pack).await["installed_path"]).into()
    }

    async fn installed(&self) -> Value {
        self.client.ok("list_installed", json!({})).await["packs"].take()
    }

    fn packs_dir(&self) -> PathBuf {
        self.setup.data_dir().join("packs")
    }

    fn in_catalog(&self, path: &str) -> String {
        format!("{}/acme/minutes/{path}", self.catalog)
    }
}

fn minutes() -> Value {
    json!({"pack": "acme/minutes"})
}

/// The arguments that publish `minutes`, added to `more`.
fn publishing(mut more: Value) -> Value {
    more["path"] = "minutes".into();
    more["publisher"] = "acme".into();
    more
}

/// Everything below a folder, with the bytes of each file.
fn tree(top: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let paths = WalkDir::new(top).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path());
    let name = |path: &Path| path.strip_prefix(top).unwrap().display().to_string();
    paths.map(|path| (name(&path), fs::read(path).ok())).collect()
}
