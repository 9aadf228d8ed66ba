//! Deciding on proposals. None of this is a tool, so no model is offered it.

use std::time::Duration;

use change_engine::{Approval, Decider, Written};
use futures::future::BoxFuture;
use tracing::Instrument;

use crate::{Caller, Problem, Progress, Result, boxed, registry, shapes::Summary, tools::toolbox};

const MOST_COMMENT_CHARS: usize = 2000;

/// What an approver says yes to.
pub struct Approving {
    /// That of the plan which the approver has seen.
    pub plan_hash: String,
    /// The positions of the steps to leave out.
    pub without: Vec<u32>,
    pub decider: Decider,
    /// How long a set write is waited for. With none, to its end.
    pub wait: Option<Duration>,
    pub progress: Option<Progress>,
}

impl Caller {
    /// Gives the result that the write would have had if it had not been proposed. Like a write, it
    /// runs to its end even if its future is dropped.
    #[boxed]
    pub async fn approve(&self, change_id: &str, approving: Approving) -> Result<Written> {
        let Approving { plan_hash, without, decider, wait, progress } = approving;
        let toolbox = toolbox(&Self { only_tools: None, ..self.clone() }, registry::handlers());
        let approval = Approval { plan_hash, without, decider, toolbox, wait, progress };
        let (actor, change_id) = (self.actor.clone(), change_id.to_owned());
        let work = async move { actor.approve(&change_id, approval).await };
        self.decide("approve", Box::pin(work)).await
    }

    pub async fn reject(
        &self,
        change_id: &str,
        comment: Option<String>,
        decider: Decider,
    ) -> Result<Summary> {
        let comment = comment.filter(|comment| !comment.trim().is_empty());
        if comment.as_ref().is_some_and(|it| it.chars().nth(MOST_COMMENT_CHARS).is_some()) {
            let detail = format!("A comment has at most {MOST_COMMENT_CHARS} characters.");
            return Err(Problem::invalid_arguments(detail));
        }
        let (actor, change_id) = (self.actor.clone(), change_id.to_owned());
        let work = async move { actor.reject(&change_id, comment, decider).await };
        self.decide("reject", Box::pin(work)).await
    }

    /// What `cancel_change` does, whether or not that tool is offered.
    pub async fn cancel(&self, change_id: &str) -> Result<Summary> {
        let (actor, change_id) = (self.actor.clone(), change_id.to_owned());
        let work = async move { actor.cancel(&change_id).await };
        self.decide("cancel", Box::pin(work)).await
    }

    pub async fn summary_of(&self, change_id: &str) -> Result<Summary> {
        self.actor.summarise(change_id).await
    }

    /// The callers whose changes this one may see, of those that have made any.
    pub async fn known_callers(&self) -> Result<Vec<String>> {
        self.actor.known_callers().await
    }

    async fn decide<T: Send + 'static>(
        &self,
        decision: &'static str,
        work: BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        if self.bridge.options.read_only {
            return Err(Problem::forbidden(
                "The bridge is in read-only mode (the setting read_only).",
            ));
        }
        let caller = self.name().to_owned();
        let work = async move {
            let result = work.await;
            let outcome = result.as_ref().map_or_else(|problem| problem.code.as_str(), |_| "ok");
            tracing::info!(caller, decision, outcome, "decision");
            result
        };
        let task = self.bridge.writes.spawn_on(work.in_current_span(), &self.bridge.runtime);
        task.await.map_err(|_| Problem::fault())?
    }
}
