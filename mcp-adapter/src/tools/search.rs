//! Searching the CMS's index.

use cms_client::{
    Comparison, Condition, ContentType, FieldDef, FieldKind, Link, Locator, Query, RepoPath, State,
    Value, Version, field, search_words,
};

use super::{
    prelude::*,
    selection::{ListArguments, definitions},
};
use crate::{Scope, values};

#[derive(Deserialize, JsonSchema)]
pub struct SearchContent {
    #[serde(flatten)]
    filter: Criteria,
    #[serde(flatten)]
    list: ListArguments,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Criteria {
    /// Whole words, all of which must occur.
    #[schemars(length(max = 500))]
    text: Option<String>,
    /// Subtypes included.
    #[serde(rename = "type")]
    type_name: Option<String>,
    /// Id or path of a folder.
    under: Option<String>,
    state: Option<State>,
    /// All must hold.
    #[serde(rename = "where")]
    #[schemars(length(max = 20))]
    conditions: Option<Vec<Where>>,
    /// Raw Content Query.
    #[schemars(length(max = 2000), extend("x-needs" = Feature::Query))]
    query: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Where {
    field: String,
    op: Comparison,
    #[schemars(length(max = 500))]
    value: String,
}

#[tool_router(router = search_tools, vis = "pub(super)")]
impl Call {
    /// Search the index by words, type, place, state and field values. It holds whole words only,
    /// and not every file type: for any other string use find_text.
    #[tool(annotations(read_only_hint = true))]
    async fn search_content(
        &self,
        Parameters(arguments): Parameters<SearchContent>,
    ) -> Result<Json<Page>, Failure> {
        let (scope, SearchContent { filter, list }) = (self.scope(), arguments);
        let of_type = match &filter.type_name {
            Some(input) => Some(scope.find_type(input.trim()).await?),
            None => None,
        };
        let selection = list.resolve(scope, ("search", &filter), of_type.as_ref()).await?;
        let words = filter.text.as_deref().map(search_words);
        if words.as_ref().is_some_and(Vec::is_empty) {
            return Err(Problem::invalid_arguments(
                "text has only stop words and punctuation, which the index leaves out. Use other \
                 words, or find_text.",
            )
            .into());
        }
        let mut conditions = Vec::new();
        for (index, sent) in filter.conditions.iter().flatten().enumerate() {
            let condition = condition(scope, of_type.as_ref(), sent).await;
            conditions
                .push(condition.map_err(|problem| problem.at(format_args!("where[{index}]")))?);
        }
        let query = Query {
            within: match &filter.under {
                Some(under) => vec![subtree(scope, under).await?],
                None => scope.roots().to_vec(),
            },
            words: words.unwrap_or_default(),
            type_name: of_type.map(|found| found.name),
            state: filter.state,
            conditions,
            raw: filter.query,
        };
        let page = scope.search(&query, &selection.listing).await?;
        // A mistyped path must not look like a search with no hits.
        if page.items.is_empty() && filter.under.is_some() {
            scope.locate(&(&query.within[0]).into()).await?;
        }
        Ok(Json(selection.page(page, &*scope.schema().await?)))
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
