//! Takes back what a change that cannot be finished has done. The inverse steps are added to the
//! change itself, so they are journalled, and traced after a crash, like any other.

use std::{collections::HashSet, time::Instant};

use super::{
    change::{Change, retry_at},
    execution::Execution,
};
use crate::{
    journal::Status,
    ops::Purpose,
    plan::{Strictness, inverses, plan_steps},
    problem::{Code, Problem, Standing},
    step::{OpState, Step},
    view::View,
};

impl Change {
    /// Takes back all steps of an atomic change that is not whole, or else those that are not whole
    /// themselves. A step that cannot be taken back stays, and the others are still tried.
    pub async fn roll_back(&mut self, purpose: Purpose) {
        let takes_all = self.takes_all_back();
        // A rollback's request with no answer is not sent again while it may arrive.
        let awaited = self
            .steps()
            .filter(|it| self.is_rollback(it.position) && it.has_state(OpState::may_arrive));
        let mut given_up: HashSet<u32> = awaited.filter_map(|step| step.head.reverts).collect();
        while !self.is_cut_off {
            let is_unwanted = |it: &&Step| {
                it.stands() && (takes_all || !it.is_whole()) && !given_up.contains(&it.position)
            };
            let unwanted: Vec<_> = self.given_steps().filter(is_unwanted).cloned().collect();
            if unwanted.is_empty() {
                return;
            }
            for (position, problem) in self.take_back(unwanted, purpose).await {
                tracing::warn!(change = self.row.id, code = problem.code.as_str(), "a step stands");
                self.is_cut_off |=
                    matches!(problem.code, Code::CmsUnavailable | Code::JournalUnavailable);
                given_up.insert(position);
            }
        }
    }

    pub(super) fn takes_all_back(&self) -> bool {
        let has_begun = self.steps().any(|step| self.is_rollback(step.position));
        self.row.header.atomic && (has_begun || self.status() != Status::Applied)
    }

    /// Gives the positions of the steps that it failed on. It stops sending at the first of those,
    /// since the rest was planned on its success.
    async fn take_back(&mut self, steps: Vec<Step>, purpose: Purpose) -> Vec<(u32, Problem)> {
        let (read_at, view) = (Instant::now(), View::unrestricted(&self.actor, steps.len()));
        let intents = inverses(&self.row.id, steps, self.steps(), purpose);
        let first = match self.free_position().await {
            Ok(first) => first,
            Err(problem) => {
                return intents
                    .iter()
                    .filter_map(|it| Some((it.reverts?, problem.clone())))
                    .collect();
            }
        };
        let (mut refused, mut positions) = (Vec::new(), Vec::new());
        for (intent, planned) in
            intents.iter().zip(plan_steps(&view, &intents, Strictness::LENIENT).await)
        {
            let Some(reverted) = intent.reverts else { continue };
            match planned {
                Ok(planned) if planned.step.ops.is_empty() => self.mark_rolled_back(reverted, None),
                Ok(planned) => {
                    let position = first + positions.len() as u32;
                    positions.push(position);
                    self.put(planned.at(position).step);
                }
                Err(problem) => refused.push((reverted, problem)),
            }
        }
        let failures = Execution::new(self, true, None).run(&positions, read_at).await;
        let failed = failures
            .into_iter()
            .filter_map(|(at, problem)| Some((self.step(at).head.reverts?, problem)));
        refused.into_iter().chain(failed).collect()
    }

    /// What to tell the caller of a change that failed for `cause`, or with `position`, of one step.
    pub fn failure(&self, cause: Problem, position: Option<u32>) -> Problem {
        let given = |step: &Step| {
            step.head.reverts.filter(|_| self.is_rollback(step.position)).unwrap_or(step.position)
        };
        let steps =
            self.steps().filter(|step| position.is_none_or(|position| given(step) == position));
        let name = |step: &Step| Standing {
            step: given(step),
            tool: step.head.tool.clone(),
            path: step.path().to_string(),
        };
        let standing: Box<[_]> = steps
            .clone()
            .filter(|it| it.stands() && !self.is_rollback(it.position))
            .map(name)
            .collect();
        let unknown: Box<[_]> = steps.clone().filter(|step| step.is_in_doubt()).map(name).collect();
        let unanswered = steps.clone().filter(|step| step.has_state(OpState::may_arrive));
        let until = unanswered.filter_map(|step| Some(retry_at(step.head.sent?.until))).max();
        let problem = if !standing.is_empty() {
            let advice = match self.is_cut_off || until.is_some() {
                true => "The bridge goes on once the CMS and the journal answer; see list_changes",
                false => {
                    "Someone has changed them since, or the CMS refused. undo_change can try again"
                }
            };
            Problem::partially_applied(format!(
                "{} The rollback could not finish. Steps that stand: {} ({}). {advice}.",
                cause.detail,
                standing.len(),
                list(&standing)
            ))
        } else if !unknown.is_empty() {
            // The steps of an undo bear the tools' names of those that they take back.
            let write = if self.row.header.undoes.is_some() { "undo" } else { "write" };
            Problem::outcome_unknown(match &until {
                Some(until) => format!(
                    "The {write} was sent ({}), but the CMS's answer was lost and reading does not \
                     show it applied. It may still arrive until {until}. Until it does, other writes \
                     to what it touches are refused, and a retry with the same idempotencyKey only \
                     looks again.",
                    list(&unknown)
                ),
                None => format!(
                    "The {write} was sent ({}), but the CMS does not show whether it was applied, so \
                     nothing there was taken back. Read the item before you repeat it with a new key.",
                    list(&unknown)
                ),
            })
        } else if cause.code == Code::OutcomeUnknown {
            Problem::cms_error(
                "An answer of the CMS was lost, so the write was taken back. Send it again.",
            )
        } else if position.is_none() && self.row.header.steps > 1 && self.has_sent() {
            Problem {
                detail: format!("{} The other steps were taken back.", cause.detail),
                ..cause.clone()
            }
        } else {
            cause.clone()
        };
        let disabled = steps.filter(|step| {
            step.any_op(|op| op.comes_last) && step.has_state(|it| it == OpState::RolledBack)
        });
        let problem = match disabled.map(name).collect::<Vec<_>>() {
            none if none.is_empty() => problem,
            disabled => Problem {
                detail: format!(
                    "{} Users that were disabled meanwhile may have lost their API keys: {}.",
                    problem.detail,
                    list(&disabled)
                ),
                ..problem
            },
        };
        let is_on_record =
            self.has_sent() && (position.is_none() || self.status() != Status::RolledBack);
        let change_id = is_on_record.then(|| self.row.id.as_str().into());
        Problem {
            standing,
            unknown,
            step: cause.step,
            retry_at: until.or(cause.retry_at),
            change_id,
            ..problem
        }
    }
}

fn list(steps: &[Standing]) -> String {
    steps
        .iter()
        .take(20)
        .map(|one| format!("{} on {}", one.tool, one.path))
        .collect::<Vec<_>>()
        .join(", ")
}
