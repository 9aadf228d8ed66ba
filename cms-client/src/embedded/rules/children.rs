//! Lists a container. In id order, a page and its total cost the same however many it holds.

use super::{Transaction, hits::HitTest, sorted::List};
use crate::{
    Error, Id, Item, Listing, Locator, OrderCache, Page, Position, RepoPath, Result,
    embedded::store::{Record, Source},
};

impl Transaction<'_> {
    pub fn children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
        orders: &OrderCache,
    ) -> Result<Page<Item>> {
        let found = self.find_visible(parent)?;
        let found = found.filter(|node| node.path.is_within_any(within) && !node.is_in_trash());
        let parent = found.ok_or_else(|| Error::no_item(parent))?.id;
        let secured_only = !self.passed_down_by(parent)?.allows("Open");
        let children = |after| Source::children(parent, after, secured_only);
        match (&listing.sort, listing.paging.position) {
            (None, Position::Start) => {
                let page = self.next_page(&children(0), &HitTest::NONE, listing)?;
                Ok(Page { total: self.count_children(parent)?, ..page })
            }
            (None, Position::After(id)) => self.next_page(&children(id), &HitTest::NONE, listing),
            _ => {
                let accepts = |record: &Record| Ok(record.node.parent == Some(parent));
                let filter = HitTest { reads_fields: false, accepts: &accepts };
                let list = List { name: &parent, filter: &filter, words: &[], orders };
                self.cached_page(&list, listing, || Ok(children(0)))
            }
        }
    }

    pub fn count_children(&self, parent: Id) -> Result<u64> {
        let verdict = self.passed_down_by(parent)?;
        let mut total = 0;
        if verdict.allows("See") && verdict.allows("Open") {
            total = self.db.count_plain_children(parent, !verdict.allows("OpenMinor"))?;
        }
        self.each_hit(&Source::children(parent, 0, true), &HitTest::NONE, false, &mut |_, _| {
            total += 1;
            Ok(true)
        })?;
        Ok(total)
    }
}
