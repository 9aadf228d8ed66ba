//! A list can give its items fields of its own, named `#Name`. sensenet erases their values, in
//! every version, when an item is moved or restored to a place outside that list.

use std::iter;

use super::{
    Sensenet,
    http::Resource,
    items::{Row, found, projection},
    search::{Filter, cql},
};
use crate::{Item, RepoPath, Result, Trash};

impl Sensenet {
    pub(super) async fn list_field_at_stake(
        &self,
        item: &Item,
        target: &Item,
    ) -> Result<Option<String>> {
        if item.path.folder() == target.path {
            return Ok(None);
        }
        let Some(field) = self.filled_list_field(item).await? else { return Ok(None) };
        let home = match item.path.is_within(&RepoPath::trash()) {
            true => self.trashed(item.id).await?.original_path.folder(),
            false => item.path.folder(),
        };
        if home == target.path || self.share_a_list(&home, &target.path).await? {
            return Ok(None);
        }
        Ok(Some(format!(
            "{} has values in fields of its list, such as {field}, which sensenet would erase \
             outside that list. Keep it within the list, or leave the original and copy it.",
            item.name()
        )))
    }

    /// One that has a value in `item`, or in an item below it.
    async fn filled_list_field(&self, item: &Item) -> Result<Option<String>> {
        let body = self.api.get(&Resource::id(item.id).select("*")).await?;
        let own = Row::in_reply(&body)?;
        let names: Vec<_> = own.names().filter(|name| name.starts_with('#')).collect();
        let mut filled = None;
        if !names.is_empty() {
            let subtree = Filter::with_trash(&cql::term("InTree", item.path.as_str()));
            let options = projection::keys(names.iter().copied(), |name| own.is_deferred(name));
            self.scan(&subtree, &options, |row| {
                let has_value = |name: &&&str| row.raw(name).is_some_and(|json| !is_blank(json));
                filled = filled.or(names.iter().find(has_value));
                Ok(())
            })
            .await?;
        }
        Ok(filled.map(|name| name.to_string()))
    }

    /// Lists do not nest, so any list above both is the list of each.
    async fn share_a_list(&self, one: &RepoPath, other: &RepoPath) -> Result<bool> {
        let schema = &self.catalog().await?.schema;
        let above_one = iter::successors(Some(one.clone()), RepoPath::parent);
        for above_both in above_one.filter(|path| other.is_within(path)) {
            let located = found(self.located(&above_both.into()).await)?;
            if located.is_some_and(|it| schema.get_or_base(&it.type_name).is_a("ContentList")) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// How sensenet gives a field that was never set.
fn is_blank(json: &str) -> bool {
    matches!(json, "\"\"" | "0" | "0.0" | "false" | "[]") || json.starts_with("\"0001-01-01T")
}
