//! What a step means for visitors, who get only an item's published version. These rules hold for
//! every write, so they look at the item before and after, and not at the tool.

use cms_client::{Details, Item, Modes, Policy, RepoPath, State, Versioning};

use crate::{
    ops::{StepPlan, has_published_version},
    problem::{Problem, Result},
    role::Role,
    view::View,
};

pub struct Verdict {
    /// The state that the step leaves its item in, as far as the view predicts states.
    pub state: State,
    /// Whether a save publishes a draft, because versioning or approval has been switched off.
    pub publishes: bool,
    /// Why this caller may not make the step, although the CMS would let it.
    pub objection: Option<Problem>,
}

#[crate::boxed]
pub async fn judge(view: &View, plan: &StepPlan) -> Result<Verdict> {
    let before = &plan.subject.item;
    let mut verdict = Verdict { state: before.state, publishes: false, objection: None };
    if plan.is_identity || plan.ops.is_empty() {
        return Ok(verdict);
    }
    let mut after = before.clone();
    for facts in plan.ops.iter().map(|op| op.facts()) {
        facts.fields.inspect(|fields| fields.apply_to(&mut after));
        verdict.state = facts.state.unwrap_or(verdict.state);
    }
    let is_published = before.state == State::Published;
    if plan.any_op(|op| op.saves)
        && before.state != State::Locked
        && (view.predicts_states || !is_published)
        && !view.keeps_state(before).await?
    {
        let policy = view.policy(&after).await?;
        verdict.state = policy.state_after_save();
        verdict.publishes = verdict.state == State::Published && !is_published && !plan.owns_draft;
        if verdict.publishes
            && policy.versioning == Versioning::Off
            && has_published_version(before)
        {
            return Err(Problem::conflict(format!(
                "{} is {}, and with versioning off this save would put it in place of the \
                 published version, for good. Set its VersioningMode to 3, and publish it or \
                 restore the published version first.",
                before.path,
                before.state.as_str()
            )));
        }
    }
    if !plan.is_removed_later {
        verdict.objection = Transition::new(view, plan, after).objection().await?;
    }
    Ok(verdict)
}

/// A step, as what it does to its item.
struct Transition<'a> {
    view: &'a View,
    plan: &'a StepPlan,
    after: Item,
    from: &'a RepoPath,
    to: &'a RepoPath,
    makes_item: bool,
    is_copy: bool,
}

impl<'a> Transition<'a> {
    fn new(view: &'a View, plan: &'a StepPlan, after: Item) -> Self {
        let (path, first) = (&plan.subject.item.path, plan.ops[0].facts());
        let (from, to) = (first.source.unwrap_or(path), first.destination.unwrap_or(path));
        let is_copy = first.makes_item && first.source.is_some();
        Self { view, plan, after, from, to, makes_item: first.makes_item, is_copy }
    }

    /// Whether it brings existing content into another folder.
    fn enters(&self) -> bool {
        self.is_copy || self.from.folder() != self.to.folder()
    }

    #[crate::boxed]
    async fn objection(&self) -> Result<Option<Problem>> {
        let (role, to) = (self.view.actor().role(), self.to);
        if role < Role::Admin
            && let Some(what) = self.loosened().await?
        {
            return Ok(role.require(Role::Admin, format_args!("Loosening {what} for {to}")).err());
        }
        let (judged, what) = match self.enters() {
            true if self.enters_approval().await? => {
                (self.folder_of(to).await?, "Published content that is put there")
            }
            false if self.edits_live().await? => (None, "Its name, DisplayName and Index"),
            _ => return Ok(None),
        };
        if self.view.may_approve(judged.as_ref().unwrap_or(&self.plan.subject)).await?
            || !self.holds(has_published_version).await?
        {
            return Ok(None);
        }
        Ok(Some(Problem::forbidden(format!(
            "{to} is under approval, and your CMS user may not approve it. {what} would reach visitors \
             at once, unseen by an approver. Ask an approver to make this change."
        ))))
    }

    async fn loosened(&self) -> Result<Option<&'static str>> {
        let blank = Item { fields: Default::default(), ..self.after.clone() };
        let before = if self.makes_item { &blank } else { &self.plan.subject.item };
        if self.after.disables_trash() && !before.disables_trash() {
            return Ok(Some("the trash"));
        }
        let (old, new) = (own_modes(before), own_modes(&self.after));
        if old == new && !self.enters() {
            return Ok(None);
        }
        let source = if self.is_copy { self.to } else { self.from };
        let (then, now) = futures::join!(self.inherited_at(source), self.inherited_at(self.to));
        let (then, now) = (then?, now?);
        let loosened =
            old.into_iter().zip(new).find_map(|(old, new)| loosens(old.or(then), new.or(now)));
        // An exemption from approval must not be carried in from a place where anyone can set one.
        let is_exempt =
            |item: &Item| own_modes(item).iter().any(|modes| modes.approval == Some(false));
        let brings_exemption =
            self.enters() && self.enters_approval().await? && self.holds(is_exempt).await?;
        Ok(loosened.or(brings_exemption.then_some("approval")))
    }

    /// Whether it changes, under approval, what all versions of the item share.
    async fn edits_live(&self) -> Result<bool> {
        let (item, schema) = (&self.plan.subject.item, self.view.schema().await?);
        let content_type = schema.get_or_base(&item.type_name);
        let is_shared =
            |name: &String| content_type.field(name).is_some_and(|field| field.is_unversioned);
        let changes = self.plan.ops.iter().filter_map(|op| op.facts().fields);
        let sets_shared = changes.flat_map(|fields| fields.after.keys()).any(is_shared);
        // A new name is also a new path for all that lies below.
        if self.makes_item
            || !(self.from.name() != self.to.name() || (sets_shared && has_published_version(item)))
        {
            return Ok(false);
        }
        let modes = Modes::of(&self.after.fields, Modes::OWN);
        Ok(modes.or(self.view.inherited_modes(item).await?).approval == Some(true))
    }

    /// Whether the target is under an approval that the item has not been under. A folder that sets
    /// approval itself has an approval of its own, since anyone can switch that on elsewhere.
    async fn enters_approval(&self) -> Result<bool> {
        if self.inherited_at(self.to).await?.approval != Some(true) {
            return Ok(false);
        }
        if self.is_copy {
            return Ok(true);
        }
        for (own, other) in [(self.to, self.from), (self.from, self.to)] {
            let mut path = own.clone();
            while !other.is_within(&path.folder()) {
                match self.folder_of(&path).await? {
                    Some(folder) if own_modes(&folder.item)[1].approval.is_none() => {
                        path = path.folder()
                    }
                    _ => return Ok(true),
                }
            }
        }
        Ok(false)
    }

    /// Whether the item, or anything below it, `is_meant`. A tree too large to read may hold anything.
    async fn holds(&self, is_meant: impl Fn(&Item) -> bool) -> Result<bool> {
        let top = match self.is_copy {
            true => self.view.details(&self.from.into()).await?.item,
            false => self.plan.subject.item.clone(),
        };
        Ok(is_meant(&top)
            || self.view.tree(&top).await?.is_none_or(|tree| tree.iter().any(is_meant)))
    }

    async fn folder_of(&self, path: &RepoPath) -> Result<Option<Details>> {
        self.view.parent(&Item { path: path.clone(), ..self.after.clone() }).await
    }

    async fn inherited_at(&self, path: &RepoPath) -> Result<Modes> {
        match self.folder_of(path).await? {
            Some(folder) => self.view.child_modes(&folder.item).await,
            None => self.view.inherited_modes(&self.plan.subject.item).await,
        }
    }
}

/// The modes that an item sets for itself, and for its children.
fn own_modes(item: &Item) -> [Modes; 2] {
    [Modes::OWN, Modes::PASSED_DOWN].map(|names| Modes::of(&item.fields, names))
}

/// What `new` protects less than `old`. A mode that the user cannot find out counts as off, except
/// against one that is switched off by name.
fn loosens(old: Modes, new: Modes) -> Option<&'static str> {
    let [then, now] = [old, new].map(|modes| modes.over(Policy::default()));
    if (then.approval && !now.approval) || (old.approval, new.approval) == (None, Some(false)) {
        return Some("approval");
    }
    let switches_off = (old.versioning, new.versioning) == (None, Some(Versioning::Off));
    (then.versioning > now.versioning || switches_off).then_some("versioning")
}
