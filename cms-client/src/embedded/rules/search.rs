//! Searches. An index offers candidates, and the model's own rules decide which are hits.

use std::{cmp::Ordering, ops::ControlFlow};

use super::Transaction;
use crate::{
    Budget, Error, Id, Item, Listing, Page, Position, Query, Result, Scan, Select, Value,
    embedded::store::{Record, RowId, Source},
    page_of,
};

/// From this many candidates on, the pages after the first walk the items by id instead.
const MANY_CANDIDATES: u32 = 2048;

/// Which of the candidates that the caller may open are hits.
pub struct HitTest<'a> {
    pub reads_fields: bool,
    pub accepts: &'a dyn Fn(&Record) -> bool,
}

impl HitTest<'_> {
    pub const NONE: Self = Self { reads_fields: false, accepts: &|_| true };
}

struct Hit {
    key: Value,
    id: Id,
    row: RowId,
}

impl Transaction<'_> {
    pub fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        refuse_raw(query)?;
        let accepts = |record: &Record| self.matches(record, query);
        let filter = HitTest { reads_fields: !query.conditions.is_empty(), accepts: &accepts };
        if !query.words.is_empty() {
            return self.ordered_page(&Source::words(&query.words), &filter, listing, true);
        }
        let sources = self.sources(query);
        if let (None, Position::After(id)) = (&listing.sort, listing.paging.position)
            && self.smallest_below(&sources, MANY_CANDIDATES)?.is_none()
        {
            return self.next_page(&Source::everything(id), &filter, listing);
        }
        self.ordered_page(self.smallest(&sources)?, &filter, listing, false)
    }

    /// Shows `take` each hit, for as long as it answers true.
    pub fn scan(&self, scan: &Scan, mut take: impl FnMut(crate::Hit) -> bool) -> Result<()> {
        let query = &scan.query;
        refuse_raw(query)?;
        let accepts = |record: &Record| self.matches(record, query);
        let filter = HitTest { reads_fields: !query.conditions.is_empty(), accepts: &accepts };
        let sources = match &scan.among {
            Some(ids) => vec![Source::among(ids, &query.words)],
            None if query.words.is_empty() => self.sources(query),
            None => vec![Source::words(&query.words)],
        };
        let select = scan.fields.clone().map(Select::Named);
        self.each_hit(self.smallest(&sources)?, &filter, select.is_some(), |record, _| {
            let item = select.as_ref().map(|select| self.item(&record, select)).transpose()?;
            let node = record.node;
            Ok(take(crate::Hit { id: node.id, path: node.path, type_name: node.type_name, item }))
        })
    }

    /// Each holds all the hits of a query that has no words.
    fn sources(&self, query: &Query) -> Vec<Source> {
        let mut sources: Vec<_> = query.conditions.iter().filter_map(Source::condition).collect();
        sources.extend(query.type_name.iter().map(|name| Source::types(self.types.family(name))));
        sources.extend(query.state.map(Source::state));
        sources.push(Source::subtrees(&query.within));
        sources
    }

    fn matches(&self, record: &Record, query: &Query) -> bool {
        let node = &record.node;
        node.path.is_within_any(&query.within)
            && !node.is_in_trash()
            && query.type_name.as_ref().is_none_or(|name| self.types.is_a(&node.type_name, name))
            && query.state.is_none_or(|state| state == record.snapshot.stamp.state)
            && query.conditions.iter().all(|each| each.holds_for(&self.value(record, &each.field)))
    }

    /// Counts each source up to a growing bound, so that a large one is never counted in full.
    fn smallest<'s>(&self, sources: &'s [Source]) -> Result<&'s Source> {
        if let [only] = sources {
            return Ok(only);
        }
        let mut bound: u32 = 32;
        loop {
            if let Some(source) = self.smallest_below(sources, bound)? {
                return Ok(source);
            }
            bound = bound.saturating_mul(8);
        }
    }

    fn smallest_below<'s>(&self, sources: &'s [Source], bound: u32) -> Result<Option<&'s Source>> {
        let mut sized = Vec::new();
        for source in sources {
            sized.extend(self.db.size_below(source, bound)?.map(|size| (size, source)));
        }
        Ok(sized.into_iter().min_by_key(|(size, _)| *size).map(|(_, source)| source))
    }

    /// Shows `take` each hit with its rank, for as long as it answers true.
    pub(super) fn each_hit(
        &self,
        source: &Source,
        filter: &HitTest,
        with_fields: bool,
        mut take: impl FnMut(Record, f64) -> Result<bool>,
    ) -> Result<()> {
        self.db.scan(source, with_fields || filter.reads_fields, |record, rank| {
            let is_hit = (filter.accepts)(&record)
                && self.openable_row(&record.node)? == Some(record.snapshot.stamp.row);
            let stop = is_hit && !take(record, rank)?;
            Ok(if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })
    }

    /// The first hits of a source that is in id order. It reads no further, so it has no total.
    pub(super) fn next_page(
        &self,
        source: &Source,
        filter: &HitTest,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let (mut page, mut budget) =
            (Page { items: Vec::new(), total: 0, next: None }, Budget::default());
        self.each_hit(source, filter, true, |record, _| {
            if page.items.len() < listing.paging.limit as usize {
                let item = self.item(&record, &listing.select)?;
                if budget.admits(&item) {
                    page.items.push(item);
                    return Ok(true);
                }
            }
            page.next = page.items.last().map(|last| Position::After(last.id));
            Ok(false)
        })?;
        Ok(page)
    }

    /// Reads all the hits, and orders them by the listing's sort, else by rank if `ranked`.
    pub(super) fn ordered_page(
        &self,
        source: &Source,
        filter: &HitTest,
        listing: &Listing,
        ranked: bool,
    ) -> Result<Page<Item>> {
        let sort = listing.sort.as_ref();
        let mut hits = Vec::new();
        self.each_hit(source, filter, sort.is_some(), |record, rank| {
            let key = match sort.map(|sort| self.value(&record, &sort.field)) {
                Some(Value::Text(text)) => Value::text(text.to_lowercase()),
                Some(value) => value,
                None => Value::Number(rank),
            };
            hits.push(Hit { key, id: record.node.id, row: record.snapshot.stamp.row });
            Ok(true)
        })?;
        let descending = sort.is_some_and(|sort| sort.descending);
        hits.sort_unstable_by(|a, b| {
            let order = compare(&a.key, &b.key);
            (if descending { order.reverse() } else { order }).then(a.id.cmp(&b.id))
        });
        let id_of: fn(&Hit) -> Id = |hit| hit.id;
        page_of(&hits, listing.paging, (sort.is_none() && !ranked).then_some(id_of), |hit| {
            self.item(&self.db.record(self.db.node(hit.id)?, hit.row)?, &listing.select)
        })
    }
}

fn refuse_raw(query: &Query) -> Result<()> {
    match query.raw {
        Some(_) => Err(Error::unsupported(
            "The embedded repository has no query language. Use text, type, under, state and where \
             instead.",
        )),
        None => Ok(()),
    }
}

/// A total order, also where types have fields of one name and different kinds.
fn compare(a: &Value, b: &Value) -> Ordering {
    let kind = |value: &Value| match value {
        Value::Unset | Value::Links(_) | Value::Other(_) => 0,
        Value::Boolean(_) => 1,
        Value::Integer(_) => 2,
        Value::Number(_) => 3,
        Value::Date(_) => 4,
        Value::Text(_) => 5,
        Value::Choices(_) => 6,
    };
    match (a, b) {
        (Value::Boolean(a), Value::Boolean(b)) => a.cmp(b),
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => a.total_cmp(b),
        (Value::Date(a), Value::Date(b)) => a.cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Choices(a), Value::Choices(b)) => a.cmp(b),
        _ => kind(a).cmp(&kind(b)),
    }
}
