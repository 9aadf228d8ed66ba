//! Keeps a caller below `admin` from acting as an administrator by falling back to the shared key.

use std::sync::Arc;

use cms_client::{Cms, ErrorKind, Id, Link};
use mcp_adapter::Problem;
use tokio::sync::OnceCell;

/// sensenet's fixed ids.
const BUILT_IN_ADMIN: Id = 1;
const BUILT_IN_ADMINISTRATORS: Id = 7;

/// `sensenet.api_key`.
pub struct SharedKey {
    cms: Arc<dyn Cms>,
    /// Only this finding is kept, so that taking the user out of its group needs no restart.
    is_ordinary: OnceCell<()>,
}

impl SharedKey {
    pub fn new(cms: Arc<dyn Cms>) -> Self {
        Self { cms, is_ordinary: OnceCell::new() }
    }

    /// Refuses `caller` if the key is an administrator's, or while the CMS cannot tell.
    pub async fn check(&self, caller: &str) -> Result<(), Problem> {
        let ask = async || match self.is_administrator().await? {
            false => Ok(()),
            true => Err(Problem::forbidden(format!(
                "The caller {caller} has no api_key, and sensenet.api_key is an administrator's, \
                 which its role does not allow. The operator must set callers.{caller}.api_key: \
                 to the key of a user with fewer rights, or to that same key if that is meant."
            ))),
        };
        self.is_ordinary.get_or_try_init(ask).await.copied()
    }

    async fn is_administrator(&self) -> cms_client::Result<bool> {
        let user = self.cms.about().await?.user.id;
        if user == BUILT_IN_ADMIN {
            return Ok(true);
        }
        // The Public domain has a group of this name too, with all rights on the content.
        let holds_administrators = |group: &Link| {
            let name = group.path.as_ref().map_or("", |path| path.name());
            group.id == BUILT_IN_ADMINISTRATORS || name.eq_ignore_ascii_case("Administrators")
        };
        match self.cms.groups_of(user).await {
            Ok(groups) => Ok(groups.iter().any(holds_administrators)),
            // An administrator can always read its own groups.
            Err(error) if matches!(error.kind, ErrorKind::Forbidden | ErrorKind::NotFound) => {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }
}
