//! Content for every kind of write to work on, and a picture of all of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use cms_client::{Cms, embedded, sensenet};
use serde_json::{Value, json};

use crate::support::{Api, Bridge, Sensenet, Setup, Workspace, text, unique};

pub struct Scene {
    /// For processes that write.
    pub setup: Setup,
    /// It is read-only, so it never recovers what another process left.
    pub observer: Bridge,
    pub workspace: Workspace,
    /// The start of the names of its users and groups.
    pub prefix: String,
    pub trashed: Value,
}

pub type Picture = BTreeMap<String, Value>;

impl Scene {
    pub async fn build(setup: Setup) -> Self {
        let prefix = unique("x");
        let (bridge, workspace) = crate::tools::start_with(setup).await;
        let Workspace { path, tasks, documents } = &workspace;
        let step = |tool: &str, arguments| json!({"tool": tool, "arguments": arguments});
        let create = |parent: &str, kind: &str, name: &str, fields| {
            step(
                "create_content",
                json!({"parent": parent, "type": kind, "name": name, "fields": fields}),
            )
        };
        let write = |path: String, text: &str| {
            step("write_file", json!({"path": path, "text": text, "overwrite": true}))
        };
        let steps = [
            create(path, "TaskList", "Archive", json!({})),
            create(path, "DocumentLibrary", "Versioned", json!({"InheritableVersioningMode": "2"})),
            create(tasks, "Task", "t1", json!({"Description": "one", "Status": "active"})),
            create(tasks, "Task", "t2", json!({"DueDate": "2027-03-01"})),
            create(documents, "Folder", "private", json!({})),
            write(format!("{documents}/a.txt"), "old"),
            write(format!("{documents}/private/b.txt"), "inner"),
            write(format!("{path}/Versioned/v.txt"), "first"),
            write(format!("{path}/Versioned/v.txt"), "second"),
            step(
                "set_permissions",
                json!({"contentId": format!("{documents}/private"), "inherit": false}),
            ),
            step(
                "create_user",
                json!({"loginName": format!("{prefix}u"), "email": "u@example.com", "fullName": "U"}),
            ),
            step("create_group", json!({"name": format!("{prefix}g")})),
            step(
                "update_group",
                json!({"group": format!("{prefix}g"), "add": [format!("{prefix}u")]}),
            ),
            create(tasks, "Task", "gone", json!({})),
            step("delete_content", json!({"contentId": format!("{tasks}/gone")})),
        ];
        let built = bridge.ok("apply_changes", json!({"steps": steps})).await;
        let trashed = built["results"][steps.len() - 1]["item"]["id"].clone();
        let setup = bridge
            .setup
            .clone()
            .set("local.roots", [path])
            .set("packs.catalog", format!("{path}/Packs"));
        let setup =
            setup.set("toolsets", ["content", "versions", "changes", "sets", "users", "packs"]);
        let observer = setup.clone().set("read_only", true).start().await;
        Self { setup, observer, workspace, prefix, trashed }
    }

    /// The CMS itself, as this user or as its administrator.
    pub async fn cms(&self, user: Option<&Value>) -> Arc<dyn Cms> {
        let Some(url) = self.setup.get("sensenet.url").as_str() else {
            let repository =
                embedded::Repository::open(&self.setup.data_dir().join("repository.db"), None);
            return Arc::new(repository.unwrap().as_user(user.map(|user| text(&user["path"]))));
        };
        let key = match user {
            Some(user) => Sensenet::from_environment().new_api_key(&user["id"]).await,
            None => Sensenet::from_environment().api_key,
        };
        let settings = sensenet::Settings {
            url: url.to_owned(),
            timeout: Duration::from_secs(60),
            connections: 8,
            schema_ttl: Duration::from_secs(600),
            ca_pem: None,
            on_request: None,
        };
        Arc::new(sensenet::Server::new(settings).unwrap().as_user(Some(key.into())))
    }

    /// Paths, fields, bytes, locks and permissions. Version history and the trash are left out.
    pub async fn picture(&self) -> Picture {
        let bridge: &Api = &self.observer;
        let mut picture = Picture::new();
        let content = bridge.ok("search_content", json!({"limit": 200})).await;
        assert_eq!(content.get("nextCursor"), None);
        for row in content["items"].as_array().unwrap() {
            let (path, mut item) = (text(&row["path"]), bridge.item(&row["id"]).await);
            let mut permissions = bridge.ok("get_permissions", json!({"contentId": path})).await;
            permissions["entries"].as_array_mut().unwrap().sort_by_key(Value::to_string);
            let bytes = match row.get("size") {
                Some(_) => {
                    Some(cms_client::Digest::of(&bridge.get(&format!("/files{path}")).await.body))
                }
                None => None,
            };
            let is_locked = item["state"] == "locked";
            picture.insert(
                path.to_owned(),
                json!([item["fields"].take(), item["displayName"], bytes, is_locked, permissions]),
            );
        }
        for row in
            bridge.ok("find_users", json!({"text": self.prefix})).await["items"].as_array().unwrap()
        {
            let mut item = bridge.ok("get_user", json!({"user": row["id"]})).await["item"].take();
            picture.insert(text(&row["path"]).to_owned(), item["fields"].take());
        }
        picture
    }

    /// The newest change, once a process that may write has started and recovered.
    pub async fn last_change(&self) -> Value {
        self.setup.call("list_changes", json!({"limit": 1})).await.unwrap()["items"][0].take()
    }

    /// The newest change, once none of its requests can still arrive.
    pub async fn settled_change(&self) -> Value {
        if self.last_change().await["status"] == "unknown" {
            let seconds = self.setup.get("limits.late_write_seconds").as_u64().unwrap_or(0);
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        }
        self.last_change().await
    }

    pub async fn undo(&self, change: &Value) {
        let undone = self.setup.call("undo_change", json!({"changeId": change["changeId"]})).await;
        undone.unwrap_or_else(|problem| panic!("{problem} in undoing {change}"));
    }
}

/// Names only what differs, since a whole picture is too long to read.
#[track_caller]
pub fn assert_same(actual: &Picture, expected: &Picture, when: &str) {
    for path in actual.keys().chain(expected.keys()) {
        assert_eq!(actual.get(path), expected.get(path), "{path}, {when}");
    }
}

pub fn differing(one: &Picture, other: &Picture) -> BTreeSet<String> {
    one.keys()
        .chain(other.keys())
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}
