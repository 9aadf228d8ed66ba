//! Reading many items at once.

use std::collections::HashMap;

use cms_client::{
    Error, ErrorKind, Feature, Hit, Id, Item, Located, Locator, OrderCache, PAGE_ITEMS, Query,
    RepoPath, Scan, Select, Visitor, answers,
    tasks::{READS_AT_ONCE, side_by_side},
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::Scope;
use crate::{
    boxed,
    problem::{Found, Result},
};

const PAGES_AT_ONCE: usize = 3;

impl Scope {
    /// Shows `visit` every hit once, in any order, and gives whether it came to the end.
    pub async fn scan(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        scan.query.within.iter().try_for_each(|path| self.admit(path))?;
        let mut confined = |hit: Hit| {
            !self.contains(&hit.path)
                || visit(Hit { item: hit.item.map(|item| self.masked(item)), ..hit })
        };
        Ok(self.cms.scan(scan, &mut confined).await?)
    }

    /// For each item, how many children the user can open. The items must come from this scope.
    pub async fn child_counts(&self, parents: &[Id]) -> Result<Vec<u64>> {
        let mut counts = Vec::with_capacity(parents.len());
        for page in parents.chunks(PAGE_ITEMS) {
            counts.extend(self.cms.child_counts(page).await?);
        }
        Ok(counts)
    }

    /// The same items with all their content. One that cannot be read again stays as it is.
    #[boxed]
    pub async fn with_content(&self, items: &[Item]) -> Result<Vec<Item>> {
        let ids: Vec<_> = items.iter().map(|item| item.id).collect();
        let read = if ids.is_empty() { Vec::new() } else { self.cms.get_many(&ids).await? };
        let mut read: HashMap<_, _> = read.into_iter().map(|item| (item.id, item)).collect();
        read.retain(|_, item| self.contains(&item.path));
        let whole =
            |it: &Item| read.remove(&it.id).map_or_else(|| it.clone(), |it| self.masked(it));
        Ok(items.iter().map(whole).collect())
    }

    /// `top` and all that the user can open below it, each before what it holds. `fields` is as in
    /// [`Scan::fields`].
    #[boxed]
    pub async fn tree(&self, top: &RepoPath, fields: Option<Vec<String>>) -> Result<Vec<Hit>> {
        let query = Query { within: vec![top.clone()], ..Query::default() };
        let mut hits = self.all_hits(Scan { query, fields, ..Scan::default() }).await?;
        if !hits.iter().any(|hit| hit.path == *top) {
            self.locate(&top.into()).await?;
            let detail = format!("{top} is not in the CMS's index yet. Try again in a moment.");
            return Err(Error::unavailable(detail).into());
        }
        // A slash must sort before any other character, so that a folder's contents follow it.
        hits.sort_by_cached_key(|hit| hit.path.key().replace('/', "\0"));
        Ok(hits)
    }

    /// Those of these items that the user can open, without their values.
    #[boxed]
    pub async fn items_among(&self, mut ids: Vec<Id>) -> Result<Vec<Item>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        ids.sort_unstable();
        ids.dedup();
        let query = Query { within: self.roots().to_vec(), ..Query::default() };
        let scan = Scan { query, among: Some(ids), fields: Some(Vec::new()), most: None };
        Ok(self.all_hits(scan).await?.into_iter().filter_map(|hit| hit.item).collect())
    }

    /// Likewise, by each of these paths that leads to an item.
    #[boxed]
    pub async fn items_at(&self, paths: Vec<RepoPath>) -> Result<HashMap<RepoPath, Item>> {
        let asked: Vec<_> = paths.iter().map(Locator::from).collect();
        let pages = asked.chunks(PAGE_ITEMS).map(|it| self.cms.locate_many(it));
        let found = side_by_side(PAGES_AT_ONCE, pages).await?;
        let items = self.items_among(found.iter().flatten().map(|item| item.id).collect()).await?;
        let items = answers(&asked, &items, |item| (item.id, &item.path));
        Ok(paths
            .into_iter()
            .zip(items)
            .filter_map(|(path, item)| Some((path, item?.clone())))
            .collect())
    }

    async fn all_hits(&self, scan: Scan) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        let mut keep = |hit| {
            hits.push(hit);
            true
        };
        self.scan(&scan, &mut keep).await?;
        Ok(hits)
    }

    /// These items with all their content, in this order. One that has gone since is left out.
    pub fn contents<'a>(&'a self, ids: &'a [Id]) -> BoxStream<'a, Result<Item>> {
        let pages = (0..ids.len()).step_by(PAGE_ITEMS);
        let read = move |start: usize| self.page_of(&ids[start..ids.len().min(start + PAGE_ITEMS)]);
        let pages = stream::iter(pages).map(read).buffered(PAGES_AT_ONCE);
        pages.map_ok(|page| stream::iter(page).map(Ok)).try_flatten().boxed()
    }

    #[boxed]
    async fn page_of(&self, ids: &[Id]) -> Result<Vec<Item>> {
        let read = match self.cms.get_many(ids).await {
            Err(error) if error.kind == ErrorKind::TooLarge && ids.len() > 1 => {
                let (first, second) = ids.split_at(ids.len() / 2);
                return Ok([self.page_of(first).await?, self.page_of(second).await?].concat());
            }
            read => read?,
        };
        let mut read: HashMap<_, _> = read.into_iter().map(|item| (item.id, item)).collect();
        let mut items = Vec::with_capacity(ids.len());
        for id in ids {
            items.extend(match read.remove(id) {
                Some(item) => self.contains(&item.path).then(|| self.masked(item)),
                None => self.get(&(*id).into(), &Select::Content, None).await.found()?,
            });
        }
        Ok(items)
    }

    /// What [`cms_client::Access::closed_items`] says of what [`Self::tree`] gave.
    pub async fn closed_items(&self, tree: &[Hit]) -> Result<Option<Vec<Id>>> {
        match self.capabilities().has(Feature::Permissions) {
            true => Ok(self.cms.closed_items(tree).await?),
            false => Ok(Some(Vec::new())),
        }
    }

    /// Whether the item at `path`, or a folder above it, is closed. The two top levels, which hold
    /// all content, do not count. `None` if the user may not find out.
    #[boxed]
    pub async fn is_closed_place(&self, path: &RepoPath) -> Result<Option<bool>> {
        let places = std::iter::successors(Some(path.clone()), RepoPath::parent);
        let places = places.filter(|it| it.folder() != RepoPath::root());
        let places = places.filter(|_| self.capabilities().has(Feature::Permissions));
        let reads = places.map(|place| async move {
            let read =
                async { self.cms.permissions(self.cms.locate(&place.into()).await?.id).await };
            Result::<_>::Ok(read.await.in_reach()?.map(|permissions| permissions.is_closed()))
        });
        let answers = side_by_side(READS_AT_ONCE, reads).await?;
        let is_closed = answers.contains(&Some(true));
        Ok((is_closed || !answers.contains(&None)).then_some(is_closed))
    }

    /// The orders of the lists that this caller's tools have sorted themselves.
    pub fn orders(&self) -> &OrderCache {
        &self.orders
    }

    /// Where each of `items` is, in their order. The first that is out of reach is an error.
    #[boxed]
    pub async fn locate_all(&self, items: &[Locator]) -> Result<Vec<Located>> {
        let mut all = Vec::with_capacity(items.len());
        for page in items.chunks(PAGE_ITEMS) {
            let found = self.cms.locate_many(page).await?;
            for (item, answer) in page.iter().zip(answers(page, &found, |it| (it.id, &it.path))) {
                self.admit_if_path(item)?;
                let located = match answer {
                    Some(located) => located.clone(),
                    // A page may lack what the CMS has not indexed yet.
                    None => self.locate_anywhere(item).await?,
                };
                if !self.contains(&located.path) {
                    return Err(Error::no_item(item).into());
                }
                all.push(located);
            }
        }
        Ok(all)
    }
}
