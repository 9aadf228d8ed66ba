//! Making a file, or changing its bytes.

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use change_engine::{Consent, ops::NewItem};
use cms_client::{Blob, Details, Locator, RepoPath, check_name, field::DISPLAY_NAME};

use super::prelude::*;
use crate::values::TextEdit;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteFile {
    /// In a folder that exists.
    pub path: String,
    /// The whole content.
    #[schemars(length(min = 0))]
    pub text: Option<String>,
    /// Or its bytes.
    #[schemars(length(min = 0))]
    pub base64: Option<String>,
    /// Changes to part of its text.
    #[serde(default)]
    #[schemars(length(max = 200), extend("x-needs" = Feature::ReplaceFiles))]
    pub edits: Vec<TextEdit>,
    /// Of a new file.
    pub display_name: Option<String>,
    /// For edits, if not UTF-8.
    #[schemars(extend("x-needs" = Feature::ReplaceFiles))]
    pub encoding: Option<String>,
    /// Lets text or base64 replace a file.
    #[serde(default)]
    #[schemars(extend("x-needs" = Feature::ReplaceFiles))]
    pub overwrite: bool,
    /// Admin: replace a file too large for undo.
    #[serde(default)]
    #[schemars(extend("x-needs" = Feature::ReplaceFiles))]
    pub permanent: bool,
    /// The revision you read.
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
    ) -> Result<Json<Write>, Failure> {
        let what = WriteFile { bytes: self.options.bytes.clone(), ..write.what };
        self.write(Writing { what, ..write }).await
    }
}

#[async_trait]
impl Intent for WriteFile {
    fn bytes(&self) -> Option<&Blob> {
        self.bytes.as_ref()
    }

    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Subtree(self.path.clone())]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let whole = self.whole_content()?;
        view.actor().limits().check_file_size(whole.as_ref().map_or(0, Blob::size))?;
        let place = self.path.parse::<Locator>()?;
        let file = match &place {
            Locator::Path(path) if whole.is_some() => match self.overwrite {
                true => view.existing(path).await?,
                false => view.existing_by_chance(path).await?,
            },
            _ => Some(view.details(&place).await?),
        };
        match (file, place, whole) {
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
        if self.encoding.is_some() && self.edits.is_empty() {
            return Err(Problem::invalid_arguments(
                "encoding goes with edits. text is stored as UTF-8; send other bytes as base64.",
            ));
        }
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

    async fn create(&self, view: &View, path: RepoPath, bytes: Blob) -> Result<StepPlan> {
        // As typed, since parsing drops a final slash or space.
        check_name(self.path.rsplit('/').next().unwrap_or_default())?;
        view.check_no_revision(&path, self.expected_revision.as_deref())?;
        let parent = view.container(path.folder().as_str()).await?;
        let type_name = &view.file_type(&parent.item, path.name()).await?;
        view.check_can_add(&parent, type_name).await?;
        let fields = match self.display_name.as_deref() {
            Some(title) => {
                let sent = serde_json::Map::from_iter([(DISPLAY_NAME.to_owned(), title.into())]);
                view.new_fields(view.schema().await?.get_or_base(type_name), &sent).await?
            }
            None => Default::default(),
        };
        let new =
            NewItem { name: path.name(), type_name, fields, bytes: Some(bytes), password: None };
        view.plan_create(&parent, new).await
    }

    async fn replace(&self, view: &View, file: Details, whole: Option<Blob>) -> Result<StepPlan> {
        let (item, encoding) = (&file.item, self.encoding.as_deref());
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
                    return Ok(StepPlan::nothing(file));
                }
                if !view.scope().capabilities().has(Feature::ReplaceFiles) {
                    return Err(Problem::conflict(format!(
                        "{} exists already, and this CMS cannot replace a file. Choose another name.",
                        item.path
                    )));
                }
                let detail = format!(
                    "{} exists already, with other content. Set overwrite to replace it, or use edits.",
                    item.path
                );
                return Err(Problem::conflict(detail).needing(Consent::Overwrite));
            }
            Some(bytes) => bytes,
            None => view.edited_file(item, &self.edits, encoding).await?,
        };
        let revision = self.expected_revision.as_deref();
        view.plan_replace_file(file, bytes, encoding, self.permanent, revision).await
    }
}
