//! What a caller asks for.

use async_trait::async_trait;
use futures::future::join_all;

use super::hints::LockHint;
use crate::{
    actor::Actor,
    journal::{Claims, Lock},
    ops::StepPlan,
    problem::{Problem, Result},
    shapes::SkippedStep,
    view::View,
};

/// One write's arguments. It may be planned more than once, so planning only reads.
#[async_trait]
pub trait Intent: Send + Sync {
    /// What to lock before planning. If the plan turns out to need more, the engine locks that too
    /// and plans again.
    fn locks(&self) -> Vec<LockHint>;

    async fn plan(&self, view: &View) -> Result<StepPlan>;
}

pub struct NamedIntent {
    pub(crate) tool: String,
    /// An error, if its arguments could not be read.
    pub(crate) intent: Result<Box<dyn Intent>>,
    /// The position of the step that it takes back.
    pub(crate) reverts: Option<u32>,
}

impl NamedIntent {
    pub fn new(tool: impl Into<String>, intent: Result<Box<dyn Intent>>) -> Self {
        Self { tool: tool.into(), intent, reverts: None }
    }
}

/// The intents of one change.
pub struct Batch {
    pub(crate) intents: Vec<NamedIntent>,
    /// All or nothing. Otherwise each step stands alone.
    pub(crate) atomic: bool,
    /// Whether the caller listed the steps, so that an error names its step, and a step that could
    /// not be rolled back is refused if the batch is atomic.
    pub(crate) is_listed: bool,
    pub(crate) undoing: Option<Undoing>,
}

/// The change that a batch undoes.
pub(crate) struct Undoing {
    pub change_id: String,
    /// What its steps locked, which is what their inverses need unless the items have moved.
    pub claims: Claims,
    pub skipped: Vec<SkippedStep>,
    /// Keeps that change as it is.
    pub _lock: Lock,
}

impl Batch {
    /// The steps that one tool is made of.
    pub fn whole(intents: Vec<NamedIntent>) -> Self {
        Self { intents, atomic: true, is_listed: false, undoing: None }
    }

    /// Steps that the caller gave one by one.
    pub fn listed(intents: Vec<NamedIntent>, atomic: bool) -> Self {
        Self { intents, atomic, is_listed: true, undoing: None }
    }

    pub(crate) fn blame(&self, position: u32, problem: Problem) -> Problem {
        let Some(named) = self.intents.get(position as usize).filter(|_| self.is_listed) else {
            return problem;
        };
        Problem {
            step: Some(position),
            ..problem.at(format_args!("steps[{position}] ({:.60})", named.tool))
        }
    }

    /// What the plan will most likely need.
    pub(crate) async fn likely_claims(&self, actor: &Actor) -> Claims {
        let view = View::new(actor, self.intents.len());
        let intents = self.intents.iter().filter_map(|named| named.intent.as_ref().ok());
        let hints: Vec<_> = intents.flat_map(|intent| intent.locks()).collect();
        let mut claims = self.undoing.as_ref().map(|it| it.claims.clone()).unwrap_or_default();
        claims.extend(
            join_all(hints.iter().map(|hint| hint.claims(&view)))
                .await
                .into_iter()
                .flatten()
                .flatten(),
        );
        claims
    }
}
