//! Gives rows their paths, which for pages and categories takes their ancestors.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    sync::Arc,
    time::Instant,
};

use super::{Row, Rows};
use crate::{
    Id, RepoPath, Result,
    tasks::all_at_once,
    wordpress::{
        WordPress,
        site::{Depth, Route, Site},
    },
};

/// Plugins have been known to store a loop of parents.
const DEEPEST: usize = 100;

pub struct Placed {
    pub row: Row,
    /// For a row in the trash, where it was deleted from.
    pub path: RepoPath,
}

struct Node {
    name: String,
    name_with_id: String,
    parent: Option<Id>,
    is_trashed: bool,
}

impl From<&Row> for Node {
    fn from(row: &Row) -> Self {
        let (name, name_with_id) = (row.name(), row.name_with_id());
        Self { name, name_with_id, parent: row.parent(), is_trashed: row.is_trashed() }
    }
}

struct Ancestors {
    /// `None` for a parent that is missing or hidden.
    nodes: HashMap<Id, Option<Node>>,
    /// Rows that count only once another names them as its parent. `None` for one that was asked for
    /// in vain.
    likely: HashMap<Id, Option<Row>>,
}

/// Parents, each with the route of its child.
type Parents = BTreeMap<Id, Arc<Route>>;

fn parent_of(row: &Row) -> Option<(Id, Arc<Route>)> {
    Some((row.parent()?, Arc::clone(&row.route)))
}

impl Ancestors {
    fn of(rows: &[Row], likely: Vec<Row>) -> Self {
        let nested = rows.iter().filter(|row| row.route.is_nested);
        let likely = likely.into_iter().map(|row| (row.id, Some(row))).collect();
        Self { nodes: nested.map(|row| (row.id, None)).collect(), likely }
    }

    /// Adds to `rows` all from `wanted` upwards that is at hand, and gives what must be read.
    fn climb(&mut self, mut wanted: Parents, rows: &mut Vec<Row>) -> Parents {
        let mut unread = Parents::new();
        while let Some((id, route)) = wanted.pop_first() {
            let Entry::Vacant(node) = self.nodes.entry(id) else { continue };
            let Some(row) = self.likely.remove(&id) else {
                unread.insert(id, route);
                continue;
            };
            node.insert(None);
            let row = row.filter(|row| Arc::ptr_eq(&row.route, &route));
            wanted.extend(row.as_ref().and_then(parent_of));
            rows.extend(row);
        }
        unread
    }

    /// An item whose parent is gone, hidden or in the trash stands at the top, with its id.
    fn path(&self, site: &Site, row: &Row) -> RepoPath {
        let (own, mut names) = (Node::from(row), Vec::new());
        let mut node = &own;
        while let Some(parent) = node.parent {
            let parent = self.nodes.get(&parent).and_then(Option::as_ref);
            match parent.filter(|it| (node.is_trashed || !it.is_trashed) && names.len() < DEEPEST) {
                Some(parent) => names.push(&std::mem::replace(&mut node, parent).name),
                None => break,
            }
        }
        names.push(if node.parent.is_some() && !node.is_trashed {
            &node.name_with_id
        } else {
            &node.name
        });
        let month = row.month().and_then(|month| site.month_folder(month));
        let folder = month.map_or(row.route.folder.clone(), |month| month.path);
        names.into_iter().rev().fold(folder, |path, name| path.join(name))
    }
}

impl WordPress {
    /// `likely` came with `rows`, and may be their ancestors. None that was read earlier counts, or
    /// what was written to an item after a move could show at its old path.
    pub async fn place(
        &self,
        site: &Site,
        mut rows: Vec<Row>,
        likely: Vec<Row>,
    ) -> Result<Vec<Placed>> {
        let (read_at, count) = (Instant::now(), rows.len());
        let mut ancestors = Ancestors::of(&rows, likely);
        let mut wanted: Parents = rows.iter().filter_map(parent_of).collect();
        loop {
            wanted = ancestors.climb(wanted, &mut rows);
            let (read, ()) = futures::try_join!(
                self.rows_upwards(site, &wanted),
                self.mark_shared_slugs(site, &mut rows, Row::may_share_slug)
            )?;
            if wanted.is_empty() {
                break;
            }
            ancestors.likely.extend(wanted.keys().map(|id| (*id, None)));
            ancestors.likely.extend(read.into_iter().map(|row| (row.id, Some(row))));
        }
        let nested = rows.iter().filter(|row| row.route.is_nested);
        ancestors.nodes.extend(nested.map(|row| (row.id, Some(row.into()))));
        rows.truncate(count);
        let placed = |row: Row| {
            let path = ancestors.path(site, &row);
            if !row.is_post() {
                self.memory.paths.put(row.id, (Some(path.clone()), read_at));
            }
            Placed { row, path }
        };
        Ok(rows.into_iter().map(placed).collect())
    }

    /// The rows of `parents`, and of those that were above them when last seen.
    async fn rows_upwards(&self, site: &Site, parents: &Parents) -> Result<Vec<Row>> {
        let reads = site.routes.iter().filter(|route| route.is_nested).map(|route| async move {
            let own = parents.iter().filter(|(_, it)| Arc::ptr_eq(it, route)).map(|(id, _)| *id);
            self.rows_of_route(site, route, &self.with_ancestors(own), Depth::Seen).await
        });
        Ok(Rows::from_iter(all_at_once(reads).await?).found)
    }
}

impl Placed {
    /// Where it lies now.
    pub fn present_path(&self) -> RepoPath {
        match self.row.is_trashed() {
            true => RepoPath::trash().join(&self.row.id.to_string()).join(self.path.name()),
            false => self.path.clone(),
        }
    }
}
