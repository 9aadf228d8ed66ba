//! What a search and a selection ask of an item.

use cms_client::{
    Comparison, Condition, ContentType, FieldDef, FieldKind, Link, Locator, Query, RepoPath, State,
    Value, Version, field, search_words,
};

use super::{listing::definitions, prelude::*};
use crate::{Scope, values};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Criteria {
    /// Whole words, all of which must occur.
    #[schemars(length(max = 500))]
    text: Option<String>,
    /// Subtypes included.
    #[serde(rename = "type")]
    type_name: Option<String>,
    /// Id or path of a folder.
    pub under: Option<String>,
    state: Option<State>,
    /// All must hold.
    #[serde(rename = "where")]
    #[schemars(length(max = 20))]
    conditions: Option<Vec<Where>>,
    /// Raw Content Query.
    #[schemars(length(max = 2000), extend("x-needs" = Feature::Query))]
    query: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct Where {
    field: String,
    op: Comparison,
    #[schemars(length(max = 500))]
    value: String,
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
        let mut conditions = Vec::new();
        for (index, sent) in self.conditions.iter().flatten().enumerate() {
            let condition = condition(scope, of_type, sent).await;
            conditions
                .push(condition.map_err(|problem| problem.at(format_args!("where[{index}]")))?);
        }
        Ok(Query {
            within: match &self.under {
                Some(under) => vec![subtree(scope, under).await?],
                None => scope.roots().to_vec(),
            },
            words: words.unwrap_or_default(),
            type_name: of_type.map(|found| found.name.clone()),
            state: self.state,
            conditions,
            raw: self.query.clone(),
        })
    }
}

/// A path is taken as it is, which saves a request.
async fn subtree(scope: &Scope, under: &str) -> Result<RepoPath> {
    match under.parse()? {
        Locator::Path(path) => Ok(path),
        id => scope.path_of(&id).await,
    }
}

async fn condition(
    scope: &Scope,
    of_type: Option<&ContentType>,
    sent: &Where,
) -> Result<Condition> {
    let fields = definitions(scope, of_type, &sent.field).await?;
    let FieldDef { name, kind, .. } = &fields[0];
    Condition::check(name, *kind, sent.op)?;
    if name == field::VERSION {
        return version_condition(sent);
    }
    let input = serde_json::Value::from(sent.value.as_str());
    let value = if *kind == FieldKind::Reference {
        Value::Links(vec![target(scope, values::locator(&input, &fields[0])?).await?])
    } else {
        // Types can give one choice field different options.
        let parsed = fields.iter().find_map(|field| values::parse(&input, field).ok());
        parsed.map_or_else(|| values::parse(&input, &fields[0]), Ok)?
    };
    if value == Value::Unset {
        return Err(Problem::unsupported(
            "The index cannot find unset values. Use ne with a value.",
        ));
    }
    Ok(Condition { field: name.clone(), kind: *kind, op: sent.op, value })
}

/// An item shows 1.0 where the CMS has V1.0.A.
fn version_condition(sent: &Where) -> Result<Condition> {
    if sent.op != Comparison::Eq {
        return Err(Problem::unsupported(
            "Version takes only eq. For drafts and the like, use state.",
        ));
    }
    let value = Value::text(format!("V{}.", sent.value.parse::<Version>()?));
    Ok(Condition {
        field: field::VERSION.to_owned(),
        kind: FieldKind::ShortText,
        op: Comparison::StartsWith,
        value,
    })
}

async fn target(scope: &Scope, target: Locator) -> Result<Link> {
    if let Locator::Id(id) = target {
        return Ok(Link { id, path: None, is_identity: false });
    }
    let found = scope.reference_target(&target).await?.map(|found| found.link());
    found.ok_or_else(|| {
        Problem::invalid_arguments(format!("{target} is not an item that you can see."))
    })
}
