//! Permissions.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{
    AT_ONCE, Sensenet,
    http::{Resource, after_write, parse, unreadable},
    items::{found, if_readable},
};
use crate::{
    Access, AccessEntry, Error, ErrorKind, Grant, Hit, Id, Link, PERMISSION_NAMES, Permissions,
    RepoPath, Result, tasks::side_by_side,
};

#[derive(Deserialize)]
struct Acl {
    path: RepoPath,
    inherits: bool,
    entries: Vec<AclEntry>,
}

/// One identity's explicit and inherited permissions in one, with the explicit ones on top.
#[derive(Deserialize)]
struct AclEntry {
    identity: Identity,
    propagates: bool,
    permissions: HashMap<String, Option<Setting>>,
}

#[derive(Deserialize)]
struct Identity {
    id: Id,
    path: RepoPath,
}

#[derive(Deserialize)]
struct Setting {
    value: String,
    /// The ancestor that it comes from.
    from: Option<String>,
}

impl Acl {
    /// The entries that are made of the settings that `is_wanted` picks.
    fn entries(&self, is_wanted: impl Fn(&AclEntry, &Setting) -> bool) -> Vec<AccessEntry> {
        let convert = |stored: &AclEntry| {
            let Identity { id, path } = &stored.identity;
            let identity = Link { id: *id, path: Some(path.clone()), is_identity: true };
            let mut entry = AccessEntry::empty(identity, !stored.propagates);
            for name in PERMISSION_NAMES {
                let setting = stored.permissions.get(name).and_then(Option::as_ref);
                if let Some(setting) = setting.filter(|setting| is_wanted(stored, setting)) {
                    let side =
                        if setting.value == "allow" { &mut entry.allow } else { &mut entry.deny };
                    side.insert(name.to_owned());
                }
            }
            entry
        };
        self.entries.iter().map(convert).filter(|entry| !entry.is_empty()).collect()
    }

    fn explicit(&self) -> Vec<AccessEntry> {
        self.entries(|_, setting| setting.from.is_none())
    }
}

#[async_trait]
impl Access for Sensenet {
    async fn permissions(&self, item: Id) -> Result<Permissions> {
        let acl = self.acl(Resource::id(item)).await?;
        let mut entries = self.inherited_entries(&acl).await?;
        entries.iter_mut().for_each(|entry| entry.inherited = true);
        entries.extend(acl.explicit());
        entries.sort_by_key(|entry| (entry.identity.id, !entry.inherited, entry.local_only));
        Ok(Permissions { inherits: acl.inherits, entries })
    }

    async fn closed_items(&self, tree: &[Hit]) -> Result<Option<Vec<Id>>> {
        self.find_closed(tree).await
    }

    async fn set_entries(&self, item: Id, entries: &[AccessEntry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let requests = entries.iter().map(request).collect::<Result<Vec<_>>>()?;
        self.set_permissions(item, json!({"r": requests})).await
    }

    async fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()> {
        let acl = self.acl(Resource::id(item)).await?;
        if acl.inherits == inherits {
            return Ok(());
        }
        let change = if inherits { "unbreak" } else { "break" };
        self.set_permissions(item, json!({"inheritance": change})).await?;
        if inherits {
            // sensenet has dropped each explicit permission that is now inherited as well.
            self.set_entries(item, &acl.explicit()).await.map_err(after_write)?;
        }
        Ok(())
    }

    async fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>> {
        let searches = identities.iter().map(|identity| self.items_naming(identity, within));
        let named = side_by_side(AT_ONCE, searches).await?.into_iter().flatten();
        let is_wanted = |path: &RepoPath| path.is_within_any(within) && !path.is_in_trash();
        let named = named.filter(|item| item.path.as_ref().is_some_and(is_wanted));
        let items: BTreeMap<_, _> = named.map(|item| (item.id, item)).collect();
        let acls =
            side_by_side(AT_ONCE, items.keys().map(|id| self.acl(Resource::id(*id)))).await?;
        let mut grants = Vec::new();
        for (item, acl) in items.values().zip(acls) {
            let own = acl.explicit().into_iter().filter(|it| identities.contains(&it.identity));
            grants.extend(own.map(|entry| Grant { item: item.clone(), entry }));
        }
        Ok(grants)
    }
}

impl Sensenet {
    /// The items that have an explicit entry for `identity`, and some that merely stop inheriting one.
    async fn items_naming(&self, identity: &Link, within: &[RepoPath]) -> Result<Vec<Link>> {
        let member = match &identity.path {
            Some(path) => path.clone(),
            None => self.located(&identity.id.into()).await?.path,
        };
        let mut all = Vec::new();
        for root in within {
            let items = self.related_items(Resource::at(root)?, &member, "AllowedOrDenied").await;
            let items = found(items).map_err(|error| match error.kind {
                ErrorKind::Forbidden => Error::forbidden(format!(
                    "To find out what {member} has been granted, your CMS user needs \
                     SeePermissions on everything below {root}. Ask the built-in Admin."
                )),
                _ => error,
            })?;
            all.extend(items.into_iter().flatten());
        }
        Ok(all)
    }

    /// The items at or below `top` with an explicit entry of this `level` for `member`.
    pub(super) async fn related_items(
        &self,
        top: Resource,
        member: &RepoPath,
        level: &str,
    ) -> Result<Vec<Link>> {
        let arguments = json!({
            "permissionLevel": level,
            "explicitOnly": true,
            "memberPath": member,
            "permissions": PERMISSION_NAMES,
        });
        self.links(&top.member("GetRelatedItems"), Some(&arguments)).await
    }

    /// Whether the entries for this user itself, as opposed to its groups, allow `permission`.
    pub(super) async fn own_entries_allow(&self, item: Id, permission: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct OwnEntry {
            permissions: HashMap<String, Option<Setting>>,
        }
        let user = self.catalog().await?.user.path.clone().ok_or_else(unreadable)?;
        let question = Resource::id(item).member("GetPermissions").with("identity", user);
        let Some(body) = if_readable(self.api.get(&question).await)? else { return Ok(false) };
        let entries: Vec<OwnEntry> = parse(&body)?;
        let settings =
            entries.iter().filter_map(|entry| entry.permissions.get(permission)?.as_ref());
        Ok(settings.map(|setting| setting.value == "allow").reduce(|a, b| a && b) == Some(true))
    }

    /// Whether an item inherits, and its explicit entries.
    pub(super) async fn own_permissions(&self, item: Id) -> Result<Permissions> {
        let acl = self.acl(Resource::id(item)).await?;
        Ok(Permissions { inherits: acl.inherits, entries: acl.explicit() })
    }

    async fn acl(&self, item: Resource) -> Result<Acl> {
        parse(&self.api.get(&item.member("GetPermissions")).await?)
    }

    /// An explicit setting hides the inherited one, so those are read from the parent if possible.
    async fn inherited_entries(&self, acl: &Acl) -> Result<Vec<AccessEntry>> {
        let may_hide = acl.inherits && acl.explicit().iter().any(|entry| !entry.local_only);
        if let Some(parent) = acl.path.parent().filter(|_| may_hide)
            && let Some(parents) = if_readable(self.acl(Resource::at(&parent)?).await)?
        {
            return Ok(parents.entries(|entry, _| entry.propagates));
        }
        Ok(acl.entries(|_, setting| setting.from.is_some()))
    }

    async fn set_permissions(&self, item: Id, arguments: Json) -> Result<()> {
        let resource = Resource::id(item).member("SetPermissions").select("Id");
        self.api.post(&resource, arguments).await.map(drop)
    }
}

/// It names every permission, since one that is left out stays as it is.
fn request(entry: &AccessEntry) -> Result<Json> {
    entry.check_names()?;
    let mut request =
        json!({"identity": entry.identity.id.to_string(), "localOnly": entry.local_only});
    for name in PERMISSION_NAMES {
        request[name] = json!(match (entry.deny.contains(name), entry.allow.contains(name)) {
            (true, _) => "deny",
            (_, true) => "allow",
            _ => "undefined",
        });
    }
    Ok(request)
}
