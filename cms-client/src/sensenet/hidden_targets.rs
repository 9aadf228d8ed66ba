//! sensenet leaves the targets that a user cannot see out of a reference, and a write of that
//! field drops them. Its index still has their ids.

use std::{collections::HashSet, ops::RangeInclusive};

use super::{
    AT_ONCE, Sensenet,
    search::{IndexQuery, cql},
    types::projection,
};
use crate::{Error, Id, Item, Result, Version, tasks::side_by_side};

const RANGES_AT_ONCE: usize = 70;

/// Bounds the search among ids of destroyed items. Past it, the answer errs on the safe side.
const MOST_QUERIES: usize = 400;

type Ids = RangeInclusive<Id>;

impl Sensenet {
    pub(super) async fn find_hidden_targets(
        &self,
        items: &[Item],
        field: &str,
        version: Option<Version>,
    ) -> Result<Vec<bool>> {
        if !projection::is_readable(field) {
            return Err(Error::invalid(format!("{field:.100} is not a reference field.")));
        }
        let suspects = &match (items, version) {
            ([_, _, ..], None) => self.pointing_elsewhere(items, field).await?,
            _ => items.iter().map(|item| item.id).collect(),
        };
        let answers = items.iter().map(|item| async move {
            Ok(suspects.contains(&item.id) && self.has_hidden_targets(item, field, version).await?)
        });
        side_by_side(AT_ONCE, answers).await
    }

    /// Those of `items` that have a target which none of them shows.
    async fn pointing_elsewhere(&self, items: &[Item], field: &str) -> Result<HashSet<Id>> {
        let ids: Vec<Id> = items.iter().map(|item| item.id).collect();
        let visible = items.iter().flat_map(|item| item.field(field).as_links());
        let mut found = HashSet::new();
        for ranges in gaps(visible.map(|link| link.id).collect()).chunks(RANGES_AT_ONCE) {
            let query = IndexQuery::with_trash(&cql::ids("Id", &ids)).and(&within(field, ranges));
            self.each_row(&query, "$select=Id", &mut |row| {
                found.insert(row.require("Id")?);
                Ok(())
            })
            .await?;
        }
        Ok(found)
    }

    async fn has_hidden_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        let mut itself = IndexQuery::with_trash(&format!("Id:{}", item.id));
        if let Some(version) = version {
            itself.require(&format!("Version:V{version}.*"));
            itself.add_keyword(".ALLVERSIONS");
        }
        let visible = item.field(field).as_links().iter().map(|link| link.id).collect();
        let mut suspects: Vec<Vec<Ids>> =
            gaps(visible).chunks(RANGES_AT_ONCE).map(<[_]>::to_vec).collect();

        // The index also keeps the id of a target that was destroyed, which no write can drop.
        // So each id is narrowed down, to ask whether it still exists.
        for _ in 0..MOST_QUERIES {
            let Some(ranges) = suspects.pop() else { return Ok(false) };
            if !self.points_into(&itself, field, &ranges).await? {
                continue;
            }
            match &ranges[..] {
                [only] if only.start() == only.end() => {
                    if self.api.exists(&(*only.start()).into()).await? {
                        return Ok(true);
                    }
                }
                [only] => suspects.extend(halves(only).map(|half| vec![half])),
                several => {
                    suspects.extend(several.chunks(several.len().div_ceil(2)).map(<[_]>::to_vec))
                }
            }
        }
        Ok(true)
    }

    async fn points_into(&self, item: &IndexQuery, field: &str, ranges: &[Ids]) -> Result<bool> {
        Ok(self.count(&item.and(&within(field, ranges))).await? > 0)
    }
}

fn within(field: &str, ranges: &[Ids]) -> String {
    cql::any(ranges.iter().map(|ids| format!("{field}:[{} TO {}]", ids.start(), ids.end())))
}

/// Every id but these.
fn gaps(mut ids: Vec<Id>) -> Vec<Ids> {
    ids.extend([0, i32::MAX as Id + 1]);
    ids.sort_unstable();
    let between = ids.windows(2).map(|pair| pair[0] + 1..=pair[1].saturating_sub(1));
    between.filter(|gap| !gap.is_empty()).collect()
}

/// The lower half comes last, to be tried first. Ids are small, so a wide range is cut low.
fn halves(ids: &Ids) -> [Ids; 2] {
    let (start, end) = (*ids.start(), *ids.end());
    let middle = start.midpoint(end).min(start.saturating_mul(2).max(4096));
    [middle + 1..=end, start..=middle]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_leave_out_exactly_the_visible_ids() {
        assert_eq!(gaps(vec![9, 1, 8]), [2..=7, 10..=i32::MAX as Id]);
    }
}
