//! Who may do what with an item.

use std::collections::BTreeSet;

use change_engine::ops::{OwnAccess, in_order};
use cms_client::{AccessEntry, PERMISSION_NAMES, Select, find_ignoring_case, suggestion};
use futures::future::OptionFuture;

use super::{browse::ContentId, prelude::*, writing::Target};
use crate::shapes::Reference;

#[derive(Serialize, JsonSchema)]
pub struct Permissions {
    inherits: bool,
    entries: Vec<PermissionEntry>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionEntry {
    identity: Reference,
    allow: Vec<String>,
    deny: Vec<String>,
    inherited: bool,
    /// Whether it stops at the item, rather than holding below it too.
    local_only: bool,
}

impl From<&AccessEntry> for PermissionEntry {
    fn from(entry: &AccessEntry) -> Self {
        Self {
            identity: (&entry.identity).into(),
            allow: in_order(&entry.allow),
            deny: in_order(&entry.deny),
            inherited: entry.inherited,
            local_only: entry.local_only,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetPermissions {
    #[serde(flatten)]
    target: Target,
    /// A user or a group: id, path, login name or name.
    identity: Option<String>,
    /// Permissions such as See, Open, OpenMinor, Save, AddNew, Delete, Publish, Approve.
    #[serde(default)]
    allow: Vec<String>,
    /// As allow. A denial wins.
    #[serde(default)]
    deny: Vec<String>,
    /// Permissions to leave undecided, or "all".
    #[serde(default)]
    clear: Vec<String>,
    /// For this item only, not for those below it.
    #[serde(default)]
    local_only: bool,
    /// False breaks inheritance, and copies the inherited entries onto the item.
    inherit: Option<bool>,
}

#[tool_router(router = permission_tools, vis = "pub(super)")]
impl Call {
    /// Show an item's permissions: its own entries and the inherited ones.
    #[tool(annotations(read_only_hint = true))]
    async fn get_permissions(
        &self,
        Parameters(arguments): Parameters<ContentId>,
    ) -> Result<Json<Permissions>, Failure> {
        let item = self.scope().get(&arguments.content_id.parse()?, &Select::Nothing, None).await?;
        let found = self.scope().permissions(&item).await?;
        Ok(Json(Permissions {
            inherits: found.inherits,
            entries: found.entries.iter().map(Into::into).collect(),
        }))
    }

    /// Allow, deny or clear permissions for one identity, or break or restore inheritance. One
    /// permission implies others, and the diff shows them all.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn set_permissions(
        &self,
        Parameters(write): Parameters<Writing<SetPermissions>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for SetPermissions {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Item(self.target.content_id.clone())]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let (allow, deny) = (names(&self.allow)?, names(&self.deny)?);
        let clears_all = self.clear.iter().any(|name| name.trim().eq_ignore_ascii_case("all"));
        let clear = if clears_all { PERMISSION_NAMES.into() } else { names(&self.clear)? };
        let names_any = !(allow.is_empty() && deny.is_empty() && clear.is_empty());
        if names_any != self.identity.is_some() || !(names_any || self.inherit.is_some()) {
            return Err(Problem::invalid_arguments(
                "Give identity with allow, deny or clear; or inherit; or both.",
            ));
        }
        let item = self.target.content_id.parse()?;
        let identity = OptionFuture::from(self.identity.as_deref().map(|it| view.identity(it)));
        let (subject, identity) = futures::join!(view.details(&item), identity);
        let subject = subject?;
        view.check_revision(&subject.item, self.target.expected_revision.as_deref())?;
        view.check_right(subject.rights.set_permissions, "set permissions on", &subject.item)?;

        let current = view.permissions(&subject.item).await?;
        let mut wanted = match self.inherit {
            Some(false) => OwnAccess::from(&current.broken()),
            inherit => {
                OwnAccess { inherits: inherit.unwrap_or(current.inherits), ..(&current).into() }
            }
        };
        if let Some(identity) = identity {
            let mut entry = wanted.entry(&AccessEntry::empty(identity?, self.local_only));
            clear.iter().for_each(|name| entry.clear(name));
            allow.iter().for_each(|name| entry.grant(name));
            deny.iter().for_each(|name| entry.forbid(name));
            if let Some(lost) = allow.iter().find(|name| !entry.allow.contains(**name)) {
                return Err(Problem::invalid_arguments(format!(
                    "{lost} cannot be allowed, since it needs a permission that is in deny."
                )));
            }
            wanted.set(entry);
        }
        view.plan_access(subject, &current, &wanted).await
    }
}

fn names(input: &[String]) -> Result<BTreeSet<&'static str>> {
    let known = |input: &String| {
        find_ignoring_case(&PERMISSION_NAMES, |name| name, input.trim()).copied().ok_or_else(|| {
            let hint = suggestion(input, PERMISSION_NAMES);
            Problem::invalid_arguments(format!("There is no permission {input:.60}. {hint}"))
        })
    };
    input.iter().map(known).collect()
}
