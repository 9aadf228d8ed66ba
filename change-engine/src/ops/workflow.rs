//! Check-out, publishing and approval.

use async_trait::async_trait;
use cms_client::{Action, Cms, Details, Error, Item, Link, Paging, Select, State};
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace,
    footprint::Footprint, is_unsaved, values::FieldChange,
};
use crate::{
    boxed,
    problem::{Found, Result},
    role::Role,
    shapes::Delta,
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ChangeState {
    action: Action,
    comment: Option<String>,
    from: State,
    /// `None` where a discarded check-out leads back to a state that the user cannot read.
    to: Option<State>,
    /// The checked-out values that go, and those that come back.
    discarded: FieldChange,
    /// The item as a check-out left it.
    footprint: Option<Footprint>,
}

impl View {
    #[boxed]
    pub async fn plan_state(
        &self,
        subject: Details,
        mut action: Action,
        comment: Option<String>,
    ) -> Result<StepPlan> {
        let (item, rights) = (&subject.item, subject.rights);
        if action == Action::ForceUndoCheckout {
            self.actor().role().require(Role::Admin, "force_undo_checkout")?;
            if subject.checked_out_to.as_ref().is_some_and(|holder| holder.is_current_user) {
                action = Action::UndoCheckout;
            }
        } else {
            self.check_not_held(&subject)?;
        }
        let to = self.policy(item).await?.state_after(item.state, action, item.size.is_some())?;
        // A CMS reports these rights only in the states that they apply to, so after an earlier step
        // on the item only the write can tell.
        let is_unknown = self.overlay().get(item.id).is_some();
        let (is_allowed, deed) = match action {
            Action::Checkout => (rights.save, "check out"),
            Action::Checkin => (rights.save, "check in"),
            Action::UndoCheckout => (rights.save, "change"),
            Action::ForceUndoCheckout => (rights.force_undo_checkout, "discard the check-out of"),
            Action::Publish => (rights.publish || is_unknown, "publish"),
            Action::Approve => (rights.approve || is_unknown, "approve"),
            Action::Reject => (rights.approve || is_unknown, "reject"),
            Action::Unpublish | Action::Submit | Action::Schedule => (rights.save, "change"),
        };
        self.check_right(is_allowed, deed, item)?;
        let mut op = ChangeState::new(action, item.state, to);
        if to.is_none()
            && let Some(earlier) = self.before_checkout(item).await?
        {
            (op.to, op.discarded) =
                (Some(earlier.state), FieldChange::between(item, &earlier, self).await?);
        }
        Ok(StepPlan::new(subject, ChangeState { comment, ..op }))
    }

    /// The version that comes back when a check-out is discarded, if the user may see it.
    async fn before_checkout(&self, item: &Item) -> Result<Option<Item>> {
        let Some(stored) = self.counterpart(item) else { return Ok(None) };
        let versions = self.scope().versions(&stored, Paging::first(2)).await.in_reach()?;
        let earlier =
            versions.into_iter().flat_map(|page| page.items).find(|it| it.state != State::Locked);
        let Some(earlier) = earlier else { return Ok(None) };
        self.stored(item, &Select::Content, Some(earlier.version)).await.map(Some)
    }
}

impl ChangeState {
    fn new(action: Action, from: State, to: Option<State>) -> Self {
        Self { action, comment: None, from, to, discarded: FieldChange::default(), footprint: None }
    }
}

#[async_trait]
impl Operation for ChangeState {
    fn facts(&self) -> Facts<'_> {
        Facts {
            state: Some(self.to.unwrap_or(State::Draft)),
            takes_whole_item: true,
            ..Facts::default()
        }
    }

    fn action(&self) -> StepAction {
        StepAction::ChangeState
    }

    fn effect(&self) -> String {
        crate::to_json(&(self.action, &self.comment, self.from, self.to, self.discarded.effect()))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.discarded.links()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let mut overlay = view.overlay();
        let details = &mut overlay.touch(subject).details;
        self.discarded.apply_to(&mut details.item);
        details.checked_out_to = None;
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        self.discarded.diff().into_iter().chain([Delta::new("state", self.from, self.to)]).collect()
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        // It would publish or discard work that the plan has not seen.
        if !now.is_as_left {
            return Err(now.changed("was saved"));
        }
        self.from = now.item.state;
        Ok(())
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.change_state(item, self.action, self.comment.clone()).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let is_applied = match self.action {
            // The version that comes back has its own author.
            Action::UndoCheckout | Action::ForceUndoCheckout => {
                now.state != State::Locked && now.version <= trace.before.version
            }
            _ => trace.saved(&now) && Some(now.state) == self.to,
        };
        let is_absent = is_unsaved(&now, trace.before);
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        self.to = Some(done.now.state);
        if self.action == Action::Checkout {
            self.footprint =
                Some(Footprint::of_item(done.now, done.view).await.unwrap_or_default());
        }
        Ok(())
    }

    fn obstacle(&self) -> Option<&'static str> {
        match self.action {
            Action::Checkout => None,
            Action::Checkin => Some("it checks the item in"),
            Action::UndoCheckout | Action::ForceUndoCheckout => Some("it discards a draft"),
            Action::Publish => Some("it publishes or submits the item"),
            Action::Approve => Some("it publishes the item"),
            Action::Reject => Some("it rejects the item"),
            Action::Unpublish | Action::Submit | Action::Schedule => Some("it changes the state"),
        }
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let item = &plan.subject.item;
        if item.state != State::Locked || item.version != inversion.left.version {
            return inversion.accept_if(item.state != State::Locked, "was checked in or released");
        }
        inversion.view.check_not_held(&plan.subject)?;
        if let Some(footprint) = &self.footprint {
            footprint.check_item(item, inversion.view).await?;
        }
        plan.ops.push(Self::new(Action::UndoCheckout, State::Locked, Some(self.from)).into());
        Ok(())
    }
}
