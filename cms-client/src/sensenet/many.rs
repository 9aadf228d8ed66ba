//! Reads a page of items, named by id or by path, in a few queries.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;

use super::{
    Sensenet,
    http::Resource,
    items::{ItemHead, Row, Rows},
    search::{IndexQuery, Window, cql, room_beside},
};
use crate::{Id, Item, Located, Locator, PAGE_BYTES, RepoPath, Result, Select, page_too_large};

/// The replies that hold some wanted items, and perhaps others.
pub struct Replies<'a> {
    wanted: &'a [Locator],
    lists: Vec<Bytes>,
    singles: Vec<Bytes>,
}

impl Replies<'_> {
    /// One for each wanted item that was found.
    pub fn rows(&self) -> Result<Vec<Row<'_>>> {
        self.sorted_out().map(|(rows, _)| rows)
    }

    /// The rows of the wanted items, and the items that have none.
    fn sorted_out(&self) -> Result<(Vec<Row<'_>>, HashSet<&Locator>)> {
        let mut all =
            self.singles.iter().map(|body| Row::in_reply(body)).collect::<Result<Vec<_>>>()?;
        for body in &self.lists {
            all.extend(Rows::in_reply(body)?.results);
        }
        let (mut rows, mut missing) = (Vec::new(), HashSet::from_iter(self.wanted));
        for row in all {
            // Its present path counts: the index may lag, and the database may confuse two names.
            let ItemHead { id, path, .. } = ItemHead::in_row(&row)?;
            if missing.remove(&Locator::Id(id)) | missing.remove(&Locator::Path(path)) {
                rows.push(row);
            }
        }
        Ok((rows, missing))
    }

    fn check_size(&self) -> Result<()> {
        let size: usize = self.lists.iter().chain(&self.singles).map(Bytes::len).sum();
        if size > PAGE_BYTES && self.wanted.len() > 1 { Err(page_too_large()) } else { Ok(()) }
    }
}

impl Sensenet {
    pub(super) async fn read_many(&self, items: &[Id]) -> Result<Vec<Item>> {
        let (catalog, items) =
            (self.catalog().await?, Vec::from_iter(items.iter().copied().map(Locator::Id)));
        let options = catalog.projection(&Select::Content);
        let replies = self.fetch(&items, IndexQuery::with_trash, &options).await?;
        self.items_in(&replies.rows()?, &Select::Content, &catalog).await
    }

    pub(super) async fn find_many(&self, items: &[Locator]) -> Result<Vec<Located>> {
        let catalog = self.catalog().await?;
        let replies = self.fetch(items, IndexQuery::visible, ItemHead::SELECT).await?;
        replies.rows()?.iter().map(|row| Ok(ItemHead::in_row(row)?.located(&catalog))).collect()
    }

    pub(super) async fn find_taken(&self, paths: &[RepoPath]) -> Result<Vec<bool>> {
        let places = Vec::from_iter(paths.iter().map(Locator::from));
        // To find nothing says something only if the key holds, so both are asked at once.
        let (replies, ()) = futures::try_join!(
            self.replies_for(&places, IndexQuery::visible, ItemHead::SELECT),
            self.refuse_revoked_key()
        )?;
        let (_, missing) = replies.sorted_out()?;
        Ok(places.iter().map(|place| !missing.contains(place)).collect())
    }

    /// `query` makes the query for a clause. `options` must select what an [`ItemHead`] holds.
    pub(super) async fn fetch<'a>(
        &self,
        wanted: &'a [Locator],
        query: fn(&str) -> IndexQuery,
        options: &str,
    ) -> Result<Replies<'a>> {
        let replies = self.replies_for(wanted, query, options).await?;
        if !replies.sorted_out()?.1.is_empty() {
            self.refuse_revoked_key().await?;
        }
        Ok(replies)
    }

    async fn replies_for<'a>(
        &self,
        wanted: &'a [Locator],
        query: fn(&str) -> IndexQuery,
        options: &str,
    ) -> Result<Replies<'a>> {
        let mut replies = Replies { wanted, lists: Vec::new(), singles: Vec::new() };
        let one_by_one = if let [only] = wanted {
            vec![only.clone()]
        } else {
            for clause in clauses(wanted, room_beside(options)) {
                let window = Window { skip: 0, top: 2 * wanted.len() };
                replies.lists.push(self.whole_hits(&query(&clause), options, window).await?);
                replies.check_size()?;
            }
            let (_, missing) = replies.sorted_out()?;
            let is_missing = |id: Id, path: &RepoPath| {
                missing.contains(&Locator::Id(id)) || missing.contains(&Locator::from(path))
            };
            let unindexed = if missing.is_empty() {
                Vec::new()
            } else {
                self.shared.recent.matching(is_missing)
            };
            unindexed.into_iter().map(|(id, _)| id.into()).collect()
        };
        for item in &one_by_one {
            replies.singles.extend(
                self.api.get_if_allowed(&Resource::item(item)?.with_encoded(options)).await?,
            );
            replies.check_size()?;
        }
        Ok(replies)
    }
}

/// Clauses that together find `items`, each within `room` bytes of a URL.
fn clauses(items: &[Locator], room: usize) -> Vec<String> {
    let (mut ids, mut parts) = (Vec::new(), Vec::new());
    let mut names: HashMap<RepoPath, Vec<String>> = HashMap::new();
    for item in items {
        match item {
            Locator::Id(id) => ids.push(*id),
            Locator::Path(path) => match path.parent() {
                Some(parent) => names.entry(parent).or_default().push(cql::quote(path.name())),
                None => parts.push(cql::term("Path", path.as_str())),
            },
        }
    }
    parts.extend(cql::packed("Id:(", ids.iter().map(Id::to_string), ")", room));
    for (parent, names) in names {
        let start = format!("(+{} +Name:(", cql::term("InFolder", parent.as_str()));
        parts.extend(cql::packed(&start, names, "))", room));
    }
    cql::packed("(", parts, ")", room)
}
