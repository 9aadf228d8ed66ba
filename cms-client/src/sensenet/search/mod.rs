//! Pages of hits from sensenet's index, which are right or refused.

pub mod cql;
mod exact;
mod gaps;
mod later;
mod order;
mod probe;
mod query;
mod raw;
mod scan;

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use bytes::Bytes;
pub use order::Order;
pub use query::IndexQuery;

use super::{
    Sensenet,
    http::{LONGEST_URL, Resource},
    items::{Row, Rows, if_readable},
    types::{Catalog, is_links_own},
};
use crate::{
    Budget, Error, ErrorKind, Id, Item, Listing, PAGE_BYTES, Page, Position, Query, Result, Select,
    Sort, other_order,
};

/// As many as leave room in a URL for the rest.
const IDS_AT_ONCE: usize = 200;

/// A stretch of the index's hits.
#[derive(Clone, Copy)]
pub struct Window {
    pub skip: usize,
    /// Never 0, which to sensenet means all.
    pub top: usize,
}

/// The bytes that a URL with these `options` has left for a clause, beside the standing ones.
pub fn room_beside(options: &str) -> usize {
    LONGEST_URL.saturating_sub(options.len() + 300)
}

/// The options for the rows of a listing, which also hold what the check of their order reads.
pub fn row_options<'a>(select: &Select, order: &Order, catalog: &'a Catalog) -> Cow<'a, str> {
    let names = match select {
        Select::Form | Select::Content => return catalog.projection(select),
        Select::Nothing => &[][..],
        Select::Named(names) => names,
    };
    match order.by_optional_number(catalog) {
        Some(sort) => {
            catalog.projection(&Select::Named([names, std::slice::from_ref(&sort.field)].concat()))
        }
        None => catalog.projection(select),
    }
}

/// `None` for a reply that is too large.
pub fn if_it_fits(reply: Result<Bytes>) -> Result<Option<Bytes>> {
    match reply {
        Err(Error { kind: ErrorKind::TooLarge, .. }) => Ok(None),
        other => other.map(Some),
    }
}

impl Sensenet {
    pub(super) async fn order(
        &self,
        sorts: Vec<Sort>,
        has_words: bool,
        catalog: &Catalog,
    ) -> Result<Order> {
        for sort in &sorts {
            Box::pin(self.probe_index(&sort.field, sort.kind, catalog)).await?;
        }
        Order::new(sorts, has_words, catalog)
    }

    /// Also gives the order that a raw query asks for.
    async fn index_query(
        &self,
        query: &Query,
        catalog: &Catalog,
    ) -> Result<(IndexQuery, Vec<Sort>)> {
        let mut filter = IndexQuery::within(&query.within);
        for word in &query.words {
            // The index keeps accents in the Unicode form in which they were saved.
            let forms = formats::text::unicode_forms(word);
            filter.require(&match &forms[..] {
                [only] => cql::term("_Text", only),
                _ => cql::any(forms.iter().map(|form| cql::term("_Text", form))),
            });
            // All of a link's text but its name is its target's.
            filter.exclude(&format!("(+{} -{})", cql::LINKS, cql::term("Name", word)));
        }
        if let Some(type_name) = &query.type_name {
            filter.require(&cql::term("TypeIs", type_name));
        }
        if let Some(state) = query.state {
            filter.require(&cql::state(state));
        }
        for condition in query.all_conditions() {
            Box::pin(self.probe_index(&condition.field, condition.kind, catalog)).await?;
        }
        for condition in &query.conditions {
            filter.require_condition(condition, catalog)?;
        }
        for any_of in &query.alternatives {
            filter.require_any(any_of, catalog)?;
        }
        let mut sorts = Vec::new();
        if let Some(text) = &query.raw {
            add_raw(text, &mut filter, &mut sorts, catalog)?;
        }
        Ok((filter, sorts))
    }

    pub(super) async fn find(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        let catalog = self.catalog().await?;
        let (filter, mut sorts) = self.index_query(query, &catalog).await?;
        if !sorts.is_empty() && listing.sort.is_some() {
            return Err(Error::invalid(
                "Give the order once: in the argument sort or in the query.",
            ));
        }
        sorts.extend(listing.sort.clone());
        let order = self.order(sorts, !query.words.is_empty(), &catalog).await?;
        let mut page = self.page(&filter, &order, listing, &catalog).await?;

        let found = page.items.len();
        page.items.retain(|hit| scan::is_in_place(&hit.path, query));
        page.total = page.total.saturating_sub((found - page.items.len()) as u64);
        Ok(page)
    }

    /// One request, unless the index is too rough for the filter or the order.
    pub(super) async fn page(
        &self,
        filter: &IndexQuery,
        order: &Order,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let is_rough = order.takes_several_queries() || !filter.doubts.is_empty();
        let page = match (listing.paging.position, order) {
            (Position::Start, _) => self.page_at(filter, order, 0, listing, catalog).await?,
            (Position::After(id), Order::Id) => {
                let rest = filter.and(&format!("Id:>{}", id.min(i32::MAX as Id)));
                match is_rough {
                    true => Box::pin(self.page_by_walking(&rest, listing, catalog)).await?,
                    false => Box::pin(self.page_at(&rest, order, 0, listing, catalog)).await?,
                }
            }
            (Position::After(_), _) => return Err(other_order()),
            (Position::Offset(offset) | Position::Cached(_, offset, _), _) => {
                let whole = self.page_of_whole_order(filter, order, listing, catalog);
                let skip = offset.min(i32::MAX as u32 / 2) as usize;
                let is_cached = matches!(listing.paging.position, Position::Cached(..));
                match if is_rough || is_cached { Box::pin(whole).await? } else { None } {
                    Some(page) => page,
                    None => Box::pin(self.page_at(filter, order, skip, listing, catalog)).await?,
                }
            }
        };
        if page.items.is_empty() {
            self.refuse_revoked_key().await?;
        }
        Ok(page)
    }

    /// The page that follows `skip` of the index's hits.
    async fn page_at(
        &self,
        filter: &IndexQuery,
        order: &Order,
        skip: usize,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let false_hits = self.false_hits(filter, catalog).await?;
        let window = Window { skip, top: listing.paging.limit as usize + 1 + false_hits.len() };
        if false_hits.is_empty()
            && !order.takes_several_queries()
            && let Some(page) =
                self.page_as_indexed(filter, order, window, listing, catalog).await?
        {
            return Ok(page);
        }
        Box::pin(self.page_by_keys(filter, order, window, &false_hits, listing, catalog)).await
    }

    /// `None` if its reply is too large or in the wrong order, or may hold a file that only has a preview.
    async fn page_as_indexed(
        &self,
        filter: &IndexQuery,
        order: &Order,
        window: Window,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Option<Page<Item>>> {
        let options = row_options(&listing.select, order, catalog);
        let is_whole = matches!(listing.select, Select::Form | Select::Content);
        let body = match if_it_fits(self.hits(filter, &options, order.option(), window).await) {
            Ok(Some(body)) => body,
            Err(error) if !(is_whole && error.kind == ErrorKind::Failed) => return Err(error),
            _ => return Ok(None),
        };
        let Rows { count, results } = Rows::in_reply(&body)?;
        if !self
            .are_in_order(&results, count <= results.len() as u64, filter, order, catalog)
            .await?
        {
            return Ok(None);
        }
        self.page_of(&results, count, order, window.skip, listing, catalog).await.map(Some)
    }

    /// The page that starts with `rows`, which hold one more than it takes if another follows.
    pub(super) async fn page_of(
        &self,
        rows: &[Row<'_>],
        total: u64,
        order: &Order,
        skip: usize,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let (own, following) = rows.split_at(rows.len().min(listing.paging.limit as usize));
        let next = match own.last().filter(|_| !following.is_empty()) {
            Some(last) => Some(order.position_after(last.require("Id")?, skip + own.len())),
            None => None,
        };
        let items = self.items_in(own, &listing.select, catalog).await?;
        let total = total.saturating_sub((own.len() - items.len()) as u64);
        Ok(Page { items, total, next })
    }

    async fn page_by_keys(
        &self,
        filter: &IndexQuery,
        order: &Order,
        window: Window,
        false_hits: &HashSet<Id>,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let (keys, total) = self.keys(filter, order, window, catalog).await?;
        let mut hits = keys.iter().zip(1..).filter(|(key, _)| !false_hits.contains(&key.id));
        let own: Vec<_> = hits.by_ref().take(listing.paging.limit as usize).collect();
        let ids: Vec<_> = own.iter().map(|(key, _)| key.id).collect();
        let (items, read) = self.leading_items(&ids, &listing.select, catalog).await?;
        let last = own[..read].last().filter(|_| read < own.len() || hits.next().is_some());
        Ok(Page {
            next: last.map(|(key, passed)| order.position_after(key.id, window.skip + passed)),
            total: total.saturating_sub(false_hits.len() as u64),
            items,
        })
    }

    /// Those of these items that the user may open, in this order, as far as one page has room for
    /// them. Also gives how many of `ids` that took.
    pub(super) async fn leading_items(
        &self,
        ids: &[Id],
        select: &Select,
        catalog: &Arc<Catalog>,
    ) -> Result<(Vec<Item>, usize)> {
        let (mut items, mut budget) = (Vec::new(), Budget::default());
        let (mut passed, mut at_once) = (0, IDS_AT_ONCE);
        while passed < ids.len() {
            let part = &ids[passed..ids.len().min(passed + at_once)];
            let (filter, window) = (
                IndexQuery::with_trash(&cql::ids("Id", part)),
                Window { skip: 0, top: part.len() },
            );
            let body = match self.whole_hits(&filter, &catalog.projection(select), window).await {
                Err(error) if error.kind == ErrorKind::TooLarge && part.len() > 1 => {
                    at_once = part.len().div_ceil(16);
                    continue;
                }
                body => body?,
            };
            let mut found = self.items_in(&Rows::in_reply(&body)?.results, select, catalog).await?;
            for id in part {
                if let Some(at) = found.iter().position(|item| item.id == *id) {
                    if !budget.admits(&found[at]) {
                        return Ok((items, passed));
                    }
                    items.push(found.swap_remove(at));
                }
                passed += 1;
            }
        }
        Ok((items, passed))
    }

    pub(super) async fn hits(
        &self,
        filter: &IndexQuery,
        options: &str,
        order: Option<String>,
        window: Window,
    ) -> Result<Bytes> {
        let mut resource = Resource::query(&filter.text())
            .with_encoded(options)
            .with("$inlinecount", "allpages")
            .with("$top", window.top.min(i32::MAX as usize / 2));
        if window.skip > 0 {
            resource = resource.with("$skip", window.skip);
        }
        if let Some(order) = order {
            resource = resource.with("$orderby", order);
        }
        if window.top > 1 {
            resource.reply_limit = PAGE_BYTES;
        }
        self.api.get(&resource).await
    }

    pub(super) async fn count(&self, filter: &IndexQuery) -> Result<u64> {
        let body = self.hits(filter, "$select=Id", None, Window { skip: 0, top: 1 }).await?;
        Ok(Rows::in_reply(&body)?.count)
    }

    pub(super) async fn items_in(
        &self,
        rows: &[Row<'_>],
        select: &Select,
        catalog: &Arc<Catalog>,
    ) -> Result<Vec<Item>> {
        let mut items = Vec::with_capacity(rows.len());
        for row in rows {
            items.extend(if_readable(self.item_in(row, catalog, select, None).await)?);
        }
        Ok(items)
    }
}

fn add_raw(
    text: &str,
    filter: &mut IndexQuery,
    sorts: &mut Vec<Sort>,
    catalog: &Catalog,
) -> Result<()> {
    let raw = raw::parse(text)?;
    for field in &raw.fields {
        query::check_field(field, catalog)?;
    }
    for (field, descending) in &raw.sorts {
        let field = catalog.schema.find_field(field)?[0];
        sorts.push(Sort::new(&field.name, field.kind, *descending)?);
    }
    if let Some(clause) = &raw.clause {
        filter.require(clause);
    }
    if raw.has_bare_value
        || !raw.keywords.is_empty()
        || !raw.fields.iter().all(|it| is_links_own(it))
    {
        // Whether a content link matches would tell of its target's values.
        filter.exclude(cql::LINKS);
    }
    raw.keywords.iter().for_each(|keyword| filter.add_keyword(keyword));
    Ok(())
}
