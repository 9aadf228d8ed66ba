//! What tells a step from one that would change something else.

use cms_client::{Digest, Link, RepoPath};
use serde::{Deserialize, Serialize};

use crate::{
    ops::StepPlan,
    problem::{Problem, Result},
    shapes::is_planned,
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of its item's id, its ops, and the values that they change, before and after.
    values: String,
    /// Where it acts on a whole item: that item's revision, and how many items are below it.
    basis: Option<(String, u64)>,
    /// Whether earlier steps of its plan change that basis.
    is_basis_changed: bool,
    /// The items that it names by their paths, since earlier steps make them.
    planned: Vec<RepoPath>,
}

impl Fingerprint {
    /// `earlier` is the one that the same step had when it was first planned.
    pub async fn of(view: &View, plan: &StepPlan, earlier: Option<&Self>) -> Result<Self> {
        let mut planned = earlier.map(|it| it.planned.clone()).unwrap_or_default();
        let mut make_stable = |link: &mut Link| match &link.path {
            Some(path) if is_planned(link.id) || planned.contains(path) => {
                planned.push(path.clone());
                link.id = 0;
            }
            _ => link.path = None,
        };
        let item = &plan.subject.item;
        let mut subject = Link { id: item.id, path: Some(item.path.clone()), is_identity: false };
        make_stable(&mut subject);
        let mut text = crate::to_json(&subject);
        for mut op in plan.ops.iter().cloned() {
            op.links().into_iter().for_each(&mut make_stable);
            text += &format!("\n{} {}", op.action(), op.effect());
        }

        let (mut basis, mut is_basis_changed) = (None, false);
        if let Some(op) = plan.ops.iter().map(|op| op.traits()).find(|op| op.takes_whole_item) {
            let whole = match op.source.filter(|_| op.makes_item) {
                Some(source) => {
                    view.foresee(&source.into()).await?.ok_or_else(Problem::fault)?.item
                }
                None => item.clone(),
            };
            if let Some(stored) = view.counterpart(&whole) {
                basis = Some((stored.revision.clone(), view.reader().count_below(&stored).await?));
            }
            let overlay = view.overlay();
            is_basis_changed =
                overlay.get(whole.id).is_some() || overlay.changes_inside(&whole.path);
        }
        Ok(Self { values: short_hash(&text), basis, is_basis_changed, planned })
    }

    pub fn matches(&self, earlier: &Self) -> bool {
        self.values == earlier.values && (earlier.basis.is_none() || self.basis == earlier.basis)
    }

    /// For planning the step again when earlier steps of its plan have run.
    pub fn after_earlier_steps(self) -> Self {
        Self { basis: self.basis.filter(|_| !self.is_basis_changed), ..self }
    }
}

/// Stands for the steps of a plan, in their order.
pub struct PlanHash(String);

impl Default for PlanHash {
    fn default() -> Self {
        Self(short_hash(""))
    }
}

impl PlanHash {
    pub fn add(&mut self, step: &Fingerprint) {
        self.0 = short_hash(&crate::to_json(&(&self.0, &step.values, &step.basis)));
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Refuses a plan that is not the one that the caller has seen.
    pub fn check(&self, expected: Option<&str>) -> Result<()> {
        if expected.is_none_or(|expected| expected.trim().eq_ignore_ascii_case(&self.0)) {
            return Ok(());
        }
        Err(Problem::stale_revision(
            "expectedPlan is not this plan's hash, so nothing was written. The arguments differ from \
             those of the dry run, or the items have changed since. Look at a new dry run, and send \
             its planHash.",
        ))
    }
}

fn short_hash(text: &str) -> String {
    let mut hash = Digest::of(text.as_bytes()).sha256;
    hash.truncate(32);
    hash
}
