//! The steps of an upload that are not plain calls of a tool.

use change_engine::ops::NewItem;
use cms_client::{
    Blob, Id, RepoPath,
    field::DISPLAY_NAME,
    kind::{FILE, FOLDER, LIBRARY},
};

use super::{local_bytes::LocalBytes, prelude::*, write_file::WriteFile};

#[derive(Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum UploadStep {
    /// Makes a folder that can hold files, unless one is there.
    Folder { path: RepoPath, display_name: Option<String> },
    File {
        path: RepoPath,
        display_name: Option<String>,
        /// The revision of the file that it may replace.
        replaces: Option<String>,
        permanent: bool,
        bytes: LocalBytes,
    },
    /// Trashes a folder if nothing is left in it.
    EmptyFolder { id: Id },
}

#[async_trait]
impl Intent for UploadStep {
    fn bytes(&self) -> Option<&Blob> {
        if let Self::File { bytes, .. } = self { bytes.to_keep() } else { None }
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        match self {
            Self::Folder { path, display_name } => {
                folder(view, path, display_name.as_deref()).await
            }
            Self::File { path, display_name, replaces, permanent, bytes } => {
                let write = WriteFile {
                    path: path.to_string(),
                    display_name: display_name.clone(),
                    overwrite: replaces.is_some(),
                    permanent: *permanent,
                    expected_revision: replaces.clone(),
                    bytes: bytes.blob.clone(),
                    ..WriteFile::default()
                };
                write.plan(view).await
            }
            Self::EmptyFolder { id } => {
                let mut plan =
                    view.plan_trash_if_empty(view.container(&id.to_string()).await?).await?;
                if !plan.changes_something() {
                    plan.skipped
                        .push("it is gone here, but holds other items in the CMS".to_owned());
                }
                Ok(plan)
            }
        }
    }
}

async fn folder(view: &View, path: &RepoPath, title: Option<&str>) -> Result<StepPlan> {
    match view.existing(path).await? {
        Some(there) if there.item.size.is_some() => {
            return Err(Problem::conflict(format!("{path} is a file in the CMS, not a folder.")));
        }
        Some(there) => return Ok(StepPlan::nothing(there)),
        None => {}
    }
    let parent = view.container(path.folder().as_str()).await?;
    let allowed = view.child_types(&parent.item).await?;
    let allows = |name: &str| allowed.iter().any(|it| it == name);
    // A plain folder allows the same types as its parent. A library always allows files.
    let type_name =
        if !(allows(FILE) && allows(FOLDER)) && allows(LIBRARY) { LIBRARY } else { FOLDER };
    if type_name == FOLDER && !allows(FILE) {
        return Err(Problem::invalid_arguments(format!(
            "A folder made at {path} could not hold files. Upload into a document library."
        )));
    }
    view.check_can_add(&parent, type_name).await?;
    let sent = title.map(|title| (DISPLAY_NAME.to_owned(), title.into())).into_iter().collect();
    let fields = view.new_fields(view.schema().await?.get_or_base(type_name), &sent).await?;
    view.plan_create(
        &parent,
        NewItem { name: path.name(), type_name, fields, ..NewItem::default() },
    )
    .await
}
