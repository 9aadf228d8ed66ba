//! Searching the CMS's index.

use super::{criteria::Criteria, listing::ListArguments, prelude::*};

#[derive(Deserialize, JsonSchema)]
pub struct SearchContent {
    #[serde(flatten)]
    filter: Criteria,
    #[serde(flatten)]
    list: ListArguments,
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
        let of_type = filter.of_type(scope).await?;
        let list_page = list.resolve(scope, ("search", &filter), of_type.as_ref()).await?;
        let query = filter.query(scope, of_type.as_ref()).await?;
        let page = scope.search(&query, &list_page.listing).await?;
        // A mistyped path must not look like a search with no hits.
        if page.items.is_empty() && filter.under.is_some() {
            scope.locate(&(&query.within[0]).into()).await?;
        }
        Ok(Json(list_page.page(page, &*scope.schema().await?)))
    }
}
