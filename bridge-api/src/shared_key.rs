//! Keeps a caller below `admin` from acting as an administrator by falling back to the shared key.

use std::sync::Arc;

use cms_client::Cms;
use mcp_adapter::Problem;
use tokio::sync::OnceCell;

/// The `api_key` beside the CMS's address.
pub struct SharedKey {
    cms: Arc<dyn Cms>,
    /// In the settings.
    section: String,
    /// Only this finding is kept, so that taking the user out of its group needs no restart.
    is_ordinary: OnceCell<()>,
}

impl SharedKey {
    pub fn new(cms: Arc<dyn Cms>, section: String) -> Self {
        Self { cms, section, is_ordinary: OnceCell::new() }
    }

    /// Refuses the caller or group of this section if the key is an administrator's, or while the CMS cannot tell.
    pub async fn check(&self, section: &str) -> Result<(), Problem> {
        let ask = async || match self.cms.is_administrator().await? {
            false => Ok(()),
            true => Err(Problem::forbidden(format!(
                "{section} has no api_key, and {}.api_key is an administrator's, \
                 which its role does not allow. The operator must set {section}.api_key: \
                 to the key of a user with fewer rights, or to that same key if that is meant.",
                self.section
            ))),
        };
        self.is_ordinary.get_or_try_init(ask).await.copied()
    }
}
