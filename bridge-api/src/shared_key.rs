//! Keeps a caller below `admin` from acting as an administrator by falling back to the shared key.

use std::sync::Arc;

use cms_client::Cms;
use mcp_adapter::Problem;
use tokio::sync::OnceCell;

/// The `api_key` beside the CMS's address.
pub struct SharedKey {
    cms: Arc<dyn Cms>,
    /// `sensenet` or `wordpress`.
    cms_section: String,
    /// Set once the key is known not to be an administrator's. The opposite is asked anew each
    /// time, so that taking its user's rights away needs no restart.
    is_ordinary: OnceCell<()>,
}

impl SharedKey {
    pub fn new(cms: Arc<dyn Cms>, cms_section: String) -> Self {
        Self { cms, cms_section, is_ordinary: OnceCell::new() }
    }

    /// Refuses the caller or group of `section` if the key is an administrator's, or while the CMS
    /// cannot tell.
    pub async fn check(&self, section: &str) -> Result<(), Problem> {
        let ask = async || match self.cms.is_administrator().await? {
            false => Ok(()),
            true => Err(Problem::forbidden(format!(
                "{section} has no api_key, and {}.api_key is an administrator's, \
                 which its role does not allow. The operator must set {section}.api_key: \
                 to the key of a user with fewer rights, or to that same key if that is meant.",
                self.cms_section
            ))),
        };
        self.is_ordinary.get_or_try_init(ask).await.copied()
    }
}
