//! The packs in the CMS, as one caller can see them: `<catalog>/<publisher>/<name>/<version>/`.
//!
//! Folders are listed rather than searched, so that a pack is there as soon as it is published.

use cms_client::{
    Item, Listing, RepoPath, Select, State, suggestion,
    tasks::{READS_AT_ONCE, all_at_once, side_by_side},
};
use futures::TryStreamExt;
use semver::Version;

use super::{
    Files, MOST_PACK_BYTES, MOST_PACK_FILES, MOST_TEXT_BYTES,
    manifest::Manifest,
    path::PackPath,
    reference::{PackId, Reference, Wanted, parse_version},
    text,
};
use crate::{Caller, Code, Found, Problem, Result, Scope, litter::is_hidden};

#[derive(Clone, Copy)]
pub struct Catalog<'a> {
    scope: &'a Scope,
    pub path: &'a RepoPath,
}

/// One version of a pack. Its manifest is written last, so with one it is whole.
#[derive(Clone)]
pub struct Release {
    /// As the catalog spells it.
    pub id: PackId,
    pub version: Version,
    pub folder: RepoPath,
    manifest_file: Item,
}

impl Release {
    pub fn label(&self) -> String {
        format!("{}@{}", self.id, self.version)
    }

    /// Editors also see what awaits approval, which must not reach them as an update.
    pub fn can_be_latest(&self) -> bool {
        let Item { state, version, .. } = &self.manifest_file;
        self.version.pre.is_empty()
            && version.major > 0
            && !matches!(state, State::Pending | State::Rejected)
    }
}

impl<'a> Catalog<'a> {
    pub fn of(caller: &'a Caller) -> Self {
        Self { scope: caller.scope(), path: &caller.bridge.options.packs.catalog }
    }

    pub fn folder_of(self, id: &PackId) -> RepoPath {
        self.path.join(&id.publisher).join(&id.name)
    }

    /// Every pack's folder, by name. One may hold no version.
    pub async fn ids(self) -> Result<Vec<PackId>> {
        let mut ids = Vec::new();
        if self.scope.contains(self.path) {
            let publishers = self.folders(self.path).await?;
            let packs = publishers.iter().map(|folder| self.folders(folder));
            ids = side_by_side(READS_AT_ONCE, packs).await?.concat();
        } else {
            // The roots may reach just some publishers, or some packs.
            let roots: Vec<_> =
                self.scope.roots().iter().filter(|it| it.is_within(self.path)).collect();
            if roots.is_empty() {
                self.scope.admit(self.path).map_err(|problem| problem.at("packs.catalog"))?;
            }
            for root in roots {
                match root.parent() {
                    Some(parent) if parent == *self.path => ids.extend(self.folders(root).await?),
                    Some(parent) if parent.parent().as_ref() == Some(self.path) => {
                        ids.push(root.clone())
                    }
                    _ => {}
                }
            }
        }
        let mut ids: Vec<PackId> = ids.iter().filter_map(id_of).collect();
        ids.sort_by_key(|id| id.to_string().to_lowercase());
        ids.dedup();
        Ok(ids)
    }

    /// The folders that are named as versions, whole or not, highest first.
    pub async fn version_folders(self, id: &PackId) -> Result<Vec<(Version, RepoPath)>> {
        let folders = self.folders(&self.folder_of(id)).await?.into_iter();
        let mut versions: Vec<_> = folders
            .filter_map(|folder| Some((parse_version(folder.name()).ok()?, folder)))
            .collect();
        versions.sort_by(|a, b| b.0.cmp(&a.0));
        Ok(versions)
    }

    async fn release(self, (version, folder): (Version, RepoPath)) -> Result<Option<Release>> {
        let id = folder.parent().as_ref().and_then(id_of);
        let manifest = self.file(&folder, &PackPath::manifest()).await?;
        Ok(id.zip(manifest).map(|(id, manifest_file)| Release {
            id,
            version,
            folder,
            manifest_file,
        }))
    }

    /// Highest first.
    pub async fn releases(self, id: &PackId) -> Result<Vec<Release>> {
        let releases = self.version_folders(id).await?.into_iter().map(|it| self.release(it));
        Ok(side_by_side(READS_AT_ONCE, releases).await?.into_iter().flatten().collect())
    }

    /// The latest version, or else the highest.
    pub async fn foremost(self, id: &PackId) -> Result<Option<Release>> {
        let mut highest = None;
        for folder in self.version_folders(id).await? {
            match self.release(folder).await? {
                Some(release) if release.can_be_latest() => return Ok(Some(release)),
                other => highest = highest.or(other),
            }
        }
        Ok(highest)
    }

    pub async fn resolve(self, Reference { id, version }: &Reference) -> Result<Release> {
        let found = match version {
            Wanted::Exactly(wanted) => {
                match self.version_folders(id).await?.into_iter().find(|(it, _)| it == wanted) {
                    Some(folder) => self.release(folder).await?,
                    None => None,
                }
            }
            Wanted::Any | Wanted::Latest => self.foremost(id).await?.filter(Release::can_be_latest),
        };
        if let Some(release) = found {
            return Ok(release);
        }
        let labels: Vec<String> = self.releases(id).await?.iter().map(Release::label).collect();
        let choice = suggestion("", labels.iter().map(String::as_str));
        Err(Problem::not_found(match version {
            _ if labels.is_empty() => {
                let others = self.ids().await?.into_iter().filter(|other| other != id);
                let others: Vec<String> = others.map(String::from).collect();
                let hint = suggestion(&id.to_string(), others.iter().map(String::as_str));
                format!("The catalog has no pack {id}. {hint}")
            }
            Wanted::Exactly(wanted) => format!("{id} has no version {wanted}. {choice}"),
            _ => format!(
                "{id} has only pre-releases or versions that await approval, so name one. {choice}"
            ),
        }))
    }

    pub async fn manifest(self, release: &Release) -> Result<Manifest> {
        let bytes = self.download(&release.manifest_file, MOST_TEXT_BYTES).await?;
        Manifest::read(&bytes, release.label())
    }

    /// `None` if there is no such file.
    pub async fn text(self, release: &Release, path: &PackPath) -> Result<Option<String>> {
        let Some(file) = self.file(&release.folder, path).await? else { return Ok(None) };
        let text = text::decode(&self.download(&file, MOST_TEXT_BYTES).await?);
        text.map(Some).map_err(|why| Problem::conflict(format!("{} {why}", file.path)))
    }

    /// All of a version, checked against its manifest: anyone who may edit it can have broken it.
    pub async fn files(self, release: &Release) -> Result<Files> {
        let (manifest, items) = futures::join!(self.manifest(release), self.tree(release));
        let (manifest, mut items) = (manifest?, items?);
        let named = manifest.parts.iter().filter_map(|part| Some(part.file.as_ref()?.0.clone()));
        let named: Vec<PackPath> = named.chain([PackPath::manifest()]).collect();
        // The CMS ignores letter case and a disk may not, so the manifest's spelling is used.
        for path in &named {
            let found = items.iter_mut().find(|(stored, _)| stored.key() == path.key());
            found.ok_or_else(|| missing_file(release, path))?.0 = path.clone();
        }
        let downloads = items.into_iter().map(|(path, item)| async move {
            Result::<_>::Ok((path, self.download(&item, item.size.unwrap_or(0)).await?))
        });
        Ok(side_by_side(READS_AT_ONCE, downloads).await?.into_iter().collect())
    }

    async fn tree(self, release: &Release) -> Result<Vec<(PackPath, Item)>> {
        let (mut files, mut size) = (Vec::new(), 0);
        let mut folders = vec![(".".to_owned(), release.folder.clone())];
        while !folders.is_empty() {
            // A few at a time, so that a pack that is too large is not listed whole.
            let next = folders.split_off(folders.len().saturating_sub(READS_AT_ONCE));
            let lists = all_at_once(next.iter().map(|(_, folder)| self.children(folder))).await?;
            for ((way, _), children) in next.iter().zip(lists) {
                for item in children.into_iter().filter(|it| !is_hidden(it.name())) {
                    let way = format!("{way}/{}", item.name());
                    let Some(bytes) = item.size else {
                        folders.push((way, item.path));
                        continue;
                    };
                    size += bytes;
                    files.push((PackPath::parse(&way).map_err(Problem::conflict)?, item));
                }
            }
            if size > MOST_PACK_BYTES || files.len() > MOST_PACK_FILES {
                return Err(Problem::too_large(format!(
                    "{} has more than {MOST_PACK_FILES} files or {MOST_PACK_BYTES} bytes. Ask its \
                     publisher for a smaller version.",
                    release.label()
                )));
            }
        }
        Ok(files)
    }

    async fn download(self, file: &Item, most: u64) -> Result<Vec<u8>> {
        let mut download = self.scope.download(file, None, None).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = download.bytes.try_next().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() as u64 > most {
                return Err(Problem::too_large(format!(
                    "{} has more than {most} bytes. Ask its publisher for a smaller version.",
                    file.path
                )));
            }
        }
        Ok(bytes)
    }

    /// A file that the caller may not open is not there for them.
    async fn file(self, folder: &RepoPath, path: &PackPath) -> Result<Option<Item>> {
        match self.scope.get(&folder.join(path.as_str()).into(), &Select::Nothing, None).await {
            Err(problem) if problem.code == Code::Forbidden => Ok(None),
            read => Ok(read.found()?.filter(|item| item.size.is_some())),
        }
    }

    async fn folders(self, parent: &RepoPath) -> Result<Vec<RepoPath>> {
        let children = self.children(parent).await?.into_iter();
        Ok(children.filter(|item| item.size.is_none()).map(|item| item.path).collect())
    }

    /// A missing folder has none.
    async fn children(self, parent: &RepoPath) -> Result<Vec<Item>> {
        let (mut listing, mut items) = (Listing::first(200, Select::Nothing), Vec::new());
        while let Some(page) = self.scope.children(&parent.into(), &listing).await.found()? {
            items.extend(page.items);
            let Some(next) = page.next else { break };
            listing.paging.position = next;
        }
        Ok(items)
    }
}

pub fn id_of(pack_folder: &RepoPath) -> Option<PackId> {
    PackId::new(pack_folder.parent()?.name(), pack_folder.name()).ok()
}

pub fn missing_file(release: &Release, path: &PackPath) -> Problem {
    Problem::conflict(format!(
        "{} names the file {path}, which is missing, awaits approval or is closed to you. Ask its \
         publisher, or use another version.",
        release.label()
    ))
}
