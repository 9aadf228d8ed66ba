//! Which steps of a proposal cannot be left out, since a later one depends on them.

use std::collections::HashMap;

use cms_client::{Id, RepoPath};

use crate::{
    ops::StepAction,
    plan::with_those_above,
    problem::{Problem, Result},
    shapes::is_planned,
    step::Step,
};

/// The steps that are left out. Each map has the earliest, by a path's key or an item's id.
#[derive(Default)]
pub struct LeftOut<'a> {
    /// One that makes, moves or closes what is there.
    places: HashMap<String, &'a Step>,
    /// One that changes anything there or below.
    writes_within: HashMap<String, &'a Step>,
    /// One that moves or copies anything from there or below.
    takes_from: HashMap<String, &'a Step>,
    items: HashMap<Id, &'a Step>,
    fields: HashMap<(Id, &'a str), &'a Step>,
}

impl<'a> LeftOut<'a> {
    pub fn new(steps: &'a [Step]) -> Self {
        let mut all = Self::default();
        for step in steps.iter().rev() {
            let and_above = |path: &RepoPath| -> Vec<_> {
                with_those_above(&path.key()).map(|key| (key.to_owned(), step)).collect()
            };
            for op in step.ops.iter().map(|op| op.facts()) {
                let vacated = op.source.filter(|_| !op.makes_item);
                let closed = op.breaks_inheritance.then(|| step.path());
                let places = [op.destination, vacated, closed].into_iter().flatten();
                all.places.extend(places.map(|path| (path.key(), step)));
                let written = [op.destination, vacated, Some(step.path())].into_iter().flatten();
                all.writes_within.extend(written.flat_map(and_above));
                let taken = op.source.filter(|_| op.destination.is_some());
                all.takes_from.extend(taken.into_iter().flat_map(and_above));
            }
            all.items.insert(step.head.item.id, step);
            all.fields.extend(fields_of(step).map(|field| (field, step)));
        }
        all
    }

    /// Refuses if `step`, which is kept, would then do something other than what was shown.
    pub fn check(&self, step: &Step) -> Result<()> {
        let (head, mut needed) = (&step.head, Vec::<&Step>::new());
        let destinations = step.ops.iter().filter_map(|op| op.facts().destination);
        for key in destinations.chain([&head.first_path]).map(RepoPath::key) {
            needed.extend(with_those_above(&key).filter_map(|key| self.places.get(key)));
        }
        needed.extend(match head.action {
            // It would publish the item without the edit that was to come first.
            StepAction::ChangeState => self.items.get(&head.item.id),
            StepAction::Copy => self.writes_within.get(&head.first_path.key()),
            // It would take along what was to be brought to safety.
            StepAction::Delete | StepAction::Move => self.takes_from.get(&head.first_path.key()),
            _ => None,
        });
        needed.extend(fields_of(step).filter_map(|field| self.fields.get(&field)));
        for mut op in step.ops.iter().cloned() {
            let planned = op.links().into_iter().filter(|link| is_planned(link.id));
            needed.extend(planned.filter_map(|link| self.items.get(&link.id)));
        }
        let Some(needed) = needed.into_iter().find(|it| it.position < step.position) else {
            return Ok(());
        };
        Err(Problem::conflict(format!(
            "Step {} ({} on {}) cannot be left out, since step {} ({}) depends on it. Keep it, or \
             leave both out.",
            needed.position,
            needed.head.tool,
            needed.path(),
            step.position,
            step.path()
        )))
    }
}

fn fields_of(step: &Step) -> impl Iterator<Item = (Id, &str)> {
    step.diff.iter().flatten().map(|delta| (step.head.item.id, delta.name()))
}
