//! Counting, grouping and listing a selection.

mod column;
mod groups;
mod rows;

use cms_client::{ContentType, Hit, Query};
use serde::de::DeserializeOwned;

use self::column::Column;
use super::{prelude::*, select::Selection};
use crate::{Scope, shapes::Cursor};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetTable {
    /// Needs under or ids.
    select: Selection,
    /// Fields, or id, path, name, type, state, childCount.
    #[schemars(length(max = 40))]
    columns: Option<Vec<String>>,
    /// Count by these fields; an item counts under each of its values.
    #[schemars(length(max = 2))]
    group_by: Option<Vec<String>>,
    /// A column; "-count" descends.
    sort: Option<String>,
    /// Default 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The last nextCursor.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    columns: Vec<String>,
    /// A cell for each column. A very long text stands as its length and a preview.
    rows: Vec<Vec<serde_json::Value>>,
    /// How many rows there were on all pages when the first was read.
    total: u64,
    /// With groupBy, how many items were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    matched: Option<u64>,
    /// Send it as cursor, with the same other arguments, for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[tool_router(router = table_tools, vis = "pub(super)")]
impl Call {
    /// Count or list many items as compact rows. Count first: with groupBy, or limit 1 for the
    /// total. Then list only the columns that you need.
    #[tool(annotations(read_only_hint = true))]
    async fn get_table(
        &self,
        Parameters(arguments): Parameters<GetTable>,
    ) -> Result<Json<Table>, Failure> {
        let (scope, select) = (self.scope(), &arguments.select);
        let request = Request {
            scope,
            arguments: &arguments,
            query: select.query(scope).await?,
            of_type: select.of_type(scope).await?,
            most_items: self.caller.actor.limits().set_items,
        };
        Ok(Json(match arguments.group_by.as_deref() {
            None | Some([]) => request.rows().await?,
            Some(names) => request.groups(names).await?,
        }))
    }
}

/// A call, with its criteria resolved.
struct Request<'a> {
    scope: &'a Scope,
    arguments: &'a GetTable,
    query: Query,
    of_type: Option<ContentType>,
    most_items: usize,
}

impl Request<'_> {
    /// What tells these rows and their order from others.
    fn list(&self) -> impl Serialize {
        let GetTable { select, group_by, sort, .. } = self.arguments;
        ("table", select, group_by, sort)
    }

    fn cursor<P: DeserializeOwned + Default>(&self) -> Result<Cursor<P>> {
        let limit = self.arguments.limit.or(Some(DEFAULT_LIMIT));
        PageArguments { limit, cursor: self.arguments.cursor.clone() }.cursor(self.list())
    }

    /// The column to sort by, and whether it descends.
    fn sort(&self) -> Option<(&str, bool)> {
        let input = self.arguments.sort.as_deref()?.trim();
        Some((input.trim_start_matches(['-', '+']), input.starts_with('-')))
    }

    async fn columns(&self, names: &[String]) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for name in names {
            columns.push(Column::find(self.scope, self.of_type.as_ref(), name).await?);
        }
        Ok(columns)
    }

    async fn each(
        &self,
        fields: Option<Vec<String>>,
        mut visit: impl FnMut(Hit) + Send,
    ) -> Result<()> {
        let select = &self.arguments.select;
        select.each(self.scope, self.query.clone(), fields, self.most_items, &mut visit).await
    }
}
