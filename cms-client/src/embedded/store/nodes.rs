//! The tree: what an item is apart from its versions.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::{Db, RowId, count_at, json_at, now, time_at, to_json};
use crate::{Error, Id, Locator, RepoPath, Result};

pub(super) const COLUMNS: &str = "i.id, i.parent, i.path, i.type, i.created_at, i.created_by, \
                                  i.latest, i.published, i.inherits, i.secured";
pub(super) const COLUMN_COUNT: usize = 10;
const FIRST_ORDINARY_ID: Id = 1000;

#[derive(Clone)]
pub struct Node {
    pub id: Id,
    pub parent: Option<Id>,
    pub path: RepoPath,
    pub type_name: String,
    pub created_at: Timestamp,
    pub created_by: Id,
    pub latest: RowId,
    pub published: Option<RowId>,
    pub inherits: bool,
    /// Whether its permissions may differ from those that its parent passes down.
    pub secured: bool,
}

impl Node {
    pub(super) fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            parent: row.get(1)?,
            path: RepoPath::stored(row.get::<_, String>(2)?),
            type_name: row.get(3)?,
            created_at: time_at(row, 4)?,
            created_by: row.get(5)?,
            latest: row.get(6)?,
            published: row.get(7)?,
            inherits: row.get(8)?,
            secured: row.get(9)?,
        })
    }

    pub fn is_built_in(&self) -> bool {
        self.id < FIRST_ORDINARY_ID
    }

    pub fn is_in_trash(&self) -> bool {
        self.path.is_in_trash()
    }
}

pub(super) fn path_key(path: &RepoPath) -> String {
    path.key() + "/"
}

/// The keys of a subtree run from the first up to the second, as `0` follows `/`.
pub(super) fn key_range(path: &RepoPath) -> [String; 2] {
    [path_key(path), path.key() + "0"]
}

impl Db<'_> {
    pub fn find(self, item: &Locator) -> Result<Option<Node>> {
        let by = |column| format!("SELECT {COLUMNS} FROM items i WHERE {column} = ?");
        match item {
            Locator::Id(id) => self.first(&by("id"), [id], Node::read),
            Locator::Path(path) => self.first(&by("path_key"), [path_key(path)], Node::read),
        }
    }

    pub fn node(self, id: Id) -> Result<Node> {
        self.find(&id.into())?.ok_or_else(|| Error::no_item(id))
    }

    pub fn parent(self, node: &Node) -> Result<Option<Node>> {
        node.parent.map(|parent| self.node(parent)).transpose()
    }

    /// `top` and all below it, parents before their children and otherwise oldest first.
    pub fn subtree(self, top: &Node) -> Result<Vec<Node>> {
        let sql = format!("SELECT {COLUMNS} FROM items i WHERE path_key >= ? AND path_key < ?");
        let mut nodes = self.all(&sql, key_range(&top.path), Node::read)?;
        nodes.sort_by_cached_key(|node| (node.path.as_str().matches('/').count(), node.id));
        Ok(nodes)
    }

    /// How many children are not secured: those with a published version, or all.
    pub fn count_plain_children(self, parent: Id, published_only: bool) -> Result<u64> {
        self.one(
            "SELECT coalesce(sum(count), 0) FROM child_counts
             WHERE parent = ? AND is_published >= ?",
            params![parent, published_only],
            |row| count_at(row, 0),
        )
    }

    /// The node is not whole until its first version is added. Only a built-in one has an `id`.
    pub fn insert_node(
        self,
        id: Option<Id>,
        parent: Option<Id>,
        path: &RepoPath,
        type_name: &str,
        user: Id,
    ) -> Result<Node> {
        self.run(
            "INSERT INTO items (id, parent, path, path_key, type, created_at, created_by)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![id, parent, path.as_str(), path_key(path), type_name, now(), user],
        )?;
        self.find(&path.into())?.ok_or_else(|| Error::no_item(path))
    }

    /// Puts `top` under `parent` at `path`, with all below it.
    pub fn relocate(self, top: &Node, parent: Option<Id>, path: &RepoPath) -> Result<()> {
        self.run("UPDATE items SET parent = ? WHERE id = ?", params![parent, top.id])?;
        for node in self.subtree(top)? {
            let path = node.path.rebased(&top.path, path).unwrap_or(node.path);
            self.run(
                "UPDATE items SET path = ?, path_key = ? WHERE id = ?",
                params![path.as_str(), path_key(&path), node.id],
            )?;
        }
        if top.path.name() != path.name() {
            let renamed = self.node(top.id)?;
            self.update_indexes(&renamed, &[])?;
        }
        Ok(())
    }

    pub fn delete_subtree(self, top: &Node) -> Result<()> {
        let sql = "DELETE FROM items WHERE path_key >= ? AND path_key < ?";
        self.run(sql, key_range(&top.path)).map(drop)
    }

    /// The types that an item takes beyond those that its own type does.
    pub fn extra_child_types(self, item: Id) -> Result<Vec<String>> {
        self.one("SELECT child_types FROM items WHERE id = ?", [item], |row| json_at(row, 0))
    }

    pub fn set_extra_child_types(self, item: Id, types: &[String]) -> Result<()> {
        let sql = "UPDATE items SET child_types = ? WHERE id = ?";
        self.run(sql, params![to_json(&types), item]).map(drop)
    }
}
