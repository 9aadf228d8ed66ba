//! Gives rows their paths, which for pages and categories takes their ancestors.

use std::{collections::HashMap, sync::Arc, time::Instant};

use super::Row;
use crate::{
    Id, RepoPath, Result,
    wordpress::{
        WordPress,
        site::{Depth, Site},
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

/// What one call has read of the trees.
#[derive(Default)]
pub struct Ancestors {
    /// `None` for a parent that is missing or hidden.
    nodes: HashMap<Id, Option<Node>>,
    /// Rows that count only once another names them as its parent.
    likely: Vec<Row>,
}

impl Ancestors {
    pub fn among(likely: Vec<Row>) -> Self {
        Self { likely, ..Self::default() }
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
    pub async fn place(
        &self,
        site: &Site,
        mut rows: Vec<Row>,
        ancestors: &mut Ancestors,
    ) -> Result<Vec<Placed>> {
        let (read_at, count) = (Instant::now(), rows.len());
        for route in site.routes.iter().filter(|route| route.is_nested) {
            let is_own = |row: &Row| Arc::ptr_eq(&row.route, route);
            let own = || rows.iter().filter(|row| is_own(row));
            ancestors.nodes.extend(own().map(|row| (row.id, None)));
            let mut wanted: Vec<_> = own().filter_map(Row::parent).collect();
            let likely = ancestors.likely.extract_if(.., |row| is_own(row));
            let mut likely: HashMap<_, _> = likely.map(|row| (row.id, row)).collect();
            while !wanted.is_empty() {
                let nodes = &mut ancestors.nodes;
                wanted.retain(|id| !nodes.contains_key(id) && nodes.insert(*id, None).is_none());
                let unread = wanted.iter().copied().filter(|id| !likely.contains_key(id));
                let unread = self.with_ancestors(unread);
                let read = self.rows_of_route(site, route, &unread, Depth::Seen).await?.found;
                likely.extend(read.into_iter().map(|row| (row.id, row)));
                let found: Vec<_> = wanted.iter().filter_map(|id| likely.remove(id)).collect();
                wanted = found.iter().filter_map(Row::parent).collect();
                rows.extend(found);
            }
        }
        self.mark_shared_slugs(site, &mut rows, Row::may_share_slug).await?;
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
