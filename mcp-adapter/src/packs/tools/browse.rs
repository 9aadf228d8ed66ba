//! Finding packs in the catalog.

use std::cmp::Reverse;

use cms_client::{search_words, tasks::READS_AT_ONCE};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value};

use super::NamedPack;
use crate::{
    packs::{
        catalog::{Catalog, Release},
        manifest::{Kind, Manifest},
        path::PackPath,
        reference::{Reference, Wanted},
    },
    tools::prelude::*,
};

#[derive(Deserialize, JsonSchema)]
pub struct SearchPacks {
    /// Words that must all be in a pack's name, description, tags or contents. With none, all packs.
    query: Option<String>,
    /// Default 10.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct FoundPacks {
    packs: Vec<PackSummary>,
    /// How many match, whatever the limit.
    total: usize,
    /// Why some packs could not be searched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct PackSummary {
    /// publisher/name.
    pack: String,
    publisher: String,
    name: String,
    version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    tags: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PackInfo {
    #[serde(flatten)]
    summary: PackSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    license: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<String>,
    /// Highest first.
    versions: Vec<String>,
    /// Absent if all versions are pre-releases or await approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    latest: Option<String>,
    /// This version's folder in the CMS.
    path: String,
    contents: PackContents,
    manifest: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    readme: Option<String>,
    install_command: String,
}

#[derive(Serialize, JsonSchema)]
struct PackContents {
    agents: Vec<PackPart>,
    instructions: Vec<PackPart>,
    prompts: Vec<PackPart>,
    skills: Vec<PackPart>,
}

#[derive(Serialize, JsonSchema)]
struct PackPart {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

#[tool_router(router = pack_browse_tools, vis = "pub(crate)")]
impl Call {
    /// Find packs of agents, instructions, prompts and skills in the team's catalog.
    #[tool(annotations(read_only_hint = true))]
    async fn search_packs(
        &self,
        Parameters(search): Parameters<SearchPacks>,
    ) -> Result<Json<FoundPacks>, Failure> {
        let catalog = Catalog::of(&self.caller);
        let words = search_words(&search.query.unwrap_or_default());
        let reads = stream::iter(catalog.ids().await?).map(|id| async move {
            let Some(release) = catalog.foremost(&id).await? else { return Ok(None) };
            match catalog.manifest(&release).await {
                Err(problem) if problem.status >= 500 => Err(problem),
                manifest => Ok(Some((release, manifest))),
            }
        });
        let mut reads = reads.buffered(READS_AT_ONCE);
        let (mut hits, mut unreadable) = (Vec::new(), Vec::new());
        while let Some(read) = reads.try_next().await? {
            match read {
                Some((release, Ok(manifest))) => hits.extend(
                    relevance(&release, &manifest, &words)
                        .map(|relevance| (relevance, PackSummary::new(&release, &manifest))),
                ),
                Some((_, Err(problem))) => unreadable.push(problem.detail),
                None => {}
            }
        }
        hits.sort_by_key(|(relevance, _)| Reverse(*relevance));
        let total = hits.len();
        let packs = hits.into_iter().take(search.limit.unwrap_or(10)).map(|(_, it)| it).collect();
        Ok(Json(FoundPacks { packs, total, unreadable }))
    }

    /// Show a pack in the catalog: its versions, contents, manifest and README.
    #[tool(annotations(read_only_hint = true))]
    async fn get_pack_info(
        &self,
        Parameters(NamedPack { pack }): Parameters<NamedPack>,
    ) -> Result<Json<PackInfo>, Failure> {
        let (catalog, reference) = (Catalog::of(&self.caller), pack.parse::<Reference>()?);
        let releases = catalog.releases(&reference.id).await?;
        let latest = releases.iter().find(|release| release.can_be_latest());
        let release = match latest.or(releases.first()) {
            Some(release) if reference.version == Wanted::Any => release.clone(),
            _ => catalog.resolve(&reference).await?,
        };
        let readme = PackPath::readme();
        let (manifest, readme) =
            futures::join!(catalog.manifest(&release), catalog.text(&release, &readme));
        let manifest = manifest?;
        let readme = match readme {
            // The rest is still worth showing.
            Err(problem) if problem.status < 500 => Some(format!("({problem})")),
            read => read?,
        };
        let parts = |kind| {
            let parts = manifest.parts_of(kind).cloned();
            parts.map(|part| PackPart { name: part.name, description: part.description }).collect()
        };
        Ok(Json(PackInfo {
            summary: PackSummary::new(&release, &manifest),
            versions: releases.iter().map(|release| release.version.to_string()).collect(),
            latest: latest.map(|release| release.version.to_string()),
            path: release.folder.to_string(),
            contents: PackContents {
                agents: parts(Kind::Agent),
                instructions: parts(Kind::Instruction),
                prompts: parts(Kind::Prompt),
                skills: parts(Kind::Skill),
            },
            install_command: format!(
                "cms-bridge call install_pack '{{\"pack\": \"{}\"}}' --toolsets packs",
                release.label()
            ),
            author: manifest.author,
            license: manifest.license,
            repository: manifest.repository,
            manifest: manifest.json,
            readme,
        }))
    }
}

impl PackSummary {
    fn new(release: &Release, manifest: &Manifest) -> Self {
        Self {
            pack: release.id.to_string(),
            publisher: release.id.publisher.clone(),
            name: release.id.name.clone(),
            version: release.version.to_string(),
            description: manifest.description.clone(),
            tags: manifest.tags.clone(),
        }
    }
}

/// `None` unless the pack has every word. A word counts most in its name.
fn relevance(release: &Release, manifest: &Manifest, words: &[String]) -> Option<usize> {
    let parts =
        manifest.parts.iter().flat_map(|part| [Some(&part.name), part.description.as_ref()]);
    let contents: Vec<&str> = parts.flatten().map(String::as_str).collect();
    let least_first = [
        contents.join(" "),
        manifest.description.clone().unwrap_or_default(),
        manifest.tags.join(" "),
        release.id.to_string(),
    ]
    .map(|text| text.to_lowercase());
    words.iter().map(|word| least_first.iter().rposition(|text| text.contains(word))).sum()
}
