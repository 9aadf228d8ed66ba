//! The suite's WordPress: the site at `WORDPRESS_URL`, as the administrator whose key is in
//! `WORDPRESS_API_KEY`. A test's workspace is a page.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use cms_client::wordpress::{Server, Settings};

use super::*;

struct WordPress;

pub async fn run(needed: &[Feature], test: impl AsyncFnOnce(&Site)) {
    Site::run(WordPress, needed, test).await;
}

#[async_trait]
impl Backend for WordPress {
    fn name(&self) -> &'static str {
        "wordpress"
    }

    fn shape(&self) -> Shape {
        Shape {
            home: "/Root/Content/Pages",
            workspace: "Page",
            nested: "Page",
            number: "MenuOrder",
        }
    }

    fn administrator(&self) -> Arc<dyn Cms> {
        let setting = |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
        let server = Server::new(Settings {
            url: setting("WORDPRESS_URL"),
            timeout: Duration::from_secs(60),
            connections: 4,
            schema_ttl: Duration::from_secs(300),
            ca_pem: None,
            on_request: None,
        });
        Arc::new(server.unwrap().as_user(Some(setting("WORDPRESS_API_KEY").into())))
    }

    async fn sign_in(&self, _: &Item) -> Arc<dyn Cms> {
        panic!("the bridge makes no users on WordPress")
    }

    async fn allow_specimens(&self, _: &Item) -> String {
        panic!("the bridge makes no types on WordPress")
    }
}
