//! The step of an import that restores an item's restrictions. An item is *closed* if it does not
//! inherit permissions, or denies some.

use change_engine::ops::{OwnAccess, in_order};
use cms_client::{AccessEntry, Permissions, RepoPath};

use super::prelude::*;
use crate::Found;

/// What keeps people from an item. It is part of a tree's stored form.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restriction {
    pub inherits: bool,
    /// None where the caller that exported it may not read permissions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<Vec<Grantee>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grantee {
    pub identity: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local_only: bool,
}

impl From<&Permissions> for Restriction {
    fn from(permissions: &Permissions) -> Self {
        let grantee = |entry: &AccessEntry| Grantee {
            identity: entry.identity.path.as_ref().map(ToString::to_string).unwrap_or_default(),
            allow: in_order(&entry.allow),
            deny: in_order(&entry.deny),
            local_only: entry.local_only,
        };
        let mut entries: Vec<_> = permissions.explicit().map(grantee).collect();
        entries.sort_by_key(|it| (it.identity.to_lowercase(), it.local_only));
        Self { inherits: permissions.inherits, entries: Some(entries) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Closing {
    pub path: RepoPath,
    pub restriction: Restriction,
}

#[async_trait]
impl Intent for Closing {
    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let subject = view.content(self.path.as_str(), None).await?;
        let current = view.permissions(&subject.item).await?;
        let (mut wanted, mut skipped) = (OwnAccess::from(&current), Vec::new());
        // An import never gives anyone access to an item that is there and has its own permissions.
        let breaks = current.inherits && !self.restriction.inherits;
        if breaks {
            wanted = OwnAccess::from(&current.broken());
            let keeps = |entry: &AccessEntry| match self.restriction.entries {
                Some(_) => false,
                None => entry.allow.contains("SetPermissions") || !entry.deny.is_empty(),
            };
            wanted.entries.retain(keeps);
        }
        for grantee in self.restriction.entries.iter().flatten() {
            let Some(identity) = view.identity(&grantee.identity).await.found()? else {
                let missing = format!("this CMS has no user or group {}", grantee.identity);
                if !grantee.deny.is_empty() {
                    return Err(Problem::conflict(format!(
                        "It is denied to someone, and {missing}."
                    )));
                }
                skipped.extend(breaks.then_some(missing));
                continue;
            };
            let mut entry = wanted.entry(&AccessEntry::empty(identity, grantee.local_only));
            grantee.allow.iter().filter(|_| breaks).for_each(|name| entry.grant(name));
            grantee.deny.iter().for_each(|name| entry.forbid(name));
            wanted.set(entry);
        }
        let mut plan = view.plan_access(subject, &current, &wanted).await?;
        plan.skipped = skipped;
        Ok(plan)
    }
}
