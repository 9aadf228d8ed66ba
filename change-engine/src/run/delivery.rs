//! Sends one op, once, and finds out what became of it.

use cms_client::{ErrorKind, Item, Select, Version};
use jiff::Timestamp;

use super::change::Change;
use crate::{
    actor::Actor,
    ops::{Confirmation, Evidence, Op, Trace, version_between},
    problem::{Problem, Result},
    step::{Obstacle, OpState, Sent, Step},
    view::View,
};

/// One op, apart from its change, so that several can be under way at once.
pub struct Request {
    pub position: u32,
    index: usize,
    op: Op,
    /// As the change last saw it.
    item: Item,
    sent: Sent,
    state: OpState,
    version_between: Option<Version>,
    /// Why it has failed its step.
    pub problem: Option<Problem>,
}

impl Request {
    /// The op of `step` that is on its way, if there is one.
    pub fn of(step: &Step) -> Option<Self> {
        let index = step.head.states.iter().position(|state| state.may_arrive())?;
        Some(Self {
            position: step.position,
            index,
            op: step.ops.get(index)?.clone(),
            item: step.head.item.clone(),
            sent: step.head.sent?,
            state: step.head.states[index],
            version_between: None,
            problem: None,
        })
    }

    pub fn is_long(&self) -> bool {
        self.op.facts().is_long
    }

    pub fn is_settled(&self) -> bool {
        !self.state.may_arrive()
    }

    /// Whether reading has shown anything that `step` does not have yet.
    pub fn has_news_for(&self, step: &Step) -> bool {
        self.is_settled() || crate::to_json(&self.op) != crate::to_json(&step.ops[self.index])
    }

    pub fn is_overdue(&self) -> bool {
        Timestamp::now() >= self.sent.until
    }

    /// Takes it that the request may have left only now.
    pub fn restart_hold(&mut self, actor: &Actor) {
        self.sent.until = Timestamp::now() + actor.limits().late_write;
    }

    pub fn withdrawn(self) -> Self {
        Self { state: OpState::Planned, ..self }
    }

    pub async fn send(mut self, actor: &Actor) -> Self {
        let sent = self.op.send(actor.cms(), &self.item).await;
        actor.engine.write_count.add_one();
        match sent {
            Ok(now) => self.confirm(now, None, &View::unrestricted(actor, 1)).await,
            Err(error) if matches!(error.kind, ErrorKind::Failed | ErrorKind::OutcomeUnknown) => {
                self.restart_hold(actor);
                // After a failure of its own, the CMS is done with the request.
                let _ = self.examine(actor, error.kind == ErrorKind::Failed).await;
                match self.state {
                    OpState::Applied => {}
                    OpState::Misapplied => drop(self.problem.get_or_insert(error.into())),
                    OpState::NotApplied => {
                        (self.state, self.problem) = (OpState::Planned, Some(error.into()))
                    }
                    _ => self.problem = Some(Problem::outcome_unknown(error.detail)),
                }
            }
            Err(refusal) => (self.state, self.problem) = (OpState::Planned, Some(refusal.into())),
        }
        self
    }

    /// Reads what became of it. Unless it can no longer arrive (`is_over`), only finding it whole
    /// settles it.
    pub async fn examine(&mut self, actor: &Actor, is_over: bool) -> Result<()> {
        self.state = OpState::Unanswered;
        let (view, before) = (View::unrestricted(actor, 1), self.item.clone());
        let trace = Trace {
            before: &before,
            user: actor.cms().user().await?,
            sent_at: self.sent.at,
            view: &view,
        };
        let evidence = self.op.trace(&trace).await;
        actor.engine.write_count.add_one();
        match evidence? {
            Evidence::Applied(now) => self.confirm(*now, Some(&trace), &view).await,
            _ if !is_over => {}
            Evidence::Begun(now) => {
                self.confirm(*now, Some(&trace), &view).await;
                (self.state, self.problem) = (OpState::Misapplied, None);
            }
            Evidence::Absent => self.state = OpState::NotApplied,
            Evidence::Unclear => self.state = OpState::Unclear,
        }
        Ok(())
    }

    async fn confirm(&mut self, now: Item, trace: Option<&Trace<'_>>, view: &View) {
        let facts = self.op.facts();
        let adds_version = facts.saves || facts.state.is_some();
        self.version_between =
            version_between(self.item.version, now.version).filter(|_| adds_version);
        let between = match self.version_between {
            Some(version) => {
                view.cms().get(&now.id.into(), &Select::Content, Some(version)).await.ok()
            }
            None => None,
        };
        let done =
            Confirmation { before: &self.item, now: &now, trace, between: between.as_ref(), view };
        self.problem = self.op.confirm(&done).await.err();
        self.state = if self.problem.is_some() { OpState::Misapplied } else { OpState::Applied };
        self.item = now;
    }
}

impl Change {
    /// Takes in what became of a request, and gives why it has failed its step.
    pub(super) fn absorb(&mut self, request: Request) -> Option<Problem> {
        let Request { position, index, op, item, sent, state, version_between, problem } = request;
        let (is_rollback, destroyed) = (self.is_rollback(position), op.facts().destroys.to_vec());
        let step = self.step_mut(position);
        let head = &mut step.head;
        (head.states[index], head.item, head.sent) = (state, item, Some(sent));
        head.version_between = head.version_between.or(version_between);
        head.destroys_item |= state.is_in_effect() && !destroyed.is_empty();
        if let Some(why) =
            op.obstacle().filter(|_| !head.obstacle.as_ref().is_some_and(|it| it.is_final))
        {
            head.obstacle = Some(Obstacle::for_good(why));
        }
        step.ops[index] = op;
        step.refresh_diff();
        match step.head.reverts.filter(|_| is_rollback && step.is_whole()) {
            Some(reverted) => self.mark_rolled_back(reverted, Some(position)),
            None if !is_rollback && state.is_in_effect() && !destroyed.is_empty() => {
                self.forget(&destroyed)
            }
            None => {}
        }
        problem
    }

    /// `by` is the step that took it back, unless it was back already.
    pub(super) fn mark_rolled_back(&mut self, position: u32, by: Option<u32>) {
        self.step_mut(position).advance(OpState::is_in_effect, OpState::RolledBack);
        let Some(by) = by.map(|by| self.step(by).head.clone()) else { return };
        let unanswered = self
            .given_steps()
            .filter(|it| it.head.item.id == by.item.id && it.has_state(OpState::may_arrive));
        for position in unanswered.map(|step| step.position).collect::<Vec<_>>() {
            let step = self.step_mut(position);
            match by.destroys_item {
                // A request for an item that no longer exists can do nothing.
                true => step.advance(OpState::may_arrive, OpState::NotApplied),
                // The rollback's own save must not be taken for that request.
                false => step.head.item = by.item.clone(),
            }
        }
    }
}
