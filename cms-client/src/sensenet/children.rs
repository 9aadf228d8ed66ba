//! The items stored under a parent. sensenet's own list of children has no way to tell where the
//! parent lies, and for a smart folder it holds the hits of a query from anywhere.

use std::sync::Arc;

use super::{
    Sensenet,
    items::{ItemHead, Rows},
    search::{IndexQuery, Order, Window, cql, if_it_fits, row_options},
    types::Catalog,
};
use crate::{Error, Item, Listing, Locator, Page, Position, RepoPath, Result};

impl Sensenet {
    pub(super) async fn list_children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let catalog = self.catalog().await?;
        let order = self.order(Vec::from_iter(listing.sort.clone()), false, &catalog).await?;
        let check = |path: &RepoPath| {
            let is_in_reach = path.is_within_any(within) && !path.is_within(&RepoPath::trash());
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
