//! A list can give its items fields of its own, named `#Name`. sensenet erases their values, in
//! every version, when an item is moved or restored to a place outside that list.

use std::iter;

use super::{
    Sensenet,
    http::Resource,
    items::{Row, found},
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
        let body = self.api.get(&Resource::id(item.id).select("*")).await?;
        let row = Row::in_reply(&body)?;
        let Some(field) = row.names().find(|name| name.starts_with('#')) else { return Ok(None) };
        let home = match item.path.is_within(&RepoPath::trash()) {
            true => self.trashed(item.id).await?.original_path.folder(),
            false => item.path.folder(),
        };
        if home == target.path || self.share_a_list(&home, &target.path).await? {
            return Ok(None);
        }
        Ok(Some(format!(
            "{} has fields of its list, such as {field}, and sensenet would erase their values \
             outside that list. Keep it within the list, or leave the original and copy it.",
            item.name()
        )))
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
