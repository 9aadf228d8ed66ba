//! Making a file, or changing its bytes.

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use cms_client::{Blob, Details, Fields, Locator, RepoPath, check_name, check_new_path};

use super::prelude::*;
use crate::{
    Consent,
    changes::{Kept, file_patch},
    values::{TextEdit, as_text, edit_text},
};

/// Edits hold the whole file in memory.
const MOST_EDITED_BYTES: u64 = 32 << 20;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteFile {
    /// In a folder that exists.
    pub path: String,
    #[schemars(length(min = 0))]
    pub text: Option<String>,
    #[schemars(length(min = 0))]
    pub base64: Option<String>,
    /// As in update_content, with no field.
    #[serde(default)]
    #[schemars(length(max = 200))]
    pub edits: Vec<TextEdit>,
    /// Lets text or base64 replace a file.
    #[serde(default)]
    pub overwrite: bool,
    /// Admin: replace a file too large for undo.
    #[serde(default)]
    pub permanent: bool,
    pub expected_revision: Option<String>,
    /// From a door that takes bytes as they are.
    #[serde(skip)]
    pub bytes: Option<Blob>,
}

#[tool_router(router = write_file_tools, vis = "pub(super)")]
impl Call {
    /// Create or replace a file from text or base64, or change part of a text file with edits.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn write_file(
        &self,
        Parameters(write): Parameters<Writing<WriteFile>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, WriteFile { bytes: self.options.bytes.clone(), ..write.what })
            .await
            .map(Json)
    }
}

#[async_trait]
impl Planner for WriteFile {
    fn wants(&self) -> Vec<Want> {
        vec![Want::Subtree(self.path.clone())]
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        let whole = self.whole_content()?;
        view.caller().check_file_size(whole.as_ref().map_or(0, Blob::size))?;
        let place = self.path.parse::<Locator>()?;
        match (view.details(&place).await.found()?, place, whole) {
            (Some(file), _, whole) => self.replace(view, file, whole).await,
            (None, Locator::Path(path), Some(bytes)) => self.create(view, path, bytes).await,
            (None, place, _) => Err(cms_client::Error::no_item(place).into()),
        }
    }
}

impl WriteFile {
    /// `None` if there are edits instead.
    fn whole_content(&self) -> Result<Option<Blob>> {
        // Clients that fill in every argument send the unused ones empty.
        let [text, base64] =
            [&self.text, &self.base64].map(|sent| sent.as_deref().filter(|sent| !sent.is_empty()));
        match (text, base64, &self.bytes, self.edits.is_empty()) {
            (Some(text), None, None, true) => Ok(Some(text.as_bytes().to_vec().into())),
            (None, Some(base64), None, true) => {
                let letters: String = base64.split_ascii_whitespace().collect();
                let bytes = STANDARD_PAD_INDIFFERENT.decode(letters).map_err(|_| {
                    Problem::invalid_arguments(
                        "base64 is not valid base64. Use the standard alphabet, with no prefix.",
                    )
                })?;
                Ok(Some(bytes.into()))
            }
            (None, None, Some(bytes), true) => Ok(Some(bytes.clone())),
            (None, None, None, false) => Ok(None),
            (None, None, None, true) if self.text.is_some() || self.base64.is_some() => {
                Ok(Some(Vec::new().into()))
            }
            _ => Err(Problem::invalid_arguments("Give exactly one of text, base64 and edits.")),
        }
    }

    async fn create(&self, view: &View, path: RepoPath, bytes: Blob) -> Result<Plan> {
        // As typed, since parsing drops a final slash or space.
        check_name(self.path.rsplit('/').next().unwrap_or_default())?;
        view.check_no_revision(&path, self.expected_revision.as_deref())?;
        let parent = view.container(path.folder().as_str()).await?;
        // The folder's own spelling, which may differ in letter case.
        let path = parent.item.path.join(path.name());
        check_new_path(&path)?;
        let guess = mime_guess::from_path(path.name()).first();
        let is_image = guess.is_some_and(|mime| mime.type_() == "image" && mime.subtype() != "svg")
            && view.child_types(&parent.item).await?.iter().any(|allowed| allowed == "Image");
        let type_name = if is_image { "Image" } else { "File" };
        view.check_can_add(&parent, type_name).await?;
        let mut subject = view.planned_item(&parent, path.name(), type_name, Fields::new()).await?;
        subject.item.size = Some(bytes.size());
        let patch = file_patch(&Vec::new().into(), &bytes).await?.filter(|patch| !patch.is_empty());
        Ok(view.making(
            subject,
            [Op::CreateFile { path, type_name: type_name.to_owned(), bytes: bytes.into(), patch }],
        ))
    }

    async fn replace(&self, view: &View, file: Details, whole: Option<Blob>) -> Result<Plan> {
        let item = &file.item;
        view.check_content(item).await?;
        view.check_revision(item, self.expected_revision.as_deref())?;
        let Some(size) = item.size else {
            return Err(Problem::conflict(format!(
                "{} is a {}, not a file. Choose another path.",
                item.path, item.type_name
            )));
        };
        let bytes = match whole {
            Some(bytes) if !self.overwrite => {
                if size == bytes.size() && view.digest(item).await? == *bytes.digest() {
                    return Ok(Plan::nothing(file));
                }
                return Err(Problem::conflict(format!(
                    "{} exists already, with other content. Set overwrite to replace it, or use edits.", item.path )).needing(Consent::Overwrite));
            }
            Some(bytes) => bytes,
            None => self.edited(view, item).await?,
        };
        view.check_not_held(&file)?;
        let Some(replacement) = view.replacement(item, bytes).await? else {
            return Ok(Plan::nothing(file));
        };
        view.check_can_save(&file)?;
        // To the CMS, any upload adds to the folder.
        if !file.rights.add
            && let Some(folder) = view.details(&item.path.folder().into()).await.in_reach()?
        {
            view.check_right(folder.rights.add, "upload to", &folder.item)?;
        }
        let destroys = replacement.kept == Kept::Nowhere;
        if destroys && !self.permanent {
            return Err(Problem::conflict(format!(
                "{} is larger than limits.undo_file_bytes and keeps no versions, so its bytes would \
                 be lost for good. An admin can replace it with permanent and expectedRevision.", item.path )).needing(Consent::Permanent));
        }
        if destroys {
            view.check_may_destroy(self.expected_revision.as_deref())?;
        }
        Ok(Plan::new(file, [Op::ReplaceFile(replacement)])
            .lossy_if(destroys, "the old bytes are not kept"))
    }

    async fn edited(&self, view: &View, file: &cms_client::Item) -> Result<Blob> {
        if file.size.is_some_and(|size| size > MOST_EDITED_BYTES) {
            return Err(Problem::too_large(format!(
                "edits work on files of up to {MOST_EDITED_BYTES} bytes. Send the whole file."
            )));
        }
        let bytes = view.bytes(file, None).await?.read(0, MOST_EDITED_BYTES).await?;
        let text = as_text(&bytes).ok_or_else(|| {
            Problem::invalid_arguments(format!(
                "{} is not UTF-8 text, which edits need. Send the whole file.",
                file.path
            ))
        })?;
        let mut text = text.to_owned();
        for (index, edit) in self.edits.iter().enumerate() {
            text = edit_text(&text, edit)
                .map_err(|problem| problem.at(format_args!("edits[{index}]")))?;
        }
        view.caller().check_file_size(text.len() as u64)?;
        Ok(text.into_bytes().into())
    }
}
