//! Checking an author's pack, and publishing it as one change.

use std::{collections::BTreeSet, path::PathBuf};

use change_engine::{Batch, NamedIntent};
use cms_client::{RepoPath, tasks::all_at_once};
use semver::Version;

use crate::{
    Caller,
    packs::{
        Files,
        catalog::{Catalog, id_of},
        disk::{blocking, local_path},
        manifest::{Findings, Manifest},
        path::PackPath,
        reference::{PackId, parse_version},
        source::Source,
    },
    shapes::{BatchResult, Review, StepResult},
    tools::{CreateContent, IfExists, WriteFile, prelude::*},
};

#[derive(Deserialize, JsonSchema)]
pub struct ValidateManifest {
    /// A pack's local folder, or its manifest. On stdio and the command line only.
    path: Option<String>,
    /// The text of an ayaiay.yaml, in place of path. The files that it names are not looked for.
    content: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Validation {
    valid: bool,
    #[serde(flatten)]
    findings: Findings,
}

#[derive(Deserialize, JsonSchema)]
pub struct PublishPack {
    /// A pack's local folder, or its manifest. On stdio and the command line only.
    path: String,
    /// Letters, digits, _ and -.
    publisher: String,
    /// Such as "1.2.0". Default: the manifest's metadata.version.
    #[schemars(regex(pattern = VERSION_PATTERN))]
    version: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    /// publisher/name.
    pack: String,
    publisher: String,
    name: String,
    version: String,
    /// The version's folder in the CMS.
    path: String,
    files: Vec<String>,
    /// For undo_change. A dry run has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    change_id: Option<String>,
    undoable: bool,
    dry_run: bool,
    /// False while its folders and files are drafts or await approval.
    visible_to_readers: bool,
    #[serde(flatten)]
    review: Review,
}

#[tool_router(router = pack_validation_tools, vis = "pub(crate)")]
impl Call {
    /// Check a pack's ayaiay.yaml, and list every error with its place. Give path or content.
    #[tool(annotations(read_only_hint = true))]
    async fn validate_manifest(
        &self,
        Parameters(ValidateManifest { path, content }): Parameters<ValidateManifest>,
    ) -> Result<Json<Validation>, Failure> {
        let path = path.map(|input| local_path(&self.caller, "path", &input)).transpose()?;
        let check = move || match (path, content) {
            (Some(path), None) => Ok(Source::read(&path)?.findings),
            (None, Some(content)) => Ok(Manifest::check(content.as_bytes()).1),
            _ => Err(Problem::invalid_arguments("Give exactly one of path and content.")),
        };
        let mut findings = blocking(&self.caller, check).await?;
        findings.errors.sort_by_key(|error| error.at.line);
        Ok(Json(Validation { valid: findings.errors.is_empty(), findings }))
    }
}

#[tool_router(router = pack_publishing_tools, vis = "pub(crate)")]
impl Call {
    /// Publish a local pack as a new version in the catalog. It is one change, which undo_change
    /// takes back. A published version never changes.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn publish_pack(
        &self,
        Parameters(write): Parameters<Writing<PublishPack>>,
    ) -> Result<Json<Publication>, Failure> {
        let PublishPack { path, publisher, version } = write.what;
        let path = local_path(&self.caller, "path", &path)?;
        let version = version.as_deref().map(parse_version).transpose()?;
        let batch = publishing(self.caller.clone(), path, publisher, version);
        let result = self.write_batch(write.options, batch).await?;
        Ok(Json(Publication::of(result).ok_or_else(Problem::fault)?))
    }
}

async fn publishing(
    caller: Caller,
    path: PathBuf,
    publisher: String,
    version: Option<Version>,
) -> Result<Batch> {
    let Source { manifest, findings, files, .. } =
        blocking(&caller, move || Source::read(&path)).await?;
    if let Some(errors) = findings.summary() {
        return Err(Problem::invalid_arguments(format!("The pack is not valid. {errors}")));
    }
    let id = PackId::new(publisher.trim(), &manifest.name)?;
    let version = version.or(manifest.version).ok_or_else(|| {
        Problem::invalid_arguments(
            "Give version, such as \"1.0.0\". The manifest has no metadata.version, and the \
             version of a flat manifest is that of its schema.",
        )
    })?;
    let catalog = Catalog::of(&caller);
    let (scope, pack_folder) = (caller.scope(), catalog.folder_of(&id));
    let above = [
        (catalog.path, cms_client::kind::LIBRARY),
        (&catalog.path.join(&id.publisher), cms_client::kind::FOLDER),
        (&pack_folder, cms_client::kind::FOLDER),
    ];
    let making = above.map(|(folder, type_name)| async move {
        // One that exists needs no step. It may be of another type, or be or lie above a root.
        let is_missing =
            scope.contains(folder) && scope.locate(&folder.into()).await.found()?.is_none();
        Result::<_>::Ok(is_missing.then(|| create(folder, type_name, IfExists::Skip)))
    });
    let (versions, making) = futures::join!(catalog.version_folders(&id), all_at_once(making));
    // This also finds a folder that spells the version another way, such as 1.0.
    let taken = versions?.into_iter().find(|(it, _)| *it == version);
    if let Some((_, folder)) = taken {
        return Err(Problem::conflict(format!(
            "{id}@{version} exists already, in {folder}, and a published version never changes. \
             Publish under a new version."
        )));
    }

    let mut steps: Vec<_> = making?.into_iter().flatten().collect();
    steps.extend(version_steps(&pack_folder.join(&version.to_string()), files));
    let most = caller.bridge.options.limits.batch_steps;
    if steps.len() > most {
        return Err(Problem::too_large(format!(
            "The pack has {} files and folders, and limits.batch_steps allows {most}. Leave files \
             out, or raise the limit.",
            steps.len()
        )));
    }
    Ok(Batch::whole(steps))
}

fn version_steps(top: &RepoPath, files: Files) -> Vec<NamedIntent> {
    let mut steps = vec![create(top, cms_client::kind::FOLDER, IfExists::Fail)];
    let mut files = Vec::from_iter(files);
    // The manifest comes last, so that a version counts as published only when it is whole.
    files.sort_by_key(|(path, _)| *path == PackPath::manifest());
    let mut made = BTreeSet::new();
    for (path, bytes) in files {
        for folder in path.folders().filter(|folder| made.insert(folder.key())) {
            steps.push(create(
                &top.join(folder.as_str()),
                cms_client::kind::FOLDER,
                IfExists::Fail,
            ));
        }
        let path = top.join(path.as_str()).to_string();
        steps.push(step(WriteFile { path, bytes: Some(bytes.into()), ..WriteFile::default() }));
    }
    steps
}

fn create(folder: &RepoPath, type_name: &str, if_exists: IfExists) -> NamedIntent {
    step(CreateContent {
        parent: folder.folder().to_string(),
        type_name: type_name.to_owned(),
        name: folder.name().to_owned(),
        fields: serde_json::Map::new(),
        if_exists,
        expected_revision: None,
    })
}

fn step(intent: impl Intent + 'static) -> NamedIntent {
    NamedIntent::new("publish_pack", Ok(Box::new(intent)))
}

impl Publication {
    /// From the writes alone, so that a retry gets the first answer whatever the folder holds now.
    pub fn of(
        BatchResult { change_id, results, undoable, dry_run, review, .. }: BatchResult,
    ) -> Option<Self> {
        let writes = results.into_iter().map(|result| match result {
            StepResult::Write(write) => Some(write),
            StepResult::Failed(_) => None,
        });
        let writes: Vec<_> = writes.collect::<Option<_>>()?;
        let folder = RepoPath::stored(writes.last()?.item.path.as_str()).parent()?;
        let id = id_of(&folder.parent()?)?;
        let files = writes.iter().filter(|write| write.item.size.is_some());
        let files =
            files.filter_map(|write| write.item.path.as_str().get(folder.as_str().len() + 1..));
        Some(Self {
            pack: id.to_string(),
            publisher: id.publisher,
            name: id.name,
            version: folder.name().to_owned(),
            path: folder.to_string(),
            files: files.map(String::from).collect(),
            change_id,
            undoable,
            dry_run,
            visible_to_readers: writes.iter().all(|write| write.visible_to_readers),
            review,
        })
    }
}
