//! Mending what the index answers only roughly, by looking at the stored values.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use super::{
    Order, Window,
    cql::{any, unless_link},
    query::{Bucket, IndexQuery},
    scan::Walk,
};
use crate::{
    Error, FieldKind, Id, Result, Sort, Value, list_changed,
    sensenet::{
        Sensenet,
        items::{Row, Rows, searched_value},
        types::{Catalog, projection},
    },
};

/// The most items that are looked at one by one for a single page.
const MOST_CHECKED: usize = 10_000;

/// The keys of any single page fit in one request.
const KEYS_AT_ONCE: usize = MOST_CHECKED + 500;

#[derive(Clone, Copy)]
pub struct Key {
    pub id: Id,
    /// The value that is sorted by, if that is a date.
    date: Option<Timestamp>,
}

impl Sensenet {
    /// The items that the index finds although a condition does not hold for them.
    pub(super) async fn false_hits(
        &self,
        filter: &IndexQuery,
        catalog: &Catalog,
    ) -> Result<HashSet<Id>> {
        let mut false_hits = HashSet::new();
        if filter.doubts.is_empty() {
            return Ok(false_hits);
        }
        let options = doubted_options(filter);
        let doubtful = filter.and(&any(filter.doubts.iter().map(|doubt| doubt.clause.clone())));
        let mut walk = Walk::new(&doubtful, &options).taking(MOST_CHECKED + 1);
        while let Some(reply) = walk.next(self).await? {
            let rows = walk.pass(&reply)?;
            if rows.count > MOST_CHECKED as u64 {
                let fields: BTreeSet<_> = filter.doubted().map(|it| it.field.as_str()).collect();
                return Err(too_many(&Vec::from_iter(fields).join(" and ")));
            }
            for row in &rows.results {
                if !filter.confirms(row, catalog)? {
                    false_hits.insert(row.require("Id")?);
                }
            }
        }
        Ok(false_hits)
    }

    /// Whether the index has put these `rows` where they belong, although it counts a missing
    /// number as 0. `is_all` says that they are all the hits.
    pub(in crate::sensenet) async fn are_in_order(
        &self,
        rows: &[Row<'_>],
        is_all: bool,
        filter: &IndexQuery,
        order: &Order,
        catalog: &Catalog,
    ) -> Result<bool> {
        let Some((sort, with_value)) =
            order.by_optional_number(catalog).zip(order.with_value(catalog))
        else {
            return Ok(true);
        };
        let (mut all_positive, mut all_set) = (true, true);
        for row in rows {
            let value = searched_value(row, &sort.field, FieldKind::Number, catalog)?;
            all_positive &= matches!(value, Value::Number(number) if number > 0.0);
            all_set &= value != Value::Unset;
        }
        Ok(all_positive
            || (all_set && (is_all || self.count(&filter.without(&with_value)).await? == 0)))
    }

    /// A stretch of the index's hits in their true order, and the number of all of them.
    pub(super) async fn keys(
        &self,
        filter: &IndexQuery,
        order: &Order,
        window: Window,
        catalog: &Catalog,
    ) -> Result<(Vec<Key>, u64)> {
        let Some(with_value) = order.with_value(catalog) else {
            return self.keys_by_exact_date(filter, order, window, catalog).await;
        };
        let mut parts =
            [(filter.without(&with_value), &Order::Id), (filter.and(&with_value), order)];
        if order.is_descending() {
            parts.reverse();
        }
        let (mut keys, mut total) = (Vec::new(), 0);
        for (part, order) in &parts {
            let window = Window { skip: window.skip.saturating_sub(total as usize), ..window };
            let (more, count) = self.keys_by_exact_date(part, order, window, catalog).await?;
            keys.extend(more);
            total += count;
        }
        keys.truncate(window.top);
        Ok((keys, total))
    }

    async fn keys_by_exact_date(
        &self,
        filter: &IndexQuery,
        order: &Order,
        window: Window,
        catalog: &Catalog,
    ) -> Result<(Vec<Key>, u64)> {
        let (mut keys, total) = self.keys_as_indexed(filter, order, window, catalog).await?;
        let Some(sort) = order.by_date() else { return Ok((keys, total)) };

        // The index puts the buckets in order, so only the order within each is wrong.
        let precision = catalog.index_precision(&sort.field);
        let bucket_of = |key: &Key| key.date.map(|date| Bucket::of(date, precision));
        let mut passed = window.skip;
        for run in keys.chunk_by_mut(|a, b| bucket_of(a) == bucket_of(b)) {
            let has_more_before = passed == window.skip && passed > 0;
            passed += run.len();
            let has_more_after = passed == window.skip + window.top && (passed as u64) < total;
            match bucket_of(&run[0]) {
                // Unset dates are all equal, and so in order already.
                None => {}
                Some(bucket) if has_more_before || has_more_after => {
                    let whole = filter.and(&unless_link(&bucket.clause(&sort.field)));
                    self.order_part_of_bucket(run, &whole, order, sort, catalog).await?;
                }
                Some(_) => sort_exactly(run, sort),
            }
        }
        Ok((keys, total))
    }

    /// Replaces `part` with the keys that truly have its place in the bucket.
    async fn order_part_of_bucket(
        &self,
        part: &mut [Key],
        bucket: &IndexQuery,
        order: &Order,
        sort: &Sort,
        catalog: &Catalog,
    ) -> Result<()> {
        let window = Window { skip: 0, top: MOST_CHECKED + 1 };
        let (mut whole, _) = self.keys_as_indexed(bucket, order, window, catalog).await?;
        if whole.len() > MOST_CHECKED {
            return Err(too_many(&sort.field));
        }
        let start = whole.iter().position(|key| key.id == part[0].id);
        sort_exactly(&mut whole, sort);
        match start.and_then(|start| whole.get(start..start + part.len())) {
            Some(truly) => part.copy_from_slice(truly),
            // Someone has saved one of them between the two requests.
            None => sort_exactly(part, sort),
        }
        Ok(())
    }

    async fn keys_as_indexed(
        &self,
        filter: &IndexQuery,
        order: &Order,
        window: Window,
        catalog: &Catalog,
    ) -> Result<(Vec<Key>, u64)> {
        let field = order.by_date().map(|sort| sort.field.as_str());
        let options = projection::keys(field, |_| false);
        let key = |row: &Row<'_>| {
            let date = field.map(|field| searched_value(row, field, FieldKind::DateTime, catalog));
            let date =
                if let Some(Value::Date(date)) = date.transpose()? { Some(date) } else { None };
            Ok(Key { id: row.require("Id")?, date })
        };
        let (mut keys, mut first_count) = (Vec::<Key>::new(), None);
        for passed in (0..window.top).step_by(KEYS_AT_ONCE) {
            let part =
                Window { skip: window.skip + passed, top: KEYS_AT_ONCE.min(window.top - passed) };
            let body = self.hits(filter, &options, order.option(), part).await?;
            let rows = Rows::in_reply(&body)?;
            if *first_count.get_or_insert(rows.count) != rows.count {
                return Err(list_changed());
            }
            keys.extend(rows.results.iter().map(key).collect::<Result<Vec<_>>>()?);
            if rows.count <= (part.skip + part.top) as u64 {
                break;
            }
        }
        // A save between two requests can move an item from one part of the list to another.
        let mut seen = HashSet::new();
        if keys.len() > KEYS_AT_ONCE && !keys.iter().all(|key| seen.insert(key.id)) {
            return Err(list_changed());
        }
        Ok((keys, first_count.unwrap_or(0)))
    }
}

/// The options for rows that [`IndexQuery::confirms`] can check.
pub fn doubted_options(filter: &IndexQuery) -> String {
    let fields: BTreeSet<_> = filter.doubted().map(|each| each.field.as_str()).collect();
    projection::keys(fields, |name| {
        filter.doubted().any(|each| each.field == name && each.kind == FieldKind::Reference)
    })
}

fn sort_exactly(keys: &mut [Key], sort: &Sort) {
    keys.sort_by(|a, b| {
        let by_date = if sort.descending { b.date.cmp(&a.date) } else { a.date.cmp(&b.date) };
        by_date.then(a.id.cmp(&b.id))
    });
}

fn too_many(fields: &str) -> Error {
    Error::unsupported(format!(
        "sensenet's index knows {fields} only roughly, and more than {MOST_CHECKED} items would \
         have to be checked one by one. Narrow the search with under, type or another condition, or use \
         get_table."
    ))
}
