//! Finds what a pack holds: in the caller's installed copy if there is one, else in the catalog.

use semver::Version;

use super::{
    catalog::{Catalog, missing_file},
    manifest::{Kind, Manifest, Part},
    path::PackPath,
    reference::{PackId, Reference, Wanted},
    source::PackFolder,
    store::{Installed, Store},
    text::split_front_matter,
};
use crate::{Caller, Problem, Result};

pub struct PartText {
    pub id: PackId,
    pub version: Version,
    pub is_installed: bool,
    pub part: Part,
    pub front_matter: Option<String>,
    pub text: String,
}

impl PartText {
    fn new(id: PackId, version: Version, part: Part, text: Option<String>) -> Result<Self> {
        let text = text.ok_or_else(|| {
            Problem::not_found(format!(
                "The {} {} of {id} has no text. get_pack_info shows all that is known of it.",
                part.kind.noun(),
                part.name
            ))
        })?;
        let (front_matter, text) = split_front_matter(&text);
        let (front_matter, text) = (front_matter.map(String::from), text.to_owned());
        Ok(Self { id, version, is_installed: false, part, front_matter, text })
    }
}

pub async fn part(caller: &Caller, pack: &Reference, kind: Kind, name: &str) -> Result<PartText> {
    if let Some(found) = installed_part(caller, pack, kind, name).await? {
        return Ok(found);
    }
    let catalog = Catalog::of(caller);
    let release = catalog.resolve(pack).await?;
    let part = catalog.manifest(&release).await?.part(kind, name)?.clone();
    let text = match (&part.text, &part.file) {
        (None, Some((path, _))) => {
            Some(catalog.text(&release, path).await?.ok_or_else(|| missing_file(&release, path))?)
        }
        (text, _) => text.clone(),
    };
    PartText::new(release.id, release.version, part, text)
}

/// `None` if the pack is not installed, or not in the version that is asked for.
pub async fn installed_part(
    caller: &Caller,
    pack: &Reference,
    kind: Kind,
    name: &str,
) -> Result<Option<PartText>> {
    if pack.version == Wanted::Latest {
        return Ok(None);
    }
    let (pack, name) = (pack.clone(), name.to_owned());
    Store::read(caller, move |store| {
        let Some(installed) = store.get(&pack.id)? else { return Ok(None) };
        if matches!(&pack.version, Wanted::Exactly(wanted) if *wanted != installed.version) {
            return Ok(None);
        }
        let part = manifest_of(&installed)?.part(kind, &name)?.clone();
        let text = match (&part.text, &part.file) {
            (None, Some((path, _))) => Some(text_of(&installed, path)?),
            (text, _) => text.clone(),
        };
        let found = PartText::new(installed.id, installed.version, part, text)?;
        Ok(Some(PartText { is_installed: true, ..found }))
    })
    .await
}

/// For lists, which a broken pack must not take the others from. Using that pack says what is wrong.
pub async fn installed_manifests(caller: &Caller) -> Vec<(PackId, Manifest)> {
    let read = |store: &Store| {
        let with_manifest =
            |pack: Installed| manifest_of(&pack).map(|manifest| (pack.id, manifest));
        Ok(store.list().map(|pack| pack.and_then(with_manifest)).collect::<Vec<_>>())
    };
    let packs = Store::read(caller, read).await.unwrap_or_else(|problem| vec![Err(problem)]);
    let warn = |problem: &Problem| tracing::warn!(%problem, "an installed pack is left out");
    packs.into_iter().filter_map(|pack| pack.inspect_err(warn).ok()).collect()
}

fn manifest_of(pack: &Installed) -> Result<Manifest> {
    Manifest::read(text_of(pack, &PackPath::manifest())?.as_bytes(), pack.folder.display())
}

fn text_of(pack: &Installed, path: &PackPath) -> Result<String> {
    PackFolder::open(&pack.folder)?.text(path).map_err(|why| {
        Problem::conflict(format!(
            "The copy of {} in {} is damaged. {why} install_pack puts back what is missing.",
            pack.id,
            pack.folder.display()
        ))
    })
}
