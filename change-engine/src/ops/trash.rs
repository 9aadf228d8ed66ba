//! Deleting an item, to the trash or for good, and restoring it.

use async_trait::async_trait;
use cms_client::{Cms, Details, Edit, Error, Id, Item, Link, RepoPath, TrashRecord, Trashed};
use futures::future::join;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Op, Operation, Purpose, Recheck, StepAction,
    StepPlan, Trace,
    footprint::{Footprint, too_many},
    link_to, read_back,
};
use crate::{
    boxed,
    problem::{Consent, Found, Problem, Result},
    shapes::{Delta, is_planned},
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delete {
    from: RepoPath,
    folder: Option<Link>,
    mode: Mode,
    /// Where it takes back the making or restoring of the item: what may be removed.
    footprint: Option<Footprint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<TrashRecord>,
    /// The items that earlier steps stop from using it. Naming them makes it wait for those steps.
    #[serde(skip)]
    users: Vec<Link>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// With `or_destroy`, the item is destroyed if the trash would not keep it.
    Trash {
        or_destroy: bool,
    },
    /// The trash has it since then. Changes of format 1 have no time.
    Trashed {
        at: Option<Timestamp>,
    },
    /// The CMS said that it was deleted, but the trash does not have it.
    Lost,
    Destroy {
        tree: Vec<Id>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Restore {
    /// Where the item was deleted from.
    from: RepoPath,
    to: RepoPath,
    folder: Option<Link>,
    /// `None` for more items than an undo compares.
    footprint: Option<Footprint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<TrashRecord>,
}

/// How an item that is to be removed came to be there.
#[derive(PartialEq)]
pub(super) enum Origin {
    Made,
    Restored,
}

impl View {
    #[boxed]
    pub async fn plan_trash(&self, subject: Details) -> Result<StepPlan> {
        self.check_can_remove(&subject)?;
        // The record is read alongside, so that `plan_delete` need not wait for it.
        let (obstacle, _) =
            futures::join!(self.trash_obstacle(&subject.item), self.trash_record(&subject.item));
        if let Some(obstacle) = obstacle? {
            return Err(not_kept(&subject.item, &obstacle));
        }
        self.plan_delete(subject, Mode::Trash { or_destroy: false }, None).await
    }

    /// Changes nothing unless the folder is empty, and is refused if it no longer is when it is sent.
    #[boxed]
    pub async fn plan_trash_if_empty(&self, folder: Details) -> Result<StepPlan> {
        if self.tree(&folder.item).await?.is_none_or(|tree| tree.len() > 1) {
            return Ok(StepPlan { rests_on_contents: true, ..StepPlan::nothing(folder) });
        }
        let footprint = Footprint::of_ids(&folder.item, self).await?;
        let folder = self.plan_trash(folder).await?.subject;
        self.plan_delete(folder, Mode::Trash { or_destroy: false }, footprint.as_ref()).await
    }

    #[boxed]
    pub async fn plan_destroy(&self, subject: Details) -> Result<StepPlan> {
        self.check_can_remove(&subject)?;
        let mode = self.destruction(&subject.item).await?;
        self.plan_delete(subject, mode, None).await
    }

    async fn plan_delete(
        &self,
        subject: Details,
        mode: Mode,
        footprint: Option<&Footprint>,
    ) -> Result<StepPlan> {
        let folder = self.parent(&subject.item).await?.map(|folder| link_to(&folder.item));
        let (mut record, mut users) = (None, Vec::new());
        if matches!(mode, Mode::Trash { .. }) {
            self.cms().check_save(&subject.item, &Edit::default()).await?;
            record = self.trash_record(&subject.item).await?;
        } else if footprint.is_some() {
            users.extend(self.check_unused(&subject.item).await?.iter().map(link_to));
        }
        let (from, footprint) = (subject.item.path.clone(), footprint.cloned());
        Ok(StepPlan::new(subject, Delete { from, folder, mode, footprint, record, users }))
    }

    async fn destruction(&self, item: &Item) -> Result<Mode> {
        let mut tree = match (self.tree(item).await?, self.counterpart(item)) {
            (Some(tree), _) => tree.iter().map(|item| item.id).collect(),
            (None, Some(stored)) => self.scope().tree_ids(&stored.path).await?,
            (None, None) => Vec::new(),
        };
        tree.retain(|id| !is_planned(*id));
        Ok(Mode::Destroy { tree })
    }

    /// The folder that a deleted item lay in, if that still exists. Another may have its path now.
    #[boxed]
    pub async fn former_folder(&self, trashed: &Trashed) -> Result<Option<Details>> {
        let path = trashed.original_path.folder();
        if let (Some(folder), _) = self.noted_at_delete(trashed).await? {
            return self.details(&folder.id.into()).await.found();
        }
        let is_newer =
            |it: &Details| it.item.authorship.is_some_and(|it| it.created_at > trashed.deleted_at);
        Ok(self.container(path.as_str()).await.found()?.filter(|folder| !is_newer(folder)))
    }

    /// The item's folder and its record, if the bridge itself has deleted it.
    async fn noted_at_delete(
        &self,
        trashed: &Trashed,
    ) -> Result<(Option<Link>, Option<TrashRecord>)> {
        if let Some(known) = self.overlay().get(trashed.item.id) {
            return Ok((known.former_folder.clone(), known.trash_record.clone()));
        }
        if !self.actor().engine.may_have_journal() {
            return Ok((None, None));
        }
        let journal = self.actor().journal().await?;
        let stored = journal.latest_ops(&self.scope().repository(), trashed.item.id).await?;
        let ops =
            stored.iter().filter_map(|ops| serde_json::from_str::<Vec<Op>>(ops).ok()).flatten();
        let mut deletes =
            ops.filter_map(|op| if let Op::Delete(delete) = op { Some(delete) } else { None });
        let is_this = |mode: &Mode| matches!(mode, Mode::Trashed { at: Some(at) } if *at == trashed.deleted_at);
        Ok(deletes
            .find(|delete| is_this(&delete.mode))
            .map(|it| (it.folder, it.record))
            .unwrap_or_default())
    }

    #[boxed]
    pub async fn plan_restore(&self, trashed: &Trashed, target: &Details) -> Result<StepPlan> {
        let (_, record) = self.noted_at_delete(trashed).await?;
        self.plan_restore_by(trashed, target, record).await
    }

    async fn plan_restore_by(
        &self,
        trashed: &Trashed,
        target: &Details,
        record: Option<TrashRecord>,
    ) -> Result<StepPlan> {
        let to = target.item.path.join(record.as_ref().map_or(trashed.item.name(), |it| &it.name));
        let (may_add, checked) = futures::join!(
            self.check_can_add(target, &trashed.item.type_name),
            self.restorable(trashed, &target.item, &to)
        );
        let (subject, footprint) = may_add.and(checked)?;
        let (from, folder) = (trashed.original_path.clone(), Some(link_to(&target.item)));
        Ok(StepPlan::new(subject, Restore { from, to, folder, footprint, record }))
    }

    /// The deleted item and what comes back with it, unless it cannot be put at `to` in `target`.
    #[boxed]
    async fn restorable(
        &self,
        trashed: &Trashed,
        target: &Item,
        to: &RepoPath,
    ) -> Result<(Details, Option<Footprint>)> {
        self.check_path(&trashed.item.type_name, to).await?;
        let (id, item) = (trashed.item.id, trashed.item.id.into());
        let (is_taken, subject) = futures::join!(self.is_taken(to), self.foresee(&item));
        if is_taken? {
            return Err(Problem::conflict(format!(
                "{to} exists already. Rename that item, or restore this one to another target."
            )));
        }
        let subject = subject?.ok_or_else(|| Error::not_in_trash(id))?;
        if let Some(holder) = subject.checked_out_to.as_ref().filter(|it| !it.is_current_user) {
            return Err(Problem::conflict(format!(
                "{} was deleted while {} had it checked out, so only they can restore it.",
                trashed.original_path, holder.name
            )));
        }
        let checking = join(
            self.check_contents_fit(&subject.item, target),
            Footprint::of_ids(&subject.item, self),
        );
        let ahead = join(self.own_trash_obstacle(&subject.item), self.trash_record(&subject.item));
        let (fits, footprint) = self.reading_ahead(checking, ahead).await;
        fits?;
        self.cms().check_save(&subject.item, &Edit::default()).await?;
        let may_restore = subject.rights.save && subject.rights.delete;
        self.check_right(
            may_restore,
            "restore",
            &Item { path: to.clone(), ..subject.item.clone() },
        )?;
        Ok((subject, footprint?))
    }
}

fn not_kept(item: &Item, obstacle: &str) -> Problem {
    let detail = format!(
        "{} was not deleted, since it would not be kept in the trash: {obstacle}. An admin can \
         destroy it with permanent and expectedRevision.",
        item.path
    );
    Problem::conflict(detail).needing(Consent::Permanent)
}

impl Inversion<'_> {
    /// Plans the removal of an item that the step put there, unless that would lose later work.
    /// A step that is only planned has no footprint yet.
    pub(super) async fn remove(
        &self,
        plan: &mut StepPlan,
        footprint: Option<&Footprint>,
        origin: Origin,
    ) -> Result<()> {
        let (view, subject, is_identity) = (self.view, plan.subject.clone(), plan.is_identity);
        if subject.item.path.is_in_trash() {
            return self.accept_if(true, "was deleted or moved out of your reach");
        }
        if subject.item.path != self.left.path {
            return Err(self.changed("was moved or renamed"));
        }
        let checking = async {
            match footprint.filter(|_| self.purpose != Purpose::Trial) {
                Some(footprint) => footprint.check(&subject.item, view).await,
                None if view.tree(&subject.item).await?.is_some() => Ok(()),
                None => Err(too_many(&subject.item)),
            }
        };
        // What the step made, and nobody has changed, is no loss where the trash cannot take it.
        let or_destroy = origin == Origin::Made;
        let must_destroy = or_destroy && (self.purpose == Purpose::Rollback || is_identity);
        let asking = async {
            if must_destroy { Ok(None) } else { view.trash_obstacle(&subject.item).await }
        };
        let (checked, obstacle) = futures::join!(checking, asking);
        let mode = match checked.and(obstacle)? {
            None if !must_destroy => {
                view.check_can_remove(&subject)?;
                Mode::Trash { or_destroy }
            }
            Some(obstacle) if !or_destroy => return Err(not_kept(&subject.item, &obstacle)),
            _ => {
                view.check_not_held(&subject)?;
                view.check_right(subject.rights.delete, "delete", &subject.item)?;
                if let Some(footprint) = footprint.filter(|_| !is_identity) {
                    footprint.check_history(&subject.item, self.versions, view).await?;
                }
                view.destruction(&subject.item).await?
            }
        };
        *plan = StepPlan { is_identity, ..view.plan_delete(subject, mode, footprint).await? };
        Ok(())
    }
}

#[async_trait]
impl Operation for Delete {
    fn facts(&self) -> Facts<'_> {
        let destroys = if let Mode::Destroy { tree } = &self.mode { &tree[..] } else { &[] };
        Facts {
            source: Some(&self.from),
            is_unversioned: true,
            takes_whole_item: true,
            destroys,
            ..Facts::default()
        }
    }

    fn action(&self) -> StepAction {
        StepAction::Delete
    }

    fn effect(&self) -> String {
        crate::to_json(&(&self.from, self.obstacle()))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.folder.iter_mut().chain(&mut self.users).collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let mut overlay = view.overlay();
        let known = overlay.delete(subject, self.obstacle().is_none());
        (known.former_folder, known.trash_record) = (self.folder.clone(), self.record.clone());
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        vec![Delta::new("path", &self.from, ())]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        let Recheck { item, view, .. } = *now;
        if let Some(footprint) = &self.footprint {
            footprint.check(item, view).await?;
        }
        if let Mode::Trash { or_destroy } = self.mode {
            match view.trash_obstacle(item).await? {
                None => {
                    self.record = view.trash_record(item).await?;
                    return Ok(());
                }
                Some(obstacle) if !or_destroy => return Err(not_kept(item, &obstacle)),
                Some(_) => {}
            }
        }
        if self.footprint.is_some() {
            view.check_unused(item).await?;
        }
        self.mode = view.destruction(item).await?;
        Ok(())
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        match self.mode {
            Mode::Destroy { .. } => cms.destroy(item.id).await?,
            Mode::Trash { .. } | Mode::Trashed { .. } | Mode::Lost => {
                let trashed = cms.trash(item.id).await?;
                self.mode =
                    trashed.map_or(Mode::Lost, |it| Mode::Trashed { at: Some(it.deleted_at) });
            }
        }
        Ok(item.clone())
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let (before, is_destroyed) =
            (trace.before.clone(), matches!(self.mode, Mode::Destroy { .. }));
        let Some(now) = trace.read(before.id).await? else {
            return Ok(Evidence::of(before, is_destroyed, false));
        };
        if is_destroyed || !now.path.is_in_trash() {
            return Ok(Evidence::Absent);
        }
        let trashed = trace.view.reader().trashed(before.id).await?;
        let is_own = |it: &Trashed| it.deleted_by.is_none_or(|user| user == trace.user);
        match trashed.filter(|it| is_own(it) && it.deleted_at >= trace.sent_at) {
            Some(trashed) => self.mode = Mode::Trashed { at: Some(trashed.deleted_at) },
            None => return Ok(Evidence::Unclear),
        }
        Ok(Evidence::Applied(Box::new(before)))
    }

    fn obstacle(&self) -> Option<&'static str> {
        match self.mode {
            Mode::Trash { .. } | Mode::Trashed { .. } => None,
            Mode::Lost => Some("the item cannot be found in the trash"),
            Mode::Destroy { .. } => Some("it destroys the item"),
        }
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let (view, item) = (inversion.view, &plan.subject.item);
        if !item.path.is_in_trash() {
            return inversion.accept_if(true, "was restored");
        }
        let is_named = |it: &Trashed| self.record.is_some() || it.item.name() == self.from.name();
        let trashed = view.trashed(item.id).await.found()?.filter(is_named);
        let trashed = trashed.ok_or_else(|| inversion.changed("has left the trash"))?;
        if !self.is_behind_deletion(&trashed, inversion).await? {
            return Err(inversion.changed("was restored and deleted again"));
        }
        let home = inversion.home(self.folder.as_ref(), &self.from).await?.ok_or_else(|| {
            Problem::conflict(format!(
                "The folder of {} is gone, or out of your reach. Use restore_content with a target.",
                self.from
            ))
        })?;
        *plan = view.plan_restore_by(&trashed, &home, self.record.clone()).await?;
        Ok(())
    }
}

impl Delete {
    /// Whether the item lies in the trash by this op, or because its later restore was taken back.
    async fn is_behind_deletion(
        &self,
        trashed: &Trashed,
        inversion: &Inversion<'_>,
    ) -> Result<bool> {
        let view = inversion.view;
        let is_same = match self.mode {
            Mode::Trashed { at: Some(at) } => at == trashed.deleted_at,
            _ => trashed.original_path == self.from,
        };
        if is_same || view.overlay().get(trashed.item.id).is_some() {
            return Ok(true);
        }
        let newest = view.reader().newest_change_of(trashed.item.id).await?;
        let was_put_back = newest.is_some_and(|it| it.takes_back() || it.id == inversion.change_id);
        Ok(was_put_back && view.noted_at_delete(trashed).await?.0.is_some())
    }
}

#[async_trait]
impl Operation for Restore {
    fn facts(&self) -> Facts<'_> {
        let state = self.record.as_ref().map(|record| record.state);
        Facts { state, ..Facts::relocation(&self.from, &self.to, self.folder.as_ref()) }
    }

    fn action(&self) -> StepAction {
        StepAction::Restore
    }

    fn effect(&self) -> String {
        self.to.to_string()
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.folder.iter_mut().collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        view.assume_at(subject, &self.to).await
    }

    fn diff(&self) -> Vec<Delta> {
        vec![Delta::new("path", (), &self.to)]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        self.footprint = Footprint::of_ids(now.item, now.view).await?;
        now.check_target(self.folder.as_ref(), &self.to).await
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.restore(item, &self.to.folder(), self.record.clone()).await?;
        read_back(cms, item, &self.to).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let (is_applied, is_absent) = (now.path == self.to, now.path == trace.before.path);
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        done.check_name(&self.to)
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let footprint = self.footprint.as_ref().ok_or_else(|| too_many(&plan.subject.item))?;
        inversion.remove(plan, Some(footprint), Origin::Restored).await
    }
}
