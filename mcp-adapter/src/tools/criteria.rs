//! What a search and a selection ask of an item.

use cms_client::{ContentType, Locator, Query, RepoPath, State, search_words};

use super::{conditions::Where, prelude::*};
use crate::Scope;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Criteria {
    /// Whole words that must all occur.
    #[schemars(length(max = 500))]
    text: Option<String>,
    /// Subtypes included.
    #[serde(rename = "type")]
    type_name: Option<String>,
    /// Id or path of a folder.
    pub under: Option<String>,
    /// Of the newest version.
    #[schemars(extend("x-needs" = {
        "locked": Feature::Checkout,
        "rejected": Feature::Approval,
        "scheduled": Feature::Scheduling,
        "private": Feature::Scheduling,
    }))]
    state: Option<State>,
    /// All must hold.
    #[serde(rename = "where")]
    #[schemars(length(max = 20))]
    conditions: Option<Vec<Where>>,
    /// Raw Content Query.
    #[schemars(length(max = 2000), extend("x-needs" = Feature::Query))]
    query: Option<String>,
}

impl Criteria {
    pub async fn of_type(&self, scope: &Scope) -> Result<Option<ContentType>> {
        match &self.type_name {
            Some(input) => scope.find_type(input.trim()).await.map(Some),
            None => Ok(None),
        }
    }

    /// `of_type` is what [`Self::of_type`] gave.
    pub async fn query(&self, scope: &Scope, of_type: Option<&ContentType>) -> Result<Query> {
        let words = self.text.as_deref().map(search_words);
        if words.as_ref().is_some_and(Vec::is_empty) {
            return Err(Problem::invalid_arguments(
                "text has only stop words and punctuation, which the index leaves out. Use other \
                 words, or find_text.",
            ));
        }
        let mut query = Query {
            within: match &self.under {
                Some(under) => vec![subtree(scope, under).await?],
                None => scope.roots().to_vec(),
            },
            words: words.unwrap_or_default(),
            type_name: of_type.map(|found| found.name.clone()),
            state: self.state,
            raw: self.query.clone(),
            ..Query::default()
        };
        for (index, condition) in self.conditions.iter().flatten().enumerate() {
            let added = condition.add_to(&mut query, scope, of_type).await;
            added.map_err(|problem| problem.at(format_args!("where[{index}]")))?;
        }
        Ok(query)
    }
}

/// A path that has only one Unicode form is taken as it is, which saves a request.
async fn subtree(scope: &Scope, under: &str) -> Result<RepoPath> {
    match under.parse()? {
        Locator::Path(path) if path.other_forms().is_empty() => Ok(path),
        other => scope.path_of(&other).await,
    }
}
