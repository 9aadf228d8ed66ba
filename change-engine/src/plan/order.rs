//! Which earlier steps a step depends on: those that wrote at, above or below what it touches.

use std::collections::HashMap;

use cms_client::RepoPath;

use crate::{
    journal::{Claim, keys_above},
    ops::StepPlan,
};

/// What must come before a step.
#[derive(Clone, Copy, Default)]
pub struct After {
    /// How many of the first steps must be planned before it.
    pub steps: usize,
    /// How many waves must run before it.
    pub waves: u32,
}

impl After {
    fn and(self, other: Self) -> Self {
        Self { steps: self.steps.max(other.steps), waves: self.waves.max(other.waves) }
    }
}

/// The keys of what one step writes, and of what it only relies on.
pub struct Touches {
    writes: Vec<String>,
    reads: Vec<String>,
}

impl Touches {
    pub fn of(plan: &mut StepPlan) -> Self {
        let item = &plan.subject.item;
        let own = vec![item.path.key(), Claim::id(item.id).key().to_owned()];
        if plan.ops.is_empty() && !plan.rests_on_contents {
            return Self { writes: Vec::new(), reads: own };
        }
        let paths = plan.ops.iter().flat_map(|op| [op.facts().source, op.facts().destination]);
        // What a user or a group may do bears on every item.
        let everything = plan.is_identity.then(|| RepoPath::root().key());
        let writes = paths.flatten().map(RepoPath::key).chain(own).chain(everything).collect();
        let links = plan.ops.iter_mut().flat_map(|op| op.links());
        Self {
            writes,
            reads: links.filter_map(|link| link.path.as_ref().map(RepoPath::key)).collect(),
        }
    }
}

#[derive(Default)]
pub struct Order {
    written: HashMap<String, After>,
    /// By key, the steps that touched it or anything below it.
    touched: HashMap<String, After>,
}

impl Order {
    pub fn after(&self, touches: &Touches) -> After {
        let above =
            touches.writes.iter().chain(&touches.reads).flat_map(|key| with_those_above(key));
        let below = touches.writes.iter().filter_map(|key| self.touched.get(key));
        above
            .filter_map(|key| self.written.get(key))
            .chain(below)
            .copied()
            .fold(After::default(), After::and)
    }

    /// Adds the step with this index, and gives its wave.
    pub fn add(&mut self, index: usize, touches: &Touches) -> u32 {
        let wave = self.after(touches).waves;
        let mark = |marks: &mut HashMap<String, After>, key: &str| {
            let known = marks.entry(key.to_owned()).or_default();
            *known = known.and(After { steps: index + 1, waves: wave + 1 });
        };
        touches.writes.iter().for_each(|key| mark(&mut self.written, key));
        for key in touches.writes.iter().chain(&touches.reads).flat_map(|key| with_those_above(key))
        {
            mark(&mut self.touched, key);
        }
        wave
    }
}

pub fn with_those_above(key: &str) -> impl Iterator<Item = &str> {
    keys_above(key).chain([key])
}
