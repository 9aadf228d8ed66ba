//! Takes back the entries of a change that cannot be finished.

use std::ops::Range;

use crate::{
    Code, Problem, Result, Standing,
    changes::{
        Op, View,
        entry::Fate,
        reversing::reversal::{Purpose, Reversal},
        running::{
            delivery::{Delivery, Trace, deliver, trace},
            record::Record,
        },
    },
    journal::Status,
};

impl Record {
    /// Takes back these entries, newest first. One that cannot be taken back stays,
    /// and the others are still tried, each with its own checks.
    pub async fn roll_back(&mut self, entries: Range<usize>, purpose: Purpose) {
        for index in entries.rev() {
            match self.take_back(index, purpose).await {
                Ok(()) => {}
                Err(problem)
                    if matches!(problem.code, Code::CmsUnavailable | Code::JournalUnavailable) =>
                {
                    self.is_cut_off = true;
                    return;
                }
                Err(problem) => {
                    tracing::warn!(
                        change = self.change.id,
                        code = problem.code.as_str(),
                        "a step stands"
                    );
                }
            }
        }
    }

    async fn take_back(&mut self, index: usize, purpose: Purpose) -> Result<()> {
        if !self.entries[index].has(Fate::Done) {
            return Ok(());
        }
        // Recovery must know which way the change was going. And a process that has lost its lock
        // must find that out before it sends anything.
        self.entry_mut(index).summary.is_reversing = true;
        self.save().await?;
        let entry = &self.entries[index];
        let view = View::without_roots(&self.caller);
        if purpose == Purpose::Recovery
            && entry.ops(Fate::Done).any(|op| op.replacement().is_some())
        {
            // The crash may have come while the old bytes were on their way back.
            view.cms().abandon_upload(entry.path()).await?;
        }
        let reversal = Reversal { change_id: &self.change.id, entry, purpose, view: &view };
        if let Some(plan) = reversal.plan().await? {
            let mut item = plan.subject.item;
            for op in &plan.ops {
                item = match deliver(&self.caller, op, &item).await {
                    Delivery::Applied(now) => *now,
                    Delivery::Refused(problem) => return Err(problem),
                    Delivery::Lost => return Err(Problem::outcome_unknown("")),
                    Delivery::Unreachable => return Err(Problem::cms_unavailable("")),
                };
            }
        }
        let entry = self.entry_mut(index);
        entry.summary.is_complete = false;
        // With the item goes whatever may yet happen to it.
        let removed_item = entry.ops(Fate::Done).any(Op::makes_item);
        for sent in entry.work.ops.iter_mut().filter(|sent| removed_item || sent.fate == Fate::Done)
        {
            sent.fate = Fate::Gone;
        }
        Ok(())
    }

    /// Reads what became of the op of `index` that has had no answer, if there is one. Unless the
    /// CMS must be done with it (`is_over`), its absence proves nothing.
    pub async fn look_again(&mut self, index: usize, is_over: bool) -> Result<()> {
        let entry = &self.entries[index];
        let Some(op) = entry.open_op() else { return Ok(()) };
        // What is there now may be what a rollback put back, or what a later step made.
        let is_disturbed = self.entries.iter().any(|other| {
            let came_after = other.summary.is_reversing || other.position > entry.position;
            came_after && other.position != entry.position && other.overlaps(entry)
        });
        let traced = match is_disturbed || entry.summary.is_reversing {
            true => Trace::Unclear,
            false => trace(&self.caller, op, &entry.summary.item, is_over).await?,
        };
        match traced {
            // A write that came out wrong stays incomplete, which is all that matters here.
            Trace::Applied(now) => drop(self.confirm(index, &now).await),
            Trace::Absent if is_over => self.set_last_fate(index, Fate::Overdue),
            Trace::Unclear if is_over && entry.has(Fate::Sending) => {
                self.set_last_fate(index, Fate::Lost)
            }
            Trace::Absent | Trace::Unclear => {}
        }
        Ok(())
    }

    /// What to tell the caller once the entries from `first` on were rolled back for `cause`.
    pub fn failure(&self, first: usize, cause: Problem) -> Problem {
        let entries = &self.entries[first.min(self.entries.len())..];
        let standing = entries.iter().filter(|entry| entry.stands()).map(|entry| Standing {
            step: entry.position,
            tool: entry.summary.tool.clone(),
            path: entry.path().to_string(),
        });
        let standing: Vec<_> = standing.collect();
        let is_open = entries.iter().any(|entry| entry.has(Fate::Lost));
        let problem = if !standing.is_empty() {
            let list: Vec<_> = standing
                .iter()
                .take(20)
                .map(|one| format!("{} on {}", one.tool, one.path))
                .collect();
            let advice = match self.is_cut_off && self.header.atomic {
                true => {
                    "The bridge settles it once the CMS and the journal answer; see list_changes"
                }
                false => "undo_change can try again",
            };
            let detail = format!(
                "{} The rollback could not finish. Steps that stand: {} ({}). {advice}.",
                cause.detail,
                standing.len(),
                list.join(", ")
            );
            Problem { standing, step: cause.step, ..Problem::partially_applied(detail) }
        } else if cause.code == Code::OutcomeUnknown && !is_open {
            let detail =
                "An answer of the CMS was lost, so the change was taken back. Send it again.";
            Problem { step: cause.step, ..Problem::cms_error(detail) }
        } else if self.header.atomic && self.header.steps > 1 && self.has_sent() {
            let detail = format!("{} The steps before it were taken back.", cause.detail);
            Problem { detail, ..cause }
        } else {
            cause
        };
        let is_on_record =
            self.has_sent() && (self.header.atomic || self.status() != Status::RolledBack);
        Problem { change_id: is_on_record.then(|| self.change.id.clone()), ..problem }
    }
}
