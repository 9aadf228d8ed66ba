//! Deleting, and bringing back.

use cms_client::{Id, Locator, Paging, RepoPath};

use super::{prelude::*, writing::Target};
use crate::shapes::{Cursor, DEFAULT_MAX_CHARS};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteContent {
    #[serde(flatten)]
    target: Target,
    /// Admin, with expectedRevision: destroy it for good.
    #[serde(default)]
    permanent: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RestoreContent {
    #[serde(flatten)]
    item: Target,
    /// Id or path of another parent.
    target: Option<String>,
}

#[tool_router(router = delete_tools, vis = "pub(super)")]
impl Call {
    /// Move an item, with all inside it, to the trash.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn delete_content(
        &self,
        Parameters(write): Parameters<Writing<DeleteContent>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[tool_router(router = trash_tools, vis = "pub(super)")]
impl Call {
    /// List deleted items, each with its originalPath.
    #[tool(annotations(read_only_hint = true))]
    async fn list_trash(
        &self,
        Parameters(arguments): Parameters<PageArguments>,
    ) -> Result<Json<Page>, Failure> {
        let cursor: Cursor = arguments.cursor("trash")?;
        let page = self.scope().list_trash(None, cursor.paging()).await?;
        let schema = self.scope().schema().await?;
        Ok(Json(cursor.page(page, |mut trashed| {
            trashed.item.fields.clear();
            let content_type = schema.get_or_base(&trashed.item.type_name);
            let item = Item::new(trashed.item, content_type, &[], DEFAULT_MAX_CHARS);
            Item { original_path: Some(trashed.original_path.to_string()), ..item }
        })))
    }

    /// Bring an item back from the trash.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn restore_content(
        &self,
        Parameters(write): Parameters<Writing<RestoreContent>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for DeleteContent {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Subtree(self.target.content_id.clone())]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        if !self.permanent {
            return view.plan_trash(self.target.content(view).await?).await;
        }
        view.check_may_destroy(self.target.expected_revision.as_deref())?;
        view.plan_destroy(self.target.content(view).await?).await
    }
}

#[async_trait]
impl Intent for RestoreContent {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::RestoreTarget {
            item: self.item.content_id.clone(),
            target: self.target.clone(),
        }]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let id = match self.item.content_id.parse()? {
            Locator::Id(id) => id,
            Locator::Path(path) => deleted_from(view, &path).await?,
        };
        let trashed = view.trashed(id).await?;
        view.check_revision(&trashed.item, self.item.expected_revision.as_deref())?;
        let home = trashed.original_path.folder();
        let target = match &self.target {
            Some(target) => view.container(target).await?,
            None => view.former_folder(&trashed).await?.ok_or_else(|| {
                Problem::conflict(format!(
                    "The folder {home} that it was deleted from no longer exists there. Restore \
                     that first, or give a target."
                ))
            })?,
        };
        view.plan_restore(&trashed, &target).await
    }
}

async fn deleted_from(view: &View, path: &RepoPath) -> Result<Id> {
    if path.is_within(&RepoPath::trash()) {
        return Err(Problem::forbidden("Name a deleted item by its id or its originalPath."));
    }
    if let Some(id) = view.planned_deletion(path) {
        return Ok(id);
    }
    let (mut paging, mut ids) = (Paging::first(200), Vec::new());
    loop {
        let page = view.scope().list_trash(Some(path), paging).await?;
        ids.extend(
            page.items
                .iter()
                .filter(|trashed| trashed.original_path == *path)
                .map(|trashed| trashed.item.id),
        );
        let Some(next) = page.next else { break };
        paging.position = next;
    }
    match ids[..] {
        [id] => Ok(id),
        [] => Err(Problem::not_found(format!(
            "Nothing in the trash was deleted from {path}. See list_trash."
        ))),
        _ => Err(Problem::conflict(format!(
            "Several items were deleted from {path}. Give one of the ids {ids:?}."
        ))),
    }
}
