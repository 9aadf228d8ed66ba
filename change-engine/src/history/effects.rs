//! All of what a change of the actor's own came to, for a command that reports or remembers it.

use cms_client::{Digest, Item, RepoPath};
use futures::future::BoxFuture;

use super::{criteria::no_change, summary::errors_of};
use crate::{
    actor::Actor,
    journal::{ChangeRow, Outcome, Status, StepFilter},
    problem::{ItemError, Result},
    step::Step,
};

const ERRORS_IN_A_PAGE: u32 = 1000;

/// A step that is applied.
pub struct StepEffect<'a> {
    pub position: u32,
    /// As the step left it, without its values.
    pub item: &'a Item,
    pub first_path: &'a RepoPath,
    pub makes_item: bool,
    /// Whether the item was known to be at the revision that the caller had named.
    pub is_pinned: bool,
    pub bytes: Option<&'a Digest>,
}

impl Actor {
    /// Shows `visit` each applied step in order, and gives the change's status from before that.
    pub fn each_effect<'a>(
        &'a self,
        change_id: &'a str,
        visit: &'a mut (dyn FnMut(StepEffect) -> Result<()> + Send),
    ) -> BoxFuture<'a, Result<Status>> {
        Box::pin(async move {
            let change = self.own_change(change_id).await?;
            let mut filter = StepFilter {
                outcomes: &[Outcome::Applied, Outcome::Permanent],
                limit: change.header.set.as_ref().map(|set| set.page),
                with_values: true,
                ..StepFilter::default()
            };
            loop {
                let steps = Step::load(self.journal().await?, change_id, filter.clone()).await?;
                let Some(last) = steps.last() else { return Ok(change.status) };
                filter.from = last.position + 1;
                for Step { position, head, ops, .. } in &steps {
                    visit(StepEffect {
                        position: *position,
                        item: &head.item,
                        first_path: &head.first_path,
                        makes_item: head.makes_item,
                        is_pinned: head.is_pinned,
                        bytes: ops.iter().find_map(|op| op.facts().new_bytes),
                    })?;
                }
            }
        })
    }

    /// Every error of the actor's own change. Those that came up after planning have their `step`.
    #[crate::boxed]
    pub async fn all_errors(&self, change_id: &str) -> Result<Vec<ItemError>> {
        let (change, mut all, mut next) = (self.own_change(change_id).await?, Vec::new(), Some(0));
        while let Some(from) = next {
            let page;
            (page, next) = errors_of(self, &change, from, ERRORS_IN_A_PAGE).await?;
            all.extend(page);
        }
        Ok(all)
    }

    async fn own_change(&self, id: &str) -> Result<ChangeRow> {
        let change = self.journal().await?.change(&self.scope().repository(), id).await?;
        change.filter(|it| it.caller == self.name()).ok_or_else(|| no_change(id))
    }
}
