//! What sensenet tells of an item to anyone who may see it.

use serde::Deserialize;

use super::row::Row;
use crate::{Error, Id, Link, Located, Locator, RepoPath, Result, sensenet::types::Catalog};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ItemHead {
    pub id: Id,
    pub path: RepoPath,
    #[serde(rename = "Type")]
    pub type_name: String,
}

impl ItemHead {
    pub const SELECT: &str = "$select=Id,Path,Type";

    pub fn in_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.require("Id")?,
            path: RepoPath::stored(row.required_text("Path")?),
            type_name: row.required_text("Type")?.into_owned(),
        })
    }

    pub fn located(self, catalog: &Catalog) -> Located {
        let is_identity = catalog.is_identity(&self.type_name, &self.path);
        Located { id: self.id, path: self.path, type_name: self.type_name, is_identity }
    }

    pub fn link(self, catalog: &Catalog) -> Link {
        let Located { id, path, is_identity, .. } = self.located(catalog);
        Link { id, path: Some(path), is_identity }
    }
}

/// The row in the reply to a request for `item`. On SQL Server, sensenet takes some other paths
/// for the same, so `Maße.txt` finds `Masse.txt`.
pub fn row_of<'a>(item: &Locator, body: &'a [u8]) -> Result<Row<'a>> {
    let row = Row::in_reply(body)?;
    match item {
        Locator::Path(path) if *path != RepoPath::stored(row.required_text("Path")?) => {
            Err(Error::no_item(item))
        }
        _ => Ok(row),
    }
}
