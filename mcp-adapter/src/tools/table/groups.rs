//! A table with a row for each value, or pair of values, and how many items have it.

use std::{cmp::Ordering, collections::HashMap};

use change_engine::to_json;
use cms_client::{Digest, Value, list_changed};
use serde_json::Value as Json;

use super::{
    Request, Table,
    column::{Column, fields_of, single_cell},
};
use crate::{Problem, Result, shapes::Cursor};

const COUNT: &str = "count";

struct Group {
    cells: Vec<Json>,
    keys: Vec<Value>,
    count: u64,
}

impl Request<'_> {
    pub(super) async fn groups(self, names: &[String]) -> Result<Table> {
        let by = self.columns(names).await?;
        by.iter().try_for_each(Column::check_is_short)?;
        if by.iter().any(Column::is_child_count) {
            return Err(Problem::unsupported("childCount cannot be grouped by. Sort by it."));
        }
        let columns: Vec<_> = by.iter().map(|it| it.name.clone()).chain([COUNT.into()]).collect();
        let place = |argument: &str, name: &str| {
            columns.iter().position(|it| it.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
                Problem::invalid_arguments(format!(
                    "With groupBy, {argument} can name only {}, and not {name:.100}.",
                    columns.join(", ")
                ))
            })
        };
        for name in self.arguments.columns.iter().flatten() {
            place("columns", name)?;
        }
        let sort = match self.sort() {
            Some((name, descending)) => Some((place("sort", name)?, descending)),
            None => None,
        };
        let cursor: Cursor<(usize, String)> = self.cursor()?;

        let (mut groups, matched) = self.count(&by).await?;
        groups.sort_by(|a, b| {
            let first = sort.map_or(Ordering::Equal, |(at, descending)| {
                let by_value = a.keys.get(at).map(|key| key.key_order(&b.keys[at]));
                let order = by_value.unwrap_or(a.count.cmp(&b.count));
                if descending { order.reverse() } else { order }
            });
            let by_values = a.keys.iter().zip(&b.keys).map(|(a, b)| a.key_order(b));
            by_values
                .fold(first, Ordering::then)
                .then_with(|| to_json(&a.cells).cmp(&to_json(&b.cells)))
        });

        // Each page counts anew, so it must follow the same groups as the pages before it gave.
        let checksum = |end: usize| {
            let passed: Vec<_> = groups.iter().take(end).map(|group| &group.cells).collect();
            Digest::of(to_json(&passed).as_bytes()).sha256[..8].to_owned()
        };
        let (start, passed) = &cursor.position;
        if *start > 0 && checksum(*start) != *passed {
            return Err(list_changed().into());
        }
        let end = start.saturating_add(cursor.limit as usize);
        let total = cursor.total.unwrap_or(groups.len() as u64);
        let next_cursor = (end < groups.len()).then(|| cursor.encode((end, checksum(end)), total));
        let row = |group: Group| group.cells.into_iter().chain([group.count.into()]).collect();
        let rows = groups.into_iter().take(end).skip(*start).map(row).collect();
        Ok(Table { columns, rows, total, matched: Some(matched), next_cursor })
    }

    /// The groups in any order, and the number of items.
    async fn count(&self, by: &[Column]) -> Result<(Vec<Group>, u64)> {
        let (mut groups, mut matched) = (HashMap::<Vec<Json>, Group>::new(), 0);
        self.each(fields_of(by), |hit| {
            matched += 1;
            let mut combinations = vec![Vec::new()];
            for column in by {
                let values = each_value(column.value(&hit));
                let extended = |start: Vec<Value>| {
                    values.iter().map(move |value| [&start, std::slice::from_ref(value)].concat())
                };
                combinations = combinations.into_iter().flat_map(extended).collect();
            }
            for values in combinations {
                let cells = values.iter().cloned().map(single_cell).collect();
                let keys = || values.into_iter().map(Value::sort_key).collect();
                let new = || Group { cells: Vec::new(), keys: keys(), count: 0 };
                groups.entry(cells).or_insert_with(new).count += 1;
            }
        })
        .await?;
        Ok((groups.into_iter().map(|(cells, group)| Group { cells, ..group }).collect(), matched))
    }
}

fn each_value(value: Value) -> Vec<Value> {
    match value {
        Value::Choices(all) => all.into_iter().map(|one| Value::Choices(vec![one])).collect(),
        Value::Links(all) => all.into_iter().map(|one| Value::Links(vec![one])).collect(),
        one => vec![one],
    }
}
