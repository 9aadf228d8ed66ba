//! Reading one item, and what is in it.

use cms_client::{
    Listing, Locator, Position, RepoPath, Select,
    tasks::{READS_AT_ONCE, side_by_side},
};

use super::{
    listing::{ListArguments, field_names},
    prelude::*,
};
use crate::shapes::DEFAULT_MAX_CHARS;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetContent {
    /// Id or path, such as /Root/Content/Team.
    content_id: String,
    /// Only these fields.
    #[schemars(length(max = 100))]
    fields: Option<Vec<String>>,
    /// Such as "1.0".
    #[schemars(pattern(VERSION_PATTERN), extend("x-needs" = Feature::Versions))]
    version: Option<String>,
    /// Longer text moves to longFields. Default 20000.
    max_chars: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContentId {
    /// Id or path.
    pub content_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListChildren {
    /// Id or path. Without it: your roots.
    content_id: Option<String>,
    #[serde(flatten)]
    list: ListArguments,
}

#[tool_router(router = browse_tools, vis = "pub(super)")]
impl Call {
    /// Read one item: its fields, state and revision.
    #[tool(annotations(read_only_hint = true))]
    async fn get_content(
        &self,
        Parameters(arguments): Parameters<GetContent>,
    ) -> Result<Json<Item>, Failure> {
        let (scope, locator) = (self.scope(), arguments.content_id.parse::<Locator>()?);
        let input = arguments.fields.as_deref();
        let names = match input {
            Some(input) => Box::pin(field_names(scope, input)).await?,
            None => Vec::new(),
        };
        let select = if names.is_empty() { Select::Form } else { Select::Named(names.clone()) };
        let item = match &arguments.version {
            Some(version) => scope.get(&locator, &select, Some(version.parse()?)).await?,
            None => scope.get_cached(&locator, &select).await?,
        };
        let schema = scope.schema().await?;
        let content_type = schema.get_or_base(&item.type_name);
        for name in input.unwrap_or_default() {
            schema.field_of(&item.type_name, name.trim())?;
        }
        Ok(Json(Item::new(
            item,
            content_type,
            &names,
            arguments.max_chars.unwrap_or(DEFAULT_MAX_CHARS),
        )))
    }

    /// The same as get_content, under SensoryBridge's name.
    #[tool(name = "GetSenseNetContentDetails", annotations(read_only_hint = true))]
    async fn get_details(
        &self,
        Parameters(ContentId { content_id }): Parameters<ContentId>,
    ) -> Result<Json<Item>, Failure> {
        self.get_content(Parameters(GetContent { content_id, ..GetContent::default() })).await
    }

    /// List the items directly inside a folder or list, 20 at a time, with their total.
    #[tool(annotations(read_only_hint = true))]
    async fn list_children(
        &self,
        Parameters(arguments): Parameters<ListChildren>,
    ) -> Result<Json<Page>, Failure> {
        let scope = self.scope();
        let parent = arguments.content_id.as_deref().map(str::parse::<Locator>).transpose()?;
        let list_page =
            arguments.list.resolve(scope, ("children", &arguments.content_id), None).await?;
        let page = match &parent {
            Some(parent) => scope.children(parent, &list_page.listing).await?,
            None => self.roots_page(&list_page.listing).await?,
        };
        Ok(Json(list_page.page(page, &*scope.schema().await?)))
    }
}

impl Call {
    /// A root that is missing, or that the CMS user cannot open, is left out.
    async fn roots_page(&self, listing: &Listing) -> Result<cms_client::Page<cms_client::Item>> {
        let mut names =
            if let Select::Named(names) = &listing.select { names.clone() } else { Vec::new() };
        names.extend(listing.sort.iter().map(|sort| sort.field.clone()));
        let select = Select::Named(names);
        let read = |root: &RepoPath| {
            let (root, select) = (root.into(), &select);
            async move { self.scope().get(&root, select, None).await.in_reach() }
        };
        let roots = side_by_side(READS_AT_ONCE, self.scope().roots().iter().map(read)).await?;
        let mut roots: Vec<_> = roots.into_iter().flatten().collect();
        roots.sort_by_key(|root| root.id);
        roots.dedup_by_key(|root| root.id);
        if let Some(sort) = &listing.sort {
            roots.sort_by(|a, b| {
                let order = a.field(&sort.field).sort_order(b.field(&sort.field));
                if sort.descending { order.reverse() } else { order }
            });
        }
        let start = if let Position::Offset(offset) = listing.paging.position { offset } else { 0 };
        let (end, total) = (start.saturating_add(listing.paging.limit), roots.len() as u64);
        let items = roots.into_iter().take(end as usize).skip(start as usize).collect();
        Ok(cms_client::Page {
            items,
            total,
            next: (u64::from(end) < total).then_some(Position::Offset(end)),
        })
    }
}
