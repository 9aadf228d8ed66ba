//! Makes a write safe to retry: one key, one write, one result.

use cms_client::{Blob, Digest, Select};
use serde_json::{Map, Value};

use super::{change::Change, recovery::settled};
use crate::{
    actor::Actor,
    journal::{Claim, Claims, Lock, ReceiptRow, Status},
    memory::blocking,
    problem::{Code, Problem, Result},
    shapes::{BatchResult, StepResult},
    step::{OpState, Step, stored},
};

/// A caller's key, with what tells the arguments of its call from others.
#[derive(Clone)]
pub struct IdempotencyKey {
    key: String,
    sha256: String,
    may_hold_password: bool,
}

pub enum Attempt {
    /// While the lock is held, others with this key wait.
    First(Lock, ReceiptRow),
    /// With the change, where its outcome had to be looked into.
    Repeat(ReceiptRow, Option<Box<Change>>),
}

/// All of a call that bears on what it writes.
fn call_text(tool: &str, arguments: &Map<String, Value>, bytes: Option<&Blob>) -> String {
    let bears = |name: &str| !["dryRun", "waitSeconds"].contains(&name);
    let arguments: std::collections::BTreeMap<_, _> =
        arguments.iter().filter(|(name, _)| bears(name)).collect();
    crate::to_json(&(tool, arguments, bytes.map(Blob::digest)))
}

/// What tells a command that is run again from other commands.
pub fn command_of(tool: &str, arguments: &Map<String, Value>) -> String {
    Digest::of(call_text(tool, arguments, None).as_bytes()).sha256
}

impl IdempotencyKey {
    /// `None` for a call with no key.
    pub fn of(tool: &str, arguments: &Map<String, Value>, bytes: Option<&Blob>) -> Option<Self> {
        let key = arguments.get("idempotencyKey")?.as_str()?.to_owned();
        let text = call_text(tool, arguments, bytes);
        let may_hold_password = text.contains("\"password\"") || text.contains("\\\"password\\\"");
        Some(Self { key, sha256: Digest::of(text.as_bytes()).sha256, may_hold_password })
    }

    /// The form for the journal, where a quick hash would let a password be guessed.
    async fn fingerprint(&self, salt: String) -> Result<String> {
        let sha256 = self.sha256.clone();
        if !self.may_hold_password {
            return Ok(sha256);
        }
        let stretch = move || {
            let mut hash = [0; 32];
            argon2::Argon2::default()
                .hash_password_into(sha256.as_bytes(), salt.as_bytes(), &mut hash)
                .ok()?;
            Some(Digest::of(&hash).sha256)
        };
        blocking(stretch).await?.ok_or_else(Problem::fault)
    }

    pub(crate) async fn attempt(&self, actor: &Actor) -> Result<Attempt> {
        let key = crate::to_json(&(actor.scope().repository(), actor.name(), &self.key));
        let key = Digest::of(key.as_bytes()).sha256;
        let fingerprint = self.fingerprint(key.clone()).await?;
        let lock = actor.lock(&Claims::from_iter([Claim::named("key", &key)])).await?;
        let journal = actor.journal().await?;

        let (mut receipt, mut first) = (journal.receipt(&key).await?, None);
        let is_open = |it: &&ReceiptRow| {
            it.result.is_empty() || it.result.contains(Code::OutcomeUnknown.as_str())
        };
        if let Some(open) = receipt.as_ref().filter(is_open) {
            first = settled(actor, &open.change_id).await?;
            // A change that was rolled back gives its key up.
            let is_rolled_back =
                first.as_ref().is_some_and(|it| it.row.status == Status::RolledBack);
            receipt = journal.receipt(&key).await?.filter(|_| !is_rolled_back);
        }
        let Some(receipt) = receipt else {
            let (change_id, result) = Default::default();
            return Ok(Attempt::First(lock, ReceiptRow { key, change_id, fingerprint, result }));
        };
        if receipt.fingerprint != fingerprint {
            return Err(Problem::conflict(
                "This idempotencyKey was used for a call with other arguments. Use a new key for \
                 each new write, and the same arguments for a retry.",
            ));
        }
        Ok(Attempt::Repeat(receipt, first.map(Box::new)))
    }
}

/// The first result. What was never stored of it, was forgotten with a destroyed item, or was not
/// known at the time, is made anew from the steps.
pub async fn repeat(
    actor: &Actor,
    receipt: &ReceiptRow,
    change: Option<&Change>,
) -> Result<BatchResult> {
    let steps: Vec<Step> = match change {
        Some(change) => change.given_steps().cloned().collect(),
        None => Step::load(actor.journal().await?, &receipt.change_id, Default::default()).await?,
    };
    // The roots may be narrower now than they were.
    for step in steps.iter().filter(|step| !step.head.is_identity) {
        actor.scope().admit(step.path())?;
    }
    let was_applied =
        |step: &Step| !step.has_state(|state| !matches!(state, OpState::Applied | OpState::Undone));
    let cause = || {
        Problem::cms_error(
            "The first call with this key did not end as planned, and is not sent again.",
        )
    };
    if let Some(change) = change.filter(|it| it.row.header.atomic && !steps.iter().all(was_applied))
    {
        return Err(change.failure(cause(), None));
    }
    let first: Option<BatchResult> =
        Some(&receipt.result).filter(|it| !it.is_empty()).map(|it| stored(it)).transpose()?;
    let (known, skipped, review) =
        first.map(|first| (first.results, first.skipped, first.review)).unwrap_or_default();
    let count =
        change.map_or(known.len().max(steps.len()), |change| change.row.header.steps as usize);
    let (scope, mut known, mut results) = (actor.scope(), known.into_iter(), Vec::new());
    for position in 0..count as u32 {
        let is_settled = |it: &StepResult| !matches!(it, StepResult::Failed(it) if it.error.code == Code::OutcomeUnknown);
        if let Some(result) = known.next().filter(is_settled) {
            results.push(result);
            continue;
        }
        results.push(StepResult::from(match steps.iter().find(|step| step.position == position) {
            Some(step) if was_applied(step) => {
                let (mut step, schema) = (step.clone(), scope.schema().await?);
                let now = scope.get(&step.head.item.id.into(), &Select::Content, None).await.ok();
                step.head.item = now
                    .filter(|now| now.revision == step.head.item.revision)
                    .unwrap_or(step.head.item);
                Ok(step.result(step.head.item.state, Some(&receipt.change_id), actor, &schema))
            }
            _ => Err(change.map_or_else(cause, |change| change.failure(cause(), Some(position)))),
        }));
    }
    Ok(BatchResult { skipped, review, ..BatchResult::new(results, false) })
}
