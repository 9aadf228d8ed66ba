//! The items stored under a parent. sensenet's own list of children has no way to tell where the
//! parent lies, and for a smart folder it holds the hits of a query from anywhere.

use std::{collections::HashMap, sync::Arc};

use super::{
    Sensenet,
    items::{ItemHead, Rows},
    search::{IndexQuery, Order, Window, cql, if_it_fits, row_options},
    types::Catalog,
};
use crate::{Error, Id, Item, Listing, Locator, Page, Position, RepoPath, Result};

/// The children that one request reads in order to count them.
const COUNTED_AT_ONCE: usize = 2000;

impl Sensenet {
    /// Reads the children of many parents together. The parent at which a reply ends is counted by
    /// itself, so a large folder is never read through.
    pub(super) async fn count_children(&self, parents: &[Id]) -> Result<Vec<u64>> {
        let (mut counts, mut rest) = (HashMap::<Id, u64>::new(), parents.to_vec());
        let children = |parents: &[Id]| IndexQuery::new(&cql::ids("ParentId", parents));
        while rest.len() > 1 {
            let (order, window) = ("ParentId".into(), Window { skip: 0, top: COUNTED_AT_ONCE });
            let body = self.hits(&children(&rest), "$select=ParentId", Some(order), window).await?;
            let (rows, mut last) = (Rows::in_reply(&body)?, 0);
            for row in &rows.results {
                last = row.require("ParentId")?;
                *counts.entry(last).or_default() += 1;
            }
            if rows.count <= rows.results.len() as u64 {
                rest.clear();
            } else if rest.contains(&last) {
                counts.insert(last, self.count(&children(&[last])).await?);
                rest.retain(|id| *id > last);
            } else {
                // An index that lags behind a move names other parents.
                break;
            }
        }
        for parent in rest {
            counts.insert(parent, self.count(&children(&[parent])).await?);
        }
        Ok(parents.iter().map(|id| counts.get(id).copied().unwrap_or(0)).collect())
    }

    pub(super) async fn list_children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let catalog = self.catalog().await?;
        let order = self.order(Vec::from_iter(listing.sort.clone()), false, &catalog).await?;
        let check = |path: &RepoPath| {
            let is_in_reach = path.is_within_any(within) && !path.is_in_trash();
            if is_in_reach { Ok(()) } else { Err(Error::no_item(parent)) }
        };
        let (itself, children) = match parent {
            Locator::Id(id) => (format!("Id:{id}"), format!("ParentId:{id}")),
            Locator::Path(path) => {
                check(path)?;
                (cql::term("Path", path.as_str()), cql::term("InFolder", path.as_str()))
            }
        };
        if listing.paging.position == Position::Start {
            if !order.takes_several_queries()
                && let Some((path, page)) =
                    self.first_page(parent, [&itself, &children], &order, listing, &catalog).await?
            {
                return check(&path).map(|()| page);
            }
            // A parent that may be seen but not opened is no hit, though its children may be.
            check(&self.located(parent).await?.path)?;
        }
        let page = self.page(&IndexQuery::new(&children), &order, listing, &catalog).await?;
        page.items
            .iter()
            .filter_map(|child| child.path.parent())
            .try_for_each(|path| check(&path))?;
        Ok(page)
    }

    /// The parent's path and its first children from one query, in which the parent sorts first.
    async fn first_page(
        &self,
        parent: &Locator,
        [itself, children]: [&str; 2],
        order: &Order,
        listing: &Listing,
        catalog: &Arc<Catalog>,
    ) -> Result<Option<(RepoPath, Page<Item>)>> {
        let by_depth = order.option().map(|keys| format!("Depth,{keys}"));
        let window = Window { skip: 0, top: listing.paging.limit as usize + 2 };
        let family = IndexQuery::new(&cql::any([itself, children].map(String::from)));
        let options = row_options(&listing.select, order, catalog);
        let Some(body) = if_it_fits(self.hits(&family, &options, by_depth, window).await)? else {
            return Ok(None);
        };
        let only_children = IndexQuery::new(children);
        let rows = Rows::in_reply(&body)?;
        let Some((first, children)) = rows.results.split_first() else { return Ok(None) };
        let ItemHead { id, path, .. } = ItemHead::in_row(first)?;
        if *parent != Locator::Id(id) && *parent != Locator::from(&path) {
            return Ok(None);
        }
        let total = rows.count.saturating_sub(1);
        if !self
            .are_in_order(children, total <= children.len() as u64, &only_children, order, catalog)
            .await?
        {
            return Ok(None);
        }
        let mut page = self.page_of(children, total, order, 0, listing, catalog).await?;
        // The index may lag behind a move.
        page.items.retain(|child| child.path.is_within(&path));
        Ok(Some((path, page)))
    }
}
