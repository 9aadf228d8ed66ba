//! What each tool does. The same tests, with the same expected answers, run on both backends.

mod copying;
mod editing;
mod hidden;
mod reading;
mod searching;
mod tables;
mod text;
mod tree;
mod users;
mod values;
mod versions;

use serde_json::{Value, json};

use crate::support::{Api, Backend, Bridge, Setup, Workspace, column};

pub const ADMIN: &str = "/Root/IMS/BuiltIn/Portal/Admin";

/// A bridge with the admin role, and a workspace of the test's own.
pub async fn start(backend: Backend) -> (Bridge, Workspace) {
    start_with(Setup::on(backend)).await
}

pub async fn start_with(setup: Setup) -> (Bridge, Workspace) {
    let bridge = setup.set("local.role", "admin").start().await;
    let workspace = bridge.workspace().await;
    (bridge, workspace)
}

pub fn with(mut arguments: Value, more: Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

impl Api {
    pub async fn item(&self, item: impl serde::Serialize) -> Value {
        self.ok("get_content", json!({"contentId": item})).await
    }

    pub async fn set(&self, item: impl serde::Serialize, fields: Value) -> Value {
        self.ok("update_content", json!({"contentId": item, "fields": fields})).await
    }

    pub async fn write_text(&self, path: &str, text: &str) -> Value {
        self.ok("write_file", json!({"path": path, "text": text, "overwrite": true})).await
    }

    pub async fn read_text(&self, path: &str) -> Value {
        self.ok("read_file", json!({"contentId": path})).await["text"].take()
    }

    pub async fn undo(&self, write: &Value) -> Value {
        self.ok("undo_change", json!({"changeId": write["changeId"]})).await
    }

    /// The names on the first page of a list.
    pub async fn names(&self, tool: &str, arguments: Value) -> Vec<String> {
        let page = self.ok(tool, arguments).await;
        column(&page["items"], "name").into_iter().map(String::from).collect()
    }

    /// A library in which saves make drafts and publishing needs approval.
    pub async fn strict_library(&self, workspace: &Workspace) -> String {
        let modes = json!({"InheritableVersioningMode": "3", "InheritableApprovingMode": "2"});
        self.create(&workspace.path, "DocumentLibrary", "Strict", modes).await;
        format!("{}/Strict", workspace.path)
    }
}
