//! The folders that the bridge makes up, since WordPress has none.

use super::site::{FOLDER_IDS, Family, Site};
use crate::{Digest, Id, RepoPath};

/// Below this offset lie the years and months of the media, as YYYYMM.
const NAMED: Id = 1_000_000;
const NAMED_COUNT: Id = 40_000_000;

#[derive(Clone)]
pub struct Folder {
    pub id: Id,
    pub path: RepoPath,
}

impl Folder {
    /// Its id must not depend on which other types the site has.
    fn named(path: RepoPath) -> Self {
        let hash = Digest::of(path.key().as_bytes()).sha256;
        let number = Id::from_str_radix(&hash[..8], 16).unwrap_or_default();
        Self { id: FOLDER_IDS + NAMED + number % NAMED_COUNT, path }
    }
}

/// A year and a month as a path spells them. A lone year has the month 0.
pub fn month_of(year: &str, month: Option<&str>) -> Option<(Id, Id)> {
    let number = |text: &str, digits| {
        let is_number = text.len() == digits && text.bytes().all(|it| it.is_ascii_digit());
        is_number.then(|| text.parse::<Id>().ok())?
    };
    let month = match month {
        Some(month) => number(month, 2).filter(|it| (1..=12).contains(it))?,
        None => 0,
    };
    Some((number(year, 4)?, month))
}

impl Site {
    /// All but the years and months.
    pub fn folders(&self) -> Vec<Folder> {
        let mut paths = Vec::new();
        for route in &self.routes {
            let new: Vec<_> =
                route.folder.ancestors().filter(|path| !paths.contains(path)).collect();
            paths.extend(new);
        }
        paths.into_iter().map(Folder::named).collect()
    }

    pub fn folder_at(&self, path: &RepoPath) -> Option<Folder> {
        let Some(route) = self.route_at(path).filter(|route| route.folder != *path) else {
            return self.folders().into_iter().find(|folder| folder.path == *path);
        };
        let mut below = path.names_below(&route.folder);
        let month = month_of(below.next()?, below.next());
        let is_month = route.family == Family::Media && below.next().is_none();
        self.month_folder(month.filter(|_| is_month)?)
    }

    pub fn folder_by_id(&self, id: Id) -> Option<Folder> {
        match id.checked_sub(FOLDER_IDS)? {
            offset @ ..NAMED => self.month_folder((offset / 100, offset % 100)),
            _ => self.folders().into_iter().find(|folder| folder.id == id),
        }
    }

    pub fn month_folder(&self, (year, month): (Id, Id)) -> Option<Folder> {
        let path = self.routes_of(Family::Media).next()?.folder.join(&format!("{year:04}"));
        let path = if month == 0 { path } else { path.join(&format!("{month:02}")) };
        (month <= 12).then_some(Folder { id: FOLDER_IDS + year * 100 + month, path })
    }
}
