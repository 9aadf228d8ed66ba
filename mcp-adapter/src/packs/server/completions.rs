//! Completes publishers, packs and the names in them.

use rmcp::model::{CompleteRequestParams, Reference as Subject};

use super::{
    is_on,
    prompts::{CREATE, FIND, INSTALL, pack_types},
    resources::{PACK, kind_of},
};
use crate::{
    Caller, Result,
    packs::{
        catalog::Catalog,
        lookup,
        manifest::Kind,
        reference::{PackId, Reference, Wanted},
    },
};

/// All values that the argument could have, or `None` if it is not about packs.
pub async fn candidates(
    caller: &Caller,
    request: &CompleteRequestParams,
) -> Result<Option<Vec<String>>> {
    if !is_on(caller) {
        return Ok(None);
    }
    let values = match &request.r#ref {
        Subject::Prompt(prompt) => match prompt.name.as_str() {
            INSTALL => packs(caller).await?.into_iter().map(String::from).collect(),
            CREATE => pack_types().map(String::from).collect(),
            // A variable of a pack's prompt is free text, even one that is named type or parent.
            name if name == FIND || name.contains('.') => Vec::new(),
            _ => return Ok(None),
        },
        Subject::Resource(template) => match template.uri.split_once("://") {
            Some((scheme, _)) if scheme == PACK || kind_of(scheme).is_some() => {
                in_uri(caller, kind_of(scheme), request).await?
            }
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    Ok(Some(values))
}

async fn in_uri(
    caller: &Caller,
    kind: Option<Kind>,
    request: &CompleteRequestParams,
) -> Result<Vec<String>> {
    let chosen = |name: &str| request.context.as_ref()?.arguments.as_ref()?.get(name);
    let mut packs = packs(caller).await?;
    if request.argument.name == "publisher" {
        return Ok(packs.into_iter().map(|id| id.publisher).collect());
    }
    packs.retain(|id| chosen("publisher").is_none_or(|it| it.eq_ignore_ascii_case(&id.publisher)));
    let Some(kind) = kind.filter(|_| request.argument.name == "name") else {
        return Ok(packs.into_iter().map(|id| id.name).collect());
    };
    let is_chosen =
        |id: &PackId| chosen("pack").is_some_and(|it| it.eq_ignore_ascii_case(&id.name));
    let Some(id) = packs.into_iter().find(is_chosen) else { return Ok(Vec::new()) };
    let installed = lookup::installed_manifests(caller).await.into_iter().find(|(it, _)| *it == id);
    let manifest = match installed {
        Some((_, manifest)) => manifest,
        None => {
            let (catalog, pack) = (Catalog::of(caller), Reference { id, version: Wanted::Latest });
            or_nothing(async { catalog.manifest(&catalog.resolve(&pack).await?).await }.await)?
        }
    };
    Ok(manifest.parts_of(kind).map(|part| part.name.clone()).collect())
}

/// In the catalog, or installed.
async fn packs(caller: &Caller) -> Result<Vec<PackId>> {
    let mut ids = or_nothing(Catalog::of(caller).ids().await)?;
    ids.extend(lookup::installed_manifests(caller).await.into_iter().map(|(id, _)| id));
    Ok(ids)
}

/// What the caller cannot have completes to nothing. A CMS that fails is still an error.
fn or_nothing<T: Default>(result: Result<T>) -> Result<T> {
    result.or_else(|problem| if problem.status < 500 { Ok(T::default()) } else { Err(problem) })
}
