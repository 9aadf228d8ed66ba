//! sensenet moves or restores an item only if the new parent would also take its children, and
//! what its folders hold. So a workspace refuses a task list that has tasks, even its own.

use super::{
    AT_ONCE, Sensenet,
    items::{ItemHead, Rows},
    search::{IndexQuery, Window, cql},
    types::{Catalog, SYSTEM_FOLDER},
};
use crate::{Content, Id, Item, Result, tasks::side_by_side};

const PARENTS_AT_ONCE: usize = 200;

impl Sensenet {
    /// For each item, a sentence on a child that `target` does not take.
    pub(super) async fn disallowed_children(
        &self,
        items: &[Item],
        target: &Item,
    ) -> Result<Vec<Option<String>>> {
        if target.type_name == SYSTEM_FOLDER {
            return Ok(vec![None; items.len()]);
        }
        let parents = self.likely_parents(items).await?;
        if parents.is_empty() {
            return Ok(vec![None; items.len()]);
        }
        let (parents, catalog) = (&parents, &self.catalog().await?);
        let folders = items.iter().map(|item| async move {
            match parents.contains(&item.id) {
                true => self.with_folders(item, catalog).await,
                false => Ok(Vec::new()),
            }
        });
        let (taken, folders) =
            futures::join!(self.child_types(target.id), side_by_side(AT_ONCE, folders));
        let taken = &taken?;
        let obstacles = items.iter().zip(folders?).map(|(item, folders)| async move {
            let disallowed = self.disallowed_type(&folders, taken).await?;
            Ok(disallowed.map(|type_name| explain(item, &type_name, target)))
        });
        side_by_side(AT_ONCE, obstacles).await
    }

    /// The type of a child of one of `folders`, other than the types `taken`.
    async fn disallowed_type(&self, folders: &[Id], taken: &[String]) -> Result<Option<String>> {
        for parents in folders.chunks(PARENTS_AT_ONCE) {
            let mut query = IndexQuery::visible(&cql::ids("ParentId", parents));
            taken.iter().for_each(|name| query.exclude(&cql::term("Type", name)));
            let body = self.hits(&query, "$select=Type", None, Window { skip: 0, top: 1 }).await?;
            if let Some(row) = Rows::in_reply(&body)?.results.first() {
                return row.require("Type").map(Some);
            }
        }
        Ok(None)
    }

    /// `item`, and the folders that are reached from it through folders alone.
    async fn with_folders(&self, item: &Item, catalog: &Catalog) -> Result<Vec<Id>> {
        let folder_types = catalog.schema.types().filter(|each| each.child_types.is_none());
        let filter = IndexQuery::with_trash(&cql::term("InTree", item.path.as_str()))
            .and(&cql::any(folder_types.map(|each| cql::term("Type", &each.name))));
        let mut folders = Vec::new();
        self.each_row(&filter, ItemHead::SELECT, &mut |row| {
            ItemHead::in_row(row).map(|folder| folders.push(folder))
        })
        .await?;
        folders.sort_by_key(|folder| folder.path.as_str().len());
        let mut reached = std::collections::HashMap::from([(item.path.clone(), item.id)]);
        for folder in folders {
            if reached.contains_key(&folder.path.folder()) {
                reached.insert(folder.path, folder.id);
            }
        }
        Ok(reached.into_values().collect())
    }
}

fn explain(item: &Item, disallowed: &str, target: &Item) -> String {
    let (name, target) = (item.name(), &target.path);
    if disallowed == SYSTEM_FOLDER {
        return format!(
            "{name} holds a SystemFolder, as a file does once it was checked out, and sensenet \
             moves it only for a user who may see that type. Ask an administrator for See on \
             the content type SystemFolder."
        );
    }
    format!(
        "{name} holds a {disallowed}, and sensenet puts it into {target} only if a {disallowed} is \
         allowed there too. An administrator can allow that type there, in sensenet."
    )
}
