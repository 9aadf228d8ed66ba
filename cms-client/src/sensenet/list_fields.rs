//! A list can give its items fields of its own, named `#Name`. sensenet erases their values, in
//! every version, when an item is moved or restored to a place outside that list.

use std::collections::{BTreeMap, HashMap};

use super::{
    Sensenet,
    items::{Row, if_readable},
    search::{IndexQuery, cql},
    types::projection,
};
use crate::{ErrorKind, Id, Item, Locator, RepoPath, Result, Trash, Version};

/// The names of a list's fields, each with whether it is a reference.
type ListFields = Vec<(String, bool)>;

/// An item with one of these numbers is taken to have no earlier version.
const FIRST_VERSIONS: [Version; 2] =
    [Version { major: 0, minor: 1 }, Version { major: 1, minor: 0 }];

impl Sensenet {
    /// For each item, a sentence on the values that a move into `target` would erase.
    pub(super) async fn list_fields_at_stake(
        &self,
        items: &[Item],
        target: &Item,
    ) -> Result<Vec<Option<String>>> {
        let mut obstacles = HashMap::new();
        for (fields, leaving) in self.leaving_their_lists(items, target).await? {
            let parents = self.parents_among(&leaving, IndexQuery::visible).await?;
            let (parents, leaves): (Vec<_>, Vec<_>) =
                leaving.iter().partition(|item| parents.contains(&item.id));
            let leaves = Vec::from_iter(leaves.iter().map(|item| item.id));
            if !leaves.is_empty() {
                obstacles.extend(self.values_at_stake(&cql::ids("Id", &leaves), &fields).await?);
            }
            for item in parents {
                let below =
                    self.values_at_stake(&cql::term("InTree", item.path.as_str()), &fields).await?;
                obstacles.extend(below.into_iter().next().map(|(_, why)| (item.id, why)));
            }
        }
        let explain = |item: &Item| {
            Some(format!(
                "{} {}, which sensenet would erase outside that list. Keep it within the list, or \
                 leave the original and copy it.",
                item.name(),
                obstacles.get(&item.id)?
            ))
        };
        Ok(items.iter().map(explain).collect())
    }

    /// Those of `items` that would leave a list with fields of its own, by those fields.
    async fn leaving_their_lists(
        &self,
        items: &[Item],
        target: &Item,
    ) -> Result<BTreeMap<ListFields, Vec<Item>>> {
        let moving = Vec::from_iter(items.iter().filter(|item| item.path.folder() != target.path));
        let mut fields = self.list_fields_of(&moving).await?;
        let mut leaving: BTreeMap<_, Vec<_>> = BTreeMap::new();
        if fields.is_empty() {
            return Ok(leaving);
        }
        let deleted = moving.iter().filter(|item| item.path.is_in_trash()).map(|item| item.id);
        let deleted = self.trashed(&Vec::from_iter(deleted)).await?;
        let list = self.list_around(&target.path).await?;
        for item in moving {
            let origin = deleted.iter().find(|trashed| trashed.item.id == item.id);
            let home = origin.map_or(&item.path, |trashed| &trashed.original_path).folder();
            let stays =
                home == target.path || list.as_ref().is_some_and(|list| home.is_within(list));
            if let Some(fields) = fields.remove(&item.id).filter(|_| !stays) {
                leaving.entry(fields).or_default().push(item.clone());
            }
        }
        Ok(leaving)
    }

    /// Only a read of all fields names them, so items with long texts are read a few at a time.
    async fn list_fields_of(&self, items: &[&Item]) -> Result<HashMap<Id, ListFields>> {
        let items = Vec::from_iter(items.iter().map(|item| Locator::Id(item.id)));
        let (mut found, mut parts) = (HashMap::new(), vec![&items[..]]);
        while let Some(part) = parts.pop() {
            match self.fetch(part, IndexQuery::with_trash, "$select=*").await {
                Err(error) if error.kind == ErrorKind::TooLarge && part.len() > 1 => {
                    parts.extend(part.chunks(part.len().div_ceil(8)));
                }
                replies => {
                    for row in replies?.rows()? {
                        let names = row.names().filter(|name| name.starts_with('#'));
                        let fields = Vec::from_iter(
                            names.map(|name| (name.to_owned(), row.is_deferred(name))),
                        );
                        if !fields.is_empty() {
                            found.insert(row.require("Id")?, fields);
                        }
                    }
                }
            }
        }
        Ok(found)
    }

    /// Lists do not nest, so there is one at most.
    async fn list_around(&self, path: &RepoPath) -> Result<Option<RepoPath>> {
        let schema = &self.catalog().await?.schema;
        let above = path.ancestors().map(Locator::Path);
        let mut above = self.find_many(&Vec::from_iter(above)).await?.into_iter();
        Ok(above
            .find(|it| schema.get_or_base(&it.type_name).is_a("ContentList"))
            .map(|list| list.path))
    }

    /// For each item that `clause` finds and that has a value in `fields`, words that say so.
    async fn values_at_stake(
        &self,
        clause: &str,
        fields: &ListFields,
    ) -> Result<Vec<(Id, String)>> {
        let is_reference = |name: &str| fields.contains(&(name.to_owned(), true));
        let names = || fields.iter().map(|(name, _)| name.as_str());
        let filled = |row: &Row<'_>| {
            let name = names().find(|name| row.is_filled(name))?;
            Some(format!("has values in fields of its list, such as {name}"))
        };
        let (query, mut found) = (IndexQuery::with_trash(clause), Vec::new());
        let in_history = projection::of_versions(names(), is_reference);
        let history = self
            .each_row(&query, &in_history, &mut |row| {
                let id = row.require("Id")?;
                found.extend(
                    row.all_expanded("Versions")?.iter().find_map(filled).map(|why| (id, why)),
                );
                Ok(())
            })
            .await;
        if if_readable(history)?.is_some() {
            return Ok(found);
        }
        // Earlier versions take RecallOldVersion.
        let current = projection::keys(names().chain(["Version"]), is_reference);
        self.each_row(&query, &current, &mut |row| {
            let version: Version = row.required_text("Version")?.parse()?;
            let unread = (!FIRST_VERSIONS.contains(&version)).then(|| {
                "has earlier versions that your CMS user cannot read. They may have values in \
                 fields of its list"
                    .to_owned()
            });
            let id = row.require("Id")?;
            found.extend(filled(row).or(unread).map(|why| (id, why)));
            Ok(())
        })
        .await?;
        Ok(found)
    }
}
