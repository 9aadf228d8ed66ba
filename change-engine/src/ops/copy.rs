//! Copying an item with all below it.

use async_trait::async_trait;
use cms_client::{
    Cms, Details, Error, Item, Link, Listing, Query, RepoPath, Select, State, field::DISPLAY_NAME,
    kind,
};
use futures::future::join;
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace,
    footprint::Footprint, link_to, trash::Origin,
};
use crate::{
    boxed,
    journal::Claim,
    problem::{Problem, Result},
    shapes::Delta,
    view::{MOST_TREE_ITEMS, View},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Copy {
    source: Link,
    to: RepoPath,
    folder: Option<Link>,
    /// Where the CMS may put the copy on its way to `to`.
    via: Vec<RepoPath>,
    /// Unique to this copy. The CMS names its scaffolding by it.
    token: String,
    /// How many items the copy has when it is whole.
    count: u64,
    footprint: Option<Footprint>,
}

impl View {
    #[boxed]
    pub async fn plan_copy(&self, source: &Item, target: &Details, name: &str) -> Result<StepPlan> {
        if target.item.path.is_within(&source.path) {
            return Err(Problem::invalid_arguments(format!(
                "{} cannot be copied into itself.",
                source.path
            )));
        }
        let mut fields = source.fields.clone();
        if source.shows_its_name() {
            fields.remove(DISPLAY_NAME);
        }
        let mut subject = self.planned_item(target, name, &source.type_name, fields).await?;
        let to = subject.item.path.clone();
        let (may_add, is_free) =
            futures::join!(self.check_can_add(target, &source.type_name), self.check_free(&to));
        may_add.and(is_free)?;
        let folder = Some(link_to(&target.item));
        let mut copy = Copy {
            source: link_to(source),
            to,
            folder,
            via: Vec::new(),
            token: uuid::Uuid::new_v4().simple().to_string()[..12].to_owned(),
            count: 0,
            footprint: None,
        };
        let ahead = join(self.child_modes(&target.item), self.own_trash_obstacle(source));
        self.reading_ahead(copy.prepare(source, target, self), ahead).await?;

        let item = &mut subject.item;
        (item.size, item.version, item.state) = (source.size, source.version, source.state);
        // Another name is a save.
        if self.predicts_states && name != source.name() {
            let modes = cms_client::Modes::of(&item.fields, cms_client::Modes::OWN);
            item.state = modes
                .or(self.child_modes(&target.item).await?)
                .over(Default::default())
                .state_after_save();
        }
        Ok(StepPlan::new(subject, copy))
    }
}

impl Copy {
    /// Refuses what must not be copied, and learns the copy's size and its way.
    async fn prepare(&mut self, source: &Item, target: &Details, view: &View) -> Result<()> {
        let tree = view.tree(source).await?;
        check_contents(source, tree.as_deref(), view).await?;
        if let Some(why) =
            view.disallowed_child(tree.as_deref().unwrap_or_default(), &target.item, false).await?
        {
            return Err(Problem::invalid_arguments(why));
        }
        self.count = count(source, view).await?;
        // What earlier steps make or move is asked about once they have run.
        let is_stored = |item: &Item| {
            view.overlay().is_in_place(&item.path) && view.overlay().get(item.id).is_none()
        };
        if is_stored(source) && is_stored(&target.item) {
            self.via = view.cms().prepare_copy(source, target, self.to.name(), &self.token).await?;
        }
        Ok(())
    }

    /// A copy that was cut off at its very end leaves the empty folder that it was built in.
    async fn clear_scaffolding(&self, trace: &Trace<'_>) -> Result<()> {
        let Some(path) = self.via.iter().find(|path| path.name().contains(&self.token)) else {
            return Ok(());
        };
        let Some(folder) = trace.read(path).await? else { return Ok(()) };
        let is_own = trace.made(&folder) && folder.authorship.is_some_and(|it| !it.is_edited);
        if is_own && count(&folder, trace.view).await? == 1 {
            trace.view.cms().destroy(folder.id).await?;
        }
        Ok(())
    }
}

async fn count(top: &Item, view: &View) -> Result<u64> {
    if let Some(tree) = view.tree(top).await? {
        return Ok(tree.len() as u64);
    }
    let query = Query {
        within: vec![view.counterpart(top).map_or(top.path.clone(), |it| it.path)],
        ..Query::default()
    };
    let total = view.cms().search(&query, &Listing::first(1, Select::Nothing)).await?.total;
    Ok(total.max(MOST_TREE_ITEMS as u64 + 1))
}

/// Refuses what must not be copied along. `tree` is `None` where it was too large to read.
async fn check_contents(source: &Item, tree: Option<&[Item]>, view: &View) -> Result<()> {
    let mut suspects = Vec::new();
    if let (None, Some(stored)) = (tree, view.counterpart(source)) {
        let below = Query { within: vec![stored.path], ..Query::default() };
        let of_type = |name: &str| Query { type_name: Some(name.to_owned()), ..below.clone() };
        for query in [
            of_type(kind::USER),
            of_type(kind::GROUP),
            Query { state: Some(State::Locked), ..below.clone() },
        ] {
            suspects.extend(
                view.cms().search(&query, &Listing::first(1, Select::Nothing)).await?.items,
            );
        }
    }
    let schema = view.schema().await?;
    for item in tree.unwrap_or(&suspects).iter().chain([source]) {
        // A CMS may give such a copy out as published, past any approval.
        if item.state == State::Locked {
            return Err(Problem::conflict(format!(
                "{} is checked out, and a copy could publish that unfinished work. It must be \
                 checked in first.",
                item.path
            )));
        }
        let is_named_so = matches!(item.type_name.as_str(), kind::USER | kind::GROUP);
        if is_named_so || schema.get_or_base(&item.type_name).is_identity() {
            return Err(Problem::forbidden(format!(
                "{} is a user or a group, which content tools never make. Copy the parts around it.",
                item.path
            )));
        }
    }
    Ok(())
}

#[async_trait]
impl Operation for Copy {
    fn facts(&self) -> Facts<'_> {
        let (source, destination) = (self.source.path.as_ref(), Some(&self.to));
        Facts {
            source,
            destination,
            rests_on: [self.folder.as_ref(), Some(&self.source)],
            makes_item: true,
            is_long: true,
            takes_whole_item: true,
            ..Facts::default()
        }
    }

    fn action(&self) -> StepAction {
        StepAction::Copy
    }

    fn effect(&self) -> String {
        crate::to_json(&(&self.source, &self.to))
    }

    fn unlocked_claims(&self) -> Vec<Claim> {
        self.via.iter().map(Claim::subtree).collect()
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.folder.iter_mut().chain([&mut self.source]).collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let path = self.source.path.clone().ok_or_else(Problem::fault)?;
        let source = view.foresee(&path.into()).await?.ok_or_else(Problem::fault)?;
        view.overlay().copy(&source.item, subject);
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        vec![Delta::new("path", (), &self.to)]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        now.check_folder(self.folder.as_ref()).await?;
        let source = now.view.details(&self.source.id.into()).await?.item;
        if self.source.path.as_ref() != Some(&source.path) {
            return Err(now.changed("has an original that was moved"));
        }
        let target = now.view.details(&self.to.folder().into()).await?;
        self.prepare(&source, &target, now.view).await
    }

    async fn send(&mut self, cms: &dyn Cms, _: &Item) -> Result<Item, Error> {
        // A failure to read says nothing of the copy, which has not begun.
        let source = cms.get(&self.source.id.into(), &Select::Content, None).await;
        cms.copy(&source.map_err(|error| Error::unavailable(error.detail))?, &self.to, &self.via)
            .await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let mut evidence = Evidence::Absent;
        for path in [&self.to].into_iter().chain(&self.via) {
            match trace.read(path).await? {
                Some(item) if trace.made(&item) => {
                    let is_whole = *path == self.to
                        && (!self.via.is_empty() || count(&item, trace.view).await? >= self.count);
                    if !is_whole {
                        return Ok(Evidence::Begun(Box::new(item)));
                    }
                    self.clear_scaffolding(trace).await?;
                    return Ok(Evidence::Applied(Box::new(item)));
                }
                Some(_) => evidence = Evidence::Unclear,
                None => {}
            }
        }
        match evidence {
            Evidence::Absent => trace.new_item_missing(&self.to).await,
            other => Ok(other),
        }
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        let is_renamed = self.source.path.as_ref().is_some_and(|it| it.name() != self.to.name());
        let saves_top = is_renamed || !self.via.is_empty();
        let footprint = Footprint::of_copy(done.now, saves_top, done.view).await;
        self.footprint = Some(footprint.unwrap_or_default());
        done.check_name(&self.to)
    }

    fn obstacle(&self) -> Option<&'static str> {
        self.footprint.as_ref()?.obstacle()
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        inversion.remove(plan, self.footprint.as_ref(), Origin::Made).await
    }
}
