//! sensenet leaves the targets that a user cannot see out of a reference, and a write of that
//! field drops them. Its index still has their ids.

use std::ops::RangeInclusive;

use super::{
    Sensenet,
    items::{Rows, projection},
    search::{Filter, Window, cql},
};
use crate::{Error, Id, Item, Result, Version};

const RANGES_AT_ONCE: usize = 100;

/// Bounds the search among ids of destroyed items. Past it, the answer errs on the safe side.
const MOST_QUERIES: usize = 400;

type Ids = RangeInclusive<Id>;

impl Sensenet {
    pub(super) async fn has_hidden_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        if !projection::is_readable(field) {
            return Err(Error::invalid(format!("{field:.100} is not a reference field.")));
        }
        let mut itself = Filter::with_trash(&format!("Id:{}", item.id));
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

    async fn points_into(&self, item: &Filter, field: &str, ranges: &[Ids]) -> Result<bool> {
        let clause = |ids: &Ids| format!("{field}:[{} TO {}]", ids.start(), ids.end());
        let filter = item.and(&cql::any(ranges.iter().map(clause)));
        let body = self.hits(&filter, "$select=Id", None, Window { skip: 0, top: 1 }).await?;
        Ok(Rows::in_reply(&body)?.count > 0)
    }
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
