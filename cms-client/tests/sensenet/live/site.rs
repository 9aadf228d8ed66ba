//! A workspace, a type and two users that one test has to itself.

use std::{env, panic::AssertUnwindSafe};

use cms_client::{
    Access, AccessEntry, Content, Fields, Id, Item, NewItem, Paging, RepoPath, Trash, Value,
    sensenet::{Sensenet, Server},
};
use futures::FutureExt;
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;

use crate::support::{fields, link, path, settings};

const SAMPLE_FIELDS: &str = r#"
<Field name="BridgeShort" type="ShortText"/>
<Field name="BridgeUnindexed" type="ShortText"><Indexing><Mode>No</Mode><Store>No</Store></Indexing></Field>
<Field name="BridgeSplit" type="ShortText"><Indexing><Analyzer>Standard</Analyzer></Indexing></Field>
<Field name="BridgeLong" type="LongText"/>
<Field name="BridgeRich" type="RichText"/>
<Field name="BridgeNumber" type="Number"/>
<Field name="BridgeInteger" type="Integer"/>
<Field name="BridgeFlag" type="Boolean"/>
<Field name="BridgeWhen" type="DateTime"/>
<Field name="BridgeDay" type="DateTime"><Configuration><Precision>Day</Precision></Configuration></Field>
<Field name="BridgeMany" type="Choice"><Configuration>
  <AllowMultiple>true</AllowMultiple><AllowExtraValue>true</AllowExtraValue>
  <Options><Option value="r">Red</Option><Option value="g">Green</Option></Options>
</Configuration></Field>
<Field name="BridgeOne" type="Reference"/>
<Field name="BridgeLinks" type="Reference"><Configuration><AllowMultiple>true</AllowMultiple></Configuration></Field>
<Field name="BridgeBytes" type="Binary"/>
<Field name="BridgeHyper" type="HyperLink"/>"#;

/// Installing a type reloads them all, which disturbs whatever else is under way.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub struct User {
    pub id: Id,
    pub key: String,
    pub cms: Sensenet,
}

pub struct Site {
    pub admin: Sensenet,
    /// May save, add and delete in the workspace.
    pub editor: User,
    /// May open what is published there.
    pub reader: User,
    pub root: RepoPath,
    /// In the name of everything that this test makes outside its workspace.
    pub tag: String,
    /// The name of a type with a field of every kind.
    pub sample: String,
}

pub fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("set {name} to run the live tests"))
}

/// For the set-up that the traits have no call for.
pub async fn post(item: &str, action: &str, body: Json) -> Json {
    send(reqwest::Method::POST, &format!("{item}/{action}"), body).await
}

/// Gives the item as it is afterwards.
pub async fn patch(item: Id, body: Json) -> Json {
    send(reqwest::Method::PATCH, &format!("content({item})?richtexteditor=all"), body).await["d"]
        .take()
}

async fn send(method: reqwest::Method, target: &str, body: Json) -> Json {
    let server = Server::new(settings(&variable("SENSENET_URL"))).unwrap();
    let url = format!("{}/odata.svc/{target}", server.as_user(None).repository());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request =
        client.request(method, url).header("apikey", variable("SENSENET_API_KEY")).json(&body);
    let reply = request.send().await.unwrap().error_for_status().unwrap();
    reply.json().await.unwrap_or_default()
}

pub async fn with_site(test: impl AsyncFnOnce(&Site)) {
    let _alone = ONE_AT_A_TIME.lock().await;
    let server = Server::new(settings(&variable("SENSENET_URL"))).unwrap();
    let admin = server.as_user(Some(variable("SENSENET_API_KEY").into()));
    let tag = uuid::Uuid::new_v4().simple().to_string()[..12].to_owned();
    let (root, sample) = (path(&format!("/Root/Content/bridge-{tag}")), format!("Bridge{tag}"));

    let workspace = create(&admin, &root, "Workspace", Fields::new()).await;
    let type_id = install_type(&sample).await;
    let allowed =
        json!({"contentTypes": [sample, "File", "Task", "Memo", "SmartFolder", "ContentLink"]});
    post(&format!("content({})", workspace.id), "AddAllowedChildTypes", allowed).await;
    let editor = user(&server, &admin, &format!("editor{tag}")).await;
    let reader = user(&server, &admin, &format!("reader{tag}")).await;
    let site = Site { admin, editor, reader, root, tag, sample };
    site.allow(workspace.id, site.editor.id, &["Save", "AddNew", "Delete"]).await;
    site.allow(workspace.id, site.reader.id, &["Open"]).await;
    site.allow(type_id, site.editor.id, &["See"]).await;

    let outcome = AssertUnwindSafe(test(&site)).catch_unwind().await;
    site.clean_up(&[workspace.id, site.editor.id, site.reader.id, type_id]).await;
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

async fn install_type(name: &str) -> Id {
    let definition = format!(
        "<ContentType name=\"{name}\" parentType=\"GenericContent\" \
         handler=\"SenseNet.ContentRepository.GenericContent\" \
         xmlns=\"http://schemas.sensenet.com/SenseNet/ContentRepository/ContentTypeDefinition\">\
         <Fields>{SAMPLE_FIELDS}</Fields></ContentType>"
    );
    let upload = json!({"FileName": name, "ContentType": "ContentType", "FileText": definition});
    let installed = post("Root/System/Schema('ContentTypes')", "Upload", upload).await;
    serde_json::from_value(installed["Id"].clone()).unwrap()
}

async fn create(cms: &Sensenet, path: &RepoPath, type_name: &str, fields: Fields) -> Item {
    let type_name = type_name.to_owned();
    cms.create(&NewItem { path: path.clone(), type_name, fields, password: None }).await.unwrap()
}

async fn user(server: &Server, admin: &Sensenet, name: &str) -> User {
    let new = NewItem {
        path: path("/Root/IMS/Public").join(name),
        type_name: "User".to_owned(),
        fields: fields([
            ("LoginName", Value::text(name)),
            ("FullName", Value::text(name)),
            ("Email", Value::text(format!("{name}@example.com"))),
            ("Enabled", Value::Boolean(true)),
        ]),
        password: Some(uuid::Uuid::new_v4().to_string().into()),
    };
    let id = admin.create(&new).await.unwrap().id;
    let key = post(&format!("content({id})"), "CreateApiKey", json!({})).await;
    let key = key["Value"].as_str().unwrap();
    User { id, key: key.to_owned(), cms: server.as_user(Some(key.into())) }
}

impl Site {
    pub fn path(&self, relative: &str) -> RepoPath {
        self.root.join(relative)
    }

    pub async fn make(&self, relative: &str, type_name: &str, fields: Fields) -> Item {
        create(&self.admin, &self.path(relative), type_name, fields).await
    }

    pub async fn folder(&self, relative: &str) -> Item {
        self.make(relative, "Folder", Fields::new()).await
    }

    pub async fn task(&self, relative: &str) -> Item {
        self.make(relative, "Task", Fields::new()).await
    }

    pub async fn allow(&self, item: Id, identity: Id, permissions: &[&str]) {
        let mut entry = AccessEntry::empty(link(identity), false);
        permissions.iter().for_each(|permission| entry.grant(permission));
        self.admin.set_entries(item, &[entry]).await.unwrap();
    }

    /// A list of tasks that gives its items a field of its own, `#Note`.
    pub async fn list_with_a_field(&self, name: &str, more: Json) -> Item {
        let mut body = more;
        body["__ContentType"] = json!("TaskList");
        body["Name"] = json!(name);
        body["ContentListDefinition"] = json!(
            "<ContentListDefinition xmlns=\"http://schemas.sensenet.com/SenseNet/ContentRepository/\
             ContentListDefinition\"><Fields><ContentListField name=\"#Note\" type=\"ShortText\"/>\
             </Fields></ContentListDefinition>"
        );
        self.make_raw(&self.root, body).await
    }

    /// For values that the traits do not write.
    pub async fn make_raw(&self, parent: &RepoPath, body: Json) -> Item {
        let made = post(&parent.folder().as_str()[1..], parent.name(), body).await;
        let id: Id = serde_json::from_value(made["d"]["Id"].clone()).unwrap();
        self.admin.details(&id.into()).await.unwrap().item
    }

    pub async fn deny(&self, item: Id, identity: Id, permission: &str) {
        let mut entry = AccessEntry::empty(link(identity), false);
        entry.forbid(permission);
        self.admin.set_entries(item, &[entry]).await.unwrap();
    }

    async fn clean_up(&self, made: &[Id]) {
        let within = [self.root.clone()];
        for trashed in self.admin.list_trash(&within, Paging::first(999)).await.unwrap().items {
            let bag = trashed.item.path.parent().unwrap();
            self.admin.destroy(self.admin.locate(&bag.into()).await.unwrap().id).await.unwrap();
        }
        if let Ok(group) = self.admin.locate(&self.group_path().into()).await {
            self.admin.destroy(group.id).await.unwrap();
        }
        for id in made {
            self.admin.destroy(*id).await.unwrap();
        }
    }

    fn group_path(&self) -> RepoPath {
        path("/Root/IMS/Public").join(&format!("group{}", self.tag))
    }

    pub async fn group(&self) -> Item {
        create(&self.admin, &self.group_path(), "Group", Fields::new()).await
    }
}
