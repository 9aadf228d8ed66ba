//! Pages of hits from sensenet's index, which are right or refused.

pub mod cql;
mod exact;
mod filter;
mod order;
mod raw;

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
pub use filter::Filter;
pub use order::Order;

use super::{
    Sensenet,
    http::Resource,
    items::{Row, Rows},
    types::Catalog,
};
use crate::{
    Error, ErrorKind, Id, Item, Listing, Page, Position, Query, RepoPath, Result, Select, Sort,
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

impl Sensenet {
    pub(super) async fn find(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        let catalog = self.catalog().await?;
        let mut filter = Filter::within(&query.within);
        for word in &query.words {
            filter.require(&cql::term("_Text", word));
        }
        if let Some(type_name) = &query.type_name {
            filter.require(&cql::term("TypeIs", type_name));
        }
        if let Some(state) = query.state {
            filter.require(&cql::state(state));
        }
        for condition in &query.conditions {
            filter.require_condition(condition, &catalog)?;
        }
        let mut sorts = Vec::from_iter(listing.sort.clone());
        if let Some(text) = &query.raw {
            add_raw(text, &mut filter, &mut sorts, &catalog)?;
        }
        let order = Order::new(sorts, !query.words.is_empty(), &catalog)?;
        let mut page = self.page(&filter, &order, listing, &catalog).await?;

        // The index may lag behind a move.
        let found = page.items.len();
        let trash = RepoPath::trash();
        page.items
            .retain(|hit| hit.path.is_within_any(&query.within) && !hit.path.is_within(&trash));
        page.total = page.total.saturating_sub((found - page.items.len()) as u64);
        Ok(page)
    }

    /// One request, unless the index is too rough for the filter or the order.
    pub(super) async fn page(
        &self,
        filter: &Filter,
        order: &Order,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let (filter, skip) = match (listing.paging.position, order) {
            (Position::Start, _) => (filter.clone(), 0),
            (Position::Offset(offset), _) => {
                (filter.clone(), offset.min(i32::MAX as u32 / 2) as usize)
            }
            (Position::After(id), Order::Id) => {
                (filter.and(&format!("Id:>{}", id.min(i32::MAX as Id))), 0)
            }
            (Position::After(_), _) => {
                return Err(Error::invalid("That cursor is for another order. Start without it."));
            }
        };
        let false_hits = self.false_hits(&filter, catalog).await?;
        let window = Window { skip, top: listing.paging.limit as usize + 1 + false_hits.len() };
        let page = if false_hits.is_empty() && order.by_date().is_none() {
            let options = catalog.projection(&listing.select);
            let body = self.hits(&filter, &options, order.option(), window).await?;
            let rows = Rows::in_reply(&body)?;
            self.page_of(&rows.results, rows.count, order, skip, listing, catalog).await?
        } else {
            self.page_by_keys(&filter, order, window, &false_hits, listing, catalog).await?
        };
        if page.items.is_empty() {
            // To a key that has been revoked, the repository looks empty.
            self.api.current_user().await?;
        }
        Ok(page)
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
        filter: &Filter,
        order: &Order,
        window: Window,
        false_hits: &HashSet<Id>,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let (keys, total) = self.keys(filter, order, window, catalog).await?;
        let mut hits = keys.iter().zip(1..).filter(|(key, _)| !false_hits.contains(&key.id));
        let own: Vec<_> = hits.by_ref().take(listing.paging.limit as usize).collect();
        let last = own.last().filter(|_| hits.next().is_some());
        let ids: Vec<_> = own.iter().map(|(key, _)| key.id).collect();
        Ok(Page {
            next: last.map(|(key, passed)| order.position_after(key.id, window.skip + passed)),
            total: total.saturating_sub(false_hits.len() as u64),
            items: self.items_by_id(&ids, &listing.select, catalog).await?,
        })
    }

    /// Those of these items that the user may open, in this order.
    pub(super) async fn items_by_id(
        &self,
        ids: &[Id],
        select: &Select,
        catalog: &Arc<Catalog>,
    ) -> Result<Vec<Item>> {
        let mut items = Vec::with_capacity(ids.len());
        for ids in ids.chunks(IDS_AT_ONCE) {
            let (filter, window) =
                (Filter::with_trash(&cql::ids(ids)), Window { skip: 0, top: ids.len() });
            let body = self.hits(&filter, &catalog.projection(select), None, window).await?;
            let mut found = self.items_in(&Rows::in_reply(&body)?.results, select, catalog).await?;
            found.sort_by_cached_key(|item| ids.iter().position(|id| *id == item.id));
            items.append(&mut found);
        }
        Ok(items)
    }

    /// Goes through all hits by id, a thousand at a time. `options` must select the id.
    pub(super) async fn scan(
        &self,
        filter: &Filter,
        options: &str,
        mut visit: impl FnMut(&Row<'_>) -> Result<()> + Send,
    ) -> Result<()> {
        let (window, mut rest) = (Window { skip: 0, top: 1000 }, filter.clone());
        loop {
            let body = self.hits(&rest, options, Order::Id.option(), window).await?;
            let rows = Rows::in_reply(&body)?;
            rows.results.iter().try_for_each(&mut visit)?;
            match rows.results.last().filter(|_| rows.count > rows.results.len() as u64) {
                Some(last) => rest = filter.and(&format!("Id:>{}", last.require::<Id>("Id")?)),
                None => return Ok(()),
            }
        }
    }

    pub(super) async fn hits(
        &self,
        filter: &Filter,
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
        self.api.get(&resource).await
    }

    async fn items_in(
        &self,
        rows: &[Row<'_>],
        select: &Select,
        catalog: &Arc<Catalog>,
    ) -> Result<Vec<Item>> {
        let mut items = Vec::with_capacity(rows.len());
        for row in rows {
            match self.item_in(row, catalog, select, None).await {
                Ok(item) => items.push(item),
                // It has gone, or been closed to the user, since it was indexed.
                Err(Error { kind: ErrorKind::Forbidden | ErrorKind::NotFound, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(items)
    }
}

fn add_raw(
    text: &str,
    filter: &mut Filter,
    sorts: &mut Vec<Sort>,
    catalog: &Catalog,
) -> Result<()> {
    let raw = raw::parse(text)?;
    for field in &raw.fields {
        filter::check_field(field, catalog)?;
    }
    if !raw.sorts.is_empty() && !sorts.is_empty() {
        return Err(Error::invalid("Give the order once: in the argument sort or in the query."));
    }
    for (field, descending) in &raw.sorts {
        let field = catalog.schema.find_field(field)?[0];
        sorts.push(Sort::new(&field.name, field.kind, *descending)?);
    }
    if let Some(clause) = &raw.clause {
        filter.require(clause);
    }
    raw.keywords.iter().for_each(|keyword| filter.add_keyword(keyword));
    Ok(())
}
