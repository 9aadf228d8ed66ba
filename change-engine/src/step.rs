//! One write within a change: its ops, and how far each has come.

use std::sync::Arc;

use cms_client::{Fields, Id, Item, Native, RepoPath, Schema, Version};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    actor::Actor,
    journal::{Claim, Claims, Header, Journal, Outcome, Outcomes, Status, StepFilter, StepRow},
    ops::{Facts, Op, StepAction, has_published_version},
    problem::{ChangeLink, Problem, Result},
    role::Role,
    scope::Scope,
    shapes::{self, Delta, Difference, Write, is_planned, shown_id},
    view::Lookahead,
};

/// Why a step whose values were erased cannot be undone.
pub const DESTROYED: &str = "its item was destroyed";
const LEFT_TO_DO: &str = "Visitors still get the published version, which has the change. Publish \
                          the item, or have it approved, to finish the undo.";

/// How far one op has come. docs/architecture.md has the transitions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OpState {
    /// Not sent, or refused by the CMS.
    Planned,
    /// Journalled, and perhaps on its way.
    Sent,
    /// No answer came, and it may still arrive. What it touches is held.
    Unanswered,
    /// It can no longer arrive, and the CMS shows nothing of it.
    NotApplied,
    /// It can no longer arrive, and the CMS does not show whether it did.
    Unclear,
    Applied,
    /// Applied in part, or not as asked, so it must be rolled back.
    Misapplied,
    RolledBack,
    Undone,
}

impl OpState {
    pub fn is_in_effect(self) -> bool {
        matches!(self, Self::Applied | Self::Misapplied)
    }

    pub fn may_arrive(self) -> bool {
        matches!(self, Self::Sent | Self::Unanswered)
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub position: u32,
    pub head: Head,
    /// Empty once the item is destroyed, and in a step that was read for a list.
    pub ops: Vec<Op>,
    /// `None` once the item is destroyed.
    pub diff: Option<Vec<Delta>>,
    /// Steps that make the same edit have the same number. 0 is no group.
    pub group: u32,
    /// In a set write or a proposal, the JSON that it is planned again from. Otherwise empty.
    pub recipe: Arc<str>,
}

/// Why a step of a set write or a proposal has not run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    /// It runs, or runs again, once nothing of it is in the CMS or on its way there.
    Waiting,
    LeftOut,
}

/// What stays on record when the values are forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    /// In an undo, the tool whose write is undone.
    pub tool: String,
    /// As the change last saw it. The journal does not store its values.
    pub item: Item,
    pub first_path: RepoPath,
    pub is_identity: bool,
    /// One for each op. With none, the step changes nothing.
    pub states: Vec<OpState>,
    /// The steps of one wave do not depend on each other, and wait for all earlier waves.
    pub wave: u32,
    /// Whether the caller named the item's revision.
    pub is_pinned: bool,
    pub was_published: bool,
    pub makes_item: bool,
    pub destroys_item: bool,
    pub obstacle: Option<Obstacle>,
    /// The position of the step that it takes back: in the change that is undone, or for the step
    /// of a rollback, in its own.
    pub reverts: Option<u32>,
    /// Whether it takes back something that visitors get.
    pub undoes_live: bool,
    pub sent: Option<Sent>,
    pub version_between: Option<Version>,
    pub action: StepAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queue>,
    /// How often a set write has tried it, and got no answer.
    pub attempts: u8,
    /// The change of the step that it takes back, unless its own change's header names that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverts_change: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<ChangeLink>,
    /// The stored items besides its own that one must be able to open, to see it before it has run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rests_on: Vec<Id>,
    /// Where it was planned on the effects of earlier steps, the version that the CMS held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_version: Option<(cms_client::State, Version)>,
    /// While it waits, the state that it would leave its item in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned_state: Option<cms_client::State>,
}

/// Why a step cannot be undone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Obstacle {
    /// A clause such as "it sets a password".
    pub why: String,
    /// Otherwise an admin can undo it, and a rollback can take it back.
    pub is_final: bool,
}

impl Obstacle {
    pub fn for_good(why: impl Into<String>) -> Self {
        Self { why: why.into(), is_final: true }
    }
}

/// When a step's latest op was sent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sent {
    /// By the CMS's clock.
    pub at: Timestamp,
    /// By the bridge's clock.
    pub on: Timestamp,
    /// Until when it may arrive, by the bridge's clock.
    pub until: Timestamp,
}

impl Step {
    pub fn new(head: Head, ops: Vec<Op>) -> Self {
        let action = ops.first().map(|op| op.action()).unwrap_or_default();
        let head = Head { action, ..head };
        let mut step = Self { position: 0, head, ops, diff: None, group: 0, recipe: "".into() };
        step.refresh_diff();
        step
    }

    pub async fn load(
        journal: &Journal,
        change_id: &str,
        filter: StepFilter<'_>,
    ) -> Result<Vec<Self>> {
        journal.steps(change_id, &filter).await?.iter().map(Self::from_row).collect()
    }

    pub fn from_row(row: &StepRow) -> Result<Self> {
        let ops = if row.ops.is_empty() { Vec::new() } else { stored(&row.ops)? };
        let diff = if row.diff.is_empty() { None } else { Some(stored(&row.diff)?) };
        let (head, recipe) = (stored(&row.head)?, row.recipe.as_str().into());
        Ok(Self { position: row.position, head, ops, diff, group: row.group, recipe })
    }

    pub fn to_row(&self, is_rollback: bool) -> StepRow {
        let may_run = self.head.queue == Some(Queue::Waiting) && !self.is_whole();
        let Head { item, first_path, is_identity, .. } = &self.head;
        let from = if *is_identity { String::new() } else { first_path.key() };
        let kept = |diff| (crate::to_json(&self.ops), crate::to_json(diff));
        let (ops, diff) = self.diff.as_ref().map(kept).unwrap_or_default();
        StepRow {
            position: self.position,
            item_id: shown_id(item.id),
            touches: self.was_sent(),
            paths: [from, self.path().key()],
            outcome: self.outcome(is_rollback),
            action: self.head.action.to_string(),
            group: self.group,
            recipe: if may_run { self.recipe.to_string() } else { String::new() },
            head: self.stored_head(),
            ops,
            diff,
        }
    }

    pub fn stored_head(&self) -> String {
        let item = &self.head.item;
        let (display_name, fields, native) = (item.name().to_owned(), Fields::new(), Native::new());
        let item = Item { display_name, fields, native, authorship: None, ..item.clone() };
        crate::to_json(&Head { item, ..self.head.clone() })
    }

    pub fn outcome(&self, is_rollback: bool) -> Outcome {
        match self.head.queue {
            _ if self.has_state(OpState::may_arrive) => Outcome::Unanswered,
            _ if self.is_in_doubt() => Outcome::Unclear,
            _ if is_rollback => Outcome::Rollback,
            _ if self.head.states.is_empty() => Outcome::Unchanged,
            _ if self.is_whole() && self.head.obstacle.is_some() => Outcome::Permanent,
            _ if self.is_whole() => Outcome::Applied,
            _ if self.stands() => Outcome::Partial,
            _ if self.has_state(|state| state == OpState::Undone) => Outcome::Undone,
            Some(Queue::Waiting) => Outcome::Waiting,
            Some(Queue::LeftOut) => Outcome::LeftOut,
            None => Outcome::Failed,
        }
    }

    /// Works the diff out anew from the ops.
    pub fn refresh_diff(&mut self) {
        self.diff = Some(self.whole_diff().into_iter().map(Delta::abridged).collect());
    }

    /// A value that two ops change appears once.
    pub fn whole_diff(&self) -> Vec<Delta> {
        let mut diff: Vec<Delta> = Vec::new();
        for delta in self.ops.iter().flat_map(|op| op.diff()) {
            let earlier = diff.iter_mut().find_map(|earlier| match (earlier, &delta) {
                (Delta::Plain(earlier), Delta::Plain(later)) if earlier.field == later.field => {
                    Some((earlier, later))
                }
                _ => None,
            });
            match earlier {
                Some((earlier, later)) => earlier.after.clone_from(&later.after),
                None => diff.push(delta),
            }
        }
        diff.retain(|delta| !matches!(delta, Delta::Plain(it) if it.before == it.after));
        diff
    }

    /// Where the item is, or was before it was deleted.
    pub fn path(&self) -> &RepoPath {
        let Head { item, first_path, .. } = &self.head;
        if item.path.is_in_trash() { first_path } else { &item.path }
    }

    /// In an undo with this header, the change and the position of the step that it takes back.
    pub fn reverted<'a>(&'a self, header: &'a Header) -> Option<(&'a str, u32)> {
        Some((self.head.reverts_change.as_ref().or(header.undoes.as_ref())?, self.head.reverts?))
    }

    /// Whether it, or its inverse, may depend on what lies below its item.
    pub fn reaches_below(&self) -> bool {
        let Head { action, is_identity, first_path, .. } = &self.head;
        *action != StepAction::Update || *is_identity || first_path != self.path()
    }

    /// Says what the intent at `index`, which repeats this step or takes it back, depends on.
    pub fn look_ahead(&self, lookahead: &mut Lookahead, index: u32) {
        let destination = self.ops.first().and_then(|op| op.facts().destination);
        for path in [&self.head.first_path, self.path()].into_iter().chain(destination) {
            lookahead.needs(index, self.head.item.id, path, self.reaches_below());
        }
    }

    /// What it locks.
    pub fn claims(&self) -> Claims {
        let paths = self.ops.iter().flat_map(|op| [op.facts().source, op.facts().destination]);
        let others = self.ops.iter().flat_map(|op| op.claims());
        paths
            .flatten()
            .map(Claim::subtree)
            .chain(others)
            .chain([Claim::item(self.path())])
            .collect()
    }

    /// What no other write may touch while this one may still arrive.
    pub fn reach(&self) -> Claims {
        let (mut claims, id) = (self.claims(), self.head.item.id);
        claims.extend(self.ops.iter().flat_map(|op| op.unlocked_claims()));
        claims.extend((!is_planned(id)).then(|| Claim::id(id)));
        claims
    }

    pub fn any_op(&self, has: impl Fn(Facts) -> bool) -> bool {
        self.ops.iter().any(|op| has(op.facts()))
    }

    pub fn has_state(&self, is_meant: impl Fn(OpState) -> bool) -> bool {
        self.head.states.iter().copied().any(is_meant)
    }

    /// Moves each op that is in a state which `is_meant` to `state`.
    pub fn advance(&mut self, is_meant: impl Fn(OpState) -> bool, state: OpState) {
        self.head.states.iter_mut().filter(|it| is_meant(**it)).for_each(|it| *it = state);
    }

    /// The index of the op that is sent next, or that has had no answer.
    pub fn next_op(&self) -> Option<usize> {
        self.head.states.iter().position(|state| *state == OpState::Planned || state.may_arrive())
    }

    pub fn was_sent(&self) -> bool {
        self.has_state(|state| state != OpState::Planned)
    }

    /// Whether any of it is known to be in the CMS.
    pub fn stands(&self) -> bool {
        self.has_state(OpState::is_in_effect)
    }

    /// Whether all of it is in the CMS, as it was asked for.
    pub fn is_whole(&self) -> bool {
        !self.has_state(|state| state != OpState::Applied)
    }

    pub fn is_in_doubt(&self) -> bool {
        self.has_state(|state| state.may_arrive() || state == OpState::Unclear)
    }

    /// Why someone with this role cannot undo it, whatever has become of its item.
    pub fn why_not_undoable(&self, role: Role) -> Option<&str> {
        let obstacle = self.head.obstacle.as_ref().filter(|it| it.is_final || role < Role::Admin);
        obstacle.map(|obstacle| obstacle.why.as_str())
    }

    /// What an undo that leaves its item in `state` still needs.
    pub fn left_to_do(&self, state: cms_client::State) -> Option<String> {
        (self.head.undoes_live && state != cms_client::State::Published)
            .then(|| LEFT_TO_DO.to_owned())
    }

    pub fn differences(&self, schema: &Schema, scope: &Scope) -> Vec<Difference> {
        let content_type = schema.get_or_base(&self.head.item.type_name);
        self.diff.iter().flatten().map(|delta| delta.show(content_type, scope)).collect()
    }

    /// The result of the step, which leaves its item in `state`. With no `change_id`, a preview.
    pub fn result(
        &self,
        state: cms_client::State,
        change_id: Option<&str>,
        actor: &Actor,
        schema: &Schema,
    ) -> Write {
        let (role, scope) = (actor.role(), actor.scope());
        let (item, changes_something) = (&self.head.item, !self.head.states.is_empty());
        let content_type = schema.get_or_base(&item.type_name);
        let diff = self.differences(schema, scope);
        let touched: Vec<_> = diff.iter().map(|difference| difference.field.as_str()).collect();
        let is_shared = |op: &Op| op.facts().reaches_all_versions(content_type);
        let why_not_undoable = self.why_not_undoable(role).map(String::from);
        Write {
            item: shapes::Item::on_form(scope.masked(item.clone()), content_type, &touched),
            diff,
            change_id: change_id.filter(|_| changes_something).map(String::from),
            undoable: changes_something && why_not_undoable.is_none(),
            why_not_undoable,
            dry_run: change_id.is_none(),
            visible_to_readers: state == cms_client::State::Published
                || (has_published_version(item)
                    && !self.ops.is_empty()
                    && self.ops.iter().all(is_shared)),
            left_to_do: self.left_to_do(state),
            version_between: self.head.version_between.map(|version| version.to_string()),
            review: Default::default(),
        }
    }
}

/// What the steps of a change add up to. Unless it is a set write, nothing more will be sent.
pub fn status_of(outcomes: &Outcomes, header: &Header) -> Status {
    use Outcome::*;
    let has = |any: &[Outcome]| outcomes.of(any) > 0;
    let is_whole = match header.set {
        Some(_) => !has(&[Failed, Partial, Undone]),
        // A step that was refused has no row.
        None => outcomes.of(&[Applied, Permanent, Unchanged, LeftOut]) == u64::from(header.steps),
    };
    match header.set.as_ref().filter(|_| has(&[Waiting, Unanswered])) {
        Some(set) if !set.is_cancelled => Status::Pending,
        _ if has(&[Undone]) && !has(Outcome::MAY_STAND) => Status::Undone,
        Some(_) => Status::Cancelled,
        None if has(&[Unanswered, Unclear]) => Status::Unknown,
        None if is_whole => Status::Applied,
        None if has(Outcome::STANDING) || header.set.is_some() => Status::Partial,
        None => Status::RolledBack,
    }
}

/// The version that the steps left each of their items in.
pub fn versions_left<'a>(
    steps: impl Iterator<Item = &'a Step>,
) -> std::collections::HashMap<Id, Version> {
    steps
        .filter(|step| step.was_sent())
        .map(|step| (step.head.item.id, step.head.item.version))
        .collect()
}

pub fn stored<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| {
        Problem::journal_unavailable(
            "The journal holds a change that this release cannot read. Upgrade it.",
        )
    })
}
