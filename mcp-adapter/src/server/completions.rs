//! Completes paths, type names and pages of the manual, within the caller's roots.

use cms_client::{Listing, RepoPath, Select};
use rmcp::model::{CompleteRequestParams, CompletionInfo, Reference};

use super::resources::{CONTENT, DOCS, TYPES};
use crate::{Caller, Problem, Result, boxed, manual, packs};

/// The most that the protocol allows.
const MOST_VALUES: usize = 100;
const MOST_CHILDREN_READ: usize = 2000;

#[boxed]
pub async fn complete(caller: &Caller, request: &CompleteRequestParams) -> Result<CompletionInfo> {
    let input = request.argument.value.as_str();
    let uri = match &request.r#ref {
        Reference::Resource(template) => template.uri.as_str(),
        _ => "",
    };
    let has_content = caller.tool("get_content").is_ok();
    let of_packs = packs::completions::candidates(caller, request).await?;
    let candidates = match request.argument.name.as_str() {
        _ if of_packs.is_some() => of_packs.unwrap_or_default(),
        _ if uri.starts_with(DOCS) && caller.tool("get_doc").is_ok() => {
            manual::pages().iter().map(|page| page.name.to_owned()).collect()
        }
        _ if !has_content => Vec::new(),
        name if name == "type" || uri.starts_with(TYPES) => {
            caller.scope().schema().await?.types().map(|each| each.name.clone()).collect()
        }
        // In a URI, the path has no first slash.
        _ if uri.starts_with(CONTENT) && !input.starts_with('/') => {
            paths(caller, input).await?.iter().map(|path| path[1..].to_owned()).collect()
        }
        name if uri.starts_with(CONTENT) || ["contentId", "parent", "under"].contains(&name) => {
            paths(caller, input).await?
        }
        _ => Vec::new(),
    };
    let bare = |text: &str| text.trim_start_matches('/').to_lowercase();
    let mut values: Vec<String> =
        candidates.into_iter().filter(|value| bare(value).starts_with(&bare(input))).collect();
    values.sort();
    values.dedup();
    let total = values.len();
    values.truncate(MOST_VALUES);
    CompletionInfo::with_pagination(values, Some(total as u32), total > MOST_VALUES)
        .map_err(Problem::internal_error)
}

/// The roots, and the children of the folder that `input` has reached.
async fn paths(caller: &Caller, input: &str) -> Result<Vec<String>> {
    let mut paths: Vec<String> = caller.roots().iter().map(ToString::to_string).collect();
    let folder = input.rsplit_once('/').and_then(|(folder, _)| folder.parse::<RepoPath>().ok());
    let Some(folder) = folder.filter(|folder| caller.scope().contains(folder)) else {
        return Ok(paths);
    };
    let mut listing = Listing::first(200, Select::Nothing);
    while paths.len() < MOST_CHILDREN_READ {
        let page = match caller.scope().children(&(&folder).into(), &listing).await {
            Err(problem) if problem.status < 500 => break,
            page => page?,
        };
        paths.extend(page.items.iter().map(|item| item.path.to_string()));
        let Some(next) = page.next else { break };
        listing.paging.position = next;
    }
    Ok(paths)
}
