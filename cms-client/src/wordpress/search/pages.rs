//! Puts the hits in order, and reads a page of them.
//!
//! WordPress gives items that tie in no fixed order, so its own pages would repeat some and miss
//! others. The order is therefore worked out here, from the ids and the one field. Where one request
//! shows how the list begins, the rest is read only when a page needs it.

use std::{cmp::Ordering, collections::HashMap, sync::Arc};

use super::{
    Filter,
    hits::{Hits, folder_hits},
    parts::Part,
};
use crate::{
    Budget, Id, Item, Listing, Locator, Ordered, Page, Position, Result, Select, Value,
    field::{MODIFIED_AT, PUBLISH_DATE},
    other_order,
    tasks::all_at_once,
    wordpress::{
        WordPress,
        read::ROWS_PER_REQUEST,
        site::{Depth, Family, Site},
    },
};

type Entry = (Value, Id);

/// A query with its order, whose pages are being read.
struct List<'a> {
    cms: &'a WordPress,
    site: &'a Site,
    filter: &'a Filter<'a>,
    listing: &'a Listing,
}

/// The ids of a list, or of its beginning.
struct Order {
    ids: Vec<Id>,
    total: u64,
}

impl Order {
    fn is_whole(&self) -> bool {
        self.ids.len() as u64 >= self.total
    }
}

impl WordPress {
    pub async fn page(
        &self,
        site: &Site,
        filter: &Filter<'_>,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let list = List { cms: self, site, filter, listing };
        let key = format!("{:?} {:?} {:?}", filter.query, filter.parent, listing.sort);
        match listing.sort.is_none() && filter.query.words.is_empty() {
            true => list.page_by_id(key).await,
            false => list.sorted_page(key).await,
        }
    }
}

impl List<'_> {
    fn limit(&self) -> usize {
        self.listing.paging.limit as usize
    }

    async fn page_by_id(&self, key: String) -> Result<Page<Item>> {
        let (after, known) = match self.listing.paging.position {
            Position::Start => (0, None),
            Position::After(id) => (id, self.cms.memory.lists.get(&key)),
            _ => return Err(other_order()),
        };
        let start = |ids: &[Id]| ids.partition_point(|id| *id <= after);
        let is_enough = |ids: &[Id]| ids.len() > start(ids) + self.limit();
        let (ids, total) = match known.filter(|(ids, is_whole)| *is_whole || is_enough(ids)) {
            Some((ids, _)) => (ids, 0),
            None => {
                let order = self.order(&is_enough).await?;
                let (is_whole, ids) = (order.is_whole(), Arc::<[Id]>::from(order.ids));
                self.cms.memory.lists.put(key, (Arc::clone(&ids), is_whole));
                (ids, order.total)
            }
        };
        let ahead = &ids[start(&ids)..];
        let (items, passed) = self.read(&ahead[..ahead.len().min(self.limit())]).await?;
        let next = (passed < ahead.len()).then(|| Position::After(ahead[passed - 1]));
        Ok(Page { items, total, next })
    }

    async fn sorted_page(&self, key: String) -> Result<Page<Item>> {
        let (orders, position, limit) =
            (&self.cms.orders, self.listing.paging.position, self.limit());
        let keys = [format!("start of {key}"), key];
        let start =
            orders.resume(&keys[0], position).filter(|it| it.ahead(limit + 1).len() > limit);
        let resumed =
            orders.resume(&keys[1], position).map(|it| (it, 1)).or(start.map(|it| (it, 0)));
        let (mut ordered, kept_as, total) = match resumed {
            Some((ordered, kept_as)) => (ordered, kept_as, 0),
            None => {
                let offset = match position {
                    Position::Offset(offset) | Position::Cached(_, offset, _) => offset as usize,
                    Position::Start | Position::After(_) => 0,
                };
                let order = self.order(&|ids: &[Id]| ids.len() > offset + limit).await?;
                let kept_as = usize::from(order.is_whole());
                (Ordered::new(order.ids, position)?, kept_as, order.total)
            }
        };
        let (items, passed) = self.read(ordered.ahead(limit)).await?;
        ordered.pass(passed);
        Ok(Page { items, total, next: orders.next(&keys[kept_as], ordered) })
    }

    /// Those of `ids` that are still hits, and how many of the ids the page has room for.
    async fn read(&self, ids: &[Id]) -> Result<(Vec<Item>, usize)> {
        let Self { cms, site, filter, listing } = *self;
        let locators: Vec<_> = ids.iter().copied().map(Locator::Id).collect();
        let found = cms.find_many(site, &locators, Depth::Whole).await?;
        let read = cms.decoded(site, found, listing.select == Select::Content).await?;
        let mut read: HashMap<_, _> = read.into_iter().map(|item| (item.id, item)).collect();
        let mut items: Vec<_> = ids.iter().filter_map(|id| read.remove(id)).collect();
        items.retain(|item| filter.passes(site, item));
        cms.select(site, &mut items, &listing.select).await?;
        let mut budget = Budget::default();
        let Some(room) = items.iter().position(|item| !budget.admits(item)) else {
            return Ok((items, ids.len()));
        };
        let passed = ids.iter().take_while(|id| **id != items[room].id).count();
        items.truncate(room);
        Ok((items, passed))
    }

    /// The whole order, or a beginning that `is_enough`.
    async fn order(&self, is_enough: &(dyn Fn(&[Id]) -> bool + Sync)) -> Result<Order> {
        let sort = self.listing.sort.as_ref().map(|sort| sort.field.as_str());
        let parts = self.cms.parts(self.site, self.filter, sort, false).await?;
        let folders = self.entries(&folder_hits(self.site, self.filter));
        if parts.iter().all(|part| part.is_exact && self.server_order(part).is_some()) {
            let order = self.beginning(&parts, folders.clone()).await?;
            if order.is_whole() || is_enough(&order.ids) {
                return Ok(order);
            }
        }
        let all = all_at_once(parts.iter().map(|part| self.all_of(part))).await?;
        let entries = [all.concat(), folders].concat();
        Ok(Order { total: entries.len() as u64, ids: self.sorted(entries) })
    }

    async fn all_of(&self, part: &Part) -> Result<Vec<Entry>> {
        let (mut hits, mut entries) =
            (Hits::new(self.cms, self.site, self.filter, part), Vec::new());
        while let Some(items) = hits.next().await? {
            entries.extend(self.entries(&items));
        }
        Ok(entries)
    }

    /// What WordPress calls the list's order, if it has it.
    fn server_order(&self, part: &Part) -> Option<&'static str> {
        let content_type = self.site.schema.get_or_base(&part.route.type_name);
        let is_dated = matches!(part.route.family, Family::Posts | Family::Media);
        match self.listing.sort.as_ref().map(|sort| sort.field.as_str()) {
            Some(MODIFIED_AT) if is_dated => Some("modified"),
            Some(PUBLISH_DATE) if part.route.family == Family::Posts => Some("date"),
            Some(field) if field != MODIFIED_AT && content_type.field(field).is_some() => None,
            _ => Some("id"),
        }
    }

    /// As much of the order as one request for each part makes sure of.
    async fn beginning(&self, parts: &[Part], mut entries: Vec<Entry>) -> Result<Order> {
        let (mut total, mut ends) = (entries.len() as u64, Vec::new());
        for (first, count, end) in all_at_once(parts.iter().map(|part| self.first_of(part))).await?
        {
            entries.extend(first);
            ends.extend(end);
            total += count;
        }
        entries.retain(|entry| ends.iter().all(|end| self.compare(entry, end).is_le()));
        Ok(Order { ids: self.sorted(entries), total })
    }

    /// The first entries, the total, and unless these are all, how far they are sure to be complete.
    async fn first_of(&self, part: &Part) -> Result<(Vec<Entry>, u64, Option<Entry>)> {
        let by = self.server_order(part).unwrap_or("id");
        let descends = by != "id" && self.listing.sort.as_ref().is_some_and(|sort| sort.descending);
        let call = part.call.clone().with("orderby", by).with("per_page", ROWS_PER_REQUEST);
        let (rows, total) =
            self.cms.api.list(&call.with("order", if descends { "desc" } else { "asc" })).await?;
        let is_whole = rows.len() as u64 >= total;
        let entries =
            self.entries(&Hits::new(self.cms, self.site, self.filter, part).among(rows).await?);
        if is_whole {
            let count = entries.len() as u64;
            return Ok((entries, count, None));
        }
        // More may tie with the last one.
        let end = entries.last().map(|(key, id)| (key.clone(), if by == "id" { *id } else { 0 }));
        Ok((entries, total, end.or(Some((Value::Unset, 0)))))
    }

    fn entries(&self, items: &[Item]) -> Vec<Entry> {
        let key = |item: &Item| match &self.listing.sort {
            Some(sort) => item.field(&sort.field).clone().sort_key(),
            None => Value::Integer(self.filter.words_not_in_title(item) as i64),
        };
        items.iter().map(|item| (key(item), item.id)).collect()
    }

    fn compare(&self, (a, a_id): &Entry, (b, b_id): &Entry) -> Ordering {
        let descends = self.listing.sort.as_ref().is_some_and(|sort| sort.descending);
        if descends { b.key_order(a) } else { a.key_order(b) }.then(a_id.cmp(b_id))
    }

    fn sorted(&self, mut entries: Vec<Entry>) -> Vec<Id> {
        entries.sort_by(|a, b| self.compare(a, b));
        entries.into_iter().map(|(_, id)| id).collect()
    }
}
