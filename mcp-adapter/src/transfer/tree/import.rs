//! A tree in a folder, as the steps of one change.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use change_engine::{Intent, Lookahead, NamedIntent, Set, steps_that_fit};
use cms_client::{FieldDef, FieldKind, RepoPath, Schema, Select, kind::FILE};
use futures::{StreamExt, stream};
use serde_json::{Map, Value, json};

use super::{form::Description, order::order, reading::Tree};
use crate::{
    Caller, Found, Problem, Result, boxed,
    tools::{CLOSE, Closing, IMPORT, LocalBytes, TreeItem},
    transfer::run::{Report, Run},
};

const OPEN: &str = "To import it with the permissions of its new place, add --open.";

pub struct TreeImport {
    pub folder: PathBuf,
    pub target: String,
    /// Whether what was closed may take on the permissions of its new place.
    pub open: bool,
}

/// The part of an item that one step writes.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Item,
    Permissions,
    /// What the first step had to leave out: references to later items, and of a closed item, its
    /// texts and bytes.
    Rest,
}

/// What is kept of an item until its steps are due.
#[derive(Default)]
struct Outline {
    is_closed: bool,
    /// Each reference within the tree: its field, whether that is required, and its target.
    targets: Vec<(String, bool, usize)>,
    /// The fields with a target that is made later.
    deferred: BTreeSet<String>,
    /// The nearest item above it that is closed.
    closed_above: Option<usize>,
}

struct Importer {
    caller: Caller,
    tree: Tree,
    schema: Arc<Schema>,
    outlines: Vec<Outline>,
    is_proposed: bool,
}

impl TreeImport {
    #[boxed]
    pub async fn run(&self, caller: &Caller, run: &Run) -> Result<Report> {
        let scope = caller.scope();
        let there = scope.get(&self.target.parse()?, &Select::Nothing, None).await.found()?;
        let top =
            there.as_ref().map_or_else(|| self.target.parse(), |item| Ok(item.path.clone()))?;
        let tree = Tree::read(&self.folder, &top)?;
        let command = [json!([tree.stamp, top.key()]), json!(self.open)];
        let intents = Box::pin(async {
            if !self.open {
                check_stays_closed(caller, &tree, there.is_some()).await?;
            }
            let (schema, is_proposed) = (scope.schema().await?, run.is_proposed(caller));
            let mut importer = Importer {
                caller: caller.clone(),
                tree,
                schema,
                outlines: Vec::new(),
                is_proposed,
            };
            let at_once = importer.outline(self.open, there.is_some())?;
            let (steps, lookahead) = importer.steps(there.is_some());
            let (importer, count) = (Arc::new(importer), steps.len());
            let intents = stream::iter(steps)
                .then(move |(index, part)| Arc::clone(&importer).intent(index, part));
            Ok((Set::new(intents.map(Ok), lookahead, at_once), count))
        });
        run.write(caller, IMPORT, format!("Import to {top}"), command, intents).await
    }
}

/// Refuses a tree whose closed parts are not known, or that would leave a closed place for an open one.
async fn check_stays_closed(caller: &Caller, tree: &Tree, has_top: bool) -> Result<()> {
    let (manifest, top) = (&tree.manifest, &tree.nodes[0].path);
    if manifest.permissions_unread {
        return Err(Problem::conflict(format!(
            "The CMS user that exported the tree could not read its permissions, so parts of it may have been closed. {OPEN}"
        )));
    }
    let is_closed = manifest.top.permissions.is_some();
    let place = if has_top { top.clone() } else { top.folder() };
    let relies_on_place = if has_top {
        is_closed || manifest.closed_above
    } else {
        manifest.closed_above && !is_closed
    };
    // All content lies in one closed folder, so a tree of all of it can go back there.
    let is_all = has_top && top.folder() == RepoPath::root();
    if relies_on_place && !is_all && caller.scope().is_closed_place(&place).await? != Some(true) {
        return Err(Problem::conflict(format!(
            "The tree comes from a place with permissions of its own, and {place} is not known to have any. Close that first. {OPEN}"
        )));
    }
    Ok(())
}

impl Importer {
    /// Gives how many steps fit in memory at once.
    fn outline(&mut self, opens: bool, has_top: bool) -> Result<usize> {
        let nodes = &self.tree.nodes;
        let indexes: HashMap<_, _> = nodes.iter().map(|node| &node.path).zip(0..).collect();
        let mut largest = 0;
        for node in nodes {
            let description = self.tree.description(node)?;
            largest = largest.max(change_engine::to_json(&description.fields).len());
            let is_written = node.parent.is_some() || !has_top;
            let mut outline = Outline {
                is_closed: description.permissions.is_some() && is_written && !opens,
                ..Outline::default()
            };
            outline.closed_above = node.parent.and_then(|parent| {
                let above = &self.outlines[parent];
                above.is_closed.then_some(parent).or(above.closed_above)
            });
            // An item whose fields do not fit fails when its step is due.
            for (field, value) in
                self.fields(&description).unwrap_or_default().into_iter().filter(|it| is_link(it.0))
            {
                let paths = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
                let targets = paths
                    .iter()
                    .filter_map(|it| indexes.get(&it.as_str()?.parse::<RepoPath>().ok()?));
                outline.targets.extend(
                    targets.map(|target| (field.name.clone(), field.refuses_blank(), *target)),
                );
            }
            self.outlines.push(outline);
        }
        Ok(steps_that_fit(largest))
    }

    fn steps(&mut self, has_top: bool) -> (Vec<(usize, Part)>, Lookahead) {
        let required = |it: &Outline| it.targets.iter().filter(|it| it.1).map(|it| it.2).collect();
        let parents: Vec<_> = self.tree.nodes.iter().map(|node| node.parent).collect();
        let (mut steps, mut rests, mut is_made) =
            (Vec::new(), Vec::new(), vec![false; parents.len()]);
        for index in order(&parents, &self.outlines.iter().map(required).collect::<Vec<_>>()) {
            let outline = &mut self.outlines[index];
            if index > 0 || !has_top {
                let later = outline
                    .targets
                    .iter()
                    .filter(|(_, is_required, target)| !is_required && !is_made[*target]);
                outline.deferred = later.map(|(field, ..)| field.clone()).collect();
                steps.push((index, Part::Item));
                steps.extend(outline.is_closed.then_some((index, Part::Permissions)));
                rests.extend(
                    (outline.is_closed || !outline.deferred.is_empty())
                        .then_some((index, Part::Rest)),
                );
            }
            is_made[index] = true;
        }
        steps.append(&mut rests);
        let mut lookahead = Lookahead::default();
        for (step, (index, part)) in (0..).zip(&steps) {
            let targets = self.outlines[*index].targets.iter().map(|(.., target)| target);
            lookahead.needs_folders_of(step, &self.tree.nodes[*index].path);
            for needed in targets.chain((*part != Part::Item).then_some(index)) {
                lookahead.needs_place(step, &self.tree.nodes[*needed].path);
            }
        }
        (steps, lookahead)
    }

    /// Each writable field that the description or its type's usual values name, with references as
    /// full paths. Only a usual value may be of a field that this CMS lacks.
    fn fields(&self, description: &Description) -> Result<Vec<(&FieldDef, Value)>> {
        let content_type = self.schema.find(&description.type_name)?;
        let mut fields = Vec::new();
        for (name, value) in &description.fields {
            fields.push((content_type.find_field(name)?, value.clone()));
        }
        for (name, value) in
            self.tree.manifest.usual.get(&description.type_name).into_iter().flatten()
        {
            let field = content_type.field(name).filter(|it| !it.read_only);
            let is_named = fields.iter().any(|(other, _)| other.name == *name);
            fields.extend(field.filter(|_| !is_named).map(|field| (field, value.clone())));
        }
        let top = &self.tree.nodes[0].path;
        for (_, value) in fields.iter_mut().filter(|(field, _)| is_link(field)) {
            let targets = if let Value::Array(all) = value {
                &mut all[..]
            } else {
                std::slice::from_mut(value)
            };
            for target in targets {
                if let Some(below) = target.as_str().and_then(|it| it.strip_prefix('.')) {
                    *target = format!("{top}{below}").into();
                }
            }
        }
        Ok(fields)
    }

    async fn intent(self: Arc<Self>, index: usize, part: Part) -> NamedIntent {
        let tool = if part == Part::Permissions { CLOSE } else { IMPORT };
        NamedIntent::new(tool, self.step(index, part).await).about(&self.tree.nodes[index].path)
    }

    async fn step(&self, index: usize, part: Part) -> Result<Box<dyn Intent>> {
        let (node, outline) = (&self.tree.nodes[index], &self.outlines[index]);
        let (description, path) = (self.tree.description(node)?, node.path.clone());
        if outline.is_closed
            && let Err(refusal) = self.caller.tool("set_permissions")
        {
            return Err(Problem::forbidden(format!(
                "It was closed, and must be closed here too. {refusal} {OPEN}"
            )));
        }
        if part == Part::Permissions {
            return Ok(Box::new(Closing {
                path,
                restriction: description.permissions.ok_or_else(Problem::fault)?,
            }));
        }
        let content_type = self.schema.find(&description.type_name)?;
        if content_type.is_identity() || content_type.is_a(FILE) != node.bytes.is_some() {
            return Err(Problem::invalid_arguments(format!(
                "A {} cannot be imported {} a file of bytes.",
                content_type.name,
                if node.bytes.is_some() { "with" } else { "without" }
            )));
        }
        let is_rest = part == Part::Rest;
        let waits = |field: &FieldDef| {
            let is_private = outline.is_closed && (field.kind.is_text() || is_link(field));
            outline.deferred.contains(&field.name)
                || (is_private
                    && !field.required
                    && !field.has_default()
                    && field.pattern.is_none())
        };
        let fields =
            self.fields(&description)?.into_iter().filter(|(field, _)| waits(field) == is_rest);
        let fields: Map<_, _> = fields.map(|(field, value)| (field.name.clone(), value)).collect();
        let bytes = match node.bytes.as_ref().filter(|_| is_rest == outline.is_closed) {
            Some(file) => LocalBytes::read(&self.caller, file, self.is_proposed).await?,
            None => LocalBytes::default(),
        };
        let closed = (is_rest && outline.is_closed).then_some(index).or(outline.closed_above);
        Ok(Box::new(TreeItem {
            path,
            type_name: content_type.name.clone(),
            fields,
            bytes,
            is_draft: description.state.is_some_and(|state| state != cms_client::State::Published),
            is_rest,
            closed: closed.map(|index| self.tree.nodes[index].path.clone()),
        }))
    }
}

fn is_link(field: &FieldDef) -> bool {
    matches!(field.kind, FieldKind::Reference | FieldKind::Image)
}
