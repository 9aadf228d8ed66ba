//! Plans that change an item's permissions, and whether their caller could change them back.

use cms_client::{Details, EVERYONE, Entry, Id, Item, OWNERS, Permissions, Select, State};

use crate::{
    Problem, Result,
    changes::{Op, OwnAccess, Plan, View, planning::publishing::was_published},
    problem::Found,
};

impl View {
    pub async fn plan_access(
        &self,
        subject: Details,
        current: &Permissions,
        wanted: &OwnAccess,
    ) -> Result<Plan> {
        let after = self.entries_in_force(&subject.item, current, wanted).await?;
        let mut is_shut_out = false;
        for permission in needed_for_undo(&subject.item) {
            let takes_it_from =
                |identities: &[Id]| takes_away(permission, identities, &current.entries, &after);
            if has_entry(&after, &[EVERYONE], |entry| entry.deny.contains(*permission)) {
                return Err(Problem::conflict(format!(
                    "Denying {permission} to Everyone holds for administrators too, so nobody \
                     could change it back. Set inherit to false, and clear the permissions of \
                     those who should lose them."
                )));
            }
            let mut named = current.entries.iter().chain(&after);
            if !is_shut_out && named.any(|entry| takes_it_from(&[entry.identity.id])) {
                is_shut_out = takes_it_from(&self.own_identities(&subject.item).await?);
            }
        }
        let why = "it takes from its own author the access that an undo needs";
        Ok(Plan::new(subject, ops_between(current, wanted)).lossy_if(is_shut_out, why))
    }

    /// What holds for `item` once it has `wanted`, as far as the caller may read it.
    async fn entries_in_force(
        &self,
        item: &Item,
        current: &Permissions,
        wanted: &OwnAccess,
    ) -> Result<Vec<Entry>> {
        let mut entries = wanted.entries.clone();
        if wanted.inherits && current.inherits {
            entries.extend(current.entries.iter().filter(|entry| entry.inherited).cloned());
        } else if let Some(parent) = item.path.parent().filter(|_| wanted.inherits) {
            let reading = async {
                let (parent, _) = self.cms().locate(&parent.into()).await?;
                self.cms().permissions(parent.id).await
            };
            let passed_down = reading.await.in_reach()?.into_iter().flat_map(|read| read.entries);
            entries.extend(passed_down.filter(|entry| !entry.local_only));
        }
        Ok(entries)
    }

    /// The caller's CMS user, and those of its groups on `item` that it can see.
    async fn own_identities(&self, item: &Item) -> Result<Vec<Id>> {
        let user = self.scope().about().await?.user;
        let owns = match self.counterpart(item).filter(|stored| stored.id == item.id) {
            Some(stored) => {
                let select = Select::Named(vec!["Owner".to_owned()]);
                let read = self.cms().get(&stored.id.into(), &select, None).await?;
                read.field("Owner").as_links().contains(&user)
            }
            None => true,
        };
        let groups = self.groups_above(&user).await?.into_iter().map(|group| group.id);
        Ok(groups.chain([user.id, EVERYONE]).chain(owns.then_some(OWNERS)).collect())
    }
}

fn needed_for_undo(item: &Item) -> &'static [&'static str] {
    match item.state == State::Published || was_published(item) {
        true => &["Open", "SetPermissions"],
        false => &["Open", "OpenMinor", "SetPermissions"],
    }
}

/// Whether someone with just these identities is newly denied `permission`, or no longer given it.
fn takes_away(permission: &str, identities: &[Id], before: &[Entry], after: &[Entry]) -> bool {
    let allows = |entries| has_entry(entries, identities, |entry| entry.allow.contains(permission));
    let denies = |entries| has_entry(entries, identities, |entry| entry.deny.contains(permission));
    (denies(after) && !denies(before)) || (allows(before) && !allows(after))
}

fn has_entry(entries: &[Entry], identities: &[Id], is_meant: impl Fn(&Entry) -> bool) -> bool {
    entries.iter().any(|entry| identities.contains(&entry.identity.id) && is_meant(entry))
}

fn ops_between(current: &Permissions, wanted: &OwnAccess) -> Vec<Op> {
    let mut ops = Vec::new();
    let mut reached = OwnAccess::from(current);
    if wanted.inherits != current.inherits {
        let after = match wanted.inherits {
            true => OwnAccess { inherits: true, ..reached.clone() },
            false => OwnAccess::from(&current.broken()),
        };
        ops.push(Op::Access { before: reached, after: after.clone() });
        reached = after;
    }
    if !reached.entries_to_reach(wanted).is_empty() {
        ops.push(Op::Access { before: reached, after: wanted.clone() });
    }
    ops
}
