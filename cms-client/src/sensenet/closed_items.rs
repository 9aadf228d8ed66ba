//! Finds where a tree is closed, in a request for each container rather than for each item.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::{
    Sensenet,
    http::{Resource, unreadable},
    items::if_readable,
};
use crate::{Hit, Id, PERMISSION_NAMES, RepoPath, Result};

const REQUESTS_AT_ONCE: usize = 8;

impl Sensenet {
    pub(super) async fn find_closed(&self, tree: &[Hit]) -> Result<Option<Vec<Id>>> {
        let Some((top, below)) = tree.split_first() else { return Ok(Some(Vec::new())) };
        let (own, denying) = futures::join!(self.own_permissions(top.id), self.denying(top.id));
        let (Some(own), Some(mut paths)) = (if_readable(own)?, if_readable(denying)?) else {
            return Ok(None);
        };
        paths.extend(own.is_closed().then(|| top.path.clone()));
        let user = self.api.current_user().await?.path.ok_or_else(unreadable)?;
        let containers: HashSet<_> = below.iter().map(|item| item.path.folder()).collect();
        let breaks = stream::iter(containers).map(|container| self.breaks_in(container, &user));
        paths.extend(breaks.buffer_unordered(REQUESTS_AT_ONCE).try_concat().await?);
        Ok(Some(tree.iter().filter(|it| paths.contains(&it.path)).map(|it| it.id).collect()))
    }

    /// The items at or below `top` that have an entry which denies something.
    async fn denying(&self, top: Id) -> Result<HashSet<RepoPath>> {
        let denied = json!({"permissionLevel": "Denied", "identityKind": "All"});
        let identities = Resource::id(top).member("GetRelatedIdentities");
        let mut paths = HashSet::new();
        for identity in self.links(&identities, Some(&denied)).await? {
            let arguments = json!({
                "permissionLevel": "Denied",
                "explicitOnly": true,
                "memberPath": identity.path,
                "permissions": PERMISSION_NAMES,
            });
            let items = Resource::id(top).member("GetRelatedItems");
            paths.extend(
                self.links(&items, Some(&arguments)).await?.into_iter().flat_map(|it| it.path),
            );
        }
        Ok(paths)
    }
}
