//! sensenet moves or restores an item only if the new parent would also take its children, and
//! what its folders hold. So a workspace refuses a task list that has tasks, even its own.

use super::{
    Sensenet,
    items::{Located, Rows},
    search::{Filter, Window, cql},
    types::Catalog,
};
use crate::{Content, Id, Item, Result, SYSTEM_FOLDER};

const PARENTS_AT_ONCE: usize = 200;

impl Sensenet {
    pub(super) async fn misfit_inside(&self, item: &Item, target: &Item) -> Result<Option<String>> {
        if target.type_name == SYSTEM_FOLDER || self.type_below(&[item.id], &[]).await?.is_none() {
            return Ok(None);
        }
        let catalog = self.catalog().await?;
        let (taken, parents) =
            futures::try_join!(self.child_types(target), self.with_folders(item, &catalog))?;
        for parents in parents.chunks(PARENTS_AT_ONCE) {
            if let Some(misfit) = self.type_below(parents, &taken).await? {
                return Ok(Some(explain(item, &misfit, target)));
            }
        }
        Ok(None)
    }

    /// The type of some child of these `parents`, other than the types `taken`.
    async fn type_below(&self, parents: &[Id], taken: &[String]) -> Result<Option<String>> {
        let mut filter =
            Filter::with_trash(&cql::any(parents.iter().map(|id| format!("ParentId:{id}"))));
        taken.iter().for_each(|name| filter.exclude(&cql::term("Type", name)));
        let body = self.hits(&filter, "$select=Type", None, Window { skip: 0, top: 1 }).await?;
        Rows::in_reply(&body)?.results.first().map(|row| row.require("Type")).transpose()
    }

    /// `item`, and the folders that are reached from it through folders alone.
    async fn with_folders(&self, item: &Item, catalog: &Catalog) -> Result<Vec<Id>> {
        let types = catalog.schema.types().map(|each| each.name.as_str());
        let folder_types = types.filter(|name| catalog.default_child_types(name).is_none());
        let filter = Filter::with_trash(&cql::term("InTree", item.path.as_str()))
            .and(&cql::any(folder_types.map(|name| cql::term("Type", name))));
        let mut folders = Vec::new();
        self.scan(&filter, "$select=Id,Path,Type", |row| {
            Located::in_row(row).map(|folder| folders.push(folder))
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

fn explain(item: &Item, misfit: &str, target: &Item) -> String {
    let (name, target) = (item.name(), &target.path);
    if misfit == SYSTEM_FOLDER {
        return format!(
            "{name} holds a SystemFolder, as a file does once it was checked out, and sensenet \
             moves it only for a user who may see that type. Ask an administrator for See on \
             the content type SystemFolder."
        );
    }
    format!(
        "{name} holds a {misfit}, and sensenet puts it into {target} only if a {misfit} is \
         allowed there too. An administrator can allow that type there, in sensenet."
    )
}
