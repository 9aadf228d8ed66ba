//! A group's members, and a user's password and keys.

use async_trait::async_trait;
use cms_client::{
    Cms, Details, Error, Item, Link, Value,
    field::{MEMBERS, PASSWORD},
    tasks::{READS_AT_ONCE, side_by_side},
};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{
    Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace, is_unsaved,
    read_back,
};
use crate::{
    boxed,
    journal::Claim,
    problem::{Problem, Result},
    shapes::{Delta, Reference, is_planned},
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ChangeMembers {
    members: Vec<Link>,
    /// Otherwise they are removed.
    adds: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetPassword {
    #[serde(skip)]
    password: SecretString,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RevokeKeys {
    /// Whether the step does nothing else. An undo of more leaves the keys revoked.
    is_alone: bool,
}

/// Two groups that are put into each other at once would both pass the check for a cycle.
pub fn memberships() -> Claim {
    Claim::named("memberships", "")
}

impl View {
    /// `members` are added if the group does not have them, or else removed if it does.
    #[boxed]
    pub async fn add_members(
        &self,
        plan: &mut StepPlan,
        mut members: Vec<Link>,
        adds: bool,
    ) -> Result<()> {
        let group = &plan.subject.item;
        members.retain(|member| group.field(MEMBERS).as_links().contains(member) != adds);
        if members.is_empty() {
            return Ok(());
        }
        let itself = Link { id: group.id, path: None, is_identity: true };
        let above = if adds { self.groups_above(&itself).await? } else { Vec::new() };
        if adds && members.iter().any(|member| *member == itself || above.contains(member)) {
            return Err(Problem::conflict(format!(
                "That would make a cycle: {} would be a member of itself.",
                group.path
            )));
        }
        self.check_right(plan.subject.rights.save, "change", group)?;
        plan.ops.push(ChangeMembers { members, adds }.into());
        Ok(())
    }

    pub fn add_password(&self, plan: &mut StepPlan, password: SecretString) -> Result<()> {
        plan.ops.push(SetPassword { password }.into());
        self.check_right(plan.subject.rights.save, "change", &plan.subject.item)
    }

    /// Completes a step that leaves a user disabled, whose keys would otherwise go on working.
    #[boxed]
    pub async fn add_revocation(&self, plan: &mut StepPlan) -> Result<()> {
        if self.cms().user().await? == plan.subject.item.id {
            return Err(Problem::conflict(
                "That is the user that you act as. Disabling it would lock you out.",
            ));
        }
        plan.ops.push(RevokeKeys { is_alone: plan.ops.is_empty() }.into());
        self.check_right(plan.subject.rights.save, "change", &plan.subject.item)
    }
}

impl ChangeMembers {
    /// How many of its members are as it would leave them.
    fn done_in(&self, group: &Item) -> usize {
        let members = group.field(MEMBERS).as_links();
        self.members.iter().filter(|member| members.contains(member) == self.adds).count()
    }
}

#[async_trait]
impl Operation for ChangeMembers {
    fn facts(&self) -> Facts<'_> {
        Facts::default()
    }

    fn action(&self) -> StepAction {
        StepAction::Update
    }

    fn effect(&self) -> String {
        crate::to_json(&(&self.members, self.adds))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![memberships()]
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.members.iter_mut().collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let mut overlay = view.overlay();
        let group = &mut overlay.touch(subject).details.item;
        let mut links = group.field(MEMBERS).as_links().to_vec();
        links.retain(|link| !self.members.contains(link));
        links.extend(self.members.iter().filter(|_| self.adds).cloned());
        group.fields.insert(MEMBERS.to_owned(), Value::links(links));
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        let members: Vec<_> = self.members.iter().map(Reference::from).collect();
        vec![match self.adds {
            true => Delta::new(format!("{MEMBERS}.added"), (), members),
            false => Delta::new(format!("{MEMBERS}.removed"), members, ()),
        }]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        if self.done_in(now.item) == 0 {
            Ok(())
        } else {
            Err(now.changed("had those members changed"))
        }
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        let ids: Vec<_> = self.members.iter().map(|member| member.id).collect();
        let (add, remove) = if self.adds { (&ids[..], &[][..]) } else { (&[][..], &ids[..]) };
        cms.change_members(item.id, add, remove).await?;
        read_back(cms, item, &item.path).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let (done, is_saved) = (self.done_in(&now), trace.saved(&now));
        let is_absent = done == 0 && !trace.may_be_overwritten(&now);
        Ok(Evidence::of(now, is_saved && done == self.members.len(), is_absent))
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        if self.done_in(&plan.subject.item) < self.members.len() {
            inversion.accept_if(true, "had those members changed")?;
        }
        // A member that was removed may be gone since.
        let read_again = |member: Link| async move {
            match self.adds || is_planned(member.id) {
                true => Ok(member),
                false => inversion.view.identity(&member.id.to_string()).await,
            }
        };
        let members =
            side_by_side(READS_AT_ONCE, self.members.iter().cloned().map(read_again)).await?;
        inversion.view.add_members(plan, members, !self.adds).await
    }
}

#[async_trait]
impl Operation for SetPassword {
    fn facts(&self) -> Facts<'_> {
        Facts::default()
    }

    fn action(&self) -> StepAction {
        StepAction::Update
    }

    fn effect(&self) -> String {
        PASSWORD.to_owned()
    }

    fn links(&mut self) -> Vec<&mut Link> {
        Vec::new()
    }

    async fn assume(&self, _: &Details, _: &View) -> Result<()> {
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        vec![Delta::new(PASSWORD, "(hidden)", "(changed)")]
    }

    async fn recheck(&mut self, _: &Recheck<'_>) -> Result<()> {
        Ok(())
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.set_password(item.id, &self.password).await?;
        read_back(cms, item, &item.path).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let is_absent =
            trace.read(trace.before.id).await?.is_some_and(|now| is_unsaved(&now, trace.before));
        Ok(if is_absent { Evidence::Absent } else { Evidence::Unclear })
    }

    fn obstacle(&self) -> Option<&'static str> {
        Some("it sets a password")
    }

    async fn invert(&self, _: &Inversion<'_>, _: &mut StepPlan) -> Result<()> {
        Err(Problem::conflict("The earlier password is not known."))
    }
}

#[async_trait]
impl Operation for RevokeKeys {
    fn facts(&self) -> Facts<'_> {
        Facts { comes_last: true, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::Update
    }

    fn effect(&self) -> String {
        "apiKeys".to_owned()
    }

    fn links(&mut self) -> Vec<&mut Link> {
        Vec::new()
    }

    async fn assume(&self, _: &Details, _: &View) -> Result<()> {
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        vec![Delta::new("apiKeys", "(any)", "(revoked)")]
    }

    async fn recheck(&mut self, _: &Recheck<'_>) -> Result<()> {
        Ok(())
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.revoke_keys(item.id).await.map(|()| item.clone())
    }

    async fn trace(&mut self, _: &Trace<'_>) -> Result<Evidence> {
        Ok(Evidence::Unclear)
    }

    fn obstacle(&self) -> Option<&'static str> {
        self.is_alone.then_some("it only revokes keys")
    }

    async fn invert(&self, inversion: &Inversion<'_>, _: &mut StepPlan) -> Result<()> {
        // A rollback that left them revoked could not say that nothing remains.
        if inversion.is_rollback() {
            Err(Problem::conflict("Revoked keys cannot be brought back."))
        } else {
            Ok(())
        }
    }
}
