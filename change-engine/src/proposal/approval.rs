//! Applies a proposal: exactly the plan that was shown, once, as its author with today's rights.

use std::{sync::Arc, time::Duration};

use cms_client::{Locator, RepoPath};
use futures::{StreamExt, TryStreamExt, stream};

use super::{decision::Decider, dependence::LeftOut};
use crate::{
    actor::Actor,
    boxed,
    counts::Counts,
    history::check_sees_all,
    journal::{
        ChangeRow, Decision, Journal, Lock, Outcome, RemarkKind, Status, StepFilter, Transaction,
    },
    plan::{Batch, NAMED_REFUSALS, Stage, Toolbox, intents_of},
    problem::{Code, Found, ItemError, Problem, Result},
    run::{Change, Progress, RUN_ERRORS, STEPS_IN_A_PAGE},
    set::{Set, Walk, await_set, start},
    shapes::BatchResult,
    step::{Queue, Step},
    view::Lookahead,
    work::Written,
};

/// A refusal names no more steps than fit in the `without` of the next request.
const MOST_REFUSED_STEPS: usize = 50_000;

pub struct Approval {
    /// The hash of the plan that the approver has seen.
    pub plan_hash: String,
    /// The positions of the steps to leave out.
    pub without: Vec<u32>,
    pub decider: Decider,
    pub toolbox: Arc<dyn Toolbox>,
    /// How long a set write is waited for. With none, to its end.
    pub wait: Option<Duration>,
    pub progress: Option<Progress>,
}

impl Actor {
    /// Gives the result that the write would have had if it had not been proposed.
    #[boxed]
    pub async fn approve(&self, change_id: &str, mut approval: Approval) -> Result<Written> {
        let (mut change, lock) = self.open_proposal(change_id, approval.decider).await?;
        let hash = change.header.plan.hash.as_deref().unwrap_or_default();
        if !hash.eq_ignore_ascii_case(approval.plan_hash.trim()) {
            return Err(Problem::stale_revision(
                "planHash is not that of this proposal, so nothing was written. Look at the proposal \
                 again, and send its planHash.",
            ));
        }
        let as_author = |problem: Problem| {
            Problem::forbidden(format!(
                "{} can no longer make this change. {problem}",
                change.shown_caller()
            ))
        };
        let gone = || {
            Problem::forbidden(format!("The {} is not in the bridge's settings.", change.origin()))
        };
        let author = self.engine.author_of(&change).ok_or_else(gone).map_err(as_author)?;
        approval.toolbox.may_use(&author, &change.header.tool).map_err(as_author)?;

        approval.without.sort_unstable();
        approval.without.dedup();
        let left_out = left_out_steps(self.journal().await?, &change, &approval.without).await?;
        let lookahead = self.check_kept_steps(&change, &left_out).await?;
        change.status = Status::Pending;
        change.header.decision = Some(Decision { by: self.shown_name(), comment: None });
        if !change.is_set() {
            let id = change.id.clone();
            let result = match apply_batch(&author, change, left_out, &approval).await {
                Ok(result) => result,
                Err(problem) => return Err(self.explain_refusal(&author, problem).await),
            };
            // The change stands, so a failure here only leaves a retry with the proposal's result.
            let _ = keep_for_retries(self.journal().await?, &id, result.clone(), &lock).await;
            return Ok(Written::Batch(result));
        }
        if let Err(problem) = check_set(&author, &change, lookahead, &approval).await {
            return Err(self.explain_refusal(&author, problem).await);
        }
        release_set(&author, &mut change, &left_out, lock).await?;
        let Approval { toolbox, wait, progress, .. } = &approval;
        start(self, &change, toolbox, None);
        await_set(self, &change.id, toolbox, *wait, progress.as_ref()).await.map(Written::Set)
    }

    /// To an author who has lost the right to see an item, it is not found, as if it were gone.
    async fn explain_refusal(&self, author: &Actor, mut problem: Problem) -> Problem {
        let first = problem.items.as_ref().and_then(|refusals| refusals.errors.first());
        if let Some(path) = first.filter(|it| it.code == Code::NotFound).map(|it| &it.path) {
            let item = Locator::from(RepoPath::stored(path));
            if self.scope().locate(&item).await.is_ok()
                && matches!(author.scope().locate(&item).await.in_reach(), Ok(None))
            {
                problem.detail = format!("{path} is no longer within its roots or its rights.");
                problem.code = Code::Forbidden;
            }
        }
        as_stale(problem)
    }

    /// Refuses if the actor cannot see a step that is to run, or if one depends on a step that is
    /// left out. Gives what the steps depend on.
    async fn check_kept_steps(&self, change: &ChangeRow, left_out: &[Step]) -> Result<Lookahead> {
        let without: Vec<_> = left_out.iter().map(|step| step.position).collect();
        let (left_out, mut lookahead, mut count) =
            (LeftOut::new(left_out), Lookahead::default(), 0);
        let mut pages = kept_steps(self, change, &without).await?.boxed();
        while let Some(page) = pages.try_next().await? {
            check_sees_all(self, change, &page).await?;
            for step in &page {
                left_out.check(step)?;
                step.look_ahead(&mut lookahead, count);
                count += 1;
            }
        }
        if count == 0 {
            return Err(Problem::invalid_arguments(
                "without leaves no step to apply. Reject the proposal.",
            ));
        }
        Ok(lookahead)
    }
}

async fn left_out_steps(
    journal: &Journal,
    change: &ChangeRow,
    without: &[u32],
) -> Result<Vec<Step>> {
    if let Some(position) = without.last().filter(|last| **last >= change.header.steps) {
        return Err(Problem::invalid_arguments(format!(
            "The proposal has no step {position}. Its {} steps are counted from 0.",
            change.header.steps
        )));
    }
    let (outcomes, positions) = (&[Outcome::Waiting], Some(without));
    let filter = StepFilter { outcomes, positions, with_values: true, ..StepFilter::default() };
    let mut steps = Step::load(journal, &change.id, filter).await?;
    steps.iter_mut().for_each(|step| step.head.queue = Some(Queue::LeftOut));
    Ok(steps)
}

/// The waiting steps of `change` but those at the sorted positions `without`, a page at a time.
async fn kept_steps(
    actor: &Actor,
    change: &ChangeRow,
    without: &[u32],
) -> Result<impl futures::Stream<Item = Result<Vec<Step>>> + Send + use<>> {
    let limit = Some(change.header.set.as_ref().map_or(STEPS_IN_A_PAGE, |set| set.page));
    let shared = Arc::new((actor.journal().await?.clone(), change.id.clone(), without.to_vec()));
    Ok(stream::try_unfold(0, move |from| {
        let shared = Arc::clone(&shared);
        async move {
            let ((journal, id, without), outcomes) = (&*shared, &[Outcome::Waiting]);
            let filter =
                StepFilter { outcomes, from, limit, with_values: true, ..StepFilter::default() };
            let mut steps = Step::load(journal, id, filter).await?;
            let next = steps.last().map(|last| last.position + 1);
            steps.retain(|step| without.binary_search(&step.position).is_err());
            Ok(next.map(|next| (steps, next)))
        }
    }))
}

async fn apply_batch(
    author: &Actor,
    row: ChangeRow,
    left_out: Vec<Step>,
    approval: &Approval,
) -> Result<BatchResult> {
    let journal = author.journal().await?;
    let all = StepFilter { with_values: true, ..StepFilter::default() };
    let proposed = Step::load(journal, &row.id, all).await?;
    let is_kept = |step: &&Step| {
        step.outcome(false) == Outcome::Waiting
            && approval.without.binary_search(&step.position).is_err()
    };
    let kept: Vec<_> = proposed.iter().filter(is_kept).cloned().collect();
    let intents = intents_of(&kept, &row, author, &*approval.toolbox).await?;
    let claims = kept.iter().flat_map(|step| Vec::from(step.claims())).collect();
    let batch =
        Batch { atomic: row.header.atomic, ..Batch::again(intents, Some(claims), Stage::Approval) };
    let (lock, mut plan) = author.lock_and_plan(&batch).await?;

    let refused: Vec<(u32, ItemError)> =
        journal.remarks(&row.id, RemarkKind::Error, RUN_ERRORS, row.header.steps).await?;
    let refusal =
        |(number, it): (u32, ItemError)| (number - RUN_ERRORS, Problem::new(it.code, it.detail));
    plan.refusals.extend(refused.into_iter().map(refusal));
    let positions_left_out: Vec<_> = left_out.iter().map(|step| step.position).collect();
    let mut change = Change::with_steps(author, lock, row, proposed.clone()).await?;
    left_out.into_iter().for_each(|step| change.put(step));
    change.proposal = Some(proposed);
    let BatchResult { mut results, review, .. } =
        author.carry_out(change, &batch, plan, approval.progress.as_ref()).await?;
    for position in positions_left_out {
        let left_out = Err(Problem::conflict("The approver left this step out."));
        *results.get_mut(position as usize).ok_or_else(Problem::fault)? = left_out.into();
    }
    Ok(BatchResult { review, ..BatchResult::new(results, false) })
}

/// Has a retry under the proposal's idempotency key get what was written, and not the preview.
async fn keep_for_retries(
    journal: &Journal,
    change_id: &str,
    mut result: BatchResult,
    lock: &Lock,
) -> Result<()> {
    result.review.status = Some(Status::Applied);
    let mut transaction = Transaction::default();
    transaction.replace_result(change_id, &crate::to_json(&result));
    journal.commit_lazily(transaction, lock).await
}

/// Plans all of a proposed set write again, and refuses it if any step comes out otherwise.
async fn check_set(
    author: &Actor,
    change: &ChangeRow,
    lookahead: Lookahead,
    approval: &Approval,
) -> Result<()> {
    let shared = Arc::new((author.clone(), change.clone(), Arc::clone(&approval.toolbox)));
    let intents = kept_steps(author, change, &approval.without).await?.and_then(move |steps| {
        let shared = Arc::clone(&shared);
        async move { intents_of(&steps, &shared.1, &shared.0, &*shared.2).await }
    });
    let intents = intents.map_ok(|page| stream::iter(page).map(Ok)).try_flatten();
    let page = change.header.set.as_ref().map_or(1, |set| set.page);
    let mut walk = Walk::new(author, Set::new(intents, lookahead, page));
    let (mut counts, mut errors, mut steps) = (Counts::default(), Vec::new(), Vec::new());
    loop {
        let page = walk.next_page().await?;
        if page.is_empty() {
            break;
        }
        for (named, planned) in page {
            counts.matched += 1;
            let Err(problem) = planned else { continue };
            counts.failed += 1;
            steps.extend((steps.len() < MOST_REFUSED_STEPS).then_some(named.position));
            errors.extend((errors.len() < NAMED_REFUSALS).then(|| named.error(&problem)));
        }
    }
    counts.changed = counts.matched - counts.failed;
    match errors.first() {
        Some(first) => {
            Err(Problem::new(first.code, &first.detail).listing(counts, errors).at_steps(steps))
        }
        None => Ok(()),
    }
}

/// Makes a proposed set write a pending one, which any process carries on with.
async fn release_set(
    author: &Actor,
    change: &mut ChangeRow,
    left_out: &[Step],
    lock: Lock,
) -> Result<()> {
    let user = author.cms().user().await?;
    if let Some(set) = &mut change.header.set {
        (set.role, set.user, set.command) = (author.role(), user, None);
    }
    let mut transaction = Transaction::default();
    left_out.iter().for_each(|step| transaction.put_step(change, step.to_row(false)));
    transaction.set_header(change);
    transaction.set_status(&change.id, Status::Pending);
    author.journal().await?.commit(transaction, &lock).await
}

/// Words the refusal of steps that no longer plan as they were proposed.
fn as_stale(problem: Problem) -> Problem {
    let Some(refusals) = &problem.items else { return problem };
    let steps: Vec<_> = refusals.errors.iter().filter_map(|error| error.step).collect();
    let (failed, first) = (refusals.counts.failed, &problem.detail);
    let more = if failed > steps.len() as u64 { " and the others in refusedSteps" } else { "" };
    let (code, cause) = match problem.code {
        Code::Forbidden => (Code::Forbidden, "Its author may no longer make all of the change"),
        _ => (Code::StaleRevision, "What the proposal replaces has changed since it was made"),
    };
    let advice = match refusals.counts.changed {
        0 => "Reject it, and have it proposed again".to_owned(),
        _ => format!("Leave the steps {steps:?}{more} out with without, or reject it"),
    };
    let detail = format!("{cause}, so nothing was written. {advice}. The first: {first}");
    Problem { items: problem.items.clone(), ..Problem::new(code, detail) }
}
