//! The two repositories that a test can run on.

use serde_json::{Value, json};

use super::{send, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Embedded,
    Sensenet,
}

/// Makes two tests of each `async fn name(backend: Backend)`: `embedded::name`, and the ignored
/// `live::name`. Use it once in a module. Tests for sensenet alone follow `live only:`.
macro_rules! on_both_backends {
    ($($test:ident),* $(,)? $(; live only: $($live:ident),* $(,)?)?) => {
        mod embedded {
            $(#[tokio::test]
            async fn $test() {
                super::$test($crate::support::Backend::Embedded).await;
            })*
        }

        mod live {
            $(#[tokio::test]
            #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
            async fn $test() {
                super::$test($crate::support::Backend::Sensenet).await;
            })*
            $($(#[tokio::test]
            #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
            async fn $live() {
                super::$live($crate::support::Backend::Sensenet).await;
            })*)?
        }
    };
}

/// The live server, as its administrator, for what a test does around the bridge.
pub struct Sensenet {
    pub url: String,
    pub api_key: String,
}

impl Sensenet {
    pub fn from_environment() -> Self {
        let variable = |name| {
            std::env::var(name).unwrap_or_else(|_| panic!("a live test needs the variable {name}"))
        };
        let url = variable("SENSENET_URL");
        let url = url.trim_end_matches('/').trim_end_matches("/odata.svc").to_owned();
        Self { url, api_key: variable("SENSENET_API_KEY") }
    }

    /// `path` is what follows `/odata.svc/`.
    pub async fn odata(&self, method: reqwest::Method, path: &str, body: Value) -> Value {
        let url = format!("{}/odata.svc/{path}", self.url);
        let request = super::api::http().request(method, url).header("apikey", &self.api_key);
        let response = send(if body.is_null() { request } else { request.json(&body) }).await;
        assert!(response.status < 300, "{path}: {} {}", response.status, response.text());
        serde_json::from_slice(&response.body).unwrap_or_default()
    }

    pub async fn new_api_key(&self, user_id: &Value) -> String {
        let path = format!("content({user_id})/CreateApiKey");
        let key = self.odata(reqwest::Method::POST, &path, json!({})).await;
        text(&key["Value"]).to_owned()
    }
}
