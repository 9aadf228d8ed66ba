//! Finds where a tree is closed, in a request for each container rather than for each item.

use std::collections::HashSet;

use serde_json::json;

use super::{
    AT_ONCE, Sensenet,
    http::{Resource, unreadable},
    items::if_readable,
};
use crate::{Hit, Id, RepoPath, Result, tasks::side_by_side};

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
        paths.extend(self.breaks_in(containers, &user).await?);
        Ok(Some(tree.iter().filter(|it| paths.contains(&it.path)).map(|it| it.id).collect()))
    }

    /// The items at or below `top` that have an entry which denies something.
    async fn denying(&self, top: Id) -> Result<HashSet<RepoPath>> {
        let denied = json!({"permissionLevel": "Denied", "identityKind": "All"});
        let identities = Resource::id(top).member("GetRelatedIdentities");
        let members = self.links(&identities, Some(&denied)).await?;
        let members = members.iter().filter_map(|member| member.path.as_ref());
        let reads = members.map(|member| self.related_items(Resource::id(top), member, "Denied"));
        Ok(side_by_side(AT_ONCE, reads)
            .await?
            .into_iter()
            .flatten()
            .flat_map(|it| it.path)
            .collect())
    }
}
