//! The suite's live backend: the sensenet at `SENSENET_URL`, as the administrator whose key is in
//! `SENSENET_API_KEY`.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use cms_client::sensenet::{Server, Settings};
use serde_json::json;

use super::*;

/// sensenet's in-memory store does not survive writes that overlap.
static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

struct Live {
    url: String,
    key: String,
    /// The id of the specimen type, once it is installed.
    specimen_type: OnceLock<Id>,
}

pub async fn run(needed: &[Feature], test: impl AsyncFnOnce(&Site)) {
    let setting = |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    let (url, key) = (setting("SENSENET_URL"), setting("SENSENET_API_KEY"));
    let _turn = ONE_AT_A_TIME.lock().await;
    Site::run(Live { url, key, specimen_type: OnceLock::new() }, needed, test).await;
}

impl Live {
    fn with_key(&self, key: &str) -> Arc<dyn Cms> {
        let server = Server::new(Settings {
            url: self.url.clone(),
            timeout: Duration::from_secs(60),
            connections: 4,
            schema_ttl: Duration::from_secs(300),
            ca_pem: None,
            on_request: None,
        });
        Arc::new(server.unwrap().as_user(Some(key.into())))
    }

    /// Calls an operation that the traits do not offer.
    async fn call(&self, operation: &str, body: serde_json::Value) -> serde_json::Value {
        let base = self.url.trim_end_matches('/').trim_end_matches("/odata.svc");
        let request = reqwest::Client::new().post(format!("{base}/odata.svc/{operation}"));
        let reply = request.header("apikey", &self.key).json(&body).send().await.unwrap();
        let (status, text) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{operation}: {status} {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }
}

#[async_trait]
impl Backend for Live {
    fn name(&self) -> &'static str {
        "sensenet"
    }

    fn administrator(&self) -> Arc<dyn Cms> {
        self.with_key(&self.key)
    }

    async fn sign_in(&self, user: &Item) -> Arc<dyn Cms> {
        let key = self.call(&format!("content({})/CreateApiKey", user.id), json!({})).await;
        self.with_key(key["Value"].as_str().unwrap())
    }

    async fn allow_specimens(&self, workspace: &Item) -> String {
        let name = format!("Specimen{}", workspace.name());
        let definition = include_str!("specimen.xml").replace("TYPE_NAME", &name);
        let upload =
            json!({"FileName": name, "ContentType": "ContentType", "FileText": definition});
        let installed = self.call("Root/System/Schema('ContentTypes')/Upload", upload).await;
        self.specimen_type.set(serde_json::from_value(installed["Id"].clone()).unwrap()).unwrap();
        let allow = format!("content({})/AddAllowedChildTypes", workspace.id);
        self.call(&allow, json!({"contentTypes": [name]})).await;
        name
    }

    async fn clean_up(&self) {
        if let Some(id) = self.specimen_type.get() {
            self.call(&format!("content({id})/Delete"), json!({"permanent": true})).await;
        }
    }
}
