//! A selection: the set of items that one call reads or changes.

use std::collections::HashSet;

use cms_client::{ContentType, Error, Hit, Id, Locator, Query, RepoPath, Scan};

use super::{criteria::Criteria, prelude::*};
use crate::Scope;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Selection {
    #[serde(flatten)]
    criteria: Criteria,
    /// Only these ids or paths.
    #[schemars(length(max = 10_000))]
    ids: Option<Vec<String>>,
    /// Ids or paths to omit, with all below them.
    #[schemars(length(max = 10_000))]
    exclude: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Selected {
    pub id: Id,
    pub path: RepoPath,
}

impl Selection {
    /// The selected items in id order. More than `most` are refused.
    pub async fn items(&self, scope: &Scope, most: usize) -> Result<Vec<Selected>> {
        let mut items = Vec::new();
        let mut keep = |Hit { id, path, .. }| items.push(Selected { id, path });
        self.each(scope, self.query(scope).await?, None, most, &mut keep).await?;
        items.sort_unstable_by_key(|item| item.id);
        items.shrink_to_fit();
        Ok(items)
    }

    pub async fn of_type(&self, scope: &Scope) -> Result<Option<ContentType>> {
        self.criteria.of_type(scope).await
    }

    /// The criteria alone, without `ids` and `exclude`.
    pub async fn query(&self, scope: &Scope) -> Result<Query> {
        match &self.ids {
            // Ignoring the empty list would select all that the other criteria allow.
            Some(ids) if ids.is_empty() => Err(Problem::invalid_arguments(
                "select.ids is empty. Name at least one item, or leave ids out and give under.",
            )),
            None if self.criteria.under.is_none() => Err(Problem::invalid_arguments(
                "select needs under (the id or path of a folder) or ids.",
            )),
            _ => self.criteria.query(scope, self.of_type(scope).await?.as_ref()).await,
        }
    }

    /// Shows `visit` each selected item once, in any order, as [`Scan::fields`] describes.
    pub async fn each(
        &self,
        scope: &Scope,
        query: Query,
        fields: Option<Vec<String>>,
        most: usize,
        visit: &mut (dyn FnMut(Hit) + Send),
    ) -> Result<()> {
        let top = self.criteria.under.as_ref().map(|_| query.within[0].clone());
        let excluded = self.excluded(scope).await?;
        let mut count = 0;
        let mut take = |hit: Hit| {
            if top.as_ref() == Some(&hit.path) || is_within(&hit.path, &excluded) {
                return true;
            }
            count += 1;
            (count <= most).then(|| visit(hit)).is_some()
        };
        let named = match &self.ids {
            Some(ids) => Some(named_items(scope, ids).await?),
            None => None,
        };
        let is_whole = match named {
            Some(hits) if fields.is_none() && query == anywhere(scope) => {
                hits.into_iter().all(take)
            }
            named => {
                let among = named.map(|hits| hits.iter().map(|hit| hit.id).collect());
                // The top item may be a hit too.
                let most = most.checked_add(1).filter(|_| excluded.is_empty());
                scope.scan(&Scan { query, among, fields, most }, &mut take).await?
            }
        };
        if !is_whole {
            return Err(Problem::too_large(format!(
                "The selection has more than {most} items, which is limits.set_items. Narrow it \
                 with under, type or where."
            )));
        }
        // A mistyped path must not look like an empty folder.
        if let Some(top) = top.filter(|_| count == 0) {
            scope.locate(&top.into()).await?;
        }
        Ok(())
    }

    /// The keys of the paths that `exclude` names.
    pub(super) async fn excluded(&self, scope: &Scope) -> Result<HashSet<String>> {
        let found = async {
            scope.locate_all(&locators(self.exclude.as_deref().unwrap_or_default())?).await
        };
        let found = found.await.map_err(|problem| problem.at("select.exclude"))?;
        Ok(found.iter().map(|item| item.path.key()).collect())
    }
}

fn anywhere(scope: &Scope) -> Query {
    Query { within: scope.roots().to_vec(), ..Query::default() }
}

fn locators(input: &[String]) -> Result<Vec<Locator>> {
    input.iter().map(|entry| Ok(entry.parse()?)).collect()
}

/// The items that `ids` names, in id order. Each must be one that the caller can open.
async fn named_items(scope: &Scope, ids: &[String]) -> Result<Vec<Hit>> {
    let read = async {
        let (mut wanted, mut paths) = (Vec::new(), Vec::new());
        for locator in locators(ids)? {
            match locator {
                Locator::Id(id) => wanted.push((id, locator)),
                Locator::Path(_) => paths.push(locator),
            }
        }
        wanted.extend(scope.locate_all(&paths).await?.iter().map(|item| item.id).zip(paths));
        wanted.sort_by_key(|(id, _)| *id);
        wanted.dedup_by_key(|(id, _)| *id);
        let among = Some(wanted.iter().map(|(id, _)| *id).collect());
        let mut hits = Vec::new();
        let mut keep = |hit| {
            hits.push(hit);
            true
        };
        scope.scan(&Scan { query: anywhere(scope), among, ..Scan::default() }, &mut keep).await?;
        hits.sort_unstable_by_key(|hit| hit.id);
        match wanted.iter().find(|(id, _)| hits.binary_search_by_key(id, |hit| hit.id).is_err()) {
            Some((_, missing)) => {
                // Reading it tells whether it is missing or closed.
                let read = scope.get(missing, &cms_client::Select::Nothing, None).await;
                read.map_err(|problem| problem.at(missing))?;
                Err(Error::unavailable(format!(
                    "{missing} is not in the CMS's index yet. Try again in a moment."
                ))
                .into())
            }
            None => Ok(hits),
        }
    };
    read.await.map_err(|problem: Problem| problem.at("select.ids"))
}

fn is_within(path: &RepoPath, tops: &HashSet<String>) -> bool {
    !tops.is_empty() && {
        let key = path.key();
        tops.contains(&key) || key.match_indices('/').any(|(end, _)| tops.contains(&key[..end]))
    }
}

#[cfg(test)]
mod tests {
    use cms_client::embedded::Repository;
    use serde_json::json;

    use std::sync::Arc;

    use super::*;

    #[tokio::test]
    async fn items_come_in_id_order_up_to_the_limit() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::open(&folder.path().join("repository.db"), None).unwrap();
        let scope = Scope::new(Arc::new(repository.as_user(None)), vec![RepoPath::root()]);
        let tasks = json!({"under": "/Root/Content/Team/Tasks"});
        let selection: Selection = serde_json::from_value(tasks).unwrap();
        let items = selection.items(&scope, 12).await.unwrap();
        assert!(items.len() == 12 && items.is_sorted_by(|a, b| a.id < b.id));
        assert!(items.iter().all(|it| it.path.name() != "Tasks"));
        let refusal = selection.items(&scope, 11).await.unwrap_err();
        assert!(refusal.status == 413 && refusal.detail.contains("limits.set_items"), "{refusal}");
    }
}
