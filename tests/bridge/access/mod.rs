//! Every tool and every route, as each role, inside and outside the roots. A tool or route that
//! has no row fails the test.

mod routes;
mod tools;

use serde_json::{Value, json};

use crate::support::{Api, Backend, Bridge, Setup, Workspace, text};

/// Each is also the name of a caller, and may do what those before it may.
const ROLES: [&str; 3] = ["reader", "editor", "admin"];

fn has(role: &str, needed: &str) -> bool {
    ROLES.iter().position(|it| *it == role) >= ROLES.iter().position(|it| *it == needed)
}

/// The things that the rows name, each by id or each by path.
#[derive(Clone)]
struct Place {
    tasks: String,
    task: String,
    other_tasks: String,
    file: String,
    /// A file is written by its path alone.
    new_file: String,
    /// A deleted item is restored by its id alone.
    trashed: String,
    change: String,
}

struct World {
    bridge: Bridge,
    /// A bridge on the same repository that reaches both workspaces.
    owner: Bridge,
    inside: Place,
    outside_by_path: Place,
    outside_by_id: Place,
    outside: Workspace,
    user: String,
    group: String,
}

impl World {
    async fn new(backend: Backend) -> Self {
        let toolsets = ["content", "versions", "changes", "sets", "users", "docs", "packs"];
        let setup = Setup::on(backend).set("toolsets", toolsets).set("local.role", "admin");
        let owner = setup.start().await;
        let (inside, outside) = (owner.workspace().await, owner.workspace().await);
        let (setup, user) = setup.with_own_user(&owner, "member", &inside.path).await;
        let group =
            owner.ok("create_group", json!({"name": crate::support::unique("Group")})).await;

        // What lies outside was made by the same caller, back when its roots were wider.
        let with_roots = |roots: &[&str]| {
            ROLES.iter().fold(setup.clone(), |setup, role| setup.caller(role, role, roots))
        };
        let earlier = with_roots(&["/Root/Content"]).start().await;
        let [inside_by_path, _] = furnish(&earlier.as_caller("editor"), &inside).await;
        let [outside_by_path, outside_by_id] =
            furnish(&earlier.as_caller("editor"), &outside).await;
        Self {
            bridge: with_roots(&[&inside.path])
                .set("packs.catalog", &inside.documents)
                .start()
                .await,
            owner,
            inside: inside_by_path,
            outside_by_path,
            outside_by_id,
            outside,
            user: user["id"].to_string(),
            group: group["item"]["id"].to_string(),
        }
    }

    async fn change_count(&self) -> Value {
        self.owner.ok("list_changes", json!({})).await["total"].take()
    }
}

async fn furnish(editor: &Api, workspace: &Workspace) -> [Place; 2] {
    let tasks = editor.ok("get_content", json!({"contentId": workspace.tasks})).await;
    let other_tasks = editor.create(&workspace.path, "TaskList", "Other", json!({})).await;
    let trashed = editor.create(&workspace.tasks, "Task", "trashed", json!({})).await;
    editor.ok("delete_content", json!({"contentId": trashed["id"]})).await;
    let versioned = json!({"VersioningMode": "2", "Description": "first"});
    let task = editor.create(&workspace.tasks, "Task", "task", versioned).await;
    let edit = json!({"contentId": task["id"], "fields": {"Description": "second"}});
    let change = editor.ok("update_content", edit).await;
    let file = editor.put(&format!("/files{}/a.txt", workspace.documents), "text").await.json();

    ["path", "id"].map(|key| {
        let name = |item: &Value| item[key].to_string().trim_matches('"').to_owned();
        Place {
            tasks: name(&tasks),
            task: name(&task),
            other_tasks: name(&other_tasks),
            file: name(&file["item"]),
            new_file: format!("{}/new.txt", workspace.documents),
            trashed: trashed["id"].to_string(),
            change: text(&change["changeId"]).to_owned(),
        }
    })
}
