//! Copying an item. A CMS copies under a name of its own choosing and lets the copy inherit, so
//! the plan goes on to seal, rename and move it.

use std::collections::HashSet;

use cms_client::{
    Details, Fields, Item, Listing, Query, RepoPath, SYSTEM_FOLDER, Select, State, check_name,
    copy_name,
};

use super::{Target, prelude::*};
use crate::{
    Code,
    changes::{MOST_ITEMS_REMOVED, Relocation},
};

#[derive(Deserialize, JsonSchema)]
pub struct CopyContent {
    #[serde(flatten)]
    item: Target,
    /// Id or path of the copy's parent.
    target: String,
    name: Option<String>,
}

#[tool_router(router = copy_tools, vis = "pub(super)")]
impl Call {
    /// Copy an item, with all inside it.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn copy_content(
        &self,
        Parameters(write): Parameters<Writing<CopyContent>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, write.what).await.map(Json)
    }
}

#[async_trait]
impl Planner for CopyContent {
    fn wants(&self) -> Vec<Want> {
        let (item, target) = (self.item.content_id.clone(), self.target.clone());
        let named = self.name.clone().map(|name| Want::Child { parent: target.clone(), name });
        [Want::Subtree(item.clone()), Want::Landing { item, target }]
            .into_iter()
            .chain(named)
            .collect()
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        let (source, target) =
            (self.item.content(view).await?.item, view.container(&self.target).await?);
        self.name.as_deref().map_or(Ok(()), check_name)?;
        let path = target.item.path.join(self.name.as_deref().unwrap_or(source.name()));
        if target.item.path.is_within(&source.path) {
            return Err(Problem::invalid_arguments(format!(
                "{} cannot be copied into itself.",
                source.path
            )));
        }
        view.check_can_add(&target, &source.type_name).await?;
        view.check_free(&path).await?;

        let tree = view.tree(&source, Select::Nothing, MOST_ITEMS_REMOVED).await?;
        check_contents(view, &source, tree.as_deref()).await?;
        check_fit(view, &source, tree.as_deref().unwrap_or_default(), &target).await?;
        let count = tree.map(|tree| tree.len());
        let way = way_to(view, &source, &target, &path).await?;
        let mut ops = vec![Op::Copy {
            source: source.id,
            from: source.path.clone(),
            to: way[0].clone(),
            count,
        }];
        ops.extend(seals(view, &source, &target, &way[0]).await?);
        ops.extend(way.windows(2).map(|hop| {
            let hop = Relocation { from: hop[0].clone(), to: hop[1].clone() };
            match hop.from.parent() == hop.to.parent() {
                true => {
                    Op::Update { before: Fields::new(), after: Fields::new(), rename: Some(hop) }
                }
                false => Op::Move(hop),
            }
        }));
        let mut subject =
            view.planned_item(&target, path.name(), &source.type_name, source.fields).await?;
        (subject.item.size, subject.item.version) = (source.size, source.version);
        // A copy keeps its original's state, unless a rename saves it.
        if !ops.iter().any(Op::saves) {
            subject.item.state = source.state;
        }
        let too_many = format!("it makes more than {MOST_ITEMS_REMOVED} items");
        Ok(view.making(subject, ops).lossy_if(count.is_none(), &too_many))
    }
}

/// Refuses what must not be copied along. `tree` is `None` where it was too large to read.
async fn check_contents(view: &View, source: &Item, tree: Option<&[Item]>) -> Result<()> {
    let mut suspects = tree.unwrap_or_default().to_vec();
    if tree.is_none() {
        let below = Query { within: vec![source.path.clone()], ..Query::default() };
        let of_type = |name: &str| Query { type_name: Some(name.to_owned()), ..below.clone() };
        for query in [
            of_type("User"),
            of_type("Group"),
            Query { state: Some(State::Locked), ..below.clone() },
        ] {
            suspects.extend(
                view.scope().search(&query, &Listing::first(1, Select::Nothing)).await?.items,
            );
        }
    }
    let schema = view.schema().await?;
    for item in suspects.iter().chain([source]) {
        // sensenet gives such a copy out as published, past any approval.
        if item.state == State::Locked {
            return Err(Problem::conflict(format!(
                "{} is checked out, and a copy could publish that unfinished work. It must be \
                 checked in first.",
                item.path
            )));
        }
        let is_named_so = matches!(item.type_name.as_str(), "User" | "Group");
        if is_named_so || schema.get_or_base(&item.type_name).is_identity() {
            return Err(Problem::forbidden(format!(
                "{} is a user or a group, which content tools never make. Copy the parts around it.",
                item.path
            )));
        }
    }
    Ok(())
}

/// A folder takes what its new parent takes, so what is in it must fit there too.
async fn check_fit(view: &View, source: &Item, tree: &[Item], target: &Details) -> Result<()> {
    let mut below: Vec<_> = tree.iter().filter(|item| item.path != source.path).collect();
    if below.is_empty() || !view.takes_as_its_parent(&source.type_name).await? {
        return Ok(());
    }
    below.sort_by_key(|item| item.path.as_str().len());
    let taken = view.child_types(&target.item).await?;
    let mut folders = HashSet::from([&source.path]);
    for item in below {
        if item.type_name == SYSTEM_FOLDER || !folders.contains(&item.path.folder()) {
            continue;
        }
        if !taken.contains(&item.type_name) {
            return Err(Problem::invalid_arguments(format!(
                "{} is a {}, which {} cannot hold, even in a folder. Choose another target.",
                item.path, item.type_name, target.item.path
            )));
        }
        if view.takes_as_its_parent(&item.type_name).await? {
            folders.insert(&item.path);
        }
    }
    Ok(())
}

/// The paths that the copy has, from where the CMS puts it up to `path`.
async fn way_to(
    view: &View,
    source: &Item,
    target: &Details,
    path: &RepoPath,
) -> Result<Vec<RepoPath>> {
    let direct = target.item.path.join(source.name());
    let mut way = if is_free(view, &direct).await? {
        vec![direct]
    } else {
        // Its own name is taken in the target, so it starts beside its original.
        let mut taken = 0;
        while !is_free(view, &source.path.with_name(&copy_name(source.name(), taken))).await? {
            taken += 1;
        }
        let beside = source.path.with_name(&copy_name(source.name(), taken));
        let landing = target.item.path.join(beside.name());
        if landing != beside {
            let folder = view.container(beside.folder().as_str()).await.ok();
            if !folder.is_some_and(|folder| folder.rights.add && folder.rights.delete_children)
                || !is_free(view, &landing).await?
                || view.move_obstacle(source, &target.item).await?.is_some()
            {
                return Err(Problem::conflict(format!(
                    "The CMS cannot copy into a folder that has a {} already, and the copy cannot \
                     be made beside the original and moved there either. Copy it elsewhere under \
                     the new name, and copy that.",
                    source.name()
                )));
            }
        }
        vec![beside, landing]
    };
    way.push(path.clone());
    way.dedup_by(|a, b| a.as_str() == b.as_str());
    Ok(way)
}

async fn is_free(view: &View, path: &RepoPath) -> Result<bool> {
    match view.check_free(path).await {
        Err(problem) if problem.code == Code::Conflict => Ok(false),
        free => free.map(|()| true),
    }
}

/// One for each item of `source` that does not inherit, outermost first.
async fn seals(view: &View, source: &Item, target: &Details, copy: &RepoPath) -> Result<Vec<Op>> {
    let refusal = || {
        Problem::forbidden(format!(
            "{} has, or may have, permissions of its own in place of inherited ones. Your CMS user \
             cannot read them, or lacks SetPermissions or Delete on the target, so the copy could \
             be open to more people. Ask an admin.",
            source.path
        ))
    };
    let breaks = view.inheritance_breaks(source).await;
    let breaks = breaks
        .map_err(|problem| if problem.code == Code::Forbidden { refusal() } else { problem })?;
    // A copy that fails before it is sealed must be removed.
    let may_seal = target.rights.set_permissions && target.rights.delete_children;
    if !breaks.is_empty() && !may_seal {
        return Err(refusal());
    }
    let seal = |(path, permissions): (RepoPath, cms_client::Permissions)| {
        Some(Op::Seal {
            path: path.rebased(&source.path, copy)?,
            entries: permissions.explicit().cloned().collect(),
        })
    };
    breaks.into_iter().map(|found| seal(found).ok_or_else(refusal)).collect()
}
