//! Chooses how a copy is made, or refuses it. Nothing here writes.

use std::{
    collections::{HashMap, HashSet},
    slice,
};

use super::{replica::Blueprint, survey::Survey};
use crate::{
    Content, Details, Error, ErrorKind, Id, Item, Locator, PAGE_ITEMS, Permissions, RepoPath,
    Result, kind,
    sensenet::{AT_ONCE, Sensenet, items::found},
    tasks::side_by_side,
};

pub enum Route {
    /// All of it inherits permissions. sensenet puts the copy at the first of these paths, and it is moved or
    /// renamed to each of the others. The last is its place.
    Open(Vec<RepoPath>),
    /// It is copied into a closed folder, gets its permissions there, and is moved out.
    Staged(Seals),
    /// Its top is made anew and closed, and so is each container that would pass permissions down
    /// to a break. All else is copied into those. Parents come before their children.
    Rebuilt(Seals, Vec<Blueprint>),
}

/// The permissions of each item that breaks inheritance, and of all above it, by the original's
/// path. Children come before their parents.
pub type Seals = Vec<(RepoPath, Permissions)>;

impl Sensenet {
    pub(super) async fn route(
        &self,
        source: &Item,
        survey: &Survey,
        target: &Details,
        to: &RepoPath,
    ) -> Result<Route> {
        if target.item.path.is_within(&source.path) {
            return Err(Error::invalid(format!("{} cannot be copied into itself.", source.path)));
        }
        if survey.breaks.is_empty() {
            return self.open_route(source, &target.item, to).await.map(Route::Open);
        }
        self.closed_route(source, survey, target).await.map_err(|error| match error.kind {
            ErrorKind::Forbidden => lacking_rights(source),
            _ => error,
        })
    }

    async fn open_route(
        &self,
        source: &Item,
        target: &Item,
        to: &RepoPath,
    ) -> Result<Vec<RepoPath>> {
        let direct = target.path.join(source.name());
        let mut way = if direct == *to || !self.exists(&direct).await? {
            vec![direct]
        } else {
            // sensenet copies under another name only beside the original.
            let mut beside = source.path.with_name(&format!("Copy of {}", source.name()));
            for taken in 1.. {
                if !self.exists(&beside).await? {
                    break;
                }
                beside = source.path.with_name(&format!("Copy ({taken}) of {}", source.name()));
            }
            let landing = target.path.join(beside.name());
            if landing != beside && !self.can_move_from_beside(source, target, &landing).await? {
                return Err(Error::conflict(format!(
                    "sensenet cannot copy into a folder that has a {} already, and the copy cannot \
                     be made beside the original and moved there either. Copy it elsewhere under \
                     the new name, and copy that.",
                    source.name()
                )));
            }
            vec![beside, landing]
        };
        way.push(to.clone());
        way.dedup_by(|a, b| a.as_str() == b.as_str());
        Ok(way)
    }

    async fn can_move_from_beside(
        &self,
        source: &Item,
        target: &Item,
        landing: &RepoPath,
    ) -> Result<bool> {
        let folder = self.read_many_details(&[source.path.folder().into()]).await?.pop();
        Ok(folder.is_some_and(|folder| folder.rights.add && folder.rights.delete_children)
            && !self.exists(landing).await?
            && self.fits_in_a_move(source, target).await?)
    }

    async fn closed_route(
        &self,
        source: &Item,
        survey: &Survey,
        target: &Details,
    ) -> Result<Route> {
        // Scaffolding must be closed, and removed if the copy fails.
        if !(target.rights.set_permissions && target.rights.delete_children) {
            return Err(lacking_rights(source));
        }
        // This fails if an entry names an identity that the user cannot see, and so cannot remove.
        self.own_permissions(target.item.id).await?;
        let seals = self.seals(source, survey).await?;

        // sensenet copies an item's explicit entries at once, and they would reach a break below it.
        let opens_a_break = |(path, permissions): &&(RepoPath, Permissions)| {
            permissions.entries.iter().any(|entry| !entry.local_only && !entry.allow.is_empty())
                && survey.breaks.iter().any(|below| below != path && below.is_within(path))
        };
        let opening =
            Vec::from_iter(seals.iter().filter(opens_a_break).map(|(path, _)| path.clone()));
        let ids = Vec::from_iter(seals.iter().map(|(path, _)| Locator::Id(survey.ids[path])));
        let mut originals: HashMap<Id, Details> = HashMap::new();
        for ids in ids.chunks(PAGE_ITEMS) {
            originals
                .extend(self.read_many_details(ids).await?.into_iter().map(|it| (it.item.id, it)));
        }
        let original =
            |path: &RepoPath| originals.get(&survey.ids[path]).ok_or_else(|| Error::no_item(path));

        // Once the copy has its permissions, the user has the rights on it that it has on these.
        let mut may_move = true;
        for path in &survey.breaks {
            may_move &= original(path)?.rights.delete;
        }
        if opening.is_empty() && may_move && self.can_stage(source, &target.item).await? {
            return Ok(Route::Staged(seals));
        }
        let rights = if survey.breaks.contains(&source.path) {
            original(&source.path)?.rights
        } else {
            target.rights
        };
        if !rights.save || (source.size.is_some() && !may_move) {
            return Err(lacking_rights(source));
        }
        let mut blueprints = Vec::new();
        for (path, _) in seals.iter().rev() {
            if *path == source.path || opening.iter().any(|below| below.is_within(path)) {
                blueprints.push(self.blueprint(&original(path)?.item, *path == source.path).await?);
            }
        }
        Ok(Route::Rebuilt(seals, blueprints))
    }

    async fn seals(&self, source: &Item, survey: &Survey) -> Result<Seals> {
        let above = survey.breaks.iter().flat_map(RepoPath::ancestors);
        let paths: HashSet<_> = above.filter(|path| path.is_within(&source.path)).collect();
        let reads = paths.into_iter().map(|path| async move {
            let permissions = self.own_permissions(survey.ids[&path]).await?;
            Result::<_>::Ok((path, permissions))
        });
        let mut seals = side_by_side(AT_ONCE, reads).await?;
        seals.sort_by_cached_key(|(path, _)| std::cmp::Reverse(path.key()));
        Ok(seals)
    }

    async fn can_stage(&self, source: &Item, target: &Item) -> Result<bool> {
        let taken = found(self.child_types(target.id).await)?.unwrap_or_default();
        Ok(taken.iter().any(|name| name == kind::FOLDER)
            && self.fits_in_a_move(source, target).await?)
    }

    async fn fits_in_a_move(&self, source: &Item, target: &Item) -> Result<bool> {
        Ok(self.disallowed_children(slice::from_ref(source), target).await? == [None])
    }

    /// Seen or not.
    pub(super) async fn exists(&self, path: &RepoPath) -> Result<bool> {
        self.api.exists(&path.into()).await
    }
}

fn lacking_rights(source: &Item) -> Error {
    Error::forbidden(format!(
        "{} has, or holds an item that has, permissions of its own in place of inherited ones, so \
         its copy could be open to more people. To keep it closed, your CMS user needs \
         SetPermissions, Save and Delete on the target, SeePermissions, Save and Delete on the \
         original, and See on each user and group in their entries. Ask an administrator.",
        source.path
    ))
}
