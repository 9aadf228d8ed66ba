//! Moving an item to another parent.

use async_trait::async_trait;
use cms_client::{Cms, Details, Edit, Error, Item, Link, RepoPath};
use futures::future::{join, join5};
use serde::{Deserialize, Serialize};

use super::{
    Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace, link_to, read_back,
};
use crate::{
    boxed,
    problem::{Problem, Result},
    shapes::Delta,
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    from: RepoPath,
    to: RepoPath,
    from_folder: Option<Link>,
    to_folder: Option<Link>,
}

impl View {
    #[boxed]
    pub async fn plan_move(&self, subject: Details, target: &Details) -> Result<StepPlan> {
        let from = subject.item.path.clone();
        let to = target.item.path.join(from.name());
        if to == from {
            return Ok(StepPlan::nothing(subject));
        }
        if to.is_within(&from) {
            return Err(Problem::invalid_arguments(format!("{from} cannot be moved into itself.")));
        }
        self.check_can_remove(&subject)?;
        let item = &subject.item;
        let checking = join5(
            self.check_can_add(target, &item.type_name),
            self.check_can_take_path(item, &to),
            self.check_free(&to),
            self.check_contents_fit(item, &target.item),
            self.parent(item),
        );
        let ahead = join(self.child_modes(&target.item), self.read_way_back(item));
        let (may_add, may_move, is_free, fits, home) = self.reading_ahead(checking, ahead).await;
        may_add.and(may_move).and(is_free).and(fits)?;
        let from_folder = home?.map(|home| link_to(&home.item));
        Ok(StepPlan::new(
            subject,
            Move { from, to, from_folder, to_folder: Some(link_to(&target.item)) },
        ))
    }

    async fn check_can_take_path(&self, item: &Item, to: &RepoPath) -> Result<()> {
        self.check_path(&item.type_name, to).await?;
        Ok(self.cms().check_save(item, &Edit::default()).await?)
    }

    /// Reads what the move of `item` back into its present folder depends on.
    #[boxed]
    async fn read_way_back(&self, item: &Item) {
        let Ok(Some(Details { item: home, .. })) = self.parent(item).await else { return };
        let _ = futures::join!(
            self.child_types(&home),
            self.check_contents_fit(item, &home),
            self.child_modes(&home)
        );
    }

    /// Shows `subject` at `to`, with the rights that it has there.
    pub(super) async fn assume_at(&self, subject: &Details, to: &RepoPath) -> Result<()> {
        let target = self.foresee(&to.folder().into()).await?;
        let mut overlay = self.overlay();
        let rights = &mut overlay.relocate(subject, to).details.rights;
        rights.delete &= target.is_some_and(|target| target.rights.delete_children);
        Ok(())
    }
}

impl Recheck<'_> {
    /// For an op that puts the item into `folder`.
    pub(super) async fn check_target(&self, folder: Option<&Link>, to: &RepoPath) -> Result<()> {
        self.check_folder(folder).await?;
        let target = self.view.details(&to.folder().into()).await?;
        self.view.check_contents_fit(self.item, &target.item).await
    }
}

#[async_trait]
impl Operation for Move {
    fn facts(&self) -> Facts<'_> {
        Facts {
            takes_whole_item: true,
            ..Facts::relocation(&self.from, &self.to, self.to_folder.as_ref())
        }
    }

    fn action(&self) -> StepAction {
        StepAction::Move
    }

    fn effect(&self) -> String {
        crate::to_json(&(&self.from, &self.to))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.from_folder.iter_mut().chain(&mut self.to_folder).collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        view.assume_at(subject, &self.to).await
    }

    fn diff(&self) -> Vec<Delta> {
        vec![Delta::new("path", &self.from, &self.to)]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        now.check_target(self.to_folder.as_ref(), &self.to).await
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.move_to(item.id, &self.to.folder()).await?;
        read_back(cms, item, &self.to).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let folder = trace.read(now.path.folder()).await?.map(|folder| folder.id);
        let is_in = |link: &Option<Link>, path: &RepoPath| match (link, folder) {
            (Some(link), Some(folder)) => link.id == folder,
            _ => now.path.folder() == path.folder(),
        };
        let (is_applied, is_absent) =
            (is_in(&self.to_folder, &self.to), is_in(&self.from_folder, &self.from));
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let item = &plan.subject.item;
        let (home, target) = futures::join!(
            inversion.home(self.from_folder.as_ref(), &self.from),
            inversion.home(self.to_folder.as_ref(), &self.to)
        );
        let (home, target) = (home?, target?);
        let is_in = |folder: &Option<Details>| {
            folder.as_ref().is_some_and(|it| it.item.path.join(self.to.name()) == item.path)
        };
        if !is_in(&target) {
            return inversion.accept_if(is_in(&home), "was moved or renamed");
        }
        let home = home.ok_or_else(|| {
            Problem::conflict(format!(
                "The folder of {} is gone, or out of your reach. Use move_content.",
                self.from
            ))
        })?;
        *plan = inversion.view.plan_move(plan.subject.clone(), &home).await?;
        Ok(())
    }
}
