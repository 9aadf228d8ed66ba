//! Packs, and their agents, instructions and prompts, as resources.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{Resource, ResourceContents, ResourceTemplate};
use serde_json::{Value, json};

use super::is_on;
use crate::{
    Caller, Code, Problem, Result,
    packs::{lookup, manifest::Kind},
};

pub(super) const PACK: &str = "pack";
const INSTALLED: &str = "packs://installed";
/// Each is a URI scheme, by its noun.
const KINDS: [Kind; 3] = [Kind::Agent, Kind::Instruction, Kind::Prompt];

const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) fn kind_of(scheme: &str) -> Option<Kind> {
    KINDS.into_iter().find(|kind| kind.noun() == scheme)
}

/// What is installed. The catalog is reached through the templates.
pub async fn list(caller: &Caller) -> Vec<Resource> {
    if !is_on(caller) {
        return Vec::new();
    }
    let installed = Resource::new(INSTALLED, "installed-packs").with_mime_type(JSON);
    let mut resources = vec![installed.with_description("The packs that you have installed.")];
    for (id, manifest) in lookup::installed_manifests(caller).await {
        for part in manifest.parts.iter().filter(|it| KINDS.contains(&it.kind) && it.has_text()) {
            let name = utf8_percent_encode(&part.name, ESCAPED);
            let uri = format!("{}://{id}/{name}", part.kind.noun());
            let mut resource = Resource::new(uri, format!("{id}/{}", part.name));
            resource.description.clone_from(&part.description);
            resources.push(resource.with_mime_type(MARKDOWN));
        }
    }
    resources
}

pub fn templates(caller: &Caller) -> Vec<ResourceTemplate> {
    if !is_on(caller) {
        return Vec::new();
    }
    let pack = ResourceTemplate::new(format!("{PACK}://{{publisher}}/{{name}}"), PACK)
        .with_description("A pack in the catalog, with its versions and contents.");
    let part = |noun: &str| {
        ResourceTemplate::new(format!("{noun}://{{publisher}}/{{pack}}/{{name}}"), noun)
            .with_description(format!("The text of a pack's {noun}."))
    };
    [pack].into_iter().chain(KINDS.map(|kind| part(kind.noun()))).collect()
}

/// `None` for a URI that is not one of these.
pub async fn read(caller: &Caller, uri: &str) -> Option<Result<ResourceContents>> {
    let (scheme, rest) = uri.split_once("://").filter(|_| is_on(caller))?;
    let rest = percent_decode_str(rest.trim_end_matches('/')).decode_utf8_lossy();
    let result_of = async |tool, arguments| Ok((caller.call(tool, arguments).await?.json, JSON));
    let read = match scheme {
        _ if uri == INSTALLED => result_of("list_installed", Value::Null).await,
        PACK => result_of("get_pack_info", json!({"pack": rest})).await,
        _ => part(caller, kind_of(scheme)?, &rest).await.map(|text| (text, MARKDOWN)),
    };
    Some(match read {
        Ok((text, mime_type)) => Ok(ResourceContents::text(text, uri).with_mime_type(mime_type)),
        // A URI that could name nothing names nothing.
        Err(problem) if problem.code == Code::InvalidArguments => {
            Err(Problem::not_found(problem.detail))
        }
        Err(problem) => Err(problem),
    })
}

async fn part(caller: &Caller, kind: Kind, path: &str) -> Result<String> {
    let [publisher, pack, name] = path.splitn(3, '/').collect::<Vec<_>>()[..] else {
        return Err(Problem::not_found(format!(
            "Write the URI as {}://publisher/pack/name.",
            kind.noun()
        )));
    };
    Ok(lookup::part(caller, &format!("{publisher}/{pack}").parse()?, kind, name).await?.text)
}
