//! Changing an item's permissions.

use std::collections::BTreeSet;

use async_trait::async_trait;
use cms_client::{
    AccessEntry, Cms, Details, EVERYONE, Error, Id, Item, Link, OWNERS, PERMISSION_NAMES,
    Permissions, Select, field::OWNER,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Evidence, Facts, Inversion, Op, Operation, Recheck, StepAction, StepPlan, Trace,
    has_published_version,
};
use crate::{
    boxed,
    problem::{Problem, Result},
    shapes::Delta,
    view::View,
};

/// One request: either inheritance differs, or else entries do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetAccess {
    before: OwnAccess,
    after: OwnAccess,
    /// Whether the step takes from its own author the access that an undo needs.
    locks_out: bool,
}

/// The part of an item's permissions that is set on the item itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnAccess {
    pub inherits: bool,
    pub entries: Vec<AccessEntry>,
}

impl From<&Permissions> for OwnAccess {
    fn from(permissions: &Permissions) -> Self {
        Self { inherits: permissions.inherits, entries: permissions.explicit().cloned().collect() }
    }
}

impl OwnAccess {
    /// The entry in the same slot as `like`, which may be empty.
    pub fn entry(&self, like: &AccessEntry) -> AccessEntry {
        let found = self.entries.iter().find(|entry| entry.same_slot(like)).cloned();
        found.unwrap_or_else(|| AccessEntry::empty(like.identity.clone(), like.local_only))
    }

    pub fn set(&mut self, entry: AccessEntry) {
        self.entries.retain(|other| !other.same_slot(&entry));
        self.entries.extend(Some(entry).filter(|entry| !entry.is_empty()));
    }

    /// The entries to set so that these become those of `wanted`.
    fn entries_to_reach(&self, wanted: &Self) -> Vec<AccessEntry> {
        let dropped =
            self.entries.iter().map(|entry| wanted.entry(entry)).filter(AccessEntry::is_empty);
        let changed = wanted.entries.iter().filter(|entry| self.entry(entry) != **entry);
        dropped.chain(changed.cloned()).collect()
    }

    /// Whether it is like `wanted` wherever that differs from `other`.
    fn agrees(&self, wanted: &Self, other: &Self) -> bool {
        match wanted.inherits == other.inherits {
            true => other.entries_to_reach(wanted).iter().all(|entry| self.entry(entry) == *entry),
            false => self.inherits == wanted.inherits,
        }
    }
}

/// Permissions from the weakest to the strongest, as the CMS lists them.
pub fn in_order(names: &BTreeSet<String>) -> Vec<String> {
    let mut names: Vec<_> = names.iter().cloned().collect();
    names.sort_by_key(|name| PERMISSION_NAMES.iter().position(|known| known == name));
    names
}

impl View {
    #[boxed]
    pub async fn plan_access(
        &self,
        subject: Details,
        current: &Permissions,
        wanted: &OwnAccess,
    ) -> Result<StepPlan> {
        self.check_right(subject.rights.set_permissions, "set permissions on", &subject.item)?;
        let locks_out = self.locks_out(&subject.item, current, wanted).await?;
        let (mut plan, mut reached) = (StepPlan::nothing(subject), OwnAccess::from(current));
        if wanted.inherits != current.inherits {
            let after = match wanted.inherits {
                true => OwnAccess { inherits: true, ..reached.clone() },
                false => OwnAccess::from(&current.broken()),
            };
            let before = std::mem::replace(&mut reached, after.clone());
            plan.ops.push(SetAccess { before, after, locks_out }.into());
        }
        if !reached.entries_to_reach(wanted).is_empty() {
            plan.ops.push(SetAccess { before: reached, after: wanted.clone(), locks_out }.into());
        }
        Ok(plan)
    }

    async fn locks_out(
        &self,
        item: &Item,
        current: &Permissions,
        wanted: &OwnAccess,
    ) -> Result<bool> {
        let mut after = wanted.entries.clone();
        if wanted.inherits && current.inherits {
            after.extend(current.entries.iter().filter(|entry| entry.inherited).cloned());
        } else if wanted.inherits {
            after.extend(self.passed_down(item).await?.unwrap_or_default());
        }
        let mut is_locked_out = false;
        for permission in ["Open", "SetPermissions"]
            .into_iter()
            .chain((!has_published_version(item)).then_some("OpenMinor"))
        {
            let takes_it_from =
                |identities: &[Id]| takes_away(permission, identities, &current.entries, &after);
            if has_entry(&after, &[EVERYONE], |entry| entry.deny.contains(permission)) {
                return Err(Problem::conflict(format!(
                    "Denying {permission} to Everyone holds for administrators too, so nobody \
                     could change it back. Set inherit to false, and clear the permissions of \
                     those who should lose them."
                )));
            }
            let mut named = current.entries.iter().chain(&after);
            if !is_locked_out && named.any(|entry| takes_it_from(&[entry.identity.id])) {
                is_locked_out = takes_it_from(&self.own_identities(item).await?);
            }
        }
        Ok(is_locked_out)
    }

    /// The CMS user, and those of its groups on `item` that it can see.
    async fn own_identities(&self, item: &Item) -> Result<Vec<Id>> {
        let user = Link { id: self.cms().user().await?, path: None, is_identity: true };
        let owns = async {
            let Some(stored) = self.counterpart(item).filter(|stored| stored.id == item.id) else {
                return Ok(true);
            };
            let select = Select::Named(vec![OWNER.to_owned()]);
            let read = self.cms().get(&stored.id.into(), &select, None).await;
            read.map(|item| item.field(OWNER).as_links().contains(&user))
        };
        let (owns, groups) = futures::join!(owns, self.groups_above(&user));
        let (owns, groups) = (owns?, groups?.into_iter().map(|group| group.id));
        Ok(groups.chain([user.id, EVERYONE]).chain(owns.then_some(OWNERS)).collect())
    }
}

/// Whether someone with just these identities is newly denied `permission`, or no longer given it.
fn takes_away(
    permission: &str,
    identities: &[Id],
    before: &[AccessEntry],
    after: &[AccessEntry],
) -> bool {
    let allows = |entries| has_entry(entries, identities, |entry| entry.allow.contains(permission));
    let denies = |entries| has_entry(entries, identities, |entry| entry.deny.contains(permission));
    (denies(after) && !denies(before)) || (allows(before) && !allows(after))
}

fn has_entry(
    entries: &[AccessEntry],
    identities: &[Id],
    is_meant: impl Fn(&AccessEntry) -> bool,
) -> bool {
    entries.iter().any(|entry| identities.contains(&entry.identity.id) && is_meant(entry))
}

impl SetAccess {
    fn changes_inheritance(&self) -> bool {
        self.before.inherits != self.after.inherits
    }
}

#[async_trait]
impl Operation for SetAccess {
    fn facts(&self) -> Facts<'_> {
        let breaks_inheritance = self.before.inherits && !self.after.inherits;
        Facts { is_unversioned: true, is_anonymous: true, breaks_inheritance, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::SetPermissions
    }

    fn effect(&self) -> String {
        crate::to_json(&self.diff())
    }

    fn links(&mut self) -> Vec<&mut Link> {
        let entries = self.before.entries.iter_mut().chain(&mut self.after.entries);
        entries.map(|entry| &mut entry.identity).collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let OwnAccess { inherits, entries } = self.after.clone();
        view.overlay().touch(subject).permissions = Some(Permissions { inherits, entries });
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        let Self { before, after, .. } = self;
        let show = |entry: &AccessEntry| json!({"allow": in_order(&entry.allow), "deny": in_order(&entry.deny)});
        let difference = |new: AccessEntry| {
            let Link { id, path, .. } = &new.identity;
            let identity = path.as_ref().map_or_else(|| id.to_string(), ToString::to_string);
            let reach = if new.local_only { " (local only)" } else { "" };
            Delta::new(format!("{identity}{reach}"), show(&before.entry(&new)), show(&new))
        };
        let inherits = self
            .changes_inheritance()
            .then(|| Delta::new("inherits", before.inherits, after.inherits));
        let mut entries = before.entries_to_reach(after);
        entries.sort_by_key(|entry| (entry.identity.id, entry.local_only));
        inherits.into_iter().chain(entries.into_iter().map(difference)).collect()
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        let permissions = now.view.permissions(now.item).await?;
        let own = OwnAccess::from(&permissions);
        let is_as_planned = if self.changes_inheritance() {
            let after = if self.after.inherits {
                own.clone()
            } else {
                OwnAccess::from(&permissions.broken())
            };
            own.inherits == self.before.inherits && after.entries_to_reach(&self.after).is_empty()
        } else {
            // Where the step first changes inheritance, that op has compared the entries.
            own.inherits != self.before.inherits || own.agrees(&self.before, &self.after)
        };
        if is_as_planned { Ok(()) } else { Err(now.changed("had its permissions changed")) }
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        match self.changes_inheritance() {
            true => cms.set_inheritance(item.id, self.after.inherits).await?,
            false => cms.set_entries(item.id, &self.before.entries_to_reach(&self.after)).await?,
        }
        Ok(item.clone())
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        if trace.read(trace.before.id).await?.is_none() {
            return Ok(Evidence::Unclear);
        }
        let own = OwnAccess::from(&trace.view.permissions(trace.before).await?);
        let (is_applied, is_absent) =
            (own.agrees(&self.after, &self.before), own.agrees(&self.before, &self.after));
        Ok(Evidence::of(trace.before.clone(), is_applied, is_absent))
    }

    fn obstacle(&self) -> Option<&'static str> {
        self.locks_out.then_some("it takes from its own author the access that an undo needs")
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let current = inversion.view.permissions(&plan.subject.item).await?;
        // The inverse of the step's later op is planned already, and is planned anew with this one.
        let mut wanted = match plan.ops.last() {
            Some(Op::SetAccess(planned)) => planned.after.clone(),
            _ => OwnAccess::from(&current),
        };
        if self.changes_inheritance() {
            // A break copies every inherited entry, so all entries are part of such a change.
            if wanted.inherits != self.after.inherits
                || !wanted.entries_to_reach(&self.after).is_empty()
            {
                inversion.accept_if(
                    wanted.inherits == self.before.inherits,
                    "had its permissions changed",
                )?;
            }
            wanted = self.before.clone();
        } else {
            for old in self.after.entries_to_reach(&self.before) {
                if wanted.entry(&old) != self.after.entry(&old) {
                    let is_back =
                        wanted.entry(&old) == old || wanted.inherits != self.after.inherits;
                    inversion.accept_if(is_back, "had those permissions changed")?;
                }
                wanted.set(old);
            }
        }
        *plan = inversion.view.plan_access(plan.subject.clone(), &current, &wanted).await?;
        Ok(())
    }
}
