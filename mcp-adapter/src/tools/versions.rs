//! Reading an item's history.

use cms_client::{Select, Version};

use super::prelude::*;
use crate::{
    changes::{bytes_difference, file_patch},
    shapes::{Cursor, DEFAULT_MAX_CHARS, Difference, field_differences},
};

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
    ) -> Result<Json<Page>> {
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
    ) -> Result<Json<VersionDiff>> {
        let (scope, locator) = (self.scope(), arguments.content_id.parse()?);
        let to = arguments.to.as_deref().map(str::parse::<Version>).transpose()?;
        let mut old = scope.get(&locator, &Select::Content, Some(arguments.from.parse()?)).await?;
        let mut new = scope.get(&locator, &Select::Content, to).await?;
        let view = View::new(&self.caller);
        view.check_type_is_known(&new.type_name).await?;
        let schema = scope.schema().await?;
        let content_type = schema.get_or_base(&new.type_name);
        for item in [&mut old, &mut new] {
            item.fields
                .retain(|name, _| content_type.field(name).is_some_and(|field| !field.read_only));
        }
        let mut diff = field_differences(&old.fields, &new.fields, content_type);
        if new.size.is_some() {
            let (old, new) = (
                view.bytes(&old, Some(old.version)).await?,
                view.bytes(&new, Some(new.version)).await?,
            );
            if old.digest() != new.digest() {
                diff.push(bytes_difference(
                    old.digest(),
                    new.digest(),
                    file_patch(&old, &new).await?,
                ));
            }
        }
        Ok(Json(VersionDiff { diff }))
    }
}
