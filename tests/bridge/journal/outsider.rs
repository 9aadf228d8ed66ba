//! Another user, who works directly in the CMS. Whatever the bridge takes back, their work survives.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{scene::Scene, unreliable::InProcess};
use crate::support::{text, unique};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    /// Makes an item at the path, or within it if it is taken.
    Create,
    Edit,
    Rename,
    Delete,
}

pub const ACTS: [Act; 4] = [Act::Create, Act::Edit, Act::Rename, Act::Delete];

pub struct Outsider {
    /// It has a journal of its own, so it goes around the locks of the bridge that is tested.
    bridge: InProcess,
    /// By id, the members that the item must keep. `None` for one that must stay deleted.
    work: BTreeMap<u64, Option<BTreeMap<&'static str, Value>>>,
}

impl Outsider {
    pub async fn of(scene: &Scene) -> Self {
        let (login, path) = (unique("outsider"), &scene.workspace.path);
        let user =
            json!({"loginName": login, "email": format!("{login}@example.com"), "fullName": "O"});
        let admin = InProcess::new(scene.cms(None).await, scene.setup.folder().join(&login), path);
        let user = admin.call("create_user", user).await.unwrap()["item"].take();
        let group =
            json!({"group": "/Root/IMS/BuiltIn/Portal/Administrators", "add": [user["id"]]});
        // Each outsider has its own locks, and sensenet refuses two saves of the group at once.
        static JOINING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let turn = JOINING.lock().await;
        admin.call("update_group", group).await.unwrap();
        drop(turn);
        Self {
            bridge: InProcess { cms: scene.cms(Some(&user)).await, ..admin },
            work: BTreeMap::new(),
        }
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, Value> {
        self.bridge.call(tool, arguments).await
    }

    /// As the administrator, since only that one may see that a new user has no permissions.
    pub async fn take_back(&self, scene: &Scene, change: &Value) {
        let admin = InProcess { cms: scene.cms(None).await, ..self.bridge.clone() };
        admin.call("undo_change", json!({"changeId": change["changeId"]})).await.unwrap();
    }

    /// Does nothing where the act makes no sense. Gives whether it did something.
    pub async fn act(&mut self, act: Act, path: &str) -> bool {
        let (mark, there) =
            (unique("mark"), self.call("get_content", json!({"contentId": path})).await.ok());
        let is_file = path.ends_with(".txt") || path.ends_with(".bin");
        let (tool, arguments, kept): (_, _, &[_]) = match (act, &there) {
            (Act::Create, _) => {
                let path = if there.is_some() { format!("{path}/{mark}") } else { path.to_owned() };
                let (parent, name) = path.rsplit_once('/').unwrap();
                let kind = if parent.ends_with("/Tasks") || parent.ends_with("/Archive") {
                    "Task"
                } else {
                    "Folder"
                };
                match is_file {
                    true => ("write_file", json!({"path": path, "text": mark}), &["name", "text"]),
                    false => (
                        "create_content",
                        json!({"parent": parent, "type": kind, "name": name}),
                        &["name"],
                    ),
                }
            }
            (_, None) => return false,
            (Act::Edit, _) if is_file => {
                ("write_file", json!({"path": path, "text": mark, "overwrite": true}), &["text"])
            }
            (Act::Edit, _) => (
                "update_content",
                json!({"contentId": path, "fields": {"Description": mark}}),
                &["Description"],
            ),
            (Act::Rename, _) => {
                let name = if is_file { mark + ".txt" } else { mark };
                ("update_content", json!({"contentId": path, "name": name}), &["name"])
            }
            (Act::Delete, _) => ("delete_content", json!({"contentId": path}), &[]),
        };
        let Ok(write) = self.call(tool, arguments).await else { return false };
        let id = write["item"]["id"].as_u64().unwrap();
        if act == Act::Delete {
            // What lay within it has gone too, by the outsider's own will.
            for earlier in self.work.clone().into_keys() {
                if self.read(earlier).await.is_none() {
                    self.work.insert(earlier, None);
                }
            }
            self.work.insert(id, None);
            return true;
        }
        let mut now = self.read(id).await.unwrap();
        now.retain(|member, _| kept.contains(member));
        self.work.entry(id).or_default().get_or_insert_default().extend(now);
        true
    }

    async fn read(&self, id: u64) -> Option<BTreeMap<&'static str, Value>> {
        let mut item = self.call("get_content", json!({"contentId": id})).await.ok()?;
        let file = self.call("read_file", json!({"contentId": id})).await.unwrap_or_default();
        let name = json!(text(&item["path"]).rsplit('/').next());
        Some(
            [
                ("name", name),
                ("Description", item["fields"]["Description"].take()),
                ("text", file["text"].clone()),
            ]
            .into(),
        )
    }

    pub async fn assert_work_survives(&self, when: &str) {
        for (id, expected) in &self.work {
            let mut now = self.read(*id).await;
            if let (Some(now), Some(expected)) = (&mut now, expected) {
                now.retain(|member, _| expected.contains_key(member));
            }
            assert_eq!(&now, expected, "the outsider's item {id}, {when}");
        }
    }
}
