//! The suite's embedded backend: a new repository in a temporary folder.

use std::sync::Arc;

use async_trait::async_trait;
use cms_client::embedded::Repository;

use super::*;

struct Temporary(Repository);

pub async fn run(needed: &[Feature], test: impl AsyncFnOnce(&Site)) {
    let folder = tempfile::tempdir().unwrap();
    let types = Some(include_str!("specimen.toml"));
    let repository = Repository::open(&folder.path().join("repository.db"), types).unwrap();
    Site::run(Temporary(repository), needed, test).await;
}

#[async_trait]
impl Backend for Temporary {
    fn name(&self) -> &'static str {
        "embedded"
    }

    fn administrator(&self) -> Arc<dyn Cms> {
        Arc::new(self.0.as_user(None))
    }

    async fn sign_in(&self, user: &Item) -> Arc<dyn Cms> {
        Arc::new(self.0.as_user(Some(user.field("LoginName").as_text())))
    }

    async fn allow_specimens(&self, _workspace: &Item) -> String {
        "Specimen".into()
    }
}
