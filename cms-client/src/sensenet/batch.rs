//! sensenet's actions for moving or copying a single item answer with success and do nothing. Its
//! batch actions do the work, but answer with success too when they fail.

use serde::Deserialize;
use serde_json::json;

use super::{
    Sensenet,
    http::{Answer, Failure, Resource, outcome_unknown, parse_written},
};
use crate::{Id, RepoPath, Result};

/// About as many items as sensenet copies within the usual time-out, on a slow day.
const COPIES_IN_USUAL_TIME: usize = 250;

#[derive(Deserialize)]
struct Outcome {
    results: Vec<Placed>,
    errors: Vec<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Placed {
    id: Id,
    path: RepoPath,
}

impl Sensenet {
    pub(super) async fn move_item(&self, item: Id, target: &RepoPath) -> Result<()> {
        self.batch(Resource::root().member("MoveBatch"), &[item], target).await.map(drop)
    }

    /// Gives the id of the first copy. `count` is the number of items with all below them.
    pub(super) async fn copy_items(
        &self,
        items: &[Id],
        count: usize,
        target: &RepoPath,
    ) -> Result<Id> {
        let mut action = Resource::root().member("CopyBatch");
        action.time_factor += (count / COPIES_IN_USUAL_TIME) as u32;
        self.batch(action, items, target).await
    }

    async fn batch(&self, mut action: Resource, items: &[Id], target: &RepoPath) -> Result<Id> {
        action.subject = target.into();
        let reply = self.api.post(&action, json!({"targetPath": target, "paths": items})).await?;
        let Outcome { results, errors } = parse_written::<Answer<Outcome>>(&reply)?.d;
        results.iter().for_each(|placed| self.shared.recent.note(placed.id, &placed.path));
        if let Some(failure) = errors.first() {
            return Err(failure.explain(&items[0].into()));
        }
        results.first().map(|placed| placed.id).ok_or_else(outcome_unknown)
    }
}
