//! Makes a write safe to retry: one key, one write, one result.

use cms_client::{Blob, Digest, Select};
use rmcp::model::JsonObject;

use crate::{
    Caller, Problem, Result,
    call::fault,
    changes::{
        entry::{self, Entry, stored},
        reversing::recovery,
        running::record::outcome_unknown,
    },
    journal::{Claim, Lock, ReceiptRow, Status},
    shapes::{BatchResult, StepResult},
};

/// Tells one call's arguments from another's.
#[derive(Clone)]
pub struct Fingerprint {
    sha256: String,
    may_hold_password: bool,
}

impl Fingerprint {
    /// `None` for a call with no key.
    pub fn of(tool: &str, arguments: &JsonObject, bytes: Option<&Blob>) -> Option<Self> {
        arguments.get("idempotencyKey")?;
        let mut arguments = arguments.clone();
        arguments.remove("dryRun");
        let text = crate::to_json(&(tool, arguments, bytes.map(Blob::digest)));
        let may_hold_password = text.contains("\"password\"") || text.contains("\\\"password\\\"");
        Some(Self { sha256: Digest::of(text.as_bytes()).sha256, may_hold_password })
    }

    /// The form for the journal, where a quick hash would let a password be guessed.
    async fn for_storing(self, salt: String) -> Result<String> {
        if !self.may_hold_password {
            return Ok(self.sha256);
        }
        let stretch = move || {
            let mut hash = [0; 32];
            let hasher = argon2::Argon2::default();
            hasher.hash_password_into(self.sha256.as_bytes(), salt.as_bytes(), &mut hash).ok()?;
            Some(Digest::of(&hash).sha256)
        };
        tokio::task::spawn_blocking(stretch).await.ok().flatten().ok_or_else(fault)
    }
}

pub enum Attempt {
    /// While the lock is held, others with this key wait.
    First(Lock, ReceiptRow),
    Repeat(BatchResult),
}

pub async fn attempt(caller: &Caller, key: &str, fingerprint: Fingerprint) -> Result<Attempt> {
    let key = crate::to_json(&(caller.scope().repository(), caller.name(), key));
    let key = Digest::of(key.as_bytes()).sha256;
    let fingerprint = fingerprint.for_storing(key.clone()).await?;
    let lock = caller.lock(&[Claim::named("key", &key)]).await?;
    let journal = caller.bridge.journal().await?;

    let mut receipt = journal.receipt(&key).await?;
    let mut first = None;
    if let Some(unanswered) = receipt.as_ref().filter(|receipt| receipt.result.is_empty()) {
        first = recovery::settled(caller, &unanswered.change_id).await?;
        // A change that was rolled back gives its key up.
        let is_rolled_back =
            first.as_ref().is_some_and(|first| first.change.status == Status::RolledBack);
        receipt = journal.receipt(&key).await?.filter(|_| !is_rolled_back);
    }
    let Some(receipt) = receipt else {
        let receipt =
            ReceiptRow { key, change_id: String::new(), fingerprint, result: String::new() };
        return Ok(Attempt::First(lock, receipt));
    };
    if receipt.fingerprint != fingerprint {
        return Err(Problem::conflict(
            "This idempotencyKey was used for a call with other arguments. Use a new key for each \
             new write, and the same arguments for a retry.",
        ));
    }
    let entries = entry::load(journal, &receipt.change_id).await?;
    // The roots may be narrower now than they were.
    for entry in entries.iter().filter(|entry| !entry.summary.is_identity) {
        caller.scope().admit(entry.path())?;
    }
    if !receipt.result.is_empty() {
        // Counted again, since older releases stored no count of failed steps.
        let first: BatchResult = stored(&receipt.result)?;
        return Ok(Attempt::Repeat(BatchResult::new(first.results, false)));
    }
    let steps = match &first {
        Some(record) if record.header.atomic && record.change.status == Status::Unknown => {
            return Err(Problem { change_id: Some(receipt.change_id), ..outcome_unknown() });
        }
        Some(record) if record.header.atomic && record.change.status == Status::Partial => {
            return Err(
                record.failure(0, Problem::cms_error("The first call with this key failed."))
            );
        }
        Some(record) => record.header.steps,
        None => entries.len() as u32,
    };
    rebuild(caller, &receipt.change_id, &entries, steps).await.map(Attempt::Repeat)
}

/// The result of a change whose own was never stored, or was forgotten with a destroyed item.
async fn rebuild(
    caller: &Caller,
    change_id: &str,
    entries: &[Entry],
    steps: u32,
) -> Result<BatchResult> {
    let (scope, schema) = (caller.scope(), caller.scope().schema().await?);
    let mut results = Vec::new();
    for position in 0..steps {
        let result = match entries.iter().find(|entry| entry.position == position) {
            Some(entry) if entry.summary.is_complete => {
                let then = &entry.summary.item;
                let now = scope.get(&then.id.into(), &Select::Content, None).await.ok();
                let item =
                    now.filter(|now| now.revision == then.revision).unwrap_or_else(|| then.clone());
                Ok(entry.result(item, change_id, &schema, scope))
            }
            Some(entry) if entry.has(crate::changes::entry::Fate::Lost) => Err(outcome_unknown()),
            _ => {
                Err(Problem::cms_error("This step was not applied. Send it again, with a new key."))
            }
        };
        results.push(StepResult::from(result));
    }
    Ok(BatchResult::new(results, false))
}
