//! What a caller asks for.

use std::sync::Arc;

use async_trait::async_trait;
use cms_client::{Blob, tasks::join_all};

use super::{fingerprint::Fingerprint, hints::LockHint};
use crate::{
    actor::Actor,
    journal::{Claims, Lock},
    ops::StepPlan,
    problem::{ItemError, Problem, Result},
    shapes::Skipped,
    view::View,
};

/// One write's arguments. It may be planned more than once, so planning only reads.
#[async_trait]
pub trait Intent: Arguments + Send + Sync {
    /// What to lock before planning. If the plan turns out to need more, the engine locks that too
    /// and plans again.
    fn locks(&self) -> Vec<LockHint> {
        Vec::new()
    }

    async fn plan(&self, view: &View) -> Result<StepPlan>;

    /// What it writes to a file, where that is not among its arguments.
    fn bytes(&self) -> Option<&Blob> {
        None
    }

    /// Whether it has a password, which is never stored.
    fn holds_password(&self) -> bool {
        false
    }
}

/// The form in which an intent is stored until its step runs.
pub trait Arguments {
    fn arguments(&self) -> serde_json::Value;
}

impl<T: serde::Serialize> Arguments for T {
    fn arguments(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

pub struct NamedIntent {
    pub(crate) tool: String,
    /// An error, if its arguments could not be read.
    pub(crate) intent: Result<Box<dyn Intent>>,
    /// The position of its step in the change.
    pub(crate) position: u32,
    /// What an error calls its item: a path, or a row of a table.
    pub(crate) label: String,
    /// The position of the step that it takes back.
    pub(crate) reverts: Option<u32>,
    /// The change of that step, where one change undoes several.
    pub(crate) reverts_change: Option<Arc<str>>,
    /// If it was planned before, the fingerprint that it must have again.
    pub(crate) expected: Option<Fingerprint>,
    /// Whether its error is only the reason why a set write passes over its item.
    pub(crate) is_skipped: bool,
    /// Whether its item is known to be as it should be, so that nothing is read for it.
    pub(crate) is_unchanged: bool,
}

impl NamedIntent {
    pub fn new(tool: impl Into<String>, intent: Result<Box<dyn Intent>>) -> Self {
        Self {
            tool: tool.into(),
            intent,
            position: 0,
            label: String::new(),
            reverts: None,
            reverts_change: None,
            expected: None,
            is_skipped: false,
            is_unchanged: false,
        }
    }

    /// For an item that a set write passes over.
    pub fn skipped(label: impl ToString, reason: impl Into<String>) -> Self {
        Self { is_skipped: true, ..Self::new("", Err(Problem::conflict(reason))).about(label) }
    }

    /// For an item that a set write only counts.
    pub fn unchanged() -> Self {
        Self { is_unchanged: true, ..Self::skipped("", "") }
    }

    pub fn about(self, label: impl ToString) -> Self {
        Self { label: label.to_string(), ..self }
    }

    pub(crate) fn error(&self, problem: &Problem) -> ItemError {
        let own = self.expected.is_some().then_some(self.position);
        ItemError::new(&self.label, own.or(self.reverts), problem)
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
    /// What it will most likely need, where that is known without asking its intents.
    pub(crate) claims: Option<Claims>,
    pub(crate) stage: Stage,
}

/// Why a batch is planned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// It has just been asked for.
    New,
    /// It is to be stored for an approval.
    Proposal,
    /// It has been approved, and is refused as a whole if any step is.
    Approval,
    /// It is the next page of a set write, whose plan has been checked.
    Page,
}

/// The change that a batch undoes.
pub(crate) struct Undoing {
    pub change_id: String,
    pub skipped: Vec<Skipped>,
    /// Keeps that change as it is.
    pub _lock: Lock,
}

impl Batch {
    /// The steps that one tool is made of.
    pub fn whole(mut intents: Vec<NamedIntent>) -> Self {
        (0..).zip(&mut intents).for_each(|(position, named)| named.position = position);
        Self::again(intents, None, Stage::New)
    }

    /// Steps that the caller gave one by one.
    pub fn listed(intents: Vec<NamedIntent>, atomic: bool) -> Self {
        Self { atomic, is_listed: true, ..Self::whole(intents) }
    }

    /// Steps that have their positions already, in the order of those.
    pub(crate) fn again(intents: Vec<NamedIntent>, claims: Option<Claims>, stage: Stage) -> Self {
        Self {
            intents,
            atomic: stage != Stage::Page,
            is_listed: false,
            undoing: None,
            claims,
            stage,
        }
    }

    pub(crate) fn intent(&self, position: u32) -> Option<&NamedIntent> {
        self.intents.get(self.intents.binary_search_by_key(&position, |it| it.position).ok()?)
    }

    pub(crate) fn blame(&self, position: u32, problem: Problem) -> Problem {
        let Some(named) = self.intent(position).filter(|_| self.is_listed) else {
            return problem;
        };
        Problem {
            step: Some(position),
            ..problem.at(format_args!("steps[{position}] ({:.60})", named.tool))
        }
    }

    /// Whether one refused step stops all.
    pub(crate) fn is_refused_whole(&self) -> bool {
        self.atomic || self.stage == Stage::Approval
    }

    /// What the plan will most likely need.
    pub(crate) async fn likely_claims(&self, actor: &Actor) -> Claims {
        if let Some(claims) = &self.claims {
            return claims.clone();
        }
        let view = View::new(actor, self.intents.len());
        let intents = self.intents.iter().filter_map(|named| named.intent.as_ref().ok());
        let hints: Vec<_> = intents.flat_map(|intent| intent.locks()).collect();
        let claims = join_all(hints.iter().map(|hint| hint.claims(&view))).await;
        claims.into_iter().flatten().flatten().collect()
    }
}
