//! Searches. An index offers candidates, and the model's own rules decide which are hits.

use super::{Transaction, hits::HitTest, sorted::List};
use crate::{
    Condition, Error, Hit, Item, Listing, OrderCache, Page, Position, Query, RepoPath, Result,
    Scan, Select, Value,
    embedded::store::{Record, Source},
};

/// From this many candidates on, the pages after the first walk the items by id instead.
const MANY_CANDIDATES: u32 = 2048;

impl Transaction<'_> {
    pub fn search(
        &self,
        query: &Query,
        listing: &Listing,
        orders: &OrderCache,
    ) -> Result<Page<Item>> {
        refuse_raw(query)?;
        let accepts = |record: &Record| self.matches(record, query);
        let filter =
            HitTest { reads_fields: query.all_conditions().next().is_some(), accepts: &accepts };
        if listing.sort.is_some() || !query.words.is_empty() {
            let list = List { name: query, filter: &filter, words: &query.words, orders };
            return self.cached_page(&list, listing, || self.smallest(self.sources(query)));
        }
        let sources = self.sources(query);
        if let Position::After(id) = listing.paging.position {
            let rest = match self.smallest_below(&sources, MANY_CANDIDATES)? {
                Some(at) => Source::among(&self.db.ids_after(&sources[at], id)?, &[]),
                None => Source::everything(id),
            };
            return self.next_page(&rest, &filter, listing);
        }
        self.ordered_page(&self.smallest(sources)?, &filter, listing)
    }

    /// Shows `take` each hit, for as long as it answers true.
    pub fn scan(&self, scan: &Scan, mut take: impl FnMut(Hit) -> bool) -> Result<()> {
        let query = &scan.query;
        refuse_raw(query)?;
        let accepts = |record: &Record| self.matches(record, query);
        let filter =
            HitTest { reads_fields: query.all_conditions().next().is_some(), accepts: &accepts };
        let source = match &scan.among {
            Some(ids) => Source::among(ids, &query.words),
            None => self.smallest(self.sources(query))?,
        };
        let select = scan.fields.clone().map(Select::Named);
        self.each_hit(&source, &filter, select.is_some(), &mut |record, _| {
            let item = select.as_ref().map(|select| self.item(&record, select)).transpose()?;
            let node = record.node;
            Ok(take(Hit { id: node.id, path: node.path, type_name: node.type_name, item }))
        })
    }

    /// One file `within` those paths whose text the index does not have whole.
    pub fn partly_indexed_file(&self, within: &[RepoPath]) -> Result<Option<RepoPath>> {
        let query = Query { within: within.to_vec(), ..Query::default() };
        let filter = HitTest { reads_fields: false, accepts: &|it| self.matches(it, &query) };
        let mut found = None;
        self.each_hit(&Source::partly_indexed(), &filter, false, &mut |record, _| {
            found = Some(record.node.path);
            Ok(false)
        })?;
        Ok(found)
    }

    /// The sources that each hold all the hits of the query, so that any one will do.
    fn sources(&self, query: &Query) -> Vec<Source> {
        if !query.words.is_empty() {
            return vec![Source::words(&query.words)];
        }
        let mut sources: Vec<_> = query.conditions.iter().filter_map(Source::condition).collect();
        sources.extend(query.type_name.iter().map(|name| Source::types(self.types.family(name))));
        sources.extend(query.state.map(Source::state));
        sources.push(Source::subtrees(&query.within));
        sources
    }

    fn matches(&self, record: &Record, query: &Query) -> Result<bool> {
        let node = &record.node;
        let stored = |condition: &Condition| match self.value(record, &condition.field) {
            // A reference to what is gone or hidden reads as empty.
            Value::Links(links) if condition.op.is_about_emptiness() => {
                Ok(Value::links(self.visible_links(links.iter().map(|link| link.id))?))
            }
            value => Ok(value),
        };
        Ok(node.path.is_within_any(&query.within)
            && !node.is_in_trash()
            && query.type_name.as_ref().is_none_or(|name| self.types.is_a(&node.type_name, name))
            && query.state.is_none_or(|state| state == record.snapshot.stamp.state)
            && query.holds(stored)?)
    }

    /// Counts each source up to a growing bound, so that a large one is never counted in full.
    fn smallest(&self, mut sources: Vec<Source>) -> Result<Source> {
        let mut bound: u32 = 32;
        while sources.len() > 1 {
            if let Some(at) = self.smallest_below(&sources, bound)? {
                return Ok(sources.swap_remove(at));
            }
            bound = bound.saturating_mul(8);
        }
        Ok(sources.swap_remove(0))
    }

    /// The place of the smallest source, if its size is below `bound`.
    fn smallest_below(&self, sources: &[Source], bound: u32) -> Result<Option<usize>> {
        let mut sized = Vec::new();
        for (at, source) in sources.iter().enumerate() {
            sized.extend(self.db.size_below(source, bound)?.map(|size| (size, at)));
        }
        Ok(sized.into_iter().min().map(|(_, at)| at))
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
