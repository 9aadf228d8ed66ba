//! Brings the rows that an earlier format stored to the present one.

use super::{ChangeRow, Job, Journal, StepFilter, StepRow, Transaction, rows::CHANGE_COLUMNS, sql};
use crate::problem::Result;

/// Rewrites the rows of one change of format 1. It is also given the rows of the change that this
/// one undid, which are converted already. A write that changed nothing has steps but no change.
pub type Converter = fn(Option<&ChangeRow>, &mut [StepRow], &[StepRow]) -> Result<()>;

impl Journal {
    /// Converts what format 1 stored, oldest first and a change at a time, so that it can be
    /// interrupted. Other processes may be doing the same.
    pub(super) async fn convert_steps(&self, convert: Converter) -> Result<()> {
        const NEXT: &str =
            "SELECT change_id, repository FROM steps WHERE diff IS NULL ORDER BY 1 LIMIT 1";
        while let Some(next) = self.read(sql!(NEXT)).await?.pop() {
            let (id, heads) = (next.string(0)?, StepFilter::default());
            let mut steps =
                self.steps(&id, &StepFilter { with_values: true, ..heads.clone() }).await?;
            let select = format!("SELECT {CHANGE_COLUMNS} FROM changes WHERE id = $1");
            let change = self.read(sql!(select, &id)).await?.first().map(ChangeRow::read);
            let change = change.transpose()?;
            if steps.iter().any(|step| !step.diff.is_empty()) {
                continue;
            }
            let undone = change.as_ref().and_then(|change| change.header.undoes.as_deref());
            convert(change.as_ref(), &mut steps, &self.steps(undone.unwrap_or(""), &heads).await?)?;
            let mut transaction = Transaction::default();
            for step in steps {
                transaction.put_step_of(&id, next.text(1)?, step);
            }
            let guard = "UPDATE steps SET diff = '' WHERE change_id = $1 AND diff IS NULL";
            let job = Job { guard: Some(sql!(guard, &id)), ..Job::lazy(transaction.statements) };
            self.0.writer.run(job).await?;
        }
        Ok(())
    }
}
