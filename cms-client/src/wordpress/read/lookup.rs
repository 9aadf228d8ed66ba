//! Finds what an id or a path names.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures::FutureExt;

use super::{Placed, Row, Rows};
use crate::{
    Error, Id, Locator, RepoPath, Result, kind,
    tasks::all_at_once,
    wordpress::{
        WordPress,
        folders::Folder,
        names::{encoded, split_id},
        site::{Depth, Family, Route, Site},
    },
};

/// For more names than this, reading the whole media library takes fewer requests than searching.
const MOST_FILE_SEARCHES: usize = 20;

pub enum Found {
    Folder(Folder),
    Row(Box<Placed>),
}

impl Found {
    pub fn id(&self) -> Id {
        match self {
            Self::Folder(folder) => folder.id,
            Self::Row(placed) => placed.row.id,
        }
    }
}

impl Site {
    fn folder(&self, locator: &Locator) -> Option<Folder> {
        match locator {
            Locator::Id(id) => self.folder_by_id(*id),
            Locator::Path(path) => self.folder_at(path),
        }
    }
}

impl WordPress {
    pub async fn find(&self, site: &Site, locator: &Locator, depth: Depth<'_>) -> Result<Found> {
        if let Some(folder) = site.folder(locator) {
            return Ok(Found::Folder(folder));
        }
        let (mut candidates, hidden) = self.candidates(site, &[locator], depth).await?;
        match chosen(locator, &candidates.iter().enumerate().collect::<Vec<_>>())? {
            Some(index) => Ok(Found::Row(candidates.swap_remove(index).into())),
            None if hidden > 0 && depth != Depth::Seen => Err(Error::forbidden(format!(
                "Your WordPress user may not edit {locator}, and WordPress shows stored content \
                 only to those who may. The role Editor can open all content."
            ))),
            None => Err(Error::no_item(locator)),
        }
    }

    /// It takes no request for an item that was just read.
    pub async fn type_of(&self, site: &Site, id: Id) -> Result<Arc<str>> {
        Ok(match self.memory.seen.get(&id) {
            Some(seen) => seen.type_name,
            None => match self.find(site, &id.into(), Depth::Seen).await? {
                Found::Row(placed) => Arc::clone(&placed.row.route.type_name),
                Found::Folder(_) => kind::FOLDER.into(),
            },
        })
    }

    /// Those that `find` would give, in any order, each once.
    pub async fn find_many(
        &self,
        site: &Site,
        locators: &[Locator],
        depth: Depth<'_>,
    ) -> Result<Vec<Found>> {
        let (folders, rest): (Vec<_>, Vec<_>) =
            locators.iter().partition(|it| site.folder(it).is_some());
        let (candidates, _) = self.candidates(site, &rest, depth).await?;
        let picked: HashSet<_> = all_chosen(&rest, &candidates).flatten().flatten().collect();
        let rows = candidates.into_iter().enumerate().filter(|(index, _)| picked.contains(index));
        let folders = folders.into_iter().filter_map(|it| site.folder(it)).map(Found::Folder);
        Ok(rows.map(|(_, placed)| Found::Row(placed.into())).chain(folders).collect())
    }

    /// A name that several items have is taken, although it finds none of them.
    pub async fn find_taken(&self, site: &Site, paths: &[RepoPath]) -> Result<Vec<bool>> {
        let places = Vec::from_iter(paths.iter().map(Locator::from));
        let rest = Vec::from_iter(places.iter().filter(|it| site.folder(it).is_none()));
        let (candidates, _) = self.candidates(site, &rest, Depth::Seen).await?;
        let choices = rest.iter().zip(all_chosen(&rest, &candidates));
        let free: HashSet<_> =
            choices.filter_map(|(place, it)| matches!(it, Ok(None)).then_some(*place)).collect();
        Ok(places.iter().map(|place| !free.contains(place)).collect())
    }

    /// The rows that have the ids or the last names of `locators`, and how many more are hidden.
    async fn candidates(
        &self,
        site: &Site,
        locators: &[&Locator],
        depth: Depth<'_>,
    ) -> Result<(Vec<Placed>, u64)> {
        let (mut ids, mut paths) = (Vec::new(), Vec::new());
        for locator in locators {
            match locator {
                Locator::Id(id) => ids.push(*id),
                Locator::Path(path) => match split_id(path.name()) {
                    Some((_, id)) => ids.push(id),
                    None => paths.push(path),
                },
            }
        }
        let mut parts = vec![self.rows_by_id(site, &ids, depth).boxed()];
        for route in &site.routes {
            let holds = |path: &&&RepoPath| match route.is_nested || route.family == Family::Media {
                true => path.is_within(&route.folder),
                false => path.folder() == route.folder,
            };
            let paths: Vec<_> = paths.iter().filter(holds).copied().collect();
            let names: HashSet<_> = paths.iter().map(|path| path.name()).collect();
            parts.push(match route.family {
                _ if names.is_empty() => continue,
                Family::Media => self.files_named(site, route, names, depth).boxed(),
                _ => self.rows_named(site, route, paths, depth).boxed(),
            });
        }
        let Rows { mut found, hidden, above } = all_at_once(parts).await?.into_iter().collect();
        let mut seen = HashSet::new();
        found.retain(|row| seen.insert(row.id));
        Ok((self.place(site, found, above).await?, hidden))
    }

    async fn rows_named(
        &self,
        site: &Site,
        route: &Arc<Route>,
        paths: Vec<&RepoPath>,
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let slugs: HashSet<_> = paths.iter().map(|path| encoded(path.name())).collect();
        let slugs = Vec::from_iter(slugs);
        let above: BTreeSet<_> = paths.iter().flat_map(|it| route.slugs_to(&it.folder())).collect();
        if !above.is_empty()
            && let Some(rows) = self.rows_in_line(site, route, &slugs, above, depth).await?
        {
            return Ok(rows);
        }
        self.rows_by_slug(site, route, &slugs, depth).await
    }

    /// The search takes a stem, since a scaled copy's name has more before its extension.
    async fn files_named(
        &self,
        site: &Site,
        route: &Arc<Route>,
        names: HashSet<&str>,
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let all = route.list(Depth::Seen, &site.user);
        let search = |name: &&str| {
            let stem = name.rsplit_once('.').map_or(*name, |(stem, _)| stem);
            all.clone().with("search", stem.trim_start_matches('-'))
        };
        let calls = match names.len() {
            ..=MOST_FILE_SEARCHES => names.iter().map(search).collect(),
            _ => vec![all.clone()],
        };
        let names: HashSet<_> = names.into_iter().map(str::to_lowercase).collect();
        let mut found = self.rows_of_each(site, route, calls).await?.found;
        found.retain(|row| names.contains(&row.own_name().to_lowercase()));
        if depth == Depth::Seen {
            return Ok(Rows { found, ..Rows::default() });
        }
        let ids: HashSet<_> = found.iter().map(|row| row.id).collect();
        self.rows_of_route(site, route, &Vec::from_iter(ids), depth).await
    }
}

/// [`chosen`] for each of `locators`.
fn all_chosen(
    locators: &[&Locator],
    candidates: &[Placed],
) -> impl Iterator<Item = Result<Option<usize>>> {
    let mut by_key: HashMap<String, Vec<_>> = HashMap::new();
    for (index, placed) in candidates.iter().enumerate() {
        for key in [format!("/{}", placed.row.id), placed.row.own_name().to_lowercase()] {
            by_key.entry(key).or_default().push((index, placed));
        }
    }
    locators.iter().map(move |locator| {
        let key = match locator {
            Locator::Id(id) => format!("/{id}"),
            Locator::Path(path) => {
                split_id(path.name()).map_or(path.name().to_lowercase(), |(_, id)| format!("/{id}"))
            }
        };
        by_key.get(&key).map_or(Ok(None), |near| chosen(locator, near))
    })
}

/// The index of the candidate that `locator` names.
fn chosen(locator: &Locator, candidates: &[(usize, &Placed)]) -> Result<Option<usize>> {
    let path = match locator {
        Locator::Id(id) => {
            return Ok(candidates.iter().find(|(_, it)| it.row.id == *id).map(|it| it.0));
        }
        Locator::Path(path) => path,
    };
    let may_be = |Placed { row, path: own }: &Placed| {
        // A file also answers to the path that it was uploaded to, which lacks the month.
        let is_upload = row.route.family == Family::Media && path.folder() == row.route.folder;
        let is_named =
            [row.own_name(), row.name_with_id()].iter().any(|it| path.with_name(it) == *path);
        !row.is_trashed() && is_named && (is_upload || own.folder() == path.folder())
    };
    let near: Vec<_> = candidates.iter().filter(|(_, placed)| may_be(placed)).collect();
    let exact: Vec<_> = near.iter().filter(|(_, placed)| placed.path == *path).collect();
    let is_clear = |row: &Row| split_id(path.name()).is_some() || row.route.family == Family::Media;
    match (&exact[..], &near[..]) {
        ([(index, _)], _) => Ok(Some(*index)),
        (_, [(index, only)]) if is_clear(&only.row) => Ok(Some(*index)),
        (_, near)
            if near.iter().all(|(_, it)| it.row.is_shared != Some(true)) && near.len() < 2 =>
        {
            Ok(None)
        }
        _ => {
            let paths = near
                .iter()
                .take(5)
                .map(|(_, it)| it.path.with_name(&it.row.name_with_id()).to_string());
            Err(Error::conflict(format!(
                "Several items have the name {}. Give an id, or one of {}.",
                path.name(),
                paths.collect::<Vec<_>>().join(", ")
            )))
        }
    }
}
