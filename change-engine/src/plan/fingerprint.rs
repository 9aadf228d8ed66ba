//! What tells a step from one that would change something else.

use cms_client::{Digest, Link, RepoPath, State};
use serde::{Deserialize, Serialize};

use crate::{
    ops::{StepAction, StepPlan},
    problem::{Problem, Result},
    shapes::is_planned,
    view::View,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fingerprint {
    /// A hash of its item's id, its ops, the items that they name, and the values that they change,
    /// before and after.
    values: String,
    /// Where it acts on a whole item: that item's revision, and how many items are below it.
    basis: Option<(String, u64)>,
    /// A hash of the revisions of all that it deletes or copies, unless that is too much to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    contents: Option<String>,
    /// Whether earlier steps of its plan change that basis, or those contents.
    is_basis_changed: bool,
    /// Whether visitors will not get the version that it leaves.
    #[serde(default)]
    leaves_draft: bool,
    /// Whether earlier steps of its plan change its item or a folder above, so that its state was
    /// only foreseen.
    #[serde(default)]
    is_state_foreseen: bool,
    /// The items that it names by their paths, since earlier steps make them.
    planned: Vec<RepoPath>,
}

impl Fingerprint {
    /// `earlier` is the one that the same step had when it was first planned.
    #[crate::boxed]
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
            let rests_on = crate::to_json(&op.facts().rests_on);
            text += &format!("\n{} {} {rests_on}", op.action(), op.effect());
        }

        let is_state_foreseen = {
            let overlay = view.overlay();
            overlay.get(item.id).is_some() || !overlay.inherits_alike(&item.path)
        };
        let mut made =
            Self { values: short_hash(&text), is_state_foreseen, planned, ..Self::default() };
        if let Some(op) = plan.ops.iter().find(|op| op.facts().takes_whole_item) {
            let whole = match op.facts().source.filter(|_| op.facts().makes_item) {
                Some(source) => {
                    view.foresee(&source.into()).await?.ok_or_else(Problem::fault)?.item
                }
                None => item.clone(),
            };
            if let Some(stored) = view.counterpart(&whole) {
                // An edit below an item that is only moved or published is neither lost nor spread.
                let in_full = matches!(op.action(), StepAction::Delete | StepAction::Copy);
                let (count, contents) = view.reader().survey_below(&stored, in_full).await?;
                (made.basis, made.contents) = (Some((stored.revision, count)), contents);
            }
            let overlay = view.overlay();
            made.is_basis_changed = overlay.get(whole.id).is_some()
                || overlay.changes_inside(&whole.path)
                || overlay.below(&whole.path).next().is_some();
        }
        Ok(made)
    }

    /// Adds the state that the step leaves its item in.
    pub fn leaving(self, state: State) -> Self {
        Self { leaves_draft: state != State::Published, ..self }
    }

    pub fn matches(&self, earlier: &Self) -> bool {
        let contents = self.contents.as_ref().zip(earlier.contents.as_ref());
        self.values == earlier.values
            && (self.leaves_draft || !earlier.leaves_draft)
            && (earlier.basis.is_none()
                || self.basis == earlier.basis && contents.is_none_or(|(now, then)| now == then))
    }

    /// For planning the step again when earlier steps of its plan have run.
    pub fn after_earlier_steps(self) -> Self {
        let leaves_draft = self.leaves_draft && !self.is_state_foreseen;
        Self { basis: self.basis.filter(|_| !self.is_basis_changed), leaves_draft, ..self }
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
        self.0 =
            short_hash(&crate::to_json(&(&self.0, &step.values, &step.basis, step.leaves_draft)));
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
