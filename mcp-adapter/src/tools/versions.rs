//! Reading an item's history.

use cms_client::{Select, Version};

use super::prelude::*;
use crate::shapes::{Cursor, DEFAULT_MAX_CHARS, Difference};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListVersions {
    /// Id or path.
    content_id: String,
    #[serde(flatten)]
    page: PageArguments,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffVersions {
    /// Id or path.
    content_id: String,
    /// Such as "1.0".
    #[schemars(pattern(VERSION_PATTERN))]
    from: String,
    /// Default: the newest.
    #[schemars(pattern(VERSION_PATTERN))]
    to: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct VersionDiff {
    diff: Vec<Difference>,
}

#[tool_router(router = version_tools, vis = "pub(super)")]
impl Call {
    /// List an item's versions, newest first.
    #[tool(annotations(read_only_hint = true))]
    async fn list_versions(
        &self,
        Parameters(arguments): Parameters<ListVersions>,
    ) -> Result<Json<Page>, Failure> {
        let scope = self.scope();
        let item = scope.get(&arguments.content_id.parse()?, &Select::Nothing, None).await?;
        let cursor: Cursor = arguments.page.cursor(("versions", item.id))?;
        let (page, schema) = (scope.versions(&item, cursor.paging()).await?, scope.schema().await?);
        let content_type = schema.get_or_base(&item.type_name);
        Ok(Json(
            cursor.page(page, |version| Item::new(version, content_type, &[], DEFAULT_MAX_CHARS)),
        ))
    }

    /// Compare two versions of an item, such as "1.0" and "1.2".
    #[tool(annotations(read_only_hint = true))]
    async fn diff_versions(
        &self,
        Parameters(arguments): Parameters<DiffVersions>,
    ) -> Result<Json<VersionDiff>, Failure> {
        let (scope, locator) = (self.scope(), arguments.content_id.parse()?);
        let to = arguments.to.as_deref().map(str::parse::<Version>).transpose()?;
        let read = |version| scope.get(&locator, &Select::Content, version);
        let (old, new) = futures::join!(read(Some(arguments.from.parse()?)), read(to));
        let (old, new) = (old?, new?);
        let diff = View::new(&self.caller.actor, 1).compare(Some(&old), &new, false).await?;
        Ok(Json(VersionDiff { diff }))
    }
}
