//! Installing, updating and uninstalling. These change the caller's own folder, never the CMS.

use super::NamedPack;
use crate::{
    packs::{
        catalog::{Catalog, Release},
        disk::local_path,
        reference::{Reference, Wanted},
        store::{Installed, Offer, Outcome, Store},
    },
    tools::prelude::*,
};

#[derive(Deserialize, JsonSchema)]
pub struct InstallPack {
    #[serde(flatten)]
    named: NamedPack,
    /// A local folder, in which the pack gets publisher/name/. On stdio and the command line only.
    target: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct InstalledPack {
    name: String,
    publisher: String,
    version: String,
    installed_path: String,
    installed_at: String,
}

#[derive(Serialize, JsonSchema)]
pub struct InstalledPacks {
    packs: Vec<InstalledPack>,
    /// Why some installed packs could not be listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PackChange {
    #[serde(flatten)]
    pack: InstalledPack,
    /// False if there was nothing to do.
    changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_version: Option<String>,
    /// Files that the user changed or added, which are still in installed_path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    kept: Vec<String>,
}

#[tool_router(router = pack_install_tools, vis = "pub(crate)")]
impl Call {
    /// Install a pack from the catalog, in place of any other version of it. Nothing in it is run.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn install_pack(
        &self,
        Parameters(install): Parameters<InstallPack>,
    ) -> Result<Json<PackChange>, Failure> {
        let target = install.target.map(|input| local_path(&self.caller, "target", &input));
        let target = target.transpose()?;
        let release = Catalog::of(&self.caller).resolve(&install.named.pack.parse()?).await?;
        let offer = self.fetch(release).await?;
        let outcome = Store::change(&self.caller, move |store| store.install(&offer, target));
        Ok(Json(outcome.await?.into()))
    }

    /// Bring an installed pack to the latest version, or to the one named. Refused if that would
    /// replace a file that the user changed.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn update_pack(
        &self,
        Parameters(NamedPack { pack }): Parameters<NamedPack>,
    ) -> Result<Json<PackChange>, Failure> {
        let reference = pack.parse::<Reference>()?;
        let id = reference.id.clone();
        Store::read(&self.caller, move |store| store.require(&id)).await?;
        let offer = self.fetch(Catalog::of(&self.caller).resolve(&reference).await?).await?;
        // Another process may have changed the pack meanwhile, so it is looked at again.
        let outcome = Store::change(&self.caller, move |store| {
            let installed = store.require(&offer.id)?;
            if reference.version == Wanted::Any && installed.version > offer.version {
                return Ok(Outcome::unchanged(installed));
            }
            store.install(&offer, None)
        });
        Ok(Json(outcome.await?.into()))
    }

    /// Remove an installed pack. Files that the user changed or added stay, and are listed.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn uninstall_pack(
        &self,
        Parameters(NamedPack { pack }): Parameters<NamedPack>,
    ) -> Result<Json<PackChange>, Failure> {
        let Reference { id, version } = pack.parse()?;
        let outcome = Store::change(&self.caller, move |store| {
            let installed = store.require(&id)?;
            if matches!(&version, Wanted::Exactly(named) if *named != installed.version) {
                return Err(Problem::not_found(format!(
                    "That version of {id} is not installed, but {} is. To remove it, name no version.",
                    installed.version
                )));
            }
            store.uninstall(installed)
        });
        Ok(Json(outcome.await?.into()))
    }

    /// List the packs that you have installed.
    #[tool(annotations(read_only_hint = true))]
    async fn list_installed(&self) -> Result<Json<InstalledPacks>, Failure> {
        let list = |store: &Store| {
            let (mut packs, mut unreadable) = (Vec::new(), Vec::new());
            for pack in store.list() {
                match pack {
                    Ok(pack) => packs.push(pack.into()),
                    Err(problem) => unreadable.push(problem.detail),
                }
            }
            Ok(InstalledPacks { packs, unreadable })
        };
        Ok(Json(Store::read(&self.caller, list).await?))
    }
}

impl Call {
    /// All is downloaded first, so that a slow or failing CMS never holds the store's lock.
    async fn fetch(&self, release: Release) -> Result<Offer> {
        let files = Catalog::of(&self.caller).files(&release).await?;
        Ok(Offer { id: release.id, version: release.version, files })
    }
}

impl From<Installed> for InstalledPack {
    fn from(pack: Installed) -> Self {
        Self {
            installed_at: pack.installed_at().to_string(),
            installed_path: pack.folder.display().to_string(),
            version: pack.version.to_string(),
            name: pack.id.name,
            publisher: pack.id.publisher,
        }
    }
}

impl From<Outcome> for PackChange {
    fn from(Outcome { pack, previous, is_changed, kept }: Outcome) -> Self {
        let previous_version = previous.map(|version| version.to_string());
        Self { pack: pack.into(), changed: is_changed, previous_version, kept }
    }
}
