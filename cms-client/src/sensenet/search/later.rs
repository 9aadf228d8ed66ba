//! The later pages of a list that the index knows only roughly. Mending each page by itself would
//! read the same doubtful items over and over.

use std::{collections::HashSet, sync::Arc};

use super::{IndexQuery, Order, Window, exact::doubted_options, scan::Walk};
use crate::{
    ErrorKind, Id, Item, Listing, Ordered, Page, Position, Result,
    sensenet::{Sensenet, types::Catalog},
};

/// The whole order of a list is read once that is cheap, or a twentieth of the list has been read.
const FEW_ITEMS: usize = 10_000;
const SHARE_READ: usize = 20;
const MOST_ITEMS: usize = 1_000_000;

impl Sensenet {
    /// A page in id order, which checks no more items than it needs. `filter` starts at the page.
    pub(super) async fn page_by_walking(
        &self,
        filter: &IndexQuery,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Page<Item>> {
        let (options, limit) = (doubted_options(filter), listing.paging.limit as usize);
        let (mut walk, mut ids) = (Walk::new(filter, &options).taking(2 * limit + 50), Vec::new());
        while ids.len() <= limit
            && let Some(reply) = walk.next(self).await?
        {
            for row in &walk.pass(&reply)?.results {
                if filter.confirms(row, catalog)? {
                    ids.push(row.require("Id")?);
                }
            }
        }
        let own = &ids[..ids.len().min(limit)];
        let (items, read) = self.leading_items(own, &listing.select, catalog).await?;
        let next = (read < ids.len()).then(|| Position::After(ids[read - 1]));
        Ok(Page { items, total: 0, next })
    }

    /// A page in any other order. `None` where it is better read by itself.
    pub(super) async fn page_of_whole_order(
        &self,
        filter: &IndexQuery,
        order: &Order,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Option<Page<Item>>> {
        let key = format!("{} {} {:?}", catalog.user.id, filter.key(), order.option());
        let position = listing.paging.position;
        let mut ordered = match (self.shared.orders.resume(&key, position), position) {
            (Some(ordered), _) => ordered,
            (None, Position::Offset(offset)) => {
                let total = self.count(filter).await? as usize;
                if total > FEW_ITEMS.max(offset as usize * SHARE_READ).min(MOST_ITEMS) {
                    return Ok(None);
                }
                match self.whole_order(filter, order, position, catalog).await {
                    Err(error) if error.kind == ErrorKind::Conflict => return Ok(None),
                    ordered => ordered?,
                }
            }
            (None, _) => self.whole_order(filter, order, position, catalog).await?,
        };
        let (limit, mut items) = (listing.paging.limit as usize, Vec::new());
        // A page may be short, but is not empty while items follow.
        while items.is_empty() && !ordered.ahead(1).is_empty() {
            let ahead = ordered.ahead(limit);
            let hits = self.still_hits(filter, ahead, catalog).await?;
            let read;
            (items, read) = self.leading_items(&hits, &listing.select, catalog).await?;
            let unread = hits.get(read).and_then(|id| ahead.iter().position(|it| it == id));
            ordered.pass(unread.unwrap_or(limit));
        }
        let total = ordered.total();
        Ok(Some(Page { items, total, next: self.shared.orders.next(&key, ordered) }))
    }

    async fn whole_order(
        &self,
        filter: &IndexQuery,
        order: &Order,
        mut position: Position,
        catalog: &Catalog,
    ) -> Result<Ordered> {
        let false_hits = self.false_hits(filter, catalog).await?;
        let window = Window { skip: 0, top: 2 * MOST_ITEMS };
        let (keys, _) = self.keys(filter, order, window, catalog).await?;
        let is_hit = |id: &Id| !false_hits.contains(id);
        let ids = || keys.iter().map(|key| key.id);
        // An offset counts the false hits too.
        if let Position::Offset(offset) = &mut position {
            *offset = ids().take(*offset as usize).filter(is_hit).count() as u32;
        }
        Ordered::new(ids().filter(is_hit).collect(), position)
    }

    /// Those of `ids` that are hits now, in the same order.
    async fn still_hits(
        &self,
        filter: &IndexQuery,
        ids: &[Id],
        catalog: &Catalog,
    ) -> Result<Vec<Id>> {
        let (options, mut hits) = (doubted_options(filter), HashSet::<Id>::new());
        for part in filter.among(ids, &options) {
            self.each_row(&part, &options, &mut |row| {
                if filter.confirms(row, catalog)? {
                    hits.insert(row.require("Id")?);
                }
                Ok(())
            })
            .await?;
        }
        Ok(ids.iter().copied().filter(|id| hits.contains(id)).collect())
    }
}
