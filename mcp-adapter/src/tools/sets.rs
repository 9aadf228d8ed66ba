//! Writes to all the items of a selection.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use change_engine::{Lookahead, NamedIntent, Set, steps_that_fit};
use cms_client::{Id, RepoPath, field, suggestion};
use futures::{StreamExt, stream};
use serde_json::{Map, Value};

use super::{
    listing::field_names,
    prelude::*,
    replacing::{ReplaceIn, Replacement},
    select::{Selected, Selection},
    writing::SetWriting,
};
use crate::{CallOptions, Tool, shapes::Summary};

/// These take along all that lies below an item.
const TAKE_SUBTREES: [&str; 3] = ["move_content", "copy_content", "delete_content"];

#[derive(Deserialize, JsonSchema)]
pub struct ChangeMany {
    /// The items. It needs under or ids.
    select: Selection,
    /// Such as update_content, move_content, delete_content or change_state.
    tool: String,
    /// That tool's, without contentId.
    #[serde(default)]
    arguments: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReplaceText {
    /// The items. It needs under or ids.
    select: Selection,
    #[serde(flatten)]
    replacement: Replacement,
}

#[tool_router(router = set_tools, vis = "pub(super)")]
impl Call {
    /// Run one write tool on every selected item, as one change: to reassign, reschedule, move,
    /// publish or delete many. Call it with dryRun, then again with planHash as expectedPlan.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn change_many(
        &self,
        Parameters(write): Parameters<SetWriting<ChangeMany>>,
    ) -> Result<Json<Summary>, Failure> {
        let (what, options) = write.parts();
        self.write_set(options, self.steps_of(what)).await
    }

    /// Replace a phrase in the text fields and text files of every selected item, as one change. It
    /// finds the places itself. Call it with dryRun, then again with planHash as expectedPlan.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn replace_text(
        &self,
        Parameters(write): Parameters<SetWriting<ReplaceText>>,
    ) -> Result<Json<Summary>, Failure> {
        let (what, options) = write.parts();
        self.write_set(options, self.replacements_of(what)).await
    }
}

/// Whether `change_many` can run it. What is in the trash cannot be selected.
fn suits_sets(tool: &Tool) -> bool {
    tool.is_step() && tool.takes("contentId") && tool.name() != "restore_content"
}

impl Call {
    async fn selected(&self, select: &Selection) -> Result<Vec<Selected>> {
        select.items(self.scope(), self.caller.actor.limits().set_items).await
    }

    async fn steps_of(&self, ChangeMany { select, tool, arguments }: ChangeMany) -> Result<Set> {
        let tool = self.tool_for_sets(tool.trim())?;
        let arguments = shared_arguments(tool, arguments)?;
        let items = self.selected(&select).await?;
        let (mut lookahead, mut carriers, mut holders) =
            (Lookahead::default(), HashMap::new(), HashSet::new());
        if TAKE_SUBTREES.contains(&tool.name()) {
            carriers = carriers_of(&items);
            let excluded = select.excluded(self.scope()).await?.into_iter().map(RepoPath::stored);
            holders = excluded.flat_map(|path| folders_of(&path)).collect::<HashSet<_>>();
        } else {
            lookahead = lookahead_of(&items);
        }
        let at_once = steps_that_fit(change_engine::to_json(&arguments).len());
        let shared = Arc::new((self.caller.clone(), self.handlers, arguments, carriers, holders));
        let step = move |item: Selected| {
            let shared = Arc::clone(&shared);
            async move {
                let (caller, handlers, arguments, carriers, holders) = &*shared;
                if let Some(carrier) = carriers.get(&item.id) {
                    return Ok(NamedIntent::skipped(item.path, format!("It goes with {carrier}.")));
                }
                if holders.contains(&item.path) {
                    let detail =
                        "It holds an item that select.exclude names, which would go with it.";
                    return Ok(NamedIntent::new(tool.name(), Err(Problem::conflict(detail)))
                        .about(item.path));
                }
                let mut arguments = arguments.clone();
                arguments.insert("contentId".to_owned(), item.id.to_string().into());
                let call = Call::new(caller.clone(), tool, handlers, CallOptions::default());
                let intent = call.into_step(arguments).await?;
                Ok(NamedIntent::new(tool.name(), Ok(intent)).about(item.path))
            }
        };
        Ok(Set::new(stream::iter(items).then(step), lookahead, at_once))
    }

    fn tool_for_sets(&self, name: &str) -> Result<&'static Tool> {
        match self.caller.tool(name) {
            Ok(tool) if suits_sets(tool) => Ok(tool),
            Err(refusal) if refusal.code == crate::Code::Forbidden => Err(refusal),
            _ => {
                let names = self.caller.tools().filter(|tool| suits_sets(tool)).map(Tool::name);
                Err(Problem::invalid_arguments(format!(
                    "tool: {name:.60} cannot be applied to a set. {} For text in files use replace_text, \
                     and for new items import_rows.",
                    suggestion("", names)
                )))
            }
        }
    }

    async fn replacements_of(
        &self,
        ReplaceText { select, mut replacement }: ReplaceText,
    ) -> Result<Set> {
        replacement.matcher()?;
        replacement.encoding.as_deref().map(formats::text::check_encoding).transpose()?;
        if let Some(input) = &mut replacement.fields {
            let files: Vec<_> =
                input.extract_if(.., |it| it.trim().eq_ignore_ascii_case(field::BYTES)).collect();
            *input = field_names(self.scope(), input).await?;
            let schema = self.scope().schema().await?;
            let is_text = |name: &&String| {
                schema
                    .find_field(name)
                    .is_ok_and(|all| all.iter().any(|it| it.kind.is_text() && !it.read_only))
            };
            if let Some(other) = input.iter().find(|name| !is_text(name)) {
                return Err(Problem::invalid_arguments(format!(
                    "fields: {other} is not a text that can be written. Set it with change_many."
                )));
            }
            input.extend(files.first().map(|_| field::BYTES.to_owned()));
        }
        let (items, replacement) = (self.selected(&select).await?, Arc::new(replacement));
        let step = move |item: Selected| {
            let intent = ReplaceIn { item: item.id, replacement: Arc::clone(&replacement) };
            Ok(NamedIntent::new("replace_text", Ok(Box::new(intent))).about(item.path))
        };
        Ok(Set::new(stream::iter(items).map(step), Lookahead::default(), usize::MAX))
    }
}

/// The arguments that all items get, as `tool` reads them.
fn shared_arguments(tool: &Tool, mut sent: Map<String, Value>) -> Result<Map<String, Value>> {
    let is_given =
        |name: &&str| sent.get(*name).is_some_and(|it| !it.is_null() && it != "" && it != false);
    if let Some(name) = ["contentId", "expectedRevision", "permanent"].into_iter().find(is_given) {
        return Err(Problem::invalid_arguments(format!(
            "arguments.{name} is for one item, and cannot be given for a set. Leave it out."
        )));
    }
    if let Some(name) = ["dryRun", "idempotencyKey"].into_iter().find(is_given) {
        return Err(Problem::invalid_arguments(format!(
            "Give {name} beside arguments, not within it."
        )));
    }
    sent.insert("contentId".to_owned(), "0".into());
    sent.remove("expectedRevision");
    tool.read_arguments(sent.into()).map_err(|problem| problem.at("arguments"))
}

/// By id, for each of `items` that lies below another, the highest of those.
fn carriers_of(items: &[Selected]) -> HashMap<Id, Arc<str>> {
    let folders: HashSet<_> = items.iter().flat_map(|item| folders_of(&item.path)).collect();
    let selected = items.iter().filter(|item| folders.contains(&item.path));
    let selected: HashMap<_, Arc<str>> =
        selected.map(|it| (&it.path, it.path.as_str().into())).collect();
    let carrier =
        |path| folders_of(path).filter_map(|folder| selected.get(&folder)).last().cloned();
    items.iter().filter_map(|item| Some((item.id, carrier(&item.path)?))).collect()
}

fn folders_of(path: &RepoPath) -> impl Iterator<Item = RepoPath> + use<> {
    std::iter::successors(path.parent(), RepoPath::parent)
}

/// An item inherits modes and permissions from its folders, which may be changed before it.
fn lookahead_of(items: &[Selected]) -> Lookahead {
    let mut lookahead = Lookahead::default();
    (0..).zip(items).for_each(|(index, item)| lookahead.needs_folders_of(index, &item.path));
    lookahead
}
